"""What the canvas, the menus and the panels share: the session, and the window's own state round it."""

from collections.abc import Callable
from concurrent.futures import Future
from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray
from PySide6.QtCore import QObject, Qt, Signal, Slot
from PySide6.QtWidgets import QWidget

import gpucore
from kerf.document import Box, Contrast, Point, SuperpixelIndex, sweep
from kerf.gui.messages import explain
from kerf.gui.preferences import Option, Preferences, Tool
from kerf.gui.questions import Backgrounds, Encodings
from kerf.session import (
    Clicks,
    Event,
    Labelling,
    ObjectEditor,
    Opener,
    Pretrained,
    Saver,
    Session,
    Slicer,
    Worker,
)


class Workspace(Session):
    """For the GUI thread only.

    Attributes:
        contrast: How the image is shown. None shows 8-bit values as they are.
        superpixels: The labels that a panel has published for this image, if any.
    """

    def __init__(
        self,
        window: QWidget,
        preferences: Preferences,
        backend: gpucore.BackendName,
        home: Path,
        model: str,
    ) -> None:
        self._mailbox = _Mailbox()
        super().__init__(self._mailbox.post, backend)
        self.superpixels_changed = Event[[]]()
        self.noticed = Event[[str]]()  # A message that goes by itself.
        self.failed = Event[[str]]()  # One that stays until it is dismissed.
        self.offered = Event[[str, tuple[str, Callable[[], object]]]]()  # That, with a button and its call.
        self.preferences = preferences
        self.contrast: Option[Contrast | None] = Option(None)
        self.superpixels: NDArray[np.integer[Any]] | None = None
        self.encodings = Encodings(window)
        self.backgrounds = Backgrounds(window)
        self.slicer = Slicer(self)
        self.objects = ObjectEditor(self, self.slicer)
        self.saver = Saver(self, home / "autosave")
        self.opener = Opener(self, self.saver, home)
        self.labelling = Labelling(self, self.objects, self.opener, self.saver)
        self.pretrained = Pretrained(self, self.opener, model)
        self.clicks = Clicks(self, self.slicer, self.objects, self.pretrained)
        self._index: Future[SuperpixelIndex] | None = None
        self._indexer = Worker("superpixels", self.post)
        self.document_changed.connect(lambda: self.publish_superpixels(None))
        preferences.tolerance.watch(lambda pixels: setattr(self.labelling, "tolerance", pixels))
        preferences.whole_superpixels.watch(lambda _: self._index_superpixels())

    @property
    def backend(self) -> Literal["cuda", "cpu"]:
        """Where solvers should run now."""
        return self.solver.backend

    @property
    def drags_begin_objects(self) -> bool:
        """In a data set's pictures, each box drawn with the Click tool is an object, and the tool stays."""
        is_clicking = self.preferences.tool.value == Tool.CLICK
        return is_clicking and self.labelling.data_set is not None and not self.current.image.is_stack

    def box_new_object(self, box: Box) -> None:
        """The selected object serves while it has no marks."""
        number = self.objects.number
        if self.current.is_marked(number):
            self.objects.add()
            self.preferences.tool.set(Tool.CLICK)
            if self.objects.number == number:  # No number was left.
                return
        self.objects.set_box(box)

    def paint(self, start: Point, end: Point, diameter: float, mark: int) -> None:
        """Along a line on the slice that is shown."""
        section = self.slicer.section
        footprint = sweep(start, end, diameter, section.bounds, section.stretch)
        if footprint is not None:
            footprint = section.in_image(footprint)
            if self._index is not None and self.preferences.whole_superpixels.value:
                footprint = self._index.result().touched_by(footprint)
            self.stamp(footprint, mark)

    def publish_superpixels(self, labels: NDArray[np.integer[Any]] | None) -> None:
        """Offer labels from 0 to the other panels and to the brush, until the image changes."""
        if labels is not None and labels.shape != self.current.labels.shape:
            raise ValueError(f"Superpixels of the shape {labels.shape} are not of the open image.")
        self.superpixels, self._index = labels, None
        self._index_superpixels()
        self.superpixels_changed.emit()

    def report(self, error: BaseException) -> None:
        self.announced.emit("")
        self.failed.emit(explain(error))

    def close(self) -> None:
        self._mailbox.is_open = False
        self._indexer.close()
        self.pretrained.close()
        self.clicks.close()
        self.labelling.close()
        self.saver.autosaves.close()
        super().close()

    def _index_superpixels(self) -> None:
        labels = self.superpixels
        if labels is not None and self._index is None and self.preferences.whole_superpixels.value:
            self._index = self._indexer.submit(lambda: SuperpixelIndex(labels), lambda _: None, self.report)


class _Mailbox(QObject):
    """Lets any thread have a function called on the GUI thread."""

    _posted = Signal(object)

    def __init__(self) -> None:
        super().__init__()  # No parent: a thread may still post after the window has gone.
        self.is_open = True
        self._posted.connect(self._call, Qt.ConnectionType.QueuedConnection)

    def post(self, function: Callable[[], object]) -> None:
        if self.is_open:
            self._posted.emit(function)

    @Slot(object)
    def _call(self, function: Callable[[], object]) -> None:
        if self.is_open:
            function()

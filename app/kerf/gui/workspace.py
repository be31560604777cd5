"""What the canvas, the menus and the panels share: the open document, kept solved."""

from collections.abc import Callable
from concurrent.futures import Future
from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray
from PySide6.QtCore import QObject, Signal

import gpucore
from kerf.document import Block, Contrast, Document, Footprint, LiveCut, Outcome, Point, Regions, sweep
from kerf.gui._objects import ObjectEditor
from kerf.gui._slicer import Slicer
from kerf.gui._worker import Mailbox, Worker
from kerf.gui.messages import explain
from kerf.gui.preferences import Option, Preferences


class Workspace(QObject):
    """Every edit goes through here. For the GUI thread only.

    Attributes:
        backend: Where solvers should run now. It becomes "cpu" if the GPU is missing or fails.
        cpu_reason: Why the GPU is not in use, if it was wanted.
        hint: What the solver still needs drawn, if anything.
        contrast: How the image is shown. None shows 8-bit values as they are.
        objects: Which object is selected, and the edits of the list.
        slicer: Which slice of a volume is shown.
        image_path: Where the image's own file is, or was.
        superpixels: The labels that a panel has published for this image, if any.
    """

    document_changed = Signal()
    strokes_changed = Signal(object)  # With the Block that changed, as is the next.
    mask_changed = Signal(object)
    metadata_changed = (
        Signal()
    )  # The objects, the prior, the settings, the history, or whether they are saved.
    solver_changed = Signal()  # The backend, the hint, the last solve's time, or `solving`.
    superpixels_changed = Signal()
    announced = Signal(str)  # In passing, for the status bar.
    noticed = Signal(str)  # Worth a look.
    failed = Signal(str)  # Stays until it is dismissed.

    def __init__(self, preferences: Preferences, backend: gpucore.BackendName) -> None:
        super().__init__()
        self.preferences = preferences
        self.document: Document | None = None
        self.backend: Literal["cuda", "cpu"] = "cpu" if backend == "cpu" else "cuda"
        self.cpu_reason: str | None = None
        self.warming_up = True
        self.solve_seconds: float | None = None
        self.hint: str | None = None
        self.stroking = False
        self.superpixels: NDArray[np.integer[Any]] | None = None
        self.contrast: Option[Contrast | None] = Option(None)
        self.disk = Worker("disk")
        self.image_path = Path()
        self.objects = ObjectEditor(self)
        self.slicer = Slicer()

        self._may_lack_gpu = backend == "auto"
        self._retry_gpu = False
        self._stroke_has_marked = False
        self._waiting: list[Callable[[], object]] = []
        self._regions: Future[Regions] | None = None
        self._indexer = Worker("regions")
        self._mailbox = Mailbox()
        self._live = LiveCut(self._mailbox.post, self._take_outcome)
        self._warm_up()
        self.strokes_changed.connect(self.slicer.forget_marks)
        preferences.whole_superpixels.watch(lambda _: self._index_superpixels())

    @property
    def solving(self) -> bool:
        return self._live.busy

    @property
    def has_waiting_calls(self) -> bool:
        return bool(self._waiting)

    def show(self, document: Document, image_path: Path) -> None:
        self.end_stroke()
        self.document, self.hint, self.solve_seconds = document, None, None
        self.image_path = image_path
        if self._retry_gpu:
            self.backend, self.cpu_reason, self._retry_gpu = "cuda", None, False
        self._live.attach(document, self.backend)
        self.superpixels = self._regions = None
        self.objects.start_afresh()
        self.slicer.show(document)
        self.document_changed.emit()
        self.superpixels_changed.emit()
        self._tell_of_edit()

    def begin_stroke(self) -> None:
        self._open_document().end_step()
        self.stroking, self._stroke_has_marked = True, False

    def paint(self, start: Point, end: Point, diameter: float, mark: int) -> None:
        """Along a line on the slice that is shown."""
        section = self.slicer.section
        footprint = sweep(start, end, diameter, section.bounds, section.stretch)
        if footprint is not None:
            footprint = section.lifted(footprint)
            if self._regions is not None and self.preferences.whole_superpixels.value:
                footprint = self._regions.result().touched_by(footprint)
            self.stamp(footprint, mark)

    def stamp(self, footprint: Footprint, mark: int) -> None:
        if self.stroking and self._open_document().paint(footprint, mark):
            self._live.painted(footprint.area)
            self.strokes_changed.emit(footprint.area)
            if not self._stroke_has_marked:
                self._stroke_has_marked = True
                self._tell_of_edit()

    def end_stroke(self) -> None:
        if self._leave_stroke():
            self._live.prompt_finished()
            self._tell_of_edit()
        self._make_waiting_calls()

    def abandon_stroke(self) -> None:
        if self._leave_stroke():
            self._open_document().abandon_step()
            self._replace_state()

    def set_box(self, box: Block | None) -> None:
        """Of the selected object."""
        self.end_stroke()
        entry = self.objects.selected
        if box != entry.box:
            self._open_document().set_box(box, entry.number)
            self._live.prompt_finished()
            self._tell_of_edit()

    def configure(self, settings: gpucore.SegmentSettings) -> None:
        if settings != self._open_document().metadata.settings:
            self._open_document().configure(settings)
            self._live.configured()
            self._tell_of_edit()

    def undo(self) -> None:
        self.change(Document.undo)

    def redo(self) -> None:
        self.change(Document.redo)

    def clear(self) -> None:
        self.change(Document.clear)

    def change(self, edit: Callable[[Document], object]) -> None:
        """Make any edit, after which the solver takes up the whole state anew."""
        self._leave_stroke()
        edit(self._open_document())
        self._replace_state()

    def describe(self, edit: Callable[[Document], object]) -> None:
        """Make an edit that is of no concern to the solver."""
        self.end_stroke()
        edit(self._open_document())
        self.objects.follow_list()
        self._tell_of_edit()

    def publish_superpixels(self, labels: NDArray[np.integer[Any]] | None) -> None:
        """Offer labels from 0 to the other panels and to the brush, until the image changes."""
        if labels is not None and labels.shape != self._open_document().labels.shape:
            raise ValueError(f"Superpixels of the shape {labels.shape} are not of the open image.")
        self.superpixels, self._regions = labels, None
        self._index_superpixels()
        self.superpixels_changed.emit()

    def when_solved(self, call: Callable[[], object]) -> None:
        """Make `call` once the mask has caught up with the prompts, which may be at once."""
        self._waiting.append(call)
        self._make_waiting_calls()

    def in_turn(self, call: Callable[[], object]) -> None:
        """Make `call` now, unless a save or an export is waiting for the mask: then after that."""
        if self._waiting:
            self._waiting.append(call)
        else:
            call()

    def fall_to_cpu(self, error: BaseException) -> None:
        if self.backend == "cpu":
            return
        self.backend, self.cpu_reason = "cpu", explain(error)
        self._retry_gpu = isinstance(error, MemoryError)
        if not (self.warming_up and self._may_lack_gpu):
            self.failed.emit(f"{self.cpu_reason} Kerf goes on with the CPU, and your work is intact.")
        self._warm_up()
        if self.document is not None:
            self._live.attach(self.document, "cpu")
        self.solver_changed.emit()

    def report(self, error: BaseException) -> None:
        self.failed.emit(explain(error))

    def close(self) -> None:
        self._mailbox.is_open = False
        for part in (self._live, self._indexer, self.disk):
            part.close()

    def _open_document(self) -> Document:
        assert self.document is not None, "Editing is disabled while no image is open."
        return self.document

    def _leave_stroke(self) -> bool:
        has_marked, self.stroking = self.stroking and self._stroke_has_marked, False
        if has_marked:
            self._open_document().end_step()
        return has_marked

    def _replace_state(self) -> None:
        self._live.state_replaced()
        self.strokes_changed.emit(self._open_document().bounds)
        self.objects.follow_list()
        self.slicer.follow_spacing()
        self.mask_changed.emit(self._open_document().bounds)
        self._tell_of_edit()

    def _tell_of_edit(self) -> None:
        self.metadata_changed.emit()
        self.solver_changed.emit()

    def _warm_up(self) -> None:
        backend = self.backend

        def finish(error: BaseException | None) -> None:
            if error is not None:
                self._handle_failure(error, backend)
            self.warming_up = backend != self.backend
            self.solver_changed.emit()

        self.warming_up = True
        self._live.warm_up(backend, finish)

    def _take_outcome(self, outcome: Outcome) -> None:
        if outcome.error is not None:
            self._handle_failure(outcome.error, self.backend)
        if outcome.changed is not None:
            self.mask_changed.emit(outcome.changed)
        self.hint = outcome.hint
        self.solve_seconds = outcome.seconds or self.solve_seconds
        self.solver_changed.emit()
        if outcome.seconds is not None and not self.stroking:
            self.metadata_changed.emit()
        self._make_waiting_calls()

    def _handle_failure(self, error: BaseException, backend: str) -> None:
        if backend == "cuda" and isinstance(error, gpucore.DeviceError):
            self.fall_to_cpu(error)
        else:
            self.report(error)

    def _make_waiting_calls(self) -> None:
        def is_behind() -> bool:
            return self.stroking or (self.solving and not self._open_document().metadata.solved)

        while self._waiting and not is_behind():
            self._waiting.pop(0)()

    def _index_superpixels(self) -> None:
        labels = self.superpixels
        if labels is not None and self._regions is None and self.preferences.whole_superpixels.value:
            self._regions = self._indexer.submit(lambda: Regions(labels), lambda _: None, self.report)

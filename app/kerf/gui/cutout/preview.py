"""Mattes the open picture in the background, whenever the Cut-out view is behind its mask."""

import threading
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray
from PySide6.QtCore import QObject, QTimer

import gpucore
from gpucore.pixels import Region
from kerf.document import Contrast, Labels, Pyramid, to_display, visible_channels
from kerf.gui.preferences import View
from kerf.gui.workspace import Workspace
from kerf.pipeline import CutoutOptions, Edge, cutout, frame_of, is_picture
from kerf.session import Event, Worker

_SETTLE_MS = 20  # Several events tell of one edit.
_SMALLEST_LEVEL = 512


@dataclass(frozen=True, eq=False)
class Matted:
    """`levels` are 8-bit RGBA. `bounds` holds all that is not transparent."""

    levels: Pyramid
    bounds: Region | None
    hair: NDArray[np.bool_] | None


@dataclass(frozen=True)
class _Request:
    """All that a cut-out of the open image depends on."""

    edits: int  # of the mask and the strokes
    hidden: list[int]
    edge: Edge
    is_soft: bool
    contrast: Contrast | None


class Preview(QObject):
    """
    Attributes:
        matted: The latest cut-out of the open picture, if it is in view.
        stale: Where the mask has changed since.
    """

    def __init__(self, parent: QObject, workspace: Workspace) -> None:
        super().__init__(parent)
        self.changed = Event[[]]()
        self.matted: Matted | None = None
        self.stale: Region | None = None
        self._workspace, self._worker = workspace, Worker("cutout", workspace.post)
        self._edits, self._trial_width = 0, 0
        self._asked: _Request | None = None
        self._cancel = threading.Event()
        self._timer = QTimer(self, singleShot=True, interval=_SETTLE_MS)
        self._timer.timeout.connect(self._catch_up)
        parent.destroyed.connect(self._close)

        workspace.document_changed.connect(self._forget)
        workspace.mask_changed.connect(self._note_edit)
        workspace.strokes_changed.connect(self._note_edit)
        workspace.metadata_changed.connect(self._look_soon)
        workspace.contrast.watch(lambda _: self._look_soon())
        workspace.preferences.soft_edges.watch(lambda _: self._look_soon())
        workspace.preferences.view.watch(lambda _: self._forget())

    @property
    def is_wanted(self) -> bool:
        document, view = self._workspace.document, self._workspace.preferences.view.value
        return view == View.CUTOUT and document is not None and is_picture(document.image)

    @property
    def busy(self) -> bool:
        return self._timer.isActive() or self._worker.busy

    def try_width(self, width: int) -> None:
        """In place of the document's, while a slider is dragged. 0 ends that."""
        self._trial_width = width
        self._look_soon()

    def _close(self) -> None:
        self._cancel.set()
        self._worker.close()

    def _forget(self) -> None:
        self._cancel.set()
        self.matted, self.stale, self._asked, self._trial_width = None, None, None, 0
        self._look_soon()
        self.changed.emit()

    def _note_edit(self, area: Region) -> None:
        if self._asked is not None:
            self._cancel.set()
            self._edits, self.stale = self._edits + 1, area.joined(self.stale)
            self._look_soon()

    def _look_soon(self) -> None:
        if self._workspace.preferences.view.value == View.CUTOUT and not self._timer.isActive():
            self._timer.start()

    def _catch_up(self) -> None:
        workspace = self._workspace
        if not self.is_wanted or workspace.stroking or not workspace.current.metadata.solved:
            return
        document, metadata = workspace.current, workspace.current.metadata
        edge = replace(metadata.edge, width=self._trial_width or metadata.edge.width)
        is_soft, contrast = workspace.preferences.soft_edges.value, workspace.contrast.value
        if (request := _Request(self._edits, metadata.hidden, edge, is_soft, contrast)) == self._asked:
            return
        self._cancel.set()
        cancel = self._cancel = threading.Event()
        self._asked, image = request, document.image
        labels, strokes, backend = document.labels.copy(), document.strokes.copy(), workspace.backend

        def show(matted: Matted | None) -> None:
            if not cancel.is_set():
                self.matted, self.stale = matted, None
            self.changed.emit()

        def fail(error: BaseException) -> None:
            if not cancel.is_set():
                workspace.report(error)
            show(None)

        self._worker.submit(
            lambda: _matted(image, metadata.visible_only(labels), strokes, request, backend, cancel),
            show,
            fail,
        )
        self.changed.emit()


def _matted(
    image: gpucore.io.Image,
    labels: Labels,
    strokes: NDArray[np.int16],
    asked: _Request,
    backend: gpucore.BackendName,
    cancel: threading.Event,
) -> Matted:
    from PIL import Image

    if cancel.is_set():
        raise gpucore.Cancelled
    picture = cutout(
        image,
        labels,
        soft=asked.is_soft,
        foreground=strokes > 0,
        background=strokes < 0,
        edge=asked.edge,
        backend=backend,
        cancel=cancel,
    )
    levels = [to_display(visible_channels(picture), asked.contrast)]
    # Pillow weighs colours by their opacity. A plain mean would give a reduced cut-out a dark rim.
    while max(levels[-1].shape[:2]) > _SMALLEST_LEVEL:
        levels.append(np.asarray(Image.fromarray(levels[-1]).reduce(2)))
    bounds = None
    if frame := frame_of(picture.pixels[..., -1], CutoutOptions()):
        (y0, y1), (x0, x1) = frame
        bounds = Region.of_box((x0, y0, x1, y1))
    return Matted(levels, bounds, asked.edge.hair_mask(image.shape))

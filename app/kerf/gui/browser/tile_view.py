"""Shows a large image from tiles, which another thread reads as they come into view."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from PySide6.QtCore import QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QColor, QImage, QMouseEvent, QPainter, QTransform, QWheelEvent

import gpucore
from gpucore.pixels import Region
from kerf.document import Contrast, LargeImage, Tile, auto_contrast, to_display
from kerf.gui.canvas.canvas import WHEEL_NOTCH, ZOOM_STEP
from kerf.gui.canvas.photo import CRISP_SCALE, as_qimage
from kerf.gui.canvas.zoom_view import ZoomView
from kerf.gui.style.theme import current_theme
from kerf.pipeline import default_color
from kerf.session import Worker
from kerf.session._worker import Post

_KEPT_TILES = 96  # besides those in view
_MOST_COST = 2**27  # stored pixels under the view. Without a pyramid, a wider view would take minutes.
_TINT = 0.45  # of an object's colour over its pixels


class Plane(NamedTuple):
    """What a tile's pixels depend on. `channel` is None for all."""

    source: LargeImage
    z: int = 0
    channel: int | None = None
    labels: gpucore.io.Image | None = None


@dataclass
class _Read:
    plane: Plane
    values: NDArray[Any]
    labels: NDArray[Any] | None
    picture: QImage | None = None


class TileView(ZoomView):
    """Until a tile has come, the last slice's or a coarser one stands in for it."""

    stepped = Signal(int)
    failed = Signal(object)

    def __init__(self, shown: Plane, post: Post) -> None:
        super().__init__()
        self.shown = shown
        self._reads: dict[Tile, _Read] = {}
        self._worker = Worker("tiles", post)
        self._contrast: Contrast | None = None
        self._follows_view = shown.source.image.pixels.dtype != np.uint8  # until the first view is whole
        self._is_reading, self._grip, self._turned = True, QPointF(), 0
        self._damaged: set[Tile] = set()
        height, width = shown.source.image.shape[-2:]
        tall, wide = (shown.source.image.spacing or (1, 1))[-2:]
        self.set_image_size(width, height, (wide / min(wide, tall), tall / min(wide, tall)))
        self.setCursor(Qt.CursorShape.OpenHandCursor)
        self.zoom_changed.connect(self.read_next)

    @property
    def busy(self) -> bool:
        return self._worker.busy

    @property
    def area(self) -> Region:
        """The pixels in view."""
        seen = self.to_screen.inverted()[0].mapRect(QRectF(self.rect())).toAlignedRect()
        corners = seen.left(), seen.top(), seen.right() + 1, seen.bottom() + 1
        return Region.of_box(corners).clipped(self.shown.source.frame)

    @property
    def is_too_wide(self) -> bool:
        return self.shown.source.cost_of(self.area, self._step) > _MOST_COST

    @property
    def _step(self) -> int:
        return int(2 ** max(0, math.floor(-math.log2(self.zoom))))

    def show_plane(self, plane: Plane) -> None:
        self._follows_view |= plane.channel != self.shown.channel
        self.shown, self._damaged = plane, set()
        self.read_next()

    def fit_contrast(self) -> None:
        """To the tiles in view."""
        reads = [self._reads[tile] for tile in self._wanted() if self._is_fresh(tile)]
        values = np.concatenate([np.empty(0), *(read.values[::2, ::2, :3].ravel() for read in reads)])
        if (values := values[np.isfinite(values)]).size:
            self._contrast = auto_contrast(values)
            for read in self._reads.values():
                read.picture = None
            self.viewport().update()

    def shut_down(self) -> None:
        self._is_reading = False
        self._worker.close()

    def drawForeground(self, painter: QPainter, exposed: QRectF) -> None:
        painter.save()
        painter.setWorldTransform(QTransform())
        painter.fillRect(self.rect(), QColor(current_theme().canvas))
        painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform, self.zoom < CRISP_SCALE)
        source, area, tiles = self.shown.source, self.area, self._wanted()
        if not tiles or not all(map(self._is_fresh, tiles)):
            stand_ins = {tile for tile in self._reads if source.area_of(tile).meets(area)} - {*tiles}
            tiles = sorted(stand_ins, reverse=True) + tiles
        painter.setClipRect(self.to_screen.mapRect(QRectF(0, 0, source.frame.x1, source.frame.y1)))
        for tile in filter(self._reads.__contains__, tiles):
            read = self._reads[tile]
            read.picture = picture = read.picture or self._picture(read)
            covered = QRectF(tile.x, tile.y, picture.width() * tile.step, picture.height() * tile.step)
            painter.drawImage(self.to_screen.mapRect(covered), picture)
        painter.restore()

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self._grip = event.position()

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if event.buttons():
            self.pan(event.position() - self._grip)
        self._grip = event.position()

    def wheelEvent(self, event: QWheelEvent) -> None:
        """As on the canvas: in a volume the wheel steps through the slices, and with Ctrl it zooms."""
        turn = event.angleDelta().y()
        if self.shown.source.image.is_stack and not event.modifiers() & Qt.KeyboardModifier.ControlModifier:
            notches = int((self._turned + turn) / WHEEL_NOTCH)
            self._turned += turn - notches * WHEEL_NOTCH
            self.stepped.emit(notches)
        else:
            self.set_zoom(self.zoom * ZOOM_STEP ** (turn / WHEEL_NOTCH), event.position())

    def _wanted(self) -> list[Tile]:
        return [] if self.is_too_wide else self.shown.source.tiles_over(self.area, self._step)

    def _is_fresh(self, tile: Tile) -> bool:
        return tile in self._reads and self._reads[tile].plane == self.shown

    def read_next(self) -> None:
        """One at a time, so that a tile which has left the view meanwhile is never read."""
        if self._worker.busy or not self._is_reading or not self.isVisible():
            return
        missing = [tile for tile in self._wanted() if not (self._is_fresh(tile) or tile in self._damaged)]
        if missing:
            tile, plane = missing[0], self.shown
            self._worker.submit(
                lambda: _read(plane, tile), lambda read: self._take(tile, read), lambda e: self._fail(tile, e)
            )

    def _take(self, tile: Tile, read: _Read) -> None:
        if not self._is_reading:
            return
        self._reads.pop(tile, None)
        self._reads[tile] = read
        wanted = self._wanted()
        for oldest in [one for one in self._reads if one not in wanted][:-_KEPT_TILES]:
            del self._reads[oldest]
        if self._follows_view:
            self.fit_contrast()
            self._follows_view = not (wanted and all(map(self._is_fresh, wanted)))
        self.viewport().update()
        self.read_next()

    def _fail(self, tile: Tile, error: BaseException) -> None:
        if self._is_reading:
            self._damaged.add(tile)
            self._reads.pop(tile, None)
            self.failed.emit(error)
            self.read_next()

    def _picture(self, read: _Read) -> QImage:
        shown = to_display(read.values, self._contrast)
        if read.labels is not None and (is_marked := read.labels != 0).any():
            numbers, ranks = np.unique(read.labels[is_marked], return_inverse=True)
            colors = np.array([[*bytes.fromhex(default_color(int(number))[1:])] for number in numbers])
            shown = shown[..., [0, 0, 0] if shown.shape[2] == 1 else [0, 1, 2]]
            shown[is_marked] = (1 - _TINT) * shown[is_marked] + _TINT * colors[ranks]
        return as_qimage(shown)


def _read(plane: Plane, tile: Tile) -> _Read:
    source, z, channel, labels = plane
    return _Read(
        plane, source.read(tile, z, channel), source.read_labels(labels, tile, z) if labels else None
    )

"""Items that are drawn at the screen's resolution, so that their cost does not grow with the image."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyqtgraph as pg
from numpy.typing import NDArray
from PySide6.QtCore import QMargins, QRect, QRectF
from PySide6.QtGui import QColor, QImage, QPainter, QRegion, QTransform
from PySide6.QtWidgets import QGraphicsItem, QStyleOptionGraphicsItem, QWidget

from gpucore.pixels import Region
from kerf.gui.canvas.marks import as_qrect

CHECKER_SIZE = 8
CHECKER_COLORS = np.array([0xFFFFFFFF, 0xFFCFD2D6], np.uint32)
# How far, in device pixels, a change of label can alter an outline.
OUTLINE_REACH = 2
_RIM = QMargins(1, 1, 1, 1)  # A device pixel's colour depends on its neighbours' labels.


@dataclass(frozen=True)
class Placement:
    """Where the image lies on the paint device: its corner, and device pixels for each of its own."""

    x: float
    y: float
    scale_x: float
    scale_y: float

    def on_device(self, area: QRectF) -> QRectF:
        return QTransform(self.scale_x, 0, 0, self.scale_y, self.x, self.y).mapRect(area)

    def sample(self, values: NDArray[Any], target: QRect) -> NDArray[Any]:
        """The element of `values` under the centre of each device pixel of `target`."""
        return self.sample_all([values], target)[0]

    def sample_all(self, planes: Sequence[NDArray[Any]], target: QRect) -> list[NDArray[Any]]:
        """Of planes that have one shape."""
        height, width = planes[0].shape[:2]
        rows = _indices(target.y() - self.y, target.height(), self.scale_y, height)
        columns = _indices(target.x() - self.x, target.width(), self.scale_x, width)
        span, columns = slice(columns[0], columns[-1] + 1), columns - columns[0]
        return [plane[rows, span].take(columns, axis=1) for plane in planes]


def _indices(first: float, count: int, scale: float, size: int) -> NDArray[np.intp]:
    indices = ((np.arange(count) + (first + 0.5)) / scale).astype(np.intp)
    is_inside = indices[0] >= 0 and indices[-1] < size
    return indices if is_inside else indices.clip(0, size - 1)


class RasterItem(pg.GraphicsObject):  # type: ignore[misc]
    """Covers the image. A subclass draws the exposed part, in device pixels."""

    def __init__(self) -> None:
        super().__init__()
        self._extent = QRectF()
        self._placed: tuple[QTransform, Placement, QRect] | None = (
            None  # with the device pixels that it covers
        )
        self.setFlag(QGraphicsItem.GraphicsItemFlag.ItemUsesExtendedStyleOption)

    def cover(self, array: NDArray[Any] | None) -> None:
        self.prepareGeometryChange()
        self._extent = QRectF() if array is None else QRectF(0, 0, array.shape[1], array.shape[0])
        self._placed = None
        self.update()

    def redraw(self, area: Region) -> None:
        transform = self.sceneTransform()
        margin = OUTLINE_REACH / min(transform.m11(), transform.m22())
        self.update(as_qrect(area).adjusted(-margin, -margin, margin, margin))

    def boundingRect(self) -> QRectF:
        return self._extent

    def paint(
        self, painter: QPainter, option: QStyleOptionGraphicsItem, widget: QWidget | None = None
    ) -> None:
        transform = painter.deviceTransform()
        if self._placed is None or self._placed[0] != transform:
            placement = Placement(transform.dx(), transform.dy(), transform.m11(), transform.m22())
            self._placed = transform, placement, _covered_pixels(placement.on_device(self._extent))
        _, placement, covered = self._placed
        target = transform.mapRect(option.exposedRect).toAlignedRect() & covered
        if target.isEmpty():
            return
        painter.save()
        painter.setWorldTransform(QTransform())
        painter.setWorldTransform(painter.deviceTransform().inverted()[0])
        self.draw(painter, placement, target)
        painter.restore()

    def draw(self, painter: QPainter, placement: Placement, target: QRect) -> None:
        raise NotImplementedError


@dataclass(frozen=True, eq=False)
class LabelStyle:
    """Tables of premultiplied ARGB colours. A label indexes them modulo their length, so -1 is the last."""

    fills: NDArray[np.uint32]
    border: int | None = None  # A thin line between any two labels.
    # A bold line along each boundary: its half inside a label, and its half on the background beside one.
    outlines: tuple[NDArray[np.uint32], NDArray[np.uint32]] | None = None
    hidden: NDArray[np.bool_] | None = None  # The labels that are drawn as 0.
    checkered: bool = False  # A checkerboard hides whatever has label 0.


class _Drawing:
    """Colours for a rectangle of the device. Those in `stale` are still to be found."""

    def __init__(self, placement: Placement, rect: QRect) -> None:
        self.placement, self.rect, self.stale = placement, rect, QRegion(rect)
        self._colors = np.empty((rect.height(), rect.width()), np.uint32)
        self._image = _as_image(self._colors)

    def fill(self, target: QRect, colors: NDArray[np.uint32] | int) -> None:
        x, y = target.x() - self.rect.x(), target.y() - self.rect.y()
        self._colors[y : y + target.height(), x : x + target.width()] = colors
        self.stale -= QRegion(target)

    def draw(self, painter: QPainter, target: QRect) -> None:
        painter.drawImage(target.topLeft(), self._image, target.translated(-self.rect.topLeft()))


class LabelItem(RasterItem):
    """Keeps what it has drawn, so that a change in another item costs it only a copy."""

    def __init__(self) -> None:
        super().__init__()
        self._labels: NDArray[Any] = np.zeros((0, 0), np.uint8)
        self._style = LabelStyle(np.zeros(1, np.uint32))
        self._drawing: _Drawing | None = None

    def show_labels(self, labels: NDArray[Any] | None) -> None:
        self._labels = np.zeros((0, 0), np.uint8) if labels is None else labels
        self._drawing = None
        self.cover(labels)

    def set_style(self, style: LabelStyle) -> None:
        self._style, self._drawing = style, None
        self.update()

    def redraw(self, area: Region) -> None:
        if (drawing := self._drawing) is not None:
            changed = drawing.placement.on_device(as_qrect(area)).toAlignedRect()
            drawing.stale += QRegion(changed.marginsAdded(_RIM) & drawing.rect)
        super().redraw(area)

    def draw(self, painter: QPainter, placement: Placement, target: QRect) -> None:
        drawing = self._drawing
        if drawing is None or drawing.placement != placement:
            drawing = self._drawing = _Drawing(placement, target)
        elif not drawing.rect.contains(target):
            drawing = self._drawing = _Drawing(placement, drawing.rect | target)
        if not (stale := drawing.stale.intersected(target).boundingRect()).isEmpty():
            drawing.fill(stale, self.colors_in(placement, stale))
        drawing.draw(painter, target)

    def colors_in(self, placement: Placement, target: QRect) -> NDArray[np.uint32] | int:
        style, padded = self._style, placement.sample(self._labels, target.marginsAdded(_RIM))
        if not (style.checkered or style.fills[0] or padded.any()):
            return 0
        if style.hidden is not None:
            padded[_look_up(style.hidden, padded)] = 0
        labels = padded[1:-1, 1:-1]
        colors = _look_up(style.fills, labels)
        if style.checkered:
            np.copyto(colors, checkerboard(target), where=labels == 0)
        if style.border is not None or style.outlines is not None:
            edges = (labels != padded[1:-1, 2:]) | (labels != padded[2:, 1:-1])
            if style.border is not None:
                colors[edges] = style.border
            if style.outlines is not None:
                edges |= (labels != padded[1:-1, :-2]) | (labels != padded[:-2, 1:-1])
                _draw_outlines(colors, padded, edges, *style.outlines)
        return colors


def _draw_outlines(
    colors: NDArray[np.uint32],
    padded: NDArray[Any],
    edges: NDArray[np.bool_],
    inner: NDArray[np.uint32],
    outer: NDArray[np.uint32],
) -> None:
    rows, columns = np.divmod(np.flatnonzero(edges), edges.shape[1])
    width = padded.shape[1]
    centres = (rows + 1) * width + columns + 1
    own, beside = padded.take(centres), padded.take(centres + np.array([[-1], [1], [-width], [width]]))
    colors[rows, columns] = np.where(own, _look_up(inner, own), _look_up(outer, beside.max(axis=0)))


def argb(color: str, opacity: float = 1.0) -> int:
    """`color` as one premultiplied ARGB word."""
    parsed = QColor(color)
    rgba = [parsed.red(), parsed.green(), parsed.blue(), round(parsed.alpha() * opacity)]
    return int(argb_table(np.array([rgba], np.uint8))[0])


def argb_table(colors: NDArray[np.uint8]) -> NDArray[np.uint32]:
    """Rows of RGB or RGBA as premultiplied ARGB words."""
    wide = colors.astype(np.uint32)
    alpha = wide[:, 3] if colors.shape[1] == 4 else np.full(len(colors), 255, np.uint32)
    red, green, blue = (wide[:, :3].T * alpha + 127) // 255
    return np.asarray(alpha << 24 | red << 16 | green << 8 | blue, np.uint32)


def checkerboard(target: QRect) -> NDArray[np.uint32]:
    columns = np.arange(target.x(), target.x() + target.width()) // CHECKER_SIZE & 1
    rows = np.arange(target.y(), target.y() + target.height()) // CHECKER_SIZE & 1
    return np.asarray(CHECKER_COLORS[np.stack([columns, 1 - columns])][rows])


def draw_argb(painter: QPainter, target: QRect, colors: NDArray[np.uint32]) -> None:
    painter.drawImage(target.topLeft(), _as_image(colors))


def _as_image(colors: NDArray[np.uint32]) -> QImage:
    """It shares their memory."""
    return QImage(colors.data, colors.shape[1], colors.shape[0], QImage.Format.Format_ARGB32_Premultiplied)


def _look_up(table: NDArray[Any], labels: NDArray[Any]) -> NDArray[Any]:
    # NumPy wraps an index by repeated subtraction, which takes long for one far past the table's end.
    is_near = labels.itemsize == 1 or labels.dtype == np.int16 or len(table) >= 256**labels.itemsize
    return table.take(labels if is_near else labels.astype(np.intp) % len(table), mode="wrap")


def _covered_pixels(area: QRectF) -> QRect:
    """The device pixels whose centres lie in `area`."""
    x0, y0, x1, y1 = (
        math.floor(edge + 0.5) for edge in (area.left(), area.top(), area.right(), area.bottom())
    )
    return QRect(x0, y0, x1 - x0, y1 - y0)

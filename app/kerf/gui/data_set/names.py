"""Draws each object's class on the canvas, and the annotations that are no objects, such as crowds."""

import math
from typing import NamedTuple

import numpy as np
from PySide6.QtCore import QPointF, QRectF, Qt, QTimer
from PySide6.QtGui import QColor, QPainter, QPen, QPolygonF

from kerf.document import Labels
from kerf.gui.canvas.canvas import Canvas
from kerf.gui.canvas.marks import around
from kerf.gui.preferences import View
from kerf.gui.workspace import Workspace
from kerf.session import NO_CLASS, Opened

SETTLE_MS = 60
GRID = 400  # Places are found on at most this many cells a side.
MOST_TAGS = 150
_TAG_WIDTH, _PADDING = 160, 5
_CLEARING = 40  # screen pixels across, round the cursor
_REGION_COLOR = "#d8dce2"


class Place(NamedTuple):
    """Where a tag may go, in the image's pixels: over the `middle`, or above the `top` of something small."""

    middle: QPointF
    top: QPointF
    area: float


def places_in(labels: Labels) -> dict[int, Place]:
    """Each object's middle is its deepest point, which lies inside it whatever its shape. Largest first."""
    from scipy import ndimage  # It takes a tenth of a second, which an empty window need not wait.

    step = math.ceil(max(labels.shape) / GRID)
    cells = np.pad(labels[step // 2 :: step, step // 2 :: step], 1)
    depth = ndimage.distance_transform_cdt(
        ndimage.minimum_filter(cells, 3) == ndimage.maximum_filter(cells, 3)
    )
    areas, boxes, places = np.bincount(cells.ravel())[1:], ndimage.find_objects(cells), {}
    for index in np.argsort(-areas, kind="stable")[: min(np.count_nonzero(areas), MOST_TAGS)].tolist():
        rows, columns = box = boxes[index]
        inside = cells[box] == index + 1
        y, x = divmod(int(np.argmax((depth[box] + 1) * inside)), inside.shape[1])
        corner = QPointF(columns.start - 0.5, rows.start - 0.5)
        middle, top = QPointF(x, y), QPointF(x, inside[:, x].argmax() - 0.5)
        places[index + 1] = Place((corner + middle) * step, (corner + top) * step, areas[index] * step**2)
    return places


class Names:
    def __init__(self, workspace: Workspace, canvas: Canvas) -> None:
        self._workspace, self._canvas = workspace, canvas
        self._places: dict[int, Place] = {}
        self._regions: list[tuple[str, list[QPolygonF]]] = []
        self.shown: dict[int, QRectF] = {}  # the objects' tags, as last drawn
        self._timer = QTimer(canvas, singleShot=True, interval=SETTLE_MS)
        self._timer.timeout.connect(self._find_places)
        self._near_cursor: list[QRectF] = []
        canvas.overlays.append(self._draw)
        canvas.hovered.connect(self._make_way)
        workspace.opener.opened.connect(self._take_regions)
        workspace.metadata_changed.connect(self._timer.start)
        workspace.slicer.moved.connect(self._forget)
        workspace.preferences.show_names.watch(lambda _: self._forget())

    @property
    def busy(self) -> bool:
        return self._timer.isActive()

    def _take_regions(self, opened: Opened) -> None:
        self._regions = [
            (region.label, [QPolygonF([QPointF(x, y) for x, y in line.tolist()]) for line in region.lines])
            for region in opened.regions
        ]

    def _forget(self) -> None:
        self._places = {}
        self._timer.start()
        self._canvas.viewport().update()

    def _make_way(self) -> None:
        """A tag must not hide the edge that the user is working on."""
        near = []
        if self.shown and (cell := self._canvas.hovered_cell) is not None:
            x, y = self._workspace.slicer.section.point_of(cell)
            cursor = around(self._canvas.to_screen.map(QPointF(x + 0.5, y + 0.5)), _CLEARING)
            near = [*filter(cursor.intersects, self.shown.values())]
        if near != self._near_cursor:
            for tag in (*near, *self._near_cursor):
                self._canvas.viewport().update(tag.toAlignedRect().adjusted(-2, -2, 2, 2))
            self._near_cursor = near

    def _find_places(self) -> None:
        workspace, before = self._workspace, self._places
        if workspace.document is None or workspace.stroking:
            return
        is_named = any(entry.name != NO_CLASS for entry in workspace.objects.entries)
        is_wanted = is_named and workspace.preferences.show_names.value
        self._places = places_in(workspace.slicer.section.of(workspace.current.labels)) if is_wanted else {}
        if before or self._places:
            self._canvas.viewport().update()

    def _draw(self, painter: QPainter, _exposed: QRectF) -> None:
        """A tag that would cover another is left out."""
        workspace, preferences, self.shown = self._workspace, self._workspace.preferences, {}
        if not (self._places or self._regions) or preferences.view.value in (View.CUTOUT, View.MASK):
            return
        if not (preferences.show_names.value and self._canvas.editable and workspace.document):
            return
        self._draw_regions(painter)
        to_screen, entries = self._canvas.to_screen, workspace.current.metadata.by_number
        for number in sorted(self._places, key=lambda number: number != workspace.objects.number):
            entry, place = entries.get(number), self._places[number]
            if entry is None or not entry.visible or entry.name == NO_CLASS:
                continue
            text, tag = _tag_for(painter, entry.name)
            tag.moveCenter(to_screen.map(place.middle))
            if place.area * abs(to_screen.determinant()) < 5 * tag.width() * tag.height():
                tag.moveBottom(to_screen.map(place.top).y() - 2)
            if not any(map(tag.intersects, self.shown.values())):
                self.shown[number] = tag
                if tag not in self._near_cursor:
                    _draw_tag(painter, tag, text, QColor(entry.color))

    def _draw_regions(self, painter: QPainter) -> None:
        for name, lines in self._regions:
            shown = [self._canvas.to_screen.map(line) for line in lines if line.size()]
            for pen in (QPen(QColor(0, 0, 0, 150), 1), QPen(QColor(_REGION_COLOR), 1, Qt.PenStyle.DashLine)):
                painter.setPen(pen)
                painter.setBrush(Qt.BrushStyle.NoBrush)
                for line in shown:
                    if line.size() == 1:
                        painter.drawEllipse(line.at(0), 3, 3)
                    else:
                        painter.drawPolyline(line)
            if shown and name:
                text, tag = _tag_for(painter, name)
                tag.moveBottomLeft(max(shown, key=QPolygonF.size).at(0) - QPointF(0, 4))
                _draw_tag(painter, tag, text, QColor(_REGION_COLOR))


def _tag_for(painter: QPainter, name: str) -> tuple[str, QRectF]:
    metrics = painter.fontMetrics()
    text = metrics.elidedText(name, Qt.TextElideMode.ElideRight, _TAG_WIDTH)
    return text, QRectF(0, 0, metrics.horizontalAdvance(text) + 2 * _PADDING, metrics.height() + 2)


def _draw_tag(painter: QPainter, tag: QRectF, text: str, color: QColor) -> None:
    painter.setPen(QPen(QColor(0, 0, 0, 110), 1))
    painter.setBrush(color)
    painter.drawRoundedRect(tag, 4, 4)
    is_light = 0.3 * color.redF() + 0.59 * color.greenF() + 0.11 * color.blueF() > 0.45
    painter.setPen(QColor("black" if is_light else "white"))
    painter.drawText(tag, Qt.AlignmentFlag.AlignCenter, text)

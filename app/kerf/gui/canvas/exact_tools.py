"""The polygon, the lasso and the pixel brush, which set pixels with no solver."""

import math
from enum import Enum, auto

import numpy as np
from numpy.typing import NDArray
from PySide6.QtCore import QPointF, Qt
from PySide6.QtGui import QKeyEvent, QKeySequence, QPainter, QPolygonF
from PySide6.QtWidgets import QApplication

from gpucore.pixels import Region
from kerf.document import Footprint, Labels, Point, Section, enclosed, label_dtype, sweep
from kerf.gui.canvas.canvas import Canvas
from kerf.gui.canvas.gestures import GRIP, BrushDrag, Gesture
from kerf.gui.canvas.marks import MARK_MARGIN, draw_corner, draw_path
from kerf.gui.canvas.tools import CanvasTool
from kerf.gui.style.theme import BACKGROUND_COLOR
from kerf.gui.workspace import Workspace
from kerf.session import ExactEditor

_CLOSING_KEYS = Qt.Key.Key_Return, Qt.Key.Key_Enter
_BACK_KEYS = Qt.Key.Key_Backspace, Qt.Key.Key_Delete


class _Mode(Enum):
    ADD, REMOVE, SPLIT = auto(), auto(), auto()

    @classmethod
    def of_press(cls, is_primary: bool) -> "_Mode":
        keys = QApplication.keyboardModifiers()
        if not is_primary or keys & Qt.KeyboardModifier.AltModifier:
            return cls.REMOVE
        return cls.SPLIT if keys & Qt.KeyboardModifier.ShiftModifier else cls.ADD


class _OutlineTool(CanvasTool):
    """In a volume, the outline goes through the slices that were scrolled while it was drawn.

    Attributes:
        points: On the slice, so that the view may be moved meanwhile.
    """

    step_name: str

    def __init__(self, canvas: Canvas, workspace: Workspace, editor: ExactEditor) -> None:
        self.points: list[Point] = []
        self._canvas, self._workspace, self._editor = canvas, workspace, editor
        self._mode, self._first_slice = _Mode.ADD, 0

    def place(self, position: QPointF, index: int) -> None:
        """Move a point, or add one after the last."""
        self._repaint(
            self.points[max(index - 1, 0) : index + 2] + self.points[:1] + self.points[-1:], position
        )
        point = self._canvas.to_image(position)
        self.points[index : index + 1] = [(point.x(), point.y())]

    def close(self) -> None:
        section, points = self._workspace.slicer.section, self.points
        self.cancel()
        if (flat := enclosed(points, section.bounds)) is None:
            return
        footprint = section.in_image(flat)
        if section.normal is not None:
            low, high = sorted((self._first_slice, section.index))
            is_through = self._mode == _Mode.SPLIT and low == high  # Nobody splits off one slice's part.
            area = section.region_of(flat.area, (0, section.normal.size) if is_through else (low, high + 1))
            footprint = Footprint(area, np.broadcast_to(footprint.covered, area.shape))
        if self._mode == _Mode.SPLIT:
            self._editor.split_off(footprint)
        else:
            (self._editor.add if self._mode == _Mode.ADD else self._editor.remove)(footprint, self.step_name)

    def cancel(self) -> None:
        self.points = []
        self._canvas.viewport().update()

    def _start(self, is_primary: bool) -> None:
        self._mode, self._first_slice = _Mode.of_press(is_primary), self._workspace.slicer.section.index

    @property
    def _color(self) -> str:
        colors = {_Mode.REMOVE: BACKGROUND_COLOR, _Mode.SPLIT: "white"}
        return colors.get(self._mode) or self._workspace.objects.selected.color

    def _on_screen(self, points: list[Point]) -> list[QPointF]:
        to_screen = self._canvas.to_screen
        return [to_screen.map(QPointF(*point)) for point in points]

    def _repaint(self, points: list[Point], *positions: QPointF) -> None:
        bounds = QPolygonF([*self._on_screen(points), *positions]).boundingRect().toAlignedRect()
        self._canvas.viewport().update(bounds.adjusted(-MARK_MARGIN, -MARK_MARGIN, MARK_MARGIN, MARK_MARGIN))


class LassoTool(_OutlineTool):
    step_name = "Lasso"

    def begin(self, position: QPointF, is_primary: bool) -> Gesture:
        self._start(is_primary)
        return _LassoDrag(self._canvas, position, self)

    def draw(self, painter: QPainter, pointer: QPointF | None) -> None:
        if points := self._on_screen(self.points):
            draw_path(painter, points, self._color)
            draw_path(painter, [points[-1], points[0]], self._color, is_dashed=True)


class PolygonTool(_OutlineTool):
    """The first click decides whether it adds, removes or splits."""

    step_name = "Polygon"
    _pointer: QPointF | None = None

    def begin(self, position: QPointF, is_primary: bool) -> Gesture:
        if not self.points:
            self._start(is_primary)
        return _CornerDrag(self._canvas, position, self, self._corner_at(position))

    def double_click(self) -> bool:
        if len(self.points) > 2:
            self.close()
        return True

    def wants(self, event: QKeyEvent) -> bool:
        is_own = event.key() in (Qt.Key.Key_Escape, *_CLOSING_KEYS, *_BACK_KEYS)
        return bool(self.points) and (is_own or event.matches(QKeySequence.StandardKey.Undo))

    def key(self, event: QKeyEvent) -> None:
        if event.key() == Qt.Key.Key_Escape:
            self.cancel()
        elif event.key() not in _CLOSING_KEYS:
            self.points.pop()
            self._canvas.viewport().update()
        elif len(self.points) > 2:
            self.close()

    def hover(self, pointer: QPointF | None) -> None:
        if self.points:
            ends = (position for position in (self._pointer, pointer) if position is not None)
            self._repaint([self.points[0], self.points[-1]], *ends)
        self._pointer = pointer

    def draw(self, painter: QPainter, pointer: QPointF | None) -> None:
        if not (points := self._on_screen(self.points)):
            return
        draw_path(painter, points, self._color)
        if pointer is not None:
            draw_path(painter, [points[-1], pointer, points[0]], self._color, is_dashed=True)
        would_close = pointer is not None and len(points) > 2 and self._corner_at(pointer) == 0
        for index, point in enumerate(points):
            draw_corner(painter, point, self._color, is_lit=would_close and index == 0)

    def _corner_at(self, position: QPointF) -> int | None:
        """Only the first has a wide grip, so that corners can be set close together."""
        distances = [math.hypot(*(point - position).toTuple()) for point in self._on_screen(self.points)]
        if len(distances) > 2 and distances[0] <= GRIP:
            return 0
        return next((index for index, distance in enumerate(distances) if distance <= GRIP / 2), None)


class _LassoDrag(Gesture):
    def __init__(self, view: Canvas, position: QPointF, tool: LassoTool) -> None:
        super().__init__(view, position)
        self._tool = tool
        self.move(position)

    def move(self, position: QPointF) -> None:
        self._tool.place(position, len(self._tool.points))

    def finish(self) -> None:
        self._tool.close()

    def abandon(self) -> None:
        self._tool.cancel()


class _CornerDrag(Gesture):
    """Sets a new corner, or moves the one at `index`. A click on the first closes the polygon."""

    def __init__(self, view: Canvas, position: QPointF, tool: PolygonTool, index: int | None) -> None:
        super().__init__(view, position)
        self._tool, self._may_close = tool, index == 0 and len(tool.points) > 2
        self._index = len(tool.points) if index is None else index
        if index is None:
            tool.place(position, self._index)

    def move(self, position: QPointF) -> None:
        super().move(position)
        if self.dragged and self._index < len(self._tool.points):
            self._tool.place(position, self._index)

    def finish(self) -> None:
        if self._may_close and not self.dragged:
            self._tool.close()

    def abandon(self) -> None:
        self._tool.cancel()


class PixelTool(CanvasTool):
    def __init__(self, canvas: Canvas, workspace: Workspace, editor: ExactEditor) -> None:
        self._canvas, self._workspace, self._editor = canvas, workspace, editor

    @property
    def brush_color(self) -> str:
        return self._workspace.objects.selected.color

    def begin(self, position: QPointF, is_primary: bool) -> Gesture:
        if self._workspace.refuses(self._workspace.objects.number):
            return Gesture(self._canvas, position)
        adds = _Mode.of_press(is_primary) != _Mode.REMOVE
        return _PixelDrag(self._canvas, position, self._workspace, self._editor, adds)


class _PixelDrag(BrushDrag):
    """Paints in a copy of the slice, which the canvas shows. The document gets it all at the release."""

    _section: Section
    _shown: Labels
    _covered: NDArray[np.bool_]
    _area: Region | None  # bounds what is covered

    def __init__(
        self, view: Canvas, position: QPointF, workspace: Workspace, editor: ExactEditor, adds: bool
    ) -> None:
        super().__init__(view, position, workspace)
        self._item, self._editor, self._adds = view.picture.mask, editor, adds
        self._begin(workspace.slicer.section)
        self.move(position)

    def paint(self, start: Point, end: Point, diameter: float) -> None:
        if (section := self._workspace.slicer.section) is not self._section:
            self.finish()
            self._begin(section)
        if (dab := sweep(start, end, diameter, section.bounds, section.stretch)) is None:
            return
        shown, number = dab.area.of(self._shown), self._workspace.objects.number
        locked = self._workspace.current.metadata.locked
        may_change = ~np.isin(shown, locked) if self._adds else shown == number
        shown[dab.covered & may_change] = number * self._adds
        dab.area.of(self._covered)[...] |= dab.covered
        self._area = dab.area.joined(self._area)
        self._item.redraw(dab.area)

    def finish(self) -> None:
        self.abandon()
        if self._area is not None:
            footprint = self._section.in_image(Footprint(self._area, self._area.of(self._covered)))
            (self._editor.add if self._adds else self._editor.remove)(footprint, "Pixel Brush")

    def abandon(self) -> None:
        self._item.show_labels(self._workspace.slicer.section.of(self._workspace.current.labels))

    def _begin(self, section: Section) -> None:
        document = self._workspace.current
        self._section, self._area = section, None
        self._shown = section.of(document.labels).astype(label_dtype(document.metadata.objects[-1].number))
        self._covered = np.zeros(self._shown.shape, bool)
        self._item.show_labels(self._shown)

"""What a drag does, from the press of a button to its release. Positions are the widget's."""

from collections.abc import Callable

from PySide6.QtCore import QPointF, Qt

from gpucore.pixels import Region
from kerf.document import BACKGROUND, Point, Span
from kerf.gui.canvas.marks import as_qrect
from kerf.gui.canvas.zoom_view import ZoomView
from kerf.gui.preferences import Option, Tool
from kerf.gui.workspace import Workspace

# In screen pixels: how near an edge of the box counts as on it, and the least drag that is no click.
GRIP = 7
CLICK_SLOP = 4
DOT_SIZE = 7  # of the mark that a click leaves

Grip = tuple[int, int]
"""Which edges of the box are held, along x and along y: -1 the near one, 1 the far one, 0 neither."""


class Gesture:
    def __init__(self, view: ZoomView, position: QPointF) -> None:
        self.view = view
        self.start = position
        self.dragged = False

    def move(self, position: QPointF) -> None:
        self.dragged |= (position - self.start).manhattanLength() > CLICK_SLOP

    def finish(self) -> None:
        pass

    def abandon(self) -> None:
        pass


class Pan(Gesture):
    def __init__(self, view: ZoomView, position: QPointF) -> None:
        super().__init__(view, position)
        self._held = view.to_image(position)

    def move(self, position: QPointF) -> None:
        super().move(position)
        self.view.pan(position - self.view.to_screen.map(self._held))


class BrushDrag(Gesture):
    def __init__(self, view: ZoomView, position: QPointF, workspace: Workspace) -> None:
        super().__init__(view, position)
        self._workspace = workspace
        self._last = self._on_image(position)

    def move(self, position: QPointF) -> None:
        point = self._on_image(position)
        diameter = self._workspace.preferences.brush_size.value / (
            self.view.zoom / self.view.devicePixelRatioF()
        )
        self.paint(self._last, point, diameter)
        self._last = point

    def paint(self, start: Point, end: Point, diameter: float) -> None:
        raise NotImplementedError

    def _on_image(self, position: QPointF) -> Point:
        point = self.view.to_image(position)
        return point.x(), point.y()


class Stroke(BrushDrag):
    def __init__(self, view: ZoomView, position: QPointF, workspace: Workspace, mark: int) -> None:
        super().__init__(view, position, workspace)
        self.mark = mark
        is_for_all = mark != BACKGROUND or workspace.preferences.tool.value == Tool.BACKGROUND
        workspace.begin_stroke(None if is_for_all else workspace.objects.number)
        self.move(position)

    def paint(self, start: Point, end: Point, diameter: float) -> None:
        self._workspace.paint(start, end, diameter, self.mark)

    def finish(self) -> None:
        self._workspace.end_stroke()

    def abandon(self) -> None:
        self._workspace.abandon_stroke()


class BoxDrag(Gesture):
    """Draws a new box, or moves the edges of the old one that are under the cursor.

    In a volume, a new box goes through the slices that were scrolled during the drag. If none were, it is
    as deep as the one that it replaces on this slice, or as the volume. With a model it is on this slice
    alone, and the model follows the object through the others.
    """

    def __init__(
        self, view: ZoomView, position: QPointF, workspace: Workspace, shown: Option[Region | None]
    ) -> None:
        super().__init__(view, position)
        self._workspace, self._shown, self._section = workspace, shown, workspace.slicer.section
        self._before = box = shown.value
        self._begins_object = workspace.drags_begin_objects
        self._grip = grip_at(view, None if self._begins_object else box, position)
        self._is_new = self._grip == (0, 0)
        if box is None or self._is_new:
            corner = view.to_image(position).toPoint()
            box, self._grip = Region.of_shape((0, 0), corner.x(), corner.y()), (1, 1)
        self._box = box

    def move(self, position: QPointF) -> None:
        super().move(position)
        if self.dragged:
            point = self.view.to_image(position).toPoint()
            x0, x1 = _move_edge(self._box.x0, self._box.x1, self._grip[0], point.x())
            y0, y1 = _move_edge(self._box.y0, self._box.y1, self._grip[1], point.y())
            box = Region.of_box((x0, y0, x1, y1)).clipped(self._section.bounds)
            self._shown.set(box if box.cells else None)

    def finish(self) -> None:
        if self._shown.value is None or not self.dragged:
            self.abandon()
        else:
            region = self._section.region_of(self._shown.value, self._depth())
            take = self._workspace.box_new_object if self._begins_object else self._workspace.objects.set_box
            take(region.box(len(self._section.axes)))

    def abandon(self) -> None:
        self._shown.set(self._before)

    def _depth(self) -> Span | None:
        first, last, old = self._section, self._workspace.slicer.section, self._workspace.objects.selected.box
        if first.normal is None:
            return None
        if self._is_new and last.normal == first.normal and last.index != first.index:
            return min(first.index, last.index), max(first.index, last.index) + 1
        if old and self._before:
            return Region.of_box(old).spans[first.normal.number]
        return (first.index, first.index + 1) if self._workspace.pretrained.ready else (0, first.normal.size)


class ClickOrDrag(Gesture):
    """A click, unless the mouse moves away. Then it is the gesture that `begin_drag` makes."""

    def __init__(
        self,
        view: ZoomView,
        position: QPointF,
        click: Callable[[], object],
        begin_drag: Callable[[], Gesture],
    ) -> None:
        super().__init__(view, position)
        self.drag: Gesture | None = None
        self._click, self._begin_drag = click, begin_drag

    def move(self, position: QPointF) -> None:
        super().move(position)
        if self.dragged:
            self.drag = self.drag or self._begin_drag()
            self.drag.move(position)

    def finish(self) -> None:
        (self.drag.finish if self.drag else self._click)()

    def abandon(self) -> None:
        if self.drag:
            self.drag.abandon()


def grip_at(view: ZoomView, box: Region | None, position: QPointF) -> Grip:
    if box is None:
        return 0, 0
    shown = view.to_screen.mapRect(as_qrect(box))
    if not shown.adjusted(-GRIP, -GRIP, GRIP, GRIP).contains(position):
        return 0, 0
    return _near(position.x(), shown.left(), shown.right()), _near(position.y(), shown.top(), shown.bottom())


def grip_cursor(grip: Grip) -> Qt.CursorShape:
    x, y = grip
    if x and y:
        return Qt.CursorShape.SizeFDiagCursor if x == y else Qt.CursorShape.SizeBDiagCursor
    if x or y:
        return Qt.CursorShape.SizeHorCursor if x else Qt.CursorShape.SizeVerCursor
    return Qt.CursorShape.CrossCursor


def _near(value: float, low: float, high: float) -> int:
    distance, edge = min((abs(value - low), -1), (abs(value - high), 1))
    return edge if distance <= GRIP else 0


def _move_edge(low: int, high: int, edge: int, value: int) -> list[int]:
    return sorted([value if edge < 0 else low, value if edge > 0 else high])

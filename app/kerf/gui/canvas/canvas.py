"""The widget in the middle of the window. It turns mouse and key events into gestures."""

from collections.abc import Callable, Sequence

from PySide6.QtCore import QEvent, QPointF, QRectF, Qt, Signal
from PySide6.QtGui import (
    QColor,
    QEnterEvent,
    QFocusEvent,
    QKeyEvent,
    QMouseEvent,
    QPainter,
    QPaintEvent,
    QTransform,
    QWheelEvent,
)
from PySide6.QtWidgets import QAbstractSpinBox, QApplication, QLineEdit

from gpucore.pixels import Region
from kerf.document import BACKGROUND, UNMARKED
from kerf.gui.canvas.gestures import (
    DOT_SIZE,
    BoxDrag,
    ClickOrDrag,
    Gesture,
    Pan,
    Stroke,
    grip_at,
    grip_cursor,
)
from kerf.gui.canvas.marks import MARK_MARGIN, around, as_qrect, draw_box, draw_brush, draw_ends
from kerf.gui.canvas.scene import Scene
from kerf.gui.canvas.tools import CanvasTool
from kerf.gui.canvas.zoom_view import ZoomView
from kerf.gui.layers import Layer
from kerf.gui.preferences import Option, Tool
from kerf.gui.style.theme import BACKGROUND_COLOR, current_theme
from kerf.gui.workspace import Workspace

ZOOM_STEP = 1.25
WHEEL_NOTCH = 120

_MARKS = {Tool.BACKGROUND: BACKGROUND, Tool.ERASER: UNMARKED}
_BOX_TOOLS = Tool.CLICK, Tool.BOX
_MARK_COLORS = {BACKGROUND: BACKGROUND_COLOR, UNMARKED: "white"}
_SLICE_KEYS = {Qt.Key.Key_Up: 1, Qt.Key.Key_Right: 1, Qt.Key.Key_Down: -1, Qt.Key.Key_Left: -1}
_LEFT, _MIDDLE, _RIGHT = Qt.MouseButton.LeftButton, Qt.MouseButton.MiddleButton, Qt.MouseButton.RightButton


class Canvas(ZoomView):
    """Points are those of the slice that is shown. A flat image is its own only slice.

    Attributes:
        tools: Those that other modules have added.
        overlays: Each draws over the picture, in the widget's coordinates, within the rectangle it is given.
        editable: False while a panel has the left button pan.
    """

    hovered = Signal()  # See `hovered_cell`.
    clicked = Signal(int, int)  # Only where the left button would have panned.
    editable_changed = Signal(bool)

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace, self._preferences = workspace, workspace.preferences
        self.picture = Scene(self.plane, workspace)
        self.tools: dict[Tool, CanvasTool] = {}
        self.overlays: list[Callable[[QPainter, QRectF], object]] = []
        self.editable = True
        self._chosen = self._preferences.tool.value
        self._pick: Callable[[tuple[int, ...]], object] | None = None
        self._box: Option[Region | None] = Option(None)
        self._other_boxes: list[tuple[Region, str]] = []
        self._gesture: Gesture | None = None
        self._button = Qt.MouseButton.NoButton
        self._pointer: QPointF | None = None
        self._space_is_down = False
        self._wheel_turn = 0

        self.setAccessibleName("Image")
        self.setAcceptDrops(False)  # They then go to the window.
        self.restyle()
        workspace.slicer.reset.connect(self._drop_gesture)
        workspace.slicer.turned.connect(self._show_plane)
        for signal in (
            workspace.metadata_changed,
            workspace.objects.selection_changed,
            workspace.slicer.moved,
        ):
            signal.connect(self._show_boxes)
        workspace.objects.selection_changed.connect(self._refresh)
        self._preferences.appearance_changed.connect(self._refresh)
        self._preferences.brush_size.watch(lambda _: self._refresh())
        self._preferences.tool.watch(self._change_tool)
        workspace.refused.connect(workspace.noticed.emit)
        self._box.watch(lambda _: self._refresh())

    @property
    def hovered_cell(self) -> tuple[int, ...] | None:
        """The array index of what is under the cursor."""
        pixel = None if self._pointer is None else self._pixel_at(self._pointer)
        return pixel and self._workspace.slicer.section.cell_at(*pixel)

    @property
    def _drag(self) -> Gesture | None:
        return self._gesture.drag if isinstance(self._gesture, ClickOrDrag) else self._gesture

    def restyle(self) -> None:
        self.setBackground(QColor(current_theme().canvas))

    def show_layers(self, layers: Sequence[Layer], *, editable: bool) -> None:
        """Where the canvas is not `editable`, the left button pans and clicks."""
        if editable != self.editable:
            self.editable = editable
            self._cancel_tool()
            self.editable_changed.emit(editable)
        self.picture.show_layers(layers, with_prompts=editable)
        self._refresh()

    def pick(self, take: Callable[[tuple[int, ...]], object], prompt: str) -> None:
        """The next left click gives `take` an index of the array. Any other button, or Escape, cancels."""
        self._pick = take
        self._workspace.announced.emit(prompt)
        self.setFocus()
        self._refresh()

    def event(self, event: QEvent) -> bool:
        if event.type() == QEvent.Type.ShortcutOverride and self._tool_wanting(event):
            event.accept()
            return True
        return bool(super().event(event))

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if self._gesture is not None or self._workspace.document is None:
            return
        if (take := self._pick) and event.button() != _MIDDLE and not self._space_is_down:
            self._end_pick()
            self._move_pointer(event.position())
            if event.button() == _LEFT and (cell := self.hovered_cell) is not None:
                take(cell)
        elif event.button() == _LEFT and event.modifiers() & Qt.KeyboardModifier.ControlModifier:
            self._move_pointer(event.position())
            if (cell := self.hovered_cell) is not None:
                self._workspace.objects.select_at(cell)
        elif event.button() in (_LEFT, _MIDDLE, _RIGHT):
            self._button = event.button()
            self._gesture = self._begin_gesture(event.position())
            self._move_pointer(event.position())

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        tool = self.tools.get(self._tool())
        if tool is None or not tool.double_click():
            self.mousePressEvent(event)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        self._workspace.solver.queue.turns.note_move()
        if self._gesture is not None and not event.buttons() & self._button:
            self._end_gesture()  # A dialog or another window took the release.
        if self._gesture is not None:
            self._gesture.move(event.position())
        self._move_pointer(event.position())

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        gesture = self._gesture
        if gesture is None or event.button() != self._button:
            return
        gesture.move(event.position())
        self._end_gesture()
        pixel = self._pixel_at(event.position())
        if isinstance(gesture, Pan) and not gesture.dragged and event.button() == _LEFT and pixel:
            self.clicked.emit(*pixel)

    def wheelEvent(self, event: QWheelEvent) -> None:
        turn = event.angleDelta()
        if event.modifiers() & Qt.KeyboardModifier.ShiftModifier:
            notches = self._notches(turn.y() or turn.x())  # Some systems make it a sideways turn.
            for _ in range(abs(notches)):
                self._preferences.step_brush_size(1 if notches > 0 else -1)
        elif self._workspace.slicer.is_volume and not event.modifiers() & Qt.KeyboardModifier.ControlModifier:
            self._workspace.slicer.step(self._notches(turn.y()))
        else:
            self.set_zoom(self.zoom * ZOOM_STEP ** (turn.y() / WHEEL_NOTCH), event.position())

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() == Qt.Key.Key_Escape and self._gesture is not None:
            gesture, self._gesture = self._gesture, None
            gesture.abandon()
            self._show_boxes()
            self._refresh()
        elif event.key() == Qt.Key.Key_Escape and self._pick:
            self._end_pick()
        elif tool := self._tool_wanting(event):
            tool.key(event)
        elif event.key() in _SLICE_KEYS:
            self._workspace.slicer.step(_SLICE_KEYS[Qt.Key(event.key())])
        else:
            self._track_space(event, is_down=True)

    def keyReleaseEvent(self, event: QKeyEvent) -> None:
        self._track_space(event, is_down=False)

    def focusOutEvent(self, event: QFocusEvent) -> None:
        self._space_is_down = False
        self._refresh()

    def enterEvent(self, event: QEnterEvent) -> None:
        """Take the keyboard, so that Space pans rather than presses the last button that was clicked."""
        if not isinstance(QApplication.focusWidget(), QLineEdit | QAbstractSpinBox):
            self.setFocus()

    def leaveEvent(self, event: QEvent) -> None:
        self._move_pointer(None)

    def paintEvent(self, event: QPaintEvent) -> None:
        super().paintEvent(event)
        self._workspace.solver.queue.turns.note_paint()

    def drawForeground(self, painter: QPainter, exposed: QRectF) -> None:
        painter.save()
        painter.setWorldTransform(QTransform())
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        tool = self._tool()
        if self.picture.shows_prompts or tool == Tool.BOX or isinstance(self._drag, BoxDrag):
            self._draw_boxes(painter, exposed, handles=self._has_grips(tool))
        if self._workspace.slicer.is_volume:
            draw_ends(painter, QRectF(self.rect()), self._workspace.slicer.section)
        for overlay in self.overlays:
            painter.save()
            overlay(painter, exposed)
            painter.restore()
        if chosen := self.tools.get(self._chosen):
            chosen.draw(painter, self._pointer)
        if self._pointer is not None and not self._pick and (color := self._brush_color(tool)):
            draw_brush(painter, self._pointer, self._preferences.brush_size.value, color)
        painter.restore()

    def _brush_color(self, tool: Tool) -> str | None:
        if tool in self.tools:
            return self.tools[tool].brush_color
        mark = self._drag.mark if isinstance(self._drag, Stroke) else self._mark_of(tool)
        return None if mark is None else _MARK_COLORS.get(mark) or self._workspace.objects.selected.color

    def _notches(self, turn: int) -> int:
        """A touchpad sends fractions of a notch, which add up."""
        self._wheel_turn += turn
        notches = int(self._wheel_turn / WHEEL_NOTCH)
        self._wheel_turn -= notches * WHEEL_NOTCH
        return notches

    def _tool_wanting(self, event: QEvent) -> CanvasTool | None:
        tool = self.tools.get(self._chosen)
        return tool if tool and isinstance(event, QKeyEvent) and tool.wants(event) else None

    def _change_tool(self, tool: Tool) -> None:
        self._cancel_tool()
        self._chosen = tool

    def _cancel_tool(self) -> None:
        self._end_pick()
        if tool := self.tools.get(self._chosen):
            tool.cancel()

    def _end_pick(self) -> None:
        if self._pick:
            self._pick = None
            self._workspace.announced.emit("")
            self._refresh()

    def _draw_boxes(self, painter: QPainter, exposed: QRectF, *, handles: bool) -> None:
        to_screen = self.to_screen
        reach = exposed.adjusted(-MARK_MARGIN, -MARK_MARGIN, MARK_MARGIN, MARK_MARGIN)
        own = [(self._box.value, "white", handles)] if self._box.value else []
        for box, color, has_handles in [(*other, False) for other in self._other_boxes] + own:
            if (shown := to_screen.mapRect(as_qrect(box))).intersects(reach) and not shown.contains(reach):
                draw_box(painter, shown, color, handles=has_handles)

    def _mark_of(self, tool: Tool) -> int | None:
        return self._workspace.objects.number if tool == Tool.OBJECT else _MARKS.get(tool)

    def _has_grips(self, tool: Tool) -> bool:
        return tool in _BOX_TOOLS and not self._workspace.drags_begin_objects

    def _tool(self) -> Tool:
        pans = self._space_is_down or not self.editable or isinstance(self._gesture, Pan)
        return Tool.PAN if pans else self._preferences.tool.value

    def _begin_gesture(self, position: QPointF) -> Gesture:
        tool = self._tool()
        if tool == Tool.PAN or self._button == _MIDDLE:
            return Pan(self, position)
        if tool in self.tools:
            return self.tools[tool].begin(position, self._button == _LEFT)
        if tool != Tool.CLICK:
            return self._begin_drag(tool, position)
        pixel, is_object = self._pixel_at(position), self._button == _LEFT
        diameter = DOT_SIZE * self.devicePixelRatioF() / self.zoom

        def click() -> None:
            if pixel is not None:
                self._workspace.clicks.click(pixel, diameter, is_object=is_object)

        return ClickOrDrag(self, position, click, lambda: self._begin_drag(tool, position))

    def _begin_drag(self, tool: Tool, position: QPointF) -> Gesture:
        if tool in _BOX_TOOLS and self._button == _LEFT:
            return BoxDrag(self, position, self._workspace, self._box)
        mark = BACKGROUND if self._button == _RIGHT and tool != Tool.ERASER else self._mark_of(tool)
        assert mark is not None
        return Stroke(self, position, self._workspace, mark)

    def _end_gesture(self) -> None:
        gesture, self._gesture = self._gesture, None
        assert gesture is not None
        gesture.finish()
        self._show_boxes()
        self._move_pointer(self._pointer)

    def _track_space(self, event: QKeyEvent, *, is_down: bool) -> None:
        if event.key() != Qt.Key.Key_Space:
            event.ignore()
        elif not event.isAutoRepeat():
            self._space_is_down = is_down
            self._refresh()

    def _move_pointer(self, position: QPointF | None) -> None:
        size = self._preferences.brush_size.value + 2 * MARK_MARGIN
        for centre in (self._pointer, position):
            if centre is not None:
                self.viewport().update(around(centre, size).toAlignedRect())
        self._pointer = position
        if tool := self.tools.get(self._chosen):
            tool.hover(position)
        self._choose_cursor()
        self._ask_for_preview()
        self.hovered.emit()

    def _ask_for_preview(self) -> None:
        pointer, would_click = self._pointer, self._tool() == Tool.CLICK and not (self._drag or self._pick)
        self._workspace.clicks.hover(self._pixel_at(pointer) if pointer is not None and would_click else None)

    def _pixel_at(self, position: QPointF) -> tuple[int, int] | None:
        point = self.to_image(position)
        if self._workspace.document is None:
            return None
        bounds = self._workspace.slicer.section.bounds
        is_inside = 0 <= point.x() < bounds.x1 and 0 <= point.y() < bounds.y1
        return (int(point.x()), int(point.y())) if is_inside else None

    def _choose_cursor(self) -> None:
        tool, shape = self._tool(), Qt.CursorShape.CrossCursor
        if tool == Tool.PAN:
            shape = Qt.CursorShape.ClosedHandCursor if self._gesture else Qt.CursorShape.OpenHandCursor
        elif self._pick:
            shape = Qt.CursorShape.PointingHandCursor
        elif self._has_grips(tool) and self._pointer is not None:
            shape = grip_cursor(grip_at(self, self._box.value, self._pointer))
        if shape != self.viewport().cursor().shape():
            self.viewport().setCursor(shape)

    def _refresh(self) -> None:
        self._choose_cursor()
        self._ask_for_preview()
        self.viewport().update()

    def _drop_gesture(self) -> None:
        self._gesture = None

    def _show_plane(self) -> None:
        if self._gesture is not None:
            self._end_gesture()
        self._cancel_tool()
        section = self._workspace.slicer.section
        self.set_image_size(section.bounds.x1, section.bounds.y1, section.stretch)
        self._ask_for_preview()

    def _show_boxes(self) -> None:
        section, boxes = self._workspace.slicer.section, {}
        for entry in self._workspace.objects.entries:
            if entry.box and entry.visible and (rect := section.rect_of(Region.of_box(entry.box))):
                boxes[entry.number] = rect, entry.color
        own, _ = boxes.pop(self._workspace.objects.number, (None, ""))
        if not isinstance(self._drag, BoxDrag):
            self._box.set(own)
        if list(boxes.values()) != self._other_boxes:
            self._other_boxes = list(boxes.values())
            self._refresh()

"""The middle of the window: the canvas and, for a volume, the two other slices through the crosshair."""

from PySide6.QtCore import QEvent, QObject, QPointF, Qt
from PySide6.QtGui import QColor, QMouseEvent, QPolygonF, QTransform
from PySide6.QtWidgets import QHBoxLayout, QSplitter, QToolButton, QVBoxLayout, QWidget

from kerf.gui.canvas.canvas import Canvas
from kerf.gui.orthogonal.crosshair import Crosshair
from kerf.gui.orthogonal.side_view import SideView, nearest_cell
from kerf.gui.preferences import Option
from kerf.gui.style.theme import current_theme
from kerf.gui.widgets import label
from kerf.gui.workspace import Workspace

FIRST_WIDTHS = 2000, 1000  # of the canvas and of the side views, in proportion
LEAST_SIDE = 120

_SIDE_TIP = (
    "Click or drag to move the crosshair. Scroll for other slices, and with Ctrl to zoom.\n"
    "Double-click to paint in this view."
)


class LinkedViews(QSplitter):
    """There is one canvas, and all tools work in it. Choosing a side view swaps the two.

    `page` is the canvas, or a widget that holds it. The side views show while they are `wanted`.
    """

    def __init__(self, workspace: Workspace, canvas: Canvas, page: QWidget, wanted: Option[bool]) -> None:
        super().__init__(childrenCollapsible=False, handleWidth=3)
        self._workspace, self._canvas, self._wanted = workspace, canvas, wanted
        self.crosshair = Crosshair(canvas.plane)
        self.sides = [SidePane(workspace, number) for number in (1, 2)]
        self._column = QSplitter(Qt.Orientation.Vertical, childrenCollapsible=False, handleWidth=3)
        for side in self.sides:
            self._column.addWidget(side)
        self.addWidget(page)
        self.addWidget(self._column)
        self.setSizes(FIRST_WIDTHS)
        self.setFocusProxy(canvas)
        self._drag: list[QPointF] = []
        self._view_at_press = QTransform()

        canvas.viewport().installEventFilter(self)
        workspace.slicer.turned.connect(self._show_views, first=True)  # The canvas then fits its final size.
        workspace.slicer.place_changed.connect(self._follow_crosshair)
        wanted.watch(lambda _: self._show_views())

    @property
    def is_split(self) -> bool:
        return self._workspace.slicer.is_volume and self._wanted.value

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        """Watches the mouse over the canvas, and leaves every event to it."""
        if isinstance(event, QMouseEvent) and self._workspace.slicer.is_volume:
            self._watch(event)
        return False

    def _watch(self, event: QMouseEvent) -> None:
        """The crosshair goes to a click, to the middle of a box or a stroke, and with Shift to the cursor."""
        point, is_left = self._canvas.to_image(event.position()), event.button() == Qt.MouseButton.LeftButton
        if event.type() == QEvent.Type.MouseMove:
            if event.buttons() & Qt.MouseButton.LeftButton:
                self._drag.append(point)
            elif not event.buttons() and event.modifiers() == Qt.KeyboardModifier.ShiftModifier:
                self._move_crosshair(point)
        elif is_left and event.type() != QEvent.Type.MouseButtonRelease:
            self._drag, self._view_at_press = [point], self._canvas.to_screen
        elif is_left and self._canvas.to_screen == self._view_at_press:  # Else it was a pan.
            self._move_crosshair(QPolygonF([*self._drag, point]).boundingRect().center())

    def _move_crosshair(self, point: QPointF) -> None:
        slicer = self._workspace.slicer
        slicer.move_to(nearest_cell(slicer.section, point))

    def _show_views(self) -> None:
        self._column.setVisible(self.is_split)
        self.crosshair.setVisible(self.is_split)
        normal = self._workspace.slicer.section.normal
        for side in self.sides:
            side.view.put_away()
            if normal is not None and side.number == normal.number:
                [side.number] = {0, 1, 2} - {each.number for each in self.sides}
        self._follow_crosshair()

    def _follow_crosshair(self) -> None:
        if self.is_split:
            self.crosshair.place(self._workspace.slicer.section, self._workspace.slicer.place)
            for side in self.sides:
                side.follow_crosshair()


class SidePane(QWidget):
    """A side view under its name. `number` is the array's axis that it slices across."""

    def __init__(self, workspace: Workspace, number: int) -> None:
        super().__init__()
        self.number = number
        self.view = SideView(workspace)
        self.view.setMinimumSize(LEAST_SIDE, LEAST_SIDE)
        self.title = label(role="note")
        self.title.setWordWrap(False)
        self.title.setToolTip(_SIDE_TIP)
        self.paint_button = QToolButton()
        self.paint_button.setText("Paint Here")
        self.paint_button.setToolTip(
            "Bring this view to the canvas, where the tools work. Or double-click it."
        )
        self.paint_button.setProperty("compact", True)
        self.paint_button.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        for signal in (self.paint_button.clicked, self.view.chosen):
            signal.connect(lambda: workspace.slicer.turn(self.number))

        header = QHBoxLayout()
        header.setContentsMargins(8, 2, 4, 2)
        header.addWidget(self.title, 1)
        header.addWidget(self.paint_button)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(0)
        layout.addLayout(header)
        layout.addWidget(self.view, 1)
        self._restyle()

    def follow_crosshair(self) -> None:
        section = self.view.show_across(self.number)
        axis = next(axis for axis in section.axes if axis.number == self.number)
        name = axis.title if axis.ends else f"Across {axis.title}"
        self.title.setText(f"{name}, {axis.letter} {section.index} / {axis.size - 1}")
        self.view.setAccessibleName(name)

    def changeEvent(self, event: QEvent) -> None:
        if event.type() == QEvent.Type.StyleChange:
            self._restyle()
        super().changeEvent(event)

    def _restyle(self) -> None:
        self.view.setBackground(QColor(current_theme().canvas))

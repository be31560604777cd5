"""The bar under a volume: the axis, the slice, which slices have strokes, and how deep the box is."""

from collections.abc import Mapping

from PySide6.QtCore import QRectF, QSignalBlocker, QSize, Qt
from PySide6.QtGui import QAction, QColor, QMouseEvent, QPainter, QPaintEvent
from PySide6.QtWidgets import QAbstractSlider, QFrame, QHBoxLayout, QSizePolicy, QSpinBox, QToolButton

from gpucore.pixels import Region
from kerf.document import Span
from kerf.gui.style.theme import current_theme
from kerf.gui.workspace import Workspace
from kerf.session import Marks

TRACK_HEIGHT = 30
TRACK_MARGIN = 6
LEAST_TRACK_WIDTH = 60
MARK_HEIGHT = 9
LEAST_MARK_WIDTH = 3
HANDLE_WIDTH = 6


class SliceBar(QFrame):
    def __init__(self, workspace: Workspace, commands: Mapping[str, QAction]) -> None:
        super().__init__()
        self.setObjectName("slices")
        self._workspace, self._commands = workspace, commands
        self._three_views = QToolButton()
        self._three_views.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.track = SliceTrack()
        self.number = QSpinBox()
        self.number.setAccessibleName("Slice")
        self.number.setKeyboardTracking(False)
        self.number.setFocusPolicy(Qt.FocusPolicy.ClickFocus)
        self.number.setButtonSymbols(QSpinBox.ButtonSymbols.NoButtons)
        self.number.setAlignment(Qt.AlignmentFlag.AlignCenter)

        layout = QHBoxLayout(self)
        layout.setContentsMargins(8, 4, 8, 4)
        layout.setSpacing(3)
        before = map(_button, (commands[f"across_{number}"] for number in range(3)))
        after = map(_button, (commands["box_first"], commands["box_last"]))
        for widget in (*before, self._three_views, self.track, self.number, *after):
            layout.addWidget(widget)

        self.track.valueChanged.connect(workspace.slicer.go_to)
        self.number.valueChanged.connect(workspace.slicer.go_to)
        self.number.editingFinished.connect(self.number.clearFocus)  # Single keys are shortcuts again.
        for signal in (
            workspace.slicer.moved,
            workspace.metadata_changed,
            workspace.objects.selection_changed,
        ):
            signal.connect(self._follow)
        self.hide()

    def minimumSizeHint(self) -> QSize:
        """Any narrower, and the names of the axes would all read "…"."""
        return self.sizeHint()

    def _follow(self) -> None:
        section = self._workspace.slicer.section
        normal = section.normal
        self.setVisible(normal is not None)
        if normal is None:
            return
        self._three_views.setDefaultAction(self._commands["three_views"])  # It is made after this bar.
        for control in (self.track, self.number):
            with QSignalBlocker(control):
                control.setMaximum(normal.size - 1)
                control.setValue(section.index)
        self.number.setPrefix(f"{normal.letter} ")
        self.number.setSuffix(f" / {normal.size - 1}")
        entry = self._workspace.objects.selected
        marks = self.track.marks if self._workspace.stroking else self._workspace.slicer.marks()
        span = Region.of_box(entry.box).spans[normal.number] if entry.box else None
        self.track.show_marks(marks, span, entry.color)


class SliceTrack(QAbstractSlider):
    """A slider that goes straight to where it is pressed.

    Attributes:
        marks: Drawn above the groove: tall where a slice was painted in, and low where strokes cross it.
        box: The slices along which the groove has the selected object's colour.
    """

    def __init__(self) -> None:
        super().__init__()
        self.marks = Marks([], [])
        self.box: Span | None = None
        self._box_color = ""
        self.setOrientation(Qt.Orientation.Horizontal)
        self.setFixedHeight(TRACK_HEIGHT)
        self.setMinimumWidth(LEAST_TRACK_WIDTH)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Fixed)
        self.setAccessibleName("Slices")
        self.setToolTip(
            "Tall marks: slices that were painted in (< and >).\n"
            "Low marks: slices that strokes cross.\nThe coloured part: the box."
        )

    def show_marks(self, marks: Marks, box: Span | None, box_color: str) -> None:
        self.marks, self.box, self._box_color = marks, box, box_color
        self.update()

    def x_of(self, index: float) -> float:
        """Of the slice's middle."""
        return TRACK_MARGIN + (index + 0.5) * self._pitch()

    def mousePressEvent(self, event: QMouseEvent) -> None:
        """A press on a mark means that very slice, however many share its pixels."""
        x, y = event.position().x(), event.position().y()
        nearest = min(self.marks.painted, key=lambda index: abs(self.x_of(index) - x), default=None)
        if nearest is not None and y <= MARK_HEIGHT + 2 and abs(self.x_of(nearest) - x) <= LEAST_MARK_WIDTH:
            self.setValue(nearest)
        else:
            self.mouseMoveEvent(event)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        self.setValue(int((event.position().x() - TRACK_MARGIN) // self._pitch()))

    def paintEvent(self, event: QPaintEvent) -> None:
        theme, groove_top = current_theme(), MARK_HEIGHT + 6
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(Qt.PenStyle.NoPen)

            def bar(span: Span, top: float, height: float, color: str) -> None:
                width = max((span[1] - span[0]) * self._pitch() - 1, LEAST_MARK_WIDTH)
                painter.setBrush(QColor(color))
                left = self.x_of((span[0] + span[1] - 1) / 2) - width / 2
                painter.drawRoundedRect(QRectF(left, top, width, height), 1.5, 1.5)

            bar((0, self.maximum() + 1), groove_top, 5, theme.border)
            if self.box is not None:
                bar(self.box, groove_top, 5, self._box_color)
            for index in self.marks.stroked:
                bar((index, index + 1), MARK_HEIGHT - 3, 3, theme.disabled)
            for index in self.marks.painted:
                bar((index, index + 1), 0, MARK_HEIGHT, theme.text)
            painter.setBrush(QColor(theme.text))
            handle = QRectF(self.x_of(self.value()) - HANDLE_WIDTH / 2, groove_top - 5, HANDLE_WIDTH, 15)
            painter.drawRoundedRect(handle, 3, 3)

    def _pitch(self) -> float:
        return max(self.width() - 2 * TRACK_MARGIN, 1) / (self.maximum() + 1)


def _button(action: QAction) -> QToolButton:
    made = QToolButton()
    made.setDefaultAction(action)
    made.setFocusPolicy(Qt.FocusPolicy.NoFocus)
    return made

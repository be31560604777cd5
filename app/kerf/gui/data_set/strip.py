"""The strip under the canvas: a data set's images with their states, and how far the work has come."""

from PySide6.QtCore import QEvent, QPoint, QRect, QRectF, QSize, Qt
from PySide6.QtGui import (
    QColor,
    QHelpEvent,
    QMouseEvent,
    QPainter,
    QPainterPath,
    QPaintEvent,
    QPen,
    QResizeEvent,
    QWheelEvent,
)
from PySide6.QtWidgets import QAbstractScrollArea, QFrame, QHBoxLayout, QToolButton, QToolTip, QVBoxLayout

from kerf.document.dataset import DataSet, State
from kerf.gui.actions.commands import Commands
from kerf.gui.data_set.thumbnails import Thumbnails
from kerf.gui.style.icons import line_icon
from kerf.gui.style.theme import current_theme
from kerf.gui.widgets import label, plain_tip
from kerf.gui.workspace import Workspace
from kerf.session import Member

THUMBNAIL = QSize(84, 58)
GAP, BADGE = 8, 18
CELL = THUMBNAIL.width() + GAP
STATE_NAMES = {
    State.UNTOUCHED: "untouched",
    State.STARTED: "started",
    State.DONE: "done",
    State.EMPTY: "nothing here",
}
# Each has a sign of its own, for those who cannot tell the colours apart.
_BADGES = {
    State.STARTED: ("started", "#b96a00"),
    State.DONE: ("done", "#1a8a46"),
    State.EMPTY: ("nothing", "#5c6673"),
}
_BUTTONS = {"nothing": "Nothing Here", "done": "Done", "next_unfinished": "Next Unfinished"}
_DENSITY = 2  # Thumbnails are made at twice their size, for dense screens.
_WHEEL_NOTCH = 120


class Strip(QFrame):
    def __init__(self, workspace: Workspace, commands: Commands) -> None:
        super().__init__()
        self.setObjectName("strip")
        self._workspace = workspace
        self.images, self.count = ImageRow(workspace), label(role="note")
        self.count.setWordWrap(False)
        header = QHBoxLayout()
        header.setSpacing(2)
        header.setContentsMargins(GAP + 2, 0, GAP // 2, 0)
        header.addWidget(self.count, 1)
        for name, text in _BUTTONS.items():
            commands[name].setIconText(text)
            button = QToolButton(toolButtonStyle=Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
            button.setDefaultAction(commands[name])
            button.setProperty("compact", True)
            button.setFocusPolicy(Qt.FocusPolicy.NoFocus)
            header.addWidget(button)
        column = QVBoxLayout(self)
        column.setSpacing(0)
        column.setContentsMargins(0, 4, 0, 0)
        column.addLayout(header)
        column.addWidget(self.images)
        workspace.labelling.changed.connect(self._follow)
        workspace.preferences.show_strip.watch(lambda _: self._follow())

    def _follow(self) -> None:
        labelling = self._workspace.labelling
        data_set = labelling.data_set
        self.setVisible(data_set is not None and self._workspace.preferences.show_strip.value)
        if data_set is not None:
            counts, total = data_set.counts, len(data_set.images)
            parts = [f"{counts[State.DONE] + counts[State.EMPTY]:,} of {total:,} finished"]
            if labelling.is_saving:
                parts.append("saving…")
            elif labelling.has_unsaved:
                parts.append(f"{data_set.unsaved:,} unsaved")
            self.count.setText(" · ".join(parts))
            self.count.setToolTip(
                "\n".join(f"{counts[state]:,} {name}" for state, name in STATE_NAMES.items())
            )
            self.images.viewport().update()


class ImageRow(QAbstractScrollArea):
    """It touches only the images in view. Qt's list view would lay out every one."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._opener = workspace.opener
        self.thumbnails = Thumbnails(THUMBNAIL * _DENSITY, workspace.post, self.viewport().update)
        self.setAccessibleName("Images of the data set")
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOn)
        self.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setFixedHeight(THUMBNAIL.height() + GAP + 10)
        self.horizontalScrollBar().setSingleStep(CELL)
        workspace.opener.opened.connect(lambda _: self._reveal())

    def rect_of(self, position: int) -> QRect:
        return QRect(QPoint(GAP + position * CELL - self.horizontalScrollBar().value(), GAP // 2), THUMBNAIL)

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._reveal()

    def wheelEvent(self, event: QWheelEvent) -> None:
        bar, turn = self.horizontalScrollBar(), event.angleDelta()
        bar.setValue(bar.value() - (turn.x() or turn.y()) * 2 * CELL // _WHEEL_NOTCH)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if event.button() == Qt.MouseButton.LeftButton:
            self._opener.go_to(self._position_at(int(event.position().x())))

    def viewportEvent(self, event: QEvent) -> bool:
        if event.type() == QEvent.Type.ToolTip and isinstance(event, QHelpEvent):
            data_set, position = self._opener.data_set, self._position_at(event.x())
            if data_set is not None and 0 <= position < len(data_set.images):
                QToolTip.showText(event.globalPos(), plain_tip(_describe(data_set, position)), self)
            return True
        return super().viewportEvent(event)

    def paintEvent(self, event: QPaintEvent) -> None:
        if (member := self._opener.member) is None:
            return
        data_set, last = member.data_set, self._position_at(self.viewport().width())
        in_view = range(max(self._position_at(0), 0), min(last + 1, len(data_set.images)))
        with QPainter(self.viewport()) as painter:
            painter.setRenderHints(
                QPainter.RenderHint.Antialiasing | QPainter.RenderHint.SmoothPixmapTransform
            )
            painter.fillRect(self.viewport().rect(), QColor(current_theme().window))
            for position in in_view:
                self._draw(painter, data_set, position, is_shown=position == member.position)
        self.thumbnails.want(Member(data_set, position) for position in in_view)

    def _draw(self, painter: QPainter, data_set: DataSet, position: int, *, is_shown: bool) -> None:
        theme, rect, outline = current_theme(), self.rect_of(position), QPainterPath()
        outline.addRoundedRect(QRectF(rect), 5, 5)
        painter.fillPath(outline, QColor(theme.hover))
        picture = self.thumbnails.get(Member(data_set, position))
        if picture is None or picture.isNull():
            painter.setPen(QColor(theme.muted))
            painter.drawText(rect, Qt.AlignmentFlag.AlignCenter, f"{position + 1:,}")
        else:
            middle = QRect(QPoint(), THUMBNAIL * _DENSITY)
            middle.moveCenter(picture.rect().center())
            painter.setClipPath(outline)
            painter.drawImage(rect, picture, middle)
            painter.setClipping(False)
        if is_shown:
            painter.setPen(QPen(QColor(theme.accent), 2.5))
            painter.setBrush(Qt.BrushStyle.NoBrush)
            painter.drawRoundedRect(QRectF(rect).adjusted(-2.5, -2.5, 2.5, 2.5), 7, 7)
        if badge := _BADGES.get(data_set.state(position)):
            place = QRect(rect.right() - BADGE - 2, rect.top() + 3, BADGE, BADGE)
            painter.setPen(QPen(QColor("white"), 1.2))
            painter.setBrush(QColor(badge[1]))
            painter.drawEllipse(place)
            line_icon(badge[0], "white").paint(painter, place.adjusted(2, 2, -2, -2))

    def _position_at(self, x: int) -> int:
        return (x + self.horizontalScrollBar().value() - GAP // 2) // CELL

    def _reveal(self) -> None:
        """With a neighbour on each side."""
        if (member := self._opener.member) is not None:
            bar, width, left = self.horizontalScrollBar(), self.viewport().width(), member.position * CELL
            bar.setRange(0, max(len(member.data_set.images) * CELL + GAP - width, 0))
            bar.setPageStep(width)
            bar.setValue(min(max(bar.value(), left + 2 * CELL + GAP - width), left - CELL))


def _describe(data_set: DataSet, position: int) -> str:
    lines = f"{position + 1:,}: {data_set.name(position)}", STATE_NAMES[data_set.state(position)].capitalize()
    return "\n".join(filter(None, (*lines, data_set.remark(position))))

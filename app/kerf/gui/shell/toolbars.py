"""The bar along the top, and the tools down the side."""

from PySide6.QtCore import QSize, Qt
from PySide6.QtGui import QAction, QPaintEvent, QResizeEvent
from PySide6.QtWidgets import (
    QComboBox,
    QMainWindow,
    QMenu,
    QSizePolicy,
    QStyle,
    QStyleOptionComboBox,
    QStylePainter,
    QToolBar,
    QToolButton,
    QWidget,
)

from kerf.gui.actions.commands import Commands
from kerf.gui.preferences import Tool, View
from kerf.gui.style.icons import set_icon
from kerf.gui.widgets import plain_tip
from kerf.session import Opener

_Style = Qt.ToolButtonStyle
_ARROW_AND_PADDING, _LIST_MARGIN = 44, 32  # pixels beside a file's name
_NEAR_FILES = 250  # on each side of the open one. To list 100,000 would stop the window.


def add_toolbars(window: QMainWindow, commands: Commands, opener: Opener) -> None:
    top = _FittingToolBar(window, "commands", Qt.ToolBarArea.TopToolBarArea, 20)
    files = [top.add_button(commands["open"], "Open"), top.add_button(commands["save"], "Save")]
    files.append(_export_button(window))
    top.addWidget(files[-1])
    top.addSeparator()
    top.addActions([commands["undo"], commands["redo"]])
    top.addSeparator()
    top.addAction(commands["previous"])
    top.addWidget(FileChooser(opener))
    top.addAction(commands["next"])
    gap = QWidget()
    gap.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Preferred)
    top.addWidget(gap)
    views = [top.add_button(commands[view], commands[view].iconText()) for view in View]
    top.addSeparator()
    top.addActions([commands["fit"], commands["actual"]])
    top.captioned = [files, views]

    side = _FittingToolBar(window, "tools", Qt.ToolBarArea.LeftToolBarArea, 24)
    side.captioned = [[]]
    for tool in (tool for tool in Tool if tool != Tool.HAIR):
        if tool in (Tool.POLYGON, Tool.PAN):  # Between them are the tools that ask no solver.
            side.addSeparator()
        side.captioned[0].append(side.add_button(commands[tool], commands[tool].iconText()))


class _FittingToolBar(QToolBar):
    """Never overflows into a menu. Short of room, it drops captions, then stops the window shrinking.

    Attributes:
        captioned: Groups of buttons whose text is shown as far as there is room, the most useful first.
    """

    def __init__(self, window: QMainWindow, name: str, area: Qt.ToolBarArea, icon_size: int) -> None:
        super().__init__(name, movable=False, iconSize=QSize(icon_size, icon_size))
        self.captioned: list[list[QToolButton]] = []
        self.setObjectName(name)
        window.addToolBar(area, self)

    def add_button(self, action: QAction, text: str) -> QToolButton:
        action.setIconText(text)
        self.addAction(action)
        shown = self.widgetForAction(action)
        assert isinstance(shown, QToolButton)
        return shown

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._fit()
        super().resizeEvent(event)

    def _fit(self) -> None:
        self._show_captions(0)
        self.setMinimumSize(self.sizeHint())
        for count in range(len(self.captioned), -1, -1):
            self._show_captions(count)
            if self._length_of(self.sizeHint()) <= self._length_of(self.size()):
                return

    def _length_of(self, size: QSize) -> int:
        return size.width() if self.orientation() == Qt.Orientation.Horizontal else size.height()

    def _show_captions(self, count: int) -> None:
        is_level = self.orientation() == Qt.Orientation.Horizontal
        style = _Style.ToolButtonTextBesideIcon if is_level else _Style.ToolButtonTextUnderIcon
        for number, group in enumerate(self.captioned):
            for button in group:
                button.setToolButtonStyle(style if number < count else _Style.ToolButtonIconOnly)


class FileChooser(QComboBox):
    """The open file's place in its folder, and a way to jump to one that is near."""

    def __init__(self, opener: Opener) -> None:
        super().__init__()
        self._opener = opener
        self._first = 0
        self.setPlaceholderText("No image")
        self.setAccessibleName("Images in the folder")
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self.setMinimumContentsLength(22)
        self.setMaxVisibleItems(20)
        self.setEnabled(False)
        self.activated.connect(lambda row: opener.go_to(self._first + row))
        opener.opened.connect(lambda _: self._follow())

    def showPopup(self) -> None:
        view = self.view()
        view.setMinimumWidth(min(view.sizeHintForColumn(0) + _LIST_MARGIN, self.window().width() // 2))
        super().showPopup()

    def paintEvent(self, event: QPaintEvent) -> None:
        if not self.count():
            super().paintEvent(event)
            return
        option = QStyleOptionComboBox()
        self.initStyleOption(option)
        option.currentText = self.shown_text
        painter = QStylePainter(self)
        with painter:
            painter.drawComplexControl(QStyle.ComplexControl.CC_ComboBox, option)
            painter.drawControl(QStyle.ControlElement.CE_ComboBoxLabel, option)

    @property
    def shown_text(self) -> str:
        """A long name loses its middle, as the files of a series differ at their ends."""
        room = self.width() - _ARROW_AND_PADDING
        return self.fontMetrics().elidedText(self.currentText(), Qt.TextElideMode.ElideMiddle, room)

    def _follow(self) -> None:
        siblings, position = self._opener.siblings, self._opener.position
        near = range(len(siblings))[max(position - _NEAR_FILES, 0) : position + _NEAR_FILES]
        self._first = near.start
        self.clear()
        data_set = self._opener.data_set
        name_at = data_set.name if data_set else lambda place: siblings[place].name
        self.addItems([f"{place + 1}/{len(siblings)}   {name_at(place)}" for place in near])
        self.setCurrentIndex(position - self._first)
        self.setToolTip(plain_tip(self._opener.path))
        self.setEnabled(True)


def _export_button(window: QMainWindow) -> QToolButton:
    menu, made = window.findChild(QMenu, "exports"), QToolButton()
    assert menu is not None
    made.setText("Export")
    made.setMenu(menu)
    made.setPopupMode(QToolButton.ToolButtonPopupMode.InstantPopup)
    made.setToolTip("Export")
    made.setFocusPolicy(Qt.FocusPolicy.NoFocus)
    set_icon(made, "export")
    return made

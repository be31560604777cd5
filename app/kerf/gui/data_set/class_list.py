"""A data set's classes: for each its colour, its name, its key and its number."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import QEvent, QModelIndex, QPoint, Qt
from PySide6.QtGui import QColor, QKeySequence, QStandardItem, QStandardItemModel
from PySide6.QtWidgets import QColorDialog, QHeaderView, QMenu, QPlainTextEdit, QVBoxLayout, QWidget

from kerf.document.dataset import DataSet, ObjectClass
from kerf.gui.panels._object_list import ICON_SIZE, CompactList
from kerf.gui.questions import Question
from kerf.gui.style.icons import line_icon
from kerf.gui.style.theme import current_theme
from kerf.gui.widgets import heading, label, small_button
from kerf.gui.workspace import Workspace

COLOR, NAME, KEY, NUMBER = range(4)
HOTKEYS = "123456789"
MOST_ROWS = 6
_TIPS = (
    "Change the colour",
    "Click to give the selected object this class. A right click has more.",
    "Choose its key",
    "Its number in annotations, which never changes",
)


def shortcut_of(hotkey: str) -> str:
    return f"Ctrl+{hotkey}"


def ask_for_classes(parent: QWidget, workspace: Workspace) -> None:
    question, field = (
        Question(parent, "Add Classes", "Type or paste their names, one a line."),
        QPlainTextEdit(),
    )
    field.setTabChangesFocus(True)
    question.form.addRow(field)
    if question.ask():
        names = [" ".join(line.split()) for line in field.toPlainText().splitlines()]
        workspace.labelling.edit_classes(lambda data_set: [*map(data_set.classes.add, filter(None, names))])


class ClassList(QWidget):
    """The selected object's class is highlighted."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace, self._labelling = workspace, workspace.labelling
        self._classes: list[ObjectClass] = []
        self._rows = QStandardItemModel(0, len(_TIPS), self)
        self.table = CompactList("Classes", self._rows)
        self._style_table()
        self._advice = label("None yet. F2 names the selected object, and that adds its class.", "note")
        add = small_button("add", "Add classes", lambda: ask_for_classes(self, workspace), "Add…")
        column = QVBoxLayout(self)
        column.setContentsMargins(0, 0, 0, 0)
        for widget in (heading(label("Classes", "section"), add), self.table, self._advice):
            column.addWidget(widget)

        self.table.clicked.connect(self._click)
        self.table.customContextMenuRequested.connect(self._offer_menu)
        self._labelling.changed.connect(self._follow)
        workspace.metadata_changed.connect(self._highlight)
        workspace.objects.selection_changed.connect(self._highlight)
        self.hide()

    def changeEvent(self, event: QEvent) -> None:
        if event.type() == QEvent.Type.StyleChange:
            self._fill()

    def _style_table(self) -> None:
        table, columns, width_of = (
            self.table,
            self.table.horizontalHeader(),
            self.fontMetrics().horizontalAdvance,
        )
        table.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        table.setEditTriggers(CompactList.EditTrigger.NoEditTriggers)
        table.setContextMenuPolicy(Qt.ContextMenuPolicy.CustomContextMenu)
        columns.setSectionResizeMode(NAME, QHeaderView.ResizeMode.Stretch)
        columns.resizeSection(COLOR, ICON_SIZE + 10)
        columns.resizeSection(KEY, width_of("Ctrl+0") + 16)
        columns.resizeSection(NUMBER, width_of("0000") + 12)

    def _follow(self) -> None:
        data_set = self._labelling.data_set
        self.setVisible(data_set is not None)
        classes = list(data_set.classes) if data_set else []
        self.table.setVisible(bool(classes))
        self._advice.setVisible(not classes)
        if classes != self._classes:
            self._classes = classes
            self._fill()
        self._highlight()

    def _fill(self) -> None:
        self._rows.setRowCount(len(self._classes))
        for row, each in enumerate(self._classes):
            for column, item in enumerate(_items_of(each)):
                self._rows.setItem(row, column, item)
        self.table.setFixedHeight(self.table.height_for(min(len(self._classes), MOST_ROWS)))

    def _highlight(self) -> None:
        if self._classes and not self._workspace.stroking:
            name = self._workspace.objects.selected.name
            row = next((row for row, each in enumerate(self._classes) if each.name == name), -1)
            if row != self.table.currentIndex().row():
                self.table.setCurrentIndex(self._rows.index(row, NAME))

    def _click(self, index: QModelIndex) -> None:
        clicked = self._classes[index.row()]
        if index.column() == COLOR:
            self._choose_color(clicked)
        elif index.column() == KEY:
            self._offer_menu(self.table.visualRect(index).center())
        else:
            self._labelling.classify(clicked.name)
        self._highlight()

    def _offer_menu(self, place: QPoint) -> None:
        if not (index := self.table.indexAt(place)).isValid():
            return
        chosen, menu = self._classes[index.row()], QMenu(self)
        holders = {each.hotkey: each.name.replace("&", "&&") for each in self._classes if each.hotkey}

        def add(text: str, edit: Callable[[DataSet], object]) -> None:
            menu.addAction(text, partial(self._labelling.edit_classes, edit))

        for key in HOTKEYS:
            add(f"{_key_text(key)}\t{holders.get(key, '')}", partial(_set_hotkey, chosen.name, key))
        add("No Key", partial(_set_hotkey, chosen.name, None))
        menu.addSeparator()
        menu.addAction("Colour…", partial(self._choose_color, chosen))
        add("Remove This Class", lambda data_set: data_set.classes.remove(chosen.name))
        menu.aboutToHide.connect(self._highlight)
        menu.aboutToHide.connect(menu.deleteLater)
        menu.popup(self.table.viewport().mapToGlobal(place))

    def _choose_color(self, chosen: ObjectClass) -> None:
        color = QColorDialog.getColor(QColor(chosen.color), self.window(), "Colour of the Class")
        if color.isValid():
            self._labelling.edit_classes(
                lambda data_set: data_set.classes.set_color(chosen.name, color.name())
            )


def _set_hotkey(name: str, key: str | None, data_set: DataSet) -> None:
    data_set.classes.set_hotkey(name, key)


def _key_text(hotkey: str | None) -> str:
    return (
        QKeySequence(shortcut_of(hotkey)).toString(QKeySequence.SequenceFormat.NativeText) if hotkey else ""
    )


def _items_of(shown: ObjectClass) -> list[QStandardItem]:
    items = [QStandardItem(text) for text in ("", shown.name, _key_text(shown.hotkey), str(shown.number))]
    items[COLOR].setIcon(line_icon("swatch", shown.color))
    for item in items[KEY:]:
        item.setForeground(QColor(current_theme().muted))
        item.setTextAlignment(Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
    for item, tip in zip(items, _TIPS, strict=True):
        item.setToolTip(tip)
    return items

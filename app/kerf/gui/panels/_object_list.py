"""The list of objects: for each an eye, its colour, its name, a lock and its number."""

from PySide6.QtCore import (
    QAbstractItemModel,
    QAbstractTableModel,
    QEvent,
    QModelIndex,
    QPersistentModelIndex,
    QSize,
    Qt,
    Signal,
)
from PySide6.QtGui import QColor, QIcon, QKeyEvent
from PySide6.QtWidgets import (
    QAbstractItemDelegate,
    QApplication,
    QColorDialog,
    QCompleter,
    QHeaderView,
    QLineEdit,
    QSizePolicy,
    QStyledItemDelegate,
    QStyleOptionViewItem,
    QTableView,
    QWidget,
)

from kerf.document import ObjectEntry
from kerf.gui.style.icons import line_icon
from kerf.gui.style.theme import current_theme
from kerf.gui.workspace import Workspace
from kerf.session import ObjectEditor

EYE, COLOR, NAME, LOCK, NUMBER = COLUMNS = range(5)
# The list takes any spare height. With none to spare, it is as tall as its rows, within these.
LEAST_ROWS, MOST_ROWS = 3, 9
DATA_SET_ROWS = 6  # whatever the image, so that the class list under it stays where it is
ICON_SIZE = 18

_Index = QModelIndex | QPersistentModelIndex
_Role = Qt.ItemDataRole
_ROOT = QModelIndex()
_TIPS = (
    "Hide or show (V). A hidden object still takes part in the cut.",
    "Change the colour (C)",
    "Double-click to rename (F2). The name is the class in annotations.",
    "Lock or unlock (Shift+L). A locked object never changes.",
    "The object's value in the exported mask. Click to go to the object (J).",
)
_ENTER_KEYS = Qt.Key.Key_Return, Qt.Key.Key_Enter
_DELETE_KEYS = Qt.Key.Key_Delete, Qt.Key.Key_Backspace


def choose_color(parent: QWidget, objects: ObjectEditor) -> None:
    color = QColorDialog.getColor(QColor(objects.selected.color), parent, "Colour of the Object")
    if color.isValid():
        objects.recolor(color.name())


class CompactList(QTableView):
    """A table with no headers and low rows, of which one is selected."""

    def __init__(self, title: str, rows: QAbstractItemModel) -> None:
        super().__init__()
        self.setModel(rows)
        self.setObjectName("objects")
        self.setAccessibleName(title)
        self.setShowGrid(False)
        self.setWordWrap(False)
        self.setTabKeyNavigation(False)
        self.setIconSize(QSize(ICON_SIZE, ICON_SIZE))
        self.setSelectionBehavior(QTableView.SelectionBehavior.SelectRows)
        self.setSelectionMode(QTableView.SelectionMode.SingleSelection)
        self.verticalHeader().hide()
        self.verticalHeader().setDefaultSectionSize(self.fontMetrics().height() + 8)
        self.horizontalHeader().hide()
        self.horizontalHeader().setMinimumSectionSize(1)

    def sizeHint(self) -> QSize:
        return self.minimumSize()

    def height_for(self, row_count: int) -> int:
        return row_count * self.verticalHeader().defaultSectionSize() + 2


class ObjectList(CompactList):
    """While it has the keyboard, the arrows select, Enter renames, Space hides and Del deletes."""

    def __init__(self, workspace: Workspace) -> None:
        rows = _Rows(workspace.objects)
        super().__init__("Objects", rows)
        self._objects, self._labelling, self._rows = workspace.objects, workspace.labelling, rows
        self._following = False
        self._focused_before: QWidget | None = None  # Gets the keyboard back after a rename.
        self.setItemDelegate(_NameEditor(self, workspace.objects))
        self._style()

        self.clicked.connect(self._click)
        self.selectionModel().currentRowChanged.connect(self._select)
        workspace.document_changed.connect(self.reset)  # A name half typed is not for the next image.
        workspace.metadata_changed.connect(self._follow)
        workspace.objects.selection_changed.connect(self._follow)
        workspace.objects.rename_requested.connect(self._rename)

    def event(self, event: QEvent) -> bool:
        # Elsewhere in the window, these keys remove the box.
        if isinstance(event, QKeyEvent) and event.type() == QEvent.Type.ShortcutOverride and _deletes(event):
            event.accept()
            return True
        return super().event(event)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if self.state() == QTableView.State.EditingState:
            super().keyPressEvent(event)
        elif _deletes(event):
            self._objects.delete()
        elif event.key() == Qt.Key.Key_Space:
            self._objects.toggle(self._objects.selected)
        elif event.key() in _ENTER_KEYS:
            self._rename()
        else:
            super().keyPressEvent(event)

    def closeEditor(self, editor: QWidget, hint: QAbstractItemDelegate.EndEditHint) -> None:
        """After F2 over the image, Space must pan again and not hide the object."""
        focused, self._focused_before = self._focused_before if editor.hasFocus() else None, None
        super().closeEditor(editor, hint)
        if focused is not None:
            focused.setFocus()

    def _style(self) -> None:
        self.setEditTriggers(QTableView.EditTrigger.DoubleClicked)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Expanding)
        self._make_room()
        columns = self.horizontalHeader()
        columns.setSectionResizeMode(NAME, QHeaderView.ResizeMode.Stretch)
        columns.resizeSection(EYE, ICON_SIZE + 10)
        columns.resizeSection(COLOR, ICON_SIZE + 8)
        columns.resizeSection(LOCK, ICON_SIZE + 8)
        columns.resizeSection(NUMBER, self.fontMetrics().horizontalAdvance("00000") + 12)

    def _make_room(self) -> None:
        count = min(max(self._rows.rowCount(), LEAST_ROWS), MOST_ROWS)
        self.setMinimumSize(1, self.height_for(DATA_SET_ROWS if self._labelling.data_set else count))

    def _follow(self) -> None:
        self._following = True
        self._rows.show(self._objects.entries)
        self._make_room()
        row = self._rows.entries.index(self._objects.selected)
        if row != self.currentIndex().row():
            self.executeDelayedItemsLayout()  # Else the list cannot scroll to a row that is new.
            self.setCurrentIndex(self._rows.index(row, NAME))
        self._following = False

    def _select(self, current: QModelIndex) -> None:
        if current.isValid() and not self._following:
            self._objects.select(self._rows.entries[current.row()].number)

    def _click(self, index: QModelIndex) -> None:
        if index.column() == EYE:
            self._objects.toggle(self._rows.entries[index.row()])
        elif index.column() == COLOR:
            choose_color(self, self._objects)
        elif index.column() == LOCK:
            self._objects.toggle_lock(self._rows.entries[index.row()])
        elif index.column() == NUMBER:
            self._objects.go_to()

    def _rename(self) -> None:
        self._focused_before = QApplication.focusWidget()
        index = self.currentIndex().siblingAtColumn(NAME)
        self.setCurrentIndex(index)
        self.edit(index)


def _saves_or_moves_on(event: QKeyEvent) -> bool:
    has_control = bool(event.modifiers() & Qt.KeyboardModifier.ControlModifier)
    return has_control and event.key() in (*_ENTER_KEYS, Qt.Key.Key_S)


def _deletes(event: QKeyEvent) -> bool:
    return event.key() in _DELETE_KEYS and not event.modifiers() & ~Qt.KeyboardModifier.KeypadModifier


class _Rows(QAbstractTableModel):
    def __init__(self, objects: ObjectEditor) -> None:
        super().__init__()
        self._objects = objects
        self.entries: tuple[ObjectEntry, ...] = ()

    def show(self, entries: tuple[ObjectEntry, ...]) -> None:
        if len(entries) != len(self.entries):
            self.beginResetModel()
            self.entries = entries
            self.endResetModel()
        elif entries is not self.entries:
            self.entries = entries
            self.dataChanged.emit(self.index(0, EYE), self.index(len(entries) - 1, NUMBER))

    def rowCount(self, parent: _Index = _ROOT) -> int:
        return 0 if parent.isValid() else len(self.entries)

    def columnCount(self, parent: _Index = _ROOT) -> int:
        return len(COLUMNS)

    def flags(self, index: _Index) -> Qt.ItemFlag:
        flags = super().flags(index)
        return flags | Qt.ItemFlag.ItemIsEditable if index.column() == NAME else flags

    def data(self, index: _Index, role: int = _Role.DisplayRole) -> object:
        entry, column = self.entries[index.row()], index.column()
        if role in (_Role.DisplayRole, _Role.EditRole):
            return {NAME: entry.name, NUMBER: str(entry.number)}.get(column)
        if role == _Role.DecorationRole:
            return _icon(entry, column)
        if role == _Role.ForegroundRole and (column == NUMBER or not entry.visible):
            return QColor(current_theme().muted)
        if role == _Role.TextAlignmentRole and column == NUMBER:
            return Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter
        return _TIPS[column] if role == _Role.ToolTipRole else None

    def setData(self, index: _Index, value: str, role: int = _Role.EditRole) -> bool:
        self._objects.rename(self.entries[index.row()], value)
        return True


def _icon(entry: ObjectEntry, column: int) -> QIcon | None:
    theme = current_theme()
    if column == EYE:
        return line_icon("shown", theme.text) if entry.visible else line_icon("hidden", theme.disabled)
    if column == LOCK:
        return line_icon("locked", theme.text) if entry.locked else line_icon("unlocked", theme.disabled)
    return line_icon("swatch", entry.color) if column == COLOR else None


class _NameEditor(QStyledItemDelegate):
    """Offers the names that have been used, so that a class is spelt the same on every image."""

    def __init__(self, parent: QWidget, objects: ObjectEditor) -> None:
        super().__init__(parent)
        self._objects = objects

    def createEditor(self, parent: QWidget, option: QStyleOptionViewItem, index: _Index) -> QWidget:
        field = _NameField(parent, sorted(self._objects.known_names))
        field.entered.connect(lambda: self._finish(field))
        return field

    def _finish(self, field: QLineEdit) -> None:
        self.commitData.emit(field)
        self.closeEditor.emit(field)


class _NameField(QLineEdit):
    """While its list is open, keys come straight here, and the delegate never sees them."""

    entered = Signal()

    def __init__(self, parent: QWidget, names: list[str]) -> None:
        super().__init__(parent)
        self.setCompleter(QCompleter(names, self, caseSensitivity=Qt.CaseSensitivity.CaseInsensitive))

    def event(self, event: QEvent) -> bool:
        is_offered = event.type() == QEvent.Type.ShortcutOverride
        if is_offered and isinstance(event, QKeyEvent) and _saves_or_moves_on(event):
            self.entered.emit()  # The name that was typed goes with it.
            return False
        is_press = event.type() == QEvent.Type.KeyPress
        popup = self.completer().popup() if is_press else None
        if popup and popup.isVisible() and isinstance(event, QKeyEvent):
            if event.key() == Qt.Key.Key_Tab:
                popup.setCurrentIndex(popup.model().index(max(popup.currentIndex().row(), 0), 0))
                return True
            if event.key() in _ENTER_KEYS:
                popup.hide()
                self.entered.emit()
                return True
        return super().event(event)

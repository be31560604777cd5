"""Controls for panels, in the window's style."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any, Literal

import pyqtgraph as pg
from PySide6.QtCore import (
    QAbstractTableModel,
    QEvent,
    QModelIndex,
    QPersistentModelIndex,
    QSignalBlocker,
    Signal,
)
from PySide6.QtGui import Qt
from PySide6.QtWidgets import (
    QComboBox,
    QDoubleSpinBox,
    QHBoxLayout,
    QHeaderView,
    QLabel,
    QMenu,
    QPushButton,
    QSizePolicy,
    QSlider,
    QTableView,
    QToolButton,
    QWidget,
)

from kerf.gui.dialogs import ask_for_folder, ask_to_open
from kerf.gui.preferences import Option
from kerf.gui.style.icons import set_icon
from kerf.gui.style.theme import BACKGROUND_COLOR as BACKGROUND_COLOR
from kerf.gui.style.theme import OBJECT_COLOR as OBJECT_COLOR
from kerf.gui.style.theme import current_theme

DECIMAL_MARKS = {"Detect": None, "Point": ".", "Comma": ","}

_Index = QModelIndex | QPersistentModelIndex
_ROOT = QModelIndex()


def label(
    text: str = "", role: Literal["plain", "note", "hint", "error", "section", "title"] = "plain"
) -> QLabel:
    """Plain text that wraps. A note is muted, and a hint or an error stands on a coloured card."""
    made = QLabel(text)
    made.setProperty("role", role)
    made.setTextFormat(Qt.TextFormat.PlainText)
    made.setWordWrap(True)
    # Else one long word, such as a path, would widen the whole panel.
    made.setMinimumWidth(1)
    return made


def plain_tip(text: object) -> str:
    """A tooltip that shows `text` as it is. Qt would read a name such as <b>.png as HTML."""
    words = str(text)
    return (
        Qt.convertFromPlainText(words, Qt.WhiteSpaceMode.WhiteSpaceNormal)
        if Qt.mightBeRichText(words)
        else words
    )


def button_text(widget: QWidget, name: str, width: int) -> str:
    """`name` shortened to `width` pixels. A single & would mark a shortcut, and not be shown."""
    return widget.fontMetrics().elidedText(name, Qt.TextElideMode.ElideMiddle, width).replace("&", "&&")


def choice(options: Mapping[str, object]) -> QComboBox:
    """A list of names, whose `currentData` is the chosen one's value."""
    box = QComboBox()
    for name, value in options.items():
        box.addItem(name, value)
    return box


def button(
    text: str, clicked: Callable[[], object], *, primary: bool = False, icon: str | None = None
) -> QPushButton:
    """`icon` can be "open", "export" or "copy". Make one button of a panel `primary` at most."""
    made = QPushButton(text)
    made.setProperty("primary", primary)
    made.clicked.connect(lambda: clicked())
    if icon:
        set_icon(made, icon)
    return made


def small_button(icon: str, tip: str, clicked: Callable[[], object], text: str = "") -> QToolButton:
    """A flat button for a heading's row. It leaves the keyboard where it is."""
    made = QToolButton()
    made.setText(text)
    made.setToolTip(tip)
    made.setAccessibleName(text or tip)
    made.setProperty("compact", True)
    made.setFocusPolicy(Qt.FocusPolicy.TabFocus)
    if text:
        made.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
    made.clicked.connect(lambda: clicked())
    set_icon(made, icon)
    return made


def heading(title: QLabel, *buttons: QWidget) -> QWidget:
    """`title`, with `buttons` at the far end of its row."""
    made = row(title, *buttons)
    layout = made.layout()
    assert isinstance(layout, QHBoxLayout)
    layout.setSpacing(0)
    layout.setStretch(0, 1)
    title.setStyleSheet("padding-top: 0")
    return made


def row(*widgets: QWidget) -> QWidget:
    """`widgets` side by side."""
    made = QWidget()
    layout = QHBoxLayout(made)
    layout.setContentsMargins(0, 0, 0, 0)
    for widget in widgets:
        layout.addWidget(widget)
    return made


class NumberSlider(QWidget):
    """A slider with a box to type in. With `logarithmic` and a `low` of 0, the first notch is 0.

    `changed` follows the user's drag, and `finished` ends it. `set_value` emits neither.
    """

    changed = Signal(float)
    finished = Signal()

    _NOTCHES = 200

    def __init__(
        self,
        low: float,
        high: float,
        value: float,
        *,
        decimals: int = 0,
        logarithmic: bool = False,
        suffix: str = "",
    ) -> None:
        super().__init__()
        self._logarithmic = logarithmic
        self.slider = QSlider(Qt.Orientation.Horizontal)
        self.slider.setMaximum(self._NOTCHES)
        self.slider.setSingleStep(2)
        self.box = QDoubleSpinBox(decimals=decimals, suffix=suffix)
        self.box.setKeyboardTracking(False)
        self.box.setSingleStep(0.1 if decimals else 1)
        self.box.setButtonSymbols(QDoubleSpinBox.ButtonSymbols.NoButtons)
        self.box.setAlignment(Qt.AlignmentFlag.AlignRight)
        self.box.setFixedWidth(self.fontMetrics().horizontalAdvance("000000") + 14)
        layout = QHBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addWidget(self.slider, 1)
        layout.addWidget(self.box)
        self.setFocusProxy(self.slider)

        self._following = False
        self.set_range(low, high)
        self.set_value(value)
        self.slider.valueChanged.connect(self._slid)
        self.slider.actionTriggered.connect(self._lengthen_step)
        self.slider.sliderReleased.connect(self.finished)
        self.box.valueChanged.connect(self._typed)
        self.box.editingFinished.connect(self._finish_typing)

    @property
    def value(self) -> float:
        return self.box.value()

    def set_value(self, value: float) -> None:
        self._following = True
        self.box.setValue(value)
        if not self.slider.isSliderDown() and self._value_at(self.slider.value()) != self.value:
            low, high = self._span()
            share = (self._warp(self.value) - low) / (high - low or 1)
            self.slider.setValue(round(share * self._NOTCHES))
        self._following = False

    def set_range(self, low: float, high: float) -> None:
        self._following = True
        self.box.setRange(low, high)
        self.set_value(self.value)

    def _least_positive(self) -> float:
        return self.box.minimum() or self.box.maximum() / 100

    def _warp(self, value: float) -> float:
        return math.log(max(value, self._least_positive())) if self._logarithmic else value

    def _span(self) -> tuple[float, float]:
        return self._warp(self.box.minimum()), self._warp(self.box.maximum())

    def _value_at(self, notch: int) -> float:
        if notch == 0:
            return self.box.minimum()
        low, high = self._span()
        warped = low + (high - low) * notch / self._NOTCHES
        return round(math.exp(warped) if self._logarithmic else warped, self.box.decimals())

    def _lengthen_step(self) -> None:
        """Where notches lie closer than the values, a key press goes on to the next value."""
        notch = self.slider.sliderPosition()
        if notch != self.slider.value() and not self.slider.isSliderDown():
            direction = 1 if notch > self.slider.value() else -1
            while 0 < notch < self._NOTCHES and self._value_at(notch) == self.value:
                notch += direction
            with QSignalBlocker(self.slider):
                self.slider.setSliderPosition(notch)

    def _slid(self, notch: int) -> None:
        if not self._following:
            self.box.setValue(self._value_at(notch))

    def _typed(self, value: float) -> None:
        if not self._following:
            self.set_value(value)
            self.changed.emit(value)

    def _finish_typing(self) -> None:
        self.box.clearFocus()  # Single keys are shortcuts again.
        self.finished.emit()


class FileField(QPushButton):
    """A button that asks for a file to read, and then shows its name. It first looks in `folder`.

    With `or_folder`, a menu first asks whether a file or a folder is wanted.
    """

    chosen = Signal(Path)

    def __init__(self, title: str, filters: str, folder: Option[Path], *, or_folder: bool = False) -> None:
        super().__init__("Choose…")
        self.path: Path | None = None
        self._title, self._filters, self._folder = title, filters, folder
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        self.setMinimumWidth(120)
        set_icon(self, "open")
        if or_folder:
            menu = QMenu(self)
            menu.addAction("A File…", self._ask)
            menu.addAction("A Folder…", lambda: self._ask(for_folder=True))
            self.setMenu(menu)
        else:
            self.clicked.connect(lambda: self._ask())

    def set_path(self, path: Path) -> None:
        self.path = path
        self.setText(button_text(self, path.name, max(self.width(), 200) - 50))
        self.setToolTip(plain_tip(path))
        self.chosen.emit(path)

    def _ask(self, *, for_folder: bool = False) -> None:
        folder = self.path.parent if self.path else self._folder.value
        ask = ask_for_folder if for_folder else partial(ask_to_open, filters=self._filters)
        if path := ask(self, self._title, folder):
            self.set_path(path)


class Table(QTableView):
    """Rows to read and select. Only those in view are turned into text, so there can be millions."""

    row_selected = Signal(int)

    def __init__(self, headers: Sequence[str], visible_rows: int = 6) -> None:
        super().__init__()
        self._rows = _Rows(headers, self)
        self.setModel(self._rows)
        self.setShowGrid(False)
        self.setAlternatingRowColors(True)
        self.setSelectionBehavior(QTableView.SelectionBehavior.SelectRows)
        self.setSelectionMode(QTableView.SelectionMode.SingleSelection)
        self.setTabKeyNavigation(False)
        row_height = self.fontMetrics().height() + 8
        self.verticalHeader().hide()
        self.verticalHeader().setDefaultSectionSize(row_height)
        self.horizontalHeader().setSectionResizeMode(QHeaderView.ResizeMode.Stretch)
        self.horizontalHeader().setHighlightSections(False)
        self.horizontalHeader().setFixedHeight(row_height + 2)
        self.setFixedHeight(row_height * (visible_rows + 1) + 4)
        self.selectionModel().currentRowChanged.connect(self._announce)

    @property
    def rows(self) -> Sequence[Iterable[object]]:
        return self._rows.rows

    def set_rows(self, rows: Any) -> None:
        """Any sequence of rows, or a 2D array."""
        self._rows.beginResetModel()
        self._rows.rows = rows
        self._rows.endResetModel()

    def _announce(self, current: QModelIndex) -> None:
        if current.isValid():
            self.row_selected.emit(current.row())


class _Rows(QAbstractTableModel):
    def __init__(self, headers: Sequence[str], parent: QWidget) -> None:
        super().__init__(parent)
        self.headers = headers
        self.rows: Sequence[Sequence[object]] = []

    def rowCount(self, parent: _Index = _ROOT) -> int:
        return 0 if parent.isValid() else len(self.rows)

    def columnCount(self, parent: _Index = _ROOT) -> int:
        return len(self.headers)

    def data(self, index: _Index, role: int = Qt.ItemDataRole.DisplayRole) -> object:
        if role == Qt.ItemDataRole.TextAlignmentRole:
            return Qt.AlignmentFlag.AlignCenter
        if role not in (Qt.ItemDataRole.DisplayRole, Qt.ItemDataRole.ToolTipRole):
            return None
        value = self.rows[index.row()][index.column()]
        text = f"{value:.6g}" if isinstance(value, float) else "" if value is None else str(value)
        return plain_tip(text) if role == Qt.ItemDataRole.ToolTipRole else text

    def headerData(
        self, section: int, orientation: Qt.Orientation, role: int = Qt.ItemDataRole.DisplayRole
    ) -> object:
        is_title = role == Qt.ItemDataRole.DisplayRole and orientation == Qt.Orientation.Horizontal
        return self.headers[section] if is_title else None


class Plot(pg.PlotWidget):  # type: ignore[misc]
    """A pyqtgraph plot that follows the theme and ignores the mouse. Draw in `OBJECT_COLOR` first."""

    def __init__(self, x_title: str = "", y_title: str = "", height: int = 160) -> None:
        super().__init__(enableMenu=False)
        self.setFixedHeight(height)
        self.setAntialiasing(True)
        self.setMouseEnabled(False, False)
        self.hideButtons()
        # Without a parent, this hidden menu would outlive the window and die on any thread.
        self.plotItem.ctrlMenu.setParent(self, Qt.WindowType.Popup)
        for side in ("left", "bottom"):
            self.getAxis(side).enableAutoSIPrefix(False)  # It would add "x0.001" to a short axis.
        self.setLabels(**{side: title for side, title in (("bottom", x_title), ("left", y_title)) if title})
        self._restyle()

    def changeEvent(self, event: QEvent) -> None:
        if event.type() == QEvent.Type.StyleChange and self.__dict__.get("plotItem") is not None:
            self._restyle()
        super().changeEvent(event)

    def _restyle(self) -> None:
        theme = current_theme()
        self.setBackground(theme.field)
        for side in ("left", "bottom"):
            self.getAxis(side).setPen(theme.border)
            self.getAxis(side).setTextPen(theme.muted)

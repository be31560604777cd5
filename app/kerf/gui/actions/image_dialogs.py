"""Asks what a file does not say about its image: its axes, or the size of its pixels."""

from collections.abc import Sequence

from PySide6.QtCore import QRegularExpression
from PySide6.QtGui import QRegularExpressionValidator
from PySide6.QtWidgets import (
    QComboBox,
    QDoubleSpinBox,
    QLineEdit,
    QRadioButton,
    QSpinBox,
    QWidget,
)

import gpucore
from kerf.document import PixelSize, ReadOptions, Source
from kerf.gui.messages import TIMES
from kerf.gui.questions import Question
from kerf.gui.widgets import label

UNITS = "µm", "nm", "mm", "cm", "m"

_NOUNS = {"T": "time points", "Z": "slices", "C": "channels"}
_LETTERS = "A letter for each axis, in the file's order: T time, Z slices, Y rows, X columns, C channels."


def ask_which_axes(
    parent: QWidget, name: str, shape: Sequence[int], choices: Sequence[str]
) -> ReadOptions | None:
    sizes = TIMES.join(map(str, shape))
    question = Question(parent, "Axes", f"{name} is {sizes}, and does not say what its axes are.")
    options = {axes: QRadioButton(f"{_described(shape, axes)}  ({axes})") for axes in choices}
    for option in options.values():
        question.form.addRow(option)
    other, field = QRadioButton("Other"), _axes_field("")
    field.textEdited.connect(lambda: other.setChecked(True))
    question.form.addRow(other, field)
    question.form.addRow(label(_LETTERS, "note"))
    options[choices[0]].setChecked(True)
    if not question.ask():
        return None
    return ReadOptions(
        next((axes for axes in options if options[axes].isChecked()), field.text().upper() or None)
    )


def ask_how_to_read(parent: QWidget, source: Source) -> ReadOptions | None:
    image = source.image
    now = f"{source.name} is open as {_described(image.pixels.shape, image.axes)}."
    question = Question(parent, "Axes and Time Point", f"{now} Each way of reading it keeps its own work.")
    time = QSpinBox(maximum=source.volume_count - 1, suffix=f" / {source.volume_count - 1}")
    time.setValue(source.options.time)
    field = _axes_field(source.options.axes or "")
    field.setPlaceholderText("As the file says")
    question.form.addRow("Time point", time)
    question.form.setRowVisible(time, source.volume_count > 1)
    question.form.addRow("Axes", field)
    question.form.addRow(label(_LETTERS, "note"))
    if not question.ask():
        return None
    axes = field.text().upper() or None
    return ReadOptions(axes, time.value() if axes == source.options.axes else 0, source.options.series)


def ask_for_pixel_size(parent: QWidget, image: gpucore.io.Image) -> PixelSize | None:
    text = "It sets the aspect on the screen, the weight of each edge in the cut, and the units of the table."
    question = Question(parent, "Pixel Size", text)
    letters = [letter for letter in image.axes if letter in "ZYX"]
    fields = {letter: _LengthField() for letter in letters}
    for letter, step in reversed(list(zip(letters, image.spacing or [1.0] * len(letters), strict=True))):
        fields[letter].setValue(step)
        question.form.addRow({"X": "Width", "Y": "Height", "Z": "Depth"}[letter], fields[letter])
    fields["X"].selectAll()
    unit = QComboBox(editable=True)
    unit.addItems(UNITS)
    unit.setCurrentText(image.unit or UNITS[0])
    question.form.addRow("Unit", unit)
    if not question.ask():
        return None
    return PixelSize(tuple(field.value() for field in fields.values()), unit.currentText().strip() or None)


class _LengthField(QDoubleSpinBox):
    def __init__(self) -> None:
        super().__init__(decimals=9, minimum=1e-9, maximum=1e6)
        self.setButtonSymbols(QDoubleSpinBox.ButtonSymbols.NoButtons)

    def textFromValue(self, value: float) -> str:
        return super().textFromValue(value).rstrip("0").rstrip(self.locale().decimalPoint())


def _axes_field(text: str) -> QLineEdit:
    field = QLineEdit(text)
    field.setAccessibleName("Axes")
    field.setValidator(QRegularExpressionValidator(QRegularExpression("[TZYXCtzyxc]*"), field))
    return field


def _described(shape: Sequence[int], axes: str) -> str:
    """
    >>> _described((5, 2, 30, 40), "ZCYX").replace(TIMES, "x")
    '5 slices and 2 channels of 40x30 pixels'
    """
    sizes = dict(zip(axes, shape, strict=True))
    counts = " and ".join(f"{size} {_NOUNS[letter]}" for letter, size in sizes.items() if letter in _NOUNS)
    return f"{counts or 'a picture'} of {sizes['X']}{TIMES}{sizes['Y']} pixels"

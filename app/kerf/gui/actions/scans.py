"""Scans and microscope files: folders as volumes, the choice of a series, and the channels of the cut."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from numpy.typing import NDArray
from PySide6.QtWidgets import QCheckBox, QDialogButtonBox, QListWidget, QScrollArea, QVBoxLayout, QWidget

import gpucore
from kerf.document import Document, ReadOptions, is_project
from kerf.gui.actions.parts import Parts
from kerf.gui.dialogs import ask_for_folder
from kerf.gui.questions import Question
from kerf.gui.widgets import label

_MOST_ROWS = 12  # A longer list scrolls.
_ROW_SPACING = 2


def install(parts: Parts) -> None:
    window, workspace, opener = parts.window, parts.workspace, parts.workspace.opener

    def open_volume() -> None:
        if path := ask_for_folder(window, "Open Folder as Volume", workspace.preferences.open_folder.value):
            opener.open(path, as_image=True)

    def ask_first(path: Path, error: gpucore.io.AmbiguousSeriesError, go_on: Callable[..., object]) -> None:
        if (name := ask_which_series(window, path.name, error.choices)) is not None:
            go_on(ReadOptions(series=name))

    def open_other() -> None:
        image, path = workspace.current.image, opener.path
        name = ask_which_series(window, path.name, image.series_choices, image.series)
        if name not in (None, image.series):
            opener.open(path, ReadOptions(series=name), as_image=True)

    def has_others(document: Document) -> bool:
        return len(document.image.series_choices) > 1 and not is_project(opener.path)

    def choose_channels() -> None:
        document = workspace.current
        if (chosen := ask_for_channels(window, document.image)) and workspace.document is document:
            workspace.change(lambda document: document.set_channels(chosen))

    opener.series_needed.connect(ask_first)
    add, file_menu = parts.commands.add, parts.menus["file"]
    add(file_menu, "open_volume", "Open Folder as &Volume…", open_volume, when=None)
    add(file_menu, "other_series", "Ot&her Series…", open_other, when=has_others)
    for name, neighbour in (("open_volume", "open_folder"), ("other_series", "reopen")):
        actions = file_menu.actions()
        file_menu.insertAction(actions[actions.index(parts.commands[neighbour]) + 1], parts.commands[name])
    add(parts.menus["tools"], "channels", "C&hannels for the Cut…", choose_channels, when=_has_channels)


def ask_which_series(
    parent: QWidget, name: str, choices: Mapping[str, str], current: str | None = None
) -> str | None:
    question = Question(parent, "Series", f"{name} holds several images. Each keeps its own work.")
    names = list(choices)
    rows = QListWidget()
    rows.setAccessibleName("Series")
    rows.addItems([f"{one}:  {choices[one]}" for one in names])
    rows.setSpacing(_ROW_SPACING)
    rows.setFixedHeight((rows.sizeHintForRow(0) + 2 * _ROW_SPACING) * (min(len(names), _MOST_ROWS) + 1))
    rows.setCurrentRow(names.index(current) if current is not None and current in choices else 0)
    rows.itemDoubleClicked.connect(question.accept)
    question.form.addRow(rows)
    return names[rows.currentRow()] if question.ask() else None


def ask_for_channels(parent: QWidget, image: gpucore.io.Image) -> list[int] | None:
    question = Question(parent, "Channels for the Cut", "Tick the channels in which the objects show.")
    count = image.channel_count
    numbered = ("Red", "Green", "Blue") if count == 3 and image.pixels.dtype == "uint8" else ()
    names = image.channel_names or numbered or map("Channel {}".format, range(count))
    boxes, holder = [QCheckBox(name.replace("&", "&&")) for name in names], QWidget()
    column = QVBoxLayout(holder)
    column.setContentsMargins(0, 0, 0, 0)

    def chosen() -> list[int]:
        return [number for number, box in enumerate(boxes) if box.isChecked()]

    def allow_answer() -> None:
        for buttons in question.findChildren(QDialogButtonBox):
            buttons.button(QDialogButtonBox.StandardButton.Ok).setEnabled(bool(chosen()))

    for number, box in enumerate(boxes):
        box.setChecked(image.cut_channels is None or number in image.cut_channels)
        box.toggled.connect(allow_answer)
        column.addWidget(box)
    if count > _MOST_ROWS:
        area = QScrollArea()
        area.setWidget(holder)
        holder = area
    question.form.addRow(holder)
    question.form.addRow(label("The table still measures all of them.", "note"))
    return chosen() if question.ask() else None


def name_imported(
    document: Document, values: NDArray[Any], segments: Mapping[int, gpucore.io.Segment]
) -> None:
    """Give the objects of the prior that was just set their file's names and colours, in the same step.

    They are found by their pixels, since the document may have numbered them anew.
    """
    metadata, prior = document.metadata, document.metadata.prior
    if not segments or prior is None or prior.values.shape != values.shape or values.dtype.kind == "f":
        return
    numbers, entries = prior.labels(), []
    for number, extent in gpucore.io.object_extents(values).items():
        own = int(numbers[extent][values[extent] == number][0])
        if number in segments and (entry := metadata.by_number.get(own)):
            name, color = segments[number]
            entries.append(replace(entry, name=name, color=color or entry.color))
    document.metadata = metadata.with_entries(entries)


def _has_channels(document: Document) -> bool:
    return document.image.channel_count > 1

"""Which object is selected, and what can be done to it."""

from dataclasses import replace
from typing import TYPE_CHECKING

from PySide6.QtCore import QObject, Signal

import gpucore
from kerf.document import Document, ObjectEntry

if TYPE_CHECKING:
    from kerf.gui.workspace import Workspace


class ObjectEditor(QObject):
    """The box tool and the object brush work on the selected object, whose number is `number`.

    Attributes:
        known_names: Every name given since the window opened, to offer when another is typed.
    """

    selection_changed = Signal()
    added = Signal()
    rename_requested = Signal()

    def __init__(self, workspace: "Workspace") -> None:
        super().__init__()
        self._workspace = workspace
        self.number = 1
        self.known_names: set[str] = set()
        self._listed: set[int] = set()

    @property
    def entries(self) -> tuple[ObjectEntry, ...]:
        return self._workspace.document.metadata.objects if self._workspace.document else ()

    @property
    def selected(self) -> ObjectEntry:
        return self._document().metadata.by_number[self.number]

    def start_afresh(self) -> None:
        self.number, self._listed = self.entries[0].number, {entry.number for entry in self.entries}
        self.known_names.update(entry.name for entry in self.entries)

    def follow_list(self) -> None:
        """An object that has just joined the list is selected. One that has left gives way to a neighbour."""
        before, self._listed = self._listed, {entry.number for entry in self.entries}
        earlier = (number for number in self._listed if number <= self.number)
        self._choose(min(self._listed - before, default=max(earlier, default=self.entries[0].number)))

    def select(self, number: int) -> None:
        self._workspace.end_stroke()
        self._choose(number)

    def select_at(self, cell: tuple[int, ...]) -> None:
        document = self._document()
        entry = document.metadata.by_number.get(int(document.labels[cell]))
        if entry is not None and entry.visible:
            self.select(entry.number)

    def select_next(self, direction: int) -> None:
        entries = self.entries
        self.select(entries[(entries.index(self.selected) + direction) % len(entries)].number)

    def go_to(self) -> None:
        """Selecting does not do this, as an object is often selected to be painted where it is missing."""
        self._workspace.end_stroke()
        region = self._document().labels == self.number
        if region.any():
            self._workspace.slicer.reveal_region(region)
        else:
            self._workspace.announced.emit(f"Object {self.number} is empty.")

    def add(self) -> None:
        """It has the name of the selected one: the next object is most often of the same class."""
        try:
            self._workspace.describe(lambda document: document.add_object(self.selected.name))
        except gpucore.InputError as error:
            self._workspace.report(error)
        else:
            self.added.emit()

    def delete(self) -> None:
        self._workspace.change(lambda document: document.delete_object(self.number))

    def rename(self, entry: ObjectEntry, text: str) -> None:
        if name := " ".join(text.split()):
            self.known_names.add(name)
            self._describe([replace(entry, name=name)], "Rename")

    def recolor(self, color: str) -> None:
        self._describe([replace(self.selected, color=color)], "Colour")

    def toggle(self, entry: ObjectEntry) -> None:
        self._describe([replace(entry, visible=not entry.visible)], "Hide" if entry.visible else "Show")

    def toggle_others(self) -> None:
        """Show the selected object alone, or all of them if it is alone already."""
        is_alone = all(entry.visible == (entry.number == self.number) for entry in self.entries)
        entries = [replace(entry, visible=is_alone or entry.number == self.number) for entry in self.entries]
        self._describe(entries, "Show All" if is_alone else "Hide Others")

    def _describe(self, entries: list[ObjectEntry], step_name: str) -> None:
        listed = self._document().metadata.by_number
        if any(entry != listed[entry.number] for entry in entries):
            self._workspace.describe(lambda document: document.describe_objects(entries, step_name))

    def _choose(self, number: int) -> None:
        if number != self.number:
            self.number = number
            self.selection_changed.emit()

    def _document(self) -> Document:
        assert self._workspace.document is not None, "The list is disabled while no image is open."
        return self._workspace.document

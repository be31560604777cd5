"""Which object is selected, and what can be done to it."""

from collections.abc import Callable
from dataclasses import replace
from weakref import WeakKeyDictionary

import gpucore
from kerf.document import Box, Document, ObjectEntry
from kerf.session._event import Event
from kerf.session._session import Session
from kerf.session._slicer import Slicer


class ObjectEditor:
    """The box tool and the object brush work on the selected object, whose number is `number`.

    Attributes:
        known_names: Every name given since the window opened, to offer when another is typed.
        describe_new, describe_renamed: May give a new or renamed object another name or colour.
    """

    def __init__(self, session: Session, slicer: Slicer) -> None:
        self.selection_changed = Event[[]]()
        self.added = Event[[]]()
        self.rename_requested = Event[[]]()
        self.number = 1
        self.known_names: set[str] = set()
        self.describe_new: Callable[[ObjectEntry], ObjectEntry] = lambda entry: entry
        self.describe_renamed: Callable[[ObjectEntry], ObjectEntry] = lambda entry: entry
        self._session, self._slicer = session, slicer
        self._last_selected = WeakKeyDictionary[Document, int]()
        self._listed: set[int] = set()
        # First, because every other listener may look up the selected object.
        session.document_changed.connect(self._select_as_before, first=True)
        session.state_replaced.connect(self._follow_list, first=True)

    @property
    def entries(self) -> tuple[ObjectEntry, ...]:
        return self._session.document.metadata.objects if self._session.document else ()

    @property
    def selected(self) -> ObjectEntry:
        return self._session.current.metadata.by_number[self.number]

    def select(self, number: int) -> None:
        self._session.end_stroke()
        self._choose(number)

    def select_at(self, cell: tuple[int, ...]) -> None:
        document = self._session.current
        entry = document.metadata.by_number.get(int(document.labels[cell]))
        if entry is not None and entry.visible:
            self.select(entry.number)

    def select_next(self, direction: int) -> None:
        entries = self.entries
        self.select(entries[(entries.index(self.selected) + direction) % len(entries)].number)

    def go_to(self) -> None:
        """Selecting does not do this, as an object is often selected to be painted where it is missing."""
        self._session.end_stroke()
        region = self._session.current.labels == self.number
        if region.any():
            self._slicer.reveal_region(region)
        else:
            self._session.announced.emit(f"Object {self.number} is empty.")

    def add(self) -> None:
        """It has the name of the selected one: the next object is most often of the same class."""
        try:
            self._session.describe(
                lambda document: document.add_object(self.selected.name, self.describe_new)
            )
        except gpucore.InputError as error:
            self._session.error_raised.emit(error)
        else:
            self.added.emit()

    def set_box(self, box: Box | None) -> None:
        self._session.set_box(box, self.number)

    def end_box_here(self, *, is_first: bool) -> None:
        """Make this slice the box's first or last. If it is past the other end, that goes to the volume's."""
        section, box = self._slicer.section, self.selected.box
        assert box is not None
        assert section.normal is not None
        edges, low, here = list(box), 2 - section.normal.number, section.index
        if is_first:
            edges[low::3] = here, edges[low + 3] if here < edges[low + 3] else section.normal.size
        else:
            edges[low::3] = edges[low] if edges[low] <= here else 0, here + 1
        self.set_box(tuple(edges))

    def delete(self) -> None:
        if not self._session.refuses(self.number):
            self._session.change(lambda document: document.delete_object(self.number))

    def rename(self, entry: ObjectEntry, text: str) -> None:
        if name := " ".join(text.split()):
            self.known_names.add(name)
            self._describe([self.describe_renamed(replace(entry, name=name))], "Rename")

    def recolor(self, color: str) -> None:
        self._describe([replace(self.selected, color=color)], "Colour")

    def toggle(self, entry: ObjectEntry) -> None:
        self._describe([replace(entry, visible=not entry.visible)], "Hide" if entry.visible else "Show")

    def toggle_lock(self, entry: ObjectEntry) -> None:
        """What is locked is the finished mask, so it waits for a solve that is under way."""

        def toggle() -> None:
            if now := self._session.current.metadata.by_number.get(entry.number):
                self._describe([replace(now, locked=not entry.locked)], "Unlock" if entry.locked else "Lock")

        self._session.end_stroke()
        self._session.when_solved(toggle)

    def toggle_others(self) -> None:
        """Show the selected object alone, or all of them if it is alone already."""
        is_alone = all(entry.visible == (entry.number == self.number) for entry in self.entries)
        entries = [replace(entry, visible=is_alone or entry.number == self.number) for entry in self.entries]
        self._describe(entries, "Show All" if is_alone else "Hide Others")

    def _select_as_before(self) -> None:
        self._listed, last = (
            {entry.number for entry in self.entries},
            self._last_selected.get(self._session.current, 0),
        )
        self.number = last if last in self._listed else self.entries[0].number
        self.known_names.update(entry.name for entry in self.entries)

    def _follow_list(self) -> None:
        """An object that has just joined the list is selected. One that has left gives way to a neighbour."""
        before, self._listed = self._listed, {entry.number for entry in self.entries}
        earlier = (number for number in self._listed if number <= self.number)
        self._choose(min(self._listed - before, default=max(earlier, default=self.entries[0].number)))

    def _describe(self, entries: list[ObjectEntry], step_name: str) -> None:
        listed = self._session.current.metadata.by_number
        if any(entry != listed[entry.number] for entry in entries):
            self._session.describe(lambda document: document.describe_objects(entries, step_name))

    def _choose(self, number: int) -> None:
        if number != self.number:
            self.number = self._last_selected[self._session.current] = number
            self.selection_changed.emit()

"""A data set's classes, with their numbers, colours and keys."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from threading import RLock

from msgspec.structs import replace

import gpucore
from kerf.document.dataset._work import ObjectClass, WorkFolder
from kerf.pipeline import default_color

HOTKEYS = "123456789"

__all__ = ["ClassList", "ObjectClass"]


class ClassList:
    """In the order of their numbers. A number that the annotation files give wins over a stored one.

    A new class comes after all others. Every change is written to the work folder at once.
    """

    def __init__(
        self, work: WorkFolder, numbered: Mapping[int, str], is_in_use: Callable[[str], bool]
    ) -> None:
        self._work, self._is_in_use, self._lock = work, is_in_use, RLock()
        self._by_name: dict[str, ObjectClass] = {one.name: one for one in work.settings.classes}
        self.follow(numbered)

    def __iter__(self) -> Iterator[ObjectClass]:
        return iter(tuple(self._by_name.values()))

    def __len__(self) -> int:
        return len(self._by_name)

    def get(self, name: str) -> ObjectClass | None:
        return self._by_name.get(name)

    def by_hotkey(self, key: str) -> ObjectClass | None:
        return next((one for one in self if one.hotkey == key), None)

    @property
    def numbers(self) -> dict[str, int]:
        return {one.name: one.number for one in self}

    @property
    def last(self) -> str | None:
        """The class of the next new object."""
        return self._work.settings.last_class

    @last.setter
    def last(self, name: str | None) -> None:
        if name != self.last:
            self._work.write_settings(last_class=name)

    def add(self, name: str) -> ObjectClass:
        """The class of that name, which is made if there is none."""
        if not (name := gpucore.io.class_name(name)).strip():
            raise gpucore.InputError("A class needs a name.")
        if name not in self._by_name:
            self.notice([name])
            self._work.write_settings()
        return self._by_name[name]

    def remove(self, name: str) -> None:
        if self._is_in_use(name):
            raise gpucore.InputError(f"The data set uses the class {name}, so it stays in the list.")
        with self._lock:
            self._take(one for one in self if one.name != name)
        self._work.write_settings(last_class=None if self.last == name else self.last)

    def set_color(self, name: str, color: str) -> None:
        with self._lock:
            self._take(replace(one, color=color) if one.name == name else one for one in self)
        self._work.write_settings()

    def set_hotkey(self, name: str, key: str | None) -> None:
        """Another class that has the key loses it."""
        with self._lock:
            others = (replace(one, hotkey=None) if one.hotkey == key else one for one in self)
            self._take(replace(one, hotkey=key) if one.name == name else one for one in others)
        self._work.write_settings()

    def notice(self, names: Iterable[str]) -> None:
        """Add those that are new, and write them with the next work."""
        with self._lock:
            if new := [name for name in dict.fromkeys(names) if name and name not in self._by_name]:
                self.follow(dict(enumerate(new, max(self.numbers.values(), default=0) + 1)))

    def follow(self, numbered: Mapping[int, str]) -> None:
        """Take these numbers. A class that had one of them moves to the end."""
        with self._lock:
            classes, colors = dict(self._by_name), {one.color for one in self}
            keys = iter([key for key in HOTKEYS if self.by_hotkey(key) is None])
            highest, named = max([0, *numbered, *self.numbers.values()]), set(numbered.values())
            for one in self:
                if one.number in numbered and one.name not in named:
                    classes[one.name] = replace(one, number=(highest := highest + 1))
            for number, name in sorted(numbered.items()):
                if name not in classes:
                    nearby = (default_color(len(classes) + step) for step in range(1, 10))
                    color = next(
                        (one for one in nearby if one not in colors), default_color(len(classes) + 1)
                    )
                    classes[name] = ObjectClass(number, name, color, next(keys, None))
                classes[name] = replace(classes[name], number=number)
            self._take(classes.values())

    def _take(self, classes: Iterable[ObjectClass]) -> None:
        self._by_name = {one.name: one for one in sorted(classes, key=lambda one: one.number)}
        self._work.assume(classes=tuple(self._by_name.values()))

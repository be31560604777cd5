"""Undo and redo, stored as the differences between states."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar

import numpy as np
from numpy.typing import NDArray

from gpucore.pixels import Region
from kerf.pipeline import numbers_in

Metadata = TypeVar("Metadata")

_BAND_CELLS = 2**18  # A pass over a plane goes band by band, so that its temporaries stay in the cache.


class Plane:
    """An integer image or volume that can say how it has changed since it was last asked."""

    def __init__(self, values: NDArray[Any]) -> None:
        self.values = values
        self._recorded = values.copy()
        self._dirty: Region | None = None
        self._occupied: dict[int, NDArray[np.bool_]] = {}
        self._stale: Region | None = None  # where `_occupied[0]` is out of date
        self._distinct: set[int] | None = None
        self._counted, self._counts = 0, dict[int, int]()  # a value, and how often each band has it
        self._band = max(_BAND_CELLS // max(values[:1].size, 1), 1)  # along the first axis

    def write(self, area: Region, patch: NDArray[Any]) -> None:
        if patch.itemsize > self.values.itemsize:  # Earlier deltas still apply: their high bits are 0.
            self.values, self._recorded = self.values.astype(patch.dtype), self._recorded.astype(patch.dtype)
        area.of(self.values)[...] = patch
        self._dirty = area.joined(self._dirty)
        self._note_change(area)

    def occupied(self, axis: int) -> NDArray[np.bool_]:
        """For each index along `axis`, whether any value there is not 0."""
        if axis not in self._occupied:
            others = tuple(other for other in range(self.values.ndim) if other != axis)
            self._occupied[axis] = np.bitwise_or.reduce(self.values, others) != 0
        elif axis == 0 and self._stale:
            start, stop = self._stale.spans[-self.values.ndim]
            self._occupied[0][start:stop] = self.values[start:stop].reshape(stop - start, -1).any(1)
            self._stale = None
        return self._occupied[axis]

    def distinct(self) -> set[int]:
        """The positive values."""
        if self._distinct is None:
            self._distinct = set(numbers_in(self.values[self.occupied(0)]))
        return self._distinct

    def count(self, value: int) -> int:
        """Only the bands that have changed since it was last asked about this value are looked at."""
        if value != self._counted:
            self._counted, self._counts = value, {}
        for first in {*range(0, len(self.values), self._band)} - self._counts.keys():
            self._counts[first] = int(np.count_nonzero(self.values[first : first + self._band] == value))
        return sum(self._counts.values())

    def take_deltas(self) -> Iterator["Delta"]:
        dirty, self._dirty = self._dirty, None
        if dirty is None:
            return
        (start, stop), *others = dirty.spans[-self.values.ndim :]
        step = max(_BAND_CELLS * (stop - start) // max(dirty.cells, 1), 1)
        for first in range(start, stop, step):
            area = Region.spanning([(first, min(first + step, stop)), *others])
            now, before = area.of(self.values), area.of(self._recorded)
            bits = (now ^ before).ravel()
            starts = np.concatenate(([0], np.flatnonzero(bits[1:] != bits[:-1]) + 1))
            if bits[starts].any():
                before[...] = now
                yield Delta(self, area, bits[starts], np.diff(starts, append=bits.size).astype(np.uint32))

    def flip(self, area: Region, bits: NDArray[Any]) -> None:
        for view in (area.of(self.values), area.of(self._recorded)):
            view ^= bits.reshape(view.shape)
        self._note_change(area)

    def _note_change(self, area: Region) -> None:
        """The first axis is asked about after every click, so only its changed part is looked at again."""
        self._occupied = {0: self._occupied[0]} if 0 in self._occupied else {}
        self._stale, self._distinct = area.joined(self._stale), None
        start, stop = area.spans[-self.values.ndim]
        for first in range(start - start % self._band, stop, self._band):
            self._counts.pop(first, None)


@dataclass(frozen=True)
class Delta:
    """Old XOR new, as runs. So one delta serves both directions, and deltas apply in any order."""

    plane: Plane
    area: Region
    bits: NDArray[Any]
    lengths: NDArray[np.uint32]

    def apply(self) -> None:
        self.plane.flip(self.area, np.repeat(self.bits, self.lengths))


@dataclass
class _Step(Generic[Metadata]):
    name: str
    other_state: Metadata
    deltas: list[Delta] = field(default_factory=list)


class History(Generic[Metadata]):
    """The steps before and after the present state: some planes, and small immutable metadata.

    A step has no end of its own. Whatever changes before the next step begins belongs to it, so a
    mask that arrives long after its stroke is undone with that stroke.
    """

    def __init__(self, *planes: Plane) -> None:
        self._planes = planes
        self._past: list[_Step[Metadata]] = []
        self._future: list[_Step[Metadata]] = []
        self._future_before_step: list[_Step[Metadata]] = []

    def __len__(self) -> int:
        return len(self._past) + len(self._future)

    @property
    def undo_name(self) -> str | None:
        return self._past[-1].name if self._past else None

    @property
    def redo_name(self) -> str | None:
        return self._future[-1].name if self._future else None

    @property
    def nbytes(self) -> int:
        deltas = (delta for step in self._past + self._future for delta in step.deltas)
        return sum(delta.bits.nbytes + delta.lengths.nbytes for delta in deltas)

    def begin(self, name: str, present: Metadata) -> None:
        self.record()
        self._future_before_step, self._future = self._future, []
        self._past.append(_Step(name, present))

    def map_older(self, kept: int, change: Callable[[Metadata], Metadata]) -> None:
        """Pass the metadata of all past steps but the last `kept` through `change`."""
        for step in self._past[:-kept]:
            step.other_state = change(step.other_state)

    def record(self) -> None:
        """Note how the planes have changed. It can be called at any idle moment, to save time later."""
        deltas = [delta for plane in self._planes for delta in plane.take_deltas()]
        # The present state has moved, and so has its distance from both of its neighbours.
        for step in self._past[-1:] + self._future[-1:]:
            step.deltas += deltas

    def undo(self, present: Metadata) -> Metadata:
        return self._cross(self._past, self._future, present)

    def redo(self, present: Metadata) -> Metadata:
        return self._cross(self._future, self._past, present)

    def abandon(self, present: Metadata) -> Metadata:
        """Take back the step that was just begun, as if it never had been: what could be redone still can."""
        before = self.undo(present)
        self._future, self._future_before_step = self._future_before_step, []
        return before

    def _cross(
        self, ahead: list[_Step[Metadata]], behind: list[_Step[Metadata]], present: Metadata
    ) -> Metadata:
        if not ahead:
            return present
        self.record()
        step = ahead.pop()
        for delta in step.deltas:
            delta.apply()
        behind.append(_Step(step.name, present, step.deltas))
        return step.other_state

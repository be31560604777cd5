"""What a solve must leave alone: kept and locked objects, and pixels that were drawn by hand."""

from collections.abc import Collection, Mapping
from functools import cached_property
from typing import NamedTuple

import numpy as np

from gpucore.pixels import Region
from gpucore.runtime import Array
from gpucore.segmentation.corrections._history import History, ObjectPrompt, Origin
from gpucore.segmentation.corrections._runs import ZEROS, Runs

_INSIDE_SHARE = 0.5  # of a box. With more than this on one kept object, it is of a thing that lies on that.


class Kept(NamedTuple):
    """Objects that are never solved afresh. Strokes still correct those that are not also `locked`.

    `drawn` is k where a pixel was given to object k by hand, and -k where one was taken from it.
    """

    numbers: frozenset[int] = frozenset()
    locked: frozenset[int] = frozenset()
    drawn: Runs = ZEROS

    @property
    def holds_any(self) -> bool:
        return bool(self.numbers) or self.drawn != ZEROS

    def for_objects(self, numbers: Collection[int]) -> "Kept":
        """Without what was drawn for any other object, whose number may be used again."""
        return self._replace(drawn=Runs.combine(lambda k: k * np.isin(abs(k), [*numbers]), self.drawn))

    def without(self, history: History, numbers: Collection[int]) -> Runs:
        """As `History.without`, except that a locked object gets nothing back."""
        labels = history.without(numbers)
        if not self.locked or labels is history.labels:
            return labels
        return Runs.combine(
            lambda old, new: new * ((old == new) | ~np.isin(new, [*self.locked])), history.labels, labels
        )

    def alone(self, history: History) -> History:
        """A history of the kept objects only, from which all the others are solved again."""
        objects = {k: one for k, one in history.objects.items() if k in self.numbers}
        if not objects:
            return History()
        labels = self.without(history, history.objects.keys() - objects.keys())
        below = Runs.combine(
            lambda label, under: np.where((label > 0) & np.isin(under, [*objects]), under, label),
            *(labels, history.taken_from),
        )
        start = History().reaching(history.strokes, below, objects, Origin.HAND, False)
        return start.reaching(history.strokes, labels, {}, Origin.HAND, False)

    def relocked(self, old: History, new: History) -> History:
        """`new`, with the locked objects as `old` has them."""
        locked = {k: one for k, one in old.objects.items() if k in self.locked}
        if not locked:
            return new
        labels = Runs.combine(
            lambda was, now: np.where(np.isin(was, [*locked]), was, now * ~np.isin(now, [*locked])),
            *(old.labels, new.labels),
        )
        lost = {k: one for k, one in locked.items() if new.objects.get(k) != one}
        return new.reaching(new.strokes, labels, lost, Origin.HAND, False)


class Guard:
    """Takes back those changes to the labels `base` that `kept` forbids. It is false if there are none.

    A kept object loses a pixel to another only under that one's stroke, or to a `fresh` one that lies on it.
    A drawn pixel changes only under a stroke. A locked object neither gains nor loses.
    """

    def __init__(
        self,
        kept: Kept,
        base: Runs,
        strokes: Runs,
        fresh: Mapping[int, ObjectPrompt],
        frame: Region,
    ) -> None:
        self._base, self._strokes, self._fresh, self._frame = base, strokes, fresh, frame
        self._kept, self._locked = [*kept.numbers], [*kept.locked]
        self._drawn = Runs.combine(
            lambda k, stroke: k * np.where(k > 0, (stroke == 0) | (stroke == k), stroke != -k),
            *(kept.drawn, strokes),
        )
        self._has_drawn = self._drawn != ZEROS

    def __bool__(self) -> bool:
        return bool(self._kept) or self._has_drawn

    def keeps(self, number: int) -> bool:
        return number in self._kept

    def prepare(self) -> None:
        """Do now what the first preview would."""
        if self:
            _ = self._planes

    def over(self, labels: Runs) -> Runs:
        return Runs.combine(self._allowed, self._base, labels, self._strokes, self._drawn) if self else labels

    def allowed_changes(self, changes: Runs, label: int, painted: int) -> Runs:
        """Those of `changes` that may take that label. The ones under a stroke have the value `painted`."""

        def rule(change: Array, old: Array, drawn: Array) -> Array:
            return change * (self._allowed(old, np.int32(label), (change == painted) * label, drawn) == label)

        return Runs.combine(rule, changes, self._base, self._drawn)

    def within(self, area: Region, labels: Array) -> Array:
        """As `over`, for a block on the host."""
        base, drawn = self._planes
        return self._allowed(base[area.slices], labels, 0, drawn[area.slices] if self._has_drawn else 0)

    def closed(self) -> Runs:
        """1 where no fresh object may go."""
        touched = Runs.combine(lambda k, label: label * np.isin(k, [*self._fresh]), self._strokes, self._base)
        covered = touched.distinct
        for box in filter(None, (one.box for one in self._fresh.values() if self._kept)):
            counts = np.bincount(self._planes[0][box.slices].ravel())
            covered.update(np.flatnonzero(counts > _INSIDE_SHARE * box.cells).tolist())
        closed = [*{*self._kept} - covered, *self._locked]
        return Runs.combine(
            lambda label, k: np.isin(label, closed) | (k > 0) & (k == label), self._base, self._drawn
        )

    @cached_property
    def _planes(self) -> tuple[Array, Array]:
        return self._base.plane(self._frame), self._drawn.plane(self._frame) if self._has_drawn else None

    def _allowed(self, old: Array, new: Array, stroke: Array, drawn: Array) -> Array:
        has_spread = (new != old) & (new != 0) & (new != stroke)
        if np.any(has_spread):
            new = np.where(has_spread & np.isin(old, self._kept) & ~np.isin(new, [*self._fresh]), old, new)
        if self._has_drawn:
            new = np.where(drawn > 0, drawn, np.where((new == -drawn) & (new != 0), old * (old != new), new))
        if self._locked:
            new = np.where(np.isin(old, self._locked) | np.isin(new, self._locked), old, new)
        return new

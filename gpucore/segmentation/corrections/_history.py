"""The commits since all objects were last solved together, in their order."""

from collections.abc import Collection, Iterable, Mapping
from enum import IntEnum
from functools import reduce
from types import MappingProxyType
from typing import NamedTuple

import numpy as np

from gpucore.pixels import Region
from gpucore.segmentation.corrections._runs import UNCHANGED, ZEROS, Runs


class Origin(IntEnum):
    """Where a commit's labels came from. The values are stored."""

    COLORS, MODEL, CALLER, HAND = range(4)


class ObjectPrompt(NamedTuple):
    """What an object was solved with, besides strokes."""

    box: Region | None
    level: int | None
    is_given: bool = False  # It was not solved: its mask was imported, or edited by hand.


GIVEN = ObjectPrompt(None, None, is_given=True)


class Commit(NamedTuple):
    strokes: Runs  # what was painted, and UNCHANGED elsewhere
    labels: Runs  # likewise, after the objects in `solved` have given up their pixels
    solved: Mapping[int, ObjectPrompt | None]  # the objects solved afresh, and None for those deleted
    origin: Origin
    has_prior: bool


class History(NamedTuple):
    """Commits, and the state that they add up to. Histories share the commits that they have in common."""

    commits: tuple[Commit, ...] = ()
    objects: Mapping[int, ObjectPrompt] = MappingProxyType({})
    strokes: Runs = ZEROS
    labels: Runs = ZEROS
    taken_from: Runs = ZEROS  # the label that a pixel had before its present object took it
    added_by: Runs = ZEROS  # which commit, counted from 1, gave a pixel to its object as a correction

    @classmethod
    def of(cls, commits: Iterable[Commit]) -> "History":
        return reduce(cls.then, commits, cls())

    @property
    def given(self) -> list[int]:
        return [number for number, one in self.objects.items() if one.is_given]

    def then(self, commit: Commit) -> "History":
        before, solved, given = self.without(commit.solved), [*commit.solved], self.given
        place = 0 if commit.origin == Origin.HAND else len(self.commits) + 1
        taken_from = Runs.combine(
            lambda new, old, earlier: np.where(
                new > 0,
                old * ~((new == earlier) & np.isin(new, given)),  # What is uncovered is not taken.
                earlier * ~np.isin(earlier, solved),
            ),
            *(commit.labels, before, self.taken_from),
        )
        added_by = Runs.combine(
            lambda new, earlier: np.where(
                new == UNCHANGED, earlier, place * (new > 0) * ~np.isin(new, solved)
            ),
            *(commit.labels, self.added_by),
        )
        objects = {number: one for number, one in {**self.objects, **commit.solved}.items() if one}
        planes = self.strokes.changed_by(commit.strokes), before.changed_by(commit.labels)
        return History((*self.commits, commit), objects, *planes, taken_from, added_by)

    def reaching(
        self,
        strokes: Runs,
        labels: Runs,
        solved: Mapping[int, ObjectPrompt | None],
        origin: Origin,
        has_prior: bool,
    ) -> "History":
        """With a commit that ends in these strokes and labels."""
        changes = strokes.changes_from(self.strokes), labels.changes_from(self.without(solved))
        return self.then(Commit(*changes, solved, origin, has_prior))

    def without(self, numbers: Collection[int]) -> Runs:
        """The labels, once those objects have handed their pixels back to where they took them from."""
        if not (leaving := [number for number in numbers if number in self.objects]):
            return self.labels
        return Runs.combine(
            lambda now, earlier: np.where(np.isin(now, leaving), earlier * ~np.isin(earlier, leaving), now),
            *(self.labels, self.taken_from),
        )

    def kept_from(self, numbers: Collection[int], strokes: Runs) -> Runs:
        """1 where those objects may not go: on what corrections have added, unless their strokes touch it."""
        touched = Runs.combine(lambda by, stroke: by * np.isin(stroke, [*numbers]), self.added_by, strokes)
        return Runs.combine(lambda by: ~np.isin(by, [0, *touched.distinct]), self.added_by)

    def erased_in(self, strokes: Runs) -> Runs:
        """1 where a committed stroke is missing from `strokes`."""
        return Runs.combine(lambda old, new: (old != 0) & (new == 0), self.strokes, strokes)

    def first_to_replay(self, erased: Runs) -> int:
        """The first commit that painted an erased pixel, or an earlier one if the replay needs its answers.

        Only an object's last coarse answer is kept, so one that was solved again since must be found anew.
        """
        first = next(k for k, commit in enumerate(self.commits) if paints(commit, erased))
        solved_since = {number for commit in self.commits[first:] for number in commit.solved}
        for index in reversed(range(first)):
            if not solved_since.isdisjoint(self.commits[index].solved):
                solved_since.update(*(commit.solved for commit in self.commits[index:first]))
                first = index
        return first

    def painted_over(self, strokes: Runs) -> set[int]:
        """The objects that have had a stroke where `strokes` still has one, whichever's it now is."""
        kept = (Runs.combine(lambda old, now: old * (now != 0), one.strokes, strokes) for one in self.commits)
        return {number for plane in kept for number in plane.distinct}


def paints(commit: Commit, pixels: Runs) -> bool:
    marked = Runs.combine(lambda stroke, flag: flag * (stroke != UNCHANGED), commit.strokes, pixels)
    return bool(marked.values.any())

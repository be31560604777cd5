"""Keeps what has been committed, and takes it forward: by a preview, a commit, a replay or a refit."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace

import numpy as np

from gpucore.pixels import Region
from gpucore.runtime import Monitor
from gpucore.segmentation._edits import NOTHING, Committed, Edits
from gpucore.segmentation._segmenter import Segmenter
from gpucore.segmentation._settings import SegmentSettings
from gpucore.segmentation.corrections._guard import Guard, Kept
from gpucore.segmentation.corrections._history import GIVEN, History, ObjectPrompt, Origin, paints
from gpucore.segmentation.corrections._runs import ZEROS, CodedPlane, Runs
from gpucore.segmentation.features._planes import NO_PATCH, Patch


class Corrector:
    """A solve leaves its result in the segmenter's labels, and returns where they may have changed."""

    def __init__(self, segmenter: Segmenter) -> None:
        self._segmenter, self._prompts, image = segmenter, segmenter.prompts, segmenter.scene.image
        self._backend, self._frame, self._planes = image.backend, image.grid.frame, image.planes
        self._base = CodedPlane(self._backend, self._backend.xp.zeros(self._frame.shape, np.int32), ZEROS)
        self.committed, self.kept = NOTHING, Kept()
        self._settings = SegmentSettings()  # that it was found with
        self._outdated: set[int] = set()  # objects whose prior has changed since
        self._edits: Edits | None = None  # while only strokes have changed since the last solve

    @property
    def highest(self) -> int:
        """The highest number of any object, as of the solve that has just ended."""
        if self._edits:
            return self._edits.highest
        return max([*self._prompts.numbers, *self.committed.history.objects], default=0)

    @property
    def guard(self) -> Guard | None:
        """What a preview in the segmenter's labels must still be held to, if anything."""
        return self._edits.guard if self._edits and self._edits.previewed and self._edits.guard else None

    def keep(self, numbers: frozenset[int], locked: frozenset[int]) -> None:
        if (numbers, locked) != self.kept[:2]:
            self.kept = Kept(numbers, locked, self.kept.drawn)
            self.drop_preview()

    def note_strokes(self, patch: Patch) -> None:
        if self._edits:
            self._edits.note_strokes(patch)
        else:
            self._segmenter.note_strokes(patch.region)

    def note_prompt(self, number: int, *, is_prior: bool = False) -> None:
        """An object's box, level or prior has changed."""
        self._edits = None
        self._segmenter.forget(number)
        if is_prior:
            self._outdated.add(number)

    def drop_preview(self) -> None:
        """After a solve that did not end, nothing is known of the segmenter's state."""
        self._edits = None
        self._segmenter.forget()

    def restore(self, committed: Committed, labels: Runs, settings: SegmentSettings, kept: Kept) -> None:
        """The prompts must be in place. `labels` are those that the caller has, which may be a preview."""
        self.drop_preview()
        self._settings, self._outdated = settings, set()
        history, strokes, present = committed.history, self._strokes(), labels.distinct
        boxes = self._prompts.boxes
        given = kept.numbers - boxes.keys() - kept.locked.intersection(self._prompts.numbers)
        now = {k: GIVEN if k in given else ObjectPrompt(boxes.get(k), None) for k in present | given}
        how = Origin.CALLER, self._prompts.prior is not None
        if not history.commits and now:
            # A background stroke on a kept object has uncovered it.
            obeyed = Runs.combine(
                lambda k, label: k * ((k.clip(0) == label) | (k < 0) & np.isin(label, [*kept.numbers])),
                *(strokes, labels),
            )
            history = history.reaching(obeyed, labels, now, Origin.HAND if kept.numbers else how[0], how[1])
        if deleted := sorted(history.objects.keys() - present - kept.numbers - {*self._prompts.numbers}):
            left = (
                Runs.combine(lambda k: k * ~np.isin(k, deleted), one)
                for one in (history.strokes, history.labels)
            )
            history = history.reaching(next(left), next(left), dict.fromkeys(deleted), *how)
        if present and history.objects and labels != history.labels and strokes == history.strokes:
            edits = Edits(self._segmenter, self._base, Committed(history, {}), strokes, kept)
            if not edits.solved:  # So they are no preview: the caller has changed them.
                added = {k: now[k] for k in present - history.objects.keys()}
                history = history.reaching(strokes, labels, added, *how)
        answers = {k: one for k, one in committed.answers.items() if k in history.objects}
        self.committed = Committed(history, answers) if history.objects else NOTHING
        self.kept = kept.for_objects(history.objects.keys() | present)

    def update(self, settings: SegmentSettings, monitor: Monitor) -> Region | None:
        if self._needs_refit(settings):
            if self.committed.history.objects or settings.method == "watershed":
                return self.refit(settings, monitor)
            self.drop_preview()
            self._settings = settings
        if self._edits is None or self._edits.numbers != self._prompts.numbers:
            self._edits = Edits(
                self._segmenter, self._base, self.committed, self._strokes(), self.kept, self._outdated
            )
        return self._edits.preview(settings, monitor)

    def commit(self, settings: SegmentSettings, monitor: Monitor) -> Region | None:
        if self._needs_refit(settings):
            return self.refit(settings, monitor)
        self._edits, committed, strokes = None, self.committed, self._strokes()
        if (erased := committed.history.erased_in(strokes)) != ZEROS:
            with self._prompts_kept(strokes) as plane:
                committed = self._replay(erased, plane, settings, monitor)
        return self._commit(committed, strokes, settings, monitor)

    def refit(self, settings: SegmentSettings, monitor: Monitor) -> Region | None:
        self._edits = None
        history, answers = self.kept.alone(self.committed.history), self.committed.answers
        start = Committed(history, {k: answers[k] for k in history.objects.keys() & answers.keys()})
        if settings.method == "mincut":
            return self._commit(start, self._strokes(), settings, monitor)
        self._segmenter.forget()
        self._planes.paste(NO_PATCH, self._segmenter.labels, self._frame)
        self._segmenter.solve(settings, monitor)
        self.committed = self._keep_under_watershed(start) if self.kept.holds_any else NOTHING
        self._settings, self._outdated = settings, set()
        return self._frame

    def _keep_under_watershed(self, start: Committed) -> Committed:
        """A watershed knows no corrections, so a stroke changes a kept object only beneath itself."""
        history, strokes, kept = start.history, self._strokes(), [*self.kept.numbers]
        own = Runs.combine(
            lambda k, old, label: np.where((k != old) & (k != 0), k * np.isin(k, [*history.objects]), label),
            *(strokes, history.strokes, history.labels),
        )
        flooded = CodedPlane(
            self._backend, self._segmenter.labels, Runs.of(self._segmenter.labels, self._backend)
        )
        labels = Runs.combine(lambda own, k: np.where(own, own, k * ~np.isin(k, kept)), own, flooded.runs)
        alive = self.kept.for_objects({*history.objects, *self._prompts.numbers})
        flooded.write(Guard(alive, history.labels, strokes, {}, self._frame).over(labels))
        own = Runs.combine(lambda k: k * np.isin(k, kept), flooded.runs)
        return start._replace(history=history.reaching(strokes, own, {}, Origin.HAND, False))

    def _needs_refit(self, settings: SegmentSettings) -> bool:
        """A model that becomes ready leaves the objects that are there as they are."""
        is_same = (
            settings == self._settings or replace(settings, model=self._settings.model) == self._settings
        )
        return not is_same or settings.method == "watershed"

    def _strokes(self) -> Runs:
        return Runs.of(self._prompts.strokes, self._backend) if self._prompts.stroke_bounds else ZEROS

    def _commit(self, start: Committed, strokes: Runs, settings: SegmentSettings, monitor: Monitor) -> Region:
        committed = Edits(self._segmenter, self._base, start, strokes, self.kept, self._outdated).commit(
            settings, monitor
        )
        if committed.history is not self.committed.history:
            self.committed = committed
        self._settings, self._outdated = settings, set()
        self.kept = self.kept.for_objects(committed.history.objects)
        # Made now, so that the next stroke's first dab has no more to do than the others.
        self._edits = Edits(self._segmenter, self._base, committed, strokes, self.kept)
        self._edits.previewed = None
        self._edits.guard.prepare()
        return self._frame

    def _replay(
        self, erased: Runs, plane: CodedPlane, settings: SegmentSettings, monitor: Monitor
    ) -> Committed:
        """Make each commit again, with the prompts of its time but for the erased strokes."""
        (old, answers), prior = self.committed, self._prompts.prior
        first = old.first_to_replay(erased)
        start = History.of(old.commits[:first])
        committed = Committed(start, {k: one for k, one in answers.items() if k in start.objects})
        strokes, objects = start.strokes, dict[int, ObjectPrompt | None](start.objects)
        for commit in old.commits[first:]:
            strokes = Runs.combine(
                lambda k, flag: k * (flag == 0), strokes.changed_by(commit.strokes), erased
            )
            objects |= commit.solved
            self._prompts.set_prior(prior if commit.has_prior else None)
            self._set_prompts(plane, strokes, {k: one for k, one in objects.items() if one})
            given = Kept(frozenset(k for k, one in objects.items() if one and one.is_given))
            edits = Edits(self._segmenter, self._base, committed, strokes, given, commit.solved)
            last = {k: answers[k] for k, one in edits.fresh.items() if k in answers and old.objects[k] == one}
            is_same = not paints(commit, erased) and edits.solved.keys() == commit.solved.keys()
            if commit.origin == Origin.HAND:
                committed = edits.repeat(
                    commit, {k: answers[k] for k in commit.solved.keys() & answers.keys()}
                )
            elif commit.origin == Origin.COLORS:
                committed = edits.commit(replace(settings, model=None), monitor)
            elif is_same and (commit.origin == Origin.CALLER or not settings.model):
                committed = edits.repeat(commit, last)
            elif settings.model:
                committed = edits.commit(settings, monitor)
            else:  # The model is gone, and what it once answered is better than colours.
                committed = edits.commit(
                    settings, monitor, {k: a for k, a in last.items() if a.mixtures is None}
                )
        return committed._replace(history=self.kept.relocked(old, committed.history))

    def _set_prompts(self, plane: CodedPlane, strokes: Runs, objects: Mapping[int, ObjectPrompt]) -> None:
        plane.write(strokes)
        self._prompts.set_strokes(Patch(plane.plane, self._frame), int(strokes.values.max()))
        self._prompts.set_boxes({k: one.box for k, one in objects.items() if one.box})
        self._segmenter.sources.levels = {k: one.level for k, one in objects.items() if one.level is not None}

    @contextmanager
    def _prompts_kept(self, strokes: Runs) -> Iterator[CodedPlane]:
        """Gives the plane of strokes, and afterwards puts all the prompts back."""
        prompts, sources = self._prompts, self._segmenter.sources
        boxes, prior, levels = prompts.boxes, prompts.prior, sources.levels
        plane = CodedPlane(self._backend, prompts.strokes, strokes)
        try:
            yield plane
        finally:
            self._set_prompts(plane, strokes, {})
            prompts.set_boxes(boxes)
            prompts.set_prior(prior)
            sources.levels = levels

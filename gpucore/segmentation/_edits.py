"""The edits since the last commit, and the labels that follow from them."""

from collections.abc import Collection, Mapping
from functools import partial
from typing import NamedTuple

import numpy as np

from gpucore.pixels import Region, hull
from gpucore.runtime import Array, Monitor, to_host
from gpucore.segmentation._closed_rings import newly_ringed
from gpucore.segmentation._segmenter import Segmenter
from gpucore.segmentation._settings import SegmentSettings
from gpucore.segmentation.corrections._correction import Correction, choose_grid
from gpucore.segmentation.corrections._guard import Guard, Kept
from gpucore.segmentation.corrections._history import Commit, History, ObjectPrompt, Origin
from gpucore.segmentation.corrections._runs import ZEROS, CodedPlane, Runs
from gpucore.segmentation.corrections._way import Way
from gpucore.segmentation.energy._coarse_answer import CoarseAnswer
from gpucore.segmentation.energy._object_energy import confining_box, unary_term
from gpucore.segmentation.energy._unary import HARD
from gpucore.segmentation.features._atlas import Atlas
from gpucore.segmentation.features._coarse_grid import CoarseGrid
from gpucore.segmentation.features._planes import Labeling, Patch
from gpucore.segmentation.prompts._numbers import BACKGROUND


class Committed(NamedTuple):
    """A history, and the coarse answers of its objects, on the host. An object may have none."""

    history: History
    answers: Mapping[int, CoarseAnswer]


NOTHING = Committed(History(), {})


class Edits:
    """How the segmenter's prompts differ from the committed ones. Only their strokes may change meanwhile.

    An object is `fresh`, and is solved afresh, if it is new, is `outdated`, has another box or level, or
    has just been ringed. A kept one never is. Strokes on the others are corrections. Those are all cut from
    `base`, and the fresh objects go on top.
    """

    def __init__(
        self,
        segmenter: Segmenter,
        base: CodedPlane,
        committed: Committed,
        strokes: Runs,
        kept: Kept,
        outdated: Collection[int] = (),
    ) -> None:
        self._segmenter, self._base, self._strokes = segmenter, base, strokes
        self._scene, self._image, self._prompts = segmenter.scene, segmenter.scene.image, segmenter.prompts
        self._frame, self.numbers = self._image.grid.frame, self._prompts.numbers
        known, levels = committed.history.objects, segmenter.sources.levels
        now = {
            k: ObjectPrompt(self._prompts.boxes.get(k), levels.get(k)) for k in {*self.numbers} - kept.numbers
        }
        outdated = {*outdated, *newly_ringed(self._scene, committed.history, strokes)}
        self.fresh = {k: now[k] for k in sorted(now) if k in outdated or known.get(k) != now[k]}
        deleted = known.keys() - now.keys() - kept.numbers
        if clicked := {k for k in deleted if k not in outdated and known[k].box is None}:
            # To paint over an object's only stroke is a correction like any other.
            deleted -= clicked & committed.history.painted_over(strokes)
        self.solved: dict[int, ObjectPrompt | None] = dict.fromkeys(sorted(deleted)) | self.fresh
        if known.keys() <= self.solved.keys():
            committed, self.solved = NOTHING, dict(self.fresh)
        self._history, self._answers = committed
        self.highest = max([*self.numbers, *(known.keys() - deleted)], default=0)
        base.write(kept.without(self._history, self.solved))
        kept, self._locked = kept.for_objects(now.keys() | known.keys() - deleted), kept.locked
        self.guard = Guard(kept, base.runs, strokes, self.fresh, self._frame)

        self._painted: dict[Way, Region] = {}  # bounds each correction's strokes
        self._kept = [*kept.numbers]
        self._note_wishes(strokes, base.runs, self._history.strokes)
        self._corrections: dict[Way, Correction] = {}
        self._extents: dict[int, Region | None] = {}
        self.previewed: Region | None = self._frame  # Outside it, the segmenter's labels are those of `base`.
        self._is_cut = False

    def note_strokes(self, patch: Patch) -> None:
        """The caller's own block tells which corrections there are, so the host need not ask the device."""
        self._segmenter.note_strokes(patch.region)
        for correction in self._corrections.values():
            correction.note_strokes(patch.region)
        if self._history.objects:
            place = patch.region, self._frame
            strokes, labels = Runs.of(to_host(patch.values)), self._base.runs.around(*place)
            if not self._is_followed(patch.region, strokes.distinct, labels):
                self._note_wishes(strokes.placed(*place), labels, self._history.strokes.around(*place))

    def preview(self, settings: SegmentSettings, monitor: Monitor) -> Region | None:
        """Bring the segmenter's labels up to date, quickly. Returns where they may have changed."""
        segmenter = self._segmenter
        is_new = segmenter.find_answers(self.fresh, settings, monitor, may_crop=False) or not self._is_cut
        for way, painted in self._painted.items():
            is_new |= self._correction(way, settings).follow(painted, monitor)
        if not is_new:
            changed = segmenter.follow_strokes(self.highest, settings, monitor) if self.fresh else None
            self._hand_back(changed)
            return changed
        before = self._apply_corrections()
        if self.fresh:
            segmenter.cut(settings, monitor, self._held(settings))
            self._hand_back(segmenter.window)
            self.previewed = self._frame
        self._is_cut = True
        return hull([before, self.previewed])

    def commit(
        self, settings: SegmentSettings, monitor: Monitor, stored: Mapping[int, CoarseAnswer] | None = None
    ) -> Committed:
        """No stroke may have been noted. Fresh objects in `stored` are not asked of their source."""
        segmenter, backend = self._segmenter, self._image.backend
        segmenter.forget()
        segmenter.adopt(stored or {}, settings)
        segmenter.find_answers(self.fresh, settings, monitor)
        labels = self._base.runs
        for way in sorted(
            self._painted
        ):  # Removals come first, so that an object may take what another loses.
            changes = self._finish(way, settings, monitor)
            labels = Runs.combine(partial(_relabelled, way.label), changes, labels)
        segmenter.labels[...] = self._base.plane
        CodedPlane(backend, segmenter.labels, self._base.runs).write(labels)
        if self.fresh:
            segmenter.cut(settings, monitor, self._held(settings))
            # What a move took from an older object and then gave up goes back to it.
            cut = Runs.of(segmenter.labels, backend)
            labels = Runs.combine(lambda new, old: np.where(new, new, old), cut, labels)
            CodedPlane(backend, segmenter.labels, cut).write(labels)
        if self.guard:
            unguarded, labels = labels, self._uncovered(self.guard.over(labels))
            CodedPlane(backend, segmenter.labels, unguarded).write(labels)
        self._base.copy(segmenter.labels, labels)
        origin = Origin.MODEL if settings.model or stored else Origin.COLORS
        answers = {k: one for k, one in self._answers.items() if k not in self.solved} | segmenter.answers()
        segmenter.forget()
        return Committed(self._history_with(labels, self.solved, origin), answers)

    def repeat(self, commit: Commit, stored: Mapping[int, CoarseAnswer]) -> Committed:
        """Change the pixels that an earlier run of these edits changed."""
        labels = self._history.without(commit.solved).changed_by(commit.labels)
        if commit.origin != Origin.HAND:
            given = self._history.given
            labels = Runs.combine(
                lambda k, label: np.where((k > 0) | (k < 0) & ~np.isin(label, given), k.clip(0), label),
                *(self._strokes, labels),
            )
        answers = {k: one for k, one in self._answers.items() if k not in commit.solved}
        return Committed(self._history_with(labels, commit.solved, commit.origin), {**answers, **stored})

    def _history_with(
        self, labels: Runs, solved: Mapping[int, ObjectPrompt | None], origin: Origin
    ) -> History:
        is_same = self._strokes == self._history.strokes and labels == self._history.labels
        if not solved and (is_same or not self._history.objects):
            return self._history
        return self._history.reaching(self._strokes, labels, solved, origin, self._prompts.prior is not None)

    def _is_followed(self, area: Region, strokes: set[int], labels: Runs) -> bool:
        """Whether all the corrections that these strokes might make are under way, on grids that hold them.

        That is so for most moves of the brush, and a correction finds the strokes on its grid by itself.
        """
        removed = labels.distinct if BACKGROUND in strokes else ()
        for way in [Way(True, k) for k in strokes if k > 0] + [Way(False, k) for k in removed]:
            if (correction := self._corrections.get(way)) is None or not correction.grid.window.holds(area):
                return False
            if self._grid_for(way, area.joined(self._painted[way])) != correction.grid:
                return False
        return True

    def _note_wishes(self, strokes: Runs, labels: Runs, earlier: Runs) -> None:
        wishes = Runs.combine(_wish, strokes, labels)
        if self._kept:
            wishes = Runs.combine(self._unless_uncovered, wishes, earlier)
        for wish in filter(self._is_correction, sorted(wishes.distinct)):
            self._note_wish(wish, wishes.bounds(wish, self._frame))

    def _unless_uncovered(self, wishes: Array, earlier: Array) -> Array:
        """An `earlier` background stroke on a kept object has uncovered it, and does not remove it."""
        return wishes * ~(np.isin(-wishes, self._kept) & (earlier == BACKGROUND))

    def _is_correction(self, wish: int) -> bool:
        number = abs(wish)
        return number in self._history.objects and number not in self.solved and number not in self._locked

    def _uncovered(self, labels: Runs) -> Runs:
        """What is removed from an object that lay on a given one goes back to that."""
        given = [*{*self._history.given} - self.solved.keys() - self._locked]
        return Runs.combine(
            lambda new, old, under: np.where(
                (new == 0) & (old > 0) & (old != under) & np.isin(under, given), under, new
            ),
            *(labels, self._base.runs, self._history.taken_from),
        )

    def _note_wish(self, wish: int, area: Region | None) -> None:
        way = Way(wish > 0, abs(wish))
        if painted := hull([area, self._painted.get(way)]):
            self._painted[way] = painted

    def _extent(self, number: int) -> Region | None:
        if number not in self._extents:
            self._extents[number] = self._base.runs.bounds(number, self._frame)
        return self._extents[number]

    def _grid_for(self, way: Way, painted: Region) -> CoarseGrid:
        box = confining_box(self._scene, way.number, self._answers.get(way.number))
        if box and way in self._corrections:  # The box alone has decided it.
            return self._corrections[way].grid
        return choose_grid(self._scene, box, self._extent(way.number), painted)

    def _correction(self, way: Way, settings: SegmentSettings, grid: CoarseGrid | None = None) -> Correction:
        scene, answer = self._scene, self._answers.get(way.number)
        grid = grid or self._grid_for(way, self._painted[way])
        if way not in self._corrections or self._corrections[way].grid != grid:
            self._corrections[way] = Correction(scene, self._base, way, grid, answer, settings, self.guard)
        return self._corrections[way]

    def _finish(self, way: Way, settings: SegmentSettings, monitor: Monitor) -> Runs:
        def has(columns: Array, rows: Array) -> Array:
            return self._base.runs.at(rows * self._frame.x1 + columns) == way.number

        painted = self._painted[way]
        bounds = painted.joined(self._extent(way.number))
        if answer := self._segmenter.sources.correction(way.number, way.adds, has, bounds, settings, monitor):
            correction = self._correction(way, settings, answer.grid)
            return correction.finish_by(answer.log_odds, painted, self._strokes, monitor)
        return self._correction(way, settings).finish(painted, self._strokes, monitor)

    def _apply_corrections(self) -> Region | None:
        """In the order of a commit. Returns what was reset."""
        labels, before = self._segmenter.labels, self.previewed
        if before:
            self._image.planes.paste(Patch(self._base.plane, self._frame), labels, before)
        cuts = [self._corrections[way].cut for way in sorted(self._corrections)]
        for cut in cuts:
            cut.apply(labels)
        self.previewed = hull(cut.bounds for cut in cuts)
        return before

    def _hand_back(self, area: Region | None) -> None:
        """In a preview too, an older object gets back what a move took from it and then gave up."""
        if area and self._history.objects and not self._painted:
            labels, base = (_rows(plane, area) for plane in (self._segmenter.labels, self._base.plane))
            labels += base * (labels == 0)

    def _held(self, settings: SegmentSettings) -> Array:
        """What a fresh object must outbid to take a pixel from an older one: that one's unary term, or 0."""
        if not self._history.objects or not (window := self._segmenter.window):
            return None
        backend, labels = self._image.backend, self._segmenter.labels
        held, least = (backend.xp.zeros(self._frame.shape, np.int32) for _ in range(2))
        labeling = Labeling(self._prompts.strokes, labels, held, self._frame)
        # A click on an older object claims a part of it, unless colours might take all of it for alike.
        parts = self._segmenter.without_colors()
        clicked = Runs.combine(
            lambda k, label: label * np.isin(k, parts), self._strokes, self._base.runs
        ).distinct
        for number, bounds in self._image.planes.find_bounds(labels, window, self.highest).items():
            if number not in clicked and (answer := self._answers.get(number)):
                term = unary_term(
                    self._scene, answer.moved(backend.array), answer.grid.window, settings.color_weight
                )
                unused = backend.xp.empty(bounds.shape, np.int32)
                self._scene.terms.write_unary(labeling, Atlas.of_one(number, bounds), term, bounds, unused)
        kept = self._history.kept_from(self.fresh, self._strokes)
        if self.guard:
            kept = Runs.combine(np.maximum, kept, self.guard.closed())
        CodedPlane(backend, least, ZEROS).write(Runs.combine(lambda flag: flag * HARD, kept))
        backend.xp.maximum(_rows(held, window), _rows(least, window), out=_rows(held, window))
        return held


def _rows(plane: Array, area: Region) -> Array:
    """A flat view of the rows from the area's first to its last. CuPy compiles anew for each other layout."""
    _, rows, columns = plane.shape
    return plane.reshape(-1)[
        (area.z0 * rows + area.y0) * columns : ((area.z1 - 1) * rows + area.y1) * columns
    ]


def _relabelled(label: int, changes: Array, labels: Array) -> Array:
    return np.where(changes, label, labels)


def _wish(strokes: Array, labels: Array) -> Array:
    """k where a stroke would add a pixel to object k, -k where it would remove one, and else 0."""
    return np.where(strokes == BACKGROUND, -labels, strokes * (strokes != labels))

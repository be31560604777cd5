"""All objects' expansion moves, on one plane of labels."""

from collections.abc import Sequence, Set
from functools import partial

import numpy as np
from numpy.typing import NDArray

from gpucore.pixels import Region, regions
from gpucore.pixels.regions import Regions
from gpucore.runtime import Array, Monitor
from gpucore.segmentation.energy import _weights as weights
from gpucore.segmentation.energy._object_energy import ObjectEnergies
from gpucore.segmentation.energy._pairwise import PairwiseTerm
from gpucore.segmentation.energy._scene import Scene
from gpucore.segmentation.energy._unary import UnaryTerms
from gpucore.segmentation.expansion._cuda import Change, CudaMoves, read_change
from gpucore.segmentation.expansion._move import ExpansionMove
from gpucore.segmentation.expansion._waves import Rows, Wave, plan_waves
from gpucore.segmentation.features._atlas import Atlas
from gpucore.segmentation.features._planes import Labeling
from gpucore.segmentation.features._tables import BATCH_CELLS, batches, each
from gpucore.segmentation.prompts._numbers import MOST_OBJECTS

_KEPT_BYTES = {"cpu": 2**30, "cuda": 2**32}  # of networks between moves; more lets more objects start warm
_IDLE_SHARE = 1 / 8  # of a full batch: so many cells may stay in a network unmoved, and so keep their flow
# Limits on the moves that are queued at once. A cancel waits for them, and large ones gain nothing.
_MOST_AHEAD, _MOST_CELLS_AHEAD = 8, 2**23
_THIN_BOX = 3  # pixels
_WEAK_GAIN = 12  # pays for the border of one pixel
_SPARE_SHARE = 0.15  # round a window that a stroke has outgrown, so that the stroke's next part still fits
_TINY = 4  # pixels in an object's bounds; with no more, its specks may be all that it has

Choice = NDArray[np.bool_]
"""A flag for each of `Expansion.numbers`."""
Outcome = tuple[Rows, Regions, NDArray[np.bool_]]
"""The rows that moved, where each changed labels, and whether it took any from another object."""


class Expansion:
    """The objects have no pixel at first. Its tables have a row for each of `numbers`, which rise.

    Other objects in `labels` never move. `held` then says what a move must outbid to take their pixels.
    `pairwise` has one least beta for all, or one for each row.
    """

    def __init__(
        self,
        scene: Scene,
        objects: Sequence[ObjectEnergies],
        pairwise: PairwiseTerm,
        labels: Array,
        held: Array = None,
    ) -> None:
        self._scene, self._objects, self._prompts, self._pairwise = scene, objects, scene.prompts, pairwise
        self._backend, self._grid, self._planes = scene.image.backend, scene.image.grid, scene.image.planes
        listed = np.concatenate([one.answers.grids.numbers for one in objects])
        chosen = np.flatnonzero(np.concatenate([one.answers.chosen for one in objects]))
        self._order = chosen[listed[chosen].argsort()]  # the rows, among those of all the batches
        self.numbers, count = listed[self._order], len(chosen)
        self._has_older = held is not None
        if held is None and count > 1:  # A lone object competes with no other.
            held = self._backend.xp.empty(labels.shape, np.int32)
        self.labels, self._labeling = labels, Labeling(scene.prompts.strokes, labels, held, self._grid.frame)
        prior = self._prompts.prior and self._prompts.prior.labels
        self._kind_of_move = ExpansionMove
        if self._backend.device is None:
            from gpucore.segmentation.expansion._cpu import CpuMoves
            from gpucore.segmentation.expansion._cpu.watched import WatchedMove

            self._kind_of_move = WatchedMove if count > 1 else ExpansionMove
            self._operations: CpuMoves | CudaMoves = CpuMoves(self._labeling, prior)
        else:
            self._operations = CudaMoves(self._backend.device, self._labeling, prior)
        self.changed: Region | None = None  # bounds all relabelling, until the caller resets it
        self._gains = np.ones(count)  # of the unary terms
        self._windows = regions.nowhere(count)  # what each object's network covers
        self._extents = self._windows.copy()  # An object has no pixel outside its own.
        self._edits = self._windows.copy()  # where its unary term has changed since it was written
        self._unsettled = np.zeros(count, bool)  # whose surroundings have changed since their last move
        self._is_outdated = np.zeros(count, bool)  # whose unary term is still to be written
        self._waves: list[Wave] = []
        self._moves: dict[int, ExpansionMove] = {}  # by the first row of their batch
        self._bytes_held: dict[int, int] = {}
        self._made_ahead: dict[int, Change] = {}

    def note_strokes(self, area: Region) -> None:
        self._edits = regions.joined(self._edits, regions.clipped(self._windows, area))

    def refresh(self) -> None:
        """Bring the unary terms up to date with the strokes."""
        changes = [one.refresh() for one in self._objects]
        if any(changed is not None for changed in changes):
            self._note_edits(changes)

    def objects_near(self, area: Region, highest: int) -> Choice:
        """Those that have a stroke in `area`, or a pixel in it or beside it."""
        if len(self.numbers) == 1:
            return np.ones(1, bool)
        marked = self._planes.find_bounds(self._prompts.strokes, area, highest)
        present = self._planes.find_bounds(self.labels, self._grid.around(area, 1), highest)
        return np.array([number in marked or number in present for number in self.numbers.tolist()])

    def veto_islands(self) -> Choice:
        """Turn the spatial priors against specks that appear only at full size. Returns whose it did.

        The coarse answers change with them, so the next cut is still the minimum of the stored energy.
        """

        def vetoed(one: ObjectEnergies) -> Regions:
            grids, boxes = one.answers.grids, self._prompts.boxes
            shares = [weights.LEAST_COMPONENT if number in boxes else 1 for number in grids.numbers.tolist()]
            cells = self._operations.veto_islands(one, np.array(shares, np.float32))
            return grids.pixels_under(cells, 1) if regions.exist(cells).any() else cells

        return self._note_edits([*each(self._backend, vetoed, self._objects)])

    def strengthen_weak(self) -> Choice:
        """Multiply the unary term of each object whose box is very thin or has won no pixel. Returns those.

        Such an object may be unable to pay for its border, however sure its coarse answer is.
        """
        boxes = self._table(self._prompts.boxes)
        is_thin = regions.sizes(boxes)[:, :2].min(axis=1) <= _THIN_BOX
        weak: Choice = regions.exist(boxes) & (is_thin | ~regions.exist(self._extents))
        self._gains[weak] *= _WEAK_GAIN
        return weak

    def strengthen_lost(self, among: Set[int]) -> Choice:
        """Likewise for each of these objects with a box on some contrast that has lost all its pixels again.

        In a picture, that is only for colours' answers: a model may rightly give two boxes one object.
        """
        lost, boxes = np.zeros(len(self.numbers), bool), self._table(self._prompts.boxes)
        judged = [one for one in self._objects if self._grid.is_volume or one.answers.mixtures is not None]
        if not judged or not (area := regions.hull_of(boxes)):
            return lost
        highest = MOST_OBJECTS if self._has_older else int(self.numbers[-1])
        present = self._planes.find_bounds(self.labels, area, highest)  # The host waits here.
        missing = {*self.numbers[regions.exist(boxes)].tolist()}.intersection(among) - present.keys()
        for one in judged if missing else ():
            for row, number in enumerate(one.answers.grids.numbers.tolist()):
                if number in missing and one.answers.chosen[row] and one.favour_middle(row):
                    lost[self.numbers.searchsorted(number)] = True
        self._gains[lost] *= _WEAK_GAIN
        return lost

    def drop_specks(self) -> None:
        """Strong edges all round make a single pixel's border cheap, so no weight can rule it out."""
        rows = np.flatnonzero(regions.cells(self._extents) > _TINY)
        for some in batches(self._backend, regions.sizes(self._extents[rows])):
            self._operations.drop_specks(self._atlas(rows[some], self._extents))
        for move in self._moves.values() if len(self.numbers) > 1 else ():
            move.note_others()

    def sweep(self, chosen: Choice, monitor: Monitor) -> None:
        """Move each of these objects once, after its unary term has changed."""
        if chosen.any():
            self._revise(chosen)
            if isinstance(self._operations, CudaMoves) and not self._moves and chosen.all():
                self._move_ahead(self._operations)
            self._move_each(chosen, monitor, "cutting")

    def settle(self, revised: Choice, monitor: Monitor) -> None:
        """Move objects in turn until none can lower the energy. The `revised` have new unary terms."""
        if revised.any():
            self._revise(revised)
            self._unsettled |= revised
        while self._unsettled.any():
            self._move_each(self._unsettled, monitor, "settling")

    def _revise(self, chosen: Choice) -> None:
        """Take up the new unary terms of these objects, and of those that strokes have changed."""
        terms = UnaryTerms.joined([one.unary for one in self._objects]).only(self._order)
        self._terms = terms.scaled(self._gains) if self._gains.max() > 1 else terms
        self._fit_windows()
        self._is_outdated |= chosen | regions.exist(self._edits)
        # A move must outbid the unary terms of the objects that hold its pixels, so all of those come first.
        if len(self.numbers) > 1 and (has_pixels := regions.exist(self._extents)).any():
            outdated = has_pixels & self._is_outdated
            for wave in self._waves:
                for batch in (batch for batch in wave.batches if outdated[batch].any()):
                    self._prepared(batch, chosen[batch] | outdated[batch])
                self._unsettle(wave, outdated, self._extents)

    def _move_each(self, chosen: Choice, monitor: Monitor, stage: str) -> None:
        """`chosen` may gain objects meanwhile. They move too, if their wave is still to come."""
        done, total, count = 0, int(chosen.sum()), len(self.numbers)
        monitor.report(stage, done, total)
        move = partial(self._move_unless_settled if stage == "settling" else self._move, monitor.silent())
        for wave in self._waves:
            if not (work := [(batch, chosen[batch]) for batch in wave.batches if chosen[batch].any()]):
                continue
            moved, changed, took = np.zeros(count, bool), regions.nowhere(count), np.zeros(count, bool)
            results = each(self._backend, move, work)
            for (batch, is_chosen), (rows, *change) in zip(work, results, strict=True):
                moved[batch], (changed[rows], took[rows]) = is_chosen, change
                if (done := done + int(is_chosen.sum())) < total:
                    monitor.report(stage, done, total)
            # A pixel taken from another object now falls back to background, which may suit it better still.
            self._unsettled[moved] = took[moved]
            if area := regions.hull_of(changed):
                self._extents = regions.joined(self._extents, changed)
                self.changed = area.joined(self.changed)
                self._unsettle(wave, moved, changed)

    def _move_unless_settled(self, monitor: Monitor, work: tuple[Rows, Choice]) -> Outcome:
        batch, is_chosen = work
        if move := self._moves.get(int(batch[0])):
            move.note_others()
            if len(settled := move.settled(partial(self._operations.terminals, move.atlas))):
                is_chosen = is_chosen & (~np.isin(self.numbers[batch], settled) | self._is_outdated[batch])
        if not is_chosen.any():
            return batch[:0], regions.nowhere(0), is_chosen[:0]
        return self._move(monitor, (batch, is_chosen))

    def _move(self, monitor: Monitor, work: tuple[Rows, Choice]) -> Outcome:
        batch, is_chosen = work
        rows, key = batch[is_chosen], int(batch[0])
        if not (change := self._made_ahead.pop(key, None)):
            move, pairwise, moving = self._ready(batch, is_chosen)
            terminals, operations = partial(self._operations.terminals, move.atlas), self._operations
            if isinstance(operations, CudaMoves):
                attempt = move.attempt(pairwise, terminals)
                change = read_change(operations.queue_cut(moving, move.unary.values, *attempt))
            if not change:
                change = operations.apply_cut(
                    moving, move.unary.values, move.run(pairwise, terminals, monitor)
                )
        # Objects move in a cycle, so the network that was used last is the one needed least soon.
        self._bytes_held[key] = 0
        if sum([*self._bytes_held.values()]) > _KEPT_BYTES[self._backend.name]:
            del self._moves[key]
        else:
            self._bytes_held[key] = self._moves[key].bytes_held
        return rows, *change

    def _move_ahead(self, operations: CudaMoves) -> None:
        """Queue every object's first move, so that the host prepares each while the GPU makes the last."""
        work = [batch for wave in self._waves for batch in wave.batches]
        if not 1 < len(work) <= _MOST_AHEAD or regions.cells(self._windows).sum() > _MOST_CELLS_AHEAD:
            return
        receipts, last = {}, None
        for batch in work:
            move, pairwise, moving = self._ready(batch, np.ones(len(batch), bool))
            attempt = move.attempt(pairwise, partial(operations.terminals, move.atlas))
            last = receipts[int(batch[0])] = operations.queue_cut(moving, move.unary.values, *attempt, last)
        for key, receipt in receipts.items():
            if change := read_change(receipt):
                self._made_ahead[key] = change
            else:
                self._moves[key].note_others()

    def _ready(self, batch: Rows, is_chosen: Choice) -> tuple[ExpansionMove, PairwiseTerm, Atlas]:
        """The batch's move, its pairwise term, and the part of its atlas that has the chosen objects."""
        move, members = self._prepared(batch, is_chosen)
        rows, pairwise = batch[is_chosen], self._pairwise
        if self._unsettled[rows].any():
            move.note_others()
        if len(betas := pairwise.least_betas) > 1:
            pairwise = pairwise._replace(least_betas=tuple(betas[row] for row in members))
        return move, pairwise, move.atlas.only(is_chosen) if len(members) > len(rows) else move.atlas

    def _prepared(self, batch: Rows, is_needed: Choice) -> tuple[ExpansionMove, Rows]:
        """The batch's move with fresh unary terms, and its rows: those needed, or all if that is cheap."""
        members, key = batch, int(batch[0])
        if not is_needed.all():
            cells, spare = regions.cells(self._windows[batch]), _IDLE_SHARE * BATCH_CELLS[self._backend.name]
            if cells[~is_needed].sum() > max(cells[is_needed].sum(), spare):
                members = batch[is_needed]
        self._is_outdated[members] = False
        if (move := self._moves.get(key)) is None:
            move = self._moves[key] = self._kind_of_move(self._scene, self._labeling)
        if edited := regions.hull_of(self._edits[members]):
            move.note_edit(edited)
            self._edits[members] = regions.NOWHERE
        is_same = move.atlas.has(self.numbers[members], self._windows[members])
        atlas = move.atlas if is_same else self._atlas(members, self._windows)
        move.update_unary(self._terms.only(members), atlas)
        return move, members

    def _fit_windows(self) -> None:
        """Each covers its object's region, strokes and pixels. If any changes, so may the waves."""
        needed = regions.joined(self._extents, self._terms.rows["region"])
        if self._prompts.stroke_bounds:
            needed = regions.joined(needed, self._table(self._prompts.stroke_bounds))
        if self._waves:
            if (needed == self._windows).all():
                return
            spare = self._grid.around_each(needed, _SPARE_SHARE * self._grid.mean_sides(needed))
            is_outgrown = (regions.joined(self._windows, needed) != self._windows).any(axis=1)
            is_loose = regions.cells(self._windows) > 2 * regions.cells(spare)
            if not (is_outgrown | is_loose).any():
                return
            needed = np.where(is_outgrown[:, None], spare, np.where(is_loose[:, None], needed, self._windows))
        self._windows, self._waves = needed, plan_waves(self._backend, needed)
        for key in self._moves.keys() - {int(batch[0]) for wave in self._waves for batch in wave.batches}:
            del self._moves[key]
            self._bytes_held.pop(key, None)

    def _unsettle(self, wave: Wave, chosen: Choice, areas: Regions) -> None:
        """The other objects whose windows touch the areas of these must move again."""
        if len(wave.movers):
            pairs = np.flatnonzero((chosen & regions.exist(areas))[wave.movers])
            movers, neighbours = wave.movers[pairs], wave.neighbours[pairs]
            is_near = regions.touch(areas.take(movers, 0), self._windows.take(neighbours, 0))
            self._unsettled[neighbours[is_near]] = True

    def _note_edits(self, changes: Sequence[Regions | None]) -> Choice:
        """From where each batch's unary terms have changed. Returns whose have."""
        pairs = zip(self._objects, changes, strict=True)
        tables = [regions.nowhere(len(one.answers.grids)) if ends is None else ends for one, ends in pairs]
        areas = np.concatenate(tables)[self._order]
        self._edits = regions.joined(self._edits, areas)
        return regions.exist(areas)

    def _table(self, by_number: dict[int, Region]) -> Regions:
        if not by_number:
            return regions.nowhere(len(self.numbers))
        return regions.table_of(map(by_number.get, self.numbers.tolist()))

    def _atlas(self, rows: Rows, windows: Regions) -> Atlas:
        return Atlas.of(self.numbers[rows], windows[rows], self._grid.is_volume)

"""All objects' expansion moves, on one plane of labels."""

from collections.abc import Iterable, Mapping
from functools import partial

import numpy as np

from gpucore.pixels import Region, hull
from gpucore.runtime import Array, Monitor, to_host
from gpucore.segmentation.energy import _weights as weights
from gpucore.segmentation.energy._object_energy import ObjectEnergy
from gpucore.segmentation.energy._pairwise import PairwiseTerm
from gpucore.segmentation.energy._scene import Scene
from gpucore.segmentation.energy._unary import LOG_ODDS_UNITS
from gpucore.segmentation.expansion._cuda import CudaMoves
from gpucore.segmentation.expansion._move import ExpansionMove
from gpucore.segmentation.expansion._specks import drop_specks
from gpucore.segmentation.features._planes import Labeling
from gpucore.segmentation.features._region_index import RegionIndex
from gpucore.segmentation.prompts._numbers import MOST_OBJECTS

_KEPT_BYTES = {"cpu": 2**30, "cuda": 2**32}  # of networks between moves; more lets more objects start warm
_THIN_BOX = 3  # pixels
_WEAK_GAIN = 12  # pays for the border of one pixel, and keeps every unary term below HARD
_MIDDLE_UNITS = round(2 * weights.MOST_DATA * LOG_ODDS_UNITS)  # for the middle of a box that is left empty
_SPARE_SHARE = 0.15  # round a window that a stroke has outgrown, so that the stroke's next part still fits


class Expansion:
    """`objects` belongs to the caller, who keeps their unary terms up to date. They have no pixel at first.

    Other objects in `labels` never move. `held` then says what a move must outbid to take their pixels.
    """

    def __init__(
        self, scene: Scene, objects: Mapping[int, ObjectEnergy], labels: Array, held: Array = None
    ) -> None:
        self._scene, self._objects, self._prompts = scene, objects, scene.prompts
        self._backend, self._grid, self._planes = scene.image.backend, scene.image.grid, scene.image.planes
        if self._backend.device is None:
            from gpucore.segmentation.expansion._cpu import CpuMoves

            self._operations: CpuMoves | CudaMoves = CpuMoves()
        else:
            self._operations = CudaMoves(self._backend.device)
        self.labels = labels
        self.changed: Region | None = None  # bounds all relabelling, until the caller resets it
        self._labeling = Labeling(scene.prompts.strokes, labels, held, self._grid.frame)
        self._moves: dict[int, ExpansionMove] = {}
        self._bytes_held, self._last_moved = 0, 0
        self._windows = RegionIndex()  # what each object's network covers
        self._extents: dict[int, Region] = {}  # An object has no pixel outside its own.
        self._unsettled: set[int] = set()  # objects whose surroundings have changed since their last move

    def note_edit(self, area: Region, only: int | None = None) -> None:
        """The unary term has changed there, for one object or for all."""
        for number in self._moves if only is None else self._moves.keys() & {only}:
            self._moves[number].note_edit(area)

    def objects_near(self, area: Region, highest: int) -> Iterable[int]:
        """The objects that have a pixel in `area` or beside it."""
        return self._planes.find_bounds(self.labels, self._grid.around(area, 1), highest)

    def veto_islands(self, number: int) -> bool:
        """Turn the spatial prior against specks that appear only at full size. Returns whether it did.

        The coarse answer changes with it, so the next cut is still the minimum of the energy that is stored.
        """
        one, prior = self._objects[number], self._prompts.prior
        support = prior and prior.labels, weights.LEAST_COMPONENT if number in self._prompts.boxes else 1
        if cells := self._operations.veto_islands(
            self._labeling, number, one.unary, one.answer.log_odds, *support
        ):
            self.note_edit(one.unary.grid.pixels_under(cells, 1), number)
        return cells is not None

    def strengthen_weak(self) -> list[int]:
        """Multiply the unary term of each object whose box is very thin or has won no pixel. Returns those.

        Such an object may be unable to pay for its border, however sure its coarse answer is.
        """
        boxes = self._prompts.boxes
        boxed = sorted(self._objects.keys() & boxes.keys())
        weak = [k for k in boxed if k not in self._extents or min(boxes[k].shape[1:]) <= _THIN_BOX]
        return self._strengthened(weak)

    def strengthen_lost(self) -> list[int]:
        """Likewise for each object with a box that has lost all its pixels again. The host waits for it."""
        boxes = self._prompts.boxes
        boxed = sorted(self._objects.keys() & boxes.keys())
        if not (area := hull(boxes[number] for number in boxed)):
            return []
        # Labels may hold older objects, of any number.
        present = self._planes.find_bounds(self.labels, area, MOST_OBJECTS)
        lost = [number for number in boxed if number not in present]
        for number in lost:
            self._favour_middle(self._objects[number], boxes[number])
        return self._strengthened(lost)

    def _favour_middle(self, one: ObjectEnergy, box: Region) -> None:
        """No gain helps a unary term that is nowhere positive. A box with no contrast stays as it is."""
        log_odds, spatial_prior = to_host(one.answer.log_odds), to_host(one.unary.spatial_prior)
        if log_odds.min() < log_odds.max() < _MIDDLE_UNITS:
            middle = one.unary.grid.cells_within(box.grown(*(-(size // 4) for size in box.shape))).slices
            more = np.zeros_like(log_odds)
            more[middle] = _MIDDLE_UNITS - log_odds[middle]
            one.answer.log_odds[...] = self._backend.array(log_odds + more)
            one.unary.spatial_prior[...] = self._backend.array(spatial_prior + more)

    def _strengthened(self, weak: list[int]) -> list[int]:
        for one in map(self._objects.__getitem__, weak):
            one.unary = one.unary._replace(units_per_nat=one.unary.units_per_nat * _WEAK_GAIN)
        return weak

    def drop_specks(self) -> None:
        prior = self._prompts.prior
        for number, extent in self._extents.items():
            drop_specks(self._backend, self._labeling, prior and prior.labels, number, extent)

    def sweep(self, numbers: list[int], pairwise: PairwiseTerm, monitor: Monitor) -> None:
        """Move each of these objects once, after its unary term has changed."""
        monitor.report("cutting", 0, len(numbers))
        # A move must outbid the unary terms of the objects that hold its pixels, so all of those come first.
        if len(self._objects) > 1:
            if self._labeling.held is None:
                self._start_holding()
            for number in filter(self._extents.__contains__, numbers):
                self._prepared(number)
                self._unsettle(self._extents[number], number)
        self._move_each(numbers, pairwise, monitor, "cutting")

    def settle(self, pairwise: PairwiseTerm, monitor: Monitor) -> None:
        """Move objects in turn until none can lower the energy."""
        while self._unsettled:
            self._move_each(sorted(self._unsettled), pairwise, monitor, "settling")

    def _start_holding(self) -> None:
        """A lone object competes with no other, so the plane of held terms is made only for the second."""
        self._labeling = self._labeling._replace(held=self._backend.xp.empty(self.labels.shape, np.int32))
        self._moves, self._bytes_held = {}, 0
        for number in self._extents:
            self._prepared(number)

    def _move_each(self, numbers: list[int], pairwise: PairwiseTerm, monitor: Monitor, stage: str) -> None:
        for done, number in enumerate(numbers):
            monitor.report(stage, done, len(numbers))
            # Objects move in a cycle, so the network that was used last is the one needed least soon.
            if self._bytes_held > _KEPT_BYTES[self._backend.name] and self._last_moved != number:
                self._drop_network(self._last_moved)
            self._move(number, pairwise, monitor.silent())

    def _move(self, number: int, pairwise: PairwiseTerm, monitor: Monitor) -> None:
        move, self._last_moved = self._prepared(number), number
        self._bytes_held -= move.bytes_held
        mask = move.run(pairwise, partial(self._operations.terminals, self._labeling, number), monitor)
        self._bytes_held += move.bytes_held
        changed, took_from_others = self._operations.apply_cut(self._labeling, number, move.unary, mask)
        self._unsettled.discard(number)
        if changed is not None:
            self._extents[number] = changed.joined(self._extents.get(number))
            self.changed = changed.joined(self.changed)
            # A pixel taken from another object now falls back to background, which may suit it better still.
            self._unsettle(changed, None if took_from_others else number)

    def _prepared(self, number: int) -> ExpansionMove:
        """The object's move, with a window that fits it and a fresh unary term."""
        term = self._objects[number].unary
        needed = term.region.joined(self._prompts.stroke_bounds.get(number)).joined(self._extents.get(number))
        window = self._windows.get(number, needed)
        spare = self._grid.around(needed, _SPARE_SHARE * self._grid.mean_side(needed))
        if not window.holds(needed):
            window = spare
        elif window.cells > 2 * spare.cells:
            window = needed
        self._windows.put(number, window)
        if number not in self._moves:
            self._moves[number] = ExpansionMove(self._scene, self._labeling, number)
        self._moves[number].update_unary(term, window)
        return self._moves[number]

    def _unsettle(self, area: Region, spared: int | None) -> None:
        """The objects whose windows touch `area` must move again."""
        for number in self._windows.touching(area):
            if number != spared:
                self._unsettled.add(number)
                if number in self._moves:
                    self._moves[number].note_others()

    def _drop_network(self, number: int) -> None:
        if move := self._moves.pop(number, None):
            self._bytes_held -= move.bytes_held

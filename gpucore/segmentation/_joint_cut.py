"""All objects' moves together, on one plane of labels."""

from collections.abc import Callable, Iterable, Mapping

import numpy as np

from gpucore.pixels import Region, hull
from gpucore.runtime import Array, Monitor
from gpucore.segmentation._arcs import Arcs
from gpucore.segmentation._object_cut import ObjectCut
from gpucore.segmentation._pad import Evidence
from gpucore.segmentation._region_index import RegionIndex
from gpucore.segmentation._scene import Scene
from gpucore.segmentation._steps import Patch, Planes

_KEPT_BYTES = {"cpu": 2**30, "cuda": 2**32}  # of networks at rest; more keeps more objects warm
_SPARE_SHARE = 0.15  # round a window that a stroke has outgrown, so that the next dab still fits


class JointCut:
    """`evidence` has each object's, with its reach. The owner keeps it fresh."""

    def __init__(self, scene: Scene, evidence: Mapping[int, tuple[Evidence, Region]]) -> None:
        backend, self._steps, _, prompts = scene
        self._backend, self._prompts, self._evidence = backend, prompts, evidence
        self._planes = Planes(prompts.strokes, backend.xp.zeros(prompts.strokes.shape, np.int32), None)
        self._cuts: dict[int, ObjectCut] = {}
        self._bytes_held, self._last_moved = 0, 0
        self._windows = RegionIndex()
        self._extents: dict[int, Region] = {}  # an object has no pixel outside its own
        self._unsettled: set[int] = set()  # objects whose surroundings have changed since their last move
        self.changed: Region | None = None  # bounds all relabelling, until the owner resets it

    @property
    def labels(self) -> Array:
        return self._planes.labels

    def start_from(self, labels: Array | None, extents: dict[int, Region]) -> None:
        """Replace the labels, by background if there are none. `extents` bounds each object's pixels."""
        had_rivals = len({*self._extents, *extents, *self._cuts}) > 1
        if area := hull([*self._extents.values(), *extents.values()]):
            source = None if labels is None else Patch(labels, self._steps.frame)
            self._steps.copy_block(source, self.labels, area)
            self.changed = area.joined(self.changed)
        self._extents, self._unsettled = dict(extents), set()
        for cut in self._cuts.values() if had_rivals else ():
            cut.note_rivals()
            cut.note_edit(self._prompts.grid.frame)

    def keep_only(self, numbers: Iterable[int]) -> None:
        """Other objects become background."""
        for number in {*self._extents, *self._windows}.difference(numbers):
            if area := self._extents.pop(number, None):
                part = self.labels[area.slices]
                part *= part != number
                self._disturb(area, number)
                self.changed = area.joined(self.changed)
            self._forget(number)
            self._windows.discard(number)
            self._unsettled.discard(number)

    def note_edit(self, area: Region, only: int | None = None) -> None:
        """The gains have changed there, for one object or for all."""
        for number in self._cuts if only is None else self._cuts.keys() & {only}:
            self._cuts[number].note_edit(area)

    def amend(self, number: int, edit: Callable[[Planes, Evidence], Region | None]) -> bool:
        """Let `edit` change an object's evidence in view of the labels. Returns whether it did."""
        if changed := edit(self._planes, self._evidence[number][0]):
            self.note_edit(changed, number)
        return changed is not None

    def objects_near(self, area: Region) -> set[int]:
        """Those that have a pixel in `area` or beside it."""
        return set(
            self._steps.survey(self.labels, self._prompts.grid.around(area, 1), max(self._extents, default=0))
        )

    def sweep(self, numbers: list[int], arcs: Arcs, monitor: Monitor) -> None:
        """Move each object once, after its evidence has changed."""
        monitor.report("cutting", 0, len(numbers))
        # An object defends its pixels with its gains, so all must be fresh before the first move.
        if len(self._evidence) > 1:
            if self._planes.held is None:
                self._start_holding()
            for number in filter(self._extents.__contains__, numbers):
                self._weighed(number)
                self._disturb(self._extents[number], number)
        self._move_each(numbers, arcs, monitor, "cutting")

    def settle(self, arcs: Arcs, monitor: Monitor) -> None:
        """Move objects in turn until none can lower the energy."""
        while self._unsettled:
            self._move_each(sorted(self._unsettled), arcs, monitor, "settling")

    def _start_holding(self) -> None:
        """A lone object needs no plane of gains to defend its pixels with, so that comes with the second."""
        self._planes = self._planes._replace(held=self._backend.xp.empty(self.labels.shape, np.int32))
        self._cuts, self._bytes_held = {}, 0
        for number in self._extents:
            self._weighed(number)

    def _move_each(self, numbers: list[int], arcs: Arcs, monitor: Monitor, stage: str) -> None:
        for done, number in enumerate(numbers):
            monitor.report(stage, done, len(numbers))
            # Objects move in a cycle, so the network that was used last is the one needed least soon.
            if self._bytes_held > _KEPT_BYTES[self._backend.name] and self._last_moved != number:
                self._forget(self._last_moved)
            self._move(number, arcs, monitor.silent())

    def _move(self, number: int, arcs: Arcs, monitor: Monitor) -> None:
        cut, self._last_moved = self._weighed(number), number
        self._bytes_held -= cut.bytes_held
        try:
            change = cut.move(arcs, monitor)
        finally:
            self._bytes_held += cut.bytes_held
        self._unsettled.discard(number)
        if change.region is not None:
            self._extents[number] = change.region.joined(self._extents.get(number))
            self.changed = change.region.joined(self.changed)
            # What it took from others may now go on to be background.
            self._disturb(change.region, None if change.took_from_others else number)

    def _weighed(self, number: int) -> ObjectCut:
        (evidence, reach), grid = self._evidence[number], self._prompts.grid
        needed = reach.joined(self._prompts.stroke_bounds.get(number)).joined(self._extents.get(number))
        window = self._windows.get(number, needed)
        spare = grid.around(needed, _SPARE_SHARE * grid.mean_side(needed))
        if not window.holds(needed):
            window = spare
        elif window.cells > 2 * spare.cells:
            window = needed
        self._windows.put(number, window)
        cut = self._cuts.get(number) or ObjectCut(self._backend, self._steps, self._planes, number)
        self._cuts[number] = cut
        cut.weigh(evidence, reach, window)
        return cut

    def _disturb(self, area: Region, spared: int | None) -> None:
        """Unsettle the objects whose windows touch `area`."""
        for number in self._windows.touching(area):
            if number != spared:
                self._unsettled.add(number)
                if number in self._cuts:
                    self._cuts[number].note_rivals()

    def _forget(self, number: int) -> None:
        if cut := self._cuts.pop(number, None):
            self._bytes_held -= cut.bytes_held

"""An exact cut in which pixels change one way only, and only within reach of a stroke."""

from typing import TYPE_CHECKING

import numpy as np

from gpucore.pixels import Region
from gpucore.runtime import Array, Monitor, to_host
from gpucore.segmentation.corrections._cuda import CudaOneWay
from gpucore.segmentation.corrections._guard import Guard
from gpucore.segmentation.corrections._way import PAINTED, Reach, Way
from gpucore.segmentation.energy._pairwise import PairwiseTerm
from gpucore.segmentation.energy._scene import Scene
from gpucore.segmentation.energy._unary import UnaryTerm
from gpucore.segmentation.expansion._move import ExpansionMove
from gpucore.segmentation.features._planes import NO_PATCH, Labeling, Patch

if TYPE_CHECKING:
    pass


class OneWayCut:
    """An expansion move from the labels `committed`, which it leaves alone. Each run starts warm."""

    def __init__(
        self, scene: Scene, committed: Array, way: Way, pairwise: PairwiseTerm, guard: Guard
    ) -> None:
        self._guard, self._new_label = guard, np.int32(way.number * way.adds)
        self._backend, self._grid, self._pairwise = scene.image.backend, scene.image.grid, pairwise
        labeling = Labeling(scene.prompts.strokes, committed, None, self._grid.frame)
        if self._backend.device is None:
            from gpucore.segmentation.corrections._cpu import CpuOneWay

            self.operations: CpuOneWay | CudaOneWay = CpuOneWay(labeling, way)
        else:
            self.operations = CudaOneWay(self._backend.device, labeling, way)
        self._move = ExpansionMove(scene, labeling, way.number)
        self._changes = NO_PATCH
        self.bounds: Region | None = None  # of the changes

    def note_edit(self, area: Region) -> None:
        """The strokes, the unary term or the reach have changed there."""
        self._move.note_edit(area)

    def run(self, term: UnaryTerm, reach: Reach, area: Region, monitor: Monitor, spare: float = 0) -> None:
        """`area` holds the stroke and the reach. An outgrown network gets that share of room to spare."""
        # The outermost pixels stay as they are, and so stand for all that lies beyond them.
        window = needed = area.grown(1, 1, 1).clipped(self._grid.frame)
        if self._move.window.cells:
            is_enough = self._move.window.holds(needed)
            window = self._move.window if is_enough else self._grid.around(needed, spare * max(needed.shape))
        self._move.update_unary(term, window)
        mask = self._move.run(
            self._pairwise, lambda *given: self.operations.terminals(reach, *given), monitor
        )
        self._changes = Patch(self._backend.xp.empty(window.shape, np.uint8), window)
        self.bounds = self.operations.find_changes(Patch(mask, window), self._changes.values)

    def keep_joined(self) -> Patch:
        """Undo the changes that are forbidden or not joined to the stroke. Returns the others, on the host.

        No arc links two pieces of the change, so the rest is still a minimum cut, with more held fixed.
        """
        from scipy import ndimage

        assert self.bounds is not None, "The stroke's own pixels always change."
        changes = to_host(self._changes.values)[self.bounds.slices_in(self._changes.region)]
        if self._guard:
            allowed = self._guard.within(self.bounds, self._new_label, (changes == PAINTED) * self._new_label)
            changes = changes * (allowed == self._new_label)
        links = np.zeros((3, 3, 3), bool)
        for x, y, z, _ in self._pairwise.directions:
            links[z + 1, y + 1, x + 1] = True
        axes = np.s_[:] if self._grid.is_volume else 0  # Two axes are labelled several times faster.
        pieces, count = ndimage.label(changes[axes], links if self._grid.is_volume else links[1])
        is_joined = np.zeros(count + 1, np.uint8)
        is_joined[pieces[changes[axes] == PAINTED]] = 1
        kept = Patch(is_joined[pieces].reshape(changes.shape), self.bounds)
        self._changes = kept._replace(values=self._backend.array(kept.values))
        return kept

    def apply(self, labels: Array) -> None:
        self.operations.apply_changes(self._changes, labels)

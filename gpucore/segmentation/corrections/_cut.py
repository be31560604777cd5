"""An exact cut in which pixels change one way only, and only within reach of a stroke."""

from gpucore.pixels import Region
from gpucore.runtime import Array, Monitor
from gpucore.segmentation.corrections._cuda import CudaOneWay
from gpucore.segmentation.corrections._guard import Guard
from gpucore.segmentation.corrections._pieces import pieces_with
from gpucore.segmentation.corrections._runs import CodedPlane, Runs
from gpucore.segmentation.corrections._way import Reach, Way
from gpucore.segmentation.energy._pairwise import PairwiseTerm
from gpucore.segmentation.energy._scene import Scene
from gpucore.segmentation.energy._unary import UnaryTerms
from gpucore.segmentation.expansion._move import ExpansionMove
from gpucore.segmentation.features._atlas import Atlas
from gpucore.segmentation.features._planes import NO_PATCH, Labeling, Patch

_PAINTED = 2  # for a changed pixel under the stroke. Other changed ones have 1.


class OneWayCut:
    """An expansion move from the labels `committed`, which it leaves alone. Each run starts warm."""

    def __init__(
        self, scene: Scene, committed: CodedPlane, way: Way, pairwise: PairwiseTerm, guard: Guard
    ) -> None:
        self._committed, self._way, self._guard = committed.runs, way, guard
        self._backend, self._grid, self._pairwise = scene.image.backend, scene.image.grid, pairwise
        labeling = Labeling(scene.prompts.strokes, committed.plane, None, self._grid.frame)
        if self._backend.device is None:
            from gpucore.segmentation.corrections._cpu import CpuOneWay

            self.operations: CpuOneWay | CudaOneWay = CpuOneWay(labeling, way)
        else:
            self.operations = CudaOneWay(self._backend.device, labeling, way)
        self._move = ExpansionMove(scene, labeling)
        self._mask = NO_PATCH  # the object's, after the last run
        self.bounds: Region | None = None  # The changes lie within them.

    def note_edit(self, area: Region) -> None:
        """The strokes, the unary term or the reach have changed there."""
        self._move.note_edit(area)

    def run(self, term: UnaryTerms, reach: Reach, area: Region, monitor: Monitor, spare: float = 0) -> None:
        """`area` holds the stroke and the reach. An outgrown network gets that share of room to spare."""
        # The outermost pixels stay as they are, and so stand for all that lies beyond them.
        window = needed = area.grown(1, 1, 1).clipped(self._grid.frame)
        if self._move.window.cells:
            is_enough = self._move.window.holds(needed)
            window = self._move.window if is_enough else self._grid.around(needed, spare * max(needed.shape))
        self._move.update_unary(term, Atlas.of_one(self._way.number, window))
        mask = self._move.run(
            self._pairwise, lambda *given: self.operations.terminals(reach, *given), monitor
        )
        self._mask, self.bounds = Patch(mask, window), needed

    def apply(self, labels: Array) -> None:
        """Make all the changes, as a preview."""
        self.operations.apply_changes(self._mask, labels)

    def joined_changes(self, strokes: Runs) -> Runs:
        """1 for each change that is allowed, and is joined to the stroke.

        No arc links two pieces of the change, so these are still a minimum cut, with more held fixed.
        """
        way, frame = self._way, self._grid.frame
        inside = Runs.of(self._mask.values, self._backend)
        flipped = Runs(inside.starts, inside.values ^ (not way.adds)).placed(self._mask.region, frame)
        changes = Runs.combine(
            lambda is_new, label, stroke: (
                (is_new * ((label == way.number) != way.adds)) * (1 + (stroke == way.stroke))
            ),
            *(flipped, self._committed, strokes),
        )
        if self._guard:
            changes = self._guard.allowed_changes(changes, way.label, _PAINTED)
        return pieces_with(_PAINTED, changes, frame, [step[:3] for step in self._pairwise.directions])

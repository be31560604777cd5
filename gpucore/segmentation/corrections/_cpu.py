"""The operations of kernels/segmentation/corrections, in NumPy."""

import numpy as np

from gpucore.pixels import Region, bounds_of
from gpucore.runtime import Array
from gpucore.segmentation.corrections._way import SETTLED, Falloff, Reach, Way
from gpucore.segmentation.energy._unary import HARD
from gpucore.segmentation.features._coarse_image import WALL, CoarseImage, Mark, To
from gpucore.segmentation.features._cpu import CpuCoarseImage, any_in_cells
from gpucore.segmentation.features._planes import Labeling, Patch


class CpuOneWay:
    """One correction's operations. `labeling` has the committed labels, which none of them changes."""

    def __init__(self, labeling: Labeling, way: Way) -> None:
        self._labeling, self._way = labeling, way

    def mark_settled(self, coarse: CoarseImage) -> None:
        """Set SETTLED, and wall off the cells that have no pixel left to change."""
        assert isinstance(coarse, CpuCoarseImage)
        coarse.marks[(self._labeling.labels[coarse.middle_index] == self._way.number) == self._way.adds] |= (
            SETTLED
        )
        is_open = any_in_cells(self._may_change(coarse.grid.window), coarse.grid)
        for axis, steps in enumerate(coarse.steps_along_axes(0)):
            steps[~(np.delete(is_open, 0, axis) & np.delete(is_open, -1, axis))] = WALL

    def mark_strokes(self, coarse: CoarseImage, cells: Region) -> None:
        """On pixels that may change, strokes that ask for it are OWN, and those that forbid it OTHER."""
        area, marks = coarse.grid.pixels_under(cells), coarse.marks[cells.slices]
        strokes = self._labeling.strokes[area.slices] * self._may_change(area)
        marks &= ~np.uint8(Mark.OWN | Mark.OTHER)
        marks[any_in_cells(strokes == self._way.stroke, coarse.grid)] |= Mark.OWN
        marks[any_in_cells((strokes != self._way.stroke) & (strokes != 0), coarse.grid)] |= Mark.OTHER

    def write_prior(
        self, coarse: CoarseImage, falloff: Falloff, spatial_prior: Array, reach: Array
    ) -> list[Region | None]:
        """Fill both from the distances. Returns the bounds of the cells that changed, and of the reach."""
        own, other = (falloff.range - coarse.distances[[To.OWN, To.OTHER]]).clip(min=0)
        favour = own * falloff.near_stroke // falloff.range
        favour -= other * other // falloff.range * falloff.near_stroke // falloff.range
        values, is_near = (
            self._way.sign * (favour - falloff.inertia),
            coarse.distances[To.OWN] < falloff.reach,
        )
        changed = (is_near != reach) | (values != spatial_prior)
        spatial_prior[...], reach[...] = values, is_near
        return [bounds_of(cells, coarse.grid.cells) for cells in (changed, is_near)]

    def terminals(self, reach: Reach, unary: Patch, bias: Array, area: Region) -> Array:
        """Source minus sink capacity over `area`. A pixel that may not change is tied to its side."""
        is_free, inside = np.zeros(area.shape, bool), area.clipped(reach.grid.window)
        if inside.cells:
            axes = zip(inside.slices_in(reach.grid.window), reach.grid.factors, strict=True)
            cells = np.ix_(*(np.arange(span.start, span.stop) // factor for span, factor in axes))
            is_free[inside.slices_in(area)] = reach.cells[cells]
        is_free |= self._labeling.strokes[area.slices] == self._way.stroke
        own, hard = area.slices_in(unary.region), np.int32(HARD)
        held = np.where(self._labeling.labels[area.slices] == self._way.number, hard, -hard)
        return np.where(is_free & self._may_change(area), unary.values[own], held) + bias[own]

    def apply_changes(self, mask: Patch, labels: Array) -> None:
        """Where the object's new mask differs from its committed one."""
        changed = mask.values != (self._labeling.labels[mask.region.slices] == self._way.number)
        labels[mask.region.slices][changed] = self._way.label

    def _may_change(self, area: Region) -> Array:
        return (self._labeling.labels[area.slices] == self._way.number) != self._way.adds

"""The operations of kernels/segmentation/expansion, in NumPy."""

import numpy as np

from gpucore.pixels import Region, bounds_of
from gpucore.runtime import Array
from gpucore.segmentation.energy._unary import HARD, UnaryTerm
from gpucore.segmentation.features._cpu import any_in_cells, count_near, supported
from gpucore.segmentation.features._planes import Labeling, Patch


class CpuMoves:
    """The per-pixel operations before and after a move's minimum cut."""

    def terminals(self, labeling: Labeling, number: int, unary: Patch, bias: Array, area: Region) -> Array:
        """Source minus sink capacity over `area`. The source is the object."""
        own, labels = area.slices_in(unary.region), labeling.labels[area.slices]
        values, is_taken = unary.values[own] + bias[own], (labels != 0) & (labels != number)
        if is_taken.any():
            held = labeling.held[area.slices]
            is_taken &= (abs(unary.values[own]) < HARD) & (held > -HARD)
            # A tie leaves a pixel with the object that has it, or two could trade it for ever.
            np.subtract(values, held + 1, out=values, where=is_taken)
        return values

    def apply_cut(
        self, labeling: Labeling, number: int, unary: Patch, mask: Array
    ) -> tuple[Region | None, bool]:
        """Make `mask` the object's pixels. Those that it loses become background.

        Returns the bounds of the relabelled pixels, and whether any was taken from another object.
        """
        labels = labeling.labels[unary.region.slices]
        changed = mask != (labels == number)
        taken = changed & mask
        took_from_others = bool(labels[taken].any())
        labels[changed] = 0
        labels[taken] = number
        if labeling.held is not None:
            np.copyto(labeling.held[unary.region.slices], unary.values, where=taken)
        return bounds_of(changed, unary.region), took_from_others

    def veto_islands(
        self,
        labeling: Labeling,
        number: int,
        term: UnaryTerm,
        log_odds: Array,
        prior: Array,
        least_share: float,
    ) -> Region | None:
        """Lower the spatial prior to `term.veto` on and beside islands, and `log_odds` by as much.

        An island is a component of the object's cells that has no stroke, no pixel that the labels `prior`
        give to the object and no positive spatial prior, and is at most `least_share` of the largest.
        Returns the bounds of the cells that changed.
        """
        window, spatial_prior = term.grid.window.slices, term.spatial_prior
        pixels, marked = labeling.labels[window] == number, labeling.strokes[window] == number
        if prior is not None:
            marked |= prior[window] == number
        mask, marked = any_in_cells(pixels, term.grid), any_in_cells(pixels & marked, term.grid)
        islands = mask & ~supported(mask, marked | (spatial_prior > 0), least_share)
        if not islands.any():
            return None
        excess = (spatial_prior - term.veto).clip(min=0) * (count_near(islands) > 0)
        spatial_prior -= excess
        log_odds -= excess
        return bounds_of(excess > 0, term.grid.cells)

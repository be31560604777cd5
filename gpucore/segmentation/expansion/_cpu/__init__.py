"""The operations of kernels/segmentation/expansion."""

import numpy as np
from numpy.typing import NDArray

from gpucore.pixels import Region, bounds_of, regions
from gpucore.pixels.regions import Regions
from gpucore.runtime import Array
from gpucore.segmentation.energy._object_energy import ObjectEnergies
from gpucore.segmentation.expansion._cpu import loops
from gpucore.segmentation.features._atlas import Atlas
from gpucore.segmentation.features._coarse_image import Mark
from gpucore.segmentation.features._cpu import count_near, keep_supported
from gpucore.segmentation.features._planes import Labeling, Patch

_NO_PLANE = np.zeros((0, 0, 0), np.int32)  # Numba needs an array in place of None.


class CpuMoves:
    """The per-pixel operations before and after a move's minimum cut. `prior` is labels, or None."""

    def __init__(self, labeling: Labeling, prior: Array) -> None:
        self._strokes, self._labels = labeling.strokes, labeling.labels
        self._held, self._prior = (_NO_PLANE if plane is None else plane for plane in (labeling.held, prior))

    def terminals(self, atlas: Atlas, unary: Patch, bias: Array, area: Region) -> Array:
        """Source minus sink capacity over an area of the atlas. The source is the object."""
        own = area.slices_in(unary.region)
        values = unary.values[own] + bias[own]
        if len(self._held):
            place = atlas.pieces, tuple(atlas.region), tuple(area)
            loops.outbid(*place, self._labels, self._held, unary.values, values)
        return values

    def apply_cut(self, atlas: Atlas, unary: Array, mask: Array) -> tuple[Regions, NDArray[np.bool_]]:
        """Make `mask` the objects' pixels. Those that they lose become background.

        Returns the bounds of each one's relabelled pixels, and whether it took any from another object.
        """
        changed, took = regions.nowhere(len(atlas.pieces)), np.zeros(len(atlas.pieces), bool)
        given = atlas.pieces, tuple(atlas.region), unary, np.ascontiguousarray(mask).view(np.uint8)
        loops.apply_cut(*given, self._labels, self._held, changed, took)
        return changed, took

    def veto_islands(self, objects: ObjectEnergies, least_shares: NDArray[np.float32]) -> Regions:
        """Lower the spatial priors to the veto on and beside islands, and the answers' log-odds by as much.

        An island is a component of an object's cells that has no stroke, no pixel that the prior gives to the
        object and no positive spatial prior, and is at most its least share of the largest.
        Returns the bounds of the cells that changed.
        """
        grids, changed = objects.answers.grids, regions.nowhere(len(least_shares))
        mask, marks = np.zeros(grids.total, bool), (objects.spatial_prior > 0).ravel() * np.uint8(Mark.OWN)
        loops.reduce_objects(grids.rows, self._labels, self._strokes, self._prior, mask.view(np.uint8), marks)
        keep_supported(grids, marks, mask, least_shares)
        islands = mask & (marks & Mark.UNLIKELY != 0)
        for row in np.unique(grids.starts.searchsorted(np.flatnonzero(islands), "right") - 1).tolist():
            spatial_prior, log_odds = (
                grids.part(one, row) for one in (objects.spatial_prior, objects.answers.log_odds)
            )
            excess = (spatial_prior - objects.veto).clip(min=0) * (count_near(grids.part(islands, row)) > 0)
            spatial_prior -= excess
            log_odds -= excess
            changed[row] = bounds_of(excess > 0, grids[row].cells) or regions.NOWHERE
        return changed

    def drop_specks(self, extents: Atlas) -> None:
        """Turn objects' specks into background. The windows of `extents` bound their pixels.

        A pixel is solid if its object has one beside it along an axis. A speck is not solid, and touches no
        other pixel of its object, or just one solid pixel at a corner. So a thin diagonal line stays whole.
        So does a pixel under a stroke, and one that the prior gives to the object.
        """
        loops.drop_specks(extents.pieces, tuple(extents.region), self._strokes, self._prior, self._labels)

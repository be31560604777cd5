"""The operations of kernels/segmentation/energy. Floating-point steps keep the kernels' order and types."""

import math
from functools import reduce

import numpy as np
from scipy import ndimage

from gpucore.pixels import CHANNELS, Region, bounds_of
from gpucore.runtime import Array
from gpucore.segmentation.energy._cpu import pairwise as loops
from gpucore.segmentation.energy._cpu.unary import bands_of, interpolated, to_log_odds, unary_of
from gpucore.segmentation.energy._pairwise import TEXTURE_RADIUS, PairwiseTerm
from gpucore.segmentation.energy._unary import HARD, RANGE, ReadBounds, UnaryTerm
from gpucore.segmentation.energy._weights import LEAST_BORDER_SHARE, STROKE_INFLUENCE
from gpucore.segmentation.features._coarse_image import CoarseImage, Mark, To
from gpucore.segmentation.features._planes import NO_PATCH, Labeling, Patch

_f32 = np.float32


class CpuTerms:
    """Computes the unary and pairwise terms of one image, for its pixels and for coarse cells."""

    def __init__(self, features: Array) -> None:
        self._features, pixels = features, features.reshape(len(features), -1, CHANNELS)
        shape = features.shape[1:-1]
        total = sum(loops.sum_contrast(pixels, shape[k], math.prod(shape[k + 1 :])) for k in range(3))
        self._beta = _f32(Region.of_shape(shape).edges / float(max(total, 1) << loops.CONTRAST_SHIFT))

    def write_unary(self, labeling: Labeling, number: int, term: UnaryTerm, area: Region, out: Patch) -> None:
        """Fill `area` of `out`. Where the object has the pixel, `labeling.held` gets the same value."""
        values = out.values[area.slices_in(out.region)]
        values[...] = -HARD
        for band in bands_of(area.clipped(term.region)):
            pixels = self._features[:, *band.slices]
            values[band.slices_in(area)] = unary_of(pixels, term, interpolated(term, band))
        strokes = labeling.strokes[area.slices]
        values[strokes != 0] = -HARD
        values[strokes == number] = HARD
        if labeling.held is not None:
            np.copyto(labeling.held[area.slices], values, where=labeling.labels[area.slices] == number)

    def write_pairwise(
        self, labeling: Labeling, number: int, term: PairwiseTerm, earlier: Patch, residuals: Patch
    ) -> Array:
        """Fill the residual capacities of an expansion move, keeping the flow that `earlier` ones held.

        Returns what must be added to the terminal capacities: for that flow, and for borders with pixels
        that are outside the window or belong to other objects.
        """
        beta = max(self._beta, _f32(term.least_beta))
        return _write_network(self._features, labeling.labels, number, term, beta, earlier, residuals)

    def coarse_unary(self, coarse: CoarseImage, term: UnaryTerm) -> Array:
        values = unary_of(coarse.means, term, term.spatial_prior.astype(_f32))
        values[coarse.marks & (Mark.OTHER | Mark.OUTSIDE) != 0] = -HARD
        values[coarse.marks & Mark.OWN != 0] = HARD
        return values

    def write_coarse_pairwise(
        self, coarse: CoarseImage, term: PairwiseTerm, most_step: float, residuals: Array
    ) -> None:
        """Beta comes from the mean step nearby and the whole grid's, so an edge amid texture counts less."""
        cells, box = coarse.grid.cells, np.ones(2 * TEXTURE_RADIUS + 1)
        sums = np.zeros(cells.shape)
        for steps in coarse.steps:
            sums[tuple(map(slice, steps.shape))] += steps
        for axis in np.flatnonzero(np.greater(cells.shape, 1)):
            sums = ndimage.correlate1d(sums, box, axis, mode="constant")
        lengths = (ndimage.correlate1d(np.ones(size), box, mode="constant") for size in cells.shape)
        counts, edges = reduce(np.multiply.outer, lengths), _f32(max(cells.edges, 1))
        near = sums.astype(_f32) / counts.astype(_f32) * (_f32(cells.cells) / edges)
        usual = (near + min(_f32(coarse.total_step) / edges, _f32(most_step))) / 2
        network, no_labels = (
            Patch(residuals.reshape(-1, *cells.shape), cells),
            np.zeros(cells.shape, np.int32),
        )
        _write_network(coarse.means, no_labels, 1, term, 1 / (2 * usual * usual), NO_PATCH, network)

    def add_stroke_influence(
        self, coarse: CoarseImage, log_odds: Array, fitted: Array | None, out: Array
    ) -> tuple[Array, ReadBounds]:
        """See `StrokeInfluence.add_to`."""
        own, other = (RANGE - coarse.distances[[To.OWN, To.OTHER]]).clip(min=0)
        nearness = own - other
        fitted = nearness.astype(np.int16) if fitted is None else fitted
        # The clip lets an erased stroke lose its influence without turning it round.
        fresh = (nearness - fitted).clip(nearness.clip(max=0), nearness.clip(min=0)).astype(_f32)
        squares = (own * own - other * other).astype(_f32)
        total = log_odds + to_log_odds(squares / RANGE**2 + fresh / RANGE, STROKE_INFLUENCE)
        changed, out[...] = total != out, total
        return fitted, lambda: [bounds_of(cells, coarse.grid.cells) for cells in (changed, out > 0)]


def _write_network(
    features: Array, labels: Array, number: int, term: PairwiseTerm, beta: Array, earlier: Patch, out: Patch
) -> Array:
    pixels, bias = features.reshape(len(features), -1, CHANNELS), np.zeros(out.region.shape, np.int32)
    regions = tuple(map(tuple, (Region.of_shape(labels.shape), earlier.region, out.region)))
    tables = np.array(term.directions), _f32(LEAST_BORDER_SHARE), np.broadcast_to(beta, bias.shape)
    before = out.values if earlier.values is None else earlier.values  # Numba needs an array.
    networks = (np.moveaxis(values, 0, -1) for values in (before, out.values))
    loops.write_pairwise(pixels, labels.ravel(), number, *tables, regions, *networks, bias)
    return bias

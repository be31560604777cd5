"""The operations of kernels/segmentation/energy. Floating-point steps keep the kernels' order and types."""

import math
from collections.abc import Sequence
from functools import reduce
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from gpucore.pixels import CHANNELS, Region, bounds_of, regions
from gpucore.runtime import Array
from gpucore.segmentation.energy._cpu import pairwise, unary
from gpucore.segmentation.energy._pairwise import CONTRAST_SHIFT, TEXTURE_RADIUS, PairwiseTerm
from gpucore.segmentation.energy._unary import HARD, LOG_ODDS_UNITS, RANGE, ReadBounds, UnaryTerms
from gpucore.segmentation.energy._weights import STROKE_INFLUENCE
from gpucore.segmentation.features._atlas import Atlas
from gpucore.segmentation.features._coarse_grid import CoarseGrids
from gpucore.segmentation.features._coarse_image import CoarseImage, Mark, To
from gpucore.segmentation.features._planes import Labeling, Patch

_f32 = np.float32


class CpuTerms:
    """Computes the unary and pairwise terms of one image, for its pixels and for coarse cells."""

    def __init__(self, features: Array, has_beta: bool) -> None:
        self.features = features
        self._beta = _f32(self.beta() if has_beta else 0)

    def beta(self) -> float:
        """The inverse of the mean contrast between neighbours."""
        shape, pixels = self.features.shape[1:-1], self.features.reshape(len(self.features), -1, CHANNELS)
        total = sum(pairwise.sum_contrast(pixels, shape[k], math.prod(shape[k + 1 :])) for k in range(3))
        return Region.of_shape(shape).edges / float(max(total, 1) << CONTRAST_SHIFT)

    def betas(self, term: PairwiseTerm, atlas: Atlas) -> Array:
        """One for each piece."""
        return np.full(len(atlas.pieces), np.maximum(self._beta, np.array(term.least_betas, _f32)))

    def write_unary(
        self, labeling: Labeling, atlas: Atlas, terms: UnaryTerms, area: Region, out: Array
    ) -> None:
        """Fill an area of the atlas. Where an object has the pixel, `labeling.held` gets the same value."""
        place, nats = (atlas.pieces, tuple(atlas.region), tuple(area)), out.view(_f32)
        _judge_colors(self.features, terms, place, nats)
        held = out[:0] if labeling.held is None else labeling.held
        line = np.empty(terms.rows["grid"][:, 12].max(), _f32)
        fields = _fields(terms, "region", "grid", "spatial_prior", "mixtures", "units_per_nat")
        unary.write_unary(*fields, *place, labeling.strokes, labeling.labels, held, line, nats, out)

    def write_pairwise(
        self,
        labeling: Labeling,
        atlas: Atlas,
        term: PairwiseTerm,
        before: NDArray[Any],
        earlier: Patch,
        out: Array,
    ) -> Array:
        """Fill the residual capacities of a move, with the flow that `earlier` ones held at `before`.

        Returns what must be added to the terminal capacities: for that flow, and for borders with pixels
        that are outside a window or belong to other objects.
        """
        count = len(atlas.pieces)
        frames = np.full((count, 4), (*labeling.frame[3:], 0))
        directions = np.full((count, len(term.directions), 4), term.directions)
        betas = self.betas(term, atlas)
        return _write_network(
            self.features, labeling.labels, frames, directions, betas, atlas, before, earlier, out
        )

    def coarse_unary(self, coarse: CoarseImage, terms: UnaryTerms) -> Array:
        """The spatial priors of `terms` must be one array."""
        grids, nats = coarse.grids, np.zeros(coarse.marks.shape, _f32)
        pieces, line = np.zeros((len(grids), 10), np.int32), tuple(Region.of_shape((1, grids.total)))
        pieces[:, 1], pieces[:, 4], pieces[:, 5:7] = grids.starts, grids.starts + grids.counts, 1
        _judge_colors(
            coarse.means.reshape(-1, 1, 1, grids.total, CHANNELS), terms, (pieces, line, line), nats
        )
        nats += terms.arrays[0].astype(_f32) / LOG_ODDS_UNITS
        values = (nats * grids.spread(terms.rows["units_per_nat"])).astype(np.int32)
        values[coarse.marks & (Mark.OTHER | Mark.OUTSIDE) != 0] = -HARD
        values[coarse.marks & Mark.OWN != 0] = HARD
        return values

    def write_coarse_pairwise(
        self,
        coarse: CoarseImage,
        atlas: Atlas,
        terms: Sequence[PairwiseTerm],
        most_steps: NDArray[Any],
        out: Array,
    ) -> Array:
        """Beta comes from the mean step nearby and the whole grid's, so an edge amid texture counts less.

        Returns each cell's index in the atlas.
        """
        grids, steps = coarse.grids, coarse.steps.sum(axis=0, dtype=np.float64)
        betas, places = np.empty(grids.total, _f32), np.empty(grids.total, np.intp)
        indices = np.arange(atlas.region.cells).reshape(atlas.region.shape)
        for row, (*_, x, y, z) in enumerate(atlas.pieces.tolist()):
            own = grids.part(steps, row)
            cells = Region.of_shape(own.shape, x, y, z)
            edges = _f32(max(cells.edges, 1))
            near = _mean_nearby(own) * (_f32(cells.cells) / edges)
            usual = (near + min(_f32(coarse.total_steps[row]) / edges, _f32(most_steps[row]))) / 2
            grids.part(betas, row)[...], grids.part(places, row)[...] = (
                1 / (2 * usual * usual),
                indices[cells.slices],
            )
        frames, directions = (
            np.column_stack([grids.sizes, grids.starts]),
            np.array([term.directions for term in terms]),
        )
        no_labels, no_flow = np.zeros(grids.total, np.int32), (0 * atlas.pieces, Patch(None, atlas.region))
        _write_network(coarse.means, no_labels, frames, directions, betas, atlas, *no_flow, out)
        return places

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
        return fitted, lambda: (_bounds(coarse.grids, changed), _bounds(coarse.grids, out > 0))


def to_log_odds(shares: Array, nats: Any) -> Array:
    return (shares * (_f32(nats) * LOG_ODDS_UNITS)).astype(np.int16)


def _bounds(grids: CoarseGrids, mask: Array) -> regions.Regions:
    parts = (grids.part(mask, row) for row in range(len(grids)))
    return regions.table_of(bounds_of(part, Region.of_shape(part.shape)) for part in parts)


def _mean_nearby(steps: Array) -> Array:
    box = np.ones(2 * TEXTURE_RADIUS + 1)
    for axis in np.flatnonzero(np.greater(steps.shape, 1)):
        steps = ndimage.correlate1d(steps, box, axis, mode="constant")
    reaches = (np.minimum(np.arange(size), TEXTURE_RADIUS) for size in steps.shape)
    return steps.astype(_f32) / reduce(np.multiply.outer, (1 + one + one[::-1] for one in reaches)).astype(
        _f32
    )


def _fields(terms: UnaryTerms, *names: str) -> list[Array]:
    return [terms.rows[name].copy() for name in names]


def _judge_colors(features: Array, terms: UnaryTerms, place: tuple[Any, ...], out: Array) -> None:
    """The data term in nats, for the objects that have one."""
    if terms.rows["mixtures"].any():
        most = max(unary.PIXELS_AT_ONCE, int((place[0][:, 4] - place[0][:, 1]).max()))
        planes, costs = np.empty((len(features) * CHANNELS, most), np.uint16), np.empty((3, most), _f32)
        fields = _fields(terms, "mixtures", "most_costs", "most_log_odds", "weight")
        unary.judge_colors(*fields, *place, features, planes, *costs, np.empty(most, np.int32), out)


def _write_network(
    features: Array,
    labels: Array,
    frames: Array,
    directions: Array,
    betas: Array,
    atlas: Atlas,
    before: Array,
    earlier: Patch,
    out: Array,
) -> Array:
    pixels, bias = features.reshape(len(features), -1, CHANNELS), np.zeros(atlas.region.shape, np.int32)
    # The engine keeps each cell's arcs side by side, so these are views of all its memory.
    old, new = (np.moveaxis(one, 0, -1) for one in (out if earlier.values is None else earlier.values, out))
    assert all(one.flags.c_contiguous for one in (old, new))
    networks = before, tuple(earlier.region), old.ravel(), atlas.pieces, tuple(atlas.region), new.ravel()
    halves = np.empty(atlas.region.shape[2], np.int32)
    pairwise.write_pairwise(pixels, labels.ravel(), frames, directions, betas, *networks, halves, bias)
    return bias

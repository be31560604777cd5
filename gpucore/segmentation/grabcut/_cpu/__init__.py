"""The operations of kernels/segmentation/grabcut. Floating-point steps keep the kernels' order and types."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from gpucore.pixels import CHANNELS, Region, bounds_of
from gpucore.runtime import Array
from gpucore.segmentation.energy._cpu import to_log_odds
from gpucore.segmentation.energy._unary import LOG_ODDS_UNITS, RANGE
from gpucore.segmentation.features._coarse_image import STEP_UNITS, CoarseImage, Mark, Selection, To
from gpucore.segmentation.features._cpu import CpuCoarseImage, count_near
from gpucore.segmentation.grabcut import _weights as weights
from gpucore.segmentation.grabcut._cpu.mixtures import fit_mixtures
from gpucore.segmentation.grabcut._cuda import mask_units
from gpucore.segmentation.grabcut._outline import CORE, SOFTNESS_UNITS, CutCounts
from gpucore.segmentation.prompts._prior import Prior

_f32 = np.float32


class CpuCells:
    """GrabCut's operations on the cells of a coarse image. A NumPy argument has a row for each object.

    Each `start_from_` returns int16 log-odds, from distances that the caller has just measured, and marks
    the cells that are LIKELY and UNLIKELY at first.
    """

    def __init__(self, coarse: CoarseImage) -> None:
        assert isinstance(coarse, CpuCoarseImage)
        self._coarse, self._distances, self._spread = coarse, coarse.distances, coarse.grids.spread
        self._has, self._set_likely = coarse.has, coarse.set_likely

    def fit_mixtures(
        self, sides: tuple[Selection, Selection], variance_floors: NDArray[Any], to_pixels: bool
    ) -> Array:
        """For each object, a mixture for each side: of its cells' means, or of their middle pixels."""
        coarse = self._coarse
        colors = (coarse.middles if to_pixels else coarse.means).reshape(-1, coarse.grids.total, CHANNELS)
        return fit_mixtures(coarse.grids, colors, coarse.marks.ravel(), sides, variance_floors)

    def start_from_strokes(self, growths: NDArray[Any]) -> Array:
        growth = self._spread(growths.astype(_f32))
        own, other = self._distances[To.OWN], self._distances[To.BACKGROUND]
        self._set_likely(self._has(Mark.OWN), ~self._has(Mark.OWN))
        lead = (other - own).astype(_f32) / (other + own + 1).astype(_f32)
        # Being only a little nearer counts for little: most of what is far from every stroke is background.
        return to_log_odds(np.where(lead > 0, lead * lead, lead) * weights.NEARER_STROKE + growth, 1)

    def start_from_box(self, ellipses: NDArray[Any], outsides: NDArray[Any], at_centre: float) -> Array:
        """The marks `outsides` are background, and the cells in the second ellipse get the mark CORE.

        An ellipse is its centre and inverse radii, in cells.
        """
        is_known = (self._coarse.marks & self._spread(outsides) != 0) & ~self._has(Mark.OWN)
        self._set_likely(~is_known, is_known)
        central = np.empty(is_known.shape, _f32)
        for (box, core), (marks, own) in zip(ellipses, self._parts(self._coarse.marks, central), strict=True):
            marks[_centrality(core, own.shape) > 0] |= CORE
            own[...] = _centrality(box, own.shape)
        near = np.maximum(1 - self._distances[To.BACKGROUND].astype(_f32) / STEP_UNITS, 0)
        return to_log_odds(at_centre * central - weights.NEAR_OUTSIDE_PENALTY * (near * near), 1)

    def keep_clearest(self, unary: Array, sure_unary: int) -> None:
        """Keep LIKELY only the cells a mean deviation above their mean term, or above `sure_unary`.

        Those as far below the mean turn UNLIKELY, and the rest are neither.
        """
        is_open = self._has(Mark.LIKELY) & ~self._has(Mark.OWN)
        offsets = unary - self._means(unary, is_open)
        deviation = self._means(abs(offsets), is_open)
        likely = is_open & ((offsets >= deviation) | (unary > sure_unary))
        unlikely = is_open & ~likely & (offsets < -deviation)
        self._set_likely(self._has(Mark.OWN) | likely, self._has(Mark.UNLIKELY) | unlikely)

    def spread_corrections(self, unary: Array, reach: int, bias: int) -> None:
        """Within `reach` of a stroke, make the unary term favour the stroke's side by `bias` at least.

        So a background click removes the whole region under it if edges enclose that region. On flat colour
        it removes only the brush's area.
        """
        own, other = self._distances[To.OBJECT], self._distances[To.BACKGROUND]
        is_near = (np.minimum(own, other) < reach) & ~self._has(Mark.OWN | Mark.OTHER | Mark.OUTSIDE)
        unary[is_near] = np.where(own < other, unary.clip(min=bias), unary.clip(max=-bias))[is_near]

    def measure_cut(self, mask: Array, unary: Array) -> list[CutCounts]:
        """`mask` is the cut of `unary`. Only its LIKELY cells count, which leaves its islands out."""
        coarse, parts = (
            self._coarse,
            self._parts(mask & self._has(Mark.LIKELY), ~self._has(Mark.OUTSIDE), unary),
        )
        return [
            _count_cut(found, is_inside, own, coarse.steps_along_axes(row), coarse.total_steps[row])
            for row, (found, is_inside, own) in enumerate(parts)
        ]

    def add_mask(self, log_odds: Array, nats: ArrayLike, extra: ArrayLike = 0) -> None:
        """Favour the LIKELY cells and oppose the rest, with a blur of one cell.

        The LIKELY cells alone get `extra` too, or a third of it on their outline.
        """
        rows = mask_units(len(self._coarse.grids), nats, extra).tolist()
        for (units, more), (own, is_likely) in zip(
            rows, self._parts(log_odds, self._has(Mark.LIKELY)), strict=True
        ):
            likely = count_near(is_likely)
            own += 2 * units * likely // 27 - units
            own += more * is_likely * (2 * likely - 27).clip(min=9) // 27

    def add_centre_prior(self, log_odds: Array, nats: NDArray[Any]) -> None:
        """Favour the cells that are geodesically nearer to the box's core than to its outside.

        Those that the sum favours become LIKELY, and the others UNLIKELY, unless the object's `nats` are 0.
        """
        core, outside = self._distances[To.OBJECT], self._distances[To.BACKGROUND]
        lead = (outside - core).astype(_f32) / (outside + core + 1).astype(_f32)
        weight = self._spread(nats.astype(_f32))
        log_odds += to_log_odds(((lead + weights.CENTRE_BIAS) * weights.CENTRE_SLOPE).clip(-1, 1), weight)
        self._set_likely(
            *(
                np.where(weight, side, self._has(mark))
                for side, mark in ((log_odds > 0, Mark.LIKELY), (log_odds <= 0, Mark.UNLIKELY))
            )
        )

    def mark_prior(self, prior: Prior, probabilities: Array) -> Array:
        """Set IN_PRIOR, NOT_IN_PRIOR, LIKELY and UNLIKELY. Returns the prior's certainty, from 0 to 255.

        An object with `probabilities` is alone in its batch.
        """
        marks = Mark.IN_PRIOR, Mark.NOT_IN_PRIOR, Mark.NOT_IN_PRIOR, Mark.LIKELY, Mark.UNLIKELY
        self._coarse.mark_numbers(prior.labels, Region.of_shape(prior.labels.shape), marks)
        if probabilities is None:
            return np.array(255)
        return abs(2 * probabilities[self._coarse.middle_index].astype(int) - 255)

    def start_from_prior(self, certainty: Array, bands: NDArray[Any]) -> Array:
        """The log-odds rise over a band, or over less in a thin object. It also sets ADDS and REMOVES."""
        band, marks = self._spread(bands.astype(_f32)), self._coarse.marks
        depths, gaps = np.minimum(self._distances[To.BACKGROUND :].astype(_f32), band)
        deepest = np.maximum.reduceat(depths.ravel(), self._coarse.grids.starts)
        side = depths / self._spread(np.maximum(deepest, 1)) - gaps / band
        marks &= ~np.uint8(Mark.ADDS | Mark.REMOVES)
        marks[self._has(Mark.OWN) & (side < -0.5)] |= Mark.ADDS
        marks[self._has(Mark.OTHER) & (side > 0.5)] |= Mark.REMOVES
        return to_log_odds(side * abs(side) * (certainty.astype(_f32) / 255), weights.PRIOR)

    def overrule_prior(self, log_odds: Array) -> None:
        """Side with the strokes that contradict it: fully up to half of RANGE, if no opposite is nearer."""
        own = self._distances[To.OWN] < self._distances[To.OTHER]
        units = round(weights.PRIOR * LOG_ODDS_UNITS)
        distance = np.where(own, self._distances[To.OBJECT], self._distances[To.BACKGROUND])
        shares = (2 * (RANGE - distance)).clip(0, RANGE)
        log_odds[...] = (log_odds * (RANGE - shares) + np.where(own, units, -units) * shares) / RANGE
        likely = np.where(shares == RANGE, own, self._has(Mark.LIKELY))
        self._set_likely(likely, ~likely)

    def _parts(self, *arrays: Array) -> Iterator[list[Array]]:
        grids = self._coarse.grids
        return ([grids.part(array, row) for array in arrays] for row in range(len(grids)))

    def _means(self, values: Array, members: Array) -> Array:
        """Each object's mean over its members, for each of its cells. It rounds towards zero, as in C."""
        starts = self._coarse.grids.starts
        sums, counts = (
            np.add.reduceat(one.ravel(), starts, dtype=np.int64) for one in (values * members, members)
        )
        return self._spread((np.sign(sums) * (abs(sums) // np.maximum(counts, 1))).astype(np.int32))


def _count_cut(
    found: Array, is_inside: Array, unary: Array, steps_along: list[Array], total_step: int
) -> CutCounts:
    cells, across = (
        Region.of_shape(found.shape),
        found[:, 1:-1, :-2] & found[:, 1:-1, 1:-1] & found[:, 1:-1, 2:],
    )
    inner = across & found[:, :-2, 1:-1] & found[:, 2:, 1:-1]
    crossed, edges = [], 0
    for axis, steps in enumerate(steps_along):
        first, second = ((slice(None),) * axis + (part,) for part in (slice(-1), slice(1, None)))
        crossed.append(steps[found[first] != found[second]])
        edges += int(np.count_nonzero(steps[is_inside[first] | is_inside[second]]))
    ratios = np.concatenate(crossed).astype(_f32) * (_f32(cells.edges) / _f32(total_step))
    softness = (2 * SOFTNESS_UNITS / (2 + ratios * ratios)).astype(np.int32)
    return CutCounts(
        bounds=bounds_of(found, cells),
        found=int(np.count_nonzero(found)),
        inner=int(np.count_nonzero(inner)),
        overruled=int(np.count_nonzero(found != (unary > 0))),
        borders=softness.size,
        softness=int(softness.sum()),
        edges=edges,
    )


def _centrality(ellipse: NDArray[Any], shape: tuple[int, ...]) -> Array:
    """For each cell: from 1 at the centre, through 0 on the outline."""
    places = np.indices(shape, _f32, sparse=True)[::-1]
    u, v, w = ((places[k] - _f32(ellipse[k])) * _f32(ellipse[k + 3]) for k in range(3))
    return np.maximum(1 - np.sqrt(u * u + v * v + w * w), -1)

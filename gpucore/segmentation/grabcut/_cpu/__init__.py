"""The operations of kernels/segmentation/grabcut. Floating-point steps keep the kernels' order and types."""

import math
from collections.abc import Sequence

import numpy as np

from gpucore.pixels import CHANNELS, bounds_of
from gpucore.runtime import Array
from gpucore.segmentation.energy._cpu.unary import to_log_odds
from gpucore.segmentation.energy._unary import LOG_ODDS_UNITS, RANGE
from gpucore.segmentation.features._coarse_image import STEP_UNITS, CoarseImage, Mark, Selection, To
from gpucore.segmentation.features._cpu import CpuCoarseImage, any_in_cells, count_near
from gpucore.segmentation.grabcut import _weights as weights
from gpucore.segmentation.grabcut._cpu.mixtures import fit_mixture
from gpucore.segmentation.grabcut._outline import CORE, SOFTNESS_UNITS, CutCounts
from gpucore.segmentation.prompts._prior import Prior

_f32 = np.float32


class CpuCells:
    """GrabCut's operations on the cells of a coarse image.

    Each `start_from_` returns int16 log-odds, from distances that the caller has just measured, and marks
    the cells that are LIKELY and UNLIKELY at first.
    """

    def __init__(self, coarse: CoarseImage) -> None:
        assert isinstance(coarse, CpuCoarseImage)
        self._coarse, self._distances = coarse, coarse.distances
        self._has, self._set_likely = coarse.has, coarse.set_likely

    def fit_mixtures(
        self, sides: tuple[Selection, Selection], variance_floor: float, to_pixels: bool
    ) -> Array:
        """A mixture for each side: of its cells' means, or of their middle pixels."""
        colors = self._coarse.middles if to_pixels else self._coarse.means
        colors, mixtures = colors.reshape(len(colors), -1, CHANNELS), []
        for wanted, banned, extra in sides:
            members = self._has(wanted) & ~self._has(banned)
            extras = self._has(extra) & ~self._has(wanted | banned)
            mixtures.append(fit_mixture(colors, members, extras, variance_floor))
        return np.stack(mixtures)

    def start_from_strokes(self, growth: float) -> Array:
        own, other = self._distances[To.OWN], self._distances[To.BACKGROUND]
        self._set_likely(self._has(Mark.OWN), ~self._has(Mark.OWN))
        lead = (other - own).astype(_f32) / (other + own + 1).astype(_f32)
        # Being only a little nearer counts for little: most of what is far from every stroke is background.
        return to_log_odds(np.where(lead > 0, lead * lead, lead) * weights.NEARER_STROKE + growth, 1)

    def start_from_box(
        self, ellipse: Sequence[float], core: Sequence[float], outside: int, at_centre: float
    ) -> Array:
        """The marks `outside` are background, and the cells in the ellipse `core` get the mark CORE.

        An ellipse is its centre and inverse radii, in cells.
        """
        is_known = self._has(outside) & ~self._has(Mark.OWN)
        self._set_likely(~is_known, is_known)
        self._coarse.marks[_centrality(core, is_known.shape) > 0] |= CORE
        central = _centrality(ellipse, is_known.shape)
        near = np.maximum(1 - self._distances[To.BACKGROUND].astype(_f32) / STEP_UNITS, 0)
        return to_log_odds(at_centre * central - weights.NEAR_OUTSIDE_PENALTY * (near * near), 1)

    def keep_clearest(self, unary: Array, sure_unary: int) -> None:
        """Keep LIKELY only the cells a mean deviation above their mean term, or above `sure_unary`.

        Those as far below the mean turn UNLIKELY, and the rest are neither.
        """
        is_open = self._has(Mark.LIKELY) & ~self._has(Mark.OWN)
        offsets = unary - _mean(unary[is_open])
        deviation = _mean(abs(offsets[is_open]))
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

    def measure_cut(self, mask: Array, unary: Array) -> CutCounts:
        """`mask` is the cut of `unary`. Only its LIKELY cells count, which leaves its islands out."""
        coarse, found, is_inside = self._coarse, mask & self._has(Mark.LIKELY), ~self._has(Mark.OUTSIDE)
        across = found[:, 1:-1, :-2] & found[:, 1:-1, 1:-1] & found[:, 1:-1, 2:]
        inner = across & found[:, :-2, 1:-1] & found[:, 2:, 1:-1]
        crossed, edges = [], 0
        for axis, steps in enumerate(coarse.steps):
            first, second = ((slice(None),) * axis + (part,) for part in (slice(-1), slice(1, None)))
            crossed.append(steps[found[first] != found[second]])
            edges += int(np.count_nonzero(steps[is_inside[first] | is_inside[second]]))
        inverse_mean = _f32(coarse.grid.cells.edges) / _f32(coarse.total_step)
        ratios = np.concatenate(crossed).astype(_f32) * inverse_mean
        softness = (2 * SOFTNESS_UNITS / (2 + ratios * ratios)).astype(np.int32)
        return CutCounts(
            bounds=bounds_of(found, coarse.grid.cells),
            found=int(np.count_nonzero(found)),
            inner=int(np.count_nonzero(inner)),
            overruled=int(np.count_nonzero(found != (unary > 0))),
            borders=softness.size,
            softness=int(softness.sum()),
            edges=edges,
        )

    def add_mask(self, log_odds: Array, nats: float, extra: float = 0) -> None:
        """Favour the LIKELY cells and oppose the rest, with a blur of one cell.

        The LIKELY cells alone get `extra` too, or a third of it on their outline.
        """
        units, more = round(nats * LOG_ODDS_UNITS), round(extra * LOG_ODDS_UNITS)
        likely = count_near(self._has(Mark.LIKELY))
        log_odds += 2 * units * likely // 27 - units
        log_odds += more * self._has(Mark.LIKELY) * (2 * likely - 27).clip(min=9) // 27

    def add_centre_prior(self, log_odds: Array, nats: float) -> None:
        """Favour the cells that are geodesically nearer to the box's core than to its outside.

        Those that the sum favours become LIKELY, and the others UNLIKELY.
        """
        core, outside = self._distances[To.OBJECT], self._distances[To.BACKGROUND]
        lead = (outside - core).astype(_f32) / (outside + core + 1).astype(_f32)
        log_odds += to_log_odds(((lead + weights.CENTRE_BIAS) * weights.CENTRE_SLOPE).clip(-1, 1), nats)
        self._set_likely(log_odds > 0, log_odds <= 0)

    def mark_prior(self, prior: Prior, probabilities: Array, number: int) -> Array:
        """Set IN_PRIOR, NOT_IN_PRIOR, LIKELY and UNLIKELY. Returns the prior's certainty, from 0 to 255."""
        grid, marks, middles = self._coarse.grid, self._coarse.marks, self._coarse.middle_index
        is_object = prior.labels[grid.window.slices] == number
        marks[any_in_cells(is_object, grid)] |= Mark.IN_PRIOR
        marks[any_in_cells(~is_object, grid)] |= Mark.NOT_IN_PRIOR
        likely = prior.labels[middles] == number
        self._set_likely(likely, ~likely)
        levels = 255 * likely if probabilities is None else probabilities[middles].astype(int)
        return abs(2 * levels - 255)

    def start_from_prior(self, certainty: Array, band: int) -> Array:
        """The log-odds rise over `band`, or over less in a thin object. It also sets ADDS and REMOVES."""
        depths, gaps = np.minimum(self._distances[[To.BACKGROUND, To.OBJECT]], band).astype(_f32)
        side, marks = depths / max(depths.max(), 1) - gaps / _f32(band), self._coarse.marks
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


def _centrality(ellipse: Sequence[float], shape: tuple[int, ...]) -> Array:
    """For each cell: from 1 at the centre, through 0 on the outline."""
    places = np.indices(shape, _f32, sparse=True)[::-1]
    u, v, w = ((places[k] - _f32(ellipse[k])) * _f32(ellipse[k + 3]) for k in range(3))
    return np.maximum(1 - np.sqrt(u * u + v * v + w * w), -1)


def _mean(values: Array) -> int:
    """Rounded towards zero, as in C."""
    return math.trunc(int(values.sum(dtype=np.int64)) / max(values.size, 1))

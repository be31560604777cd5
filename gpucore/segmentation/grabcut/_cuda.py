"""Launches the kernels of kernels/segmentation/grabcut."""

from collections.abc import Sequence

import numpy as np

from gpucore.pixels import Region
from gpucore.runtime import Array, Device, KernelSource
from gpucore.segmentation.energy._unary import COMPONENTS, GAUSSIAN_FLOATS, LOG_ODDS_UNITS, RANGE
from gpucore.segmentation.features._coarse_image import CoarseImage, Selection
from gpucore.segmentation.features._cuda import BLOCK, BOUNDS_WORDS, features_struct, from_bounds
from gpucore.segmentation.grabcut import _weights as weights
from gpucore.segmentation.grabcut._outline import SOFTNESS_UNITS, CutCounts
from gpucore.segmentation.prompts._prior import Prior

_FIT = KernelSource.at("segmentation/grabcut/fit.cu")
_OUTLINE = KernelSource.at("segmentation/grabcut/outline.cu")
_SPATIAL_PRIOR = KernelSource.at("segmentation/grabcut/spatial_prior.cu")


class CudaCells:
    def __init__(self, device: Device, coarse: CoarseImage) -> None:
        self._device, self._coarse = device, coarse

    def fit_mixtures(
        self, sides: tuple[Selection, Selection], variance_floor: float, to_pixels: bool
    ) -> Array:
        coarse = self._coarse
        mixtures = self._device.xp.empty((2, len(coarse.means), COMPONENTS, GAUSSIAN_FLOATS), np.float32)
        cells = features_struct(coarse.middles) if to_pixels else coarse.means_struct, coarse.marks, sides
        floor = map(np.float64, (variance_floor, weights.FEW_SAMPLES))
        self._device.kernel(_FIT, "fit_mixtures").launch(2, BLOCK, *cells, *floor, mixtures)
        return mixtures

    def start_from_strokes(self, growth: float) -> Array:
        return self._new_plane("start_from_strokes", np.float32(weights.NEARER_STROKE), np.float32(growth))

    def start_from_box(
        self, ellipse: Sequence[float], core: Sequence[float], outside: int, at_centre: float
    ) -> Array:
        nats = map(np.float32, (at_centre, weights.NEAR_OUTSIDE_PENALTY))
        ellipses = (tuple(map(np.float32, one)) for one in (ellipse, core))
        return self._new_plane("start_from_box", *ellipses, outside, *nats)

    def keep_clearest(self, unary: Array, sure_unary: int) -> None:
        self._in_one_block("keep_clearest", unary, sure_unary)

    def spread_corrections(self, unary: Array, reach: int, bias: int) -> None:
        self._over_cells("spread_corrections", reach, bias, unary)

    def measure_cut(self, mask: Array, unary: Array) -> CutCounts:
        coarse, words = (
            self._coarse,
            self._device.xp.zeros(BOUNDS_WORDS + len(CutCounts._fields) - 1, np.int32),
        )
        steps = coarse.steps, coarse.total_step, *map(np.float32, (coarse.grid.cells.edges, SOFTNESS_UNITS))
        kernel = self._device.kernel(_OUTLINE, "measure_cut")
        kernel.launch_over(mask.size, coarse.struct, mask, unary, *steps, words)
        counts = words.get().tolist()  # The host waits here.
        return CutCounts(from_bounds(counts[:BOUNDS_WORDS]), *counts[BOUNDS_WORDS:])

    def add_mask(self, log_odds: Array, nats: float, extra: float = 0) -> None:
        self._over_cells("add_mask", round(nats * LOG_ODDS_UNITS), round(extra * LOG_ODDS_UNITS), log_odds)

    def add_centre_prior(self, log_odds: Array, nats: float) -> None:
        shares = map(np.float32, (weights.CENTRE_BIAS, weights.CENTRE_SLOPE))
        self._over_cells("add_centre_prior", *shares, np.float32(nats), log_odds)

    def mark_prior(self, prior: Prior, probabilities: Array, number: int) -> Array:
        labels = prior.labels, Region.of_shape(prior.labels.shape)
        return self._new_plane("mark_prior", labels, probabilities, number)

    def start_from_prior(self, certainty: Array, band: int) -> Array:
        self._in_one_block("start_from_prior", np.float32(weights.PRIOR), band, certainty)
        return certainty  # The kernel has turned it into the log-odds.

    def overrule_prior(self, log_odds: Array) -> None:
        self._over_cells("overrule_prior", round(weights.PRIOR * LOG_ODDS_UNITS), RANGE, log_odds)

    def _over_cells(self, name: str, *arguments: object) -> None:
        kernel = self._device.kernel(_SPATIAL_PRIOR, name)
        kernel.launch_over(self._coarse.marks.size, self._coarse.struct, *arguments)

    def _in_one_block(self, name: str, *arguments: object) -> None:
        self._device.kernel(_SPATIAL_PRIOR, name).launch(1, BLOCK, self._coarse.struct, *arguments)

    def _new_plane(self, name: str, *arguments: object) -> Array:
        plane = self._device.xp.empty(self._coarse.marks.shape, np.int16)
        self._over_cells(name, *arguments, plane)
        return plane

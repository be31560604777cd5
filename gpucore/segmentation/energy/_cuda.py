"""Launches the kernels of kernels/segmentation/energy."""

import math
from functools import lru_cache, partial

import numpy as np

from gpucore.pixels import Region
from gpucore.runtime import Array, Device, KernelSource
from gpucore.segmentation.energy._pairwise import TEXTURE_RADIUS, PairwiseTerm
from gpucore.segmentation.energy._unary import RANGE, DataTerm, ReadBounds, UnaryTerm
from gpucore.segmentation.energy._weights import LEAST_BORDER_SHARE, STROKE_INFLUENCE
from gpucore.segmentation.features._coarse_image import CoarseImage
from gpucore.segmentation.features._cuda import BOUNDS_WORDS, features_struct, from_bounds, grid_struct
from gpucore.segmentation.features._planes import Labeling, Patch

_MOST_DIRECTIONS = 26


class CudaTerms:
    def __init__(self, device: Device, features: Array) -> None:
        self._device, self._xp = device, device.xp
        self._unary = partial(device.kernel, KernelSource.at("segmentation/energy/unary.cu"))
        self._pairwise = partial(device.kernel, KernelSource.at("segmentation/energy/pairwise.cu"))
        self._image = device.pack(*features_struct(features))
        self._total_contrast = self._xp.zeros(1, np.int64)
        pixels = math.prod(features.shape[1:-1])
        self._pairwise("sum_contrast").launch_over(pixels, self._image, self._total_contrast)

    def write_unary(self, labeling: Labeling, number: int, term: UnaryTerm, area: Region, out: Patch) -> None:
        given = self._image, labeling, number, _unary_struct(term)
        self._unary("write_unary").launch_over(area.cells, *given, area, out)

    def write_pairwise(
        self, labeling: Labeling, number: int, term: PairwiseTerm, earlier: Patch, residuals: Patch
    ) -> Array:
        bias = self._xp.empty(residuals.region.shape, np.int32)
        beta = self._total_contrast, np.float64(labeling.frame.edges), np.float32(term.least_beta)
        given = self._image, labeling, number, _pairwise_struct(self._device, term), beta
        self._pairwise("write_pairwise").launch_over(bias.size, *given, earlier, residuals, bias)
        return bias

    def coarse_unary(self, coarse: CoarseImage, term: UnaryTerm) -> Array:
        values = self._xp.empty(coarse.marks.shape, np.int32)
        given = coarse.means_struct, coarse.marks, _unary_struct(term)
        self._unary("write_coarse_unary").launch_over(values.size, *given, values)
        return values

    def write_coarse_pairwise(
        self, coarse: CoarseImage, term: PairwiseTerm, most_step: float, residuals: Array
    ) -> None:
        given = coarse.means_struct, coarse.steps, coarse.total_step, _pairwise_struct(self._device, term)
        scales = TEXTURE_RADIUS, np.float32(max(coarse.grid.cells.edges, 1)), np.float32(most_step)
        self._pairwise("write_coarse_pairwise").launch_over(coarse.marks.size, *given, *scales, residuals)

    def add_stroke_influence(
        self, coarse: CoarseImage, log_odds: Array, fitted: Array | None, out: Array
    ) -> tuple[Array, ReadBounds]:
        influence = np.float32(STROKE_INFLUENCE), RANGE, int(fitted is not None)
        fitted = self._xp.empty(out.shape, np.int16) if fitted is None else fitted
        bounds = self._xp.zeros((2, BOUNDS_WORDS), np.int32)
        given = coarse.struct, influence, log_odds, fitted
        self._unary("add_stroke_influence").launch_over(out.size, *given, out, bounds)
        return fitted, lambda: [*map(from_bounds, bounds.get().tolist())]  # The host waits in that call.


def _unary_struct(term: UnaryTerm) -> tuple[object, ...]:
    mixtures, most_costs, most_log_odds, weight = term.data_term or DataTerm(None, (0, 0), 0, 0)
    data = mixtures, *map(np.float32, (*most_costs, most_log_odds, weight))
    return term.region, grid_struct(term.grid), term.spatial_prior, data, np.float32(term.units_per_nat)


@lru_cache(maxsize=16)
def _pairwise_struct(device: Device, term: PairwiseTerm) -> tuple[object, ...]:
    unused = [(0, 0, 0, 0)] * (_MOST_DIRECTIONS - len(term.directions))
    return device.pack(*term.directions, *unused, len(term.directions), np.float32(LEAST_BORDER_SHARE))

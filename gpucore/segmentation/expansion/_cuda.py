"""Launches the kernels of kernels/segmentation/expansion."""

from functools import partial

import numpy as np

from gpucore.pixels import Region
from gpucore.runtime import Array, Device, KernelSource
from gpucore.segmentation.energy._unary import UnaryTerm
from gpucore.segmentation.features._cuda import BOUNDS_WORDS, from_bounds, grid_struct, keep_supported
from gpucore.segmentation.features._planes import Labeling, Patch


class CudaMoves:
    def __init__(self, device: Device) -> None:
        self._device, self._xp = device, device.xp
        self._move = partial(device.kernel, KernelSource.at("segmentation/expansion/move.cu"))
        self._islands = partial(device.kernel, KernelSource.at("segmentation/expansion/islands.cu"))

    def terminals(self, labeling: Labeling, number: int, unary: Patch, bias: Array, area: Region) -> Array:
        values = self._xp.empty(area.shape, np.int32)
        self._move("write_terminals").launch_over(area.cells, labeling, number, unary, bias, (values, area))
        return values

    def apply_cut(
        self, labeling: Labeling, number: int, unary: Patch, mask: Array
    ) -> tuple[Region | None, bool]:
        change = self._xp.zeros(BOUNDS_WORDS + 1, np.int32)
        self._move("apply_cut").launch_over(mask.size, labeling, number, unary, mask, change)
        *bounds, took_from_others = change.get().tolist()  # The host waits here.
        return from_bounds(bounds), bool(took_from_others)

    def veto_islands(
        self,
        labeling: Labeling,
        number: int,
        term: UnaryTerm,
        log_odds: Array,
        prior: Array,
        least_share: float,
    ) -> Region | None:
        count, spatial_prior = log_odds.size, term.spatial_prior
        coarse = self._device.pack(grid_struct(term.grid), self._xp.empty(count, np.uint8), None)
        mask, bounds = self._xp.empty(count, np.bool_), self._xp.zeros(BOUNDS_WORDS, np.int32)
        self._islands("reduce_object").launch_over(
            count, labeling, prior, number, coarse, spatial_prior, mask
        )
        keep_supported(self._device, coarse, mask, least_share)
        self._islands("veto_islands").launch_over(
            count, coarse, mask, term.veto, spatial_prior, log_odds, bounds
        )
        return from_bounds(bounds.get().tolist())  # The host waits here.

"""Launches the kernels of kernels/segmentation/corrections."""

from functools import partial

import numpy as np

from gpucore.pixels import Region
from gpucore.runtime import Array, Device, KernelSource
from gpucore.segmentation.corrections._way import Falloff, Reach, Way
from gpucore.segmentation.features._coarse_image import CoarseImage
from gpucore.segmentation.features._cuda import BOUNDS_WORDS, from_bounds, grid_struct
from gpucore.segmentation.features._planes import Labeling, Patch

_SOURCE = KernelSource.at("segmentation/corrections/one_way.cu")


class CudaOneWay:
    def __init__(self, device: Device, labeling: Labeling, way: Way) -> None:
        self._xp, self._kernel = device.xp, partial(device.kernel, _SOURCE)
        self._way = device.pack(labeling, way.number, int(way.adds))

    def mark_settled(self, coarse: CoarseImage) -> None:
        self._kernel("mark_settled").launch_over(coarse.marks.size, self._way, coarse.struct, coarse.steps)

    def mark_strokes(self, coarse: CoarseImage, cells: Region) -> None:
        self._kernel("mark_strokes").launch_over(cells.cells, self._way, coarse.struct, cells)

    def write_prior(
        self, coarse: CoarseImage, falloff: Falloff, spatial_prior: Array, reach: Array
    ) -> list[Region | None]:
        bounds = self._xp.zeros((2, BOUNDS_WORDS), np.int32)
        given = self._way, coarse.struct, falloff
        self._kernel("write_prior").launch_over(reach.size, *given, spatial_prior, reach, bounds)
        return [*map(from_bounds, bounds.get().tolist())]  # The host waits here.

    def terminals(self, reach: Reach, unary: Patch, bias: Array, area: Region) -> Array:
        values = self._xp.empty(area.shape, np.int32)
        given = self._way, grid_struct(reach.grid), reach.cells, unary, bias
        self._kernel("write_terminals").launch_over(area.cells, *given, (values, area))
        return values

    def apply_changes(self, mask: Patch, labels: Array) -> None:
        self._kernel("apply_changes").launch_over(mask.region.cells, self._way, mask, labels)

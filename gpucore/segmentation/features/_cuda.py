"""Launches the kernels of kernels/segmentation/features, and builds the structs that other steps share."""

from functools import partial

import numpy as np
from numpy.typing import DTypeLike

from gpucore.pixels import CHANNELS, Region
from gpucore.runtime import Array, Device, KernelSource
from gpucore.segmentation.features._coarse_grid import CoarseGrid
from gpucore.segmentation.features._coarse_image import STEP_UNITS, SWEEPS, CoarseImage, Geodesic, To
from gpucore.segmentation.features._planes import FEW_NUMBERS, Patch

BLOCK = 512  # the threads of a kernel that gives each task one block
BOUNDS_WORDS = 6  # the int32 in a kernel's `Bounds`
_PLANES = KernelSource.at("segmentation/features/planes.cu")
_COARSE = KernelSource.at("segmentation/features/coarse_image.cu")


class CudaPlanes:
    def __init__(self, device: Device, frame: Region) -> None:
        self._xp, self._frame, self._kernel = device.xp, frame, partial(device.kernel, _PLANES)

    def find_bounds(self, plane: Array, area: Region, highest: int) -> dict[int, Region]:
        listed = None if highest <= FEW_NUMBERS else self._xp.unique(plane[area.slices])
        values = range(-1, highest + 1) if listed is None else listed.get().tolist()  # The host may wait.
        bounds, table = self._xp.zeros((len(values), BOUNDS_WORDS), np.int32), (listed, len(values))
        self._kernel("find_bounds").launch_over(area.cells, (plane, self._frame), area, table, bounds)
        found = zip(values, map(from_bounds, bounds.get().tolist()), strict=True)  # The host waits here.
        return {value: region for value, region in found if region}

    def paste(self, source: Patch, plane: Array, area: Region) -> None:
        values = None if source.values is None else self._xp.ascontiguousarray(source.values)
        self._kernel("paste").launch_over(area.cells, (values, source.region), (plane, self._frame), area)

    def crop(self, plane: Array, area: Region, dtype: DTypeLike) -> Array:
        block = self._xp.empty(area.shape, dtype)
        self._kernel("crop").launch_over(area.cells, (plane, self._frame), area, block, block.itemsize)
        return block

    def copy_changes(self, source: Array, plane: Array, area: Region) -> Region | None:
        bounds = self._xp.zeros(BOUNDS_WORDS, np.int32)
        self._kernel("copy_changes").launch_over(area.cells, (source, self._frame), plane, area, bounds)
        return from_bounds(bounds.get().tolist())  # The host waits here.


class CudaCoarseImage(CoarseImage):
    def __init__(
        self, device: Device, features: Array, grid: CoarseGrid, inside: Region, with_texture: bool
    ) -> None:
        self._device, self.grid, self._kernel = device, grid, partial(device.kernel, _COARSE)
        self._frame = Region.of_shape(features.shape[1:-1])
        xp, shape, count = device.xp, grid.cells.shape, grid.cells.cells
        self.means, self.middles = xp.empty((2, len(features), *shape, CHANNELS), np.uint16)
        self.marks, self.distances = xp.empty(shape, np.uint8), xp.empty((len(To.ALL), *shape), np.int32)
        self.steps, self.total_step = xp.empty((3, *shape), np.int32), xp.zeros(1, np.int64)
        self.struct = device.pack(grid_struct(grid), self.marks, self.distances)
        self.means_struct = device.pack(*features_struct(self.means))
        given = features_struct(features), self.struct, inside, int(with_texture)
        self._kernel("reduce_image").launch_over(count, *given, self.means, self.middles)
        self._kernel("measure_steps").launch_over(count, self.means_struct, self.steps, self.total_step)

    def mark_strokes(self, strokes: Array, number: int, cells: Region) -> None:
        self._kernel("mark_strokes").launch_over(
            cells.cells, (strokes, self._frame), number, self.struct, cells
        )

    def measure(self, geodesics: list[Geodesic], most_step: float) -> None:
        table = [*geodesics, *geodesics[-1:] * (len(To.ALL) - len(geodesics))]
        scales = map(np.float32, (STEP_UNITS * self.grid.cells.edges, STEP_UNITS / most_step))
        self._kernel("measure_distances").launch(
            len(geodesics), BLOCK, self.struct, self.steps, self.total_step, (*table, SWEEPS, *scales)
        )

    def keep_supported(self, mask: Array, least_share: float) -> None:
        keep_supported(self._device, self.struct, mask, least_share)


def keep_supported(device: Device, coarse: object, mask: Array, least_share: float) -> None:
    scratch = device.xp.empty(2 * mask.size, np.int32)
    device.kernel(_COARSE, "keep_supported").launch(1, BLOCK, coarse, mask, np.float32(least_share), scratch)


def features_struct(features: Array) -> tuple[object, ...]:
    return features, len(features), Region.of_shape(features.shape[1:-1])


def grid_struct(grid: CoarseGrid) -> tuple[int, ...]:
    return *grid.window, *grid.factors[::-1], *grid.cells


def from_bounds(words: list[int]) -> Region | None:
    return Region(~words[0], ~words[1], ~words[2], *words[3:]) if words[0] else None

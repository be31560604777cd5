"""Launches the kernels of kernels/segmentation/features, and builds the structs that other steps share."""

from collections.abc import Sequence
from functools import cached_property, partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from gpucore.pixels import CHANNELS, Region, regions
from gpucore.pixels.regions import Regions
from gpucore.runtime import Array, Device, Kernel, KernelSource
from gpucore.segmentation.features._atlas import Atlas
from gpucore.segmentation.features._coarse_grid import CoarseGrid, CoarseGrids
from gpucore.segmentation.features._coarse_image import (
    SWEEPS,
    CoarseImage,
    Geodesic,
    Mark,
    To,
    geodesic_table,
)
from gpucore.segmentation.features._contrast_gain import MOST_SPAN, TAIL_PERCENT
from gpucore.segmentation.features._planes import Patch, has_few_numbers
from gpucore.segmentation.features._tables import launch_over_rows, table

BLOCK = 512  # the threads of a kernel that gives each task one block
BOUNDS_WORDS = 6  # the int32 in a kernel's `Bounds`
_PLANES = KernelSource.at("segmentation/features/planes.cu")
_COARSE = KernelSource.at("segmentation/features/coarse_image.cu")


class CudaPlanes:
    def __init__(self, device: Device, frame: Region) -> None:
        self._device, self._xp, self._frame = device, device.xp, frame
        self._kernel = partial(device.kernel, _PLANES)

    def find_bounds(self, plane: Array, area: Region, highest: int) -> dict[int, Region]:
        listed = None if has_few_numbers(area, highest) else self._xp.unique(plane[area.slices])
        values = np.arange(-1, highest + 1) if listed is None else listed.get()  # The host may wait.
        bounds, known = self._xp.zeros((len(values), BOUNDS_WORDS), np.int32), (listed, len(values))
        self._kernel("find_bounds").launch_over(area.cells, (plane, self._frame), area, known, bounds)
        ends = read_bounds(bounds)
        found = regions.exist(ends)
        return dict(zip(values[found].tolist(), map(Region._make, ends[found].tolist()), strict=True))

    def cells_with(self, plane: Array, value: int, grid: CoarseGrid) -> NDArray[np.bool_]:
        grids, marks = CoarseGrids.of({value: grid}), self._xp.zeros(grid.cells.shape, np.uint8)
        given = marks_alone(self._device, grids, marks), (plane, self._frame), grid.window
        launch_over_cells(self._device, self._device.kernel(_COARSE, "mark_strokes"), grids, *given)
        return np.asarray(marks.get() & Mark.OWN != 0)  # The host waits here.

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
        self, device: Device, features: Array, grids: CoarseGrids, insides: Regions, with_texture: bool
    ) -> None:
        self._device, self.grids, self._kernel = device, grids, partial(device.kernel, _COARSE)
        self._frame = Region.of_shape(features.shape[1:-1])
        xp, shape = device.xp, grids.shape
        self.means, self.middles = (xp.empty((len(features), *shape, CHANNELS), np.uint16) for _ in range(2))
        self.marks, self.distances = xp.empty(shape, np.uint8), xp.empty((len(To.ALL), *shape), np.int32)
        self.steps, self.total_steps = xp.empty((3, *shape), np.int32), xp.zeros(len(grids), np.int64)
        arrays = self.marks, self.distances, self.steps, self.total_steps, self.means, self.middles
        self.batch = table(device, grids.rows, *arrays, len(features))
        given = features_struct(features), table(device, insides.astype(np.int32)), int(with_texture)
        self._over_cells("reduce_image", *given)
        self._over_cells("measure_steps")

    @cached_property
    def struct(self) -> object:
        return self._device.pack(grid_struct(self.grid), self.marks, self.distances)

    def mark_strokes(self, strokes: Array, area: Region) -> None:
        self._over_cells("mark_strokes", (strokes, self._frame), area)

    def measure(self, geodesics: Sequence[Geodesic], most_steps: ArrayLike) -> None:
        count = len(self.grids)
        rows = table(self._device, geodesic_table(count, geodesics, most_steps))
        self._kernel("measure_distances").launch(count * len(geodesics), BLOCK, self.batch, rows, SWEEPS)

    def measure_spread(self, areas: Regions, channels: int) -> NDArray[Any]:
        spreads = self._device.xp.empty((len(areas), channels, 2), np.int32)
        given = self.batch, table(self._device, areas.astype(np.int32)), TAIL_PERCENT, MOST_SPAN
        self._kernel("measure_spread").launch(len(areas) * channels, BLOCK, *given, spreads)
        return np.asarray(spreads.get())  # The host waits here.

    def keep_supported(self, mask: Array, least_share: float) -> None:
        keep_supported(self._device, self.batch, mask, np.full(len(self.grids), least_share, np.float32))

    def _over_cells(self, name: str, *arguments: object) -> None:
        launch_over_cells(self._device, self._kernel(name), self.grids, self.batch, *arguments)


def marks_alone(device: Device, grids: CoarseGrids, marks: Array) -> object:
    """A kernel's `CoarseImages` with no other array."""
    return table(device, grids.rows, marks, *[None] * 5, 0)


def launch_over_cells(device: Device, kernel: Kernel, grids: CoarseGrids, *arguments: object) -> None:
    launch_over_rows(device, kernel, len(grids), grids.largest, *arguments)


def launch_over_pieces(
    device: Device, kernel: Kernel, atlas: Atlas, *arguments: object, most: int = 2**31
) -> None:
    """The kernel takes the pieces first, and covers no more than `most` cells of any."""
    pieces = table(device, atlas.pieces)
    launch_over_rows(device, kernel, len(atlas.pieces), min(atlas.largest, most), pieces, *arguments)


def keep_supported(device: Device, batch: object, mask: Array, least_shares: NDArray[np.float32]) -> None:
    given = batch, mask, table(device, least_shares), device.xp.empty(2 * mask.size, np.int32)
    device.kernel(_COARSE, "keep_supported").launch(len(least_shares), BLOCK, *given)


def features_struct(features: Array) -> tuple[object, ...]:
    return features, len(features), Region.of_shape(features.shape[1:-1])


def grid_struct(grid: CoarseGrid) -> tuple[int, ...]:
    return *grid.window, *grid.factors[::-1], *grid.cells


def from_bounds(words: list[int]) -> Region | None:
    return Region(~words[0], ~words[1], ~words[2], *words[3:]) if words[0] else None


def read_bounds(words: Array) -> Regions:
    """From a row on the device for each `Bounds`. The host waits here. Further columns stay as they are."""
    ends = words.get().astype(np.int64)
    ends[..., :3] = ~ends[..., :3] & regions.NOWHERE.x0
    return np.asarray(ends)

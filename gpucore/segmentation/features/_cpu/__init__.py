"""The operations of kernels/segmentation/features, in NumPy and Numba."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from gpucore.pixels import CHANNELS, Region, bounds_of, regions
from gpucore.pixels.regions import Regions
from gpucore.runtime import Array
from gpucore.segmentation.features._coarse_grid import CoarseGrid, CoarseGrids
from gpucore.segmentation.features._coarse_image import FAR, CoarseImage, Geodesic, Mark, To, geodesic_table
from gpucore.segmentation.features._cpu import loops
from gpucore.segmentation.features._planes import Patch, has_few_numbers


class CpuPlanes:
    """Operations on the int32 planes of object numbers that cover the image: strokes, priors and labels."""

    def find_bounds(self, plane: Array, area: Region, highest: int) -> dict[int, Region]:
        """The bounding box of each value but 0 in `area`. The values are from -1 to `highest`."""
        is_few = has_few_numbers(area, highest)
        values = np.arange(-1, highest + 1, dtype=np.int32) if is_few else np.unique(plane[area.slices])
        bounds = regions.nowhere(len(values))
        loops.find_bounds(plane, tuple(area), values, bounds)
        found = zip(values.tolist(), regions.listed(bounds), strict=True)
        return {value: region for value, region in found if region}

    def cells_with(self, plane: Array, value: int, grid: CoarseGrid) -> NDArray[np.bool_]:
        """Whether each cell holds a pixel with that value, on the host."""
        return np.asarray(any_in_cells(plane[grid.window.slices] == value, grid))

    def paste(self, source: Patch, plane: Array, area: Region) -> None:
        """Copy `area` of `source` into the plane. NO_PATCH clears it."""
        plane[area.slices] = 0 if source.values is None else source.values[area.slices_in(source.region)]

    def crop(self, plane: Array, area: Region, dtype: DTypeLike) -> Array:
        return plane[area.slices].astype(dtype)

    def copy_changes(self, source: Array, plane: Array, area: Region) -> Region | None:
        """Copy `area` from one plane to the other, and return the bounds of what differed."""
        changed = bounds_of(source[area.slices] != plane[area.slices], area)
        plane[area.slices] = source[area.slices]
        return changed


class CpuCoarseImage(CoarseImage):
    """Each plane of an array has the cells of all the objects."""

    def __init__(self, features: Array, grids: CoarseGrids, insides: Regions, with_texture: bool) -> None:
        self.grids, self._rows = grids, grids.rows
        self.means, self.middles = np.empty((2, len(features), *grids.shape, CHANNELS), np.uint16)
        self.marks, self.distances = (
            np.empty(grids.shape, np.uint8),
            np.empty((len(To.ALL), *grids.shape), np.int32),
        )
        cells = self.means.ravel(), self.middles.ravel(), self.marks.ravel()
        loops.reduce_image(self._rows, features, insides, with_texture, *cells)

    @cached_property
    def _steps(self) -> tuple[Array, Array]:
        """A prior needs none unless there are strokes."""
        steps, totals = np.zeros((3, *self.grids.shape), np.int32), np.empty(len(self.grids), np.int64)
        loops.measure_steps(
            self._rows, self.means.reshape(len(self.means), -1, CHANNELS), steps.ravel(), totals
        )
        return steps, totals

    steps, total_steps = property(lambda self: self._steps[0]), property(lambda self: self._steps[1])

    def steps_along_axes(self, row: int) -> list[Array]:
        """Views of one object's steps along z, y and x, each one cell short."""
        along_x, along_y, along_z = (self.grids.part(plane, row) for plane in self.steps)
        return [along_z[:-1], along_y[:, :-1], along_x[..., :-1]]

    @property
    def middle_index(self) -> tuple[Array, ...]:
        """Takes the middle pixels of the only object's cells from a plane."""
        axes = zip(self.grid.window.spans, self.grid.factors, strict=True)
        ends = ((np.arange(start, stop, factor), stop, factor) for (start, stop), factor in axes)
        return np.ix_(*((first + np.minimum(first + factor, stop)) // 2 for first, stop, factor in ends))

    def mark_strokes(self, strokes: Array, area: Region) -> None:
        self.mark_numbers(strokes, area, (Mark.OWN, Mark.OTHER, 0, 0, 0))

    def mark_numbers(self, plane: Array, area: Region, marks: tuple[int, int, int, int, int]) -> None:
        """Set `marks` anew, on the cells that hold a pixel of `area`.

        They are for any pixel with the object's number, with another, and with none; then for a middle pixel
        with its number, and without.
        """
        loops.mark_numbers(self._rows, plane, tuple(area), marks, self.marks.ravel())

    def measure(self, geodesics: Sequence[Geodesic], most_steps: ArrayLike) -> None:
        rows, costs = (
            geodesic_table(len(self.grids), geodesics, most_steps),
            np.empty(3 * self.grids.largest, np.int32),
        )
        for plane, (geodesic, distances) in enumerate(zip(geodesics, self.distances, strict=False)):
            own, marks = np.ascontiguousarray(rows[:, plane]), self.marks.ravel()
            if geodesic.rim_start == FAR and not self.has(int(np.bitwise_or.reduce(own[:, 0]))).any():
                distances.fill(FAR)
                continue
            steps, totals = self._steps if geodesic.color_weight else (costs[:0], self.grids.counts)
            scales = own.view(np.float32)[:, 7].copy()
            loops.measure_distances(
                self._rows, own, scales, marks, steps.ravel(), totals, costs, distances.ravel()
            )

    def measure_spread(self, areas: Regions, channels: int) -> NDArray[Any]:
        spreads, values = (
            np.empty((len(areas), channels, 2), np.int64),
            np.empty(self.grids.largest, np.uint16),
        )
        cells = self.middles.ravel(), self.marks.ravel()
        loops.measure_spread(self._rows, *cells, areas, values, np.empty(256, np.int64), spreads)
        return spreads

    def keep_supported(self, mask: Array, least_share: float) -> None:
        keep_supported(self.grids, self.marks, mask, np.full(len(self.grids), least_share, np.float32))

    def has(self, marks: int) -> Array:
        return self.marks & marks != 0

    def set_likely(self, likely: Array, unlikely: Array) -> None:
        self.marks &= ~np.uint8(Mark.LIKELY | Mark.UNLIKELY)
        self.marks |= likely * np.uint8(Mark.LIKELY) | unlikely * np.uint8(Mark.UNLIKELY)


def any_in_cells(pixels: Array, grid: CoarseGrid) -> Array:
    """For each of the cells that a Boolean array covers, whether any of its pixels is set."""
    # np.logical_or.reduceat gives the same, but takes up to forty times as long.
    for axis, factor in enumerate(grid.factors):
        cells = pixels[(slice(None),) * axis + (slice(None, None, factor),)].copy()
        for offset in range(1, factor):
            part = pixels[(slice(None),) * axis + (slice(offset, None, factor),)]
            cells[tuple(map(slice, part.shape))] |= part
        pixels = cells
    return pixels


def count_near(cells: Array) -> Array:
    """How many of the 3x3x3 cells round each are set. Beyond the sides, the nearest cell stands in."""
    near = np.pad(cells.astype(np.int32), 1, "edge")
    for _ in range(3):
        near = np.moveaxis(near[:-2] + near[1:-1] + near[2:], 0, -1)
    return near


def keep_supported(grids: CoarseGrids, marks: Array, mask: Array, least_shares: NDArray[np.float32]) -> None:
    scratch = np.empty((2, grids.largest), np.int32)
    loops.keep_supported(grids.rows, mask.ravel().view(np.uint8), least_shares, *scratch, marks.ravel())

"""The operations of kernels/segmentation/features, in NumPy and Numba."""

import math
from functools import reduce

import numpy as np
from numba import njit
from numpy.typing import DTypeLike, NDArray
from scipy import ndimage

from gpucore.pixels import CHANNELS, FULL_SCALE, Region, bounds_of
from gpucore.runtime import Array
from gpucore.segmentation.features._coarse_grid import CoarseGrid
from gpucore.segmentation.features._coarse_image import (
    FAR,
    STEP_UNITS,
    SWEEPS,
    WALL,
    CoarseImage,
    Geodesic,
    Mark,
    To,
)
from gpucore.segmentation.features._planes import FEW_NUMBERS, Patch

_CONNECTED = ndimage.generate_binary_structure(3, 1)
_CONNECTED[1] = True  # Within a slice, corners touch too.


class CpuPlanes:
    """Operations on the int32 planes of object numbers that cover the image: strokes, priors and labels."""

    def find_bounds(self, plane: Array, area: Region, highest: int) -> dict[int, Region]:
        """The bounding box of each value but 0 in `area`. The values are from -1 to `highest`."""
        is_few = highest <= FEW_NUMBERS
        values = np.arange(-1, highest + 1, dtype=np.int32) if is_few else np.unique(plane[area.slices])
        bounds = np.tile([2**31] * 3 + [0] * 3, (len(values), 1))
        _find_bounds(plane, tuple(area), values, bounds)
        found = zip(values.tolist(), bounds.tolist(), strict=True)
        return {value: Region(*ends) for value, ends in found if ends[-1]}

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
    def __init__(self, features: Array, grid: CoarseGrid, inside: Region, with_texture: bool) -> None:
        self.grid, shape = grid, grid.cells.shape
        axes = list(zip(grid.window.slices, grid.factors, strict=True))
        starts = [np.arange(span.start, span.stop, factor) for span, factor in axes]
        sizes = [np.diff(first, append=span.stop) for first, (span, _) in zip(starts, axes, strict=True)]
        self.middle_index = np.ix_(*(first + size // 2 for first, size in zip(starts, sizes, strict=True)))
        sums, squares = np.zeros((len(features), *shape, CHANNELS), np.int64), np.zeros(shape, np.int64)
        _sum_cells(features, tuple(grid.window), grid.factors, sums, squares)
        counts = reduce(np.multiply.outer, sizes)
        means = sums // counts[..., None]
        if with_texture:
            squares -= (means * (2 * sums - counts[..., None] * means)).sum((0, -1))
            means[-1, ..., -1] = np.sqrt(squares // counts).clip(max=FULL_SCALE)
        self.means, self.middles = means.astype(np.uint16), features[:, *self.middle_index]
        self.marks = np.full(shape, Mark.OUTSIDE, np.uint8)
        self.marks[inside.slices] = 0
        self.marks[:, [0, -1]] |= Mark.RIM
        self.marks[:, :, [0, -1]] |= Mark.RIM
        squared_steps = ((np.diff(means, axis=1 + axis) ** 2).sum((0, -1)) for axis in range(3))
        self.steps = [np.sqrt(squared).astype(np.int32) for squared in squared_steps]
        self.total_step = max(sum(int(steps.sum()) for steps in self.steps), 1)
        self.distances = np.empty((len(To.ALL), *shape), np.int32)

    def mark_strokes(self, strokes: Array, number: int, cells: Region) -> None:
        part, marks = strokes[self.grid.pixels_under(cells).slices], self.marks[cells.slices]
        marks &= ~np.uint8(Mark.OWN | Mark.OTHER)
        marks[any_in_cells(part == number, self.grid)] |= Mark.OWN
        marks[any_in_cells((part != number) & (part != 0), self.grid)] |= Mark.OTHER

    def measure(self, geodesics: list[Geodesic], most_step: float) -> None:
        by_mean = np.float32(STEP_UNITS * self.grid.cells.edges) / np.float32(self.total_step)
        for geodesic, distances in zip(geodesics, self.distances, strict=False):
            distances[...] = np.where(self.has(Mark.RIM), geodesic.rim_start, FAR)
            distances[self.has(geodesic.seeds)] = 0
            if distances.min() == FAR:
                continue
            scale = max(by_mean, np.float32(STEP_UNITS / most_step)) * geodesic.color_weight
            colors = [(steps.astype(np.float32) * scale).astype(np.int32) for steps in self.steps]
            for axis in (2, 1, 0) * SWEEPS:
                lines = math.prod(distances.shape[:axis]), -1, math.prod(distances.shape[axis + 1 :])
                costs = np.maximum(colors[axis] + geodesic.lengths[2 - axis], geodesic.least_step)
                costs[self.steps[axis] == WALL] = FAR
                _sweep(distances.reshape(lines), costs.reshape(lines))

    def keep_supported(self, mask: Array, least_share: float) -> None:
        if mask.any() and not mask.all():
            is_kept = supported(mask, self.has(Mark.OWN), least_share)
            self.set_likely(is_kept, ~is_kept)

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


def supported(mask: Array, support: Array, least_share: float) -> Array:
    """The components of `mask` that meet `support`, or exceed that share of the largest one."""
    components = ndimage.label(mask, _CONNECTED)[0]
    sizes = np.bincount(components[mask], minlength=1).astype(np.float32)
    is_kept = sizes > least_share * sizes.max()
    is_kept[components[mask & support]] = True
    return is_kept[components]


@njit(cache=True, nogil=True)
def _find_bounds(
    plane: NDArray[np.int32], area: tuple[int, ...], values: NDArray[np.int32], bounds: NDArray[np.int64]
) -> None:
    last, row = 0, 0
    for z in range(area[2], area[5]):
        for y in range(area[1], area[4]):
            for x in range(area[0], area[3]):
                if plane[z, y, x] == 0:
                    continue
                if plane[z, y, x] != last:
                    last, row = plane[z, y, x], int(np.searchsorted(values, plane[z, y, x]))
                bounds[row, 0], bounds[row, 3] = min(bounds[row, 0], x), max(bounds[row, 3], x + 1)
                bounds[row, 1], bounds[row, 4] = min(bounds[row, 1], y), max(bounds[row, 4], y + 1)
                bounds[row, 2], bounds[row, 5] = min(bounds[row, 2], z), z + 1


@njit(cache=True, nogil=True)
def _sum_cells(
    features: Array, window: tuple[int, ...], factors: tuple[int, ...], sums: Array, squares: Array
) -> None:
    x0, y0, z0, x1, y1, z1 = window
    for group in range(len(features)):
        for z in range(z0, z1):
            for y in range(y0, y1):
                row = features[group, z, y]
                layer, line = (z - z0) // factors[0], (y - y0) // factors[1]
                totals = sums[group, layer, line]
                for cell in range(len(totals)):
                    power = np.int64(0)
                    for x in range(x0 + cell * factors[2], min(x0 + (cell + 1) * factors[2], x1)):
                        for i in range(CHANNELS):
                            totals[cell, i] += row[x, i]
                            power += np.int64(row[x, i]) ** 2
                    squares[layer, line, cell] += power


@njit(cache=True, nogil=True)
def _sweep(distances: NDArray[np.int32], costs: NDArray[np.int32]) -> None:
    """Relax the distances forwards and then backwards along the middle axis."""
    before, length, after = distances.shape
    for i in range(before):
        for j in range(length - 1):
            for k in range(after):
                distances[i, j + 1, k] = min(distances[i, j + 1, k], distances[i, j, k] + costs[i, j, k])
        for j in range(length - 2, -1, -1):
            for k in range(after):
                distances[i, j, k] = min(distances[i, j, k], distances[i, j + 1, k] + costs[i, j, k])

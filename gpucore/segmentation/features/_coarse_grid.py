"""Windows of the image, divided into cells of several pixels."""

import math
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gpucore.pixels import Region, regions
from gpucore.pixels.regions import Regions
from gpucore.runtime import Array
from gpucore.segmentation.features._pixel_grid import PixelGrid


class CoarseGrid(NamedTuple):
    window: Region
    factors: tuple[int, ...]  # the pixels in a cell, along z, y and x. The last cells may hold fewer.

    @classmethod
    def choose(cls, grid: PixelGrid, window: Region, cells: int) -> "CoarseGrid":
        """About `cells` cells, as near to cubes as the spacing and the window allow."""
        axes, side = [*zip(window.shape, grid.spacing, strict=True)], 1.0
        for _ in range(16):
            excess = math.prod(max(1, size / max(1, side / step)) for size, step in axes) / cells
            if excess < 1.01:
                break
            side *= excess ** (1 / len(grid.shape))
        return cls(window, tuple(max(1, min(round(side / step), size)) for size, step in axes))

    @property
    def cells(self) -> Region:
        sizes = zip(self.window.shape, self.factors, strict=True)
        return Region.of_shape([-(-size // factor) for size, factor in sizes])

    def cell_sides(self, grid: PixelGrid) -> list[float]:
        """A cell's lengths along z, y and x. A picture's z is the same as its y."""
        sides = [f * step for f, step in zip(self.factors, grid.spacing, strict=True)]
        return sides if grid.is_volume else [sides[1], *sides[1:]]

    def middles(self, grid: PixelGrid) -> tuple[Array, ...]:
        """The cells' places along z, y and x, as lengths from the first pixel's middle. They broadcast."""
        axes = zip(self.window.spans, self.factors, grid.spacing, strict=True)
        return np.ix_(*((np.arange(*span, f) + (f - 1) / 2) * step for span, f, step in axes))

    def in_cells(self, area: Region) -> list[float]:
        """The six ends of a region of pixels, measured in cells."""
        return [(end - self.window[k % 3]) / self.factors[2 - k % 3] for k, end in enumerate(area)]

    def cells_over(self, area: Region) -> Region:
        """The cells that hold any pixel of `area`."""
        ends = self.in_cells(area)
        return Region(*map(math.floor, ends[:3]), *map(math.ceil, ends[3:])).clipped(self.cells)

    def cells_within(self, area: Region) -> Region:
        """The cells that lie mostly inside `area`, and one at least."""
        over = self.cells_over(area)
        ends = [math.floor(end + 0.5) for end in self.in_cells(area)]
        ends[3:] = (over[k] if area[k] == self.window[k] else ends[k] for k in range(3, 6))
        return Region(*ends).clipped(over).joined(over.centre)

    def pixels_under(self, cells: Region, margin: int = 0) -> Region:
        """With a `margin` of one cell, these are all the pixels that are interpolated from `cells`."""
        grown = enumerate(cells.grown(margin, margin, margin))
        ends = (self.window[k % 3] + end * self.factors[2 - k % 3] for k, end in grown)
        return Region(*ends).clipped(self.window)


class CoarseGrids:
    """The grids of a batch of objects.

    An array over them has `shape`: the cells of each grid in turn, or for one object, the axes of its grid.
    """

    def __init__(self, numbers: NDArray[np.int64], windows: Regions, factors: NDArray[np.int64]) -> None:
        """`factors`, like `sizes`, are along x, y and z."""
        self.numbers, self.windows, self.factors = numbers, windows, factors
        self.sizes = -((windows[:, :3] - windows[:, 3:]) // factors)
        self.counts = self.sizes.prod(axis=1)
        self.starts = self.counts.cumsum() - self.counts
        self.total, self.largest = int(self.starts[-1] + self.counts[-1]), int(self.counts.max())
        self.shape = tuple(self.sizes[0, ::-1].tolist()) if len(numbers) == 1 else (self.total,)
        self.cells = np.concatenate([0 * factors, self.sizes], axis=1)
        columns = windows, factors, self.cells, numbers[:, None], self.starts[:, None]
        self.rows = np.concatenate(columns, axis=1, dtype=np.int32)  # a kernel's `GridRow`

    @classmethod
    def of(cls, grids: Mapping[int, CoarseGrid]) -> "CoarseGrids":
        rows = np.array([(k, *window, *factors[::-1]) for k, (window, factors) in grids.items()], np.int64)
        return cls(rows[:, 0], rows[:, 1:7], rows[:, 7:])

    @classmethod
    def choose(
        cls, grid: PixelGrid, numbers: NDArray[np.int64], windows: Regions, cells: list[int]
    ) -> "CoarseGrids":
        factors = np.ones((len(numbers), 3), np.int64)
        for row in np.flatnonzero(regions.cells(windows) > cells):
            factors[row] = CoarseGrid.choose(grid, Region(*windows[row].tolist()), cells[row]).factors[::-1]
        return cls(numbers, windows, factors)

    def only(self, rows: NDArray[np.intp]) -> "CoarseGrids":
        """`rows` rise."""
        if len(rows) == len(self):
            return self
        return CoarseGrids(self.numbers[rows], self.windows[rows], self.factors[rows])

    def __len__(self) -> int:
        return len(self.numbers)

    def __getitem__(self, row: int) -> CoarseGrid:
        ends = self.rows[row].tolist()
        return CoarseGrid(Region(*ends[:6]), tuple(ends[8:5:-1]))

    def __iter__(self) -> Iterator[CoarseGrid]:
        return map(self.__getitem__, range(len(self)))

    def part(self, array: Array, row: int) -> Array:
        """A view of one object's cells, with its grid's axes."""
        *sizes, _, start = self.rows[row, -5:].tolist()
        return array.reshape(-1)[start : start + math.prod(sizes)].reshape(sizes[::-1])

    def spread(self, values: NDArray[Any]) -> Any:
        """Each object's value for each of its cells, or what broadcasts to that."""
        return values[0] if len(self) == 1 else np.repeat(values, self.counts)

    def cell_sides(self, grid: PixelGrid) -> NDArray[np.float64]:
        """Along x, y and z. A picture's z is the same as its y."""
        sides = self.factors * np.array(grid.spacing[::-1])
        return np.asarray(sides if grid.is_volume else sides[:, (0, 1, 1)])

    def pixels_under(self, cells: Regions, margin: int) -> Regions:
        near, far = (
            self.windows[:, :3] + ends * self.factors
            for ends in (cells[:, :3] - margin, cells[:, 3:] + margin)
        )
        return regions.clipped(np.concatenate([near, far], axis=1), self.windows)

"""A window of the image, divided into cells of several pixels."""

import math
from typing import NamedTuple

import numpy as np

from gpucore.pixels import Region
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

"""How a sketch's cells cover the pixels."""

import math
from typing import NamedTuple

from gpucore.pixels import Region
from gpucore.segmentation._grid import PixelGrid


class Layout(NamedTuple):
    window: Region
    factors: tuple[int, ...]  # the pixels in a cell, along z, y and x

    @classmethod
    def choose(cls, grid: PixelGrid, window: Region, cells: int) -> "Layout":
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
        return Region.of_shape(
            [-(-size // f) for size, f in zip(self.window.shape, self.factors, strict=True)]
        )

    def cell_sides(self, grid: PixelGrid) -> list[float]:
        """Along z, y and x. A picture's z is as its y."""
        sides = [f * step for f, step in zip(self.factors, grid.spacing, strict=True)]
        return sides if grid.is_volume else [sides[1], *sides[1:]]

    def in_cells(self, area: Region) -> list[float]:
        """Its six ends, as positions among the cells."""
        return [(end - self.window[k % 3]) / self.factors[2 - k % 3] for k, end in enumerate(area)]

    def cells_over(self, area: Region) -> Region:
        ends = self.in_cells(area)
        return Region(*map(math.floor, ends[:3]), *map(math.ceil, ends[3:])).clipped(self.cells)

    def cells_within(self, area: Region) -> Region:
        """Those that lie in it for the most part, and one at least."""
        over = self.cells_over(area)
        ends = [math.floor(end + 0.5) for end in self.in_cells(area)]
        ends[3:] = (over[k] if area[k] == self.window[k] else ends[k] for k in range(3, 6))
        return Region(*ends).clipped(over).joined(over.centre)

    def pixels_under(self, cells: Region) -> Region:
        ends = (self.window[k % 3] + end * self.factors[2 - k % 3] for k, end in enumerate(cells))
        return Region(*ends).clipped(self.window)

"""The pairwise term: what it costs to give two neighbouring pixels different labels."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from gpucore.graphs._grid import NEIGHBOURHOODS
from gpucore.segmentation.energy._unary import UNITS_PER_NAT
from gpucore.segmentation.energy._weights import FLAT_BORDER, SURFACE_SHARE
from gpucore.segmentation.features._image import UNCAPPED
from gpucore.segmentation.features._pixel_grid import PixelGrid

CONTRAST_SHIFT = 4  # low bits dropped from each contrast, so that their sum cannot wrap
TEXTURE_RADIUS = 3  # in cells. On a coarse grid, beta also depends on the colour steps this near.
_PLANE_NEIGHBOURS = 8
_LATTICE_RADII = {2: 60, 3: 16}  # by axes: enough points to measure angles to a percent or two


class PairwiseTerm(NamedTuple):
    """As in GrabCut, a direction's capacity times about exp(-beta * the squared colour difference).

    Beta is the inverse of the mean squared difference. Capacities are even, since a move may halve them.
    """

    directions: tuple[tuple[int, ...], ...]  # (x, y, z, half the capacity between equal pixels)
    least_betas: tuple[float, ...]  # one for all the objects of a move, or one for each

    @property
    def spans_slices(self) -> bool:
        return len(self.directions) != _PLANE_NEIGHBOURS

    @classmethod
    def choose(
        cls, grid: PixelGrid, smoothness: float, connectivity: int = 6, most_contrast: float = UNCAPPED
    ) -> "PairwiseTerm":
        steps = NEIGHBOURHOODS[connectivity if grid.is_volume else _PLANE_NEIGHBOURS]
        half = smoothness * FLAT_BORDER * (SURFACE_SHARE if grid.is_volume else 1) * UNITS_PER_NAT / 2
        shares = _shares_of_border(steps, grid.spacing[-len(grid.shape) :])
        directions = ((*(*step[::-1], 0)[:3], round(half * shares[k // 2])) for k, step in enumerate(steps))
        return cls(tuple(directions), (1 / most_contrast,))


@lru_cache(maxsize=256)
def _shares_of_border(steps: tuple[tuple[int, ...], ...], spacing: tuple[float, ...]) -> list[float]:
    """A weight for each pair of opposite steps, such that a cut costs its length or area in any direction.

    It is the angle that the step stands for, over its length (Boykov and Kolmogorov, "Computing geodesics and
    minimal surfaces via graph cuts", 2003). A border across the finest axis adds up to 1 a pixel.
    """
    forward, radius = np.array(steps[::2]), _LATTICE_RADII[len(spacing)]
    lengths = np.sqrt(((forward * spacing) ** 2).sum(1))
    points = np.indices([2 * radius + 1] * len(spacing)).reshape(len(spacing), -1).T - radius
    points = points[(points**2).sum(1) <= radius**2]
    alignment = np.abs((points[:, None] * (forward * spacing / lengths[:, None])).sum(2))
    is_nearest = np.isclose(alignment, alignment.max(1, keepdims=True))
    weights = (is_nearest / is_nearest.sum(1, keepdims=True)).sum(0) / lengths
    return list((weights / weights[forward[:, np.argmin(spacing)] != 0].sum()).tolist())

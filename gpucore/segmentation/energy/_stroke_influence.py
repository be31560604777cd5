"""Strokes raise or lower the spatial prior of the cells that are geodesically near them.

This is the only part of the energy that is computed again while a stroke is drawn.
"""

import numpy as np

from gpucore.pixels import Region
from gpucore.runtime import Array
from gpucore.segmentation.energy import _weights as weights
from gpucore.segmentation.energy._scene import Scene
from gpucore.segmentation.energy._unary import RANGE, ReadBounds
from gpucore.segmentation.features._coarse_grid import CoarseGrid
from gpucore.segmentation.features._coarse_image import STEP_UNITS, Geodesic, Mark
from gpucore.segmentation.features._image import FeatureScale


class StrokeInfluence:
    """For one object on one coarse grid. Mark the strokes, measure their distances, then `add_to`."""

    def __init__(self, scene: Scene, number: int, grid: CoarseGrid, scale: FeatureScale) -> None:
        self._scene, self._number, self.scale = scene, number, scale
        self.coarse = scene.image.reduced(grid, scene.prompts.boxes.get(number, grid.window))
        self.spatial_prior = scene.image.backend.xp.zeros(grid.cells.shape, np.int16)

    @property
    def most_step(self) -> float:
        """A cap on the mean colour step, for a faint object beside bright edges."""
        return self.scale.most_step

    def along_colors(self, seeds: int) -> Geodesic:
        """The distance in which every change of colour counts."""
        return Geodesic(seeds, (round(weights.STEP_LENGTH * STEP_UNITS),) * 3)

    def across_edges(self, seeds: int) -> Geodesic:
        """The distance in which edges count and noise does not."""
        least = RANGE / (weights.FLAT_RANGE_SHARE * max(self.coarse.grid.cells.shape))
        return Geodesic(seeds, (-round(weights.NOISE_STEP * STEP_UNITS),) * 3, least_step=round(least))

    def mark(self, area: Region) -> None:
        """Read the strokes in a region of pixels."""
        self.coarse.mark_strokes(self._scene.prompts.strokes, self._number, self.coarse.grid.cells_over(area))

    def measure(self, *more: Geodesic) -> None:
        """The distances `To.OWN` and `To.OTHER`. The same launch can fill the two planes after them."""
        self.coarse.measure([*map(self.along_colors, (Mark.OWN, Mark.OTHER)), *more], self.most_step)

    def add_to(self, log_odds: Array, fitted: Array = None) -> tuple[Array, ReadBounds]:
        """Make `spatial_prior` the sum of `log_odds` and the influence.

        `fitted` is each cell's nearness to the strokes that `log_odds` were fitted to. Strokes that come
        nearer than that count for more. By default it is that of the present strokes, and it is returned.
        """
        return self._scene.terms.add_stroke_influence(self.coarse, log_odds, fitted, self.spatial_prior)

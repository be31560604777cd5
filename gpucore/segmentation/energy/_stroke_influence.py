"""Strokes raise or lower the spatial prior of the cells that are geodesically near them.

This is the only part of the energy that is computed again while a stroke is drawn.
"""

from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike, NDArray

from gpucore.pixels import Region
from gpucore.runtime import Array
from gpucore.segmentation.energy import _weights as weights
from gpucore.segmentation.energy._scene import Scene
from gpucore.segmentation.energy._unary import RANGE, ReadBounds
from gpucore.segmentation.features._coarse_grid import CoarseGrids
from gpucore.segmentation.features._coarse_image import STEP_UNITS, Geodesic, Mark


class StrokeInfluence:
    """For a batch of objects. Mark the strokes, measure their distances, then `add_to`."""

    def __init__(self, scene: Scene, grids: CoarseGrids) -> None:
        self._scene, self.contrast_gains = scene, np.ones(len(grids), np.int64)
        self.coarse = scene.image.reduced(grids, [*map(scene.prompts.boxes.get, grids.numbers.tolist())])
        self.spatial_prior = scene.image.backend.xp.zeros(grids.shape, np.int16)

    @cached_property
    def most_steps(self) -> NDArray[np.float64]:
        """A cap on the mean colour step, for a faint object beside bright edges. Set the gains first."""
        return self._scene.image.scale.for_gains(self.contrast_gains, lambda scale: scale.most_step)

    def along_colors(self, seeds: ArrayLike) -> Geodesic:
        """The distance in which every change of colour counts."""
        return Geodesic(seeds, round(weights.STEP_LENGTH * STEP_UNITS))

    def across_edges(self, seeds: ArrayLike) -> Geodesic:
        """The distance in which edges count and noise does not."""
        least = RANGE / (weights.FLAT_RANGE_SHARE * self.coarse.grids.sizes.max(axis=1))
        return Geodesic(seeds, -round(weights.NOISE_STEP * STEP_UNITS), least_step=np.rint(least))

    def mark(self, area: Region) -> None:
        """Read the strokes in a region of pixels."""
        self.coarse.mark_strokes(self._scene.prompts.strokes, area)

    def measure(self, *more: Geodesic) -> None:
        """The distances `To.OWN` and `To.OTHER`. The same launch can fill the two planes after them."""
        self.coarse.measure([*map(self.along_colors, (Mark.OWN, Mark.OTHER)), *more], self.most_steps)

    def add_to(self, log_odds: Array, fitted: Array = None) -> tuple[Array, ReadBounds]:
        """Make `spatial_prior` the sum of `log_odds` and the influence.

        `fitted` is each cell's nearness to the strokes that `log_odds` were fitted to. Strokes that come
        nearer than that count for more. By default it is that of the present strokes, and it is returned.
        """
        return self._scene.terms.add_stroke_influence(self.coarse, log_odds, fitted, self.spatial_prior)

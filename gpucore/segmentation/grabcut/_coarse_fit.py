"""What its sources start from and end with.

They work on a fixed number of cells, so their cost and their weights do not depend on the image's resolution.
"""

import math

import numpy as np

from gpucore.pixels import Region
from gpucore.runtime import Array, to_host
from gpucore.segmentation.energy._coarse_answer import CoarseAnswer
from gpucore.segmentation.energy._scene import Scene
from gpucore.segmentation.energy._stroke_influence import StrokeInfluence
from gpucore.segmentation.energy._unary import LOG_ODDS_UNITS
from gpucore.segmentation.energy._weights import NOISE_LEVELS
from gpucore.segmentation.features._coarse_grid import CoarseGrid
from gpucore.segmentation.features._coarse_image import Mark, Selection
from gpucore.segmentation.features._contrast_gain import choose_contrast_gain
from gpucore.segmentation.grabcut._cuda import CudaCells

# More cells show thinner parts, but let the object leak through more gaps in its edge.
_CELLS, _BOX_CELLS, _MANY_CELLS = 19_000, 10_000, 250_000
_GAIN_MARGIN = 0.1  # of the grid's size: how far round its strokes an object's range of values is taken


class CoarseFit:
    """One object's region of interest on a coarse grid, with its strokes marked."""

    def __init__(
        self, scene: Scene, number: int, is_fine: bool = False, window: Region | None = None
    ) -> None:
        image, prompts = scene.image, scene.prompts
        self.scene, self.number, self.box = scene, number, prompts.boxes.get(number)
        count = _MANY_CELLS if is_fine or image.grid.is_volume else _BOX_CELLS if self.box else _CELLS
        self.grid = CoarseGrid.choose(image.grid, window or prompts.region_of_interest(number), count)
        self.influence = StrokeInfluence(scene, number, self.grid, image.scale)
        self.coarse = self.influence.coarse
        if image.backend.device is None:
            from gpucore.segmentation.grabcut._cpu import CpuCells

            self.cells: CpuCells | CudaCells = CpuCells(self.coarse)
        else:
            self.cells = CudaCells(image.backend.device, self.coarse)
        if prompts.stroke_bounds:
            self.influence.mark(self.grid.window)
        if image.is_deep:
            self.influence.scale = image.scale._replace(contrast_gain=self._contrast_gain())

    def set_likely(self, likely: Array, unlikely: Array) -> None:
        """From masks of cells on the host. Strokes overrule them."""
        marks = to_host(self.coarse.marks) & ~np.uint8(Mark.LIKELY | Mark.UNLIKELY)
        is_own, is_other = marks & Mark.OWN != 0, marks & Mark.OTHER != 0
        marks[is_own | likely & ~is_other] |= Mark.LIKELY
        marks[~is_own & (unlikely | is_other)] |= Mark.UNLIKELY
        self.coarse.marks[...] = self.scene.image.backend.array(marks)

    def net_of_strokes(self, nats: Array) -> Array:
        """Log-odds that add up to `nats`, which are on the host, with the influence of the present strokes.

        That influence counts steps and not lengths, so it would carry a dab across thick slices.
        """
        backend = self.scene.image.backend
        self.influence.measure()
        self.influence.add_to(backend.xp.zeros(self.grid.cells.shape, np.int16))
        return backend.array((nats * LOG_ODDS_UNITS).astype(np.int16) - to_host(self.influence.spatial_prior))

    def fit_mixtures(self, background: Selection, own: Selection, to_pixels: bool = False) -> Array:
        variance_floor = (NOISE_LEVELS * self.influence.scale.level) ** 2
        return self.cells.fit_mixtures((background, own), variance_floor, to_pixels)

    def answer(self, log_odds: Array) -> CoarseAnswer:
        """Its mixtures learn from single pixels, since pixels are what they will judge."""
        background = Selection(Mark.UNLIKELY | Mark.OTHER, banned=Mark.OWN)
        own = Selection(Mark.LIKELY | Mark.OWN, banned=Mark.OTHER)
        mixtures = self.fit_mixtures(background, own, to_pixels=True)
        return CoarseAnswer(self.grid, log_odds, mixtures, self.influence.scale.contrast_gain, self.influence)

    def _contrast_gain(self) -> int:
        prompts, cells, marks = self.scene.prompts, self.grid.cells, to_host(self.coarse.marks)
        pixels = np.concatenate(to_host(self.coarse.middles), axis=-1)
        if prompts.has_only_strokes(self.number):
            margins = [math.ceil(_GAIN_MARGIN * max(cells.shape))] * 3
            cells = self.grid.cells_over(prompts.stroke_bounds[self.number]).grown(*margins).clipped(cells)
        own, others = (pixels[marks & mark != 0] for mark in (Mark.OWN, Mark.OTHER))
        return choose_contrast_gain(pixels[cells.slices], own, others)

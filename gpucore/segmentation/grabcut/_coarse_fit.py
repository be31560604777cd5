"""What its sources start from and end with.

They work on a fixed number of cells, so their cost and their weights do not depend on the image's resolution.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from gpucore.pixels import Region, regions
from gpucore.pixels.regions import Regions
from gpucore.runtime import Array, to_host
from gpucore.segmentation.energy._coarse_answer import CoarseAnswer, CoarseAnswers
from gpucore.segmentation.energy._scene import Scene
from gpucore.segmentation.energy._stroke_influence import StrokeInfluence
from gpucore.segmentation.energy._unary import LOG_ODDS_UNITS
from gpucore.segmentation.energy._weights import NOISE_LEVELS
from gpucore.segmentation.features._coarse_grid import CoarseGrid, CoarseGrids
from gpucore.segmentation.features._coarse_image import Mark, Selection
from gpucore.segmentation.features._contrast_gain import choose_contrast_gains
from gpucore.segmentation.features._tables import batches, each
from gpucore.segmentation.grabcut._cuda import CudaCells

# More cells show thinner parts, but let the object leak through more gaps in its edge.
_CELLS, _BOX_CELLS, _MANY_CELLS = 19_000, 10_000, 250_000
_GAIN_MARGIN = 0.1  # of the grid's size: how far round its strokes an object's range of values is taken

_Result = TypeVar("_Result")


def choose_grids(
    scene: Scene, numbers: Sequence[int], windows: Regions | None = None, is_fine: bool = False
) -> CoarseGrids:
    """By default, over the objects' regions of interest."""
    grid, boxes = scene.image.grid, scene.prompts.boxes
    counts = [
        _MANY_CELLS if is_fine or grid.is_volume else _BOX_CELLS if k in boxes else _CELLS for k in numbers
    ]
    windows = scene.prompts.regions_of_interest(numbers) if windows is None else windows
    return CoarseGrids.choose(grid, np.array(numbers), windows, counts)


def grid_over(scene: Scene, number: int, window: Region) -> CoarseGrids:
    """The batch of one object."""
    return choose_grids(scene, [number], regions.table_of([window]))


def in_batches(scene: Scene, grids: CoarseGrids, fit: Callable[[CoarseGrids], _Result]) -> Iterator[_Result]:
    backend = scene.image.backend
    return each(backend, lambda rows: fit(grids.only(rows)), [*batches(backend, grids.sizes)])


class CoarseFit:
    """A batch of objects on coarse grids, with their strokes marked."""

    def __init__(self, scene: Scene, grids: CoarseGrids) -> None:
        image, self.scene, self.grids = scene.image, scene, grids
        self.influence = StrokeInfluence(scene, grids)
        self.coarse = self.influence.coarse
        if image.backend.device is None:
            from gpucore.segmentation.grabcut._cpu import CpuCells

            self.cells: CpuCells | CudaCells = CpuCells(self.coarse)
        else:
            self.cells = CudaCells(image.backend.device, self.coarse)
        if scene.prompts.stroke_bounds:
            self.influence.mark(image.grid.frame)
        if image.is_deep:
            self.influence.contrast_gains = self._contrast_gains()
        self._variance_floors = image.scale.for_gains(
            self.influence.contrast_gains, lambda scale: (NOISE_LEVELS * scale.level) ** 2
        )

    @property
    def grid(self) -> CoarseGrid:
        """That of the only object."""
        return self.grids[0]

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
        self.influence.add_to(backend.xp.zeros(self.grids.shape, np.int16))
        return backend.array((nats * LOG_ODDS_UNITS).astype(np.int16) - to_host(self.influence.spatial_prior))

    def fit_mixtures(self, background: Selection, own: Selection, to_pixels: bool = False) -> Array:
        return self.cells.fit_mixtures((background, own), self._variance_floors, to_pixels)

    def answers(self, log_odds: Array) -> CoarseAnswers:
        """Their mixtures learn from single pixels, since pixels are what they will judge."""
        background = Selection(Mark.UNLIKELY | Mark.OTHER, banned=Mark.OWN)
        own = Selection(Mark.LIKELY | Mark.OWN, banned=Mark.OTHER)
        mixtures, chosen = self.fit_mixtures(background, own, to_pixels=True), np.ones(len(self.grids), bool)
        return CoarseAnswers(
            self.grids, log_odds, mixtures, self.influence.contrast_gains, chosen, self.influence
        )

    def answer(self, log_odds: Array) -> CoarseAnswer:
        """That of the only object."""
        return next(self.answers(log_odds).items())[1]

    def _contrast_gains(self) -> NDArray[np.int64]:
        prompts, areas = self.scene.prompts, self.grids.cells.copy()
        for row, number in enumerate(self.grids.numbers.tolist() if prompts.stroke_bounds else ()):
            if prompts.has_only_strokes(number):
                grid = self.grids[row]
                margins = [math.ceil(_GAIN_MARGIN * max(grid.cells.shape))] * 3
                areas[row] = (
                    grid.cells_over(prompts.stroke_bounds[number]).grown(*margins).clipped(grid.cells)
                )
        return choose_contrast_gains(self.coarse.measure_spread(areas, self.scene.image.pixels.shape[-1]))


def with_colors_of(scene: Scene, number: int, answer: CoarseAnswer) -> CoarseAnswer:
    """A zone's answer on the host, with the mixtures and the contrast gain that suit `scene`."""
    fit, is_likely = CoarseFit(scene, CoarseGrids.of({number: answer.grid})), answer.log_odds > 0
    fit.set_likely(is_likely, ~is_likely)
    refitted = fit.answer(scene.image.backend.array(answer.log_odds))
    return answer._replace(mixtures=to_host(refitted.mixtures), contrast_gain=refitted.contrast_gain)

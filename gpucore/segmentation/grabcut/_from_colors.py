"""Coarse answers from boxes or strokes, by GrabCut (Rother, Kolmogorov and Blake, 2004).

Colour mixtures are fitted and the cells are cut in turn, under a spatial prior from geodesic distances.
"""

import math
from collections.abc import Iterator

import numpy as np
from numpy.typing import ArrayLike, NDArray

from gpucore.flow.grid._backends import make_engine
from gpucore.pixels import Region
from gpucore.runtime import Array, Monitor, to_host
from gpucore.segmentation._settings import SegmentSettings
from gpucore.segmentation.energy import _weights as energy
from gpucore.segmentation.energy._coarse_answer import CoarseAnswer, CoarseAnswers
from gpucore.segmentation.energy._pairwise import PairwiseTerm
from gpucore.segmentation.energy._scene import Scene
from gpucore.segmentation.energy._unary import (
    HARD,
    LOG_ODDS_UNITS,
    UNITS_PER_NAT,
    DataTerm,
    UnaryTerms,
    most_cost,
)
from gpucore.segmentation.features._atlas import Atlas
from gpucore.segmentation.features._coarse_grid import CoarseGrid, CoarseGrids
from gpucore.segmentation.features._coarse_image import STEP_UNITS, Mark, Selection
from gpucore.segmentation.features._pixel_grid import PixelGrid
from gpucore.segmentation.grabcut import _weights as weights
from gpucore.segmentation.grabcut._box_shape import BoxShape
from gpucore.segmentation.grabcut._coarse_fit import CoarseFit, choose_grids, in_batches
from gpucore.segmentation.grabcut._outline import CORE, Outline

_ROUNDS = 3
_FINE_SMOOTHNESS = 0.3  # of the usual, on the fine grid: thin and faint things cannot pay for their borders
_MOST_FINE_DOUBT = 0.5  # With more, the fine grid has found only clutter.
_MOST_VOLUME_DOUBT = 0.65  # A box in a volume holds more background, so its middle says less.
_LEAST_CORE_RADIUS = 0.9  # in cells: over half a cell's diagonal, so that the core always holds one
_BLANK = -round((energy.MOST_DATA + weights.COARSE_MASK) * LOG_ODDS_UNITS)  # for a box with no contrast
_UNLIKELY, _LIKELY = Selection(Mark.UNLIKELY), Selection(Mark.LIKELY)


def from_colors(
    scene: Scene, numbers: list[int], settings: SegmentSettings, monitor: Monitor
) -> Iterator[CoarseAnswers]:
    def from_strokes(grids: CoarseGrids) -> CoarseAnswers:
        return GrabCut(scene, grids, settings, monitor).from_strokes()

    def from_boxes(grids: CoarseGrids) -> list[CoarseAnswers]:
        return _from_boxes(scene, grids, settings, monitor)

    if stroked := [number for number in numbers if number not in scene.prompts.boxes]:
        yield from in_batches(scene, choose_grids(scene, stroked), from_strokes)
    if boxed := [number for number in numbers if number in scene.prompts.boxes]:
        for some in in_batches(scene, choose_grids(scene, boxed), from_boxes):
            yield from some


def one_from_colors(scene: Scene, number: int, settings: SegmentSettings, monitor: Monitor) -> CoarseAnswer:
    (answers,) = from_colors(scene, [number], settings, monitor)
    return next(answers.items())[1]


def _from_boxes(
    scene: Scene, grids: CoarseGrids, settings: SegmentSettings, monitor: Monitor
) -> list[CoarseAnswers]:
    """A box whose object seems nearly absent, or only partly found, is tried a second time."""
    shapes = {number: BoxShape.of(scene, number) for number in grids.numbers.tolist()}
    first = GrabCut(scene, grids, settings, monitor)
    outlines, found, redone = first.cut_boxes(shapes), list[CoarseAnswers](), set[int]()

    def try_again(again: CoarseGrids, is_fine: bool) -> None:
        fit = GrabCut(scene, again, settings, monitor, is_fine)
        second = fit.cut_boxes(shapes, HARD if is_fine else 0)
        is_better = {
            k: one.doubt < _MOST_FINE_DOUBT if is_fine else one.completes(outlines[k])
            for k, one in second.items()
        }
        found.extend(fit.answers_for_boxes(second, [*is_better.values()]))
        redone.update(number for number in second if is_better[number])

    if small := [number for number, outline in outlines.items() if outline.is_too_small]:
        for _ in in_batches(
            scene, choose_grids(scene, small, is_fine=True), lambda fine: try_again(fine, True)
        ):
            pass
    if len(
        parts := np.flatnonzero([not one.is_too_small and one.may_be_a_part for one in outlines.values()])
    ):
        try_again(grids.only(parts), False)
    return [*found, *first.answers_for_boxes(outlines, [number not in redone for number in outlines])]


class GrabCut(CoarseFit):
    """Either all its objects have boxes, or none.

    With `is_fine` it has cheap borders, for grids of many cells, and looks for things anywhere in the box.
    """

    def __init__(
        self,
        scene: Scene,
        grids: CoarseGrids,
        settings: SegmentSettings,
        monitor: Monitor,
        is_fine: bool = False,
    ) -> None:
        super().__init__(scene, grids)
        self._settings, self._monitor, self._is_fine = settings, monitor, is_fine
        self._numbers: list[int] = grids.numbers.tolist()
        self._most_costs = scene.image.scale.for_gains(self.influence.contrast_gains, most_cost)

    def from_strokes(self) -> CoarseAnswers:
        """Each cell favours the strokes that are geodesically nearer (Bai and Sapiro, ICCV 2007)."""
        own = to_host(self.coarse.marks) & Mark.OWN  # The host waits here.
        to_background = self.influence.along_colors(Mark.OTHER)
        self.influence.measure(to_background._replace(rim_start=round(weights.RIM_DISTANCE * STEP_UNITS)))
        sparseness = np.array([_sparseness(self.grids.part(own, row)) for row in range(len(self.grids))])
        log_odds = self.cells.start_from_strokes(weights.GROWTH * sparseness)
        self.influence.add_to(log_odds)
        mixtures = self.fit_mixtures(Selection(Mark.OTHER, Mark.OWN, extra=Mark.RIM), Selection(Mark.OWN))
        unseen = weights.UNSEEN_COLOR * self.scene.image.scale.varying * sparseness
        self.iterate(
            self._unary(mixtures, (self._most_costs, self._most_costs - unseen)), self._settings.smoothness
        )
        self.cells.add_mask(log_odds, weights.COARSE_MASK)
        return self.answers(log_odds)

    def cut_boxes(self, shapes: dict[int, BoxShape], sure_unary: int = HARD) -> dict[int, Outline]:
        """The first mixtures learn from the cells that place and colour speak most clearly for, and against.

        An object's also learns from every cell whose unary term exceeds `sure_unary`.
        """
        pixels, grids = self.scene.image.grid, [*self.grids]
        boxes = [self.scene.prompts.boxes[number] for number in self._numbers]
        insides = [*map(CoarseGrid.cells_within, grids, boxes)]
        has_no_outside = [inside == grid.cells for grid, inside in zip(grids, insides, strict=True)]
        self._outsides = outsides = np.where(has_no_outside, Mark.RIM, Mark.OUTSIDE).astype(np.uint8)
        # Background strokes are no seeds: one that strays over the object's edge would be near all of it.
        self.influence.measure(self.influence.across_edges(outsides)._replace(least_step=0))
        at_centre = 0 if self._is_fine else weights.BOX_CENTRE
        self._log_odds = self.cells.start_from_box(self._ellipses(boxes), outsides | Mark.OTHER, at_centre)
        if self.scene.prompts.stroke_bounds:
            self.influence.add_to(self._log_odds)
        else:
            self.influence.spatial_prior = self._log_odds
        # With no cap on costs, a colour that only the box holds counts in full, however rare it is there.
        uncapped = self._unary(self.fit_mixtures(_UNLIKELY, _LIKELY), (math.inf, math.inf))
        self.cells.keep_clearest(uncapped, sure_unary)
        shares = [
            _FINE_SMOOTHNESS if self._is_fine else shapes[number].smoothness for number in self._numbers
        ]
        cut = self.iterate(self.refitted_unary(), self._settings.smoothness * np.array(shares))
        rows = zip(self._numbers, self.cells.measure_cut(*cut), grids, insides, strict=True)
        return {
            number: Outline(
                counts, grid, inside, shapes[number], not pixels.is_volume and max(grid.factors) > 1
            )
            for number, counts, grid, inside in rows
        }

    def answers_for_boxes(self, outlines: dict[int, Outline], chosen: list[bool]) -> list[CoarseAnswers]:
        """After `cut_boxes`. The more a cut is in doubt, the more a centre prior takes its place."""
        if not any(chosen):
            return []
        doubts, gains, nested = np.transpose(
            [
                (0 if one.is_blank else one.doubt, one.shape.gain, one.shape.nested)
                for one in outlines.values()
            ]
        )
        doubts *= _MOST_VOLUME_DOUBT if self.scene.image.grid.is_volume else 1
        trusts = 1 - doubts
        for_mask = trusts * weights.COARSE_MASK + doubts * gains * weights.DOUBTED_MASK
        # A trusted cut must bid as high as a centre prior, or it would lose to the larger object around it.
        # Its gain goes to the cut's own cells alone, since the blur would turn it against thin parts.
        bids = gains * (weights.COARSE_MASK + nested * weights.CENTRE_PRIOR)
        self.cells.add_mask(self._log_odds, for_mask, trusts * (bids - weights.COARSE_MASK))
        if doubts.any():
            along_colors = self.influence.along_colors
            self.influence.measure(along_colors(self._outsides | Mark.OTHER), along_colors(CORE | Mark.OWN))
            self.cells.add_centre_prior(self._log_odds, gains * doubts * weights.CENTRE_PRIOR)
        for row, outline in enumerate(outlines.values()):
            if outline.is_blank:
                self.grids.part(self._log_odds, row).fill(_BLANK)
        return [self.answers(self._log_odds)._replace(chosen=np.array(chosen))]

    def _ellipses(self, boxes: list[Region]) -> NDArray[np.float64]:
        """Each box's inscribed ellipse and its core, each as a centre and inverse radii in cells."""
        pixels, grids = self.scene.image.grid, self.grids
        near, far = (np.reshape(boxes, (-1, 2, 3)).swapaxes(0, 1) - grids.windows[:, :3]) / grids.factors
        centres, radii, sides = (near + far - 1) / 2, (far - near) / 2, grids.cell_sides(pixels)
        shortest = (radii * sides)[:, : len(pixels.shape)].min(axis=1, keepdims=True)
        excess = radii - shortest / sides
        cores = np.maximum(weights.CORE_SHARE * radii + weights.CORE_STRETCH * excess, _LEAST_CORE_RADIUS)
        return np.concatenate([centres, 1 / radii, centres, 1 / cores], axis=1).reshape(-1, 2, 6)

    def iterate(self, unary: Array, smoothness: ArrayLike) -> tuple[Array, Array]:
        """Cut and fit in turn, starting from `unary`. Returns the last cut, and its unary term."""
        image, grids, axes = self.scene.image, self.grids, len(self.scene.image.grid.shape)
        has_boxes, is_alone = self._numbers[0] in self.scene.prompts.boxes, len(grids) == 1
        atlas = Atlas.of(grids.numbers, grids.cells, image.grid.is_volume)
        shape, sides = atlas.region.shape[-axes:], grids.cell_sides(image.grid)[:, axes - 1 :: -1].tolist()
        terms = [
            PairwiseTerm.choose(PixelGrid.checked(shape, spacing), weight)
            for spacing, weight in zip(sides, np.full(len(grids), smoothness).tolist(), strict=True)
        ]
        engine = make_engine(image.backend, shape, len(terms[0].directions), np.int32)
        places = self.scene.terms.write_coarse_pairwise(
            self.coarse, atlas, terms, self.influence.most_steps, engine.residuals
        )
        for done in range(_ROUNDS):
            self._monitor.report("fitting", done, _ROUNDS)
            if done:
                unary = self.refitted_unary()
            # Only in the last round, or the next mixtures could learn from a correction that has leaked.
            if done == _ROUNDS - 1 and has_boxes and self.scene.prompts.stroke_bounds:
                self.influence.measure(*map(self.influence.across_edges, (Mark.OTHER, Mark.OWN)))
                reach, bias = weights.CORRECTION_RANGE * STEP_UNITS, weights.CORRECTION_BIAS * UNITS_PER_NAT
                self.cells.spread_corrections(unary, round(reach), round(bias))
            if is_alone:
                engine.set_terminals(atlas.region.slices[-axes:], unary.reshape(shape))
                mask = engine.solve(self._monitor).reshape(grids.shape)
            else:
                engine.set_terminals(places, unary)
                mask = engine.solve(self._monitor).take(places)
            self.coarse.keep_supported(mask, energy.LEAST_COMPONENT if has_boxes else 1)
        return mask, unary

    def refitted_unary(self) -> Array:
        return self._unary(self.fit_mixtures(_UNLIKELY, _LIKELY), (self._most_costs, self._most_costs))

    def _unary(self, mixtures: Array, most_costs: tuple[ArrayLike, ArrayLike]) -> Array:
        data_term = DataTerm(mixtures, most_costs, energy.MOST_COARSE_DATA, self._settings.color_weight)
        given = self.grids.windows, self.grids, self.influence.spatial_prior, data_term, UNITS_PER_NAT
        return self.scene.terms.coarse_unary(self.coarse, UnaryTerms.of(self.scene.image.backend, *given))


def _sparseness(own: NDArray[np.uint8]) -> float:
    """From 1 for a dot, through 0 for strokes of the usual length, to -1. Their width hardly counts."""
    length = sum(np.count_nonzero(np.diff(own, axis=axis)) for axis in range(3)) / 2
    usual = weights.USUAL_STROKE * math.sqrt(own.size)
    return float((usual - length) / (usual + length))

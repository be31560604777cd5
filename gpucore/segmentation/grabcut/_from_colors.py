"""The coarse answer from a box or strokes, by GrabCut (Rother, Kolmogorov and Blake, 2004).

Colour mixtures are fitted and the cells are cut in turn, under a spatial prior from geodesic distances.
"""

import math

import numpy as np

from gpucore.flow.grid._backends import make_engine
from gpucore.pixels import Region
from gpucore.runtime import Array, Monitor, to_host
from gpucore.segmentation._settings import SegmentSettings
from gpucore.segmentation.energy import _weights as energy
from gpucore.segmentation.energy._coarse_answer import CoarseAnswer
from gpucore.segmentation.energy._pairwise import PairwiseTerm
from gpucore.segmentation.energy._scene import Scene
from gpucore.segmentation.energy._unary import (
    HARD,
    LOG_ODDS_UNITS,
    UNITS_PER_NAT,
    DataTerm,
    UnaryTerm,
    most_cost,
)
from gpucore.segmentation.features._coarse_image import STEP_UNITS, Mark, Selection
from gpucore.segmentation.features._pixel_grid import PixelGrid
from gpucore.segmentation.grabcut import _weights as weights
from gpucore.segmentation.grabcut._box_shape import BoxShape
from gpucore.segmentation.grabcut._coarse_fit import CoarseFit
from gpucore.segmentation.grabcut._outline import CORE, Outline

_ROUNDS = 3
_FINE_SMOOTHNESS = 0.3  # of the usual, on the fine grid: thin and faint things cannot pay for their borders
_MOST_FINE_DOUBT = 0.5  # With more, the fine grid has found only clutter.
_MOST_VOLUME_DOUBT = 0.65  # A box in a volume holds more background, so its middle says less.
_LEAST_CORE_RADIUS = 0.9  # in cells: over half a cell's diagonal, so that the core always holds one
_UNLIKELY, _LIKELY = Selection(Mark.UNLIKELY), Selection(Mark.LIKELY)


def from_colors(scene: Scene, number: int, settings: SegmentSettings, monitor: Monitor) -> CoarseAnswer:
    """A box whose object seems nearly absent, or only partly found, is tried a second time."""
    fit = GrabCut(scene, number, settings, monitor)
    if fit.box is None:
        return fit.from_strokes()
    shape = BoxShape.of(scene, number)
    outline = fit.cut_box(shape)
    if outline.is_too_small:
        fine = GrabCut(scene, number, settings, monitor, is_fine=True)
        if (thin := fine.cut_box(shape)).doubt < _MOST_FINE_DOUBT:
            fit, outline = fine, thin
    elif outline.may_be_a_part:
        wider = GrabCut(scene, number, settings, monitor)
        if (whole := wider.cut_box(shape, sure_unary=0)).completes(outline):
            fit, outline = wider, whole
    return fit.answer_for_box(outline)


class GrabCut(CoarseFit):
    """With `is_fine` it has many cells and cheap borders, and looks for things anywhere in the box."""

    def __init__(
        self,
        scene: Scene,
        number: int,
        settings: SegmentSettings,
        monitor: Monitor,
        is_fine: bool = False,
        window: Region | None = None,
    ) -> None:
        super().__init__(scene, number, is_fine, window)
        self._settings, self._monitor, self._is_fine = settings, monitor, is_fine

    def from_strokes(self) -> CoarseAnswer:
        """Each cell favours the strokes that are geodesically nearer (Bai and Sapiro, ICCV 2007)."""
        to_background = self.influence.along_colors(Mark.OTHER)
        self.influence.measure(to_background._replace(rim_start=round(weights.RIM_DISTANCE * STEP_UNITS)))
        sparseness = self._sparseness()
        log_odds = self.cells.start_from_strokes(weights.GROWTH * sparseness)
        self.influence.add_to(log_odds)
        mixtures = self.fit_mixtures(Selection(Mark.OTHER, Mark.OWN, extra=Mark.RIM), Selection(Mark.OWN))
        cost = most_cost(self.influence.scale)
        unseen = weights.UNSEEN_COLOR * self.influence.scale.varying * sparseness
        self.iterate(self._unary(mixtures, (cost, cost - unseen)), self._settings.smoothness)
        self.cells.add_mask(log_odds, weights.COARSE_MASK)
        return self.answer(log_odds)

    def cut_box(self, shape: BoxShape, sure_unary: int = HARD) -> Outline:
        """The first mixtures learn from the cells that place and colour speak most clearly for, and against.

        The object's also learns from every cell whose unary term exceeds `sure_unary`.
        """
        box = self.scene.prompts.boxes[self.number]
        inside = self.grid.cells_within(box)
        self._outside = outside = Mark.RIM if inside == self.grid.cells else Mark.OUTSIDE
        # Background strokes are no seeds: one that strays over the object's edge would be near all of it.
        self.influence.measure(self.influence.across_edges(outside)._replace(least_step=0))
        at_centre = 0 if self._is_fine else weights.BOX_CENTRE
        self._log_odds = self.cells.start_from_box(*self._ellipses(box), outside | Mark.OTHER, at_centre)
        self.influence.add_to(self._log_odds)
        # With no cap on costs, a colour that only the box holds counts in full, however rare it is there.
        uncapped = self._unary(self.fit_mixtures(_UNLIKELY, _LIKELY), (math.inf, math.inf))
        self.cells.keep_clearest(uncapped, sure_unary)
        share = _FINE_SMOOTHNESS if self._is_fine else shape.smoothness
        cut = self.iterate(self.refitted_unary(), self._settings.smoothness * share)
        can_be_finer = not self.scene.image.grid.is_volume and max(self.grid.factors) > 1
        return Outline(self.cells.measure_cut(*cut), self.grid, inside, shape, can_be_finer)

    def answer_for_box(self, outline: Outline) -> CoarseAnswer:
        """After `cut_box`. The more its cut is in doubt, the more a centre prior takes that cut's place."""
        if outline.is_blank:
            self._log_odds.fill(-round((energy.MOST_DATA + weights.COARSE_MASK) * LOG_ODDS_UNITS))
            return self.answer(self._log_odds)
        shape, doubt = outline.shape, outline.doubt
        doubt *= _MOST_VOLUME_DOUBT if self.scene.image.grid.is_volume else 1
        trust = 1 - doubt
        for_mask = trust * weights.COARSE_MASK + doubt * shape.gain * weights.DOUBTED_MASK
        # A trusted cut must bid as high as a centre prior, or it would lose to the larger object around it.
        # Its gain goes to the cut's own cells alone, since the blur would turn it against thin parts.
        bid = shape.gain * (weights.COARSE_MASK + shape.nested * weights.CENTRE_PRIOR)
        self.cells.add_mask(self._log_odds, for_mask, trust * (bid - weights.COARSE_MASK))
        if doubt:
            seeds = self._outside | Mark.OTHER, CORE | Mark.OWN
            self.influence.measure(*map(self.influence.along_colors, seeds))
            self.cells.add_centre_prior(self._log_odds, shape.gain * doubt * weights.CENTRE_PRIOR)
        return self.answer(self._log_odds)

    def _ellipses(self, box: Region) -> tuple[list[float], list[float]]:
        """The box's inscribed ellipse and its core, each as a centre and inverse radii in cells."""
        pixels = self.scene.image.grid
        near, far = np.reshape(self.grid.in_cells(box), (2, 3))
        centre, radii, sides = (near + far - 1) / 2, (far - near) / 2, self.grid.cell_sides(pixels)[::-1]
        excess = radii - (radii * sides)[: len(pixels.shape)].min() / sides  # over the shortest radius
        core = np.maximum(weights.CORE_SHARE * radii + weights.CORE_STRETCH * excess, _LEAST_CORE_RADIUS)
        return [*centre, *1 / radii], [*centre, *1 / core]

    def _sparseness(self) -> float:
        """From 1 for a dot, through 0 for strokes of the usual length, to -1. Their width hardly counts."""
        own = to_host(self.coarse.marks) & Mark.OWN
        length = sum(np.count_nonzero(np.diff(own, axis=axis)) for axis in range(3)) / 2
        usual = weights.USUAL_STROKE * math.sqrt(own.size)
        return float((usual - length) / (usual + length))

    def iterate(self, unary: Array, smoothness: float) -> tuple[Array, Array]:
        """Cut and fit in turn, starting from `unary`. Returns the last cut, and its unary term."""
        image, cells, axes = self.scene.image, self.grid.cells, len(self.scene.image.grid.shape)
        grid = PixelGrid.checked(cells.shape[-axes:], self.grid.cell_sides(image.grid)[-axes:])
        pairwise = PairwiseTerm.choose(grid, smoothness)
        engine = make_engine(image.backend, grid.shape, len(pairwise.directions), np.int32)
        self.scene.terms.write_coarse_pairwise(
            self.coarse, pairwise, self.influence.most_step, engine.residuals
        )
        for done in range(_ROUNDS):
            self._monitor.report("fitting", done, _ROUNDS)
            if done:
                unary = self.refitted_unary()
            # Only in the last round, or the next mixtures could learn from a correction that has leaked.
            if done == _ROUNDS - 1 and self.box and self.scene.prompts.stroke_bounds:
                self.influence.measure(*map(self.influence.across_edges, (Mark.OTHER, Mark.OWN)))
                reach, bias = weights.CORRECTION_RANGE * STEP_UNITS, weights.CORRECTION_BIAS * UNITS_PER_NAT
                self.cells.spread_corrections(unary, round(reach), round(bias))
            engine.set_terminals(cells.slices[-axes:], unary.reshape(grid.shape))
            mask = engine.solve(self._monitor).reshape(cells.shape)
            self.coarse.keep_supported(mask, energy.LEAST_COMPONENT if self.box else 1)
        return mask, unary

    def refitted_unary(self) -> Array:
        cost = most_cost(self.influence.scale)
        return self._unary(self.fit_mixtures(_UNLIKELY, _LIKELY), (cost, cost))

    def _unary(self, mixtures: Array, most_costs: tuple[float, float]) -> Array:
        data_term = DataTerm(mixtures, most_costs, energy.MOST_COARSE_DATA, self._settings.color_weight)
        term = UnaryTerm(self.grid.window, self.grid, self.influence.spatial_prior, data_term, UNITS_PER_NAT)
        return self.scene.terms.coarse_unary(self.coarse, term)

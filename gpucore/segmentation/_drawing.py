"""Fills a blank sketch from the prompts.

The rounds of fitting and cutting happen on its cells, so their cost and their weights do not depend on the
image's resolution.
"""

import math
from typing import NamedTuple

import numpy as np

from gpucore.flow.grid._backends import make_engine
from gpucore.pixels import Region
from gpucore.runtime import Array, Monitor, to_host
from gpucore.segmentation import _energy as energy
from gpucore.segmentation._arcs import HARD, UNITS_PER_NAT, Arcs
from gpucore.segmentation._grid import PixelGrid
from gpucore.segmentation._layout import Layout
from gpucore.segmentation._outline import Outline
from gpucore.segmentation._pad import (
    CLAIMED,
    LIKELY,
    OTHER,
    OUTSIDE,
    OWN,
    RIM,
    STEP_UNITS,
    UNCLAIMED,
    UNLIKELY,
    Evidence,
    Route,
    Side,
)
from gpucore.segmentation._scene import Scene
from gpucore.segmentation._settings import SegmentSettings
from gpucore.segmentation._sketch import Sketch
from gpucore.segmentation._zoom import choose_zoom

_CELLS, _BOX_CELLS, _MANY_CELLS = 19_000, 10_000, 250_000  # more show thinner parts, but leak through more
_ROUNDS = 3
_FINE_SMOOTHNESS = 0.3  # of the usual: thin and faint things cannot pay for their borders
_ZOOM_SHARE = 0.1  # of the sketch's size: how far round its strokes an object's range of values is taken
_BY_LIKELIHOOD = [Side(UNLIKELY), Side(LIKELY)]


class _Look(NamedTuple):
    """A way to draw the sketch of a box."""

    is_fine: bool = False  # with many cells and light borders, for things anywhere in the box
    sure_gain: int = HARD  # The object's first model learns from all cells that gain more.


def draw_sketch(scene: Scene, number: int, settings: SegmentSettings, monitor: Monitor) -> Sketch:
    """A box whose object seems nearly absent, or only partly found, gets a second look."""

    def draw(look: _Look) -> tuple[Sketch, Outline | None]:
        return _Drawing(scene, number, settings, look).draw(monitor)

    sketch, outline = draw(_Look())
    if outline is None:
        return sketch
    if outline.is_too_slight:
        return draw(_Look(is_fine=True))[0]
    if outline.may_be_a_part:
        wider, whole = draw(_Look(sure_gain=0))
        if whole is not None and whole.completes(outline):
            return wider
    return sketch


class _Drawing:
    def __init__(self, scene: Scene, number: int, settings: SegmentSettings, look: _Look) -> None:
        self._backend, self._prompts, self._number = scene.backend, scene.prompts, number
        self._settings, self._look, self._box = settings, look, scene.prompts.boxes.get(number)
        grid = scene.prompts.grid
        cells = _MANY_CELLS if look.is_fine or grid.is_volume else _BOX_CELLS if self._box else _CELLS
        self._layout = Layout.choose(grid, scene.prompts.surroundings(number), cells)
        self._sketch = Sketch(scene, number, self._layout)
        self._pad = self._sketch.pad

    def draw(self, monitor: Monitor) -> tuple[Sketch, Outline | None]:
        """Only what was found from a box has an outline."""
        sketch, outline = self._sketch, None
        if self._prompts.stroke_bounds:
            self._pad.mark_strokes(self._prompts.strokes, self._number, self._layout.cells)
        if sketch.levels.is_deep:
            sketch.levels = sketch.levels._replace(zoom=self._zoom())
        if self._prompts.follows_prior(self._number):
            self._start_from_prior()
        elif self._box:
            cut = self._refine(self._start_from_box(self._box), monitor)
            found = to_host(cut) & (to_host(self._pad.marks) & LIKELY != 0)  # without its islands
            can_be_finer = not self._prompts.grid.is_volume and max(self._layout.factors) > 1
            outline = Outline(found, self._pad.means, self._layout.cells_within(self._box), can_be_finer)
        else:
            self._refine(self._start_from_strokes(), monitor)
        sides = [Side(UNLIKELY | OTHER, OWN), Side(LIKELY | OWN, OTHER)]
        sketch.finish(self._pad.fit(sides, sketch.levels.variance_floor, to_pixels=True))
        return sketch, outline

    def _start_from_strokes(self) -> Evidence:
        """Each cell leans to the strokes that reach it sooner (Bai and Sapiro, ICCV 2007)."""
        self._sketch.measure(
            self._sketch.path(OTHER)._replace(rim_start=round(energy.RIM_DISTANCE * STEP_UNITS))
        )
        sparseness = self._sparseness()
        self._sketch.leaning = self._pad.start_from_strokes(energy.GROWTH * sparseness)
        self._sketch.pull()
        unseen = energy.UNSEEN_COLOR * self._sketch.levels.varying * sparseness
        return self._fit([Side(OTHER, OWN, extra=RIM), Side(OWN)], unseen)

    def _sparseness(self) -> float:
        """From 1 for a dot, through 0 for strokes of the usual length, to -1. Their width hardly counts."""
        own = to_host(self._pad.marks) & OWN
        length = sum(np.count_nonzero(np.diff(own, axis=axis)) for axis in range(3)) / 2
        usual = energy.USUAL_STROKE * math.sqrt(own.size)
        return float((usual - length) / (usual + length))

    def _start_from_box(self, box: Region) -> Evidence:
        """The models first learn from the cells that place and colour speak for most clearly, and against."""
        fills_sketch = self._layout.cells_within(box) == self._layout.cells
        outside = RIM if fills_sketch else OUTSIDE
        # Not from strokes too: one that strays over the object's edge would make all of it shallow.
        self._sketch.measure(self._sketch.flood(outside)._replace(least_step=0))
        near, far = np.reshape(self._layout.in_cells(box), (2, 3))
        filling = 0 if self._look.is_fine else energy.FILLING
        self._sketch.leaning = self._pad.start_from_box(
            [*(near + far - 1) / 2, *2 / (far - near)], outside | OTHER, filling
        )
        self._sketch.pull()
        # With no ceiling, a colour that only the box holds counts in full, however rare it is there.
        evidence = self._fit(_BY_LIKELIHOOD)._replace(most_costs=(math.inf, math.inf))
        self._pad.narrow_sides(self._pad.gains(evidence), self._look.sure_gain)
        return self._fit(_BY_LIKELIHOOD)

    def _start_from_prior(self) -> None:
        """The prior counts for nothing at its outline, and in full beyond a band."""
        prior, unit = self._prompts.prior, STEP_UNITS / min(self._sketch.cell_sides)
        assert prior is not None
        certainty = self._pad.mark_prior(prior, self._number)
        lengths = tuple(round(side * unit) for side in self._sketch.cell_sides[::-1])
        self._sketch.measure(*(Route(seeds, lengths, sees_color=False) for seeds in (UNCLAIMED, CLAIMED)))
        self._sketch.leaning = self._pad.start_from_prior(certainty, math.ceil(prior.band * unit))
        if self._prompts.stroke_bounds:
            self._sketch.measure(*map(self._sketch.flood, (UNCLAIMED, CLAIMED)))
            self._pad.overrule_prior(self._sketch.leaning)

    def _zoom(self) -> int:
        cells, marks = self._layout.cells, to_host(self._pad.marks)
        pixels = np.concatenate(to_host(self._pad.middles), axis=-1)
        if self._sketch.has_only_strokes:
            margins = [math.ceil(_ZOOM_SHARE * max(cells.shape))] * 3
            cells = (
                self._layout.cells_over(self._prompts.stroke_bounds[self._number])
                .grown(*margins)
                .clipped(cells)
            )
        return choose_zoom(pixels[cells.slices], pixels[marks & OWN != 0], pixels[marks & OTHER != 0])

    def _refine(self, evidence: Evidence, monitor: Monitor) -> Array:
        """Returns the last cut."""
        pad, cells, axes = self._pad, self._layout.cells, len(self._prompts.grid.shape)
        grid = PixelGrid.checked(cells.shape[-axes:], self._sketch.cell_sides[-axes:])
        arcs = Arcs.choose(grid, self._settings.smoothness * (_FINE_SMOOTHNESS if self._look.is_fine else 1))
        engine = make_engine(self._backend, grid.shape, len(arcs.directions), np.int32)
        pad.write_arcs(arcs, self._sketch.most_step, engine.residuals)
        for done in range(_ROUNDS):
            monitor.report("sketching", done, _ROUNDS)
            if done:
                evidence = self._fit(_BY_LIKELIHOOD)
            gains = pad.gains(evidence)
            if done == _ROUNDS - 1 and self._box and self._prompts.stroke_bounds:
                self._side_with_strokes(gains)
            engine.set_terminals(cells.slices[-axes:], gains.reshape(grid.shape))
            mask = engine.solve(monitor).reshape(cells.shape)
            pad.keep_supported(mask, self._sketch.least_piece)
        pad.add_mask(self._sketch.leaning)
        return mask

    def _side_with_strokes(self, gains: Array) -> None:
        """In a box no race helps a correction, so it floods on to the next edge.

        Only the last round does so, lest the next one's models learn from a flood that has leaked.
        """
        self._sketch.measure(*map(self._sketch.flood, (OTHER, OWN)))
        reach, least_gain = energy.DOUBT_REACH * STEP_UNITS, energy.DOUBT_GAIN * UNITS_PER_NAT
        self._pad.side_with_strokes(gains, round(reach), round(least_gain))

    def _fit(self, sides: list[Side], unseen: float = 0) -> Evidence:
        """For the cells. A colour far from both models gains `unseen`."""
        levels = self._sketch.levels
        colors = (levels.most_cost, levels.most_cost - unseen), energy.MOST_COLOR, self._settings.color_weight
        mixtures = self._pad.fit(sides, levels.variance_floor)
        return Evidence(mixtures, self._pad.pulled, self._layout, *colors, UNITS_PER_NAT)

"""One correction from the image alone: it spreads from the stroke, as far as edges and colours allow.

As in Paint Selection (Liu, Sun and Shum, 2009), the colours are those under the stroke and on either side of
the present outline. So it does not matter which source the object came from.
"""

import numpy as np

from gpucore.pixels import Region, bounds_of
from gpucore.runtime import Array, Monitor, to_host
from gpucore.segmentation._settings import SegmentSettings
from gpucore.segmentation.corrections import _weights as weights
from gpucore.segmentation.corrections._cut import OneWayCut
from gpucore.segmentation.corrections._guard import Guard
from gpucore.segmentation.corrections._runs import CodedPlane, Runs
from gpucore.segmentation.corrections._way import SETTLED, Falloff, Reach, Way
from gpucore.segmentation.energy._coarse_answer import CoarseAnswer
from gpucore.segmentation.energy._object_energy import confining_box, unary_term
from gpucore.segmentation.energy._pairwise import PairwiseTerm
from gpucore.segmentation.energy._scene import Scene
from gpucore.segmentation.energy._unary import LOG_ODDS_UNITS, UnaryTerms
from gpucore.segmentation.energy._weights import NOISE_LEVELS
from gpucore.segmentation.features._coarse_grid import CoarseGrid, CoarseGrids
from gpucore.segmentation.features._coarse_image import STEP_UNITS, Geodesic, Mark, Selection, To
from gpucore.segmentation.grabcut._cuda import CudaCells

_SPARE_SHARE = 0.2  # round a network that a stroke has outgrown, so that its next part still fits


def choose_grid(scene: Scene, box: Region | None, extent: Region | None, painted: Region) -> CoarseGrid:
    """Round the object's box, or else round its pixels, with a margin that doubles until the stroke fits."""
    grid = scene.image.grid
    if box:
        window = grid.around(box, weights.BOX_MARGIN * grid.mean_side(box))
    else:
        extent = extent or grid.frame
        margin = weights.MARGIN * max(np.multiply(extent.shape, grid.spacing))
        while not (window := grid.around(extent, margin)).holds(grid.around(painted, margin / 3)):
            margin *= 2
    return CoarseGrid.choose(grid, window, weights.VOLUME_CELLS if grid.is_volume else weights.CELLS)


class Correction:
    """The strokes that contradict the labels `committed` in one way. `cut` has the result."""

    def __init__(
        self,
        scene: Scene,
        committed: CodedPlane,
        way: Way,
        grid: CoarseGrid,
        answer: CoarseAnswer | None,
        settings: SegmentSettings,
        guard: Guard,
    ) -> None:
        image, box = scene.image, confining_box(scene, way.number, answer)
        self._scene, self._way, self.grid, self._color_weight = scene, way, grid, settings.color_weight
        self._scale = image.scale._replace(contrast_gain=answer.contrast_gain if answer else 1)
        contrast = self._scale.most_contrast
        pairwise = PairwiseTerm.choose(image.grid, settings.smoothness, settings.connectivity, contrast)
        self.cut = OneWayCut(scene, committed, way, pairwise, guard)
        self._box = box if way.adds else None
        self._too_far = weights.TOO_FAR_IF_KEPT if guard.keeps(way.number) else weights.TOO_FAR
        self._coarse = image.reduced(CoarseGrids.of({way.number: grid}), [self._box])
        self.cut.operations.mark_settled(self._coarse)
        self._spatial_prior = image.backend.xp.zeros(grid.cells.shape, np.int16)
        self._reach = Reach(grid, image.backend.xp.zeros(grid.cells.shape, bool))
        self._term = self._unary(None)
        # While a stroke is drawn, large cells count for more, so that flow has only short paths to take.
        gain = min(grid.cell_sides(image.grid))
        self._drawn_term = self._term.scaled(gain)
        self._edited: Region | None = grid.window  # where strokes are still to be read

    def note_strokes(self, area: Region) -> None:
        self._edited = area.joined(self._edited)

    def follow(self, painted: Region, monitor: Monitor) -> bool:
        """Keep up with a stroke within `painted`, by distances and edges alone. Returns whether it had to."""
        if self._edited is None:
            return False
        area = self._spread(painted, weights.WHILE_DRAWN)
        self.cut.run(self._drawn_term, self._reach, area, monitor, _SPARE_SHARE)
        return True

    def finish(self, painted: Region, strokes: Runs, monitor: Monitor) -> Runs:
        """Fit the colours and cut in turn. Returns 1 where pixels change."""
        area = self._spread(painted, weights.WITH_COLORS)
        marks, (own, other) = to_host(self._coarse.marks), to_host(self._coarse.distances[: To.OTHER + 1])
        is_settled, is_painted = marks & SETTLED != 0, marks & Mark.OWN != 0
        excess = self._excess(is_settled, is_painted)
        opposed = (self._way.sign * self._too_far * LOG_ODDS_UNITS * excess).astype(np.int16)
        self._spatial_prior -= self._scene.image.backend.array(opposed)
        is_far = (own > weights.OTHER_RANGE * STEP_UNITS) | (excess == 1)
        is_far = is_far & ~is_settled | (marks & Mark.OTHER != 0)
        changes = (own < weights.SAMPLE_RANGE * STEP_UNITS) & (own < other) & (excess < 0.5)
        for _ in range(weights.ROUNDS):
            moving = changes | is_painted
            mixtures = self._fit_mixtures(marks, is_settled | moving, is_far & ~moving)
            self.cut.run(self._unary(mixtures), self._reach, area, monitor)
            joined = self.cut.joined_changes(strokes)
            changes = self._at_middles(joined) & (excess < 0.5)
        return joined

    def finish_by(self, log_odds: Array, painted: Region, strokes: Runs, monitor: Monitor) -> Runs:
        """Follow a source that has seen the stroke, within the piece of its change that the stroke is on."""
        from scipy import ndimage

        self._spread(painted, weights.WITH_ANSWER, opposite=Mark.OTHER)
        self._spatial_prior += log_odds
        marks, favour = to_host(self._coarse.marks), self._way.sign * to_host(self._spatial_prior)
        is_painted, touching = marks & Mark.OWN != 0, np.ones((3, 3, 3), bool)
        pieces = ndimage.label((favour > 0) & (marks & SETTLED == 0) | is_painted, touching)[0]
        reach = ndimage.maximum_filter(np.isin(pieces, pieces[is_painted]), 2 * weights.SPARE_CELLS + 1)
        cells = bounds_of(reach, self.grid.cells)
        area = painted.joined(cells and self.grid.pixels_under(cells))
        self.cut.run(self._term, Reach(self.grid, self._scene.image.backend.array(reach)), area, monitor)
        return self.cut.joined_changes(strokes)

    def _excess(self, is_settled: Array, is_painted: Array) -> Array:
        """From 0 to 1, for the cells that are further off than the stroke is from the present outline.

        People aim at the middle of a mistake, so a stroke that keeps near the outline means a small one.
        """
        from scipy import ndimage

        if not is_settled.any() or not is_painted.any():
            return np.zeros(is_settled.shape)
        sides = np.array(self.grid.cell_sides(self._scene.image.grid))
        depths = ndimage.distance_transform_edt(~is_settled, sides / sides.min())
        depth = depths[is_painted].max() + weights.LEAST_DEPTH
        lengths = ndimage.distance_transform_edt(~is_painted, sides / sides.min())
        return (np.maximum(depths / weights.DEPTH_SHARE, lengths / weights.LENGTH_SHARE) / depth - 1).clip(
            0, 1
        )

    def _spread(
        self, painted: Region, spread: weights.Spread, opposite: int = Mark.OTHER | Mark.OUTSIDE
    ) -> Region:
        """Measure the distances from the strokes. Returns the bounds of the pixels that may change."""
        assert self._edited is not None
        coarse, grid, operations = self._coarse, self.grid, self.cut.operations
        if self._edited.meets(grid.window):
            operations.mark_strokes(coarse, grid.cells_over(self._edited))
        side = grid.cells.cells ** (1 / len(self._scene.image.grid.shape))
        least = max(round(spread.flat_length / side * STEP_UNITS), 1)
        own = Geodesic(Mark.OWN, (least - round(weights.NOISE_STEP * STEP_UNITS),) * 3, least_step=least)
        coarse.measure([own, own._replace(seeds=opposite)], self._scale.most_step)
        units = LOG_ODDS_UNITS, LOG_ODDS_UNITS, STEP_UNITS, STEP_UNITS
        falloff = Falloff(*(round(value * unit) for value, unit in zip(spread[:4], units, strict=True)))
        changed, reached = operations.write_prior(coarse, falloff, self._spatial_prior, self._reach.cells)
        self.cut.note_edit(self._edited.joined(changed and grid.pixels_under(changed, 1)))
        self._edited = None
        return painted.joined(reached and grid.pixels_under(reached))

    def _fit_mixtures(self, marks: Array, stroke_side: Array, other_side: Array) -> Array:
        backend = self._scene.image.backend
        sides = stroke_side * np.uint8(Mark.LIKELY) | other_side * np.uint8(Mark.UNLIKELY)
        self._coarse.marks[...] = backend.array(marks & ~np.uint8(Mark.LIKELY | Mark.UNLIKELY) | sides)
        if backend.device is None:
            from gpucore.segmentation.grabcut._cpu import CpuCells

            cells: CpuCells | CudaCells = CpuCells(self._coarse)
        else:
            cells = CudaCells(backend.device, self._coarse)
        background, own = (Selection(Mark.UNLIKELY), Selection(Mark.LIKELY))[:: self._way.sign]
        return cells.fit_mixtures(
            (background, own), np.array([(NOISE_LEVELS * self._scale.level) ** 2]), True
        )[0]

    def _unary(self, mixtures: Array) -> UnaryTerms:
        answer = CoarseAnswer(self.grid, self._spatial_prior, mixtures, self._scale.contrast_gain)
        return unary_term(self._scene, answer, self._box or self.grid.window, self._color_weight)

    def _at_middles(self, pixels: Runs) -> Array:
        """Whether the middle pixel of each cell is set."""
        frame, axes = (
            self._scene.image.grid.frame,
            zip(self.grid.window.spans, self.grid.factors, strict=True),
        )
        z, y, x = np.ix_(*(np.arange(*span, factor) + factor // 2 for span, factor in axes))
        is_inside = (z < frame.z1) & (y < frame.y1) & (x < frame.x1)
        return is_inside & (pixels.at((z * frame.y1 + y) * frame.x1 + x) != 0)

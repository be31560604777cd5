"""One object's unary term, made from its coarse answer and kept up to date with the strokes."""

import math

from gpucore.pixels import Region
from gpucore.segmentation.energy import _weights as weights
from gpucore.segmentation.energy._coarse_answer import CoarseAnswer
from gpucore.segmentation.energy._scene import Scene
from gpucore.segmentation.energy._stroke_influence import StrokeInfluence
from gpucore.segmentation.energy._unary import UNITS_PER_NAT, DataTerm, UnaryTerm, most_cost

_SPARE_CELLS = 12  # round those that favour an object, for thin parts that only pixels show


class ObjectEnergy:
    unary: UnaryTerm  # once `refresh` has run

    def __init__(self, scene: Scene, number: int, answer: CoarseAnswer, color_weight: float) -> None:
        self._scene, self._number, self._color_weight = scene, number, color_weight
        self._influence, self.answer = answer.influence, answer._replace(influence=None)
        self.scale = scene.image.scale._replace(contrast_gain=answer.contrast_gain)
        self._box = scene.prompts.boxes.get(number)
        self._has_only_strokes = scene.prompts.has_only_strokes(number)
        self._region: Region | None = None  # that of `unary`
        self._edited = None if answer.influence else answer.grid.window  # where strokes are still to be read

    @property
    def covers_prompts(self) -> bool:
        marked = self._box or self._scene.prompts.stroke_bounds.get(self._number)
        return marked is None or self.answer.grid.window.holds(marked)

    def note_strokes(self, area: Region) -> None:
        if area.meets(self.answer.grid.window):
            self._edited = area.joined(self._edited)

    def refresh(self) -> Region | None:
        """Bring `unary` up to date with the strokes. Returns where its spatial prior has changed."""
        is_first, answer, grid = self._region is None, self.answer, self.answer.grid
        if not is_first and self._edited is None:
            return None
        self._influence = self._influence or StrokeInfluence(self._scene, self._number, grid, self.scale)
        if self._edited is not None:
            self._influence.mark(self._edited)
            self._influence.measure()
            self._edited = None
        nearness, read_bounds = self._influence.add_to(answer.log_odds, answer.nearness)
        self.answer = answer._replace(nearness=nearness)
        # Reading the bounds makes the host wait, so it is done only if they are needed.
        changed, favoured = read_bounds() if self._has_only_strokes or not is_first else (None, None)
        region = confining_box(self._scene, self._number, answer) or grid.window
        if self._has_only_strokes:
            region = grid.pixels_under(favoured or grid.cells, _SPARE_CELLS)
        if region != self._region:
            with_strokes = answer._replace(log_odds=self._influence.spatial_prior)
            self.unary = unary_term(self._scene, with_strokes, region, self._color_weight)
            self._region = region
        return changed and grid.pixels_under(changed, 1)

    def freeze(self) -> None:
        """Free all that only a later stroke would need."""
        self._influence = None


def confining_box(scene: Scene, number: int, answer: CoarseAnswer | None) -> Region | None:
    """The object's box, unless that is on one slice and a model has followed it through the others."""
    box, has_colors = scene.prompts.boxes.get(number), answer is not None and answer.mixtures is not None
    return None if box and scene.image.grid.is_volume and 1 in box.shape and not has_colors else box


def unary_term(scene: Scene, answer: CoarseAnswer, region: Region, color_weight: float) -> UnaryTerm:
    """With the answer's own log-odds as the spatial prior."""
    data_term, grid = None, answer.grid
    if answer.mixtures is not None:
        scale = scene.image.scale._replace(contrast_gain=answer.contrast_gain)
        cost = most_cost(scale) + weights.MOST_DATA - weights.MOST_COARSE_DATA
        data_term = DataTerm(answer.mixtures, (cost, cost), weights.MOST_DATA, color_weight)
    # All objects share one pairwise term, so the size of this one's cells scales its unary term instead.
    units = UNITS_PER_NAT / math.sqrt(min(grid.cell_sides(scene.image.grid)))
    return UnaryTerm(region, grid, answer.log_odds, data_term, units)

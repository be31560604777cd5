"""Objects' unary terms, made from their coarse answers and kept up to date with the strokes."""

import numpy as np
from numpy.typing import ArrayLike

from gpucore.pixels import Region, regions
from gpucore.pixels.regions import Regions
from gpucore.runtime import to_host
from gpucore.segmentation.energy import _weights as weights
from gpucore.segmentation.energy._coarse_answer import CoarseAnswer, CoarseAnswers
from gpucore.segmentation.energy._scene import Scene
from gpucore.segmentation.energy._stroke_influence import StrokeInfluence
from gpucore.segmentation.energy._unary import LOG_ODDS_UNITS, UNITS_PER_NAT, DataTerm, UnaryTerms, most_cost

_MIDDLE_UNITS = round(2 * weights.MOST_DATA * LOG_ODDS_UNITS)  # for the middle of a box that is left empty
_SPARE_CELLS = 12  # round those that favour an object, for thin parts that only pixels show


class ObjectEnergies:
    """Those of one batch. `unary` has a row for each of its answers, chosen or not."""

    def __init__(self, scene: Scene, answers: CoarseAnswers, color_weight: float) -> None:
        self._scene, self._color_weight, prompts, grids = scene, color_weight, scene.prompts, answers.grids
        self._influence, self.answers = answers.influence, answers._replace(influence=None)
        self._edited: Region | None = None  # where strokes are still to be read
        self._regions, numbers = grids.windows.copy(), grids.numbers.tolist()
        self._has_only_strokes = np.array([*map(prompts.has_only_strokes, numbers)])
        for row, number in enumerate(numbers if prompts.boxes else ()):
            self._regions[row] = confining_box(scene, number, answers) or self._regions[row]
        self.spatial_prior = answers.log_odds.copy()
        if prompts.stroke_bounds:
            self._add_influence(needs_changes=False)
        elif answers.nearness is None:
            self.answers = self.answers._replace(nearness=scene.image.backend.xp.zeros(grids.shape, np.int16))
        self._make_terms()

    @property
    def veto(self) -> int:
        """The spatial prior that no colour can outweigh."""
        if self.answers.mixtures is None:
            return 0
        return DataTerm(None, (0, 0), weights.MOST_DATA, self._color_weight).veto

    def outgrown(self) -> list[int]:
        """The objects whose grids no longer cover their prompts."""
        prompts, (grids, *_), found = self._scene.prompts, self.answers, []
        for row, number in zip(
            np.flatnonzero(self.answers.chosen).tolist(), self.answers.numbers, strict=True
        ):
            marked = prompts.boxes.get(number) or prompts.stroke_bounds.get(number)
            if marked and not grids[row].window.holds(marked):
                found.append(number)
        return found

    def drop(self, number: int) -> None:
        self.answers.chosen[self.answers.grids.numbers == number] = False

    def note_strokes(self, area: Region) -> None:
        if regions.exist(regions.clipped(self.answers.grids.windows, area)).any():
            self._edited = area.joined(self._edited)

    def refresh(self) -> Regions | None:
        """Bring `unary` up to date with the strokes. Returns where each spatial prior has changed."""
        if self._edited is None:
            return None
        changed = self._add_influence(needs_changes=True)
        if self._has_only_strokes.any():
            self._make_terms()
        return changed

    def favour_middle(self, row: int) -> bool:
        """No gain helps a unary term that is nowhere positive. Returns whether the box has any contrast."""
        grids = self.answers.grids
        planes = [grids.part(self.answers.log_odds, row), grids.part(self.spatial_prior, row)]
        log_odds, box = to_host(planes[0]), self._scene.prompts.boxes[int(grids.numbers[row])]
        has_contrast = bool(log_odds.min() < log_odds.max())
        if has_contrast and log_odds.max() < _MIDDLE_UNITS:
            middle = grids[row].cells_within(box.grown(*(-(size // 4) for size in box.shape))).slices
            more = np.zeros_like(log_odds)
            more[middle] = _MIDDLE_UNITS - log_odds[middle]
            for plane in planes:
                plane[...] = self._scene.image.backend.array(to_host(plane) + more)
        return has_contrast

    def freeze(self) -> None:
        """Free all that only a later stroke would need."""
        self._influence = None

    def _add_influence(self, needs_changes: bool) -> Regions | None:
        answers, grids = self.answers, self.answers.grids
        if self._influence is None:
            self._influence, self._edited = StrokeInfluence(self._scene, grids), self._scene.image.grid.frame
            self._influence.contrast_gains = answers.contrast_gains
        if self._edited is not None:
            self._influence.mark(self._edited)
            self._influence.measure()
            self._edited = None
        self._influence.spatial_prior = self.spatial_prior
        nearness, read_bounds = self._influence.add_to(answers.log_odds, answers.nearness)
        self.answers = answers._replace(nearness=nearness)
        # Reading the bounds makes the host wait, so it is done only if they are needed.
        if not needs_changes and not self._has_only_strokes.any():
            return None
        changed, favoured = read_bounds()
        favoured = np.where(regions.exist(favoured)[:, None], favoured, grids.cells)
        np.copyto(
            self._regions, grids.pixels_under(favoured, _SPARE_CELLS), where=self._has_only_strokes[:, None]
        )
        return grids.pixels_under(changed, 1)

    def _make_terms(self) -> None:
        with_strokes = self.answers._replace(log_odds=self.spatial_prior)
        self.unary = unary_terms(self._scene, with_strokes, self._regions, self._color_weight)


def confining_box(scene: Scene, number: int, answer: CoarseAnswer | CoarseAnswers | None) -> Region | None:
    """The object's box, unless that is on one slice and a model has followed it through the others."""
    box, has_colors = scene.prompts.boxes.get(number), answer is not None and answer.mixtures is not None
    return None if box and scene.image.grid.is_volume and 1 in box.shape and not has_colors else box


def unary_term(scene: Scene, answer: CoarseAnswer, region: Region, color_weight: float) -> UnaryTerms:
    """That of one object, with the answer's own log-odds as the spatial prior."""
    return unary_terms(scene, CoarseAnswers.of(scene.image.backend, {0: answer}), region, color_weight)


def unary_terms(scene: Scene, answers: CoarseAnswers, areas: ArrayLike, color_weight: float) -> UnaryTerms:
    image, data_term = scene.image, None
    if answers.mixtures is not None:
        costs = image.scale.for_gains(answers.contrast_gains, most_cost)
        costs = costs + weights.MOST_DATA - weights.MOST_COARSE_DATA
        data_term = DataTerm(answers.mixtures, (costs, costs), weights.MOST_DATA, color_weight)
    # All objects share one pairwise term, so the size of each one's cells scales its unary term instead.
    units = UNITS_PER_NAT / np.sqrt(answers.grids.cell_sides(image.grid).min(axis=1))
    return UnaryTerms.of(image.backend, areas, answers.grids, answers.log_odds, data_term, units)

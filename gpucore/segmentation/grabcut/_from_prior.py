"""Coarse answers from an imported prior. They need no cut: the prior already says where the objects are."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from gpucore.runtime import Monitor
from gpucore.segmentation._settings import SegmentSettings
from gpucore.segmentation.energy._coarse_answer import CoarseAnswers
from gpucore.segmentation.energy._scene import Scene
from gpucore.segmentation.features._coarse_grid import CoarseGrids
from gpucore.segmentation.features._coarse_image import STEP_UNITS, Geodesic, Mark
from gpucore.segmentation.grabcut._coarse_fit import CoarseFit, choose_grids, in_batches


def from_prior(
    scene: Scene, numbers: list[int], settings: SegmentSettings, monitor: Monitor
) -> Iterator[CoarseAnswers]:
    """A class with probabilities has a whole plane of them, so it is fitted alone."""
    assert scene.prompts.prior is not None
    for some in ([number] for number in numbers) if scene.prompts.prior.levels else [numbers]:
        yield from in_batches(scene, choose_grids(scene, some), partial(_fitted, scene))


def _fitted(scene: Scene, grids: CoarseGrids) -> CoarseAnswers:
    """The log-odds are 0 on the prior's outline and full beyond its band, so colours decide in between."""
    fit, prior = CoarseFit(scene, grids), scene.prompts.prior
    assert prior is not None
    sides = grids.cell_sides(scene.image.grid)
    units = STEP_UNITS / sides.min(axis=1)
    certainty = fit.cells.mark_prior(prior, prior.probabilities(scene.image.backend, int(grids.numbers[0])))
    to_outside = Geodesic(Mark.NOT_IN_PRIOR, np.rint(sides * units[:, None]), color_weight=0)
    fit.influence.measure(to_outside, to_outside._replace(seeds=Mark.IN_PRIOR))
    log_odds = fit.cells.start_from_prior(certainty, np.ceil(prior.band * units))
    if scene.prompts.stroke_bounds:
        fit.influence.measure(*map(fit.influence.across_edges, (Mark.REMOVES, Mark.ADDS)))
        fit.cells.overrule_prior(log_odds)
    return fit.answers(log_odds)

"""The coarse answer from an imported prior. It needs no cut: the prior already says where the object is."""

import math

from gpucore.runtime import Monitor
from gpucore.segmentation._settings import SegmentSettings
from gpucore.segmentation.energy._coarse_answer import CoarseAnswer
from gpucore.segmentation.energy._scene import Scene
from gpucore.segmentation.features._coarse_image import STEP_UNITS, Geodesic, Mark
from gpucore.segmentation.grabcut._coarse_fit import CoarseFit


def from_prior(scene: Scene, number: int, settings: SegmentSettings, monitor: Monitor) -> CoarseAnswer:
    """The log-odds are 0 on the prior's outline and full beyond its band, so colours decide in between."""
    fit, prior = CoarseFit(scene, number), scene.prompts.prior
    assert prior is not None
    sides = fit.grid.cell_sides(scene.image.grid)
    unit = STEP_UNITS / min(sides)
    lengths = tuple(round(side * unit) for side in sides[::-1])
    certainty = fit.cells.mark_prior(prior, prior.probabilities(scene.image.backend, number), number)
    to_outside = Geodesic(Mark.NOT_IN_PRIOR, lengths, color_weight=0)
    fit.influence.measure(to_outside, to_outside._replace(seeds=Mark.IN_PRIOR))
    log_odds = fit.cells.start_from_prior(certainty, math.ceil(prior.band * unit))
    if scene.prompts.stroke_bounds:
        fit.influence.measure(*map(fit.influence.across_edges, (Mark.REMOVES, Mark.ADDS)))
        fit.cells.overrule_prior(log_odds)
    return fit.answer(log_odds)

"""The coarse answer from strokes within closed background strokes.

A ring says how large the object is, and its slice shows the colours on both sides of the outline. Place alone
gives a ball with the ring for its equator, and clear colours carry the object further or hold it back.
"""

import math

import numpy as np

from gpucore.runtime import Array, Monitor, to_host
from gpucore.segmentation._settings import SegmentSettings
from gpucore.segmentation.energy._coarse_answer import CoarseAnswer
from gpucore.segmentation.energy._scene import Scene
from gpucore.segmentation.energy._unary import LOG_ODDS_UNITS, UNITS_PER_NAT
from gpucore.segmentation.energy._weights import MOST_COARSE_DATA
from gpucore.segmentation.features._coarse_image import Mark
from gpucore.segmentation.grabcut import _weights as weights
from gpucore.segmentation.grabcut._coarse_fit import grid_over
from gpucore.segmentation.grabcut._from_colors import GrabCut
from gpucore.segmentation.prompts._enclosure import Enclosure, Placement

_CORE, _SURROUNDS = 0.9, (1.15, 1.8)  # the radii at which the first mixtures learn, on the ring's slice
_BLUR = 1.5  # cells, of the data term there, so that noise does not choose the samples
_ALIKE = 0.75  # the least ratio of two answers' volumes, and of their areas on the ring's slice
_LEAST_BEYOND = 0.05  # of an answer that bends away. With less, the ball holds it, and is less noisy.
_MOST_BEYOND = 0.25  # of a model's mask. With more, it has taken something else, such as the whole organ.


def from_rings(
    scene: Scene, number: int, enclosure: Enclosure, settings: SegmentSettings, monitor: Monitor
) -> CoarseAnswer:
    """In a volume the object may bend away from the ball, which a fit to the strokes alone can show."""
    ball = GrabCut(scene, grid_over(scene, number, enclosure.window), settings, monitor)
    answer = _from_ball(ball, enclosure, settings)
    if not scene.image.grid.is_volume:
        return answer
    free = GrabCut(scene, grid_over(scene, number, enclosure.surroundings), settings, monitor)
    ((_, from_strokes),) = free.from_strokes().items()
    return from_strokes if _bends_away(free, ball, enclosure) else answer


def _bends_away(free: GrabCut, ball: GrabCut, enclosure: Enclosure) -> bool:
    """Whether `free` has cut the same object, at about the same size, and ends by itself beyond the rings."""
    sizes = []
    for fit in (ball, free):
        mask = to_host(fit.coarse.marks) & Mark.LIKELY != 0  # The host waits here.
        placement, cell = enclosure.place(fit.grid), math.prod(fit.grid.factors)
        drawn = (mask & placement.is_drawn).sum() * cell / fit.grid.factors[enclosure.axis]
        sizes.append([mask.sum() * cell, drawn])
    is_alike = (np.min(sizes, axis=0) >= _ALIKE * np.max(sizes, axis=0)).all()
    ends = mask[1:-1, 1:-1, 1:-1].sum() == mask.sum()
    return bool(is_alike and ends and (mask & placement.is_beyond).sum() > _LEAST_BEYOND * mask.sum())


def _from_ball(fit: GrabCut, enclosure: Enclosure, settings: SegmentSettings) -> CoarseAnswer:
    from scipy import ndimage

    placement, axes = enclosure.place(fit.grid), len(fit.scene.image.grid.shape)
    is_distinct = _choose_samples(fit, placement, weights.UNLIKE_RING[axes])
    nearest = ndimage.distance_transform_edt(~placement.is_drawn, return_distances=False, return_indices=True)
    most = np.where(is_distinct[tuple(nearest)], weights.IN_RING[axes], weights.IN_LOOSE_RING[axes])
    nats = (weights.RING_SLOPE * (weights.RING_EDGE - placement.radius)).clip(-weights.NEAR_RING, most)
    log_odds = fit.net_of_strokes(np.where(placement.is_beyond, -weights.BEYOND_RING, nats))
    fit.influence.add_to(log_odds)
    fit.iterate(fit.refitted_unary(), settings.smoothness)
    fit.cells.add_mask(log_odds, weights.COARSE_MASK)
    return fit.answer(log_odds)


def within_rings(scene: Scene, number: int, answer: CoarseAnswer) -> CoarseAnswer | None:
    """A model's answer, cut off where the object's rings end it. None if it has ignored them."""
    if not (enclosure := scene.prompts.enclosure(number)):
        return answer
    log_odds, is_beyond = to_host(answer.log_odds), enclosure.place(answer.grid).is_beyond
    if np.count_nonzero(log_odds[is_beyond] > 0) >= _MOST_BEYOND * np.count_nonzero(log_odds > 0):
        return None
    bounded = np.where(is_beyond, np.int16(-weights.BEYOND_RING * LOG_ODDS_UNITS), log_odds)
    return answer._replace(log_odds=scene.image.backend.array(bounded))


def _choose_samples(fit: GrabCut, placement: Placement, least_nats: float) -> Array:
    """A ring may be loose, so the object learns only from the cells within it that look unlike it."""
    from scipy import ndimage

    radius, (near, far) = placement.radius, _SURROUNDS
    core, around = (
        placement.is_drawn & (radius < _CORE),
        placement.is_drawn & (radius > near) & (radius < far),
    )
    fit.set_likely(core, around)
    nats = (to_host(fit.refitted_unary()) / UNITS_PER_NAT).clip(-MOST_COARSE_DATA, MOST_COARSE_DATA)
    is_distinct = core & (ndimage.gaussian_filter(nats * core, _BLUR) > least_nats)
    # The slice may lack tissues that lie elsewhere in the window, and they would pass for the object.
    fit.set_likely(is_distinct, around | placement.is_beyond)
    return is_distinct

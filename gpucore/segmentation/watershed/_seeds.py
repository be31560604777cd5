"""Turns prompts into the seeds of a watershed."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from gpucore.runtime import Array, Backend, Monitor
from gpucore.segmentation._settings import SegmentSettings
from gpucore.segmentation.energy._coarse_answer import CoarseAnswer
from gpucore.segmentation.energy._scene import Scene
from gpucore.segmentation.grabcut._from_prior import from_prior
from gpucore.segmentation.prompts._numbers import BACKGROUND
from gpucore.segmentation.prompts._prompts import Prompts
from gpucore.segmentation.watershed._watershed import Watershed

_BORDER_SHARE = 0.02  # of the image's size, where nothing else is known to be background


def label_by_watershed(scene: Scene, watershed: Watershed, monitor: Monitor) -> Array:
    """A box with no stroke is seeded at its centre. With no other background, the image's border is that."""
    backend, prompts = scene.image.backend, scene.prompts
    xp, frame, numbers = backend.xp, scene.image.grid.frame, prompts.numbers
    is_enclosed = {*prompts.boxes, *prompts.prior_bounds}.issuperset(numbers)
    seeds = xp.full(frame.shape, BACKGROUND if is_enclosed else 0, np.int32)
    with_prior = set(filter(prompts.follows_prior, numbers))
    for number in prompts.boxes.keys() - with_prior:
        seeds[prompts.boxes[number].slices] = 0
    for answers in from_prior(scene, sorted(with_prior), SegmentSettings(), monitor) if with_prior else ():
        for number, answer in answers.on_host().items():
            _seed_from_prior(scene, seeds, number, answer)
    if BACKGROUND not in prompts.stroke_bounds and seeds.min() != BACKGROUND:
        width = 1 + int(_BORDER_SHARE * min(frame.x1, frame.y1))
        is_border = seeds == 0
        is_border[:, width:-width, width:-width] = False
        seeds -= is_border
    for number in sorted(prompts.boxes.keys() - with_prior - prompts.stroke_bounds.keys()):
        seeds[prompts.boxes[number].centre.slices] = number
    xp.copyto(seeds, prompts.strokes, where=prompts.strokes != 0)
    labels = watershed.label(seeds, monitor)
    return _kept_in_boxes(backend, labels, prompts) if prompts.boxes else labels


def _seed_from_prior(scene: Scene, seeds: Array, number: int, answer: CoarseAnswer) -> None:
    """Local maxima of the prior's log-odds seed the object, so that each of its pieces has a seed.

    Local minima stay background, and everything between is left to the watershed.
    """
    assert scene.prompts.prior is not None
    (window, factors), log_odds, array = answer.grid, answer.log_odds, scene.image.backend.array
    # Beyond the grid's sides is background. Beyond its first and last slice, nothing is known.
    padded = np.pad(log_odds, ((0, 0), (1, 1), (1, 1)), constant_values=log_odds.min())
    around = sliding_window_view(np.pad(padded, ((1, 1), (0, 0), (0, 0)), "edge"), (3, 3, 3))
    is_ridge = (log_odds == around.max((3, 4, 5))) & (log_odds >= 0)
    is_valley = (log_odds == around.min((3, 4, 5))) & (log_odds < 0)
    cells = np.ix_(*(np.arange(size) // factor for size, factor in zip(window.shape, factors, strict=True)))
    part, in_prior = seeds[window.slices], scene.prompts.prior.labels[window.slices] == number
    part *= array(is_valley[cells]) | (part != BACKGROUND)
    part[array(is_ridge[cells]) & in_prior] = number


def _kept_in_boxes(backend: Backend, labels: Array, prompts: Prompts) -> Array:
    """An object may have spread out of its own box through another's. That part becomes background."""
    is_boxed = np.zeros(max(prompts.numbers) + 1, bool)
    is_boxed[[*prompts.boxes]] = True
    strays = backend.array(is_boxed)[labels] & (prompts.strokes == 0)
    for number, box in prompts.boxes.items():
        strays[box.slices] &= labels[box.slices] != number
    return labels * ~strays

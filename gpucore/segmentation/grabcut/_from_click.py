"""The coarse answer from a click on a blob, such as a nucleus.

A click shows too little colour for GrabCut, which then takes a speck of the blob or all of the ground. So the
closed outline round the click is found first, and the colours learn from both sides of that.
"""

import math

import numpy as np

from gpucore.pixels import Region
from gpucore.runtime import Array, Monitor, to_host
from gpucore.segmentation._settings import SegmentSettings
from gpucore.segmentation.energy._coarse_answer import CoarseAnswer
from gpucore.segmentation.energy._scene import Scene
from gpucore.segmentation.energy._unary import LOG_ODDS_UNITS
from gpucore.segmentation.features._pixel_grid import PixelGrid
from gpucore.segmentation.grabcut._coarse_fit import CoarseFit, grid_over
from gpucore.segmentation.grabcut._from_colors import one_from_colors
from gpucore.segmentation.grabcut._star import LEAST_CLARITY, Star, find_star
from gpucore.segmentation.grabcut._weights import BLOB_SLOPE, IN_BLOB
from gpucore.segmentation.prompts._numbers import BACKGROUND

_MOST_RADIUS = {2: 200, 3: 60}  # by axes
_MARGIN, _LEAST_MARGIN = 0.5, 3  # round the outline: a share of its radius, and a length
_MOST_SIDES, _MOST_AREA = 0.075, 0.33  # of its region. A click that takes more has run into the ground.
_PLAIN_CLARITY = 2.5  # of a blob that a lone click in a volume takes at once
_LEAST_EXCESS = 5  # times the blob's size. A lesser flood may be a long object, of which the blob is a part.
_TISSUE_EXCESS, _FAINT_OUTLINE = 30, 0.5  # Tissue is far larger, and has under this share of its contrast.


def from_click(scene: Scene, number: int, settings: SegmentSettings, monitor: Monitor) -> CoarseAnswer:
    """One click of a crowd is on a blob. A lone one may mean any shape, which GrabCut finds better."""
    image, prompts = scene.image, scene.prompts
    if prompts.has_crowd_of_clicks:
        return _from_star(scene, number, _star_at(scene, number))
    if image.scale.varying > 1 or BACKGROUND in prompts.stroke_bounds:
        return one_from_colors(scene, number, settings, monitor)
    star = _star_at(scene, number) if image.grid.is_volume else None
    if star is None or star.clarity < _PLAIN_CLARITY:
        answer = one_from_colors(scene, number, settings, monitor)
        star = star or _star_at(scene, number)
        if star.clarity < LEAST_CLARITY or not _has_flooded(scene, answer, star):
            return answer
    return _from_star(scene, number, star)


def _has_flooded(scene: Scene, answer: CoarseAnswer, blob: Star) -> bool:
    """Whether it has run from the blob into the ground, or into the faint tissue that the blob lies in."""
    mask, grid = to_host(answer.log_odds) > 0, scene.image.grid  # The host waits here.
    excess = mask.mean() * grid.mean_side(answer.grid.window) ** len(grid.shape) / blob.size
    sides = np.concatenate([mask[:, [0, -1]].ravel(), mask[:, :, [0, -1]].ravel()])
    if sides.mean() > _MOST_SIDES or mask.mean() > _MOST_AREA:
        return bool(excess >= _LEAST_EXCESS)
    if excess < _TISSUE_EXCESS or not answer.influence:
        return False
    levels = np.concatenate(to_host(answer.influence.coarse.middles), axis=-1).sum(axis=-1, dtype=float)
    steps = np.concatenate([np.diff(levels, axis=axis)[np.diff(mask, axis=axis)] for axis in range(3)])
    return bool(np.mean(abs(steps)) < _FAINT_OUTLINE * blob.contrast)


def _star_at(scene: Scene, number: int) -> Star:
    grid, prompts = scene.image.grid, scene.prompts
    click, region = prompts.stroke_bounds[number], prompts.region_of_interest(number)
    centre, axes = _middle(grid, click), len(grid.shape)
    others = np.array([_middle(grid, one) for one in prompts.others_in(region, number)]).reshape(-1, axes)
    reach = abs((np.transpose(region.spans) * grid.spacing)[:, -axes:] - centre).max()
    return find_star(scene, centre, others, max(click.shape) / 2, min(reach, _MOST_RADIUS[axes]))


def _from_star(scene: Scene, number: int, star: Star) -> CoarseAnswer:
    grid, axes = scene.image.grid, len(star.centre)
    fit = CoarseFit(
        scene, grid_over(scene, number, _window(grid, star).joined(scene.prompts.stroke_bounds[number]))
    )
    places = np.stack(np.broadcast_arrays(*fit.grid.middles(grid))[-axes:], axis=-1)
    depth = 1 - star.scaled_distance(places.reshape(-1, axes)).reshape(fit.grid.cells.shape)
    fit.set_likely(depth > 0, depth <= 0)
    fit.influence.measure()
    log_odds = ((BLOB_SLOPE * depth).clip(-IN_BLOB, IN_BLOB) * LOG_ODDS_UNITS).astype(np.int16)
    return fit.answer(scene.image.backend.array(log_odds))


def _middle(grid: PixelGrid, region: Region) -> Array:
    return ((np.sum(region.spans, axis=1) - 1) / 2 * grid.spacing)[-len(grid.shape) :]


def _window(grid: PixelGrid, star: Star) -> Region:
    pixels = star.outline / grid.spacing[-len(grid.shape) :]
    ends = zip(map(math.floor, pixels.min(axis=0)), map(math.ceil, pixels.max(axis=0) + 1), strict=True)
    return grid.around(Region.spanning(ends), max(_MARGIN * np.median(star.radii), _LEAST_MARGIN))

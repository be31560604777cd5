"""Asks the model what a correction means, as it was trained: with the mask so far and the new points."""

from collections.abc import Callable

import numpy as np
import torch
from scipy import ndimage

from gpucore.pixels import Region
from gpucore.runtime import Array
from gpucore.segmentation.energy._coarse_answer import CoarseAnswer
from gpucore.segmentation.energy._scene import Scene
from gpucore.segmentation.energy._unary import LOG_ODDS_UNITS
from gpucore.segmentation.features._coarse_grid import CoarseGrid
from gpucore.segmentation.learned._network import LOGITS_SIDE
from gpucore.segmentation.learned._points import NO_POINTS, Marks, Points, StrokePoints, spread
from gpucore.segmentation.learned._questions import query
from gpucore.segmentation.learned._views import Views, bounds_in_picture, in_view, resampled

_NEW_POINTS, _OLD_POINTS = 3, 4  # for the correction, and for each side's earlier strokes
_LEAST_GAP = 0.025  # of the view, between two points of one kind
_MASK_LOGIT = 4.0  # of the mask so far. More makes the model keep to it, against the new points too.
_SHALLOW = 0.4  # of the object's greatest depth: a stroke that stays within it only trims the object
_CELLS = 30_000
_NATS_PER_LOGIT, _MOST_NATS = 8.0, 50.0


def ask_correction(
    scene: Scene, views: Views, number: int, adds: bool, has: Callable[[Array, Array], Array], bounds: Region
) -> CoarseAnswer | None:
    """`has(columns, rows)` says which pixels the object has now, and `bounds` holds those and the stroke.

    There is no answer for a stroke that lies outside the object's box.
    """
    marks, network = StrokePoints(scene).marks(number), views.network
    view = views.around(marks.box or bounds)
    is_own_met, is_other_met = (has(*points.T.astype(int)) for points in (marks.own, marks.others))
    unmet = marks.own.compress(~is_own_met, 0) if adds else marks.others.compress(is_other_met, 0)
    new = Marks(marks.box, unmet).within(view).own
    if not len(new):
        return None
    old = Marks(marks.box, marks.own.compress(is_own_met, 0), marks.others.compress(~is_other_met, 0)).within(
        view
    )
    gap = _LEAST_GAP * max(view.shape)
    own, others = (spread(points, _OLD_POINTS, gap) for points in (old.own, old.others))
    new = spread(new, _NEW_POINTS, gap)
    shares = _shares(has, view)
    if adds:
        own = np.vstack([own, new])
    else:
        own, others = np.vstack([own, _anchor(shares, new, view)]), np.vstack([others, new])
    with network.running():
        mask = network.tensor(_MASK_LOGIT * (2 * shares - 1))
        asked = query(view, marks.box, own, others)._replace(mask=mask)
        logits = network.decode(views.embedding(view), [asked]).logits[0, 0]
        window = scene.image.grid.around(marks.box or bounds.joined(bounds_in_picture(logits, view)), 1)
        grid = CoarseGrid.choose(scene.image.grid, window, _CELLS)
        _, high, wide = grid.factors
        nats = _NATS_PER_LOGIT * resampled(logits, view, window, (high, wide), grid.cells.shape[1:])
        log_odds = (nats.clamp(-_MOST_NATS, _MOST_NATS) * LOG_ODDS_UNITS).to(torch.int16)[None]
        return CoarseAnswer(grid, network.to_backend(log_odds, scene.image.backend))


def _anchor(shares: Array, removing: Points, view: Region) -> Points:
    """The object's deepest point, if the stroke only trims it. Without that, the model may drop all of it."""
    depths = ndimage.distance_transform_edt(np.pad(shares > 0.5, 1), view.shape[1:])[1:-1, 1:-1]
    columns, rows = (in_view(removing, view) * LOGITS_SIDE).astype(int).T
    if depths[rows, columns].max() >= _SHALLOW * depths.max():
        return NO_POINTS
    row, column = np.unravel_index(depths.argmax(), depths.shape)
    anchor: Points = (np.array([[column, row]]) + 0.5) / LOGITS_SIDE * view.shape[:0:-1] + view[:2]
    return anchor


def _shares(has: Callable[[Array, Array], Array], view: Region) -> Array:
    """How much of each of the model's cells the object has, from four pixels of each."""
    middles = (np.arange(2 * LOGITS_SIDE) + 0.5) / (2 * LOGITS_SIDE)
    rows, columns = (low + (middles * (high - low)).astype(int) for low, high in view.spans[1:])
    found = has(columns, rows[:, None]).astype(np.float32)
    return (found[::2, ::2] + found[::2, 1::2] + found[1::2, ::2] + found[1::2, 1::2]) / 4

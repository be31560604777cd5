"""Notices when the model has filled a loose box with an object's halo or glow, which has no outline."""

import math
from collections.abc import Sequence

import numpy as np
import torch
from numpy.typing import NDArray

from gpucore.pixels import Region
from gpucore.runtime import Array, to_host
from gpucore.segmentation.learned._network import LOGITS_SIDE
from gpucore.segmentation.learned._questions import Choice
from gpucore.segmentation.learned._views import Views, in_view

_RAYS, _SAMPLES, _REACH = 24, 48, 1.8  # from a box's middle, to that many times its inscribed ellipse
_MIDDLE, _SPAN = 6, 2  # samples: those that show the core's colour, and on each side of a step in colour
_LEAST_SIDE = 24  # pixels. In a smaller box, an edge's own blur looks like a halo.
_MOST_STEP, _FLAT = 1.5, 0.08  # at a halo's end: times the step further out, plus a share of the contrast
_LEAST_CORE, _MOST_HALO = 0.5, 0.3  # shares of the contrast: all through the core, and halfway past it
_LEAST_RAYS = 0.9  # the share of them that must show both

_ANGLES = 2 * math.pi * np.arange(_RAYS) / _RAYS
_RADII = _REACH * np.arange(_SAMPLES) / _SAMPLES
_SHARES = 0.5 + np.stack([np.cos(_ANGLES), np.sin(_ANGLES)], 1)[:, None] * _RADII[:, None] / 2


def cores_of_halos(views: Views, choices: Sequence[Choice], boxes: Sequence[Region]) -> dict[int, Region]:
    """By index: a tight box, for each mask that ends on no edge but holds one that is strong all round."""
    indices = [k for k, box in enumerate(boxes) if min(box.shape[1:]) >= _LEAST_SIDE]
    if not indices:
        return {}
    places = np.array([boxes[k][:2] + _SHARES * boxes[k].shape[:0:-1] for k in indices])
    masks = _masks_at(views, [choices[k] for k in indices], places)
    edges, is_halo = _inner_edges(_colors_at(views.pixels, places), masks)
    cores = {}
    for row in np.flatnonzero(is_halo):
        outline = places[row, np.arange(_RAYS), edges[row], ::-1]
        spans = ((math.floor(along.min()), math.ceil(along.max())) for along in outline.T)
        cores[indices[row]] = Region.spanning(spans).clipped(boxes[indices[row]])
    return cores


def _masks_at(views: Views, choices: Sequence[Choice], places: NDArray[np.float64]) -> NDArray[np.bool_]:
    shares = np.array([in_view(rays, one.view) for rays, one in zip(places, choices, strict=True)])
    columns, rows = np.moveaxis((shares * LOGITS_SIDE).astype(np.int64).clip(0, LOGITS_SIDE - 1), -1, 0)
    cells = views.network.uploaded((rows * LOGITS_SIDE + columns).reshape(len(choices), -1))
    logits = torch.stack([one.logits for one in choices]).flatten(1).gather(1, cells)
    return np.reshape(logits.cpu().numpy() > 0, rows.shape)  # The host waits here.


def _colors_at(pixels: Array, places: NDArray[np.float64]) -> NDArray[np.float64]:
    x, y = (places[..., k].astype(np.intp).clip(0, pixels.shape[1 - k] - 1) for k in (0, 1))
    colors: NDArray[np.float64] = to_host(pixels[y, x]).astype(np.float64)
    return np.where(abs(colors) < 1e300, colors, 0) if pixels.dtype.kind == "f" else colors


def _inner_edges(
    colors: NDArray[np.float64], masks: NDArray[np.bool_]
) -> tuple[NDArray[np.intp], NDArray[np.bool_]]:
    """For (boxes, rays, samples): each ray's first sample past the core, and which masks add a halo to it."""
    samples, rays = np.arange(_SAMPLES), np.ix_(range(len(masks)), range(_RAYS))
    ends = (masks * samples)[..., : -3 * _SPAN].max(2)
    before, outside, beyond = (colors[(*rays, (ends + k * _SPAN).clip(0))] for k in (-1, 1, 3))
    core, across, further = (
        (one - outside).mean(1) for one in (colors[:, :, :_MIDDLE].mean(2), before, beyond)
    )
    contrast = abs(core).sum(1)
    has_no_edge = abs(across).sum(1) < _MOST_STEP * abs(further).sum(1) + _FLAT * contrast
    levels = np.einsum("brsc,bc->brs", colors, np.sign(core))
    levels -= levels[(*rays, ends + _SPAN)][..., None]
    is_core = (levels > _LEAST_CORE * contrast[:, None, None]) & (samples <= ends[..., None])
    edges = is_core.argmin(2)
    is_solid = (is_core.sum(2) == edges) & (edges > _SPAN)
    has_halo = (edges + _SPAN <= ends) & (
        levels[(*rays, (edges + ends + 1) // 2)] < _MOST_HALO * contrast[:, None]
    )
    return edges, has_no_edge & ((is_solid & has_halo).mean(1) >= _LEAST_RAYS)

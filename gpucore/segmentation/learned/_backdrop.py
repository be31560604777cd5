"""Notices when the model has taken the background inside a loose box, as it does on plain ground."""

from collections.abc import Sequence
from functools import cache

import numpy as np
import torch
from numpy.typing import NDArray

from gpucore.pixels import Region
from gpucore.runtime import Array, to_host
from gpucore.segmentation.learned._network import LOGITS_SIDE
from gpucore.segmentation.learned._questions import Choice
from gpucore.segmentation.learned._views import Views, in_view

_SAMPLES = 24  # along each side
_DEPTH = 0.08  # of the box's size: how far inside and outside its sides the samples lie
_LEAST_COVER = 0.6  # of the samples inside, for a mask to follow the box
_LEAST_EDGE = 1.5  # times the change of colour outside the box, for a change across its side to be an edge


def are_backdrop(views: Views, choices: Sequence[Choice], boxes: Sequence[Region]) -> list[bool]:
    """Whether each mask runs along the sides of its box, although the picture has no edge there."""
    shares = [in_view(_outline(box, _DEPTH), one.view) for one, box in zip(choices, boxes, strict=True)]
    cells = views.network.uploaded((np.array(shares) * LOGITS_SIDE).astype(np.int64) @ [1, LOGITS_SIDE])
    logits = torch.stack([one.logits for one in choices]).flatten(1).gather(1, cells)
    covers = (logits.cpu().numpy() > 0).mean(1).tolist()  # The host waits here.
    pairs = zip(covers, boxes, strict=True)
    return [cover >= _LEAST_COVER and _has_no_edge(views.pixels, box) for cover, box in pairs]


def _has_no_edge(pixels: Array, box: Region) -> bool:
    inside, outside, beyond = (_outline(box, depth * _DEPTH) for depth in (1, -1, -3))
    size = np.array(pixels.shape[1::-1])
    is_seen = ((outside >= 0) & (outside < size)).all(1)
    if not is_seen.any():
        return False
    places = np.stack([inside, outside, beyond])[:, is_seen].clip(0, size - 1).astype(np.intp)
    colors = np.nan_to_num(to_host(pixels[places[..., 1], places[..., 0]]).astype(np.float64))
    across, further = np.median(abs(np.diff(colors, axis=0)).sum(-1), axis=1)
    return bool(across <= _LEAST_EDGE * further)


def _outline(box: Region, depth: float) -> NDArray[np.float64]:
    """Points (x, y) round the box, that share of its size inside it."""
    return np.asarray(box[:2] + _shares(depth) * box.shape[:0:-1])


@cache
def _shares(depth: float) -> NDArray[np.float64]:
    along, near = np.linspace(_DEPTH, 1 - _DEPTH, _SAMPLES), np.full(_SAMPLES, depth)
    return np.concatenate([[along, near], [along, 1 - near], [near, along], [1 - near, along]], axis=1).T

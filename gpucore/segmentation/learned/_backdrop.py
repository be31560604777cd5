"""Notices when the model has taken the background inside a loose box, as it does on plain ground."""

import numpy as np
from numpy.typing import NDArray

from gpucore.pixels import Region
from gpucore.runtime import Array, to_host
from gpucore.segmentation.learned._questions import Choice, logits_at

_SAMPLES = 24  # along each side
_DEPTH = 0.08  # of the box's size: how far inside and outside its sides the samples lie
_LEAST_COVER = 0.6  # of the samples inside, for a mask to follow the box
_LEAST_EDGE = 1.5  # times the change of colour outside the box, for a change across its side to be an edge


def is_backdrop(pixels: Array, choice: Choice, box: Region) -> bool:
    """Whether the mask runs along the sides of the box, although the picture has no edge there."""
    inside, outside, beyond = (_outline(box, depth * _DEPTH) for depth in (1, -1, -3))
    if float((logits_at(choice.logits, inside, choice.view) > 0).float().mean()) < _LEAST_COVER:
        return False  # The host waits here.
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
    along, near = np.linspace(_DEPTH, 1 - _DEPTH, _SAMPLES), np.full(_SAMPLES, depth)
    shares = np.concatenate([[along, near], [along, 1 - near], [near, along], [1 - near, along]], axis=1).T
    return np.asarray(box[:2] + shares * box.shape[:0:-1])

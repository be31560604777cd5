"""Finds a photo's main object with no prompt."""

import numpy as np
import torch

from gpucore.pixels import Region
from gpucore.segmentation.learned._network import BOX_END, BOX_START, LOGITS_SIDE, OBJECT_POINT, Query
from gpucore.segmentation.learned._views import Views, bounds_in_picture

_PLACES = (0.3, 0.5, 0.7)  # of the clicks that are tried, along each axis
_INSETS = (0.03, 0.12, 0.22)  # of the boxes that are tried
_MARGIN = 0.02  # of the subject's size, round its box


def find_subject(views: Views) -> Region:
    """Of the masks for clicks and boxes about the middle: a large, central, sure one, clear of the rim."""
    frame, embedding = views.frame, views.embedding(views.frame)
    clicks = [Query([(x, y, OBJECT_POINT)]) for x in _PLACES for y in _PLACES]
    boxes = [Query([(inset, inset, BOX_START), (1 - inset, 1 - inset, BOX_END)]) for inset in _INSETS]
    answers = [views.network.decode(embedding, queries) for queries in (clicks, boxes)]
    logits, scores = (torch.cat(parts).flatten(0, 1) for parts in zip(*answers, strict=True))
    masks = (logits > 0).float()
    bell = views.network.tensor(np.exp(-((np.linspace(-1, 1, LOGITS_SIDE) / 0.6) ** 2)))
    central = (masks * bell * bell[:, None]).sum((1, 2)) / bell.sum() ** 2
    on_rim = torch.cat([masks[:, 1], masks[:, -2], masks[:, :, 1], masks[:, :, -2]], 1).mean(1)
    merit = scores**2 * central.sqrt() * (1 - on_rim) ** 4
    bounds = bounds_in_picture(logits[merit.argmax()], frame) or frame
    return bounds.grown(0, *[round(_MARGIN * max(bounds.shape))] * 2).clipped(frame)

"""Finds a photo's main object with no prompt."""

import torch

from gpucore.pixels import Region
from gpucore.segmentation.learned._merit import subject_merit
from gpucore.segmentation.learned._network import BOX_END, BOX_START, OBJECT_POINT, Query
from gpucore.segmentation.learned._views import Views, bounds_in_picture

_PLACES = (0.2, 0.35, 0.5, 0.65, 0.8)  # of the clicks that are tried, along each axis
_INSETS = (0.02, 0.12, 0.25)  # of the boxes that are tried, likewise
_MARGIN = 0.02  # of the subject's size, round its box


def find_subject(views: Views) -> Region:
    """The box of the best mask that clicks and boxes all over the picture give."""
    frame, embedding = views.frame, views.embedding(views.frame)
    batches = [[Query([(x, y, OBJECT_POINT)]) for x in _PLACES] for y in _PLACES]
    batches.append([Query([(x, y, BOX_START), (1 - x, 1 - y, BOX_END)]) for x in _INSETS for y in _INSETS])
    logits = torch.cat([views.network.decode(embedding, batch).logits for batch in batches]).flatten(0, 1)
    bounds = bounds_in_picture(logits[subject_merit(logits).argmax()], frame) or frame
    return bounds.grown(0, *[round(_MARGIN * max(bounds.shape))] * 2).clipped(frame)

"""The model with no cut: its logits are enlarged, and the positive ones are the mask."""

import numpy as np
import torch
from scipy import ndimage
from torch.nn import functional

import gpucore
from gpucore.pixels import Region, bounds_of
from gpucore.segmentation.learned._points import NO_POINTS, spread, thinned
from gpucore.segmentation.learned._questions import query

_POINTS, _POINTS_WITH_BOX, _LEAST_GAP = 4, 3, 14


class SamAlone:
    def __init__(self, encoding):
        self._views, self._frame = encoding._views, encoding._views.frame

    def logits(self, box=None, own=NO_POINTS, others=NO_POINTS, by_score=False, mask=None):
        """Its mask for a clear prompt, or else the one of its other three that it scores highest."""
        asked = query(self._frame, box and Region.of_box(box), own, others)._replace(mask=mask)
        with torch.inference_mode():
            logits, scores = self._views.network.decode(self._views.embedding(self._frame), [asked])
            chosen = logits[:, [1 + int(scores[0, 1:].argmax()) if by_score else 0]]
            self._latest = chosen[0, 0]
            return functional.interpolate(chosen, self._frame.shape[1:], mode="bilinear")[0, 0].cpu().numpy()

    def labels(self, boxes):
        """Where objects overlap, the highest logit wins."""
        labels, highest = np.zeros(self._frame.shape[1:], int), np.zeros(self._frame.shape[1:], np.float32)
        for number, box in enumerate(boxes, 1):
            logits = self.logits(box)
            labels[logits > highest], highest = number, np.maximum(logits, highest)
        return labels

    def from_clicks(self, case, by_score):
        """`by_score` is for the first click. Later ones are shown the mask before."""
        own, others = map(_middles, (case.foreground, case.background))
        if len(own) + len(others) == 1:
            return self.logits(None, own, others, by_score) > 0
        return self.logits(None, own, others, mask=self._latest) > 0

    def from_strokes(self, case):
        """A mask for each way of asking."""
        own, others = (
            spread(thinned(np.argwhere(marked)[:, ::-1] + 0.5), _POINTS, _LEAST_GAP)
            for marked in (case.foreground, case.background)
        )
        by_colours = gpucore.segment(case.image, None, case.foreground, case.background).labels
        box = bounds_of(by_colours[None] > 0, self._frame).box(2)
        ways = [(None, own), (None, own, others), (box,), (box, own[:_POINTS_WITH_BOX])]
        return [self.logits(*way, by_score=by_score) > 0 for way in ways for by_score in (False, True)]


def _middles(clicks):
    pieces, count = ndimage.label(clicks)
    return np.reshape(ndimage.center_of_mass(clicks, pieces, range(1, count + 1)), (-1, 2))[:, ::-1] + 0.5

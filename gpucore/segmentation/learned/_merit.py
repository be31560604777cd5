"""Which of the model's masks a person most likely means. By its own score, it often prefers a part.

Each function takes (masks, rows, columns) logits and gives a number for each mask. `own` and `others` are the
shares of the object's strokes, and of all other strokes, that a mask covers. The weights were fitted to
half of the pictures of docs/figures/model.md.
"""

import torch
from torch import Tensor

_USUAL_MASK = 0.17  # the lead of the mask that the model was trained to give for a box
_CENTRE_WIDTH = 0.6  # of half the picture, over which the weight of a subject's pixels falls to 1/e


def box_merit(logits: Tensor, scores: Tensor) -> Tensor:
    """For (boxes, 4) masks. The first is its usual answer to a box, and gives way only to a crisper one."""
    merit = scores + _stability(logits)
    merit[:, 0] += _USUAL_MASK
    return merit


def click_merit(logits: Tensor, scores: Tensor, own: Tensor, others: Tensor) -> Tensor:
    """The largest mask, unless it is doubtful, soft-edged, scattered, or runs along the rim."""
    masks = logits > 0
    faults = 11 * (0.45 - scores).relu() + 12 * (0.8 - _stability(logits)).relu()
    faults += 3 * (_raggedness(masks) - 0.92).relu() + 1.8 * rim_shares(masks).mean(1).sqrt()
    return _area(masks).log() - faults + 6.8 * own - 5.2 * others.sqrt()


def stroke_merit(logits: Tensor, scores: Tensor, own: Tensor, others: Tensor) -> Tensor:
    """Strokes across a large thing bound it, so size counts for more, and the model's score for little."""
    masks = logits > 0
    quality = 0.5 * scores + 1.8 * _stability(logits) - 0.8 * rim_shares(masks).mean(1)
    return _area(masks).log() + quality + 0.6 * own - 1.8 * others.sqrt()


def subject_merit(logits: Tensor) -> Tensor:
    """A crisp mask that covers the middle. It may stand on the bottom of the picture."""
    masks = logits > 0
    bell = torch.exp(-((torch.linspace(-1, 1, masks.shape[-1], device=masks.device) / _CENTRE_WIDTH) ** 2))
    central, rim = (masks * bell * bell[:, None]).sum((1, 2)) / bell.sum() ** 2, rim_shares(masks)
    faults = rim[:, :-1].mean(1).sqrt() + 0.3 * rim.mean(1) + 0.4 * _area(masks).sqrt()
    return 2.1 * _stability(logits) + 1.9 * central.sqrt() - faults


def rim_shares(masks: Tensor) -> Tensor:
    """How much of the view's left, right, top and bottom each mask covers."""
    return torch.stack([masks[:, :, 1], masks[:, :, -2], masks[:, 1], masks[:, -2]], 1).float().mean(2)


def _area(masks: Tensor) -> Tensor:
    return masks.float().mean((1, 2)) + 1e-5


def _stability(logits: Tensor) -> Tensor:
    """Near 1 if the mask hardly depends on the threshold (Kirillov and others, 2023)."""
    return (logits > 1).sum((-2, -1)) / (logits > -1).sum((-2, -1)).clamp(min=1)


def _raggedness(masks: Tensor) -> Tensor:
    """About the logarithm of the outline's length over that of a square of the same area."""
    outline = sum(masks.diff(dim=axis).sum((1, 2)) for axis in (1, 2)) / masks.shape[-1]
    return ((outline + 0.01) / 4 / _area(masks).sqrt() + 0.3).log()

"""Guesses how likely a mask is to be wrong: from a model's own score, its shape and its colours."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

import gpucore
from kerf.pipeline import Box, area_of

Area = tuple[slice, ...]

_WORTH_A_NOTE = 0.25
_SIGNS_WEIGHT = 0.2  # beside a model's score, which tells far more. Chosen on half of the COCO photos.
_LEVELS = 16  # of each channel, in the histograms that are compared
_SAMPLED_PIXELS = 30_000
_MARGIN = 2  # pixels round a box, so that an object that fills it still has surroundings


class Doubt(NamedTuple):
    amount: float  # from 0 to 1
    reason: str


def assess(
    colors: NDArray[Any], labels: NDArray[Any], boxes: Mapping[int, Box | None], scores: Mapping[int, float]
) -> dict[int, Doubt]:
    """The doubt about each object that `boxes` numbers. `scores` are a model's, if one found any."""
    doubts, extents = {}, gpucore.io.object_extents(labels) if boxes else {}
    for number, box in boxes.items():
        if (extent := extents.get(number)) is None:
            doubts[number] = Doubt(1.0, "is empty")
            continue
        boxed = area_of(box, labels.shape) if box else None
        around = tuple(slice(max(part.start - _MARGIN, 0), part.stop + _MARGIN) for part in boxed or extent)
        shared = _shared_color(colors[around], labels[around] == number)
        own = [(shared, "has the colours of its surroundings"), *_shape_signs(labels, number, extent, boxed)]
        amount, reason = max(own, key=lambda sign: sign[0])
        if (score := scores.get(number)) is not None:
            amount *= _SIGNS_WEIGHT
            reason = reason if amount > 1 - score else f"has a score of only {score:.2f} from the model"
            amount = 1 - score * (1 - amount)
        doubts[number] = Doubt(round(float(amount), 3), reason)
    return doubts


def worst(doubts: Mapping[int, Doubt]) -> tuple[float, str]:
    """An image's doubt, and a note if it is worth one."""
    if not doubts:
        return 0.0, ""
    number, (amount, reason) = max(doubts.items(), key=lambda item: item[1].amount)
    return amount, f"object {number} {reason}" if amount >= _WORTH_A_NOTE else ""


def _shared_color(colors: NDArray[Any], mask: NDArray[np.bool_]) -> float:
    """How much the histograms of the first three channels overlap, inside `mask` and outside it."""
    sample = (slice(None, None, 1 + int((mask.size / _SAMPLED_PIXELS) ** (1 / mask.ndim))),) * mask.ndim
    inside = mask[sample].ravel()
    values = np.moveaxis(colors[sample][..., :3], -1, 0).astype(np.float64, order="C")
    if colors.dtype.kind == "f":
        np.nan_to_num(values, copy=False, posinf=0, neginf=0)
    values -= values.min()
    values /= values.max() or 1
    cells = inside.astype(np.uint16)  # The first histogram is of the outside, and the second of the inside.
    for channel in values:
        cells = cells * _LEVELS + (channel.ravel() * (_LEVELS - 0.001)).astype(np.uint16)
    counts = np.bincount(cells, minlength=2 * _LEVELS ** len(values)).reshape(2, -1)
    shares = counts / counts.sum(1, keepdims=True).clip(1)
    return float(np.minimum(*shares).sum())


def _shape_signs(
    labels: NDArray[Any], number: int, extent: Area, boxed: Area | None
) -> Iterator[tuple[float, str]]:
    from scipy import ndimage

    mask = labels[extent] == number
    pieces, count = ndimage.label(mask, np.ones([3] * mask.ndim))
    if count > 1:
        sizes = np.bincount(pieces[mask])
        yield 1 - sizes.max() / sizes.sum(), f"is in {count} pieces"
    if boxed is None:
        yield (mask.sum() / labels.size) ** 3, "covers most of the image"
        return
    inside = labels[boxed]
    # A box is drawn with some margin, so a little slack counts for next to nothing.
    yield max(1 - (mask.size / inside.size) ** (2 / mask.ndim), 0) ** 3, "is much smaller than its box"
    rim = [
        inside.take(end, axis).ravel()
        for axis, part in enumerate(boxed)
        for end, is_within_image in ((0, part.start > 0), (-1, part.stop < labels.shape[axis]))
        if is_within_image
    ]
    if rim:
        yield (np.concatenate(rim) == number).mean(), "runs along its box"

"""Chooses the piecewise linear map that spreads one channel's values over 16 bits."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

FULL_SCALE = 65535
MOST_PIECES = 3  # the bulk of the values, and a tail of outliers on either side

# The bulk leaves out _TAIL_SHARE of the values at each end, and is then widened by _OUTLIER_SPANS times its
# span. What lies beyond gets _TAIL_LEVELS levels. So hot pixels cannot flatten the rest, and a small bright
# object still keeps its inner contrast.
_TAIL_SHARE, _OUTLIER_SPANS, _TAIL_LEVELS = 0.002, 8, 8192
_NO_DATA_SPANS = 1  # less towards a fill value, since the long edge of its area would swamp other contrast
_LEAST_LEVELS = 32  # of an integer channel's range, so that the flicker of an unused channel stays small
_LEAST_DATA_VALUES = 4  # with fewer, the image is a drawing, and its extreme value is a colour, not a fill


def choose_pieces(sample: NDArray[Any], least: float, greatest: float, is_float: bool) -> NDArray[np.float64]:
    """A row (low, high, half the step between levels) for each piece, the bulk first."""
    pieces = np.array([(0.0, 0.0, 1.0)] * MOST_PIECES)
    if least >= greatest:
        return pieces
    finite = sample[np.isfinite(sample)] if is_float else sample
    # The stable sort of bytes counts them, which is twice as fast.
    ordered = np.sort(finite, kind="stable" if finite.itemsize == 1 else None).astype(float)
    low, high = _bulk_range(ordered, float(least), float(greatest))
    if not is_float:
        high = max(high, low + _LEAST_LEVELS)
    tails = [(start, end, _TAIL_LEVELS) for start, end in ((least, low), (high, greatest)) if end > start]
    bulk = (low, high, FULL_SCALE - _TAIL_LEVELS * len(tails))
    for row, (start, end, levels) in enumerate([bulk, *tails]):
        pieces[row] = start, end, (end / 2 - start / 2) / levels or 1
    return pieces


def normalised(values: NDArray[np.generic], pieces: NDArray[np.float64]) -> NDArray[np.uint16]:
    """A value's level is the sum of its levels in each piece."""
    levels = np.zeros(len(values), np.uint16)
    for low, high, half_step in pieces[pieces[:, 0] < pieces[:, 1]]:
        # fmax turns NaN into `low`. Halving keeps the widest range finite.
        clamped = np.minimum(np.fmax(values.astype(np.float64), low), high)
        levels += np.rint((clamped / 2 - low / 2) / half_step).astype(np.uint16)
    return levels


def _bulk_range(ordered: NDArray[np.float64], least: float, greatest: float) -> tuple[float, float]:
    if ordered.size == 0:
        return least, greatest
    (low, high), spans = _without_tails(ordered), [_OUTLIER_SPANS, _OUTLIER_SPANS]
    # A fill value such as -9999 is one number at an end of the range, far from all the others.
    between = ordered[ordered.searchsorted(low, "right") : ordered.searchsorted(high)]
    if between.size:
        inner_low, inner_high = _without_tails(between)
        reach = _OUTLIER_SPANS * (inner_high - inner_low)
        is_far = [low < inner_low - reach, high > inner_high + reach]
        if any(is_far) and np.count_nonzero(np.diff(between)) + 1 >= _LEAST_DATA_VALUES:
            low, high = inner_low if is_far[0] else low, inner_high if is_far[1] else high
            spans = [_NO_DATA_SPANS if far else _OUTLIER_SPANS for far in is_far]
    span = high - low or math.inf
    return max(least, low - spans[0] * span), min(greatest, high + spans[1] * span)


def _without_tails(ordered: NDArray[np.float64]) -> tuple[float, float]:
    tail = int(_TAIL_SHARE * ordered.size)
    return float(ordered[tail]), float(ordered[-1 - tail])

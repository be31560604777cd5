"""The kind of a prior or of strokes: a mask, labels, probabilities or logits.

It is decided once, and then travels as the array's type, which leaves no doubt: bool is a mask, uint32 is
labels, and float32 from 0 to 1 is probabilities. `xp` is the array module that holds the values.
"""

import logging
import math
from typing import Any, Literal, TypeAlias, get_args

import numpy as np
from numpy.typing import NDArray

from gpucore.runtime import Array, InputError, to_host

PriorKind: TypeAlias = Literal["mask", "labels", "probabilities", "logits"]
PRIOR_KINDS: tuple[PriorKind, ...] = get_args(PriorKind)
LEAST_PAINT = 0.51  # of a soft brush's brightest value; just over half, which leaves out a trimap's 128

_SCALES = (1, 100, 255, 65_535)  # what probabilities may be out of
# Whole numbers may be out of these too, if they peak this near. A weak map of 8 or 16 bits looks the same.
_LESSER_SCALES = {100: 51, 1000: 900, 4095: 3686, 10_000: 9000}
_OVERSHOOT = 0.25  # of the scale: what sharp resampling may add at either end
_LEAST_PEAK = 0.6  # a map that stays below it may be an image with its background erased
_LABEL_ERROR = 0.2  # how far scaling into an integer type and back may move a label
_SUM_ERROR = 0.1  # between a softmax's totals, from rounding and resampling
FEW_VALUES = 16  # Whole numbers from 0 that stay below this are a mask or labels, and never probabilities.
_LEAST_BAND = 10  # places where a trimap's white meets grey, for each where it meets black
_THIN_GREY = 3  # pixels
_SAMPLED_PIXELS = 2**17  # in lines along each axis


def as_prior(values: Array, name: object, xp: Any = np, kind: PriorKind | None = None) -> Array:
    """Booleans, whole numbers for labels, or float32 probabilities. NaN is background.

    Without `kind`, the values must make it plain.
    """
    if kind is not None and kind not in PRIOR_KINDS:
        raise InputError(f"prior_kind is {kind!r}. It must be one of {', '.join(PRIOR_KINDS)}.")
    if kind == "logits":
        return xp.nan_to_num(0.5 + 0.5 * xp.tanh(values.astype(np.float32) / 2))  # cannot overflow
    values = cleaned(values, name, xp)
    if kind is None:
        kind = guess_kind(values, xp)
        if kind == "probabilities" and (doubt := unclear_scale(values, name)):
            raise InputError(f"{doubt} If it is the first, say so (prior_kind='probabilities').")
    if kind is None:
        raise InputError(f"{unclear_kind(values, name)} Say which (prior_kind=...), or pass logits' sigmoid.")
    if kind == "mask":
        return values > 0
    if kind == "probabilities":
        return _as_probabilities(values, name)
    if not _are_whole(values, xp) or values.min() < 0:
        raise InputError(f"{_range_text(values, name)}. Labels are whole numbers that start at 0.")
    return values


def as_softmax(scores: Array, name: object, xp: Any = np, kind: PriorKind | None = None) -> Array:
    """The float32 probabilities of classes, along the first axis. The first class is the background."""
    if kind not in (None, "probabilities", "logits"):
        raise InputError(f"{name} has an axis of classes, so it holds probabilities or logits, not {kind!r}.")
    scores = xp.nan_to_num(scores.astype(np.float32))
    if kind == "logits":
        scores = xp.exp(scores - scores.max(axis=0))
    totals = scores.sum(axis=0)
    least, most = float(totals.min()), float(totals.max())
    if kind != "logits" and (scores.min() < -_OVERSHOOT * most or least <= (1 - _SUM_ERROR) * most):
        raise InputError(
            f"{name} has shape {scores.shape}, and the image has {scores.ndim - 1} axes. With one more, it "
            "must be a softmax with its classes first, or their logits (prior_kind='logits')."
        )
    return scores.clip(min=0) / totals


def as_strokes(values: Array, xp: Any = np) -> Array:
    """Booleans for the strokes of one object, or `values` if they number the objects."""
    kind = guess_kind(values, xp)
    if kind == "probabilities" or (kind is None and not _are_whole(values, xp)):
        return values > LEAST_PAINT * float(values.max())
    return values.astype(bool, copy=False) if kind == "mask" else values


def cleaned(values: Array, name: object, xp: Any = np) -> Array:
    """With 0 for NaN, and with labels such as 2.99995 made whole again."""
    if values.dtype.kind != "f":
        return values
    if math.isnan(values.max()):
        if (values != values).all():
            raise InputError(f"{name} holds NaN and nothing else. Use 0 where there is no object.")
        values = xp.where(values == values, values, 0)
    error = _LABEL_ERROR if values.max() > 1 + _OVERSHOOT else 1e-6
    with np.errstate(invalid="ignore"):  # of infinities
        for part in (values.ravel()[::101], values):  # The sample spares most maps the whole pass.
            whole = xp.rint(part)
            if not abs(part - whole).max() <= error:
                return values
    return whole


def guess_kind(values: Array, xp: Any = np) -> PriorKind | None:
    """The kind of values that nobody has named, or None if two are plausible.

    >>> guess_kind(np.uint8([[0, 0, 60, 200, 255, 255]])), guess_kind(np.uint8([[0, 60, 60, 0, 255, 255]]))
    ('probabilities', 'labels')
    """
    least, most = float(values.min()), float(values.max())
    if least < 0 or not _are_whole(values, xp):
        return "probabilities" if _fit_a_scale(values, least, most) else None
    if most <= 1:
        return "mask"
    if most < FEW_VALUES or most > _SCALES[-1] or (values.dtype.kind == "u" and values.itemsize >= 4):
        return "labels"
    if ((values == 0) | (values == values.max())).all():
        is_white = most >= 100 and (most <= 255 or int(most + 1).bit_count() == 1)
        return "mask" if is_white else "labels"
    return _kind_of_levels(values, int(least), int(most), xp)


def unclear_kind(values: Array, name: object) -> str:
    """What to tell the user when `guess_kind` gives None."""
    kinds = "labels or probabilities" if values.min() >= 0 else "logits, or a mask or labels that go below 0"
    return f"{_range_text(values, name)}, which could be {kinds}."


def unclear_scale(values: Array, name: object) -> str | None:
    """What to tell the user about probabilities that mark an object on one scale, and nothing on another."""
    most = float(values.max())
    scale = _scale(values.dtype, most)
    if values.dtype.kind == "f" or scale not in _LESSER_SCALES or most == 100:
        return None
    return (
        f"{name} peaks at {most:g}. It could hold probabilities out of {scale:,}, or be a weak map of "
        f"{8 if scale == 100 else 16} bits that marks nothing."
    )


def are_blended(values: Array) -> bool:
    """Whether most values above 0 lie in rims or noise, as a soft edge's do, and not in patches."""
    low, high = _neighbors(_fullest_slice(values, values > 0), 0, np)
    return len(np.union1d(low, high)) > 4 and _are_blended(low, high, 0)  # Fewer are objects and outlines.


def _kind_of_levels(values: Array, least: int, most: int, xp: Any) -> PriorKind | None:
    """Labels fill patches, and any two may meet. Probabilities form rims, noise or slopes."""
    plane = _fullest_slice(values, (values != least) & (values != most))
    low, high = _neighbors(plane, least, xp)
    levels = np.union1d([least, most], np.append(low, high))
    is_border = (low != high) & (low != least)
    reaches_white = 100 <= most <= 255 or most >= 2**15
    is_blended = _are_blended(low, high, least)
    if len(levels) <= FEW_VALUES:
        # A band parts white from black all round. One that leaves gaps must be too thin for a class.
        has_band = _LEAST_BAND * ((low == least) & (high == most)).sum() < is_border.sum()
        is_trimap = levels.tolist() in ([0, 127, 255], [0, 128, 255]) and (
            has_band or _is_thin_grey(low, high, levels[1])
        )
        return "probabilities" if reaches_white and (is_blended or is_trimap) else "labels"
    if is_blended:
        return "labels" if most > 255 and _are_numbered(plane, most) else "probabilities"
    steps = np.searchsorted(levels, high[is_border]) - np.searchsorted(levels, low[is_border])
    has_gap = 4 * np.diff(levels).max() > most - least  # as before a void class of 255
    if len(steps) < len(levels) or has_gap or 8 * np.median(steps) > len(levels):
        return "labels"
    is_slope = (steps == 1).mean() > 0.9  # Layers that are numbered in order look like one too.
    if reaches_white and ((is_slope and most == 255) or not _are_numbered(plane, most)):
        return "probabilities"
    return None if is_slope and (reaches_white or not _are_numbered(plane, most)) else "labels"


def _is_thin_grey(low: NDArray[Any], high: NDArray[Any], grey: int) -> bool:
    """Whether it lies along the white, a few pixels wide, as where an annotator was unsure of the edge."""
    inside, by_white = ((low == grey) & (high == grey)).sum(), ((low == grey) & (high != grey)).sum()
    return bool(inside < 2 * _THIN_GREY * by_white)


def _fullest_slice(values: Array, is_marked: Array) -> Array:
    planes = values.reshape(-1, *values.shape[-2:])
    return planes[int(is_marked.reshape(planes.shape).sum(axis=(1, 2)).argmax()) if len(planes) > 1 else 0]


def _neighbors(plane: Array, background: int, xp: Any) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """The lower and the higher value of pairs of pixels, along some lines, so that little leaves a device."""
    pairs = []
    for rows in (plane, plane.T):
        (places,) = to_host(rows.max(axis=1) > background).nonzero()
        lines = to_host(rows[xp.asarray(places[:: len(places) * rows.shape[1] // _SAMPLED_PIXELS + 1])])
        counts = np.maximum(lines[:, 1:], lines[:, :-1]) > background
        pairs.append([lines[:, :-1][counts], lines[:, 1:][counts]])
    first, second = np.concatenate(pairs, axis=1).astype(np.int64)
    return np.minimum(first, second), np.maximum(first, second)


def _are_blended(low: NDArray[Any], high: NDArray[Any], background: int) -> bool:
    """A blended value meets other values, the background aside, at least as often as it meets itself."""
    levels, is_border = np.union1d(low[low != background], high), (low != high) & (low != background)
    borders, insides = (
        np.bincount(np.searchsorted(levels, ends), minlength=len(levels))
        for ends in (np.append(low[is_border], high[is_border]), low[low == high])
    )
    return 2 * int((borders >= np.maximum(insides, 1)).sum()) >= max(len(levels), 1)


def _are_numbered(plane: Array, most: int) -> bool:
    """Whether each value has about one patch. In 16 bits a map's have too, but it leaves most values out."""
    from skimage.measure import label

    values = to_host(plane).astype(np.int32)
    count = int(np.count_nonzero(np.bincount(values.ravel())))
    return (most < 2**15 or 2 * count > most) and bool(label(values, return_num=True)[1] < 2 * count)


def _are_whole(values: Array, xp: Any) -> bool:
    return values.dtype.kind != "f" or bool((values == xp.floor(values)).all() and values.max() < math.inf)


def _scale(dtype: np.dtype[Any], most: float) -> int:
    if dtype.kind == "f" or most <= 1:
        return next((scale for scale in _SCALES if most <= scale * (1 + _OVERSHOOT)), _SCALES[-1])
    full = 255 if most <= 255 else min(np.iinfo(dtype).max, _SCALES[-1])
    return next((scale for scale, least in _LESSER_SCALES.items() if least <= most <= scale), full)


def _fit_a_scale(values: Array, least: float, most: float) -> bool:
    """Resampling takes a few probabilities below 0. Logits have their whole background there."""
    scale = _scale(values.dtype, most)
    if values.dtype.kind != "f" or least < -_OVERSHOOT * scale or most > (1 + _OVERSHOOT) * scale:
        return False
    if scale == 1:
        return True
    return most >= (1 - _OVERSHOOT) * scale and bool((values < -0.01).sum() <= (abs(values) <= 0.01).sum())


def _as_probabilities(values: Array, name: object) -> Array:
    least, most = float(values.min()), float(values.max())
    scale = _scale(values.dtype, most)
    if least < -_OVERSHOOT * scale or most > (1 + _OVERSHOOT) * scale:
        raise InputError(f"{_range_text(values, name)}. Probabilities run from 0 to 1, 100, 255 or 65,535.")
    if scale > 1 and most < _LEAST_PEAK * scale:
        logging.getLogger("gpucore").warning(
            f"{name} is taken for probabilities, and reaches only {most:g} of {scale}."
        )
    probabilities = values.astype(np.float32)
    probabilities /= np.float32(scale)
    return probabilities.clip(0, 1, out=probabilities)


def _range_text(values: Array, name: object) -> str:
    return f"{name} has values down to {float(values.min()):g} and up to {float(values.max()):g}"

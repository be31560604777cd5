"""Checks a picture or a volume, and the size of its pixels."""

import math
import operator
from collections.abc import Sequence
from typing import Literal, TypeAlias

import numpy as np

from gpucore.runtime import Array, InputError, as_array

ChannelAxis: TypeAlias = int | Literal["auto"] | None

_MOST_PIXELS, _MOST_CHANNELS = 2**30, 1024
_SURE_CHANNELS, _LIKELY_CHANNELS = 4, 16
_MOST_ANISOTROPY = 1000


def channels_last(image: object, channel_axis: ChannelAxis, spacing: Sequence[float] | None) -> Array:
    """`image` as (H, W, C) or (D, H, W, C). It stays on the host or the device, wherever it is."""
    pixels = as_array(image, "image")
    if pixels.dtype.kind not in "biuf":
        raise InputError(f"image has dtype {pixels.dtype}; pixels are integers or floats.")
    shape = pixels.shape
    axis = _guess_channel_axis(shape, spacing) if channel_axis == "auto" else channel_axis
    if axis is None:
        pixels = pixels[..., None]
    elif isinstance(axis, int | np.integer) and -len(shape) <= axis < len(shape):
        axis = operator.index(axis) % len(shape)
        pixels = pixels.transpose(*(other for other in range(len(shape)) if other != axis), axis)
    else:
        raise InputError(f"channel_axis is {axis!r}. Give an axis of the shape {shape}, None or 'auto'.")
    if pixels.ndim not in (3, 4) or not 0 < math.prod(pixels.shape[:-1]) <= _MOST_PIXELS:
        raise InputError(
            f"image has shape {shape}. Besides its channels it must have two or three axes, "
            f"and from 1 to {_MOST_PIXELS:,} pixels."
        )
    if not 0 < pixels.shape[-1] <= _MOST_CHANNELS:
        raise InputError(f"image has shape {shape}. It must have from 1 to {_MOST_CHANNELS} channels.")
    return pixels


def checked_spacing(spacing: Sequence[float] | None, axes: int) -> tuple[float, ...]:
    """A pixel's size along z, y and x. A picture's z is the same as its y."""
    try:
        steps = [1.0] * axes if spacing is None else [float(step) for step in spacing]
    except (TypeError, ValueError):
        steps = []
    if len(steps) != axes or not all(0 < step < math.inf for step in steps):
        raise InputError(f"spacing is {spacing!r}. Give a positive number for each of the {axes} axes.")
    # Axes that differ by more are as good as separate, and costs must stay within float32.
    steps = [min(step, min(steps) * _MOST_ANISOTROPY) for step in steps]
    return (steps[0], *steps)[-3:]


def _guess_channel_axis(shape: tuple[int, ...], spacing: Sequence[float] | None) -> int | None:
    if len(shape) != 3:
        return -1 if len(shape) == 4 else None
    if spacing is not None:
        return None if np.size(spacing) == 3 else -1
    is_short = shape[2] <= _SURE_CHANNELS or (shape[2] <= _LIKELY_CHANNELS and shape[2] < min(shape[:2]))
    return -1 if is_short else None

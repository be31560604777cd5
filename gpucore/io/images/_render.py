"""Pictures of a segmentation: the objects alone, or tinted over their image."""

import colorsys
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from gpucore.io.images._image import Image, as_image, describe, full_scale, size_text
from gpucore.runtime import InputError, to_host

_TINT_OPACITY = 0.4
_GOLDEN_ANGLE = 0.381966  # of the hue circle, so that consecutive labels get distant hues
_TINTS = np.array(
    [colorsys.hsv_to_rgb((0.53 + index * _GOLDEN_ANGLE) % 1, 0.85, 255) for index in range(255)]
).astype(np.uint8)
_CLIPPED_PERCENT = 0.1  # at each end, so that a few hot pixels do not leave the rest black
_SAMPLED_PIXELS = 1_000_000
_PIXELS_PER_OUTLINE_WIDTH = 1500


def cutout(image: Image | ArrayLike, labels: ArrayLike) -> Image:
    """The image with its background (label 0) erased and transparent. Depth and colour profile are kept.

    >>> cutout(np.uint8([[7, 9]]), [[0, 1]]).pixels.tolist()
    [[[0, 0], [9, 255]]]
    """
    image, numbers = _paired(image, labels)
    pixels = image.pixels
    if not image.has_alpha:
        opaque = np.full((*image.shape, 1), full_scale(pixels.dtype), pixels.dtype)
        pixels = np.concatenate([image.colors, opaque], axis=-1)
    kept = np.where(numbers[..., None] != 0, pixels, pixels.dtype.type(0))
    return replace(image, pixels=kept, axes=image.axes.removesuffix("C") + "C", has_alpha=True)


def overlay(image: Image | ArrayLike, labels: ArrayLike, colors: ArrayLike | None = None) -> Image:
    """An 8-bit RGB picture of the image, with each object tinted and outlined in a colour of its own.

    `colors` has a row of 8-bit RGB for each object, from 1. Images of more than 8 bits are
    stretched to the range that they use.

    >>> overlay(np.uint8([[7, 9]]), [[0, 1]]).pixels[0, 0].tolist()
    [7, 7, 7]
    """
    image, numbers = _paired(image, labels)
    picture = _as_rgb8(image)
    palette = _TINTS if colors is None else to_host(colors)
    if palette.shape[1:] != (3,) or len(palette) == 0:
        raise InputError(f"colors has the shape {palette.shape}. Give a row of R, G and B for each object.")
    inside = np.flatnonzero(numbers != 0)
    tints = (numbers.take(inside).astype(np.int64) - 1) % len(palette)
    opacity = np.where(_outlines(numbers).take(inside), np.float32(1), np.float32(_TINT_OPACITY))
    # A channel at a time, since NumPy is three times as slow along an axis of three.
    for channel, shades in zip(picture.reshape(-1, 3).T, palette.T, strict=True):
        channel[inside] = np.rint(channel[inside] * (1 - opacity) + shades.take(tints) * opacity)
    profile = image.icc_profile if image.colors.shape[-1] == 3 else None
    axes = image.axes.removesuffix("C") + "C"
    image = replace(image, channel_names=None, cut_channels=None)
    return replace(image, pixels=picture, axes=axes, has_alpha=False, icc_profile=profile)


def default_tint(number: int) -> bytes:
    """The red, green and blue that `overlay` gives an object."""
    return bytes(_TINTS[(number - 1) % len(_TINTS)])


def _paired(image: Image | ArrayLike, labels: ArrayLike) -> tuple[Image, NDArray[Any]]:
    array = to_host(labels)
    if array.ndim < 2:
        raise InputError(f"Labels are an array with two axes or more, not {describe(array)}.")
    image = as_image(image, array.shape)
    if array.shape != image.shape:
        raise InputError(
            f"The labels are {size_text(array.shape)}, and the image is {size_text(image.shape)}."
        )
    return image, array


def _as_rgb8(image: Image) -> NDArray[np.uint8]:
    """Of many channels the first three are shown, and two are shown as magenta and green."""
    colors = image.colors[..., :3]
    if colors.dtype != np.uint8:
        is_photo = image.colors.shape[-1] == 3  # Stretching its channels apart would change its hues.
        parts = [colors] if is_photo else np.split(colors, colors.shape[-1], axis=-1)
        colors = np.concatenate([_stretch(part) for part in parts], axis=-1)
    picture: NDArray[Any] = np.stack([colors[..., index % colors.shape[-1]] for index in range(3)], -1)
    if image.has_alpha:
        alpha = np.nan_to_num(image.pixels[..., -1:] / np.float32(full_scale(image.pixels.dtype))).clip(0, 1)
        picture = np.rint(picture * alpha + 255 * (1 - alpha))
    return np.ascontiguousarray(picture, np.uint8)


def _stretch(values: NDArray[Any]) -> NDArray[np.uint8]:
    sample = values.flat[:: values.size // _SAMPLED_PIXELS | 1].astype(np.float64)
    sample = sample[np.isfinite(sample)]
    if sample.size == 0:
        return np.zeros(values.shape, np.uint8)
    low, high = np.percentile(sample, [_CLIPPED_PERCENT, 100 - _CLIPPED_PERCENT])
    if low == high:
        low, high = sample.min(), sample.max()
    scaled = (np.clip(values, low, high) - low) / (high - low or 1)
    stretched: NDArray[np.uint8] = np.rint(np.nan_to_num(scaled) * 255).astype(np.uint8)
    return stretched


def _outlines(labels: NDArray[Any]) -> NDArray[np.bool_]:
    """Pixels near another label. Large pictures get a wider line, which survives being shown small."""
    edge = np.zeros(labels.shape, bool)
    for step in range(1, 2 + max(labels.shape[-2:]) // _PIXELS_PER_OUTLINE_WIDTH):
        for axis in (-2, -1):
            along, marks = labels.swapaxes(axis, 0), edge.swapaxes(axis, 0)
            differs = along[step:] != along[:-step]
            marks[step:] |= differs
            marks[:-step] |= differs
    return edge

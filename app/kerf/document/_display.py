"""Turns pixels of any depth into 8 bits for the screen. None of this reaches the solver."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

import gpucore

# At each end, so that a few hot pixels do not leave the rest black.
CLIPPED_PERCENT = 0.1
SAMPLED_PIXELS = 300_000
SMALLEST_LEVEL = 512

Pyramid = list[NDArray[Any]]


class Contrast(NamedTuple):
    """The values that are shown as black and as white."""

    low: float
    high: float


# The usual widths and levels, in Hounsfield units.
CT_WINDOWS = {
    name: Contrast(level - width / 2, level + width / 2)
    for name, width, level in (
        ("Soft tissue", 400, 40),
        ("Lung", 1500, -600),
        ("Bone", 1800, 400),
        ("Brain", 80, 40),
        ("Liver", 150, 30),
        ("Vessels", 600, 200),
    )
}
_FAT = -80  # in Hounsfield units. Other scans and microscopes seldom go this far below 0.


def visible_channels(image: gpucore.io.Image) -> NDArray[Any]:
    """(H, W, 1, 3 or 4) at full depth: grey, RGB, or RGB and alpha from 0 to 255.

    Two channels become magenta and green. Of more than three, the first three are shown.
    """
    colors = image.colors[..., :3]
    if colors.shape[2] == 2 or (colors.shape[2] == 1 and image.has_alpha):
        colors = colors[..., [0, -1, 0]]
    if not image.has_alpha:
        return colors
    alpha = image.pixels[..., -1:]
    if alpha.dtype != np.uint8:
        opaque = np.iinfo(alpha.dtype).max if alpha.dtype.kind in "ui" else 1
        alpha = to_display(alpha, Contrast(0, opaque))
    return np.concatenate([colors, alpha], axis=2)


def sample_values(image: gpucore.io.Image) -> NDArray[np.float64]:
    """An even sample of the finite values that are shown, never empty."""
    channels = image.colors[..., :3]
    step = max(1, round((channels[..., 0].size / SAMPLED_PIXELS) ** (1 / len(image.shape))))
    values = channels[(slice(None, None, step),) * len(image.shape)].astype(np.float64)
    finite = values[np.isfinite(values)]
    return finite if finite.size else np.zeros(1)


def auto_contrast(values: NDArray[np.float64]) -> Contrast:
    low, high = np.percentile(values, [CLIPPED_PERCENT, 100 - CLIPPED_PERCENT])
    return Contrast(float(low), float(high)) if low < high else full_contrast(values)


def full_contrast(values: NDArray[np.float64]) -> Contrast:
    low, high = float(values.min()), float(values.max())
    return Contrast(low, high) if low < high else Contrast(min(low, 0), max(high, 1))


def to_display(channels: NDArray[Any], contrast: Contrast | None) -> NDArray[np.uint8]:
    """Part of `visible_channels` in 8 bits. With no `contrast` the values must be 8-bit already.

    >>> to_display(np.array([[[0], [1100], [1500], [9000]]]), Contrast(1000, 1500)).ravel().tolist()
    [0, 51, 255, 255]
    """
    if contrast is None:
        return channels.astype(np.uint8, copy=False)
    with np.errstate(invalid="ignore", over="ignore"):
        scaled = np.subtract(channels, contrast.low, dtype=np.result_type(channels, np.float32))
        scaled *= 255 / (contrast.high - contrast.low or 1)
        scaled[..., 3:] = channels[..., 3:]
        # fmax also turns NaN into black.
        return np.asarray(np.fmin(np.fmax(scaled + 0.5, 0), 255), np.uint8)


@dataclass(frozen=True, eq=False)
class Preview:
    """What it takes to show an image. `values` is a sample of them; `contrast` is None for 8 bits.

    A volume has no `pyramid`: each slice gets one when it is shown. `may_be_ct` says whether CT windows are
    worth offering.
    """

    pyramid: Pyramid
    values: NDArray[np.float64]
    contrast: Contrast | None
    may_be_ct: bool = False


def preview_of(image: gpucore.io.Image) -> Preview:
    """Slow for a large image: not for the GUI thread."""
    values = sample_values(image)
    pyramid = [] if image.is_stack else build_pyramid(visible_channels(image))
    if image.pixels.dtype == np.uint8:
        return Preview(pyramid, values, None)
    if image.modality == "CT":
        return Preview(pyramid, values, CT_WINDOWS["Soft tissue"], may_be_ct=True)
    may_be_ct = image.modality is None and image.channel_count == 1 and values.min() <= _FAT
    return Preview(pyramid, values, auto_contrast(values), bool(may_be_ct))


def build_pyramid(pixels: NDArray[Any]) -> Pyramid:
    """`pixels`, then copies of half the size each, without which a reduced photo would shimmer."""
    levels = [pixels]
    while max(levels[-1].shape[:2]) > SMALLEST_LEVEL and min(levels[-1].shape[:2]) > 1:
        levels.append(_halve(levels[-1]))
    return levels


def _halve(pixels: NDArray[Any]) -> NDArray[Any]:
    height, width = pixels.shape[:2]
    if height % 2 or width % 2:
        pixels = np.pad(pixels, [(0, height % 2), (0, width % 2)] + [(0, 0)] * (pixels.ndim - 2), "edge")
    if pixels.dtype == np.uint8:
        rows = np.add(pixels[::2], pixels[1::2], dtype=np.uint16)
        return np.asarray((rows[:, ::2] + rows[:, 1::2] + 2) >> 2, np.uint8)
    with np.errstate(invalid="ignore", over="ignore"):
        sums = np.add(pixels[::2], pixels[1::2], dtype=np.float32)
        return np.asarray((sums[:, ::2] + sums[:, 1::2]) / 4)

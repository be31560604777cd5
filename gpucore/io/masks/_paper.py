"""Finds the paper of a drawing: the colour that stands for nothing. It is what lies along the border."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpucore.io.images._image import full_scale

SURROUNDS = 0.9  # of the border: what the paper holds even where strokes run off the picture

_NEAR = 1 / 8  # of full scale: how far compression or a scanner may move a flat colour
_DARKEST_PAPER = 0.75  # of full scale, in a grey picture
_WIDEST_STROKE = 0.2  # of the picture's shorter side
_VIRIDIS_ZERO = (68, 1, 84)  # how matplotlib saves 0
_MOST_PAINT_SHADES = 64  # more colours than this, over most of the picture, make a photo
_SAMPLED_PIXELS = 100_000


def border_of(values: NDArray[Any]) -> NDArray[Any]:
    """The values along the four edges of the last two axes, in a last axis."""
    return np.concatenate([values[..., 0, :], values[..., -1, :], values[..., 0], values[..., -1]], axis=-1)


def is_on_white(levels: NDArray[Any], background: bool) -> bool:
    """Whether a grey picture is dark marks on white paper, and not a mask of something large.

    A mask of the background is white all round too. So there the dark parts must be as thin as strokes.
    """
    if levels.dtype.name not in ("bool", "uint8", "uint16"):
        return False
    least_white = _DARKEST_PAPER * full_scale(levels.dtype)
    if not background and (border_of(levels) >= least_white).mean() < SURROUNDS:
        return False
    is_white = levels >= least_white
    if not is_white.size / 2 < np.count_nonzero(is_white) < is_white.size:
        return False
    from scipy import ndimage

    if background:
        return not ndimage.minimum_filter(~is_white, int(_WIDEST_STROKE * min(levels.shape)) + 2).any()
    sizes = np.bincount(ndimage.label(is_white)[0].ravel())[1:]
    return bool(4 * sizes.max() > sizes.sum())  # Many small pieces are cells between dark walls.


def paper_color(colors: NDArray[np.uint8], lossy: bool) -> NDArray[np.uint8] | None:
    """Black, white, matplotlib's purple, or the colour of the border. None if there is no such colour."""
    sample, border = _sample(colors), border_of(np.moveaxis(colors, -1, 0)).reshape(3, -1).T

    def share(pixels: NDArray[Any], color: Any) -> float:
        return float((abs(pixels - np.int16(color)) <= lossy * _NEAR * 255).all(axis=1).mean())

    common, black, white = np.median(border, axis=0).astype(np.uint8), (0, 0, 0), (255, 255, 255)
    choices: list[Any] = sorted([black, white], key=lambda color: -share(sample, color))
    is_light = common.min() >= (1 - _NEAR) * 255
    if share(border, common) >= SURROUNDS and (is_light or not share(sample, black)):
        choices.insert(0, white if lossy and is_light else common)
    elif share(border, black) >= SURROUNDS:
        choices.insert(0, black)
    others = sample[(sample != common).any(axis=1)]
    if (others == others[:1]).all():  # It has two colours.
        choices.append(common)
    if not share(sample, black):
        choices.insert(0, _VIRIDIS_ZERO)
    return next((np.array(color, np.uint8) for color in choices if share(sample, color)), None)


def looks_like_photo(colors: NDArray[np.uint8]) -> bool:
    sample = _sample(colors) >> 3
    counts = np.bincount(np.ravel_multi_index(tuple(sample.T), (32, 32, 32)))
    return bool(
        np.count_nonzero(counts) > _MOST_PAINT_SHADES and np.sort(counts)[-3:].sum() < len(sample) / 2
    )


def _sample(colors: NDArray[Any]) -> NDArray[Any]:
    pixels = colors.reshape(-1, 3)
    return pixels[:: len(pixels) // _SAMPLED_PIXELS | 1]

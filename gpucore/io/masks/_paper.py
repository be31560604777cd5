"""Finds the paper of a drawing: the colour that stands for nothing. It is what lies along the border."""

from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

from gpucore.io.images._image import full_scale

# What a file is read as. An answer is a prior or a truth, and a mask is either those or strokes.
Role: TypeAlias = Literal["answer", "mask", "strokes", "background"]

SURROUNDS = 0.9  # of the border: what the paper holds even where strokes run off the picture

_NEAR = 1 / 8  # of full scale: how far compression or a scanner may move a flat colour
_DARKEST_PAPER = 0.75  # of full scale, in a grey picture
_DARKEST_PLAIN_PAPER = 0.4  # likewise, if black is its only other value
_WIDEST_STROKE = 0.2  # of the picture's shorter side
_MOST_INK = 0.25  # of the picture
_MARGIN = 0.1  # of each side. Dark parts that keep within it may be what a close-up leaves.
_LEAST_INSIDE = 0.25  # of the dark pixels: so many must lie further in to look like strokes
_FEW_CLASSES = 3  # as an object, its outline and the background are
_VIRIDIS_ZERO = (68, 1, 84)  # how matplotlib saves 0
_MOST_PAINT_SHADES = 64  # more colours than this, over most of the picture, make a photo
_SAMPLED_PIXELS = 100_000


def border_of(values: NDArray[Any]) -> NDArray[Any]:
    """The values along the four edges of the last two axes, in a last axis."""
    return np.concatenate([values[..., 0, :], values[..., -1, :], values[..., 0], values[..., -1]], axis=-1)


def is_on_white(levels: NDArray[Any], role: Role, told: int | None = None) -> bool | None:
    """Whether a grey picture is dark marks on white paper, and not a mask of something large.

    None if it could be either. `told` is the value that the caller gives for the background.
    """
    if levels.dtype.name not in ("bool", "uint8", "uint16") or told == 0:
        return False
    least_white = _DARKEST_PAPER * full_scale(levels.dtype)
    if _DARKEST_PLAIN_PAPER * full_scale(levels.dtype) <= (most := levels.max()) < least_white:
        least_white = most if ((levels == 0) | (levels == most)).all() else least_white
    is_white = levels >= least_white
    whites, white_border = np.count_nonzero(is_white), border_of(is_white).mean()
    if told is not None and told >= least_white:
        return bool(whites < is_white.size and max(whites / is_white.size, white_border) > 0.5)
    if not is_white.size / 2 < whites < is_white.size:
        return False
    from scipy import ndimage

    def is_thin() -> bool:
        return not ndimage.minimum_filter(~is_white, int(_WIDEST_STROKE * min(levels.shape)) + 2).any()

    if role == "background":  # A mask of the background is white all round too.
        return is_thin()
    if white_border < SURROUNDS and whites < (1 - _MOST_INK) * is_white.size:
        may_be_paper = role == "strokes" and (white_border > 0.5 or is_thin()) and not _are_cells(is_white)
        return None if may_be_paper else False
    if _are_cells(is_white):
        return False
    if white_border >= SURROUNDS:
        return True
    inner = is_white[tuple(slice(int(_MARGIN * n), n - int(_MARGIN * n)) for n in is_white.shape)]
    if np.count_nonzero(~inner) >= _LEAST_INSIDE * (is_white.size - whites) and is_thin():
        return None if role == "answer" else True  # Strokes run off the picture, and so do an object's gaps.
    return None if role == "strokes" else False


def _are_cells(is_white: NDArray[np.bool_]) -> bool:
    """Many small pieces are cells between dark walls."""
    from scipy import ndimage

    sizes = np.bincount(ndimage.label(is_white)[0].ravel())[1:]
    return bool(5 * sizes.max() <= sizes.sum())


def likely_backgrounds(labels: NDArray[Any]) -> list[int]:
    """Of labels that have no 0, the values that could be the background. 0 stands for none of them.

    ilastik and MATLAB count from 1, and so does a division into regions, which has no background. A
    background has most of the border. Among many objects it touches nearly all, and comes first or last.
    """
    values, counts = np.unique(border_of(labels), return_counts=True)
    commonest, share = values[counts.argmax()], counts.max() / counts.sum()
    if 2 * share < 1 or len(every := np.unique(labels)) == 1:
        return [0]
    from scipy import ndimage

    are_few, surrounds = len(every) <= _FEW_CLASSES, commonest == every[0] and share >= SURROUNDS
    touched = np.unique(labels[ndimage.binary_dilation(labels == commonest)])
    fits = are_few or (len(touched) >= SURROUNDS * len(every) and commonest in every[[0, -1]])
    if fits and surrounds:
        return [int(commonest)]
    others = every if are_few else ()
    return [*map(int, dict.fromkeys([commonest, *others])), 0] if fits or surrounds else [0]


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

"""Reads strokes and masks, as paint programs and other tools save them."""

from functools import reduce
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpucore.greys import SMALL_LABEL, are_shades, as_labels, as_strokes, marked_in
from gpucore.io._open import FilePath
from gpucore.io.images._decoding import Decoded
from gpucore.io.images._image import Image, full_scale, grey_levels, packed_colors
from gpucore.io.masks._align import Like, check_same_size, decode_layer
from gpucore.runtime import InputError

_FAINTEST_PAINT = 0.1  # of the layer's greatest opacity: keeps light strokes, drops a soft brush's halo
_NEAR = 1 / 8  # of full scale: how far compression may move a flat colour
_MOST_PAINT_SHADES = 64  # more colours than this, over most of the picture, make a photo
_MOST_PICKED_COLORS = 255
_SAMPLED_PIXELS = 100_000
_VOID_INDEX = 255  # Pascal VOC draws a border in it round each object


def read_mask(path: FilePath, like: Like = None) -> NDArray[np.bool_]:
    """Read which pixels a file marks.

    `like` is the image that it belongs to, or that image's shape. A file of another size is an `InputError`,
    and a volume that is stored in another orientation is turned to match.

    Marked are: on a transparent layer, what is painted; in a grey image, what is not black, or of soft
    shades the brighter half; in a palette image, every index but 0; in a colour image, what differs from its
    black or white paper.

    >>> import gpucore, tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     black_stroke_on_glass = np.uint8([[[0, 0, 0, 0], [0, 0, 0, 255]]])
    ...     gpucore.io.write_image(f"{folder}/layer.png", black_stroke_on_glass)
    ...     read_mask(f"{folder}/layer.png").tolist()
    [[False, True]]
    """
    decoded = decode_layer(path, like)
    check_same_size(path, decoded.image.shape, like)
    return find_marks(decoded, path)


def read_strokes(path: FilePath, like: Like = None) -> NDArray[np.unsignedinteger[Any]]:
    """As `read_mask`, with the number of the object at each marked pixel, for `segment(foreground=...)`.

    A grey or palette file of flat values keeps them, except a lone one that is just a mask's white. So
    does a colour label image of over 255 objects. In any other file, all is object 1.

    >>> import gpucore, tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     gpucore.io.write_labels(f"{folder}/seeds.png", [[1, 0, 2]])
    ...     read_strokes(f"{folder}/seeds.png").tolist()
    [[1, 0, 2]]
    """
    decoded = decode_layer(path, like)
    check_same_size(path, decoded.image.shape, like)
    numbers = counted_colors(decoded)
    return object_numbers(decoded, find_marks(decoded, path)) if numbers is None else numbers


def object_numbers(decoded: Decoded, marked: NDArray[np.bool_]) -> NDArray[Any]:
    """The file's own numbers, unless they are a mask's white or the shades of a soft brush, which give 1."""
    levels = None if decoded.lossy or _paint(decoded.image) is not None else grey_levels(decoded.image.colors)
    if levels is None or not marked.any() or levels[marked].min() <= 0:
        return marked.astype(np.uint8)
    if decoded.palette is None:
        numbers = as_strokes(np.where(levels > 0, levels, 0))
    else:
        numbers = _palette_numbers(np.where(marked, levels, 0), decoded.palette)
    return marked.astype(np.uint8) if numbers.dtype == bool else np.asarray(as_labels(numbers))


def counted_colors(decoded: Decoded) -> NDArray[Any] | None:
    """The numbers in a colour label image, as `write_labels` makes it, if it has too many to be painted."""
    image = decoded.image
    is_rgb = image.colors.shape[-1] == 3 and image.colors.dtype == np.uint8
    if decoded.lossy or not is_rgb or _paint(image) is not None:
        return None
    codes = packed_colors(image.colors)
    if codes.min() > 0 or are_shades(codes) or len(np.unique(codes[codes != 0])) <= _MOST_PICKED_COLORS:
        return None
    return np.asarray(as_labels(codes))


def _palette_numbers(indices: NDArray[Any], palette: NDArray[Any]) -> NDArray[Any]:
    """The indices, or Booleans. An optimiser sorts a palette, so shades show only in the colours."""
    in_use = indices[indices != 0]
    if in_use.min() == in_use.max() >= SMALL_LABEL:
        return np.asarray(indices != 0)
    if in_use.min() < SMALL_LABEL and not (in_use == _VOID_INDEX - 1).any():
        indices = np.where(indices == _VOID_INDEX, 0, indices)
    shown = np.where(indices != 0, packed_colors(palette[:, :3])[indices], 0)
    return np.asarray(indices != 0) if are_shades(shown) else indices


def find_marks(decoded: Decoded, path: FilePath) -> NDArray[np.bool_]:
    image = decoded.in_color()
    if (painted := _paint(image)) is not None:
        return painted
    if _looks_like_photo(image) and (decoded.palette is None or are_shades(packed_colors(image.colors))):
        raise InputError(
            f"{path} looks like a photo. Save the strokes or the mask alone, without the picture."
        )
    if decoded.palette is not None and _index_zero_is_paper(decoded.image.pixels, decoded.palette[:, :3]):
        return np.asarray(decoded.image.pixels != 0)
    return _differs_from_paper(image.colors, decoded.lossy)


def _paint(image: Image) -> NDArray[np.bool_] | None:
    """What is painted, if `image` is a transparent layer. Many programs save an alpha that is all opaque."""
    if not image.has_alpha:
        return None
    alpha = image.pixels[..., -1]
    painted: NDArray[np.bool_] = alpha > _FAINTEST_PAINT * alpha.max()
    return None if painted.all() else painted


def _looks_like_photo(image: Image) -> bool:
    colors = image.colors.reshape(-1, image.colors.shape[-1])
    if colors.shape[-1] != 3 or colors.dtype.kind != "u":
        return False
    sample = colors[:: len(colors) // _SAMPLED_PIXELS + 1] >> (8 * colors.itemsize - 5)
    counts = np.bincount(np.ravel_multi_index(tuple(sample.T), (32, 32, 32)))
    return bool(
        np.count_nonzero(counts) > _MOST_PAINT_SHADES and np.sort(counts)[-3:].sum() < len(sample) / 2
    )


def _index_zero_is_paper(indices: NDArray[Any], palette: NDArray[Any]) -> bool:
    """Annotation tools keep index 0 for "nothing". Editors and optimisers order a palette as they like."""
    if not palette[0].any():
        return True
    is_used = np.zeros(len(palette), bool)
    is_used[indices] = True
    return not (is_used & ((palette == 0).all(axis=1) | (palette == 255).all(axis=1))).any()


def _differs_from_paper(colors: NDArray[Any], lossy: bool) -> NDArray[np.bool_]:
    channels = np.moveaxis(np.nan_to_num(colors) if colors.dtype.kind == "f" else colors, -1, 0)
    if len(channels) == 1 and not lossy:
        return np.asarray(marked_in(channels[0]))
    white = full_scale(colors.dtype)
    ink, least = reduce(np.maximum, channels), reduce(np.minimum, channels)
    is_colored = ink.dtype != bool and (ink - least).max() > (_NEAR * white if lossy else 0)
    if is_colored and (least >= (1 - _NEAR) * white).sum() > (ink <= _NEAR * white).sum():
        ink = white - least
    # Lossy compression leaves faint ripples round each stroke.
    return np.asarray(ink > (max(ink.max() / 2, _NEAR * white) if lossy else 0))

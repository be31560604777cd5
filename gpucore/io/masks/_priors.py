"""Reads another tool's answer: a mask, a label image or a probability map."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpucore.greys import are_shades, as_labels, as_prior, as_probabilities
from gpucore.io._open import FilePath
from gpucore.io.images._decoding import Decoded
from gpucore.io.images._image import Image, grey_levels, packed_colors, size_text
from gpucore.io.masks._align import (
    Like,
    class_axis,
    covers_the_same,
    decode_layer,
    has_place,
    shape_of,
    voxel_map,
)
from gpucore.io.masks._masks import counted_colors, find_marks, object_numbers
from gpucore.runtime import InputError


def read_prior(path: FilePath, like: Like = None) -> NDArray[Any]:
    """Read a file for `segment(prior=...)`, at its own resolution. `like` is the image that it is about.

    A mask comes as Booleans, a probability map or an alpha channel as float32 from 0 to 1, and a label image
    as unsigned integers. An array with a probability for each class gives the likeliest.

    >>> import gpucore, tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     gpucore.io.write_image(f"{folder}/soft.png", np.uint8([[0, 51, 204, 255]]))
    ...     read_prior(f"{folder}/soft.png").astype(float).round(2).tolist()
    [[0.0, 0.2, 0.8, 1.0]]
    """
    decoded = decode_layer(path, like)
    prior = _from_classes(decoded.image, like)
    if prior is None:
        prior = _from_levels(decoded, path)
    if like is None:
        return prior
    _check_axes(path, prior.shape, shape_of(like))
    layer = decoded.image
    if isinstance(like, Image) and has_place(like) and has_place(layer) and layer.shape != like.shape:
        return prior if covers_the_same(layer, like) else _placed(prior, layer, like, path)
    return prior


def _from_classes(layer: Image, like: Like) -> NDArray[Any] | None:
    """A network's output after softmax, with the background as its first class."""
    scores, axis = layer.pixels, None if like is None else class_axis(layer, shape_of(like))
    if axis is None:
        return None
    if scores.shape[axis] == 2:
        return np.asarray(scores.take(1, axis).clip(0, 1), np.float32)
    return _as_objects(scores.argmax(axis))


def _from_levels(decoded: Decoded, path: FilePath) -> NDArray[Any]:
    image = decoded.in_color()
    if decoded.palette is not None:
        # An optimiser gives a palette to any picture of few colours, a probability map too.
        is_grey_ramp = (levels := grey_levels(image.colors)) is not None and are_shades(levels)
        if not is_grey_ramp and not (image.has_alpha and are_shades(image.pixels[..., -1])):
            return _as_objects(object_numbers(decoded, find_marks(decoded, path)))
    if image.has_alpha and (alpha := image.pixels[..., -1]).min() < alpha.max():
        return np.asarray(as_probabilities(alpha, path))
    levels = grey_levels(image.colors, lossy=decoded.lossy)
    if levels is None:
        return _from_colors(decoded, path)
    prior: NDArray[Any] = as_probabilities(levels, path) if decoded.lossy else as_prior(levels, path)
    is_labels = prior.dtype.kind in "iu" or prior.max() > 1
    return _as_objects(prior) if is_labels else prior


def _from_colors(decoded: Decoded, path: FilePath) -> NDArray[Any]:
    """Each flat colour is an object."""
    colors = decoded.in_color().colors
    if colors.shape[-1] != 3 or colors.dtype != np.uint8:
        raise InputError(f"{path} has {colors.shape[-1]} channels that differ. Save just the object's one.")
    if (numbers := counted_colors(decoded)) is not None:
        return numbers
    codes = packed_colors(colors)
    if not decoded.lossy and not are_shades(codes):
        paper = 0xFFFFFF if codes.min() > 0 else 0
        _, ranks = np.unique(np.append(np.where(codes == paper, 0, codes), 0), return_inverse=True)
        if ranks[:-1].min() == 0:
            return _as_objects(ranks[:-1].reshape(codes.shape))
    else:
        marked = find_marks(decoded, path)
        if not marked.all():
            return marked
    raise InputError(f"{path} is in colours, and none is black or white. Save a mask, or a map in grey.")


def _as_objects(numbers: NDArray[Any]) -> NDArray[Any]:
    return numbers != 0 if numbers.max() <= 1 else np.asarray(as_labels(numbers))


def _check_axes(path: FilePath, found: tuple[int, ...], shape: tuple[int, ...]) -> None:
    sizes = f"{path} is {size_text(found)}, and the image is {size_text(shape)}."
    if len(found) != len(shape):
        raise InputError(f"{sizes} A prior may have any size, but needs the image's {len(shape)} axes.")
    if found == shape[::-1] != shape:
        raise InputError(f"{sizes} Its axes seem to be swapped: turn it as the image is shown.")


def _placed(prior: NDArray[Any], layer: Image, image: Image, path: FilePath) -> NDArray[Any]:
    """A prior that covers another part of space, such as a crop, resampled onto the image's voxels."""
    from scipy import ndimage

    from_x_first = [2, 1, 0, 3]
    matrix = voxel_map(image, layer)[np.ix_(from_x_first, from_x_first)]
    is_soft = prior.dtype.kind == "f"
    placed: NDArray[Any] = ndimage.affine_transform(
        prior, matrix, output_shape=image.shape, order=int(is_soft), mode="grid-constant"
    )
    if prior.any() and not placed.any():
        raise InputError(f"by its affine, what {path} marks lies outside the image. Register it first.")
    return placed

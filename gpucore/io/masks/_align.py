"""Aligns a layer (a file of strokes, labels or a prior) with its image: time point, axes and orientation."""

import itertools
import logging
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from gpucore.io._message import Message
from gpucore.io._open import FilePath
from gpucore.io.images._axes import transposed
from gpucore.io.images._decoding import Decoded, Request
from gpucore.io.images._image import Image, size_text, stored_order
from gpucore.io.images._read_image import decode
from gpucore.io.images._registry import image_suffix
from gpucore.io.images._series import AmbiguousSeriesError
from gpucore.io.masks._place import can_be_placed, placed, voxel_map
from gpucore.runtime import InputError

Like: TypeAlias = Image | tuple[int, ...] | None

_MOST_MISPLACEMENT = 0.51  # in voxels of the coarser grid, since resamplers align either corners or centres
_SAME_PROPORTIONS = 0.2  # as a logarithm: a network rounds its sides to suit its strides
_SOFTMAX_ERROR = 0.02  # allows for half precision

_warn = logging.getLogger("gpucore").warning


def decode_layer(
    path: FilePath, like: Like, axes: str | None = None, series: str | None = None, *, place: bool = True
) -> Decoded:
    """A file's raw values, at the time point of the image `like` and in its orientation.

    With `place`, one that has a grid of its own is put on the image's.
    """
    decoded = _decode_for(like, Request(Path(path), axes, raw_values=True, series=series))
    layer = decoded.image
    if not isinstance(like, Image):
        return decoded
    if (moment := _at_time_of(like, decoded, path, axes)) is not None:
        layer = moment
    if like.is_stack and layer.axes == "YXC" and layer.pixels.shape[-1] == like.shape[0]:
        # ImageJ files from scripts often call their slices channels.
        pixels = np.ascontiguousarray(np.moveaxis(layer.pixels, -1, 0))
        layer = replace(layer, pixels=pixels, axes="ZYX", spacing=None, has_alpha=False)
    elif decoded.is_bare and axes is None and decoded.image.pixels.ndim == len(like.shape):
        layer = _ordered_like(layer, like, path, decoded.is_column_major)
    else:
        layer = oriented_like(layer, like, path)
    if place and can_be_placed(layer, like):
        layer = placed(layer, like, path)
    return replace(decoded, image=layer)


def _decode_for(like: Like, request: Request) -> Decoded:
    """Of a file's several images, the one that goes with `like`.

    That is the same position of an OME-TIFF file, and the only data set besides the image in its HDF5 file.
    """
    own = like.series if isinstance(like, Image) and request.series is None else None
    if not isinstance(like, Image) or own is None:
        return decode(request)
    try:
        return decode(replace(request, position=own))
    except AmbiguousSeriesError as error:
        others = [name for name in error.choices if name != own]
        if error.choices == like.series_choices and len(others) == 1:
            return decode(replace(request, series=others[0]))
        # The option that chooses the image would not help.
        raise InputError(f"{Message.of(error).fact} Save the one that is meant by itself.") from None


def shape_of(like: Image | tuple[int, ...]) -> tuple[int, ...]:
    return like.shape if isinstance(like, Image) else tuple(like)


def check_same_size(path: FilePath, found: tuple[int, ...], like: Like) -> None:
    if like is None or found == (shape := shape_of(like)):
        return
    hint = "Save it at the image's size."
    if len(found) < len(shape):
        hint = "A volume needs a volume: a TIFF stack, NIfTI or .npy file that is 0 where nothing is marked."
    elif found == shape[::-1]:
        turned_photo = "It may have been drawn on the photo as stored: turn it upright."
        hint = turned_photo if len(shape) == 2 else "Its axes are reversed: save them as Z, Y, X."
    raise InputError(f"{path} is {size_text(found)}, and the image is {size_text(shape)}. {hint}")


def softmax_axis(scores: NDArray[Any]) -> int | None:
    """The first or the last axis, if the scores add up to 1 along it."""
    if scores.dtype.kind != "f" or scores.ndim < 3 or not scores.min() >= 0:
        return None
    return next((at for at in (0, -1) if abs(scores.sum(at, np.float32) - 1).max() < _SOFTMAX_ERROR), None)


def has_affine(image: Image) -> bool:
    """Whether it is a volume with a real affine. Scripts write the identity when they have none."""
    is_volume = image.axes[: len(image.shape)] == "ZYX"
    return is_volume and image.affine is not None and not np.array_equal(image.affine, np.eye(4))


def covers_the_same(layer: Image, image: Image) -> bool:
    """Whether their corners lie at the same places in space, at any resolution."""
    corners = np.array([*itertools.product((0, 1), repeat=3)])
    matrix = voxel_map(layer, image)
    own, theirs = (corners * np.array(one.shape[::-1]) - 0.5 for one in (layer, image))
    coarser = np.maximum(np.divide(image.shape, layer.shape), 1)[::-1]
    return bool((abs(own @ matrix[:3, :3].T + matrix[:3, 3] - theirs) <= _MOST_MISPLACEMENT * coarser).all())


def _at_time_of(image: Image, decoded: Decoded, path: FilePath, axes: str | None) -> Image | None:
    """The part of a layer that goes with `image`, if that came from a series and the layer is one too.

    Few tools name the time axis of labels, so any one further axis of the series' length is taken for it.
    """
    layer = decoded.image
    if image.time_point is None or softmax_axis(layer.pixels) is not None:
        return None
    index, count = image.time_point
    is_named = "T" in layer.axes and not decoded.is_bare
    if layer.axes == image.axes.rstrip("C") + "C" and "C" in (layer.stored_axes or ""):  # and not RGB
        layer = replace(layer, pixels=np.moveaxis(layer.pixels, -1, 0), axes="T" + layer.axes[:-1])
    if len(layer.shape) != len(image.shape) + 1:
        return None
    if decoded.is_bare and axes is None:
        series = np.broadcast_to(image.pixels, (count, *image.pixels.shape))
        whole = replace(image, pixels=series, axes="T" + image.axes)
        layer = _ordered_like(layer, whole, path, decoded.is_column_major)
    if layer.shape[0] == count:
        spacing = layer.spacing and layer.spacing[-len(image.shape) :]
        return replace(layer, axes="T" + layer.axes[1:], spacing=spacing).at_time(index)
    if is_named:
        raise InputError(
            f"{path} has {layer.shape[0]} time points, and the image has {count}. "
            f"Save one for each, or just time point {index}."
        )
    return None


def _ordered_like(layer: Image, image: Image, path: FilePath, is_column_major: bool) -> Image:
    """A bare array has its axes in the order that its image's file has.

    A NIfTI volume is XYZ in nibabel, whose arrays are column-major, and ZYX in other libraries.
    """
    own, order = image.axes[: len(image.shape)], stored_order(image)
    if image.nifti_header is not None:
        order = own[::-1] if _is_in_nibabel_order(layer, image, path, is_column_major) else order
    pixels = np.ascontiguousarray(transposed(layer.pixels, order, own))
    return replace(layer, pixels=pixels, axes=own, stored_axes=order)


def _is_in_nibabel_order(layer: Image, image: Image, path: FilePath, is_column_major: bool) -> bool:
    """By its proportions, since a prior may have any size. Where those fit both orders, by its file."""
    as_is, turned = (
        np.ptp(np.log(np.divide(layer.shape, shape))) for shape in (image.shape, image.shape[::-1])
    )
    if not np.isclose(as_is, turned, 0, _SAME_PROPORTIONS):
        return bool(turned < as_is)
    if layer.shape in (image.shape, image.shape[::-1]) and image.shape != image.shape[::-1]:
        return layer.shape != image.shape
    if is_column_major or image_suffix(path) != ".npy":
        return is_column_major
    if layer.pixels.dtype not in (bool, np.uint32):  # the types in which `write_labels` saves an array
        raise InputError(
            f"{path} does not name its axes, which could be nibabel's X, Y, Z or the Z, Y, X of other "
            "libraries. Save it as NIfTI with the image's affine, or as a TIFF stack of slices."
        )
    _warn(f"{path} does not name its axes. Taking them for ZYX, as Kerf saves them, and not as nibabel does.")
    return False


def oriented_like(layer: Image, image: Image, path: FilePath) -> Image:
    """Turned to match, if by their affines it covers what the image does."""
    if layer.axes[0] == image.axes[0] == "Y" and layer.affine is not None and image.affine is not None:
        return _slice_oriented_like(layer, image)
    if not (has_affine(layer) and has_affine(image)):
        return layer
    turned = _reoriented(layer, image)
    if covers_the_same(turned, image):
        return turned
    if layer.shape == image.shape and not can_be_placed(layer, image):
        _warn(f"{path} has another affine than its image. Laying it over the image voxel for voxel.")
    return layer


def _slice_oriented_like(layer: Image, image: Image) -> Image:
    """As volumes of one slice, and of one thickness. Converters from DICOM to NIfTI reverse the rows."""
    affine = np.array(layer.affine)
    affine[:, 2] = np.asarray(image.affine)[:, 2]
    if not np.linalg.det(affine):
        return layer
    own = replace(layer, pixels=layer.pixels[None], axes="Z" + layer.axes, spacing=None, affine=affine)
    theirs = replace(image, pixels=image.pixels[None], axes="Z" + image.axes)
    turned = _reoriented(own, theirs)
    if turned.shape != theirs.shape or not covers_the_same(turned, theirs):
        return layer
    return replace(layer, pixels=turned.pixels[0], spacing=image.spacing, affine=image.affine)


def _reoriented(layer: Image, image: Image) -> Image:
    """The layer with its axes permuted and flipped to run as the image's do."""
    from nibabel import orientations

    turn = orientations.io_orientation(voxel_map(layer, image))
    voxels = orientations.apply_orientation(layer.pixels.swapaxes(0, 2), turn)
    affine = np.asarray(layer.affine) @ orientations.inv_ornt_aff(turn, layer.shape[::-1])
    spacing = layer.spacing and tuple(layer.spacing[2 - axis] for axis in turn[:, 0].argsort()[::-1])
    return replace(layer, pixels=np.ascontiguousarray(voxels.swapaxes(0, 2)), affine=affine, spacing=spacing)

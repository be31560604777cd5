"""Reads and writes label images, whose pixels are the numbers of objects."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from gpucore.io._message import Message
from gpucore.io._open import FilePath
from gpucore.io.images._axes import UNNAMED, transposed
from gpucore.io.images._decoding import StatedKind
from gpucore.io.images._folders import image_format
from gpucore.io.images._image import Image, Segment, describe, size_text, stored_order
from gpucore.io.images._read_image import naming
from gpucore.io.images._registry import NRRD, image_suffix
from gpucore.io.images._write_image import encode
from gpucore.io.masks._align import Like, check_same_size, decode_layer
from gpucore.io.masks._extents import object_extents
from gpucore.io.masks._marks import find_marks, is_stated
from gpucore.runtime import InputError, to_host

_LABEL_SUFFIXES = (
    ".png",
    ".tif",
    ".tiff",
    ".npy",
    ".nii",
    ".nii.gz",
    ".nrrd",
    ".seg.nrrd",
    ".zarr",
    ".ome.zarr",
)


def read_labels(
    path: FilePath,
    like: Like = None,
    *,
    axes: str | None = None,
    series: str | int | None = None,
    background_value: int | None = None,
) -> Image:
    """Read a label image or a stack of them. Its `pixels` hold each object's number as the file has it.

    It finds the background as `read_mask` does, and that is 0. A palette image gives its indices, and a
    colour image R + 256 G + 65536 B, as in COCO's panoptic files. A mask with soft edges is object 1. `like`
    is as in `read_mask`, and `axes` and `series` as in `read_image`. `write_labels` has an example.

    A file that leaves its background open is an `AmbiguousPriorError`. `background_value` settles that: 1 for
    labels that count from 1, 255 for black on white, or 0 for the values as they are. It does not apply to a
    file whose background is plainly 0.
    """
    decoded = decode_layer(path, like, axes, None if series is None else str(series))
    image = decoded.image
    if decoded.lossy:
        raise InputError(f"{path}: lossy compression has changed its labels. Save them as PNG or TIFF.")
    if (count := image.colors.shape[-1]) not in (1, 3):
        problem = f"{path} has {count} channels, and a label image has one. Save just that."
        raise InputError(Message(problem, "If they are slices, say so ({}).", axes="ZYX"))
    check_same_size(path, image.shape, like)
    marks = find_marks(decoded, path, "answer", told=background_value)
    marks.check_band(path)
    labels = marks.values
    if marks.known_kind == "probabilities" or (_may_be_soft(labels) and marks.kind == "probabilities"):
        labels = marks.painted()
    elif labels.dtype.kind == "f" and not labels.any():  # Any NaN may then be the mark, and is refused.
        labels = image.colors[..., 0]
    return _labels_of(image, np.ascontiguousarray(_as_labels(labels, path)))


def states_labels(path: FilePath) -> bool:
    """Whether the file says that its values are labels on 0, as those of `write_labels` do."""
    return is_stated(decoded := decode_layer(path, None, None, None), path) and decoded.kind != "mask"


def read_segments(path: FilePath) -> dict[int, Segment]:
    """The name and colour of each object of a .seg.nrrd file, by its number in `read_labels`.

    Only the header is read. Files of other formats name no objects.
    """
    if image_format(path) != NRRD.name:
        return {}
    with naming(Path(path)), NRRD.needing_extra():
        return dict(NRRD.module.read_segments(Path(path)))


def write_labels(
    path: FilePath,
    labels: ArrayLike,
    *,
    like: Image | None = None,
    names: Sequence[str] = (),
    colors: ArrayLike | None = None,
) -> None:
    """Write a label image (H, W) or a stack of them, atomically, in the fewest bits that hold it.

    PNG is 8-bit or 16-bit grey, and past 65,535 the colours that `read_labels` describes. A stack needs
    TIFF, NIfTI, NRRD, Zarr or .npy. A Boolean array is a mask: 0 and 255 in PNG and TIFF, else 0 and 1. The
    file states which it is, so it reads back as written. A .npy file does so by its type, uint32 for labels.

    `like` is the image that the labels belong to. The file gets its axes, spacing and affine, as far as the
    format has room for them, so that other programs lay the two over each other. A .seg.nrrd file, for
    3D Slicer, also has object k's name `names[k - 1]` and its colour `colors[k - 1]`, in 8-bit RGB.

    >>> import tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     write_labels(f"{folder}/cells.png", [[0, 300, 70_000]])
    ...     read_labels(f"{folder}/cells.png").pixels.tolist()
    [[0, 300, 70000]]
    """
    array = to_host(labels)
    suffix = image_suffix(path)
    if suffix not in _LABEL_SUFFIXES:
        raise InputError(f"{path}: the name of a mask must end in one of {', '.join(_LABEL_SUFFIXES)}.")
    if array.ndim < 2 or array.size == 0 or array.dtype.kind not in "buif":
        raise InputError(
            f"{path}: labels are an array of numbers with two axes or more, not {describe(array)}."
        )
    kind: StatedKind = "mask" if array.dtype == bool else "labels"
    if kind == "labels":
        array = _narrowed(_as_labels(array, path))
    if like is None:
        like = Image(array, "TZYX"[-array.ndim :].rjust(array.ndim, UNNAMED))
    elif like.shape != array.shape:
        raise InputError(
            f"{path}: the labels are {size_text(array.shape)}, but their image is {size_text(like.shape)}."
        )
    image = _labels_of(like, array)
    if suffix == ".seg.nrrd" and (names or colors is not None):
        image = replace(image, segments=_segments(names, colors, array))
    if suffix == ".png" and 2**16 <= int(array.max()) < 2**24:
        digits = np.stack([(array >> shift).astype(np.uint8) for shift in (0, 8, 16)], axis=-1)
        image, kind = replace(image, pixels=digits, axes=image.axes + "C"), "labels in RGB"
    elif suffix in (".npy", ".tif", ".tiff") and (order := stored_order(like)) != image.axes:
        image = replace(image, pixels=transposed(array, image.axes, order), axes=order)
    encode(path, image, kind)


def _segments(names: Sequence[str], colors: ArrayLike | None, labels: NDArray[Any]) -> dict[int, Segment]:
    """For the objects that have pixels. Colours are used again if there are too few."""
    palette = np.zeros((0, 3), np.uint8) if colors is None else to_host(colors).astype(np.uint8)
    if palette.shape[1:] != (3,):
        raise InputError(f"colors has the shape {palette.shape}. Give a row of R, G and B for each object.")
    return {
        number: Segment(
            names[number - 1] if number <= len(names) else "",
            f"#{bytes(palette[(number - 1) % len(palette)]).hex()}" if len(palette) else None,
        )
        for number in object_extents(labels)
    }


def _labels_of(image: Image, labels: NDArray[Any]) -> Image:
    image = replace(image, channel_names=None, cut_channels=None)
    return replace(image, pixels=labels, axes=image.axes[: labels.ndim], has_alpha=False, icc_profile=None)


def _as_labels(array: NDArray[Any], path: FilePath) -> NDArray[Any]:
    if array.dtype.kind == "f" and not ((array == np.floor(array)) & (abs(array) < np.float64(2**63))).all():
        raise InputError(f"{path}: labels are whole numbers, and some of these are not.")
    if array.min() < 0:
        raise InputError(
            f"{path}: labels start at 0 for the background, and the least here is {array.min()}."
        )
    return array if array.dtype.kind in "ui" else _narrowed(array)


def _may_be_soft(shades: NDArray[Any]) -> bool:
    """A mask with soft edges is mostly black and white."""
    if shades.dtype.kind == "f" or not (127 < (most := int(shades.max())) <= 255 or most >= 2**15):
        return False
    return 2 * int(np.count_nonzero((shades > most // 8) & (shades < most - most // 8))) < shades.size


def _narrowed(numbers: NDArray[Any]) -> NDArray[Any]:
    return numbers.astype(np.min_scalar_type(int(numbers.max())), copy=False)

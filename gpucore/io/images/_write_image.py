"""Writes an image in the format that its name asks for, and never with less than it holds."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import IO

import numpy as np
from numpy.typing import ArrayLike

from gpucore.io._atomic import atomic_write
from gpucore.io._open import FilePath
from gpucore.io.images._image import Image, as_image
from gpucore.io.images.formats._encode_nifti import encode_nifti, encode_packed_nifti
from gpucore.io.images.formats._encode_picture import encode_bmp, encode_jpeg, encode_png, encode_webp
from gpucore.runtime import InputError

_LONGEST_SIDE = {".jpg": 65_500, ".jpeg": 65_500, ".webp": 16_383}
_TIFF_SUFFIXES = (".tif", ".tiff", ".ome.tif", ".ome.tiff")
_NIFTI_SUFFIXES = (".nii", ".nii.gz")


def write_image(path: FilePath, image: Image | ArrayLike) -> None:
    """Write an `Image`, or an array, atomically and with its colour profile.

    An array is (H, W), (H, W, C), (D, H, W) or (D, H, W, C). As in `segment`, the last of three axes holds
    channels if there are at most 4, or at most 16 and it is the shortest. An `Image` can say otherwise.

    The suffix gives the format. TIFF and .npy hold anything, NIfTI anything but alpha, PNG 8 or 16 bits with
    alpha, WebP (lossless) 8 bits with alpha, and JPEG and BMP 8 bits without. An image that the format cannot
    hold is an `InputError`. `read_image` has an example.
    """
    image = as_image(image)
    suffix = max(filter(Path(path).name.lower().endswith, _ENCODERS), key=len, default=None)
    if suffix is None:
        raise InputError(f"{path}: the name must end in one of {', '.join(_ENCODERS)}.")
    lost = _what_is_lost(image, suffix)
    if lost is not None:
        usual = (".tif", ".nii.gz") if image.is_stack else (".png", ".tif")
        others = " or ".join(other for other in usual if not _what_is_lost(image, other))
        raise InputError(f"{path}: a {suffix} file cannot hold {lost}. Use {others}.")
    with atomic_write(path) as file:
        _ENCODERS[suffix](file, image)


def _what_is_lost(image: Image, suffix: str) -> str | None:
    if suffix in (*_TIFF_SUFFIXES, ".npy"):
        return None
    if suffix in _NIFTI_SUFFIXES:
        if image.has_alpha:
            return "transparency"
        return None if set(image.axes) <= set("TZYXC") else f"the axes {image.axes}"
    channels = image.colors.shape[-1]
    if image.is_stack:
        return "a stack"
    if channels not in (1, 3):
        return f"{channels} channels"
    if image.pixels.dtype.name not in ("bool", "uint8", *(["uint16"] if suffix == ".png" else [])):
        return f"{image.pixels.dtype} pixels"
    if image.has_alpha and suffix not in (".png", ".webp"):
        return "transparency"
    if max(image.shape) > _LONGEST_SIDE.get(suffix, 2**31):
        return f"a side of more than {_LONGEST_SIDE[suffix]:,} pixels"
    return None


def _encode_tiff(file: IO[bytes], image: Image, *, ome: bool = False) -> None:
    from gpucore.io.images.formats._encode_tiff import encode_tiff  # tifffile is slow to import.

    encode_tiff(file, image, ome=ome)


def _encode_npy(file: IO[bytes], image: Image) -> None:
    np.save(file, image.pixels, allow_pickle=False)


_ENCODERS: dict[str, Callable[[IO[bytes], Image], None]] = {
    ".png": encode_png,
    ".tif": _encode_tiff,
    ".tiff": _encode_tiff,
    ".ome.tif": partial(_encode_tiff, ome=True),
    ".ome.tiff": partial(_encode_tiff, ome=True),
    ".jpg": encode_jpeg,
    ".jpeg": encode_jpeg,
    ".webp": encode_webp,
    ".bmp": encode_bmp,
    ".npy": _encode_npy,
    ".nii": encode_nifti,
    ".nii.gz": encode_packed_nifti,
}

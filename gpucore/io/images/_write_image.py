"""Writes an image in the format that its name asks for, and never with less than it holds."""

from dataclasses import replace
from pathlib import Path

from numpy.typing import ArrayLike

from gpucore.io._atomic import atomic_write
from gpucore.io._open import FilePath
from gpucore.io.images._decoding import StatedKind
from gpucore.io.images._image import Image, as_image
from gpucore.io.images._registry import writers
from gpucore.io.images.formats.medical._space import origin_of
from gpucore.runtime import InputError


def write_image(path: FilePath, image: Image | ArrayLike) -> None:
    """Write an `Image`, or an array, atomically and with its colour profile.

    An array is (H, W), (H, W, C), (D, H, W) or (D, H, W, C). As in `segment`, the last of three axes holds
    channels if there are at most 4, or at most 16 and it is the shortest. An `Image` can say otherwise.

    The suffix gives the format. TIFF and .npy hold anything, NIfTI anything but alpha, PNG 8 or 16 bits with
    alpha, WebP (lossless) 8 bits with alpha, and JPEG and BMP 8 bits without. An image that the format cannot
    hold is an `InputError`. `read_image` has an example.
    """
    image = as_image(image)
    encode(path, image, "mask" if image.has_alpha or image.pixels.dtype == bool else None)


def encode(path: FilePath, image: Image, kind: StatedKind | None) -> None:
    suffix = max(filter(Path(path).name.lower().endswith, writers()), key=len, default=None)
    if suffix is None:
        raise InputError(f"{path}: the name must end in one of {', '.join(writers())}.")
    if lost := _what_is_lost(image, suffix):
        usual = (".tif", ".nii.gz") if image.is_stack else (".png", ".tif")
        others = " or ".join(other for other in usual if not _what_is_lost(image, other))
        raise InputError(f"{path}: a {suffix} file cannot hold {lost}. Use {others}.")
    entry = writers()[suffix]
    if hasattr(entry.module, "write_folder"):
        with entry.needing_extra():
            entry.module.write_folder(Path(path), replace(image, origin=origin_of(image)), kind)
        return
    with atomic_write(path) as file:
        entry.module.write(file, image, suffix, kind)


def _what_is_lost(image: Image, suffix: str) -> str | None:
    with (entry := writers()[suffix]).needing_extra():
        check = getattr(entry.module, "what_is_lost", None)
    return check(image, suffix) if check else None

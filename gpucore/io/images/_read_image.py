"""Reads an image file, whatever its format."""

import logging
from pathlib import Path
from typing import IO

from gpucore.io._message import Message
from gpucore.io._open import GZIP_SIGNATURE, FilePath, open_input
from gpucore.io.images._decoding import Decoded, Request
from gpucore.io.images._image import Image
from gpucore.io.images.formats._decode_nifti import decode_nifti
from gpucore.io.images.formats._decode_npy import decode_npy
from gpucore.io.images.formats._nifti_header import nifti_version
from gpucore.runtime import InputError

IMAGE_SUFFIXES = (
    *(".png", ".jpg", ".jpeg", ".jpe", ".jfif", ".tif", ".tiff", ".webp", ".avif", ".bmp", ".gif"),
    *(".jp2", ".j2k", ".pbm", ".pgm", ".ppm", ".pnm", ".pfm", ".npy", ".nii", ".nii.gz"),
)
_SIGNATURE_BYTES = 348  # NIfTI-1 has its signature last
_TIFF_SIGNATURES = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")


def image_suffix(path: FilePath) -> str:
    """Which of `IMAGE_SUFFIXES` a name ends in, or "" for none.

    >>> image_suffix("head.NII.gz"), image_suffix("notes.txt")
    ('.nii.gz', '')
    """
    return next(filter(Path(path).name.lower().endswith, IMAGE_SUFFIXES), "")


def read_image(path: FilePath, *, axes: str | None = None) -> Image:
    """Read a picture or a stack, upright and at full depth.

    The format is told from the content, not from the name. EXIF orientation is applied, palettes and CMYK
    become RGB, and channels come last. A file that is missing, damaged or too large is an `InputError`.

    `axes` has a letter of "TZYXC" for each axis of the file, such as "ZCYX". Without it, a file that names no
    axes and whose shape could mean several things is an `AmbiguousAxesError`.

    >>> import numpy as np, gpucore, tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     gpucore.io.write_image(f"{folder}/deep.png", np.full((2, 3), 40_000, np.uint16))
    ...     image = gpucore.read_image(f"{folder}/deep.png")
    >>> image.axes, image.pixels.shape, int(image.pixels.max())
    ('YX', (2, 3), 40000)
    """
    decoded = decode(path, Request(str(path), axes))
    warn_of_guessed_depth(path, decoded)
    return decoded.in_color()


def warn_of_guessed_depth(path: FilePath, decoded: Decoded) -> None:
    image = decoded.image
    if decoded.has_guessed_depth and image.spacing:
        depth = f"{image.spacing[0]:g} {image.unit or ''}".rstrip()
        logging.getLogger("gpucore").warning(
            f"{Path(path).name} names no spacing for its slices. "
            f"Taking a pixel's width, {depth}, unless you give a spacing."
        )


def decode(path: FilePath, request: Request) -> Decoded:
    with open_input(path) as file:
        try:
            return _decode_by_content(file, request)
        except InputError as error:
            error.args = (Message.of(error, f"{path}: "),)
            raise
        except MemoryError:
            raise
        except ImportError as error:
            raise InputError(f"{path}: reading it needs the package {error.name}. Install that.") from error
        except Exception as error:  # Decoders answer damage with errors of every type.
            cause = " ".join(str(error).split()).rstrip(".") or type(error).__name__
            raise InputError(f"{path}: the image is damaged or cut short ({cause}).") from error


def _decode_by_content(file: IO[bytes], request: Request) -> Decoded:
    start = file.read(_SIGNATURE_BYTES)
    file.seek(0)
    if not start:
        raise InputError("the file is empty.")
    if start.startswith(_TIFF_SIGNATURES):
        from gpucore.io.images.formats._decode_tiff import decode_tiff

        return decode_tiff(file, request)
    if start.startswith(b"\x93NUMPY"):
        return decode_npy(file, request)
    if start.startswith(GZIP_SIGNATURE) or nifti_version(start):
        return decode_nifti(file, request)
    from gpucore.io.images.formats._decode_picture import decode_picture

    return decode_picture(file, request)

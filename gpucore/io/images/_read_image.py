"""Reads an image file, whatever its format."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import numpy as np

from gpucore.io._message import Message
from gpucore.io._open import FilePath, open_input
from gpucore.io.images._decoding import Decoded, Request
from gpucore.io.images._folders import format_of_folder
from gpucore.io.images._image import Image
from gpucore.io.images._registry import SIGNATURE_BYTES, format_of_content
from gpucore.runtime import InputError


def read_image(
    path: FilePath, *, axes: str | None = None, series: str | int | None = None, lazy: bool = False
) -> Image:
    """Read a picture or a stack, upright and at full depth.

    The format is told from the content, not from the name. EXIF orientation is applied, palettes and CMYK
    become RGB, and channels come last. A file that is missing, damaged or too large is an `InputError`.

    `axes` has a letter of "TZYXC" for each axis of the file, such as "ZCYX". Without it, a file that names no
    axes and whose shape could mean several things is an `AmbiguousAxesError`. With `lazy`, a format that can
    leaves the pixels on disk until they are sliced.

    `path` may be a folder: a DICOM series, numbered slices or OME-Zarr. Where it holds several images,
    `series` names a DICOM series, an OME position or an HDF5 data set; see `AmbiguousSeriesError`.

    >>> import gpucore, tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     gpucore.io.write_image(f"{folder}/deep.png", np.full((2, 3), 40_000, np.uint16))
    ...     image = gpucore.read_image(f"{folder}/deep.png")
    >>> image.axes, image.pixels.shape, int(image.pixels.max())
    ('YX', (2, 3), 40000)
    """
    decoded = decode(Request(Path(path), axes, lazy=lazy, series=None if series is None else str(series)))
    if decoded.lacks_depth:
        logging.getLogger("gpucore").warning(
            f"{Path(path).name} names no spacing for its slices. Sizes are in voxels, unless you give one."
        )
    return decoded.in_color()


def decode(request: Request) -> Decoded:
    """Unless the request is lazy, the pixels are contiguous and in this machine's byte order."""
    path = request.path
    if path.is_dir():
        with naming(path), (entry := format_of_folder(path)).needing_extra():
            return _loaded(entry.module.read_folder(request), request)
    with open_input(path) as file, naming(path):
        entry = format_of_content(file.read(SIGNATURE_BYTES))
        file.seek(0)
        with entry.needing_extra():
            return _loaded(entry.module.read(file, request), request)


def _loaded(decoded: Decoded, request: Request) -> Decoded:
    if request.lazy:
        return decoded
    pixels = decoded.image.pixels
    pixels = np.require(pixels[...], pixels.dtype.newbyteorder("="), ["C", "WRITEABLE"])
    return replace(decoded, image=replace(decoded.image, pixels=pixels))


@contextmanager
def naming(path: Path) -> Iterator[None]:
    """Turns a reader's failure into an `InputError` of one line that starts with the path."""
    try:
        yield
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

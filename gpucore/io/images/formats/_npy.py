"""NumPy's .npy files. They have no tags, so the array's type is what states a kind."""

import math
from typing import IO

import numpy as np
from numpy.lib import format as npy

from gpucore.io._limits import check_size
from gpucore.io.images._axes import UNNAMED, arrange_axes
from gpucore.io.images._decoding import Decoded, Request, StatedKind
from gpucore.io.images._image import Image
from gpucore.runtime import InputError


def read(file: IO[bytes], request: Request) -> Decoded:
    read_header = npy.read_array_header_1_0 if npy.read_magic(file) == (1, 0) else npy.read_array_header_2_0
    shape, is_column_major, dtype = read_header(file)
    if dtype.kind == "O" and shape == ():
        raise InputError(
            "it is a pickled object, as Cellpose's _seg.npy is, and loading one can run any code. "
            "In Cellpose, use File > Save masks as PNG/tif, or --save_tif. Else save the array by itself."
        )
    if dtype.kind not in "buif":
        raise InputError(f"it holds {dtype} values. Save a plain array of real numbers.")
    if 0 in shape:
        raise InputError("the image has no pixels.")
    stored = request.name_axes(shape, UNNAMED * len(shape))
    if request.lazy and request.path.is_file():
        values = np.load(request.path, mmap_mode="r")
    else:
        check_size(shape[stored.index("Y")], shape[stored.index("X")], math.prod(shape) * dtype.itemsize)
        file.seek(0)
        values = np.load(file, allow_pickle=False)
    image = Image(*arrange_axes(values, stored), stored_axes=stored)
    return Decoded(image, is_bare=True, is_column_major=is_column_major)


def write(file: IO[bytes], image: Image, suffix: str, kind: StatedKind | None) -> None:
    dtype = np.promote_types(image.pixels.dtype, np.uint32) if kind == "labels" else None
    np.save(file, np.ascontiguousarray(image.pixels, dtype), allow_pickle=False)

"""Decodes NumPy's .npy files."""

import math
from typing import IO

import numpy as np
from numpy.lib import format as npy

from gpucore.io.images._axes import UNNAMED, arrange_axes
from gpucore.io.images._decoding import Decoded, Request
from gpucore.io.images._image import Image
from gpucore.io.images._limits import check_size
from gpucore.runtime import InputError


def decode_npy(file: IO[bytes], request: Request) -> Decoded:
    read_header = npy.read_array_header_1_0 if npy.read_magic(file) == (1, 0) else npy.read_array_header_2_0
    shape, _, dtype = read_header(file)
    if dtype.kind not in "buif":
        raise InputError(f"it holds {dtype} values. Save a plain array of real numbers.")
    if 0 in shape:
        raise InputError("the image has no pixels.")
    stored = request.name_axes(shape, UNNAMED * len(shape))
    check_size(shape[stored.index("Y")], shape[stored.index("X")], math.prod(shape) * dtype.itemsize)
    file.seek(0)
    pixels, axes = arrange_axes(np.load(file, allow_pickle=False), stored)
    return Decoded(Image(pixels, axes, stored_axes=stored), is_bare=True)

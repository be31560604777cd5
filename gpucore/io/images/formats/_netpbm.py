"""PBM, PGM, PPM and PFM. Pillow reads the header, but would rescale the samples."""

import math
from typing import IO

import numpy as np

from gpucore.io.images._decoding import Decoded, Request
from gpucore.io.images.formats._pillow import as_decoded, open_picture, pixels_of


def read(file: IO[bytes], request: Request) -> Decoded:
    data, picture = file.read(), open_picture(file)
    if picture.mode not in ("L", "I", "RGB"):
        return as_decoded(picture, pixels_of(picture), request)
    decoder, _, start, settings = picture.tile[0]
    is_deep = picture.mode == "I" or (decoder != "raw" and isinstance(settings, tuple) and settings[-1] > 255)
    dtype = np.dtype(">u2" if is_deep else "u1")
    shape = (picture.height, picture.width, 3)[: 3 if picture.mode == "RGB" else 2]
    if decoder == "ppm_plain":
        words = [word for line in data[start:].splitlines() for word in line.partition(b"#")[0].split()]
        samples = np.array([*map(int, words[: math.prod(shape)])], dtype)
    else:
        samples = np.frombuffer(data, dtype, math.prod(shape), start)
    return as_decoded(picture, samples.reshape(shape), request)

"""HEIC photos. libheif turns them upright, by the file's own transforms, which EXIF only repeats."""

from typing import IO

import numpy as np
import pi_heif

from gpucore.io._limits import check_size
from gpucore.io.images._decoding import Decoded, Request
from gpucore.io.images._image import picture_image
from gpucore.io.images.formats._color_spaces import divide_by_alpha


def read(file: IO[bytes], request: Request) -> Decoded:
    photo = pi_heif.open_heif(file, convert_hdr_to_8bit=False)  # 10 and 12 bits become 16
    width, height = photo.size
    check_size(height, width, 8 * height * width)
    pixels = np.array(photo)
    if photo.premultiplied_alpha:
        pixels = divide_by_alpha(pixels)
    return Decoded(picture_image(pixels, request.axes, photo.info.get("icc_profile")), lossy=True)

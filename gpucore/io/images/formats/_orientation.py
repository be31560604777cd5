"""Turns an image the way that its EXIF or TIFF orientation tag asks."""

from dataclasses import replace

import numpy as np

from gpucore.io.images._image import Image

ORIENTATION_TAG = 274


def upright(image: Image, orientation: object) -> Image:
    """Values outside 2 to 8 leave the image as it is stored."""
    y = image.axes.index("Y")
    pixels, spacing = image.pixels, image.spacing
    if orientation in (5, 6, 7, 8):
        pixels = pixels.swapaxes(y, y + 1)
        spacing = spacing and (*spacing[:-2], spacing[-1], spacing[-2])
    if orientation in (2, 3, 6, 7):
        pixels = np.flip(pixels, y + 1)
    if orientation in (3, 4, 7, 8):
        pixels = np.flip(pixels, y)
    native = pixels.dtype.newbyteorder("=")
    return replace(image, pixels=np.ascontiguousarray(pixels, native), spacing=spacing)

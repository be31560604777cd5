"""Encodes the everyday formats with Pillow, and goes round it where it would lose depth."""

import struct
import zlib
from collections.abc import Callable
from typing import IO, Any

import numpy as np
import PIL.Image

from gpucore.io.images._image import Image, as_samples

_PNG_HEADER_BYTES = 33  # the signature and IHDR
_PNG_COMPRESSION = 3  # about three times as fast as the default, for files a tenth larger
_JPEG_QUALITY = 95


def _pillow_encoder(name: str, **settings: Any) -> Callable[[IO[bytes], Image], None]:
    def encode(file: IO[bytes], image: Image) -> None:
        becomes_color = name == "WEBP" and image.colors.shape[-1] == 1
        profile = None if becomes_color else image.icc_profile
        PIL.Image.fromarray(as_samples(image)).save(file, name, icc_profile=profile, **settings)

    return encode


def encode_png(file: IO[bytes], image: Image) -> None:
    samples = as_samples(image)
    if samples.dtype == np.uint8 or samples.ndim == 2:
        _pillow_encoder("PNG", compress_level=_PNG_COMPRESSION)(file, image)
        return
    import imagecodecs  # Pillow cannot write 16-bit colour.

    data = imagecodecs.png_encode(samples, level=_PNG_COMPRESSION)
    file.write(data[:_PNG_HEADER_BYTES])
    if image.icc_profile:
        chunk = b"iCCP" + b"ICC profile\0\0" + zlib.compress(image.icc_profile)
        file.write(struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk)))
    file.write(data[_PNG_HEADER_BYTES:])


encode_jpeg = _pillow_encoder("JPEG", quality=_JPEG_QUALITY, subsampling=0)
encode_webp = _pillow_encoder("WEBP", lossless=True, exact=True)
encode_bmp = _pillow_encoder("BMP")

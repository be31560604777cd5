"""PNG. Pillow holds colour in 8 bits a channel, so 16-bit colour goes through imagecodecs."""

import struct
import zlib
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray
from PIL.PngImagePlugin import PngInfo

from gpucore.io.images._decoding import SOFTWARE, Decoded, Request, StatedKind
from gpucore.io.images._image import Image, as_samples, full_scale
from gpucore.io.images.formats._pillow import as_decoded, open_picture, pixels_of, save, what_is_lost
from gpucore.runtime import InputError

__all__ = ["read", "what_is_lost", "write"]

_SIGNATURE = b"\x89PNG\r\n\x1a\n"
_BIT_DEPTH_OFFSET = 24
_HEADER_BYTES = 33  # the signature and IHDR
_COMPRESSION = 3  # about three times as fast as the default, for files a tenth larger


def read(file: IO[bytes], request: Request) -> Decoded:
    data, picture = file.read(), open_picture(file)
    if not picture.tile:
        raise InputError("the PNG file is damaged: it holds no pixel data.")
    open_picture(file).verify()  # Decoding alone does not look at the pixels' checksums.
    bits = data[_BIT_DEPTH_OFFSET]
    if bits == 16 and len(picture.getbands()) > 1:
        import imagecodecs

        pixels = np.asarray(imagecodecs.png_decode(data))
    else:
        pixels = pixels_of(picture)
    if picture.mode != "P" and pixels.shape[2:] in ((), (3,)):
        pixels = _with_alpha(pixels, bits, picture.info.get("transparency"), request.raw_values)
    return as_decoded(picture, pixels, request)


def write(file: IO[bytes], image: Image, suffix: str, kind: StatedKind | None) -> None:
    samples, text = as_samples(image), PngInfo()
    if kind:
        text.add_text("Software", SOFTWARE[kind])
    if kind and samples.ndim == 2 and samples.dtype == np.uint8:
        data = _as_runs(samples)
    elif samples.dtype == np.uint8 or samples.ndim == 2:
        save(file, image, "PNG", icc_profile=image.icc_profile, compress_level=_COMPRESSION, pnginfo=text)
        return
    else:
        import imagecodecs

        data = bytes(imagecodecs.png_encode(samples, level=_COMPRESSION))
    if image.icc_profile:
        text.add(b"iCCP", b"ICC profile\0\0" + zlib.compress(image.icc_profile))
    file.write(data[:_HEADER_BYTES])
    file.writelines(_chunk(name, body) for name, body, _ in text.chunks)
    file.write(data[_HEADER_BYTES:])


def _as_runs(labels: NDArray[np.uint8]) -> bytes:
    """With no filters, which Pillow always tries, a mask takes half the time and half the bytes."""
    rows = np.zeros((len(labels), labels.shape[1] + 1), np.uint8)  # Each starts with its filter's number.
    rows[:, 1:] = labels
    deflater = zlib.compressobj(_COMPRESSION, strategy=zlib.Z_RLE)
    header = struct.pack(">IIB4x", *labels.shape[::-1], 8)
    parts = (b"IHDR", header), (b"IDAT", deflater.compress(rows.data) + deflater.flush()), (b"IEND", b"")
    return _SIGNATURE + b"".join(_chunk(*part) for part in parts)


def _chunk(name: bytes, body: bytes) -> bytes:
    return struct.pack(">I", len(body)) + name + body + struct.pack(">I", zlib.crc32(name + body))


def _with_alpha(pixels: NDArray[Any], bits: int, clear_color: Any, raw_values: bool) -> NDArray[Any]:
    """A grey or RGB image may name one colour as transparent. Pillow stretches grey to 8 bits."""
    stored = pixels // (255 // (2**bits - 1)) if bits < 8 else pixels
    shown = (stored.astype(bool) if bits == 1 else stored) if raw_values else pixels
    if clear_color is None:
        return shown
    if bits == 1:
        clear_color = min(clear_color, 1)  # Pillow gives 255 for white
    is_opaque = (np.atleast_3d(stored) != clear_color).any(axis=2)
    return np.dstack([shown, is_opaque.astype(pixels.dtype) * full_scale(pixels.dtype)])

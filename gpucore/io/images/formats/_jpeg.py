"""JPEG, including files that have all their pixels but no end marker, as some phones' panoramas do."""

import io
import re
from typing import IO

import numpy as np

from gpucore.io.images._decoding import Decoded, Request, StatedKind
from gpucore.io.images._image import Image
from gpucore.io.images.formats._pillow import as_decoded, open_picture, pixels_of, save, what_is_lost

__all__ = ["read", "what_is_lost", "write"]

_QUALITY = 95
_MARKER = re.compile(rb"\xff[^\0\xd0-\xd7\xff]|\Z")  # Stuffed bytes and restart markers belong to a scan.
_START_OF_SCAN = b"\xff\xda"


def read(file: IO[bytes], request: Request) -> Decoded:
    picture = open_picture(file)
    try:
        pixels = pixels_of(picture)
    except OSError:
        file.seek(0)
        scans = _through_last_scan(file.read(), len(picture.getbands()), "progressive" in picture.info)
        # The pixels are all there if what follows them makes no difference.
        pixels, other = (pixels_of(open_picture(_ended(scans, filler))) for filler in (b"\0", b"\xa9"))
        if not np.array_equal(pixels, other):
            raise
    return as_decoded(picture, pixels, request, lossy=True)


def write(file: IO[bytes], image: Image, suffix: str, kind: StatedKind | None) -> None:
    save(file, image, "JPEG", icc_profile=image.icc_profile, quality=_QUALITY, subsampling=0)


def _through_last_scan(data: bytes, components: int, is_progressive: bool) -> bytes:
    """The file up to the end of the scan that brings the last bit of the last coefficient."""
    position, missing = 2, 64 * components
    while (marker := _MARKER.search(data, position)) and missing > 0:
        if marker[0] in (b"", b"\xff\xd8", b"\xff\xd9"):
            raise EOFError("it ends before its last scan")
        position = marker.end() + int.from_bytes(data[marker.end() : marker.end() + 2])
        if marker[0] == _START_OF_SCAN:
            # Some cameras leave these at 0 where they have no meaning.
            first, last, bits = data[position - 3 : position] if is_progressive else (0, 63, 0)
            missing -= data[marker.end() + 2] * (last - first + 1) * (bits % 16 == 0)
    return data[: marker.start() if marker else None]


def _ended(scans: bytes, filler: bytes) -> IO[bytes]:
    """With restart markers, or a decoder that awaits one would skip the filler."""
    intervals = (filler * 64 + bytes([0xFF, marker]) for marker in [*range(0xD0, 0xD8), 0xD9])
    return io.BytesIO(scans.removesuffix(b"\xff") + b"".join(intervals))

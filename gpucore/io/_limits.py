"""Sizes past which a file is refused before it is decoded."""

from gpucore.runtime import InputError

MAX_PLANE_PIXELS = 1_000_000_000
MAX_DECODED_BYTES = 32 * 2**30
MAX_TEXT_BYTES = 16 * 2**30  # of a file that is read whole; COCO's largest has under half a GiB
# A gzip file may unpack to the greater of these. Real text shrinks about five times.
MAX_UNPACKED_BYTES = 2**30
MAX_UNPACKED_RATIO = 100


def check_size(height: int, width: int, decoded_bytes: int) -> None:
    """Refuse an image by its header: a few bytes of file can claim terabytes of pixels."""
    if min(height, width, decoded_bytes) <= 0:
        raise InputError("the image has no pixels.")
    if height * width > MAX_PLANE_PIXELS:
        raise InputError(
            f"{width}x{height} is past the limit of {MAX_PLANE_PIXELS:,} pixels. Crop it or scale it down."
        )
    if decoded_bytes > MAX_DECODED_BYTES:
        raise InputError(
            f"its pixels take {decoded_bytes / 2**30:,.1f} GiB, past the limit of "
            f"{MAX_DECODED_BYTES // 2**30} GiB. Save a part of it."
        )


def check_text_size(name: str, stored_bytes: int) -> None:
    if stored_bytes > MAX_TEXT_BYTES:
        raise InputError(
            f"{name} has {stored_bytes / 2**30:,.1f} GiB, past the limit of {MAX_TEXT_BYTES // 2**30} GiB "
            "for a list or a table. Split it."
        )


def check_unpacked(name: str, packed_bytes: int, unpacked_bytes: int) -> None:
    if unpacked_bytes > max(MAX_UNPACKED_BYTES, MAX_UNPACKED_RATIO * packed_bytes):
        raise InputError(
            f"{name} unpacks to over {MAX_UNPACKED_RATIO} times its size, past the limit for gzip files. "
            "If that is as it should be, unpack it first."
        )

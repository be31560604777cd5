"""A plugin through which pydicom decodes the JPEG family with imagecodecs, which Kerf has anyway."""

import functools
from typing import Any

import imagecodecs
import pydicom.pixels
from pydicom import uid

_NAME = "kerf-imagecodecs"
# 8-bit baseline JPEG is left to pydicom's own plugin for Pillow, which knows its colour spaces.
_SYNTAXES = (
    *(uid.JPEGExtended12Bit, uid.JPEGLossless, uid.JPEGLosslessSV1),
    *(*uid.JPEGLSTransferSyntaxes, uid.JPEG2000Lossless, uid.JPEG2000),
    *(uid.HTJ2KLossless, uid.HTJ2KLosslessRPCL, uid.HTJ2K),
)


@functools.cache
def plugin_for(syntax: Any) -> str:
    """Its name, once it is registered; or "", for pydicom to choose."""
    if syntax not in _SYNTAXES:
        return ""
    pydicom.pixels.get_decoder(syntax).add_plugin(_NAME, (__name__, "decode_frame"))
    return _NAME


def is_available(syntax: str) -> bool:
    return True


def decode_frame(encoded: bytes, runner: Any) -> bytes:
    if runner.transfer_syntax in uid.JPEGLSTransferSyntaxes:
        values = imagecodecs.jpegls_decode(encoded)
    elif runner.transfer_syntax in uid.JPEG2000TransferSyntaxes:
        values = imagecodecs.jpeg2k_decode(encoded)
        if runner.photometric_interpretation in ("YBR_ICT", "YBR_RCT"):
            runner.set_option("photometric_interpretation", "RGB")
    else:  # With the same colour space on both sides nothing is converted. pydicom does that.
        space = "RGB" if runner.samples_per_pixel == 3 else None
        values = imagecodecs.jpeg_decode(encoded, colorspace=space, outcolorspace=space)
    runner.set_option("bits_allocated", 8 * values.itemsize)
    runner.set_option("planar_configuration", 0)
    return bytes(values.tobytes())

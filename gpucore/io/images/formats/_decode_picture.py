"""Decodes the everyday formats with Pillow, and goes round it where it would lose depth."""

import logging
from typing import IO, Any

import numpy as np
import PIL.Image
from numpy.typing import NDArray
from PIL.ImageFile import ImageFile

from gpucore.io.images._decoding import Decoded, Request
from gpucore.io.images._image import Image, full_scale
from gpucore.io.images._limits import check_size
from gpucore.io.images.formats._color_spaces import cmyk_to_rgb
from gpucore.io.images.formats._orientation import ORIENTATION_TAG, upright
from gpucore.runtime import InputError

# Pillow knows many more, and some of those run other programs.
_FORMATS = ("JPEG", "PNG", "BMP", "GIF", "PPM", "WEBP", "JPEG2000", "AVIF")
_PNG_BIT_DEPTH_OFFSET = 24
_DICOM_SIGNATURE_OFFSET = 128


def decode_picture(file: IO[bytes], request: Request) -> Decoded:
    picture = _open(file)
    check_size(picture.height, picture.width, picture.height * picture.width * len(picture.getbands()))
    file.seek(0)
    data = file.read()
    if picture.format == "PNG":
        if not picture.tile:
            raise InputError("the PNG file is damaged: it holds no pixel data.")
        _open(file).verify()  # Decoding alone does not look at the pixels' checksums.
    if picture.format != "MPO" and getattr(picture, "is_animated", False):
        logging.getLogger("gpucore").warning("%s is an animation. Using its first frame.", request.name)

    pixels = _pixels(picture, data)
    profile = picture.info.get("icc_profile") or None
    if picture.mode == "CMYK":
        pixels, profile = cmyk_to_rgb(pixels, profile), None
    if picture.format == "PNG" and picture.mode != "P" and pixels.shape[2:] in ((), (3,)):
        pixels = _finish_png(
            pixels, data[_PNG_BIT_DEPTH_OFFSET], picture.info.get("transparency"), request.raw_values
        )

    axes = "YXC"[: pixels.ndim]
    if request.axes is not None and request.axes.upper() not in ("YX", "YXC"):
        raise InputError(f"it is a single picture, whose axes are {axes} and cannot be {request.axes}.")
    has_alpha = pixels.shape[2:] in ((2,), (4,))
    image = Image(pixels, axes, has_alpha=has_alpha, icc_profile=profile)
    palette = _palette(picture) if picture.mode == "P" else None
    return Decoded(upright(image, _orientation(picture)), palette, _is_lossy(picture, data))


def _open(file: IO[bytes]) -> ImageFile:
    file.seek(0)
    start = file.read(16)
    file.seek(0)
    # `PIL.Image.open` refuses large photos, by a limit that can only be lifted for the whole process.
    for load_plugins in (PIL.Image.preinit, PIL.Image.init):
        load_plugins()
        for name in _FORMATS:
            factory, accepts = PIL.Image.OPEN.get(name, (None, None))
            if factory and accepts and accepts(start) is True:
                return factory(file, "")
    if start[1:4] == b"PNG":
        raise InputError("the PNG signature is damaged, as happens when a file is copied as text.")
    if start[4:8] == b"ftyp":
        raise InputError("HEIC photos and videos cannot be read. Export it as JPEG, PNG or TIFF.")
    file.seek(_DICOM_SIGNATURE_OFFSET)
    if file.read(4) == b"DICM" or start.startswith(b"NRRD"):
        raise InputError("DICOM and NRRD cannot be read. Convert it to NIfTI, as dcm2niix and 3D Slicer do.")
    raise InputError("this is not an image in a known format, such as PNG, JPEG, TIFF, WebP or NIfTI.")


def _pixels(picture: ImageFile, data: bytes) -> NDArray[Any]:
    # Pillow holds colour in 8 bits a channel.
    is_color = len(picture.getbands()) > 1
    if picture.format == "PNG" and is_color and data[_PNG_BIT_DEPTH_OFFSET] == 16:
        import imagecodecs

        return np.asarray(imagecodecs.png_decode(data))
    if picture.format == "JPEG2000" and picture.mode in ("LA", "RGB", "RGBA"):
        import imagecodecs

        return np.asarray(imagecodecs.jpeg2k_decode(data))
    if picture.format == "PPM" and picture.mode in ("L", "I", "RGB"):
        return _netpbm_samples(picture, data)
    picture.load()
    return np.array(picture.convert("L") if picture.mode == "1" else picture)


def _netpbm_samples(picture: ImageFile, data: bytes) -> NDArray[Any]:
    """The samples as they are stored. Pillow would rescale them."""
    decoder, _, start, settings = picture.tile[0]
    is_deep = picture.mode == "I" or (decoder != "raw" and isinstance(settings, tuple) and settings[-1] > 255)
    dtype = np.dtype(">u2" if is_deep else "u1")
    shape = (picture.height, picture.width, 3)[: 3 if picture.mode == "RGB" else 2]
    count = int(np.prod(shape))
    if decoder == "ppm_plain":
        words = [word for line in data[start:].splitlines() for word in line.partition(b"#")[0].split()]
        return np.array([*map(int, words[:count])], dtype).reshape(shape)
    return np.frombuffer(data, dtype, count, start).reshape(shape).copy()


def _finish_png(pixels: NDArray[Any], bits: int, clear_color: Any, raw_values: bool) -> NDArray[Any]:
    """Give an alpha channel to a grey or RGB image that names one colour as transparent."""
    stretch = 255 // (2**bits - 1) if bits < 8 else 1
    stored = pixels // stretch if stretch > 1 else pixels
    shown = stored if raw_values else pixels
    if clear_color is None:
        return shown
    if bits == 1:
        clear_color = min(clear_color, 1)  # Pillow gives 255 for white
    is_opaque = (np.atleast_3d(stored) != clear_color).any(axis=2)
    return np.dstack([shown, is_opaque.astype(pixels.dtype) * full_scale(pixels.dtype)])


def _palette(picture: ImageFile) -> NDArray[Any]:
    swatch = picture.copy().resize((256, 1))
    swatch.frombytes(bytes(range(256)))
    return np.array(swatch.convert("RGBA" if picture.has_transparency_data else "RGB")).reshape(256, -1)


def _orientation(picture: ImageFile) -> object:
    try:
        return picture.getexif().get(ORIENTATION_TAG)
    except Exception:  # Viewers show a photo with damaged EXIF data as it is stored.
        return None


def _is_lossy(picture: ImageFile, data: bytes) -> bool:
    if picture.format == "WEBP":
        return b"VP8L" not in data
    return picture.format in ("JPEG", "MPO", "AVIF")

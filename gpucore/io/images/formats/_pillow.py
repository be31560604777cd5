"""WebP, AVIF, BMP, GIF and JPEG 2000, and the steps that other formats read and written by Pillow share."""

import logging
from typing import IO, Any

import numpy as np
import PIL.Image
from numpy.typing import NDArray
from PIL.ImageFile import ImageFile

from gpucore.io._limits import check_size
from gpucore.io.images._decoding import (
    KIND_BY_SOFTWARE,
    ORIENTATION_TAG,
    Decoded,
    Request,
    StatedKind,
    upright,
)
from gpucore.io.images._image import Image, as_samples, picture_image
from gpucore.io.images.formats._color_spaces import cmyk_to_rgb
from gpucore.runtime import InputError

# Pillow knows many more, and some of those run other programs.
_PLUGINS = ("JPEG", "PNG", "BMP", "GIF", "PPM", "WEBP", "JPEG2000", "AVIF")
_LONGEST_SIDE = {".jpg": 65_500, ".jpeg": 65_500, ".webp": 16_383}


def read(file: IO[bytes], request: Request) -> Decoded:
    data, picture = file.read(), open_picture(file)
    if picture.format == "JPEG2000" and picture.mode in ("LA", "RGB", "RGBA"):
        import imagecodecs  # Pillow holds colour in 8 bits a channel.

        return as_decoded(picture, np.asarray(imagecodecs.jpeg2k_decode(data)), request)
    lossy = picture.format == "AVIF" or (picture.format == "WEBP" and b"VP8L" not in data)
    return as_decoded(picture, pixels_of(picture), request, lossy=lossy)


def write(file: IO[bytes], image: Image, suffix: str, kind: StatedKind | None) -> None:
    profile = image.icc_profile if image.colors.shape[-1] == 3 else None  # WebP turns grey into RGB.
    save(file, image, suffix[1:], icc_profile=profile, lossless=True, exact=True)


def what_is_lost(image: Image, suffix: str) -> str | None:
    channels = image.colors.shape[-1]
    if image.is_stack:
        return "a stack"
    if channels not in (1, 3):
        return f"{channels} channels"
    if image.pixels.dtype.name not in ("bool", "uint8", *(["uint16"] if suffix == ".png" else [])):
        return f"{image.pixels.dtype} pixels"
    if image.has_alpha and suffix not in (".png", ".webp"):
        return "transparency"
    if max(image.shape) > _LONGEST_SIDE.get(suffix, 2**31):
        return f"a side of more than {_LONGEST_SIDE[suffix]:,} pixels"
    return None


def save(file: IO[bytes], image: Image, plugin: str, **settings: Any) -> None:
    PIL.Image.fromarray(as_samples(image)).save(file, plugin, **settings)


def open_picture(file: IO[bytes]) -> ImageFile:
    """`PIL.Image.open` refuses large photos, by a limit that can only be lifted for the whole process."""
    file.seek(0)
    start = file.read(16)
    file.seek(0)
    for load_plugins in (PIL.Image.preinit, PIL.Image.init):
        load_plugins()
        for name in _PLUGINS:
            factory, accepts = PIL.Image.OPEN.get(name, (None, None))
            if factory and accepts and accepts(start) is True:
                picture = factory(file, "")
                width, height = picture.size
                check_size(height, width, height * width * len(picture.getbands()))
                return picture
    raise InputError("its signature is damaged, as happens when a file is copied as text.")


def pixels_of(picture: ImageFile) -> NDArray[Any]:
    picture.load()
    return np.array(picture.convert("L") if picture.mode == "1" else picture)


def as_decoded(picture: ImageFile, pixels: NDArray[Any], request: Request, *, lossy: bool = False) -> Decoded:
    if picture.format != "MPO" and getattr(picture, "is_animated", False):
        logging.getLogger("gpucore").warning("%s is an animation. Using its first frame.", request.path)
    profile = picture.info.get("icc_profile") or None
    if picture.mode == "CMYK":
        pixels, profile = cmyk_to_rgb(pixels, profile), None
    image = upright(picture_image(pixels, request.axes, profile), _orientation(picture))
    palette = _palette(picture) if picture.mode == "P" else None
    return Decoded(image, palette, lossy, kind=KIND_BY_SOFTWARE.get(picture.info.get("Software")))


def _palette(picture: ImageFile) -> NDArray[Any]:
    swatch = picture.copy().resize((256, 1))
    swatch.frombytes(bytes(range(256)))
    return np.array(swatch.convert("RGBA" if picture.has_transparency_data else "RGB")).reshape(256, -1)


def _orientation(picture: ImageFile) -> object:
    try:
        return picture.getexif().get(ORIENTATION_TAG)
    except Exception:  # Viewers show a photo with damaged EXIF data as it is stored.
        return None

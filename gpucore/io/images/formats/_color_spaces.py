"""Converts the colour spaces of print and video to sRGB, and undoes premultiplied alpha."""

import contextlib
import io
from typing import Any

import numpy as np
import PIL.Image
from numpy.typing import NDArray
from PIL import ImageCms

from gpucore.io.images._image import full_scale


def cmyk_to_rgb(inks: NDArray[Any], profile: bytes | None) -> NDArray[Any]:
    """(..., 4) inks: through the file's profile where that works, else as ideal inks."""
    if profile and inks.dtype == np.uint8:
        with contextlib.suppress(ImageCms.PyCMSError, OSError):
            return _through_profile(inks, "CMYK", ImageCms.ImageCmsProfile(io.BytesIO(profile)))
    white = full_scale(inks.dtype)
    light = white - inks.astype(np.result_type(inks, np.float32))
    mixed = light[..., :3] * light[..., 3:] / white
    converted: NDArray[Any] = (mixed if inks.dtype.kind == "f" else np.rint(mixed)).astype(inks.dtype)
    return converted


def lab_to_rgb(samples: NDArray[np.uint8]) -> NDArray[Any]:
    """(..., 3) CIE L*a*b*, with a and b in two's complement."""
    return _through_profile(samples, "LAB", ImageCms.ImageCmsProfile(ImageCms.createProfile("LAB")))


def ycbcr_to_rgb(samples: NDArray[np.uint8]) -> NDArray[Any]:
    return np.array(_as_picture(samples, "YCbCr").convert("RGB")).reshape(samples.shape)


def divide_by_alpha(pixels: NDArray[Any]) -> NDArray[Any]:
    opaque = full_scale(pixels.dtype)
    alpha = pixels[..., -1:].astype(np.result_type(pixels, np.float32)) / opaque
    colors = pixels[..., :-1] / np.where(alpha > 0, alpha, 1)
    pixels[..., :-1] = colors if pixels.dtype.kind == "f" else np.minimum(np.rint(colors), opaque)
    return pixels


def _through_profile(samples: NDArray[Any], mode: str, profile: ImageCms.ImageCmsProfile) -> NDArray[Any]:
    srgb = ImageCms.createProfile("sRGB")
    rgb = ImageCms.profileToProfile(_as_picture(samples, mode), profile, srgb, outputMode="RGB")
    return np.array(rgb).reshape(*samples.shape[:-1], 3)


def _as_picture(samples: NDArray[Any], mode: str) -> PIL.Image.Image:
    """The slices of a stack are laid one below the other."""
    rows = samples.reshape(-1, *samples.shape[-2:])
    return PIL.Image.frombytes(mode, (rows.shape[1], rows.shape[0]), rows.tobytes())

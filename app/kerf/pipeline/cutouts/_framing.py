"""Crops a cut-out to its objects, and puts it on a colour."""

import io
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

import gpucore
from kerf.pipeline.cutouts._options import Color, CutoutOptions, parse_color

Frame = list[tuple[int, int]]  # the start and the stop along each axis. They may lie outside the image.

_ROWS_AT_ONCE = 256  # of a large photo, so that its floats stay small


def framed(cutout: gpucore.io.Image, options: CutoutOptions) -> gpucore.io.Image:
    if options.is_cropped and (frame := frame_of(cutout.pixels[..., -1], options)):
        cutout = _cropped(cutout, frame)
    if options.background_color is None:
        return cutout
    return _on_color(cutout, parse_color(options.background_color))


def frame_of(alpha: NDArray[Any], options: CutoutOptions) -> Frame | None:
    """Round all that is not wholly transparent, with the padding. None if there is nothing."""
    is_visible, axes = alpha != 0, range(alpha.ndim)
    spans = [np.flatnonzero(is_visible.any(tuple(set(axes) - {axis}))) for axis in axes]
    if not len(spans[0]):
        return None
    padding = options.padding_for(max(int(span[-1] - span[0]) + 1 for span in spans))
    return [(int(span[0]) - padding, int(span[-1]) + 1 + padding) for span in spans]


def opaque_value(dtype: np.dtype[Any]) -> int:
    return int(np.iinfo(dtype).max) if dtype.kind in "iu" else 1


def _cropped(cutout: gpucore.io.Image, frame: Frame) -> gpucore.io.Image:
    """A picture grows where its padding needs room. A stack does not, and keeps its place in space."""
    inside = [
        (max(start, 0), min(stop, size)) for (start, stop), size in zip(frame, cutout.shape, strict=True)
    ]
    pixels = cutout.pixels[tuple(slice(*span) for span in inside)]
    if cutout.is_stack:
        frame = inside
    else:
        pixels = np.pad(pixels, [*np.abs(np.subtract(frame, inside)).tolist(), (0, 0)])
    if cutout.affine is None:
        return replace(cutout, pixels=pixels, origin=None)
    shift = np.eye(4)
    shift[: len(frame), 3] = [start for start, _ in reversed(frame)]
    return replace(cutout, pixels=pixels, affine=cutout.affine @ shift, nifti_header=None, origin=None)


def _on_color(cutout: gpucore.io.Image, color: Color) -> gpucore.io.Image:
    """A grey picture stays grey on grey, and otherwise becomes RGB."""
    channels, dtype, profile = cutout.colors.shape[-1], cutout.pixels.dtype, cutout.icc_profile
    if channels not in (1, 3):
        raise gpucore.InputError(
            f"An image of {channels} channels has no colours, so it cannot be put on one."
        )
    if channels == 1 and len(set(color)) > 1:
        channels, profile = 3, None
    elif channels == 3 and profile and color != (255, 255, 255):
        color = _in_profile(color, profile)
    own = np.dtype(np.uint8) if dtype.kind == "b" else dtype
    scale = opaque_value(own)
    behind = np.array(color[:channels]) * (scale / 255)
    source = cutout.pixels.reshape(-1, *cutout.pixels.shape[-2:])
    pixels = np.empty((*source.shape[:2], channels), own)
    for start in range(0, len(source), _ROWS_AT_ONCE):
        part = source[start : start + _ROWS_AT_ONCE].astype(np.float64)
        alpha = part[..., -1:] / opaque_value(dtype)
        blend = alpha * part[..., :-1] * (scale / opaque_value(dtype)) + (1 - alpha) * behind
        pixels[start : start + _ROWS_AT_ONCE] = blend if own.kind == "f" else np.rint(blend)
    pixels = pixels.reshape(*cutout.shape, channels)
    return gpucore.io.Image(
        pixels, cutout.axes, cutout.spacing, cutout.unit, icc_profile=profile, affine=cutout.affine
    )


def _in_profile(color: Color, profile: bytes) -> Any:
    """The values that look like the sRGB `color` in a photo with a wider gamut, such as a phone's."""
    from PIL import Image, ImageCms

    with suppress(ImageCms.PyCMSError, OSError):  # Viewers ignore a damaged profile, too.
        dot = Image.new("RGB", (1, 1), color)
        ImageCms.profileToProfile(dot, ImageCms.createProfile("sRGB"), io.BytesIO(profile), inPlace=True)
        return dot.getpixel((0, 0))
    return color

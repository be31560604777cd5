"""The cut-out of an image's objects, with soft edges where it is a picture."""

import logging
import operator
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from threading import Event
from typing import Any

import numpy as np
from numpy.typing import NDArray

import gpucore
from kerf.pipeline.cutouts._edge import Edge
from kerf.pipeline.cutouts._framing import opaque_value

_PICTURE_CHANNELS = (1, 3)  # Others are measurements, whose channels do not hide one another.
_MOST_INTEGER_BYTES = 4  # Wider integers are counts or labels.


def cutout(
    image: gpucore.io.Image,
    labels: NDArray[Any],
    *,
    soft: bool = True,
    foreground: NDArray[Any] | None = None,
    background: NDArray[Any] | None = None,
    edge: Edge | None = None,
    backend: gpucore.BackendName = "cpu",
    call: Callable[..., gpucore.Matte] = operator.call,
    progress: Callable[[gpucore.Progress], object] | None = None,
    cancel: Event | None = None,
) -> gpucore.io.Image:
    """The objects on transparency, at the image's depth and with its colour profile and its own alpha.

    With `soft`, a grey or RGB picture is matted round the cut, so that its edge keeps nothing of the old
    background. It is opaque under `foreground` strokes, and clear under `background` ones, except where
    `edge` has hair. Any other image keeps exactly the labelled pixels.

    The bytes do not depend on `backend`. Name the GPU only if it is in use already, since starting it takes
    longer than the CPU's matte. `call(gpucore.matte, ...)` may run that in another process.
    """
    if not (soft and is_picture(image)):
        return gpucore.io.cutout(image, labels)
    edge = edge or Edge()
    soften = partial(
        call,
        gpucore.matte,
        image.colors,
        labels,
        foreground=foreground,
        background=background,
        hair=edge.hair_mask(image.shape),
        band=edge.width,
        progress=progress,
        cancel=cancel,
    )
    try:
        matte = soften(backend=backend)
    except gpucore.DeviceError as error:
        logging.getLogger("kerf").warning("%s Softening the edge on the CPU.", error)
        matte = soften(backend="cpu")
    return replace(image, pixels=_with_alpha(image, matte), axes="YXC", has_alpha=True)


def is_picture(image: gpucore.io.Image) -> bool:
    """Whether it can have soft edges."""
    dtype = image.pixels.dtype
    has_shades = dtype.kind == "f" or (dtype.kind in "iu" and dtype.itemsize <= _MOST_INTEGER_BYTES)
    return has_shades and not image.is_stack and image.channel_count in _PICTURE_CHANNELS


def _with_alpha(image: gpucore.io.Image, matte: gpucore.Matte) -> NDArray[Any]:
    """Only the visible pixels are touched, since most of a large photo is usually erased."""
    dtype, channels = image.pixels.dtype, image.colors.shape[-1]
    is_visible = matte.alpha > 0
    own = image.pixels[..., -1][is_visible] if image.has_alpha else opaque_value(dtype)
    opacity = own * matte.alpha[is_visible].astype(np.float64)
    pixels = np.zeros((*image.shape, channels + 1), dtype)
    for channel in range(channels):
        np.copyto(pixels[..., channel], matte.foreground[..., channel], where=is_visible)
    pixels[..., -1][is_visible] = opacity if dtype.kind == "f" else np.rint(opacity)
    return pixels

"""Alpha matting round a mask's edge, tile by tile."""

from dataclasses import dataclass
from threading import Event

import numpy as np

from gpucore.matting import _cpu, _cuda
from gpucore.matting._band import default_width
from gpucore.matting._marks import Marks
from gpucore.runtime import (
    Array,
    BackendName,
    InputError,
    Monitor,
    ProgressCallback,
    as_array,
    c_type,
    choose_backend,
)

_MOST_CHANNELS = 4
_LEAST_GPU_PIXELS = 64 * 64


@dataclass(frozen=True, eq=False)
class Matte:
    """An object with soft edges. On a new background it is `alpha * foreground + (1 - alpha) * background`.

    Attributes
    ----------
    alpha : (H, W) float32
        Opacity, from 0 to 1. Outside the band it is the mask.
    foreground : array of the image's shape and dtype
        The object's own colours, not premultiplied. It differs from the image only where 0 < alpha < 1.
    """

    alpha: Array
    foreground: Array


def matte(
    image: Array,
    mask: Array,
    *,
    foreground: Array | None = None,
    background: Array | None = None,
    hair: Array | None = None,
    band: int | None = None,
    backend: BackendName = "auto",
    progress: ProgressCallback | None = None,
    cancel: Event | None = None,
) -> Matte:
    """Turn a mask's hard edge into the image's own soft one, and take the background's colour out of it.

    Opacity is guessed from local Gaussians of the two sides' colours, after Chuang, Curless, Salesin and
    Szeliski, "A Bayesian Approach to Digital Matting" (CVPR 2001), and refined as in Levin, Lischinski and
    Weiss, "A Closed-Form Solution to Natural Image Matting" (IEEE TPAMI 2008). Colours follow Forte,
    "Approximate Fast Foreground Colour Estimation" (ICIP 2021). The time is proportional to the band's
    area. Both backends give the same bytes, on the device if an input was there.

    Parameters
    ----------
    image : (H, W) or (H, W, C) array
        Any real dtype, and up to 4 channels, all taken as colours. NaN pixels keep the mask's value.
    mask : (H, W) array
        The object is wherever it is not 0. Where the two sides look alike, its edge is kept.
    foreground, background : (H, W) arrays, optional
        The strokes that the mask was cut from: what is not 0. The mask is opaque under an object stroke,
        and nothing is added to it under a background stroke.
    hair : (H, W) array, optional
        Where object and background mingle: what is not 0. There the colours decide the opacity, however
        far from the mask's edge, and under strokes too.
    band : int, optional
        How many pixels the soft edge may reach to each side of the mask's. By default 2% of the square
        root of the image's area, and at least 10. Where the edge is sharp, less of it is used.
    backend, progress, cancel
        As for `spanning_forest`.

    Examples
    --------
    >>> image = np.uint8([[200] * 20 + [160, 40] + [0] * 20])
    >>> soft = matte(image, image > 100)
    >>> soft.alpha[0, 19:23].astype(float).round(1).tolist(), soft.foreground[0, 19:22].tolist()
    ([1.0, 0.8, 0.2, 0.0], [200, 200, 200])
    """
    pixels = _checked_image(image)
    marks = Marks(
        _checked_mask(mask, "mask", pixels),
        *(
            None if given is None else _checked_mask(given, name, pixels)
            for name, given in (("foreground", foreground), ("background", background), ("hair", hair))
        ),
    )
    width, monitor = _checked_width(band, pixels.shape[:2]), Monitor(progress, cancel)
    chosen = choose_backend(backend, pixels, *marks).for_size(marks.mask.size, _LEAST_GPU_PIXELS)
    with chosen.active():
        dtype = pixels.dtype
        values = pixels if c_type(dtype) else pixels.astype(np.float32 if dtype.itemsize < 4 else np.float64)
        values = chosen.array(values).reshape(*pixels.shape[:2], -1)
        marks = Marks(*(None if one is None else chosen.array(one) for one in marks))
        if chosen.device is None:
            alpha, colors = _cpu.soften(values, marks, width, monitor)
        else:
            alpha, colors = _cuda.soften(values, marks, width, chosen.device, monitor)
        colors = chosen.deliver(colors).reshape(pixels.shape)
        colors = colors > 0.5 if dtype.kind == "b" else colors.astype(dtype, copy=False)
        return Matte(chosen.deliver(alpha), colors)


def _numbers(value: object, name: str) -> Array:
    array = as_array(value, name)
    if array.dtype.kind not in "biuf":
        raise InputError(f"{name} has dtype {array.dtype}. Give booleans, integers or floats.")
    return array


def _checked_image(image: object) -> Array:
    pixels = _numbers(image, "image")
    if pixels.ndim not in (2, 3) or pixels.size == 0 or pixels.shape[2:] > (_MOST_CHANNELS,):
        raise InputError(
            f"image has shape {pixels.shape}. It must be (rows, columns) or (rows, columns, channels), "
            f"not empty, with {_MOST_CHANNELS} channels at most."
        )
    return pixels


def _checked_mask(mask: object, name: str, pixels: Array) -> Array:
    marks = _numbers(mask, name)
    if marks.shape != pixels.shape[:2]:
        raise InputError(f"{name} has shape {marks.shape}. It must be the image's, {pixels.shape[:2]}.")
    if marks.dtype.kind == "f" and not (marks == marks.round()).all():
        raise InputError(f"{name} has fractions or NaN. Threshold it first, as in `{name} > 0.5`.")
    return marks if marks.itemsize == 1 else marks.astype(bool)


def _checked_width(band: object, shape: tuple[int, ...]) -> int:
    if band is None:
        return default_width(shape)
    if not isinstance(band, int | np.integer) or band < 1:
        raise InputError(f"band is {band!r}. Give a whole number of pixels, 1 or more.")
    return min(int(band), max(shape))

"""Alpha matting round a mask's edge, tile by tile."""

from dataclasses import dataclass, replace
from threading import Event
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpucore.matting._band import LENS_BLUR, Band, default_width
from gpucore.matting._edge_width import edge_widths
from gpucore.matting._foreground import estimate_foreground
from gpucore.matting._levels import Levels
from gpucore.matting._opacity import estimate_opacity
from gpucore.matting._planes import bounds, widened, within
from gpucore.matting._sides import SideModel
from gpucore.runtime import Array, InputError, Monitor, ProgressCallback, as_array, to_host

_MOST_CHANNELS = 4
_TILE_MARGIN = LENS_BLUR  # A pixel's influence fades within this, so tiles meet without seams.
_STAGE = "Softening edges"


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

    alpha: NDArray[np.float32]
    foreground: NDArray[Any]


def matte(
    image: Array,
    mask: Array,
    *,
    foreground: Array | None = None,
    background: Array | None = None,
    hair: Array | None = None,
    band: int | None = None,
    progress: ProgressCallback | None = None,
    cancel: Event | None = None,
) -> Matte:
    """Turn a mask's hard edge into the image's own soft one, and take the background's colour out of it.

    Opacity is guessed from local Gaussians of the two sides' colours, after Chuang, Curless, Salesin and
    Szeliski, "A Bayesian Approach to Digital Matting" (CVPR 2001), and refined as in Levin, Lischinski and
    Weiss, "A Closed-Form Solution to Natural Image Matting" (IEEE TPAMI 2008). Colours follow Forte,
    "Approximate Fast Foreground Colour Estimation" (ICIP 2021). It runs on the CPU, in time
    proportional to the band's area, and returns NumPy arrays.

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
    progress, cancel
        As for `spanning_forest`.

    Examples
    --------
    >>> image = np.uint8([[200] * 20 + [160, 40] + [0] * 20])
    >>> soft = matte(image, image > 100)
    >>> soft.alpha[0, 19:23].astype(float).round(1).tolist(), soft.foreground[0, 19:22].tolist()
    ([1.0, 0.8, 0.2, 0.0], [200, 200, 200])
    """
    pixels = _checked_image(image)
    inside = _checked_mask(mask, "mask", pixels)
    is_stroked = np.zeros(inside.shape, bool)
    if foreground is not None:
        is_stroked |= _checked_mask(foreground, "foreground", pixels) & inside
    if background is not None:
        is_stroked |= _checked_mask(background, "background", pixels) & ~inside
    is_hair = None if hair is None else _checked_mask(hair, "hair", pixels)
    if is_hair is not None:
        is_stroked &= ~is_hair
    width = _checked_width(band, inside.shape)
    result = Matte(inside.astype(np.float32), pixels.copy())
    if inside.any() and not inside.all():
        reach = 2 * width + (0 if is_hair is None else LENS_BLUR)
        area = widened(bounds(inside if is_hair is None else inside | is_hair), reach, inside.shape)
        part = Matte(result.alpha[area], np.atleast_3d(result.foreground[area]))
        _soften(
            np.atleast_3d(pixels[area]),
            inside[area],
            is_stroked[area],
            None if is_hair is None else is_hair[area],
            width,
            part,
            Monitor(progress, cancel),
        )
    return result


def _soften(
    pixels: NDArray[Any],
    inside: NDArray[Any],
    is_stroked: NDArray[Any],
    is_hair: NDArray[Any] | None,
    width: int,
    result: Matte,
    monitor: Monitor,
) -> None:
    """Rewrite the band in `result`, tile by tile."""
    monitor.report(_STAGE, 0)
    band = Band.around(inside, width, is_hair)
    blocks = np.s_[:: band.step, :: band.step]
    levels = Levels.of(pixels, pixels[blocks][band.purity > 0])
    samples, is_usable = levels.to_planes(pixels[blocks])
    monitor.report(_STAGE, 0)
    model = SideModel.fit(samples, is_usable, band)
    if band.step > 1:  # A band measured in single pixels is hardly wider than a lens's blur.
        band = replace(band, widths=edge_widths(samples, is_usable, band, model))
        model = SideModel.fit(samples, is_usable, band)

    tiles = band.tiles(inside.shape)
    for done, tile in enumerate(tiles):
        monitor.report(_STAGE, done, len(tiles))
        area = widened(tile, _TILE_MARGIN, inside.shape)
        colors, is_usable = levels.to_planes(pixels[area])
        sides = model.sides_in(area)
        depths = np.where(is_usable & ~is_stroked[area], band.depths_in(area, inside[area]), 1)
        alpha = estimate_opacity(colors, inside[area], depths, sides)
        foreground = estimate_foreground(colors, alpha, sides)

        own = within(tile, area)
        result.alpha[tile] = alpha[own]
        is_mixed = (alpha[own] > 0) & (alpha[own] < 1)
        result.foreground[tile][is_mixed] = levels.to_pixels(foreground[:, *own][:, is_mixed])


def _numbers(value: object, name: str) -> NDArray[Any]:
    array = to_host(as_array(value, name))
    if array.dtype.kind not in "biuf":
        raise InputError(f"{name} has dtype {array.dtype}. Give booleans, integers or floats.")
    return array


def _checked_image(image: object) -> NDArray[Any]:
    pixels = _numbers(image, "image")
    if pixels.ndim not in (2, 3) or pixels.size == 0 or np.atleast_3d(pixels).shape[2] > _MOST_CHANNELS:
        raise InputError(
            f"image has shape {pixels.shape}. It must be (rows, columns) or (rows, columns, channels), "
            f"not empty, with {_MOST_CHANNELS} channels at most."
        )
    return pixels


def _checked_mask(mask: object, name: str, pixels: NDArray[Any]) -> NDArray[np.bool_]:
    marks = _numbers(mask, name)
    if marks.shape != pixels.shape[:2]:
        raise InputError(f"{name} has shape {marks.shape}. It must be the image's, {pixels.shape[:2]}.")
    if marks.dtype.kind == "f" and not (marks == np.rint(marks)).all():
        raise InputError(f"{name} has fractions or NaN. Threshold it first, as in `{name} > 0.5`.")
    return marks.astype(bool)


def _checked_width(band: object, shape: tuple[int, ...]) -> int:
    if band is None:
        return default_width(shape)
    if not isinstance(band, int | np.integer) or band < 1:
        raise InputError(f"band is {band!r}. Give a whole number of pixels, 1 or more.")
    return min(int(band), max(shape))

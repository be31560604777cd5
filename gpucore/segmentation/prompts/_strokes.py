"""Checks strokes."""

from typing import Any

import numpy as np

from gpucore.pixels import Region
from gpucore.prior_kinds import as_strokes
from gpucore.runtime import Array, Backend, Device, InputError, KernelSource, as_array, device_index
from gpucore.segmentation.features._pixel_grid import PixelGrid
from gpucore.segmentation.features._planes import Patch
from gpucore.segmentation.prompts._numbers import BACKGROUND, MOST_OBJECTS, highest_number


def checked_strokes(grid: PixelGrid, x0: int, y0: int, z0: int, patch: object) -> tuple[Patch, int]:
    """A block of strokes with its place in the image, and the highest number in it."""
    values = as_array(patch, "strokes")
    if values.ndim not in (2, len(grid.shape)) or values.dtype.kind not in "biu":
        axes = "2D or 3D" if grid.is_volume else "2D"
        raise InputError(
            f"Strokes are a {axes} array of integers, not {values.dtype} of shape {values.shape}."
        )
    area = Region.of_shape(values.shape, int(x0), int(y0), int(z0))
    if not grid.frame.holds(area):
        ends = area if grid.is_volume or z0 else (area.x0, area.y0, area.x1, area.y1)
        raise InputError(f"The strokes at {tuple(ends)} leave the image ({grid.size_text}).")
    lowest, highest = (int(values.min()), int(values.max())) if values.size else (0, 0)
    if lowest < BACKGROUND or highest > MOST_OBJECTS:
        raise InputError(f"Strokes are -1 for background, 0 for none, or an object up to {MOST_OBJECTS:,}.")
    return Patch(values.astype(np.int32, copy=False).reshape(area.shape), area), highest


def strokes_from_masks(
    backend: Backend, grid: PixelGrid, foreground: Array, background: Array
) -> tuple[Patch, int]:
    """The two masks of `segment` as one block of strokes over the image, and the highest number in it."""
    named = {"foreground": foreground, "background": background}
    masks = [None if mask is None else _checked_mask(mask, name, grid.shape) for name, mask in named.items()]
    if backend.device is not None and all(map(_is_plain_mask, masks)):
        strokes, overlap = _merge_plain_masks(backend.device, grid.shape, masks)
        highest = 0 if masks[0] is None else int(masks[0].any())
    else:
        foreground, background = (None if mask is None else backend.array(mask) for mask in masks)
        strokes, overlap, highest = _merge_masks(backend.xp, grid.shape, foreground, background)
    if overlap:
        raise InputError(f"foreground and background overlap, on {overlap} of their pixels.")
    return Patch(strokes.reshape(grid.frame.shape), grid.frame), highest


def _merge_masks(
    xp: Any, shape: tuple[int, ...], objects: Array, background: Array
) -> tuple[Array, int, int]:
    """The strokes, how many pixels are in both masks, and the highest number."""
    strokes, overlap, highest = xp.zeros(shape, np.int32), 0, 0
    if objects is not None:
        kind = objects.dtype.kind
        if (kind in "if" and objects.min() < 0) or (kind == "f" and (objects % 1).any()):
            raise InputError("foreground must be a mask, or hold object numbers, which are whole and from 1.")
        objects = as_strokes(objects, xp)
        highest = highest_number(objects, "foreground")
        strokes[...] = objects
    if background is not None:
        marked = as_strokes(background, xp).astype(bool)
        overlap = int(xp.count_nonzero(marked & (strokes > 0)))
        strokes -= marked
    return strokes, overlap, highest


def _is_plain_mask(mask: Array | None) -> bool:
    """Whether it is missing, or bytes of 0 and 1 on the host."""
    return mask is None or (device_index(mask) is None and mask.dtype in (bool, np.uint8) and mask.max() <= 1)


def _merge_plain_masks(
    device: Device, shape: tuple[int, ...], masks: list[Array | None]
) -> tuple[Array, int]:
    strokes, overlap = device.xp.empty(shape, np.int32), device.xp.zeros(1, np.int64)
    uploaded = [None if mask is None else device.adopt(np.ascontiguousarray(mask)) for mask in masks]
    kernel = device.kernel(KernelSource.at("segmentation/prompts/strokes.cu"), "merge_masks")
    kernel.launch_over(strokes.size, *uploaded, np.int64(strokes.size), strokes, overlap)
    return strokes, int(overlap.get()[0])  # The host waits here.


def _checked_mask(value: object, name: str, shape: tuple[int, ...]) -> Array:
    mask = as_array(value, name)
    if mask.shape != shape or mask.dtype.kind not in "biuf":
        raise InputError(f"{name} is {mask.dtype} of shape {mask.shape}. It must be a mask of shape {shape}.")
    if mask.dtype.kind == "f" and (mask != mask).any():
        raise InputError(f"{name} holds NaN. Use 0 where nothing is marked.")
    return mask

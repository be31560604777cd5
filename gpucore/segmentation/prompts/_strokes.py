"""Checks strokes."""

from typing import Any

import numpy as np

from gpucore.pixels import Region
from gpucore.prior_kinds import FEW_VALUES, as_strokes
from gpucore.runtime import Array, Backend, Device, InputError, KernelSource, as_array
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
    masks = [None if mask is None else backend.array(mask) for mask in masks]
    merged = backend.device and _merge_plain_masks(backend.device, grid.shape, masks)
    strokes, overlap, highest = merged or _merge_masks(backend.xp, grid.shape, *masks)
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


def _merge_plain_masks(
    device: Device, shape: tuple[int, ...], masks: list[Array | None]
) -> tuple[Array, int, int] | None:
    """The same in one launch, if the masks hold only small integers, whose meaning is plain."""
    if any(mask is not None and mask.dtype.kind == "f" for mask in masks):
        return None
    strokes, findings = device.xp.empty(shape, np.int32), device.xp.zeros(3, np.int32)
    given = [
        (None, 0) if mask is None else (device.xp.ascontiguousarray(mask), mask.itemsize) for mask in masks
    ]
    kernel = device.kernel(KernelSource.at("segmentation/prompts/strokes.cu"), "merge_masks")
    kernel.launch_over(strokes.size, *given, np.int64(strokes.size), FEW_VALUES, strokes, findings)
    highest, highest_background, overlap = findings.get().tolist()  # The host waits here.
    return (strokes, overlap, highest) if max(highest, highest_background) < FEW_VALUES else None


def _checked_mask(value: object, name: str, shape: tuple[int, ...]) -> Array:
    mask = as_array(value, name)
    if mask.shape != shape or mask.dtype.kind not in "biuf":
        raise InputError(f"{name} is {mask.dtype} of shape {mask.shape}. It must be a mask of shape {shape}.")
    if mask.dtype.kind == "f" and (mask != mask).any():
        raise InputError(f"{name} holds NaN. Use 0 where nothing is marked.")
    return mask

"""Checks boxes."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

from gpucore.pixels import Region
from gpucore.runtime import InputError
from gpucore.segmentation.features._pixel_grid import PixelGrid
from gpucore.segmentation.prompts._numbers import checked_number

Box: TypeAlias = Sequence[float]
Boxes: TypeAlias = Sequence[Box | None] | Mapping[int, Box | None]

_FRACTION_OVERHANG = 0.1  # of the image: a detector's box may leave it a little
_TINY_SIDE = 16  # In an image no larger, a box within the first pixel may be meant.


def checked_boxes(grid: PixelGrid, boxes: Any) -> dict[int, Region]:
    """Each object's box, by number. `boxes` is a `Boxes`, or the one box of object 1."""
    if not isinstance(boxes, Mapping):
        entries = boxes.tolist() if hasattr(boxes, "tolist") else boxes
        is_list = isinstance(entries, Sequence) and all(box is None or _has_parts(box) for box in entries)
        boxes = dict(enumerate(entries if is_list and entries != "" else [entries], 1))
    return {checked_number(key): checked_box(grid, box) for key, box in boxes.items() if box is not None}


def checked_box(grid: PixelGrid, box: Box) -> Region:
    """Fractions of a pixel are rounded outwards, and what lies outside the image is cut off."""
    axes, frame = len(grid.shape), grid.frame
    form = "Boxes in a volume are x0,y0,z0,x1,y1,z1" if grid.is_volume else "Boxes are x0,y0,x1,y1"
    try:
        ends = [] if isinstance(box, str) else [float(end) for end in box]
        near, far = [*map(math.floor, ends[:axes])], [*map(math.ceil, ends[axes:])]
    except (TypeError, ValueError, OverflowError):
        ends = []
    if len(ends) != 2 * axes:
        why = f" The image was taken as a volume of {grid.size_text}; if it has channels, give channel_axis."
        raise InputError(
            f"The box {box!r} is not {'six' if grid.is_volume else 'four'} numbers. {form}."
            + (why if len(ends) == 4 else "")
        )
    if max(frame.x1, frame.y1) > _TINY_SIDE and _are_fractions(ends[:2] + ends[axes : axes + 2]):
        raise InputError(
            f"The box {','.join(f'{end:g}' for end in ends)} looks like fractions of the image "
            f"({grid.size_text}). Give pixels."
        )
    text, inside = ",".join(map(str, near + far)), Region.of_box(near + far).clipped(frame)
    if any(end <= start for start, end in zip(ends[:axes], ends[axes:], strict=True)):
        raise InputError(f"The box {text} is empty. {form}, not a corner and a size.")
    if inside.cells == 0:
        raise InputError(f"The box {text} lies outside the image ({grid.size_text}). {form}.")
    # A box round the whole image loses its rim: with no background, the cheapest cut would take everything.
    return inside.grown(0, -1, -1) if inside == frame and min(frame.x1, frame.y1) > 2 else inside


def _are_fractions(ends: list[float]) -> bool:
    is_within_one = all(-_FRACTION_OVERHANG <= end <= 1 + _FRACTION_OVERHANG for end in ends)
    return is_within_one and not all(end.is_integer() for end in ends)


def _has_parts(value: Any) -> bool:
    return not isinstance(value, str) and hasattr(value, "__len__") and getattr(value, "ndim", 1) > 0

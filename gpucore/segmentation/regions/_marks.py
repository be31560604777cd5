"""Checks the prompts of an image that is not in memory."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np

from gpucore.pixels import Region
from gpucore.pixels._blocks import blocks_of
from gpucore.runtime import InputError, Monitor
from gpucore.segmentation.features._pixel_grid import PixelGrid
from gpucore.segmentation.prompts._boxes import checked_boxes
from gpucore.segmentation.prompts._numbers import checked_number, highest_number
from gpucore.segmentation.regions._plan import Marks

Points: TypeAlias = Mapping[int, Sequence[Sequence[float]]]


def checked_marks(
    grid: PixelGrid, box: object, points: Points | None, prior: Any, monitor: Monitor
) -> dict[int, Marks]:
    boxes = checked_boxes(grid, box)
    clicks = {
        checked_number(number): tuple(_checked_point(grid, point) for point in own)
        for number, own in (points or {}).items()
        if len(own)
    }
    bounds = {} if prior is None else _prior_bounds(grid, prior, monitor)
    if not (boxes or clicks) and prior is None:
        raise InputError("Nothing marks the objects. Give boxes, points or a prior.")
    numbers = sorted({*boxes, *clicks, *bounds})
    return {
        number: Marks(boxes.get(number), clicks.get(number, ()), bounds.get(number)) for number in numbers
    }


def _checked_point(grid: PixelGrid, point: Sequence[float]) -> Region:
    sizes = grid.shape[::-1]
    if np.shape(point) != (len(sizes),) or not all(
        0 <= at < size for at, size in zip(point, sizes, strict=True)
    ):
        form = ",".join("xyz"[: len(sizes)])
        raise InputError(f"The point {point!r} is not an {form} inside the image ({grid.size_text}).")
    return Region.of_shape((1, 1), *map(math.floor, point))


def _prior_bounds(grid: PixelGrid, prior: Any, monitor: Monitor) -> dict[int, Region]:
    """Reads all of the prior, a block at a time."""
    from scipy import ndimage

    if tuple(prior.shape) != grid.shape or np.dtype(prior.dtype).kind not in "bui":
        raise InputError(
            f"prior is {prior.dtype} of shape {prior.shape}. It must be a label image of shape {grid.shape}."
        )
    found: dict[int, Region] = {}
    areas = blocks_of(prior)
    for done, area in enumerate(areas):
        monitor.report("finding objects", done, len(areas))
        block, corner = np.asarray(prior[area]), [span.start for span in area]
        if not block.any():
            continue
        if block.min() < 0:
            raise InputError(f"prior holds {block.min()}, and labels start at 0 for the background.")
        highest_number(block, "prior")
        numbers = np.unique(block[block != 0])
        extents = ndimage.find_objects(np.searchsorted(numbers, block, "right"))
        for number, extent in zip(map(int, numbers), extents, strict=True):
            spans = ((at + span.start, at + span.stop) for at, span in zip(corner, extent, strict=True))
            found[number] = Region.spanning(spans).joined(found.get(number))
    return found

"""Checks the prompts of an image that is not in memory."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np

from gpucore.pixels import Region
from gpucore.pixels._blocks import label_bounds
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
    if tuple(prior.shape) != grid.shape:
        raise InputError(
            f"prior has the shape {prior.shape}. It must be a label image of shape {grid.shape}."
        )
    bounds = label_bounds(prior, monitor)
    highest_number(np.array([0, *bounds]), "prior")
    return bounds

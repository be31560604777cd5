"""Clicks, which the library takes as small strokes."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

import gpucore

Pixel = tuple[int, ...]  # in the array's order

# A stroke is always obeyed, so a click must fit the smallest object. One pixel is a poor sample of colour.
_RADIUS = 2
_LEAST_SIDE = 256  # In a smaller image, a click is one pixel.


class Click(NamedTuple):
    number: int
    pixel: Pixel


def pixels_of(prompt: gpucore.io.Prompt, image: gpucore.io.Image) -> list[Pixel]:
    """The pixels that hold the prompt's points."""
    sizes, pixels = image.shape[::-1], []
    size = "x".join(map(str, sizes))
    for point in prompt.points:
        text = ",".join(f"{value:g}" for value in point)
        if len(point) < len(sizes):
            frame = " Or choose one frame with --time." if "T" in image.axes else ""
            raise gpucore.InputError(f"the point {text} needs a z, in a volume ({size}): X,Y,Z.{frame}")
        if any(point[len(sizes) :]):
            raise gpucore.InputError(f"the point {text} has a z, and the image is a flat picture ({size}).")
        if not all(0 <= value < side for value, side in zip(point, sizes, strict=False)):
            raise gpucore.InputError(f"the point {text} lies outside the image ({size}).")
        pixels.append(tuple(map(math.floor, point[: len(sizes)]))[::-1])
    return pixels


def assign_clicks(
    pixels: Sequence[Pixel],
    boxes: Mapping[int, tuple[int, ...]],
    drawn_at: Callable[[Pixel], int],
    highest: int,
) -> list[Click]:
    """A click on an object's stroke or prior, or else in its box, is that object's. Any other is a new one.

    Of several boxes, the k-th click takes box k, or else the smallest.
    """
    clicks, by_size = [], sorted(boxes, key=lambda number: _volume(boxes[number]))
    for position, pixel in enumerate(pixels, 1):
        holders = [number for number in by_size if _holds(boxes[number], pixel)]
        number = drawn_at(pixel) or (position if position in holders else next(iter(holders), highest + 1))
        highest = max(highest, number)
        clicks.append(Click(number, pixel))
    return clicks


def paint_clicks(
    clicks: Sequence[Click], strokes: NDArray[Any], background: NDArray[np.bool_] | None
) -> None:
    """Each is a dot in its slice, which gives way to all that is marked already."""
    radius = _RADIUS if max(strokes.shape[-2:]) >= _LEAST_SIDE else 0
    for reach in (0, radius):  # Every click gets its own pixel before any gets more.
        for number, (*depth, y, x) in clicks:
            area: Any = (
                *depth,
                slice(max(y - reach, 0), y + reach + 1),
                slice(max(x - reach, 0), x + reach + 1),
            )
            rows, columns = np.indices(strokes[area].shape)
            dot = np.hypot(rows - min(y, reach), columns - min(x, reach)) <= reach
            is_free = (strokes[area] == 0) & (True if background is None else ~background[area])
            strokes[area][dot & is_free] = number


def _holds(box: tuple[int, ...], pixel: Pixel) -> bool:
    return all(near <= at < far for at, near, far in zip(pixel[::-1], box, box[len(pixel) :], strict=False))


def _volume(box: tuple[int, ...]) -> int:
    return math.prod(far - near for near, far in zip(box, box[len(box) // 2 :], strict=False))

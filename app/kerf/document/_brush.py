"""Which pixels a brush touches, or an outline encloses."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpucore.pixels import Region

Point = tuple[float, float]
"""(x, y) on the image. Pixel (i, j) reaches from (i, j) to (i + 1, j + 1)."""

OBJECT, BACKGROUND, UNMARKED = 1, -1, 0


@dataclass(frozen=True)
class Footprint:
    """The pixels of `area` where `covered` is true."""

    area: Region
    covered: NDArray[np.bool_]


def sweep(
    start: Point, end: Point, diameter: float, bounds: Region, stretch: Point = (1, 1)
) -> Footprint | None:
    """The pixels whose centres a round brush passes over, or None if it stays outside `bounds`.

    `stretch` is the width and the height of a pixel, in the unit of `diameter`.

    >>> sweep((1.5, 1.5), (3.5, 1.5), 2, Region.of_shape((3, 5))).covered.astype(int)
    array([[0, 1, 1, 1, 0],
           [1, 1, 1, 1, 1],
           [0, 1, 1, 1, 0]])
    """
    # From centre to centre, so that even a brush of one pixel marks the pixel under the cursor.
    ax, ay, bx, by = (math.floor(value) for value in (*start, *end))
    # In pixels, and never under one across, so that a thin line has no gaps.
    radius_x, radius_y = (max(diameter / side, 1) / 2 for side in stretch)
    wide, tall = int(radius_x), int(radius_y)
    extent = Region(min(ax, bx), min(ay, by), 0, max(ax, bx) + 1, max(ay, by) + 1, 1).grown(0, tall, wide)
    area = extent.clipped(bounds)
    if not area.cells:
        return None
    # Rows are scaled so that the brush is a circle.
    x = np.arange(area.x0 - ax, area.x1 - ax, dtype=np.float32)
    y = np.arange(area.y0 - ay, area.y1 - ay, dtype=np.float32)[:, None] * (radius_x / radius_y)
    dx, dy = bx - ax, (by - ay) * radius_x / radius_y
    along = np.clip((x * dx + y * dy) / (dx * dx + dy * dy or 1), 0, 1)
    return Footprint(area, (x - along * dx) ** 2 + (y - along * dy) ** 2 <= radius_x**2)


def enclosed(points: Sequence[Point], bounds: Region) -> Footprint | None:
    """The pixels whose centres an outline goes round, however often, or None if `bounds` has none.

    >>> enclosed([(1, 0), (4.2, 0), (1, 3.2)], Region.of_shape((3, 5))).covered.astype(int)
    array([[1, 1, 1],
           [1, 1, 0],
           [1, 0, 0]])
    """
    corners = np.array(points, float).reshape(-1, 2) - 0.5  # so that pixel centres are whole numbers
    if len(corners) < 3:
        return None
    area = Region.of_box(np.ceil([*corners.min(0), *corners.max(0)]).astype(int).tolist()).clipped(bounds)
    _, height, width = area.shape
    # Along a row, the winding number changes by one at each edge that it crosses.
    turns = np.zeros((height, width + 1), np.int16)
    for (ax, ay), (bx, by) in zip(corners, np.roll(corners, -1, 0), strict=True):
        rows = np.arange(max(math.ceil(min(ay, by)), area.y0), min(math.ceil(max(ay, by)), area.y1))
        columns = np.ceil(ax + (rows - ay) * (bx - ax) / (by - ay or 1)) - area.x0
        turns[rows - area.y0, columns.clip(0, width).astype(int)] += 1 if by > ay else -1
    covered = turns.cumsum(1, np.int16)[:, :-1] != 0
    return Footprint(area, covered) if covered.any() else None


class SuperpixelIndex:
    """Superpixels or supervoxels, indexed so that a brush can mark them whole without a pass over all."""

    def __init__(self, labels: NDArray[np.integer[Any]]) -> None:
        from scipy import ndimage

        self.labels = labels
        self._extents = ndimage.find_objects(labels.astype(np.intp) + 1)

    def touched_by(self, footprint: Footprint) -> Footprint:
        """All of every superpixel that `footprint` touches."""
        touched = np.unique(footprint.area.of(self.labels)[footprint.covered])
        area = footprint.area
        for label in touched:
            area = area.joined(Region.spanning((part.start, part.stop) for part in self._extents[label]))
        return Footprint(area, np.isin(area.of(self.labels), touched))

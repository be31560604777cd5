"""Rectangles of whole pixels, and blocks of whole voxels."""

import math
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np


class Region(NamedTuple):
    """The far ends are excluded. A picture is a volume of one slice, so there are always six ends.

    >>> Region.of_box((-5, 2, 10, 4)).clipped(Region.of_shape((8, 8))).box(2)
    (0, 2, 8, 4)
    """

    x0: int
    y0: int
    z0: int
    x1: int
    y1: int
    z1: int

    @classmethod
    def of_shape(cls, shape: Sequence[int], x0: int = 0, y0: int = 0, z0: int = 0) -> "Region":
        depth, rows, columns = (1, *shape)[-3:]
        return cls(x0, y0, z0, x0 + columns, y0 + rows, z0 + depth)

    @classmethod
    def of_box(cls, box: Sequence[int]) -> "Region":
        """From (x0, y0, x1, y1) or (x0, y0, z0, x1, y1, z1)."""
        return cls(*box) if len(box) == 6 else cls(box[0], box[1], 0, box[2], box[3], 1)

    @classmethod
    def spanning(cls, spans: Iterable[tuple[int, int]]) -> "Region":
        """From the two ends along each of an array's axes."""
        lows, highs = zip(*spans, strict=True)
        return cls.of_box(lows[::-1] + highs[::-1])

    def box(self, ndim: int) -> tuple[int, ...]:
        """The ends for an image of `ndim` axes, as `segment` takes them."""
        return self[:ndim] + self[3 : 3 + ndim]

    def of(self, array: Any) -> Any:
        """The view that this covers of an array of two or three axes."""
        return array[self.slices[-array.ndim :]]

    @property
    def shape(self) -> tuple[int, int, int]:
        x0, y0, z0, x1, y1, z1 = self
        return z1 - z0 if z1 > z0 else 0, y1 - y0 if y1 > y0 else 0, x1 - x0 if x1 > x0 else 0

    @property
    def spans(self) -> tuple[tuple[int, int], ...]:
        """The two ends along z, y and x."""
        return (self.z0, self.z1), (self.y0, self.y1), (self.x0, self.x1)

    @property
    def cells(self) -> int:
        return math.prod(self.shape)

    @property
    def edges(self) -> int:
        """The number of pairs of cells that are neighbours along an axis."""
        return sum(self.cells - self.cells // size for size in self.shape)

    @property
    def slices(self) -> tuple[slice, slice, slice]:
        return slice(self.z0, self.z1), slice(self.y0, self.y1), slice(self.x0, self.x1)

    @property
    def centre(self) -> "Region":
        x, y, z = (self.x0 + self.x1) // 2, (self.y0 + self.y1) // 2, (self.z0 + self.z1) // 2
        return Region(x, y, z, x + 1, y + 1, z + 1)

    def slices_in(self, outer: "Region") -> tuple[slice, slice, slice]:
        """Where this lies in an array that covers `outer`."""
        return Region.of_shape(self.shape, self.x0 - outer.x0, self.y0 - outer.y0, self.z0 - outer.z0).slices

    def grown(self, z: int, y: int, x: int) -> "Region":
        return Region(self.x0 - x, self.y0 - y, self.z0 - z, self.x1 + x, self.y1 + y, self.z1 + z)

    def clipped(self, within: "Region") -> "Region":
        """The part inside `within`. If there is none, the result has no cells."""
        return Region(*map(max, self[:3], within[:3]), *map(min, self[3:], within[3:]))

    def joined(self, other: "Region | None") -> "Region":
        """The smallest region that holds both."""
        other = other or self
        return Region(*map(min, self[:3], other[:3]), *map(max, self[3:], other[3:]))

    def meets(self, other: "Region") -> bool:
        return self.clipped(other).cells > 0

    def holds(self, other: "Region") -> bool:
        return self.joined(other) == self


def hull(regions: Iterable[Region | None]) -> Region | None:
    """The smallest region that holds them all, if there are any."""
    joined = None
    for region in filter(None, regions):
        joined = region.joined(joined)
    return joined


def bounds_of(mask: Any, region: Region) -> Region | None:
    """The bounding box of the true pixels of a host array that covers `region`."""
    rows = mask.any(axis=2)
    if not rows.any():
        return None
    x, y, z = map(np.flatnonzero, (mask.any(axis=(0, 1)), rows.any(axis=0), rows.any(axis=1)))
    shape = [int(found[-1] - found[0]) + 1 for found in (z, y, x)]
    return Region.of_shape(shape, region.x0 + int(x[0]), region.y0 + int(y[0]), region.z0 + int(z[0]))

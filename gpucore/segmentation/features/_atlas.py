"""Packs objects' windows into one grid with no arcs between them, so that one solve cuts them all."""

import math
from itertools import accumulate
from operator import mul
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from gpucore.pixels import Region, regions
from gpucore.pixels.regions import Regions

_FEW = 12


class Atlas(NamedTuple):
    """A row of `pieces` has an object's number, its window, and the step (x, y, z) from there to the atlas.

    The atlas of one object is its window, in place.
    """

    pieces: NDArray[np.int32]
    region: Region
    largest: int  # the cells of the largest window

    @classmethod
    def of_one(cls, number: int, window: Region) -> "Atlas":
        return cls(np.array([[number, *window, 0, 0, 0]], np.int32), window, window.cells)

    @classmethod
    def of(cls, numbers: NDArray[np.int64], windows: Regions, is_volume: bool) -> "Atlas":
        """Side by side on shelves, the deepest first. The shelves follow one another along the first axis."""
        if len(numbers) == 1:
            return cls.of_one(int(numbers[0]), Region(*windows[0].tolist()))
        sizes, axis = regions.sizes(windows), 1 + is_volume
        order = (-sizes[:, axis]).argsort(kind="stable")
        lengths = sizes[order].T.tolist()
        widths, depths, widest = lengths[0], lengths[axis], max(lengths[0])
        tried = {max(widest, math.isqrt(sum(map(mul, widths, depths))))}
        if len(order) <= _FEW:  # They differ too much for a square to suit them.
            tried.update(max(total, widest) for total in accumulate(widths))
        _, across, along = min(_shelved(widths, depths, most) for most in tried)
        pieces = np.zeros((len(order), 10), np.int32)
        pieces[:, 0], pieces[:, 1:7] = numbers, windows
        pieces[order, 7], pieces[order, 7 + axis] = across, along
        far = (pieces[:, 7:] + sizes).max(axis=0).tolist()
        pieces[:, 7:] -= pieces[:, 1:4]
        return cls(pieces, Region(0, 0, 0, *far), max(map(math.prod, zip(*lengths, strict=True))))

    def has(self, numbers: NDArray[np.int64], windows: Regions) -> bool:
        """Whether it is the atlas of just these."""
        is_alike = len(numbers) == len(self.pieces)
        return bool(
            is_alike and (self.pieces[:, 0] == numbers).all() and (self.pieces[:, 1:7] == windows).all()
        )

    def only(self, rows: NDArray[np.bool_]) -> "Atlas":
        return self._replace(pieces=self.pieces[rows])

    def pieces_for(self, other: "Atlas") -> NDArray[np.int32]:
        """Its piece for each of the other's objects, or zeros. In both, the numbers must rise."""
        numbers = other.pieces[:, 0]
        found = self.pieces[np.minimum(self.pieces[:, 0].searchsorted(numbers), len(self.pieces) - 1)]
        return np.asarray(found * (found[:, :1] == numbers[:, None]))


def _shelved(widths: list[int], depths: list[int], most: int) -> tuple[int, list[int], list[int]]:
    """The area that they take on shelves of that width, and each one's place across and along."""
    across, along, x, start, end, widest = [], [], most, 0, 0, 0
    for width, depth in zip(widths, depths, strict=True):
        if x + width > most:
            x, start, end = 0, end, end + depth
        across.append(x)
        along.append(start)
        if (x := x + width) > widest:
            widest = x
    return widest * end, across, along

"""Many regions at once, as a table with a row of six ends for each. `Region` documents the operations."""

from collections.abc import Iterable
from itertools import chain
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from gpucore.pixels._region import Region

Regions: TypeAlias = NDArray[np.int64]

_FAR = 2**31 - 1
NOWHERE = Region(_FAR, _FAR, _FAR, 0, 0, 0)  # Joined to a region, it changes nothing.
_ROW_OF_NOWHERE = np.array([NOWHERE], np.int64)
_HANDFUL = 16  # regions, for which Python is quicker than calls of NumPy
_FEW = 128  # regions, of which every pair is simply compared


def table_of(regions: Iterable[Region | None]) -> Regions:
    return np.fromiter(chain.from_iterable(one or NOWHERE for one in regions), np.int64).reshape(-1, 6)


def nowhere(count: int) -> Regions:
    return _ROW_OF_NOWHERE.repeat(count, axis=0)


def listed(table: NDArray[Any]) -> list[Region | None]:
    return [Region(*ends) if ends[0] < ends[3] else None for ends in table.tolist()]


def sizes(table: Regions) -> NDArray[np.int64]:
    """Along x, y and z."""
    return np.asarray(np.maximum(table[:, 3:] - table[:, :3], 0))


def cells(table: Regions) -> NDArray[np.int64]:
    return np.asarray(sizes(table).prod(axis=1))


def exist(table: Regions) -> NDArray[np.bool_]:
    """Whether each is other than NOWHERE."""
    return np.asarray(table[:, 0] < table[:, 3])


def joined(first: Regions, second: Regions | Region) -> Regions:
    both = np.maximum(first, second)
    both[:, :3] = np.minimum(first, second)[:, :3]
    return both


def clipped(first: Regions, second: Regions | Region) -> Regions:
    """NOWHERE if they have no cell in common."""
    common = np.minimum(first, second)
    common[:, :3] = np.maximum(first, second)[:, :3]
    common[(common[:, :3] >= common[:, 3:]).any(axis=1)] = NOWHERE
    return common


def hull_of(table: Regions) -> Region | None:
    if len(table) > _HANDFUL:
        table = np.stack([table.min(axis=0), table.max(axis=0)])
    x0, y0, z0, x1, y1, z1 = zip(NOWHERE, *table.tolist(), strict=True)
    return Region(min(x0), min(y0), min(z0), max(x1), max(y1), max(z1)) if min(x0) < max(x1) else None


def touch(first: Regions, second: Regions) -> NDArray[np.bool_]:
    """Whether they overlap or lie right beside each other. The tables broadcast."""
    along = (first[..., :3] <= second[..., 3:]) & (second[..., :3] <= first[..., 3:])
    return np.asarray(along[..., 0] & along[..., 1] & along[..., 2])


def touching_pairs(table: Regions) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """The rows of every two regions that touch, both ways round, in the order of the first.

    Regions are filed under all the squares of a lattice that they reach, and compared only within a square.
    """
    if len(table) <= _FEW:
        first, second = np.nonzero(touch(table[:, None], table))
        return first[first != second], second[first != second]
    side = np.sqrt(((sizes(table) + 1.0) ** 2).mean(axis=0)).astype(np.int64)
    near = table[:, :3] // side
    reach = table[:, 3:] // side - near + 1
    owners, ranks = _repeated(reach.prod(axis=1))
    squares, is_nearest = np.zeros_like(owners), np.zeros(len(owners), np.uint8)
    for axis in range(3):
        ranks, offsets = np.divmod(ranks, reach[owners, axis])
        squares = squares * (table[:, 3 + axis].max() // side[axis] + 1) + near[owners, axis] + offsets
        is_nearest |= (offsets == 0).astype(np.uint8) << axis
    order = np.argsort(squares, kind="stable")
    owners, squares, is_nearest = owners[order], squares[order], is_nearest[order]
    entries, ranks = _repeated(np.searchsorted(squares, squares, "right") - np.arange(len(squares)) - 1)
    others = entries + ranks + 1
    # Two regions may share many squares. The pair counts in the nearest of those.
    counts = is_nearest[entries] | is_nearest[others] == 0b111
    first, second = owners[entries[counts]], owners[others[counts]]
    touches = touch(table.take(first, 0), table.take(second, 0))
    pairs = np.stack([first[touches], second[touches]])
    first, second = pairs.ravel(), pairs[::-1].ravel()
    order = np.argsort(first, kind="stable")
    return first[order], second[order]


def _repeated(counts: NDArray[np.int64]) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """Each index as often as its count says, and each copy's rank among its like."""
    indices = np.repeat(np.arange(len(counts)), counts)
    return indices, np.arange(len(indices)) - (np.cumsum(counts) - counts)[indices]

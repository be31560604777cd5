"""The queens on a board's border. The board's eight symmetries map borders to borders, so only one border
of each orbit is searched, and its solutions are counted once for each member."""

from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np
from numpy.typing import NDArray

ROW_BITS = 31  # of `columns`
_BIT_OF_COLUMN_0 = 4  # so that the inner columns lie just above the row
_TOP, _BOTTOM, _LEFT, _RIGHT = range(4)

# `Problem::Path` of queens.cu, signed because Numba turns mixed signs into floats
BORDER = np.dtype([("left", np.int64), ("right", np.int64), ("open_rows", np.uint32), ("weight", np.uint32)])


@dataclass(frozen=True)
class Roots:
    """A node and a border for each orbit that is left to search, and the solutions that lie on a border."""

    nodes: NDArray[np.uint32]
    borders: NDArray[Any]
    solutions: int


def border_roots(size: int) -> Roots:
    last, one = size - 1, np.int64(1)
    sides, weights = _one_of_each_orbit(_non_attacking_borders(size), last)
    borders = np.zeros(len(weights), BORDER)
    borders["weight"] = weights
    columns = np.full(len(weights), -1 << last + _BIT_OF_COLUMN_0, np.int64)
    open_rows = np.full(len(weights), (1 << 32) - (1 << 32 - last), np.int64)
    for row, column in _squares(sides, last):
        bit = column + _BIT_OF_COLUMN_0
        columns |= one << bit & ~ROW_BITS
        open_rows &= ~(one << 32 - row) | 1 << 32 - last
        borders["left"] |= one << 32 + bit - row
        borders["right"] |= one << bit + row
    borders["open_rows"] = open_rows

    row = 33 - np.frexp(open_rows)[1]  # the first that is open
    untried = ~(columns | borders["left"] << row >> 32 | borders["right"] >> row | ROW_BITS)
    nodes = np.stack([columns | row, 0 * row, 0 * row, untried], axis=1).astype(np.uint32)
    is_live, is_full = nodes[:, 3] != 0, columns | ROW_BITS == -1
    return Roots(nodes[is_live], borders[is_live], int(weights[is_full].sum()))


def _squares(borders: Any, last: int) -> list[tuple[NDArray[np.int32] | int, ...]]:
    """The (row, column) of each side's queen. One in a corner serves two sides."""
    return [(0, borders[_TOP]), (last, borders[_BOTTOM]), (borders[_LEFT], 0), (borders[_RIGHT], last)]


def _non_attacking_borders(size: int) -> NDArray[np.int32]:
    """Shape (4, count): the columns of the top and bottom queens, and the rows of the left and right."""
    borders = np.indices((size,) * 4, np.int32, sparse=True)
    is_valid = np.ones((size,) * 4, bool)
    for (row, column), (other_row, other_column) in combinations(_squares(borders, size - 1), 2):
        down, across = np.abs(row - other_row), np.abs(column - other_column)
        is_valid &= ((down == 0) & (across == 0)) | ((down != 0) & (across != 0) & (down != across))
    return np.array(is_valid.nonzero(), np.int32)


def _one_of_each_orbit(borders: NDArray[np.int32], last: int) -> tuple[NDArray[np.int32], NDArray[np.int64]]:
    top, bottom, left, right = borders
    turned = [
        (top, bottom, left, right),
        (bottom, top, last - left, last - right),
        (left, right, top, bottom),
        (right, left, last - top, last - bottom),
    ]
    mirrored = [(last - top, last - bottom, right, left) for top, bottom, left, right in turned]
    ranks = np.array([_rank(member, last) for member in turned + mirrored])
    chosen = ranks[0] == ranks.min(axis=0)
    return borders[:, chosen], 8 // np.count_nonzero(ranks[:, chosen] == ranks[0, chosen], axis=0)


def _rank(border: tuple[NDArray[np.int32], ...], last: int) -> NDArray[np.int32]:
    """Differs for any two borders. The lowest has the top queen central and the bottom one near a corner,
    which bars the most squares early and makes the tree a third smaller."""
    rank = np.abs(2 * border[_TOP] - last) - np.abs(2 * border[_BOTTOM] - last)
    for side in border:
        rank = rank * (last + 1) + side
    return rank

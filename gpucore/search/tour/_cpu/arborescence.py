"""The cheapest 1-arborescence of a dense matrix, by Chu, Liu and Edmonds's algorithm, in O(n²)."""

import numpy as np
from numpy.typing import NDArray

from gpucore.runtime._cpu import jit
from gpucore.search.tour._cpu import helper

Ints = NDArray[np.int64]

_FAR = 1 << 62
_REACHED = -1


@helper
def _predecessors(parents: Ints, tails: Ints, heads: Ints, groups: int, cities: int) -> Ints:
    """A group keeps its arc unless the arc of a larger group enters it."""
    predecessors, entered = np.empty(cities, np.int64), np.zeros(groups, np.int64)
    for group in range(groups - 1, -1, -1):
        if not entered[group]:
            inner = heads[group]
            predecessors[inner] = tails[group]
            while inner != group:
                entered[inner], inner = True, parents[inner]
    return predecessors


@jit("UniTuple(i8[::1], 3)(i8[:, ::1], i8[::1])", no_cfunc_wrapper=True)
def cheapest_arborescence(entering: Ints, penalties: Ints) -> tuple[Ints, Ints, Ints]:
    """An arborescence from city 0, with the cheapest arc back into it. `entering[j, i]` prices i to j.

    Each group of cities pays for the cheapest arc into it; where those arcs close a cycle, its groups merge
    and pay again. Returns each city's predecessor; and for each group, cities first, the group that it merged
    into (or -1) and what it paid. The payments add up to the cost.
    """
    n = len(entering)
    # A group is stored in the row of one of its cities: the price from each city, and where that arc ends.
    prices, ends = np.empty((n, n), np.int64), np.empty((n, n), np.int32)
    row_of, group_in = np.empty(n, np.int64), np.empty(n, np.int64)
    parents, duals = np.empty(2 * n, np.int64), np.empty(2 * n, np.int64)
    tails, heads, chain = np.empty(2 * n, np.int64), np.empty(2 * n, np.int64), np.empty(n, np.int64)
    for city in range(n):
        row_of[city] = group_in[city] = city
        parents[city] = parents[n + city] = -1
        for tail in range(n):
            prices[city, tail] = entering[city, tail] + penalties[tail] - penalties[city]
            ends[city, tail] = city
    groups = n
    for first in range(n):
        row, length = row_of[first], 0
        while row != _REACHED:
            place = 0
            while place < length and chain[place] != row:
                place += 1
            if place < length:
                for member in chain[place:length]:
                    paid, parents[group_in[member]] = duals[group_in[member]], groups
                    for tail in range(n):
                        if member == row or prices[member, tail] - paid < prices[row, tail]:
                            prices[row, tail], ends[row, tail] = (
                                prices[member, tail] - paid,
                                ends[member, tail],
                            )
                        if row_of[tail] == member:
                            row_of[tail] = row
                group_in[row] = groups
                groups += 1
            chain[place], length = row, place + 1
            group, cheapest, source = group_in[row], _FAR, 0
            for tail in range(n):
                if prices[row, tail] < cheapest and row_of[tail] != row:
                    cheapest, source = prices[row, tail], tail
            duals[group], tails[group], heads[group] = cheapest, source, ends[row, source]
            row = row_of[source] if first else _REACHED
        for member in chain[:length]:
            for city in range(n):
                if row_of[city] == member:
                    row_of[city] = _REACHED
    return _predecessors(parents, tails, heads, groups, n), parents[:groups], duals[:groups]

"""Iterated local search: a double-bridge kick, then descent by segment swaps and, if symmetric, 2-opt moves.

Neither the kick nor a swap turns a segment round, so both suit asymmetric costs. `places` inverts `tour`.
"""

import numpy as np
from numpy.typing import NDArray

from gpucore.runtime._cpu import jit
from gpucore.search.tour._cpu import helper

Ints = NDArray[np.int64]

_LONGEST_KICKED_SEGMENT = 50  # A kick is local, so that the descent after it is short.
_STALLS_PER_CITY = 2  # kicks without gain before a longer tour is accepted, to leave a local optimum


@helper
def _random(counter: int) -> int:
    """31 random bits for each value of `counter`."""
    mixed = counter * 0x5851F42D4C957F2D
    return ((mixed ^ mixed >> 29) * 0x2545F4914F6CDD1D >> 32) & 0x7FFFFFFF


@helper
def _reverse(tour: Ints, places: Ints, start: int, length: int) -> None:
    for offset in range(length // 2):
        low, high = (start + offset) % len(tour), (start + length - 1 - offset) % len(tour)
        tour[low], tour[high] = tour[high], tour[low]
        places[tour[low]], places[tour[high]] = low, high


@helper
def _swap_segments(tour: Ints, places: Ints, start: int, first: int, second: int) -> None:
    """Of a cycle's three segments any two may be swapped, so the longest stays where it is."""
    third = len(tour) - first - second
    if first > max(second, third):
        start, first, second = start + first, second, third
    elif second > third:
        start, first, second = start + first + second, third, first
    _reverse(tour, places, start, first + second)
    _reverse(tour, places, start, second)
    _reverse(tour, places, start + second, first)


@helper
def _try_swap(costs: Ints, neighbours: Ints, tour: Ints, places: Ints, a: int, touched: Ints) -> int:
    """Replace a>a2, b>b2, c>c2 by a>b2, c>a2, b>c2, if that gains. Returns the gain."""
    n, start = len(tour), places[a] + 1
    a2 = tour[start % n]
    for b2 in neighbours[a]:
        first_gain = costs[a, a2] - costs[a, b2]
        if first_gain <= 0:
            break
        b, first = tour[places[b2] - 1], (places[b2] - start) % n
        for c2 in neighbours[b]:
            second_gain = first_gain + costs[b, b2] - costs[b, c2]
            if second_gain <= 0:
                break
            c, second = tour[places[c2] - 1], (places[c2] - start) % n - first
            gain: int = second_gain + costs[c, c2] - costs[c, a2]
            if second > 0 and gain > 0:
                _swap_segments(tour, places, start, first, second)
                touched[0], touched[1], touched[2], touched[3], touched[4], touched[5] = a, a2, b, b2, c, c2
                return gain
    return 0


@helper
def _try_two_opt(costs: Ints, neighbours: Ints, tour: Ints, places: Ints, a: int, touched: Ints) -> int:
    """Replace a-a2 and b-b2 by a-b and a2-b2, if that gains. Returns the gain."""
    n = len(tour)
    for side in (1, -1):
        a2 = tour[(places[a] + side) % n]
        for b in neighbours[a]:
            if costs[a, b] >= costs[a, a2]:
                break
            b2 = tour[(places[b] + side) % n]
            gain: int = costs[a, a2] + costs[b, b2] - costs[a, b] - costs[a2, b2]
            if gain > 0:
                start, length = places[a] + (side > 0), (places[b] - places[a]) % n
                if 2 * length > n:
                    start, length = start + length, n - length
                _reverse(tour, places, start, length)
                touched[0], touched[1], touched[2], touched[3] = a, a2, b, b2
                return gain
    return 0


@helper
def _descend(costs: Ints, neighbours: Ints, symmetric: bool, tour: Ints, places: Ints, seeds: Ints) -> int:
    """Improve around `seeds`, and around each move in turn, until nothing gains. Returns the total gain."""
    pending, is_pending = np.empty(len(tour), np.int64), np.zeros(len(tour), np.int64)
    touched, count, total = np.zeros(6, np.int64), 0, 0
    while True:
        for city in seeds:
            if not is_pending[city]:
                pending[count], is_pending[city] = city, True
                count += 1
        gain = 0
        while count and not gain:
            count -= 1
            city = pending[count]
            is_pending[city] = False
            gain = _try_two_opt(costs, neighbours, tour, places, city, touched) if symmetric else 0
            gain = gain or _try_swap(costs, neighbours, tour, places, city, touched)
        if not gain:
            return total
        total, seeds = total + gain, touched


@helper
def _kick(costs: Ints, tour: Ints, places: Ints, ends: Ints, number: int) -> int:
    """Put three adjacent segments in the opposite order. Returns the added cost; `ends` gets the joints."""
    n = len(tour)
    start = place = _random(4 * number) % n
    longest = min(_LONGEST_KICKED_SEGMENT, (n - 1) // 3)
    for joint in range(4):
        ends[2 * joint], ends[2 * joint + 1] = tour[(place - 1) % n], tour[place % n]
        if joint < 3:
            place += _random(4 * number + joint + 1) % longest + 1
    added = 0
    for joint in range(4):
        added += (
            costs[ends[2 * joint], ends[(2 * joint + 5) % 8]] - costs[ends[2 * joint], ends[2 * joint + 1]]
        )
    for joint in range(3):
        first, last = places[ends[2 * joint + 1]], places[ends[2 * joint + 2]]
        _reverse(tour, places, first, (last - first) % n + 1)
    _reverse(tour, places, start, place - start)
    return added


@jit(
    "void(i8[:, ::1], i8[:, ::1], b1, i8[::1], i8[::1], i8, i8)",
    no_cfunc_wrapper=True,
)
def kick_and_descend(
    costs: Ints, neighbours: Ints, symmetric: bool, current: Ints, best: Ints, seed: int, kicks: int
) -> None:
    """Go on from `current`, and keep the best tour met in `best`."""
    n = len(current)
    tour, places, ends = np.empty(n, np.int64), np.empty(n, np.int64), np.empty(n, np.int64)
    cost = best_cost = stalls = 0
    for place in range(n):
        tour[place], places[current[place]], ends[place] = current[place], place, place
        cost += costs[current[place - 1], current[place]]
        best_cost += costs[best[place - 1], best[place]]
    for kick in range(kicks + 1):
        change = 0
        if kick:
            ends = np.empty(8, np.int64)
            change = _kick(costs, tour, places, ends, seed + kick)
        change -= _descend(costs, neighbours, symmetric, tour, places, ends)
        stalls = 0 if change < 0 else stalls + 1
        accepted = change <= 0 or stalls % (_STALLS_PER_CITY * n) == 0
        cost += change if accepted else 0
        for place in range(n):
            if accepted:
                current[place] = tour[place]
            elif tour[place] != current[place]:
                tour[place], places[current[place]] = current[place], place
        if cost < best_cost:
            best_cost = cost
            for place in range(n):
                best[place] = tour[place]

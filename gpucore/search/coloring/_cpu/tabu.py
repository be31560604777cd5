"""Tabu search for a colouring without conflicts, with the tenure of Galinier and Hao (1999)."""

import numpy as np
from numpy.typing import NDArray

from gpucore.runtime._cpu import jit

Ints = NDArray[np.int64]

_MULTIPLIER, _INCREMENT = 6364136223846793005, 1442695040888963407  # Knuth's linear congruential generator
_RANDOM_TENURE = 10
_MOST_CANDIDATES = 16  # vertices weighed for a move, which is then as cheap in a large graph as in a small


@jit("i8(i8[::1], i8[::1], i8[::1], i8, i8, i8)", no_cfunc_wrapper=True)
def remove_conflicts(starts: Ints, neighbours: Ints, colors: Ints, count: int, seed: int, work: int) -> int:
    """Recolour vertices that share a neighbour's colour, for about `work` steps. Returns how many remain."""
    n = len(colors)
    around = np.zeros((n, count), np.int64)  # neighbours of each colour
    barred_until = np.zeros((n, count), np.int64)
    conflicted, is_listed = np.empty(n, np.int64), np.empty(n, np.int64)  # some may have lost their conflict
    listed = move = 0
    for vertex in range(n):
        for other in neighbours[starts[vertex] : starts[vertex + 1]]:
            around[vertex, colors[other]] += 1
        is_listed[vertex] = around[vertex, colors[vertex]] > 0
        conflicted[listed], listed = vertex, listed + is_listed[vertex]
    random = seed
    while listed and work > 0:
        move += 1
        random = random * _MULTIPLIER + _INCREMENT
        place, chosen, new_color, least = (random >> 33 & 0xFFFFFFF) % listed, -1, 0, 1 << 62
        for _ in range(min(listed, _MOST_CANDIDATES)):
            place %= listed
            vertex = conflicted[place]
            now = around[vertex, colors[vertex]]
            if now == 0:
                listed -= 1
                conflicted[place], is_listed[vertex] = conflicted[listed], False
                continue
            for color in range(count):
                random = random * _MULTIPLIER + _INCREMENT
                score = (around[vertex, color] - now << 16) + (random >> 40 & 0xFFFF)  # Ties fall at random.
                if score < least and color != colors[vertex] and barred_until[vertex, color] <= move:
                    chosen, new_color, least = vertex, color, score
            place, work = place + 1, work - count
        if chosen < 0:
            continue
        old_color, colors[chosen] = colors[chosen], new_color
        tenure = (random >> 20 & 0xFFFF) % _RANDOM_TENURE + min(listed, _MOST_CANDIDATES) * 3 // 5
        barred_until[chosen, old_color] = move + 1 + tenure
        for other in neighbours[starts[chosen] : starts[chosen + 1]]:
            around[other, old_color] -= 1
            around[other, new_color] += 1
            if colors[other] == new_color and not is_listed[other]:
                conflicted[listed], listed, is_listed[other] = other, listed + 1, True
        work -= starts[chosen + 1] - starts[chosen]
    remaining = 0
    for vertex in conflicted[:listed]:
        remaining += around[vertex, colors[vertex]] > 0
    return remaining

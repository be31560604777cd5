"""Colourings, cliques and reductions that take one pass."""

import heapq

import numpy as np
from numpy.typing import NDArray

from gpucore.runtime._cpu import jit

Ints = NDArray[np.int64]

_MOST_CLIQUE_WORK = 100_000_000  # neighbours looked at: about a tenth of a second


@jit("i8[::1](i8[::1], i8[::1], i8[::1])", no_cfunc_wrapper=True)
def dsatur(starts: Ints, neighbours: Ints, order: Ints) -> Ints:
    """Colour next the vertex that sees the most colours; of equals, the first in `order`."""
    n = len(order)
    colors, keys = np.empty(n, np.int64), np.empty(n, np.int64)
    # A vertex never needs a colour above its degree, so only those are remembered.
    seen = np.zeros(len(neighbours) + n, np.bool_)
    for rank in range(n):
        colors[order[rank]], keys[order[rank]] = -1, rank
    queue = list(range(n))
    while queue:
        vertex = order[heapq.heappop(queue) % n]
        if colors[vertex] >= 0:
            continue
        color = 0
        while seen[starts[vertex] + vertex + color]:
            color += 1
        colors[vertex] = color
        for other in neighbours[starts[vertex] : starts[vertex + 1]]:
            is_remembered = color <= starts[other + 1] - starts[other]
            if colors[other] < 0 and not (is_remembered and seen[starts[other] + other + color]):
                if is_remembered:
                    seen[starts[other] + other + color] = True
                keys[other] -= n
                heapq.heappush(queue, keys[other])
    return colors


@jit("i8[::1](i8[::1], i8[::1], i8[::1])", no_cfunc_wrapper=True)
def greedy_clique(starts: Ints, neighbours: Ints, order: Ints) -> Ints:
    """The largest of the cliques that grow from each vertex by its best-connected candidates."""
    best, clique = np.empty(len(order), np.int64), np.empty(len(order), np.int64)
    joined = np.zeros(len(order), np.int64)  # to how many of the clique
    best_size = work = 0
    for first in order:
        if starts[first + 1] - starts[first] < best_size or work > _MOST_CLIQUE_WORK:
            break
        size, vertex = 0, first
        while vertex >= 0:
            clique[size], size = vertex, size + 1
            for other in neighbours[starts[vertex] : starts[vertex + 1]]:
                joined[other] += 1
            work += starts[vertex + 1] - starts[vertex]
            vertex, degree = -1, 0
            for other in neighbours[starts[first] : starts[first + 1]]:
                if joined[other] == size and starts[other + 1] - starts[other] > degree:
                    vertex, degree = other, starts[other + 1] - starts[other]
        for member in clique[:size]:
            for other in neighbours[starts[member] : starts[member + 1]]:
                joined[other] = 0
        if size > best_size:
            best, clique, best_size = clique, best, size
    return best[:best_size]


@jit("i8[::1](i8[::1], i8[::1], i8)", no_cfunc_wrapper=True)
def peel(starts: Ints, neighbours: Ints, degree: int) -> Ints:
    """The vertices that go, in order, if any with fewer than `degree` neighbours left is removed."""
    left, peeled = np.empty(len(starts) - 1, np.int64), np.empty(len(starts) - 1, np.int64)
    count = done = 0
    for vertex in range(len(left)):
        left[vertex] = starts[vertex + 1] - starts[vertex]
        if left[vertex] < degree:
            peeled[count], count = vertex, count + 1
    while done < count:
        vertex, done = peeled[done], done + 1
        for other in neighbours[starts[vertex] : starts[vertex + 1]]:
            left[other] -= 1
            if left[other] == degree - 1:
                peeled[count], count = other, count + 1
    return peeled[:count]


@jit("void(i8[::1], i8[::1], i8[::1], i8[::1])", no_cfunc_wrapper=True)
def color_in_order(starts: Ints, neighbours: Ints, order: Ints, colors: Ints) -> None:
    """Give each vertex of `order` the lowest colour that no neighbour has. Uncoloured is -1."""
    barred_for = np.zeros(len(colors) + 2, np.int64)  # a vertex plus one, for each colour plus one
    for vertex in order:
        for other in neighbours[starts[vertex] : starts[vertex + 1]]:
            barred_for[colors[other] + 1] = vertex + 1
        colors[vertex] = 0
        while barred_for[colors[vertex] + 1] == vertex + 1:
            colors[vertex] += 1

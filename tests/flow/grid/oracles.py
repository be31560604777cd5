"""Independent answers for grid networks, and random networks to ask about."""

import itertools
from fractions import Fraction

import maxflow
import numpy as np

OFFSETS = [(0, 1), (0, -1), (1, 0), (-1, 0), (1, 1), (-1, -1), (1, -1), (-1, 1)]


def arcs_of(capacities, offsets=OFFSETS):
    """Tails, heads and capacities of the arcs inside the grid, with cells numbered row by row."""
    shape = capacities.shape[1:]
    k, *place = np.indices(capacities.shape).reshape(capacities.ndim, -1)
    tails = np.transpose(place)
    heads = tails + np.array(offsets)[k]
    inside = ((heads >= 0) & (heads < shape)).all(axis=1)
    return *(np.ravel_multi_index(ends[inside].T, shape) for ends in (tails, heads)), capacities.ravel()[
        inside
    ]


def cut_capacity(source, sink, capacities, source_side, offsets=OFFSETS):
    """In exact arithmetic."""
    tails, heads, weights = arcs_of(capacities, offsets)
    crossing = source_side.ravel()[tails] & ~source_side.ravel()[heads]
    paid = [*source[~source_side].tolist(), *sink[source_side].tolist(), *weights[crossing].tolist()]
    return np.inf if np.inf in paid else sum(map(Fraction, paid))


def brute_force(source, sink, capacities, offsets=OFFSETS):
    """The least capacity, and the union of the source sides that have it."""
    sides = [np.reshape(bits, source.shape) for bits in itertools.product([False, True], repeat=source.size)]
    costs = [cut_capacity(source, sink, capacities, side, offsets) for side in sides]
    least = min(costs)
    return least, np.any([side for side, cost in zip(sides, costs, strict=True) if cost == least], axis=0)


def pymaxflow(source, sink, capacities, offsets=OFFSETS):
    # Its integers are C's long, which has 32 bits on Windows. A double holds 53.
    graph = maxflow.Graph[int if np.dtype("long").itemsize == 8 else float]()
    cells = graph.add_grid_nodes(source.shape)
    tails, heads, weights = arcs_of(capacities, offsets)
    if len(tails):
        graph.add_edges(tails, heads, weights, np.zeros_like(weights))
    graph.add_grid_tedges(cells, source, sink)
    return int(graph.maxflow()), ~graph.get_grid_segments(cells)


def random_network(rng, shape, neighbours=8, largest=20, terminal_share=1.0, arc_share=0.9):
    """Small capacities make ties. A small `terminal_share` makes long paths."""
    source, sink = rng.integers(0, 4 * largest, (2, *shape)) * (rng.random((2, *shape)) < terminal_share)
    arcs = (neighbours, *shape)
    return source, sink, rng.integers(0, largest + 1, arcs) * (rng.random(arcs) < arc_share)

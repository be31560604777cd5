"""The exact cut of a handful of cells, in Python's unbounded integers. An engine takes longer to set up."""

import math
from collections import defaultdict
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpucore.graphs._grid import NEIGHBOURHOODS

MOST_CELLS = 24  # more take longer here than a round on an engine does
_UNIT, _INFINITE = 2**1074, 2**2200  # make every float whole; and outweigh any sum of them
_SOURCE, _SINK = -1, -2


def cut_few_cells(
    places: tuple[Any, ...], arcs: NDArray[Any], terms: NDArray[Any]
) -> NDArray[np.bool_] | None:
    """As `exact_cut`, by shortest augmenting paths (Edmonds and Karp, 1972). None if the cut is infinite."""
    points = np.transpose(places)
    index = {tuple(point): cell for cell, point in enumerate(points.tolist())}
    room: dict[int, dict[int, int]] = defaultdict(lambda: defaultdict(int))  # by head, then by tail
    for step, plane in zip(NEIGHBOURHOODS[len(arcs)], arcs, strict=True):
        for tail, head in zip(plane.nonzero()[0].tolist(), (points[plane > 0] + step).tolist(), strict=True):
            room[index[tuple(head)]][tail] = _whole(plane[tail])
    for cell, column in enumerate(terms.T.tolist()):
        net = sum(map(_whole, column))
        room[cell][_SOURCE], room[_SINK][cell] = max(net, 0), max(-net, 0)
    while _SOURCE in (onward := _toward_the_sink(room)):
        path = [(_SOURCE, onward[_SOURCE])]
        while (tail := path[-1][1]) != _SINK:
            path.append((tail, onward[tail]))
        amount = min(room[head][tail] for tail, head in path)
        if amount > _INFINITE // 2:
            return None
        for tail, head in path:
            room[head][tail] -= amount
            room[tail][head] += amount
    return np.array([cell not in onward for cell in range(len(points))])


def _toward_the_sink(room: dict[int, dict[int, int]]) -> dict[int, int]:
    """For each vertex that can reach the sink, the next on a shortest path."""
    onward, found = {_SINK: _SINK}, [_SINK]
    for head in found:
        for tail, capacity in room[head].items():
            if capacity and tail not in onward:
                onward[tail] = head
                found.append(tail)
    return onward


def _whole(value: float) -> int:
    if math.isinf(value):
        return _INFINITE if value > 0 else -_INFINITE
    numerator, denominator = value.as_integer_ratio()
    return numerator * (_UNIT // denominator)

"""The CPU twin of tour.cu, which explains it. Groups are linked lists here, and not bit sets."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpucore.runtime._cpu import jit
from gpucore.search.tour._cpu import helper

Ints = NDArray[np.int64]
Arcs = tuple[NDArray[np.int32], NDArray[np.uint8], Ints]

_UNREACHABLE = 1 << 61
_NO_CITY, _REACHED, _VISITED = -1, -2, -3


@helper
def _relabel(group: Ints, next_member: Ints, city: int, label: int) -> int:
    group[city] = label
    while next_member[city] != _NO_CITY:
        city = next_member[city]
        group[city] = label
    return city


@helper
def _pay_to_enter(entering: Arcs, group: Ints, next_member: Ints, paid: Ints, leader: int) -> tuple[int, int]:
    starts, tails, costs = entering
    cheapest, source, city = _UNREACHABLE, _REACHED, leader
    while city != _NO_CITY:
        for arc in range(starts[city], starts[city + 1]):
            origin = group[tails[arc]]
            if origin != leader and origin != _VISITED:
                if costs[arc] - paid[city] < cheapest:
                    cheapest, source = costs[arc] - paid[city], origin
                break
        city = next_member[city]
    city = leader
    while city != _NO_CITY:
        paid[city] += cheapest
        city = next_member[city]
    return cheapest, source


@helper
def _arborescence_cost(entering: Arcs, group: Ints, scratch: Ints, limit: int) -> int:
    paid, next_member, chain = scratch[0], scratch[1], scratch[2]
    for city in range(len(group)):
        paid[city], next_member[city] = 0, _NO_CITY
    total = 0
    for first in range(len(group)):
        leader, length = first if group[first] == first else _REACHED, 0
        while leader != _REACHED:
            place = 0
            while place < length and chain[place] != leader:
                place += 1
            for index in range(place + 1, length):
                next_member[_relabel(group, next_member, chain[index], leader)] = next_member[leader]
                next_member[leader] = chain[index]
            chain[place], length = leader, place + 1
            price, leader = _pay_to_enter(entering, group, next_member, paid, leader)
            total += price
            if total > limit:
                return total
        for index in range(length):
            _relabel(group, next_member, chain[index], _REACHED)
    return total


@helper
def _cheapest_return(entering: Arcs, group: Ints, above: int) -> int:
    starts, tails, costs = entering
    for arc in range(starts[0], starts[1]):
        if group[tails[arc]] == tails[arc] and tails[arc] > above:
            return int(costs[arc])
    return _UNREACHABLE


@jit(no_cfunc_wrapper=True)
def walk(
    data: Any, stack: NDArray[np.uint16], height: int, path: NDArray[np.uint8], steps: int, best_cost: int
) -> tuple[int, int, int, int]:
    (starts, heads, _), entering, costs, least_gain, cities, symmetric = data
    group, scratch = np.empty(cities, np.int64), np.empty((3, cities), np.int64)
    limit, nodes = best_cost - least_gain, 0
    while height and nodes < steps:
        nodes += 1
        length, untried = int(stack[height - 1, 0]), int(stack[height - 1, 1])
        for city in range(cities):
            group[city] = city
        for place in range(length):
            group[path[place]] = _VISITED
        city = 0
        while untried and group[city] == _VISITED:
            city = heads[starts[path[length - 1] + 1] - untried]
            untried -= 1
        stack[height - 1, 1] = untried
        height -= untried == 0
        if group[city] == _VISITED:
            continue
        path[length], group[city] = city, _REACHED

        cost = 0
        for place in range(length):
            cost += costs[path[place], path[place + 1]]
        if length + 1 == cities:
            if cost + costs[city, 0] <= limit:
                return height, nodes, 0, cost + costs[city, 0]
            continue
        cost += _cheapest_return(entering, group, path[1] if symmetric else 0)
        if cost <= limit and cost + _arborescence_cost(entering, group, scratch, limit - cost) <= limit:
            stack[height, 0], stack[height, 1] = length + 1, starts[city + 1] - starts[city]
            height += 1
    return height, nodes, 0, best_cost

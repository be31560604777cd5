"""First-in first-out push-relabel for matching.

A right vertex's height is a lower bound on how many left vertices must move before it is free.
"""

from typing import NamedTuple

import numpy as np

from gpucore.flow.general._plan import Overrides, choose_plan, degree_histogram
from gpucore.graphs import BipartiteEdges
from gpucore.matching._result import Cover
from gpucore.runtime import Array, Monitor
from gpucore.runtime._cpu import jit

_FREE = -1
_UNREACHED = 2**31 - 2  # one more still fits in 32 bits
_PUSH_WORK = 4  # what a push costs besides its scan, in arcs


class Rows(NamedTuple):
    starts: Array
    neighbors: Array


class HostMatcher:
    def __init__(self, edges: BipartiteEdges, overrides: Overrides) -> None:
        self._left = _group(edges.left, edges.right, edges.left_count)
        self._right = _group(edges.right, edges.left, edges.right_count)
        degrees = np.concatenate([np.diff(rows.starts) for rows in (self._left, self._right)])
        self.plan = choose_plan(degree_histogram(np, degrees), overrides)

    def match(self, monitor: Monitor) -> tuple[Array, Array, Cover]:
        """The left vertices' partners, the right vertices' partners (their owners), and the cover."""
        partners = np.full(len(self._left.starts) - 1, _FREE, np.int32)
        owners = np.full(len(self._right.starts) - 1, _FREE, np.int32)
        _match_greedily(self._left, partners, owners)
        return partners, owners, enlarge(self._left, self._right, partners, owners, monitor)


def enlarge(left: Rows, right: Rows, partners: Array, owners: Array, monitor: Monitor) -> Cover:
    """Makes a matching a maximum one, in place."""
    heights = np.empty_like(owners)
    work_between_relabels = int(left.starts[-1]) + len(partners) + len(owners)
    while True:
        monitor.report("Matching", int(np.count_nonzero(owners != _FREE)))
        active = _global_relabel(right, partners, owners, heights)
        if len(active) == 0:
            break
        _push(left, partners, owners, heights, active, work_between_relabels)
    left_cover = np.zeros(len(partners), bool)
    left_cover[owners[(heights != _UNREACHED) & (owners != _FREE)]] = True
    return Cover(left_cover, heights == _UNREACHED)


@jit()
def _group(ends: Array, others: Array, count: int) -> Rows:
    starts = np.zeros(count + 1, np.int32)
    for end in ends:
        starts[end + 1] += 1
    for vertex in range(count):
        starts[vertex + 1] += starts[vertex]
    free, neighbors = starts.copy(), np.empty(len(ends), np.int32)
    for edge in range(len(ends)):
        neighbors[free[ends[edge]]] = others[edge]
        free[ends[edge]] += 1
    return Rows(starts, neighbors)


@jit()
def _match_greedily(rows: Rows, partners: Array, owners: Array) -> None:
    starts, neighbors = rows
    for left in range(len(partners)):
        for arc in range(starts[left], starts[left + 1]):
            if owners[neighbors[arc]] == _FREE:
                partners[left], owners[neighbors[arc]] = neighbors[arc], left
                break


@jit()
def _global_relabel(rows: Rows, partners: Array, owners: Array, heights: Array) -> Array:
    """Search alternating paths back from the free right vertices. Returns the free left ones met."""
    starts, neighbors = rows
    queue, active = np.empty_like(owners), np.empty_like(partners)
    met = np.zeros(len(partners), np.bool_)
    done = found = active_count = 0
    for right in range(len(owners)):
        heights[right] = _UNREACHED
        if owners[right] == _FREE:
            heights[right], queue[found] = 0, right
            found += 1
    while done < found:
        right = queue[done]
        done += 1
        for arc in range(starts[right], starts[right + 1]):
            left = neighbors[arc]
            if met[left]:
                continue
            met[left] = True
            if partners[left] == _FREE:
                active[active_count] = left
                active_count += 1
            else:
                heights[partners[left]], queue[found] = heights[right] + 1, partners[left]
                found += 1
    return active[:active_count]


@jit()
def _push(rows: Rows, partners: Array, owners: Array, heights: Array, active: Array, work: int) -> None:
    """Each active left vertex takes its lowest neighbour, whose owner becomes active. Stops after `work`."""
    starts, neighbors = rows
    active_count = len(active)
    while active_count > 0 and work > 0:
        evicted = 0
        for left in active[:active_count]:
            best, lowest, second = _FREE, _UNREACHED, _UNREACHED
            for arc in range(starts[left], starts[left + 1]):
                height = heights[neighbors[arc]]
                if height < lowest:
                    best, lowest, second = neighbors[arc], height, lowest
                elif height < second:
                    second = height
            work -= _PUSH_WORK + starts[left + 1] - starts[left]
            if lowest >= len(owners):
                continue
            if owners[best] != _FREE:
                partners[owners[best]], active[evicted] = _FREE, owners[best]
                evicted += 1
            partners[left], owners[best], heights[best] = best, left, min(second + 1, _UNREACHED)
        active_count = evicted

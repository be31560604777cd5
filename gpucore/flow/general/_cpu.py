"""Highest-label push-relabel with global and gap relabelling (Cherkassky and Goldberg, Algorithmica 1997).

A height is a lower bound on the distance to the target. The vertex count, as a height, means "cut off".
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from gpucore.flow.general._network import Network
from gpucore.flow.general._plan import Overrides, choose_plan, degree_histogram
from gpucore.runtime import Array, Monitor
from gpucore.runtime._cpu import jit

_NONE = -1
# An edge's role: it carries nothing; it cannot share its arcs; it shares them with a later edge; or, as
# `_SECOND - other`, with an earlier one. Until its opposite is found, an edge's role is its head.
_DROPPED, _SINGLE, _FIRST, _SECOND = -1, -2, -3, -4
_UNSEEN, _END, _EDGES, _PAIRS = range(4)  # the columns of `_pair_edges`'s table
_RELABEL_WORK = 12  # what a relabel costs besides its scan, in arcs
_WIDE_FRONTIER = 8  # A frontier is wide if it has more than one in this many of the unreached arcs.
_STEPS_BEFORE_LEAP = 16  # relabels of one vertex in a row, after which searching for its height is cheaper


class HostArcs(NamedTuple):
    """Bidirectional CSR: each edge is an arc in its tail's row, and that arc's mate in its head's.

    Two edges in opposite directions may share their arcs. Indices are uint32, which spares Numba's test for
    negative ones.
    """

    starts: Array
    heads: Array
    mates: Array
    residuals: Array

    @classmethod
    def of(cls, starts: Array, heads: Array, mates: Array, residuals: Array) -> "HostArcs":
        """From int32 indices, whose memory it shares."""
        return cls(starts.view(np.uint32), heads.view(np.uint32), mates.view(np.uint32), residuals)


class HostPreflow:
    """NumPy allocates the large arrays, since it asks for huge pages and Numba does not."""

    def __init__(self, network: Network, overrides: Overrides) -> None:
        # The capacities are copied, since the flows may be worked out after the caller has changed them.
        self._capacities = capacities = network.capacities.copy()
        self._source, self._sink = network.source, network.sink
        edges = network.tails.view(np.uint32), network.heads.view(np.uint32), capacities
        self._edge_arcs = np.empty(len(capacities), np.int32)
        most = np.iinfo(capacities.dtype).max // 2
        degrees, starts = _pair_edges(
            *edges, self._source, self._sink, network.vertex_count, most, self._edge_arcs
        )
        self.plan = choose_plan(degree_histogram(np, degrees), overrides)
        kinds = np.uint32, np.uint32, capacities.dtype
        self._arcs = HostArcs(starts, *(np.empty(starts[-1], kind) for kind in kinds))
        _place_arcs(*edges, self._edge_arcs, self._arcs)
        self._excess = np.zeros(network.vertex_count, np.int64)
        self._excess[network.source] = network.supply
        self._returning = False
        self._flows: Array | None = None

    def push_to_sink(self, monitor: Monitor) -> tuple[int, Array]:
        cut_off = self._drain(self._sink, monitor, "Pushing flow")
        return int(self._excess[self._sink]), cut_off

    def return_excess(self, monitor: Monitor) -> Array:
        if not self._returning:  # An interrupted call goes on where it stopped.
            _keep_only_flows(self._arcs, self._edge_arcs, self._capacities)
            self._excess[self._sink], self._returning = 0, True
        if self._flows is None:
            self._drain(self._source, monitor, "Returning excess")
            # Mapping new memory is slow. So the flows overwrite the capacities, and the arcs are let go
            # before the caller widens the flows.
            _read_flows(self._arcs.residuals, self._edge_arcs, self._capacities)
            self._flows = self._capacities
            del self._arcs
        return self._flows

    def _drain(self, target: int, monitor: Monitor, stage: str) -> Array:
        return drain(self._arcs, self._excess, target, partial(monitor.report, stage))


def drain(arcs: HostArcs, excess: Array, target: int, report: Callable[[int], None]) -> Array:
    """Push until no excess can reach `target`. Returns which vertices cannot reach it."""
    heights = np.empty(len(excess), np.int32)
    work_between_relabels = 6 * len(heights) + len(arcs.heads) // 2
    while True:
        report(int(excess[target]))
        reached = _measure_distances(arcs, heights, target)
        if not _discharge_highest(arcs, excess, heights, reached, work_between_relabels):
            return heights == len(heights)


@jit()
def _can_carry(tail: int, head: int, capacity: int, source: int, sink: int) -> bool:
    return capacity > 0 and tail != head and head != source and tail != sink


@jit()
def _pair_edges(
    tails: Array, heads: Array, capacities: Array, source: int, sink: int, count: int, most: int, roles: Array
) -> tuple[Array, Array]:
    """Gives each edge its role. Returns the degrees, and the starts of the rows.

    Opposites are found where edges are sorted, as in a sparse matrix. That halves a two-way graph's arcs.
    Only capacities up to `most` are paired, so that their sum fits in a residual.
    """
    # Heads come in no order, so each array read by head costs a cache miss. There are two: `roles`, and this
    # table of what is left to search of a vertex's last run of edges, and of its counts.
    vertices = np.zeros((count, 4), np.uint32)
    for edge in range(len(tails)):
        tail, head = tails[edge], heads[edge]
        if edge and tail != tails[edge - 1]:
            vertices[tail, _UNSEEN] = edge
        vertices[tail, _END] = edge + 1
        if not _can_carry(tail, head, capacities[edge], source, sink):
            roles[edge] = _DROPPED
            continue
        vertices[tail, _EDGES] += 1
        vertices[head, _EDGES] += 1
        roles[edge] = head if capacities[edge] <= most else _SINGLE
        if head < tail and capacities[edge] <= most:
            other, end = np.int64(vertices[head, _UNSEEN]), vertices[head, _END]
            while other < end and roles[other] < tail:
                other += 1
            if other < end and roles[other] == tail:
                roles[other], roles[edge] = _FIRST, _SECOND - other
                vertices[tail, _PAIRS] += 1
                vertices[head, _PAIRS] += 1
                other += 1
            vertices[head, _UNSEEN] = other
    degrees, starts = np.empty(count, np.int32), np.zeros(count + 1, np.uint32)
    for vertex in range(count):
        degrees[vertex] = vertices[vertex, _EDGES]
        starts[vertex + 1] = starts[vertex] + degrees[vertex] - vertices[vertex, _PAIRS]
    return degrees, starts


@jit()
def _place_arcs(tails: Array, heads: Array, capacities: Array, edge_arcs: Array, arcs: HostArcs) -> None:
    """Fills the rows. Each edge's role in `edge_arcs` gives way to its arc."""
    free = arcs.starts.copy()
    for edge, role in enumerate(edge_arcs):
        if role == _DROPPED:
            continue
        tail, head = tails[edge], heads[edge]
        edge_arcs[edge] = arc = free[tail]
        free[tail] += 1
        arcs.heads[arc], arcs.residuals[arc] = head, capacities[edge]
        if role == _FIRST:
            continue
        if role <= _SECOND:
            mate = np.uint32(edge_arcs[_SECOND - role])
        else:
            mate = free[head]
            free[head] += 1
            arcs.heads[mate], arcs.residuals[mate] = tail, 0
        arcs.mates[arc], arcs.mates[mate] = mate, arc


@jit()
def _keep_only_flows(arcs: HostArcs, edge_arcs: Array, capacities: Array) -> None:
    """Leave room only to undo flow. An edge with flow then names the arc that undoes it, and others none."""
    for edge, arc in enumerate(edge_arcs):
        if arc != _DROPPED:
            flow = capacities[edge] - arcs.residuals[arc]
            arcs.residuals[arc] = max(-flow, 0)
            edge_arcs[edge] = arcs.mates[arc] if flow > 0 else _DROPPED


@jit()
def _read_flows(residuals: Array, edge_arcs: Array, flows: Array) -> None:
    for edge, arc in enumerate(edge_arcs):
        flows[edge] = 0 if arc == _DROPPED else residuals[arc]


@jit()
def _measure_distances(arcs: HostArcs, heights: Array, target: int) -> Array:
    """Breadth-first search backwards from `target`. Returns the vertices reached, nearest first.

    From a wide frontier, each unreached vertex looks for one arc into it instead, and mostly soon finds one
    (Beamer, Asanović and Patterson, "Direction-optimizing breadth-first search", 2012).
    """
    starts, heads, mates, residuals = arcs
    cut_off = len(heights)
    heights[:] = cut_off
    queue = np.empty(len(heights), np.int32)
    heights[target], queue[0] = 0, target
    done, found, level, unreached_arcs = 0, 1, 0, len(heads)
    while done < found:
        frontier, done, frontier_arcs = queue[done:found], found, 0
        for vertex in frontier:
            frontier_arcs += starts[vertex + 1] - starts[vertex]
        unreached_arcs -= frontier_arcs
        if frontier_arcs * _WIDE_FRONTIER > unreached_arcs + _WIDE_FRONTIER * cut_off:
            for vertex in range(cut_off):
                for arc in range(starts[vertex], starts[vertex + 1] if heights[vertex] == cut_off else 0):
                    if residuals[arc] > 0 and heights[heads[arc]] == level:
                        heights[vertex], queue[found] = level + 1, vertex
                        found += 1
                        break
        else:
            for vertex in frontier:
                for arc in range(starts[vertex], starts[vertex + 1]):
                    if heights[heads[arc]] == cut_off and residuals[mates[arc]] > 0:
                        heights[heads[arc]], queue[found] = level + 1, heads[arc]
                        found += 1
        level += 1
    return queue[:found]


@jit()
def _discharge_highest(arcs: HostArcs, excess: Array, heights: Array, reached: Array, work: int) -> bool:
    """Discharge the highest active vertex until `work` is spent. False if none was active to begin with."""
    starts, heads, mates, residuals = arcs
    cut_off = len(heights)
    # Each height has a stack of its active vertices, and a doubly linked list of all of them.
    first_active, first = np.full(cut_off, _NONE, np.int32), np.full(cut_off, _NONE, np.int32)
    next_active, after, before = np.empty_like(first), np.empty_like(first), np.empty_like(first)
    current = starts.copy()  # No arc before this one in its row leads downhill.

    def activate(vertex: int) -> None:
        next_active[vertex], first_active[heights[vertex]] = first_active[heights[vertex]], vertex

    def link(vertex: int) -> None:
        before[vertex], after[vertex] = _NONE, first[heights[vertex]]
        if after[vertex] != _NONE:
            before[after[vertex]] = vertex
        first[heights[vertex]] = vertex

    def unlink(vertex: int) -> None:
        if before[vertex] == _NONE:
            first[heights[vertex]] = after[vertex]
        else:
            after[before[vertex]] = after[vertex]
        if after[vertex] != _NONE:
            before[after[vertex]] = before[vertex]

    def push_downhill(vertex: int) -> None:
        height = heights[vertex]
        for arc in range(current[vertex], starts[vertex + 1]):
            head = heads[arc]
            if heights[head] < height and residuals[arc] > 0:
                amount = min(excess[vertex], residuals[arc])
                residuals[arc] -= amount
                residuals[mates[arc]] += amount
                if excess[head] == 0:
                    activate(head)
                excess[head] += amount
                excess[vertex] -= amount
                if excess[vertex] == 0:
                    current[vertex] = arc
                    break

    def lowest_neighbour(vertex: int) -> int:
        """Its height. The arc to it becomes current. None leads downhill, so a level one ends the scan."""
        lowest = cut_off - 1
        for arc in range(starts[vertex], starts[vertex + 1]):
            if heights[heads[arc]] < lowest and residuals[arc] > 0:
                lowest, current[vertex] = heights[heads[arc]], arc
                if lowest == heights[vertex]:
                    break
        return lowest

    def cut_off_above(gap: int, top: int) -> None:
        for height in range(gap + 1, top + 1):
            vertex = first[height]
            while vertex != _NONE:
                heights[vertex] = cut_off
                vertex = after[vertex]
            first[height] = _NONE

    level = 0  # No active vertex is higher. The target alone has height 0, and is never discharged.
    for vertex in reached:
        link(vertex)
        if excess[vertex] > 0:
            activate(vertex)
            level = heights[vertex]
    if level == 0:
        return False
    top = heights[reached[-1]]
    while level > 0 and work > 0:
        vertex = first_active[level]
        if vertex == _NONE:
            level -= 1
            continue
        first_active[level] = next_active[vertex]
        steps = 0
        while heights[vertex] < cut_off:
            level = heights[vertex]
            push_downhill(vertex)
            if excess[vertex] == 0:
                break
            unlink(vertex)
            if first[level] == _NONE:
                cut_off_above(level, top)
                heights[vertex], top = cut_off, level - 1
                break
            steps += 1
            work -= _RELABEL_WORK + starts[vertex + 1] - starts[vertex]
            height = lowest_neighbour(vertex) + 1
            if steps % _STEPS_BEFORE_LEAP == 0 and height < top:
                height = _leap(arcs, heights, vertex, excess[vertex], height, top)
                current[vertex] = starts[vertex]
            heights[vertex] = height
            if height < cut_off:
                link(vertex)
                top = max(top, height)
    return True


@jit()
def _leap(arcs: HostArcs, heights: Array, vertex: int, excess: int, low: int, high: int) -> int:
    """The greatest height in [low, high] from which `excess` would fill every downhill arc, or `low`.

    Single steps end there too, but a hub whose neighbours all differ in height would scan once for each.
    """
    while low < high:
        middle = (low + high + 1) // 2
        spare = excess
        for arc in range(arcs.starts[vertex], arcs.starts[vertex + 1]):
            if spare > 0 and heights[arcs.heads[arc]] < middle:
                spare -= arcs.residuals[arc]
        low, high = (middle, high) if spare > 0 else (low, middle - 1)
    return low

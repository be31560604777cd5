"""When "auto" leaves a graph to the CPU, and how a flow that the GPU began gets there."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from gpucore.flow.general._layouts import Arcs
from gpucore.flow.general._plan import ArcLayout
from gpucore.graphs import Graph, GraphLike
from gpucore.runtime import Array, Backend

# A call on the GPU takes about 4 ms however small the graph. In that time the CPU solves 10,000 edges of a
# random graph, or 30,000 of a thin one, which the GPU would hand over anyway.
_LEAST_EDGES = 24_000
# The GPU takes a round for each level of a search, however few vertices it has. With fewer edges a level than
# this, one core is quicker. A shallow search is not worth the copies.
_LEAST_EDGES_PER_LEVEL, _SHALLOW = 128, 256
_LATER_DEPTH = 4  # times the first search's limit: the last paths wind in any graph, but little is left to do


class DepthLimits(NamedTuple):
    """How deep the first search, and each later one, may go before the CPU finishes the solve."""

    first: int
    later: int

    @classmethod
    def of(cls, edge_count: int, may_hand_over: bool) -> "DepthLimits":
        first = max(edge_count // _LEAST_EDGES_PER_LEVEL, _SHALLOW) if may_hand_over else 2**60
        return cls(first, _LATER_DEPTH * first)


def backend_for(graph: GraphLike, backend: Backend) -> Backend:
    """The CPU in place of `backend`, if that was chosen by "auto" and the graph is small."""
    try:
        edge_count = len(graph.tails) if isinstance(graph, Graph) else graph.nnz  # type: ignore[attr-defined]
    except (AttributeError, TypeError):
        return backend  # The checks of the input say what is wrong with it.
    return backend.for_size(edge_count, _LEAST_EDGES)


def drain_on_cpu(
    arcs: Arcs, layout: ArcLayout, device_excess: Array, target: int, report: Callable[[int], None]
) -> Array:
    """Goes on from the device's preflow, and renews it. Returns which vertices cannot reach `target`."""
    from gpucore.flow.general._cpu import HostArcs, drain

    starts, heads, links, residuals = (array.get() for array in arcs[:4])
    excess = device_excess.get()
    if layout == "bidirectional":
        cut_off = drain(HostArcs.of(starts, heads, links, residuals), excess, target, report)
    else:
        starts, heads, mates, slots = _join_rows(starts, heads, links)
        joined = HostArcs.of(starts, heads, mates, residuals[slots])
        cut_off = drain(joined, excess, target, report)
        residuals[slots] = joined.residuals
    try:
        arcs.residuals.set(residuals)
    finally:  # An interrupt must leave a valid preflow.
        device_excess.set(excess)
    return cut_off


def _join_rows(starts: Array, heads: Array, links: Array) -> tuple[Array, Array, Array, Array]:
    """The reversed layout's starts, heads and mates as bidirectional ones, and each arc's residual's slot."""
    count = len(starts) // 2
    order = np.repeat(np.arange(2 * count) % count, np.diff(starts)).argsort(kind="stable")
    slots = np.concatenate([2 * np.arange(len(links)), links])[order]
    arc_of_slot = np.empty(len(slots), np.int32)
    arc_of_slot[slots] = np.arange(len(slots))
    return starts[: count + 1] + (starts[count:] - starts[count]), heads[order], arc_of_slot[slots ^ 1], slots

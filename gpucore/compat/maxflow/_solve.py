"""Hands a network to the solver that suits it: the grid engine, two search trees, or push-relabel."""

import math
from contextlib import suppress
from fractions import Fraction
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpucore.compat.maxflow._network import Network
from gpucore.compat.maxflow._structures import Offset, opposite, tails_of
from gpucore.flow.general import max_flow
from gpucore.flow.grid import grid_min_cut
from gpucore.flow.grid._loader import sum_per_image
from gpucore.graphs import Graph
from gpucore.graphs._capacities import exact_sum, nearest_float, unbounded_sum
from gpucore.graphs._grid import NEIGHBOURHOODS
from gpucore.runtime import Array, to_host

_MOST_TREE_EDGES = 2**21  # That solver cannot be interrupted, so it gets only what takes seconds at worst.


def minimum_cut(network: Network) -> tuple[Any, NDArray[np.bool_]]:
    """The cut's capacity, and which nodes can still reach the sink."""
    if network.node_count == 0:
        return 0, np.zeros(0, bool)
    if network.is_small and (cut_by_trees := _two_tree_cut(network)):
        return cut_by_trees
    with suppress(OverflowError):  # A general graph needs no sums of capacities.
        if planes := _planes(network, 8) or _planes(network, 26):
            return _grid_cut(network, planes)
    if network.backend.device is None and not network.is_small and (cut_by_trees := _two_tree_cut(network)):
        return cut_by_trees
    graph, paid = general_graph(network)
    flow = max_flow(graph, network.node_count, network.node_count + 1, backend=network.backend_name)
    side, value = flow.source_side, flow.value
    if network.dtype is np.float64:
        # What is paid may be negative, and bring a flow beyond the largest float back within it.
        weights: Array = graph.weights
        cut = weights[side[graph.tails] & ~side[graph.heads]] if value == math.inf else np.array(value)
        return nearest_float(unbounded_sum(cut) + Fraction(paid)), to_host(~side[:-2])
    return value + paid, to_host(~side[:-2])


def _grid_cut(network: Network, planes: dict[Offset, Array]) -> tuple[Any, NDArray[np.bool_]]:
    source, sink = network.terminals().reshape(2, *next(iter(planes.values())).shape)
    # A device checks and loads one array much faster than a list of them.
    arcs = network.backend.xp.stack([*planes.values()]) if network.backend.device else [*planes.values()]
    cut = grid_min_cut(source, sink, arcs, list(planes), backend=network.backend_name)
    return cut.value, to_host(~cut.source_side).ravel()


def _two_tree_cut(network: Network) -> tuple[Any, NDArray[np.bool_]] | None:
    if not network.is_plainly_listed or network.edge_count > _MOST_TREE_EDGES:
        return None
    from gpucore.compat.maxflow._cpu import two_tree_cut

    nodes, *sides = network.terminal_edges.columns()
    terminals: NDArray[Any] = np.zeros((2, network.node_count), network.dtype)
    for total, side in zip(terminals, sides, strict=True):
        np.add.at(total, nodes, side)
    if network.dtype is np.int64 and abs(terminals).max() >= 2**53:  # A double would round it.
        return None
    return two_tree_cut(terminals, *network.edges.columns())


def general_graph(network: Network) -> tuple[Graph, Any]:
    """Every arc, with the source and the sink as two last nodes; and what is paid on either side."""
    backend, xp, count = network.backend, network.backend.xp, network.node_count
    owners = nodes = xp.arange(count, dtype=np.int32)
    try:
        source, sink = network.terminals()
    except OverflowError:
        owners, source, sink = map(backend.array, network.terminal_terms())
    shared = xp.minimum(source, sink)
    if network.dtype is np.int64:
        paid, sides = exact_sum(shared), [(_above(xp, source, shared), _above(xp, sink, shared))]
    else:
        paid, sides = _float_terminals(xp, source, sink, shared)
    tails, heads, forward, backward = map(backend.array, network.edges.columns())
    arcs = [
        (tails, heads, forward),
        (heads, tails, backward),
        *((xp.full_like(owners, count), owners, from_source) for from_source, _ in sides),
        *((owners, xp.full_like(owners, count + 1), to_sink) for _, to_sink in sides),
    ]
    for offset, plane in network.planes.items():
        cells, near = nodes[: plane.size].reshape(plane.shape), tails_of(offset)
        arcs.append((cells[near].ravel(), cells[tails_of(opposite(offset))].ravel(), plane[near].ravel()))
    tails, heads, capacities = map(xp.concatenate, zip(*arcs, strict=True))
    used = xp.flatnonzero(capacities > 0)
    return Graph(tails[used], heads[used], capacities[used], count + 2), paid


def _float_terminals(xp: Any, source: Array, sink: Array, shared: Array) -> tuple[Any, list[Any]]:
    """What is paid on either side, and pairs of source and sink capacities of which the positive count."""
    larger = xp.maximum(source, sink)
    with np.errstate(invalid="ignore", over="ignore"):
        net = larger - shared
        # Where subtracting would round, as in 1e30 - 0.3, a node keeps both its arcs.
        shared = xp.where((larger - net == shared) & (net + shared == larger), shared, 0)
    source, sink = source - shared, sink - shared
    parts = xp.concatenate([shared, xp.minimum(source, 0), xp.minimum(sink, 0)])
    return sum_per_image(parts, 1)[0], [(source, sink), (-sink, -source)]


def _above(xp: Any, side: Array, shared: Array) -> Array:
    rest = side - shared
    # A huge integer minus a negative one wraps, and is as good as infinite.
    return xp.where(rest < 0, np.iinfo(np.int64).max, rest)


def _planes(network: Network, neighbours: int) -> dict[Offset, Array] | None:
    """The arcs by step, in a plane or a volume whose first axis stacks all leading ones.

    None if some arc is not a step to one of that many `neighbours`.
    """
    shape, steps = network.grid_shape, NEIGHBOURHOODS[neighbours]
    axes = len(steps[0])
    if shape is None or math.prod(shape) != network.node_count:
        return None
    tall = (network.node_count // math.prod(shape[1 - axes :]), *(1, *shape)[1 - axes :])
    planes: dict[Offset, Array] = {}
    for offset, plane in network.planes.items():
        step = (0, 0, *offset)[-axes:]
        if any(offset[:-axes]) or step not in steps:
            return None
        planes[step] = plane.reshape(tall)

    tails, heads, forward, backward = network.edges.columns()
    spans = np.subtract(np.unravel_index(heads, tall), np.unravel_index(tails, tall))
    if abs(spans).max(initial=0) > 1:
        return None
    codes = _code(spans)
    for step in steps:
        leaving, returning = codes == _code(step), codes == -_code(step)
        if leaving.any() or returning.any():
            plane = planes[step].copy() if step in planes else network.backend.xp.zeros(tall, network.dtype)
            network.scatter(plane.ravel(), tails[leaving], forward[leaving])
            network.scatter(plane.ravel(), heads[returning], backward[returning])
            planes[step] = plane
    # The engine needs one plane at least.
    return planes or {steps[0]: network.backend.xp.zeros(tall, network.dtype)}


def _code(step: Any) -> Any:
    """A number for a step to an adjacent cell, or for each column of steps. Its opposite has the negative."""
    return sum(part * 3**axis for axis, part in enumerate(step))

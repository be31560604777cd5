"""The graph classes."""

import copy
import functools
import math
import operator
import struct
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from gpucore.compat.maxflow._network import HUGE, Network
from gpucore.compat.maxflow._networkx import residual_digraph
from gpucore.compat.maxflow._solve import minimum_cut
from gpucore.compat.maxflow._structures import grid_edges, offsets_of, tails_of, vonNeumann_structure
from gpucore.runtime import Array, BackendName, InputError, as_array, choose_backend, to_host

_NO_NODE = -1  # edges that name it are skipped, which is how a grid is masked
_FILLED = 4096  # Fewer values than this are filled in sooner than they are broadcast.
_pack_edge, _pack_terminals = struct.Struct("qqdd").pack, struct.Struct("qdd").pack


class BaseGraph:
    """A flow network that is built by adding nodes and capacities. The two size hints are not needed.

    Examples
    --------
    >>> graph = Graph[int]()
    >>> nodes = graph.add_grid_nodes((1, 3))
    >>> graph.add_grid_edges(nodes, 2)
    >>> graph.add_grid_tedges(nodes, [9, 0, 0], [0, 0, 9])
    >>> graph.maxflow(), graph.get_grid_segments(nodes).tolist()
    (2, [[False, False, True]])
    """

    _dtype: ClassVar[type]
    _plain: ClassVar[float]  # Capacities up to this need no further check.

    def __init__(
        self, est_node_num: int = 0, est_edge_num: int = 0, *, backend: BackendName = "auto"
    ) -> None:
        self._backend = choose_backend(backend).inner()
        self.reset()

    def reset(self) -> None:
        """Remove all nodes and edges."""
        self._network = Network(self._backend, self._dtype)
        self._sink_side: NDArray[np.bool_] = np.zeros(0, bool)  # for the nodes of the last solve

    def copy(self) -> Self:
        """An independent graph with the same capacities and segments."""
        twin = copy.copy(self)
        with self._backend.active():
            twin._network = self._network.copy()
        return twin

    def add_nodes(self, num_nodes: int) -> NDArray[np.int64]:
        """The ids of that many new nodes."""
        if num_nodes < 0:
            raise InputError(f"num_nodes is {num_nodes}. Give 0 or more.")
        first = self._network.node_count
        nodes = np.arange(first, first + int(num_nodes), dtype=np.int64)
        self._network.node_count += len(nodes)
        return nodes

    def add_grid_nodes(self, shape: Any) -> NDArray[np.int64]:
        """The ids of new nodes, in an array of that shape."""
        sizes = tuple(map(operator.index, np.atleast_1d(shape).tolist()))
        if min(sizes, default=0) < 0:
            raise InputError(f"shape is {shape}. Sizes are 0 or more.")
        nodes = self.add_nodes(math.prod(sizes)).reshape(sizes)
        if nodes.ndim > 1 and 0 < nodes.size == self._network.node_count:
            self._network.grid_shape = sizes
        return nodes

    def add_edge(self, i: int, j: int, capacity: float, rcapacity: float) -> None:
        """Add an arc from `i` to `j`, and one back."""
        network, most = self._network, self._plain
        # Scripts call this for every pixel, so the usual case calls nothing in Python.
        if (0 <= i < j < network.node_count or 0 <= j < i < network.node_count) and (
            0.0 <= capacity <= most and 0.0 <= rcapacity <= most
        ):
            try:
                network.edges.packed += _pack_edge(i, j, capacity, rcapacity)
                return
            except struct.error:  # An id is a float.
                pass
        i, j = self._node(i, "i", _NO_NODE), self._node(j, "j", _NO_NODE)
        if i != j and _NO_NODE not in (i, j):
            row = (i, j, network.capacity(capacity, "capacity"), network.capacity(rcapacity, "rcapacity"))
            network.edges.rows.append(row)

    def add_edges(self, i: Array, j: Array, capacity: Array, rev_capacity: Array) -> None:
        """`add_edge` for each element of four arrays of one size. A capacity may also be one number."""
        tails, heads = self._nodes(i, "i", _NO_NODE).ravel(), self._nodes(j, "j", _NO_NODE).ravel()
        if tails.size != heads.size:
            raise InputError(f"i has {tails.size} nodes and j has {heads.size}. Give one of each an edge.")
        real = _real_edges(tails, heads)
        arcs = [
            self._network.capacities(_spread(np, to_host(values).ravel(), tails.shape, name)[real], name)
            for name, values in (("capacity", capacity), ("rev_capacity", rev_capacity))
        ]
        self._network.edges.extend(tails[real], heads[real], *arcs)

    def add_grid_edges(
        self,
        nodeids: Array,
        weights: Array = 1,
        structure: Array | None = None,
        symmetric: bool = False,
        periodic: Any = False,
    ) -> None:
        """Join each node to its neighbours at the nonzero entries of `structure`.

        An arc's capacity is its tail's weight times that entry. `symmetric` adds an equal arc back, and
        `periodic`, one bool or one an axis, wraps the grid round. The default structure has the neighbours
        along the axes: all of them, or the later half if `symmetric`.
        """
        nodes, network, symmetric = to_host(nodeids), self._network, bool(symmetric)
        offsets = (
            _axis_offsets(nodes.ndim, symmetric)
            if structure is None
            else offsets_of(network.capacities(to_host(structure), "structure"), nodes.ndim)
        )
        wraps = tuple(_spread(np, np.asarray(periodic, bool), (nodes.ndim,), "periodic").tolist())
        if any(wraps) or not network.is_whole_grid(nodes):
            nodes = self._nodes(nodes, "nodeids", _NO_NODE)
            self._add_listed_edges(nodes, weights, offsets, symmetric, wraps)
            return
        with self._backend.active():
            weights = _spread(self._backend.xp, self._on_backend(weights, "weights"), nodes.shape, "weights")
            # All are checked before any is added, so that a refused call changes nothing.
            arcs = {
                offset: network.capacities(weights[tails_of(offset)], "weights", times=factor)
                for offset, factor in offsets.items()
            }
            for offset, capacities in arcs.items():
                if capacities.size:
                    network.add_to_planes(offset, capacities, symmetric)

    def add_tedge(self, i: int, cap_source: float, cap_sink: float) -> None:
        """Add to a node's capacities from the source and to the sink. They may be negative."""
        network, most = self._network, self._plain
        if 0 <= i < network.node_count and -most < cap_source <= most and -most < cap_sink <= most:
            try:
                network.terminal_edges.packed += _pack_terminals(i, cap_source, cap_sink)
                return
            except struct.error:
                pass
        if (i := self._node(i, "i", _NO_NODE)) != _NO_NODE:
            source = network.capacity(cap_source, "cap_source", signed=True)
            network.terminal_edges.rows.append(
                (i, source, network.capacity(cap_sink, "cap_sink", signed=True))
            )

    def add_grid_tedges(self, nodeids: Array, sourcecaps: Array, sinkcaps: Array) -> None:
        """`add_tedge` for each node. The capacities broadcast to the shape of `nodeids`."""
        nodes, network = to_host(nodeids), self._network
        given = (("sourcecaps", sourcecaps), ("sinkcaps", sinkcaps))
        # A flat list of nodes says nothing of the grid's shape, which a later call may give.
        may_be_grid = nodes.ndim > 1 or network.grid_shape is not None
        if may_be_grid and network.is_whole_grid(nodes):
            with self._backend.active():
                xp = self._backend.xp
                sides = [
                    (_spread(xp, self._on_backend(caps, name), nodes.shape, name), name)
                    for name, caps in given
                ]
                network.add_to_grid_terminals(*(network.capacities(*side, signed=True) for side in sides))
            return
        nodes = self._nodes(nodes, "nodeids", _NO_NODE)
        real = nodes != _NO_NODE
        sides = [(_spread(np, to_host(caps), nodes.shape, name)[real], name) for name, caps in given]
        network.terminal_edges.extend(
            nodes[real], *(network.capacities(*side, signed=True) for side in sides)
        )

    def maxflow(self, reuse_trees: bool = False) -> Any:
        """The maximum flow of the graph as it now stands. Each call solves afresh."""
        with self._backend.active():
            value, self._sink_side = minimum_cut(self._network)
        return int(value) if self._dtype is np.int64 else float(value)

    def mark_node(self, i: int) -> None:
        """Only checks the id: no solve needs to be told what has changed."""
        self._node(i, "i", _NO_NODE)

    def mark_grid_nodes(self, nodeids: Array) -> None:
        """Only checks the ids, as `mark_node` does."""
        self._nodes(nodeids, "nodeids", _NO_NODE)

    def get_segment(self, i: int) -> int:
        """1 if the node could still reach the sink after the last solve, and otherwise 0."""
        node = self._node(i, "i", 0)
        return int(node < len(self._sink_side) and self._sink_side[node])

    def get_grid_segments(self, nodeids: Array) -> NDArray[np.bool_]:
        """`get_segment` for each node."""
        nodes, segments = to_host(nodeids), self._segments()
        if nodes.shape == self._network.grid_shape and self._network.is_whole_grid(nodes):
            return segments[: nodes.size].reshape(nodes.shape)
        return np.asarray(segments.take(self._nodes(nodes, "nodeids", 0)))

    def get_node_count(self) -> int:
        """The number of nodes, without the terminals."""
        return self._network.node_count

    def get_edge_count(self) -> int:
        """Two for each edge between nodes."""
        return 2 * self._network.edge_count

    get_node_num, get_edge_num = get_node_count, get_edge_count

    def get_nx_graph(self) -> Any:
        """A NetworkX DiGraph of the arcs with capacity left, under a maximum flow if there was a solve."""
        with self._backend.active():
            segments = self._segments().astype(int).tolist()
            return residual_digraph(self._network, segments, with_flow=len(self._sink_side) > 0)

    def _add_listed_edges(
        self, nodes: NDArray[Any], weights: Array, offsets: dict[Any, Any], symmetric: bool, wraps: Array
    ) -> None:
        network, weights = self._network, _spread(np, to_host(weights), nodes.shape, "weights")
        near, far, factors = grid_edges(nodes.shape, tuple(offsets.items()), wraps)
        tails, heads = nodes.take(near), nodes.take(far)
        if not (real := _real_edges(tails, heads)).all():
            tails, heads, near, factors = tails[real], heads[real], near[real], factors[real]
        forward = network.capacities(weights.take(near), "weights", times=factors.astype(self._dtype))
        network.edges.extend(tails, heads, forward, forward if symmetric else np.zeros_like(forward))

    def _segments(self) -> NDArray[np.bool_]:
        return np.pad(self._sink_side, (0, self._network.node_count - len(self._sink_side)))

    def _on_backend(self, values: Array, name: str) -> Array:
        return self._backend.array(as_array(values, name))

    def _node(self, node: Any, name: str, lowest: int) -> int:
        if not lowest <= node < self._network.node_count:
            raise InputError(
                f"{name} names node {node}, and the graph has {self._network.node_count}, from 0."
            )
        return int(node)

    def _nodes(self, given: Array, name: str, lowest: int) -> NDArray[np.int64]:
        nodes = to_host(given)
        if nodes.size:
            self._node(nodes.min(), name, lowest)
            self._node(nodes.max(), name, lowest)
        return nodes.astype(np.int64, copy=False)


class GraphInt(BaseGraph):
    """A graph of 64-bit integer capacities. Fractions are truncated."""

    _dtype, _plain = np.int64, HUGE - 1.0


class GraphFloat(BaseGraph):
    """A graph of 64-bit float capacities."""

    _dtype, _plain = np.float64, 1e38  # A float32 can be compared with this.


Graph: dict[type, type[BaseGraph]] = {int: GraphInt, float: GraphFloat}


@functools.cache
def _axis_offsets(ndim: int, directed: bool) -> dict[Any, int]:
    return dict.fromkeys(offsets_of(vonNeumann_structure(ndim, directed), ndim), 1)


def _real_edges(tails: NDArray[Any], heads: NDArray[Any]) -> Array:
    return (tails != heads) & (tails != _NO_NODE) & (heads != _NO_NODE)


def _spread(xp: Any, values: Array, shape: tuple[int, ...], name: str) -> Array:
    if values.shape == shape:
        return values
    if xp is np and values.ndim == 0 and math.prod(shape) < _FILLED:
        return np.full(shape, values)
    try:
        return xp.broadcast_to(values, shape)
    except ValueError:
        raise InputError(f"{name} has shape {values.shape}, which does not broadcast to {shape}.") from None

"""What a caller says about a graph file, what the file holds, and the forms in which the solvers take it."""

import unicodedata
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from gpucore.graphs import Graph
from gpucore.io.tables._spreadsheet import DecimalMark
from gpucore.runtime import InputError

GraphFormat = Literal["DIMACS", "edge list", "KONECT", "Matrix Market", "ECL", "SIF"]

_TABLE_SLOTS_AN_ID = 4  # Up to here, a table from 0 to the highest id is the fastest way to close gaps.
_SPARE_HASH_BITS = 2  # more slots leave fewer ids to search for, but take more memory
_GOLDEN_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)  # of Fibonacci hashing: 2**64 over the golden ratio
_IDS_A_STEP = 2**16  # few enough that a step's arrays stay in the cache


@dataclass(frozen=True)
class Options:
    """The arguments of `read_graph` that reach the parsers."""

    weights: bool | int | str = True
    capacities: bool = False
    header: bool | None = None
    names: bool = False
    decimal: DecimalMark | None = None


@dataclass(frozen=True, eq=False)
class TwoSides:
    """For matching: edge `k` joins `left_ids[graph.tails[k]]` to `right_ids[graph.heads[k]]`."""

    graph: Graph
    left_ids: NDArray[Any]
    right_ids: NDArray[Any]


@dataclass(frozen=True, eq=False)
class GraphFile:
    """A graph as its file lists it: edge `k` is the file's `k`th, with repeats and loops kept.

    Attributes
    ----------
    name, format : str
    tails, heads : (edges,) int32
        Vertices, numbered from 0 without gaps.
    weights : (edges,) int64 or float64, or None
        Integers whenever all of the file's weights are whole.
    ids : (vertices,) int64, or objects of type str
        What the file calls each vertex. Report `ids[vertex]` to people.
    directed : bool
        False where each edge stands for both directions.
    source, sink : int or None
        The terminals, as vertices, where the file names them.
    left_count : int or None
        Where the file numbers two sides apart (a rectangular matrix, a bipartite KONECT network): the
        size of the left side. The right side's vertices follow it, so `ids` holds some ids twice.
    notes : tuple of str
        What the reader had to guess, or found odd. Each is also logged as a warning.
    undirected_edges : (edges,) bool, or None
        In a directed file that marks some of its edges as undirected: which ones.
    """

    name: str
    format: GraphFormat
    tails: NDArray[np.int32]
    heads: NDArray[np.int32]
    weights: NDArray[Any] | None
    ids: NDArray[Any]
    directed: bool = True
    source: int | None = None
    sink: int | None = None
    left_count: int | None = None
    notes: tuple[str, ...] = ()
    undirected_edges: NDArray[np.bool_] | None = None

    @property
    def vertex_count(self) -> int:
        return len(self.ids)

    def edges(self) -> Graph:
        """Each edge once, for solvers that ignore direction."""
        return Graph(self.tails, self.heads, self.weights, self.vertex_count)

    def reversible(self) -> NDArray[np.bool_]:
        """Which edges also stand for their reverses: the undirected ones, except loops."""
        is_undirected = not self.directed if self.undirected_edges is None else self.undirected_edges
        return np.asarray((self.tails != self.heads) & is_undirected)

    def arcs(self) -> Graph:
        """The file's edges, followed by the reverses of the `reversible` ones."""
        if self.directed and self.undirected_edges is None:
            return self.edges()
        both_ways = self.reversible()
        tails = np.concatenate([self.tails, self.heads[both_ways]])
        heads = np.concatenate([self.heads, self.tails[both_ways]])
        weights = None if self.weights is None else np.concatenate([self.weights, self.weights[both_ways]])
        return Graph(tails, heads, weights, self.vertex_count)

    def sides(self) -> TwoSides:
        """Tails as the left side and heads as the right: in a matrix, rows against columns."""
        if self.left_count is not None:
            graph = Graph(self.tails, self.heads - np.int32(self.left_count), self.weights)
            return TwoSides(graph, self.ids[: self.left_count], self.ids[self.left_count :])
        arcs = self.arcs()
        if self.format == "Matrix Market":
            return TwoSides(Graph(arcs.tails, arcs.heads, arcs.weights), self.ids, self.ids)
        (lefts, tails), (rights, heads) = close_gaps(arcs.tails), close_gaps(arcs.heads)
        return TwoSides(Graph(tails, heads, arcs.weights), self.ids[lefts], self.ids[rights])

    def vertex(self, file_id: int | str) -> int:
        """The vertex that the file calls `file_id`."""
        wanted: int | str = unicodedata.normalize("NFC", str(file_id).strip())
        if self.ids.dtype != object and str(wanted).removeprefix("-").isdecimal():
            wanted = int(wanted)
        found = np.flatnonzero(self.ids == wanted)
        if len(found) == 0:
            some = ", ".join(map(str, self.ids[:3])) + (f" ... {self.ids[-1]}" if len(self.ids) > 3 else "")
            raise InputError(f"{self.name} has no vertex {file_id}. Its vertices are: {some or 'none'}.")
        if len(found) > 1:
            raise InputError(
                f"{self.name} numbers its two sides apart, so {file_id} names a vertex on each. "
                "Give the sides different ids, or match them instead."
            )
        return int(found[0])


def close_gaps(ids: NDArray[Any]) -> tuple[NDArray[np.int64], NDArray[np.int32]]:
    """The distinct `ids` in rising order, and the index of each id among them."""
    if len(ids) and ids.min() >= 0 and (highest := ids.max()) < _TABLE_SLOTS_AN_ID * len(ids):
        used = np.zeros(highest + 1, bool)
        used[ids] = True
        return np.flatnonzero(used), (np.cumsum(used, dtype=np.int32) - 1)[ids]
    distinct = np.sort(ids)
    is_new = np.ones(len(ids), bool)
    np.not_equal(distinct[1:], distinct[:-1], out=is_new[1:])
    distinct = distinct[is_new].astype(np.int64, copy=False)
    return distinct, _indices_among(distinct, ids.astype(np.int64, copy=False))


def _indices_among(distinct: NDArray[np.int64], ids: NDArray[np.int64]) -> NDArray[np.int32]:
    """As `distinct.searchsorted(ids)`, whose every step would miss the cache.

    A hash table answers for most ids. Only those that lost their slot to another are searched for.
    """
    bits = len(distinct).bit_length() + _SPARE_HASH_BITS

    def slots(values: NDArray[np.int64]) -> NDArray[np.int64]:
        return (values.view(np.uint64) * _GOLDEN_MULTIPLIER >> np.uint64(64 - bits)).view(np.int64)

    table, ranks = np.zeros(1 << bits, np.int32), np.arange(len(distinct), dtype=np.int32)
    table[slots(distinct)] = ranks
    displaced = ranks[table[slots(distinct)] != ranks]
    displaced_ids, indices = distinct[displaced], np.empty(len(ids), np.int32)
    for start in range(0, len(ids), _IDS_A_STEP):
        some = ids[start : start + _IDS_A_STEP]
        found = table.take(slots(some))
        missed = np.flatnonzero(distinct.take(found) != some)
        found[missed] = displaced[displaced_ids.searchsorted(some[missed])]
        indices[start : start + _IDS_A_STEP] = found
    return indices

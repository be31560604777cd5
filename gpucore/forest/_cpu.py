"""The CPU twin of kernels/forest/boruvka.cu: the same rounds on one worklist, in slices."""

from collections.abc import Iterator

import numpy as np

from gpucore.forest._result import Forest
from gpucore.forest._weights import light_edge_count, total_weight
from gpucore.graphs import Edges
from gpucore.runtime import Array, Monitor
from gpucore.runtime._cpu import jit

_SLICE = 1 << 22  # edges between two looks at `cancel`
_SAMPLES = 1024
_NO_EDGE = -1


def grow_forest(edges: Edges, monitor: Monitor) -> Forest:
    vertices, weights = edges.vertex_count, edges.weights
    assert weights is not None
    parents = np.arange(vertices, dtype=np.int32)
    lightest_edges = np.full(vertices, _NO_EDGE, np.int32)
    lightest_weights = np.empty(vertices, weights.dtype)
    chosen = np.zeros(len(edges), bool)
    joined = 0
    for ids in _bands(weights, light_edge_count(edges)):
        worklist = ids, edges.tails[ids], edges.heads[ids], weights[ids]
        length = len(ids)
        while length:
            kept = 0
            for start in range(0, length, _SLICE):
                monitor.report("Joining trees", joined)
                stop = min(start + _SLICE, length)
                kept = _filter_edges(*worklist, start, stop, kept, parents, lightest_edges, lightest_weights)
            joined += _join(edges.tails, edges.heads, parents, lightest_edges, chosen)
            length = kept
    ids = np.flatnonzero(chosen).astype(np.int32)
    return Forest(total_weight(weights[ids]), ids, vertices - len(ids), _number_sets(parents), "cpu")


def _bands(weights: Array, light_edges: int) -> Iterator[Array]:
    """The ids of the light edges, then those of the heavy ones."""
    if not light_edges:
        yield np.arange(len(weights), dtype=np.int32)
        return
    sample = np.sort(weights[:: max(len(weights) // _SAMPLES, 1)])
    light = weights <= sample[len(sample) * light_edges // len(weights)]
    yield np.flatnonzero(light).astype(np.int32)
    yield np.flatnonzero(~light).astype(np.int32)


@jit()
def _find_root(parents: Array, member: int) -> int:
    while parents[member] != member:
        parents[member] = parents[parents[member]]
        member = parents[member]
    return member


@jit()
def _unite(parents: Array, first: int, second: int) -> bool:
    """False if they were in one set already. A set's root is its lowest member."""
    first, second = _find_root(parents, first), _find_root(parents, second)
    parents[max(first, second)] = min(first, second)
    return bool(first != second)


@jit()
def claim_vertices(tails: Array, heads: Array, seeds: Array) -> Array:
    """Kruskal's algorithm on edges in rising order, never joining two trees that both have a seed."""
    parents = np.arange(len(seeds), dtype=np.int32)
    claims = seeds.copy()
    for edge in range(len(tails)):
        first, second = _find_root(parents, tails[edge]), _find_root(parents, heads[edge])
        if claims[first] == 0 or claims[second] == 0:
            root = min(first, second)
            parents[max(first, second)] = root
            claims[root] = claims[first] | claims[second]
    for vertex, parent in enumerate(parents):
        claims[vertex] = claims[parent]
    return claims


@jit()
def _number_sets(parents: Array) -> Array:
    """Each member's set, numbered in the order of the roots."""
    labels = np.empty(len(parents), np.int32)
    count = 0
    for member, parent in enumerate(parents):
        labels[member] = count if parent == member else labels[parent]
        count += parent == member
    return labels


@jit()
def _filter_edges(
    ids: Array,
    firsts: Array,
    seconds: Array,
    weights: Array,
    start: int,
    stop: int,
    kept: int,
    parents: Array,
    lightest_edges: Array,
    lightest_weights: Array,
) -> int:
    """Move a slice's crossing edges down to `kept`, and offer each to both of its trees."""
    for position in range(start, stop):
        first, second = _find_root(parents, firsts[position]), _find_root(parents, seconds[position])
        if first == second:
            continue
        edge, weight = ids[position], weights[position]
        ids[kept], firsts[kept], seconds[kept], weights[kept] = edge, first, second, weight
        kept += 1
        for root in (first, second):
            # Ids rise along the list, so the earlier of equal edges stays.
            if lightest_edges[root] == _NO_EDGE or weight < lightest_weights[root]:
                lightest_edges[root], lightest_weights[root] = edge, weight
    return kept


@jit()
def _join(tails: Array, heads: Array, parents: Array, lightest_edges: Array, chosen: Array) -> int:
    joined = 0
    for root, edge in enumerate(lightest_edges):
        if edge != _NO_EDGE:
            lightest_edges[root] = _NO_EDGE
            chosen[edge] = True
            joined += _unite(parents, tails[edge], heads[edge])
    return joined

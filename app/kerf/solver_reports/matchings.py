"""The largest or the cheapest matching of a graph file, in the file's own vertex ids."""

from dataclasses import dataclass
from typing import Any

import numpy as np

import gpucore
from kerf.columns import Columns


@dataclass(frozen=True)
class Pairing:
    """A largest matching has a `cover`, and a cheapest one a `cost`."""

    pairs: Columns
    left_count: int
    right_count: int
    backend: str
    cover: Columns | None = None
    cost: float | None = None


def doubt_about_sides(graph: gpucore.io.GraphFile) -> str | None:
    """What to tell someone who may not expect how this file is split into sides."""
    if graph.directed or graph.left_count is not None or graph.format == "Matrix Market":
        return None
    return gpucore.io.Message(
        f"{graph.name} is undirected, so every vertex is on both sides.",
        "To match its first column with its second, read it as directed ({}).",
        directed=True,
    )


def match_sides(
    graph: gpucore.io.GraphFile, cheapest: bool, unmatched_cost: float | None = None, **options: Any
) -> Pairing:
    if cheapest and graph.weights is None:
        raise gpucore.InputError(f"{graph.name} has no weights, so no matching is cheaper than another.")
    sides = graph.sides()
    return _cheapest(sides, unmatched_cost, options) if cheapest else _largest(sides, options)


def _largest(sides: gpucore.io.TwoSides, options: dict[str, Any]) -> Pairing:
    matching = gpucore.max_matching(sides.graph, **options)
    lefts = np.flatnonzero(matching.left_to_right >= 0)
    pairs = Columns(left=sides.left_ids[lefts], right=sides.right_ids[matching.left_to_right[lefts]])
    covered = (
        sides.left_ids[np.flatnonzero(matching.cover.left)],
        sides.right_ids[np.flatnonzero(matching.cover.right)],
    )
    cover = Columns(side=np.repeat(["left", "right"], [*map(len, covered)]), vertex=np.concatenate(covered))
    return Pairing(pairs, len(sides.left_ids), len(sides.right_ids), matching.backend, cover=cover)


def _cheapest(sides: gpucore.io.TwoSides, unmatched_cost: float | None, options: dict[str, Any]) -> Pairing:
    from scipy.sparse import coo_array

    # A matrix, unlike a Graph, has a size for each side, and vertices without an edge must be paid for too.
    shape, edges = (len(sides.left_ids), len(sides.right_ids)), sides.graph
    costs = coo_array((edges.weights, (edges.tails, edges.heads)), shape)
    matching = gpucore.min_cost_matching(costs, unmatched_cost, **options)
    lefts, rights = sides.left_ids[costs.row[matching.edges]], sides.right_ids[costs.col[matching.edges]]
    pairs = Columns(left=lefts, right=rights, cost=costs.data[matching.edges])
    return Pairing(pairs, *shape, matching.backend, cost=matching.cost)

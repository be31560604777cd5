"""Chooses among candidate pairs of objects."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpucore.graphs import Graph
from gpucore.matching.min_cost import min_cost_matching
from gpucore.runtime import Monitor


def choose_pairs(
    first: NDArray[Any],
    second: NDArray[Any],
    costs: NDArray[Any],
    unmatched_cost: float | None,
    monitor: Monitor,
) -> NDArray[np.int64]:
    """The candidates in the cheapest matching, as rising indices. Each must be better than no pair.

    Most objects have one candidate or none, and need no solver.
    """
    contested = (np.bincount(first)[first] > 1) | (np.bincount(second)[second] > 1)
    chosen = ~contested
    if contested.any():
        graph = Graph(first[contested], second[contested], costs[contested])
        matching = min_cost_matching(graph, unmatched_cost, backend="cpu", cancel=monitor.cancel)
        chosen[np.flatnonzero(contested)[matching.edges]] = True
    return np.flatnonzero(chosen)

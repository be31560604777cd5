"""The public function: each form of the problem becomes one in which every row must get a column."""

import logging
import math
from dataclasses import dataclass
from threading import Event
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from gpucore.graphs import Graph, GraphLike, arrays_of
from gpucore.matching import max_matching
from gpucore.matching.min_cost._assign import assign_rows
from gpucore.matching.min_cost._pairs import Pairs, checked_pairs
from gpucore.runtime import Array, BackendName, Monitor, ProgressCallback, use_backend


@dataclass(frozen=True, eq=False)
class MinCostMatching:
    """`size` pairs, whose costs and those of the items left over add up to `cost`.

    Attributes
    ----------
    cost : int or float
        An exact int if all costs are integers.
    left_to_right : (left,) int32
        Each left item's partner, or -1.
    edges : (size,) int64
        The chosen edges, in the order of their left items. For a dense matrix, flat indices into it.
    backend : "cpu"
        Where the costs were minimised.
    """

    cost: int | float
    size: int
    left_to_right: Array
    edges: Array
    backend: Literal["cpu"] = "cpu"


def min_cost_matching(
    costs: GraphLike | ArrayLike,
    unmatched_cost: float | None = None,
    *,
    backend: BackendName = "auto",
    progress: ProgressCallback | None = None,
    cancel: Event | None = None,
) -> MinCostMatching:
    """Pair left items with right ones, each at most once, at the least total cost.

    Shortest augmenting paths (Jonker and Volgenant, Computing 38, 1987), in O(V E log V) at worst. They run
    on the CPU; `backend` chooses where the number of pairs is found, if `unmatched_cost` is None.

    Parameters
    ----------
    costs : sparse matrix, Graph or dense (left, right) array
        Each stored entry, a zero too, is a possible pair. Costs may be negative. `inf` forbids a pair.
    unmatched_cost : number, optional
        What each item left over, on either side, costs: a pair is worth making only below twice this.
        Without it, the matching is the cheapest of those with the most pairs.

    Examples
    --------
    >>> costs = [[1, 2], [3, 20]]
    >>> min_cost_matching(costs).left_to_right.tolist()
    [1, 0]
    >>> partial = min_cost_matching(costs, unmatched_cost=1)
    >>> partial.left_to_right.tolist(), partial.cost
    ([0, -1], 3)
    """
    monitor = Monitor(progress, cancel)
    with use_backend(backend, costs, *arrays_of(costs)) as chosen:  # type: ignore[arg-type]
        if backend == "cuda":
            logging.getLogger("gpucore").warning(
                "Costs are minimised on the CPU: there is no GPU solver for that."
            )
        pairs = checked_pairs(costs, unmatched_cost)
        if pairs.unmatched_cost is None:
            taken = _cheapest_of_the_largest(pairs, chosen.name, monitor)
        else:
            taken = _cheapest_of_all(pairs, pairs.unmatched_cost, monitor)
        taken = taken[np.argsort(pairs.left[taken])]
        left_to_right = np.full(pairs.left_count, -1, np.int32)
        left_to_right[pairs.left[taken]] = pairs.right[taken]
        edges = chosen.deliver(pairs.edges[taken])
        return MinCostMatching(_total_cost(pairs, taken), len(taken), chosen.deliver(left_to_right), edges)


def _cheapest_of_the_largest(pairs: Pairs, backend: BackendName, monitor: Monitor) -> NDArray[np.int64]:
    """A matching is largest exactly when it pairs each vertex of a least cover with one outside it (König).

    So the cover's vertices, from both sides, are the rows. That needs no huge penalty for staying
    unmatched, which would drown the costs' digits.
    """
    graph = Graph(pairs.left, pairs.right, vertex_count=max(pairs.left_count, pairs.right_count))
    cover = max_matching(graph, backend=backend, progress=monitor.progress, cancel=monitor.cancel).cover
    left_in_cover, right_in_cover = cover.left[pairs.left], cover.right[pairs.right]
    usable = np.flatnonzero(left_in_cover != right_in_cover)
    left, right = pairs.left[usable], pairs.right[usable] + np.int64(pairs.left_count)
    rows, columns = np.where(left_in_cover[usable], (left, right), (right, left))
    return usable[assign_rows(rows, columns, pairs.costs[usable], monitor)]


def _cheapest_of_all(pairs: Pairs, unmatched_cost: float, monitor: Monitor) -> NDArray[np.int64]:
    """Each row gets a column of its own for staying single, which leaves a right item single too."""
    usable = np.flatnonzero(pairs.costs < 2 * unmatched_cost)
    singles = np.unique(pairs.left[usable])
    rows = np.concatenate([pairs.left[usable], singles])
    columns = np.concatenate([pairs.right[usable], singles + np.int64(pairs.right_count)])
    costs = np.concatenate(
        [pairs.costs[usable], np.full(len(singles), 2 * unmatched_cost, pairs.costs.dtype)]
    )
    taken = assign_rows(rows, columns, costs, monitor)
    return usable[taken[taken < len(usable)]]


def _total_cost(pairs: Pairs, taken: NDArray[np.int64]) -> int | float:
    left_over = pairs.left_count + pairs.right_count - 2 * len(taken)
    terms = [*pairs.costs[taken].tolist(), left_over * (pairs.unmatched_cost or 0)]
    total: int | float = math.fsum(terms) if pairs.costs.dtype.kind == "f" else sum(terms)
    return total

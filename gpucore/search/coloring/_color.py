"""`color_graph` and its result."""

from dataclasses import dataclass
from threading import Event
from typing import Literal

import numpy as np

from gpucore.graphs import GraphLike, arrays_of, as_edges
from gpucore.runtime import Array, Backend, BackendName, ProgressCallback, use_backend
from gpucore.search._backtrack import Search
from gpucore.search._monitor import SearchMonitor
from gpucore.search._options import SearchOptions
from gpucore.search._result import SearchPlan, SearchStats


@dataclass(frozen=True, eq=False)
class Coloring:
    """A colour for each vertex, such that no edge joins two of the same.

    Attributes
    ----------
    count
        How many colours are used.
    colors
        From 0 to `count` - 1.
    proven
        Whether no colouring has fewer.
    lower_bound
        None has fewer than this. It is `count` if `proven`.
    plan
        That of the last tree search, or None if none was run.
    stats
        Of all the tree searches together.
    """

    count: int
    colors: Array
    proven: bool
    lower_bound: int
    plan: SearchPlan | None
    stats: SearchStats
    backend: Literal["cuda", "cpu"]


def color_graph(
    graph: GraphLike,
    *,
    time_limit: float | None = 30.0,
    options: SearchOptions | None = None,
    backend: BackendName = "auto",
    progress: ProgressCallback | None = None,
    cancel: Event | None = None,
) -> Coloring:
    """Colour the vertices with as few colours as possible, so that neighbours differ.

    DSATUR (Brélaz, 1979) gives a first colouring and a clique a lower bound. Colours are then taken away one
    at a time: by tabu search (Hertz and de Werra, 1987) on the CPU, and where that fails by an exact search
    on `backend`, for parts of up to 256 vertices.

    Parameters
    ----------
    graph
        A `Graph`, or a square sparse matrix whose stored entries are edges. Directions, weights and edges
        from a vertex to itself are ignored.
    time_limit
        Seconds, without compiling, or None. At the limit, or once `cancel` is set, the best colouring so far
        is returned with `proven=False`.

    Examples
    --------
    >>> from gpucore import Graph
    >>> pentagon = color_graph(Graph([0, 1, 2, 3, 4], [1, 2, 3, 4, 0]), backend="cpu")
    >>> pentagon.count, pentagon.proven
    (3, True)
    """
    monitor = SearchMonitor(time_limit, progress, cancel)
    with monitor.paused():  # These imports compile, the first time.
        from gpucore.search.coloring._adjacency import Adjacency
        from gpucore.search.coloring._cpu.greedy import dsatur, greedy_clique
        from gpucore.search.coloring._reducer import Reducer

    with use_backend(backend, *arrays_of(graph)) as chosen:
        search, edges = Search(chosen, options, monitor), as_edges(graph, Backend(None))
        whole = Adjacency.from_edges(edges.tails, edges.heads, edges.vertex_count)
        order = whole.by_falling_degree()
        colors = dsatur(whole.starts, whole.neighbours, order)
        count = int(colors.max(initial=-1)) + 1
        # DSATUR needs a third colour only where there is an odd cycle.
        bound = max(len(greedy_clique(whole.starts, whole.neighbours, order)), min(count, 3))
        reducer = Reducer(whole, search)
        while count > bound and (fewer := reducer.recolor(colors, count - 1)) is not None:
            used, colors = np.unique(fewer, return_inverse=True)
            count = len(used)
        bound = count if reducer.is_impossible else bound
        delivered = chosen.deliver(colors.astype(np.int32))
        return Coloring(count, delivered, count == bound, bound, reducer.plan, reducer.stats, chosen.name)

"""Takes a colour away from a colouring, or proves that none can be spared."""

import numpy as np

from gpucore.search._backtrack import Search
from gpucore.search._result import SearchPlan, SearchResult, SearchStats
from gpucore.search.coloring._adjacency import Adjacency, Ints
from gpucore.search.coloring._cpu.greedy import color_in_order, greedy_clique, peel
from gpucore.search.coloring._cpu.tabu import remove_conflicts
from gpucore.search.coloring._problem import (
    MOST_COLORS,
    MOST_VERTICES,
    SMALLEST_BUILD,
    coloring_problem,
    colors_on,
)

# Local search runs in slices of some tens of milliseconds: a few before the tree search, which may prove it
# hopeless, and more where the graph is too large for that.
_WORK_PER_SLICE = 5_000_000
_FIRST_SLICES, _LAST_SLICES = 4, 60
_NEIGHBOURHOOD_SECONDS = 1.0


class Reducer:
    """After a failure, `is_impossible` says whether that is proven."""

    def __init__(self, graph: Adjacency, search: Search) -> None:
        self._graph, self._search, self._monitor = graph, search, search.monitor
        self.is_impossible = False
        self.plan: SearchPlan | None = None
        self.stats = SearchStats()

    def recolor(self, colors: Ints, count: int) -> Ints | None:
        """A colouring with `count` colours, starting from one with more.

        A vertex with fewer than `count` neighbours always finds a colour, so such vertices are peeled off
        and coloured last. What is left falls into components, each a problem of its own.
        """
        graph, colors = self._graph, colors.copy()
        peeled = peel(graph.starts, graph.neighbours, count)
        core = np.delete(np.arange(len(graph)), peeled)
        for vertices, component in graph.among(core).components_with(colors[core] >= count):
            found = self._color_component(component, colors[core[vertices]], count)
            if found is None:
                return None
            colors[core[vertices]] = found
        colors[peeled] = -1
        color_in_order(graph.starts, graph.neighbours, peeled[::-1].copy(), colors)
        return colors

    def _color_component(self, graph: Adjacency, colors: Ints, count: int) -> Ints | None:
        conflicted = int(colors.argmax())
        colors %= count
        if self._search_locally(graph, colors, count, range(_FIRST_SLICES)):
            return colors
        if count <= MOST_COLORS and len(graph) <= MOST_VERTICES:
            found = self._search_tree(graph, count)
            return None if found is None or found.path is None else colors_on(found.path, len(graph))
        if count < SMALLEST_BUILD:
            # What forces a colour on a large graph is often small, such as a wheel with an odd rim.
            with self._monitor.at_most(_NEIGHBOURHOOD_SECONDS):
                self._search_tree(graph.around(conflicted, SMALLEST_BUILD), count)
        if not self.is_impossible and self._search_locally(
            graph, colors, count, range(_FIRST_SLICES, _LAST_SLICES)
        ):
            return colors
        return None

    def _search_locally(self, graph: Adjacency, colors: Ints, count: int, slices: range) -> bool:
        for number in slices:
            if self._monitor.must_stop():
                return False
            self._monitor.report(f"Trying {count} colours", number)
            if remove_conflicts(graph.starts, graph.neighbours, colors, count, number, _WORK_PER_SLICE) == 0:
                return True
        return False

    def _search_tree(self, graph: Adjacency, count: int) -> SearchResult | None:
        clique = greedy_clique(graph.starts, graph.neighbours, graph.by_falling_degree())
        self.is_impossible = len(clique) > count
        if self.is_impossible or self._monitor.must_stop():
            return None
        found = self._search.run(coloring_problem(graph, count, clique))
        self.is_impossible = found.proven and found.path is None
        self.plan, self.stats = found.plan or self.plan, self.stats + found.stats
        return found

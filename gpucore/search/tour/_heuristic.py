"""A short tour, without proof: nearest neighbour or a patched assignment, then iterated local search."""

import numpy as np
from numpy.typing import NDArray

from gpucore.search._monitor import SearchMonitor
from gpucore.search.tour._assignment import Assignment
from gpucore.search.tour._costs import Costs
from gpucore.search.tour._cpu.local_search import kick_and_descend

_NEIGHBOURS = 12  # that a move may join a city to
_KICKS_PER_SLICE = 1000  # some tens of milliseconds


class Heuristic:
    """`best` is the best tour so far. It starts at any city."""

    def __init__(self, costs: Costs, assignment: Assignment | None) -> None:
        self._costs = costs
        # Subtracting the duals changes all tours alike, and makes the lists of neighbours more useful.
        self._matrix = costs.matrix if assignment is None else costs.matrix - assignment.prices
        self._neighbours = _nearest(self._matrix, min(_NEIGHBOURS, len(costs) - 1))
        self._current = (
            _nearest_neighbour_tour(self._matrix) if assignment is None else assignment.patched(costs)
        )
        self._kicks = 0
        self.best = self._current.copy()
        self._run(0)

    def improve(
        self, kicks_per_city: int, good_enough: int, monitor: SearchMonitor, share_of_time: float
    ) -> None:
        kicks = kicks_per_city * len(self._costs)
        for done in range(0, kicks, _KICKS_PER_SLICE):
            if self._costs.of(self.best) <= good_enough or monitor.must_stop(share_of_time):
                return
            monitor.report("Shortening the tour", done, kicks)
            self._run(min(_KICKS_PER_SLICE, kicks - done))

    def _run(self, kicks: int) -> None:
        symmetric = self._costs.symmetric
        kick_and_descend(
            self._matrix, self._neighbours, symmetric, self._current, self.best, self._kicks, kicks
        )
        self._kicks += kicks


def _nearest(matrix: NDArray[np.int64], count: int) -> NDArray[np.int64]:
    neighbours = np.empty((len(matrix), count), np.int64)
    for city, row in enumerate(matrix):
        near = np.argpartition(row, count)[: count + 1]
        near = near[near != city]
        neighbours[city] = near[np.argsort(row[near], kind="stable")[:count]]
    return neighbours


def _nearest_neighbour_tour(matrix: NDArray[np.int64]) -> NDArray[np.int64]:
    tour = np.arange(len(matrix), dtype=np.int64)
    for place in range(1, len(tour)):
        nearest = place + matrix[tour[place - 1], tour[place:]].argmin()
        tour[place], tour[nearest] = tour[nearest], tour[place]
    return tour

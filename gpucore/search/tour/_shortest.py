"""`shortest_tour` and its result."""

import math
from dataclasses import dataclass, field, replace
from itertools import permutations
from threading import Event
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from gpucore.runtime import Array, BackendName, InputError, ProgressCallback, use_backend
from gpucore.search._backtrack import Search
from gpucore.search._monitor import SearchMonitor
from gpucore.search._options import SearchOptions
from gpucore.search._result import SearchPlan, SearchStats
from gpucore.search.tour._costs import Costs, as_costs, checked_distances
from gpucore.search.tour._huge import with_huge_legs_fixed, with_smaller_stand_ins

# Kicks (random changes that the local search then repairs) for each city, and the share of the time
# limit by which each step ends.
_FIRST_KICKS, _FIRST_SHARE = 20, 0.2
_BOUND_SHARE = 0.6
_KICKS_BEFORE_SEARCH, _SHARE_BEFORE_SEARCH = 500, 0.7
_KICKS_WITHOUT_SEARCH = 1000
_FEWEST_TO_KICK = 5
_FEWEST_STEPS = 1000  # A leg of fewer units of cost than this has lost its digits to rounding.


@dataclass(frozen=True, eq=False)
class Tour:
    """A route through all cities.

    Attributes
    ----------
    length
        An int if the distances are of an integer type.
    order
        The cities as visited, each once. A closed tour starts at city 0.
    proven
        Whether no route is shorter.
    lower_bound
        No route is shorter than this. It is `length` if `proven`.
    plan
        That of the tree search, or None if none was run.
    """

    length: int | float
    order: Array
    proven: bool
    lower_bound: int | float
    plan: SearchPlan | None
    stats: SearchStats
    backend: Literal["cuda", "cpu"]

    @property
    def gap(self) -> float:
        """The share of `length` that a better route could save at most."""
        excess = self.length - self.lower_bound
        return excess / max(abs(self.length), abs(self.lower_bound)) if excess else 0.0


@dataclass(frozen=True)
class _Answer:
    tour: NDArray[Any]
    bound: int
    proven: bool
    plan: SearchPlan | None = None
    stats: SearchStats = field(default_factory=SearchStats)


def shortest_tour(
    distances: Array,
    *,
    closed: bool = True,
    time_limit: float | None = 30.0,
    options: SearchOptions | None = None,
    backend: BackendName = "auto",
    progress: ProgressCallback | None = None,
    cancel: Event | None = None,
) -> Tour:
    """Find the shortest route that visits every city once.

    Local search finds a short tour, and Held and Karp's penalties bound the length from below; both run on
    the CPU. If a gap remains and there are at most 128 cities, branch and bound closes it on `backend`.
    Whole distances are handled exactly, up to 2^56 / n. Otherwise `proven` allows for one part in 10^9.
    A huge distance such as 1e30 does not round the others away, even where the route must take it.

    Parameters
    ----------
    distances
        Shape (n, n): `distances[i, j]` leads from city i to city j, and need not equal `distances[j, i]`. inf
        means that there is no way. The diagonal is ignored.
    closed
        False for an open path, which may start and end anywhere.
    time_limit
        Seconds, without compiling, or None. At the limit, or once `cancel` is set, the best route so far is
        returned with `proven=False`.

    Examples
    --------
    >>> tour = shortest_tour([[0, 1, 9, 4], [9, 0, 9, 2], [3, 9, 0, 9], [9, 9, 1, 0]], backend="cpu")
    >>> tour.length, tour.order.tolist(), tour.proven
    (7, [0, 1, 3, 2], True)
    """
    with use_backend(backend, distances) as chosen:
        search = Search(chosen, options, SearchMonitor(time_limit, progress, cancel))
        matrix = checked_distances(distances)
        if len(matrix) < 2:
            order = chosen.deliver(np.arange(len(matrix)))
            return Tour(0, order, True, 0, None, SearchStats(), chosen.name)
        tour = _route(matrix, closed, search)
        if math.isinf(tour.length):
            verdict = "There is no route" if tour.proven else "No route was found in time"
            raise InputError(f"{verdict} that visits every city and has a finite length.")
        return replace(tour, order=chosen.deliver(tour.order))


def _route(matrix: NDArray[Any], closed: bool, search: Search) -> Tour:
    """Solves once, and again with a narrower range of distances if rounding has hidden the small ones."""
    costs = as_costs(matrix, closed)
    if not costs.is_whole and (shrunk := with_smaller_stand_ins(matrix)) is not None:
        return _restored(_route(shrunk, closed, search), matrix, shrunk, closed)
    answer = _solve(costs, search)
    order = np.roll(answer.tour, -answer.tour.argmin()).astype(np.int64)
    order = order if closed else order[1:] - 1
    legs, length = _measure(matrix, order, closed)
    if math.isinf(length):
        return Tour(length, order, answer.proven, length, answer.plan, answer.stats, search.backend.name)
    excess = sum(leg - costs.shortest for leg in legs)
    if answer.proven and excess > 0 and costs.is_too_coarse_for(costs.of(answer.tour)):
        # No better route has an arc this long, and without the longer ones the rest are rounded finely.
        ceiling = np.array(costs.shortest + 2 * excess)
        ceiling = ceiling if matrix.dtype.kind == "f" else ceiling.astype(matrix.dtype)
        return _route(np.minimum(matrix, ceiling), closed, search)
    proven = answer.proven
    if not costs.is_whole and any(0 < abs(leg) * costs.scale < _FEWEST_STEPS for leg in legs):
        fixed = with_huge_legs_fixed(matrix, order[: len(legs)], np.roll(order, -1)[: len(legs)])
        finer = _route(fixed, closed, search)
        proven, (finer_legs, finer_length) = proven and finer.proven, _measure(matrix, finer.order, closed)
        if math.fsum([*finer_legs, *(-leg for leg in legs)]) < 0:
            order, length = finer.order, finer_length
    bound = length if proven else min(length, costs.as_length(answer.bound, len(legs)))
    return Tour(length, order, proven, bound, answer.plan, answer.stats, search.backend.name)


def _measure(matrix: NDArray[Any], order: NDArray[Any], closed: bool) -> tuple[list[Any], int | float]:
    """A route's legs, and its length."""
    legs = matrix[order, np.roll(order, -1)][: None if closed else -1].tolist()
    length = sum(legs)
    return legs, math.fsum(legs) if isinstance(length, float) and math.isfinite(length) else length


def _restored(tour: Tour, matrix: NDArray[Any], shrunk: NDArray[Any], closed: bool) -> Tour:
    """`tour` was found under `shrunk`. Returns it with its length and bound under `matrix`."""
    legs, length = _measure(matrix, tour.order, closed)
    unchanged = (shrunk == matrix) & np.isfinite(matrix) & ~np.eye(len(matrix), dtype=bool)
    gap, lowest = tour.length - tour.lower_bound, matrix[np.isfinite(matrix)].min().item()
    # Within so small a gap, a better route can differ only in the distances that were left as they were.
    if gap <= len(matrix) * abs(shrunk[unchanged]).max():
        return replace(tour, length=length, lower_bound=length - gap if gap else length)
    return replace(tour, length=length, lower_bound=tour.lower_bound if lowest >= 0 else len(legs) * lowest)


def _solve(costs: Costs, search: Search) -> _Answer:
    monitor = search.monitor
    if len(costs) < _FEWEST_TO_KICK:
        tour = min(map(np.array, permutations(range(len(costs)))), key=costs.of)
        return _Answer(tour, costs.of(tour), proven=True)
    with monitor.paused():  # These imports compile, the first time.
        from gpucore.search.tour._assignment import Assignment
        from gpucore.search.tour._bound import held_karp
        from gpucore.search.tour._heuristic import Heuristic
        from gpucore.search.tour._problem import MOST_CITIES, shorter_tour_problem

    assignment = None if costs.symmetric else Assignment.of(costs)
    floor = 0 if assignment is None else assignment.bound
    heuristic = Heuristic(costs, assignment)
    heuristic.improve(_FIRST_KICKS, floor, monitor, _FIRST_SHARE)
    penalties = np.zeros(len(costs), np.int64) if assignment is None else assignment.penalties(costs)
    bound = held_karp(costs, penalties, costs.of(heuristic.best), monitor, _BOUND_SHARE)
    if bound.tour is not None:
        return _Answer(bound.tour, bound.value, proven=True)
    floor = max(floor, bound.value)
    good_enough = floor + costs.least_gain(costs.of(heuristic.best)) - 1
    can_search = len(costs) <= MOST_CITIES
    if can_search:
        heuristic.improve(_KICKS_BEFORE_SEARCH, good_enough, monitor, _SHARE_BEFORE_SEARCH)
    else:
        heuristic.improve(_KICKS_WITHOUT_SEARCH, good_enough, monitor, 1.0)
    tour, cost = heuristic.best, costs.of(heuristic.best)
    if cost <= good_enough or not can_search or monitor.must_stop():
        return _Answer(tour, floor, proven=cost <= good_enough)

    found = search.run(shorter_tour_problem(costs, bound, cost))
    tour = tour if found.path is None else found.path[: len(costs)]
    return _Answer(tour, floor, found.proven, found.plan, found.stats)

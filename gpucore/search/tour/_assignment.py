"""The cheapest way to give each city a successor. For asymmetric costs it is close to a tour: it gives a
lower bound, a start for the penalties, and by Karp's patching (1979) a first tour."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import linear_sum_assignment

from gpucore.search.tour._costs import Costs

_MOST_SWEEPS = 50  # Prices that have not quite settled are only a poorer start.


@dataclass(frozen=True)
class Assignment:
    """`prices` are the duals of entering each city. With them subtracted, each successor is the nearest."""

    bound: int
    successors: NDArray[np.int64]
    prices: NDArray[np.int64]

    @classmethod
    def of(cls, costs: Costs) -> "Assignment":
        # SciPy works in doubles, so the costs are rounded down to where those are exact.
        shift = max(0, costs.forbidden.bit_length() + len(costs).bit_length() - 52)
        rounded = (costs.matrix >> shift).astype(np.float64)
        np.fill_diagonal(rounded, np.inf)
        cities, successors = linear_sum_assignment(rounded)
        chosen = rounded[cities, successors]
        prices = np.zeros(len(costs))
        for _ in range(_MOST_SWEEPS):
            prices, before = (rounded + (prices[successors] - chosen)[:, None]).min(axis=0), prices
            if np.array_equal(prices, before):
                break
        return cls(int(chosen.sum()) << shift, successors, prices.astype(np.int64) << shift)

    def penalties(self, costs: Costs) -> NDArray[np.int64]:
        """Those at which Held and Karp's bound is at least this one."""
        return self.prices[self.successors] - costs.matrix[np.arange(len(costs)), self.successors]

    def patched(self, costs: Costs) -> NDArray[np.int64]:
        """A tour: each cycle is joined to the largest by the cheapest exchange of two successors."""
        matrix, successors = costs.matrix, self.successors.copy()
        joined, *others = sorted(cycles_of(successors), key=len, reverse=True)
        for cycle in others:
            inner, outer = joined[:, None], cycle[None, :]
            added = matrix[inner, successors[outer]] + matrix[outer, successors[inner]]
            added -= matrix[inner, successors[inner]] + matrix[outer, successors[outer]]
            first, second = np.unravel_index(added.argmin(), added.shape)
            pair = np.array([joined[first], cycle[second]])
            successors[pair] = successors[pair[::-1]]
            joined = np.concatenate([joined, cycle])
        return cycles_of(successors)[0]


def cycles_of(permutation: NDArray[np.int64]) -> list[NDArray[np.int64]]:
    following, cycles = dict(enumerate(permutation.tolist())), []
    for city in range(len(permutation)):
        cycle = []
        while city in following:
            cycle.append(city)
            city = following.pop(city)
        if cycle:
            cycles.append(np.array(cycle, np.int64))
    return cycles

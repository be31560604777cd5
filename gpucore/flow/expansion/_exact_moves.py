"""Expansion moves for costs that no single scale can hold. kernels/expansion/move.cu explains the network."""

import math
import sys
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpucore.flow.expansion._problem import Problem
from gpucore.flow.grid._exact import Subgrid, exact_cut
from gpucore.graphs._grid import arc_ends
from gpucore.runtime import Array, InputError, Monitor, to_host


class ExactMoves:
    """Builds each move on the host, and leaves its terminals as sums that are never rounded."""

    def __init__(self, problem: Problem, labels: Array) -> None:
        self.problem, self.labels = problem, labels
        costs, weights = (to_host(array).astype(np.float64) for array in (problem.costs, problem.weights))
        # An infinite edge outweighs all finite costs together, and a forbidden label all edges.
        count = 4 * (weights.size + problem.cells)
        label_bits = math.frexp(dearest_label)[1] if (dearest_label := problem.label_costs.max()) > 1 else 0
        bits = max(math.frexp(problem.largest_cost)[1], math.frexp(problem.largest_weight)[1] + label_bits)
        has_infinite = problem.has_hard_edges or problem.has_forbidden_labels
        shift = min(0, sys.float_info.max_exp - bits - 2 * count.bit_length() * has_infinite)
        self._costs, self._weights = np.ldexp(costs, shift), np.ldexp(weights, shift)
        if (np.ldexp(self._costs, -shift) != costs).any() or (
            np.ldexp(self._weights, -shift) != weights
        ).any():
            raise InputError(
                "The costs span more than floats can: the largest must be scaled down to be summed, and the "
                "smallest would then be lost. Write inf for the largest, or 0 for the smallest."
            )
        self._hard_edge = math.ldexp(count, bits + shift) if has_infinite else math.inf
        self._costs = np.minimum(self._costs, self._hard_edge * count)

    def expand(self, alpha: int, monitor: Monitor) -> bool:
        """As `Moves.expand`."""
        problem, cells, labels = self.problem, np.arange(self.problem.cells), to_host(self.labels)
        grid = labels.reshape(problem.tall_shape)
        arcs = np.zeros((problem.neighbours, *grid.shape))
        terms = np.zeros((2 + 3 * len(self._weights), *grid.shape))
        terms[-1].flat, terms[-2].flat = self._costs[alpha], -self._costs[labels, cells]
        for plane, weights in enumerate(self._weights.reshape(-1, *grid.shape)):
            tails, heads = arc_ends(2 * plane, problem.neighbours)
            share, both_keep, *pair = self._split(weights[tails], grid[tails], grid[heads], alpha)
            terms[3 * plane][tails], terms[3 * plane + 1][heads] = -share, share
            terms[3 * plane + 2][heads] = -both_keep
            arcs[2 * plane][tails], arcs[2 * plane + 1][heads] = pair
        flat = (array.reshape(len(array), -1) for array in (arcs, terms))
        subgrid = Subgrid(np.unravel_index(cells, grid.shape), *flat)
        keeps = exact_cut(problem.backend, subgrid, monitor, verify=False)
        self.labels = problem.backend.array(np.where(keeps, labels, np.int32(alpha)))
        return not keeps.all()

    def _split(self, weights: Array, tails: Array, heads: Array, alpha: int) -> tuple[Array, ...]:
        """For edges with these labels: the tail's share of each cost, that cost, and the two arcs."""
        both_keep, head_switches, tail_switches = (
            self._edge_costs(weights, *pair) for pair in ((tails, heads), (tails, alpha), (alpha, heads))
        )
        share = np.minimum(both_keep, head_switches)
        # Arcs that are rounded up never promise a gain that is not there, so the energy cannot rise.
        heads_share = -_difference_rounded_up(share, both_keep)
        backward = np.maximum(_difference_rounded_up(tail_switches, heads_share), 0)
        return share, both_keep, _difference_rounded_up(head_switches, share), backward

    def _edge_costs(self, weights: NDArray[Any], first: Any, second: Any) -> NDArray[np.float64]:
        label_costs = self.problem.label_costs[first, second]
        costs: NDArray[np.float64] = np.where(label_costs > 0, weights, 0) * label_costs
        return np.minimum(costs, self._hard_edge)


def _difference_rounded_up(first: NDArray[Any], second: NDArray[Any]) -> Array:
    """Of numbers from 0. Subtracting the result from the larger is exact, and so shows the rounding."""
    difference = first - second
    is_low = np.where(first >= second, first - difference > second, second + difference < first)
    return np.where(is_low, np.nextafter(difference, np.inf), difference)

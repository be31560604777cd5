"""The twin of kernels/expansion/move.cu, which explains the network. Both round alike."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpucore.flow.expansion._moves import Moves
from gpucore.flow.expansion._precision import Quantization
from gpucore.flow.expansion._problem import Problem
from gpucore.graphs._grid import NEIGHBOURHOODS
from gpucore.runtime import Array
from gpucore.runtime._cpu import jit

_BYTES_FOR_FLOWS = 2**30  # more keeps more labels warm on large images


class CpuMoves(Moves):
    def __init__(self, problem: Problem, labels: Array, rounding: Quantization) -> None:
        super().__init__(problem, labels, rounding, _BYTES_FOR_FLOWS)
        self._label_costs = problem.label_costs * rounding.scale
        strides = [math.prod(problem.tall_shape[axis + 1 :]) for axis in range(len(problem.tall_shape))]
        self._steps = np.array(NEIGHBOURHOODS[problem.neighbours][::2]) @ strides

    def _write_network(self, alpha: int, shares: Array | None, residuals: Array, terminals: Array) -> None:
        problem, rounding, flat = self.problem, self._rounding, terminals.ravel()
        limit = float(rounding.terminal_limit)
        _write_switching_costs(
            problem.costs, self.labels, alpha, rounding.scale, limit, rounding.margin, flat
        )
        shares = np.empty((0, 0), rounding.dtype) if shares is None else shares
        arcs = residuals.reshape(len(residuals), -1)
        _split_edges(self._weights, self._label_costs, self._steps, self.labels, alpha, shares, arcs, flat)

    def _apply_cut(self, alpha: int, shares: Array | None, residuals: Array, keeps: Array) -> bool:
        if shares is not None:
            arcs = residuals.reshape(len(residuals), -1)
            _keep_shares(self._weights, self._label_costs, self.labels, alpha, arcs, shares)
        self.labels[~keeps.ravel()] = alpha
        return not keeps.all()


@jit()
def _write_switching_costs(
    costs: NDArray[Any],
    labels: NDArray[np.int32],
    alpha: int,
    scale: float,
    limit: float,
    margin: int,
    terminals: NDArray[Any],
) -> None:
    for cell in range(len(labels)):
        rise = (np.float64(costs[alpha, cell]) - np.float64(costs[labels[cell], cell])) * scale
        # Between two forbidden labels the rise is NaN, and the cell stays.
        terminals[cell] = np.int64(np.rint(max(rise, -limit) if rise < limit else limit)) + margin


@jit()
def _split_edges(
    weights: NDArray[Any],
    label_costs: NDArray[np.float64],
    steps: NDArray[np.int64],
    labels: NDArray[np.int32],
    alpha: int,
    shares: NDArray[Any],
    residuals: NDArray[Any],
    terminals: NDArray[Any],
) -> None:
    for tail in range(len(labels)):
        for plane in range(len(weights)):
            weight, head = weights[plane, tail], tail + steps[plane]
            if weight == 0:
                continue
            both_keep = int(np.rint(weight * label_costs[labels[tail], labels[head]]))
            most = int(np.rint(weight * label_costs[labels[tail], alpha]))
            least = both_keep - int(np.rint(weight * label_costs[alpha, labels[head]]))
            share = max(min(shares[plane, tail] if len(shares) else both_keep // 2, most), least)
            residuals[2 * plane, tail] = max(most - share, 0)
            residuals[2 * plane + 1, head] = share - least
            terminals[tail] -= share
            terminals[head] -= both_keep - share


@jit()
def _keep_shares(
    weights: NDArray[Any],
    label_costs: NDArray[np.float64],
    labels: NDArray[np.int32],
    alpha: int,
    residuals: NDArray[Any],
    shares: NDArray[Any],
) -> None:
    for cell in range(len(labels)):
        for plane in range(len(weights)):
            most = int(np.rint(weights[plane, cell] * label_costs[labels[cell], alpha]))
            shares[plane, cell] = most - residuals[2 * plane, cell]

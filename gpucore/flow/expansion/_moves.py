"""One expansion move after another, on either backend."""

from abc import ABC, abstractmethod

import numpy as np

from gpucore.flow.expansion._precision import Quantization
from gpucore.flow.expansion._problem import Problem
from gpucore.flow.grid._backends import make_engine
from gpucore.runtime import Array, Monitor


class Moves(ABC):
    """Holds the labels, and each label's last flow for as many labels as `spare_bytes` allows.

    A flow is kept as the share of each edge's cost that its tail bears (see kernels/expansion/move.cu).
    It changes only the speed: the cut of a move is unique.
    """

    def __init__(self, problem: Problem, labels: Array, rounding: Quantization, spare_bytes: int) -> None:
        self.problem, self.labels, self._rounding = problem, labels, rounding
        self._weights = problem.weights
        if rounding.weight_cap is not None:
            self._weights = problem.backend.xp.minimum(self._weights.astype(np.float64), rounding.weight_cap)
        self._warm_labels = spare_bytes // (problem.weights.size * np.dtype(rounding.dtype).itemsize)
        self._shares: dict[int, Array] = {}

    def expand(self, alpha: int, monitor: Monitor) -> bool:
        """Give `alpha` to the smallest set of cells that lowers the energy most. False if that is none."""
        problem, xp, dtype = self.problem, self.problem.backend.xp, self._rounding.dtype
        engine = make_engine(problem.backend, problem.tall_shape, problem.neighbours, dtype)
        terminals = xp.empty(problem.tall_shape, dtype)
        self._write_network(alpha, self._shares.get(alpha), engine.residuals, terminals)
        engine.set_terminals(tuple(slice(0, size) for size in problem.tall_shape), terminals)
        keeps = engine.solve(monitor)
        if alpha < self._warm_labels and alpha not in self._shares:
            self._shares[alpha] = xp.empty(problem.weights.shape, dtype)
        return self._apply_cut(alpha, self._shares.get(alpha), engine.residuals, keeps)

    @abstractmethod
    def _write_network(self, alpha: int, shares: Array | None, residuals: Array, terminals: Array) -> None:
        """Fill `residuals` and `terminals`, starting from `shares` if there are any."""

    @abstractmethod
    def _apply_cut(self, alpha: int, shares: Array | None, residuals: Array, keeps: Array) -> bool:
        """Store the flow in `shares`, and relabel. Whether any label changed."""

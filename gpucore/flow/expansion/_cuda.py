"""Drives kernels/expansion/move.cu."""

from functools import partial

import numpy as np

from gpucore.flow.expansion._moves import Moves
from gpucore.flow.expansion._precision import Quantization
from gpucore.flow.expansion._problem import Problem
from gpucore.flow.grid._cuda import working_bytes
from gpucore.runtime import Array, Device, KernelSource, c_type


class CudaMoves(Moves):
    def __init__(self, device: Device, problem: Problem, labels: Array, rounding: Quantization) -> None:
        engine_bytes = working_bytes(problem.tall_shape, problem.neighbours, rounding.dtype)
        super().__init__(problem, labels, rounding, (device.free_bytes() - engine_bytes) // 2)
        source = KernelSource.at(
            "expansion/move.cu",
            NEIGHBOURS=problem.neighbours,
            CAPACITY=c_type(rounding.dtype),
            COST=c_type(problem.costs.dtype),
            WEIGHT=c_type(self._weights.dtype),
        )
        self._kernel = partial(device.kernel, source)
        self._changed = device.xp.empty(1, np.int32)
        self._problem = (
            problem.costs,
            device.adopt(problem.label_costs * rounding.scale),
            self._weights,
            *map(np.int64, (problem.cells, *problem.tall_shape[-2:], len(problem.costs))),
            *map(np.float64, (rounding.scale, rounding.terminal_limit)),
            np.int64(rounding.margin),
        )

    def _write_network(self, alpha: int, shares: Array | None, residuals: Array, terminals: Array) -> None:
        self._launch("write_network", alpha, shares, residuals, terminals)

    def _apply_cut(self, alpha: int, shares: Array | None, residuals: Array, keeps: Array) -> bool:
        self._changed.fill(0)
        self._launch("apply_cut", alpha, shares, residuals, keeps, self._changed)
        return bool(self._changed.get()[0])  # The host waits here.

    def _launch(self, name: str, alpha: int, shares: Array | None, residuals: Array, *others: Array) -> None:
        move = (self.labels, shares, residuals, np.int32(alpha), np.int32(shares is not None))
        self._kernel(name).launch_over(self.problem.cells, self._problem, move, *others)

"""Makes the engine of a backend, whose code is imported only when it is needed."""

import math

import numpy as np

from gpucore.flow.grid._engine import GridEngine, check_cell_count
from gpucore.runtime import Backend


def check_size(
    backend: Backend, shape: tuple[int, ...], neighbours: int, dtype: type[np.integer], extra_per_cell: int
) -> None:
    """Refuse a grid whose engine, with the caller's `extra_per_cell` bytes, would not fit."""
    check_cell_count(math.prod(shape))
    if backend.device is not None:
        from gpucore.flow.grid._cuda import working_bytes

        needed = working_bytes(shape, neighbours, dtype) + extra_per_cell * math.prod(shape)
        backend.require_memory(needed, f"A grid of {'x'.join(map(str, shape[::-1]))} cells")


def make_engine(
    backend: Backend, shape: tuple[int, ...], neighbours: int, dtype: type[np.integer]
) -> GridEngine:
    if backend.device is None:
        from gpucore.flow.grid._cpu import CpuEngine

        return CpuEngine(shape, neighbours, dtype)
    from gpucore.flow.grid._cuda import CudaEngine

    return CudaEngine(backend.device, shape, neighbours, dtype, backend.may_hand_over)

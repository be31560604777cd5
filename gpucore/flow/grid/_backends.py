"""Makes the engine of a backend, whose code is imported only when it is needed."""

import math

import numpy as np

from gpucore.flow.grid._engine import GridEngine, check_cell_count
from gpucore.runtime import Backend

_LEAST_GPU_CELLS = 4096  # The CPU has cut a smaller grid before a GPU has received it and answered.


def backend_for_cells(backend: Backend, cells: int) -> Backend:
    """Inputs that are on a GPU stay there: copying them back takes longer than it takes to cut them."""
    return backend.for_size(cells, _LEAST_GPU_CELLS) if backend.callers_device is None else backend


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

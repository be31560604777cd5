"""Lets the CPU finish a solve whose paths are too long and thin for the GPU."""

import numpy as np

from gpucore.graphs._capacities import exact_sum
from gpucore.runtime import Array, Monitor

# The GPU moves flow along a path by about a cell a microsecond, and a CPU core solves some ten cells in that
# time. So the CPU is quicker once one path is this share of the grid. A short one is not worth waking it for.
_LONG_PATH_SHARE, _LEAST_LONG_PATH = 1 / 16, 2**14


def suits_the_cpu(longest_path: int, cells: int) -> bool:
    return longest_path > max(_LONG_PATH_SHARE * cells, _LEAST_LONG_PATH)


def finish_on_cpu(device_planes: Array, monitor: Monitor, images: int) -> tuple[Array, list[int]]:
    """Returns the source side, on the host, and the flows.

    `device_planes` holds the residuals, the terminals and the excess. It is renewed in one copy, so an
    interrupt leaves a valid flow there.
    """
    from gpucore.flow.grid._cpu import CpuEngine

    planes = device_planes.get()
    residuals, terminals, excess = planes[:-2], planes[-2], planes[-1]
    engine = CpuEngine(excess.shape, len(residuals), planes.dtype.type)
    engine.load_arcs(residuals)
    engine.set_terminals(tuple(slice(0, size) for size in excess.shape), excess)
    source_side = engine.solve(monitor)
    residuals[...], excess[...] = engine.residuals, engine.excess
    device_planes.set(planes)
    drained = np.minimum(excess, 0) - np.minimum(terminals, 0)
    return source_side, exact_sum(drained.reshape(images, -1), axis=1).tolist()

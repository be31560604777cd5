"""The twin of kernels/grid/undecided.cu, as a flood from the cells whose own excess decides them."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpucore.flow.grid._cpu._arrays import Arrays
from gpucore.flow.grid._cpu._compiling import kernel


def undecided(arrays: Arrays, margin: int) -> NDArray[np.bool_]:
    sides = (arrays.excess > margin).view(np.int8) - (arrays.excess < -margin).view(np.int8)
    start, stop = arrays.inside.start, arrays.inside.stop
    _flood(sides, arrays.residuals, arrays.steps, start, stop, margin, np.empty(stop - start, np.int64))
    found: NDArray[np.bool_] = arrays.as_grid(sides) == 0
    return found


@kernel
def _flood(
    sides: NDArray[np.int8],
    residuals: NDArray[Any],
    steps: NDArray[np.int64],
    start: int,
    stop: int,
    margin: int,
    stack: NDArray[np.int64],
) -> None:
    """`sides` is 1 for the source's, -1 for the sink's, and 0 where undecided."""
    for first in range(start, stop):
        if sides[first] != 0:
            continue
        for k in range(len(steps)):
            side = sides[first + steps[k]]
            if (
                side != 0
                and (residuals[first + steps[k], k ^ 1] if side > 0 else residuals[first, k]) > margin
            ):
                sides[first] = side
                break
        stack[0], depth, side = first, int(sides[first] != 0), sides[first]
        while depth:
            depth -= 1
            cell = stack[depth]
            for k in range(len(steps)):
                other = cell + steps[k]
                # The scan itself will come to the later cells, in the order of memory.
                is_open = other < first and sides[other] == 0
                if is_open and (residuals[cell, k] if side > 0 else residuals[other, k ^ 1]) > margin:
                    sides[other], stack[depth] = side, other
                    depth += 1

"""The CPU twin of queens.cu, which explains it."""

from typing import Any

import numpy as np
from numba.cpython.unsafe.numbers import leading_zeros
from numpy.typing import NDArray

from gpucore.runtime._cpu import jit
from gpucore.search.queens._borders import ROW_BITS

_COLUMN_BITS = 0xFFFFFFFF & ~ROW_BITS


@jit()
def walk(
    data: tuple[()], stack: NDArray[np.uint32], height: int, border: Any, steps: int, best_cost: int
) -> tuple[int, int, int, int]:
    border_left, border_right = border["left"], border["right"]
    open_rows = np.int64(border["open_rows"]) << 32
    nodes = count = 0
    while height and nodes < steps:
        height -= 1
        columns, untried = np.int64(stack[height, 0]), np.int64(stack[height, 3])
        left, right = np.int64(stack[height, 1]), np.int64(stack[height, 2])
        while untried:
            queen = untried & -untried
            stack[height, 0], stack[height, 1], stack[height, 2] = columns, left, right
            stack[height, 3] = untried ^ queen
            height += untried != queen
            rows_down = leading_zeros(open_rows << (columns & ROW_BITS)) + 1
            columns += queen + rows_down
            left, right, row = (left | queen) << rows_down, (right | queen) >> rows_down, columns & ROW_BITS
            barred = border_left << row >> 32 | border_right >> row
            untried = ~(columns | left | right | barred) & _COLUMN_BITS
            count += columns >= _COLUMN_BITS
            nodes += 1
    return height, nodes, count * border["weight"], best_cost

"""The CPU twin of coloring.cu. That rebuilds its sets at each node; this keeps counts and undoes them."""

from typing import Any

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros
from numpy.typing import NDArray

from gpucore.runtime._cpu import jit

Ints = NDArray[np.int64]

# `Problem::Node`. `untried` is signed only because Numba turns mixed signs into floats.
NODE = np.dtype([("untried", np.int64), ("colored", np.uint16), ("vertex", np.uint16), ("used", np.uint32)])


@jit()
def _set_color(neighbours: Ints, around: Ints, keys: Ints, vertex: int, color: int, change: int) -> None:
    """Colour `vertex` (`change` 1) or undo that (-1). The highest key is the DSATUR rule's next vertex."""
    per_color = len(keys)
    keys[vertex] -= change << 32
    for word in range(neighbours.shape[1]):
        bits = neighbours[vertex, word]
        while bits:
            other = 64 * word + trailing_zeros(bits)
            bits &= bits - 1
            before = around[color, other]
            around[color, other] = before + change
            keys[other] += change * (per_color * (2 * before + change == 1) - 1)


@jit()
def walk(
    data: Any, stack: NDArray[Any], height: int, path: NDArray[np.uint8], steps: int, best_cost: int
) -> tuple[int, int, int, int]:
    neighbours, count, colors = data[0].view(np.int64), data[1], data[2]
    around, keys = np.zeros((colors, count), np.int64), np.zeros(count, np.int64)
    for vertex in range(count):
        for other in range(count):
            keys[vertex] += neighbours[vertex, other // 64] >> other % 64 & 1
    colored = nodes = 0
    while height and nodes < steps:
        nodes += 1
        node = stack[height - 1]
        color = trailing_zeros(node["untried"])
        place, used = np.int64(node["colored"]), np.int64(node["used"])
        while colored > place:
            colored -= 1
            _set_color(neighbours, around, keys, path[0, colored], path[1, colored], -1)
        path[0, place], path[1, place] = node["vertex"], color
        node["untried"] &= node["untried"] - 1
        height -= node["untried"] == 0
        if place + 1 == count:
            return height, nodes, 0, colors
        while colored <= place:
            _set_color(neighbours, around, keys, path[0, colored], path[1, colored], 1)
            colored += 1

        used, chosen, untried = max(used, color + 1), keys.argmax(), 0
        for color in range(min(used + 1, colors)):
            untried |= (around[color, chosen] == 0) << color
        if untried:
            child = stack[height]
            child["untried"], child["colored"] = untried, colored
            child["vertex"], child["used"] = chosen, used
            height += 1
    return height, nodes, 0, best_cost

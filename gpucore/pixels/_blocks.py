"""Divides an array that is not in memory into blocks that can be read in turn."""

import itertools
import math
from typing import Any

_BLOCK_CELLS = 2**21  # unless the array's chunks are larger


def blocks_of(array: Any) -> list[tuple[slice, ...]]:
    """Slices that cover it. Each holds whole chunks, if it has `chunks`, so that none is decoded twice."""
    chunks = getattr(array, "chunks", None)
    sides = list(chunks) if chunks and isinstance(chunks[0], int) else [1] * len(array.shape)
    for axis in reversed(range(len(sides))):
        sides[axis] = min(sides[axis] * max(_BLOCK_CELLS // math.prod(sides), 1), array.shape[axis])
    spans = (
        [slice(start, start + side) for start in range(0, size, side)]
        for size, side in zip(array.shape, sides, strict=True)
    )
    return list(itertools.product(*spans))

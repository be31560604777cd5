"""Divides an array that is not in memory into blocks that can be read in turn."""

import itertools
import math
from typing import Any

import numpy as np

from gpucore.pixels._region import Region
from gpucore.runtime import InputError, Monitor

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


def chunks_under(array: Any, area: tuple[slice, ...]) -> list[int]:
    """The first and the last chunk's indices. Areas that are read in this order share decoded chunks."""
    chunks = getattr(array, "chunks", None)
    sides = list(zip(area, chunks, strict=False)) if chunks and isinstance(chunks[0], int) else []
    return [span.start // side for span, side in sides] + [(span.stop - 1) // side for span, side in sides]


def label_bounds(labels: Any, monitor: Monitor) -> dict[int, Region]:
    """Each object's bounding box, by its number. It reads all of `labels`, a block at a time."""
    from scipy import ndimage

    found: dict[int, Region] = {}
    areas = blocks_of(labels)
    for done, area in enumerate(areas):
        monitor.report("finding objects", done, len(areas))
        block = np.asarray(labels[area])
        if not block.any():
            continue
        numbers = np.unique(block[block != 0])
        if not ((numbers > 0) & (numbers % 1 == 0)).all():
            raise InputError("Labels are whole numbers from 0, and some of these are not.")
        extents = ndimage.find_objects(np.searchsorted(numbers, block, "right"))
        for number, extent in zip(map(int, numbers), extents, strict=True):
            ends = ((at.start + own.start, at.start + own.stop) for at, own in zip(area, extent, strict=True))
            found[number] = Region.spanning(ends).joined(found.get(number))
    return found

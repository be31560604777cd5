"""Keeps the last few chunks of an array whose chunks are far larger than the regions that are read."""

import itertools
import math
import threading
from collections import OrderedDict
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

_LEAST_CHUNK_BYTES = 2**22  # Smaller chunks are decoded again in no time, and several at once.
_MOST_BYTES = 2**29  # two 16-bit chunks of 512 voxels a side


def with_cache(source: Any) -> Any:
    """`source` itself, unless its chunks are large."""
    chunks = getattr(source, "chunks", None)
    size = math.prod(chunks) * np.dtype(source.dtype).itemsize if chunks else 0
    return ChunkCache(source, _MOST_BYTES // size) if _LEAST_CHUNK_BYTES <= size <= _MOST_BYTES else source


class ChunkCache:
    """An array that holds up to `count` of `source`'s chunks, and decodes one at a time. For any thread."""

    def __init__(self, source: Any, count: int) -> None:
        self.shape, self.dtype, self.chunks = source.shape, source.dtype, source.chunks
        self.source, self._count, self._lock = source, count, threading.Lock()
        self._kept = OrderedDict[tuple[int, ...], NDArray[Any]]()

    def __getitem__(self, area: tuple[slice, ...]) -> NDArray[Any]:
        """Takes a rising slice for each axis."""
        spans = [range(size)[span] for size, span in zip(self.shape, area, strict=True)]
        values = np.empty([*map(len, spans)], self.dtype)
        parts = [
            tuple(zip(*part, strict=True)) for part in itertools.product(*map(by_chunk, spans, self.chunks))
        ]
        with self._lock:
            # Those at hand come first, before the others push them out.
            for index, taken, put in sorted(parts, key=lambda part: part[0] not in self._kept):
                values[put] = self._chunk(index)[taken]
        return values

    def _chunk(self, index: tuple[int, ...]) -> NDArray[Any]:
        if index not in self._kept:
            if len(self._kept) == self._count:
                self._kept.popitem(last=False)
            area = (slice(at * side, (at + 1) * side) for at, side in zip(index, self.chunks, strict=True))
            self._kept[index] = np.asarray(self.source[tuple(area)])
        self._kept.move_to_end(index)
        return self._kept[index]


def by_chunk(indices: range, side: int) -> Iterator[tuple[int, slice, slice]]:
    """Each chunk that holds any of them, with their places in it and among `indices`."""
    done = 0
    while done < len(indices):
        chunk, first = divmod(indices[done], side)
        count = min(len(range(first, side, indices.step)), len(indices) - done)
        yield (
            chunk,
            slice(first, first + (count - 1) * indices.step + 1, indices.step),
            slice(done, done + count),
        )
        done += count

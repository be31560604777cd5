"""Finds, for the pixels of one mask, the pixels of another that lie within a distance.

The second mask's pixels are numbered in raster order, so those on one row of a disc form a range, whose
ends two look-ups in a running count give. A disc thus costs its rows, not its area.
"""

import math

import numpy as np
from numpy.typing import NDArray

from gpucore.measures._search import Search
from gpucore.runtime import Array, Backend, InputError, KernelSource, Monitor

_SOURCE = KernelSource.at("measures/neighbours.cu")
# One matching of all pairs is faster than a dozen of samples, until the list grows about this long.
MOST_TO_LIST_ON_CPU, MOST_TO_LIST_ON_GPU = 2**25, 2**27
_BYTES_PER_PAIR = 48  # with the matcher's own arrays, and room to spare
_MOST_PAIRS = 2**29
_SPANS_PER_LAUNCH = 1 << 28  # pixels times rows of their discs; keeps a launch far below a watchdog's limit


class Neighbours:
    """The bipartite graph between two masks' pixels, kept implicit."""

    def __init__(
        self, left: Array, right: Array, distance: float, backend: Backend, monitor: Monitor
    ) -> None:
        self._backend, self._monitor = backend, monitor
        self._shape = (1, *left.shape)[-3:]
        self._left_pixels = backend.xp.flatnonzero(left)
        self._rights_before_pixel = self._count_before(right.ravel())
        self._spans = backend.array(_ball_spans(distance, self._shape))
        self.left_count = len(self._left_pixels)
        self.right_count = int(self._rights_before_pixel[-1])

    def sample(self, left_cover: Array, right_cover: Array, most: int, seed: int) -> tuple[Array, Array]:
        """Pairs with neither end in the cover: all, if they fit, or else `most` for each left pixel."""
        xp = self._backend.xp
        if self.left_count == 0 or self.right_count == 0:
            return xp.empty(0, np.int32), xp.empty(0, np.int32)
        is_open = ~right_cover[: self.right_count]
        search = Search(
            self._left_pixels,
            left_cover,
            self._rights_before_pixel,
            self._count_before(is_open),
            xp.flatnonzero(is_open),
            self._spans,
            *map(np.int32, (len(self._spans), *self._shape)),
        )
        degrees = xp.empty(self.left_count, np.int32)
        self._for_each_left("count_neighbours", search, degrees)
        if int(degrees.sum(dtype=np.int64)) <= self._pairs_that_fit():  # The host waits here.
            most = self.right_count
        ends = xp.cumsum(xp.minimum(degrees, most), dtype=np.int64)
        pair_count = int(ends[-1])
        if pair_count > _MOST_PAIRS:
            raise InputError(f"The boundaries give over {_MOST_PAIRS:,} pairs to try. Lower the tolerance.")
        self._backend.require_memory(8 * pair_count, "Pairing boundary pixels")
        tails, heads = xp.empty(pair_count, np.int32), xp.empty(pair_count, np.int32)
        if pair_count > 0:
            self._for_each_left(
                "list_neighbours", search, degrees, ends, np.int32(most), np.uint32(seed), tails, heads
            )
        return tails, heads

    def _pairs_that_fit(self) -> int:
        device = self._backend.device
        if device is None:
            return MOST_TO_LIST_ON_CPU
        return min(MOST_TO_LIST_ON_GPU, device.free_bytes() // _BYTES_PER_PAIR)

    def _count_before(self, mask: Array) -> Array:
        xp = self._backend.xp
        return xp.cumsum(xp.concatenate([xp.zeros(1, bool), mask]), dtype=np.int32)

    def _for_each_left(self, name: str, search: Search, *arguments: object) -> None:
        """Run the kernel `name`, or the CPU's function of that name."""
        device = self._backend.device
        step = max(_SPANS_PER_LAUNCH // len(self._spans), 1)
        for first in range(0, self.left_count, step):
            self._monitor.report("Finding nearby pixels", first, self.left_count)
            count = min(step, self.left_count - first)
            if device is None:
                from gpucore.measures import _cpu

                getattr(_cpu, name)(search, first, count, *arguments)
            else:
                device.kernel(_SOURCE, name).launch_over(
                    count, search, np.int32(first), np.int32(count), *arguments
                )


def _ball_spans(radius: float, shape: tuple[int, ...]) -> NDArray[np.int32]:
    """For each row of a ball that can meet the image: its z, its y, and how far it reaches along x."""
    # The margin keeps a radius such as sqrt(13), whose square rounds down, from losing its own pixels.
    squared = math.floor(min(radius, math.hypot(*shape)) ** 2 * (1 + 1e-12))
    z_reach, y_reach = (min(math.isqrt(squared), length - 1) for length in shape[:2])
    z, y = np.mgrid[-z_reach : z_reach + 1, -y_reach : y_reach + 1].reshape(2, -1)
    left_for_x = squared - z * z - y * y
    x_reach = np.minimum(np.sqrt(np.maximum(left_for_x, 0)), shape[2])
    return np.ascontiguousarray(np.column_stack([z, y, x_reach])[left_for_x >= 0], np.int32)

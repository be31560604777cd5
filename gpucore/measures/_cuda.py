"""Lists the pairs of two masks' pixels that lie within a distance, and matches them on the GPU.

The second mask's pixels are numbered in raster order, so those on one row of a disc form a range, whose
ends two look-ups in a running count give. A disc thus costs its rows, not its area.
"""

import math
from itertools import count
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from gpucore.graphs import Graph
from gpucore.matching import max_matching
from gpucore.runtime import Array, Backend, InputError, KernelSource, Monitor

_SOURCE = KernelSource.at("measures/neighbours.cu")
# One matching of all pairs is faster than a dozen of samples, until the list grows about this long.
MOST_TO_LIST = 2**27
# Where pairs are sampled, a pixel gets this many in the first round and twice as many in each further one.
# More make each matching slower, and fewer make more rounds.
FIRST_CANDIDATES = 16
_BYTES_PER_PAIR = 48  # with the matcher's own arrays, and room to spare
_MOST_PAIRS = 2**29
_SPANS_PER_LAUNCH = 1 << 28  # pixels times rows of their discs; keeps a launch far below a watchdog's limit


class Search(NamedTuple):
    """The kernels' `Search`, field for field."""

    left_pixels: Array  # flat positions
    left_cover: Array
    rights_before_pixel: Array
    open_before_right: Array  # counts only right pixels outside the cover, which are the open ones
    open_rights: Array
    spans: Array  # for each row of the ball: its z, its y, and how far it reaches along x
    span_count: np.int32
    depth: np.int32
    height: np.int32
    width: np.int32


def count_pairs(left: Array, right: Array, squared_reach: int, backend: Backend, monitor: Monitor) -> int:
    """The size of a maximum matching, even if the pairs within reach are too many to list.

    Match a sample of the pairs, and add pairs that its cover misses. When there are none, the cover is
    one of the whole graph, and by König's theorem no matching is larger.
    """
    xp, size = backend.xp, 0
    neighbours = Neighbours(left, right, squared_reach, backend, monitor.silent())
    vertex_count = max(neighbours.left_count, neighbours.right_count)
    tails = heads = xp.empty(0, np.int32)
    left_cover = right_cover = xp.zeros(vertex_count, bool)
    for round_index in count():
        monitor.report("Matching boundaries", round_index)
        most = min(FIRST_CANDIDATES << round_index, vertex_count)
        new_tails, new_heads = neighbours.sample(left_cover, right_cover, most, seed=round_index)
        if len(new_tails) == 0:
            break
        tails, heads = xp.concatenate([tails, new_tails]), xp.concatenate([heads, new_heads])
        del new_tails, new_heads
        graph = Graph(tails, heads, vertex_count=vertex_count)
        matching = max_matching(graph, backend=backend.name, cancel=monitor.cancel)
        size, left_cover, right_cover = matching.size, matching.cover.left, matching.cover.right
    return size


class Neighbours:
    """The bipartite graph between two masks' pixels, kept implicit."""

    def __init__(
        self, left: Array, right: Array, squared_reach: int, backend: Backend, monitor: Monitor
    ) -> None:
        assert backend.device is not None
        self._backend, self._device, self._monitor = backend, backend.device, monitor
        self._shape = (1, *left.shape)[-3:]
        self._left_pixels = backend.xp.flatnonzero(left)
        self._rights_before_pixel = self._count_before(right.ravel())
        self._spans = backend.array(_ball_spans(squared_reach, self._shape))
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
        return min(MOST_TO_LIST, self._device.free_bytes() // _BYTES_PER_PAIR)

    def _count_before(self, mask: Array) -> Array:
        xp = self._backend.xp
        return xp.cumsum(xp.concatenate([xp.zeros(1, bool), mask]), dtype=np.int32)

    def _for_each_left(self, name: str, search: Search, *arguments: object) -> None:
        step = max(_SPANS_PER_LAUNCH // len(self._spans), 1)
        for first in range(0, self.left_count, step):
            self._monitor.report("Finding nearby pixels", first, self.left_count)
            part = min(step, self.left_count - first)
            kernel = self._device.kernel(_SOURCE, name)
            kernel.launch_over(part, search, np.int32(first), np.int32(part), *arguments)


def _ball_spans(squared: int, shape: tuple[int, ...]) -> NDArray[np.int32]:
    """For each row of a ball that can meet the image: its z, its y, and how far it reaches along x."""
    z_reach, y_reach = (min(math.isqrt(squared), length - 1) for length in shape[:2])
    z, y = np.mgrid[-z_reach : z_reach + 1, -y_reach : y_reach + 1].reshape(2, -1)
    left_for_x = squared - z * z - y * y
    x_reach = np.minimum(np.sqrt(np.maximum(left_for_x, 0)), shape[2])
    return np.ascontiguousarray(np.column_stack([z, y, x_reach])[left_for_x >= 0], np.int32)

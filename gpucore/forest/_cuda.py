"""Drives kernels/forest/boruvka.cu. For all but huge graphs the host waits once, at the end."""

from functools import cache, partial

import numpy as np

from gpucore.forest._result import Forest
from gpucore.forest._weights import PARTIAL_SUMS, light_edge_count, total_weight
from gpucore.graphs import Edges
from gpucore.runtime import Array, Device, Kernel, KernelSource, Monitor, c_type

_THREADS = 1024
_WARP = 32
_CROSSING_WORDS = 4
_ALL_EDGES, _LIGHT_EDGES, _HEAVY_EDGES = range(3)
_WEIGHT_HIGH, _WEIGHT_LOW, _EDGE_COUNT, _LIVE_ROUND, _TALLY_WORDS = 0, 1, 2, 3, 6
_MOST_ROUNDS = 32  # each one at least halves the trees that can still grow
# The edges and vertices that one launch may visit: enough to finish most graphs, and short enough for a
# desktop GPU's watchdog. The worklist shrinks every round, so the real number is far lower.
_VISITS_A_LAUNCH = 1 << 30


class _DeviceForest:
    """A forest's memory on the device. Making one runs all the Borůvka rounds."""

    def __init__(self, edges: Edges, seeds: Array | None, device: Device, monitor: Monitor) -> None:
        xp, vertices, weights = device.xp, edges.vertex_count, edges.weights
        assert weights is not None
        device.require_memory(17 * len(edges) + 24 * vertices, "The spanning forest")
        self._kernel = partial(_kernel, device, weights.dtype)
        self._blocks = min(self._kernel("run_rounds")[1], -(-max(len(edges), vertices) // _THREADS))
        self.tally = xp.empty(_TALLY_WORDS, np.int64)
        # The kernels' `Edges` and `Forest`.
        self._graph = (edges.tails, edges.heads, weights, np.int32(len(edges)), np.int32(vertices))
        self._forest = (
            xp.empty(vertices, np.int32),
            xp.empty(vertices, np.uint64),
            xp.empty(vertices, np.uint32) if weights.itemsize == 8 else None,
            xp.empty(-(-len(edges) // 32), np.uint32),
            xp.empty((len(edges), _CROSSING_WORDS), np.int32),
            xp.empty(self._blocks * _THREADS // _WARP, np.int32),
            self.tally,
            np.int32(0 if seeds is None else vertices - len(seeds)),
        )
        self._round = 0
        self._rounds_a_launch = min(max(_VISITS_A_LAUNCH // (len(edges) + vertices), 1), _MOST_ROUNDS)
        light_edges = light_edge_count(edges)
        self.launch("start_trees", np.int32(light_edges), seeds)
        for band in (_LIGHT_EDGES, _HEAVY_EDGES) if light_edges else (_ALL_EDGES,):
            self._run_rounds(band, monitor, is_first=True)
            while self._may_be_unfinished():
                self._run_rounds(band, monitor, is_first=False)

    def launch(self, name: str, *arguments: object) -> None:
        kernel, resident_blocks = self._kernel(name)
        blocks = min(self._blocks, resident_blocks)
        kernel.launch_cooperative(blocks, _THREADS, self._graph, self._forest, *arguments)

    def _run_rounds(self, band: int, monitor: Monitor, *, is_first: bool) -> None:
        monitor.report("Joining trees", self._round)
        first, self._round = self._round, self._round + self._rounds_a_launch
        self.launch("run_rounds", np.int32(band), np.bool_(is_first), np.int32(first), np.int32(self._round))

    def _may_be_unfinished(self) -> bool:
        if self._rounds_a_launch == _MOST_ROUNDS:
            return False
        last = self._round - 1
        return bool(self.tally.tolist()[_LIVE_ROUND + last % 2] == last)  # The host waits here.


def grow_forest(edges: Edges, device: Device, monitor: Monitor) -> Forest:
    xp, vertices, weights = device.xp, edges.vertex_count, edges.weights
    assert weights is not None
    forest = _DeviceForest(edges, None, device, monitor)
    chosen, labels = xp.empty(min(vertices, len(edges)), np.int32), xp.empty(vertices, np.int32)
    float_sums = xp.empty(PARTIAL_SUMS, np.float64) if weights.dtype.kind == "f" else None
    forest.launch("collect_forest", chosen, labels, float_sums)
    totals = forest.tally.tolist()  # The host waits here.
    chosen = chosen[: totals[_EDGE_COUNT]]
    if float_sums is not None:
        weight = total_weight(float_sums)
    else:
        weight = (totals[_WEIGHT_HIGH] << 32) + totals[_WEIGHT_LOW]
    return Forest(weight, chosen, vertices - len(chosen), labels, "cuda")


def claim_vertices(edges: Edges, seeds: Array, device: Device, monitor: Monitor) -> Array:
    """The first vertices are anchors, one for each seed value. A seed starts in its anchor's tree."""
    forest, claims = _DeviceForest(edges, seeds, device, monitor), device.xp.empty_like(seeds)
    forest.launch("read_anchors", claims)
    return claims


@cache
def _kernel(device: Device, dtype: np.dtype[np.generic], name: str) -> tuple[Kernel, int]:
    """The kernel for weights of this dtype, and how many of its blocks run at once."""
    kernel = device.kernel(KernelSource.at("forest/boruvka.cu", WEIGHT=c_type(dtype)), name)
    return kernel, kernel.resident_blocks(_THREADS)

"""Drives kernels/matching/push_relabel.cu."""

import numpy as np

from gpucore.flow.general._engine import engine_source, run_engine
from gpucore.flow.general._hand_over import DepthLimits
from gpucore.flow.general._layouts import EdgeList
from gpucore.flow.general._plan import Overrides, choose_plan, degree_histogram
from gpucore.graphs import BipartiteEdges
from gpucore.matching._result import Cover
from gpucore.runtime import Array, Device, Kernel, Monitor

_BYTES_PER_VERTEX = 36  # degrees, row starts, partners, heights and queues
_BYTES_PER_EDGE = 8


class DeviceMatcher:
    def __init__(
        self, device: Device, edges: BipartiteEdges, overrides: Overrides, may_hand_over: bool
    ) -> None:
        self._device, self._left_count, self._right_count = device, edges.left_count, edges.right_count
        vertices = edges.left_count + edges.right_count
        needed = vertices * _BYTES_PER_VERTEX + len(edges) * _BYTES_PER_EDGE
        device.require_memory(needed, f"A matching of {vertices:,} vertices and {len(edges):,} edges")
        listed = EdgeList(device, edges.left, edges.right, edges.left_count, edges.right_count)
        degrees = listed.count_degrees()
        self.plan = choose_plan(degree_histogram(device.xp, degrees), overrides)
        self._arcs, _ = listed.lay_out("reversed", degrees)
        self._depths = DepthLimits.of(len(edges), may_hand_over)

    def match(self, monitor: Monitor) -> tuple[Array, Array, Cover]:
        xp, lefts, rights = self._device.xp, self._left_count, self._right_count
        partners, owners = xp.full(lefts, -1, np.int32), xp.full(rights, -1, np.int32)
        state = owners, partners, xp.empty(rights, np.int32)
        graph = self._arcs.starts, self._arcs.heads, *state, np.int32(lefts), np.int32(rights)
        self._kernel("match_greedily").launch_over(lefts, graph)
        solved = run_engine(
            self._device,
            self._kernel("push_relabel"),
            self.plan,
            graph,
            report=lambda: monitor.report("Matching", int((owners >= 0).sum())),
            depths=self._depths,
        )
        if not solved:
            return self._finish_on_cpu(owners.get(), monitor)
        cover = Cover(xp.zeros(lefts, bool), xp.empty(rights, bool))
        self._kernel("read_matching").launch_over(rights, graph, *cover)
        return partners, owners, cover

    def _finish_on_cpu(self, owners: Array, monitor: Monitor) -> tuple[Array, Array, Cover]:
        """Its results are on the host."""
        from gpucore.matching._cpu import Rows, enlarge

        starts, neighbors, lefts = self._arcs.starts.get(), self._arcs.heads.get(), self._left_count
        partners, matched = np.full(lefts, -1, np.int32), np.flatnonzero(owners >= 0)
        partners[owners[matched]] = matched
        rows = Rows(starts[: lefts + 1], neighbors), Rows(starts[lefts:], neighbors)
        return partners, owners, enlarge(*rows, partners, owners, monitor)

    def _kernel(self, name: str) -> Kernel:
        return self._device.kernel(engine_source("matching/push_relabel.cu", self.plan), name)

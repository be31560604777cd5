"""Drives kernels/flow/push_relabel.cu."""

from dataclasses import replace
from functools import partial

import numpy as np

from gpucore.flow.general._engine import UNREACHED, engine_source, run_engine
from gpucore.flow.general._hand_over import DepthLimits, drain_on_cpu
from gpucore.flow.general._layouts import EdgeList, capacity_type
from gpucore.flow.general._network import Network
from gpucore.flow.general._plan import Overrides, choose_plan, degree_histogram
from gpucore.runtime import Array, Device, Kernel, Monitor

_BYTES_PER_VERTEX = 56  # degrees, row starts, excess, heights and queues
_INDEX_BYTES_PER_EDGE = {"bidirectional": 20, "reversed": 16}  # heads, links, and the edge's own slot


class DevicePreflow:
    def __init__(self, device: Device, network: Network, overrides: Overrides, may_hand_over: bool) -> None:
        xp, count, capacities = device.xp, network.vertex_count, network.capacities
        overrides = _fit_in_memory(device, network, overrides)
        self._device, self._source, self._sink = device, network.source, network.sink

        edges = EdgeList(
            device, network.tails, network.heads, count, count, capacities, self._source, self._sink
        )
        out_then_in = edges.count_degrees()
        degrees = out_then_in[:count] + out_then_in[count:]
        self.plan = choose_plan(degree_histogram(xp, degrees), overrides)
        is_reversed = self.plan.layout == "reversed"
        self._arcs, self._edge_slots = edges.lay_out(
            self.plan.layout, out_then_in if is_reversed else degrees
        )
        self._kernels = engine_source(
            "flow/push_relabel.cu", self.plan, CAPACITY=capacity_type(capacities), REVERSED=int(is_reversed)
        )
        self._excess = xp.zeros(count, np.int64)
        self._excess[network.source] = network.supply
        self._returning = self._handed_over = False
        self._depths = DepthLimits.of(len(capacities), may_hand_over)

    def push_to_sink(self, monitor: Monitor) -> tuple[int, Array]:
        cut_off = self._drain(self._sink, monitor, "Pushing flow")
        return int(self._excess[self._sink]), cut_off

    def return_excess(self, monitor: Monitor) -> Array:
        count = len(self._edge_slots)
        edges = self._arcs, self._edge_slots, np.int32(count)
        if not self._returning:  # An interrupted call goes on where it stopped.
            self._kernel("close_forward_arcs").launch_over(count, *edges)
            self._excess[self._sink] = 0
            self._depths = self._depths._replace(first=self._depths.later)
            self._returning = True
        self._drain(self._source, monitor, "Returning excess")
        flows = self._device.xp.empty(count, self._arcs.residuals.dtype)
        self._kernel("read_flows").launch_over(count, *edges, flows)
        return flows

    def _drain(self, target: int, monitor: Monitor, stage: str) -> Array:
        """Push until no excess can reach `target`. Returns which vertices cannot reach it."""
        report = partial(monitor.report, stage)
        if not self._handed_over:
            heights = self._device.xp.empty(len(self._excess), np.int32)
            solved = run_engine(
                self._device,
                self._kernel("push_relabel"),
                self.plan,
                (self._arcs, self._excess, heights, np.int32(target)),
                lambda: report(int(self._excess[target])),
                self._depths,
            )
            if solved:
                return heights == UNREACHED
            self._handed_over = True
        return self._device.adopt(drain_on_cpu(self._arcs, self.plan.layout, self._excess, target, report))

    def _kernel(self, name: str) -> Kernel:
        return self._device.kernel(self._kernels, name)


def _fit_in_memory(device: Device, network: Network, overrides: Overrides) -> Overrides:
    """Takes the smaller layout where only that fits, and refuses a network that cannot."""

    def needed(layout: str) -> int:
        edge_bytes = _INDEX_BYTES_PER_EDGE[layout] + 2 * int(network.capacities.itemsize)
        return network.vertex_count * _BYTES_PER_VERTEX + len(network.tails) * edge_bytes

    if needed("bidirectional") <= device.free_bytes():
        return overrides
    layout = "reversed" if overrides.layout == "auto" else overrides.layout
    what = f"A flow network of {network.vertex_count:,} vertices and {len(network.tails):,} edges"
    device.require_memory(needed(layout), what)
    return replace(overrides, layout=layout)

"""Builds the rows of either layout on the device. kernels/flow/arcs.cuh describes them."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from gpucore.flow.general._plan import ArcLayout
from gpucore.runtime import Array, Device, Kernel, KernelSource


class Arcs(NamedTuple):
    """The kernels' struct of the same name."""

    starts: Array
    heads: Array
    links: Array
    residuals: Array
    vertex_count: np.int32
    edge_count: np.int32


def capacity_type(capacities: Array | None) -> str:
    return "i64" if capacities is not None and capacities.dtype == np.int64 else "i32"


@dataclass(frozen=True)
class EdgeList:
    """Edges on the device. Without capacities they are a bipartite graph's, and all are kept."""

    device: Device
    tails: Array
    heads: Array
    tail_count: int
    head_count: int
    capacities: Array | None = None
    source: int = -1
    sink: int = -1

    def count_degrees(self) -> Array:
        """How many edges leave each vertex, followed by how many enter each."""
        degrees = self.device.xp.zeros(self.tail_count + self.head_count, np.int32)
        self._kernel("count_degrees").launch_over(len(self.tails), self._fields(), degrees)
        return degrees

    def lay_out(self, layout: ArcLayout, row_sizes: Array) -> tuple[Arcs, Array]:
        """The arcs, and each edge's forward slot. A bipartite graph gets only `starts` and `heads`."""
        xp = self.device.xp
        starts = xp.zeros(len(row_sizes) + 1, np.int32)
        starts[1:] = xp.cumsum(row_sizes, dtype=np.int32)
        arc_count = int(starts[-1])  # The host waits here.
        edge_count = np.int32(arc_count // 2)
        heads, links, residuals, edge_slots = xp.empty(arc_count, np.int32), None, None, None
        if self.capacities is not None:
            links = xp.empty(arc_count if layout == "bidirectional" else arc_count // 2, np.int32)
            residuals = xp.zeros(arc_count, self.capacities.dtype)
            edge_slots = xp.full(len(self.tails), -1, np.int32)
        cursors = xp.concatenate([starts[:-1], starts[1:]]) if layout == "bidirectional" else starts.copy()
        new_arcs = cursors, heads, links, residuals, edge_slots, edge_count
        self._kernel(f"place_{layout}").launch_over(len(self.tails), self._fields(), new_arcs)
        return Arcs(starts, heads, links, residuals, np.int32(self.tail_count), edge_count), edge_slots

    def _kernel(self, name: str) -> Kernel:
        source = KernelSource.at("flow/layouts.cu", CAPACITY=capacity_type(self.capacities))
        return self.device.kernel(source, name)

    def _fields(self) -> tuple[object, ...]:
        numbers = len(self.tails), self.tail_count, self.source, self.sink
        return self.tails, self.heads, self.capacities, *map(np.int32, numbers)

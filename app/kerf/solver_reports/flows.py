"""The maximum flow of a graph file, in the file's own vertex ids."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

import gpucore
from kerf.columns import Columns


@dataclass(frozen=True)
class SolvedNetwork:
    graph: gpucore.io.GraphFile
    source: int
    sink: int
    result: gpucore.MaxFlow

    def cut_table(self) -> Columns:
        """The arcs that leave the source's side. Their capacities add up to the flow's value."""
        graph, side = self.graph, self.result.source_side
        leaves, enters = side[graph.tails], side[graph.heads]
        crossing = np.flatnonzero((leaves != enters) & (leaves | graph.reversible()))
        ends = graph.tails[crossing], graph.heads[crossing]
        tails, heads = np.where(leaves[crossing], ends, ends[::-1])
        return Columns(
            source=graph.ids[tails], target=graph.ids[heads], capacity=self._capacities()[crossing]
        )

    def flow_table(self) -> Columns:
        """A row for each of the file's edges. Flow from target to source, if undirected, is negative."""
        graph, arc_flows = self.graph, self.result.flows
        flows = arc_flows[: len(graph.tails)].copy()
        flows[graph.reversible()] -= arc_flows[len(graph.tails) :]
        tails, heads = graph.ids[graph.tails], graph.ids[graph.heads]
        return Columns(source=tails, target=heads, capacity=self._capacities(), flow=flows)

    def _capacities(self) -> NDArray[Any]:
        return np.broadcast_to(1, len(self.graph.tails)) if self.graph.weights is None else self.graph.weights


def solve_network(
    graph: gpucore.io.GraphFile, source: str | None, sink: str | None, **options: Any
) -> SolvedNetwork:
    """`source` and `sink` are ids as the user typed them, or None for the file's own."""
    start = graph.vertex(source) if source else graph.source
    end = graph.vertex(sink) if sink else graph.sink
    if start is None or end is None:
        missing = [role for role, vertex in (("source", start), ("sink", end)) if vertex is None]
        problem = f"{graph.name} names no {' or '.join(missing)}."
        options = dict.fromkeys(missing, ...)
        raise gpucore.InputError(gpucore.io.Message(problem, "Give one by its id ({}).", **options))
    if start == end:
        raise gpucore.InputError(
            f"The source and the sink are both vertex {graph.ids[start]}. Give two vertices."
        )
    return SolvedNetwork(graph, start, end, gpucore.max_flow(graph.arcs(), start, end, **options))

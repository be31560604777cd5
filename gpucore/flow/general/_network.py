"""The integer problem that both backends solve, and what they offer."""

from dataclasses import dataclass
from typing import Protocol

from gpucore.flow.general._plan import ScanPlan
from gpucore.graphs._capacities import exact_sum
from gpucore.runtime import Array, InputError, Monitor

FLOW_LIMIT = 2**62  # stands for an infinite capacity; the sum of two smaller amounts still fits in 64 bits
_MOST_EDGES = 2**30 - 2**16  # their arcs, two each, are numbered in 32 bits with room for a scan's stride


@dataclass(frozen=True)
class Network:
    """Checked arrays on the solver's backend. Capacities are int32 or int64, from 0 to `FLOW_LIMIT`.

    Solvers treat the source as an ordinary vertex that starts with `supply`, so that no excess can ever
    pass `FLOW_LIMIT`, however many infinite arcs leave it. They drop the edges that no flow needs: loops,
    those of no capacity, those into the source and those out of the sink.
    """

    tails: Array
    heads: Array
    capacities: Array
    vertex_count: int
    source: int
    sink: int
    supply: int

    @classmethod
    def of(
        cls, tails: Array, heads: Array, capacities: Array, count: int, source: int, sink: int
    ) -> "Network":
        check_edge_count(len(tails))
        # One unit more than its arcs can take, so that the source fills them all and drops out.
        supply = min(exact_sum(capacities[tails == source]) + 1, FLOW_LIMIT)
        return cls(tails, heads, capacities, count, source, sink, supply)


class Preflow(Protocol):
    """A residual network, which owns its memory."""

    plan: ScanPlan

    def push_to_sink(self, monitor: Monitor) -> tuple[int, Array]:
        """The flow's value, and which vertices cannot reach the sink."""

    def return_excess(self, monitor: Monitor) -> Array:
        """Undo the flow that never reached the sink, and give what is left on each edge."""


def check_edge_count(count: int) -> None:
    if count > _MOST_EDGES:
        raise InputError(f"The graph has {count:,} edges, and {_MOST_EDGES:,} is the most supported.")

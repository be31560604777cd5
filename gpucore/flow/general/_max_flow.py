"""The maximum flow and minimum cut of any graph."""

import operator
from functools import cache
from threading import Event
from typing import Literal

from gpucore.flow.general._certificate import check_flow
from gpucore.flow.general._hand_over import backend_for
from gpucore.flow.general._network import FLOW_LIMIT, Network, Preflow
from gpucore.flow.general._plan import ArcLayout, Overrides, ScanPlan
from gpucore.flow.general._result import Deferred, MaxFlow
from gpucore.flow.general._scaling import Solved, solve_scaled
from gpucore.graphs import Edges, GraphLike, arrays_of, as_edges
from gpucore.runtime import (
    Array,
    Backend,
    BackendName,
    InputError,
    Monitor,
    ProgressCallback,
    use_backend,
)


def max_flow(
    graph: GraphLike,
    source: int,
    sink: int,
    *,
    flows: bool = False,
    layout: ArcLayout | Literal["auto"] = "auto",
    lanes: int | Literal["auto"] = "auto",
    verify: bool = False,
    backend: BackendName = "auto",
    progress: ProgressCallback | None = None,
    cancel: Event | None = None,
) -> MaxFlow:
    """Send as much as the edges allow from `source` to `sink`, and find the cheapest cut between them.

    Push-relabel (Goldberg and Tarjan, JACM 1988), on the GPU with the two-level scan and the residual
    layouts of Hsieh, Lin and Kuo (HPEC 2025).

    Parameters
    ----------
    graph : Graph or square sparse matrix
        Directed edges, whose weights are capacities: 0 or more, or inf. The cut is exact for floats of
        any size, and for integers whose flow is below 2**62.
    source, sink : int
    flows : bool
        Work out the flow on each edge now, under `progress` and `cancel`, and not when it is first read.
    layout : "auto", "bidirectional" or "reversed"
    lanes : "auto", 1, 2, 4, 8, 16 or 32
        How the GPU stores arcs, and how many threads share a vertex. They change only the speed.
    verify : bool
        Prove the answer on the host, and raise `CertificateError` if that fails.

    Examples
    --------
    >>> import gpucore
    >>> pipes = gpucore.Graph([0, 0, 1, 2], [1, 2, 3, 3], weights=[3, 2, 1, 4])
    >>> result = gpucore.max_flow(pipes, source=0, sink=3)
    >>> result.value, result.source_side.tolist(), result.flows.tolist()
    (3, [True, True, False, False], [1, 2, 1, 2])
    """
    overrides, monitor = Overrides(layout, lanes), Monitor(progress, cancel)
    plans: list[ScanPlan] = []

    def solve(network: Network) -> Solved:
        preflow = build_preflow(chosen, network, overrides)
        plans.append(preflow.plan)
        value, side = preflow.push_to_sink(monitor)
        edge_flows = cache(lambda: preflow.return_excess(monitor))
        if verify and value < FLOW_LIMIT:
            check_flow(network, value, side, edge_flows())
        return Solved(value, side, edge_flows)

    def deliver_flows() -> Array:
        with chosen.active():
            return chosen.deliver(make_flows())

    with use_backend(backend, *arrays_of(graph)) as available:
        chosen = backend_for(graph, available)
        edges = as_edges(graph, chosen)
        value, side, make_flows, scale, bound = solve_scaled(
            chosen.xp, edges, *_checked_terminals(edges, source, sink), solve
        )
        deferred = Deferred(None, deliver_flows()) if flows or verify else Deferred(deliver_flows)
        monitor = Monitor()  # Flows that are read later are no part of this call.
        return MaxFlow(value, chosen.deliver(side), scale, bound, plans[0], chosen.name, deferred)


def build_preflow(backend: Backend, network: Network, overrides: Overrides) -> Preflow:
    if backend.device is None:
        from gpucore.flow.general._cpu import HostPreflow

        return HostPreflow(network, overrides)
    from gpucore.flow.general._cuda import DevicePreflow

    return DevicePreflow(backend.device, network, overrides, backend.may_hand_over)


def _checked_terminals(edges: Edges, source: int, sink: int) -> tuple[int, int]:
    def checked(vertex: int, name: str) -> int:
        try:
            index = operator.index(vertex)
        except TypeError:
            raise InputError(f"{name} is {vertex!r}. Give one vertex, as an integer.") from None
        if not 0 <= index < edges.vertex_count:
            raise InputError(f"{name} is {index}, but the graph has {edges.vertex_count} vertices, from 0.")
        return index

    source, sink = checked(source, "source"), checked(sink, "sink")
    if source == sink:
        raise InputError(f"source and sink are both vertex {source}. Give two different vertices.")
    return source, sink

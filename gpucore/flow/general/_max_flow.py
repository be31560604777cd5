"""The public function."""

import operator
from threading import Event
from typing import Literal

import numpy as np

from gpucore.flow.general._certificate import check_flow
from gpucore.flow.general._network import FLOW_LIMIT, Network, Preflow, check_edge_count
from gpucore.flow.general._plan import ArcLayout, Overrides
from gpucore.flow.general._result import Deferred, MaxFlow
from gpucore.flow.general._scaling import Scaling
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
        Directed edges, whose weights are capacities: 0 or more, or inf. Integers are exact, for a flow
        below 2**62. Floats are scaled and rounded, within the result's `error_bound`.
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
    with use_backend(backend, *arrays_of(graph)) as chosen:
        edges = as_edges(graph, chosen)
        finer: Scaling | None = Scaling.choose(chosen.xp, edges, *_checked_terminals(edges, source, sink))
        while finer is not None:
            scaling = finer
            network = scaling.network(chosen.xp)
            preflow = build_preflow(chosen, network, overrides)
            value, source_side = preflow.push_to_sink(monitor)
            _refuse_unbounded(value)
            finer = scaling.refined(value, source_side)
        edge_flows = preflow.return_excess(monitor) if flows or verify else None
        if verify:
            check_flow(network, value, source_side, edge_flows)
        return MaxFlow(
            value=value / (scaling.scale or 1) if scaling.weights.dtype.kind == "f" else value,
            source_side=chosen.deliver(source_side),
            scale=scaling.scale or 1.0,
            error_bound=scaling.error_bound,
            plan=preflow.plan,
            backend=chosen.name,
            _flows=_callers_flows(chosen, scaling, preflow, edge_flows),
        )


def build_preflow(backend: Backend, network: Network, overrides: Overrides) -> Preflow:
    check_edge_count(len(network.tails))
    if backend.device is None:
        from gpucore.flow.general._cpu import HostPreflow

        return HostPreflow(network, overrides)
    from gpucore.flow.general._cuda import DevicePreflow

    return DevicePreflow(backend.device, network, overrides)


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


def _refuse_unbounded(value: int) -> None:
    if value >= FLOW_LIMIT:
        raise InputError(
            "The flow is infinite, or too large to count (2**62 or more): a path of infinite or huge "
            "capacities joins the source to the sink. Lower one of them."
        )


def _callers_flows(backend: Backend, scaling: Scaling, preflow: Preflow, known: Array | None) -> Deferred:
    """The edges' flows in the caller's units. Nothing that the caller may change meanwhile is kept."""
    scale = scaling.scale
    dtype = np.float64 if scaling.weights.dtype.kind == "f" else np.int64
    capacities = None if scale is None else scaling.weights.copy()

    def make() -> Array:
        with backend.active():
            flows = (preflow.return_excess(Monitor()) if known is None else known).astype(dtype)
            if scale is not None:
                flows = backend.xp.minimum(flows / scale, capacities)  # Some were rounded up.
            return backend.deliver(flows)

    return Deferred(make) if known is None else Deferred(None, make())

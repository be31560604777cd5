"""The public function."""

from threading import Event
from typing import TYPE_CHECKING, Literal

from gpucore.flow.general._hand_over import backend_for
from gpucore.flow.general._network import check_edge_count
from gpucore.flow.general._plan import Overrides
from gpucore.graphs import BipartiteEdges, GraphLike, arrays_of, as_bipartite_edges
from gpucore.matching._certificate import check_matching
from gpucore.matching._result import Cover, Matching
from gpucore.runtime import Backend, BackendName, Monitor, ProgressCallback, use_backend

if TYPE_CHECKING:
    from gpucore.matching._cpu import HostMatcher
    from gpucore.matching._cuda import DeviceMatcher


def max_matching(
    biadjacency: GraphLike,
    *,
    lanes: int | Literal["auto"] = "auto",
    verify: bool = False,
    backend: BackendName = "auto",
    progress: ProgressCallback | None = None,
    cancel: Event | None = None,
) -> Matching:
    """Pair as many left vertices as can be with right ones, along the graph's edges.

    Push-relabel for unit capacities, with a greedy start and the double push of Goldberg and Kennedy
    (Mathematical Programming, 1995).

    Parameters
    ----------
    biadjacency : Graph or (left, right) sparse matrix
        Every stored entry is an edge, a zero too. A Graph's tails are left vertices and its heads right
        ones, numbered apart. Weights are ignored.
    lanes : "auto", 1, 2, 4, 8, 16 or 32
        How many GPU threads share a vertex. It changes only the speed.
    verify : bool
        Prove the answer on the host, and raise `CertificateError` if that fails.

    Examples
    --------
    >>> import gpucore
    >>> result = gpucore.max_matching(gpucore.Graph([0, 0, 1], [0, 1, 0]))
    >>> result.size, result.left_to_right.tolist()
    (2, [1, 0])
    """
    # A vertex has only outgoing arcs or only incoming ones, so the two layouts are the same.
    overrides = Overrides("bidirectional", lanes)
    with use_backend(backend, *arrays_of(biadjacency)) as available:
        chosen = backend_for(biadjacency, available)
        edges = as_bipartite_edges(biadjacency, chosen)
        matcher = build_matcher(chosen, edges, overrides)
        left_to_right, right_to_left, cover = matcher.match(Monitor(progress, cancel))
        matching = Matching(
            size=int((left_to_right >= 0).sum()),
            left_to_right=chosen.deliver(left_to_right),
            right_to_left=chosen.deliver(right_to_left),
            cover=Cover(*map(chosen.deliver, cover)),
            plan=matcher.plan,
            backend=chosen.name,
        )
        if verify:
            check_matching(edges, matching)
        return matching


def build_matcher(
    backend: Backend, edges: BipartiteEdges, overrides: Overrides
) -> "HostMatcher | DeviceMatcher":
    check_edge_count(len(edges))
    if backend.device is None:
        from gpucore.matching._cpu import HostMatcher

        return HostMatcher(edges, overrides)
    from gpucore.matching._cuda import DeviceMatcher

    return DeviceMatcher(backend.device, edges, overrides, backend.may_hand_over)

"""Times `max_flow`."""

from functools import partial
from itertools import product
from operator import attrgetter

from scipy import sparse
from scipy.sparse.csgraph import maximum_flow

from gpucore import Graph, max_flow
from gpucore.flow.general._max_flow import build_preflow
from gpucore.flow.general._network import Network
from gpucore.flow.general._plan import LANE_COUNTS, LAYOUTS, Overrides
from gpucore.graphs import as_edges
from gpucore.runtime import choose_backend
from tests.benchmarks import general_graphs
from tests.benchmarks.fixed.graph_workloads import FLOWS
from tests.benchmarks.general_graphs import time_backends
from tests.benchmarks.measure import benchmark, cached, median_ms, print_header, print_row
from tests.flow.hard_networks import HARD_NETWORKS

# ECL-MaxFlow's and WBPR's, measured once on an H200.
PEERS_MS = {
    "social18": (6400, "over 15,000"),
    "social": ("over 15,000", ""),
    "mesh": (420, ""),
    "levels": (1050, 8400),
}
HARD_SIZES = (10_000, 100_000)
HUB_SIZES = (100_000, 1_000_000)


def load(name):
    count, tails, heads, capacities, source, sink = general_graphs.workload("FLOWS", name)
    return Graph(tails, heads, capacities, count), source, sink


def compile_plans(*lane_counts, backend="cuda"):
    for layout, lanes in product(LAYOUTS, lane_counts):
        max_flow(HARD_NETWORKS["fan"](100)[0], 0, 1, flows=True, layout=layout, lanes=lanes, backend=backend)


BUILD = [partial(load, name) for name in FLOWS]
COMPILE = [partial(compile_plans, *LANE_COUNTS[share::3]) for share in range(3)]
COMPILE_FOR_CPU = partial(compile_plans, "auto", backend="cpu")


def on_device(graph):
    edges = as_edges(graph, choose_backend("cuda"))
    return Graph(edges.tails, edges.heads, edges.weights, edges.vertex_count)


def builder(graph, source, sink):
    backend = choose_backend("cuda")
    edges = as_edges(graph, backend)
    weights = edges.weights.astype("int32" if edges.weights.max() < 2**31 else "int64")
    network = Network.of(edges.tails, edges.heads, weights, edges.vertex_count, source, sink)
    return partial(build_preflow, backend, network)


def solve(preflow, monitor):
    return preflow.push_to_sink(monitor)[0]


@benchmark("flow", uses="gpu", seconds=5, prepare=BUILD + COMPILE)
def speed():
    ours = "solve, ms", "layout, ms", "Kerf's whole call, ms", "with flows, ms"
    print_header("workload", "edges", *ours, "ECL-MaxFlow, ms*", "WBPR, ms*")
    for name, (_, expected) in FLOWS.items():
        graph, *terminals = load(name)
        problem = on_device(graph), *terminals
        build = partial(builder(*problem), Overrides())
        build_ms, solve_ms, _ = general_graphs.time_steps(build, solve, expected)
        calls = [median_ms(partial(max_flow, *problem, flows=flows), 3)[0] for flows in (False, True)]
        print_row(name, len(graph.tails), solve_ms, build_ms, *calls, *PEERS_MS[name])


@benchmark("flow-plans", uses="gpu", seconds=18, prepare=BUILD + COMPILE)
def plans():
    problems = {name: (builder(*load(name)), expected) for name, (_, expected) in FLOWS.items()}
    general_graphs.compare_plans(problems, LAYOUTS, solve)


@benchmark("flow-shapes", uses="gpu", seconds=20, prepare=[*COMPILE, COMPILE_FOR_CPU])
def hard_shapes():
    """Ten times the size should take about ten times as long."""
    for warm_up in (*COMPILE, COMPILE_FOR_CPU):
        warm_up()
    print_header("network", "GPU, ms", "CPU, ms", "`auto`, ms", "`auto` over the better")
    for name, make in HARD_NETWORKS.items():
        for size in HUB_SIZES if name in ("star", "funnel") else HARD_SIZES:
            graph, expected = make(size)
            solve = partial(max_flow, on_device(graph), 0, 1, flows=True)
            on_cpu = partial(max_flow, graph, 0, 1, flows=True)
            print_row(f"{name}, {size:,}", *time_backends(solve, attrgetter("value"), expected, on_cpu))
    for place, graph in general_graphs.small_graphs():
        solve = partial(max_flow, graph, 0, 1, flows=True)
        times = time_backends(solve, attrgetter("value"), solve(verify=True).value)
        print_row(f"random, {len(graph.tails):,} edges, on the {place}", *times)


def as_matrix(name):
    graph, source, sink = load(name)
    shape = (graph.vertex_count,) * 2
    return sparse.csr_array((graph.weights, (graph.tails, graph.heads)), shape=shape), source, sink


@cached
def scipy_ms(name):
    problem = as_matrix(name)
    return general_graphs.capped_ms(lambda: int(maximum_flow(*problem).flow_value), FLOWS[name][1])


@benchmark(
    "flow-cpu",
    uses="core",
    seconds=35,
    prepare=[*BUILD, COMPILE_FOR_CPU],
    peers=[partial(scipy_ms, name) for name in reversed(FLOWS)],
)
def against_scipy():
    """Both start from the same CSR matrix, and both work out the flow on each edge."""

    def ours(*problem):
        return max_flow(*problem, flows=True, backend="cpu").value

    ours(sparse.csr_array([[0, 1], [0, 0]], dtype="int32"), 0, 1)
    general_graphs.compare_with_scipy(
        (name, partial(ours, *as_matrix(name)), expected, scipy_ms(name))
        for name, (_, expected) in FLOWS.items()
    )

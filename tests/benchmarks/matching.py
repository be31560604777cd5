"""Times `max_matching` and `min_cost_matching`."""

from functools import partial
from operator import attrgetter

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import maximum_bipartite_matching

from gpucore import Graph, max_matching, min_cost_matching
from gpucore.flow.general._plan import LANE_COUNTS, Overrides
from gpucore.graphs import as_bipartite_edges
from gpucore.matching._max_matching import build_matcher
from gpucore.runtime import choose_backend
from tests.benchmarks import general_graphs
from tests.benchmarks.fixed.graph_workloads import MATCHINGS
from tests.benchmarks.general_graphs import time_backends
from tests.benchmarks.measure import benchmark, cached, cpu_ms, median_ms, print_header, print_row

ECL_MAXFLOW_MS = {"skewed": 2070, "uniform": 740}  # measured once on an H200


def load(name, xp=np):
    count, left, right = general_graphs.workload("MATCHINGS", name)
    return Graph(xp.asarray(left), xp.asarray(right), vertex_count=count)


def compile_plans(*lane_counts, backend="cuda"):
    for lanes in lane_counts:
        max_matching(Graph([0, 0, 1], [0, 1, 0]), lanes=lanes, backend=backend)


BUILD = [partial(load, name) for name in MATCHINGS]
COMPILE = [partial(compile_plans, *LANE_COUNTS)]
COMPILE_FOR_CPU = partial(compile_plans, "auto", backend="cpu")


def builder(graph):
    backend = choose_backend("cuda")
    return partial(build_matcher, backend, as_bipartite_edges(graph, backend))


def solve(matcher, monitor):
    return int((matcher.match(monitor)[0] >= 0).sum())


@benchmark("matching", uses="gpu", seconds=2, prepare=BUILD + COMPILE)
def speed():
    print_header("workload", "edges", "solve, ms", "layout, ms", "Kerf's whole call, ms", "ECL-MaxFlow, ms*")
    for name, (_, expected) in MATCHINGS.items():
        graph = load(name, choose_backend("cuda").xp)
        build_ms, solve_ms, _ = general_graphs.time_steps(
            partial(builder(graph), Overrides()), solve, expected
        )
        whole_ms, _ = median_ms(partial(max_matching, graph))
        print_row(name, len(graph.tails), solve_ms, build_ms, whole_ms, ECL_MAXFLOW_MS[name])


@benchmark("matching-plans", uses="gpu", seconds=4, prepare=BUILD + COMPILE)
def plans():
    problems = {name: (builder(load(name)), expected) for name, (_, expected) in MATCHINGS.items()}
    general_graphs.compare_plans(problems, ["bidirectional"], solve)


@benchmark("matching-shapes", uses="gpu", seconds=6, prepare=[*COMPILE, COMPILE_FOR_CPU])
def hard_shapes():
    """Shapes that can make a matcher quadratic. Each has a matching that fills its smaller side."""
    size, xp = 1_000_000, choose_backend("cuda").xp
    shapes = {
        "one augmenting path": (np.r_[: size // 10 - 1, : size // 10], np.r_[1 : size // 10, : size // 10]),
        "tiny": np.divmod(np.arange(100), 10),
        "complete": np.divmod(np.arange(size), 1000),
        "triangular": np.tril_indices(1414),
        "two left hubs": np.divmod(np.arange(2 * size), size),
        "two right hubs": np.divmod(np.arange(2 * size), 2),
    }
    print_header("graph", "edges", "GPU, ms", "CPU, ms", "`auto`, ms", "`auto` over the better")
    COMPILE_FOR_CPU()
    for name, ends in shapes.items():
        match = partial(max_matching, Graph(*map(xp.asarray, ends)))
        expected = 1 + min(side.max() for side in ends)
        print_row(name, len(ends[0]), *time_backends(match, attrgetter("size"), expected))
    for place, graph in general_graphs.small_graphs():
        match = partial(max_matching, graph)
        times = time_backends(match, attrgetter("size"), match(verify=True).size)
        print_row(f"random, {len(graph.tails):,}, on the {place}", len(graph.tails), *times)


def as_matrix(name):
    graph = load(name)
    entries = np.ones(len(graph.tails), np.int8), (graph.tails, graph.heads)
    return sparse.csr_array(entries, shape=(graph.vertex_count,) * 2)


@cached
def scipy_ms(name):
    matrix, expected = as_matrix(name), MATCHINGS[name][1]
    return general_graphs.capped_ms(lambda: int((maximum_bipartite_matching(matrix) >= 0).sum()), expected)


@benchmark(
    "matching-cpu",
    uses="core",
    seconds=6,
    prepare=[*BUILD, COMPILE_FOR_CPU],
    peers=[partial(scipy_ms, name) for name in MATCHINGS],
)
def against_scipy():
    """Both start from the same CSR matrix."""

    def ours(matrix):
        return max_matching(matrix, backend="cpu").size

    ours(sparse.csr_array([[1, 1], [1, 0]]))
    general_graphs.compare_with_scipy(
        (name, partial(ours, as_matrix(name)), expected, scipy_ms(name))
        for name, (_, expected) in MATCHINGS.items()
    )


@benchmark("matching-min-cost", uses="core", seconds=30)
def least_cost():
    def random_costs(count):
        rng = np.random.default_rng(3)
        return Graph(*rng.integers(0, count, (2, 5 * count)), rng.random(5 * count), count)

    min_cost_matching(random_costs(2_000), backend="cpu")  # compiles
    print_header("items a side", "`unmatched_cost=0.25`, ms", "`None`, ms")
    for count in (2_000, 20_000, 100_000):
        call = partial(min_cost_matching, random_costs(count), backend="cpu")
        print_row(count, *(cpu_ms(partial(call, penalty))[0] for penalty in (0.25, None)))

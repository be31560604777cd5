"""Times `spanning_forest`: the whole call, with its checks, allocation and results."""

from functools import partial

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import minimum_spanning_tree

import gpucore
from gpucore.runtime import choose_backend
from tests.benchmarks.fixed.graph_workloads import FORESTS, weights
from tests.benchmarks.general_graphs import workload
from tests.benchmarks.measure import benchmark, cpu_ms, median_ms, print_header, print_row
from tests.benchmarks.peer_programs import ecl_mst_ms

DTYPES = np.int32, np.float64
BUILD = [partial(workload, "FORESTS", name) for name in FORESTS]


def compile_for(backend):
    for dtype in DTYPES:
        gpucore.spanning_forest(gpucore.Graph([0], [1], np.ones(1, dtype)), backend=backend)


def time_forests(name, backend):
    """Yields the edge count, then ms for each dtype: median wall time, or on the CPU processor time."""
    compile_for(backend)
    timed = partial(median_ms, repeats=11) if backend == "cuda" else cpu_ms
    place = choose_backend(backend).array
    vertices, tails, heads = workload("FORESTS", name)
    yield len(tails)
    for dtype in DTYPES:
        graph = gpucore.Graph(place(tails), place(heads), place(weights(len(tails)).astype(dtype)), vertices)
        ms, forest = timed(partial(gpucore.spanning_forest, graph, backend=backend))
        assert forest.weight == FORESTS[name][1]
        yield ms


def scipy_ms(name):
    vertices, tails, heads = workload("FORESTS", name)
    matrix = sparse.csr_array((weights(len(tails)).astype(float), (tails, heads)), (vertices, vertices))
    ms, tree = cpu_ms(lambda: minimum_spanning_tree(matrix))
    assert tree.sum() == FORESTS[name][1]
    return ms


@benchmark("forest", uses="gpu+cores", seconds=12, prepare=[*BUILD, partial(compile_for, "cuda")])
def on_the_gpu():
    print_header("graph", "edges", "Kerf int32, ms", "Kerf float64, ms", "ECL-MST int32, ms")
    for name in FORESTS:
        vertices, tails, heads = workload("FORESTS", name)
        print_row(name, *time_forests(name, "cuda"), ecl_mst_ms(vertices, tails, heads, weights(len(tails))))


@benchmark("forest-cpu", uses="core", seconds=20, prepare=[*BUILD, partial(compile_for, "cpu")])
def against_scipy():
    print_header("graph", "edges", "Kerf int32, ms", "Kerf float64, ms", "SciPy float64, ms")
    for name in FORESTS:
        print_row(name, *time_forests(name, "cpu"), scipy_ms(name))

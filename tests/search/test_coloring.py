import csv
import threading
from itertools import combinations

import numpy as np
import pytest
from scipy import sparse
from scipy.linalg import block_diag
from scipy.spatial import Delaunay

import gpucore
from gpucore.search import _rounds
from gpucore.search.coloring import _reducer
from tests import shared_data
from tests.search.known import chromatic_number


def random_matrix(count, density, seed):
    upper = np.triu(np.random.default_rng(seed).random((count, count)) < density, 1)
    return upper | upper.T


def mycielskian(steps):
    """It has no triangle, and needs `steps` + 2 colours."""
    matrix = ~np.eye(2, dtype=bool)
    for _ in range(steps):
        zeros, ones = np.zeros((len(matrix), 1)), np.ones((len(matrix), 1))
        matrix = np.block([[matrix, matrix, zeros], [matrix, 0 * matrix, ones], [zeros.T, ones.T, 0]]) > 0
    return matrix


def colored(matrix, backend, **settings):
    matrix = sparse.coo_array(matrix)
    coloring = gpucore.color_graph(matrix, backend=backend, **settings)
    assert (coloring.colors[matrix.row] != coloring.colors[matrix.col]).all()
    assert np.unique(coloring.colors).tolist() == list(range(coloring.count))
    return coloring


@pytest.fixture
def without_local_search(monkeypatch):
    monkeypatch.setattr(_reducer, "_FIRST_SLICES", 0)


def test_counts_are_those_of_brute_force(backend, without_local_search):
    for seed in range(40):
        matrix = random_matrix(14 + seed % 5, 0.3 + seed / 100, seed)
        coloring = colored(matrix, backend)
        assert (coloring.count, coloring.proven) == (chromatic_number(matrix), True)


@pytest.mark.parametrize("count", [60, 100, 150])
def test_the_tree_search_finds_a_planted_colouring(backend, count, without_local_search):
    classes = np.arange(count) % 4
    matrix = random_matrix(count, 13 / count, 1) & (classes[:, None] != classes)
    coloring = colored(matrix, backend)
    assert coloring.count <= 4
    assert coloring.proven
    assert coloring.plan is not None


@pytest.mark.parametrize("strategy", ["arena", "heap", "plain"])
def test_both_backends_prove_a_mycielskian_in_the_same_tree(device_backend, strategy, monkeypatch):
    monkeypatch.setattr(_rounds, "ROUND_SECONDS", 0.005)
    on_cpu = colored(mycielskian(4), "cpu")
    on_device = colored(mycielskian(4), device_backend, options=gpucore.SearchOptions(strategy))
    assert (on_device.count, on_device.proven, on_device.stats.nodes) == (6, True, on_cpu.stats.nodes)


def test_child_grids_spread_an_irregular_tree_from_its_root(device):
    steps = 3 if device.name == "emulated GPU" else 4
    coloring = colored(mycielskian(steps), "cuda")
    assert (coloring.count, coloring.proven, coloring.plan.cutoffs) == (steps + 2, True, (0,))
    assert coloring.stats.child_launches > 1


def test_components_and_what_hangs_from_them_are_coloured_apart(backend):
    matrix = block_diag(*[mycielskian(2), mycielskian(3), np.eye(300, k=1), np.zeros((2, 2))])
    matrix[20, 40] = 1
    coloring = colored(matrix, backend)
    assert (coloring.count, coloring.proven) == (5, True)


def test_a_map_of_thousands_of_regions_gets_four_colours():
    triangles = Delaunay(np.random.default_rng(0).random((3000, 2))).simplices
    ends = np.concatenate([triangles[:, pair] for pair in combinations(range(3), 2)]).T
    coloring = colored(sparse.coo_array((np.ones(ends.shape[1]), tuple(ends))), "cpu")
    assert (coloring.count, coloring.proven) == (4, True)


def test_a_small_obstacle_proves_the_count_of_a_large_graph(backend):
    lattice = sum(np.eye(400, k=step) for step in (1, 19, 20))  # triangles, which three colours suit
    matrix = block_diag(*[mycielskian(2), lattice])
    matrix[0, 200] = 1
    coloring = colored(matrix, backend)
    assert (coloring.count, coloring.proven) == (4, True)


def test_a_stopped_search_gives_a_valid_colouring_and_a_bound(backend, monkeypatch):
    monkeypatch.setattr(_rounds, "ROUND_SECONDS", 0.002)
    cancel = threading.Event()

    def stop_in_the_tree(now):
        if isinstance(now, gpucore.SearchProgress) and now.done:
            cancel.set()

    coloring = colored(mycielskian(5), backend, cancel=cancel, progress=stop_in_the_tree)
    assert (coloring.count, coloring.proven, coloring.lower_bound) == (7, False, 3)


@pytest.mark.parametrize(
    ("graph", "count"),
    [
        (gpucore.Graph([], [], vertex_count=0), 0),
        (gpucore.Graph([], [], vertex_count=3), 1),
        (gpucore.Graph([0, 0, 1, 1], [0, 1, 0, 0]), 2),
        (sparse.csr_array(1 - np.eye(70)), 70),
    ],
)
def test_trivial_graphs_loops_and_repeats(graph, count):
    coloring = gpucore.color_graph(graph, backend="cpu")
    assert (coloring.count, coloring.proven) == (count, True)


def dimacs_rows():
    path = shared_data.ROOT / "tsplib" / "chromatic.csv"
    rows = list(csv.DictReader(path.read_text().splitlines())) if path.exists() else []
    return [pytest.param(row, id=row["file"]) for row in rows]


@pytest.mark.parametrize("row", dimacs_rows())
def test_dimacs_chromatic_numbers_are_proven(backend, row):
    graph = gpucore.io.read_graph(shared_data.require(f"tsplib/{row['file']}")).edges()
    coloring = gpucore.color_graph(graph, time_limit=None, backend=backend)
    assert (coloring.colors[graph.tails] != coloring.colors[graph.heads]).all()
    assert (coloring.count, coloring.proven) == (int(row["chromatic_number"]), True)

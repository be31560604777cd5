"""Queens, TSPLIB tours and DIMACS colourings. Every answer is checked against a published one."""

import csv
import multiprocessing
from concurrent.futures import ProcessPoolExecutor
from functools import partial

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.sparse.csgraph import minimum_spanning_tree

import gpucore
from tests import shared_data
from tests.benchmarks.measure import benchmark, print_header, print_row, wall_ms
from tests.benchmarks.peer_programs import n_queens_seconds
from tests.search.known import QUEENS

TSPLIB = shared_data.ROOT / "tsplib"
TIME_LIMIT = 10
TOUR_PROCESSES = 8
SLOWEST_TOURS = "p43", "ftv70", "si175"  # They use the whole time limit, so they start first.


def solve_tour(file, **options):
    distances = gpucore.io.read_cities(TSPLIB / file).distances
    solve = partial(gpucore.shortest_tour, distances, time_limit=TIME_LIMIT, backend="cuda", **options)
    return distances, *wall_ms(solve)


def solve_coloring(file):
    graph = gpucore.io.read_graph(TSPLIB / file).edges()
    return graph, *wall_ms(partial(gpucore.color_graph, graph, time_limit=TIME_LIMIT, backend="cuda"))


def compile_queens(**options):
    gpucore.count_queens(12, backend="cuda", **options)


def compile_tours():
    for name in ("ftv35", "ft70"):  # one for each build of the kernels
        solve_tour(f"atsp/{name}.atsp")


def compile_colorings():
    solve_coloring("col/myciel3.col")


@benchmark("queens", uses="gpu", seconds=13, prepare=[compile_queens])
def queens():
    gpucore.count_queens(18, backend="cuda")
    print_header("board", "Kerf, s", "ygch/n_queens, s", "nodes a second", "child grids")
    for n in range(17, 21):
        runs = [wall_ms(partial(gpucore.count_queens, n, backend="cuda")) for _ in range(3)]
        assert {result.count for _, result in runs} == {QUEENS[n]}
        ms, result = sorted(runs, key=lambda run: run[0])[1]
        rate = f"{result.stats.nodes_per_second:.1e}"
        print_row(f"N = {n}", ms / 1000, n_queens_seconds(n, QUEENS[n]), rate, result.stats.child_launches)


def tour_row(listed):
    distances, ms, tour = solve_tour(listed["file"])
    assert tour.length == distances[tour.order, np.roll(tour.order, -1)].sum()
    assert tour.lower_bound <= int(listed["optimum"]) <= tour.length
    bounds = "proven" if tour.proven else tour.lower_bound, _simple_bound(distances)
    return _name(listed), int(listed["optimum"]), tour.length, *bounds, tour.stats.nodes, ms / 1000


@benchmark("tours", uses="gpu", seconds=17, prepare=[compile_tours])
def tours():
    listed = _listed("optima.csv")
    queue = sorted(listed, key=lambda row: _name(row) not in SLOWEST_TOURS)
    spawn = multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(TOUR_PROCESSES, spawn, compile_tours) as pool:
        rows = {row[0]: row for row in pool.map(tour_row, queue)}
    print_header("file", "optimum", "found", "bound", "assignment or 1-tree bound", "nodes", "seconds")
    for name in map(_name, listed):
        print_row(*rows[name])


@benchmark("colorings", uses="gpu", seconds=3, prepare=[compile_colorings])
def colorings():
    compile_colorings()
    print_header("file", "chromatic number", "found", "bound", "nodes", "seconds")
    for listed in _listed("chromatic.csv"):
        graph, ms, coloring = solve_coloring(listed["file"])
        assert (coloring.colors[graph.tails] != coloring.colors[graph.heads]).all()
        assert coloring.lower_bound <= int(listed["chromatic_number"]) <= coloring.count
        bound = "proven" if coloring.proven else coloring.lower_bound
        print_row(
            _name(listed), listed["chromatic_number"], coloring.count, bound, coloring.stats.nodes, ms / 1000
        )


def _listed(table):
    return list(csv.DictReader((TSPLIB / table).read_text().splitlines()))


def _name(listed):
    return (TSPLIB / listed["file"]).stem


def _simple_bound(distances):
    """The better of the assignment bound and, where it applies, the 1-tree bound."""
    apart = distances + np.diag(np.full(len(distances), np.inf))
    bound = apart[linear_sum_assignment(apart)].sum()
    if np.array_equal(distances, distances.T):
        tree = minimum_spanning_tree(distances[1:, 1:] + 1).sum() - (len(distances) - 2)  # SciPy skips zeros.
        bound = max(bound, tree + np.sort(distances[0, 1:])[:2].sum())
    return int(bound)

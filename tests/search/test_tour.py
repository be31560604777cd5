import csv
import threading
from fractions import Fraction
from itertools import permutations

import numpy as np
import pytest
from scipy import sparse
from scipy.optimize import linear_sum_assignment
from scipy.sparse.csgraph import minimum_spanning_tree
from scipy.spatial.distance import cdist

import gpucore
from gpucore.runtime import use_backend
from gpucore.search._backtrack import Search
from gpucore.search._monitor import SearchMonitor
from gpucore.search.tour._bound import held_karp
from gpucore.search.tour._costs import as_costs
from gpucore.search.tour._heuristic import Heuristic
from gpucore.search.tour._problem import shorter_tour_problem
from tests import shared_data
from tests.search.known import shortest_length


def random_distances(kind, count, seed):
    random = np.random.default_rng(seed)
    if kind == "plane":
        points = random.random((count, 2))
        return cdist(points, points)
    matrix = random.integers(*{"ties": (0, 3), "negative": (-50, 50)}.get(kind, (1, 1000)), (count, count))
    if kind == "gaps":
        keep = (random.random(matrix.shape) < 0.4) | np.roll(np.eye(count, dtype=bool), 1, axis=1)
        return np.where(keep, matrix, np.inf)
    return matrix + matrix.T if kind == "symmetric" else matrix


KINDS = ["plane", "asymmetric", "symmetric", "ties", "negative", "gaps"]


def assert_is_route(tour, distances, closed=True):
    order = tour.order.tolist()
    assert sorted(order) == list(range(len(distances)))
    legs = zip(order, order[1:] + order[:closed], strict=False)
    assert tour.length == pytest.approx(sum(distances[leg] for leg in legs), rel=1e-12)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("closed", [True, False])
def test_routes_are_as_short_as_dynamic_programming_finds(backend, kind, closed):
    for count in range(2, 11):
        distances = random_distances(kind, count, count)
        tour = gpucore.shortest_tour(distances, closed=closed, backend=backend)
        assert_is_route(tour, distances, closed)
        assert tour.length == pytest.approx(shortest_length(distances, closed), rel=1e-12)
        assert (tour.proven, tour.lower_bound, tour.gap) == (True, tour.length, 0)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("strategy", ["arena", "plain"])
def test_the_tree_search_finds_the_optimum_without_the_heuristics(backend, kind, strategy):
    for seed in range(4):
        distances = random_distances(kind, 11, seed)
        costs = as_costs(distances, closed=True)
        poor = costs.of(np.arange(11)) + costs.step
        bound = held_karp(
            costs, np.zeros(11, np.int64), poor, SearchMonitor(None if seed % 2 else 0, None, None), 1
        )
        with use_backend(backend) as chosen:
            problem = shorter_tour_problem(costs, bound, poor + 10**9)
            found = Search(chosen, gpucore.SearchOptions(strategy), SearchMonitor(None, None, None)).run(
                problem
            )
        order = found.path[:11]
        assert (sorted(order), found.proven) == (list(range(11)), True)
        assert distances[order, np.roll(order, -1)].sum() == pytest.approx(shortest_length(distances))


def test_the_tree_search_prunes_no_better_tour_when_penalties_make_arcs_negative(backend, monkeypatch):
    monkeypatch.setattr(Heuristic, "improve", lambda *_: None)
    searched = 0
    for seed in range(120):
        distances = np.random.default_rng(seed).integers(0, 100, (9, 9))
        tour = gpucore.shortest_tour(distances, backend=backend)
        assert (tour.length, tour.proven) == (shortest_length(distances), True)
        searched += tour.plan is not None
    assert searched > 10


def test_a_tour_that_local_search_misses_is_found(backend):
    distances = np.random.default_rng(7).integers(0, 1000, (80, 80))
    tour = gpucore.shortest_tour(distances, time_limit=None, backend=backend)
    assert_is_route(tour, distances)
    assert (tour.length, tour.proven) == (1937, True)  # by SciPy's integer programming solver


def test_both_backends_prove_a_tour_in_the_same_tree(device_backend):
    distances = random_distances("plane", 70, 5)
    on_cpu, on_device = (gpucore.shortest_tour(distances, backend=name) for name in ("cpu", device_backend))
    assert on_device.proven
    assert on_device.stats.child_launches > 0
    assert (on_device.length, on_device.stats.nodes) == (on_cpu.length, on_cpu.stats.nodes)


def tsplib_rows():
    path = shared_data.ROOT / "tsplib" / "optima.csv"
    rows = list(csv.DictReader(path.read_text().splitlines())) if path.exists() else []
    return [pytest.param(row, id=row["file"]) for row in rows if int(row["dimension"]) <= 42]


@pytest.mark.parametrize("row", tsplib_rows())
def test_tsplib_optima_are_proven(backend, row):
    distances = gpucore.io.read_cities(shared_data.require(f"tsplib/{row['file']}")).distances
    tour = gpucore.shortest_tour(distances, time_limit=None, backend=backend)
    assert_is_route(tour, distances)
    assert (tour.length, tour.proven) == (int(row["optimum"]), True)


def test_a_large_symmetric_tour_has_a_bound_above_the_one_tree():
    distances = random_distances("plane", 140, 1)
    tour = gpucore.shortest_tour(distances, time_limit=1, backend="cpu")
    assert_is_route(tour, distances)
    one_tree = minimum_spanning_tree(distances[1:, 1:]).sum() + np.sort(distances[0, 1:])[:2].sum()
    assert one_tree < tour.lower_bound < tour.length
    assert not tour.proven
    assert tour.gap == pytest.approx(1 - tour.lower_bound / tour.length)


def test_a_cancelled_search_gives_a_route_and_the_assignment_bound(backend):
    distances, cancel = random_distances("asymmetric", 60, 1), threading.Event()
    cancel.set()
    tour = gpucore.shortest_tour(distances, backend=backend, cancel=cancel)
    assert_is_route(tour, distances)
    apart = distances + np.diag(np.full(60, np.inf))
    assert not tour.proven
    assert apart[linear_sum_assignment(apart)].sum() <= tour.lower_bound < tour.length


def test_a_large_asymmetric_tour_is_near_its_assignment_bound():
    distances = random_distances("asymmetric", 300, 0)
    tour = gpucore.shortest_tour(distances, time_limit=1, backend="cpu")
    assert_is_route(tour, distances)
    apart = distances + np.diag(np.full(300, np.inf))
    assert tour.length < 1.06 * apart[linear_sum_assignment(apart)].sum()


def test_the_wells_of_a_plate_are_proven_despite_their_ties():
    wells = 9.1 * np.indices((8, 12)).reshape(2, -1).T
    tour = gpucore.shortest_tour(cdist(wells, wells), backend="cpu")
    assert (tour.length, tour.proven) == (pytest.approx(96 * 9.1), True)


@pytest.mark.parametrize(("offset", "dtype"), [(2**62, np.int64), (2**63, np.uint64), (-128, np.int8)])
def test_integers_at_the_ends_of_their_range_stay_exact(offset, dtype):
    small = np.random.default_rng(0).integers(0, 256, (8, 8))
    distances = (small.astype(object) + offset).astype(dtype)
    assert gpucore.shortest_tour(distances, backend="cpu").length == shortest_length(small) + 8 * offset


@pytest.mark.parametrize("value", [0, 3, 0.5])
@pytest.mark.parametrize("count", [0, 1, 30])
def test_equal_distances(count, value):
    tour = gpucore.shortest_tour(np.full((count, count), value), backend="cpu")
    assert (tour.length, len(tour.order), tour.proven) == (count * value * (count > 1), count, True)


@pytest.mark.parametrize("huge", [1e12, 1e300, np.float32(3e38), np.iinfo(np.int64).max])
def test_a_huge_number_for_no_way_does_not_blur_the_other_distances(huge):
    gaps = random_distances("gaps", 10, 3)
    small = np.nan_to_num(gaps, posinf=0)
    small = small.astype(np.int64) if isinstance(huge, int) else (small / 1e6).astype(type(huge))
    distances = np.where(np.isinf(gaps), huge, small)
    tour = gpucore.shortest_tour(distances, backend="cpu")
    assert (tour.length, tour.proven) == (pytest.approx(shortest_length(distances), rel=1e-9), True)


def test_the_diagonal_is_ignored():
    distances = random_distances("plane", 7, 0)
    odd = distances + np.diag([np.nan, np.inf, -np.inf, -5, 9, 0, 0])
    assert gpucore.shortest_tour(odd, backend="cpu").length == pytest.approx(shortest_length(distances))


def test_a_device_matrix_gives_a_device_order(device):
    tour = gpucore.shortest_tour(device.xp.asarray(random_distances("ties", 6, 0)), backend="cuda")
    assert sorted(tour.order.get()) == list(range(6))


@pytest.mark.parametrize(
    ("distances", "message"),
    [
        (np.zeros((5, 2)), "must be square"),
        ([[0, 1], [1]], "square matrix of numbers"),
        ([[0, np.nan], [1, 0]], r"distances\[0, 1\] is nan"),
        ([["a", "b"], ["c", "d"]], "dtype"),
        (sparse.eye_array(3), "sparse"),
        (np.where(np.eye(6, k=2), 1, np.finfo(float).max), "There is no route"),
        (np.full((6, 6), np.inf), "There is no route"),
        (np.where(np.arange(8)[:, None] // 4 == np.arange(8) // 4, 1.0, np.inf), "There is no route"),
    ],
)
def test_bad_distances_are_refused(distances, message):
    with pytest.raises(gpucore.InputError, match=message):
        gpucore.shortest_tour(distances, backend="cpu")


@pytest.mark.parametrize("huge", [1e9, 1e15, 1e30, -1e30, 1e300])
@pytest.mark.parametrize(
    "where", ["one arc", "all of a city's", "between two groups", "unrelated values", "added"]
)
def test_a_huge_distance_does_not_round_the_others_away(huge, where):
    for seed in range(8):
        random, closed = np.random.default_rng(seed), seed < 6
        distances, cities = random.random((7, 7)) + 0.5, np.arange(7)
        across = (cities < 3) != (cities < 3)[:, None]
        if where == "added":  # as a penalty, which leaves the distance its own digits only if it is small
            distances += across * np.clip(huge, -1e12, 1e12)
        elif where == "unrelated values":
            distances[across] = huge * (1 + random.random(across.sum()))
        else:
            distances[{"one arc": (1, 2), "all of a city's": 1, "between two groups": across}[where]] = huge
        distances = np.maximum(distances, distances.T) if seed % 2 else distances
        exact = [[Fraction(distance) for distance in row] for row in distances]

        def length(order, exact=exact, closed=closed):
            return sum(exact[order[place - 1]][order[place]] for place in range(not closed, 7))

        tour = gpucore.shortest_tour(distances, closed=closed, backend="cpu")
        orders = (order for order in permutations(range(7)) if order[0] == 0 or not closed)
        assert length(tour.order) - min(map(length, orders)) < (1e-2 if where == "added" else 1e-5)
        assert (tour.proven, tour.length, tour.lower_bound) == (True, float(length(tour.order)), tour.length)


def test_a_stopped_tour_that_must_take_a_huge_distance_has_a_true_bound():
    distances = random_distances("plane", 40, 1)
    distances[0, 1:] = distances[1:, 0] = 1e12
    best = gpucore.shortest_tour(distances[1:, 1:], closed=False, backend="cpu").length + 2e12
    stopped = gpucore.shortest_tour(distances, time_limit=0, backend="cpu")
    assert best - 40 < stopped.lower_bound <= best <= stopped.length

"""`min_cost_matching`, against brute force and against SciPy's dense solver on a padded matrix."""

import math
from fractions import Fraction
from itertools import permutations
from threading import Event

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from scipy.optimize import linear_sum_assignment

import gpucore
from gpucore import Graph, min_cost_matching
from gpucore.matching.min_cost import _assign


@pytest.fixture(params=["scipy", "ours"])
def either_solver(request, monkeypatch):
    monkeypatch.setattr(_assign, "MOST_DENSE_CELLS", 10**7 if request.param == "scipy" else 0)


def all_matchings(edges):
    """The size and the cost of every matching."""
    if not edges:
        return [(0, 0)]
    (left, right, cost), *rest = edges
    compatible = [edge for edge in rest if edge[0] != left and edge[1] != right]
    return all_matchings(rest) + [(size + 1, total + cost) for size, total in all_matchings(compatible)]


def as_graph(edges):
    left, right, costs = np.array(edges, np.int64).reshape(-1, 3).T
    return Graph(left, right, costs, 5)


def assert_consistent(graph, result):
    left, right = graph.tails[result.edges], graph.heads[result.edges]
    assert len(set(right.tolist())) == result.size
    assert np.flatnonzero(result.left_to_right >= 0).tolist() == left.tolist()
    assert result.left_to_right[left].tolist() == right.tolist()


small_edges = st.lists(st.tuples(st.integers(0, 4), st.integers(0, 4), st.integers(-6, 9)), max_size=12)


@settings(max_examples=150)
@given(edges=small_edges)
def test_the_cheapest_of_the_largest_matchings_is_found(either_solver, edges):
    result = min_cost_matching(as_graph(edges), backend="cpu")
    assert (result.size, result.cost) == min(all_matchings(edges), key=lambda found: (-found[0], found[1]))
    assert_consistent(as_graph(edges), result)


@settings(max_examples=150)
@given(edges=small_edges, penalty=st.sampled_from([-2, 0, 1, 2.25, 4, 100]))
def test_each_item_left_over_pays_the_unmatched_cost(either_solver, edges, penalty):
    result = min_cost_matching(as_graph(edges), penalty, backend="cpu")
    assert result.cost == min(cost + (10 - 2 * size) * penalty for size, cost in all_matchings(edges))
    assert_consistent(as_graph(edges), result)


@pytest.mark.parametrize("shape", [(300, 200), (200, 300), (250, 250)])
@pytest.mark.parametrize("penalty", [0.3, None])
def test_sparse_floats_agree_with_a_dense_assignment(either_solver, shape, penalty):
    costs = sparse.random_array(shape, density=0.012, random_state=np.random.default_rng(shape))
    paid = penalty or 1000
    padded = np.full((sum(shape), sum(shape)), float(paid))
    padded[: shape[0], : shape[1]], padded[shape[0] :, shape[1] :] = np.inf, 0
    padded[costs.row, costs.col] = costs.data
    expected = padded[linear_sum_assignment(padded)].sum()
    result = min_cost_matching(costs, penalty, backend="cpu")
    left_over = 0 if penalty else sum(shape) - 2 * result.size
    assert result.cost + paid * left_over == pytest.approx(expected, abs=1e-7)


def test_costs_that_differ_only_by_rounding_end(either_solver):
    """Bidding for a column by such steps is what keeps an auction-style start from ending."""
    costs = np.array([[1, 1 + 2e-16, 1e9], [1, 1 + 4e-16, 1e9], [1, 1 + 7e-16, 1e9]])
    assert min_cost_matching(sparse.csr_array(costs), backend="cpu").cost == pytest.approx(1e9 + 2, abs=1e-6)


def test_integers_beyond_a_floats_digits_stay_exact():
    result = min_cost_matching(np.array([[1, 2], [2, 4]]) + 2**56, backend="cpu")
    assert (result.cost, result.left_to_right.tolist()) == (2**57 + 4, [1, 0])


def test_tiny_costs_are_not_drowned_by_an_unmatchable_row(either_solver):
    costs = [[1e-20, 2e-20], [2e-20, 9e-20], [math.inf, math.inf]]
    assert min_cost_matching(costs, backend="cpu").left_to_right.tolist() == [1, 0, -1]


def test_a_stored_zero_is_a_pair_that_costs_nothing(backend):
    costs = sparse.coo_array(([0, 5, 1], ([0, 0, 1], [0, 1, 1])), shape=(3, 2))
    result = min_cost_matching(costs, backend=backend)
    assert (result.cost, result.left_to_right.tolist(), result.backend) == (1, [0, 1, -1], "cpu")


def test_device_costs_give_a_device_result(device):
    result = min_cost_matching(device.xp.asarray([[1.0, 2.0], [3.0, 20.0]]))
    assert result.left_to_right.get().tolist() == [1, 0]


def test_a_long_chain_shifts_as_a_whole():
    count = 200_000
    left = np.arange(count)
    graph = Graph(np.r_[left, left[1:]], np.r_[left, left[:-1]], np.r_[[2] * count, [1] * (count - 1)])
    assert min_cost_matching(graph, 10**6, backend="cpu").cost == 2 * count


@pytest.mark.parametrize("shape", [(0, 0), (0, 3), (3, 0)])
def test_an_empty_side_leaves_everything_unmatched(shape):
    result = min_cost_matching(np.empty(shape), 2, backend="cpu")
    assert (result.cost, result.left_to_right.tolist()) == (2 * sum(shape), [-1] * shape[0])


def test_a_long_solve_can_be_cancelled_midway(monkeypatch):
    monkeypatch.setattr(_assign, "_EDGES_A_SLICE", 1000)
    cancel, seen = Event(), []

    def stop_once_begun(report):
        seen.append(report.done)
        if report.done:
            cancel.set()

    costs = np.random.default_rng(0).random((600, 600))
    with pytest.raises(gpucore.Cancelled):
        min_cost_matching(costs, 1, backend="cpu", progress=stop_once_begun, cancel=cancel)
    assert 0 < seen[-1] < 600


@pytest.mark.parametrize(
    ("costs", "penalty", "message"),
    [
        ([[1, math.nan]], None, "pairing 0 with 1 is nan"),
        ([[-math.inf]], None, "is -inf"),
        ([1, 2], None, r"shape \(2,\)"),
        ([[1, 2], [3]], None, "differ in length"),
        ([["a"]], None, "array of numbers"),
        ([[1]], math.inf, "finite number"),
        ([[1]], "1", "finite number"),
        ([[2**62]], None, "overflow"),
        ([[1e308, 1.0]], None, "overflow"),
    ],
)
def test_bad_costs_are_refused(costs, penalty, message):
    with pytest.raises(gpucore.InputError, match=message):
        min_cost_matching(costs, penalty, backend="cpu")


@pytest.mark.parametrize("huge", [1e15, 1e30, -1e30, 1e300])
@pytest.mark.parametrize("where", ["one pair", "a row", "a column", "most pairs", "every magnitude"])
def test_a_huge_cost_does_not_round_the_others_away(either_solver, huge, where):
    for seed in range(12):
        random = np.random.default_rng(seed)
        costs = random.random((5, 5 + seed % 2)) + 0.5
        if where == "every magnitude":
            costs *= np.sign(huge) * abs(huge) ** random.uniform(-0.3, 1, costs.shape)
        else:
            places = {"one pair": (1, 2), "a row": 1, "a column": (slice(None), 2)}
            costs[places.get(where, random.random(costs.shape) < 0.7)] = huge
        exact = [[Fraction(cost) for cost in row] for row in costs]
        totals = {
            columns: sum(row[column] for row, column in zip(exact, columns, strict=True))
            for columns in permutations(range(costs.shape[1]), 5)
        }
        for unmatched_cost in (None, 10 * abs(huge)):
            found = min_cost_matching(costs, unmatched_cost, backend="cpu").left_to_right
            assert totals[tuple(found)] == min(totals.values())

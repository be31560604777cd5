import itertools
import pickle
import threading
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from scipy.sparse.csgraph import maximum_flow

import gpucore
from gpucore import Graph, max_flow
from gpucore.flow.general import _engine, _plan
from tests.flow.hard_networks import HARD_NETWORKS


def random_graph(seed, vertices, edges, most=20):
    """With hubs, loops, repeats and zeros."""
    rng = np.random.default_rng(seed)
    tails, heads = (vertices * rng.random((2, edges)) ** 2).astype(int)
    return Graph(tails, heads, rng.integers(0, most, edges), vertices)


def scipy_answer(graph, source, sink):
    """The value, and the vertices that cannot reach the sink in SciPy's residual network."""
    shape = (graph.vertex_count,) * 2
    matrix = sparse.csr_array((graph.weights.astype(np.int32), (graph.tails, graph.heads)), shape=shape)
    result = maximum_flow(matrix, source, sink)
    side = np.ones(graph.vertex_count, bool)
    side[sparse.csgraph.breadth_first_order((matrix - result.flow > 0).T, sink)[0]] = False
    return result.flow_value, side


def assert_is_a_flow(graph, result, source, sink):
    flows, count = result.flows, len(result.source_side)
    assert (flows >= 0).all()
    assert (flows <= graph.weights).all()
    gains = np.bincount(graph.heads, flows, count) - np.bincount(graph.tails, flows, count)
    expected = np.zeros(count)
    expected[[source, sink]] = -result.value, result.value
    np.testing.assert_allclose(gains, expected, rtol=0, atol=1e-9)
    assert not flows[(graph.heads == source) | (graph.tails == sink) | (graph.tails == graph.heads)].any()


def assert_agrees_with_scipy(graph, source, sink, **options):
    result = max_flow(graph, source, sink, **options)
    value, side = scipy_answer(graph, source, sink)
    assert result.value == value
    np.testing.assert_array_equal(result.source_side, side)
    assert_is_a_flow(graph, result, source, sink)
    return result


@settings(max_examples=40)
@given(st.lists(st.tuples(st.integers(0, 5), st.integers(0, 5), st.integers(0, 4)), min_size=1, max_size=18))
def test_the_cut_is_the_largest_of_the_cheapest_by_brute_force(backend, edges):
    graph = Graph(*np.transpose(edges), vertex_count=6)
    sides = np.array([(True, False, *rest) for rest in itertools.product([False, True], repeat=4)])
    costs = (sides[:, graph.tails] & ~sides[:, graph.heads]) @ graph.weights
    result = max_flow(graph, 0, 1, backend=backend, lanes=4, layout="bidirectional")
    assert result.value == costs.min()
    np.testing.assert_array_equal(result.source_side, sides[costs == costs.min()].any(axis=0))
    assert_is_a_flow(graph, result, 0, 1)


@pytest.mark.parametrize(("vertices", "edges"), [(40, 120), (300, 900), (300, 5000)])
def test_random_graphs_agree_with_scipy(vertices, edges, backend):
    for seed in range(3):
        assert_agrees_with_scipy(random_graph(seed, vertices, edges), seed % 2, 1 - seed % 2, backend=backend)


@pytest.mark.parametrize(
    ("layout", "lanes"), [("reversed", 1), ("reversed", 8), ("bidirectional", 2), ("bidirectional", 32)]
)
def test_every_team_size_gives_the_same_answer(layout, lanes, device_backend, monkeypatch):
    monkeypatch.setattr(_plan, "BLOCK_DEGREE", 200)
    graph = random_graph(5, 200, 4000)
    result = assert_agrees_with_scipy(graph, 1, 0, backend=device_backend, layout=layout, lanes=lanes)
    assert (result.plan.layout, result.plan.lanes, result.backend) == (layout, lanes, "cuda")


@pytest.mark.parametrize("layout", _plan.LAYOUTS)
@pytest.mark.parametrize("lanes", _plan.LANE_COUNTS)
def test_races_on_a_real_gpu_never_change_the_answer(layout, lanes, gpu):
    graph = random_graph(lanes, 20_000, 200_000, most=1000)
    first = assert_agrees_with_scipy(graph, 0, 1, backend="cuda", layout=layout, lanes=lanes)
    for _ in range(5):
        again = max_flow(graph, 0, 1, backend="cuda", layout=layout, lanes=lanes, verify=True)
        np.testing.assert_array_equal(again.source_side, first.source_side)


@pytest.mark.parametrize("name", HARD_NETWORKS)
def test_hubs_and_long_paths(name, backend):
    graph, value = HARD_NETWORKS[name](2500 if name in ("star", "funnel") else 210)
    result = max_flow(graph, 0, 1, backend=backend)
    assert result.value == value
    assert_is_a_flow(graph, result, 0, 1)


@pytest.mark.parametrize("name", HARD_NETWORKS)
def test_hubs_and_long_paths_need_few_global_relabels_on_the_cpu(name):
    # The work between two reports is linear in the graph, so their number bounds the whole.
    graph, value = HARD_NETWORKS[name](100_000)
    reports = []
    assert max_flow(graph, 0, 1, flows=True, backend="cpu", progress=reports.append).value == value
    assert len(reports) < 12


def test_a_frontier_larger_than_a_blocks_own_queue_is_kept_whole(device_backend):
    graph, value = HARD_NETWORKS["star"](5000)
    assert max_flow(graph, 0, 1, backend=device_backend, verify=True).value == value


def test_a_solve_resumes_after_every_step(device_backend, monkeypatch):
    monkeypatch.setattr(_engine, "PACE", replace(_engine.PACE, launch_ticks=1))
    reports = []
    graph = random_graph(1, 100, 500)
    result = assert_agrees_with_scipy(graph, 0, 1, backend=device_backend, progress=reports.append)
    done = [report.done for report in reports]
    assert len(done) > 5
    assert done == sorted(done)
    assert done[-1] == result.value


def test_cancel_stops_the_solve(backend):
    cancel = threading.Event()
    cancel.set()
    with pytest.raises(gpucore.Cancelled):
        max_flow(Graph([0], [1]), 0, 1, backend=backend, cancel=cancel)


def test_a_graph_without_edges_has_no_flow(backend):
    result = max_flow(sparse.csr_array((3, 3), dtype=int), 2, 0, backend=backend)
    assert (result.value, result.source_side.tolist(), len(result.flows)) == (0, [False, True, True], 0)


def test_flows_follow_a_matrixs_stored_entries(backend):
    matrix = sparse.csr_array(([2, 0, 3, 9, 4], [1, 2, 1, 2, 0], [0, 3, 5, 5]), shape=(3, 3))
    result = max_flow(matrix, 0, 2, backend=backend)
    assert (result.value, result.flows.tolist()) == (5, [2, 0, 3, 5, 0])
    assert matrix.data.tolist() == [2, 0, 3, 9, 4]


def test_device_arrays_give_device_results(device):
    graph = Graph(*map(device.xp.asarray, ([0, 1], [1, 2], [4, 3])))
    for backend in ("auto", "cpu"):
        result = max_flow(graph, 0, 2, backend=backend)
        assert result.source_side.get().tolist() == [True, True, False]
        assert result.flows.get().tolist() == [3, 3]


def test_flows_read_later_are_those_of_the_graph_as_it_was_solved(backend):
    graph = Graph(np.array([0, 1], np.int32), np.array([1, 2], np.int32), np.array([0.75, 0.5]))
    result = max_flow(graph, 0, 2, backend=backend)
    graph.tails[:] = graph.heads[:] = graph.weights[:] = 0
    assert pickle.loads(pickle.dumps(result)).flows.tolist() == [0.5, 0.5]


def test_the_smaller_layout_is_taken_where_only_that_fits(emulator):
    emulator.memory = 100 * 56 + 500 * 24
    result = assert_agrees_with_scipy(random_graph(0, 100, 500), 0, 1, backend="cuda", lanes=8)
    assert result.plan.layout == "reversed"


def test_a_graph_too_large_for_the_gpu_is_refused(emulator):
    emulator.memory = 1000
    with pytest.raises(gpucore.DeviceMemoryError, match="100 vertices"):
        max_flow(random_graph(0, 100, 500), 0, 1, backend="cuda")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"source": 2}, "source is 2, but the graph has 2 vertices"),
        ({"sink": -1}, "sink is -1"),
        ({"sink": 0}, "both vertex 0"),
        ({"source": 0.0}, "as an integer"),
        ({"layout": "csr"}, "layout is 'csr'"),
        ({"lanes": 3}, "lanes is 3"),
    ],
)
def test_bad_arguments_are_named(options, message):
    with pytest.raises(gpucore.InputError, match=message):
        max_flow(Graph([0], [1]), **{"source": 0, "sink": 1, "backend": "cpu", **options})


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("largest", [9, 2**31 - 1])
def test_two_way_matrices_have_scipys_flow_on_the_cpu(seed, largest):
    """Sorted opposite edges share their arcs, unless their sum would not fit."""
    rng = np.random.default_rng(seed)
    capacities = rng.integers(1, 10, (300, 300)) * (rng.random((300, 300)) < 0.02 + seed % 2 * 0.7)
    capacities[capacities.T > 4] += 1
    expected = maximum_flow(sparse.csr_array(capacities.astype(np.int32)), 7, 3).flow_value
    factor = largest // 10 or 1
    matrix = sparse.csr_array((capacities * factor).astype(np.int32))
    assert max_flow(matrix, 7, 3, verify=True, backend="cpu").value == expected * factor


@settings(max_examples=300)
@given(
    st.lists(st.tuples(*[st.integers(0, 5)] * 2, st.sampled_from([0, 1, 2, 2**30 - 1, 2**30, 2**31 - 1]))),
    st.integers(0, 30),
)
def test_sorted_runs_with_repeated_and_huge_opposites_give_the_cheapest_cut_on_the_cpu(edges, split):
    """Two sorted lists in turn, so that a vertex may have two runs of edges."""
    edges = [*edges, *((head, tail, 3) for tail, head, _ in edges[::2]), (0, 2, 5)]
    graph = Graph(*np.transpose(sorted(edges[:split]) + sorted(edges[split:])), vertex_count=6)
    sides = np.array([(True, False, *rest) for rest in itertools.product([False, True], repeat=4)])
    costs = (sides[:, graph.tails] & ~sides[:, graph.heads]) @ graph.weights
    result = max_flow(graph, 0, 1, backend="cpu")
    assert result.value == costs.min()
    np.testing.assert_array_equal(result.source_side, sides[costs == costs.min()].any(axis=0))
    assert_is_a_flow(graph, result, 0, 1)

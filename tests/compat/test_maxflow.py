import itertools
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gpucore.compat import maxflow
from gpucore.compat.maxflow import _cpu, _network, _solve
from gpucore.runtime import InputError

original = pytest.importorskip("maxflow")


@pytest.fixture(autouse=True, params=["as small", "as large"])
def size(request, monkeypatch):
    """Small graphs have a solver of their own. The tests' graphs are also run as large ones would be."""
    if request.param == "as large":
        monkeypatch.setattr(_network, "_SMALL", 0)
    elif request.node.callspec.params.get("backend", "cpu") != "cpu":
        pytest.skip("A graph that is told to use the GPU is never treated as small.")


def run_random_program(graph, seed, unit=1):
    """Builds, solves, edits and solves again. Returns all that could be seen on the way."""
    rng = np.random.default_rng(seed)
    grid = graph.add_grid_nodes(tuple(rng.integers(1, 5, rng.choice([1, 2, 2, 2, 3]))))
    seen, is_plain = [grid.tolist()], rng.random() < 0.5

    def values(shape=(), lowest=0):
        # Quarters, so that floats tie exactly and an int graph has something to truncate.
        return rng.integers(4 * lowest, 24, shape[rng.integers(len(shape) + 1) :]) / 4 * unit

    def some_nodes():
        masked = np.where(rng.random(grid.shape) < 0.2, -1, grid)
        return [grid, grid, grid, grid[::-1], grid[..., 1:], masked, grid.ravel()][rng.integers(7)]

    def grid_edges():
        nodes = grid if is_plain else some_nodes()
        sizes = rng.choice([1, 3] if is_plain else [1, 3, 3, 5], rng.integers(1, nodes.ndim + 1))
        structure = None if rng.random() < 0.3 else rng.choice([0, 0, 0.5, 1, 2.5], sizes)
        periodic = (
            False if is_plain else [False, True, (rng.random(nodes.ndim) < 0.5).tolist()][rng.integers(3)]
        )
        if nodes.size:
            graph.add_grid_edges(nodes, values(nodes.shape), structure, rng.random() < 0.5, periodic)

    def grid_terminals():
        nodes = some_nodes()
        if nodes.size:
            graph.add_grid_tedges(nodes, 3 * values(nodes.shape, -3), 3 * values(nodes.shape, -3))

    def single_edges():
        graph.add_edge(*rng.integers(-1, graph.get_node_count(), 2), float(values()), float(values()))
        graph.add_tedge(rng.integers(graph.get_node_count()), float(values((), -5)), float(values((), -5)))

    def listed_edges():
        seen.append(graph.add_nodes(rng.integers(1, 3)).tolist())
        graph.add_edges(*rng.integers(0, graph.get_node_count(), (2, 5)), *rng.integers(0, 9, (2, 5)) * unit)

    for _ in range(2):
        for step in (grid_edges, grid_terminals, grid_terminals, single_edges, listed_edges):
            if step in (grid_edges, grid_terminals) or (not is_plain and rng.random() < 0.4):
                step()
        seen += [graph.get_node_count(), graph.get_edge_count(), graph.get_grid_segments(grid).tolist()]
        seen += [graph.maxflow(), [graph.get_segment(node) for node in range(graph.get_node_count())]]
    return seen


@pytest.mark.parametrize("kind", [int, float])
def test_random_programs_see_what_they_see_in_pymaxflow(backend, kind):
    @settings(max_examples=300 if backend == "cpu" else 20)
    @given(seed=st.integers(0, 2**32))
    def check(seed):
        ours = run_random_program(maxflow.Graph[kind](backend=backend), seed)
        theirs = run_random_program(original.Graph[kind](), seed)
        assert ours == theirs
        assert list(map(type, ours)) == list(map(type, theirs))

    check()


@given(seed=st.integers(0, 2**32))
def test_flows_of_inexact_floats_agree(seed):
    ours = run_random_program(maxflow.GraphFloat(backend="cpu"), seed, unit=0.1)
    assert ours[-2] == pytest.approx(run_random_program(original.GraphFloat(), seed, unit=0.1)[-2], abs=1e-9)


@pytest.mark.parametrize(
    ("build", "other_engine"),
    [
        (lambda graph, nodes: graph.add_grid_edges(nodes, 2, np.ones((3,) * nodes.ndim)), "max_flow"),
        (lambda graph, nodes: graph.add_grid_edges(nodes[1:, :3]), "max_flow"),
        (lambda graph, nodes: graph.add_grid_edges(np.where(nodes == 5, -1, nodes)), "max_flow"),
        (lambda graph, nodes: graph.add_edge(0, 5, 1, 2), "max_flow"),
        (lambda graph, nodes: graph.add_edge(3, 4, 1, 2), "grid_min_cut"),
        (lambda graph, nodes: graph.add_grid_edges(nodes, periodic=True), "grid_min_cut"),
    ],
)
@pytest.mark.parametrize("shape", [(4, 4), (3, 4, 4)])
def test_grids_reach_the_grid_engine_and_others_the_general_one(build, other_engine, shape, monkeypatch):
    monkeypatch.delattr(_solve, other_engine)
    monkeypatch.setattr(_solve, "_MOST_TREE_EDGES", -1)
    flows = []
    for graph in (maxflow.GraphInt(), original.GraphInt()):
        nodes = graph.add_grid_nodes(shape)
        build(graph, nodes)
        graph.add_grid_tedges(nodes, nodes % 5, nodes % 3)
        flows.append(graph.maxflow())
    assert flows[0] == flows[1]


@pytest.mark.parametrize("spread", [3, 60, 200])
def test_floats_of_any_sizes_give_the_cut_that_fractions_give(spread):
    for seed in range(20):
        rng = np.random.default_rng(seed)
        values = rng.choice(rng.random(5) * 2.0 ** rng.integers(0, spread, 5), (4, 6))
        ends, graph = rng.integers(0, 6, (2, 6)), maxflow.GraphFloat(backend="cpu")
        graph.add_nodes(6)
        graph.add_edges(*ends, *values[:2])
        for node in range(6):
            graph.add_tedge(node, *values[2:, node])

        def cost(sides, ends=ends, values=values):
            tails, heads = np.array(sides)[ends]
            is_paid = [heads & ~tails, tails & ~heads, sides, np.logical_not(sides)]
            return sum(map(Fraction, values[np.array(is_paid)].tolist())), sum(sides)

        best = min(itertools.product([False, True], repeat=6), key=cost)
        assert graph.maxflow() == pytest.approx(float(cost(best)[0]), rel=1e-15)
        assert graph.get_grid_segments(np.arange(6)).tolist() == list(best)


def test_a_grid_built_edge_by_edge_has_pymaxflows_cut(monkeypatch):
    monkeypatch.delattr(_solve, "max_flow")
    gains, seen = np.random.default_rng(0).integers(0, 30, (60 * 60, 2)).tolist(), []
    for graph in (maxflow.GraphInt(backend="cpu"), original.GraphInt()):
        nodes = graph.add_nodes(len(gains))
        for node, gain in enumerate(gains):
            graph.add_tedge(node, *gain)
            graph.add_edge(max(node - 1, 0), node, 9, 7.9)
            graph.add_edge(float(node), max(node - 60, 0), 8, 9)
        seen.append((graph.maxflow(), graph.get_edge_count(), graph.get_grid_segments(nodes).tolist()))
    assert seen[0] == seen[1]


def test_the_trees_give_up_when_their_work_runs_out(monkeypatch):
    monkeypatch.setattr(_cpu, "_WORK_AN_ARC", 0)
    monkeypatch.setattr(_cpu, "_LEAST_WORK", 3)
    edges = np.arange(9), np.arange(1, 10), np.ones(9), np.ones(9)
    assert _cpu.two_tree_cut(np.eye(10)[[0, 9]], *edges) is None


def chain(graph):
    nodes = graph.add_grid_nodes((1, 3))
    graph.add_grid_edges(nodes, np.array([5, 2, 7]))
    graph.add_tedge(0, 9, 1)
    graph.add_tedge(2, 0, 6)
    return graph


def test_the_networkx_graph_is_pymaxflows_before_and_after_a_solve(backend):
    graphs = chain(maxflow.GraphInt(backend=backend)), chain(original.GraphInt())
    for _ in range(2):
        ours, theirs = (graph.get_nx_graph() for graph in graphs)
        assert dict(ours.nodes(data=True)) == dict(theirs.nodes(data=True))
        assert set(ours.edges(data="weight")) == set(theirs.edges(data="weight"))
        assert graphs[0].maxflow() == graphs[1].maxflow()


def test_a_copy_is_independent_and_reset_empties(backend):
    graph = chain(maxflow.GraphInt(backend=backend))
    twin = graph.copy()
    twin.add_grid_edges(np.arange(3)[None], 1)
    twin.mark_node(0)
    assert (graph.maxflow(reuse_trees=True), twin.maxflow()) == (3, 4)
    graph.reset()
    assert (graph.get_node_num(), graph.get_edge_num(), graph.maxflow()) == (0, 0, 0)


def test_arrays_may_be_reused_after_a_call(backend):
    graph, weights = maxflow.GraphInt(backend=backend), np.array([[4, 4]])
    nodes = graph.add_grid_nodes((1, 2))
    graph.add_grid_edges(nodes, weights)
    graph.add_edges(nodes[:, 0], nodes[:, 1], weights[:, 0], weights[:, 1])
    graph.add_grid_tedges(nodes, [99, 0], [0, 99])
    weights[:], nodes[:] = 0, 0
    assert graph.maxflow() == 8


@pytest.mark.parametrize("periodic", [False, True])
def test_inf_is_a_hard_constraint_unless_every_cut_is_infinite(backend, periodic):
    graph = maxflow.GraphFloat(backend=backend)
    nodes = graph.add_grid_nodes((1, 4))
    graph.add_grid_edges(nodes, [np.inf, 0.5, np.inf, 0], symmetric=True, periodic=periodic)
    graph.add_grid_tedges(nodes, [np.inf, 0, 0, 0], [0, 0, 0, np.inf])
    assert (graph.maxflow(), graph.get_grid_segments(nodes).tolist()) == (0.5, [[False, False, True, True]])
    graph.add_edge(1, 2, np.inf, 0)
    with pytest.raises(InputError, match="infinite"):
        graph.maxflow()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda graph: graph.add_edge(0, 3, 1, 1), "node 3"),
        (lambda graph: graph.add_edge(0, 1, -1, 1), "0 or more"),
        (lambda graph: graph.add_edge(0, 1, 1, np.nan), "nan"),
        (lambda graph: graph.add_tedge(0, np.inf, 0), r"Graph\[float\]"),
        (lambda graph: graph.add_edges([0, 1], [1], 1, 1), "one of each"),
        (lambda graph: graph.add_grid_edges(np.arange(3)[None], [1, 1, -1]), "negative"),
        (lambda graph: graph.add_grid_edges(np.arange(3)[None], np.inf), r"Graph\[float\]"),
        (lambda graph: graph.add_grid_edges(np.arange(3), 1, [0, 1]), "odd"),
        (lambda graph: graph.add_grid_edges(np.arange(4)), "node 3"),
        (lambda graph: graph.add_grid_tedges(np.arange(3)[None], 1, np.nan), "NaN"),
        (lambda graph: graph.add_grid_tedges(np.arange(3), [1, 2], 0), "broadcast"),
        (lambda graph: graph.get_segment(-1), "node -1"),
        (lambda graph: graph.add_nodes(-1), "0 or more"),
    ],
)
def test_a_refused_call_says_why_and_changes_nothing(call, message):
    graph = chain(maxflow.GraphInt())
    with pytest.raises(InputError, match=message):
        call(graph)
    assert (graph.get_edge_count(), graph.maxflow()) == (8, 3)


@pytest.mark.parametrize(("value", "message"), [(np.nan, "NaN"), (-0.5, "negative"), ("a", "dtype")])
def test_a_float_graph_refuses_bad_weights(value, message):
    graph = maxflow.GraphFloat()
    with pytest.raises(InputError, match=message):
        graph.add_grid_edges(graph.add_grid_nodes((2, 2)), np.array([[1.0, value], [1.0, 1.0]]))


def test_integers_never_wrap():
    graph = chain(maxflow.GraphInt())
    graph.add_tedge(1, 2**63 - 1, -1)
    assert graph.maxflow() == 2
    graph.add_tedge(1, 5, 0)
    with pytest.raises(InputError, match="add up"):
        graph.maxflow()


@pytest.mark.parametrize("ndim", [1, 2, 3])
def test_structures_are_pymaxflows(ndim):
    for directed in (False, True):
        expected = original.vonNeumann_structure(ndim, directed)
        assert maxflow.vonNeumann_structure(ndim, directed).tolist() == expected.tolist()
    assert maxflow.moore_structure(ndim).tolist() == original.moore_structure(ndim).tolist()
    assert maxflow.moore_structure(ndim, directed=True).sum() == 3**ndim // 2

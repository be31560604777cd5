"""Cuts of floats of every size, against exact fractions."""

import itertools
import math
import sys
from fractions import Fraction
from functools import partial

import maxflow as pymaxflow
import networkx as nx
import numpy as np
import pytest

import gpucore
from gpucore.compat import maxflow
from gpucore.graphs._grid import NEIGHBOURHOODS
from tests.flow.expansion.oracles import best_move, energy_of
from tests.flow.grid.oracles import OFFSETS, arcs_of

UNIT = 2**1074  # makes every float a whole number
INFINITE = 2**2200
PALETTE = [0.1, 0.2, 0.3, 0.30000000000000004, 1e-9, 1.0, 1e15, 1e15 + 0.125, 1e30]
HUGE = [sys.float_info.max, 1.7e308, 1.5e308, 1e308, 9e307, 6e307, 2e307, 1e300, 0.3, 5e-324]

pytestmark = pytest.mark.filterwarnings("error:(overflow|invalid value) encountered")


def magnitudes(rng, shape, kind):
    if kind == "spread":
        values = 10 ** rng.uniform(-9, 30, shape)
    elif kind == "near ties":
        values = rng.choice(rng.choice(PALETTE, 4), shape)
    elif kind == "huge":
        values = rng.choice(rng.choice(HUGE, 5), shape)
    elif kind == "extremes":
        values = 10 ** rng.uniform(-323, 300, shape)
    else:
        values = np.where(rng.random(shape) < 0.15, np.inf, 10 ** rng.uniform(-9, 30, shape))
    return values * 1.0 if kind == "hard" else values * (rng.random(shape) < 0.8)


KINDS = pytest.mark.parametrize("kind", ["spread", "near ties", "extremes", "huge", "hard"])


def whole(value):
    return INFINITE if value == math.inf else int(Fraction(float(value)) * UNIT)


def rounded(number):
    return float(number) if abs(number) < 2**1024 - 2**970 else math.inf if number > 0 else -math.inf


def exact_flow(count, edges, source, sink):
    """The value, and which of `count` vertices cannot reach the sink, in Python's unbounded integers."""
    graph = nx.DiGraph()
    graph.add_nodes_from([*range(count), source, sink])
    for tail, head, capacity in edges:
        if tail != head and capacity:
            known = graph.get_edge_data(tail, head, {"capacity": 0})["capacity"]
            graph.add_edge(tail, head, capacity=known + capacity)
    value, (side, _) = nx.minimum_cut(graph, source, sink)
    return value, [vertex in side for vertex in range(count)]


def exact_grid_cut(source, sink, capacities, offsets=OFFSETS):
    tails, heads, weights = arcs_of(capacities, offsets)
    edges, paid = list(zip(tails.tolist(), heads.tolist(), map(whole, weights), strict=True)), 0
    for cell, pair in enumerate(zip(source.ravel(), sink.ravel(), strict=True)):
        from_source, to_sink = map(whole, pair)
        paid += (shared := min(from_source, to_sink))
        edges += [("s", cell, from_source - shared), (cell, "t", to_sink - shared)]
    value, side = exact_flow(source.size, edges, "s", "t")
    return math.inf if value + paid > INFINITE // 2 else Fraction(value + paid, UNIT), np.reshape(
        side, source.shape
    )


def random_grid(rng, kind, shape, neighbours):
    source, sink = magnitudes(rng, (2, *shape), kind)
    source = np.where((rng.random(shape) < 0.1) & np.isfinite(source), -source, source)
    if kind == "huge":  # Their differences overflow, and their sums do on the way.
        source, sink = np.array([source, sink]) * rng.choice([-1, 1], (2, *shape), p=[0.3, 0.7])
    unary = rng.random(shape) < rng.choice([0.3, 1])
    sink = np.where(np.isinf(source), 0, sink)
    return np.where(unary, source, 0), np.where(unary, sink, 0), magnitudes(rng, (neighbours, *shape), kind)


def rounds(backend, count):
    return range(count if backend == "cpu" else count // 8)


def assert_exact(solve, network, offsets=OFFSETS):
    value, side = exact_grid_cut(*network, offsets)
    if value == math.inf:
        with pytest.raises(gpucore.InputError, match="infinite"):
            solve()
        return
    cut = solve()
    np.testing.assert_array_equal(cut.source_side, side)
    if math.isinf(rounded(value)) and math.isinf(cut.value):
        assert cut.value == rounded(value)
    else:
        assert abs(Fraction(cut.value) - value) <= cut.error_bound < math.inf


@KINDS
@pytest.mark.parametrize(("shape", "neighbours"), [((5, 6), 4), ((4, 7), 8), ((3, 3, 4), 6), ((2, 3, 3), 26)])
def test_a_grid_gets_the_cut_of_exact_arithmetic(kind, shape, neighbours, backend):
    for seed in rounds(backend, 32):
        network = random_grid(np.random.default_rng(seed), kind, shape, neighbours)
        solve = lambda: gpucore.grid_min_cut(*network, verify=True, backend=backend)  # noqa: B023, E731
        assert_exact(solve, network, NEIGHBOURHOODS[neighbours])


@KINDS
@pytest.mark.parametrize(("shape", "neighbours"), [((4, 6), 4), ((4, 5), 8), ((2, 3, 4), 6)])
def test_so_does_a_handful_of_cells_which_needs_no_engine_to_refine(kind, shape, neighbours):
    for seed in range(32):
        network = random_grid(np.random.default_rng(seed), kind, shape, neighbours)
        assert_exact(
            partial(gpucore.grid_min_cut, *network, backend="cpu"), network, NEIGHBOURHOODS[neighbours]
        )


@KINDS
def test_a_solver_stays_exact_through_edits(kind, backend):
    for seed in rounds(backend, 16):
        rng = np.random.default_rng(seed)
        source, sink, capacities = random_grid(rng, kind, (5, 6), 4)
        given = [array.copy() for array in (source, sink, capacities)]
        solver = gpucore.GridSolver(*given, backend=backend)
        for array in given:
            array.fill(7)  # The solver must not read the caller's arrays again.
        for _ in range(4):
            assert_exact(solver.solve, (source, sink, capacities))
            where = rng.random(source.shape) < 0.3
            source[where], sink[where] = (side[where] for side in random_grid(rng, kind, (5, 6), 4)[:2])
            solver.set_terminals(where, source[where], sink[where])


@KINDS
def test_a_graph_gets_the_cut_of_exact_arithmetic(kind, backend):
    for seed in rounds(backend, 64):
        rng = np.random.default_rng(seed)
        (tails, heads), weights = rng.integers(0, 12, (2, 50)), magnitudes(rng, 50, kind)
        graph = gpucore.Graph(tails, heads, weights, 12)
        value, side = exact_flow(
            12, zip(tails.tolist(), heads.tolist(), map(whole, weights), strict=True), 0, 1
        )
        if value >= INFINITE:
            with pytest.raises(gpucore.InputError, match="infinite"):
                gpucore.max_flow(graph, 0, 1, backend=backend)
            continue
        result = gpucore.max_flow(graph, 0, 1, verify=seed % 2 == 0, backend=backend)
        assert (result.source_side.tolist(), result.value) == (side, rounded(Fraction(value, UNIT)))
        is_cut = result.source_side[tails] & ~result.source_side[heads]
        np.testing.assert_allclose(result.flows[is_cut], weights[is_cut], rtol=1e-9)
        shares = result.flows / (min(result.value, sys.float_info.max) or 1)
        assert abs(np.bincount(heads, shares, 12) - np.bincount(tails, shares, 12))[2:].max() <= 1e-6 * bool(
            value
        )


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("nudge", [0, 1e-30])
def test_floats_that_tie_nearly_everywhere_keep_the_tie_rule(dtype, nudge, backend):
    source, sink, *planes = (np.random.default_rng(0).integers(0, 2, (6, 12, 12)) * 0.3).astype(dtype)
    network = source, np.maximum(sink, dtype(nudge)), np.array(planes)
    assert_exact(lambda: gpucore.grid_min_cut(*network, backend=backend), network)


def test_a_sum_of_whole_floats_that_no_float_holds_has_an_error_bound(backend):
    paid = np.array([[2.0**52, 2.0**52, 1]])
    cut = gpucore.grid_min_cut(paid, paid, np.ones((4, 1, 3)), backend=backend)
    assert abs(int(cut.value) - (2**53 + 1)) <= cut.error_bound


def test_a_closure_problem_is_not_drowned_by_its_arcs(backend):
    profit = np.random.default_rng(0).normal(size=(64, 64))
    source, sink, offsets = np.maximum(profit, 0), np.maximum(-profit, 0), [(0, 1), (1, 0)]
    arcs = np.full((2, 64, 64), 1e15)
    cut = gpucore.GridSolver(source, sink, arcs, offsets, verify=True, backend=backend).solve()
    value, side = exact_grid_cut(source, sink, arcs, offsets)
    np.testing.assert_array_equal(cut.source_side, side)
    assert cut.value == pytest.approx(float(value), rel=1e-9)


def with_a_huge_cut_arc():
    rng = np.random.default_rng(0)
    (source, sink), capacities = rng.random((2, 50, 50)), rng.random((4, 50, 50)) / 2
    source[9, 9], sink[9, 10], capacities[0, 9, 9] = 1e31, 1e31, 1e30
    return source, sink, capacities


def test_a_huge_arc_that_must_be_cut_spoils_no_grid_of_its_batch(backend):
    huge = with_a_huge_cut_arc()
    plain = [np.minimum(array, 1) for array in huge]
    cut = gpucore.grid_min_cut(
        *(np.stack(pair, axis=-3) for pair in zip(huge, plain, strict=True)), backend=backend
    )
    for network, value, side in zip((huge, plain), cut.value, cut.source_side, strict=True):
        expected_value, expected_side = exact_grid_cut(*network)
        np.testing.assert_array_equal(side, expected_side)
        assert value == pytest.approx(float(expected_value), rel=1e-12)


@pytest.mark.parametrize("is_grid", [True, False])
def test_the_drop_in_agrees_with_pymaxflow_beside_a_huge_arc(is_grid, backend):
    source, sink, capacities = with_a_huge_cut_arc()
    tails, heads, weights = arcs_of(capacities)
    segments = []
    for graph in (maxflow.Graph[float](backend=backend), pymaxflow.Graph[float]()):
        nodes = graph.add_grid_nodes(source.shape if is_grid else (source.size,))
        graph.add_edges(tails, heads, weights, np.zeros_like(weights))
        graph.add_grid_tedges(nodes, source.reshape(nodes.shape), sink.reshape(nodes.shape))
        graph.maxflow()
        segments.append(graph.get_grid_segments(nodes))
    np.testing.assert_array_equal(*segments)


@pytest.mark.parametrize(("small", "segment"), [(0.3, 1), (-0.3, 0)])
def test_the_drop_in_keeps_a_small_terminal_beside_a_huge_one(small, segment):
    graph = maxflow.Graph[float](backend="cpu")
    graph.add_nodes(2)
    graph.add_tedge(0, 1e30, small)
    graph.add_tedge(1, 0, np.inf)
    graph.add_edge(0, 1, 1e30, 0)
    graph.maxflow()
    assert graph.get_segment(0) == segment


@pytest.mark.parametrize("shape", [(4, 5), (20,), (33, 32)])
def test_the_drop_in_adds_up_capacities_past_the_largest_float(shape, backend):
    for seed in rounds(backend, 8 if shape == (33, 32) else 32):
        rng, graph = np.random.default_rng(seed), maxflow.Graph[float](backend=backend)
        nodes, edges, paid = graph.add_grid_nodes(shape), [], 0
        onward = np.zeros((3,) * len(shape))
        onward[(1,) * (len(shape) - 1) + (2,)] = 1
        for _ in range(3):
            # Multiples of one power of two, so that sums round nothing.
            source, sink, weights = rng.integers([[-6], [-6], [0]], 16, (3, nodes.size)) * 2.0**1020
            graph.add_grid_tedges(nodes, source.reshape(shape), sink.reshape(shape))
            graph.add_grid_edges(nodes, weights.reshape(shape), onward)
            edges += [(node, node + 1, whole(weights[node])) for node in nodes[..., :-1].ravel().tolist()]
            for node, pair in enumerate(zip(map(whole, source), map(whole, sink), strict=True)):
                paid += min(pair)
                edges += [("s", node, pair[0] - min(pair)), (node, "t", pair[1] - min(pair))]
        value, side = exact_flow(nodes.size, edges, "s", "t")
        assert graph.maxflow() == rounded(Fraction(value + paid, UNIT))
        assert (~graph.get_grid_segments(nodes)).ravel().tolist() == side


def test_a_value_is_finite_where_only_parts_of_its_sum_are_not(backend):
    paid = np.array([[1.5, 1.5, -1.75, -1]]) * 2.0**1023
    for scale in (None, 2.0**-1000):
        cut = gpucore.grid_min_cut(paid, paid, np.ones((4, 1, 4)), scale=scale, backend=backend)
        assert cut.value == 2.0**1021
    assert gpucore.alpha_expansion(paid[..., None], backend=backend).energy == 2.0**1021


@pytest.mark.parametrize("on_graph", [False, True])
@pytest.mark.parametrize(("unit", "label_unit"), [(1020, 0), (1020, 500), (1020, -2), (0, 1020), (-1070, 0)])
def test_labels_do_not_depend_on_the_unit_of_cost(unit, label_unit, on_graph, backend):
    steps = abs(np.arange(3) - np.arange(3)[:, None])
    graph = gpucore.Graph(np.arange(11), np.arange(1, 12)) if on_graph else None
    for seed in rounds(backend, 8):
        rng = np.random.default_rng(seed)
        unary, weight = rng.integers(-15, 16, (12, 3)), int(rng.integers(1, 4 if label_unit < 0 else 16))
        expected = gpucore.alpha_expansion(unary, steps, weight, graph=graph, backend="cpu")
        costs = unary * 2.0**unit, steps * 2.0**label_unit, weight * 2.0 ** (unit - label_unit)
        found = gpucore.alpha_expansion(*costs, graph=graph, backend=backend)
        assert energy_along(found.labels, unary, weight) == expected.energy
        assert found.energy == rounded(expected.energy * Fraction(2) ** unit)


def energy_along(labels, unary, weight):
    return unary[np.arange(len(labels)), labels].sum() + weight * abs(np.diff(labels)).sum()


@pytest.mark.parametrize("huge", [1e9, 1e13, 1e30, np.finfo(float).max, np.inf])
def test_one_huge_weight_only_ties_its_two_cells(huge, backend):
    unary, weights = np.random.default_rng(0).random((24, 24, 4)), np.full((2, 24, 24), 0.3)
    labels = []
    for weight in (100, huge):  # 100 is already more than the two cells could gain apart.
        weights[0, 5, 5] = weight
        result = gpucore.alpha_expansion(unary, weights=weights, backend=backend)
        labels.append(result.labels)
    np.testing.assert_array_equal(*labels)
    assert result.converged
    assert result.energy < unary.sum()


def test_a_huge_weight_that_must_be_paid_leaves_the_rest_right(backend):
    unary, weights = np.random.default_rng(0).random((10, 12, 3)), np.full((2, 10, 12), 0.3)
    unary[5, 5], unary[5, 6] = [0, np.inf, np.inf], [np.inf, 0, np.inf]
    expected = gpucore.alpha_expansion(unary, weights=weights, backend=backend).labels
    weights[0, 5, 5] = 1e30
    np.testing.assert_array_equal(
        gpucore.alpha_expansion(unary, weights=weights, backend=backend).labels, expected
    )
    weights[0, 5, 5] = np.inf
    with pytest.raises(gpucore.InputError, match="stays infinite"):
        gpucore.alpha_expansion(unary, weights=weights, backend=backend)


def test_a_small_region_of_tiny_costs_is_still_smoothed():
    rng = np.random.default_rng(0)
    unary, weights = rng.random((200, 200, 3)), np.full((2, 200, 200), 0.3)
    weights[0, :, 3], weights[1, 3, :] = 0, 0  # The corner is a problem of its own.
    expected = gpucore.alpha_expansion(unary[:4, :4], weights=0.3, backend="cpu").labels
    unary[:4, :4] *= 2.0**-60
    weights[:, :4, :4] *= 2.0**-60
    labels = gpucore.alpha_expansion(unary, weights=weights, backend="cpu").labels
    np.testing.assert_array_equal(labels[:4, :4], expected)


def test_huge_integer_costs_keep_their_differences(backend):
    unary = 2**60 + np.array([[[1, 0], [0, 1], [3, 0]]])
    assert gpucore.alpha_expansion(unary, weights=0, backend=backend).labels.tolist() == [[1, 0, 1]]


@pytest.mark.parametrize("potts", [True, False])
def test_no_expansion_improves_the_labels_in_exact_arithmetic(potts, backend):
    steps = abs(np.arange(3) - np.arange(3)[:, None])
    costs = np.minimum(steps, 1) if potts else steps
    for seed in rounds(backend, 48):
        rng = np.random.default_rng(seed)
        unary, weights = magnitudes(rng, (2, 3, 3), "spread"), magnitudes(rng, (2, 2, 3), "spread")
        labels = gpucore.alpha_expansion(unary, costs, weights, backend=backend).labels
        problem = unary, costs, weights, lambda value: Fraction(value.item())
        moved = (best_move(labels, alpha, *problem) for alpha in range(3))
        assert {energy_of(one, *problem) for one in itertools.chain([labels], moved)} == {
            energy_of(labels, *problem)
        }

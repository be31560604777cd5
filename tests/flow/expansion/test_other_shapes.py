"""Weights shaped as differences, and general graphs."""

import itertools
from fractions import Fraction

import numpy as np
import pytest
from scipy import sparse

import gpucore
from gpucore import Graph, InputError, alpha_expansion


def same(first, second):
    return (first.labels.tolist(), first.energy) == (second.labels.tolist(), second.energy)


@pytest.mark.parametrize("shape", [(9,), (3,), (5, 6), (4, 4), (3, 4, 5)])
def test_differences_along_the_axes_are_taken_in_any_order(backend, shape):
    rng = np.random.default_rng(0)
    unary, image = rng.integers(0, 9, (*shape, 3)), rng.integers(0, 9, shape)
    axes = range(len(shape))
    differences = [abs(np.diff(image, axis=axis)) for axis in axes]
    planes = [abs(np.diff(image, axis=axis, append=0)) for axis in reversed(axes)]
    expected = alpha_expansion(unary, weights=np.array(planes * (2 if len(shape) == 1 else 1)), backend="cpu")
    for order in (differences, differences[::-1]):
        assert same(alpha_expansion(unary, weights=order, backend=backend), expected)


def test_a_diagonal_weight_belongs_to_the_square_that_it_crosses():
    unary, none = np.array([[[0, 9], [9, 0]], [[0, 9], [0, 9]]]), [np.zeros((1, 2)), np.zeros((2, 1))]
    assert alpha_expansion(unary, weights=[*none, [[5]], [[2]]], backend="cpu").energy == 2


@pytest.mark.parametrize("shapes", [[(3, 5)], [(3, 5), (3, 5)], [(4, 5), (4, 4)], [(3, 5), (4, 4), (3, 4)]])
def test_differences_that_do_not_fit_are_refused(shapes):
    with pytest.raises(InputError, match=r"np\.diff"):
        alpha_expansion(np.zeros((4, 5, 2)), weights=[np.ones(shape) for shape in shapes], backend="cpu")


def test_a_graph_of_a_grids_edges_gives_the_grids_labels(backend):
    unary, cells = np.random.default_rng(1).integers(0, 20, (6, 7, 4)), np.arange(42).reshape(6, 7)
    costs = np.minimum(abs(np.arange(4) - np.arange(4)[:, None]), 2)
    expected = alpha_expansion(unary, costs, 3, backend="cpu")
    graph = gpucore.region_graph(cells, backend="cpu")
    result = alpha_expansion(unary.reshape(42, 4), costs, 3, graph=graph, backend=backend)
    assert result.labels[cells].tolist() == expected.labels.tolist()
    assert (result.energy, type(result.energy), result.converged) == (expected.energy, int, True)


@pytest.mark.parametrize("seed", range(12))
def test_no_expansion_improves_a_graphs_labels_whatever_the_sizes(seed):
    rng = np.random.default_rng(seed)
    unary, ends = rng.random((6, 3)), rng.integers(0, 6, (2, 9))
    weights = rng.random(9) * rng.choice([1e-9, 0.5, 0.5, 1e20], 9)
    unary[0, 1] = 1e30

    def energy(labels):
        paid = [*unary[range(6), labels], *weights[labels[ends[0]] != labels[ends[1]]]]
        return sum(map(Fraction, paid))

    result = alpha_expansion(unary, graph=Graph(*ends, weights), backend="cpu")
    masks = itertools.product([False, True], repeat=6)
    best = min(energy(np.where(mask, alpha, result.labels)) for mask in masks for alpha in range(3))
    assert best == energy(result.labels)
    assert result.energy == float(best)


def test_inf_forbids_a_label_and_ties_two_vertices():
    unary = [[0, 1, 9], [np.inf, 2, 0], [5, 0, 5], [3, 2, 1]]
    matrix = sparse.coo_array(([np.inf, 1], ([0, 1], [1, 2])), (4, 4))
    result = alpha_expansion(unary, graph=matrix, backend="cpu")
    assert (result.labels.tolist(), result.energy) == ([1, 1, 1, 2], 4)


def test_a_graph_may_have_no_edges():
    result = alpha_expansion([[2, 1]], graph=gpucore.region_graph([[0, 0]], backend="cpu"), backend="cpu")
    assert (result.labels.tolist(), result.energy) == ([1], 1)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"unary": np.zeros((2, 2))}, "each of the graph's 3 vertices"),
        ({"weights": [1, 2, 3]}, "one for each edge"),
        ({"weights": [1, -2]}, r"weights\[1\] is negative"),
        ({"connectivity": 4}, "leave it out"),
    ],
)
def test_a_graph_that_does_not_fit_is_refused(arguments, message):
    with pytest.raises(InputError, match=message):
        alpha_expansion(
            **{"unary": np.zeros((3, 2)), **arguments}, graph=Graph([0, 1], [1, 2]), backend="cpu"
        )

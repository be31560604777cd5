"""PyMaxflow's multi-label solvers, for grids of any number of axes with neighbours along the axes.

`unary` is (..., labels), and `binary[a, b]` is paid where a cell with label a comes just after one with b.
The moves are from Boykov, Veksler and Zabih, "Fast approximate energy minimization via graph cuts" (2001).
"""

import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpucore.compat.maxflow._graph import BaseGraph, GraphFloat, GraphInt
from gpucore.compat.maxflow._structures import Offset, opposite, tails_of
from gpucore.flow.expansion import alpha_expansion
from gpucore.flow.expansion._label_costs import why_not_metric
from gpucore.flow.expansion._problem import checked_labels
from gpucore.runtime import Array, BackendName, InputError, to_host

__all__ = [
    "abswap_grid",
    "abswap_grid_step",
    "aexpansion_grid",
    "aexpansion_grid_step",
    "energy_of_grid_labeling",
]

Labels = NDArray[np.integer]


def aexpansion_grid(
    unary: Array,
    binary: Array,
    max_cycles: int | None = None,
    labels: Labels | None = None,
    *,
    backend: BackendName = "auto",
) -> Labels:
    """Expand each label in turn until a cycle gains nothing. `labels`, if given, is changed in place.

    Examples
    --------
    >>> aexpansion_grid(np.array([[0, 9], [4, 3], [0, 9]]), np.array([[0, 2], [2, 0]])).tolist()
    [0, 0, 0]
    """
    unary, binary = to_host(unary), to_host(binary)
    labels = _first_labels(unary, binary, labels)
    if labels.size and labels.ndim <= 3 and np.isfinite(binary).all() and why_not_metric(binary) is None:
        each_axis = np.ones(max(labels.ndim, 2), np.int32)
        labels[...] = alpha_expansion(
            unary, binary, each_axis, start=labels, max_cycles=max_cycles, backend=backend
        ).labels
        return labels
    steps = [partial(aexpansion_grid_step, alpha, backend=backend) for alpha in range(len(binary))]
    return _descend(steps, *_widened(unary, binary), labels, max_cycles)


def abswap_grid(
    unary: Array,
    binary: Array,
    max_cycles: int | None = None,
    labels: Labels | None = None,
    *,
    backend: BackendName = "auto",
) -> Labels:
    """Swap each pair of labels until a cycle gains nothing. `labels`, if given, is changed in place."""
    unary, binary = _widened(unary, binary)
    labels = _first_labels(unary, binary, labels)
    pairs = itertools.combinations(range(len(binary)), 2)
    steps = [partial(abswap_grid_step, *pair, backend=backend) for pair in pairs]
    return _descend(steps, unary, binary, labels, max_cycles)


def energy_of_grid_labeling(unary: Array, binary: Array, labels: Array) -> Any:
    """What the labels cost, cells and edges together."""
    unary, binary, labels = to_host(unary), to_host(binary), to_host(labels)
    _check(unary, binary, labels)
    unary, binary = _widened(_chosen(unary, labels), binary)
    return unary.sum() + sum(binary[labels[heads], labels[tails]].sum() for _, tails, heads in _axes(labels))


def aexpansion_grid_step(
    alpha: int,
    D: Array,  # noqa: N803
    V: Array,  # noqa: N803
    labels: Labels,
    *,
    backend: BackendName = "auto",
) -> tuple[Any, BaseGraph]:
    """Give `alpha` to the cells that lower the energy most, in place. Returns the energy and the graph."""
    unary, binary = _widened(D, to_host(V).T)  # by the label of the tail, then of the head
    _check(unary, binary, labels, alpha)
    graph, nodes = _grid_graph(unary, backend)
    switching, keeping = unary[..., alpha].copy(), _chosen(unary, labels)
    for offset, tails, heads in _axes(labels):
        first, second = labels[tails], labels[heads]
        both_keep, tail_switches, both_switch = (
            binary[first, second],
            binary[alpha, second],
            binary[alpha, alpha],
        )
        keeping[tails] += both_keep
        switching[tails] += tail_switches
        switching[heads] += both_switch - tail_switches
        # Where the costs are no metric this can be negative. Overcharging keeps the energy from rising.
        head_alone = binary[first, alpha] + tail_switches - both_keep - both_switch
        _add_arcs(graph, nodes, offset, np.maximum(head_alone, 0))
    graph.add_grid_tedges(nodes, switching, keeping)
    graph.maxflow()
    labels[graph.get_grid_segments(nodes)] = alpha
    return energy_of_grid_labeling(unary, V, labels).item(), graph


def abswap_grid_step(
    alpha: int,
    beta: int,
    D: Array,  # noqa: N803
    V: Array,  # noqa: N803
    labels: Labels,
    *,
    backend: BackendName = "auto",
) -> tuple[Any, BaseGraph]:
    """Share out the cells of two labels anew, in place. Returns those cells' energy and the graph."""
    unary, binary = _widened(D, to_host(V).T)  # by the label of the tail, then of the head
    _check(unary, binary, labels, alpha, beta)
    graph, nodes = _grid_graph(unary, backend)
    moving, pair = (labels == alpha) | (labels == beta), [alpha, beta]
    costs = unary[..., pair]
    (both_alpha, alpha_beta), (beta_alpha, both_beta) = binary[np.ix_(pair, pair)]
    for offset, tails, heads in _axes(labels):
        inner = moving[tails] & moving[heads]
        costs[tails] += np.where(inner[..., None], [both_alpha, both_beta], binary.T[:, pair][labels[heads]])
        costs[heads] += np.where(inner[..., None], 0, binary[:, pair][labels[tails]])
        _add_arcs(graph, nodes, offset, inner * max(beta_alpha - both_beta, 0))
        _add_arcs(graph, nodes, opposite(offset), inner * max(alpha_beta - both_alpha, 0))
    costs[~moving] = 0
    graph.add_grid_tedges(nodes, costs[..., 0], costs[..., 1])
    energy = graph.maxflow()
    labels[moving] = np.where(graph.get_grid_segments(nodes)[moving], alpha, beta)
    return energy, graph


def _descend(
    steps: Sequence[Callable[..., object]],
    unary: Array,
    binary: Array,
    labels: Labels,
    max_cycles: int | None,
) -> Labels:
    lowest, just_gained = math.inf, False
    for _ in itertools.count() if max_cycles is None else range(max_cycles):
        before = lowest
        for step in steps:
            trial = labels.copy()
            step(unary, binary, trial)
            energy = energy_of_grid_labeling(unary, binary, trial)
            # PyMaxflow keeps a move that ties, unless it directly follows a gain.
            if energy < lowest or (energy == lowest and not just_gained):
                labels[...] = trial
            lowest, just_gained = min(energy, lowest), energy < lowest
        if lowest == before:
            break
    return labels


def _first_labels(unary: Array, binary: Array, labels: Labels | None) -> Labels:
    _check(unary, binary, labels)
    if labels is not None:
        return labels
    cheapest: Labels = unary.argmin(axis=-1)
    return cheapest.astype(np.int8) if len(binary) <= np.iinfo(np.int8).max else cheapest


def _check(unary: Array, binary: Array, labels: Labels | None, *moved: int) -> None:
    if unary.ndim < 2 or unary.shape[-1] == 0 or binary.shape != unary.shape[-1:] * 2:
        raise InputError(f"The costs have shapes {unary.shape} and {binary.shape}, not (..., L) and (L, L).")
    if labels is not None:
        if not isinstance(labels, np.ndarray):
            raise InputError("labels must be a NumPy array, as it is changed in place.")
        checked_labels(labels, "labels", unary.shape[:-1], len(binary))
        if labels.dtype.kind == "b" or np.iinfo(labels.dtype).max < len(binary) - 1:
            raise InputError(f"labels has dtype {labels.dtype}, too narrow for {len(binary)} labels.")
    for label in moved:
        if not 0 <= label < len(binary):
            raise InputError(f"There is no label {label}: the costs are for labels 0 to {len(binary) - 1}.")


def _widened(unary: Array, binary: Array) -> tuple[Array, Array]:
    unary, binary = to_host(unary), to_host(binary)
    dtype = np.float64 if "f" in (unary.dtype.kind, binary.dtype.kind) else np.int64
    return unary.astype(dtype, copy=False), binary.astype(dtype, copy=False)


def _chosen(unary: Array, labels: Labels) -> Array:
    return np.take_along_axis(unary, labels[..., None], axis=-1)[..., 0]


def _axes(labels: Labels) -> Iterator[tuple[Offset, tuple[slice, ...], tuple[slice, ...]]]:
    for offset in map(tuple, np.eye(labels.ndim, dtype=int).tolist()):
        yield offset, tails_of(offset), tails_of(opposite(offset))


def _grid_graph(unary: Array, backend: BackendName) -> tuple[BaseGraph, Array]:
    graph = GraphFloat(backend=backend) if unary.dtype.kind == "f" else GraphInt(backend=backend)
    return graph, graph.add_grid_nodes(unary.shape[:-1])


def _add_arcs(graph: BaseGraph, nodes: Array, offset: Offset, capacities: Array) -> None:
    weights, structure = np.zeros(nodes.shape, capacities.dtype), np.zeros((3,) * nodes.ndim)
    weights[tails_of(offset)] = capacities
    structure[tuple(1 + step for step in offset)] = 1
    graph.add_grid_edges(nodes, weights, structure)

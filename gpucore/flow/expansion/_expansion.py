"""Multi-label energy minimisation on a grid or any graph, by alpha-expansion."""

import math
import sys
from dataclasses import dataclass
from threading import Event
from typing import Any, Literal

import numpy as np

from gpucore.flow.expansion._exact_moves import ExactMoves
from gpucore.flow.expansion._moves import Moves
from gpucore.flow.expansion._on_graph import GraphMoves, GraphProblem
from gpucore.flow.expansion._precision import Quantization, choose_quantization
from gpucore.flow.expansion._problem import Problem, numeric
from gpucore.flow.grid._backends import backend_for_cells
from gpucore.graphs import GraphLike, arrays_of
from gpucore.runtime import Array, BackendName, InputError, Monitor, ProgressCallback, use_backend


@dataclass(frozen=True, eq=False)
class Labeling:
    """A label for each cell of a grid, or vertex of a graph.

    Attributes
    ----------
    labels : int32 array
        Of the shape of `unary`, without its last axis.
    energy
        What they cost: an int for integer inputs, a float otherwise. For a batch, a NumPy array.
    moves : int
        How many cuts were made.
    converged : bool
        Whether no expansion can lower the energy. False if `max_cycles` ended the run before that was known.
    backend : "cuda" or "cpu"
    """

    labels: Array
    energy: Any
    moves: int
    converged: bool
    backend: Literal["cuda", "cpu"]


def alpha_expansion(
    unary: Array,
    label_costs: Array | None = None,
    weights: Array = 1,
    *,
    connectivity: Literal[4, 8, 6, 26] | None = None,
    graph: GraphLike | None = None,
    start: Array | None = None,
    max_cycles: int | None = None,
    backend: BackendName = "auto",
    progress: ProgressCallback | None = None,
    cancel: Event | None = None,
) -> Labeling:
    """Label a grid or a graph so that each cell's label is cheap, and neighbours agree.

    The energy is `unary[p, labels[p]]` summed over cells, plus `weight * label_costs[labels[p], labels[q]]`
    summed over edges. Each label in turn takes the cells that lower it most, by a minimum cut, until none
    can (Boykov, Veksler and Zabih, "Fast approximate energy minimization via graph cuts", 2001). The energy
    never rises, and all backends give the same labels.

    Parameters
    ----------
    unary : (columns, labels), (..., rows, columns, labels) or (..., layers, rows, columns, labels) array
        What each label costs each cell. It may be negative; inf forbids a label. Leading axes are a batch.
    label_costs : (labels, labels) array, optional
        A metric. By default different labels cost 1 (the Potts model).
    weights : number, or array whose first axis has a number or a grid of them for each direction
        In a plane the 2 or 4 directions are (0, 1), (1, 0), (1, 1), (1, -1), as (row, column). In a volume
        they are (0, 0, 1), (0, 1, 0), (1, 0, 0), or else all 13 steps that sort after (0, 0, 0), in that
        order. inf ties two cells together. Edges that would leave the grid are ignored. A list of arrays
        may leave those out, as `np.diff` does.
    connectivity : 4, 8, 6 or 26, optional
        6 and 26 make the grid a volume. By default twice the number of directions in `weights`, and 4 if
        that is one number.
    graph : Graph or square sparse matrix, optional
        Its edges take the place of a grid's, and `unary` has a row for each vertex. Each edge is paid once,
        whatever its direction. Its weight is multiplied by `weights`, a number or one for each edge.
    start : integer array of the grid's shape, optional
        The labels to improve, which are not changed. By default each cell's cheapest.
    max_cycles : int, optional
        Stop after this many passes over the labels.

    Examples
    --------
    >>> unary = [[[0, 9, 9], [4, 3, 9], [0, 9, 9], [9, 9, 0]]]
    >>> result = alpha_expansion(unary, weights=2, backend="cpu")
    >>> result.labels.tolist(), result.energy
    ([[0, 0, 0, 2]], 6)
    """
    if max_cycles is not None and not (isinstance(max_cycles, int | np.integer) and max_cycles >= 0):
        raise InputError(f"max_cycles is {max_cycles!r}. Give a whole number from 0, or None for no limit.")
    if graph is not None and connectivity is not None:
        raise InputError("connectivity is for a grid. With a graph, leave it out.")
    planes = weights if graph is None and isinstance(weights, list | tuple) else [weights]
    edges = () if graph is None else arrays_of(graph)
    with use_backend(backend, unary, label_costs, start, *planes, *edges) as chosen:
        monitor, rounding = Monitor(progress, cancel), None
        if graph is None:
            unary = numeric(unary, "unary")
            chosen = backend_for_cells(chosen, math.prod(unary.shape[:-1]))
            problem = Problem(chosen, unary, label_costs, weights, connectivity)
            rounding = choose_quantization(problem)
            moves = _moves_for(problem, problem.first_labels(start), rounding)
        else:
            problem = on_graph = GraphProblem(graph, unary, label_costs, weights)
            moves = GraphMoves(on_graph, problem.first_labels(start), backend)
        count, converged = _descend(moves, max_cycles, monitor)
        # A cap makes only other labellings cheaper, unless this one pays for a capped edge.
        if rounding and rounding.weight_cap and problem.pays_weight_above(rounding.weight_cap, moves.labels):
            moves = ExactMoves(problem, problem.first_labels(start))
            count, converged = _descend(moves, max_cycles, monitor)
        if (
            converged
            and problem.has_hard_edges
            and problem.pays_weight_above(sys.float_info.max, moves.labels)
        ):
            raise InputError(
                "The energy stays infinite: cells that infinite weights tie together have no allowed label "
                "that a move can give them all. Allow them one, or make a weight finite."
            )
        labels = chosen.deliver(moves.labels.reshape(problem.shape))
        return Labeling(labels, problem.energy(moves.labels), count, converged, chosen.name)


def _moves_for(problem: Problem, labels: Array, rounding: Quantization | None) -> Moves | ExactMoves:
    if rounding is None:
        return ExactMoves(problem, labels)
    if problem.backend.device is None:
        from gpucore.flow.expansion._cpu import CpuMoves

        return CpuMoves(problem, labels, rounding)
    from gpucore.flow.expansion._cuda import CudaMoves

    return CudaMoves(problem.backend.device, problem, labels, rounding)


def _descend(moves: Moves | ExactMoves, max_cycles: int | None, monitor: Monitor) -> tuple[int, bool]:
    """Expand the labels in turn. Returns the number of moves, and whether no label can grow further."""
    label_count = len(moves.problem.costs)
    most = None if max_cycles is None else int(max_cycles) * label_count
    count = spent = 0
    while spent < label_count and count != most:
        monitor.report("moves", count, most)
        # A label that has just grown can gain nothing more until another does.
        spent = 1 if moves.expand(count % label_count, monitor.silent()) else spent + 1
        count += 1
    return count, spent == label_count

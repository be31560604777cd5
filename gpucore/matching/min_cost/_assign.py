"""Gives every row a column of its own, at the least total cost."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpucore.runtime import Monitor

# SciPy's dense solver cannot be interrupted, so it gets only what it finishes at once. It spares those
# problems the second that loading Numba takes. Its sparse solver is not used: it can loop for ever.
MOST_DENSE_CELLS = 250_000
_FLOAT_BITS = 53
_SAFE_BITS = 60  # of an int64, for the costs along a path
_MARGIN_BITS = 20  # Rounding is harmless if it is this far below each chosen cost.
_EDGES_A_SLICE = 2_000_000  # scanned between chances to cancel


def assign_rows(
    rows: NDArray[Any], columns: NDArray[Any], costs: NDArray[Any], monitor: Monitor
) -> NDArray[np.int64]:
    """The chosen edges' indices. Rows and columns may have any numbers, and an assignment must exist."""
    monitor.report("Minimising the cost", 0)
    if len(costs) == 0:
        return np.empty(0, np.int64)
    (row_ids, rows), (column_ids, columns) = (
        np.unique(ends, return_inverse=True) for ends in (rows, columns)
    )
    shape = len(row_ids), len(column_ids)
    fits_floats = costs.dtype.kind == "f" or int(abs(costs).max()) * 4 * shape[0] < 2**_FLOAT_BITS
    if shape[0] * shape[1] <= MOST_DENSE_CELLS and fits_floats:
        chosen = _assign_dense(rows, columns, costs, shape)
    else:
        chosen, _ = _assign_sparse(rows, columns, costs, shape, monitor)
    if costs.dtype.kind != "f" or not costs.any():
        return chosen
    # Large positive costs that are not chosen take no part in the solver's sums.
    _, exponent = math.frexp(max(costs[chosen].max(), -costs.min()))
    if exponent - _FLOAT_BITS <= _harmless_exponent(costs, chosen):
        return chosen
    return _assign_by_scaling(rows, columns, costs, shape, monitor)


def _harmless_exponent(costs: NDArray[Any], chosen: NDArray[np.int64]) -> int:
    """Errors of 2 to this power are too small to matter to any of the chosen edges."""
    smallest = abs(costs[chosen]).min() or abs(costs[costs != 0]).min()
    return math.frexp(smallest)[1] - _MARGIN_BITS


def _assign_by_scaling(
    rows: NDArray[Any], columns: NDArray[Any], costs: NDArray[Any], shape: tuple[int, int], monitor: Monitor
) -> NDArray[np.int64]:
    """For floats so far apart that the large ones swallow the small in a sum.

    The costs become Python's unbounded integers, and each pass solves for their leading bits. Its prices then
    give costs with the same optimum and fewer bits: an edge or a column whose reduced cost exceeds all that
    the pass rounded away cannot change sides, so that cost can be capped.
    """
    mantissas, exponents = np.frexp(costs)
    unit = int(exponents.min()) - _FLOAT_BITS
    exact = np.ldexp(mantissas, _FLOAT_BITS).astype(np.int64).astype(object) << (exponents - exponents.min())
    row_bits = shape[0].bit_length()
    while True:
        shift = max(0, abs(exact).max().bit_length() - (_SAFE_BITS - row_bits))
        rounded = (exact >> shift).astype(np.int64)
        chosen, prices = _assign_sparse(rows, columns, rounded, shape, monitor)
        if shift == 0 or unit + shift + row_bits <= _harmless_exponent(costs, chosen):
            return chosen
        price, cap = prices[columns].astype(object), shape[0] << shift
        reduced = exact + ((price - (rounded + price)[chosen][rows]) << shift)
        exact = np.minimum(reduced, np.array(cap, object)) - np.minimum(price << shift, np.array(cap, object))


def _assign_dense(
    rows: NDArray[Any], columns: NDArray[Any], costs: NDArray[Any], shape: tuple[int, int]
) -> NDArray[np.int64]:
    from scipy.optimize import linear_sum_assignment

    matrix = np.full(shape, np.inf)
    np.minimum.at(matrix, (rows, columns), costs)
    _, column_of_row = linear_sum_assignment(matrix)
    chosen = np.flatnonzero((column_of_row[rows] == columns) & (matrix[rows, columns] == costs))
    _, first_of_equals = np.unique(rows[chosen], return_index=True)
    return chosen[first_of_equals]


def _assign_sparse(
    rows: NDArray[Any], columns: NDArray[Any], costs: NDArray[Any], shape: tuple[int, int], monitor: Monitor
) -> tuple[NDArray[np.int64], NDArray[Any]]:
    """Each row's edge, and each column's price."""
    from gpucore.matching.min_cost._cpu import Assignment, Rows, Search, assign_some

    row_count, column_count = shape
    order = np.argsort(rows, kind="stable")
    starts = np.concatenate([[0], np.cumsum(np.bincount(rows))])
    graph = Rows(starts, columns[order].astype(np.int32), costs[order])
    assignment = Assignment(
        np.full(row_count, -1), np.full(column_count, -1), np.zeros(column_count, costs.dtype)
    )
    search = Search.allocate(column_count, costs.dtype)
    # In their own order, rows along a chain could each push all the earlier ones aside.
    turns = np.random.default_rng(0).permutation(row_count)
    done = 0
    while done < row_count:
        done += assign_some(graph, assignment, search, turns[done:], _EDGES_A_SLICE)
        monitor.report("Minimising the cost", done, row_count)
    return order[assignment.edge_of_row], assignment.price

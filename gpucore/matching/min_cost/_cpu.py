"""Shortest augmenting paths. A search settles each column once, so rounding cannot make it loop."""

from heapq import heappop, heappush
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gpucore.runtime._cpu import jit


class Rows(NamedTuple):
    """Row `r` has the edges `starts[r]` to `starts[r + 1]`."""

    starts: NDArray[np.int64]
    columns: NDArray[np.int32]
    costs: NDArray[Any]


class Assignment(NamedTuple):
    """Each assigned row has the edge of least cost plus price among its own. A free column's price is 0."""

    edge_of_row: NDArray[np.int64]
    row_of_column: NDArray[np.int64]
    price: NDArray[Any]


class Search(NamedTuple):
    """Dijkstra's state by column. `*_in` hold the row that a search began at, so none needs clearing."""

    distance: NDArray[Any]
    reached_in: NDArray[np.int64]
    settled_in: NDArray[np.int64]
    from_row: NDArray[np.int64]
    by_edge: NDArray[np.int64]
    settled: NDArray[np.int64]

    @classmethod
    def allocate(cls, columns: int, dtype: np.dtype[Any]) -> "Search":
        return cls(np.zeros(columns, dtype), *(np.full(columns, -1) for _ in range(5)))


@jit()
def assign_some(
    graph: Rows, assignment: Assignment, search: Search, rows: NDArray[np.int64], budget: int
) -> int:
    """Assign `rows` in turn until `budget` edges have been scanned. Returns how many were."""
    for done, row in enumerate(rows):
        free_column, settled_count, scanned = _nearest_free_column(graph, assignment, search, row)
        for column in search.settled[:settled_count]:
            assignment.price[column] += search.distance[free_column] - search.distance[column]
        _shift_along_path(graph, assignment, search, free_column)
        budget -= scanned
        if budget <= 0:
            return done + 1
    return len(rows)


@jit()
def _nearest_free_column(
    graph: Rows, assignment: Assignment, search: Search, start: int
) -> tuple[int, int, int]:
    """Dijkstra's search from the row `start`, through assigned columns to their rows."""
    starts, columns, costs = graph
    edge_of_row, row_of_column, price = assignment
    distance, reached_in, settled_in, from_row, by_edge, settled = search
    row, offset = start, price[0] * 0
    # Of equal distances the earlier goes first: among many ties, the search spreads and stays short.
    heap = [(offset, 0, 0) for _ in range(0)]
    best, settled_count, scanned = -1, 0, 0
    while True:
        for edge in range(starts[row], starts[row + 1]):
            scanned += 1
            column = np.int64(columns[edge])
            length = offset + costs[edge] + price[column]
            if best >= 0 and length >= distance[best]:
                continue
            if reached_in[column] == start and (settled_in[column] == start or length >= distance[column]):
                continue
            distance[column], reached_in[column], from_row[column], by_edge[column] = length, start, row, edge
            if row_of_column[column] < 0:
                best = int(column)
            else:
                heappush(heap, (length, scanned, int(column)))
        while heap and settled_in[heap[0][2]] == start:
            heappop(heap)
        if not heap or (best >= 0 and heap[0][0] >= distance[best]):
            return best, settled_count, scanned
        length, _, nearest = heappop(heap)
        settled_in[nearest], settled[settled_count] = start, nearest
        settled_count += 1
        row = row_of_column[nearest]
        offset = length - costs[edge_of_row[row]] - price[nearest]


@jit()
def _shift_along_path(graph: Rows, assignment: Assignment, search: Search, column: int) -> None:
    while True:
        row = search.from_row[column]
        given_up = assignment.edge_of_row[row]
        assignment.edge_of_row[row], assignment.row_of_column[column] = search.by_edge[column], row
        if given_up < 0:
            return
        column = graph.columns[given_up]

"""A table of distances, with or without the names of its rows and columns."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpucore.io.tables._spreadsheet import Numbers, Row, looks_numeric
from gpucore.io.tours._cities import Cities, check_count
from gpucore.io.tours._points import names_axes
from gpucore.runtime import InputError

_WIDEST_POINTS = 3


def as_matrix(header: Row | None, body: list[Row], numbers: Numbers, name: str) -> Cities | None:
    """None if the table is not laid out as a matrix."""
    if header is None and _starts_with_numbered_header(body, name):
        header, body = body[0], body[1:]
    count, width = len(body), len(body[0].cells)
    row_names = [row.cells[0] for row in body]
    has_blank_corner = header is not None and not header.cells[0]
    if header is not None and (found := _columns_by_name(header, body)):
        columns, names = found
    elif header is not None and names_axes(header):
        return None
    elif width == count + 1 and (has_blank_corner or not any(map(looks_numeric, row_names))):
        columns, names = list(range(1, width)), row_names
    elif width == count and not all(cell and not looks_numeric(cell) for cell in row_names):
        columns, names = list(range(width)), header.cells if header else []
    else:
        return None
    rows = [Row(row.line, [row.cells[column] for column in columns]) for row in body]
    # A few points make a square table too, but not one with the same cell all along its diagonal.
    if width <= _WIDEST_POINTS + 1 and len(diagonal(rows)) > 1:
        return None
    check_count(count, name)
    return Cities(_distances(rows, numbers, name), [*names] or [*range(1, count + 1)])


def _columns_by_name(header: Row, body: list[Row]) -> tuple[list[int], list[str]] | None:
    """Each row's column, in whatever order they stand, and the rows' names. Columns of notes are left out."""
    for naming in range(len(header.cells)):
        names = [row.cells[naming] for row in body]
        column_of = {heading: column for column, heading in enumerate(header.cells) if column != naming}
        if len(set(names)) == len(names) and column_of.keys() >= set(names):
            columns = [column_of[city] for city in names]
            others = set(column_of.values()) - set(columns)
            if not any(looks_numeric(row.cells[column]) for row in body for column in others):
                return columns, names
    return None


def diagonal(rows: list[Row]) -> set[str]:
    return {row.cells[index] for index, row in enumerate(rows)}


def _starts_with_numbered_header(rows: list[Row], name: str) -> bool:
    """Whether the first row and column are the cities' numbers. Those of a symmetric matrix are equal too."""
    corner, *top = rows[0].cells
    if not top or looks_numeric(corner) or top != [row.cells[0] for row in rows[1:]]:
        return False
    if len(diagonal(rows)) > 1:
        return True
    if top in ([str(number) for number in range(first, first + len(top))] for first in (0, 1)):
        raise InputError(
            f"{name}, line {rows[0].line}: this row could be the cities' numbers, or distances. "
            "Write 0 along the diagonal of the distances."
        )
    return False


def _distances(rows: list[Row], numbers: Numbers, name: str) -> NDArray[Any]:
    """Where only one triangle is filled in, the other mirrors it."""
    filled = np.array([[bool(cell) for cell in row.cells] for row in rows])
    is_triangle = not (np.triu(filled, 1).any() and np.tril(filled, -1).any())

    def distance(start: int, end: int) -> int | float:
        if start == end:
            return 0
        if is_triangle and not filled[start, end]:
            start, end = end, start
        if not filled[start, end]:
            raise InputError(
                f"{name}, line {rows[start].line}: the distance to city {end + 1} is missing. "
                "Write inf where there is no way."
            )
        return numbers.parse(rows[start].cells[end], rows[start].line, "distance")

    matrix = np.array([[distance(start, end) for end in range(len(rows))] for start in range(len(rows))])
    return matrix if matrix.dtype.kind in "if" else matrix.astype(np.float64)

"""A table of distances, with or without the names of its rows and columns."""

import re
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpucore.io.tables._header import numbers_the_columns
from gpucore.io.tables._spreadsheet import Numbers, Row, line_error, looks_numeric
from gpucore.io.tours._cities import Cities, check_count
from gpucore.io.tours._points import names_axes

_WIDEST_POINTS = 3
_ZERO = re.compile(r"^0[.,]?0*([eE][-+]?\d+)?$")


def as_matrix(header: Row | None, body: list[Row], numbers: Numbers, name: str) -> Cities | None:
    """None if the table is not laid out as a matrix."""
    if header is None and _starts_with_city_numbers(body, name):
        header, body = body[0], body[1:]
    count, width = len(body), len(body[0].cells)
    row_names = [row.cells[0] for row in body]
    has_blank_corner = header is not None and not header.cells[0]
    if header is not None and (found := _columns_by_name(header, body)):
        columns, names = found
    elif header is not None and names_axes(header.cells):
        return None
    elif width == count + 1 and (has_blank_corner or not any(map(looks_numeric, row_names))):
        columns, names = list(range(1, width)), row_names
    elif width == count and not all(cell and not looks_numeric(cell) for cell in row_names):
        columns, names = list(range(width)), header.cells if header else []
    else:
        return None
    rows = [Row(row.line, [row.cells[column] for column in columns]) for row in body]
    # A few points make a square table too, but not one with the same cell all along its diagonal.
    if width <= _WIDEST_POINTS + 1 and not _has_even_diagonal(rows):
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


def _has_even_diagonal(rows: list[Row]) -> bool:
    return len({_ZERO.sub("0", row.cell(index)) for index, row in enumerate(rows)}) == 1


def _starts_with_city_numbers(rows: list[Row], name: str) -> bool:
    """Whether the first row numbers the cities. In a symmetric matrix it equals the first column too."""
    corner, *top = rows[0].cells
    if numbers_the_columns(rows[0].cells) and corner:
        return len(rows) == len(rows[0].cells) + 1 and _has_even_diagonal(rows[1:])
    if not top or looks_numeric(corner) or top != [row.cells[0] for row in rows[1:]]:
        return False
    if _has_even_diagonal(rows) and top == [str(number + 1) for number in range(len(top))]:
        doubt = "this row could be the cities' numbers, or distances."
        raise line_error(name, rows[0].line, f"{doubt} Write 0 along the diagonal of the distances.")
    return not _has_even_diagonal(rows)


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
            problem = f"the distance to city {end + 1} is missing. Write inf where there is no way."
            raise line_error(name, rows[start].line, problem)
        return numbers.parse(rows[start].cells[end], rows[start].line, "distance")

    matrix = np.array([[distance(start, end) for end in range(len(rows))] for start in range(len(rows))])
    return matrix if matrix.dtype.kind in "if" else matrix.astype(np.float64)

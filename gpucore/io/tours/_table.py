"""Finds the body of a table, and whether it holds distances or points."""

import logging

from gpucore.io.tables._spreadsheet import DecimalMark, Row, looks_numeric, read_table
from gpucore.io.tours._cities import Cities
from gpucore.io.tours._matrix import as_matrix, diagonal
from gpucore.io.tours._points import read_points
from gpucore.runtime import InputError

_SUMMARIES = {"total", "totals", "grand total", "sum", "mean", "average"}


def read_table_of_cities(text: str, name: str, decimal: DecimalMark | None) -> Cities:
    rows, numbers = read_table(text, name, decimal)
    header, body = _header_and_body([row for row in rows if not _is_comment(row)], name)
    while len(body) > 1 and _SUMMARIES & {cell.lower().rstrip(":") for cell in body[-1].cells}:
        logging.getLogger("gpucore").warning(
            "%s, line %d sums up the table, and is left out.", name, body.pop().line
        )
    if header is None and _has_pandas_header(body, name):
        header, body = body[0], body[1:]
    return as_matrix(header, body, numbers, name) or read_points(header, body, numbers, name)


def _has_pandas_header(rows: list[Row], name: str) -> bool:
    """pandas heads unnamed columns 0, 1 and so on, after a blank over its index."""
    first, others = rows[0].cells, rows[1:]
    headings = first if first[0] else first[1:]
    if not others or len(headings) < 2 or headings != [str(number) for number in range(len(headings))]:
        return False
    if len(rows) == len(first) and len(diagonal(rows)) == 1:
        return False
    if not first[0] or (len(others) == len(first) and len(diagonal(others)) == 1):
        return True
    is_header = all("." in cell or "," in cell for row in others for cell in row.cells)
    message = "%s, line %d is read as %s. A header of x and y would settle that."
    logging.getLogger("gpucore").warning(message, name, rows[0].line, "headings" if is_header else "a point")
    return is_header


def _is_comment(row: Row) -> bool:
    """A longer row is none: #3 may name a point, and # may head a column."""
    return row.cells[0].startswith(("#", "```")) and len(row.filled()) == 1


def _header_and_body(rows: list[Row], name: str) -> tuple[Row | None, list[Row]]:
    """Without the titles above, or columns that are empty. All rows are equally wide."""
    first = next(
        (index for index, row in enumerate(rows) if _starts_body(row, rows[index + 1 : index + 2])), None
    )
    if first is None:
        raise InputError(
            f"{name} has no rows of numbers. Give a square table of distances, or columns x and y."
        )
    if first > 1 and _is_first_row_of_triangle(rows[first - 1], header=rows[first - 2]):
        first -= 1
    has_header = first > 0 and len(rows[first - 1].filled()) > 1
    rows = rows[first - has_header :]
    if has_header and rows[0].cells[0] == "#" and len(rows[0].cells) > len(rows[1].cells):
        rows[0] = Row(rows[0].line, rows[0].cells[1:])  # as NumPy marks a header
    width = max(len(row.cells) for row in rows)
    cells = [row.cells + [""] * (width - len(row.cells)) for row in rows]
    kept = [column for column in range(width) if any(row[column] for row in cells)]
    rows = [
        Row(row.line, [padded[column] for column in kept]) for row, padded in zip(rows, cells, strict=True)
    ]
    return (rows[0], rows[1:]) if has_header else (None, rows)


def _starts_body(row: Row, following: list[Row]) -> bool:
    """A title may hold a number too, but then a header follows it."""
    count = sum(map(looks_numeric, row.cells))
    return count > 0 and all(any(map(looks_numeric, after.cells)) for after in following)


def _is_first_row_of_triangle(row: Row, header: Row) -> bool:
    """Under a diagonal that is left blank, it holds nothing but the first city's name."""
    return len(row.filled()) == 1 and len(header.filled()) > 2 and row.filled()[0] in header.filled()[:2]

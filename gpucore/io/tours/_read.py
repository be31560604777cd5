"""`read_cities`, which tells the formats apart."""

import logging

from gpucore.io._open import FilePath, read_text
from gpucore.io.images._registry import image_suffix
from gpucore.io.masks._labels import read_labels
from gpucore.io.tables._header import read_table
from gpucore.io.tables._spreadsheet import DecimalMark, Numbers, Row, is_failed_value, looks_numeric
from gpucore.io.tours._cities import Cities
from gpucore.io.tours._matrix import as_matrix
from gpucore.io.tours._points import names_axes, read_points
from gpucore.io.tours._tsplib import is_tsplib, read_tsplib
from gpucore.runtime import InputError

_SUMMARIES = {"total", "totals", "grand total", "sum", "mean", "average"}


def read_cities(
    path: FilePath,
    *,
    axes: str | None = None,
    decimal: DecimalMark | None = None,
    include_zero: bool = False,
    encoding: str | None = None,
    background_value: int | None = None,
) -> Cities:
    r"""Read a TSPLIB file, a CSV table of distances or of points, or the objects of a label image.

    `decimal` is a table's decimal mark, for the few whose numbers do not show it. With `include_zero`,
    label 0 is an object too, as in superpixels. `axes` and `background_value` are as in `read_labels`.
    `encoding` is a text's, if it is not UTF-8. docs/search.md lists the layouts.

    >>> import pathlib, tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     _ = pathlib.Path(folder, "wells.csv").write_text("well;x;y\nA1;0;0\nB2;1,5;2\n")
    ...     cities = read_cities(f"{folder}/wells.csv")
    >>> cities.names, cities.distances.tolist()
    (['A1', 'B2'], [[0.0, 2.5], [2.5, 0.0]])
    """
    if image_suffix(path):
        image = read_labels(path, axes=axes, background_value=0 if include_zero else background_value)
        if "T" in image.axes:
            raise InputError(f"{path} is a time series. Save the one frame whose objects are to be visited.")
        cities = Cities.of_objects(image.pixels, spacing=image.grid_spacing, include_zero=include_zero)
        if not cities.names:
            raise InputError(f"{path} has no objects: every pixel is 0, the background.")
        return cities
    text = read_text(path, encoding)
    return read_tsplib(text, str(path)) if is_tsplib(text) else _read_table(text, str(path), decimal)


def _read_table(text: str, name: str, decimal: DecimalMark | None) -> Cities:
    separator, header, rows = read_table(text, name, names_axes)
    rows = [row for row in rows if not _is_comment(row)]
    if not any(looks_numeric(cell) for row in rows for cell in row.cells):
        raise InputError(
            f"{name} has no rows of numbers. Give a square table of distances, or columns x and y."
        )
    while len(rows) > 1 and _SUMMARIES & {cell.lower().rstrip(":") for cell in rows[-1].cells}:
        logging.getLogger("gpucore").warning(f"{name}, line {rows.pop().line} is a total, and is left out.")
    if header is not None and header.cells[0] == "#" and len(header.cells) > len(rows[0].cells):
        header = Row(header.line, header.cells[1:])  # NumPy marks its header as a comment.
    rows = _without_empty_columns([header, *rows] if header else rows)
    header = header and rows.pop(0)
    numbers = Numbers(name, separator, decimal)
    numbers.learn(cell for row in rows for cell in row.cells)
    return as_matrix(header, rows, numbers, name) or read_points(header, rows, numbers, name)


def _is_comment(row: Row) -> bool:
    """A longer row is none, since #3 may name a point."""
    return (
        row.cells[0].startswith(("#", "```")) and len(row.filled()) == 1 and not is_failed_value(row.cells[0])
    )


def _without_empty_columns(rows: list[Row]) -> list[Row]:
    """The rows also become equally wide."""
    columns = range(max(len(row.cells) for row in rows))
    kept = [column for column in columns if any(row.cell(column) for row in rows)]
    return [Row(row.line, [*map(row.cell, kept)]) for row in rows]

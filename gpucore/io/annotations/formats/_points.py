"""Tables of clicks on one image."""

from pathlib import Path

from gpucore.io._open import FilePath, read_text
from gpucore.io.annotations._parsing import click_prompt
from gpucore.io.annotations._prompts import DEFAULT_LABEL, Prompt
from gpucore.io.annotations.formats._table import IMAGE_HEADINGS, plain_headings
from gpucore.io.tables._header import Table, check_first_point, read_table
from gpucore.io.tables._spreadsheet import DecimalMark, Numbers
from gpucore.runtime import InputError

# x first. The last two are napari's, which counts the axes as an array does.
_COORDINATES = (("x", "y", "z"), ("x", "y"), ("axis2", "axis1", "axis0"), ("axis1", "axis0"))
_SUMMARIES = {"total", "totals", "sum", "mean", "average", "sd", "min", "max"}  # of spreadsheets and ImageJ


def read_points(
    path: FilePath, *, decimal: DecimalMark | None = None, encoding: str | None = None
) -> list[Prompt]:
    """Read a click from each row of a table with the columns x, y and perhaps z, in pixels.

    A table of just those needs no header. `decimal` and `encoding` are as for `read_prompts`.

    >>> import tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     _ = Path(folder, "cells.csv").write_text("Y;X\\n20;10,5\\n")
    ...     read_points(f"{folder}/cells.csv")[0].points
    ((10.5, 20.0),)
    """
    name = Path(path).name
    table = read_table(read_text(Path(path), encoding), name, lambda cells: _axes(plain_headings(cells)))
    if not table.rows:
        raise InputError(f"{name} lists no points.")
    if table.header is None:
        check_first_point(table.rows[0], name)
    headings = _checked_headings(name, table)
    columns = {axis: headings.index(axis) for axis in _axes(headings)}
    numbers = Numbers(name, table.separator, decimal)
    numbers.learn(row.cell(column) for row in table.rows for column in columns.values())
    clicks = []
    for row in table.rows:
        origin = f"{name}, line {row.line}"
        if any(row.cells[len(headings) :]):
            raise InputError(
                f"{origin} has {len(row.cells)} cells, and the table has {len(headings)} columns."
            )
        if words := _SUMMARIES.intersection(cell.casefold().rstrip(":") for cell in row.cells):
            raise InputError(f"{origin} is a summary ({min(words)}), and no point. Remove the row.")
        point = [numbers.parse(row.cell(column), row.line, axis) for axis, column in columns.items()]
        clicks.append(click_prompt(origin, DEFAULT_LABEL, [point]))
    return clicks


def _axes(headings: list[str]) -> tuple[str, ...]:
    return next((axes for axes in _COORDINATES if set(axes) <= set(headings)), ())


def _checked_headings(name: str, table: Table) -> list[str]:
    width = len(table.rows[0].filled())
    headings = plain_headings(table.header.cells) if table.header else [*"xyz"[:width]] * (width <= 3)
    if not _axes(headings) or "axis3" in headings:
        raise InputError(f"{name} has no columns called x and y. Start it with the line x,y or x,y,z.")
    for column, heading in enumerate(headings):
        values = {row.cell(column) for row in table.rows} - {""}
        if heading in _axes(headings) and headings.count(heading) > 1:
            raise InputError(f"{name} has two columns called {heading}. Remove or rename one.")
        if heading in IMAGE_HEADINGS and len(values) > 1:
            raise InputError(f"{name} has points on {len(values)} images. It is a list for `kerf batch`.")
        if heading == "unit" and (units := values - {"pixel", "pixels", "px"}):
            raise InputError(f"{name} has its points in {min(units)}. Give pixels.")
    return headings

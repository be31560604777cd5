"""Tables of boxes on one image."""

from pathlib import Path

from gpucore.io._open import FilePath, read_text
from gpucore.io.annotations._prompts import Prompt
from gpucore.io.annotations.formats._points import _SUMMARIES
from gpucore.io.annotations.formats._table import IMAGE_HEADINGS, _Columns, plain_headings
from gpucore.io.tables._header import Table, check_first_point, read_table
from gpucore.io.tables._spreadsheet import DecimalMark, Row
from gpucore.runtime import InputError

_UNHEADED = {4: ["x0", "y0", "x1", "y1"], 6: ["x0", "y0", "z0", "x1", "y1", "z1"]}
# scikit-image's `regionprops_table` numbers the ends, in the order of an array's axes.
_NUMBERED = {4: ["y0", "x0", "y1", "x1"], 6: ["z0", "y0", "x0", "z1", "y1", "x1"]}
_KNOWN = {"x0", "xmin", "x2", "left", "width", "w", "bbox0"}


def read_boxes(
    path: FilePath, *, decimal: DecimalMark | None = None, encoding: str | None = None
) -> list[Prompt]:
    """Read a box from each row of a table, in pixels. Its columns are as in a list for `read_prompts`.

    A table of just x0,y0,x1,y1 or x0,y0,z0,x1,y1,z1 needs no header, and none needs a column of images.

    >>> import tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     _ = Path(folder, "cells.csv").write_text("z0,y0,x0,z1,y1,x1\\n1,2,3,11,12,13\\n")
    ...     [(box.box, box.slices) for box in read_boxes(f"{folder}/cells.csv")]
    [((3.0, 2.0, 13.0, 12.0), (1, 11))]
    """
    name = Path(path).name
    table = read_table(read_text(Path(path), encoding), name, lambda cells: _KNOWN & {*plain_headings(cells)})
    if not table.rows:
        raise InputError(f"{name} lists no boxes.")
    headings = _headings(name, table)
    for column, heading in enumerate(headings):
        if heading in IMAGE_HEADINGS and len(images := {row.cell(column) for row in table.rows} - {""}) > 1:
            raise InputError(f"{name} has boxes on {len(images)} images. It is a list for `kerf batch`.")
    header = Row(0, ["image", *("" if heading in IMAGE_HEADINGS else heading for heading in headings)])
    rows = [Row(row.line, [name, *row.cells]) for row in table.rows]
    columns = _Columns(name, Table(table.separator, header, rows), decimal)
    prompts = [columns.with_box(row, Prompt(f"{name}, line {row.line}")) for row in rows]
    for prompt, row in zip(prompts, table.rows, strict=True):
        if words := _SUMMARIES.intersection(cell.casefold().rstrip(":") for cell in row.cells):
            raise InputError(f"{prompt.origin} is a summary ({min(words)}), and no box. Remove the row.")
        if prompt.box is None or prompt.corners:
            raise InputError(f"{prompt.origin} has no upright box. Give x0,y0,x1,y1, and in a volume z0,z1.")
    return prompts


def _headings(name: str, table: Table) -> list[str]:
    if table.header is None:
        check_first_point(table.rows[0], name)
        if len(table.rows[0].filled()) not in _UNHEADED:
            raise InputError(f"{name} has no header. Start it with x0,y0,x1,y1 or x0,y0,z0,x1,y1,z1.")
        return _UNHEADED[len(table.rows[0].filled())]
    headings = plain_headings(table.header.cells)
    ends = _NUMBERED.get(sum(heading[:-1] == "bbox" for heading in headings), [])
    renamed = {f"bbox{place}": end for place, end in enumerate(ends)}
    return [renamed.get(heading, heading) for heading in headings]

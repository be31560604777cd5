"""Writes CSV files that are safe to open in a spreadsheet."""

import csv
import io
from collections.abc import Iterable, Sequence

from gpucore.io._atomic import atomic_write
from gpucore.io._open import FilePath
from gpucore.io.tables._spreadsheet import FORMULA_STARTS


def write_csv(path: FilePath, header: Sequence[str], rows: Iterable[Iterable[object]]) -> None:
    """Write a table, whole or not at all. None is an empty cell.

    It is UTF-8 with a byte order mark, without which Excel would take it for the local code page.
    Text that a spreadsheet would run as a formula gets an apostrophe before it. Numbers are left alone.

    >>> import pathlib, tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     write_csv(f"{folder}/table.csv", ["name", "cost"], [("=1+1", -2), ("a, b", None)])
    ...     print(pathlib.Path(folder, "table.csv").read_text("utf-8-sig"), end="")
    name,cost
    '=1+1,-2
    "a, b",
    """
    with (
        atomic_write(path) as file,
        io.TextIOWrapper(file, "utf-8-sig", "backslashreplace", newline="") as text,
    ):
        writer = csv.writer(text)
        writer.writerow(map(_as_text, header))
        writer.writerows(map(_as_text, row) for row in rows)


def _as_text(cell: object) -> object:
    if not isinstance(cell, str):
        return cell
    # Where the list separator is a semicolon or a tab, what follows one starts a cell of its own.
    for separator in ";\t":
        first, *others = cell.split(separator)
        cell = separator.join([first, *map(_defuse, others)])
    return _defuse(cell)


def _defuse(text: str) -> str:
    return f"'{text}" if text.lstrip().lstrip('"').startswith(FORMULA_STARTS) else text

"""Tables as spreadsheets and people save them: any usual separator, and numbers in either convention."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from typing import Literal, NamedTuple

from gpucore.io._message import Message
from gpucore.runtime import InputError

DecimalMark = Literal[".", ","]

_SEPARATORS = ("\t", ";", "|", ",", None)  # None is any run of blanks; of equals, the earlier wins
_SEPARATOR_HINT = re.compile(r'"?sep=(.)"?\s*', re.IGNORECASE)  # Excel's optional first line
_SAMPLE_LINES = 200
_NUMBER_LIKE = re.compile(r"[-+]?(\d[\d.,]*(?<!,)|[.,]\d+)(e[-+]?\d+)?|[-+]?inf(inity)?", re.I | re.ASCII)
_BLANK_IN_THOUSANDS = re.compile(r"(?<=\d)[ '\u00a0\u2009\u202f\u2019](?=\d{3}(?!\d))")
_PLAIN_NUMBER = re.compile(r"[-+]?((\d+\.?\d*|\.\d+)(e[-+]?\d+)?|inf(inity)?)", re.I | re.ASCII)
_INTEGER = re.compile(r"[-+]?\d{1,30}", re.ASCII)
_GROUPED = {
    ".": re.compile(r"[-+]?[1-9]\d{0,2}(,\d{3})+(\.\d*)?", re.ASCII),
    ",": re.compile(r"[-+]?[1-9]\d{0,2}(\.\d{3})+(,\d*)?", re.ASCII),
}


class Row(NamedTuple):
    """A row's cells, without quotes or surrounding blanks, and the line on which it starts."""

    line: int
    cells: list[str]

    def filled(self) -> list[str]:
        return [cell for cell in self.cells if cell]


def read_table(text: str, name: str, decimal: DecimalMark | None = None) -> tuple[list[Row], "Numbers"]:
    """The rows of a small table that are not empty, and the reader for their numbers.

    >>> rows, numbers = read_table("x;y\\n\\n1,5;2\\n", "points.csv")
    >>> rows[1], numbers.parse(rows[1].cells[0], rows[1].line)
    (Row(line=3, cells=['1,5', '2']), 1.5)
    """
    lines = text.replace("\r\n", "\n").replace("\r", "\n").split("\n")
    separator = detect_separator(lines)
    rows = list(split_rows(lines, separator, name))
    numbers = Numbers(name, separator, decimal)
    numbers.learn(cell for row in rows for cell in row.cells)
    return rows, numbers


def detect_separator(lines: Sequence[str]) -> str | None:
    """The separator that splits the first lines most evenly, numbers first. None stands for blanks."""
    if lines and (hint := _SEPARATOR_HINT.fullmatch(lines[0])) and hint[1] in _SEPARATORS:
        return hint[1]
    sample = [line for line in lines[:_SAMPLE_LINES] if line.strip()]
    evenness = {separator: _evenness(sample, separator) for separator in _SEPARATORS}
    best = max(evenness, key=evenness.__getitem__)
    return best if any(evenness[best]) else None


def _evenness(lines: list[str], separator: str | None) -> tuple[int, int]:
    """How many rows of the commonest width hold only numbers, and how many there are in all."""
    rows: list[Row] = []
    for line in lines:
        with suppress(InputError):  # The line's quotes belong to another separator.
            rows += (row for row in split_rows([line], separator, "") if len(row.cells) > 1)
    if not rows:
        return 0, 0
    [(width, count)] = Counter(len(row.cells) for row in rows).most_common(1)
    numeric = (len(row.cells) == width and all(map(_NUMBER_LIKE.fullmatch, row.filled())) for row in rows)
    return sum(numeric), count


def split_rows(lines: Iterable[str], separator: str | None, name: str, first_line: int = 1) -> Iterator[Row]:
    """The rows in `lines`, which come without their line ends. Empty rows are left out."""
    if separator is None:
        for number, line in enumerate(lines, first_line):
            if '"' in line:
                yield from split_rows([line.replace("\t", " ").strip()], " ", name, number)
            elif cells := line.split():
                yield Row(number, cells)
        return
    reader = csv.reader(
        (line.rstrip(" ") + "\n" for line in lines), delimiter=separator, skipinitialspace=True, strict=True
    )
    number = first_line
    try:
        for raw_cells in reader:
            cells = [cell.strip() for cell in raw_cells]
            if any(cells) and not (number == 1 and cells[0].lower().startswith("sep=")):
                yield Row(number, cells)
            number = first_line + reader.line_num
    except csv.Error as error:
        raise InputError(
            f"{name}, line {number}: a quoted cell is not closed, or has text after its quote ({error}). "
            'A quote inside a quoted cell is written twice: "".'
        ) from None


def looks_numeric(cell: str) -> bool:
    """Whether `cell` is a number in some convention."""
    return _NUMBER_LIKE.fullmatch(_tidy(cell)) is not None


class Numbers:
    """Reads one file's numbers. The first cell that can be read in only one way settles the decimal mark."""

    def __init__(self, name: str, separator: str | None, decimal: DecimalMark | None = None) -> None:
        self.decimal = decimal
        self._name = name
        # Spreadsheets use semicolons where the comma is the decimal mark, and there 1.234 is a thousand.
        self.points_may_group = separator == ";"

    def learn(self, cells: Iterable[str]) -> None:
        """Look ahead for a cell that settles the decimal mark, so that those before it can be read."""
        if self.decimal is not None:
            return
        for cell in cells:
            if "." in cell or "," in cell:
                by_point, by_comma = _read_number(cell, "."), _read_number(cell, ",")
                if (by_point is None) != (by_comma is None):
                    self.decimal = "." if by_comma is None else ","
                    return

    def parse(self, cell: str, line: int, what: str = "value") -> int | float:
        """The number in `cell`: an int where it is written as one. NaN is not a number."""
        if _INTEGER.fullmatch(cell):
            return int(cell)
        self.learn([cell])
        number = _read_number(cell, self.decimal or ".")
        if number is None:
            problem = f"{cell[:40]!r} is not a number" if cell else "is missing"
            if (
                self.decimal is not None
                and _read_number(cell, "," if self.decimal == "." else ".") is not None
            ):
                problem += f" with {self.decimal!r} as the decimal mark, as in the rest of the file"
            raise InputError(f"{self._name}, line {line}: the {what} {problem}.")
        if self.decimal is None and ("," in cell or ("." in cell and self.points_may_group)):
            other = _read_number(cell, ",")
            doubt = f"{self._name}, line {line}: the {what} {cell!r} could be {number} or {other}."
            advice = (
                "Say which mark is the decimal one ({}), or save the file without thousands separators "
                "and with another number of decimals."
            )
            raise InputError(Message(doubt, advice, decimal=...))
        return number


def _tidy(cell: str) -> str:
    return _BLANK_IN_THOUSANDS.sub("", cell.replace("\u2212", "-").replace("\u221e", "inf"))


def _read_number(cell: str, decimal: DecimalMark) -> int | float | None:
    cell = _tidy(cell)
    thousands = "," if decimal == "." else "."
    if thousands in cell and not _GROUPED[decimal].fullmatch(cell):
        return None
    cell = cell.replace(thousands, "").replace(decimal, ".")
    if _INTEGER.fullmatch(cell):
        return int(cell)
    return float(cell) if _PLAIN_NUMBER.fullmatch(cell) else None

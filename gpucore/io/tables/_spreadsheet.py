"""Rows and numbers as spreadsheets and people save them: any usual separator, and either decimal mark."""

import csv
import re
from collections.abc import Iterable, Iterator
from typing import Literal, NamedTuple

from gpucore.io._message import Message
from gpucore.runtime import InputError

DecimalMark = Literal[".", ","]

# These two patterns are also given to Arrow, whose regular expressions cannot look ahead or behind.
NUMBER = (
    "(?i)[-+\u2212]?(([0-9]+([.,][0-9]+|[ '\u00a0\u2009\u202f\u2019][0-9]{3})*[.]?|[.,][0-9]+)"
    "(e[-+\u2212]?[0-9]+)?|inf(inity)?|\u221e)"
)
# What a failed formula leaves in a cell, in Excel's languages: #N/A, #DIV/0!, #NAME?, #WERT!, #NV.
SPREADSHEET_ERROR = (
    "#([¡¿]?[A-ZÀ-ÞĀ-žΑ-Я][A-ZÀ-ÞĀ-žΑ-Я0-9_./]*[!?]|[A-ZΑ-Я]/[A-ZΑ-Я]|NV|YOK|HIÁNYZIK|GETTING_DATA)"  # noqa: RUF001
)
FORMULA_STARTS = ("=", "+", "-", "@", "\uff1d", "\uff0b", "\uff0d", "\uff20")  # and their full-width forms
ESCAPED_FORMULA = re.compile(f"(?<![^\\s,;|\"])'(?=[{re.escape(''.join(FORMULA_STARTS))}])")

_NUMBER = re.compile(NUMBER)
_FAILED_VALUE = re.compile(f"{SPREADSHEET_ERROR}|(?i:nan|n/a)")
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

    def cell(self, column: int) -> str:
        """Empty past the row's end, since spreadsheets may leave out the last cells if they are empty."""
        return self.cells[column] if column < len(self.cells) else ""

    def last_line(self) -> int:
        """A quoted cell may have line breaks."""
        return self.line + "".join(self.cells).count("\n")


def line_error(name: str, line: int, problem: str) -> InputError:
    return InputError(Message.of(problem, f"{name}, line {line}: "))


def split_rows(lines: Iterable[str], separator: str | None, name: str, first_line: int = 1) -> Iterator[Row]:
    """The rows in `lines`, without the empty ones. A separator of None stands for any run of blanks.

    The apostrophe that `write_csv` puts before a formula is taken off again.
    """
    lines = (ESCAPED_FORMULA.sub("", line) if "'" in line else line for line in lines)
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
            if any(cells := [cell.strip() for cell in raw_cells]):
                yield Row(number, cells)
            number = first_line + reader.line_num
    except csv.Error as error:
        problem = f"a quoted cell is not closed, or has text after its quote ({error})."
        raise line_error(
            name, number, f'{problem} A quote inside a quoted cell is written twice: "".'
        ) from None


def looks_numeric(cell: str) -> bool:
    """Whether `cell` is a number in some convention."""
    return _NUMBER.fullmatch(cell) is not None


def is_failed_value(cell: str) -> bool:
    """Whether `cell` stands where a value could not be computed, as #N/A and NaN do."""
    return _FAILED_VALUE.fullmatch(cell) is not None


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
            if self.decimal and _read_number(cell, "," if self.decimal == "." else ".") is not None:
                problem += f" with {self.decimal!r} as the decimal mark, as in the rest of the file"
            raise line_error(self._name, line, f"the {what} {problem}.")
        if self.decimal is None and ("," in cell or ("." in cell and self.points_may_group)):
            doubt = f"the {what} {cell!r} could be {number} or {_read_number(cell, ',')}."
            advice = (
                "Say which mark is the decimal one ({}), or save the file without thousands separators "
                "and with another number of decimals."
            )
            raise line_error(self._name, line, Message(doubt, advice, decimal=...))
        return number


def _read_number(cell: str, decimal: DecimalMark) -> int | float | None:
    cell = _BLANK_IN_THOUSANDS.sub("", cell.replace("\u2212", "-").replace("\u221e", "inf"))
    thousands = "," if decimal == "." else "."
    if thousands in cell and not _GROUPED[decimal].fullmatch(cell):
        return None
    cell = cell.replace(thousands, "").replace(decimal, ".")
    if _INTEGER.fullmatch(cell):
        return int(cell)
    return float(cell) if _PLAIN_NUMBER.fullmatch(cell) else None

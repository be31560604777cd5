"""The one rule that tells a table's titles, header and data apart, for box lists, edge lists and tours."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from itertools import takewhile
from typing import NamedTuple, TypeAlias

from gpucore.io.tables._spreadsheet import Row, is_failed_value, looks_numeric, split_rows
from gpucore.runtime import InputError

# Whether these cells are headings that the reader knows, such as source and target, or x and y.
KnownHeadings: TypeAlias = Callable[[list[str]], object]

TOP_LINES = 200  # The header is looked for in this many lines,
_LINES_FOR_SEPARATOR = 40  # and each separator is tried on this many that are not empty.
_SEPARATORS = ("\t", ";", "|", ",", None)  # Of two that fit equally well, the earlier wins.
_SEPARATOR_HINT = re.compile(r'"?sep=([\t;|,])"?\s*', re.IGNORECASE)  # Excel's optional first line


class Table(NamedTuple):
    separator: str | None  # None stands for any run of blanks.
    header: Row | None
    rows: list[Row]


def read_table(text: str, name: str, are_known: KnownHeadings) -> Table:
    """A small table's header and rows, without titles, empty rows or repeats of the header.

    >>> read_table("My points\\nx;y\\n\\n1,5;2\\n", "points.csv", lambda cells: "x" in cells)
    Table(separator=';', header=Row(line=2, cells=['x', 'y']), rows=[Row(line=4, cells=['1,5', '2'])])
    """
    lines = text.split("\n")
    separator = find_separator(lines, are_known)
    header, first_line = find_header(top_rows(lines, separator), are_known)
    rows = split_rows(lines[first_line - 1 :], separator, name, first_line)
    if header is None:
        return Table(separator, None, list(rows))
    header = next(rows)
    return Table(separator, header, [row for row in rows if row.cells != header.cells])


def find_separator(lines: Sequence[str], are_known: KnownHeadings) -> str | None:
    """The one that Excel's hint names, or that gives known headings, or that splits the lines most evenly."""
    if hint := _SEPARATOR_HINT.fullmatch(lines[0]):
        return hint[1]
    sample = [line for line in lines[:TOP_LINES] if line.strip()][:_LINES_FOR_SEPARATOR] or [""]

    def fit(separator: str | None) -> tuple[bool, int, int]:
        rows = top_rows(sample, separator)
        # Blanks get no credit for known headings, since they would find them among a title's words.
        gives_header = separator is not None and any(
            (len(row.cells) > 1) == (len(below.cells) > 1) and are_known(row.cells)
            for row, below in zip(rows, rows[1:] + rows[-1:], strict=True)
            if not looks_numeric(row.cells[0])
        )
        widths = Counter(len(row.cells) for row in rows if len(row.cells) > 1).most_common(1)
        even = [row.filled() for width, _ in widths for row in rows if len(row.cells) == width]
        all_numbers = sum(all(looks_numeric(cell) and " " not in cell for cell in cells) for cells in even)
        return gives_header, all_numbers, len(even)

    fits = {separator: fit(separator) for separator in _SEPARATORS}
    best = max(fits, key=fits.__getitem__)
    return best if any(fits[best]) else None


def top_rows(lines: Sequence[str], separator: str | None, first_line: int = 1) -> list[Row]:
    """The first rows. Odd quotes are no error here: they may be a title's, or suit another separator."""
    rows: list[Row] = []
    start = 1 if _SEPARATOR_HINT.fullmatch(lines[0]) else 0
    while start < min(len(lines), TOP_LINES):
        with suppress(InputError):
            for row in split_rows(lines[start:TOP_LINES], separator, "", first_line + start):
                rows.append(row)
                start = row.last_line() + 1 - first_line
            break
        if any(cells := [cell.strip() for cell in lines[start].split(separator)]):
            rows.append(Row(first_line + start, cells))
        start += 1
    return rows


def find_header(rows: list[Row], are_known: KnownHeadings, key_columns: int = 0) -> tuple[Row | None, int]:
    """The header among a table's first rows, if it has one, and the line on which the table starts.

    The header stands above the first complete row of data. It has known headings or, failing that, a word
    over each column of numbers. What stands above it, or has another shape than the data, is a title.
    In the first `key_columns`, the data has names that recur from row to row, as vertices do.
    """
    if not rows:
        return None, 1
    shape = _Shape(rows, key_columns)
    above = list(takewhile(lambda row: not shape.is_data(row, are_known), rows))
    if known := [row for row in above if are_known(row.cells)]:
        header = max(known, key=lambda row: len(row.filled()))
        return header, header.line
    if worded := next(filter(shape.has_words_over_numbers, above), None):
        return worded, worded.line
    titles = list(takewhile(shape.is_title, above))
    first = rows[len(titles)] if len(titles) < len(rows) else rows[0]
    return first if shape.is_pandas_header(first) else None, first.line


def numbers_the_columns(cells: list[str]) -> bool:
    """pandas heads unnamed columns 0, 1 and so on, after a blank over its index."""
    headings = cells if cells[0] else cells[1:]
    return len(headings) > 1 and headings == [str(number) for number in range(len(headings))]


def check_first_point(row: Row, name: str) -> None:
    """In a table of points without a header, a first row 0,1 has two readings."""
    if numbers_the_columns(row.cells):
        raise InputError(
            f"{name}, line {row.line} could be a point, or the numbers that pandas gives to columns. "
            "Put a header such as x,y above it, or in its place."
        )


def heading_words(heading: str) -> list[str]:
    """`FromNodeId`, `from_node_id` and `FROM NODE ID` give the same words."""
    return [word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|[^\W_A-Za-z]+", heading)]


def numeric_columns(rows: list[Row]) -> list[int]:
    """The columns that hold more numbers than words."""
    columns = range(max((len(row.cells) for row in rows), default=0))
    cells = ([row.cell(column) for row in rows] for column in columns)
    return [i for i, own in enumerate(cells) if sum(map(_is_word, own)) < sum(map(looks_numeric, own))]


def _is_word(cell: str) -> bool:
    return any(map(str.isalpha, cell)) and not looks_numeric(cell) and not is_failed_value(cell)


class _Shape:
    """What a table's data looks like, judged by the last few rows, which are past any titles."""

    def __init__(self, rows: list[Row], key_columns: int) -> None:
        self._rows, self._key_columns = rows, key_columns
        self._numeric = numeric_columns(rows[len(rows) // 2 :][-20:])
        self._widths = sorted(len(row.cells) for row in rows[len(rows) // 2 :])

    def is_data(self, row: Row, are_known: KnownHeadings) -> bool:
        """It has a number in every column of numbers, or a name that recurs below."""
        if self._numeric and all(looks_numeric(row.cell(column)) for column in self._numeric):
            return True
        # A vertex may be called "source", so a word over the weights counts for more than recurrence.
        heads_values = any(_is_word(row.cell(i)) for i in self._numeric if i >= self._key_columns)
        if heads_values and are_known(row.cells):
            return False
        keys = set(row.cells[: self._key_columns]) - {""}
        return any(keys.intersection(other.cells[: self._key_columns]) for other in self._below(row))

    def has_words_over_numbers(self, row: Row) -> bool:
        """A column of row numbers, at the left, need not have a heading."""
        headings = [row.cell(column) for column in self._numeric if column > 0 or row.cells[0]]
        width = len(row.filled()) - (row.cells[0] == "#")  # NumPy marks its header as a comment.
        is_too_wide = width > self._widths[0] == self._widths[-1]  # The rows of a triangle have no one width.
        is_wordy = len(row.filled()) > 1 and not any(map(looks_numeric, row.cells))
        return is_wordy and not is_too_wide and any(headings) and all(map(_is_word, headings))

    def is_title(self, row: Row) -> bool:
        values = [row.cell(column) for column in self._numeric]
        has_words = any(map(_is_word, values))
        if looks_numeric(row.filled()[0]) or (any(map(looks_numeric, values)) and not has_words):
            return False
        if len(row.filled()) < 2 or (has_words and not all(values)):
            return True
        return len(row.cells) != self._widths[len(self._widths) // 2]

    def is_pandas_header(self, row: Row) -> bool:
        """0,1 is also a likely first row, so it needs a blank over an index, or no integers under it."""
        below = self._below(row)
        if not below or not numbers_the_columns(row.cells):
            return False
        if not row.cells[0]:
            return all(other.cells[0] for other in below)
        return not any(cell.lstrip("-").isdecimal() for other in below for cell in other.cells[:2])

    def _below(self, row: Row) -> list[Row]:
        return [other for other in self._rows if other.line > row.line and other.cells != row.cells]

"""The lines of edges, which every text format has, as columns of text and then as arrays.

Arrow's CSV reader splits the text, and Arrow's casts read the numbers. A block that Arrow refuses goes to
the reader of small tables, which knows more spellings and names the line at fault.
"""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import takewhile
from typing import Any, SupportsIndex

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray
from pyarrow import csv

from gpucore.io._message import Message
from gpucore.io.graphs._lines import MOST_EDGES, Lines
from gpucore.io.tables._spreadsheet import (
    ESCAPED_FORMULA,
    NUMBER,
    SPREADSHEET_ERROR,
    DecimalMark,
    Numbers,
    Row,
    looks_numeric,
    split_rows,
)
from gpucore.runtime import InputError

_EXACT_IN_FLOAT = 2**53
_LARGEST_INTEGER = 2**63 - 1
_ORDINALS = ("first", "second")
_RARE_BLANKS = "\v\f\u00a0\u2009\u202f\u3000"
_ROUNDED_ID = r"^\d[.,]\d{1,5}E\+1\d$"  # as a spreadsheet saves a long number
_NOT_AN_ERROR = rf'(?!{SPREADSHEET_ERROR}(?![^\s,;|"]))'  # #N/A begins no comment.
COMMENT = re.compile(rf'\s*"?{_NOT_AN_ERROR}[#%]')


@dataclass
class Cells:
    """A row for each edge. The last column of `table` is the row's line in the file."""

    table: pa.Table
    lines: Lines
    numbers: Numbers

    def __len__(self) -> int:
        return len(self.table)

    def columns(self) -> range:
        return range(self.table.num_columns - 1)

    def line(self, row: SupportsIndex) -> int:
        return int(self.table["line"][row].as_py())

    def refuse_any(self, is_wrong: Any, column: int, problem: str) -> None:
        """Raise for the first row that `is_wrong` marks. Its cell replaces the {} in `problem`."""
        if (is_wrong := np.asarray(is_wrong)).any():
            row = int(is_wrong.argmax())
            raise self.lines.error(self.line(row), problem.format(self.table[column][row].as_py()[:40]))

    def is_among(self, column: int, *texts: str) -> NDArray[np.bool_]:
        return np.asarray(pc.is_in(self.table[column], pa.array(texts)))

    def drop_rows_equal_to(self, texts: list[str]) -> None:
        if self.is_among(0, texts[0]).any():
            are_equal = [self.is_among(column, text) for column, text in enumerate(texts)]
            self.table = self.table.filter(~np.all(are_equal, axis=0))

    def distinct(self, column: int) -> set[str]:
        return set(self.table[column].unique().to_pylist())

    def is_empty(self, column: int) -> bool:
        return not _are_filled(self.table[column]).any()

    def is_numeric(self, column: int) -> bool:
        """Whether at least half of the filled cells are numbers, or the errors that formulas leave."""
        numeric = 0
        for chunk in self.table[column].chunks:
            try:
                numeric += len(_as_floats(chunk))
            except pa.ArrowInvalid:
                numeric += pc.match_substring_regex(chunk, f"^({SPREADSHEET_ERROR}|{NUMBER})$").true_count
        return 0 < int(_are_filled(self.table[column]).sum()) <= 2 * numeric

    def has_padded_ids(self, column: int) -> bool:
        suspects = (chunk.filter(_begin_with_zero(chunk)) for chunk in self.table[column].chunks)  # for speed
        matches = pc.match_substring_regex(pa.chunked_array(suspects, pa.string()), r"^0\d+$")
        return bool(pc.any(matches).as_py())

    def ids(self, ends: tuple[int, int], highest: tuple[int, int] | None = None) -> NDArray[np.int64]:
        """The (2, edges) tails and heads: from 1 to `highest`, where a header declares that."""
        ids = np.empty((2, len(self)), np.int64)
        for row, which, end in zip(ids, _ORDINALS, ends, strict=True):
            start = 0
            for part in self._numbers(end, f"{which} vertex", True):
                row[start : start + len(part)] = part
                start += len(part)
        for side, most in enumerate(highest or ()):
            problem = f"vertex {{}} is outside 1 to {most}, the declared range."
            self.refuse_any((ids[side] < 1) | (ids[side] > most), ends[side], problem)
        return ids

    def names(self, ends: tuple[int, int]) -> tuple[NDArray[np.object_], NDArray[np.int32]]:
        """The distinct names as they first appear, and the (2, edges) indices of the ends among them."""
        chunks = pa.chunked_array([chunk for end in ends for chunk in self.table[end].chunks])
        if not pc.all(pc.string_is_ascii(chunks)).as_py():  # An accent may be stored apart from its letter.
            chunks = pc.utf8_normalize(chunks, "NFC")
        encoded = chunks.dictionary_encode().chunks
        names, indices = encoded[-1].dictionary, np.concatenate([chunk.indices for chunk in encoded])
        indices = indices.reshape(2, -1)
        for pattern, problem in (
            ("^$", "is missing"),
            (f"^{SPREADSHEET_ERROR}$", "is a formula's error, {}"),
        ):
            if (is_wrong := np.asarray(pc.match_substring_regex(names, pattern))).any():
                for which, column, side in zip(_ORDINALS, ends, indices, strict=True):
                    self.refuse_any(is_wrong[side], column, f"the {which} vertex {problem}.")
        first_seen = np.full(len(names), indices.size)
        np.minimum.at(first_seen, indices.T.ravel(), np.arange(indices.size))
        order = first_seen.argsort()
        return np.asarray(names.take(order)), order.argsort().astype(np.int32)[indices]

    def weights(self, column: int, are_capacities: bool) -> NDArray[Any]:
        """Integers if all are whole, and otherwise floats."""
        parts = self._numbers(column, "capacity" if are_capacities else "weight", False)
        weights = np.concatenate([np.empty(0, np.int64), *parts])
        if are_capacities:
            self.refuse_any(weights < 0, column, "the capacity {} is negative. Capacities are 0 or more.")
        return weights

    def _numbers(self, column: int, what: str, are_ids: bool) -> Iterator[NDArray[Any]]:
        """An array for each block, made as late as possible so that the next can reuse its memory."""
        chunks = self.table[column].chunks
        are_digits = all(map(_are_digits, chunks))
        if are_ids and not are_digits:
            is_rounded = np.asarray(pc.match_substring_regex(self.table[column], _ROUNDED_ID))
            self.refuse_any(is_rounded, column, "the vertex {} has lost digits. Save the ids as text.")
        parts: Iterable[NDArray[Any] | None] = map(self._cast, chunks)
        if not are_digits and self.numbers.decimal is None:
            # The decimal mark may differ from the one assumed, so it is learned before any cast is kept.
            parts = [*takewhile(lambda part: part is not None, parts)]
            if len(parts) < len(chunks):
                marked = (chunk.filter(pc.match_substring_regex(chunk, "[.,]")) for chunk in chunks)
                self.numbers.learn(cell for chunk in marked for cell in chunk.to_pylist())
                parts = map(self._cast, chunks)
        start = 0
        for chunk, part in zip(chunks, parts, strict=True):
            if part is None or (are_ids and part.dtype.kind == "f"):
                cells = zip(
                    chunk.to_pylist(), self.table["line"][start : start + len(chunk)].to_pylist(), strict=True
                )
                parse = self._parse_id if are_ids else self._parse_weight
                part = _as_integers_if_whole(np.array([parse(cell, line, what) for cell, line in cells]))
            yield part
            start += len(chunk)

    def _cast(self, cells: pa.StringArray) -> NDArray[Any] | None:
        """None unless every cell is plain, and has one reading."""
        with suppress(pa.ArrowInvalid):
            if _are_digits(cells):
                return np.asarray(cells.cast(pa.int64()))
            if self.numbers.decimal == "," or (self.numbers.points_may_group and not self.numbers.decimal):
                if (_characters(cells)[1] == ord(".")).any():
                    return None
                cells = _with_decimal_points(cells) if self.numbers.decimal else cells
            values = _as_floats(cells)
            # NaN fails this test, and so does an integer that has lost digits as a float.
            if np.all((np.abs(values) < _EXACT_IN_FLOAT) | np.isinf(values)):
                return _as_integers_if_whole(values)
        return None

    def _parse_id(self, cell: str, line: int, what: str) -> int:
        vertex = self.numbers.parse(cell, line, what) if looks_numeric(cell.rstrip(",")) or not cell else None
        limit = _LARGEST_INTEGER if isinstance(vertex, int) else _EXACT_IN_FLOAT - 1
        if vertex is None or abs(vertex) > limit or vertex % 1:
            problem = f"the vertex {cell[:40]!r} is not a 64-bit whole number."
            advice = "" if re.match(SPREADSHEET_ERROR, cell) else "If the vertices have names, say so ({})."
            raise self.lines.error(line, Message(problem, advice, names=True))
        return int(vertex)

    def _parse_weight(self, cell: str, line: int, what: str) -> int | float:
        weight = self.numbers.parse(cell, line, what)
        if isinstance(weight, int) and abs(weight) > _LARGEST_INTEGER:
            raise self.lines.error(line, f"{cell} does not fit in 64 bits. For no limit, write inf.")
        return weight


def read_cells(
    lines: Lines,
    blocks: Iterable[tuple[int, str]],
    width: int,
    separator: str | None,
    decimal: DecimalMark | None,
) -> Cells:
    """Split `blocks`, which have no comments left, into `width` columns. Empty rows are left out."""
    columns = pa.schema([(str(column), pa.string()) for column in range(width)])
    schema, tables, count = columns.append(pa.field("line", pa.uint32())), [], 0
    for first_line, text in blocks:
        if cells := _split_with_arrow(text, columns, separator):
            table = pa.table([*cells, np.arange(len(cells[0]), dtype=np.uint32) + first_line], schema=schema)
            if not _are_filled(cells[0]).all():
                table = table.filter(np.any([*map(_are_filled, cells)], axis=0))
        else:
            rows = split_rows(text.split("\n"), separator, lines.name, first_line)
            records = [(*_fitted(row, width, separator, lines), row.line) for row in rows]
            table = (
                pa.table([*zip(*records, strict=True)], schema=schema) if records else schema.empty_table()
            )
        tables.append(table)
        if (count := count + len(table)) > MOST_EDGES:
            raise InputError(f"{lines.name} has more than {MOST_EDGES:,} edges, the most that can be read.")
    return Cells(pa.concat_tables(tables), lines, Numbers(lines.name, separator, decimal))


def without_comments(
    blocks: Iterable[tuple[int, str]], marks: str, after: str = ""
) -> Iterator[tuple[int, str]]:
    """Empties the lines that begin with one of `marks` and then the pattern `after`."""
    comment = re.compile(rf'\n[ \t]*"?{_NOT_AN_ERROR}[{marks}]{after}.*')
    for line, text in blocks:
        yield line, comment.sub("\n", f"\n{text}")[1:] if any(mark in text for mark in marks) else text


def without_remark(row: Row, after: int) -> Row:
    """A cell past the first `after` that begins with # or % starts a remark, to the end of the line."""
    remarks = (column for column, cell in enumerate(row.cells) if column >= after and COMMENT.match(cell))
    return Row(row.line, row.cells[: next(remarks, None)])


def _split_with_arrow(text: str, columns: pa.Schema, separator: str | None) -> list[pa.Array] | None:
    """A cell of each column for each line; or None where Arrow would read the text otherwise than we do."""
    if '"' in text and (separator is None or ' "' in text or text.count('"') % 2):
        return None
    if any(blank in text for blank in _RARE_BLANKS) or ("'" in text and ESCAPED_FORMULA.search(text)):
        return None
    data = f"{text}\n".encode()
    if separator is None:
        cells = _read_csv(data.replace(b"\t", b" "), columns, " ")
        if cells is None or not all(_are_filled(column).all() for column in cells):
            cells = _read_csv(_with_single_blanks(data), columns, " ")
        return cells
    cells = _read_csv(data, columns, separator)
    if cells is None or ('"' in text and len(cells[0]) != data.count(b"\n")):
        return None
    has_blanks = not text.isascii() or any(blank in text for blank in " \t" if blank != separator)
    return [*map(pc.utf8_trim_whitespace, cells)] if has_blanks else cells


def _read_csv(data: Any, columns: pa.Schema, separator: str) -> list[pa.Array] | None:
    try:
        table = csv.read_csv(
            pa.py_buffer(data),
            csv.ReadOptions(column_names=columns.names, use_threads=False, block_size=len(data)),
            csv.ParseOptions(delimiter=separator, ignore_empty_lines=False),
            csv.ConvertOptions(column_types=columns, check_utf8=False),
        )
    except pa.ArrowInvalid:
        return None
    return list(table.columns)


def _are_filled(cells: pa.Array) -> NDArray[np.bool_]:
    return np.asarray(pc.binary_length(cells)) > 0


def _characters(cells: pa.StringArray) -> tuple[NDArray[np.int32], NDArray[np.uint8]]:
    """The cells' bounds in their bytes, and those bytes end to end.

    Arrow's text functions take a cell at a time. On cells this short, NumPy is several times as fast.
    """
    if len(cells) == 0:
        return np.zeros(1, np.int32), np.empty(0, np.uint8)
    _, offsets, data = cells.buffers()
    bounds = np.frombuffer(offsets, np.int32, len(cells) + 1, 4 * cells.offset)
    return bounds - bounds[0], np.frombuffer(data or b"", np.uint8)[bounds[0] : bounds[-1]]


def _are_digits(cells: pa.StringArray) -> bool:
    """Whether every cell is filled, and with digits alone."""
    bounds, text = _characters(cells)
    has_others = text.min(initial=ord("0")) < ord("0") or text.max(initial=0) > ord("9")
    return not has_others and bool((bounds[1:] > bounds[:-1]).all())


def _begin_with_zero(cells: pa.StringArray) -> NDArray[np.bool_]:
    """An empty cell may be marked too."""
    bounds, text = _characters(cells)
    return np.asarray(np.append(text, np.uint8(0)).take(bounds[:-1]) == ord("0"))


def _with_decimal_points(cells: pa.StringArray) -> pa.StringArray:
    bounds, text = _characters(cells)
    replaced = text.tobytes().replace(b",", b".")
    return pa.StringArray.from_buffers(len(cells), pa.py_buffer(bounds), pa.py_buffer(replaced))


def _with_single_blanks(data: bytes) -> NDArray[np.uint8]:
    """Arrow takes one character as the separator, so runs of blanks shrink, and go from a line's ends."""
    text = np.frombuffer(data.replace(b"\t", b" "), np.uint8)
    blank, line_end = ord(" "), ord("\n")
    if (is_leading := (text == blank) & (np.roll(text, 1) <= blank)).any():
        text = text[~is_leading]
    if (is_trailing := (text == blank) & (np.roll(text, -1) == line_end)).any():
        text = text[~is_trailing]
    return text


def _fitted(row: Row, width: int, separator: str | None, lines: Lines) -> list[str]:
    """Exactly `width` cells. Spreadsheets may add empty cells to a row's end, or leave them out."""
    cells = row.cells if len(row.cells) <= width else without_remark(row, width).cells
    if any(cells[width:]) or (len(cells) < width and separator is None):
        found = (separator or " ").join(cells)[:60]
        raise lines.error(row.line, f"expected {width} fields, and {found!r} has {len(cells)}.")
    return cells[:width] + [""] * (width - len(cells))


def _as_floats(cells: pa.StringArray) -> NDArray[np.float64]:
    cells[:100].cast(pa.float64())  # Arrow is slow on each cell that fails, so a few are tried first.
    return np.asarray(cells.cast(pa.float64()))


def _as_integers_if_whole(values: NDArray[Any]) -> NDArray[Any]:
    is_whole = values.dtype.kind == "f" and np.all(
        (np.abs(values) < _EXACT_IN_FLOAT) & (values == np.rint(values))
    )
    return values.astype(np.int64) if is_whole else values

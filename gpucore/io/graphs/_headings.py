"""Works out, from an edge list's first rows, where the edges begin and what each column holds."""

import re
from typing import NamedTuple

from gpucore.io._message import Message
from gpucore.io.graphs._lines import Lines
from gpucore.io.graphs._options import Options
from gpucore.io.tables._spreadsheet import Row, looks_numeric

_TAIL_WORDS = {"source", "src", "from", "tail", "left", "origin", "start", "row"}
_HEAD_WORDS = {"target", "dst", "dest", "destination", "to", "head", "right", "sink", "end", "column", "col"}
_CAPACITY_WORDS = {"capacity", "capacities", "cap"}
_WEIGHT_WORDS = {"weight", "weights", "w", "cost", "costs", "length", "distance", "value", "score"}
_NOT_WEIGHT_WORDS = {"time", "timestamp", "unixts", "date", "year", "id", "key", "type", "label", "sign"}
_FILLER_WORDS = {"node", "vertex", "id", "name", "index"}
# Likely as a heading, and unlikely as the name of a vertex.
_KIND_WORDS = _FILLER_WORDS | {
    *("worker", "job", "task", "user", "item", "person", "project", "student", "school", "applicant"),
    *("employee", "machine", "agent", "author", "paper", "parent", "child", "first", "second"),
}
_MOST_TITLE_ROWS = 20
_PANDAS_HEADINGS = (["0", "1"], ["0", "1", "2"])  # what it calls columns that were given no names
_NO_MATRICES = "list a row for each pair, headed source,target,weight."


class Headings(NamedTuple):
    """`cells` are the columns' names, if there are any. `first` is the first edge's place in the sample."""

    cells: list[str]
    first: int


def find_headings(lines: Lines, rows: list[Row], comment: list[str], header: bool | None) -> Headings:
    """Pass over any title and header. `comment` is the last comment's words, where SNAP names the columns."""
    first = _count_titles(rows)
    if header is not False and _heads_a_matrix(rows[first].cells, rows[first + 1 :]):
        raise lines.error(
            rows[first].line, f"this looks like a matrix. To make it an edge list, {_NO_MATRICES}"
        )
    if header is None:
        header = _is_header(lines, rows[first], rows[first + 1 :])
    if header:
        return Headings(rows[first].cells, first + 1)
    if first > 0:
        lines.note(rows[0].line, f"{_quoted(rows[0])} is not an edge, and is taken for a title.")
    names_columns = len(comment) == len(rows[first].cells) and _named_ends(comment) is not None
    return Headings(comment if names_columns else [], first)


def choose_ends(headings: list[str], rows: list[Row]) -> tuple[int, int]:
    """The columns named as tail and head, or else the first two that may hold vertices."""
    if (named := _named_ends(headings)) is not None:
        return named
    used = _columns_in_use(headings, rows)
    plain = [column for column in used if not _describes_the_edge(_cell(headings, column))]
    first, second, *_ = next(columns for columns in (plain, used, [0, 1]) if len(columns) > 1)
    return first, second


def mention_guessed_ends(lines: Lines, headings: list[str], rows: list[Row], ends: tuple[int, int]) -> None:
    """Say which columns are the ends wherever others could be, as in a matrix, which has none."""
    used = _columns_in_use(headings, rows)
    if headings:
        unexplained = [column for column in used if not _is_attribute(_cell(headings, column))]
        in_doubt = _named_ends(headings) is None and len(unexplained) > 2
    else:
        is_square = len(used) == len(rows) == 3 and all(map(looks_numeric, rows[0].filled()))
        in_doubt = len(used) > 3 or is_square
    if in_doubt:
        taken = " and ".join(repr(_cell(headings, column) or column + 1) for column in ends)
        lines.note(
            rows[0].line,
            f"each row is read as an edge between the columns {taken}. For a matrix, {_NO_MATRICES}",
        )


def mention_numbered_header(lines: Lines, row: Row) -> None:
    if row.cells in _PANDAS_HEADINGS:
        _mention_header(lines, row, "If it numbers the columns, as pandas does, say so ({}).")


def choose_weight(
    lines: Lines, headings: list[str], rows: list[Row], ends: tuple[int, int], options: Options
) -> int | None:
    """The column that the caller asks for, or that is named as a weight, or else the next after the ends."""
    if not isinstance(options.weights, bool):
        return _find_column(lines, headings, rows, ends, options.weights)
    if not options.weights:
        return None
    others = [column for column in _columns_in_use(headings, rows) if column not in ends]
    numeric = [column for column in others if any(_may_be_weight(_cell(row.cells, column)) for row in rows)]
    if not headings:
        return others[0] if numeric and numeric[0] == others[0] else None
    numeric = [column for column in numeric if _cell(headings, column)]
    words = {column: set(_words(_cell(headings, column))) for column in others}
    preferred = (_CAPACITY_WORDS, _WEIGHT_WORDS) if options.capacities else (_WEIGHT_WORDS, _CAPACITY_WORDS)
    choices = [[column for column in others if words[column] & wanted] for wanted in preferred]
    choices.append([column for column in numeric if not words[column] & _NOT_WEIGHT_WORDS])
    found = next(filter(None, choices), [])
    if len(found) > 1:
        listed = " or ".join(repr(headings[column]) for column in found)
        doubt = Message(f"the weights could be {listed}.", "Choose one, or none ({}).", weights=...)
        raise lines.error(rows[0].line - 1, doubt)
    if not found and numeric:
        guess = f"{headings[numeric[0]]!r} is not read as weights."
        lines.note(rows[0].line, Message(guess, "If it holds them, say so ({}).", weights=...))
    return found[0] if found else None


def _describes_the_edge(heading: str) -> bool:
    words = _words(heading)
    is_measure = not (_CAPACITY_WORDS | _WEIGHT_WORDS).isdisjoint(words) and words != ["w"]  # as in "v,w"
    return is_measure or words in (["id"], ["index"], ["edge"], ["edge", "id"])


def _is_attribute(heading: str) -> bool:
    words = set(_words(heading))
    return bool(words & (_CAPACITY_WORDS | _WEIGHT_WORDS)) or words <= _NOT_WEIGHT_WORDS | {"index", "edge"}


def _heads_a_matrix(cells: list[str], later: list[Row]) -> bool:
    """An empty corner, with labels beside and below it that are not a data frame's, around numbers."""
    corner, *headings = cells
    labels = [row.cells[0] for row in later]
    if (
        corner
        or not labels
        or not all(labels)
        or _named_ends(headings)
        or any(map(_describes_the_edge, headings))
    ):
        return False
    if not all(_may_be_weight(cell) for row in later for cell in row.cells[1:] if cell):
        return False
    are_numbered = (
        len(headings) > 2 and all(map(looks_numeric, headings)) and headings not in _PANDAS_HEADINGS
    )
    return are_numbered or not any(map(looks_numeric, labels))


def _may_be_weight(cell: str) -> bool:
    return looks_numeric(cell) or cell.lower() == "nan"


def _find_column(
    lines: Lines, headings: list[str], rows: list[Row], ends: tuple[int, int], wanted: int | str
) -> int:
    folded = [heading.casefold() for heading in headings]
    width = max(len(headings), len(rows[0].cells))
    column = wanted - 1 if isinstance(wanted, int) else [*folded, wanted.casefold()].index(wanted.casefold())
    if column in ends or not 0 <= column < (width if isinstance(wanted, int) else len(headings)):
        there = ", ".join(headings) or f"1 to {width}, without names"
        raise lines.error(
            rows[0].line, f"there is no column {wanted!r} for weights. The columns are {there}."
        )
    return column


def _count_titles(rows: list[Row]) -> int:
    """Rows above a header that names the ends, or wordy rows of another shape than the table's."""
    usual_width = len(rows[len(rows) // 2].cells)
    titles = 0
    for place, row in enumerate(rows[: min(_MOST_TITLE_ROWS, len(rows) - 1)]):
        if looks_numeric(row.filled()[0]) or _recurs(row, rows[place + 1 :]):
            break
        is_wordy = not any(map(looks_numeric, row.cells))
        if is_wordy and len(row.cells) == usual_width and _named_ends(row.cells):
            return place
        if titles == place and (len(row.filled()) < 2 or len(row.cells) != usual_width):
            titles += 1
    return titles


def _is_header(lines: Lines, row: Row, later: list[Row]) -> bool:
    if not row.cells[0] and row.cells[1:] in _PANDAS_HEADINGS and later and later[0].cells[0]:
        return True
    below = later[0].cells if later else []
    names_ends, recurs = _named_ends(row.cells) is not None, _recurs(row, later)
    if any(map(_may_be_weight, row.cells)):  # A weight, unless it is a heading such as a year.
        return names_ends and not recurs and sum(map(looks_numeric, below[:2])) == 2
    heads_numbers = any(cell and looks_numeric(under) for cell, under in zip(row.cells, below, strict=False))
    if recurs:  # Vertices may be called source and sink, too.
        return names_ends and len(row.cells) > 2 and heads_numbers
    if names_ends or heads_numbers:
        return True
    if all(map(_names_a_kind, row.filled()[:2])) and not any(map(_names_a_kind, below[:2])):
        return True
    _mention_header(lines, row, "If it names the columns, say so ({}).")
    return False


def _mention_header(lines: Lines, row: Row, advice: str) -> None:
    lines.note(row.line, Message(f"{_quoted(row)} is read as an edge.", advice, header=True))


def _quoted(row: Row) -> str:
    return repr(" ".join(row.filled())[:60])


def _names_a_kind(cell: str) -> bool:
    return cell.casefold() in _KIND_WORDS or not _FILLER_WORDS.isdisjoint(_words(cell))


def _recurs(row: Row, later: list[Row]) -> bool:
    """Whether a cell that stands where a vertex would is a vertex further down."""
    ends = set(row.cells[:2]) - {""}
    return any(ends.intersection(other.cells[:2]) and other.cells != row.cells for other in later)


def _named_ends(headings: list[str]) -> tuple[int, int] | None:
    roles = [set(_words(heading)) - _FILLER_WORDS for heading in headings]
    tails = [column for column, words in enumerate(roles) if words and words <= _TAIL_WORDS]
    heads = [column for column, words in enumerate(roles) if words and words <= _HEAD_WORDS]
    if tails and heads:
        return tails[0], heads[0]
    folded = [heading.casefold() for heading in headings]
    for pair in (("u", "v"), ("node1", "node2"), ("node_1", "node_2"), ("id1", "id2"), ("id_1", "id_2")):
        if set(pair) <= set(folded):
            return folded.index(pair[0]), folded.index(pair[1])
    return None


def _words(heading: str) -> list[str]:
    """`FromNodeId`, `from_node_id` and `FROM NODE ID` give the same words."""
    return [word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|[^\W_A-Za-z]+", heading)]


def _columns_in_use(headings: list[str], rows: list[Row]) -> list[int]:
    """A column without a heading is a margin or a data frame's index, unless few have one."""
    if len(headed := [column for column, heading in enumerate(headings) if heading]) > 1:
        return headed
    return [column for column in range(len(rows[0].cells)) if any(_cell(row.cells, column) for row in rows)]


def _cell(cells: list[str], column: int) -> str:
    return cells[column] if column < len(cells) else ""

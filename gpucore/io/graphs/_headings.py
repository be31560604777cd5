"""What each column of an edge list holds, by its heading or else by its place."""

from gpucore.io._message import Message
from gpucore.io.graphs._cells import Cells
from gpucore.io.graphs._graph_file import Options
from gpucore.io.graphs._lines import Lines
from gpucore.io.tables._header import heading_words, numbers_the_columns
from gpucore.io.tables._spreadsheet import Row, looks_numeric

_TAIL_WORDS = {"source", "src", "from", "tail", "left", "origin", "start", "row"}
_HEAD_WORDS = {"target", "dst", "dest", "destination", "to", "head", "right", "sink", "end", "column", "col"}
_END_PAIRS = (("u", "v"), ("node1", "node2"), ("node_1", "node_2"), ("id1", "id2"), ("id_1", "id_2"))
_CAPACITY_WORDS = {"capacity", "capacities", "cap"}
_WEIGHT_WORDS = {"weight", "weights", "w", "cost", "costs", "length", "distance", "value", "score"}
_NOT_WEIGHT_WORDS = {"time", "timestamp", "unixts", "date", "year", "id", "key", "type", "label", "sign"}
_FILLER_WORDS = {"node", "vertex", "id", "name", "index"}
# Likely as a heading, and unlikely as the name of a vertex.
_KIND_WORDS = {
    *("worker", "job", "task", "user", "item", "person", "project", "student", "school", "applicant"),
    *("employee", "machine", "agent", "author", "paper", "parent", "child", "first", "second"),
}
_LIST_PAIRS = "For a matrix, list a row for each pair, headed source,target,weight."


def are_known(headings: list[str]) -> bool:
    """Whether the headings name a tail and a head, or two kinds of thing, such as worker and job."""
    kinds = [
        heading.casefold() in _KIND_WORDS or not _FILLER_WORDS.isdisjoint(heading_words(heading))
        for heading in filter(None, headings)
    ]
    has_number = any(character.isdigit() for character in "".join(headings[:2]))  # as vertices have: node 7
    return _named_ends(headings) is not None or (kinds[:2] == [True, True] and not has_number)


def choose_ends(headings: list[str], rows: list[Row]) -> tuple[int, int]:
    """The columns named as tail and head, or else the first two that may hold vertices."""
    used = [column for column, heading in enumerate(headings) if heading]
    if len(used) < 2:
        used = [column for column in range(len(rows[0].cells)) if any(row.cell(column) for row in rows)]
    plain = [column for column in used if not _describes_the_edge(Row(0, headings).cell(column))]
    first, second, *_ = next(columns for columns in (plain, used, [0, 1]) if len(columns) > 1)
    return _named_ends(headings) or (first, second)


def choose_weight(cells: Cells, header: Row, ends: tuple[int, int], options: Options) -> int | None:
    """The column that the caller asks for, or that is named as a weight, or else the next after the ends."""
    columns, headings = cells.columns(), header.cells
    others = [column for column in columns if column not in ends]
    if not isinstance(options.weights, bool):
        by_choice = {header.cell(column).casefold(): column for column in reversed(others)}
        choice = options.weights
        chosen = by_choice.get(choice.casefold()) if isinstance(choice, str) else choice - 1
        if chosen not in others:
            there = ", ".join(headings) or f"1 to {len(columns)}, without names"
            raise cells.lines.error(
                header.line, f"there is no column {choice!r} for weights. The columns are {there}."
            )
        return chosen
    if not options.weights:
        return None
    if not headings:
        third = next((column for column in others if not cells.is_empty(column)), None)
        return third if third is not None and cells.is_numeric(third) else None
    headed = [column for column in others if header.cell(column) and not _numbers_the_rows(headings[column])]
    words = {column: set(heading_words(headings[column])) for column in headed}
    preferred = (_CAPACITY_WORDS, _WEIGHT_WORDS) if options.capacities else (_WEIGHT_WORDS, _CAPACITY_WORDS)
    first_choice, second_choice = (
        [column for column in words if words[column] & wanted] for wanted in preferred
    )
    numeric = [] if first_choice or second_choice else [*filter(cells.is_numeric, words)]
    found = first_choice or second_choice or [i for i in numeric if not words[i] & _NOT_WEIGHT_WORDS]
    if len(found) > 1:
        doubt = f"the weights could be {' or '.join(repr(headings[column]) for column in found)}."
        raise cells.lines.error(header.line, Message(doubt, "Choose one, or none ({}).", weights=...))
    if not found and numeric:
        guess = f"{headings[numeric[0]]!r} is not read as weights."
        cells.lines.note(header.line, Message(guess, "If it holds them, say so ({}).", weights=...))
    return found[0] if found else None


def check_for_matrix(lines: Lines, header: Row, rows: list[Row], ends: tuple[int, int]) -> None:
    """Refuse a table that is laid out as a matrix, and mention the ends chosen in one that could be."""
    if _named_ends(header.cells):
        return
    labels = (header if header.cells else rows[0]).cells
    if _has_labelled_sides(labels, rows if header.cells else rows[1:]) or (
        not header.cells and _is_bare_matrix(rows)
    ):
        advice = "If each row is an edge, and there is no header, say so ({})."
        raise lines.error(
            header.line, Message(f"this looks like a matrix. {_LIST_PAIRS}", advice, header=False)
        )
    attributes = _CAPACITY_WORDS | _WEIGHT_WORDS | _NOT_WEIGHT_WORDS | {"index", "edge"}
    unexplained = [heading for heading in header.filled() if attributes.isdisjoint(heading_words(heading))]
    if len(unexplained) > 2 and _is_headed_matrix(header.cells, rows):
        advice = "If each row is an edge, head its ends source and target."
        raise lines.error(header.line, f"this looks like a matrix. {_LIST_PAIRS} {advice}")
    first = rows[0].filled()
    is_square = len(first) == len(rows) == 3 and all(map(looks_numeric, first))
    if len(unexplained) > 2 or (not header.cells and (len(first) > 3 or is_square)):
        taken = " and ".join(repr(header.cell(column) or column + 1) for column in ends)
        lines.note(rows[0].line, f"each row is read as an edge between the columns {taken}. {_LIST_PAIRS}")


def _has_labelled_sides(top: list[str], rows: list[Row]) -> bool:
    """An empty corner, with labels beside and below it that are not a data frame's, around numbers."""
    corner, *headings = top
    labels = [row.cells[0] for row in rows]
    if corner or not labels or not all(labels) or any(map(_describes_the_edge, headings)):
        return False
    if not all(looks_numeric(cell) for row in rows for cell in row.cells[1:] if cell):
        return False
    are_numbered = len(headings) > 2 and all(map(looks_numeric, headings))
    is_data_frame = len(headings) <= 3 and numbers_the_columns(top)
    return (are_numbered and not is_data_frame) or not any(map(looks_numeric, labels))


def _is_headed_matrix(headings: list[str], rows: list[Row]) -> bool:
    """A square of numbers under its vertices' names, or names down the side over numbers alone."""
    has_labels = not any(looks_numeric(row.cells[0]) for row in rows)
    if not all(looks_numeric(cell) for row in rows for cell in row.cells[has_labels:] if cell):
        return False
    if has_labels:  # In a list, a name would come again with another partner.
        return len({row.cells[0] for row in rows}) == len(rows)
    return len(headings) == len(rows) and _is_bare_matrix(rows)


def _is_bare_matrix(rows: list[Row]) -> bool:
    """More numbers a row than an edge with a weight and a time has, or a square that few lists would make."""
    has_labels = not any(looks_numeric(row.cells[0]) for row in rows)
    values = [row.cells[has_labels:] for row in rows]
    if not all(looks_numeric(cell) for row in values for cell in row):
        return False
    width = len(values[0])
    if width == len(rows) == 3 and not has_labels:
        return all(row.cell(index) in ("0", "0.0") for index, row in enumerate(rows))
    is_named_once = has_labels and len({row.cells[0] for row in rows}) == len(rows) > 1
    return width > 4 - 2 * is_named_once or width == len(rows) > 2


def _describes_the_edge(heading: str) -> bool:
    words = heading_words(heading)
    is_measure = not (_CAPACITY_WORDS | _WEIGHT_WORDS).isdisjoint(words) and words != ["w"]  # as in "v,w"
    return is_measure or _numbers_the_rows(heading) or words in (["id"], ["edge"], ["edge", "id"])


def _numbers_the_rows(heading: str) -> bool:
    """As pandas heads an index that was reset, or that was saved and read again."""
    return heading.casefold() == "index" or heading.startswith("Unnamed: 0")


def _named_ends(headings: list[str]) -> tuple[int, int] | None:
    roles = [set(heading_words(heading)) - _FILLER_WORDS for heading in headings]
    tails = [column for column, words in enumerate(roles) if words and words <= _TAIL_WORDS]
    heads = [column for column, words in enumerate(roles) if words and words <= _HEAD_WORDS]
    if tails and heads:
        return tails[0], heads[0]
    folded = [heading.casefold() for heading in headings]
    pairs = (
        (folded.index(tail), folded.index(head)) for tail, head in _END_PAIRS if {tail, head} <= {*folded}
    )
    return next(pairs, None)

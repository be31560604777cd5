"""Lists with an edge a line: SNAP's, KONECT's, NetworkX's, and those saved from spreadsheets.

The first rows give the separator, the header and the ends. All else is decided on the whole table.
"""

import re
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gpucore.io._message import Message
from gpucore.io.graphs._cells import COMMENT, Cells, read_cells, without_comments, without_remark
from gpucore.io.graphs._graph_file import GraphFile, GraphFormat, Options, close_gaps
from gpucore.io.graphs._headings import are_known, check_for_matrix, choose_ends, choose_weight
from gpucore.io.graphs._lines import Lines
from gpucore.io.tables._header import TOP_LINES, find_header, find_separator, numbers_the_columns, top_rows
from gpucore.io.tables._spreadsheet import Row, looks_numeric
from gpucore.runtime import InputError

_FEW_VERTICES = 10  # Among so few, an unsorted list may well begin with 0,1 by chance.
_KONECT_KIND = re.compile(r"%\s*(bip|sym|asym)\b")
_KONECT_SIZES = re.compile(r"%\s*(\d+\s+\d+(\s+\d+)?)")
_SNAP_SIZES = re.compile(r"#\s*Nodes:\s*\d+\s+Edges:\s*(\d{1,30})\b", re.IGNORECASE)
_SNAP_UNDIRECTED = re.compile(r"#\s*Undirected\b", re.IGNORECASE)
_NETWORKX_DATA = re.compile(r"\{.*\} *$", re.MULTILINE)
_NETWORKX_WEIGHT = re.compile(r"'(?:weight|capacity)': (?:np\.\w+\()?([^,})]+)")


@dataclass
class _Preamble:
    """What the comments at the top say."""

    konect_kind: str | None = None
    directed: bool = True
    sizes_line: int = 0
    edge_count: int | None = None
    side_counts: tuple[int, int] | None = None
    last_comment: tuple[int, str] = (0, "")


class _Top(NamedTuple):
    """The first rows. `header` has no cells if the columns have no names."""

    separator: str | None
    header: Row
    rows: list[Row]
    has_header_row: bool  # as opposed to headings in a comment


def read_edge_list(lines: Lines, options: Options) -> GraphFile:
    preamble = _read_preamble(lines)
    plain = _plain_weights if "".join(lines.peek(1)).rstrip().endswith("}") else str
    sample = ["" if COMMENT.match(line) else plain(line) for line in lines.peek(TOP_LINES)] or [""]
    separator, header, rows, _ = top = _read_top(lines, sample, preamble, options)
    ends = choose_ends(header.cells, rows)
    width = max(len(header.cells or rows[0].cells), max(ends) + 1)
    # The first edge decides, so that a slip further down is an error and not a new vertex.
    has_names = not preamble.side_counts and (options.names or _has_name(rows[0], ends))

    # A name may begin with #, so among names a comment needs a blank after its mark.
    raw_blocks = ((line, plain(text)) for line, text in lines.blocks())
    blocks = without_comments(raw_blocks, "#%", r"+(?!\S)" if has_names else "")
    cells = read_cells(lines, blocks, width, separator, options.decimal)
    # Lists that were joined repeat their header. Under pandas' 0,1 a row 0,1 is an edge.
    if top.has_header_row and not all(map(looks_numeric, header.cells)):
        cells.drop_rows_equal_to(header.cells)
    if not cells:
        raise InputError(f"{lines.name} has a header, but no edges.")
    if not preamble.konect_kind:  # KONECT fixes what its columns hold.
        if has_names and (chosen := _choose_among_names(cells, top, ends)) != ends:
            ends, has_names = chosen, options.names or _has_name(rows[0], chosen)
        if isinstance(options.weights, bool) and options.header is not False:
            check_for_matrix(lines, header, rows, ends)
        # Ids such as the postcode 02134 are names, since as numbers they would lose their zeros.
        has_names = has_names or any(map(cells.has_padded_ids, ends))

    weight = choose_weight(cells, header, ends, options)
    graph = _number_vertices(cells, ends, preamble, has_names)
    if weight is not None:
        graph = replace(graph, weights=cells.weights(weight, options.capacities))
    if options.header is None:
        _check_numbered_columns(graph, cells, top)
    if has_names:
        _mention_odd_names(cells, graph, rows, ends)
        _check_last_comment(lines, graph, preamble, top)
    if has_names and options.header is None and (row := _doubtful_first_row(graph, top, ends)):
        doubt = f"{_quoted(row)} could be a header or an edge."
        raise lines.error(row.line, Message(doubt, "Say whether it names the columns ({}).", header=...))
    _check_edge_count(lines, preamble, len(cells))
    return _with_marked_directions(graph, cells, {*ends, weight})


def _read_preamble(lines: Lines) -> _Preamble:
    found = _Preamble()
    for place, (number, comment) in enumerate(lines.take_while(COMMENT.match)):
        found.last_comment = number, comment
        if place == 0 and (kind := _KONECT_KIND.match(comment)):
            found.konect_kind, found.directed = kind[1], kind[1] == "asym"
        elif place == 1 and found.konect_kind and (sizes := _KONECT_SIZES.fullmatch(comment)):
            cells = sizes[1].split()
            edges, *sides = lines.parse_counts(number, cells, len(cells), "% EDGES LEFT RIGHT")
            lines.check_claim(number, sum(sides) if found.konect_kind == "bip" else max(sides), edges)
            found.sizes_line, found.edge_count, found.side_counts = number, edges, (sides[0], sides[-1])
        elif not found.konect_kind and (sizes := _SNAP_SIZES.match(comment)):
            lines.check_claim(number, 0, int(sizes[1]))
            found.sizes_line, found.edge_count = number, int(sizes[1])
        elif _SNAP_UNDIRECTED.match(comment):
            found.directed = False
    return found


def _read_top(lines: Lines, sample: list[str], preamble: _Preamble, options: Options) -> _Top:
    """Also moves `lines` on to the first edge."""
    separator = find_separator(sample, are_known)
    if not (rows := top_rows(sample, separator, lines.number)):
        raise InputError(f"{lines.name} lists no edges. An edge list has two vertices on each line.")
    if separator is None or (separator == "\t" and looks_numeric(rows[0].cells[0])):
        rows = [without_remark(row, 2) for row in rows]
    if _has_unheaded_row_names(rows, sample[rows[-1].line - lines.number]):
        rows[0] = Row(rows[0].line, ["", *rows[0].cells])
    header, start = find_header(rows, are_known, key_columns=2)
    if start > rows[0].line and header is None:
        lines.note(rows[0].line, f"{_quoted(rows[0])} is not an edge, and is taken for a title.")
    rows = [row for row in rows if row.line >= start]
    if options.header or (header and options.header is None):
        header = rows.pop(0)
        lines.skip(header.last_line() + 1 - lines.number)
        return _Top(
            separator, header, rows or [header], True
        )  # Rows such as #a,#b were left out as comments.
    lines.skip(start - lines.number)
    first = rows[0]
    if len(first.cells) < 2:
        raise lines.error(first.line, f"an edge needs two vertices, and {first.cells[0][:40]!r} is one.")
    # SNAP names the columns in its last comment.
    comment = [cell.strip() for cell in preamble.last_comment[1].lstrip('"#% ').split(separator)]
    headings = comment if len(comment) == len(first.cells) and are_known(comment) else []
    if separator == "\t" and all(looks_numeric(cell) and " " not in cell for cell in first.cells):
        separator = None  # Lists of numbers mix tabs and spaces.
    return _Top(separator, Row(first.line, headings), rows, False)


def _has_unheaded_row_names(rows: list[Row], last_line: str) -> bool:
    """R's write.table puts a quoted name before each row, and no heading over those."""
    first, *others = rows
    is_one_short = {len(row.cells) for row in others} == {len(first.cells) + 1}
    is_header = len(first.cells) > 1 and not any(map(looks_numeric, first.cells))
    return is_one_short and is_header and re.match(r'"\d+"', last_line) is not None


def _check_numbered_columns(graph: GraphFile, cells: Cells, top: _Top) -> None:
    """A first row 0,1 is what pandas puts over unnamed columns, and also how many a graph begins.

    It counts as an edge only where the rest of the list bears that out.
    """
    if top.has_header_row or top.separator not in (",", ";") or not numbers_the_columns(top.rows[0].cells):
        return
    first, *others = top.rows
    has_fractions = len(others) > 1 and all("." in row.cell(2) for row in others)
    if others and (has_fractions or not _begins_with_first_edge(graph)):
        doubt = f"{_quoted(first)} could be an edge, or the numbers that pandas gives to columns."
        raise cells.lines.error(
            first.line, Message(doubt, "Say whether it names the columns ({}).", header=...)
        )
    advice = "If it numbers the columns, as pandas does, say so ({})."
    cells.lines.note(first.line, Message(f"{_quoted(first)} is read as an edge.", advice, header=True))


def _begins_with_first_edge(graph: GraphFile) -> bool:
    """Whether the others need the edge 0,1: they lack it, count from 0, and have an order that it begins."""
    if graph.ids.dtype == object:
        return False
    ends = graph.ids[np.stack([graph.tails, graph.heads], axis=1)]
    if (ends[1:] == (0, 1)).all(axis=1).any():
        return False
    is_path = (ends == np.arange(len(ends))[:, None] + (0, 1)).all()
    is_sorted = any((np.diff(key) >= 0).all() for key in (*ends.T, ends.min(axis=1), ends.max(axis=1)))
    are_numbered_in_turn = np.diff(np.maximum.accumulate(ends.ravel())).max() <= 1
    is_in_order = is_sorted or are_numbered_in_turn or ends.max() < _FEW_VERTICES
    return bool(is_path or (is_in_order and (ends[1:] == 0).any()))


def _choose_among_names(cells: Cells, top: _Top, ends: tuple[int, int]) -> tuple[int, int]:
    """Of three columns of names, the middle one may be a kind of edge, as in "aspirin inhibits COX1"."""
    if ends != (0, 1) or len(cells.columns()) < 3 or are_known(top.header.cells) or cells.is_numeric(1):
        return ends
    first, middle, last = map(cells.distinct, range(3))
    if cells.is_numeric(2):  # Those are weights, unless the vertices are numbers too.
        is_kind = cells.is_numeric(0) and len(middle) == 1 < len(cells)
        return (0, 2) if is_kind and first & last else ends
    if first & middle or cells.is_empty(2):
        return ends
    if first & last:
        return 0, 2
    if len(middle) < len(last):
        problem = "the edges could lead to the second column or, if that is their kind, to the third."
        raise cells.lines.error(top.rows[0].line, f"{problem} Head the ends' columns source and target.")
    return ends


def _plain_weights(text: str) -> str:
    """NetworkX's lines, `1 2 {'weight': 3}`, as `1 2 3`. There an edge without a weight weighs 1."""

    def weight_in(data: re.Match[str]) -> str:
        weight = _NETWORKX_WEIGHT.search(data[0])
        return weight[1] if weight else "1"

    return _NETWORKX_DATA.sub(weight_in, text)


def _number_vertices(cells: Cells, ends: tuple[int, int], preamble: _Preamble, has_names: bool) -> GraphFile:
    def number(ids: NDArray[np.int64], declared: int | None) -> tuple[NDArray[Any], NDArray[np.int32]]:
        """Declared vertices all count, even those without an edge."""
        return close_gaps(ids) if declared is None else (np.arange(1, declared + 1), ids.astype(np.int32) - 1)

    counts, left_count = preamble.side_counts, None
    if has_names:
        ids, (tails, heads) = cells.names(ends)
    elif preamble.konect_kind == "bip":
        (left_ids, tails), (right_ids, heads) = map(number, cells.ids(ends, counts), counts or (None, None))
        ids, left_count = np.concatenate([left_ids, right_ids]), len(left_ids)
        heads += left_count
    else:
        ids, indices = number(cells.ids(ends, counts).ravel(), max(counts) if counts else None)
        tails, heads = indices.reshape(2, -1)
    kind: GraphFormat = "KONECT" if preamble.konect_kind else "edge list"
    return GraphFile(
        cells.lines.name, kind, tails, heads, None, ids, preamble.directed, left_count=left_count
    )


def _with_marked_directions(graph: GraphFile, cells: Cells, taken: set[int | None]) -> GraphFile:
    """Gephi's tables have a column that calls each edge Directed or Undirected."""
    for column in set(cells.columns()) - taken:
        marked = cells.is_among(column, "Undirected", "undirected", "UNDIRECTED")
        if marked.all():
            return replace(graph, directed=False)
        if marked.any():
            cells.lines.note(
                cells.line(marked.argmax()), "only some edges are marked undirected, and go both ways."
            )
            return replace(graph, directed=True, undirected_edges=marked)
    return graph


def _doubtful_first_row(graph: GraphFile, top: _Top, ends: tuple[int, int]) -> Row | None:
    """Among names, only the whole table shows whether a first row of words is an edge: its names recur."""
    if top.has_header_row:
        recurs = graph.weights is None and any((graph.ids == top.header.cell(end)).any() for end in ends)
        return top.header if recurs else None
    first, *others = top.rows
    # Names are numbered as they first appear, so those of the first edge are 0 and 1.
    if (
        top.header.cells
        or not others
        or min(graph.tails[1:].min(initial=2), graph.heads[1:].min(initial=2)) < 2
    ):
        return None
    is_like_next = any(_pattern(first.cell(end)) == _pattern(others[0].cell(end)) for end in ends)
    return (
        first
        if are_known(first.cells) or not (is_like_next or any(map(looks_numeric, first.cells)))
        else None
    )


def _check_last_comment(lines: Lines, graph: GraphFile, preamble: _Preamble, top: _Top) -> None:
    """Among names, `#tag` is a vertex, and the first edge may begin with one."""
    line, comment = preamble.last_comment
    cells = [cell.strip('" ') for cell in comment.split(top.separator)]
    fits = not top.header.cells and len(cells) == len(top.rows[0].cells) and re.match(r"[#%]\w", cells[0])
    if fits and (top.separator or any((graph.ids == name).any() for name in cells[:2])):
        way_out = "Put a blank after a comment's mark, or a header such as source,target above an edge."
        raise lines.error(line, f"{comment[:60]!r} could be a comment or an edge. {way_out}")


def _mention_odd_names(cells: Cells, graph: GraphFile, rows: list[Row], ends: tuple[int, int]) -> None:
    if len(rows) > 1 and [row for row in rows if _has_name(row, ends)] == rows[:1]:
        cells.lines.note(rows[0].line, "a vertex here is not a number, so all are names. Is it a slip?")
    spellings: dict[str, str] = {}
    for name in filter(str.isdecimal, graph.ids):
        if (other := spellings.setdefault(name.lstrip("0"), name)) != name:
            line = cells.line((cells.is_among(ends[0], name) | cells.is_among(ends[1], name)).argmax())
            cells.lines.note(line, f"{other[:40]} and {name[:40]} are read as different vertices.")
            break


def _check_edge_count(lines: Lines, preamble: _Preamble, found: int) -> None:
    claimed = preamble.edge_count
    if claimed is not None and preamble.konect_kind:
        lines.check_found(preamble.sizes_line, claimed, found)
    elif claimed is not None and found not in (claimed, 2 * claimed):
        # In SNAP's files the count is only a comment, which people keep when they edit the list.
        lines.note(preamble.sizes_line, f"the comment says {claimed:,} edges, but there are {found:,}.")


def _has_name(row: Row, ends: tuple[int, int]) -> bool:
    return any(cell and not looks_numeric(cell) for cell in map(row.cell, ends))


def _pattern(name: str) -> str:
    """The same for n1 and n25, and for any two single letters."""
    return "a" if len(name) == 1 else re.sub(r"\d+", "0", name)


def _quoted(row: Row) -> str:
    return repr(" ".join(row.filled())[:60])

"""Lists with an edge a line: SNAP's, KONECT's, NetworkX's, and those saved from spreadsheets."""

import re
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gpucore.io._message import Message
from gpucore.io.graphs._columns import Columns, plain_weights, read_columns
from gpucore.io.graphs._declared import check_claim, check_found, parse_counts
from gpucore.io.graphs._graph_file import GraphFile, GraphFormat
from gpucore.io.graphs._headings import (
    choose_ends,
    choose_weight,
    find_headings,
    mention_guessed_ends,
    mention_numbered_header,
)
from gpucore.io.graphs._layout import Layout
from gpucore.io.graphs._lines import Lines
from gpucore.io.graphs._numbering import close_gaps
from gpucore.io.graphs._options import Options
from gpucore.io.tables._header import find_separator
from gpucore.io.tables._spreadsheet import Numbers, Row, looks_numeric, split_rows
from gpucore.runtime import InputError

_SAMPLE_LINES = 200
_COMMENT = re.compile(r'\s*"?[#%]')
_KONECT_KIND = re.compile(r"%\s*(bip|sym|asym)\b")
_KONECT_SIZES = re.compile(r"%\s*(\d+\s+\d+(\s+\d+)?)")
_SNAP_SIZES = re.compile(r"#\s*Nodes:\s*\d+\s+Edges:\s*(\d{1,30})\b", re.IGNORECASE)
_SNAP_UNDIRECTED = re.compile(r"#\s*Undirected\b", re.IGNORECASE)
_ZERO_PADDED = re.compile(r"0\d+")


class _Preamble(NamedTuple):
    """What the comments at the top say."""

    konect_kind: str | None = None
    directed: bool = True
    sizes_line: int = 0
    edge_count: int | None = None
    side_counts: tuple[int, int] | None = None
    last_comment: str = ""


def read_edge_list(lines: Lines, options: Options) -> GraphFile:
    preamble = _read_preamble(lines)
    layout, listed_undirected = _find_layout(lines, preamble, options)
    if listed_undirected:
        preamble = preamble._replace(directed=False)
    columns = read_columns(lines, layout, Numbers(lines.name, layout.separator, options.decimal))
    _check_edge_count(lines, preamble, columns.ends.shape[1])
    return _number_vertices(lines.name, preamble, columns)


def _read_preamble(lines: Lines) -> _Preamble:
    found = _Preamble()
    for place, (number, comment) in enumerate(lines.take_while(_COMMENT.match)):
        found = found._replace(last_comment=comment.lstrip('"#% '))
        if place == 0 and (kind := _KONECT_KIND.match(comment)):
            found = found._replace(konect_kind=kind[1], directed=kind[1] == "asym")
        elif place == 1 and found.konect_kind and (sizes := _KONECT_SIZES.fullmatch(comment)):
            cells = sizes[1].split()
            edges, *sides = parse_counts(lines, number, cells, len(cells), "% EDGES LEFT RIGHT")
            check_claim(lines, number, sum(sides) if found.konect_kind == "bip" else max(sides), edges)
            found = found._replace(sizes_line=number, edge_count=edges, side_counts=(sides[0], sides[-1]))
        elif not found.konect_kind and (sizes := _SNAP_SIZES.match(comment)):
            check_claim(lines, number, 0, int(sizes[1]))
            found = found._replace(sizes_line=number, edge_count=int(sizes[1]))
        elif _SNAP_UNDIRECTED.match(comment):
            found = found._replace(directed=False)
    return found


def _find_layout(lines: Lines, preamble: _Preamble, options: Options) -> tuple[Layout, bool]:
    """Study the first rows, and move `lines` on to the edges. Also gives whether they say "Undirected"."""
    sample = ["" if _COMMENT.match(line) else line for line in lines.peek(_SAMPLE_LINES)]
    networkx_data = bool(sample) and sample[0].rstrip().endswith("}")
    if networkx_data:
        sample = [*map(plain_weights, sample)]
    separator = find_separator(sample or [""], lambda cells: False)
    rows = _sample_rows(lines, sample, separator)
    comment = [cell.strip() for cell in preamble.last_comment.split(separator)]
    headings, first = find_headings(lines, rows, comment, options.header)
    if first > 0:
        lines.skip(rows[first - 1].line + 1 - lines.number + "".join(rows[first - 1].cells).count("\n"))
    elif separator == "," and options.header is None and not headings:
        mention_numbered_header(lines, rows[0])
    rows = rows[first:]
    if not rows:
        raise InputError(f"{lines.name} has a header, but no edges.")
    if separator is None or (separator == "\t" and not headings):
        rows = [_without_remark(row) for row in rows]
    if len(rows[0].cells) < 2:
        raise lines.error(rows[0].line, f"an edge needs two vertices, and {rows[0].cells[0][:40]!r} is one.")
    ends = choose_ends(headings, rows)
    weight = choose_weight(lines, headings, rows, ends, options)
    width = max(len(headings or rows[0].cells), max(ends) + 1, 0 if weight is None else weight + 1)
    names = not preamble.side_counts and (options.names or _has_names(lines, rows, ends))
    if not preamble.konect_kind:  # KONECT fixes what its columns hold.
        names = names or _has_padded_ids(lines, rows, ends)
        if isinstance(options.weights, bool):
            mention_guessed_ends(lines, headings, rows, ends)
    if (
        separator == "\t"
        and not headings
        and all(looks_numeric(cell) and " " not in cell for cell in rows[0].cells)
    ):
        separator = None  # Lists of numbers mix tabs and spaces.
    layout = Layout(
        width=width,
        ends=ends,
        weight=weight,
        comment_marks="#%",
        separator=separator,
        highest_ids=preamble.side_counts,
        names=names,
        capacities=options.capacities,
        networkx_data=networkx_data,
    )
    return layout, _are_undirected(lines, rows, ends)


def _sample_rows(lines: Lines, sample: list[str], separator: str | None) -> list[Row]:
    sample = ["" if line.startswith("sep=") else line for line in sample]
    rows: list[Row] = []
    with suppress(InputError):  # The sample may end inside a quoted cell.
        for row in split_rows(sample, separator, lines.name, lines.number):
            rows.append(row)
    rows = rows or list(split_rows(sample, separator, lines.name, lines.number))
    if not rows:
        raise InputError(f"{lines.name} lists no edges. An edge list has two vertices on each line.")
    return rows


def _has_names(lines: Lines, rows: list[Row], ends: tuple[int, int]) -> bool:
    """The first edge decides, so that a slip further down is an error and not a new vertex."""
    first, *others = (
        any(cell and not looks_numeric(cell) for column, cell in enumerate(row.cells) if column in ends)
        for row in rows
    )
    if first and others and not any(others):
        lines.note(rows[0].line, "a vertex here is not a number, so all are read as names. Is it a slip?")
    return first


def _has_padded_ids(lines: Lines, rows: list[Row], ends: tuple[int, int]) -> bool:
    """Ids such as the postcode 02134 are names, since as numbers they would lose their zeros."""
    ids = [(row.line, cell) for row in rows for column, cell in enumerate(row.cells) if column in ends]
    spellings: dict[str, str] = {}
    for line, cell in ids:
        if cell.isdecimal() and (other := spellings.setdefault(cell.lstrip("0"), cell)) != cell:
            lines.note(line, f"{other[:40]} and {cell[:40]} are read as different vertices.")
            break
    return any(_ZERO_PADDED.fullmatch(cell) for _, cell in ids)


def _are_undirected(lines: Lines, rows: list[Row], ends: tuple[int, int]) -> bool:
    """Gephi's tables have a column that calls each edge Directed or Undirected."""
    marked = [
        row
        for row in rows
        if any(cell.lower() == "undirected" for column, cell in enumerate(row.cells) if column not in ends)
    ]
    if 0 < len(marked) < len(rows):
        doubt = "only some edges are marked undirected, and the marks are not followed."
        advice = "Or make all undirected ({})."
        lines.note(marked[0].line, Message(f"{doubt} List those edges both ways.", advice, directed=False))
    return len(marked) == len(rows)


def _without_remark(row: Row) -> Row:
    remarks = (column for column, cell in enumerate(row.cells) if column > 1 and cell.startswith(("#", "%")))
    return Row(row.line, row.cells[: next(remarks, None)])


def _check_edge_count(lines: Lines, preamble: _Preamble, found: int) -> None:
    declared = preamble.edge_count
    if declared is None:
        return
    if preamble.konect_kind:
        check_found(lines, preamble.sizes_line, declared, found)
    elif found not in (declared, 2 * declared):
        # In SNAP's files the count is only a comment, which people keep when they edit the list.
        lines.note(preamble.sizes_line, f"the comment says {declared:,} edges, but there are {found:,}.")


def _number_vertices(name: str, preamble: _Preamble, columns: Columns) -> GraphFile:
    ends, weights, names = columns
    left_count = None
    if names is not None:
        ids, (tails, heads) = names, ends
    elif preamble.konect_kind == "bip":
        sides = [
            _number_side(ends[side], preamble.side_counts and preamble.side_counts[side]) for side in (0, 1)
        ]
        (left_ids, tails), (right_ids, heads) = sides
        ids, left_count = np.concatenate([left_ids, right_ids]), len(left_ids)
        heads += left_count
    else:
        ids, places = _number_side(ends.ravel(), preamble.side_counts and max(preamble.side_counts))
        tails, heads = places.reshape(2, -1)
    kind: GraphFormat = "KONECT" if preamble.konect_kind else "edge list"
    return GraphFile(name, kind, tails, heads, weights, ids, preamble.directed, left_count=left_count)


def _number_side(ids: NDArray[Any], declared: int | None) -> tuple[NDArray[Any], NDArray[np.int32]]:
    """Declared vertices all count, even those without an edge."""
    return close_gaps(ids) if declared is None else (np.arange(1, declared + 1), ids.astype(np.int32) - 1)

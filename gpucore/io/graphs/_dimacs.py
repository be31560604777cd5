"""The DIMACS challenges' formats: max flow, shortest paths, colouring and assignment."""

import re

import numpy as np
from numpy.typing import NDArray

from gpucore.io.graphs._columns import read_columns
from gpucore.io.graphs._declared import check_claim, check_found, parse_counts
from gpucore.io.graphs._graph_file import GraphFile
from gpucore.io.graphs._layout import Layout
from gpucore.io.graphs._lines import Lines
from gpucore.io.graphs._options import Options
from gpucore.io.tables._spreadsheet import Numbers, Row
from gpucore.runtime import InputError

_OPENING_LINE = re.compile(r"p\s+[a-z]+\s+[-\d]\S*\s+[-\d]|n\s+\d+\s+[st]$", re.IGNORECASE)
_COMMENT_MARKS = "cC#%"
_EDGE_TAGS = {"max": "a", "sp": "a", "asn": "a", "edge": "e", "edges": "e", "col": "e"}


def is_dimacs(start: list[str]) -> bool:
    """Whether the first of these lines that is not a comment states a problem or a terminal."""
    others = (line for line in map(str.strip, start) if line[0] not in _COMMENT_MARKS)
    return _OPENING_LINE.match(next(others, "")) is not None


def read_dimacs(lines: Lines, options: Options) -> GraphFile:
    header_line, problem, vertex_count, edge_count = _read_problem_line(lines)
    tag = _EDGE_TAGS[problem]
    others = _OtherLines(lines, problem, vertex_count)
    for number, line in lines.take_while(lambda line: line[0].lower() != tag):
        if line[0] not in _COMMENT_MARKS:
            others.read(Row(number, line.split()))
    weighted = tag == "a" or len("".join(lines.peek(1)).split()) == 4
    layout = Layout(
        width=4 if weighted else 3,
        ends=(1, 2),
        weight=3 if weighted and options.weights else None,
        comment_marks=_COMMENT_MARKS,
        tag=tag,
        on_other_tag=others.read,
        highest_ids=(vertex_count, vertex_count),
        capacities=options.capacities or problem == "max",
    )
    ends, weights, _ = read_columns(lines, layout, Numbers(lines.name, None, options.decimal))
    if not (tag == "e" and _counts_directions_otherwise(ends, edge_count)):
        check_found(lines, header_line, edge_count, ends.shape[1])
    tails, heads = np.subtract(ends, 1, dtype=np.int32)
    ids = np.arange(1, vertex_count + 1)
    source, sink = others.terminals.get("s"), others.terminals.get("t")
    return GraphFile(lines.name, "DIMACS", tails, heads, weights, ids, tag == "a", source, sink)


def _counts_directions_otherwise(ends: NDArray[np.int64], declared: int) -> bool:
    """Published colouring files may count an edge twice and list it once, or the other way round."""
    found, rising = ends.shape[1], int(np.count_nonzero(ends[0] < ends[1]))
    if found == 2 * declared:
        return rising == declared
    return declared == 2 * found and rising in (0, found)


def _read_problem_line(lines: Lines) -> tuple[int, str, int, int]:
    for _ in lines.take_while(lambda line: line[0] in _COMMENT_MARKS):
        pass
    number, cells = lines.number, "".join(lines.peek(1)).lower().split()
    if not cells:
        raise InputError(f"{lines.name} has no line 'p max VERTICES ARCS', with which a DIMACS file begins.")
    if len(cells) < 2 or cells[0] != "p":
        raise lines.error(number, "expected 'p max VERTICES ARCS', with which a DIMACS file begins.")
    if cells[1] not in _EDGE_TAGS:
        raise lines.error(number, f"the problem {cells[1][:20]!r} is not one of max, sp, asn and edge.")
    vertex_count, edge_count = parse_counts(lines, number, cells[2:], 2, f"p {cells[1]} VERTICES EDGES")
    check_claim(lines, number, vertex_count, edge_count)
    lines.skip()
    return number, cells[1], vertex_count, edge_count


class _OtherLines:
    """Reads the lines that are not edges. Only a flow problem's terminals matter among them."""

    def __init__(self, lines: Lines, problem: str, vertex_count: int) -> None:
        self._lines, self._problem, self._vertex_count = lines, problem, vertex_count
        self.terminals: dict[str, int] = {}

    def read(self, row: Row) -> None:
        tag = row.cells[0].lower()
        if tag != "n":
            known = f"c, n or {_EDGE_TAGS[self._problem]}"
            raise self._lines.error(row.line, f"a line begins with {known} here, not with {tag[:20]!r}.")
        if self._problem == "max":
            self._read_terminal(row)

    def _read_terminal(self, row: Row) -> None:
        role, form = row.cells[-1].lower(), "n VERTEX s' or 'n VERTEX t"
        [vertex] = parse_counts(self._lines, row.line, row.cells[1:-1] if role in ("s", "t") else [], 1, form)
        if not 1 <= vertex <= self._vertex_count:
            problem = f"vertex {vertex} is outside 1 to {self._vertex_count}, the declared range."
            raise self._lines.error(row.line, problem)
        if self.terminals.setdefault(role, vertex - 1) != vertex - 1:
            terminal = "source" if role == "s" else "sink"
            raise self._lines.error(row.line, f"a second {terminal}. Join several to one new vertex instead.")

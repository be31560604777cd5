"""The DIMACS challenges' formats: max flow, shortest paths, colouring and assignment."""

import re
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from gpucore.io.graphs._cells import read_cells, without_comments
from gpucore.io.graphs._graph_file import GraphFile, Options
from gpucore.io.graphs._lines import Lines

_OPENING_LINE = re.compile(r"p\s+[a-z]+\s+[-\d]\S*\s+[-\d]|n\s+\d+\s+[st]$", re.IGNORECASE)
_VERTEX_LINE = re.compile(r"\n[ \t]*[nN](.*)")
_COMMENT_MARKS = "cC#%"
_EDGE_TAGS = {"max": "a", "sp": "a", "asn": "a", "edge": "e", "edges": "e", "col": "e"}


def is_dimacs(start: list[str]) -> bool:
    """Whether the first of these lines that is not a comment states a problem or a terminal."""
    others = (line for line in map(str.strip, start) if line[0] not in _COMMENT_MARKS)
    return _OPENING_LINE.match(next(others, "")) is not None


def read_dimacs(lines: Lines, options: Options) -> GraphFile:
    header_line, problem, vertex_count, edge_count = _read_problem_line(lines)
    tag, terminals, blocks = _EDGE_TAGS[problem], dict[str, int](), lines.blocks()
    if problem == "max":
        blocks = _collect_terminals(lines, vertex_count, terminals)
    else:
        lines.take_while(lambda line: line[0] in _COMMENT_MARKS + "nN")
    weighted = tag == "a" or len("".join(lines.peek(1)).split()) == 4
    blocks = without_comments(blocks, _COMMENT_MARKS + "nN")
    cells = read_cells(lines, blocks, 4 if weighted else 3, None, options.decimal)
    wrong_tag = f"a line begins with c, n or {tag} here, not with {{!r}}."
    cells.refuse_any(~cells.is_among(0, tag, tag.upper()), 0, wrong_tag)
    tails, heads = np.subtract(cells.ids((1, 2), (vertex_count, vertex_count)), 1, dtype=np.int32)
    weights = (
        cells.weights(3, options.capacities or problem == "max") if weighted and options.weights else None
    )
    if not (tag == "e" and _counts_directions_otherwise(tails, heads, edge_count)):
        lines.check_found(header_line, edge_count, len(cells))
    ids, source, sink = np.arange(1, vertex_count + 1), terminals.get("s"), terminals.get("t")
    return GraphFile(lines.name, "DIMACS", tails, heads, weights, ids, tag == "a", source, sink)


def _counts_directions_otherwise(tails: NDArray[np.int32], heads: NDArray[np.int32], claimed: int) -> bool:
    """Published colouring files may count an edge twice and list it once, or the other way round."""
    found, rising = len(tails), int(np.count_nonzero(tails < heads))
    if found == 2 * claimed:
        return rising == claimed
    return claimed == 2 * found and rising in (0, found)


def _read_problem_line(lines: Lines) -> tuple[int, str, int, int]:
    lines.take_while(lambda line: line[0] in _COMMENT_MARKS)
    number, cells = lines.number, "".join(lines.peek(1)).lower().split()
    if len(cells) < 2 or cells[0] != "p":
        raise lines.error(number, "expected 'p max VERTICES ARCS', with which a DIMACS file begins.")
    if cells[1] not in _EDGE_TAGS:
        raise lines.error(number, f"the problem {cells[1][:20]!r} is not one of max, sp, asn and edge.")
    vertex_count, edge_count = lines.parse_counts(number, cells[2:], 2, f"p {cells[1]} VERTICES EDGES")
    lines.check_claim(number, vertex_count, edge_count)
    lines.skip()
    return number, cells[1], vertex_count, edge_count


def _collect_terminals(
    lines: Lines, vertex_count: int, terminals: dict[str, int]
) -> Iterator[tuple[int, str]]:
    """The blocks, unchanged. A line such as `n 7 s` may stand anywhere in them, and goes into `terminals`."""
    for first_line, text in lines.blocks():
        for match in _VERTEX_LINE.finditer(f"\n{text}") if "n" in text or "N" in text else ():
            line, cells = first_line + text.count("\n", 0, match.start()), match[1].lower().split()
            role = cells[-1] if cells and cells[-1] in ("s", "t") else ""
            [vertex] = lines.parse_counts(line, cells[:-1] if role else [], 1, "n VERTEX s' or 'n VERTEX t")
            if not 1 <= vertex <= vertex_count:
                raise lines.error(
                    line, f"vertex {vertex} is outside 1 to {vertex_count}, the declared range."
                )
            if terminals.setdefault(role, vertex - 1) != vertex - 1:
                terminal = "source" if role == "s" else "sink"
                raise lines.error(line, f"a second {terminal}. Join several to one new vertex instead.")
        yield first_line, text

"""Turns the lines of edges, which every text format has, into arrays.

Each block in which all is well is read at once, and any other row by row. Both give the same arrays.
"""

import re
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gpucore.io.graphs._at_once import are_whole, parse_at_once
from gpucore.io.graphs._by_rows import RowParser
from gpucore.io.graphs._layout import Layout
from gpucore.io.graphs._lines import Lines
from gpucore.io.graphs._numbering import number_names
from gpucore.io.tables._spreadsheet import Numbers
from gpucore.runtime import InputError

MOST_EDGES = 1_000_000_000  # With their reverses, they still have 32-bit indices.
EDGES_BEFORE_COMPILED = 1_000_000  # A file this long is likely to repay the loading of Numba.
_NETWORKX_DATA = re.compile(r"\{.*\} *$", re.MULTILINE)
_NETWORKX_WEIGHT = re.compile(r"'(?:weight|capacity)': (?:np\.\w+\()?([^,})]+)")


class Columns(NamedTuple):
    """Edges in the file's ids or, if those are `names`, in indices into those."""

    ends: NDArray[Any]  # (2, edges): the tails, then the heads
    weights: NDArray[Any] | None
    names: NDArray[np.object_] | None


def read_columns(lines: Lines, layout: Layout, numbers: Numbers) -> Columns:
    """Read the rest of the file."""
    by_rows, all_ends, all_weights = RowParser(lines, layout, numbers), [], [np.empty(0, np.int64)]
    edge_count = 0
    for first_line, block in lines.blocks():
        text = _blank_comments(plain_weights(block) if layout.networkx_data else block, layout)
        parsed = parse_at_once(text, layout, numbers, compiled=edge_count >= EDGES_BEFORE_COMPILED)
        ends, weights = parsed or by_rows.parse(first_line, text)
        all_ends.append(ends if layout.names else np.ascontiguousarray(ends.T, np.int64))
        all_weights.append(
            weights.astype(np.int64) if weights.dtype.kind == "f" and are_whole(weights) else weights
        )
        edge_count += int(np.count_nonzero(ends == 0)) // 2 if layout.names else len(ends)
        if edge_count > MOST_EDGES:
            raise InputError(f"{lines.name} has more than {MOST_EDGES:,} edges, the most that can be read.")
    joined_weights = None if layout.weight is None else np.concatenate(all_weights)
    if layout.names:
        names, places = number_names(b"".join(part.data for part in all_ends))
        return Columns(np.ascontiguousarray(places.reshape(-1, 2).T), joined_weights, names)
    return Columns(
        np.concatenate([np.empty((len(layout.ends), 0), np.int64), *all_ends], axis=1), joined_weights, None
    )


def plain_weights(text: str) -> str:
    """NetworkX's lines, `1 2 {'weight': 3}`, as `1 2 3`. There an edge without a weight weighs 1."""

    def weight_in(data: re.Match[str]) -> str:
        weight = _NETWORKX_WEIGHT.search(data[0])
        return weight[1] if weight else "1"

    return _NETWORKX_DATA.sub(weight_in, text)


def _blank_comments(text: str, layout: Layout) -> str:
    if not any(mark in text for mark in layout.comment_marks):
        return text
    # A name may well begin with #, so among names a comment needs a blank after its mark.
    mark = f"[{layout.comment_marks}]" + (r"+(?!\S)" if layout.names else "")
    return re.sub(rf'^[ \t]*"?{mark}.*', "", text, flags=re.MULTILINE)

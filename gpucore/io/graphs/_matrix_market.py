"""Matrix Market files (Boisvert, Pozo and Remington, NIST 1996): each entry is an edge from row to column."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpucore.io._message import Message
from gpucore.io.graphs._cells import read_cells, without_comments
from gpucore.io.graphs._graph_file import GraphFile, Options
from gpucore.io.graphs._lines import Lines

_VALUES_AN_ENTRY = {"pattern": 0, "integer": 1, "unsigned-integer": 1, "real": 1, "double": 1, "complex": 2}
_SYMMETRIES = ("general", "symmetric", "skew-symmetric", "hermitian")


def is_matrix_market(start: list[str]) -> bool:
    return start[0].lower().lstrip("% ").startswith("matrixmarket")


def read_matrix_market(lines: Lines, options: Options) -> GraphFile:
    dense, value_count, symmetry = _read_banner(lines, options)
    size_line, rows, columns, entries = _read_sizes(lines, dense, symmetry)
    width = 1 if dense else 2 + value_count
    cells = read_cells(lines, without_comments(lines.blocks(), "%"), width, None, options.decimal)
    lines.check_found(size_line, entries, len(cells))
    if dense:
        values = cells.weights(0, options.capacities and bool(options.weights))
        if options.weights and not options.capacities and not values.all():
            lines.note(size_line, "in a dense array, zeros are not edges. In coordinate form they would be.")
        places = _dense_places(rows, columns, symmetry)[:, values != 0]
        weights = values[values != 0] if options.weights else None
    else:
        places = cells.ids((0, 1), (rows, columns))
        weights = cells.weights(2, options.capacities) if value_count and options.weights else None
    if symmetry == "skew-symmetric":
        places = np.concatenate([places, places[::-1]], axis=1)
        weights = None if weights is None else np.concatenate([weights, -weights])
    tails, heads = np.subtract(places, 1, dtype=np.int32)
    ids = np.arange(1, rows + 1)
    if rows == columns:
        directed = symmetry in ("general", "skew-symmetric")
        return GraphFile(lines.name, "Matrix Market", tails, heads, weights, ids, directed)
    ids = np.concatenate([ids, np.arange(1, columns + 1)])
    return GraphFile(
        lines.name, "Matrix Market", tails, heads + np.int32(rows), weights, ids, left_count=rows
    )


def _read_banner(lines: Lines, options: Options) -> tuple[bool, int, str]:
    lines.take_while(str.isspace)
    number, [banner] = lines.number, lines.peek(1)
    lines.skip()
    match banner.lower().lstrip("% ").split():
        case ["matrixmarket", "matrix", "coordinate" | "array" as storage, field, symmetry] if (
            field in _VALUES_AN_ENTRY and symmetry in _SYMMETRIES
        ):
            dense, value_count = storage == "array", _VALUES_AN_ENTRY[field]
        case _:
            example = "%%MatrixMarket matrix coordinate real general"
            raise lines.error(number, f"expected a banner such as '{example}'.")
    if dense and value_count != 1:
        raise lines.error(number, f"an array of {field} entries is not a graph. Save it in coordinate form.")
    if value_count == 2 and options.weights:
        problem = Message("complex numbers cannot be weights.", "Leave them out ({}).", weights=False)
        raise lines.error(number, problem)
    return dense, value_count, symmetry


def _read_sizes(lines: Lines, dense: bool, symmetry: str) -> tuple[int, int, int, int]:
    lines.take_while(lambda line: line.startswith("%"))
    number, cells = lines.number, "".join(lines.peek(1)).split()
    if dense:
        rows, columns = lines.parse_counts(number, cells, 2, "ROWS COLUMNS")
        triangle = rows * (rows - 1 if symmetry == "skew-symmetric" else rows + 1) // 2
        entries = rows * columns if symmetry == "general" else triangle
    else:
        rows, columns, entries = lines.parse_counts(number, cells, 3, "ROWS COLUMNS ENTRIES")
    if symmetry != "general" and rows != columns:
        raise lines.error(number, f"a {symmetry} matrix is square, and this one is {rows} by {columns}.")
    lines.check_claim(number, rows if rows == columns else rows + columns, entries)
    lines.skip()
    return number, rows, columns, entries


def _dense_places(rows: int, columns: int, symmetry: str) -> NDArray[Any]:
    """Each value's row and column, from 1: column by column, and only the lower triangle if symmetric."""
    if symmetry == "general":
        column, row = np.divmod(np.arange(rows * columns), max(rows, 1))
    else:
        column, row = np.triu_indices(rows, 1 if symmetry == "skew-symmetric" else 0)
    return np.stack([row + 1, column + 1])

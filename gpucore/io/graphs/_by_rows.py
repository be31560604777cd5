"""Reads a block of edges row by row. It is slow, but takes every spelling and names the line at fault."""

import numpy as np

from gpucore.io._message import Message
from gpucore.io.graphs._layout import EXACT_IN_FLOAT, Layout, Parsed
from gpucore.io.graphs._lines import Lines
from gpucore.io.graphs._numbering import pack_names
from gpucore.io.tables._spreadsheet import Numbers, Row, looks_numeric, split_rows

_LARGEST_INTEGER = 2**63 - 1


class RowParser:
    def __init__(self, lines: Lines, layout: Layout, numbers: Numbers) -> None:
        self._lines, self._layout, self._numbers = lines, layout, numbers

    def parse(self, first_line: int, text: str) -> Parsed:
        layout = self._layout
        rows = [
            *filter(
                self._is_edge, split_rows(text.split("\n"), layout.separator, self._lines.name, first_line)
            )
        ]
        numeric = {layout.weight, *(() if layout.names else layout.ends)}
        self._numbers.learn(
            cell for row in rows for column, cell in enumerate(row.cells) if column in numeric
        )
        ends: list[int | str] = []
        weights = []
        for row in rows:
            cells = self._checked_cells(row)
            ends += (self._vertex(cells[column], row.line, side) for side, column in enumerate(layout.ends))
            if layout.weight is not None:
                weights.append(self._weight(cells[layout.weight], row.line))
        all_integers = all(isinstance(weight, int) for weight in weights)
        weight_array = np.array(weights, np.int64 if all_integers else np.float64)
        if layout.names:
            return pack_names(map(str, ends)), weight_array
        return np.array(ends, np.int64).reshape(len(rows), len(layout.ends)), weight_array

    def _is_edge(self, row: Row) -> bool:
        if self._layout.on_other_tag is None or row.cells[0].lower() == self._layout.tag:
            return True
        self._layout.on_other_tag(row)
        return False

    def _checked_cells(self, row: Row) -> list[str]:
        cells, width = row.cells, self._layout.width
        if len(cells) > width and (not any(cells[width:]) or cells[width].startswith(("#", "%"))):
            return cells[:width]
        if len(cells) < width and self._layout.separator is not None:
            return cells + [""] * (width - len(cells))  # Spreadsheets may drop a row's last, empty cells.
        if len(cells) != width:
            found = (self._layout.separator or " ").join(cells)[:60]
            raise self._lines.error(row.line, f"expected {width} fields, and {found!r} has {len(cells)}.")
        return cells

    def _vertex(self, cell: str, line: int, side: int) -> int | str:
        highest = self._layout.highest_ids
        if not cell:
            raise self._lines.error(line, f"the {('first', 'second')[side]} vertex is missing.")
        if self._layout.names:
            return cell
        is_number = cell.isdecimal() or looks_numeric(cell)
        vertex = self._numbers.parse(cell, line, "vertex") if is_number else 0.5
        if abs(vertex) > (_LARGEST_INTEGER if isinstance(vertex, int) else EXACT_IN_FLOAT - 1) or vertex % 1:
            problem = f"the vertex {cell[:40]!r} is not a 64-bit whole number."
            advice = "" if highest else "If the vertices have names, say so ({})."
            raise self._lines.error(line, Message(problem, advice, names=True))
        if highest is not None and not 1 <= vertex <= highest[side]:
            raise self._lines.error(
                line, f"vertex {cell} is outside 1 to {highest[side]}, the declared range."
            )
        return int(vertex)

    def _weight(self, cell: str, line: int) -> int | float:
        weight = self._numbers.parse(cell, line, "capacity" if self._layout.capacities else "weight")
        if self._layout.capacities and weight < 0:
            raise self._lines.error(line, f"the capacity {cell} is negative. Capacities are 0 or more.")
        if isinstance(weight, int) and abs(weight) > _LARGEST_INTEGER:
            raise self._lines.error(line, f"{cell} does not fit in 64 bits. For no limit, write inf.")
        return weight

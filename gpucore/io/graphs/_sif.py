"""Cytoscape's simple interaction format: a source, a kind of interaction and any targets on each line."""

import unicodedata

import numpy as np

from gpucore.io.graphs._graph_file import GraphFile
from gpucore.io.graphs._lines import Lines

# Those that Cytoscape's manual lists.
INTERACTIONS = ("pp", "pd", "pr", "rc", "cr", "gl", "pm", "mp")


def is_sif(start: list[str]) -> bool:
    """Whether these first lines have one of the usual interactions between their vertices."""
    rows = [cells for line in start if len(cells := _cells(line, "\t" in line)) > 1]
    return bool(rows) and all(len(cells) > 2 and cells[1] in INTERACTIONS for cells in rows)


def read_sif(lines: Lines) -> GraphFile:
    """In a file with any tab, only tabs part the cells, so that names may have blanks."""
    blocks = list(lines.blocks())
    has_tabs = any("\t" in text for _, text in blocks)
    numbers: dict[str, int] = {}
    ends = []
    for first_line, text in blocks:
        for line, row in enumerate(unicodedata.normalize("NFC", text).split("\n"), first_line):
            cells = _cells(row, has_tabs)
            if len(cells) == 2:
                raise lines.error(line, "expected a source, an interaction and a target, as in 'A pp B'.")
            vertices = [numbers.setdefault(name, len(numbers)) for name in (*cells[:1], *cells[2:])]
            ends += [(vertices[0], target) for target in vertices[1:]]
    tails, heads = np.array(ends, np.int32).reshape(-1, 2).T.copy()
    return GraphFile(lines.name, "SIF", tails, heads, None, np.array([*numbers], object), True)


def _cells(line: str, has_tabs: bool) -> list[str]:
    return [cell for cell in map(str.strip, line.split("\t" if has_tabs else None)) if cell]

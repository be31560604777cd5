"""The public reader: tells the formats apart, and hands the file to the right parser."""

import dataclasses
import io
import logging
import sys
from collections.abc import Callable
from itertools import count
from pathlib import Path
from threading import Event

from gpucore.io._open import (
    BEST_GZIP_RATIO,
    GZIP_SIGNATURE,
    FilePath,
    content_suffix,
    open_bytes,
    open_input,
    read_text,
)
from gpucore.io.graphs._dimacs import is_dimacs, read_dimacs
from gpucore.io.graphs._edge_list import read_edge_list
from gpucore.io.graphs._egr import read_egr
from gpucore.io.graphs._graph_file import GraphFile
from gpucore.io.graphs._lines import Lines
from gpucore.io.graphs._matrix_market import is_matrix_market, read_matrix_market
from gpucore.io.graphs._options import Options
from gpucore.io.tables._spreadsheet import DecimalMark
from gpucore.runtime import InputError, Monitor, ProgressCallback

_LINES_TO_TELL_BY = 5000


def read_graph(
    path: FilePath,
    *,
    weights: bool | int | str = True,
    capacities: bool = False,
    directed: bool | None = None,
    header: bool | None = None,
    names: bool = False,
    decimal: DecimalMark | None = None,
    encoding: str | None = None,
    progress: ProgressCallback | None = None,
    cancel: Event | None = None,
) -> GraphFile:
    """Read DIMACS (.max, .gr, .col), SNAP, CSV, KONECT, Matrix Market or ECL (.egr), gzipped or not.

    The content decides the format, except for .egr, which only its name gives away. A line that cannot be
    read is an `InputError` that gives its number. Most files need none of the settings.

    Parameters
    ----------
    weights : bool, int or str
        False leaves the weights out. In an edge list, a heading, or a column's number from 1, chooses them.
    capacities : bool
        The weights are capacities: a negative one is an error, and a column named so is preferred.
    directed : bool, optional
        Overrides what the file says. An edge list that says nothing is directed.
    header : bool, optional
        Whether an edge list's first row names its columns.
    names : bool
        An edge list's vertices are names, even though those of its first edge look like numbers.
    decimal : "." or ",", optional
        The decimal mark, for a file with numbers such as 1,234 that could be read in two ways.

    Examples
    --------
    >>> import tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     _ = Path(folder, "pipes.csv").write_text("from;to;capacity\\n10;30;2,5\\n30;70;4\\n")
    ...     pipes = read_graph(f"{folder}/pipes.csv")
    >>> pipes.ids.tolist(), pipes.tails.tolist(), pipes.heads.tolist(), pipes.weights.tolist()
    ([10, 30, 70], [0, 1], [1, 2], [2.5, 4.0])
    """
    if decimal not in (None, ".", ","):
        raise InputError(f"decimal is {decimal!r}; it must be '.' or ','.")
    options = Options(weights, capacities, header, names, decimal)
    monitor, blocks = Monitor(progress, cancel), count()
    graph = _read(path, options, encoding, lambda: monitor.report("Reading the graph", next(blocks)))
    if not isinstance(weights, bool) and graph.format not in ("edge list", "KONECT"):
        raise InputError(f"{path} is a {graph.format} file, so there is no choice of a column for weights.")
    return graph if directed is None else dataclasses.replace(graph, directed=directed)


def _read(path: FilePath, options: Options, encoding: str | None, on_block: Callable[[], None]) -> GraphFile:
    name, most_bytes = str(path), _most_bytes(path)
    suffix = content_suffix(path)
    if suffix == ".egr":
        with open_bytes(path) as file:
            return read_egr(file, name, most_bytes, options, on_block)
    with io.StringIO(read_text(path, encoding)) as text:
        lines = Lines(text, name, most_bytes, on_block)
        graph = _choose_parser(lines, suffix)(lines, options)
    for note in lines.notes:
        logging.getLogger("gpucore").warning(note)
    return dataclasses.replace(graph, notes=tuple(lines.notes))


def _choose_parser(lines: Lines, suffix: str) -> Callable[[Lines, Options], GraphFile]:
    start = [line for line in lines.peek(_LINES_TO_TELL_BY) if line.strip()]
    if not start:
        raise InputError(f"{lines.name} is empty.")
    if suffix == ".mtx" or is_matrix_market(start):
        return read_matrix_market
    return read_dimacs if suffix in (".max", ".col") or is_dimacs(start) else read_edge_list


def _most_bytes(path: FilePath) -> int:
    """A bound on the length of the file's content. A pipe has none, and can be opened only once."""
    if not Path(path).is_file():
        return sys.maxsize
    with open_input(path) as file:
        return Path(path).stat().st_size * (BEST_GZIP_RATIO if file.read(2) == GZIP_SIGNATURE else 1)

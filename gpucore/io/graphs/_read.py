"""The public reader: tells the formats apart, and hands the file to the right parser."""

import logging
import sys
from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from threading import Event

from gpucore.io._open import (
    BEST_GZIP_RATIO,
    GZIP_SIGNATURE,
    FilePath,
    content_suffix,
    decode,
    open_input,
    read_chunks,
)
from gpucore.io.graphs._egr import read_egr
from gpucore.io.graphs._graph_file import GraphFile, Options
from gpucore.io.graphs._lines import Lines
from gpucore.io.graphs._sif import is_sif, read_sif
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
    """Read DIMACS (.max, .gr, .col), SNAP, CSV, KONECT, Matrix Market, SIF or ECL (.egr), gzipped or not.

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
    encoding : str, optional
        Such as "cp1252", for a file that is not UTF-8 and has no byte order mark.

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
    suffix = content_suffix(path)
    with closing(read_chunks(path)) as content:
        chunks = _reported(content, Monitor(progress, cancel))
        if suffix == ".egr":
            graph = read_egr(b"".join(chunks), str(path), options)
        else:
            lines = Lines(decode(chunks, path, encoding), str(path), _most_bytes(path))
            graph = _read_text(lines, suffix, options)
    if not isinstance(weights, bool) and graph.format not in ("edge list", "KONECT"):
        raise InputError(f"{path} is a {graph.format} file, so there is no choice of a column for weights.")
    for note in graph.notes:
        logging.getLogger("gpucore").warning(note)
    return graph if directed is None else replace(graph, directed=directed, undirected_edges=None)


def _reported(chunks: Iterator[bytes], monitor: Monitor) -> Iterator[bytes]:
    for done, chunk in enumerate(chunks):
        monitor.report("Reading the graph", done)
        yield chunk


def _read_text(lines: Lines, suffix: str, options: Options) -> GraphFile:
    # Imported late, since they load Arrow, and the commands name `GraphFile` as they start.
    from gpucore.io.graphs._dimacs import is_dimacs, read_dimacs
    from gpucore.io.graphs._edge_list import read_edge_list
    from gpucore.io.graphs._matrix_market import is_matrix_market, read_matrix_market

    start = [line for line in lines.peek(_LINES_TO_TELL_BY) if line.strip()]
    if not start:
        raise InputError(f"{lines.name} is empty.")
    if suffix == ".mtx" or is_matrix_market(start):
        graph = read_matrix_market(lines, options)
    elif suffix in (".max", ".col") or is_dimacs(start):
        graph = read_dimacs(lines, options)
    elif suffix == ".sif" or (options.header is None and is_sif(start)):
        graph = read_sif(lines)
    else:
        graph = read_edge_list(lines, options)
    return replace(graph, notes=tuple(lines.notes))


def _most_bytes(path: FilePath) -> int:
    """A bound on the length of the file's content. A pipe has none, and can be opened only once."""
    if not Path(path).is_file():
        return sys.maxsize
    with open_input(path) as file:
        return Path(path).stat().st_size * (BEST_GZIP_RATIO if file.read(2) == GZIP_SIGNATURE else 1)

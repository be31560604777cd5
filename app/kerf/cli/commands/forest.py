"""Find the minimum spanning forest of a graph file.

Direction is ignored, and edges without weights weigh 1. Of equal edges, the earlier in the file is taken.

  kerf forest roads.gr -o tree.csv
"""

from pathlib import Path
from typing import Any

import gpucore
from kerf.cli._command import TABLE, Option, argument, command
from kerf.cli._options import GRAPH_READING
from kerf.cli._progress import progress_display
from kerf.cli._report import Report


@command(
    argument("file", "a graph file"),
    Option("-o --output CSV", TABLE, "write the forest's edges"),
    Option("--labels CSV", TABLE, "write each vertex's component"),
    GRAPH_READING,
)
def forest(
    file: Path, output: Path | None, labels: Path | None, reading: dict[str, Any], **solving: Any
) -> Report:
    with progress_display("reading") as progress:
        graph = gpucore.io.read_graph(file, **reading, progress=progress)
        found = gpucore.spanning_forest(graph.edges(), **solving, progress=progress)
    if output is not None:
        tails, heads = (graph.ids[ends[found.edges]].tolist() for ends in (graph.tails, graph.heads))
        weights = [1] * len(tails) if graph.weights is None else graph.weights[found.edges].tolist()
        gpucore.io.write_csv(output, ("source", "target", "weight"), zip(tails, heads, weights, strict=True))
    if labels is not None:
        rows = zip(graph.ids.tolist(), found.labels.tolist(), strict=True)
        gpucore.io.write_csv(labels, ("vertex", "component"), rows)
    return Report(
        {
            "weight": found.weight,
            "components": found.components,
            "forest_edge_count": len(found.edges),
            "vertex_count": graph.vertex_count,
            "edge_count": len(graph.tails),
            "backend": found.backend,
        }
    )

"""Find the maximum flow and the minimum cut of a graph file.

Reads DIMACS, SNAP and CSV edge lists, KONECT, Matrix Market and ECL .egr, gzipped or not. Weights are
capacities, and without them each edge carries 1. Vertices are given and reported by the file's own ids.

  kerf maxflow network.max -o flows.csv
  kerf maxflow friends.txt.gz --source 107 --sink 1684 --undirected --cut cut.csv
"""

from pathlib import Path
from typing import Any

import gpucore
from kerf.cli._command import TABLE, Flag, Option, argument, command
from kerf.cli._options import DIRECTED_GRAPH_READING
from kerf.cli._progress import progress_display
from kerf.cli._report import Report


@command(
    argument("file", "a graph file"),
    Option("--source ID", str, "where the flow starts (default: as the file says)"),
    Option("--sink ID", str, "where the flow ends (default: as the file says)"),
    Option("-o --output CSV", TABLE, "write the flow on each edge"),
    Option("--cut CSV", TABLE, "write the arcs of the minimum cut"),
    Flag("--verify", "prove the answer on the CPU"),
    DIRECTED_GRAPH_READING,
)
def maxflow(
    file: Path, output: Path | None, cut: Path | None, reading: dict[str, Any], **solving: Any
) -> Report:
    from kerf.solver_reports.flows import solve_network

    with progress_display("reading") as progress:
        graph = gpucore.io.read_graph(file, **reading, capacities=True, progress=progress)
        network = solve_network(graph, **solving, flows=output is not None, progress=progress)
    if output is not None:
        network.flow_table().write(output)
    cut_arcs, result = network.cut_table(), network.result
    if cut is not None:
        cut_arcs.write(cut)
    return Report(
        {
            "value": result.value,
            "error_bound": result.error_bound,
            "source": graph.ids[network.source],
            "sink": graph.ids[network.sink],
            "vertex_count": graph.vertex_count,
            "edge_count": len(graph.tails),
            "directed": graph.directed,
            "source_side_count": result.source_side.sum(),
            "cut_arc_count": len(cut_arcs),
            "layout": result.plan.layout,
            "lanes": result.plan.lanes,
            "backend": result.backend,
        }
    )

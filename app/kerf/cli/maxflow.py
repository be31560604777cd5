"""Find the maximum flow and the minimum cut of a graph file.

Reads DIMACS, SNAP and CSV edge lists, KONECT, Matrix Market and ECL .egr, gzipped or not. Weights are
capacities, and without them each edge carries 1. Vertices are given and reported by the file's own ids.

  kerf maxflow network.max -o flows.csv
  kerf maxflow friends.txt.gz --source 107 --sink 1684 --undirected --cut cut.csv
"""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from pathlib import Path

from kerf.cli._graph_options import add_graph_options, read_graph_file
from kerf.cli._outputs import check_outputs
from kerf.cli._progress import progress_display
from kerf.cli._report import Report


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("file", type=Path, metavar="FILE", help="a graph file")
    parser.add_argument("--source", metavar="ID", help="where the flow starts (default: as the file says)")
    parser.add_argument("--sink", metavar="ID", help="where the flow ends (default: as the file says)")
    parser.add_argument("-o", "--output", type=Path, metavar="CSV", help="write the flow on each edge")
    parser.add_argument("--cut", type=Path, metavar="CSV", help="write the arcs of the minimum cut")
    parser.add_argument("--verify", action="store_true", help="prove the answer on the CPU")
    add_graph_options(parser, direction=True)


def run(arguments: Namespace) -> Report:
    from kerf.solver_reports.flows import solve_network

    check_outputs([arguments.output, arguments.cut], [arguments.file])
    with progress_display("reading") as progress:
        graph = read_graph_file(arguments, capacities=True, progress=progress)
        network = solve_network(
            graph,
            arguments.source,
            arguments.sink,
            flows=arguments.output is not None,
            verify=arguments.verify,
            backend=arguments.backend,
            progress=progress,
        )
    if arguments.output is not None:
        network.flow_table().write(arguments.output)
    cut, result = network.cut_table(), network.result
    if arguments.cut is not None:
        cut.write(arguments.cut)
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
            "cut_arc_count": len(cut),
            "layout": result.plan.layout,
            "lanes": result.plan.lanes,
            "backend": result.backend,
        }
    )

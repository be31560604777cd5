"""Pair the left vertices of a graph file with its right ones.

The left side is an edge list's first column, or a matrix's rows. The matching has as many pairs as
possible. Weights count only with --min-cost or --unmatched-cost.

  kerf match applicants.csv -o pairs.csv
  kerf match travel_times.csv --min-cost -o pairs.csv
"""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from pathlib import Path

import gpucore
from kerf.cli._graph_options import add_graph_options, read_graph_file
from kerf.cli._messages import say
from kerf.cli._outputs import check_outputs
from kerf.cli._progress import progress_display
from kerf.cli._report import Report
from kerf.messages import with_flags


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("file", type=Path, metavar="FILE", help="a graph file")
    parser.add_argument("-o", "--output", type=Path, metavar="CSV", help="write the pairs")
    either = parser.add_mutually_exclusive_group()
    either.add_argument(
        "--cover", type=Path, metavar="CSV", help="write the vertex cover that proves the size"
    )
    either.add_argument("--min-cost", action="store_true", help="of the largest matchings, find the cheapest")
    parser.add_argument(
        "--unmatched-cost",
        type=float,
        metavar="COST",
        help="find the cheapest matching of any size, where each vertex left over costs this",
    )
    add_graph_options(parser, direction=True)


def run(arguments: Namespace) -> Report:
    from kerf.solver_reports.matchings import doubt_about_sides, match_sides

    check_outputs([arguments.output, arguments.cover], [arguments.file])
    weighted = arguments.min_cost or arguments.unmatched_cost is not None
    if weighted and arguments.cover is not None:
        raise gpucore.InputError("--cover proves a largest matching, so it cannot go with --unmatched-cost.")
    with progress_display("reading") as progress:
        graph = read_graph_file(arguments, weighted=weighted, progress=progress)
        pairing = match_sides(
            graph, weighted, arguments.unmatched_cost, backend=arguments.backend, progress=progress
        )
    if doubt := doubt_about_sides(graph):
        say(with_flags(doubt, vars(arguments)))
    if arguments.output is not None:
        pairing.pairs.write(arguments.output)
    if pairing.cover is not None and arguments.cover is not None:
        pairing.cover.write(arguments.cover)
    return Report(
        {
            "size": len(pairing.pairs),
            **({"cost": pairing.cost} if weighted else {}),
            "left_count": pairing.left_count,
            "right_count": pairing.right_count,
            "edge_count": len(graph.tails),
            "backend": pairing.backend,
        }
    )

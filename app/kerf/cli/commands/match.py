"""Pair the left vertices of a graph file with its right ones.

The left side is an edge list's first column, or a matrix's rows. The matching has as many pairs as
possible. Weights count only with --min-cost or --unmatched-cost.

  kerf match applicants.csv -o pairs.csv
  kerf match travel_times.csv --min-cost -o pairs.csv
"""

import logging
from pathlib import Path
from typing import Any

import gpucore
from kerf.cli._command import TABLE, Flag, Option, argument, command
from kerf.cli._options import DIRECTED_GRAPH_READING
from kerf.cli._progress import progress_display
from kerf.cli._report import Report


@command(
    argument("file", "a graph file"),
    Option("-o --output CSV", TABLE, "write the pairs"),
    Option("--cover CSV", TABLE, "write the vertex cover that proves the size"),
    Flag("--min-cost", "of the largest matchings, find the cheapest"),
    Option("--unmatched-cost COST", float, "find the cheapest of any size, if a vertex left over costs this"),
    DIRECTED_GRAPH_READING,
)
def match(
    file: Path,
    output: Path | None,
    cover: Path | None,
    min_cost: bool,
    reading: dict[str, Any],
    **solving: Any,
) -> Report:
    from kerf.solver_reports.matchings import doubt_about_sides, match_sides

    weighted = min_cost or solving["unmatched_cost"] is not None
    if weighted and cover is not None:
        raise gpucore.InputError(
            "--cover proves a largest matching, so it cannot go with --min-cost or --unmatched-cost."
        )
    if not weighted:
        reading["weights"] = False
    with progress_display("reading") as progress:
        graph = gpucore.io.read_graph(file, **reading, progress=progress)
        pairing = match_sides(graph, weighted, **solving, progress=progress)
    if doubt := doubt_about_sides(graph):
        logging.getLogger(__name__).warning(doubt)
    if output is not None:
        pairing.pairs.write(output)
    if pairing.cover is not None and cover is not None:
        pairing.cover.write(cover)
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

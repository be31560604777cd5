"""Colour a graph, or the regions of a label image, with the fewest colours.

FILE is a DIMACS .col file, any other graph file, or a label image, whose regions must differ where they
share a side. Output files number the colours from 1, and leave an image's background 0.

  kerf color queen8_8.col -o colours.csv
  kerf color cells.tif -o four_colours.png
"""

from __future__ import annotations

from functools import partial
from pathlib import Path
from typing import Any

import gpucore
from kerf.cli._command import OUTPUT, Flag, Option, argument, command
from kerf.cli._options import AXES, BACKGROUND_VALUE, GRAPH_READING, check_axes_apply
from kerf.cli._outputs import check_table_name
from kerf.cli._report import Report
from kerf.cli._search import run_search, search_options


@command(
    argument("file", "a graph file or a label image"),
    Option("-o --output OUT", OUTPUT, "write the colours as CSV, or for an image as an image"),
    Flag("--include-zero", "label 0 is a region, as in superpixels, and not background"),
    AXES,
    BACKGROUND_VALUE,
    search_options(time_limit=30),
    GRAPH_READING,
)
def color(
    file: Path,
    output: Path | None,
    include_zero: bool,
    axes: str | None,
    background_value: int | None,
    search: dict[str, Any],
    reading: dict[str, Any],
    backend: gpucore.BackendName,
) -> Report:
    from kerf.solver_reports.region_colors import Regions

    check_axes_apply(file, axes)
    is_image = gpucore.io.image_suffix(file)
    paints = is_image and output and gpucore.io.image_suffix(output)
    if output and not paints:
        check_table_name(output)
    if is_image:
        image = gpucore.io.read_labels(
            file, axes=axes, background_value=0 if include_zero else background_value
        )
        regions = Regions.of(image.pixels, include_zero=include_zero, backend=backend)
        edges, heading, names = regions.graph, "label", regions.labels
    else:
        reading["weights"] = False
        graph = gpucore.io.read_graph(file, **reading)
        edges, heading, names = graph.edges(), "vertex", graph.ids

    def finish(found: gpucore.Coloring) -> Report:
        if output and paints:
            gpucore.io.write_labels(output, regions.painted(found), like=image)
        elif output:
            rows = zip(names.tolist(), (found.colors + 1).tolist(), strict=True)
            gpucore.io.write_csv(output, (heading, "color"), rows)
        verdict = "fewest" if found.proven else f"not proven; at least {found.lower_bound}"
        fields = {"count": found.count, "lower_bound": found.lower_bound, "colors": found.colors}
        return Report(fields, f"count: {found.count} ({verdict})")

    return run_search(partial(gpucore.color_graph, edges), finish, backend, **search)

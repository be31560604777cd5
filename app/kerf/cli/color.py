"""Colour a graph, or the regions of a label image, with the fewest colours.

FILE is a DIMACS .col file, any other graph file, or a label image, whose regions must differ where they share
a side. Output files number the colours from 1, and leave an image's background 0.

  kerf color queen8_8.col -o colours.csv
  kerf color cells.tif -o four_colours.png
"""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from pathlib import Path

import gpucore
from kerf.cli._graph_options import add_graph_options, check_axes_apply, read_graph_file
from kerf.cli._image_options import add_axes
from kerf.cli._outputs import check_outputs
from kerf.cli._report import Report
from kerf.cli._search_options import add_search_options, search_report, search_settings


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("file", type=Path, metavar="FILE", help="a graph file or a label image")
    parser.add_argument(
        "-o",
        "--output",
        type=Path,
        metavar="OUT",
        help="write the colours as CSV, or for an image as an image",
    )
    parser.add_argument(
        "--include-zero",
        action="store_true",
        help="label 0 is a region, as in superpixels, and not background",
    )
    add_axes(parser)
    add_search_options(parser, time_limit=30)
    add_graph_options(parser)


def run(arguments: Namespace) -> Report:
    check_outputs([arguments.output], [arguments.file])
    check_axes_apply(arguments)
    if _is_image(arguments.output) and not _is_image(arguments.file):
        raise gpucore.InputError(f"{arguments.output}: a graph's colours are a table. Name a .csv file.")
    coloring = _color_image(arguments) if _is_image(arguments.file) else _color_graph(arguments)
    verdict = "fewest" if coloring.proven else f"not proven; at least {coloring.lower_bound}"
    fields = {"count": coloring.count, "lower_bound": coloring.lower_bound, "colors": coloring.colors}
    return search_report(arguments, coloring, fields, f"count: {coloring.count} ({verdict})")


def _color_graph(arguments: Namespace) -> gpucore.Coloring:
    graph = read_graph_file(arguments, weighted=False)
    with search_settings(arguments) as settings:
        coloring = gpucore.color_graph(graph.edges(), **settings)
    if arguments.output is not None and not arguments.plan:
        _write_table(arguments.output, "vertex", graph.ids.tolist(), coloring)
    return coloring


def _color_image(arguments: Namespace) -> gpucore.Coloring:
    from kerf.solver_reports.region_colors import Regions

    image = gpucore.io.read_labels(arguments.file, axes=arguments.axes)
    regions = Regions.of(image.pixels, include_zero=arguments.include_zero, backend=arguments.backend)
    with search_settings(arguments) as settings:
        coloring = gpucore.color_graph(regions.graph, **settings)
    if arguments.output is None or arguments.plan:
        return coloring
    if _is_image(arguments.output):
        gpucore.io.write_labels(arguments.output, regions.painted(coloring), like=image)
    else:
        _write_table(arguments.output, "label", regions.labels.tolist(), coloring)
    return coloring


def _write_table(path: Path, heading: str, names: list[object], coloring: gpucore.Coloring) -> None:
    gpucore.io.write_csv(path, (heading, "color"), zip(names, (coloring.colors + 1).tolist(), strict=True))


def _is_image(path: Path | None) -> bool:
    return path is not None and gpucore.io.image_suffix(path) != ""

"""Divide an image into superpixels, or a stack into supervoxels.

  kerf superpixels photo.jpg --count 400 -o labels.png
  kerf superpixels photo.jpg --count 400 --as means -o mosaic.png
  kerf superpixels stack.tif --count 5000 -o labels.tif --table regions.csv --adjacency touching.csv

Every region is connected, and they are numbered from 0.
"""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import gpucore
from kerf.cli._image_options import add_image_options, read_image_file
from kerf.cli._outputs import check_outputs, rehearse
from kerf.cli._progress import progress_display
from kerf.cli._report import Report

if TYPE_CHECKING:
    from numpy.typing import NDArray


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("image", type=Path, metavar="IMAGE", help="an image or a stack")
    amount = parser.add_mutually_exclusive_group(required=True)
    amount.add_argument("--count", type=int, metavar="N", help="make exactly this many regions")
    amount.add_argument("--threshold", type=float, metavar="COST", help="make every merge up to this cost")
    parser.add_argument("-o", "--output", required=True, type=Path, metavar="OUT", help="the file to write")
    parser.add_argument(
        "--as",
        dest="kind",
        choices=("labels", "means"),
        default="labels",
        help="what to write: a label image (the default), or each region in its mean colour",
    )
    parser.add_argument(
        "--compactness",
        type=float,
        default=1.0,
        metavar="C",
        help="higher gives rounder regions (default: 1)",
    )
    parser.add_argument("--table", type=Path, metavar="CSV", help="write each region's size, centre and mean")
    parser.add_argument("--adjacency", type=Path, metavar="CSV", help="write the pairs of regions that touch")
    add_image_options(parser)


def run(arguments: Namespace) -> Report:
    from kerf.pipeline import object_table

    check_outputs([arguments.output, arguments.table, arguments.adjacency], [arguments.image])
    image = read_image_file(arguments, arguments.image)
    rehearse(arguments.output, image, _WRITERS[arguments.kind])
    hierarchy = _build(arguments, image)
    labels = hierarchy.cut(arguments.count, threshold=arguments.threshold)
    count = int(labels.max()) + 1

    _WRITERS[arguments.kind](arguments.output, image, labels)
    if arguments.table:
        object_table(image, labels, include_zero=True, backend=hierarchy.backend).write(arguments.table)
    if arguments.adjacency:
        graph = hierarchy.adjacency(count)
        rows = zip(graph.tails.tolist(), graph.heads.tolist(), graph.weights.tolist(), strict=True)  # type: ignore[union-attr]
        gpucore.io.write_csv(arguments.adjacency, ("source", "target", "weight"), rows)

    # The cost of the last merge made, which as --threshold gives the same grain in other images.
    threshold = float(hierarchy.costs[-count]) if count < labels.size else 0.0
    fields = {
        "output": arguments.output,
        "count": count,
        "threshold": threshold,
        "backend": hierarchy.backend,
    }
    return Report(fields)


def _build(arguments: Namespace, image: gpucore.io.Image) -> gpucore.SuperpixelHierarchy:
    with progress_display("merging regions") as progress:
        return gpucore.SuperpixelHierarchy(
            image.colors,
            arguments.compactness,
            spacing=image.grid_spacing,
            channel_axis=-1,
            backend=arguments.backend,
            progress=progress,
        )


def _write_labels(path: Path, image: gpucore.io.Image, labels: NDArray[Any]) -> None:
    gpucore.io.write_labels(path, labels, like=image)


def _write_means(path: Path, image: gpucore.io.Image, labels: NDArray[Any]) -> None:
    """The image with each region in its mean colour, in its own dtype and with its own alpha."""
    means = gpucore.measure_objects(labels, image.colors, include_zero=True, backend="cpu").means
    painted = replace(image, pixels=image.pixels.copy())
    means = means if image.pixels.dtype.kind == "f" else means.round()
    painted.colors[...] = means.astype(image.pixels.dtype)[labels]
    gpucore.io.write_image(path, painted)


_WRITERS = {"labels": _write_labels, "means": _write_means}

"""Divide an image into superpixels, or a stack into supervoxels.

  kerf superpixels photo.jpg --count 400 -o labels.png
  kerf superpixels photo.jpg --count 400 --as means -o mosaic.png
  kerf superpixels stack.tif --count 5000 -o labels.tif --table regions.csv --adjacency touching.csv

Every region is connected, and they are numbered from 0.
"""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import gpucore
from kerf import pipeline
from kerf.cli._command import OUTPUT, TABLE, Option, argument, command
from kerf.cli._options import IMAGE_READING, read_image_file
from kerf.cli._outputs import rehearse
from kerf.cli._progress import progress_display
from kerf.cli._report import Report

if TYPE_CHECKING:
    from numpy.typing import NDArray


@command(
    argument("path", "an image or a stack", metavar="IMAGE"),
    Option("--count N", int, "make exactly this many regions"),
    Option("--threshold COST", float, "or make every merge up to this cost"),
    Option("-o --output OUT", OUTPUT, "the file to write", required=True),
    Option("--as KIND", ("labels", "means"), "labels, or means: each region's mean colour", "labels", "kind"),
    Option("--compactness C", float, "higher gives rounder regions", 1.0),
    Option("--table CSV", TABLE, "write each region's size, centre and mean"),
    Option("--adjacency CSV", TABLE, "write the pairs of regions that touch"),
    IMAGE_READING,
)
def superpixels(
    path: Path,
    count: int | None,
    threshold: float | None,
    output: Path,
    kind: str,
    table: Path | None,
    adjacency: Path | None,
    reading: dict[str, Any],
    **merging: Any,
) -> Report:
    if (count is None) == (threshold is None):
        raise click.UsageError("give either --count or --threshold")
    image, write = read_image_file(path, reading), _write_means if kind == "means" else _write_labels
    rehearse(output, image, write)
    with progress_display("merging regions") as progress:
        hierarchy = gpucore.SuperpixelHierarchy(
            image.cut_colors, spacing=image.grid_spacing, channel_axis=-1, **merging, progress=progress
        )
    labels = hierarchy.cut(count, threshold=threshold)
    count = int(labels.max()) + 1

    write(output, image, labels)
    if table:
        pipeline.object_table(image, labels, include_zero=True, backend=hierarchy.backend).write(table)
    if adjacency:
        graph = hierarchy.adjacency(count)
        rows = zip(graph.tails.tolist(), graph.heads.tolist(), graph.weights.tolist(), strict=True)  # type: ignore[union-attr]
        gpucore.io.write_csv(adjacency, ("source", "target", "weight"), rows)

    # The cost of the last merge made, which as --threshold gives the same grain in other images.
    threshold = float(hierarchy.costs[-count]) if count < labels.size else 0.0
    return Report({"output": output, "count": count, "threshold": threshold, "backend": hierarchy.backend})


def _write_labels(path: Path, image: gpucore.io.Image, labels: NDArray[Any]) -> None:
    gpucore.io.write_labels(path, labels, like=image)


def _write_means(path: Path, image: gpucore.io.Image, labels: NDArray[Any]) -> None:
    """The image with each region in its mean colour, in its own dtype and with its own alpha."""
    means = gpucore.measure_objects(labels, image.colors, include_zero=True, backend="cpu").means
    painted = replace(image, pixels=image.pixels.copy())
    means = means if image.pixels.dtype.kind == "f" else means.round()
    painted.colors[...] = means.astype(image.pixels.dtype)[labels]
    gpucore.io.write_image(path, painted)

"""Measure the objects of a label image: size, shape and bounds, and their values in each channel.

  kerf measure cells_labels.tif cells.tif -o cells.csv
  kerf measure tumour.nii.gz scan.nii.gz
  kerf measure mask.png --split --spacing 0.65um

0 is the background. Lengths are in the unit of the image's pixels. Without -o, the table is printed.
"""

from __future__ import annotations

import tempfile
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import gpucore
from kerf import pipeline
from kerf.cli._command import TABLE, Option, argument, command
from kerf.cli._label_files import READING, read_label_file
from kerf.cli._options import SPLIT, read_image_file
from kerf.cli._regions import measure_on_disk
from kerf.cli._report import Report

if TYPE_CHECKING:
    from kerf.columns import Columns


@command(
    argument("labels", "a label image or a mask"),
    argument("image", "the image whose values are measured; without it, only shapes are", required=False),
    Option("-o --output CSV", TABLE, "write the table here"),
    SPLIT,
    Option("--labels-series NAME", str, "as --series, for labels whose file holds several images"),
    READING,
)
def measure(
    labels: Path,
    image: Path | None,
    output: Path | None,
    split: bool,
    labels_series: str | None,
    reading: dict[str, Any],
    backend: gpucore.BackendName,
) -> Report:
    is_as_stored = not split and "background_value" not in reading
    table = measure_on_disk(labels, image, labels_series, reading) if is_as_stored else None
    if table is None:
        table = _measure_in_memory(labels, image, split, labels_series, reading, backend)
    if output is not None:
        table.write(output)
        return Report({"output": output, "count": len(table)})
    rows = [dict(zip(table.columns, row, strict=True)) for row in table]
    return Report({"output": None, "count": len(table), "objects": rows}, _as_csv(table))


def _measure_in_memory(
    labels: Path,
    image: Path | None,
    split: bool,
    labels_series: str | None,
    reading: dict[str, Any],
    backend: gpucore.BackendName,
) -> Columns:
    from kerf.solver_reports.comparison import split_mask

    if image is None:
        source = objects = read_label_file(labels, {"series": labels_series} | reading)
    else:
        background = reading.pop("background_value", None)
        source = read_image_file(image, reading)
        objects = gpucore.io.read_labels(labels, source, series=labels_series, background_value=background)
        if source.spacing is None:
            source = replace(source, spacing=objects.spacing, unit=objects.unit)
    numbered = split_mask(objects.pixels) if split else objects.pixels
    names = {number: segment.name for number, segment in objects.segments.items()}
    is_named = names and numbered is objects.pixels
    # Sums cost less than sending the image to a GPU.
    return pipeline.object_table(
        source,
        numbered,
        names if is_named else None,
        intensities=image is not None,
        backend="cpu" if backend == "auto" else backend,
    )


def _as_csv(table: Columns) -> str:
    """By way of a file, so that printed names are as safe in a spreadsheet as written ones."""
    with tempfile.TemporaryDirectory() as folder:
        table.write(path := Path(folder, "table.csv"))
        return path.read_text("utf-8-sig").rstrip("\n")

"""Reads the label image that a command is about."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path
from typing import Any

import gpucore
from kerf import pipeline
from kerf.cli._command import Section
from kerf.cli._options import IMAGE_READING, with_unit

# Nothing is cut, so there are no channels to choose.
READING = Section(
    IMAGE_READING.name,
    IMAGE_READING.heading,
    *(option for option in IMAGE_READING.options if option.name != "channels"),
)


def read_label_file(path: Path, reading: dict[str, Any]) -> gpucore.io.Image:
    """One picture or volume of labels, as the options of READING say."""
    labels = gpucore.io.read_labels(path, axes=reading.get("axes"), series=reading.get("series"))
    if "time" in reading:
        labels = pipeline.one_volume(labels, path.name, reading["time"])
    elif len(labels.shape) > 3:
        raise gpucore.InputError(f"{path} is a series of volumes. Choose one with --time.")
    return _with_spacing(labels, path, reading)


def read_label_pair(
    path: Path, truth_path: Path, reading: dict[str, Any], truth_series: str | None
) -> tuple[gpucore.io.Image, gpucore.io.Image]:
    """On one grid. Of two that are placed in space, that of the larger, so that nothing is cropped away."""
    labels, axes = read_label_file(path, reading), reading.get("axes")
    if labels.affine is not None:
        truth = gpucore.io.read_labels(truth_path, axes=axes, series=truth_series)
        if truth.affine is not None and len(truth.shape) == 3 and truth.pixels.size > labels.pixels.size:
            placed = gpucore.io.read_labels(
                path, replace(truth, time_point=labels.time_point), axes=axes, series=reading.get("series")
            )
            return _with_spacing(placed, path, reading), truth
    return labels, gpucore.io.read_labels(truth_path, labels, axes=axes, series=truth_series)


def _with_spacing(labels: gpucore.io.Image, path: Path, reading: dict[str, Any]) -> gpucore.io.Image:
    options = with_unit(reading)
    return pipeline.with_spacing(labels, path.name, options.get("spacing"), options.get("unit"))

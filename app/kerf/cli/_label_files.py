"""Reads the label image that a command is about."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import gpucore
from kerf import pipeline
from kerf.cli._command import Section
from kerf.cli._options import BACKGROUND_VALUE, IMAGE_READING, with_unit

_SAME_EXTENT = 0.05  # A resampled grid ends within a voxel of the original's.

# Nothing is cut, so there are no channels to choose.
READING = Section(
    IMAGE_READING.name,
    IMAGE_READING.heading,
    *(option for option in IMAGE_READING.options if option.name != "channels"),
    BACKGROUND_VALUE,
)


def read_label_file(path: Path, reading: dict[str, Any]) -> gpucore.io.Image:
    """One picture or volume of labels, as the options of READING say."""
    labels = _reader(reading)(path, series=reading.get("series"))
    if "time" in reading:
        labels = pipeline.one_volume(labels, path.name, reading["time"])
    elif len(labels.shape) > 3:
        raise gpucore.InputError(f"{path} is a series of volumes. Choose one with --time.")
    return _with_spacing(labels, path, reading)


def read_label_pair(
    path: Path, truth_path: Path, reading: dict[str, Any], truth_series: str | None
) -> tuple[gpucore.io.Image, gpucore.io.Image]:
    """On one grid. Of two that are placed in space, that of the larger, so that nothing is cropped away."""
    labels, read = read_label_file(path, reading), _reader(reading)
    if _is_located(labels):
        truth = read(truth_path, series=truth_series)
        is_one_image = len(truth.shape) in (len(labels.shape), 3)
        if _is_located(truth) and is_one_image and _is_larger(truth, labels):
            placed = read(path, replace(truth, time_point=labels.time_point), series=reading.get("series"))
            return _with_spacing(placed, path, reading), truth
    return labels, read(truth_path, labels, series=truth_series)


def _reader(reading: dict[str, Any]) -> Callable[..., gpucore.io.Image]:
    axes, background = reading.get("axes"), reading.get("background_value")
    return partial(gpucore.io.read_labels, axes=axes, background_value=background)


def _is_located(labels: gpucore.io.Image) -> bool:
    return labels.affine is not None or labels.zarr_format is not None


def _is_larger(one: gpucore.io.Image, other: gpucore.io.Image) -> bool:
    """In space, since a crop at a finer resolution can have more voxels than the whole. Else in voxels."""
    import numpy as np

    share = in_voxels = one.pixels.size / other.pixels.size
    if one.affine is not None and other.affine is not None and one.is_stack:
        share *= abs(np.linalg.det(one.affine) / np.linalg.det(other.affine))
    return (in_voxels if abs(share - 1) < _SAME_EXTENT else share) > 1


def _with_spacing(labels: gpucore.io.Image, path: Path, reading: dict[str, Any]) -> gpucore.io.Image:
    options = with_unit(reading)
    return pipeline.with_spacing(labels, path.name, options.get("spacing"), options.get("unit"))

"""Options that several commands share. Most have the name of the library's keyword that they set."""

from __future__ import annotations

import math
import re
from pathlib import Path
from typing import Any

import gpucore
from kerf import pipeline
from kerf.cli._command import Flag, Option, Section
from kerf.cli._messages import say


def _spacing(text: str) -> tuple[tuple[float, ...], str | None]:
    match = re.fullmatch(r"(?P<sizes>.*[\d.])\s*(?P<unit>Å|nm|[uµμ]m|mm|cm|m)?", text.strip())
    try:
        sizes = tuple(map(float, re.split(r"\s*,\s*|\s+", match["sizes"]))) if match else ()
    except ValueError:
        sizes = ()
    if match is None or len(sizes) not in (1, 2, 3) or not all(0 < size < math.inf for size in sizes):
        raise ValueError(
            f"{text!r} is not 1 to 3 positive numbers, and perhaps Å, nm, um, mm, cm or m, as in 2,0.5,0.5um"
        )
    return sizes, match["unit"] and re.sub("[uμ]", "µ", match["unit"])


def _channels(text: str) -> tuple[str, ...]:
    names = tuple(name.strip() for name in text.split(","))
    if not all(names):
        raise ValueError(f"{text!r} is not names or numbers with commas between them, as in DAPI,2")
    return names


def _weights_column(text: str) -> bool | int | str:
    if text.lower() == "none":
        return False
    return int(text) if text.isdecimal() else text


AXES = Option("--axes AXES", str, "a stack's axes as stored, as in ZCYX (Z: slices, C: channels, T: time)")
TIME = Option("--time T", int, "use this time point of a series, from 0")
SERIES = Option("--series NAME", str, "which DICOM series, OME position or HDF5 data set, of several")
DECIMAL = Option("--decimal MARK", (".", ","), "a table's decimal mark: . or ,")
ENCODING = Option("--encoding NAME", str, "how text that is not UTF-8 is encoded, as in cp1252 or gbk")
HARD_EDGES = Flag("--hard-edges", "in a cut-out, keep just the mask's pixels, unchanged")
MODEL = Option(
    "--model auto|none|NAME",
    str,
    "the pretrained model that finds the objects: auto (the default) is sam2.1-tiny if it can be had; "
    "none uses colours; or sam2.1-small, -base-plus, -large, a hub id or a folder",
)
SPLIT = Flag("--split", "in a mask, each connected part is an object")
PRIOR_KIND = Option(
    "--prior-kind KIND",
    ("mask", "labels", "probabilities", "logits"),
    "what a prior holds, where its file leaves that open: mask, labels, probabilities or logits",
)
PRIOR_CLASS = Option("--prior-class N", int, "which class of a prior's softmax is the object, from 0")
BACKGROUND_VALUE = Option(
    "--background-value N",
    int,
    "the background of labels, strokes or a softmax that leave it open: as in 1, or 255 for black on white",
)

IMAGE_READING = Section(
    "reading",
    "Reading the image (most files need none of these)",
    AXES,
    Option("--spacing [Z,]Y,X[UNIT]", _spacing, "a pixel's size, as in 2,0.5,0.5um (default: the file's)"),
    TIME,
    SERIES,
    Option("--channels NAME,...", _channels, "cut by these only: names, or numbers from 0 (default: all)"),
)
CUT = Section(
    "cut",
    "The cut",
    Option("--smoothness S", float, "higher gives a shorter outline (default: 1)"),
    Option("--color-weight W", float, "higher trusts colour more (default: 1)"),
    Option("--method NAME", ("mincut", "watershed"), "mincut (the default), or watershed for thin shapes"),
    Option("--connectivity N", (6, 26), "a voxel's neighbours: 6 (the default), or 26 for rounder shapes"),
)
GRAPH_READING = Section(
    "reading",
    "Reading the file (most files need none of these)",
    Option(
        "--weights COLUMN", _weights_column, "the column of weights, by heading or number from 1; or none"
    ),
    Flag("--header/--no-header", "whether the first row names the columns"),
    Flag("--names", "vertices are names, even where they look like numbers"),
    DECIMAL,
    ENCODING,
)
DIRECTED_GRAPH_READING = Section(
    GRAPH_READING.name,
    GRAPH_READING.heading,
    *GRAPH_READING.options,
    Flag("--directed/--undirected", "whether each edge leads one way only, or both ways"),
)


def read_image_file(path: Path, reading: dict[str, Any], *, lazy: bool = False) -> gpucore.io.Image:
    """The picture or the volume in `path`, as the options of IMAGE_READING say."""
    options = pipeline.ImageOptions(**with_unit(reading))
    try:
        return pipeline.load_image(path, options, lambda note: say(f"{path}: {note}"), lazy=lazy)
    except gpucore.io.AmbiguousSeriesError as error:
        for name, description in error.choices.items():  # For the terminal alone.
            say(f"--series {name}  {description}")
        raise


def with_unit(reading: dict[str, Any]) -> dict[str, Any]:
    """--spacing sets two keywords."""
    return reading | dict(zip(("spacing", "unit"), reading.get("spacing", ()), strict=False))


def check_axes_apply(file: Path, axes: str | None) -> None:
    """For a command whose file may or may not be a label image."""
    if axes is not None and not (gpucore.io.image_suffix(file) or gpucore.io.may_be_stack(file)):
        raise gpucore.InputError(f"{file} is not an image, so it has no axes. Leave out --axes.")

"""The flags that say how to read an image file."""

from __future__ import annotations

import math
import re
from argparse import ArgumentParser, ArgumentTypeError, Namespace, _ActionsContainer
from pathlib import Path

import gpucore
from kerf import pipeline
from kerf.cli._messages import say

IMAGE_OPTIONS = ("axes", "spacing", "time")

_SPACING = re.compile(r"(?P<sizes>.*[\d.])\s*(?P<unit>nm|[uµμ]m|mm|cm|m)?")


def add_axes(parser: _ActionsContainer) -> None:
    parser.add_argument(
        "--axes",
        metavar="AXES",
        help="a stack's axes as stored, such as ZYX or ZCYX (Z: slices, C: channels, T: time)",
    )


def add_image_options(parser: ArgumentParser) -> None:
    group = parser.add_argument_group("reading the image (most files need none of these)")
    add_axes(group)
    group.add_argument(
        "--spacing",
        type=_parse_spacing,
        metavar="[Z,]Y,X[UNIT]",
        help="a pixel's size, as in 2,0.5,0.5um or 0.3mm (default: the file's)",
    )
    group.add_argument("--time", type=int, metavar="T", help="use this time point of a series, from 0")


def read_image_file(arguments: Namespace, path: Path) -> gpucore.io.Image:
    """A picture or a volume. A film counts as a volume, unless --time picks a frame."""
    if path.is_dir():
        raise gpucore.InputError(f"{path} is a folder. Name an image, or do them all with `kerf batch`.")
    spacing, unit = arguments.spacing or (None, None)
    options = pipeline.ImageOptions(arguments.axes, arguments.time, spacing, unit)
    return pipeline.load_image(path, options, lambda note: say(f"{path}: {note}"))


def _parse_spacing(text: str) -> tuple[tuple[float, ...], str | None]:
    match = _SPACING.fullmatch(text.strip())
    try:
        sizes = tuple(map(float, re.split(r"\s*,\s*|\s+", match["sizes"]))) if match else ()
    except ValueError:
        sizes = ()
    if match is None or len(sizes) not in (1, 2, 3) or not all(0 < size < math.inf for size in sizes):
        raise ArgumentTypeError(
            f"{text!r} is not 1 to 3 positive numbers, and perhaps nm, um, mm, cm or m, as in 2,0.5,0.5um"
        )
    return sizes, match["unit"] and re.sub("[uμ]", "µ", match["unit"])

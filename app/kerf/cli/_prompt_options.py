"""The flags that say where the objects are: boxes, clicks, stroke files and a prior."""

from __future__ import annotations

import math
import re
from collections.abc import Sequence
from functools import partial
from itertools import starmap, zip_longest
from pathlib import Path
from typing import Any, Literal

import click

import gpucore
from kerf import pipeline
from kerf.cli._command import INPUT, Option, Section
from kerf.cli._messages import say
from kerf.cli._options import BACKGROUND_VALUE, DECIMAL, PRIOR_CLASS, PRIOR_KIND

_BOX_FORMS = {2: "X0,Y0,X1,Y1", 3: "X0,Y0,Z0,X1,Y1,Z1"}


def _numbers(text: str) -> list[float]:
    return [*map(float, re.split(r"\s*,\s*|\s+", text.strip("()[] ")))]


def _parse_point(text: str) -> tuple[float, ...]:
    try:
        x, y, *z = _numbers(text)
        if z[1:]:
            raise ValueError(text)
    except ValueError:
        raise ValueError(f"{text!r} is not two numbers, as in 50,35, or three for a volume") from None
    if 0 < x < 1 and 0 < y < 1:
        raise ValueError(f"{text} looks like fractions of the image. Give pixels")
    return x, y, *z


def _parse_box(text: str) -> tuple[int, ...]:
    """Detectors give fractions of pixels. Those are rounded outwards."""
    try:
        edges = _numbers(text)
        if len(edges) not in (4, 6):
            raise ValueError(text)
        near, far = edges[: len(edges) // 2], edges[len(edges) // 2 :]
        box = (*map(math.floor, near), *map(math.ceil, far))
    except (ValueError, OverflowError):
        raise ValueError(f"{text!r} is not four numbers, as in 10,5,90,70, or six for a volume") from None
    if set(box) == {0, 1} and tuple(edges) != box:
        raise ValueError(f"{text} looks like fractions of the image. Give pixels")
    if any(end <= start for start, end in zip(near, far, strict=True)):
        raise ValueError(f"{text} is empty. Give two corners, not a width and a height")
    return box


_several = partial(Option, multiple=True)
PROMPTS = Section(
    "prompts",
    "Where the objects are",
    _several("--box X0,Y0,X1,Y1", _parse_box, f"one for each object, far ends excluded; or {_BOX_FORMS[3]}"),
    _several("--point X,Y[,Z]", _parse_point, "a click for each object; one in a box is that box's"),
    Option("--points CSV", INPUT, "clicks from a table with the columns x,y or x,y,z"),
    _several("--foreground MASK", INPUT, "strokes on the objects: a file that numbers them, or one for each"),
    _several("--background MASK", INPUT, "strokes outside them"),
    Option("--prior FILE", INPUT, "another tool's mask, labels or probabilities, at any size"),
    PRIOR_KIND,
    PRIOR_CLASS,
    BACKGROUND_VALUE,
    # Unlike a `Flag`, it is None unless it is given, which leaves the section empty.
    click.Option(["--split"], is_flag=True, default=None, help="part the prior's touching objects"),
    DECIMAL,
)


def ask_for_prompts(path: Path, image: gpucore.io.Image) -> str:
    point = ",".join("XYZ"[: len(image.shape)])
    return (
        f"say where the object is in {path} ({_size(image)}): give --box {_BOX_FORMS[len(image.shape)]}, "
        f"--point {point}, strokes with --foreground and --background, or --prior."
    )


def read_prompts(
    path: Path,
    image: gpucore.io.Image,
    encoding: str | None,
    box: Sequence[tuple[int, ...]] = (),
    point: Sequence[tuple[float, ...]] = (),
    points: Path | None = None,
    foreground: Sequence[Path] = (),
    background: Sequence[Path] = (),
    prior: Path | None = None,
    decimal: Literal[".", ","] | None = None,
    **about_prior: Any,
) -> pipeline.MergedPrompts:
    form, size = _BOX_FORMS[len(image.shape)], _size(image)
    if not (box or point or points or foreground or background or prior):
        raise gpucore.InputError(ask_for_prompts(path, image))
    if any(len(edges) != 2 * len(image.shape) for edges in box):
        kind = "a volume" if image.is_stack else "a flat picture"
        frame = " Or choose one frame with --time." if "T" in image.axes else ""
        raise gpucore.InputError(f"{path} is {kind} ({size}, axes {image.axes}), so a box is {form}.{frame}")
    if about_prior.keys() - {"background_value"} and not prior:
        raise gpucore.InputError(
            "--prior-kind, --prior-class and --split describe a prior. Name it with --prior."
        )
    count = max(len(box), len(foreground), 1)
    strokes = [*foreground] * count if len(foreground) == 1 else foreground
    rows = zip_longest(box, strokes, background, [prior] * count)
    clicks = [gpucore.io.Prompt("", points=(one,)) for one in point]
    clicks += gpucore.io.read_points(points, decimal=decimal, encoding=encoding) if points else []
    prompts = [*starmap(_prompt, rows), *clicks]
    return pipeline.merge_prompts(image, prompts, say, from_flags=True, **about_prior)


def _size(image: gpucore.io.Image) -> str:
    return "x".join(map(str, reversed(image.shape)))


def _prompt(
    box: tuple[int, ...] | None, foreground: Path | None, background: Path | None, prior: Path | None
) -> gpucore.io.Prompt:
    flat = (box[0], box[1], box[len(box) // 2], box[len(box) // 2 + 1]) if box else None
    slices = (box[2], box[5]) if box and len(box) == 6 else None
    return gpucore.io.Prompt("", flat, False, foreground, background, prior, slices=slices)

"""The flags that say where the objects are: boxes, stroke files and a prior."""

from __future__ import annotations

import math
import re
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from itertools import starmap, zip_longest
from pathlib import Path

import gpucore
from kerf import pipeline
from kerf.cli._messages import say

PROMPT_OPTIONS = ("box", "foreground", "background", "prior", "prior_kind", "prior_class")

_BOX_FORMS = {2: "X0,Y0,X1,Y1", 3: "X0,Y0,Z0,X1,Y1,Z1"}


def add_prompt_options(parser: ArgumentParser) -> None:
    prompts = parser.add_argument_group("where the objects are")
    prompts.add_argument(
        "--box",
        type=_parse_box,
        action="append",
        metavar=_BOX_FORMS[2],
        help=f"one for each object, from the top left, far ends excluded; in a volume {_BOX_FORMS[3]}",
    )
    prompts.add_argument(
        "--foreground",
        type=Path,
        action="append",
        metavar="MASK",
        help="strokes on the objects: one file that numbers them, or a file for each",
    )
    prompts.add_argument(
        "--background", type=Path, action="append", metavar="MASK", help="strokes outside them"
    )
    prompts.add_argument(
        "--prior", type=Path, metavar="FILE", help="another tool's mask, labels or probabilities, at any size"
    )
    prompts.add_argument(
        "--prior-kind", choices=("mask", "labels", "probabilities", "logits"), help="what the prior holds"
    )
    prompts.add_argument(
        "--prior-class", type=int, metavar="K", help="the object's class in a softmax, from 0"
    )


def prompt_files(arguments: Namespace) -> list[Path]:
    return [*(arguments.foreground or []), *(arguments.background or []), *filter(None, [arguments.prior])]


def read_prompts(arguments: Namespace, image: gpucore.io.Image) -> pipeline.MergedPrompts:
    form = _BOX_FORMS[len(image.shape)]
    size = "x".join(map(str, reversed(image.shape)))
    if not arguments.box and not prompt_files(arguments):
        raise gpucore.InputError(
            f"say where the object is in {arguments.image} ({size}): give --box {form}, "
            "strokes with --foreground and --background, or --prior."
        )
    if any(len(box) != 2 * len(image.shape) for box in arguments.box or []):
        kind = "a volume" if image.is_stack else "a flat picture"
        raise gpucore.InputError(
            f"{arguments.image} is {kind} ({size}, axes {image.axes}), so a box is {form}."
        )
    boxes, strokes = arguments.box or [], arguments.foreground or []
    count = max(len(boxes), len(strokes), 1)
    rows = zip_longest(
        boxes,
        strokes * count if len(strokes) == 1 else strokes,
        arguments.background or [],
        [arguments.prior] * count,
    )
    return pipeline.merge_prompts(
        image,
        [*starmap(_prompt, rows)],
        say,
        from_flags=True,
        prior_kind=arguments.prior_kind,
        prior_class=arguments.prior_class,
    )


def _prompt(
    box: tuple[int, ...] | None, foreground: Path | None, background: Path | None, prior: Path | None
) -> gpucore.io.Prompt:
    flat = box and (box[0], box[1], box[len(box) // 2], box[len(box) // 2 + 1])
    slices = (box[2], box[5]) if box and len(box) == 6 else None
    return gpucore.io.Prompt("", flat or None, False, foreground, background, prior, slices=slices)


def _parse_box(text: str) -> tuple[int, ...]:
    """Detectors give fractions of pixels. Those are rounded outwards."""
    try:
        edges = [*map(float, re.split(r"\s*,\s*|\s+", text.strip("()[] ")))]
        if len(edges) not in (4, 6):
            raise ValueError(text)
        near, far = edges[: len(edges) // 2], edges[len(edges) // 2 :]
        box = (*map(math.floor, near), *map(math.ceil, far))
    except (ValueError, OverflowError):
        raise ArgumentTypeError(
            f"{text!r} is not four numbers, as in 10,5,90,70, or six for a volume"
        ) from None
    if set(box) == {0, 1} and tuple(edges) != box:
        raise ArgumentTypeError(f"{text} looks like fractions of the image. Give pixels")
    if any(end <= start for start, end in zip(near, far, strict=True)):
        raise ArgumentTypeError(f"{text} is empty. Give two corners, not a width and a height")
    return box

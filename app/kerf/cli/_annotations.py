"""`kerf segment --annotations`: one image's objects from a file, as a batch would take them."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

import gpucore
from kerf import pipeline
from kerf.cli._command import INPUT, Option, Section
from kerf.cli._messages import say
from kerf.cli._output_options import MASKS

ANNOTATIONS = Section(
    "annotated",
    "Objects from an annotation file",
    Option("--annotations FILE", INPUT, "COCO, LabelMe, Pascal VOC or YOLO, in place of other prompts"),
    MASKS,
)


def check_annotated(annotated: dict[str, Any], prompts: dict[str, Any]) -> None:
    if annotated and "annotations" not in annotated:
        raise click.UsageError("--masks is for the outlines of a file. Name it with --annotations")
    for name in prompts if annotated else ():
        raise click.UsageError(f"--annotations cannot go with --{name.replace('_', '-')}")


def from_annotations(
    path: Path,
    image: gpucore.io.Image,
    cut: Callable[[pipeline.MergedPrompts], tuple[pipeline.Result, pipeline.Model | None]],
    encoding: str | None,
    kind: pipeline.Kind,
    output: Path,
    annotations: Path,
    masks: pipeline.Masks = "keep",
) -> tuple[pipeline.Result, pipeline.Model | None]:
    """Classes keep their numbers, so those of a YOLO `output` are listed here and now."""
    from dataclasses import replace

    read = gpucore.io.read_yolo if annotations.suffix.lower() == ".txt" else gpucore.io.read_prompts
    listed, model = read(annotations, encoding=encoding), None
    entry = replace(_entry_of(path, listed, annotations), path=path)
    entry = pipeline.as_asked(entry, masks, for_coco=kind in pipeline.COCO_KINDS)
    if entry.problem:
        raise gpucore.InputError(entry.problem)
    for note in entry.notes:
        say(note)

    def cut_and_note_model(prompts: pipeline.MergedPrompts) -> pipeline.Result:
        nonlocal model
        result, model = cut(prompts)
        return result

    result = pipeline.solve_listed(image, entry, masks, say, cut_and_note_model)
    if kind == pipeline.Kind.YOLO:
        pipeline.add_yolo_classes(output.parent, listed.classes.values(), encoding, replacing=output)
    return replace(result, listed=replace(listed, images=(entry,))), model


def _entry_of(image: Path, listed: gpucore.io.PromptList, file: Path) -> gpucore.io.PromptedImage:
    """By its place, or else by its name. A file that is about one image may call it anything."""
    found = [one for one in listed.images if one.path.name == image.name]
    found = [one for one in found if one.path.resolve() == image.resolve()] or found
    if len(listed.images) == 1 and listed.images[0].id is None:
        found = [*listed.images]
    if len(found) != 1:
        count = f"{len(found)} images" if found else "no image"
        raise gpucore.InputError(f"{file} has {count} called {image.name}, and none at {image}.")
    return found[0]

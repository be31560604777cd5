"""Finds a batch's images and prompts, in a file or in a folder."""

from __future__ import annotations

import os
from dataclasses import replace
from pathlib import Path
from typing import Literal

import gpucore
from kerf import document
from kerf.batch._job import Row
from kerf.batch.plan._scan import read_folder
from kerf.document import is_project, natural_order
from kerf.pipeline import has_marks, new_class_order

_UNNAMED = "object"


def read_source(
    source: Path,
    images: str | os.PathLike[str] | None,
    output: Path,
    decimal: Literal[".", ","] | None,
    encoding: str | None,
) -> tuple[gpucore.io.PromptList, list[Row]]:
    """Also returns a row for each file in a folder that could be an image, and is not used."""
    if images is not None and not Path(images).is_dir():
        raise gpucore.InputError(f"{images} is not a folder. Name the folder that holds the images.")
    if source.is_dir():
        annotations = None if images is None else source.resolve()
        listed, skipped = read_folder(Path(images or source).resolve(), annotations, output, encoding)
    elif source.suffix.lower() in (".yaml", ".yml"):
        raise gpucore.InputError(
            f"{source} holds no boxes. For a YOLO data set, name the folder of its images."
        )
    else:
        listed, skipped = gpucore.io.read_prompts(source, images, decimal=decimal, encoding=encoding), []
    if not listed.images:
        raise gpucore.InputError(f"{source} lists no images.")
    return _with_saved_objects(listed), skipped


def _with_saved_objects(listed: gpucore.io.PromptList) -> gpucore.io.PromptList:
    """Gives each project a prompt for each of its objects, since classes are numbered before work starts."""
    images = tuple(_saved_objects(image) if is_project(image.path) else image for image in listed.images)
    projects = [image for image in images if is_project(image.path)]
    projects.sort(key=lambda project: (project.path.parent, natural_order(project.path)))
    names = new_class_order([prompt.label for prompt in project.prompts or ()] for project in projects)
    new = [name for name in names if name not in listed.classes.values()]
    classes = {**listed.classes, **dict(enumerate(new, max(listed.classes, default=0) + 1))}
    return replace(listed, images=images, classes=classes)


def _saved_objects(project: gpucore.io.PromptedImage) -> gpucore.io.PromptedImage:
    """A list's row may mark the project's image anew, or give a class to its unnamed objects."""
    rows = project.prompts or ()
    if project.problem or any(map(has_marks, rows)):
        return project
    try:
        names = document.object_names(project.path)
    except (gpucore.InputError, OSError) as error:
        return replace(project, problem=str(error))
    labels = (rows[0].label if rows and name == _UNNAMED else name for name in names)
    return replace(
        project, prompts=tuple(gpucore.io.Prompt(project.path.name, label=label) for label in labels)
    )

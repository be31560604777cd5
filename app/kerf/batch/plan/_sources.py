"""Finds a batch's images and prompts, in a file or in a folder."""

from __future__ import annotations

import logging
import os
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Literal

import gpucore
from kerf.batch._job import STATE_FOLDER
from kerf.document import is_project, object_names, stem_of
from kerf.pipeline import has_marks

_UNNAMED = "object"


def read_source(
    source: Path, images: Path | None, output: Path, decimal: Literal[".", ","] | None
) -> gpucore.io.PromptList:
    if images is not None and not images.is_dir():
        raise gpucore.InputError(f"{images} is not a folder. Name the folder that holds the images.")
    if source.is_dir():
        listed = _read_folder((images or source).resolve(), images and source.resolve(), output)
    elif source.suffix.lower() in (".yaml", ".yml"):
        raise gpucore.InputError(
            f"{source} holds no boxes. For a YOLO data set, name the folder of its images."
        )
    else:
        listed = gpucore.io.read_prompts(source, images, decimal=decimal)
    if not listed.images:
        raise gpucore.InputError(f"{source} lists no images.")
    return _with_saved_objects(listed)


def _with_saved_objects(listed: gpucore.io.PromptList) -> gpucore.io.PromptList:
    """Gives each project a prompt for each of its objects, since classes are numbered before work starts."""
    images = tuple(_saved_objects(image) if is_project(image.path) else image for image in listed.images)
    names = {prompt.label for image in images for prompt in image.prompts or ()}
    new = sorted(names - {*listed.classes.values(), ""})
    classes = {**listed.classes, **dict(enumerate(new, max(listed.classes, default=0) + 1))}
    return replace(listed, images=images, classes=classes)


def _saved_objects(project: gpucore.io.PromptedImage) -> gpucore.io.PromptedImage:
    """A list's row may mark the project's image anew, or give a class to its unnamed objects."""
    rows = project.prompts or ()
    if project.problem or any(map(has_marks, rows)):
        return project
    try:
        names = object_names(project.path)
    except (gpucore.InputError, OSError) as error:
        return replace(project, problem=str(error))
    labels = (rows[0].label if rows and name == _UNNAMED else name for name in names)
    return replace(
        project, prompts=tuple(gpucore.io.Prompt(project.path.name, label=label) for label in labels)
    )


def _read_folder(folder: Path, annotations: Path | None, output: Path) -> gpucore.io.PromptList:
    files = list(_walk(folder))
    if not files:
        problem = f"{folder} holds no images and no projects."
        advice = "If they are elsewhere, say where ({})."
        raise gpucore.InputError(gpucore.io.Message(problem, advice, images=...))
    # A later run could not tell such outputs from inputs.
    if output.is_relative_to(folder) and any(file.is_relative_to(output) for file in files):
        raise gpucore.InputError(f"{output} holds input images. Give the outputs a folder of their own.")
    projects = {file.with_suffix(""): file for file in files if is_project(file)}
    listed = gpucore.io.find_prompts([file for file in files if not is_project(file)], folder, annotations)
    if not projects:
        return listed
    # A project holds its image and its finished mask, so it stands in for the image beside it.
    images = [image for image in listed.images if image.path.parent / stem_of(image.path) not in projects]
    images += [gpucore.io.PromptedImage(project, ()) for project in projects.values()]
    images.sort(key=lambda image: image.path)
    return replace(listed, images=tuple(images), files=(*listed.files, *files))


def _walk(folder: Path) -> Iterator[Path]:
    """Images and projects, in a fixed order. Hidden files and the outputs of batches are left out."""
    seen = set()
    for name, subfolders, files in os.walk(folder, onerror=_warn, followlinks=True):
        here = Path(name)
        if here.resolve() in seen or (here != folder and STATE_FOLDER in subfolders):
            subfolders.clear()
            continue
        seen.add(here.resolve())
        subfolders[:] = sorted(subfolder for subfolder in subfolders if subfolder[0] != ".")
        paths = (here / file for file in sorted(files) if file[0] != ".")
        yield from (path for path in paths if gpucore.io.image_suffix(path) or is_project(path))


def _warn(error: OSError) -> None:
    logging.getLogger("kerf").warning(f"{error.filename} is left out: {error.strerror}.")

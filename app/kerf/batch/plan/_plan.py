"""Turns a list of images into jobs, and checks where they will write before any work is done."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

import gpucore
from kerf.batch._job import REGION_LABEL, Job, Recipe, prompt_files
from kerf.batch.plan._names import Guard, output_stems, relative_names, summary_names
from kerf.batch.store._folder import OutputFolder
from kerf.pipeline import EXPORTS, YOLO_CLASSES, Kind, add_yolo_classes


@dataclass(frozen=True)
class Plan:
    """Made from the whole list, so that every shard agrees on names and numbers. Each image has an `id`."""

    jobs: list[Job]
    classes: Mapping[int, str]
    guard: Guard


def make_plan(listed: gpucore.io.PromptList, recipe: Recipe, folder: OutputFolder) -> Plan:
    images = [image.path for image in listed.images]
    marks = (path for image in listed.images for path in prompt_files(image))
    guard = Guard(folder.path, [*listed.files, *images, *marks])
    for name in (*_run_files(recipe, folder.shard), *(f"{state}/any" for state in folder.state_folders)):
        if objection := guard.objection(name):
            raise gpucore.InputError(objection)

    endings = [end + suffix for kind, end in recipe.stem_endings.items() for suffix in EXPORTS[kind].suffixes]
    names = relative_names(images, listed.folder)
    stems = output_stems(names, endings, _run_files(recipe, ""))
    has_ids = all(image.id is not None for image in listed.images if not image.problem)
    jobs = []
    for position, (image, name, stem) in enumerate(zip(listed.images, names, stems, strict=True), 1):
        if recipe.superpixels:
            image = replace(image, prompts=(), problem=None, notes=())
        objections = (guard.objection(stem + ending) for ending in endings)
        problem = image.problem or next(filter(None, objections), None)
        jobs.append(Job(replace(image, problem=problem, id=image.id if has_ids else position), name, stem))
    return Plan(jobs, {1: REGION_LABEL} if recipe.superpixels else listed.classes, guard)


def with_yolo_classes(
    jobs: list[Job], classes: Iterable[str], output: Path, encoding: str | None
) -> list[Job]:
    """Adds to the folder's classes.txt before any work, so that no label file is ever without its names."""
    numbers = add_yolo_classes(output, classes, encoding)
    return [
        replace(job, yolo_classes={name: numbers.get(name, 0) for name in job.labels or [REGION_LABEL]})
        for job in jobs
    ]


def _run_files(recipe: Recipe, shard: str) -> list[str]:
    """The outputs that belong to no one image."""
    report, sheet, coco = summary_names(shard)
    wanted = {report: True, sheet: True, coco: recipe.has_coco, YOLO_CLASSES: Kind.YOLO in recipe.kinds}
    return [name for name in wanted if wanted[name]]

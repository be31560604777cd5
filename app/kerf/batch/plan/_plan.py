"""Turns a list of images into jobs, and checks where they will write before any work is done."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path, PurePosixPath
from typing import Any

import gpucore
from kerf import document  # Its names for projects are slow to import, and seldom needed.
from kerf.batch._job import REGION_LABEL, Job, Recipe, Row, prompt_files
from kerf.batch.plan._names import Guard, Pseudonyms, folded, output_stems, relative_names, summary_names
from kerf.batch.store._folder import OutputFolder
from kerf.document import is_project, stem_of
from kerf.pipeline import (
    EXPORTS,
    YOLO_CLASSES,
    Kind,
    Use,
    add_yolo_classes,
    as_asked,
    marks_on,
    public_name,
    uses_of,
)


@dataclass(frozen=True)
class Plan:
    """Made from the whole list, so that every shard agrees on names and numbers. Each image has an `id`.

    `renamed` has the images whose names would tell who a patient is, by the names that they have instead.
    """

    jobs: list[Job]
    classes: Mapping[int, str]
    guard: Guard
    pseudonyms: Pseudonyms
    renamed: dict[str, Path]
    coco_keys: Mapping[str, Any] | None


def make_plan(
    listed: gpucore.io.PromptList, recipe: Recipe, folder: OutputFolder, skipped: Iterable[Row]
) -> Plan:
    images = [image.path for image in listed.images]
    marks = (path for image in listed.images for path in prompt_files(image))
    for store in filter(gpucore.io.is_image_folder, {folder.path, *folder.path.parents} & {*images}):
        raise gpucore.InputError(f"{store} is one image. Put the outputs outside it.")
    guard = Guard(folder.path, [*listed.files, *images, *marks])
    for name in (*_run_files(recipe, folder.shard), *(f"{state}/any" for state in folder.state_folders)):
        if objection := guard.objection(name):
            raise gpucore.InputError(objection)

    endings = [
        end + suffix
        for kind, end in recipe.stem_endings.items()
        for suffix in EXPORTS[kind].possible_suffixes(recipe.suffix)
    ]
    pseudonyms = Pseudonyms([*images, *(listed.folder / row.image for row in skipped)])
    own_names = relative_names(images, listed.folder)
    names = [*map(pseudonyms.name, own_names, images)]
    renamed = {name: image for name, own, image in zip(names, own_names, images, strict=True) if name != own}
    stems = output_stems(names, endings, _run_files(recipe, ""))
    has_ids = all(image.id is not None for image in listed.images if not image.problem)
    jobs = []
    for position, (image, name, stem) in enumerate(zip(listed.images, names, stems, strict=True), 1):
        if recipe.superpixels:
            image = replace(image, prompts=(), problem=None, notes=(), crowds=())
        image = as_asked(image, recipe.masks, for_coco=recipe.has_coco)
        objections = (guard.objection(stem + ending) for ending in endings)
        problem = image.problem or next(filter(None, objections), None)
        jobs.append(Job(replace(image, problem=problem, id=image.id if has_ids else position), name, stem))
    if Kind.YOLO in recipe.kinds:
        jobs = _with_yolo_stems(jobs, guard)
    named = {crowd["category_id"] for job in jobs for crowd in job.image.crowds} - {*listed.classes.values()}
    classes = {**listed.classes, **dict(enumerate(sorted(named), max(listed.classes, default=0) + 1))}
    return Plan(
        jobs,
        {1: REGION_LABEL} if recipe.superpixels else classes,
        guard,
        pseudonyms,
        renamed,
        listed.coco_keys,
    )


def possible_uses(job: Job, recipe: Recipe) -> set[Use]:
    """What a model could be asked for, as far as that shows before any file is read."""
    if job.image.problem or recipe.settings.method != "mincut":
        return set()
    marks, path = marks_on([one for one in job.image.prompts or () if not one.outline]), job.image.path
    may_be_stack = False
    with suppress(OSError):  # Its worker reports that.
        may_be_stack = is_project(path) or gpucore.io.may_be_stack(path)
    return uses_of(False, marks) | uses_of(may_be_stack, marks)


def with_yolo_classes(
    jobs: list[Job], classes: Iterable[str], output: Path, encoding: str | None
) -> list[Job]:
    """Adds to the folder's classes.txt before any work, so that no label file is ever without its names."""
    numbers = add_yolo_classes(output, classes, encoding)
    return [
        replace(job, yolo_classes={name: numbers.get(name, 0) for name in job.labels or [REGION_LABEL]})
        for job in jobs
    ]


def _with_yolo_stems(jobs: list[Job], guard: Guard) -> list[Job]:
    """YOLO pairs a file with an image by name alone, so a project's is named after its image."""
    stems_in = cache(
        lambda folder: {stem_of(file) for file in folder.glob("*") if gpucore.io.image_suffix(file)}
    )

    def renamed(job: Job) -> Job:
        path = job.image.path
        if is_project(path) and not job.image.problem and stem_of(path) not in stems_in(path.parent):
            with suppress(gpucore.InputError, OSError):  # Its worker reports that.
                project = document.load_project(path)
                if (image := document.result_of(project, path, project.labels).image_file()).is_file():
                    stem = stem_of(Path(public_name(image)))
                    return replace(job, yolo_stem=str(PurePosixPath(job.stem).with_name(stem)))
        return job

    jobs = [*map(renamed, jobs)]
    claims = Counter(folded(job.yolo_stem or job.stem) for job in jobs if job.image.prompts is not None)
    claims[YOLO_CLASSES.removesuffix(".txt")] += 1

    def checked(job: Job) -> Job:
        if job.yolo_stem is None:
            return job
        shared = f"its YOLO file, {job.yolo_stem}.txt, would be another's too. Keep one project for an image."
        problem = shared if claims[folded(job.yolo_stem)] > 1 else guard.objection(f"{job.yolo_stem}.txt")
        return replace(job, image=replace(job.image, problem=problem))

    return [*map(checked, jobs)]


def _run_files(recipe: Recipe, shard: str) -> list[str]:
    """The outputs that belong to no one image."""
    report, sheet, coco = summary_names(shard)
    wanted = {report: True, sheet: True, coco: recipe.has_coco, YOLO_CLASSES: Kind.YOLO in recipe.kinds}
    return [name for name in wanted if wanted[name]]

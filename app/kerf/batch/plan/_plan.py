"""Turns a list of images into jobs, and checks where they will write before any work is done."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace

import gpucore
from kerf.batch._job import REGION_LABEL, STATE_FOLDER, Job, Recipe, input_files
from kerf.batch.plan._names import Guard, output_stems, relative_names
from kerf.batch.store._folder import SUMMARY_DIGESTS, OutputFolder
from kerf.batch.store._replaced import REPLACED_FOLDER
from kerf.pipeline import YOLO_CLASSES, Kind, yolo_classes


@dataclass(frozen=True)
class Plan:
    """Made from the whole list, so that every shard agrees on names and numbers. Each image has an `id`."""

    jobs: list[Job]
    classes: Mapping[int, str]


def summary_names(recipe: Recipe, shard: str) -> dict[str, str]:
    """The files that describe a whole run."""
    names = {"report": f"report{shard}.csv", "sheet": f"report{shard}.html"}
    if recipe.has_coco:
        names["coco"] = f"annotations{shard}.json"
    return names


def make_plan(listed: gpucore.io.PromptList, recipe: Recipe, folder: OutputFolder) -> Plan:
    guard = Guard(
        folder.path, [*listed.files, *(path for image in listed.images for path in input_files(image))]
    )
    class_list = [YOLO_CLASSES] if Kind.YOLO in recipe.kinds else []
    summaries = [*summary_names(recipe, folder.shard).values(), *class_list]
    own_folders = f"{STATE_FOLDER}/unfinished{folder.shard}", SUMMARY_DIGESTS, REPLACED_FOLDER
    for name in (*summaries, *(f"{own}/any" for own in own_folders)):
        if objection := guard.objection(name):
            raise gpucore.InputError(objection)

    classes = {1: REGION_LABEL} if recipe.superpixels else listed.classes
    yolo = yolo_classes(folder.path, classes.values()) if Kind.YOLO in recipe.kinds else {}
    numbers = {name: (number, yolo.get(name, 0)) for number, name in classes.items()}
    names = relative_names([image.path for image in listed.images], listed.folder)
    stems = output_stems(names, recipe.endings, [*summary_names(recipe, "").values(), *class_list])
    has_ids = all(image.id is not None for image in listed.images if not image.problem)
    jobs = []
    for position, (image, name, stem) in enumerate(zip(listed.images, names, stems, strict=True), 1):
        if recipe.superpixels:
            image = replace(image, prompts=(), problem=None)
        objections = (guard.objection(stem + ending) for ending in recipe.endings)
        problem = image.problem or next(filter(None, objections), None)
        labels = {prompt.label for prompt in image.prompts or ()} or {REGION_LABEL}
        own = {label: numbers[label] for label in labels if label in numbers}
        jobs.append(
            Job(replace(image, problem=problem, id=image.id if has_ids else position), name, stem, own)
        )
    return Plan(jobs, classes)

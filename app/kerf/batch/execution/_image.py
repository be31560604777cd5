"""Takes one job through the pipeline, with its solves on this worker's servers."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import asdict, replace
from functools import lru_cache
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np
import PIL.Image
from numpy.typing import NDArray

import gpucore
from kerf import document, pipeline
from kerf.batch._job import REGION_LABEL, Job, Recipe, Row
from kerf.batch.execution._cpu_server import has_cpu_server, segment_boxes, solve_small
from kerf.batch.execution._gpu_server import solve
from kerf.batch.execution._group import is_in_group, segment_in_group
from kerf.batch.report._doubt import Doubt, assess, worst
from kerf.document import is_project
from kerf.pipeline import BatchObject, Result

_SMALL_PIXELS = 2**20  # One core cuts so many in well under a second.
_MOST_WAITING_BYTES = 2**23  # of an image that is held while the rest of its group is read
_THUMBNAIL_QUALITY = 90
_THUMBNAIL_SIDE = 400  # at most, and over half that: the sheet then shrinks it, which smooths it


def find_objects(
    job: Job, recipe: Recipe, backend: gpucore.BackendName
) -> tuple[Result, Row, tuple[BatchObject, ...]]:
    """The row does not name an output yet."""
    notes: list[str] = []
    prompts, is_saved = job.image.prompts or (), False
    if is_project(job.image.path):
        is_saved = not recipe.superpixels and not any(map(pipeline.has_marks, prompts))
        result = _open_project(job, recipe, backend, is_saved, notes)
    else:
        image = pipeline.load_image(job.image.path, recipe.reading, notes.append, among_many=True)
        result = Result(image, job.image.path, np.zeros(image.shape, np.uint8), [])
    if "name" in result.image.patient_details and PurePosixPath(job.name).name == job.image.path.name:
        notes.append(
            "its name may tell who the patient is, and its scan is not beside it to check: rename it."
        )
    for kind in recipe.kinds:
        pipeline.EXPORTS[kind].check_describes(result.image, "it")

    boxes: dict[int, pipeline.Box | None] = {}
    model = result.made_by if is_saved and not recipe.superpixels else None
    if recipe.superpixels:
        result = _regions(result, recipe.superpixels, backend)
    elif is_saved:
        boxes = dict.fromkeys(number for number, name in enumerate(result.names, 1) if name)
    else:
        result, boxes, model = _cut(result, job, recipe, backend, notes)
    doubts = assess(result.image.cut_colors, result.labels, boxes, result.scores)
    boxes = dict(sorted((boxes | dict.fromkeys(result.drawn)).items()))  # What people drew is not doubted.
    doubt, reason = worst(doubts)
    row = row_of(job, result, doubt, " ".join([*notes, reason]).rstrip())
    objects = tuple(_listed(result, number, box, doubts.get(number)) for number, box in boxes.items())
    return result, replace(row, model=model.name, model_device=model.device) if model else row, objects


def row_of(job: Job, result: Result, doubt: float, note: str) -> Row:
    width, height, slices = (*result.labels.shape[::-1], 1)[:3]
    numbers = result.labels[result.labels != 0]
    objects = len(np.unique(numbers)) if len(result.names) > 1 else min(numbers.size, 1)
    if result.drawn:  # Some may be hidden by others.
        objects = len({*pipeline.numbers_in(result.labels), *result.drawn})
    return Row(job.name, "done", None, width, height, slices, objects, numbers.size, doubt, note)


def write_thumbnail(path: Path, result: Result) -> None:
    """It is not flushed to the disk as outputs are: if a power cut damages it, its image is done again."""
    PIL.Image.fromarray(thumbnail(result).pixels).save(path, quality=_THUMBNAIL_QUALITY)


def thumbnail(result: Result) -> gpucore.io.Image:
    """Of a stack, the slice in which the objects are largest; of equals, that nearest the middle."""
    image, labels = result.image, result.labels
    step = slice(None, None, -(-max(labels.shape[-2:]) // _THUMBNAIL_SIDE))
    chosen: tuple[int | slice, ...] = (step, step)
    if image.is_stack:
        areas = np.count_nonzero(labels[:, step, step], axis=(1, 2))
        fullest = np.flatnonzero(areas == areas.max())
        chosen = (int(fullest[len(fullest) // 2]), step, step)
    pixels = image.pixels[chosen]
    if "pixels" in image.patient_details:  # A name may be burned into them, and the sheet gets passed round.
        pixels = np.zeros_like(pixels)
    small = replace(image, pixels=pixels, axes=image.axes[labels.ndim - 2 :], icc_profile=None)
    return replace(result, image=small, labels=labels[chosen].copy()).overlay()


def _listed(result: Result, number: int, box: pipeline.Box | None, doubt: Doubt | None) -> BatchObject:
    if box:
        area = pipeline.area_of(box, result.labels.shape)[::-1]
        box = (*(part.start for part in area), *(part.stop for part in area))
    return BatchObject(number, result.names[number - 1], box, doubt.amount if doubt else 0.0)


def _open_project(
    job: Job, recipe: Recipe, backend: gpucore.BackendName, is_saved: bool, notes: list[str]
) -> Result:
    """With its own mask if `is_saved`. Otherwise only its image is wanted."""
    path, project = job.image.path, document.load_project(job.image.path)
    unused = [
        name for name in ("axes", "time", "series", "channels") if getattr(recipe.reading, name) is not None
    ]
    if is_saved:
        defaults = asdict(gpucore.SegmentSettings())
        unused += [name for name, value in asdict(recipe.settings).items() if value != defaults[name]]
    if flags := ", ".join(f"--{name.replace('_', '-')}" for name in unused):
        notes.append(f"a project is taken as it was saved, without {flags}.")
    is_unfinished = is_saved and not project.metadata.solved
    labels = solve(_finish_project, path, backend) if is_unfinished else project.labels
    image = pipeline.with_spacing(project.image, path.name, recipe.reading.spacing, recipe.reading.unit)
    names = [prompt.label for prompt in job.image.prompts or ()]  # A list may name unnamed objects.
    return replace(document.result_of(project, path, labels), image=image, names=names)


def _finish_project(path: Path, backend: gpucore.BackendName) -> NDArray[Any]:
    """For one that was saved in the middle of a solve."""
    return document.final_labels(document.load_project(path), backend)


def _cut(
    opened: Result, job: Job, recipe: Recipe, backend: gpucore.BackendName, notes: list[str]
) -> tuple[Result, dict[int, pipeline.Box | None], gpucore.LoadedModel | None]:
    """Also returns the box of each object that was cut, unless others share it, and the model that ran."""
    image, model = opened.image, None
    boxes: dict[int, pipeline.Box | None] = {}

    def cut(prompts: pipeline.MergedPrompts) -> Result:
        nonlocal model
        wanted = job.model and job.model.narrowed(pipeline.uses_of(image.is_stack, prompts.marks))
        model = _loaded(wanted, backend) if wanted else None
        settings = replace(recipe.settings, model=model.name if model else None)
        call = _solver(image, prompts, settings)
        boxes.update(dict.fromkeys(prompts.boxes) if prompts.share_a_box else prompts.boxes)
        return pipeline.solve(image, opened.image_path, prompts, settings, call, backend=backend)

    about_prior = {"prior_kind": recipe.prior_kind, "prior_class": recipe.prior_class, "split": recipe.split}
    about_prior["background_value"] = recipe.background_value
    result = pipeline.solve_listed(image, job.image, recipe.masks, notes.append, cut, **about_prior)
    return (
        replace(
            result, image_path=opened.image_path, find_image=opened.find_image, held_image=opened.held_image
        ),
        boxes,
        model,
    )


def _solver(
    image: gpucore.io.Image, prompts: pipeline.MergedPrompts, settings: gpucore.SegmentSettings
) -> Callable[..., gpucore.Segmentation]:
    is_small = not image.is_stack and math.prod(image.shape) <= _SMALL_PIXELS
    if not is_small or prompts.prior is not None or settings.method != "mincut":
        return solve
    has_only_boxes = prompts.foreground is None and prompts.background is None
    if settings.model:
        return segment_boxes if has_only_boxes else solve
    can_wait = has_only_boxes and is_in_group() and image.pixels.nbytes <= _MOST_WAITING_BYTES
    return segment_in_group if can_wait and not has_cpu_server() else solve_small


@lru_cache(8)
def _loaded(model: pipeline.Model, backend: gpucore.BackendName) -> gpucore.LoadedModel:
    """A cluster's worker may have other weights under the same name."""
    loaded = solve(gpucore.load_model, model.name, backend=backend)
    if loaded.revision != model.revision:
        raise gpucore.ModelError(
            f"A worker has {model.name} at {loaded.revision}, and not at {model.revision}."
        )
    return loaded


def _regions(opened: Result, count: int, backend: gpucore.BackendName) -> Result:
    image, names = opened.image, [REGION_LABEL] * count
    regions = solve(
        gpucore.superpixels,
        image.cut_colors,
        count,
        spacing=image.grid_spacing,
        channel_axis=-1,
        backend=backend,
    )
    return Result(
        image,
        opened.image_path,
        regions + 1,
        names,
        find_image=opened.find_image,
        held_image=opened.held_image,
        are_regions=True,
    )

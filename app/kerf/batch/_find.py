"""From an image's file and its prompts to its objects."""

from __future__ import annotations

import math
from collections.abc import Callable, Collection
from contextlib import nullcontext
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

import gpucore
from kerf.batch._job import REGION_LABEL, Job, Recipe
from kerf.batch._marks import Prompts, has_marks, naming, read_marks
from kerf.batch.execution._cpu_server import solve_small
from kerf.batch.execution._gpu_server import solve
from kerf.batch.report._doubt import assess
from kerf.document import Document, final_labels, is_project, load_project
from kerf.results.export import beside_project
from kerf.results.kinds import ANNOTATIONS, STACK_SUFFIXES

_SMALL_PIXELS = 2**20  # One core cuts so many in well under a second.


@dataclass(frozen=True)
class Found:
    """`labels` numbers the objects from 1, and object k has the class `names[k - 1]`.

    A project's `document` says which objects pictures show, and in which colours. Its `image_name` is what
    annotations name in its place.
    """

    image: gpucore.io.Image
    labels: NDArray[Any]
    names: list[str]
    doubt: float = 0.0
    note: str = ""
    document: Document | None = None
    image_name: str | None = None
    marked: Collection[int] = ()  # the objects that have a prompt


def find_objects(job: Job, recipe: Recipe, backend: gpucore.BackendName) -> Found:
    if is_project(job.image.path):
        return _find_in_project(job, recipe, backend)
    # `axes` is for the stacks in a folder, and leaves its photos alone.
    may_be_stack = gpucore.io.image_suffix(job.image.path) in STACK_SUFFIXES
    whole = gpucore.read_image(job.image.path, axes=recipe.axes if may_be_stack else None)
    found = _find_in(_with_spacing(_one_time_point(whole, recipe.time), recipe), None, job, recipe, backend)
    if recipe.time is None and found.image.axes != whole.axes:
        return replace(found, note=f"only the first time point is done (see --time). {found.note}".rstrip())
    return found


def _find_in_project(job: Job, recipe: Recipe, backend: gpucore.BackendName) -> Found:
    project = load_project(job.image.path)
    found = _find_in(_with_spacing(project.image, recipe), project, job, recipe, backend)
    unused = [name for name in ("axes", "time") if getattr(recipe, name) is not None]
    if found.document:
        defaults = asdict(gpucore.SegmentSettings())
        unused += [name for name, value in asdict(recipe.settings).items() if value != defaults[name]]
    flags = ", ".join(f"--{name.replace('_', '-')}" for name in unused)
    note = f"a project is taken as it was saved, without {flags}. {found.note}".rstrip()
    path = beside_project(job.image.path, project.source.name)
    return replace(found, note=note if unused else found.note, image_name=path.name)


def _one_time_point(image: gpucore.io.Image, time: int | None) -> gpucore.io.Image:
    """A film counts as a volume, unless `time` picks a frame."""
    if "T" in image.axes and (time is not None or len(image.shape) > 3):
        image = image.at_time(time or 0)
    if len(image.shape) > 3:
        raise gpucore.InputError(
            f"it has the axes {image.axes}, which are too many. Rename them with --axes."
        )
    return image


def _with_spacing(image: gpucore.io.Image, recipe: Recipe) -> gpucore.io.Image:
    if recipe.spacing is None:
        return image
    count = sum(letter in "ZYX" for letter in image.axes)
    if len(recipe.spacing) not in (1, count):
        raise gpucore.InputError(f"it has the axes {image.axes}, so --spacing needs 1 or {count} numbers.")
    return replace(image, spacing=(recipe.spacing * count)[:count], unit=recipe.unit)


def _find_in(
    image: gpucore.io.Image, document: Document | None, job: Job, recipe: Recipe, backend: gpucore.BackendName
) -> Found:
    prompts = job.image.prompts or ()
    if image.is_stack and (planar := [kind for kind in recipe.kinds if kind in ANNOTATIONS]):
        raise gpucore.InputError(f"it is a stack, which {planar[0]} cannot describe. Choose --as mask.")
    if recipe.superpixels:
        return _regions(image, recipe.superpixels, backend)
    if document and not any(map(has_marks, prompts)):
        return _saved_objects(image, document, job, backend)
    _check_stated_size(job, image)
    return _cut(image, prompts, recipe, backend)


def _cut(image: gpucore.io.Image, prompts: Prompts, recipe: Recipe, backend: gpucore.BackendName) -> Found:
    if not prompts:
        return Found(image, np.zeros(image.shape, np.uint8), [])
    marks = read_marks(image, prompts)
    arguments = (image.colors, marks.boxes, marks.foreground, marks.background, marks.prior)
    options = {"spacing": image.grid_spacing, "channel_axis": -1, **asdict(recipe.settings)}
    is_plain = not image.is_stack and marks.prior is None and recipe.settings.method == "mincut"
    run: Callable[..., Any] = solve_small if is_plain and math.prod(image.shape) <= _SMALL_PIXELS else solve
    with naming(prompts[0]) if len(prompts) == 1 else nullcontext():
        labels = run(gpucore.segment, *arguments, **options, backend=backend).labels
    return Found(
        image, labels, marks.names, *assess(image.colors, labels, marks.own_boxes), marked=marks.numbers
    )


def _saved_objects(
    image: gpucore.io.Image, document: Document, job: Job, backend: gpucore.BackendName
) -> Found:
    labels = document.labels if document.metadata.solved else solve(_finish_project, job.image.path, backend)
    names = [prompt.label for prompt in job.image.prompts or ()]
    unboxed = dict.fromkeys(number for number, name in enumerate(names, 1) if name)
    doubt, note = assess(image.colors, labels, unboxed)
    return Found(image, labels, names, doubt, note, document, marked=document.marked_objects)


def _finish_project(path: Path, backend: gpucore.BackendName) -> NDArray[Any]:
    """For one that was saved in the middle of a solve."""
    return final_labels(load_project(path), backend)


def _regions(image: gpucore.io.Image, count: int, backend: gpucore.BackendName) -> Found:
    regions = solve(
        gpucore.superpixels, image.colors, count, spacing=image.grid_spacing, channel_axis=-1, backend=backend
    )
    return Found(image, regions + 1, [REGION_LABEL] * count)


def _check_stated_size(job: Job, image: gpucore.io.Image) -> None:
    stated, (height, width) = job.image.size, image.shape[-2:]
    if stated is not None and stated != (width, height):
        cause = "before it was turned upright" if stated == (height, width) else "at another size"
        raise gpucore.InputError(
            f"it is {width}x{height}, and its annotation says {stated[0]}x{stated[1]}. "
            f"The boxes may have been drawn {cause}: correct them, and that size."
        )

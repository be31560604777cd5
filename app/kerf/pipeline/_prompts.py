"""Merges an image's prompts, one for each object, into the arguments of one `gpucore.segment` call."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache, partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

import gpucore
from kerf.pipeline._clicks import Click, Pixel, assign_clicks, paint_clicks, pixels_of
from kerf.pipeline._model import Mark
from kerf.pipeline._result import numbers_in
from kerf.pipeline._segments import described_by_prior

Box = tuple[int, ...]  # the near corner and then the far one, x first
Prompts = Sequence[gpucore.io.Prompt]
Note = Callable[[str], object]  # tells the user of something that is no error
_EVEN_CHANCE = 0.5
_NUMBERS = np.uint32  # the type that `segment` takes for labels, whatever the values


@dataclass(frozen=True)
class MergedPrompts:
    """Object k has the box `boxes[k]`, and the value k in `foreground` and `prior`.

    `boxes` has a key for every object. `classes` has a name for each, or one for them all. With
    `share_a_box`, they are all the objects of one prompt. `marks` are the kinds of prompt on the objects
    that the prior does not give. A softmax is a `prior` with a first axis of classes: class k is object k.
    """

    boxes: dict[int, Box | None]
    classes: list[str]
    foreground: NDArray[Any] | None
    background: NDArray[np.bool_] | None
    prior: NDArray[Any] | None
    share_a_box: bool
    marks: set[Mark]
    colors: NDArray[np.uint8] | None = None  # of the objects, if their prior has them


class _Row(NamedTuple):
    number: int
    prompt: gpucore.io.Prompt
    box: Box | None


def merge_prompts(
    image: gpucore.io.Image,
    prompts: Prompts,
    note: Note,
    *,
    from_flags: bool = False,
    prior_kind: gpucore.io.PriorKind | None = None,
    prior_class: int | None = None,
    background_value: int | None = None,
    split: bool = False,
) -> MergedPrompts:
    """Prompt k marks object k. A stroke file or a prior that all of them name may number the objects itself.

    In a list, an image's only row stands for all the objects that its files number, and a row that cannot
    be used is left out with a `note`. Prompts `from_flags` were typed one by one: the k-th box is object
    k's alone, files and clicks may add further objects, and any fault is an error. With `split`, each
    instance in the prior is an object.
    """
    rows = _usable_rows(image, prompts, note, from_flags)
    clicks = [Click(row.number, pixel) for row in rows for pixel in pixels_of(row.prompt, image)]
    rows = [row for row in rows if not (from_flags and row.prompt.points)]
    # Where each row of a list is one object, a file must not number more.
    limit = None if from_flags or len(prompts) == 1 else len(prompts)
    foreground = _foreground(image, rows, limit, note, background_value)
    background = _background(image, prompts, note, background_value)
    if len(rows) > 1 and foreground is not None and background is not None:
        background &= foreground == 0  # What is not one row's object may well be another's.
    height, width = image.shape[-2:]
    if (corners := gpucore.io.outside_rotated_boxes([row.prompt for row in rows], width, height)) is not None:
        corners = np.broadcast_to(corners, image.shape) & (True if foreground is None else foreground == 0)
        background = corners if background is None else background | corners
    read_prior = partial(
        gpucore.io.read_prior,
        like=image,
        prior_kind=prior_kind,
        prior_class=prior_class,
        background_value=background_value,
        keep_scores=True,
    )
    prior = scores = _prior(image, rows, limit, read_prior)
    classes = [prompt.label for prompt in prompts[: limit or 1]]
    if split and scores is not None:
        if len(rows) > 1 or foreground is not None or rows[0].box:
            raise gpucore.InputError(
                "--split numbers the objects itself, so a prior cannot come with boxes, foreground strokes "
                "or further rows. Leave those out."
            )
        grid: dict[str, Any] = {"spacing": image.grid_spacing, "channel_axis": -1}
        prior = gpucore.split_objects(scores, image.cut_colors, **grid)
        if scores.ndim > prior.ndim:
            classes = _classes_of(prior, _likeliest(scores, prior.ndim)) or classes
        scores = prior
    elif scores is not None:
        prior = _likeliest(scores, len(image.shape))

    boxes = {row.number: row.box for row in rows}
    stroked, given = _numbers_of(foreground), _numbers_of(prior)
    if from_flags:
        boxed = {number: box for number, box in boxes.items() if box}
        drawn_at = partial(_drawn_at, image.shape, foreground, background, prior)
        highest = max([0, *stroked, *given, *boxed])
        clicks = assign_clicks([click.pixel for click in clicks], boxed, drawn_at, highest)
        numbers = {*stroked, *given, *boxed, *(click.number for click in clicks)}
        boxes = {number: boxed.get(number) for number in sorted(numbers or {1})}
    elif limit is None:
        boxes = dict.fromkeys(sorted(stroked | given or {1}), rows[0].box)
    if clicks:
        foreground = np.zeros(image.shape, _NUMBERS) if foreground is None else foreground.astype(_NUMBERS)
        paint_clicks(clicks, foreground, background)

    marked: dict[Mark, set[int]] = {
        "box": {number for number, box in boxes.items() if box},
        "click": {click.number for click in clicks},
        "strokes": stroked,
    }
    follows = partial(_follows_prior, prior, given, boxes, image.shape)
    marks = {mark for mark, objects in marked.items() if not all(map(follows, objects))}
    share_a_box = limit is None and len(boxes) > 1 and not from_flags
    classes, colors = (classes, None) if split else described_by_prior(image, prompts, boxes, classes)
    return MergedPrompts(boxes, classes, foreground, background, scores, share_a_box, marks, colors)


def has_marks(prompt: gpucore.io.Prompt) -> bool:
    return any((prompt.box, prompt.points, prompt.foreground, prompt.prior))


def area_of(box: Box | None, shape: tuple[int, ...]) -> tuple[slice, ...]:
    """The part of an array of `shape` that lies in `box`. Without a box, all of it."""
    near, far = (box[: len(shape)][::-1], box[len(shape) :][::-1]) if box else ([0] * len(shape), shape)
    return tuple(slice(max(a, 0), min(b, size)) for a, b, size in zip(near, far, shape, strict=True))


def resized(array: NDArray[Any], shape: tuple[int, ...]) -> NDArray[Any]:
    """Nearest-neighbour resampling."""
    for axis, (old, new) in enumerate(zip(array.shape, shape, strict=True)):
        if old != new:
            array = array.take((2 * np.arange(new) + 1) * old // (2 * new), axis)
    return array


@contextmanager
def _naming(prompt: gpucore.io.Prompt) -> Iterator[None]:
    """Starts the messages of bad input with the prompt's file and line, if it has any."""
    try:
        yield
    except gpucore.InputError as error:
        raise gpucore.InputError(
            gpucore.io.Message.of(error, prompt.origin and f"{prompt.origin}: ")
        ) from None


def _usable_rows(image: gpucore.io.Image, prompts: Prompts, note: Note, from_flags: bool) -> list[_Row]:
    rows, faults = [], []
    for number, prompt in enumerate(prompts, 1):
        try:
            with _naming(prompt):
                if has_marks(prompt):
                    pixels_of(prompt, image)
                    rows.append(_Row(number, prompt, _box(prompt, image)))
                elif not (from_flags and any(map(has_marks, prompts))):  # Some flags are background strokes.
                    raise gpucore.InputError(
                        "nothing marks the object. Give a box, a point, a foreground or a prior."
                    )
        except gpucore.InputError as error:
            faults.append(error)
    if faults and (from_flags or not rows):
        raise faults[0]
    for fault in faults:
        note(f"{fault} It is left out.")
    return rows


def _box(prompt: gpucore.io.Prompt, image: gpucore.io.Image) -> Box | None:
    """In a volume, a box without slices runs through them all."""
    sizes, box = image.shape[::-1], prompt.pixel_box(image.shape[-1], image.shape[-2])
    if box is None:
        return None
    near, far = list(box[:2]), list(box[2:])
    first, last = prompt.slices or (0, sizes[-1])
    if image.is_stack:
        near, far = [*near, first], [*far, last]
    elif prompt.slices and not first <= 0 < last:
        raise gpucore.InputError(f"the box is in slices {first} to {last}, and the image is not a stack.")
    if any(start >= size or stop <= 0 for start, stop, size in zip(near, far, sizes, strict=True)):
        raise gpucore.InputError(
            f"the box {','.join(map(str, near + far))} lies outside the image ({'x'.join(map(str, sizes))})."
        )
    return (*near, *far)


def _foreground(
    image: gpucore.io.Image, rows: list[_Row], limit: int | None, note: Note, background_value: int | None
) -> NDArray[Any] | None:
    """Where the strokes of two rows meet, a row whose box holds the place wins, and then the earlier.

    Flags that give two objects the same strokes, and no boxes to tell them apart, are refused.
    """
    merged, settled, last_path = None, np.zeros(image.shape, bool), None
    for number, prompt, box in rows:
        if prompt.foreground is None:
            continue
        if merged is None or prompt.foreground != last_path:  # Rows that share a file cost only their boxes.
            with _naming(prompt):
                last_path = prompt.foreground
                strokes = gpucore.io.read_strokes(last_path, image, background_value=background_value)
                _check_marks(strokes, last_path, note)
                is_shared = all(row.prompt.foreground == last_path for row in rows)
                if is_shared and (strokes.max() > 1 or (limit is None and len(rows) == 1)):
                    return _numbered(strokes, last_path, limit)
            merged = np.zeros(image.shape, _NUMBERS) if merged is None else merged
            marked = strokes != 0
            merged[marked & (merged == 0)] = number
        area = area_of(box, image.shape)
        if limit is None and box is None and (marked & settled).any():
            other = rows[merged[marked & settled][0] - 1].prompt.foreground
            raise gpucore.InputError(f"{last_path} and {other} mark the same pixels, for two objects.")
        merged[area][marked[area] & ~settled[area]] = number
        settled[area] |= marked[area]
    return merged


def _background(
    image: gpucore.io.Image, prompts: Prompts, note: Note, background_value: int | None
) -> NDArray[np.bool_] | None:
    merged = None
    for path, prompt in {prompt.background: prompt for prompt in prompts if prompt.background}.items():
        with _naming(prompt):
            strokes = gpucore.io.read_mask(path, image, background=True, background_value=background_value)
            _check_marks(strokes, path, note)
        merged = strokes if merged is None else merged | strokes
    return merged


def _check_marks(strokes: NDArray[Any], path: Path, note: Note) -> None:
    if strokes.all():
        raise gpucore.InputError(
            f"{path} marks every pixel. Paint strokes on black, on white or on a transparent layer."
        )
    if not strokes.any():
        note(f"{path.name} marks no pixel.")


def _prior(
    image: gpucore.io.Image, rows: list[_Row], limit: int | None, read: Callable[[Path], NDArray[Any]]
) -> NDArray[Any] | None:
    """A pixel goes to the row that is surest of it, or of equals to the earlier. Each keeps to its box.

    The result is only as fine as the finest of the priors, so coarse ones stay coarse.
    """
    read, is_for_one = lru_cache(1)(read), limit is None and not any(row.box for row in rows[1:])
    merged: NDArray[Any] = np.zeros([1] * len(image.shape), _NUMBERS)
    best = np.full(merged.shape, _EVEN_CHANCE, np.float32)
    for number, prompt, box in rows:
        if prompt.prior is None:
            continue
        with _naming(prompt):
            prior = read(prompt.prior)
            given, prior = prior, _likeliest(prior, len(image.shape))
            if is_for_one or (
                prior.dtype.kind == "u" and all(row.prompt.prior == prompt.prior for row in rows)
            ):
                _numbered(prior, prompt.prior, limit)
                return given
        shape = tuple(map(max, merged.shape, prior.shape))
        merged, best, prior = (resized(array, shape) for array in (merged, best, prior))
        area = _area_in_prior(box, image.shape, shape)
        chances = np.minimum(prior[area], 1)
        wins = chances > best[area]
        merged[area][wins], best[area][wins] = number, chances[wins]
    return merged if any(row.prompt.prior for row in rows) else None


def _likeliest(prior: NDArray[Any], axes: int) -> NDArray[Any]:
    """A softmax as labels. Any other prior stays as it is."""
    return prior.argmax(axis=0).astype(_NUMBERS) if prior.ndim > axes else prior


def _classes_of(instances: NDArray[Any], classes: NDArray[Any]) -> list[str]:
    """A name for each instance: the class that most of its pixels have."""
    is_object, count = instances > 0, int(classes.max()) + 1
    pairs = instances[is_object].astype(np.int64) * count + resized(classes, instances.shape)[is_object]
    votes = np.bincount(pairs, minlength=(int(instances.max()) + 1) * count).reshape(-1, count)
    return [f"class {row.argmax() + 1}" for row in votes[1:, 1:]]


def _area_in_prior(
    box: Box | None, shape: tuple[int, ...], prior_shape: tuple[int, ...]
) -> tuple[slice, ...]:
    axes = zip(area_of(box, shape), prior_shape, shape, strict=True)
    return tuple(slice(at.start * size // whole, -(-at.stop * size // whole)) for at, size, whole in axes)


def _numbers_of(layer: NDArray[Any] | None) -> set[int]:
    """A mask or a probability map is object 1's."""
    return set() if layer is None else {*numbers_in(layer)} if layer.dtype.kind == "u" else {1}


def _as_labels(prior: NDArray[Any]) -> NDArray[Any]:
    return prior if prior.dtype.kind == "u" else prior > _EVEN_CHANCE


def _follows_prior(
    prior: NDArray[Any] | None,
    given: set[int],
    boxes: dict[int, Box | None],
    shape: tuple[int, ...],
    number: int,
) -> bool:
    """Whether the prior has the object, and inside its box if it has one."""
    if prior is None or number not in given:
        return False
    if prior.dtype.kind == "u" and not boxes.get(number):
        return True
    return bool((_as_labels(prior[_area_in_prior(boxes.get(number), shape, prior.shape)]) == number).any())


def _drawn_at(
    shape: tuple[int, ...],
    foreground: NDArray[Any] | None,
    background: NDArray[np.bool_] | None,
    prior: NDArray[Any] | None,
    pixel: Pixel,
) -> int:
    """The object whose stroke or prior is under a click, or 0."""
    if background is not None and background[pixel]:
        raise gpucore.InputError(f"the point {','.join(map(str, pixel[::-1]))} lies on a background stroke.")
    if foreground is not None and foreground[pixel]:
        return int(foreground[pixel])
    box = (*pixel[::-1], *(at + 1 for at in pixel[::-1]))
    return 0 if prior is None else int(_as_labels(prior[_area_in_prior(box, shape, prior.shape)]).max())


def _numbered(labels: NDArray[Any], path: Path, limit: int | None) -> NDArray[Any]:
    if limit is not None and labels.max() > limit:
        raise gpucore.InputError(
            f"{path} numbers objects up to {labels.max()}, and the image has {limit} rows. "
            "Give it one row, or a row for each number."
        )
    return labels

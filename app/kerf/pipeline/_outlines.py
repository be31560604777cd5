"""Keeps, refines or redoes the outlines that COCO, LabelMe and YOLO files bring."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

import gpucore
from kerf.pipeline._model import Mark
from kerf.pipeline._prompts import MergedPrompts, Note, Prompts, merge_prompts
from kerf.pipeline._result import Result, numbers_in

Masks = Literal["keep", "refine", "redo"]

_MOSTLY = 0.5
_REWRITTEN = ("image_id", "category_id", "segmentation", "area", "bbox", "iscrowd")
_CROWD_NOTE = "is a crowd, or a region to ignore."  # how the reader says that it left one out


def as_asked(listed: gpucore.io.PromptedImage, masks: Masks, *, for_coco: bool) -> gpucore.io.PromptedImage:
    """Without what will not be used, which would only be copied to a worker and hashed.

    Only COCO can hold crowds. They are never cut, so they go with the outlines that are not redone.
    """

    def stripped(prompt: gpucore.io.Prompt) -> gpucore.io.Prompt:
        outline = None if masks == "redo" or (masks == "refine" and prompt.prior) else prompt.outline
        is_wanted = (outline and masks == "keep") or (for_coco and isinstance(prompt.record, dict))
        return replace(prompt, outline=outline, record=prompt.record if is_wanted else None)

    if listed.crowds and for_coco and masks != "redo":
        listed = replace(listed, notes=tuple(note for note in listed.notes if not note.endswith(_CROWD_NOTE)))
    elif listed.crowds:
        listed = replace(listed, crowds=())
    if not any(prompt.outline or prompt.record for prompt in listed.prompts or ()):
        return listed
    return replace(listed, prompts=tuple(map(stripped, listed.prompts or ())))


def solve_listed(
    image: gpucore.io.Image,
    listed: gpucore.io.PromptedImage,
    masks: Masks,
    note: Note,
    cut: Callable[[MergedPrompts], Result],
    **about_prior: Any,
) -> Result:
    """The objects that a file lists for `image`. Those that need a cut go to `cut`, in one call or none.

    `listed` must have been through `as_asked`.
    """
    _check_stated_size(listed.size, image)
    result = _solved(image, listed, masks, note, cut, about_prior)
    records = {number: prompt.record for number, prompt in enumerate(listed.prompts or (), 1)}
    fields = {number: _lasting(record) for number, record in records.items() if isinstance(record, dict)}
    return replace(result, coco_fields=fields)


def _lasting(record: dict[str, Any]) -> dict[str, Any]:
    """What is not about the old outline. CVAT turns a box by its attribute `rotation`."""
    fields = {key: value for key, value in record.items() if key not in _REWRITTEN}
    if isinstance(attributes := fields.get("attributes"), dict) and attributes.get("rotation"):
        fields["attributes"] = attributes | {"rotation": 0}
    return fields


def _solved(
    image: gpucore.io.Image,
    listed: gpucore.io.PromptedImage,
    masks: Masks,
    note: Note,
    cut: Callable[[MergedPrompts], Result],
    about_prior: dict[str, Any],
) -> Result:
    prompts = listed.prompts or ()
    drawn = {number: prompt for number, prompt in enumerate(prompts, 1) if prompt.outline}
    if not drawn:
        if not prompts:
            return Result(image, listed.path, np.zeros(image.shape, np.uint8), [])
        return cut(merge_prompts(image, prompts, note, **about_prior))
    labels = _labels_of(drawn, image, note)
    if masks == "refine":
        merged = _with_prior(merge_prompts(image, prompts, note, **about_prior), prompts, drawn, labels)
        return _with_lost_outlines(cut(merged), drawn, labels, note)

    files = {path for one in drawn.values() for path in (one.foreground, one.background, one.prior) if path}
    for path in sorted(files):
        note(f"outlines are kept as they were drawn, without {path.name}: choose with --masks.")
    result = _with_others(image, listed.path, prompts, drawn, note, cut, about_prior)
    labels = _layered(labels, result.labels).astype(np.min_scalar_type(len(result.names)))
    return replace(result, labels=labels, marked={*result.marked, *drawn}, drawn=drawn)


def _check_stated_size(stated: tuple[int, int] | None, image: gpucore.io.Image) -> None:
    height, width = image.shape[-2:]
    if stated is not None and stated != (width, height):
        cause = "before it was turned upright" if stated == (height, width) else "at another size"
        raise gpucore.InputError(
            f"it is {width}x{height}, and its annotation says {stated[0]}x{stated[1]}. "
            f"The boxes may have been drawn {cause}: correct them, and that size."
        )


def _labels_of(drawn: dict[int, gpucore.io.Prompt], image: gpucore.io.Image, note: Note) -> NDArray[Any]:
    """The smaller shows where two overlap. One that cannot be used leaves `drawn`, and its box is cut."""
    if image.is_stack:
        raise gpucore.InputError(
            "it is a stack, and its outlines are flat. To use their boxes, give --masks redo."
        )
    (height, width), patches = image.shape, {}
    for number, prompt in [*drawn.items()]:
        try:
            assert prompt.outline
            patches[number] = prompt.outline.patch(width, height)
        except gpucore.InputError as error:
            note(f"{prompt.origin}: {error} Its box is used.")
            del drawn[number]
    labels = np.zeros(image.shape, np.uint32)
    for number, patch in sorted(patches.items(), key=lambda item: -np.count_nonzero(item[1].mask)):
        labels[patch.slices][patch.mask] = number
    return labels


def _with_prior(
    merged: MergedPrompts, prompts: Prompts, drawn: Mapping[int, object], labels: NDArray[Any]
) -> MergedPrompts:
    """An outline's box would keep it from growing, so only one that others hide has a use for it."""
    shown = set(numbers_in(labels))
    boxes = {number: None if number in shown else box for number, box in merged.boxes.items()}
    return replace(merged, boxes=boxes, prior=labels, marks=_other_marks(merged, prompts, drawn))


def _with_lost_outlines(
    refined: Result, drawn: Mapping[int, gpucore.io.Prompt], labels: NDArray[Any], note: Note
) -> Result:
    """Someone saw an object there, so one in which the cut finds nothing stays as it was drawn."""
    if not (lost := sorted(drawn.keys() - numbers_in(refined.labels))):
        return refined
    note(f"kept as drawn, since refining left nothing: object {', '.join(map(str, lost))}.")
    merged = np.where(np.isin(labels, lost), labels, refined.labels)
    dtype = np.min_scalar_type(len(refined.names))
    return replace(refined, labels=merged.astype(dtype), drawn={number: drawn[number] for number in lost})


def _with_others(
    image: gpucore.io.Image,
    path: Path,
    prompts: Prompts,
    drawn: Mapping[int, object],
    note: Note,
    cut: Callable[[MergedPrompts], Result],
    about_prior: dict[str, Any],
) -> Result:
    """Cuts the objects that are not `drawn`, as if those were not there."""

    def without_drawn(layer: NDArray[Any] | None) -> NDArray[Any] | None:
        return layer if layer is None or layer.dtype.kind != "u" else layer * ~np.isin(layer, [*drawn])

    if len(drawn) < len(prompts):
        merged = merge_prompts(image, prompts, note, **about_prior)
        if boxes := {number: box for number, box in merged.boxes.items() if number not in drawn}:
            foreground, prior = map(without_drawn, (merged.foreground, merged.prior))
            marks = _other_marks(merged, prompts, drawn)
            return cut(replace(merged, boxes=boxes, foreground=foreground, prior=prior, marks=marks))
    return Result(image, path, np.zeros(image.shape, np.uint8), [prompt.label for prompt in prompts])


def _other_marks(merged: MergedPrompts, prompts: Prompts, drawn: Mapping[int, object]) -> set[Mark]:
    others = [prompt for number, prompt in enumerate(prompts, 1) if number not in drawn]
    return merged.marks & marks_on(others)


def marks_on(prompts: Prompts) -> set[Mark]:
    """The kinds of prompt that a model could be asked about, as far as that shows before a file is read."""
    fields: dict[Mark, str] = {"box": "box", "click": "points", "strokes": "foreground"}
    return {mark for mark, field in fields.items() if any(getattr(prompt, field) for prompt in prompts)}


def _layered(kept: NDArray[Any], found: NDArray[Any]) -> NDArray[Any]:
    """Outlines lie above what was cut, except an object that they mostly hide, as a person does a tie."""
    sizes = np.bincount(found[found != 0], minlength=1)
    hidden = np.bincount(found[(found != 0) & (kept != 0)], minlength=len(sizes))
    return np.where((kept == 0) | (hidden > _MOSTLY * sizes)[found], found, kept)

"""Checks the arguments of `run_batch`, so that a slip is refused at once and does not fail every image."""

import math
from collections.abc import Iterable, Sequence
from typing import get_args

from gpucore import BackendName, InputError, SegmentSettings
from gpucore.io import PRIOR_KINDS
from kerf.batch._job import Recipe
from kerf.pipeline import COCO_KINDS, EXPORTS, TRAINING_FOLDER, Kind, Masks


def checked_kinds(kinds: str | Sequence[str]) -> tuple[Kind, ...]:
    """In a fixed order, with the mask or else the labels first: the report names the first."""
    chosen = [kinds] if isinstance(kinds, str) else list(kinds)
    if not chosen or not set(chosen) <= {*Kind, TRAINING_FOLDER}:
        raise InputError(f"The outputs are {chosen}. Choose from {', '.join([*Kind, TRAINING_FOLDER])}.")
    chosen = [Kind.YOLO if kind == TRAINING_FOLDER else kind for kind in chosen]
    if set(COCO_KINDS) <= set(chosen):
        raise InputError("coco and coco-polygons would share annotations.json. Choose one.")
    return tuple(sorted(map(Kind, set(chosen)), key=lambda one: (one != Kind.MASK, one != Kind.LABELS, one)))


def checked_suffix(name: str | None, kinds: Sequence[Kind]) -> str | None:
    """That of a format which at least one of the outputs has."""
    if name is None:
        return None
    suffix = "." + name.lower().removeprefix(".").replace("jpeg", "jpg").replace("tiff", "tif")
    if not any(EXPORTS[kind].takes(suffix) for kind in kinds):
        known = (one[1:] for kind in kinds for one in (*EXPORTS[kind].suffixes, *EXPORTS[kind].on_request))
        choices = ", ".join(dict.fromkeys(known))
        raise InputError(f"No {' or '.join(kinds)} can be written as {name}. Choose from {choices}.")
    return suffix


def checked_spacing(spacing: float | Sequence[float] | None) -> tuple[float, ...] | None:
    if spacing is None:
        return None
    try:
        sizes = tuple(map(float, spacing if isinstance(spacing, Iterable) else [spacing]))
    except (TypeError, ValueError):
        sizes = ()
    if not 1 <= len(sizes) <= 3 or not all(0 < size < math.inf for size in sizes):
        raise InputError(f"spacing is {spacing!r}. Give 1 to 3 positive numbers.")
    return sizes


def check_recipe(recipe: Recipe) -> None:
    recipe.cutout.check_applies(is_cutout=Kind.CUTOUT in recipe.kinds, is_soft=not recipe.hard_edges)
    if recipe.masks not in get_args(Masks):
        raise InputError(f"masks is {recipe.masks!r}. Choose from {', '.join(get_args(Masks))}.")
    if recipe.superpixels is not None and recipe.superpixels < 1:
        raise InputError(f"The number of superpixels is {recipe.superpixels}; it must be 1 or more.")
    if recipe.superpixels and Kind.CUTOUT in recipe.kinds:
        raise InputError("Superpixels have no background to cut away. Choose mask or overlay.")
    if recipe.superpixels and recipe.settings != SegmentSettings():
        raise InputError("Superpixels are not cut, so they take none of a cut's settings.")
    if recipe.reading.time is not None and recipe.reading.time < 0:
        raise InputError(f"There is no time point {recipe.reading.time}: they count from 0.")
    if recipe.reading.spacing is None and recipe.reading.unit is not None:
        raise InputError(f"The unit {recipe.reading.unit!r} needs a spacing.")
    if recipe.prior_kind not in (None, *PRIOR_KINDS):
        raise InputError(f"prior_kind is {recipe.prior_kind!r}. Choose from {', '.join(PRIOR_KINDS)}.")
    if recipe.prior_class is not None and recipe.prior_class < 0:
        raise InputError(f"A prior has no class {recipe.prior_class}: they count from 0.")


def check_workers(backend: str, workers: int | None, scheduler: str | None) -> None:
    if backend not in get_args(BackendName):
        raise InputError(f"backend is {backend!r}; it must be 'auto', 'cuda' or 'cpu'.")
    if workers is not None and workers < 1:
        raise InputError(f"The number of workers is {workers}; it must be 1 or more.")
    if workers and scheduler:
        raise InputError("A scheduler brings its own workers. Give one or the other.")


def shard_part(shard: tuple[int, int] | None) -> tuple[slice, str]:
    """Which images, and what to add to the names of the reports. Job arrays count from 0 or from 1."""
    if shard is None:
        return slice(None), ""
    index, count = shard
    if count < 1 or not 0 <= index <= count:
        raise InputError(f"There is no shard {index}/{count}. The four of four are 1/4 to 4/4.")
    return slice((index or count) - 1, None, count), f"-{index or count}-of-{count}"

"""Scores one data set against another, image by image and class by class."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from threading import Event
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

import gpucore
from gpucore.pixels import Region
from kerf.columns import Columns
from kerf.document._source import stem_of
from kerf.document.dataset._data_set import Annotated, DataSet
from kerf.document.dataset._save import explained
from kerf.solver_reports.class_scores import ALL_CLASSES, Tally, tally_image, tally_table
from kerf.solver_reports.comparison import split_mask

Classes = Literal["names", "none", "numbers"]
"""What tells classes apart: the objects' names, nothing, or in label images the numbers."""

_ONE_CLASS = "object"
_MASK_ENDING = re.compile(r"[_.-](masks?|labels?|seg|pred|gt|truth)$", re.IGNORECASE)


@dataclass(frozen=True)
class DataSetScores:
    """`classes` are in the order of their names, and `images` from the most mistakes to the fewest.

    Attributes:
        paths: For each of `images`, the file that shows it, if there is one.
        failures: Why an image was left out.
    """

    classes: list[tuple[str, Tally]]
    images: list[tuple[str, Tally]]
    paths: list[Path | None]
    notes: list[str]
    failures: list[str]

    @property
    def total(self) -> Tally:
        return sum((tally for _, tally in self.classes), Tally())

    @property
    def mean_f1(self) -> float | None:
        """Of the classes, each of which counts the same."""
        return float(np.mean([tally.fields()["f1"] for _, tally in self.classes])) if self.classes else None

    def class_table(self) -> Columns:
        return tally_table("class", [*self.classes, (ALL_CLASSES, self.total)])

    def image_table(self) -> Columns:
        return tally_table("image", self.images)


def score_data_set(
    found: DataSet,
    truth: DataSet,
    min_iou: float = 0.5,
    classes: Classes = "names",
    *,
    split: bool = False,
    only_common: bool = False,
    is_work: bool = False,
    background_value: int | None = None,
    progress: Callable[[gpucore.Progress], object] | None = None,
    cancel: Event | None = None,
) -> DataSetScores:
    """A true image that `found` lacks has all its objects missed, unless `only_common` leaves it out.

    In a folder without annotations, the images are label images. `split` divides those that are masks.
    But if `found` `is_work`, its objects are what the user has cut out of its images.
    """
    if not 0 <= min_iou <= 1:
        raise gpucore.InputError(f"The least IoU is {min_iou}; it must be from 0 to 1.")
    partners = _pair_images(found, truth)
    of_labels = [side for side in (truth, found)[: 2 - is_work] if side.title is None]
    wanted = sorted(partners) if only_common else range(len(truth))
    by_class: dict[str, Tally] = defaultdict(Tally)
    images = []
    failures: list[str] = []
    for done, index in enumerate(wanted):
        if cancel is not None and cancel.is_set():
            raise gpucore.Cancelled("The scoring was cancelled.")
        if progress is not None:
            progress(gpucore.Progress("scoring images", done, len(wanted)))
        sides = [(truth, index), *([(found, partners[index])] if index in partners else [])]
        try:
            true, *ours = _objects_of(sides, of_labels, classes, split, background_value)
        except (gpucore.InputError, OSError) as error:
            cause = explained(error) if isinstance(error, OSError) else error
            failures.append(gpucore.io.Message.of(cause, f"{truth.name(index)}: "))
            continue
        tallies = tally_image(ours[0] if ours else [], true, min_iou)
        for name, tally in tallies.items():
            by_class[name] += tally
        shown = (data_set.images[place] for data_set, place in sides[::-1] if data_set not in of_labels)
        name = gpucore.io.without_patient(truth.name(index), truth.images[index])
        images.append((name, sum(tallies.values(), Tally()), next(filter(Path.exists, shown), None)))
    if not images:
        raise gpucore.InputError(gpucore.io.Message.of(failures[0], "No image could be scored. "))
    images.sort(key=lambda image: -image[1].missed - image[1].extra)
    notes = _notes(len(found) - len(partners), len(wanted) - len(partners), by_class)
    return DataSetScores(
        sorted(by_class.items(), key=lambda item: (len(item[0]) * item[0].isdecimal(), item[0].casefold())),
        [image[:2] for image in images],
        [image[2] for image in images],
        notes,
        failures,
    )


def _pair_images(found: DataSet, truth: DataSet) -> dict[int, int]:
    """For each true image, its partner's index. Names are read ever more loosely, if they stay distinct."""
    readings: tuple[Callable[[PurePosixPath], object], ...] = (
        lambda name: name,
        lambda name: (name.parent, _MASK_ENDING.sub("", stem_of(name))),
        stem_of,
        lambda name: _MASK_ENDING.sub("", stem_of(name)),
    )
    partners: dict[int, int] = {}
    for read in readings:
        theirs, ours = (
            _by_key(
                {
                    index: read(PurePosixPath(side.name(index).replace("\\", "/")))
                    for index in range(len(side))
                }
            )
            for side in (truth, found)
        )
        taken = set(partners.values())
        partners = {
            theirs[key]: ours[key] for key in theirs.keys() & ours.keys() if ours[key] not in taken
        } | partners
    if not partners:
        raise gpucore.InputError(
            f"No image of {found.path} has the name of one in {truth.path}, as {found.name(0)} and "
            f"{truth.name(0)} show. Images are paired by their names, without the suffixes."
        )
    return partners


def _by_key(keys: dict[int, object]) -> dict[object, int]:
    counts = Counter(keys.values())
    return {key: index for index, key in keys.items() if counts[key] == 1}


def _objects_of(
    sides: list[tuple[DataSet, int]],
    of_labels: list[DataSet],
    classes: Classes,
    split: bool,
    background_value: int | None,
) -> list[list[Annotated]]:
    shapes, objects, like = [], [], None
    for data_set, index in sides:
        if data_set in of_labels:
            like = gpucore.io.read_labels(data_set.images[index], like, background_value=background_value)
            shapes.append(like.shape)
            objects.append(_objects_in(like, classes, split))
        else:
            shapes.append(data_set.shape(index))
            objects.append(data_set.objects(index, shapes[-1]))
    if len(set(shapes)) > 1:
        true, ours = ("x".join(map(str, shape[::-1])) for shape in shapes)
        raise gpucore.InputError(f"it is {ours}, and its truth is {true}.")
    if classes == "none":
        return [[one._replace(label=_ONE_CLASS) for one in side] for side in objects]
    return objects


def _objects_in(image: gpucore.io.Image, classes: Classes, split: bool) -> list[Annotated]:
    """Where numbers are classes, `split` divides each of them."""
    objects = []
    for number, area, mask in _regions(
        split_mask(image.pixels) if split and classes != "numbers" else image.pixels
    ):
        segment = None if split else image.segments.get(number)
        name = str(number) if classes == "numbers" else segment.name if segment else _ONE_CLASS
        parts = _regions(split_mask(mask), area) if split and classes == "numbers" else [(number, area, mask)]
        objects += [Annotated(name, part, cells, part.box(mask.ndim), False) for _, part, cells in parts]
    return objects


def _regions(
    labels: NDArray[Any], within: Region | None = None
) -> list[tuple[int, Region, NDArray[np.bool_]]]:
    shapes, regions = gpucore.measure_shapes(labels), []
    corner = np.array([start for start, _ in within.spans[-labels.ndim :]]) if within else 0
    for number, start, stop in zip(shapes.numbers.tolist(), shapes.starts, shapes.stops, strict=True):
        area = Region.spanning(zip((start + corner).tolist(), (stop + corner).tolist(), strict=True))
        regions.append((number, area, labels[tuple(map(slice, start, stop))] == number))
    return regions


def _notes(without_truth: int, without_result: int, by_class: dict[str, Tally]) -> list[str]:
    notes = []
    if without_truth:
        notes.append(f"Images with no truth, and left out: {without_truth:,}.")
    if without_result:
        problem = f"True images with no result, whose objects count as missed: {without_result:,}."
        notes.append(gpucore.io.Message(problem, "They can be left out ({}).", only_common=True))
    in_both = [tally for tally in by_class.values() if tally.matched or (tally.missed and tally.extra)]
    if len(by_class) > 1 and not in_both:
        problem = "The two have no class in common."
        notes.append(
            gpucore.io.Message(problem, "Score the objects without their classes ({}).", classes="none")
        )
    return notes

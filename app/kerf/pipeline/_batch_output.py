"""Reads what a batch has made, for looking it over. See docs/project-format.md."""

from __future__ import annotations

import json
import os
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import msgspec

import gpucore
from kerf.pipeline._load import ImageOptions

STATE_FOLDER = ".kerf-batch"


@dataclass(frozen=True, slots=True)
class BatchObject:
    """`box` is its prompt's, inside the image, and x first. `doubt` runs from 0 to 1."""

    number: int
    name: str
    box: tuple[int, ...] | None
    doubt: float


class Review(msgspec.Struct, frozen=True):
    """The part of a record that is for the window. Paths start from the output folder."""

    image: str
    objects: tuple[BatchObject, ...]
    labels: str | None
    annotations: str | None
    reading: ImageOptions


@dataclass(frozen=True)
class BatchImage:
    """An image that a batch has done. It has `labels`, `annotations` or both.

    Attributes:
        image: The image, or the project.
        labels: A label image. If it is black and white, white is the only object.
        annotations: The COCO file, or the image's YOLO or LabelMe file. Empty objects are not in it.
        file_name: The image's name in COCO.
    """

    image: Path
    doubt: float
    note: str
    objects: tuple[BatchObject, ...]
    labels: Path | None
    annotations: Path | None
    file_name: str
    reading: ImageOptions


def is_batch_output(folder: Path) -> bool:
    return (folder / STATE_FOLDER).is_dir()


def read_batch_output(folder: Path) -> list[BatchImage]:
    """The most doubtful first, from every list and shard that has been run into `folder`."""
    images, folder = [], folder.resolve()
    for path in (folder / STATE_FOLDER).glob("*.json"):
        # Left out: failed images, and records that are damaged or of an earlier release.
        with suppress(OSError, ValueError, KeyError, TypeError):
            images.append(_image(folder, json.loads(path.read_bytes())))
    if not images:
        raise gpucore.InputError(f"{folder} has no results of this release of Kerf. Run the batch again.")
    return sorted(images, key=lambda one: (-one.doubt, one.file_name))


def _image(folder: Path, record: dict[str, dict[str, object]]) -> BatchImage:
    review, row = msgspec.convert(record["review"], Review), record["row"]
    labels, annotations = (folder / name if name else None for name in (review.labels, review.annotations))
    return BatchImage(
        gpucore.io.original_path(os.path.normpath(folder / review.image)),
        msgspec.convert(row["doubt"], float),
        str(row["note"]),
        review.objects,
        labels,
        annotations,
        str(record["file_name"]),
        review.reading,
    )

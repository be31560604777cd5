"""What is sent to a worker, and what comes back."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import gpucore
from kerf.messages import with_flags
from kerf.pipeline import COCO_KINDS, EXPORTS, Kind

STATE_FOLDER = ".kerf-batch"
REGION_LABEL = "region"
_READING_OPTIONS = ("axes", "decimal")


@dataclass(frozen=True)
class Recipe:
    """What is to be made of every image."""

    kinds: tuple[Kind, ...]
    settings: gpucore.SegmentSettings
    superpixels: int | None = None
    axes: str | None = None
    spacing: tuple[float, ...] | None = None
    unit: str | None = None
    time: int | None = None
    hard_edges: bool = False
    prior_kind: str | None = None
    prior_class: int | None = None

    def __post_init__(self) -> None:
        if set(COCO_KINDS) <= set(self.kinds):
            raise gpucore.InputError("coco and coco-polygons would share annotations.json. Choose one.")
        if self.superpixels is not None and self.superpixels < 1:
            raise gpucore.InputError(
                f"The number of superpixels is {self.superpixels}; it must be 1 or more."
            )
        if self.superpixels and Kind.CUTOUT in self.kinds:
            raise gpucore.InputError("Superpixels have no background to cut away. Choose mask or overlay.")
        if self.superpixels and self.settings != gpucore.SegmentSettings():
            raise gpucore.InputError("Superpixels are not cut, so they take none of a cut's settings.")
        if self.time is not None and self.time < 0:
            raise gpucore.InputError(f"There is no time point {self.time}: they count from 0.")
        if self.spacing is None and self.unit is not None:
            raise gpucore.InputError(f"The unit {self.unit!r} needs a spacing.")

    @property
    def has_coco(self) -> bool:
        return any(kind in COCO_KINDS for kind in self.kinds)

    @property
    def stem_endings(self) -> dict[Kind, str]:
        """For each kind that has a file for every image, what follows the image's stem. A mask has none."""
        own = (kind for kind in self.kinds if kind not in COCO_KINDS)
        return {kind: "" if kind == Kind.MASK else EXPORTS[kind].ending for kind in own}

    @property
    def endings(self) -> list[str]:
        stems = self.stem_endings.items()
        return [ending + suffix for kind, ending in stems for suffix in EXPORTS[kind].suffixes]


@dataclass(frozen=True, slots=True)
class Job:
    """One image's work.

    Attributes:
        name: The image's path below the input folder, as reports show it.
        stem: Its outputs' path below the output folder, without their endings.
        classes: For each label that it uses, the class's number in COCO and in YOLO.
    """

    image: gpucore.io.PromptedImage
    name: str
    stem: str
    classes: dict[str, tuple[int, int]]


@dataclass(frozen=True, slots=True)
class Row:
    """An image's line in the report.

    Attributes:
        objects: How many objects have any pixels.
        area: How many pixels they have in all.
        doubt: From 0 to 1: how much the worst of them deserves a look.
        note: The reason for the doubt or for the failure, and which files were moved out of the way.
    """

    image: str
    status: Literal["done", "failed", "no prompts"]
    output: str | None = None
    width: int | None = None
    height: int | None = None
    slices: int | None = None
    objects: int | None = None
    area: int | None = None
    doubt: float | None = None
    note: str = ""


def input_files(image: gpucore.io.PromptedImage) -> Iterator[Path]:
    yield image.path
    for prompt in image.prompts or ():
        yield from filter(None, (prompt.foreground, prompt.background, prompt.prior))


def failure(job: Job, problem: object) -> Row:
    """The report is the same from Python and from the command, so it names the command's flags."""
    return Row(job.name, "failed", note=with_flags(problem, _READING_OPTIONS))

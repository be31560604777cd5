"""What is sent to a worker, and what comes back."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal

import gpucore
from kerf.messages import with_flags
from kerf.pipeline import COCO_KINDS, EXPORTS, CutoutOptions, ImageOptions, Kind, Masks, Model

REGION_LABEL = "region"
_READING_OPTIONS = (
    "axes",
    "decimal",
    "encoding",
    "prior_kind",
    "prior_class",
    "background_value",
    "series",
    "channels",
)


@dataclass(frozen=True)
class Recipe:
    """What is to be made of every image."""

    kinds: tuple[Kind, ...]
    settings: gpucore.SegmentSettings
    superpixels: int | None
    reading: ImageOptions
    hard_edges: bool
    prior_kind: gpucore.io.PriorKind | None
    prior_class: int | None
    cutout: CutoutOptions = field(default_factory=CutoutOptions)
    suffix: str | None = None  # of the outputs that have that format
    masks: Masks = "keep"
    tolerance: float = 0
    split: bool = False
    background_value: int | None = None

    @property
    def has_coco(self) -> bool:
        return any(kind in COCO_KINDS for kind in self.kinds)

    @property
    def stem_endings(self) -> dict[Kind, str]:
        """For each kind that has a file for every image, what follows the image's stem. A mask has none."""
        own = (kind for kind in self.kinds if kind not in COCO_KINDS)
        return {kind: "" if kind == Kind.MASK else EXPORTS[kind].ending for kind in own}


@dataclass(frozen=True, slots=True)
class Job:
    """One image's work.

    Attributes:
        name: The image's path below the input folder, as reports show it.
        stem: Its outputs' path below the output folder, without their endings.
        yolo_classes: The number of each label that it uses, if YOLO files are wanted.
        yolo_stem: In place of `stem` for its YOLO file, if it is a project whose image has another name.
        model: The batch's model, if these prompts may need it.
    """

    image: gpucore.io.PromptedImage
    name: str
    stem: str
    yolo_classes: dict[str, int] = field(default_factory=dict)
    yolo_stem: str | None = None
    model: Model | None = None

    @property
    def labels(self) -> list[str]:
        return list(dict.fromkeys(prompt.label for prompt in self.image.prompts or () if prompt.label))


@dataclass(frozen=True, slots=True)
class Row:
    """An image's line in the report.

    Attributes:
        status: "skipped" is for a file in a folder that could be an image, and was not used.
        objects: How many objects have any pixels.
        area: How many pixels they have in all.
        doubt: From 0 to 1: how much the worst of them deserves a look.
        note: The reason for the doubt or the failure, the annotations left out, and the files moved aside.
        model, model_device: The model that found its objects, if one did, and where: "cuda" or "cpu".
    """

    image: str
    status: Literal["done", "failed", "no prompts", "skipped"]
    output: str | None = None
    width: int | None = None
    height: int | None = None
    slices: int | None = None
    objects: int | None = None
    area: int | None = None
    doubt: float | None = None
    note: str = ""
    model: str | None = None
    model_device: Literal["cuda", "cpu"] | None = None


def prompt_files(image: gpucore.io.PromptedImage) -> Iterator[Path]:
    for prompt in image.prompts or ():
        yield from filter(None, (prompt.foreground, prompt.background, prompt.prior))


def failure(job: Job, problem: object) -> Row:
    """The report is the same from Python and from the command, so it names the command's flags."""
    return Row(job.name, "failed", note=with_flags(problem, _READING_OPTIONS))


def with_notes(row: Row, notes: Sequence[str]) -> Row:
    return replace(row, note=" ".join([row.note, *notes]).strip()) if notes else row

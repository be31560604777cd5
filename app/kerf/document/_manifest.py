"""The JSON inside a project. Whatever is wrong in it raises a ValueError."""

import json
from typing import Annotated, Literal

import msgspec

import gpucore
from gpucore.pixels import Region
from kerf.document._imported import ImportedObject
from kerf.document._prior import MOST_OBJECTS, Prior
from kerf.document._source import ReadOptions, Source
from kerf.document._state import Box, Metadata, ObjectEntry, PixelSize
from kerf.pipeline import Edge

VERSION = 2


class Header(msgspec.Struct):
    """The fields that every version has."""

    format: Literal["kerf-project"]
    version: Annotated[int, msgspec.Meta(ge=1)]


class ImageEntry(msgspec.Struct):
    name: str
    member: str | None
    shape: tuple[int, ...]
    axes: str | None
    time: int
    series: str | None = None

    @property
    def options(self) -> ReadOptions:
        return ReadOptions(self.axes, self.time, self.series)


class PriorEntry(msgspec.Struct, omit_defaults=True):
    name: str
    shape: tuple[int, ...]
    classes: int = 0  # of its softmax, if it has one

    @classmethod
    def of(cls, prior: Prior) -> "PriorEntry":
        return cls(prior.name, prior.values.shape, 0 if prior.scores is None else len(prior.scores))


class ImportedEntry(msgspec.Struct):
    """`bounds` are those of its mask, as a box. `box` is for one that has no mask."""

    source: str
    name: str
    number: Annotated[int, msgspec.Meta(ge=1, le=MOST_OBJECTS)]
    box: Box | None
    bounds: Box | None

    @classmethod
    def of(cls, one: ImportedObject, axis_count: int) -> "ImportedEntry":
        return cls(one.source, one.name, one.number or 0, one.box, one.area and one.area.box(axis_count))

    @property
    def area(self) -> Region | None:
        return Region.of_box(self.bounds) if self.bounds else None


class Manifest(Header):
    image: ImageEntry
    pixel_size: PixelSize | None
    objects: tuple[ObjectEntry, ...]
    prior: PriorEntry | None
    settings: gpucore.SegmentSettings
    solved: bool
    needs_refit: bool = True  # Version 1 knew no other way to catch up.
    made_by: gpucore.LoadedModel | None = None
    channels: tuple[int, ...] | None = None
    imported: tuple[ImportedEntry, ...] = ()
    edge: Edge = Edge()

    def __post_init__(self) -> None:
        numbers, sizes = [entry.number for entry in self.objects], self.image.shape[::-1]
        if not numbers or numbers != sorted(set(numbers)):
            raise ValueError("the objects' numbers do not rise")
        boxes = [entry.box for entry in self.objects] + [entry.bounds for entry in self.imported]
        for box in (box for box in boxes if box is not None):
            spans = zip(box, box[len(sizes) :], sizes, strict=False)
            if len(box) != 2 * len(sizes) or not all(0 <= low < high <= size for low, high, size in spans):
                raise ValueError(f"the box {list(box)} is not inside the image")

    @classmethod
    def of(cls, source: Source, image_member: str | None, metadata: Metadata) -> "Manifest":
        return cls(
            format="kerf-project",
            version=VERSION,
            image=ImageEntry(source.name, image_member, source.image.shape, *source.options),
            pixel_size=metadata.pixel_size,
            objects=metadata.objects,
            prior=PriorEntry.of(metadata.prior) if metadata.prior else None,
            settings=metadata.settings,
            solved=metadata.solved,
            needs_refit=metadata.needs_refit,
            made_by=metadata.made_by,
            channels=metadata.channels,
            imported=tuple(ImportedEntry.of(one, len(source.image.shape)) for one in metadata.imported),
            edge=metadata.edge,
        )

    def to_json(self) -> str:
        # msgspec's own encoder refuses a file name that is not valid Unicode.
        return json.dumps(msgspec.to_builtins(self), indent=2)

"""The JSON inside a project. Whatever is wrong in it raises a ValueError."""

import json
from typing import Annotated, Literal

import msgspec

import gpucore
from kerf.document._source import ReadOptions, Source
from kerf.document._state import Metadata, ObjectEntry, PixelSize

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

    @property
    def options(self) -> ReadOptions:
        return ReadOptions(self.axes, self.time)


class PriorEntry(msgspec.Struct):
    name: str
    shape: tuple[int, ...]


class Manifest(Header):
    image: ImageEntry
    pixel_size: PixelSize | None
    objects: tuple[ObjectEntry, ...]
    prior: PriorEntry | None
    settings: gpucore.SegmentSettings
    solved: bool
    needs_refit: bool = True  # Version 1 knew no other way to catch up.
    made_by: gpucore.LoadedModel | None = None

    def __post_init__(self) -> None:
        numbers, sizes = [entry.number for entry in self.objects], self.image.shape[::-1]
        if not numbers or numbers != sorted(set(numbers)):
            raise ValueError("the objects' numbers do not rise")
        for box in (entry.box for entry in self.objects if entry.box is not None):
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
            prior=PriorEntry(metadata.prior.name, metadata.prior.values.shape) if metadata.prior else None,
            settings=metadata.settings,
            solved=metadata.solved,
            needs_refit=metadata.needs_refit,
            made_by=metadata.made_by,
        )

    def to_json(self) -> str:
        # msgspec's own encoder refuses a file name that is not valid Unicode.
        return json.dumps(msgspec.to_builtins(self), indent=2)

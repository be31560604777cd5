"""The JSON inside a project. Whatever is wrong in it is a KeyError, a TypeError or a ValueError."""

import math
import re
from dataclasses import asdict
from typing import Any

import gpucore
from kerf.document._block import Block
from kerf.document._objects import MOST_OBJECTS, ObjectEntry
from kerf.document._source import ReadOptions, Source
from kerf.document._state import Metadata, PixelSize

FORMAT = "kerf-project"
VERSION = 1


def describe(source: Source, image_member: str | None, metadata: Metadata) -> dict[str, Any]:
    prior, size = metadata.prior, metadata.pixel_size
    return {
        "format": FORMAT,
        "version": VERSION,
        "image": {
            "name": source.name,
            "member": image_member,
            "shape": source.image.shape,
            **source.layout._asdict(),
        },
        "pixel_size": size and size._asdict(),
        "objects": [
            vars(entry) | {"box": entry.box and [*map(int, entry.box)]} for entry in metadata.objects
        ],
        "prior": prior and {"name": prior.name, "shape": prior.values.shape},
        "settings": asdict(metadata.settings),
        "solved": metadata.solved,
    }


def read_layout(manifest: Any) -> ReadOptions:
    image = manifest["image"]
    return ReadOptions(_field(image, "axes", str, type(None)), _field(image, "time", int))


def read_metadata(manifest: Any, image: gpucore.io.Image) -> Metadata:
    """All but the prior and the model, which are arrays."""
    return Metadata(
        objects=read_objects(manifest, image.shape),
        pixel_size=_read_pixel_size(manifest["pixel_size"], image),
        settings=gpucore.SegmentSettings(**manifest["settings"]),
        solved=_field(manifest, "solved", bool),
    )


def read_objects(manifest: Any, shape: tuple[int, ...]) -> tuple[ObjectEntry, ...]:
    bounds = Block.spanning((0, size) for size in shape)
    objects = tuple(_read_object(entry, bounds) for entry in manifest["objects"])
    numbers = [entry.number for entry in objects]
    if not numbers or numbers != sorted(set(numbers)) or not 1 <= numbers[0] <= numbers[-1] <= MOST_OBJECTS:
        raise ValueError(f"the objects' numbers do not rise within 1 to {MOST_OBJECTS}")
    return objects


def _read_object(entry: Any, bounds: Block) -> ObjectEntry:
    color = _field(entry, "color", str)
    if not re.fullmatch("#[0-9a-fA-F]{6}", color):
        raise ValueError(f"the colour {color!r} is not #rrggbb")
    number, name = _field(entry, "number", int), _field(entry, "name", str)
    return ObjectEntry(number, name, color, _field(entry, "visible", bool), _read_box(entry["box"], bounds))


def _read_box(edges: Any, bounds: Block) -> Block | None:
    if edges is None:
        return None
    box = Block(*edges)
    if len(box) != len(bounds) or any(type(edge) is not int for edge in box) or box.clipped(bounds) != box:
        raise ValueError(f"the box {edges} is not whole pixels inside the image")
    return box


def _read_pixel_size(entry: Any, image: gpucore.io.Image) -> PixelSize | None:
    if entry is None:
        return None
    spacing = tuple(map(float, entry["spacing"]))
    if len(spacing) != sum(map(image.axes.count, "ZYX")) or not all(0 < step < math.inf for step in spacing):
        raise ValueError(f"the spacing {spacing} does not fit the image")
    return PixelSize(spacing, _field(entry, "unit", str, type(None)))


def _field(entry: Any, key: str, *types: type) -> Any:
    if type(entry[key]) not in types:
        raise ValueError(f"{key} cannot be {entry[key]!r}")
    return entry[key]

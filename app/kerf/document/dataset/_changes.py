"""How the user's objects differ from an image's annotations, and which annotation each change is about.

An annotation is known by its class and its pixels, and not by its place in the file. So a change finds its
annotation whatever else another program has done to the file, and is never applied twice.
"""

import hashlib
import math
import zlib
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Literal

import msgspec
import numpy as np
from numpy.typing import NDArray

import gpucore
from gpucore.io.annotations.editing import Annotation, Shape
from gpucore.pixels import Region, bounds_of
from kerf.document._changes import changes_in
from kerf.document._imported import ImportedObject
from kerf.document._state import ObjectEntry, Snapshot

Storage = Literal["outlines", "objects", "classes", "mask"]
"""What a file holds: outlines that may overlap, or for each pixel its object, its class, or yes or no."""


class Version(msgspec.Struct, frozen=True):
    """An object at one time. Without `mask`, `area` is its box. `is_as_drawn` if its outline is untouched."""

    name: str
    area: tuple[int, int, int, int, int, int]
    mask: bytes | None
    is_as_drawn: bool = False

    @classmethod
    def of(cls, name: str, shape: Shape, is_as_drawn: bool = False) -> "Version":
        mask = None if shape.mask is None else zlib.compress(np.packbits(shape.mask).tobytes())
        x0, y0, z0, x1, y1, z1 = map(int, shape.area)
        return cls(name, (x0, y0, z0, x1, y1, z1), mask, is_as_drawn)

    def shape(self, ndim: int) -> Shape:
        area = Region(*self.area)
        if self.mask is None:
            return Shape(area)
        bits = np.frombuffer(zlib.decompressobj().decompress(self.mask, math.ceil(area.cells / 8)), np.uint8)
        return Shape(area, np.unpackbits(bits)[: area.cells].view(bool).reshape(area.shape[-ndim:]))


class Change(msgspec.Struct, frozen=True):
    """One object that the user has touched. A version of None means that it does not exist.

    Attributes:
        start: What the document began with.
        wanted: What it has now.
        saved: What the annotation file was last given.
        identities: What the file has for it: one at most, but more if a save `was_interrupted`.
        first: The annotation as it was first read, to put back after an undo.
    """

    number: int
    start: Version | None
    wanted: Version | None
    saved: Version | None
    identities: tuple[str, ...] = ()
    first: Any = None
    was_interrupted: bool = False

    @property
    def is_unsaved(self) -> bool:
        return self.was_interrupted or self.wanted != self.saved


def identity(one: Annotation) -> str:
    if one.shape is None:
        return ""
    digest = hashlib.sha256(ascii((one.label, *map(int, one.shape.area))).encode())
    digest.update(b"" if one.shape.mask is None else np.packbits(one.shape.mask).tobytes())
    return digest.hexdigest()[:20]


def identity_in(key: str) -> str:
    """An imported object's key is its identity, and after "#" which of several equal annotations it is."""
    return key.partition("#")[0] if "#" in key and not key.startswith("new ") else ""


def places_of(changes: Mapping[str, Change], annotations: Sequence[Annotation]) -> dict[str, int]:
    """Each change's annotation, if that is still there."""
    by_identity = defaultdict(list)
    for place, one in enumerate(annotations if changes else ()):
        if one.is_object:
            by_identity[identity(one)].append(place)
    places: dict[str, int] = {}
    for key, change in changes.items():
        equal = [place for known in reversed(change.identities) for place in by_identity[known]]
        turn = int(key.rpartition("#")[2]) if identity_in(key) else len(equal)
        free = [place for place in (*equal[turn:], *equal[::-1]) if place not in places.values()]
        places |= {key: free[0]} if free else {}
    return places


def still_valid(changes: Mapping[str, Change], places: Mapping[str, int]) -> dict[str, Change]:
    """A saved change is over once another program has changed or deleted its annotation."""
    return {key: one for key, one in changes.items() if one.is_unsaved or key in places or one.saved is None}


def updated(changes: Mapping[str, Change], snapshot: Snapshot, storage: Storage) -> dict[str, Change]:
    """`changes`, which were made from the same annotations, now wanting what `snapshot` has."""
    imported = {one.source: one for one in snapshot.metadata.imported}
    differing = _in_outlines(snapshot) if storage == "outlines" else _in_labels(snapshot, storage)
    result = {key: msgspec.structs.replace(one, wanted=one.start) for key, one in changes.items()}
    for key, (number, name, shape) in differing.items():
        if key not in result:
            first = _shape_of(imported[key]) if key in imported else None
            start = first and Version.of(imported[key].name, first, is_as_drawn=True)
            result[key] = Change(number, start, start, start, (identity_in(key),) if start else ())
        start = result[key].start
        wanted = shape and Version.of(name, shape)
        if wanted and start and (wanted.area, wanted.mask) == (start.area, start.mask):
            wanted = msgspec.structs.replace(start, name=name)
        result[key] = msgspec.structs.replace(result[key], wanted=wanted, number=number)
    return {key: one for key, one in result.items() if one.is_unsaved or not _is_as_first(one)}


def _is_as_first(change: Change) -> bool:
    return (
        change.first is None
        and change.saved == change.start
        and (not change.start or change.start.is_as_drawn)
    )


_Differing = dict[str, tuple[int, str, Shape | None]]  # by key: the number, the class, and None if deleted


def _in_outlines(snapshot: Snapshot) -> _Differing:
    changes, imported = changes_in(snapshot), {one.source: one for one in snapshot.metadata.imported}
    found: _Differing = {key: (imported[key].number or 0, "", None) for key in changes.deleted}
    for entry, mask, is_reshaped in (*changes.changed, *changes.added):
        if not is_reshaped:
            shape = _shape_of(imported[entry.source or ""])
        else:
            shape = _boxed(entry) if mask is None else _cropped(mask)
        found[entry.source or f"new {entry.number}"] = entry.number, entry.name, shape
    return found


def _in_labels(snapshot: Snapshot, storage: Storage) -> _Differing:
    """Each object is what shows of it. Those that the file would hold as one are one."""
    metadata, extents = snapshot.metadata, gpucore.io.object_extents(snapshot.labels)
    if storage == "mask" and len(metadata.imported) > 1:  # This file is unlike the others.
        storage = "objects"
    groups: dict[str, list[ObjectEntry]] = defaultdict(list)
    keys = {one.name if storage == "classes" else "": one.source for one in reversed(metadata.imported)}
    for entry in metadata.objects:
        name = entry.name if storage == "classes" else ""
        own = entry.source or f"new {entry.number}"
        groups[own if storage == "objects" else keys.get(name, f"new {name}")].append(entry)
    imported = {one.source: one for one in metadata.imported}
    found: _Differing = {key: (one.number or 0, "", None) for key, one in imported.items()}
    for key, entries in groups.items():
        numbers = [entry.number for entry in entries if entry.number in extents]
        shape = _boxed(entries[0]) if key in imported and imported[key].mask is None else None
        if numbers:
            area = _bounds(extents[number] for number in numbers)
            shape = Shape(area, np.isin(area.of(snapshot.labels), numbers))
        if (
            key in imported
            and imported[key].name == entries[0].name
            and _are_equal(shape, _shape_of(imported[key]))
        ):
            del found[key]
        elif shape:
            found[key] = entries[0].number, entries[0].name, shape
    return found


def _bounds(extents: Iterable[tuple[slice, ...]]) -> Region:
    axes = zip(*extents, strict=True)
    return Region.spanning((min(one.start for one in axis), max(one.stop for one in axis)) for axis in axes)


def _are_equal(one: Shape | None, other: Shape | None) -> bool:
    if one is None or other is None or one.mask is None or other.mask is None:
        return bool(one and other and one.mask is other.mask and one.area == other.area)
    return one.area == other.area and np.array_equal(one.mask, other.mask)


def _shape_of(one: ImportedObject) -> Shape | None:
    return Shape(one.area, one.mask) if one.area else _boxed(one)


def _boxed(one: ImportedObject | ObjectEntry) -> Shape | None:
    return Shape(Region.of_box(one.box)) if one.box else None


def _cropped(mask: NDArray[np.bool_]) -> Shape | None:
    frame = Region.of_shape(mask.shape)
    area = bounds_of(mask.reshape(frame.shape), frame)
    return area and Shape(area, area.of(mask))

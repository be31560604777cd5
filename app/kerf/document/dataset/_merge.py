"""Puts an image's annotations and the user's changes together, for the window and for exports."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import count
from typing import Any, NamedTuple

import msgspec
from numpy.typing import NDArray

from gpucore.io.annotations.editing import Annotation, ImageAnnotations, Shape, box_line
from gpucore.pixels import Region
from kerf.document._changes import imported_snapshot
from kerf.document._imported import ImportedObject
from kerf.document._state import ObjectEntry, Snapshot
from kerf.document.dataset._changes import Change, identity, identity_in, places_of, still_valid
from kerf.document.dataset._classes import ClassList
from kerf.pipeline import BatchObject

NO_CLASS = ObjectEntry.numbered(1).name


class Shown(NamedTuple):
    """Something to draw that cannot be edited, such as a crowd. Each of `lines` is (N, 2), and N may be 1."""

    label: str
    lines: list[NDArray[Any]]


def is_current(changes: Mapping[str, Change], stored: Snapshot, found: ImageAnnotations) -> bool:
    """Whether the file has just the objects that the work began with, and what Kerf has saved since."""
    places = places_of(changes, found.annotations)
    theirs = Counter(map(identity, _unchanged(found, places)))
    ours = Counter(identity_in(one.source) for one in stored.metadata.imported if one.source not in changes)
    return theirs == ours and len(still_valid(changes, places)) == len(changes)


def new_start(
    found: ImageAnnotations, changes: Mapping[str, Change], earlier: Snapshot | None, classes: ClassList
) -> tuple[Snapshot, dict[str, Change]]:
    """A state with the changed objects as they are wanted, and the others as the file has them."""
    ndim, places = len(found.frame.shape), places_of(changes, found.annotations)
    valid = {
        key: msgspec.structs.replace(one, start=one.wanted)
        for key, one in still_valid(changes, places).items()
    }
    entries = {entry.source: entry for entry in earlier.metadata.objects} if earlier else {}
    objects: dict[str, ImportedObject] = {}

    def add(key: str, name: str, shape: Shape, number: int | None) -> None:
        entry, listed = entries.get(key), classes.get(name)
        objects[key] = ImportedObject(
            key,
            name,
            shape.mask,
            box=shape.area.box(ndim) if shape.mask is None else None,
            area=shape.area,
            color=listed.color if listed and name != NO_CLASS else None,
            number=entry.number if entry else number,
            locked=bool(entry and entry.locked),
        )

    for key, change in valid.items():
        if change.start:
            add(key, change.start.name, change.start.shape(ndim), change.number)
    for one in _unchanged(found, places):
        assert one.shape is not None
        keys = (f"{identity(one)}#{turn}" for turn in count())
        add(
            next(key for key in keys if key not in objects and key not in valid),
            one.label,
            one.shape,
            one.number,
        )
    snapshot = imported_snapshot(found.frame.shape, objects.values())
    if earlier:
        kept = earlier.metadata
        metadata = replace(snapshot.metadata, settings=kept.settings, pixel_size=kept.pixel_size)
        snapshot = replace(snapshot, metadata=metadata)
    return snapshot, valid


def with_changes(found: ImageAnnotations, changes: Mapping[str, Change]) -> list[Annotation]:
    """The annotations as a save would leave them, but with exact masks."""
    current: dict[object, Annotation] = dict(enumerate(found.annotations))
    places = places_of(changes, found.annotations)
    for key, change in still_valid(changes, places).items():
        place, wanted = places.get(key, key), change.wanted
        if wanted is None:
            current.pop(place, None)
            continue
        theirs = current.get(place)
        is_as_drawn = wanted.is_as_drawn and change.saved and change.saved.is_as_drawn
        drawn = theirs.drawn if theirs and is_as_drawn else wanted.shape(len(found.frame.shape))
        current[place] = Annotation(theirs and theirs.record, wanted.name, found.frame, drawn)
    return list(current.values())


def with_empty_boxes(snapshot: Snapshot, prompted: Sequence[BatchObject]) -> Snapshot:
    """A batch's object that came out empty is in no file, and is the one most in need of a look."""
    metadata = snapshot.metadata
    entries = list(metadata.objects) if metadata.imported else []
    for one in prompted:
        areas = [other.area for other in metadata.imported if other.area and other.name == one.name]
        if one.box and not any(area.clipped(Region.of_box(one.box)).cells for area in areas):
            entry = ObjectEntry.numbered(entries[-1].number + 1 if entries else 1, one.name)
            entries.append(replace(entry, box=one.box, exact=True))
    return replace(snapshot, metadata=replace(metadata, objects=tuple(entries))) if entries else snapshot


def shown(found: ImageAnnotations, prompted: Sequence[BatchObject]) -> Iterator[Shown]:
    for one in found.annotations:
        if lines := one.lines():
            yield Shown(f"{one.label} (crowd)" if one.is_crowd else "" if one.drawn else one.label, lines)
    yield from (Shown("", [box_line(one.box)]) for one in prompted if one.box and len(one.box) == 4)


def _unchanged(found: ImageAnnotations, places: Mapping[str, int]) -> list[Annotation]:
    taken = set(places.values())
    return [one for place, one in enumerate(found.annotations) if one.is_object and place not in taken]

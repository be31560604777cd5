"""A state made from imported objects, and how a later state differs from them."""

from collections.abc import Iterable
from dataclasses import replace
from itertools import count
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

import gpucore
from kerf.document._imported import ImportedObject, from_the_bottom, stack
from kerf.document._prior import MOST_OBJECTS
from kerf.document._state import Metadata, ObjectEntry, Snapshot, label_dtype
from kerf.pipeline import default_color, numbers_in


class ChangedObject(NamedTuple):
    """`mask` has the image's shape, and includes what was imported beneath other objects.

    It is None if the object has only a box. Unless it `is_reshaped`, it was only renamed.
    """

    entry: ObjectEntry
    mask: NDArray[np.bool_] | None
    is_reshaped: bool


class Changes(NamedTuple):
    """`deleted` has the objects' sources. It is false if there are no changes."""

    changed: list[ChangedObject]
    added: list[ChangedObject]
    deleted: list[str]

    def __bool__(self) -> bool:
        return any(self)


def imported_snapshot(shape: tuple[int, ...], objects: Iterable[ImportedObject]) -> Snapshot:
    """A solved state, in which each object is kept exactly as it is given."""
    imported = _numbered([one.cropped(shape) for one in objects])
    if not imported:
        return Snapshot.blank(shape)
    entries = tuple(_entry(one) for one in imported)
    strokes, labels = np.zeros(shape, np.int16), np.zeros(shape, label_dtype(entries[-1].number))
    below, layers = labels.copy(), from_the_bottom(imported)
    for one in layers:
        assert one.area is not None
        present = one.area.of(labels)[one.mask]
        one.area.of(below)[one.mask] = np.where(present, present, one.number or 0)
        stack([one], labels)
    # In two steps, so that the solver knows what a correction uncovers.
    lower = numbers_in(below)
    upper = {one.number or 0 for one in layers} - {*lower}
    model = gpucore.AppearanceModel.edited(None, below, below, strokes=strokes, numbers=lower)
    model = gpucore.AppearanceModel.edited(model, below, labels, strokes=strokes, numbers=upper)
    return Snapshot(Metadata(entries, model=model, imported=imported), strokes, labels)


def changes_in(snapshot: Snapshot) -> Changes:
    """Against what was imported. An object that lacks pixels only through work on others has not changed."""
    metadata, labels = snapshot.metadata, snapshot.labels
    by_source, sizes = {entry.source: entry for entry in metadata.objects}, np.bincount(labels.ravel())
    first = np.zeros(labels.shape, np.uint16)
    stack(from_the_bottom(metadata.imported), first)

    def size_of(entry: ObjectEntry) -> int:
        return int(sizes[entry.number]) if entry.number < len(sizes) else 0

    changes = Changes([], [], [])
    for one in metadata.imported:
        if (entry := by_source.get(one.source)) is None:
            changes.deleted.append(one.source)
            continue
        if one.area is None or one.mask is None:
            is_reshaped, hidden = size_of(entry) > 0 or entry.box != one.box, None
        else:
            now = one.area.of(labels)
            own = one.mask & (now == entry.number)
            hidden = one.mask & (one.area.of(first) != one.number) & ((now != 0) | entry.locked)
            missing = one.mask & ~own & ~hidden
            is_reshaped = size_of(entry) > own.sum() or ((entry.edited or not entry.exact) and missing.any())
            hidden = hidden if is_reshaped else one.mask
        if is_reshaped or entry.name != one.name:
            mask = labels == entry.number
            if one.area is not None:
                one.area.of(mask)[hidden] = True
            if mask.any() or entry.box or not is_reshaped:
                changes.changed.append(ChangedObject(entry, mask if mask.any() else None, bool(is_reshaped)))
            else:
                changes.deleted.append(one.source)
    for entry in metadata.objects:
        if entry.source is None and size_of(entry):
            changes.added.append(ChangedObject(entry, labels == entry.number, True))
    return changes


def _numbered(objects: list[ImportedObject]) -> tuple[ImportedObject, ...]:
    """In the order of their numbers. One that is too high or is taken gives way to the lowest free one."""
    if len(objects) > MOST_OBJECTS:
        raise gpucore.InputError(
            f"The image has {len(objects):,} objects, and the window holds {MOST_OBJECTS:,}. "
            "Divide the image into parts."
        )
    if len({one.source for one in objects}) < len(objects):
        raise ValueError("Two imported objects have the same source.")
    numbered = {int(k): one for one in objects[::-1] if 0 < (k := one.number or 0) <= MOST_OBJECTS}
    free, placed = (k for k in count(1) if k not in numbered), {one.source for one in numbered.values()}
    numbered |= {next(free): one for one in objects if one.source not in placed}
    return tuple(replace(numbered[number], number=number) for number in sorted(numbered))


def _entry(one: ImportedObject) -> ObjectEntry:
    assert one.number is not None
    color = one.color or default_color(one.number)
    return ObjectEntry(
        one.number, one.name, color, box=one.box, source=one.source, exact=True, locked=one.locked
    )

"""Ties a region to its large image: objects come from that image's labels, and changes go back into them."""

import glob
import hashlib
import io
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import msgspec
import numpy as np
from numpy.typing import NDArray

import gpucore
from gpucore.pixels import Region, bounds_of
from kerf.document._changes import imported_snapshot
from kerf.document._imported import ImportedObject
from kerf.document._large_image import LargeImage, folder_name_for
from kerf.document._source import ReadOptions, Source, stem_of
from kerf.document._state import Snapshot
from kerf.pipeline import EDITED_MARK, default_color, locked_output, numbers_in

_LINK = ".link.npz"  # after the name of the region's own folder


class _Link(msgspec.Struct):
    image: str
    options: ReadOptions
    area: Region
    labels: str = ""  # where its objects came from, or were last saved
    numbers: dict[int, int] = {}  # for each object that was made in the region, its number in `labels`

    def is_of(self, large: LargeImage) -> bool:
        return (self.image, self.options) == (str(large.path), large.options)


@dataclass
class LinkedRegion:
    """`base` is the region as it last agreed with the labels, in their numbers.

    Only what differs from it is saved, so that regions which overlap do not undo each other's work.
    """

    path: Path
    link: _Link
    base: NDArray[Any]

    @property
    def image_path(self) -> Path:
        return Path(self.link.image)

    def write(self) -> None:
        content = io.BytesIO()
        np.savez_compressed(content, link=msgspec.json.encode(self.link), base=self.base)
        with gpucore.io.atomic_write(self.path) as file:
            file.write(content.getvalue())

    def differs_from(self, snapshot: Snapshot) -> bool:
        return not np.array_equal(self.merged(snapshot, int(self.base.max()))[0], self.base)

    def merged(self, snapshot: Snapshot, highest: int) -> tuple[NDArray[Any], dict[int, int]]:
        """`base` with the snapshot's objects, and the numbers of those made here: after `highest` if new."""
        metadata, labels = snapshot.metadata, snapshot.labels
        given = {one.source: int(one.source) for one in metadata.imported}
        table, made = np.zeros(metadata.objects[-1].number + 1, np.uint64), {}
        # The window uses a deleted object's number again, so an object is the same only if it has not moved.
        was_here = np.zeros(len(table), self.base.dtype)
        for number in self.link.numbers.keys() & metadata.by_number.keys():
            was_here[number] = self.link.numbers[number]
        stayed = {*numbers_in(labels * (was_here[labels] == self.base))} if was_here.any() else set()
        for number in numbers_in(labels):
            if (source := metadata.by_number[number].source) in given:
                table[number] = given[source]
            elif number in stayed and was_here[number]:
                table[number] = made[number] = self.link.numbers[number]
            else:
                table[number] = made[number] = highest = highest + 1
        dtype = np.promote_types(self.base.dtype, np.min_scalar_type(table.max()))
        # An object that this state has never had, as after its import was undone, was not deleted.
        others = self.base * ~np.isin(self.base, [*given.values(), *self.link.numbers.values()])
        return np.where(labels, table.astype(dtype)[labels], others), made


class Regions:
    """The folder of all regions. It also remembers where each large image's labels were saved."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def has_named(self, name: str) -> bool:
        """Whether `find` may find an image of that name. It is quick."""
        return name.endswith(".zarr") and any(self.folder.glob(f"*/{glob.escape(name)}{_LINK}"))

    def find(self, source: Source) -> LinkedRegion | None:
        """By its name and its pixels, so that a project made from it is found too."""
        path = self._link_of(source)
        with suppress(OSError, ValueError, KeyError, EOFError, BadZipFile), np.load(path) as arrays:
            return LinkedRegion(path, msgspec.json.decode(arrays["link"].item(), type=_Link), arrays["base"])
        return None

    def link(
        self, large: LargeImage, area: Region, labels: Path | None, source: Source, present: Snapshot
    ) -> Snapshot | None:
        """For a region that has just been opened. Returns the objects of `labels`, if they are to be shown.

        They never replace work that has not been saved into the large image.
        """
        link = _Link(str(large.path), large.options, area)
        region = self.find(source)
        if region is None or present.is_blank or not region.link.is_of(large):
            region = LinkedRegion(self._link_of(source), link, np.zeros(source.image.shape, np.uint8))
            region.write()
        if labels is None or (not present.is_blank and region.differs_from(present)):
            return None
        found = _whole_numbers(area.of(large.labels_in(labels).pixels), labels).reshape(source.image.shape)
        if not present.is_blank and str(labels) == region.link.labels and np.array_equal(found, region.base):
            return None
        snapshot = imported_snapshot(found.shape, _objects_in(found))
        link.labels = str(labels)
        LinkedRegion(region.path, link, found).write()
        if snapshot.is_blank and present.is_blank:
            return None
        return replace(snapshot, metadata=replace(snapshot.metadata, settings=present.metadata.settings))

    def last_labels(self, large: LargeImage) -> Path | None:
        """Where a region was last saved, or else the image's own labels."""
        own = large.path if (large.path / "labels").is_dir() else None
        return next(reversed(self._destinations(large).values()), own)

    def destination(self, region: LinkedRegion) -> Path | None:
        """None if the user must name one: there are no labels yet, or they are another program's."""
        large, labels = LargeImage.open(region.image_path, region.link.options), region.link.labels
        copies = self._destinations(large)
        candidates = [_named(Path(labels)), copies.get(labels)] if labels else reversed(copies.values())
        return next((path for path in candidates if path and _reopened(large, path)), None)

    def suggestion(self, region: LinkedRegion) -> Path:
        time = f"_t{region.link.options.time}" if region.link.options.time else ""
        return region.image_path.with_name(f"{stem_of(region.image_path)}{time}_labels.ome.zarr")

    def save(self, region: LinkedRegion, snapshot: Snapshot, path: Path) -> None:
        """Write the region's changes. A new `path` begins as a copy of the labels that it came from."""
        link, large = region.link, LargeImage.open(region.image_path, region.link.options)
        highest = int(region.base.max())
        if link.labels and not Path(link.labels).exists():  # They are gone, so all is to be written.
            link.labels, region.base = "", np.zeros_like(region.base)
        with locked_output(path):
            store = _reopened(large, path) or _created(large, path, link.labels)
            if not store.is_finished:
                raise gpucore.InputError(f"{path} is unfinished. Run its command again, and then save.")
            labels, made = region.merged(snapshot, max(store.highest(), highest))
            if labels.max() > np.iinfo(store.dtype.name).max:
                store = _created(large, path, str(path))
            changed = (labels != region.base).reshape(link.area.shape)
            if area := bounds_of(changed, link.area):
                (path / EDITED_MARK).touch()
                part, axes = area.slices_in(link.area), len(store.shape)
                new, old = (one.reshape(changed.shape)[part] for one in (labels, region.base))
                now = store[area.slices[-axes:]].reshape(area.shape)
                # What was removed here, and has since been given to another object, stays with that.
                np.copyto(now, new, "unsafe", changed[part] & ((new != 0) | (now == old)))
                store[area.slices[-axes:]] = now.reshape(area.shape[-axes:])
        copies = {one: copy for one, copy in self._destinations(large).items() if one != link.labels}
        with gpucore.io.atomic_write(self._note_of(large)) as file:
            file.write(msgspec.json.encode(copies | {link.labels: path}, enc_hook=str))
        region.base, link.labels, link.numbers = labels, str(path), made
        region.write()

    def _link_of(self, source: Source) -> Path:
        return self.folder / folder_name_for(source.image) / f"{source.name}{_LINK}"

    def _note_of(self, large: LargeImage) -> Path:
        key = repr((str(large.path), large.options.series, large.options.time))
        return self.folder / f"{hashlib.sha256(key.encode()).hexdigest()[:16]}.json"

    def _destinations(self, large: LargeImage) -> dict[str, Path]:
        """By the labels that a region showed, or "" for none. The newest comes last."""
        with suppress(OSError, ValueError):
            noted = msgspec.json.decode(self._note_of(large).read_bytes(), type=dict[str, str])
            return {labels: Path(path) for labels, path in noted.items() if Path(path).exists()}
        return {}


def _named(labels: Path) -> Path:
    """An image's folder stands for its labels, if it has just one set."""
    members = [path for path in labels.glob("labels/*") if path.is_dir() and not path.name.startswith(".")]
    return members[0] if len(members) == 1 else labels


def _reopened(large: LargeImage, path: Path) -> gpucore.io.LabelStore | None:
    """If Kerf has written labels of this image there."""
    with suppress(gpucore.InputError):
        store = gpucore.io.LabelStore(path, large.image, large.labels_in(path).pixels.dtype)
        return store if store.reopen() else None
    return None


def _created(large: LargeImage, path: Path, copied: str) -> gpucore.io.LabelStore:
    if copied != str(path) and path.exists() and (path.is_file() or any(path.iterdir())):
        raise gpucore.InputError(
            f"{path} holds something other than Kerf's labels of this image. Choose another name."
        )
    start = large.labels_in(Path(copied)) if copied else None
    is_wide = start is not None and start.pixels.dtype.itemsize == 8
    store = gpucore.io.LabelStore(path, large.image, np.uint64 if is_wide else np.uint32)
    store.create(start)
    store.finish()
    return store


def _whole_numbers(labels: NDArray[Any], path: Path) -> NDArray[Any]:
    if labels.dtype.kind not in "bui" or labels.min() < 0:
        raise gpucore.InputError(
            f"{path} holds negative or fractional values, which are no objects' numbers."
        )
    return labels.astype(np.min_scalar_type(int(labels.max())))


def _objects_in(labels: NDArray[Any]) -> list[ImportedObject]:
    from scipy import ndimage

    numbers = np.array([0, *numbers_in(labels)], labels.dtype)
    ranks = np.stack([numbers.searchsorted(part).astype(np.min_scalar_type(len(numbers))) for part in labels])
    return [
        ImportedObject(
            str(number),
            "object",
            labels[spans] == number,
            area=Region.spanning((span.start, span.stop) for span in spans),
            color=default_color(number),
            number=number,
        )
        for number, spans in zip(numbers[1:].tolist(), ndimage.find_objects(ranks), strict=True)
    ]

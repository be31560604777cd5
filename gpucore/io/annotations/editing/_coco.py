"""A COCO file of any size, in which annotations are replaced and every other byte stays."""

import codecs
import copy
import gzip
import json
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, nullcontext, suppress
from functools import cached_property
from pathlib import Path
from typing import IO, Any

import msgspec

from gpucore.io._limits import check_text_size
from gpucore.io._open import content_suffix, read_chunks, read_text
from gpucore.io.annotations._parsing import distinct_names, expecting, read_json, stated_size
from gpucore.io.annotations._paths import image_folder, is_file, locate, locate_images
from gpucore.io.annotations.editing._annotation import (
    Annotation,
    Frame,
    ImageAnnotations,
    Revision,
    Shape,
    box_line,
    stamp_of,
)
from gpucore.io.annotations.editing._json_lists import JsonList, find_lists
from gpucore.io.annotations.formats._coco import (
    coco_box,
    coco_id,
    coco_outline,
    coco_prompt,
    coco_shape,
    is_crowd,
    label_of,
)
from gpucore.runtime import InputError

_ITEMS_AT_ONCE = 2000  # They are parsed in a few milliseconds, and other threads run in between.
_SNIFFED_BYTES = 2**17
_COCO_KEYS = re.compile(rb'"(images|annotations|licenses)"\s*:\s*\[')


class _Entry(msgspec.Struct, gc=False):
    id: Any
    file_name: Any = None
    width: Any = None
    height: Any = None
    source_path: Any = None


class _Ids(msgspec.Struct, gc=False):
    image_id: Any = None
    id: Any = None


def could_be_coco(path: Path) -> bool:
    """By its name and its start."""
    if content_suffix(path) != ".json" or not is_file(path):
        return False
    with suppress(InputError, OSError):
        start = next(read_chunks(path), b"")[:_SNIFFED_BYTES].replace(b"\0", b"")
        return bool(_COCO_KEYS.search(start)) and b'"shapes"' not in start and b'"caption":' not in start
    return False


class CocoFile:
    """It never changes: `revised` gives another, which shares the bytes that were read.

    Attributes:
        names: Each image's file name, with its id after it if an earlier image has that name too.
        classes: By their ids.
        stamp, written: The file's before it was read, and that of the file that `write` last filled.
    """

    def __init__(self, path: Path, encoding: str | None = None) -> None:
        self.stamp = self.written = stamp_of(path)
        self.path, self._content = path, _utf8(path, encoding)
        with expecting("a COCO file", path), _placing_errors(path, encoding):
            self._lists = find_lists(self._content)
            if "images" not in self._lists:
                raise ValueError("it has no list of images")
            for key in sorted({"annotations", "categories"} - self._lists.keys()):
                self._content = self._content.rstrip()[:-1] + f', "{key}": []}}\n'.encode()
                self._lists = find_lists(self._content)
            self._entries: list[_Entry] = list(self._items("images", _Entry))
            self._categories = {
                int(one["id"]): str(one.get("name") or "") for one in self._items("categories", dict)
            }
            self._places: dict[int | str, list[int]] = defaultdict(list)
            self._ids: dict[int | str, int] = {}  # An annotation's place, by its id.
            for place, one in enumerate(self._items("annotations", _Ids)):
                self._places[coco_id(one.image_id)].append(place)
                self._ids[coco_id(one.id)] = place
        self.classes = distinct_names(self._categories)
        self._index: dict[str, int] = {}
        for index, entry in enumerate(self._entries):
            name = str(entry.file_name or f"(image {entry.id})")
            self._index[f"{name} ({entry.id})" if name in self._index else name] = index
        self.names = list(self._index)
        self._highest_id = max((key for key in self._ids if isinstance(key, int)), default=0)
        self._edits: dict[int, bytes | None] = {}
        self._new_ids: dict[int | str, int] = {}
        self._new_places: dict[int | str, list[int]] = {}
        self._new_classes: list[bytes] = []

    @cached_property
    def folder(self) -> Path:
        """Where its images' names start from."""
        return image_folder(self.path, [str(entry.file_name) for entry in self._entries[:50]])

    def image_path(self, name: str) -> Path:
        entry = self._entry(name)
        stated = str(entry.file_name or name)
        if entry.source_path and is_file(path := locate(self.path.parent, str(entry.source_path))):
            return path
        if is_file(path := locate(self.folder, stated)):
            return path
        return locate_images(self.path, self._namesakes.get(_last_part(stated), [stated]), self.folder)[1][
            stated
        ]

    def size(self, name: str) -> tuple[int, int] | None:
        return stated_size(self._entry(name).width, self._entry(name).height)

    def image_record(self, name: str) -> dict[str, Any]:
        images, index = self._lists["images"], self._index[name]
        return dict(json.loads(self._content[images.starts[index] : images.ends[index]]))

    def other_keys(self) -> dict[str, Any]:
        """All but its images and its annotations."""
        parts: list[bytes] = []
        start = 0
        for listed in sorted((self._lists["images"], self._lists["annotations"]), key=lambda one: one.first):
            parts, start = [*parts, self._content[start : listed.first + 1]], listed.last
        rest = json.loads(b"".join([*parts, self._content[start:]]))
        return {key: value for key, value in rest.items() if key not in ("images", "annotations")}

    def annotations(self, name: str, frame: Frame) -> "_CocoImage":
        frame.check(self.size(name), self.path)
        key = coco_id(self._entry(name).id)
        places = [*self._places.get(key, ()), *self._new_places.get(key, ())]
        return _CocoImage(
            self, frame, {place: one for place in places if (one := self._record(place)) is not None}
        )

    def revised(
        self, revisions: Mapping[str, tuple[ImageAnnotations, Revision]], numbers: Mapping[str, int]
    ) -> "CocoFile":
        """A new class gets its number in `numbers`, if that is free."""
        other = copy.copy(self)
        other.classes, other._edits, other._new_ids = (
            dict(self.classes),
            dict(self._edits),
            dict(self._new_ids),
        )
        other._new_places, other._new_classes = dict(self._new_places), list(self._new_classes)
        for name, (before, revision) in revisions.items():
            assert isinstance(before, _CocoImage)
            for position, one in revision.replaced.items():
                other._edits[before.places[position]] = other._encoded(one, numbers) if one else None
            for one in revision.added:
                other._add(self._entry(name).id, one, numbers)
        return other

    def write(self, file: IO[bytes]) -> None:
        first_new = len(self._lists["categories"].starts)
        edits: dict[str, Mapping[int, bytes | None]] = {
            "annotations": self._edits,
            "categories": dict(enumerate(self._new_classes, first_new)),
        }
        is_packed, view, start = self.path.suffix.lower() == ".gz", memoryview(self._content), 0
        with gzip.GzipFile("", "wb", 6, file, 0) if is_packed else nullcontext(file) as output:
            for key in sorted(edits, key=lambda key: self._lists[key].first):
                output.write(view[start : self._lists[key].first + 1])
                output.writelines(self._lists[key].pieces(self._content, edits[key]))
                start = self._lists[key].last
            output.write(view[start:])
        file.flush()
        self.written = stamp_of(file.fileno())

    @cached_property
    def has_polygons(self) -> bool:
        """Whether new objects should be polygons and not run lengths, as its first ones are."""
        first = (self._record(place) for place in range(min(len(self._lists["annotations"].starts), 100)))
        outlines = [coco_outline(one) for one in first if one and not is_crowd(one)]
        return not any(outlines) or any(outline and outline.is_polygonal for outline in outlines)

    @cached_property
    def _namesakes(self) -> dict[str, list[str]]:
        names = defaultdict(list)
        for name in (str(entry.file_name) for entry in self._entries if entry.file_name):
            names[_last_part(name)].append(name)
        return names

    def _entry(self, name: str) -> _Entry:
        if name not in self._index:
            raise InputError(f"{self.path.name} no longer lists {name}.")
        return self._entries[self._index[name]]

    def _record(self, place: int) -> dict[str, Any] | None:
        listed = self._lists["annotations"]
        text = (
            self._edits[place]
            if place in self._edits
            else self._content[listed.starts[place] : listed.ends[place]]
        )
        return json.loads(text) if text else None

    def _items(self, key: str, kind: type) -> Iterator[Any]:
        listed: JsonList = self._lists[key]
        decoder = msgspec.json.Decoder(list[kind])  # type: ignore[valid-type]
        for start in range(0, len(listed.starts), _ITEMS_AT_ONCE):
            ends = listed.ends[start : start + _ITEMS_AT_ONCE]
            text = b"[%b]" % self._content[listed.starts[start] : ends[-1]]
            try:
                items = decoder.decode(text)
            except msgspec.DecodeError:  # Python writes NaN, which is not JSON.
                items = msgspec.convert(json.loads(text), decoder.type)
            if len(items) != len(ends):
                raise ValueError(f"one of its {key} is no object")
            yield from items

    def _add(self, image_id: Any, one: Annotation, numbers: Mapping[str, int]) -> None:
        """One that was deleted gets its id back, if no other has taken it."""
        key = coco_id(one.record.get("id"))
        holder = self._new_ids.get(key, self._ids.get(key))
        if "id" not in one.record or (holder is not None and self._record(holder) is not None):
            key = self._highest_id + 1
            one.record = {"id": key, **one.record} | {"id": key}
        self._highest_id = max(self._highest_id, key if isinstance(key, int) else 0)
        one.record = {"id": key, "image_id": image_id, **one.record} | {"image_id": image_id}
        place = self._new_ids[key] = len(self._lists["annotations"].starts) + sum(
            map(len, self._new_places.values())
        )
        self._edits[place] = self._encoded(one, numbers)
        self._new_places[coco_id(image_id)] = [*self._new_places.get(coco_id(image_id), ()), place]

    def _encoded(self, one: Annotation, numbers: Mapping[str, int]) -> bytes:
        with suppress(TypeError, ValueError):
            if "category_id" in one.record and label_of(one.record, self.classes) == one.label:
                return json.dumps(one.record).encode()
        number = next((number for number, name in self.classes.items() if name == one.label), None)
        if number is None:
            number = numbers.get(one.label)
            if number is None or number in self.classes:
                number = max([0, *self.classes, *numbers.values()]) + 1
            self.classes[number] = one.label
            self._new_classes.append(
                json.dumps({"id": number, "name": one.label, "supercategory": ""}).encode()
            )
        return json.dumps(one.record | {"category_id": number}).encode()


class _CocoImage(ImageAnnotations):
    def __init__(self, file: CocoFile, frame: Frame, records: dict[int, dict[str, Any]]) -> None:
        super().__init__(file.path, frame)
        self._file, self.places, self.stamp = file, list(records), file.stamp
        self.annotations = [self._read(record) for record in records.values()]

    def revised(
        self, record: Any, label: str, shape: Shape | None, number: int, tolerance: float
    ) -> Annotation:
        """Polygons are exact whatever the `tolerance`, since models are scored against them."""
        record = dict(record or {"iscrowd": 0})
        if shape is not None:
            outline = coco_outline(record)
            polygons = outline.is_polygonal if outline else self._file.has_polygons
            if shape.mask is None:
                record |= coco_box(shape.area.box(2))
            else:
                record |= coco_shape(shape.patch(), *self.frame.size, polygons)
            if isinstance(attributes := record.get("attributes"), dict) and attributes.get("rotation"):
                record["attributes"] = attributes | {"rotation": 0}
        annotation = self._read(record)
        annotation.label = label
        return annotation

    def _read(self, record: dict[str, Any]) -> Annotation:
        origin, classes = (
            f"{self.path.name}, annotation {record.get('id', 'without an id')}",
            self._file.classes,
        )
        found = self._prompted(record, origin, "a COCO box", lambda: coco_prompt(origin, record, classes))
        if is_crowd(record):
            found.is_crowd, found.note, found.outline = True, "", coco_outline(record)
            with suppress(LookupError, TypeError, ValueError):
                found.label = label_of(record, classes)
                x, y, width, height = map(float, record["bbox"])
                found.points = None if found.outline else box_line((x, y, x + width, y + height))
        return found


@contextmanager
def _placing_errors(path: Path, encoding: str | None) -> Iterator[None]:
    """An error in a part of the file has the part's line number. Parsing the whole gives the file's."""
    try:
        yield
    except json.JSONDecodeError:
        read_json(path, encoding)
        raise


def _utf8(path: Path, encoding: str | None) -> bytes:
    """Its very bytes if they are UTF-8, as they are after a save whatever the `encoding` was before."""
    check_text_size(str(path), path.stat().st_size if is_file(path) else 0)
    chunks, decoder = list(read_chunks(path)), codecs.getincrementaldecoder("utf-8")()
    with suppress(UnicodeError):
        if not any("\0" in decoder.decode(chunk) for chunk in chunks):
            return b"".join(chunks)
    return read_text(path, encoding).encode()


def _last_part(name: str) -> str:
    return re.split(r"[/\\]", name)[-1]

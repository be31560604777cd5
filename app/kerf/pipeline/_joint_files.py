"""The files that hold the objects of many images."""

from __future__ import annotations

import logging
import os
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import TYPE_CHECKING, Any

import gpucore
from kerf.pipeline._classes import data_set_lock, new_class_order
from kerf.pipeline._files import digest, existing_image, public_name, way_to_image

if TYPE_CHECKING:
    from kerf.pipeline._result import Result

TOLERANCE = 1.0  # pixels that an exported polygon may be off, unless the user says otherwise


def coco_objects(
    result: Result, categories: Mapping[str, int], polygons: bool, tolerance: float = 0
) -> list[dict[str, Any]]:
    """A deleted object has no name, and no pixels for a category to describe."""
    numbers = [categories[name] if name else 0 for name in result.names]
    objects = gpucore.io.coco_objects(
        result.labels, numbers, polygons=polygons, tolerance=tolerance, drawn=result.drawn
    )
    written = sorted({*gpucore.io.object_extents(result.labels), *result.drawn})
    return [
        one if number in result.drawn else one | dict(result.coco_fields.get(number, {}))
        for number, one in zip(written, objects, strict=True)
    ]


def coco_source(folder: Path, image: Path, sha256: str | None) -> dict[str, str | None]:
    """What tells an image from others of its name, for its entry in a COCO file in `folder`."""
    return {"source_path": way_to_image(folder, image), "source_sha256": sha256}


class CocoDataSet:
    """Objects of one name share a category, on every image. Each image's entry says which file it is."""

    def __init__(self, polygons: bool, tolerance: float = 0) -> None:
        self._polygons, self._tolerance = polygons, tolerance
        self._categories: dict[str, int] = {}
        self._images: list[tuple[dict[str, Any], list[dict[str, Any]]]] = []
        self._files: list[Callable[[Path], Path]] = []  # each image's, given the data set's folder
        self._other_keys: Mapping[str, Any] | None = None

    def add(self, result: Result) -> None:
        (height, width), file = result.labels.shape, result.image_file()
        listed, categories = result.listed and result.listed.images[0], self._categories
        own, crowds = (listed.id, listed.crowds) if listed else (None, ())
        if result.listed:
            categories |= {name: number for number, name in result.listed.classes.items()}
            self._other_keys = result.listed.coco_keys
        for category in new_class_order([result.names, [crowd["category_id"] for crowd in crowds]]):
            categories.setdefault(category, max(categories.values(), default=0) + 1)
        number = len(self._images) + 1 if own is None else own
        entry = {"id": number, "file_name": public_name(file), "width": width, "height": height}
        entry |= (listed and listed.coco_fields) or {}
        objects = coco_objects(result, categories, self._polygons, self._tolerance)
        objects += ({**crowd, "category_id": categories[crowd["category_id"]]} for crowd in crowds)
        self._files.append(partial(existing_image, file, None if file.exists() else result.held_image))
        self._images.append((entry, objects))

    def write(self, path: Path) -> None:
        """A data set that is there already is added to, and keeps its other images and all its ids."""
        classes = {number: name for name, number in self._categories.items()}
        with data_set_lock():
            # Not parsed here: a data set that is damaged must be reported, and not replaced.
            is_data_set = path.is_file() and b'"images"' in path.read_bytes()
            known = _entries_of(path) if is_data_set else {}
            images = [
                (_identified(entry, file(path.parent), path, known), objects)
                for (entry, objects), file in zip(self._images, self._files, strict=True)
            ]
            gpucore.io.write_coco(
                path, images, classes, add_to=path if is_data_set else None, other_keys=self._other_keys
            )


def _entries_of(data_set: Path) -> dict[str, dict[str, Any]]:
    """By file name. `write_coco` reports a file that is damaged."""
    import json

    with suppress(ValueError, LookupError, TypeError, RecursionError):
        return {str(entry["file_name"]): entry for entry in json.loads(data_set.read_bytes())["images"]}
    return {}


def _identified(
    entry: dict[str, Any], file: Path, data_set: Path, known: Mapping[str, dict[str, Any]]
) -> dict[str, Any]:
    """The entry with its file's path and digest. If another image has its name, its path is its name."""
    entry = entry | coco_source(data_set.parent, file, digest(file))
    way, own = entry["source_path"], entry["file_name"]
    for name, old in known.items():
        if os.path.basename(name) == own and _is_same_image(old, entry, data_set):  # noqa: PTH119
            return {**entry, "file_name": name}
    if own not in known:
        return entry
    name = way if "/" in way else f"./{way}"
    logging.getLogger("kerf").warning(f"{data_set.name} has another {own}, so this one is called {name}.")
    return {**entry, "file_name": name}


def _is_same_image(old: dict[str, Any], new: dict[str, Any], data_set: Path) -> bool:
    """It is if it lies in the same place or has the same bytes. Other programs' entries say less."""
    place, content = old.get("source_path", old["file_name"]), old.get("source_sha256")
    content = content or digest(data_set.parent / str(place))
    if place == new["source_path"] or (content and content == new["source_sha256"]):
        return True
    has_its_size = all(old.get(side) in (None, 0, new[side]) for side in ("width", "height"))
    return not content and "source_path" not in old and old["file_name"] == new["file_name"] and has_its_size


class JointTable:
    """A row for each object. A column that an image lacks, such as z, is empty in its rows."""

    def __init__(self) -> None:
        self._header = ["image"]
        self._rows: list[dict[str, object]] = []

    def add(self, result: Result) -> None:
        table = result.table()
        for before, column in pairwise(["image", *table.columns]):
            if column not in self._header:  # z goes after y, and not after all the means.
                self._header.insert(self._header.index(before) + 1, column)
        name = public_name(result.image_path)
        self._rows += [{"image": name, **dict(zip(table.columns, row, strict=True))} for row in table]

    def write(self, path: Path) -> None:
        rows = ([row.get(column) for column in self._header] for row in self._rows)
        gpucore.io.write_csv(path, self._header, rows)

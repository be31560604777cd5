"""The files that hold the objects of many images."""

from __future__ import annotations

from collections.abc import Mapping
from itertools import pairwise
from pathlib import Path
from typing import TYPE_CHECKING, Any

import gpucore
from kerf.pipeline._classes import data_set_lock, new_class_order

if TYPE_CHECKING:
    from kerf.pipeline._result import Result


def coco_objects(result: Result, categories: Mapping[str, int], polygons: bool) -> list[dict[str, Any]]:
    """A deleted object has no name, and no pixels for a category to describe."""
    numbers = [categories[name] if name else 0 for name in result.names]
    return gpucore.io.coco_objects(result.labels, numbers, polygons=polygons)


class CocoDataSet:
    """Objects of one name share a category, on every image."""

    def __init__(self, polygons: bool) -> None:
        self._polygons = polygons
        self._categories: dict[str, int] = {}
        self._images: list[tuple[dict[str, Any], list[dict[str, Any]]]] = []

    def add(self, result: Result) -> None:
        (height, width), name = result.labels.shape, result.image_file().name
        for category in new_class_order([result.names]):
            self._categories.setdefault(category, len(self._categories) + 1)
        entry = {"id": len(self._images) + 1, "file_name": name, "width": width, "height": height}
        self._images.append((entry, coco_objects(result, self._categories, self._polygons)))

    def write(self, path: Path) -> None:
        """A data set that is there already is added to, and keeps its other images and all its ids."""
        classes = {number: name for name, number in self._categories.items()}
        with data_set_lock():
            # Not parsed here: a data set that is damaged must be reported, and not replaced.
            is_data_set = path.is_file() and b'"images"' in path.read_bytes()
            gpucore.io.write_coco(path, self._images, classes, add_to=path if is_data_set else None)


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
        name = result.image_path.name
        self._rows += [{"image": name, **dict(zip(table.columns, row, strict=True))} for row in table]

    def write(self, path: Path) -> None:
        rows = ([row.get(column) for column in self._header] for row in self._rows)
        gpucore.io.write_csv(path, self._header, rows)

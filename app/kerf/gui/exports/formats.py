"""What can be exported, and how each is written. Nothing here touches Qt or runs on the GUI thread."""

from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np

import gpucore
from kerf.document import Labels, Metadata
from kerf.results.classes import YOLO_CLASSES, class_line, write_classes
from kerf.results.export import export
from kerf.results.kinds import ANNOTATIONS, LABEL_IMAGES, PICTURES, Kind
from kerf.results.objects import object_table
from kerf.results.table import Columns

TITLES = {
    Kind.CUTOUT: "Cut-out",
    Kind.MASK: "Mask",
    Kind.LABELS: "Labels",
    Kind.OVERLAY: "Overlay",
    Kind.TABLE: "Table of Objects",
    Kind.COCO: "COCO",
    Kind.COCO_POLYGONS: "COCO Polygons",
    Kind.YOLO: "YOLO-seg",
    Kind.LABELME: "LabelMe",
}
# What follows the image's stem. YOLO and LabelMe find their files by the bare stem.
ENDINGS = {
    Kind.CUTOUT: "_cutout",
    Kind.MASK: "_mask",
    Kind.LABELS: "_labels",
    Kind.OVERLAY: "_overlay",
    Kind.TABLE: "_objects",
    Kind.COCO: "_coco",
    Kind.COCO_POLYGONS: "_coco",
    Kind.YOLO: "",
    Kind.LABELME: "",
}


@dataclass(frozen=True, eq=False)
class Result:
    """A finished cut. `image_path` is where its image's own file is, for the formats that name it."""

    image: gpucore.io.Image
    image_path: Path
    metadata: Metadata
    marked: set[int]  # the objects that have a prompt
    labels: Labels
    soft_edges: bool


def suffixes_for(kind: Kind, image: gpucore.io.Image | None) -> tuple[str, ...]:
    """Those that can hold this export of `image`, the best first. With no image: the best for any."""
    if kind == Kind.TABLE or kind in ANNOTATIONS:
        return {Kind.TABLE: (".csv",), Kind.YOLO: (".txt",)}.get(kind, (".json",))
    if image is None:
        return ".png", ".tif", ".nii.gz"
    if kind in LABEL_IMAGES:
        return label_suffixes(image)
    fits_png = image.pixels.dtype in (np.uint8, np.uint16) and image.colors.shape[-1] in (1, 3)
    if image.is_stack or (kind == Kind.CUTOUT and not fits_png):
        return (".tif",)
    return ".png", ".tif", ".webp" if kind == Kind.CUTOUT else ".jpg"


def label_suffixes(image: gpucore.io.Image) -> tuple[str, ...]:
    """NIfTI alone keeps an affine."""
    if image.affine is not None:
        return ".nii.gz", ".tif", ".npy"
    return (".tif", ".ome.tif", ".nii.gz", ".npy") if image.is_stack else (".png", ".tif", ".npy")


def write(path: Path, kind: Kind, result: Result) -> None:
    """Pictures leave hidden objects out. Everything else holds them all."""
    image, metadata = result.image, result.metadata
    if kind == Kind.TABLE:
        table_of(result).write(path)
    elif kind == Kind.YOLO:
        _write_yolo(path, result)
    else:
        labels = metadata.visible_only(result.labels) if kind in PICTURES else result.labels
        export(
            path,
            kind,
            image,
            labels,
            metadata.names,
            image_path=result.image_path,
            marked=result.marked,
            colors=metadata.colors,
            soft=result.soft_edges,
        )


def table_of(result: Result) -> Columns:
    return object_table(result.image, result.labels, result.metadata.names, backend="cpu")


class CocoDataSet:
    """Objects of one name share a category, on every image."""

    def __init__(self, kind: Kind, path: Path) -> None:
        self._polygons, self._path = kind == Kind.COCO_POLYGONS, path
        self._classes: list[str] = []
        self._images: list[tuple[dict[str, Any], list[dict[str, Any]]]] = []

    def add(self, result: Result) -> None:
        labels = _flat(result)
        categories = [number + 1 for number in _class_numbers(result, self._classes)]
        (height, width), name = labels.shape, result.image_path.name
        entry = {"id": len(self._images) + 1, "file_name": name, "width": width, "height": height}
        self._images.append((entry, gpucore.io.coco_objects(labels, categories, polygons=self._polygons)))

    def write(self) -> None:
        gpucore.io.write_coco(self._path, self._images, dict(enumerate(self._classes, 1)))


class FolderTable:
    """The objects of many images. A column that an image lacks, such as z, is empty in its rows."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._header = ["image"]
        self._rows: list[dict[str, object]] = []

    def add(self, result: Result) -> None:
        table = table_of(result)
        for before, column in pairwise(["image", *table.columns]):
            if column not in self._header:  # Beside its like: z after y, and not after all the means.
                self._header.insert(self._header.index(before) + 1, column)
        name = result.image_path.name
        self._rows += [{"image": name, **dict(zip(table.columns, row, strict=True))} for row in table]

    def write(self) -> None:
        rows = ([row.get(column) for column in self._header] for row in self._rows)
        gpucore.io.write_csv(self._path, self._header, rows)


def _write_yolo(path: Path, result: Result) -> None:
    """The folder's list of classes only ever grows, so the files that are there already stay right."""
    labels, listing = _flat(result), path.with_name(YOLO_CLASSES)
    if path.name.casefold() == YOLO_CLASSES:
        raise gpucore.InputError(f"{path} is where YOLO's class names go. Choose another name.")
    known = gpucore.io.read_class_names(listing) if listing.exists() else {}
    classes = list(known.values())
    numbers = _class_numbers(result, classes)
    if len(classes) > len(known):
        write_classes(listing, classes)
    gpucore.io.write_yolo(path, labels, numbers)


def _class_numbers(result: Result, classes: list[str]) -> list[int]:
    """Each object's place in `classes`, to which new names are added. One with no pixels adds none."""
    names = [*map(class_line, result.metadata.names)]
    numbers = {name: number for number, name in enumerate(classes)}
    for label in np.unique(result.labels[result.labels != 0]):
        if names[label - 1] not in numbers:
            numbers[names[label - 1]] = len(classes)
            classes.append(names[label - 1])
    return [numbers.get(name, 0) for name in names]


def _flat(result: Result) -> Labels:
    if result.image.is_stack:
        raise gpucore.InputError(
            f"{result.image_path.name} is a volume, and annotations are for pictures. Export its mask."
        )
    return result.labels

"""COCO: boxes from a detection file, and objects as run lengths or polygons."""

import json
import logging
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import count
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from gpucore.io._atomic import atomic_write
from gpucore.io._open import FilePath
from gpucore.io.annotations import _outlines
from gpucore.io.annotations._parsing import (
    Collector,
    NoObjectError,
    as_list,
    box_prompt,
    distinct_names,
    expecting,
    read_json,
    rectangle_prompt,
)
from gpucore.io.annotations._paths import locate_images
from gpucore.io.annotations._prompts import DEFAULT_LABEL, Prompt, PromptedImage, PromptList, numbered_classes
from gpucore.runtime import InputError

Record: TypeAlias = Mapping[str, Any]


def read_coco(path: Path, content: Any, folder: Path | None) -> PromptList:
    with expecting("a COCO file", path):
        entries = {_id(entry["id"]): entry for entry in as_list(content["images"])}
        if any(entries[_id(entry["id"])] != entry for entry in content["images"]):
            raise ValueError("two images have the same id")
        names = {key: str(entry.get("file_name") or f"(image {key})") for key, entry in entries.items()}
        classes = _classes(content)
        annotations = defaultdict(list)
        for annotation in as_list(content.get("annotations") or []):
            image_id = annotation.get("image_id") if isinstance(annotation, dict) else None
            annotations[_id(image_id)].append(annotation)
    if orphans := sum(len(annotations[key]) for key in annotations.keys() - entries.keys()):
        note = f"{path.name}: annotations of images that it does not list are left out ({orphans:,})."
        logging.getLogger("gpucore").warning(note)
    folder, paths = locate_images(path, names.values(), folder)

    def prompted(key: int | str, entry: Record) -> PromptedImage:
        found = Collector()
        for annotation in annotations[key]:
            origin = f"{path.name}, annotation {annotation.get('id', 'without an id')}"
            with found.annotation("a COCO box", origin):
                found.prompts.append(_prompt(origin, annotation, classes))
        image = found.image(paths[names[key]], entry.get("width"), entry.get("height"))
        return replace(image, id=key if isinstance(key, int) else None)

    images = tuple(prompted(key, entry) for key, entry in entries.items())
    return PromptList(images, folder, numbered_classes(images, classes), (path,))


def read_categories(path: Path, encoding: str | None) -> dict[int, str]:
    with expecting("a COCO file", path):
        return _classes(read_json(path, encoding))


def _id(value: object) -> int | str:
    """Exports through a table write the id 4 as 4.0 or as "4"."""
    if type(value) is int:
        return value
    whole = re.fullmatch(r"(0|-?[1-9][0-9]*)(\.0)?", str(value))
    return int(whole[1]) if whole else str(value)


def _classes(content: Record) -> dict[int, str]:
    categories = as_list(content.get("categories") or [])
    return distinct_names({int(one["id"]): str(one.get("name") or "") for one in categories})


def _prompt(origin: str, annotation: Record, classes: dict[int, str]) -> Prompt:
    if annotation.get("iscrowd") in (1, "1") or annotation.get("ignore") in (1, "1"):
        raise NoObjectError(f"{origin} is a crowd, or a region to ignore.")
    number = annotation.get("category_id")
    label = DEFAULT_LABEL if number is None else classes.get(int(number), str(number))
    box = [float(value) for value in as_list(annotation.get("bbox") or [])]
    outline = annotation.get("segmentation")
    if (len(box) != 4 or not any(box)) and outline and isinstance(outline, list):
        # Tools disagree on the pivot and unit of a fifth value, the angle. The outline leaves no doubt.
        points = [(x, y) for x, y in np.hstack(outline).astype(float).reshape(-1, 2).tolist()]
        return box_prompt(origin, label, points, is_rotated=len(box) == 5 and len(points) == 4)
    if len(box) != 4:
        raise ValueError(f"its bbox has {len(box)} numbers, and not x, y, width and height")
    x, y, width, height = box
    attributes = annotation.get("attributes")
    degrees = float(attributes.get("rotation") or 0) if isinstance(attributes, dict) else 0
    # CVAT leaves a rectangle's bbox unturned. An outline's, such as an ellipse's, already holds the turn.
    if degrees and outline and (isinstance(outline, dict) or len(set(np.hstack(outline))) > 4):
        degrees = 0
    if max(x, y) <= 1 and 0 < width * height < 1 and max(width, height) <= 1:
        raise InputError(f"{origin}: the box looks like fractions of the image. Give pixels.")
    return rectangle_prompt(origin, label, (x, y, x + width, y + height), degrees)


def coco_objects(
    labels: ArrayLike, classes: Sequence[int], *, polygons: bool = False
) -> list[dict[str, Any]]:
    """COCO's annotations for a label image (H, W), for `write_coco`. Object k has the class `classes[k - 1]`.

    Both run lengths and `polygons` hold exactly the object's pixels, holes left open.

    >>> coco_objects([[0, 1, 1]], [7], polygons=True)
    [{'category_id': 7, 'segmentation': [[1, 0, 3, 0, 3, 1, 1, 1]], 'area': 2, 'bbox': [1, 0, 2, 1], 'iscrowd': 0}]
    """  # noqa: E501
    array = _outlines.checked_labels(labels, len(classes))
    return [
        {
            "category_id": int(classes[patch.number - 1]),
            "segmentation": [polygon.ravel().tolist() for polygon in _outlines.polygons(patch)]
            if polygons
            else {"size": list(array.shape), "counts": _packed(_run_lengths(patch, *array.shape))},
            "area": int(patch.mask.sum()),
            "bbox": [patch.x, patch.y, *patch.mask.shape[::-1]],
            "iscrowd": 0,
        }
        for patch in _outlines.patches(array)
    ]


def write_coco(
    path: FilePath,
    images: Iterable[tuple[Record, Iterable[Record]]],
    classes: Mapping[int, str],
    *,
    add_to: FilePath | None = None,
    drop: Collection[str] = (),
) -> None:
    """Write a data set, atomically.

    Each of `images` is a pair: its `id`, `file_name`, `width` and `height`, and its `coco_objects`. Without
    `add_to`, only one image's objects are in memory at a time.

    `add_to` is an earlier COCO file, which may be `path` itself or be missing. All of it is kept, but for
    images whose file name is in `images` or in `drop`. A file name or class name that it has keeps its id,
    and a new one whose id is taken gets the next free one.

    >>> import tempfile
    >>> image = {"id": 5, "file_name": "cat.jpg", "width": 3, "height": 1}
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     write_coco(f"{folder}/cats.json", [(image, coco_objects([[0, 1, 1]], [7]))], {7: "cat"})
    ...     json.loads(Path(folder, "cats.json").read_text())["annotations"][0]["image_id"]
    5
    """
    rest: dict[str, Any] = {"info": {}, "licenses": []}
    rest["categories"] = [{"id": number, "name": name} for number, name in classes.items()]
    taken: set[int | str] = set()
    if add_to is not None and Path(add_to).exists():
        images, rest, taken = _added_to(Path(add_to), list(images), classes, drop)
    entries, separator, free_ids = [], "", (number for number in count(1) if number not in taken)
    with atomic_write(path) as file:
        file.write(b'{"annotations": [')
        for entry, objects in images:
            entries.append(dict(entry))
            for one in objects:
                record = {"id": one["id"] if "id" in one else next(free_ids), "image_id": entry["id"], **one}
                file.write(f"{separator}\n{json.dumps(record, separators=(',', ':'))}".encode())
                separator = ","
        file.write(f"],\n{json.dumps({'images': entries, **rest})[1:]}\n".encode())


def _added_to(
    path: Path,
    images: list[tuple[Record, Iterable[Record]]],
    classes: Mapping[int, str],
    drop: Collection[str],
) -> tuple[list[tuple[Record, Iterable[Record]]], dict[str, Any], set[int | str]]:
    """The images of the file and `images`, the file's other keys, and the annotation ids that it keeps."""
    rest = read_json(path)
    with expecting("a COCO file that can be added to", path):
        old_classes, old_entries = _classes(rest), as_list(rest.pop("images"))
        old_names = {_id(entry["id"]): entry["file_name"] for entry in old_entries}
        objects: dict[Any, Any] = defaultdict(list)
        for annotation in as_list(rest.pop("annotations", [])):
            objects[_id(annotation["image_id"])].append(annotation)
    class_ids = _stable_ids(old_classes, classes.items())
    added = sorted((class_ids[name], name) for name in {*classes.values()} - {*old_classes.values()})
    rest["categories"] = [
        *(rest.get("categories") or []),
        *({"id": id_, "name": name} for id_, name in added),
    ]

    entries = {_id(entry["id"]): entry for entry in old_entries if entry["file_name"] not in drop}
    image_ids = _stable_ids(old_names, [(entry["id"], entry["file_name"]) for entry, _ in images])
    for entry, new in images:
        key = image_ids[entry["file_name"]]
        entries[key] = {**entries.get(key, {}), **entry, "id": key}
        objects[key] = [{**one, "category_id": class_ids[classes[one["category_id"]]]} for one in new]
    taken = {_id(one["id"]) for key in entries for one in objects[key] if "id" in one}
    return [(entry, objects[key]) for key, entry in entries.items()], rest, taken


def _stable_ids(old: Mapping[Any, str], new: Iterable[tuple[int, str]]) -> dict[str, Any]:
    """Each name's id: its old one, or else its new one if that is free, or else the next after all others."""
    ids = {name: key for key, name in old.items()}
    unseen = [(key, name) for key, name in new if name not in ids]
    spare = count(max([0, *(key for key in [*old, *dict(unseen)] if isinstance(key, int))]) + 1)
    return ids | {name: next(spare) if key in old else key for key, name in unseen}


def _run_lengths(patch: _outlines.Patch, height: int, width: int) -> list[int]:
    """Down each column in turn, starting with background."""
    columns, rows = np.nonzero(np.diff(patch.mask.T, prepend=False, append=False))
    changes, repeats = np.unique((columns + patch.x) * height + rows + patch.y, return_counts=True)
    # A run that ends one column and starts the next is a single run.
    changes = changes[(repeats == 1) & (changes < height * width)]
    lengths: list[int] = np.diff(changes, prepend=0, append=height * width).tolist()
    return lengths


def _packed(lengths: list[int]) -> str:
    """COCO's text form: differences from the run before last, in signed groups of five bits."""
    characters = bytearray()
    for index, length in enumerate(lengths):
        rest = length - lengths[index - 2] if index > 2 else length
        while not -16 <= rest < 16:
            characters.append(ord("0") + 32 + rest % 32)
            rest >>= 5
        characters.append(ord("0") + rest % 32)
    return characters.decode()

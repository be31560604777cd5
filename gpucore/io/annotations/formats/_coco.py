"""COCO: boxes from a detection file, and objects as run lengths or polygons."""

import json
import logging
import re
import tempfile
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import count
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from gpucore.io._atomic import atomic_write
from gpucore.io._open import FilePath
from gpucore.io.annotations import _outlines
from gpucore.io.annotations._drawn import Outline, polygons_of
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
from gpucore.io.annotations._prompts import (
    DEFAULT_LABEL,
    Prompt,
    PromptedImage,
    PromptList,
    class_name,
    numbered_classes,
    objects_to_write,
)
from gpucore.io.annotations._run_lengths import packed_runs
from gpucore.io.annotations._simplify import traced
from gpucore.io.images._patients import without_patient
from gpucore.runtime import InputError

Record: TypeAlias = Mapping[str, Any]

_REWRITTEN = ("id", "file_name", "width", "height", "source_path", "source_sha256")  # of an image's entry


def read_coco(path: Path, content: Any, folder: Path | None) -> PromptList:
    with expecting("a COCO file", path):
        entries = {coco_id(entry["id"]): entry for entry in as_list(content["images"])}
        if any(entries[coco_id(entry["id"])] != entry for entry in content["images"]):
            raise ValueError("two images have the same id")
        names = {key: str(entry.get("file_name") or f"(image {key})") for key, entry in entries.items()}
        classes = coco_classes(content)
        annotations = defaultdict(list)
        for annotation in as_list(content.get("annotations") or []):
            image_id = annotation.get("image_id") if isinstance(annotation, dict) else None
            annotations[coco_id(image_id)].append(annotation)
    if orphans := sum(len(annotations[key]) for key in annotations.keys() - entries.keys()):
        note = f"{path.name}: annotations of images that it does not list are left out ({orphans:,})."
        logging.getLogger("gpucore").warning(note)
    folder, paths = locate_images(path, names.values(), folder)
    # Some tools for boxes fill in each box as its polygon.
    has_outlines = any(_is_more_than_box(one) for listed in annotations.values() for one in listed)

    def prompted(key: int | str, entry: Record) -> PromptedImage:
        found, crowds = Collector(), []
        for annotation in annotations[key]:
            origin = f"{path.name}, annotation {annotation.get('id', 'without an id')}"
            with found.annotation("a COCO box", origin):
                if is_crowd(annotation):
                    crowds.append({**annotation, "category_id": label_of(annotation, classes)})
                prompt = coco_prompt(origin, annotation, classes)
                found.prompts.append(prompt if has_outlines else replace(prompt, outline=None))
        image = found.image(paths[names[key]], entry.get("width"), entry.get("height"))
        further = {
            name: without_patient(value, image.path) if isinstance(value, str) else value
            for name, value in entry.items()
            if name not in _REWRITTEN
        } or None
        return replace(
            image, id=key if isinstance(key, int) else None, crowds=tuple(crowds), coco_fields=further
        )

    images = tuple(prompted(key, entry) for key, entry in entries.items())
    others = {key: value for key, value in content.items() if key not in ("images", "annotations")}
    return PromptList(images, folder, numbered_classes(images, classes), (path,), others)


def read_categories(path: Path, encoding: str | None) -> dict[int, str]:
    with expecting("a COCO file", path):
        return coco_classes(read_json(path, encoding))


def coco_id(value: object) -> int | str:
    """Exports through a table write the id 4 as 4.0 or as "4"."""
    if type(value) is int:
        return value
    whole = re.fullmatch(r"(0|-?[1-9][0-9]*)(\.0)?", str(value))
    return int(whole[1]) if whole else str(value)


def coco_classes(content: Record) -> dict[int, str]:
    categories = as_list(content.get("categories") or [])
    return distinct_names({int(one["id"]): str(one.get("name") or "") for one in categories})


def is_crowd(annotation: Record) -> bool:
    return annotation.get("iscrowd") in (1, "1") or annotation.get("ignore") in (1, "1")


def label_of(annotation: Record, classes: Mapping[int, str]) -> str:
    number = annotation.get("category_id")
    return DEFAULT_LABEL if number is None else classes.get(int(number), str(number))


def coco_outline(annotation: Record) -> Outline | None:
    """None if it has none that can be read: its box is still of use."""
    drawn = annotation.get("segmentation")
    with suppress(LookupError, TypeError, ValueError, OverflowError):
        if isinstance(drawn, dict):
            runs, (height, width) = drawn["counts"], map(int, drawn["size"])
            return Outline(
                runs=runs if isinstance(runs, str) else tuple(map(int, runs)), size=(width, height)
            )
        # Some tools leave out the list round a lone polygon.
        if drawn and (polygons := polygons_of(drawn if isinstance(as_list(drawn)[0], list) else [drawn])):
            return Outline(polygons)
    return None


def _is_more_than_box(annotation: object) -> bool:
    outline = coco_outline(annotation) if isinstance(annotation, dict) and not is_crowd(annotation) else None
    if outline is None or len(outline.polygons) != 1:
        return outline is not None
    [polygon] = outline.polygons
    return len(set(polygon[::2])) > 2 or len(set(polygon[1::2])) > 2 or len(polygon) == 6


def coco_prompt(origin: str, annotation: Record, classes: Mapping[int, str]) -> Prompt:
    if is_crowd(annotation):
        raise NoObjectError(f"{origin} is a crowd, or a region to ignore.")
    boxed = _boxed(origin, label_of(annotation, classes), annotation)
    return replace(boxed, outline=None if boxed.corners else coco_outline(annotation), record=annotation)


def _boxed(origin: str, label: str, annotation: Record) -> Prompt:
    box = [float(value) for value in as_list(annotation.get("bbox") or [])]
    outline = annotation.get("segmentation")
    if (len(box) != 4 or not any(box)) and outline and isinstance(outline, list):
        # Tools disagree on the pivot and unit of a fifth value, the angle. The outline leaves no doubt.
        points = [(x, y) for x, y in np.hstack(outline).astype(float).reshape(-1, 2).tolist()]
        return box_prompt(origin, label, points, is_rotated=len(box) == 5 and len(points) == 4)
    if (len(box) != 4 or not any(box)) and (runs := coco_outline(annotation)) and runs.size:
        _, left, top, mask = runs.patch(*runs.size)
        box = [left, top, *mask.shape[::-1]]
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
    labels: ArrayLike,
    classes: Sequence[int],
    *,
    polygons: bool = False,
    tolerance: float = 0,
    drawn: Mapping[int, Prompt] | None = None,
) -> list[dict[str, Any]]:
    """COCO's annotations for a label image (H, W), for `write_coco`. Object k has the class `classes[k - 1]`.

    Both run lengths and `polygons` hold exactly the object's pixels, holes left open. With a `tolerance`,
    in pixels, polygons have fewer corners and may be that far off.

    The objects that are `drawn`, by number, are written as their prompts have them, whatever `labels` holds:
    with their own corners, whole where they overlap, and if they came from COCO with their ids and fields.

    >>> coco_objects([[0, 1, 1]], [7], polygons=True)
    [{'category_id': 7, 'segmentation': [[1, 0, 3, 0, 3, 1, 1, 1]], 'area': 2, 'bbox': [1, 0, 2, 1], 'iscrowd': 0}]
    """  # noqa: E501
    array = _outlines.checked_labels(labels, len(classes))
    height, width = array.shape
    return [
        {"category_id": 0}  # comes first
        | (
            coco_shape(one, width, height, polygons, tolerance) | {"iscrowd": 0}
            if isinstance(one, _outlines.Patch)
            else _as_drawn(one, width, height, polygons, tolerance)
        )
        | {"category_id": int(classes[number - 1])}
        for number, one in objects_to_write(array, drawn)
    ]


def coco_shape(
    patch: _outlines.Patch, width: int, height: int, polygons: bool, tolerance: float = 0
) -> dict[str, Any]:
    return {
        "segmentation": [polygon.ravel().tolist() for polygon in traced(patch, tolerance)]
        if polygons
        else {"size": [height, width], "counts": packed_runs(patch, width, height)},
        "area": int(patch.mask.sum()),
        "bbox": [patch.x, patch.y, *patch.mask.shape[::-1]],
    }


def coco_box(box: Sequence[float]) -> dict[str, Any]:
    x0, y0, x1, y1 = box
    return {"segmentation": [], "area": (x1 - x0) * (y1 - y0), "bbox": [x0, y0, x1 - x0, y1 - y0]}


def _as_drawn(prompt: Prompt, width: int, height: int, polygons: bool, tolerance: float) -> dict[str, Any]:
    outline, record = prompt.outline, prompt.record if isinstance(prompt.record, dict) else {}
    if record and not (polygons and outline and not outline.is_polygonal):
        shape = {}
    elif outline is None:
        shape = coco_box(prompt.pixel_box(width, height) or (0, 0, 0, 0))
    elif polygons and outline.is_polygonal:
        corners = [polygon.round(3).ravel().tolist() for polygon in outline.corners(width, height)]
        shape = coco_shape(outline.patch(width, height), width, height, False) | {"segmentation": corners}
    else:
        shape = coco_shape(outline.patch(width, height), width, height, polygons, tolerance)
    return (
        {key: value for key, value in record.items() if key != "image_id"}
        | shape
        | {"iscrowd": record.get("iscrowd", 0)}
    )


def write_coco(
    path: FilePath,
    images: Iterable[tuple[Record, Iterable[Record]]],
    classes: Mapping[int, str],
    *,
    add_to: FilePath | None = None,
    drop: Collection[str] = (),
    other_keys: Record | None = None,
) -> None:
    """Write a data set, atomically.

    Each of `images` is a pair: its `id`, `file_name`, `width` and `height`, and its `coco_objects`. Without
    `add_to`, only one image's objects are in memory at a time. An object without an `id` gets a free one.

    `add_to` is an earlier COCO file, which may be `path` itself or be missing. All of it is kept, but for
    images whose file name is in `images` or in `drop`. A file name or class name that it has keeps its id,
    and a new one whose id is taken gets the next free one. `other_keys` are further keys of the file, such as
    its `info`, or `categories` with more than a name. They fill in only what `add_to` lacks.

    >>> import tempfile
    >>> image = {"id": 5, "file_name": "cat.jpg", "width": 3, "height": 1}
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     write_coco(f"{folder}/cats.json", [(image, coco_objects([[0, 1, 1]], [7]))], {7: "cat"})
    ...     json.loads(Path(folder, "cats.json").read_text())["annotations"][0]["image_id"]
    5
    """
    rest: dict[str, Any] = {"info": {}, "licenses": [], "categories": [], **(other_keys or {})}
    is_new = add_to is None or not Path(add_to).exists()
    if add_to is not None and not is_new:
        images, rest = _added_to(Path(add_to), list(images), classes, drop, rest)
    entries, taken = [], set()
    # Free ids are known only after the last object, so the objects wait in a file.
    with tempfile.TemporaryFile() as waiting, atomic_write(path) as file:
        for entry, objects in images:
            entries.append(dict(entry))
            for one in objects:
                taken.add(coco_id(one.get("id")))
                record = ({"id": one["id"]} if "id" in one else {}) | {"image_id": 0, **one}
                record["image_id"] = entry["id"]
                waiting.write(f"{json.dumps(record, separators=(',', ':'))}\n".encode())
        if is_new:  # Only now, since going through `images` may add to the classes.
            listed = coco_classes(rest)
            new = ({"id": number, "name": name} for number, name in classes.items() if number not in listed)
            rest["categories"] = [*(rest["categories"] or ()), *new]
        waiting.seek(0)
        free_ids = (number for number in count(1) if number not in taken)
        file.write(b'{"annotations": [')
        for index, line in enumerate(waiting):
            start = b"{" if line.startswith(b'{"id":') else b'{"id":%d,' % next(free_ids)
            file.write((b",\n" if index else b"\n") + start + line[1:-1])
        file.write(f"],\n{json.dumps({'images': entries, **rest})[1:]}\n".encode())


def _added_to(
    path: Path,
    images: list[tuple[Record, Iterable[Record]]],
    classes: Mapping[int, str],
    drop: Collection[str],
    other_keys: Record,
) -> tuple[list[tuple[Record, Iterable[Record]]], dict[str, Any]]:
    """The images of the file and `images`, and the file's other keys."""
    rest = read_json(path)
    with expecting("a COCO file that can be added to", path):
        old_classes, old_entries = coco_classes(rest), as_list(rest.pop("images"))
        old_names = {coco_id(entry["id"]): entry["file_name"] for entry in old_entries}
        objects: dict[Any, Any] = defaultdict(list)
        for annotation in as_list(rest.pop("annotations", [])):
            objects[coco_id(annotation["image_id"])].append(annotation)
    classes = {number: class_name(name) for number, name in classes.items()}
    class_ids = _stable_ids(old_classes, classes.items())
    described = {class_name(str(one.get("name"))): one for one in other_keys["categories"] or ()}
    added = sorted((class_ids[name], name) for name in {*classes.values()} - {*old_classes.values()})
    rest["categories"] = [
        *(described.get(old_classes[int(one["id"])], {}) | one for one in rest.get("categories") or ()),
        *(described.get(name, {}) | {"id": id_, "name": name} for id_, name in added),
    ]
    licenses = _merged_licenses(rest, other_keys)
    rest |= {key: value for key, value in other_keys.items() if value and not rest.get(key)}

    entries = {coco_id(entry["id"]): entry for entry in old_entries if entry["file_name"] not in drop}
    image_ids = _stable_ids(old_names, [(entry["id"], entry["file_name"]) for entry, _ in images])
    kept = entries.keys() - {image_ids[entry["file_name"]] for entry, _ in images}
    taken = {coco_id(one["id"]) for key in kept for one in objects[key] if "id" in one}
    for entry, new in images:
        key = image_ids[entry["file_name"]]
        entries[key] = {**entries.get(key, {}), **entry, "id": key}
        if isinstance(entry.get("license"), int):
            entries[key]["license"] = licenses.get(entry["license"], entry["license"])
        objects[key] = [{**one, "category_id": class_ids[classes[one["category_id"]]]} for one in new]
        for one in objects[key]:
            one.pop("image_id", None)
            if coco_id(one.get("id")) in taken:
                del one["id"]
    return [(entry, objects[key]) for key, entry in entries.items()], rest


def _merged_licenses(content: dict[str, Any], other_keys: Record) -> dict[int, int]:
    """Adds the other file's licences to `content`, and returns the id that each now has."""

    def listed(keys: Record) -> list[Any]:
        return found if isinstance(found := keys.get("licenses"), list) else []

    def by_id(keys: Record) -> dict[int, Record]:
        entries = {coco_id(one.get("id")): one for one in listed(keys) if isinstance(one, dict)}
        return {key: one for key, one in entries.items() if isinstance(key, int)}

    def terms(entries: dict[int, Record]) -> dict[int, str]:
        return {key: json.dumps({**one, "id": 0}, sort_keys=True) for key, one in entries.items()}

    old, new = by_id(content), by_id(other_keys)
    ids = _stable_ids(terms(old), terms(new).items())
    numbers = {key: ids[text] for key, text in terms(new).items()}
    if added := {
        numbers[key]: {**one, "id": numbers[key]} for key, one in new.items() if numbers[key] not in old
    }:
        content["licenses"] = [*listed(content), *added.values()]
    return numbers


def _stable_ids(old: Mapping[Any, str], new: Iterable[tuple[int, str]]) -> dict[str, Any]:
    """Each name's id: its old one, or else its new one if that is free, or else the next after all others."""
    ids = {name: key for key, name in old.items()}
    unseen = [(key, name) for key, name in new if name not in ids]
    spare = count(max([0, *(key for key in [*old, *dict(unseen)] if isinstance(key, int))]) + 1)
    return ids | {name: next(spare) if key in old else key for key, name in unseen}

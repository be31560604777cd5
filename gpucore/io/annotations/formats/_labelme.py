"""LabelMe: a JSON file for each image."""

import json
import math
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from numpy.typing import ArrayLike

from gpucore.io._atomic import atomic_write
from gpucore.io._open import FilePath
from gpucore.io.annotations import _outlines
from gpucore.io.annotations._parsing import (
    Collector,
    NoObjectError,
    as_list,
    box_prompt,
    click_prompt,
    expecting,
)
from gpucore.io.annotations._prompts import DEFAULT_LABEL, Point, Prompt, PromptedImage

_FORMAT_VERSION = "5.0.1"
_CLICKS, _LINES = ("point", "points"), ("line", "linestrip")
_ROTATED = ("oriented_rectangle", "rotation")  # The second is X-AnyLabeling's.


def read_labelme(path: Path, content: Any) -> PromptedImage:
    """A point is a click, and any other shape gives its bounding box.

    Shapes with one label and one group are one object. The result's `path` is the image's name as the file
    has it.
    """
    with expecting("a LabelMe file", path):
        shapes = as_list(content["shapes"])
    found = Collector()
    groups: dict[tuple[str, str], list[Prompt]] = {}
    for number, shape in enumerate(shapes, 1):
        origin = f"{path.name}, shape {number}"
        with found.annotation("a LabelMe shape", origin):
            label, group = str(shape.get("label") or DEFAULT_LABEL), shape.get("group_id")
            is_rotated = shape.get("shape_type") in _ROTATED and len(shape["points"]) == 4
            if shape.get("shape_type") in _CLICKS:
                part = click_prompt(origin, label, _points(shape, origin))
            else:
                part = box_prompt(origin, label, _points(shape, origin), is_rotated=is_rotated)
            groups.setdefault((label, origin if group is None else str(group)), []).append(part)
    objects = [*map(_joined, groups.values())]
    boxes = [one.box for one in objects if one.box]
    for one in objects:
        with found.annotation("a LabelMe shape", one.origin):
            if not one.box and any(a <= x < c and b <= y < d for x, y in one.points for a, b, c, d in boxes):
                raise NoObjectError(f"{one.origin} is a point in another shape's box, as a keypoint is.")
            found.prompts.append(one)
    image = Path(str(content.get("imagePath") or ""))
    return found.image(image, content.get("imageWidth"), content.get("imageHeight"))


def _joined(parts: list[Prompt]) -> Prompt:
    boxed = [part for part in parts if part.box]
    ends = [end for part in boxed if part.box for end in (part.box[:2], part.box[2:])]
    whole = box_prompt(parts[0].origin, parts[0].label, ends) if boxed[1:] else (boxed or parts)[0]
    return replace(whole, points=tuple(point for part in parts for point in part.points))


def _points(shape: Any, origin: str) -> list[Point]:
    """Points whose bounding box is the shape's."""
    kind = shape.get("shape_type")
    if kind in _LINES:
        raise NoObjectError(f"{origin} is a line, which gives no box.")
    points = [(float(x), float(y)) for x, y in map(as_list, as_list(shape["points"]))]
    if not points:
        raise NoObjectError(f"{origin} has no points.")
    if kind == "circle":
        (x, y), radius = points[0], math.dist(*points)
        return [(x - radius, y - radius), (x + radius, y + radius)]
    if kind == "mask":  # Its points are its first and its last pixel.
        return [points[0], (points[1][0] + 1, points[1][1] + 1)]
    return points


def write_labelme(path: FilePath, labels: ArrayLike, names: Sequence[str], image_path: str) -> None:
    """Write a label image (H, W) as polygons, atomically. Object k is called `names[k - 1]`, and is group k.

    `image_path` leads from the file's folder to the image.

    >>> import tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     write_labelme(f"{folder}/cat.json", [[0, 1, 1]], ["cat"], "cat.jpg")
    ...     json.loads(Path(folder, "cat.json").read_text())["shapes"][0]["points"]
    [[1.1, 0.1], [2.9, 0.1], [2.9, 0.9], [1.1, 0.9]]
    """
    array = _outlines.checked_labels(labels, len(names))
    shapes = [
        {
            "label": names[patch.number - 1],
            "points": polygon.round(1).tolist(),
            "group_id": patch.number,
            "shape_type": "polygon",
            "flags": {},
        }
        for patch in _outlines.patches(array)
        for polygon in _outlines.inset_polygons(patch)
    ]
    content = {
        "version": _FORMAT_VERSION,
        "flags": {},
        "shapes": shapes,
        "imagePath": image_path,
        "imageData": None,
        "imageHeight": array.shape[0],
        "imageWidth": array.shape[1],
    }
    with atomic_write(path) as file:
        file.write(json.dumps(content).encode())

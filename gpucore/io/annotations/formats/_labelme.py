"""LabelMe: a JSON file for each image."""

import json
import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import count
from pathlib import Path
from typing import Any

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
    click_prompt,
    expecting,
)
from gpucore.io.annotations._prompts import DEFAULT_LABEL, Point, Prompt, PromptedImage, objects_to_write
from gpucore.io.annotations._simplify import traced

_FORMAT_VERSION = "5.0.1"
_CLICKS, _LINES = ("point", "points"), ("line", "linestrip", "line_strip")
_ROTATED = ("oriented_rectangle", "rotation")  # The second is X-AnyLabeling's.


def read_labelme(path: Path, content: Any) -> PromptedImage:
    """A point is a click, and any other shape gives its bounding box, and perhaps an outline.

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
            part, group = shape_prompt(origin, shape), shape.get("group_id")
            groups.setdefault((part.label, origin if group is None else str(group)), []).append(part)
    objects = [*map(joined_shapes, groups.values())]
    boxes = [one.box for one in objects if one.box]
    for one in objects:
        with found.annotation("a LabelMe shape", one.origin):
            if not one.box and any(a <= x < c and b <= y < d for x, y in one.points for a, b, c, d in boxes):
                raise NoObjectError(f"{one.origin} is a point in another shape's box, as a keypoint is.")
            found.prompts.append(one)
    image = Path(str(content.get("imagePath") or ""))
    return found.image(image, content.get("imageWidth"), content.get("imageHeight"))


def shape_kind(shape: Any) -> str:
    """Its `shape_type` as LabelMe spells it. Converters also write "Polygon", or "oriented rectangle"."""
    return "_".join(str(shape.get("shape_type") or "").lower().replace("-", " ").split()) or "polygon"


def shape_prompt(origin: str, shape: Any) -> Prompt:
    label, kind = str(shape.get("label") or DEFAULT_LABEL), shape_kind(shape)
    if kind in _CLICKS:
        return replace(click_prompt(origin, label, _points(shape, origin)), record=[shape])
    is_rotated = kind in _ROTATED and len(shape["points"]) == 4
    boxed = box_prompt(origin, label, _points(shape, origin), is_rotated=is_rotated)
    return replace(boxed, outline=_outline(shape), record=[shape])


def _outline(shape: Any) -> Outline | None:
    kind, points = shape_kind(shape), [(float(x), float(y)) for x, y in shape["points"]]
    if kind == "circle":
        return Outline(fills_edge=True, circles=((*points[0], math.dist(*points)),))
    if kind == "mask" and isinstance(shape.get("mask"), str):
        return Outline(fills_edge=True, bitmaps=((int(points[0][0]), int(points[0][1]), shape["mask"]),))
    if kind == "polygon" and len(points) > 2:
        return Outline(polygons_of([[number for point in points for number in point]]), fills_edge=True)
    return None


def joined_shapes(parts: list[Prompt]) -> Prompt:
    boxed = [part for part in parts if part.box]
    ends = [end for part in boxed if part.box for end in (part.box[:2], part.box[2:])]
    whole = box_prompt(parts[0].origin, parts[0].label, ends) if boxed[1:] else (boxed or parts)[0]
    outlines = [part.outline for part in parts if part.outline]
    outline = Outline(
        tuple(polygon for one in outlines for polygon in one.polygons),
        fills_edge=True,
        circles=tuple(circle for one in outlines for circle in one.circles),
        bitmaps=tuple(bitmap for one in outlines for bitmap in one.bitmaps),
    )
    return replace(
        whole,
        points=tuple(point for part in parts for point in part.points),
        outline=outline if outlines else None,
        record=[shape for part in parts for shape in part.record],
    )


def _points(shape: Any, origin: str) -> list[Point]:
    """Points whose bounding box is the shape's."""
    kind = shape_kind(shape)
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


def write_labelme(
    path: FilePath,
    labels: ArrayLike,
    names: Sequence[str],
    image_path: str,
    *,
    tolerance: float = 0,
    drawn: Mapping[int, Prompt] | None = None,
) -> None:
    """Write a label image (H, W) as polygons, atomically. Object k is called `names[k - 1]`, and is group k.

    `image_path` leads from the file's folder to the image. `tolerance` and `drawn` are as for `coco_objects`.

    >>> import tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     write_labelme(f"{folder}/cat.json", [[0, 1, 1]], ["cat"], "cat.jpg")
    ...     json.loads(Path(folder, "cat.json").read_text())["shapes"][0]["points"]
    [[1.1, 0.1], [2.9, 0.1], [2.9, 0.9], [1.1, 0.9]]
    """
    array = _outlines.checked_labels(labels, len(names))
    height, width = array.shape
    objects = [
        (number, one, one.record if isinstance(one, Prompt) and isinstance(one.record, list) else [])
        for number, one in objects_to_write(array, drawn)
    ]
    taken = {str(shape.get("group_id")) for _, _, kept in objects for shape in kept}
    spare = (group for group in count(len(names) + 1) if str(group) not in taken)
    shapes = []
    for number, one, kept in objects:
        group = next(spare) if str(number) in taken else number
        new = kept or new_shapes(one, width, height, tolerance, group)
        shapes += [{"label": "", **shape} | {"label": names[number - 1]} for shape in new]
    with atomic_write(path) as file:
        file.write(json.dumps(labelme_content(shapes, image_path, width, height)).encode())


def new_shapes(
    one: Prompt | _outlines.Patch, width: int, height: int, tolerance: float, group: object
) -> list[dict[str, Any]]:
    """Without their label."""

    def shapes(kind: str, polygons: Iterable[Any]) -> list[dict[str, Any]]:
        return [{"points": points, "group_id": group, "shape_type": kind, "flags": {}} for points in polygons]

    if isinstance(one, Prompt):
        if one.outline is None:
            x0, y0, x1, y1 = one.pixel_box(width, height) or (0, 0, 0, 0)
            return shapes("rectangle", [[[x0, y0], [x1, y1]]])
        if one.outline.is_polygonal:
            return shapes("polygon", (ring.round(3).tolist() for ring in one.outline.corners(width, height)))
        one = one.outline.patch(width, height)
    return shapes("polygon", (ring.round(2).tolist() for ring in traced(one, tolerance, inset=True)))


def labelme_content(shapes: list[Any], image_path: str, width: int, height: int) -> dict[str, Any]:
    return {
        "version": _FORMAT_VERSION,
        "flags": {},
        "shapes": shapes,
        "imagePath": image_path,
        "imageData": None,
        "imageHeight": height,
        "imageWidth": width,
    }

"""A LabelMe file, in which an object's shapes are replaced and all else stays."""

import json
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np

from gpucore.io._open import read_text
from gpucore.io.annotations._parsing import as_list, expecting, read_json, stated_size
from gpucore.io.annotations.editing._annotation import (
    Annotation,
    Frame,
    ImageAnnotations,
    Revision,
    Shape,
    box_line,
)
from gpucore.io.annotations.formats._labelme import (
    joined_shapes,
    labelme_content,
    new_shapes,
    shape_kind,
    shape_prompt,
)

_AREAS = ("polygon", "rectangle", "circle", "mask", "oriented_rectangle", "rotation")
_GEOMETRY = ("points", "shape_type", "mask", "direction")


class LabelMeFile(ImageAnnotations):
    """A record is an object's shapes: one, or a group of one label. `image_name` is for a new file."""

    def __init__(self, path: Path, frame: Frame, image_name: str, encoding: str | None) -> None:
        super().__init__(path, frame)
        self._encoding = encoding
        self._content = (
            read_json(path, encoding) if path.exists() else labelme_content([], image_name, *frame.size)
        )
        with expecting("a LabelMe file", path):
            self._shapes = as_list(self._content["shapes"])
        frame.check(stated_size(self._content.get("imageWidth"), self._content.get("imageHeight")), path)
        groups: dict[object, list[int]] = {}
        for place, shape in enumerate(self._shapes):
            is_grouped = _is_area(shape) and shape.get("group_id") is not None
            key = (str(shape.get("label")), str(shape["group_id"])) if is_grouped else place
            groups.setdefault(key, []).append(place)
        self._places = list(groups.values())
        self.annotations = [
            self._read([self._shapes[k] for k in places], places[0]) for places in self._places
        ]
        self._groups = {str(shape.get("group_id")) for shape in self._shapes if isinstance(shape, dict)}

    def revised(
        self, record: Any, label: str, shape: Shape | None, number: int, tolerance: float
    ) -> Annotation:
        shapes = record or [{"label": label, "points": [], "group_id": None, "shape_type": "", "flags": {}}]
        if shape is not None:
            new = new_shapes(shape.prompt(self.frame), *self.frame.size, tolerance, None)
            # A rectangle in a group with outlines is their box. The other keys are the user's.
            outlines = [one for one in shapes if shape_kind(one) != "rectangle"]
            boxes = (
                [one for one in shapes if one not in outlines] if outlines and shape.mask is not None else []
            )
            old = {
                key: None if key in _GEOMETRY else value
                for key, value in (outlines or shapes)[0].items()
                if key != "direction"
            }
            x0, y0, x1, y1 = map(int, shape.area.box(2))
            shapes = [old | {"points": one["points"], "shape_type": one["shape_type"]} for one in new]
            shapes += [one | {"points": [[x0, y0], [x1, y1]]} for one in boxes[:1]]
        group = shapes[0].get("group_id")
        is_renamed = bool(record) and record[0].get("label") != label
        # Shapes of one label and one group are one object.
        is_taken = is_renamed and any(
            one.label == label and one.drawn and one.record[0].get("group_id") == group
            for one in self.annotations
        )
        if (group is None and len(shapes) > 1) or (group is not None and is_taken):
            group = next(free for free in count(number) if str(free) not in self._groups)
            self._groups.add(str(group))
        grouped = {} if group is None else {"group_id": group}
        return self._read([one | {"label": label} | grouped for one in shapes], 0)

    def contents(self, revision: Revision) -> dict[Path, bytes]:
        slots = [[shape] for shape in self._shapes]
        for position, one in revision.replaced.items():
            for place in self._places[position]:
                slots[place] = []
            slots[self._places[position][0]] = one.record if one else []
        shapes = [shape for slot in (*slots, *(one.record for one in revision.added)) for shape in slot]
        is_indented = not self.path.exists() or "\n" in read_text(self.path, self._encoding).strip()
        text = json.dumps(
            self._content | {"shapes": shapes},
            indent=2 if is_indented else None,
            ensure_ascii=self._encoding is not None,
        )
        return {self.path: text.encode(errors="backslashreplace")}

    def _read(self, shapes: list[Any], place: int) -> Annotation:
        origin, first = f"{self.path.name}, shape {place + 1}", shapes[0]
        if _is_area(first):
            found = self._prompted(
                shapes,
                origin,
                "a LabelMe shape",
                lambda: joined_shapes([shape_prompt(origin, one) for one in shapes]),
            )
        else:
            found = Annotation(shapes, "", self.frame)
        if found.drawn is None:
            with suppress(LookupError, TypeError, ValueError, AttributeError):
                found.label, points = (
                    str(first.get("label") or ""),
                    np.array(first["points"], float).reshape(-1, 2),
                )
                if shape_kind(first) == "rectangle":
                    points = box_line([*points.min(axis=0), *points.max(axis=0)])
                found.points = np.concatenate([points, points[: _is_area(first)]])
        return found


def _is_area(shape: object) -> bool:
    return isinstance(shape, dict) and shape_kind(shape) in _AREAS

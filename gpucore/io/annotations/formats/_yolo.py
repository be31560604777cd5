"""YOLO: a text file for each image, with a line for each object, in fractions of the image's size."""

import math
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from gpucore.io._atomic import atomic_write
from gpucore.io._open import FilePath, read_text
from gpucore.io.annotations import _outlines
from gpucore.io.annotations._drawn import Outline, by_centres
from gpucore.io.annotations._parsing import Collector, as_list, box_prompt, expecting
from gpucore.io.annotations._paths import first_file
from gpucore.io.annotations._prompts import Prompt, PromptedImage, class_name, objects_to_write
from gpucore.io.annotations._simplify import traced
from gpucore.io.annotations.formats._coco import read_categories
from gpucore.io.annotations.formats._yolo_tasks import Line, is_parallelogram, may_be_poses, shapes_in
from gpucore.runtime import InputError

_DESCRIPTION_FILES = ("data.yaml", "dataset.yaml", "data.yml")
_CLASS_FILES = ("classes.txt", "obj.names", "classes.names", *_DESCRIPTION_FILES)
_CLASS_FILE_LEVELS = 3  # from labels/train/ up to the data set's own folder
_MOST_CLASSES = 100_000
_SAMPLED_LINES = 200
_LOST_SHARE = 0.01  # of an object's pixels, which rounding may cost when its pieces are joined
_MOST_OVERHANG = 0.5  # Boxes may leave the image a little. Much more, and they are in pixels.


class YoloFolder:
    """A folder of YOLO files, read with the class list and the data set's description nearest to it."""

    def __init__(self, folder: Path, encoding: str | None) -> None:
        self._folder, self._encoding = folder, encoding
        self.class_file, self.description = self._nearest(_CLASS_FILES), self._nearest(_DESCRIPTION_FILES)

    def read(self, path: Path) -> PromptedImage:
        """Labels are the classes' numbers. Confidences, keypoints and track numbers are ignored."""
        return self.parse(path, read_text(path, self._encoding))

    def parse(self, path: Path, text: str) -> PromptedImage:
        found = Collector()
        lines = shapes_in(_lines(path, text, found), self._keypoint_values)
        if self._keypoint_values is None and self._may_be_poses(lines):
            raise InputError(
                f"{lines[0].origin} may be a polygon, or a box with keypoints. Put the data set's data.yaml "
                "beside it, with kpt_shape for keypoints and without for polygons."
            )
        are_boxes = all(len(line.values) < 6 or is_parallelogram(line.values) for line in lines)
        for line in lines:
            with found.annotation("a YOLO box", line.origin):
                found.prompts.append(_prompt(line, are_boxes))
        return found.image(path)

    @cached_property
    def _keypoint_values(self) -> int | None:
        """How many numbers an object's keypoints take: 0 without poses, None if no description says."""
        # If the classes come from a damaged description, their reader reports it.
        with suppress(TypeError, ValueError):
            path = self.description
            content = _description(read_text(path, self._encoding)) if path else {}
            if "kpt_shape" in content:
                return math.prod(map(int, as_list(content["kpt_shape"])))
            return 0 if "names" in content else None
        return None

    def _may_be_poses(self, lines: list[Line]) -> bool:
        long = [line for line in lines if len(line.values) > 5]
        return bool(long) and (self._may_hold_poses or may_be_poses(long, only_tangled=True))

    @cached_property
    def _may_hold_poses(self) -> bool:
        """One line with few numbers says little, so the folder's other files are asked too."""
        lines: list[Line] = []
        for path in sorted(self._folder.glob("*.[tT][xX][tT]")):
            with suppress(InputError):
                text = read_text(path, self._encoding)
                lines += (line for line in _lines(path, text, Collector()) if len(line.values) > 5)
            if len(lines) > _SAMPLED_LINES:
                break
        return may_be_poses(lines)

    def _nearest(self, names: tuple[str, ...]) -> Path | None:
        return first_file((self._folder, *self._folder.parents)[:_CLASS_FILE_LEVELS], names)


def _lines(path: Path, text: str, found: Collector) -> list[Line]:
    lines = []
    for number, row in enumerate(text.split("\n"), 1):
        if cells := row.partition("#")[0].split():
            origin = f"{path.name}, line {number}"
            with found.annotation("a YOLO box: class, centre x, centre y, width, height", origin):
                label, *values = (float(cell.replace(",", ".")) for cell in cells)
                is_class = label.is_integer() and 0 <= label < _MOST_CLASSES
                if not is_class or len(values) < 4 or not all(map(math.isfinite, values)):
                    raise ValueError(f"it is {' '.join(cells)[:60]!r}")
                lines.append(Line(origin, int(label), values, cells[-1], row))
    return lines


def _prompt(line: Line, are_boxes: bool) -> Prompt:
    """Among other polygons, a parallelogram is one too."""
    origin, values = line.origin, line.values
    if min(values) < -_MOST_OVERHANG or max(values) > 1 + _MOST_OVERHANG:
        raise InputError(f"{origin}: a YOLO box is in fractions of the image, from 0 to 1, and this is not.")
    x, y, width, height = values[:4]
    points = [(x - width / 2, y - height / 2), (x + width / 2, y + height / 2)]
    if len(values) >= 6:
        points = list(zip(values[::2], values[1::2], strict=False))
    is_rotated = are_boxes and is_parallelogram(values) and x != width and y != height
    boxed = box_prompt(origin, str(line.number), points, is_rotated=is_rotated, is_relative=True)
    outline = Outline((tuple(values[: 2 * len(points)]),), is_relative=True)
    return replace(boxed, outline=outline if len(points) > 2 and not is_rotated else None, record=line.text)


def read_class_names(path: FilePath, *, encoding: str | None = None) -> dict[int, str]:
    """Classes by number: from a COCO file, a YOLO data set's YAML file, or a list with a name on each line.

    In a list, blank lines take no number. In YOLO's names, any run of blanks is read as one space.
    `encoding` is that of a file that is not UTF-8.

    >>> import tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     _ = Path(folder, "classes.txt").write_text("cat\\n\\ntraffic light\\n")
    ...     read_class_names(f"{folder}/classes.txt")
    {0: 'cat', 1: 'traffic light'}
    """
    suffix = Path(path).suffix.lower()
    if suffix == ".json":
        return read_categories(Path(path), encoding)
    text = read_text(path, encoding)
    if suffix in (".yaml", ".yml"):
        names = _described_classes(text, Path(path))
    else:
        names = dict(enumerate(filter(str.strip, text.split("\n"))))
    return {number: class_name(" ".join(name.split())) for number, name in names.items()}


def _description(text: str) -> dict[str, Any]:
    import yaml

    try:
        content = yaml.load(text, yaml.BaseLoader)  # All text: a class may be called "no".
    except (yaml.YAMLError, RecursionError) as error:
        raise ValueError(" ".join(str(error).split())) from None
    return content if isinstance(content, dict) else {}


def _described_classes(text: str, path: Path) -> dict[int, str]:
    with expecting("a YOLO data set's description", path):
        content = _description(text)
        names = content.get("names", [] if "kpt_shape" in content else None)
        if not isinstance(names, list | dict):
            raise ValueError("it has no list of classes called names")
        pairs = list(enumerate(names) if isinstance(names, list) else names.items())
        if not all(isinstance(name, str) and 0 <= int(number) < _MOST_CLASSES for number, name in pairs):
            raise ValueError("names is not a list of classes")
        return {int(number): name for number, name in pairs}


def write_yolo(
    path: FilePath,
    labels: ArrayLike,
    classes: Sequence[int],
    *,
    tolerance: float = 0,
    drawn: Mapping[int, Prompt] | None = None,
) -> None:
    """Write a label image (H, W) as YOLO-seg, atomically. Object k has the class `classes[k - 1]`.

    An object has one polygon, so its holes are reached by slits and its pieces by the shortest bridges.
    `tolerance` and `drawn` are as for `coco_objects`.

    >>> import tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     write_yolo(f"{folder}/cat.txt", [[0, 1]], [3])
    ...     Path(folder, "cat.txt").read_text()
    '3 0.55 0.1 0.95 0.1 0.95 0.9 0.55 0.9\\n'
    """
    array = _outlines.checked_labels(labels, len(classes))
    with atomic_write(path) as file:
        for number, one in objects_to_write(array, drawn):
            if numbers := yolo_numbers(one, array.shape[1], array.shape[0], tolerance):
                file.write(f"{classes[number - 1]} {numbers}\n".encode())


def yolo_numbers(one: Prompt | _outlines.Patch, width: int, height: int, tolerance: float) -> str:
    """What follows the class on an object's line. It is empty if the object has no pixels."""
    if isinstance(one, _outlines.Patch):
        pieces = traced(one, tolerance, inset=True)
    elif isinstance(one.record, str):
        # Without a confidence or a track number, which training refuses.
        count = len(one.outline.polygons[0]) if one.outline else 8 if one.corners else 4
        return " ".join(one.record.split()[1 : count + 1]).replace(",", ".")
    elif one.outline is None:
        x0, y0, x1, y1 = np.clip(one.pixel_box(width, height) or (0,) * 4, 0, (width, height) * 2)
        return fractions(np.array([[(x0 + x1) / 2, (y0 + y1) / 2], [x1 - x0, y1 - y0]]), width, height)
    else:
        pieces = one.outline.corners(width, height)
        if not (one.outline.is_polygonal and _fit(pieces, width, height)):
            pieces = traced(one.outline.patch(width, height), tolerance, inset=True)
    return fractions(_outlines.joined(pieces), width, height) if pieces else ""


def _fit(pieces: list[_outlines.Polygon], width: int, height: int) -> bool:
    """Whether one polygon within the image can join them. Where two overlap, it would leave a hole."""
    if any((piece < -1).any() or (piece > (width + 1, height + 1)).any() for piece in pieces):
        return False
    parts = [by_centres(piece, width, height).mask.sum() for piece in pieces] if pieces[1:] else [0]
    whole = by_centres(_outlines.joined(pieces), width, height).mask.sum() if pieces[1:] else 0
    return bool(abs(sum(parts) - whole) <= _LOST_SHARE * sum(parts))


def fractions(points: _outlines.Polygon, width: int, height: int) -> str:
    values = (points / (width, height)).clip(0, 1).ravel().tolist()
    return " ".join(f"{value:.7f}".rstrip("0").rstrip(".") for value in values)

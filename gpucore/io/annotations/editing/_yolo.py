"""A YOLO file, in which an object's line is replaced and the others stay; and its data set's class names."""

import json
import os
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from gpucore.io._open import read_chunks, read_text
from gpucore.io.annotations._outlines import Patch, Polygon, polygons
from gpucore.io.annotations._parsing import distinct_names
from gpucore.io.annotations._prompts import Prompt, class_name
from gpucore.io.annotations.editing._annotation import (
    Annotation,
    Frame,
    ImageAnnotations,
    Revision,
    Shape,
    in_encoding,
)
from gpucore.io.annotations.formats._yolo import YoloFolder, fractions, read_class_names, yolo_numbers
from gpucore.runtime import InputError

_SAMPLED_FILES = 50


class YoloClasses:
    """The class names for a folder of YOLO files. Those that are asked for and missing come after the rest.

    `others` are the data set's other folders of them, such as its other splits, which must agree with it.

    Attributes:
        order: The data set's classes. One that is added takes those before it along, so their numbers hold.
        files: The lists of the names.
    """

    def __init__(self, folder: Path, encoding: str | None, others: Iterable[Path] = ()) -> None:
        self._folders = {path: YoloFolder(path, encoding) for path in dict.fromkeys((folder, *others))}
        self.folder, self._encoding = self._folders[folder], encoding
        file = next(filter(None, (one.class_file for one in self._folders.values())), None)
        listed = read_class_names(file, encoding=encoding) if file else {}
        numbers = listed or {int(one.label) for one in self._prompts(None)}
        self.names = distinct_names(
            {number: listed.get(number, "") for number in range(max(numbers, default=-1) + 1)}
        )
        self._listed = dict(self.names)
        self.order: Sequence[str] = ()
        shared = Path(os.path.commonpath([*self._folders]))
        shared = shared if shared in (folder, *folder.parents[:2]) else folder  # Else it would not be found.
        self.files = {file or shared / "classes.txt", *filter(None, [self.folder.description])}

    @cached_property
    def holds_masks(self) -> bool:
        """False for a data set of boxes or poses: training would misread them if one line were a polygon."""
        prompts = list(self._prompts(_SAMPLED_FILES))
        return not prompts or any(one.outline for one in prompts)

    @cached_property
    def is_rotated(self) -> bool:
        return not self.holds_masks and any(one.corners for one in self._prompts(_SAMPLED_FILES))

    def number_of(self, name: str) -> int:
        if name in self.order and name not in self.names.values():
            for earlier in self.order[: self.order.index(name)]:
                self._number(earlier)
        return self._number(name)

    def _number(self, name: str) -> int:
        name = class_name(" ".join(name.split())) or "object"
        if name not in self.names.values():
            if name.isascii() and name.isdigit() and len(self.names) <= int(name) < len(self.names) + 1000:
                self.names |= {number: str(number) for number in range(len(self.names), int(name))}
            self.names[len(self.names)] = name
        return next(number for number, listed in self.names.items() if listed == name)

    def contents(self) -> dict[Path, bytes]:
        """The lists that must grow."""
        if self.names == self._listed:
            return {}
        return {file: in_encoding(self._grown(file), file, self._encoding) for file in self.files}

    def _grown(self, file: Path) -> str:
        import yaml

        if file.suffix.lower() not in (".yaml", ".yml"):
            lines = read_text(file, self._encoding).rstrip().split("\n") if file.exists() else []
            listed = sum(bool(line.strip()) for line in lines)
            return "\n".join([*lines[: listed and None], *islice(self.names.values(), listed, None), ""])
        # Only these two values are rewritten, so the file keeps its comments.
        text, names = read_text(file, self._encoding), json.dumps([*self.names.values()], ensure_ascii=False)
        root = yaml.compose(text, yaml.BaseLoader)
        for key, value in reversed(root.value if isinstance(root, yaml.MappingNode) else []):
            if key.value in ("names", "nc"):
                last = value
                while not isinstance(last.value, str) and last.value and not last.flow_style:
                    last = last.value[-1][-1] if isinstance(last, yaml.MappingNode) else last.value[-1]
                new = f": {names if key.value == 'names' else len(self.names)}"
                text = text[: key.end_mark.index] + new + text[last.end_mark.index :]
        return text

    def _prompts(self, most_files: int | None) -> Iterable[Prompt]:
        files = (
            (folder, file)
            for path, folder in self._folders.items()
            for file in path.glob("*.[tT][xX][tT]")
            if file.stat().st_size
        )
        for folder, file in islice(files, most_files):
            with suppress(InputError):
                yield from folder.read(file).prompts or ()


class YoloFile(ImageAnnotations):
    """A record is a line."""

    def __init__(self, path: Path, frame: Frame, classes: YoloClasses, encoding: str | None) -> None:
        super().__init__(path, frame)
        self._classes = classes
        text = read_text(path, encoding) if path.exists() else ""
        self._lines = text.removesuffix("\n").split("\n") if text else []
        read = classes.folder.parse(path, text)
        prompts = {prompt.record: prompt for prompt in read.prompts or ()}
        self._places = [place for place, line in enumerate(self._lines) if line.partition("#")[0].strip()]
        for place in self._places:
            line, note = (
                self._lines[place],
                f"{path.name}, line {place + 1} marks no object that can be read.",
            )
            self.annotations.append(
                self._named(prompts[line]) if line in prompts else Annotation(line, "", frame, note=note)
            )

    def revised(
        self, record: Any, label: str, shape: Shape | None, number: int, tolerance: float
    ) -> Annotation:
        numbers, mark, comment = (record or "").partition("#")
        cells = numbers.split()[1:]
        if shape is not None and self._classes.holds_masks:
            cells = [yolo_numbers(shape.patch(), *self.frame.size, tolerance)]
        elif shape is not None and self._classes.is_rotated:
            cells[:8] = [fractions(_least_rectangle(shape.patch()), *self.frame.size)]
        elif shape is not None:  # Any keypoints stay.
            cells[:4] = [yolo_numbers(Shape(shape.area).prompt(self.frame), *self.frame.size, 0)]
        line = " ".join([str(self._classes.number_of(label)), *cells, mark + comment]).rstrip()
        return Annotation(line, label, self.frame)

    def read_back(self, revision: Revision) -> None:
        """How a line is read depends on the others, so it is known only once all are revised."""
        text = self.contents(revision)[self.path].decode().replace("\r", "")
        prompts = {
            prompt.record: prompt for prompt in self._classes.folder.parse(self.path, text).prompts or ()
        }
        for one in filter(None, (*revision.replaced.values(), *revision.added)):
            if one.record not in prompts:
                raise InputError(f"{self.path.name} cannot hold the line {one.record[:40]!r}.")
            named = self._named(prompts[one.record])
            one.label, one.drawn = named.label, named.drawn

    def contents(self, revision: Revision) -> dict[Path, bytes]:
        lines: list[str | None] = list(self._lines)
        for position, one in revision.replaced.items():
            lines[self._places[position]] = one.record if one else None
        lines += (one.record for one in revision.added)
        end = "\r\n" if self.path.exists() and b"\r\n" in next(read_chunks(self.path), b"") else "\n"
        text = "".join(line + end for line in lines if line is not None)
        return self._classes.contents() | {self.path: text.encode()}

    def _named(self, prompt: Prompt) -> Annotation:
        label = self._classes.names.get(int(prompt.label), prompt.label)
        return Annotation(prompt.record, label, self.frame, replace(prompt, label=label))


def yolo_lines(drawn: Iterable[Prompt], numbers: Mapping[str, int], frame: Frame, tolerance: float) -> bytes:
    lines = ((numbers[one.label], yolo_numbers(one, *frame.size, tolerance)) for one in drawn)
    return "".join(f"{number} {rest}\n" for number, rest in lines if rest).encode()


def _least_rectangle(patch: Patch) -> Polygon:
    """It has a side along the convex hull."""
    from scipy.spatial import ConvexHull

    corners = np.concatenate(polygons(patch))
    hull = corners[ConvexHull(corners).vertices] @ (1, 1j)
    turns = np.exp(1j * np.angle(np.roll(hull, -1) - hull))
    turned = hull / turns[:, None]
    best = (np.ptp(turned.real, axis=1) * np.ptp(turned.imag, axis=1)).argmin()
    x, y = (np.sort(axis)[[0, -1]] for axis in (turned[best].real, turned[best].imag))
    rectangle = (x[[0, 1, 1, 0]] + 1j * y[[0, 0, 1, 1]]) * turns[best]
    return np.stack([rectangle.real, rectangle.imag], axis=1)

"""A label image, in which an object's pixels are replaced, and the others keep their values and colours."""

import tempfile
from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpucore.io._open import read_text
from gpucore.io.annotations._prompts import DEFAULT_LABEL, class_name
from gpucore.io.annotations.editing._annotation import (
    Annotation,
    Frame,
    ImageAnnotations,
    Revision,
    Shape,
    in_encoding,
)
from gpucore.io.annotations.editing._label_map import LabelMap
from gpucore.io.annotations.editing._stored_labels import (
    colors_as_png,
    is_colored,
    read_colors,
    repainted,
)
from gpucore.io.annotations.formats._yolo import read_class_names
from gpucore.io.images._image import Image
from gpucore.io.masks._align import check_same_size
from gpucore.io.masks._extents import object_extents
from gpucore.io.masks._labels import read_labels, write_labels
from gpucore.io.masks._marks import AmbiguousPriorError
from gpucore.pixels import Region
from gpucore.runtime import InputError

CLASS_LISTS = ("classes.txt", "labels.txt", "class_names.txt")

_WHITE = 255  # In a mask this is the object. Beside low numbers it marks pixels to ignore, as in Pascal VOC.
_EVEN_GREYS = ({127, 255}, {128, 255}, {85, 170, 255})  # Among these, white is a class too.
_COLOR_STEP = 0x9E3779  # Near values get far colours.
_BACKGROUND_NAMES = ("background", "bg", "unlabeled", "unlabelled", "void", "none")


@dataclass
class LabelStyle:
    """What the values of a data set's label images mean. By default each is an object.

    Attributes:
        classes: If each value is a class, their names. Those that are asked for and missing are added.
        class_file, label_map: Either may list them.
        are_colors: Whether the files are RGB, with a colour for each value.
        background_value: As in `read_labels`.
        mask_value: Theirs, if they are masks with all objects as one.
        is_lone_object_white: Whether they are so as long as they have one object.
    """

    classes: dict[int, str] | None = None
    class_file: Path | None = None
    mask_value: int | None = None
    is_lone_object_white: bool = False
    encoding: str | None = None
    label_map: LabelMap | None = None
    are_colors: bool = False
    background_value: int | None = None
    _added: list[str] = field(default_factory=list)

    @classmethod
    def listed_in(cls, file: Path, encoding: str | None, background_value: int | None) -> "LabelStyle":
        """The first name is of the value 1, unless it is a name for the background."""
        names = [name for name in read_class_names(file, encoding=encoding).values() if name != "__ignore__"]
        if not (names and names[0].strip("_").lower() in _BACKGROUND_NAMES):
            return cls(
                dict(enumerate(names, 1)), file, encoding=encoding, background_value=background_value and 0
            )
        classes = dict(enumerate(names[1:], (background_value or 0) + 1))
        return cls(classes, file, encoding=encoding, background_value=background_value)

    @classmethod
    def mapped(cls, label_map: LabelMap) -> "LabelStyle":
        background = label_map.background
        return cls(
            label_map.classes,
            label_map=label_map,
            are_colors=label_map.are_colored,
            background_value=background,
        )

    def value_of(self, name: str) -> int:
        assert self.classes is not None
        name = class_name(" ".join(name.split()))
        if name not in self.classes.values():
            if name.isascii() and name.isdigit() and int(name):
                return int(name)
            if self.label_map:
                self.label_map.add(name)
                self.classes = self.label_map.classes
            elif self.class_file:
                self.classes[max(self.classes, default=self.background_value or 0) + 1] = name
                self._added.append(name)
            else:
                raise InputError(
                    f"No classes.txt or labelmap.txt says which value {name} has. Add one, or call the class "
                    "by its number."
                )
        return next(value for value, listed in self.classes.items() if listed == name)

    def contents(self) -> dict[Path, bytes]:
        if self.label_map:
            return self.label_map.contents()
        listed = read_class_names(self.class_file, encoding=self.encoding).values() if self.class_file else ()
        missing = [name for name in self._added if name not in listed]
        if not (self.class_file and missing):
            return {}
        lines = [read_text(self.class_file, self.encoding).rstrip(), *missing, ""]
        return {self.class_file: in_encoding("\n".join(lines), self.class_file, self.encoding)}


class LabelImage(ImageAnnotations):
    """A record is a value. `names` are those of its objects, if something other than the file knows them."""

    is_raster = True

    def __init__(
        self, path: Path, frame: Frame, style: LabelStyle, names: Mapping[int, str] | None = None
    ) -> None:
        super().__init__(path, frame)
        self._style, self._names = style, dict(names or {})
        self.labels: NDArray[Any] = np.zeros(frame.shape, np.uint8)
        self._colors: dict[int, str] = {}
        if style.are_colors and path.exists():
            self.labels = read_colors(path, style.background_value or 0)
            check_same_size(path, self.labels.shape, frame.shape)
        elif path.exists():
            image = self._read(path)
            self.labels = image.pixels
            self._names = {value: one.name for value, one in image.segments.items()} | self._names
            self._colors = {value: one.color for value, one in image.segments.items() if one.color}
        extents = object_extents(self.labels)
        self._lone = next(iter(self._names), 1)
        if style.is_lone_object_white and [*extents] == [_WHITE] and _WHITE not in self._names:
            self.labels = (self.labels > 0) * np.uint16(self._lone)
            extents = {self._lone: extents[_WHITE]}
        # A file with several values is no mask, whatever the others are.
        self._is_mask, self._void = style.mask_value is not None and len(extents) < 2, None
        is_last = not style.are_colors and max(extents, default=0) == _WHITE and _WHITE - 1 not in extents
        if is_last and not self._is_mask and {*extents} not in _EVEN_GREYS:
            self._void = (
                _WHITE if len(extents) > 1 or style.classes is not None or self._is_indexed() else None
            )
        self._mask_value = max(extents, default=style.mask_value or _WHITE)
        self._taken = {*extents, style.background_value}
        for value, slices in extents.items():
            area = Region.spanning((one.start, one.stop) for one in slices)
            self.annotations.append(self._annotation(value, Shape(area, self.labels[slices] == value)))

    def revised(
        self, record: Any, label: str, shape: Shape | None, number: int, tolerance: float
    ) -> Annotation:
        assert shape is not None
        if self._style.classes is not None:
            record = self._style.value_of(label)
        elif self._is_mask:
            record = self._mask_value
        elif record is None:
            step = _COLOR_STEP if self._style.are_colors or is_colored(self.path) else 1
            values = (value * step % 2**24 for value in count(number))
            record = next(value for value in values if value not in self._taken)
            self._taken.add(record)
        if self.path.name.lower().endswith(".seg.nrrd"):  # the one kind that holds names
            self._names[record] = label
        return self._annotation(record, shape)

    def contents(self, revision: Revision) -> dict[Path, bytes]:
        new = [one for one in (*revision.replaced.values(), *revision.added) if one and one.shape]
        gone = [self.annotations[position].record for position in revision.replaced]
        highest = max([int(self.labels.max()), *(one.record for one in new)])
        labels = np.where(np.isin(self.labels, gone), 0, self.labels).astype(np.min_scalar_type(highest))
        for one in new:
            assert one.shape is not None
            one.shape.area.of(labels)[... if one.shape.mask is None else one.shape.mask] = one.record
        return self._style.contents() | {self.path: self.encoded(labels)}

    def encoded(self, labels: NDArray[Any]) -> bytes:
        """With the file's own colours and type, if it has room for the labels."""
        if self._style.are_colors:
            return colors_as_png(labels, self._style.background_value or 0)
        with tempfile.TemporaryDirectory() as folder:
            draft = Path(folder, self.path.name)
            is_white = self._style.is_lone_object_white and bool(np.isin(labels, (0, self._lone)).all())
            if not is_white and (content := repainted(self.path, self.labels, labels)):
                draft.write_bytes(content)
                read = self._read(draft).pixels
                # A palette's void reads as 0 beside objects, and as itself when it is alone.
                if ((read == labels) | (np.isin(read, (0, _WHITE)) & np.isin(labels, (0, _WHITE)))).all():
                    return content
            values = range(1, min(int(labels.max()), 2**16) + 1)
            names = [self._names.get(value, DEFAULT_LABEL) for value in values]
            digits = "".join(
                self._colors.get(value, f"#{value * _COLOR_STEP % 2**24:06x}")[1:] for value in values
            )
            colors = (
                np.frombuffer(bytes.fromhex(digits), np.uint8).reshape(-1, 3)
                if self._colors and digits
                else None
            )
            is_mask = is_white or (self._is_mask and self._mask_value == _WHITE)
            write_labels(
                draft, labels > 0 if is_mask else labels, like=self.frame.image(), names=names, colors=colors
            )
            return draft.read_bytes()

    def _read(self, path: Path) -> Image:
        try:
            return read_labels(path, self.frame.image(), background_value=self._style.background_value)
        except AmbiguousPriorError:  # Every value then shows as an object, and is saved as it was.
            return read_labels(path, self.frame.image(), background_value=0)

    def _is_indexed(self) -> bool:
        import PIL.Image

        if self.path.suffix.lower() != ".png":
            return False
        with PIL.Image.open(self.path) as picture:
            return picture.mode == "P"

    def _annotation(self, value: int, shape: Shape) -> Annotation:
        if value == self._void:
            ignored = Annotation(value, "ignored", self.frame)
            ignored.shape = shape
            return ignored
        classes = self._style.classes
        number = 1 if self._is_mask else value
        label = self._names.get(number, DEFAULT_LABEL) if classes is None else classes.get(value, str(value))
        return Annotation(value, label, self.frame, shape, number=number)

"""The label images beside a Pascal VOC file: one of its objects, and perhaps one of their classes."""

from collections.abc import Sequence
from itertools import count
from pathlib import Path

import numpy as np

from gpucore.io.annotations.editing._annotation import Annotation, Frame, Shape
from gpucore.io.annotations.editing._label_image import LabelImage, LabelStyle
from gpucore.io.annotations.editing._stored_labels import is_colored
from gpucore.pixels import Region
from gpucore.runtime import InputError

_MOST_OBJECTS = 254  # The next value marks pixels to ignore.
_OBJECT_FOLDER, _CLASS_FOLDER = "SegmentationObject", "SegmentationClass"
_CLASSES = (  # of the challenge, which numbers them from 1
    *("aeroplane", "bicycle", "bird", "boat", "bottle", "bus", "car", "cat", "chair", "cow", "diningtable"),
    *("dog", "horse", "motorbike", "person", "pottedplant", "sheep", "sofa", "train", "tvmonitor"),
)
# An object has the value of its place if the boxes meet at all, unless another fits so much better.
_PLACE_BONUS, _LEAST_IOU = 0.3, 0.5


class VocMasks:
    """Gives the `objects` their masks. Values count them from 1, unless their boxes say otherwise.

    Attributes:
        unclaimed: The masks that belong to none of them.
        remarks: What `contents` could not do.
    """

    def __init__(self, path: Path, frame: Frame, objects: Sequence[Annotation]) -> None:
        self._image, self._objects = LabelImage(path, frame, LabelStyle()), objects
        masks = [one for one in self._image.annotations if one.drawn]
        self._values = {}
        for place, mask in _pairs(objects, masks):
            objects[place].drawn = objects[place].shape = mask.shape
            self._values[place] = mask.record
        self._is_by_place = len(masks) == len(self._values) and all(
            value == place + 1 for place, value in self._values.items()
        )
        self.unclaimed = [
            Annotation(None, "not listed", frame, number=one.record)
            for one in masks
            if one.record not in self._values.values()
        ]
        for one in self.unclaimed:
            one.shape = next(mask.shape for mask in masks if mask.record == one.number)
        self.remarks: list[str] = []

    def contents(self, objects: Sequence[tuple[int | None, Annotation]]) -> dict[Path, bytes]:
        """The files that change. Each of `objects` comes with its earlier place, or None if it is new."""
        if len(objects) > _MOST_OBJECTS:
            raise InputError(f"{self._image.path.name} can hold {_MOST_OBJECTS} objects.")
        before = self._image.labels
        free = (value for value in count(1) if not (before == value).any())
        labels = np.where(np.isin(before, [*self._values.values()]), 0, before)
        for number, (place, one) in enumerate(objects, 1):
            if isinstance(one.drawn, Shape):
                own = None if place is None else self._values.get(place)
                one.drawn.area.of(labels)[one.drawn.mask] = number if self._is_by_place else own or next(free)
        files = {} if np.array_equal(labels, before) else {self._image.path: self._image.encoded(labels)}
        return files | self._class_map([one for _, one in objects])

    def _class_map(self, objects: Sequence[Annotation]) -> dict[Path, bytes]:
        """Only the pixels change whose object has another class than before."""
        parts, frame = list(self._image.path.parts), self._image.frame
        if _OBJECT_FOLDER not in parts:
            return {}
        parts[-1 - parts[::-1].index(_OBJECT_FOLDER)] = _CLASS_FOLDER
        if not (path := Path(*parts)).parent.is_dir():
            return {}
        image = LabelImage(path, frame, LabelStyle({}))
        names = ["", *sorted({one.label for one in (*self._objects, *objects)})]
        old, new = np.zeros((2, *frame.shape), np.uint16)
        for plane, listed in ((old, self._objects), (new, objects)):
            for one in listed:
                if isinstance(one.drawn, Shape):
                    one.drawn.area.of(plane)[one.drawn.mask] = names.index(one.label)
        values: dict[str, int] = {}
        for index, name in enumerate(names[1:], 1):
            found, counts = np.unique(image.labels[(old == index) & (image.labels > 0)], return_counts=True)
            values |= {name: int(found[counts.argmax()])} if len(found) else {}
        usual = {name: value for value, name in enumerate(_CLASSES, 1)}
        if values.items() <= usual.items() and not is_colored(path):
            values = usual
        if unknown := [names[k] for k in np.unique(new[new != old]) if k and names[k] not in values]:
            problem = f"has no value for {', '.join(unknown)}, and shows background there"
            self.remarks = [f"{_CLASS_FOLDER}/{path.name} {problem}."]
        labels = np.where(new != old, np.array([values.get(name, 0) for name in names])[new], image.labels)
        return {} if np.array_equal(labels, image.labels) else {path: image.encoded(labels)}


def _pairs(objects: Sequence[Annotation], masks: Sequence[Annotation]) -> list[tuple[int, Annotation]]:
    """Places among `objects`, each with its mask. The best fits are taken first."""
    fits = []
    for place, one in enumerate(objects):
        for mask in masks if one.is_object else ():
            assert one.shape is not None
            assert mask.shape is not None
            iou, is_in_place = _iou(one.shape.area, mask.shape.area), mask.record == place + 1
            if iou > (0 if is_in_place else _LEAST_IOU):
                fits.append((iou + _PLACE_BONUS * is_in_place, place, mask))
    pairs: dict[int, Annotation] = {}
    for _, place, mask in sorted(fits, key=lambda fit: -fit[0]):
        if place not in pairs and mask not in pairs.values():
            pairs[place] = mask
    return list(pairs.items())


def _iou(one: Region, other: Region) -> float:
    shared = one.clipped(other).cells if one.meets(other) else 0
    return shared / (one.cells + other.cells - shared)

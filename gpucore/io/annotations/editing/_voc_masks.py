"""The label images beside a Pascal VOC file: one of its objects, and perhaps one of their classes."""

from collections.abc import Sequence
from itertools import count
from pathlib import Path

import numpy as np

from gpucore.io.annotations.editing._annotation import Annotation, Frame, Shape
from gpucore.io.annotations.editing._class_map import ClassMap
from gpucore.io.annotations.editing._label_image import LabelImage, LabelStyle
from gpucore.pixels import Region
from gpucore.runtime import InputError

_MOST_OBJECTS = 254  # The next value marks pixels to ignore.
# An object has the value of its place if the boxes meet at all, unless another fits so much better.
_PLACE_BONUS, _LEAST_IOU = 0.3, 0.5


class VocMasks:
    """Gives the `objects` their masks. Values count them from 1, unless their boxes say otherwise.

    `unclaimed` are the masks that belong to none of them.
    """

    def __init__(self, path: Path, frame: Frame, objects: Sequence[Annotation], encoding: str | None) -> None:
        self._image, self._objects = LabelImage(path, frame, LabelStyle(background_value=0)), objects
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
        self._encoding = encoding

    def contents(
        self, objects: Sequence[tuple[int | None, Annotation]], xml_folder: Path
    ) -> dict[Path, bytes]:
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
        if classes := ClassMap.beside(self._image.path, self._image.frame, self._encoding):
            classes.learn_names(self._objects, xml_folder)
            files |= classes.contents(self._objects, [one for _, one in objects])
        return files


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

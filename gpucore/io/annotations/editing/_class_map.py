"""SegmentationClass/, which gives the class of each object of SegmentationObject/ in a Pascal VOC folder."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from gpucore.io.annotations.editing._annotation import Annotation, Frame, Revision, Shape
from gpucore.io.annotations.editing._label_image import LabelImage, LabelStyle
from gpucore.io.annotations.editing._label_map import NAME, VOC_CLASSES, LabelMap
from gpucore.io.annotations.editing._stored_labels import is_rgb

OBJECT_FOLDER, CLASS_FOLDER = "SegmentationObject", "SegmentationClass"


def class_style(class_map: Path, encoding: str | None) -> LabelStyle:
    """Of a file in SegmentationClass/. Without a labelmap.txt, its classes have numbers for names."""
    listed = _root_of(class_map, CLASS_FOLDER) / NAME
    if not listed.exists():
        return LabelStyle({})
    return LabelStyle.mapped(LabelMap(listed, _are_colored(class_map), encoding))


class ClassMap:
    """The class map that goes with the label image `objects`."""

    def __init__(self, path: Path, frame: Frame, encoding: str | None) -> None:
        self._style, self._encoding = class_style(path, encoding), encoding
        self._image = LabelImage(path, frame, self._style)

    @classmethod
    def beside(cls, objects: Path, frame: Frame, encoding: str | None) -> "ClassMap | None":
        if OBJECT_FOLDER not in objects.parts:
            return None
        root = _root_of(objects, OBJECT_FOLDER)
        path = root / CLASS_FOLDER / objects.relative_to(root / OBJECT_FOLDER)
        return cls(path, frame, encoding) if path.parent.is_dir() else None

    def name_under(self, shape: Shape) -> str | None:
        """The class that most of its pixels have."""
        value = _commonest(shape.area.of(self._image.labels)[shape.mask])
        return next((one.label for one in self._image.annotations if one.record == value and one.drawn), None)

    def learn_names(self, objects: Sequence[Annotation]) -> None:
        """Without a labelmap.txt, from an XML file's objects. They may show that it is the challenge's."""
        if self._style.label_map:
            return
        path, names = self._image.path, {}
        for one in objects:
            if isinstance(one.drawn, Shape):
                names[_commonest(one.drawn.area.of(self._image.labels)[one.drawn.mask])] = one.label
        names.pop(0, None)
        if names.items() <= dict(enumerate(VOC_CLASSES, 1)).items() and not _are_colored(path):
            self._style = LabelStyle.mapped(
                LabelMap(_root_of(path, CLASS_FOLDER) / NAME, False, self._encoding)
            )
        else:
            self._style = LabelStyle(names)

    def contents(self, before: Sequence[Annotation], after: Sequence[Annotation]) -> dict[Path, bytes]:
        """Only the pixels change whose object has another class than before."""
        image = self._image
        names = ["", *sorted({one.label for one in (*before, *after)})]
        old, new = np.zeros((2, *image.frame.shape), np.uint16)
        for plane, listed in ((old, before), (new, after)):
            for one in listed:
                if isinstance(one.drawn, Shape):
                    one.drawn.area.of(plane)[one.drawn.mask] = names.index(one.label)
        values = np.zeros(len(names), np.int64)
        for index in np.unique(new[new != old]):
            values[index] = index and self._style.value_of(names[index])
        labels = np.where(new != old, values[new], image.labels)
        if np.array_equal(labels, image.labels):
            return {}
        return self._style.contents() | {image.path: image.encoded(labels)}


class ClassedObjects(LabelImage):
    """A label image of objects that have their names from a class map, where no XML file lists them."""

    def __init__(self, path: Path, frame: Frame, classes: ClassMap) -> None:
        super().__init__(path, frame, LabelStyle(are_colors=_are_colored(path)))
        self._classes = classes
        for one in self.annotations:
            if isinstance(one.drawn, Shape):
                one.label = classes.name_under(one.drawn) or one.label

    def revised(
        self, record: Any, label: str, shape: Shape | None, number: int, tolerance: float
    ) -> Annotation:
        found = super().revised(record, label, shape, number, tolerance)
        found.label = " ".join(label.split())
        return found

    def contents(self, revision: Revision) -> dict[Path, bytes]:
        kept = [one for place, one in enumerate(self.annotations) if place not in revision.replaced]
        after = [*kept, *filter(None, revision.replaced.values()), *revision.added]
        return self._classes.contents(self.annotations, after) | super().contents(revision)


def _root_of(path: Path, folder: str) -> Path:
    return next(above.parent for above in path.parents if above.name == folder)


def _are_colored(path: Path) -> bool:
    """A new file follows another in its folder."""
    return is_rgb(path if path.exists() else next(path.parent.glob("*.png"), path))


def _commonest(values: Any) -> int:
    found, counts = np.unique(values[values != 0], return_counts=True)
    return int(found[counts.argmax()]) if len(found) else 0

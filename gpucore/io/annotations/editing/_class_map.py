"""SegmentationClass/, which gives the class of each object of SegmentationObject/ in a Pascal VOC folder."""

from collections.abc import Sequence
from contextlib import suppress
from itertools import chain, islice
from pathlib import Path
from typing import Any

import numpy as np

from gpucore.io.annotations._paths import first_file
from gpucore.io.annotations._prompts import class_name
from gpucore.io.annotations.editing._annotation import Annotation, Frame, Revision, Shape
from gpucore.io.annotations.editing._label_image import CLASS_LISTS, LabelImage, LabelStyle
from gpucore.io.annotations.editing._label_map import NAME, VOC_CLASSES, LabelMap
from gpucore.io.annotations.editing._stored_labels import is_colored, is_rgb, used_greys, used_palette
from gpucore.io.annotations.formats._voc import parse_voc
from gpucore.io.masks._labels import read_labels
from gpucore.runtime import InputError

OBJECT_FOLDER, CLASS_FOLDER = "SegmentationObject", "SegmentationClass"
_SAMPLED_FILES = 500
_SAMPLED_GREY_FILES = 8
_VOID = 255
_GREY = 0x010101  # times a level gives its colour


def class_style(class_map: Path, encoding: str | None) -> LabelStyle:
    """Of a file in SegmentationClass/. Without a list, its classes have numbers for names."""
    root, sample = _root_of(class_map, CLASS_FOLDER), _sample(class_map)
    if listed := first_file([root], [NAME]):
        palette = LabelMap(listed, False, encoding).palette
        return LabelStyle.mapped(LabelMap(listed, _holds_colors(sample, palette), encoding))
    if (listed := first_file([class_map.parent, root], CLASS_LISTS)) and not is_colored(sample):
        return LabelStyle.listed_in(listed, encoding, 0)
    return LabelStyle({}, background_value=0)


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

    def learn_names(self, objects: Sequence[Annotation], xml_folder: Path) -> None:
        """Without a labelmap.txt, from the XML files. They may show that the data set is the challenge's."""
        if self._style.label_map:
            return
        path, names = self._image.path, self._names_in_others(xml_folder)
        for one in objects:
            if isinstance(one.drawn, Shape):
                names[_commonest(one.drawn.area.of(self._image.labels)[one.drawn.mask])] = one.label
        names.pop(0, None)
        if self._style.classes and names.items() <= self._style.classes.items():
            return
        if names.items() <= dict(enumerate(VOC_CLASSES, 1)).items() and not is_rgb(_sample(path)):
            self._style = LabelStyle.mapped(
                LabelMap(_root_of(path, CLASS_FOLDER) / NAME, False, self._encoding)
            )
        else:
            self._style = LabelStyle(names)

    def _names_in_others(self, xml_folder: Path) -> dict[int, str]:
        """From the images that have just one class."""
        names: dict[int, str] = {}
        for path in islice(self._image.path.parent.glob("*.png"), _SAMPLED_FILES):
            with suppress(InputError, OSError):
                items = parse_voc(xml_folder / f"{path.stem}.xml", self._encoding).findall("object/name")
                listed = {class_name((item.text or "").strip()) for item in items}
                if len(listed) == 1 and listed.isdisjoint(names.values()):
                    values = {*np.unique(read_labels(path, background_value=0).pixels).tolist()} - {0, _VOID}
                    names |= {values.pop(): listed.pop()} if len(values) == 1 else {}
        return names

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
        super().__init__(path, frame, LabelStyle(are_colors=is_rgb(_sample(path)), background_value=0))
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


def _holds_colors(path: Path, palette: list[int]) -> bool:
    """Whether a class map has the colours of `palette`, and not their places in it."""
    if used := used_palette(path):  # An optimiser turns colours into a palette, in any order.
        return len({*used.values()} & {*palette}) == len(used) and bool(used.items() - enumerate(palette))
    if not is_rgb(path):  # It also turns grey colours into one channel.
        greys = used_greys(path) or {0}
        return max(greys) >= len(palette) and {grey * _GREY for grey in greys} <= {*palette}
    # Scripts save the places in three equal channels. A file with no object follows the others.
    for file in chain([path], islice(path.parent.glob("*.png"), _SAMPLED_GREY_FILES)):
        if (levels := used_greys(file)) is None:
            break
        if any(0 < grey < len(palette) and grey * _GREY not in palette for grey in levels):
            return False
        if levels - {0, _VOID} or (_VOID in levels and _VOID * _GREY in palette):
            break
    return True


def _root_of(path: Path, folder: str) -> Path:
    return next(above.parent for above in path.parents if above.name == folder)


def _sample(path: Path) -> Path:
    """A new file follows another in its folder."""
    return path if path.exists() else next(path.parent.glob("*.png"), path)


def _commonest(values: Any) -> int:
    found, counts = np.unique(values[values != 0], return_counts=True)
    return int(found[counts.argmax()]) if len(found) else 0

"""Data sets with an annotation file for each image: LabelMe, Pascal VOC, YOLO and label images."""

import os
from collections import Counter
from collections.abc import Iterable, Mapping
from contextlib import nullcontext, suppress
from functools import cached_property, partial
from itertools import islice
from pathlib import Path
from typing import IO, NoReturn

import numpy as np

import gpucore
from gpucore.io.annotations.editing import (
    CLASS_LISTS,
    ClassedObjects,
    ClassMap,
    Frame,
    ImageAnnotations,
    LabelImage,
    LabelMeFile,
    LabelStyle,
    VocFile,
    YoloClasses,
    YoloFile,
    class_style,
    first_file,
    is_foreign,
    stamp_of,
    states_labels,
)
from kerf.document._source import stem_of
from kerf.document.dataset import _layout as layout
from kerf.document.dataset._changes import Storage
from kerf.document.dataset._files import AnnotationFiles, Revisions
from kerf.document.dataset._journal import finish_save, journal
from kerf.document.dataset._layout import LABEL_IMAGES, LABELME, VOC, YOLO, Place
from kerf.pipeline import relative_path

NEW_FORMATS = LABELME, YOLO, LABEL_IMAGES

_FILES_WITH_NAMES = 300  # are read for the class list on opening. Other classes join it when they are met.
_SAMPLED_IMAGES = 8


class PerImageFiles(AnnotationFiles):
    """What is the same wherever the files lie."""

    def __init__(
        self, path: Path, root: Path, key: str, title: str | None, names: list[str], encoding: str | None
    ) -> None:
        super().__init__(path, root, key, title, names)
        self._encoding = encoding
        self._yolo: dict[Path, tuple[object, YoloClasses]] = {}
        self._wanted_classes: list[str] = []

    def file_of(self, name: str) -> tuple[str, Path]:
        """Its format, and its annotation file or where a new one goes."""
        raise NotImplementedError

    def style(self, name: str) -> LabelStyle:
        raise NotImplementedError

    def voc_masks(self, name: str) -> Path | None:
        return None

    def has_file(self, name: str) -> bool:
        return self.file_of(name)[1].exists()

    def is_own(self, name: str, path: Path) -> bool:
        return path.exists() and self.has_file(name) and path.samefile(self.file_of(name)[1])

    def storage(self, name: str) -> Storage:
        title = self.file_of(name)[0]
        if title == LABEL_IMAGES:
            style = self.style(name)
            return "classes" if style.classes is not None else "mask" if style.mask_value else "objects"
        return "objects" if title == VOC and self.voc_masks(name) else "outlines"

    def annotations(self, name: str, frame: Frame) -> ImageAnnotations:
        (title, path), image = self.file_of(name), self.image_path(name)
        if title == LABEL_IMAGES and (classes := ClassMap.beside(path, frame, self._encoding)):
            return ClassedObjects(path, frame, classes)
        if title == LABEL_IMAGES:
            result = self.results.get(name)
            names = {one.number: one.name for one in result.objects} if result else None
            return LabelImage(path, frame, self.style(name), names)
        if path.exists() and is_foreign(path):
            return _InTheWay(path, frame, title)
        if title == LABELME:
            return LabelMeFile(path, frame, relative_path(path.parent, image), self._encoding)
        if title == VOC:
            return VocFile(path, frame, image.name, self.voc_masks(name), self._encoding)
        return YoloFile(path, frame, self.yolo_classes(path.parent), self._encoding)

    def prepare(self, class_names: Iterable[str]) -> None:
        finish_save(self.root)
        self._wanted_classes = list(class_names)

    def write(self, revisions: Revisions, numbers: Mapping[str, int]) -> None:
        for before, revision in revisions.values():
            if revision.replaced or revision.added or not before.path.exists():
                files = before.contents(revision)
                writers = {path: partial(_write, content) for path, content in files.items()}
                # A VOC folder's files describe the same objects, so none is right without the others.
                are_tied = isinstance(before, VocFile | ClassedObjects) and len(files) > 1
                with journal(self.root, files) if are_tied else nullcontext():
                    self.replace(writers, [before])

    def yolo_classes(self, folder: Path) -> YoloClasses:
        """Read again if a list has changed."""
        stamps, classes = self._yolo.get(folder, (None, None))
        if classes is None or stamps != [*map(stamp_of, classes.files)]:
            classes = YoloClasses(folder, self._encoding, self._yolo_folders())
            self._yolo[folder] = [*map(stamp_of, classes.files)], classes
        classes.order = self._wanted_classes
        return classes

    def _yolo_folders(self) -> list[Path]:
        return []


class FolderFiles(PerImageFiles):
    """`places` counts the images that have a file in each."""

    def __init__(
        self, path: Path, root: Path, images: list[Path], places: Counter[Place], encoding: str | None
    ) -> None:
        start = len(root.as_posix().rstrip("/")) + 1
        super().__init__(path, root, "images", None, [image.as_posix()[start:] for image in images], encoding)
        finish_save(root)
        if any(place.title == VOC for place in places):
            if not any(place.folder == layout.VOC_MASKS for place in places):
                self.notes += [
                    f"The label images in {place.folder or root.name}/ are not shown, and a save leaves them "
                    f"as they are. Beside Pascal VOC files, masks are read from {layout.VOC_MASKS}/."
                    for place in places
                    if place.title == LABEL_IMAGES
                ][:1]
            places = Counter({place: count for place, count in places.items() if place.title != LABEL_IMAGES})
        self._places = sorted(
            places, key=lambda place: (layout.rank(place), place.folder == layout.VOC_CLASSES, -places[place])
        )
        # cat.jpg and cat.png cannot share cat.json. The later one has cat.png.json.
        firsts = {name[: -len(gpucore.io.image_suffix(name)) or None]: name for name in reversed(self.names)}
        self._namesakes = set(self.names) - set(firsts.values())
        self._usual = max(self._places, key=places.__getitem__, default=None)
        if self._usual:
            self.title = self._usual.title
            self._read_classes()

    def begin(self, title: str) -> None:
        """Chooses the format, for a folder that has no annotations yet."""
        if title not in NEW_FORMATS:
            raise gpucore.InputError(f"New annotations are {', '.join(NEW_FORMATS)}, and not {title}.")
        top = layout.top_of_images(self.image_path(self.names[0]).parent)
        is_in_images = top is not None and top.name == "images"  # Only then does training look in labels/.
        endings = {LABELME: ".json", YOLO: ".txt", LABEL_IMAGES: "_labels.png"}
        self._usual = Place(title, "labels" if title == YOLO and is_in_images else None, endings[title])
        self.title = title
        self._places.append(self._usual)

    @cached_property
    def holds_masks(self) -> bool:
        name = next(iter(self._sampled(1)), self.names[0])
        title, path = self.file_of(name)
        if title == VOC:
            return self.voc_masks(name) is not None or b"<polygon>" in path.read_bytes()
        return title != YOLO or self.yolo_classes(path.parent).holds_masks

    def image_path(self, name: str) -> Path:
        return self.root / name

    def file_of(self, name: str) -> tuple[str, Path]:
        image, usual = self.root / name, self._usual or Place(LABELME, None, ".json")
        stem = self._stem(name, image)
        for place in self._places:
            path = place.of(image.parent, stem)
            if os.path.isfile(path) and (place.title == LABEL_IMAGES or not is_foreign(path)):  # noqa: PTH113
                return place.title, path
        if usual.title == LABEL_IMAGES and usual.ending.endswith(".png") and gpucore.io.may_be_stack(image):
            ending = usual.ending.removesuffix(".png") + (
                ".tif" if ".tif" in image.name.lower() else ".nii.gz"
            )
            usual = usual._replace(ending=ending)
        return usual.title, usual.of(image.parent, stem)

    def lacks_file(self, name: str) -> bool:
        image = self.root / name
        stem = self._stem(name, image)
        return not any(
            os.path.lexists(place.of(image.parent, stem)) for place in self._places
        ) and not self.has_file(name)

    def voc_masks(self, name: str) -> Path | None:
        image = self.root / name
        path = layout.mirror(image.parent, layout.VOC_MASKS) / f"{stem_of(image)}.png"
        return path if path.parent.is_dir() else None

    def style(self, name: str) -> LabelStyle:
        path = self.file_of(name)[1]
        return class_style(path, self._encoding) if layout.VOC_CLASSES in path.parts else self._style

    @cached_property
    def _style(self) -> LabelStyle:
        files = [
            path for title, path in map(self.file_of, self._sampled(_SAMPLED_IMAGES)) if title == LABEL_IMAGES
        ]
        if not files or layout.VOC_CLASSES in files[0].parts:
            return LabelStyle()
        if layout.VOC_MASKS in files[0].parts and (self.root / layout.VOC_CLASSES).is_dir():
            return LabelStyle()
        values, counts_from_one, has_zero = set(), False, False
        for file in files:
            with suppress(gpucore.InputError):
                labels = gpucore.io.read_labels(file).pixels
                values |= {*gpucore.io.object_extents(labels)}
                lowest = gpucore.io.read_labels(file, background_value=0).pixels.min()
                counts_from_one |= lowest == 1 and not labels.min()
                # Kerf writes new files on 0, whatever the others count from.
                has_zero |= lowest == 0 and not states_labels(file)
        # One file that plainly counts from 1 speaks for those whose objects cover the border.
        background = 1 if counts_from_one and not has_zero else None
        listed = first_file((files[0].parent, self.root), CLASS_LISTS)
        if layout.VOC_MASKS not in files[0].parts and listed:
            return LabelStyle.listed_in(listed, self._encoding, 0 if has_zero else background)
        # A few files with one object each may be chance, and Kerf's own number their objects.
        are_ones = values == {1} and len(files) == _SAMPLED_IMAGES and "_labels." not in files[0].name
        is_mask = are_ones or values == {np.iinfo(np.uint8).max}
        return LabelStyle(mask_value=max(values) if is_mask else None, background_value=background)

    def _yolo_folders(self) -> list[Path]:
        one_of_each = {name.rpartition("/")[0]: name for name in self.names}.values()
        return [path.parent for title, path in map(self.file_of, one_of_each) if title == YOLO]

    def _stem(self, name: str, image: Path) -> str:
        return image.name if name in self._namesakes else stem_of(image)

    def _sampled(self, count: int) -> list[str]:
        """The first images that have annotations."""
        return list(islice(filter(self.has_file, self.names), count))

    def _read_classes(self) -> None:
        if self.title == YOLO:
            self.classes = dict(self.yolo_classes(self.file_of(self.names[0])[1].parent).names)
        elif self.title == LABEL_IMAGES:
            self.classes = dict(self._style.classes or {})
            if sample := next((self.root / layout.VOC_CLASSES).rglob("*.png"), None):
                style = class_style(sample, self._encoding)
                self.notes += style.label_map.notes if style.label_map else []
                if style.classes:  # Their values may be colours, so they are numbered in the list's order.
                    self.classes = dict(enumerate(style.classes.values(), 1))
        else:
            listed = first_file([self.root], CLASS_LISTS)
            names = gpucore.io.read_class_names(listed, encoding=self._encoding).values() if listed else ()
            images = [self.root / name for name in self.names[:_FILES_WITH_NAMES]]
            used = gpucore.io.find_prompts(images, self.root, encoding=self._encoding).classes.values()
            self.class_names = [
                name for name in (*names, *sorted(used)) if name not in ("__ignore__", "_background_")
            ]


class _InTheWay(ImageAnnotations):
    """Another program's file, such as a caption, where the annotations would go."""

    def __init__(self, path: Path, frame: Frame, title: str) -> None:
        super().__init__(path, frame)
        self._problem = f"{path} is not a {title} file, so it is not replaced. Move it away."

    def revised(self, *_: object, **__: object) -> NoReturn:
        raise gpucore.InputError(self._problem)


def _write(content: bytes, file: IO[bytes]) -> None:
    file.write(content)

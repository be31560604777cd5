"""Writes a whole data set in another format. Outlines that people drew keep their corners and overlaps."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

import gpucore
from gpucore.io.annotations.editing import Annotation, Frame, Shape, yolo_lines
from kerf.document.dataset._classes import ClassList
from kerf.document.dataset._files import AnnotationFiles
from kerf.document.dataset._save import Saved
from kerf.pipeline import COCO_KINDS, Kind, way_to_image, write_training_folder

COCO_FILE = "coco.json"


class Exported(NamedTuple):
    place: int
    name: str
    path: Path
    frame: Frame
    annotations: list[Annotation]

    @property
    def public_name(self) -> str:
        """With a code in place of a patient's name."""
        return gpucore.io.without_patient(self.name, self.path)

    def objects(self) -> list[Annotation]:
        return [one for one in self.annotations if one.drawn]

    def prompts(self) -> dict[int, gpucore.io.Prompt]:
        return {number: _prompt(one) for number, one in enumerate(self.objects(), 1)}

    def blank(self) -> NDArray[np.uint8]:
        return np.zeros(self.frame.shape, np.uint8)


def export(
    folder: Path,
    kind: str,
    images: Iterable[Exported],
    files: AnnotationFiles,
    classes: ClassList,
    tolerance: float,
) -> Saved:
    if kind in COCO_KINDS:
        return _coco(folder / COCO_FILE, images, files, classes, tolerance, kind == Kind.COCO_POLYGONS)
    if kind == Kind.LABELME:
        return _labelme(folder, images, files, tolerance)
    if kind == Kind.YOLO:
        return _yolo(folder, images, classes, tolerance)
    raise gpucore.InputError(
        f"A whole data set is exported as coco, coco-polygons, labelme or yolo, not {kind}."
    )


def _coco(
    path: Path,
    images: Iterable[Exported],
    files: AnnotationFiles,
    classes: ClassList,
    tolerance: float,
    polygons: bool,
) -> Saved:
    """A COCO data set keeps its ids, its crowds and its other fields."""
    source, written = files.coco(), []
    if source and path.exists() and path.samefile(source.path):
        raise gpucore.InputError(f"{path} is the data set itself. Save it, or export to another folder.")
    rest = source.other_keys() if source else {}
    names: dict[int, str] = {}

    def records() -> Iterator[tuple[dict[str, Any], list[dict[str, Any]]]]:
        for image in images:
            (width, height), prompts = image.frame.size, image.prompts()
            own = {"id": image.place + 1, "file_name": image.name}
            entry: dict[str, Any] = {
                key: gpucore.io.without_patient(value, image.path) if isinstance(value, str) else value
                for key, value in (source.image_record(image.name) if source else own).items()
            }
            entry |= {"width": width, "height": height, "source_path": way_to_image(path.parent, image.path)}
            numbers = [classes.add(one.label).number for one in prompts.values()]
            new = gpucore.io.coco_objects(
                image.blank(), numbers, polygons=polygons, tolerance=tolerance, drawn=prompts
            )
            old: list[dict[str, Any]] = [
                one.record if source and one.record else {} for one in image.objects()
            ]
            others = [one.record for one in image.annotations if source and not one.drawn]
            written.append(image.name)
            yield entry, [*(before | after for before, after in zip(old, new, strict=True)), *others]
        names.update({one.number: one.name for one in classes})

    gpucore.io.write_coco(path, records(), names, other_keys=rest)
    return Saved(len(written))


def _labelme(folder: Path, images: Iterable[Exported], files: AnnotationFiles, tolerance: float) -> Saved:
    taken: set[str] = set()
    left_out = 0
    for image in images:
        parts = [
            part.strip(":")
            for part in PurePosixPath(image.public_name.replace("\\", "/")).parts
            if part not in ("/", "..")
        ]
        path = folder.joinpath(*parts).with_suffix(".json")
        if str(path).casefold() in taken:
            path = path.with_name(f"{parts[-1]}.json")
        taken.add(str(path).casefold())
        if files.is_own(image.name, path):
            raise gpucore.InputError(
                f"{path} is one of the data set's own files. Save it, or export to another folder."
            )
        prompts, way = image.prompts(), way_to_image(path.parent, image.path)
        names = [one.label for one in prompts.values()]
        gpucore.io.write_labelme(path, image.blank(), names, way, tolerance=tolerance, drawn=prompts)
        left_out += len(image.annotations) - len(prompts)
    return Saved(len(taken), _others(left_out))


def _yolo(folder: Path, images: Iterable[Exported], classes: ClassList, tolerance: float) -> Saved:
    """Training cannot mix boxes and polygons, and would learn an object that is left out as background."""
    outlined: list[tuple[Path, str, bytes]] = []
    boxed: list[tuple[Path, str, bytes]] = []
    failures, left_out, mixed, has_outlines = [], 0, 0, False
    for image in images:
        if not image.path.exists():
            failures.append(f"{image.path}: there is no such file.")
            continue
        prompts = list(image.prompts().values())
        for one in prompts:
            classes.add(one.label)
        numbers = {one.name: number for number, one in enumerate(classes)}
        kinds = {one.outline is not None for one in prompts}
        has_outlines |= True in kinds
        left_out += len(image.annotations) - len(prompts)
        mixed += len(kinds) > 1
        try:
            lines = yolo_lines(prompts, numbers, image.frame, tolerance)
        except gpucore.InputError as error:
            failures.append(f"{image.name}: {error}")
            continue
        if len(kinds) < 2:
            (boxed if False in kinds else outlined).append((image.path, image.public_name, lines))
    chosen = outlined if has_outlines else outlined + boxed
    write_training_folder(folder, chosen, [one.name for one in classes])
    notes = _others(left_out)
    if has_outlines and (unfinished := len(boxed) + mixed):
        notes += (f"Images in which an object has only a box are left out ({unfinished:,}).",)
    return Saved(len(chosen), notes, tuple(failures))


def _prompt(one: Annotation) -> gpucore.io.Prompt:
    assert one.drawn is not None
    prompt = one.drawn.prompt(one.frame) if isinstance(one.drawn, Shape) else one.drawn
    # As in the window, the box stands in for a mask that is damaged.
    is_damaged = (
        prompt.outline and not prompt.outline.is_polygonal and (not one.shape or one.shape.mask is None)
    )
    return replace(prompt, label=one.label, outline=None if is_damaged else prompt.outline)


def _others(count: int) -> tuple[str, ...]:
    return (f"Crowds and other marks that are no objects are left out ({count:,}).",) if count else ()

"""Finds the prompts that lie beside images, or in a data set's folder of annotations."""

import os
import re
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import cache
from pathlib import Path

from gpucore.io._open import FilePath
from gpucore.io.annotations._foreign import is_foreign
from gpucore.io.annotations._json import read_json
from gpucore.io.annotations._labelme import read_labelme
from gpucore.io.annotations._paths import is_file
from gpucore.io.annotations._prompts import Prompt, PromptedImage, PromptList, numbered_classes
from gpucore.io.annotations._voc import read_voc
from gpucore.io.annotations._yolo import (
    CLASS_FILES,
    DESCRIPTION_FILES,
    read_class_names,
    read_keypoint_values,
    read_yolo,
)
from gpucore.io.images._read_image import image_suffix
from gpucore.runtime import InputError

_STROKE_NAME = re.compile(r"(.+)[-_.](foreground|background|prior)", re.IGNORECASE)
# Of several files for one image, the earliest here counts.
_BOX_FORMATS = {".json": "LabelMe", ".xml": "Pascal VOC", ".txt": "YOLO"}
_IMAGE_FOLDERS = ("images", "jpegimages")
_ANNOTATION_FOLDERS = ("labels", "Annotations", "annotations")
_CLASS_FILE_LEVELS = 3  # from labels/train/ up to the data set's own folder


def find_prompts(
    images: Iterable[FilePath], folder: FilePath, annotations: FilePath | None = None
) -> PromptList:
    """Find the prompts of `images`, which lie in `folder` or below it.

    Boxes for cat.jpg are in cat.json (LabelMe), cat.xml (Pascal VOC) or cat.txt (YOLO). These are looked for
    in `annotations`, which mirrors `folder`; or else beside the image, and in the labels/ or Annotations/
    that mirrors its images/ or JPEGImages/. Images called cat-foreground and cat-background are its strokes,
    and cat-prior is its prior.

    Another program's file of such a name is passed over. If that leaves no prompts, `problem` names it.

    >>> import tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     _ = Path(folder, "cat.txt").write_text("0 0.5 0.5 0.5 1")
    ...     find_prompts([f"{folder}/cat.jpg"], folder).images[0].prompts[0].pixel_box(40, 30)
    (10, 0, 30, 30)
    """
    root = Path(folder).absolute()
    pictures, strokes = _split_off_strokes([Path(image).absolute() for image in images])
    box_files_in, keypoints_in = cache(_box_files), cache(_keypoint_values)
    found, files, yolo_folders = [], list(strokes.values()), []
    for picture in pictures:
        places = _mirrors(picture.parent)
        if annotations is not None:
            places = [Path(annotations).absolute() / picture.parent.relative_to(root)]
        names = [_bare(picture).name + suffix for suffix in _BOX_FORMATS]
        beside = [
            box_files_in(place)[name] for place in places for name in names if name in box_files_in(place)
        ]
        sides = (strokes.get((_bare(picture), side)) for side in ("foreground", "background", "prior"))
        boxed, file = _read_boxes(picture, beside, keypoints_in)
        found.append(_with_strokes(boxed, *sides))
        files += beside
        if file and file.suffix.lower() == ".txt":
            yolo_folders.append(file.parent)

    class_file = _nearest(CLASS_FILES, yolo_folders[0]) if yolo_folders else None
    found, known = _named(found, class_file)
    return PromptList(
        tuple(found), root, numbered_classes(found, known), (*files, *filter(None, [class_file]))
    )


def _split_off_strokes(images: list[Path]) -> tuple[list[Path], dict[tuple[Path, str], Path]]:
    stems = set(map(_bare, images))
    pictures, strokes = [], {}
    for image in images:
        match = _STROKE_NAME.fullmatch(_bare(image).name)
        if match and image.parent / match[1] in stems:
            strokes[image.parent / match[1], match[2].lower()] = image
        else:
            pictures.append(image)
    return pictures, strokes


def _bare(image: Path) -> Path:
    """Without its suffix, which may be double, as in head.nii.gz."""
    return image.parent / image.name[: -len(image_suffix(image) or image.suffix) or None]


def _mirrors(folder: Path) -> list[Path]:
    parts = folder.parts
    for index in reversed(range(len(parts))):
        if parts[index].lower() in _IMAGE_FOLDERS:
            return [
                folder,
                *(Path(*parts[:index], name, *parts[index + 1 :]) for name in _ANNOTATION_FOLDERS),
            ]
    return [folder]


def _box_files(folder: Path) -> dict[str, Path]:
    """By name, with the suffix in lower case."""
    paths = sorted(folder.iterdir()) if os.access(folder, os.R_OK) and folder.is_dir() else []
    return {path.stem + path.suffix.lower(): path for path in paths if path.suffix.lower() in _BOX_FORMATS}


def _read_boxes(
    image: Path, files: list[Path], keypoints_in: Callable[[Path], int | None]
) -> tuple[PromptedImage, Path | None]:
    """From the first of `files` that is an annotation, sound or damaged, which is returned too."""
    for file in files:
        try:
            return _read_box_file(image, file, keypoints_in), file
        except InputError as error:
            if not is_foreign(file):
                return PromptedImage(image, (), problem=str(error)), file
    others = (f"{file.name} is not a {_BOX_FORMATS[file.suffix.lower()]} file." for file in files)
    return PromptedImage(image, None, problem=" ".join(others) or None), None


def _read_box_file(image: Path, file: Path, keypoints_in: Callable[[Path], int | None]) -> PromptedImage:
    suffix = file.suffix.lower()
    if suffix == ".json":
        return read_labelme(file, read_json(file), image)
    if suffix == ".xml":
        return replace(read_voc(file), path=image)
    return read_yolo(file, image, keypoints_in(file.parent))


def _with_strokes(
    image: PromptedImage, foreground: Path | None, background: Path | None, prior: Path | None
) -> PromptedImage:
    stroke_file = foreground or prior or background
    if stroke_file is None:
        return image
    if image.prompts is None:
        image = replace(image, problem=None)  # Other programs' files are of no interest now.
    prompts = image.prompts or (Prompt(stroke_file.name),)
    if foreground and len(prompts) > 1:
        problem = f"{foreground.name} could belong to any of {len(prompts)} boxes. Pair them in a CSV list."
        return replace(image, problem=problem)
    marked = (
        replace(prompt, foreground=foreground, background=background, prior=prior) for prompt in prompts
    )
    return replace(image, prompts=tuple(marked))


def _nearest(names: tuple[str, ...], yolo_folder: Path) -> Path | None:
    folders = (yolo_folder, *yolo_folder.parents)[:_CLASS_FILE_LEVELS]
    return next(filter(is_file, (folder / name for folder in folders for name in names)), None)


def _keypoint_values(yolo_folder: Path) -> int | None:
    description = _nearest(DESCRIPTION_FILES, yolo_folder)
    return read_keypoint_values(description) if description else None


def _named(
    images: list[PromptedImage], class_file: Path | None
) -> tuple[list[PromptedImage], dict[int, str]]:
    """Gives YOLO's classes their names. None is skipped and no two share a name, so each keeps its number."""
    names = read_class_names(class_file) if class_file else {}
    used = {int(prompt.label) for image in images for prompt in image.prompts or () if prompt.is_relative}
    numbers: dict[str, int] = {}
    for number in range(max({*names, *used}, default=-1) + 1):
        name = names.get(number) or str(number)
        numbers[f"{name} ({number})" if name in numbers else name] = number
    classes = {number: name for name, number in numbers.items()}

    def named(prompt: Prompt) -> Prompt:
        return replace(prompt, label=classes[int(prompt.label)]) if prompt.is_relative else prompt

    return [
        replace(image, prompts=image.prompts and tuple(map(named, image.prompts))) for image in images
    ], classes

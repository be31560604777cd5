"""Finds the prompts that lie beside images, or in a data set's folder of annotations."""

import os
import re
import unicodedata
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

from gpucore.io._message import Message
from gpucore.io._open import FilePath
from gpucore.io.annotations._foreign import is_foreign
from gpucore.io.annotations._parsing import distinct_names, read_json
from gpucore.io.annotations._prompts import Prompt, PromptedImage, PromptList, numbered_classes
from gpucore.io.annotations.formats._labelme import read_labelme
from gpucore.io.annotations.formats._voc import read_voc
from gpucore.io.annotations.formats._yolo import YoloFolder, read_class_names
from gpucore.io.images._registry import image_suffix
from gpucore.runtime import InputError

_STROKE_NAME = re.compile(r"(.+)[-_.](foreground|background|prior)", re.IGNORECASE)
# Of several files for one image, the earliest here counts.
_BOX_FORMATS = {".json": "LabelMe", ".xml": "Pascal VOC", ".txt": "YOLO"}
_IMAGE_FOLDERS = ("images", "jpegimages")
_ANNOTATION_FOLDERS = ("labels", "Annotations", "annotations")


def find_prompts(
    images: Iterable[FilePath],
    folder: FilePath,
    annotations: FilePath | None = None,
    *,
    encoding: str | None = None,
) -> PromptList:
    """Find the prompts of `images`, which lie in `folder` or below it.

    Boxes for cat.jpg are in cat.json (LabelMe), cat.xml (Pascal VOC) or cat.txt (YOLO). These are looked for
    in `annotations`, which mirrors `folder`; or else beside the image, and in the labels/ or Annotations/
    that mirrors its images/ or JPEGImages/. Images called cat-foreground and cat-background are its strokes,
    and cat-prior is its prior.

    Another program's file of such a name is passed over. If that leaves no prompts, `problem` names it.
    A YOLO file takes its classes from the nearest list. `encoding` is for files that are not UTF-8.

    >>> import tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     _ = Path(folder, "cat.txt").write_text("0 0.5 0.5 0.5 1")
    ...     find_prompts([f"{folder}/cat.jpg"], folder).images[0].prompts[0].pixel_box(40, 30)
    (10, 0, 30, 30)
    """
    root = Path(folder).absolute()
    pictures, strokes = _split_off_strokes([Path(image).absolute() for image in images])
    box_files_in, yolo_folder = cache(_box_files), cache(partial(YoloFolder, encoding=encoding))
    readers: dict[str, Callable[[Path], PromptedImage]] = {
        ".json": lambda file: read_labelme(file, read_json(file, encoding)),
        ".xml": lambda file: read_voc(file, encoding),
        ".txt": lambda file: yolo_folder(file.parent).read(file),
    }
    found, files = [], list(strokes.values())
    by_class_file: dict[Path | None, list[int]] = {}
    for index, picture in enumerate(pictures):
        places = _mirrors(picture.parent)
        if annotations is not None:
            places = [Path(annotations).absolute() / picture.parent.relative_to(root)]
        names = [_bare(picture).name + suffix for suffix in _BOX_FORMATS]
        beside = [
            box_files_in(place)[name] for place in places for name in names if name in box_files_in(place)
        ]
        sides = (strokes.get((_bare(picture), side)) for side in ("foreground", "background", "prior"))
        boxed, file = _read_boxes(picture, beside, readers)
        found.append(_with_strokes(boxed, *sides))
        files += beside
        if file and file.suffix.lower() == ".txt":
            by_class_file.setdefault(yolo_folder(file.parent).class_file, []).append(index)

    classes: dict[int, str] = {}
    for class_file in sorted(by_class_file, key=lambda file: file is None):
        indices = by_class_file[class_file]
        listed = read_class_names(class_file, encoding=encoding) if class_file else {}
        own = _yolo_classes(listed, [found[index] for index in indices])
        for index in indices:
            found[index] = _named(found[index], own)
        known = set(classes.values())  # The first list keeps its numbers, and later ones add their new names.
        classes |= dict(enumerate((name for name in own.values() if name not in known), len(classes)))
    files += filter(None, by_class_file)
    return PromptList(tuple(found), root, numbered_classes(found, classes), tuple(files))


def read_yolo(path: FilePath, *, encoding: str | None = None) -> PromptList:
    """One YOLO file, with the classes of the nearest list. It names no image, so `path` stands for that."""
    file = Path(path).absolute()
    folder = YoloFolder(file.parent, encoding)
    image, class_file = folder.read(file), folder.class_file
    classes = _yolo_classes(read_class_names(class_file, encoding=encoding) if class_file else {}, [image])
    return PromptList((_named(image, classes),), file.parent, classes, (file,))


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
    """Without its suffix, which may be double, as in head.nii.gz. A DICOM name such as 1.2.840 has none."""
    suffix = image_suffix(image) or ("" if image.suffix[1:].isdecimal() else image.suffix)
    return image.parent / unicodedata.normalize("NFC", image.name[: -len(suffix) or None])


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
    """By name, with its accents composed and its suffix in lower case."""
    paths = sorted(folder.iterdir()) if os.access(folder, os.R_OK) and folder.is_dir() else []
    return {
        _bare(path).name + path.suffix.lower(): path for path in paths if path.suffix.lower() in _BOX_FORMATS
    }


def _read_boxes(
    image: Path, files: list[Path], readers: dict[str, Callable[[Path], PromptedImage]]
) -> tuple[PromptedImage, Path | None]:
    """From the first of `files` that is an annotation, sound or damaged, which is returned too."""
    for file in files:
        try:
            boxed = replace(readers[file.suffix.lower()](file), path=image)
        except InputError as error:
            boxed = PromptedImage(image, (), problem=Message.of(error))
        if not (boxed.problem and is_foreign(file)):
            return boxed, file
    others = (f"{file.name} is not a {_BOX_FORMATS[file.suffix.lower()]} file." for file in files)
    return PromptedImage(image, None, problem=" ".join(others) or None), None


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


def _yolo_classes(listed: dict[int, str], images: list[PromptedImage]) -> dict[int, str]:
    """A name for every number up to the highest that is listed or used, so that each class keeps its own."""
    used = {int(prompt.label) for image in images for prompt in image.prompts or () if prompt.is_relative}
    numbers = range(max({*listed, *used}, default=-1) + 1)
    return distinct_names({number: listed.get(number, "") for number in numbers})


def _named(image: PromptedImage, classes: dict[int, str]) -> PromptedImage:
    named = (
        replace(one, label=classes[int(one.label)]) if one.is_relative else one for one in image.prompts or ()
    )
    return replace(image, prompts=tuple(named))

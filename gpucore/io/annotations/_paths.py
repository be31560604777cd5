"""Finds the files that a list or an annotation file names."""

import os
import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path
from urllib.parse import unquote

from gpucore.io.images._patients import original_path

_NAMES_TRIED = 50
_UPLOAD_PREFIX = re.compile(r"^[0-9a-f]{8}(-|__)")  # Label Studio puts this before an uploaded file's name


def is_file(path: Path) -> bool:
    return os.path.isfile(path)  # noqa: PTH113 (Path.is_file raises on a name that is too long)


def is_there(path: Path) -> bool:
    """An image may be a folder."""
    return os.path.exists(path)  # noqa: PTH110


def first_file(folders: Iterable[Path], names: Sequence[str]) -> Path | None:
    """In the first folder that has any of the lower-case `names`, the first of them, in any case."""
    for folder in folders:
        with suppress(OSError):
            found = sorted((name for name in os.listdir(folder) if name.lower() in names), reverse=True)  # noqa: PTH208
            found.sort(key=lambda name: names.index(name.lower()))
            if file := next(filter(is_file, map(folder.joinpath, found)), None):
                return file
    return None


def locate(folder: Path, name: str) -> Path:
    """The file that `name` means. A backslash separates folders, unless a file really has it in its name."""
    if "\\" in name and not is_there(folder / name):
        name = name.replace("\\", "/")
    if not name.isascii():  # macOS stores an accent apart from its letter, and other systems do not.
        spellings = (name, unicodedata.normalize("NFC", name), unicodedata.normalize("NFD", name))
        name = next((spelling for spelling in spellings if is_there(folder / spelling)), name)
    return original_path(os.path.normpath(folder / name))


def locate_images(source: Path, names: Collection[str], folder: Path | None) -> tuple[Path, dict[str, Path]]:
    """The folder of the images that `source` names, unless it is given, and the file for each name.

    Annotation tools keep the path that an image had on their own machine. Such an image is found by the
    end of that path, unless another name leads to the same file.
    """
    folder = folder or image_folder(source, list(islice(names, _NAMES_TRIED)))
    stated = {name: locate(folder, name) for name in names}
    moved = {path: path if is_there(path) else _moved(folder, name) or path for name, path in stated.items()}
    claims = Counter(moved.values())
    return folder, {name: moved[path] if claims[moved[path]] == 1 else path for name, path in stated.items()}


def image_folder(source: Path, names: list[str]) -> Path:
    """Of the places where data sets keep their images, the one that holds most of `names`."""
    here, split = source.parent, source.stem.rpartition("_")[2]  # as in instances_train2017.json
    above = here.parent
    near = (here, here / "images", here / "data", here / split, above / split, above / "images" / split)

    def found(place: Path) -> tuple[int, int]:
        moved = (_moved(place, name) for name in names)
        return sum(is_there(locate(place, name)) for name in names), sum(map(bool, moved))

    return max(filter(os.path.isdir, (*near, above / "images", above / "JPEGImages", above)), key=found)


def _moved(folder: Path, name: str) -> Path | None:
    """The file in `folder` with the longest end of the path or URL `name`."""
    if is_there(stated := locate(folder, name)):
        return stated
    if folder in stated.parent.parents and os.path.isdir(stated.parent):  # noqa: PTH112
        return None  # Its subfolder is here, so the file is missing, and a namesake is another image.
    address = unquote(name.replace("?d=", "/").partition("?")[0])  # ?d= starts Label Studio's local files.
    for text in (name, address):
        parts = [part for part in re.split(r"[/\\]", text) if part not in ("", ".", "..")]
        ends = ["/".join(parts[start:]) for start in range(len(parts))]
        for end in (*ends, _UPLOAD_PREFIX.sub("", "".join(parts[-1:]))):
            if is_there(path := locate(folder, end)):
                return path
    return None

"""The files that Next and Previous step through."""

import re
from pathlib import Path

import gpucore
from kerf.document._source import PROJECT_SUFFIX, TIME_ENDING, is_project, stem_of, suffix_of

# What the window adds to an image's name when it exports a picture.
_EXPORT_ENDING = re.compile(r"_(mask|labels|cutout|overlay|superpixels|mean_colours|colours|linked)$")


def first_file(path: Path) -> Path:
    """`path`, or if that is a folder its first image, or else its first project."""
    if not path.is_dir():
        return path
    found = _listed(path, gpucore.io.IMAGE_SUFFIXES) or _listed(path, (PROJECT_SUFFIX,))
    if not found:
        raise gpucore.InputError(f"{path} holds no images and no projects. Its subfolders are not searched.")
    return found[0]


def files_beside(path: Path) -> list[Path]:
    """`path` and the files of its kind, images or projects, in the same folder."""
    suffixes = (PROJECT_SUFFIX,) if is_project(path) else gpucore.io.IMAGE_SUFFIXES
    return sorted({path, *_listed(path.parent, suffixes)}, key=natural_order)


def _listed(folder: Path, suffixes: tuple[str, ...]) -> list[Path]:
    try:
        paths = [path for path in folder.iterdir() if suffix_of(path) in suffixes and path.is_file()]
    except OSError:
        return []
    names = {name for path in paths for name in (path.name, stem_of(path))}

    def is_export(path: Path) -> bool:
        name, has_ending = _EXPORT_ENDING.subn("", stem_of(path))
        return bool(has_ending) and (name in names or TIME_ENDING.sub("", name) in names)

    return sorted((path for path in paths if path.name[0] != "." and not is_export(path)), key=natural_order)


def natural_order(path: Path) -> tuple[list[str | int], str]:
    """frame2 comes before frame10."""
    parts = re.split(r"([0-9]+)", stem_of(path).casefold())
    return [int(part) if index % 2 else part for index, part in enumerate(parts)], path.name

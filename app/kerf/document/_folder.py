"""The files that Next and Previous step through."""

import re
from pathlib import Path

import gpucore
from kerf.document._source import TIME_ENDING, is_project, stem_of

# What the window adds to an image's name when it exports a picture.
_EXPORT_ENDING = re.compile(r"_(mask|labels|cutout|overlay|superpixels|mean_colours|colours|linked)$")


def first_file(path: Path) -> Path:
    """`path`, or if that is a folder its first image, or else its first project."""
    if not path.is_dir() or gpucore.io.is_image_folder(path):
        return path
    found = listed_images(path) or _projects(path)
    if not found:
        raise gpucore.InputError(f"{path} holds no images and no projects. Its subfolders are not searched.")
    return found[0]


def files_beside(path: Path) -> list[Path]:
    """`path` and the files of its kind, images or projects, in the same folder."""
    listed = _projects(path.parent) if is_project(path) else listed_images(path.parent)
    return sorted({path, *listed}, key=natural_order)


def listed_images(folder: Path) -> list[Path]:
    """Without the masks and other pictures that were exported beside them."""
    paths = gpucore.io.images_in(folder)
    stems = list(map(stem_of, paths))
    names = {*stems, *(path.name for path in paths)}

    def is_export(stem: str) -> bool:
        name, has_ending = _EXPORT_ENDING.subn("", stem)
        return bool(has_ending) and (name in names or TIME_ENDING.sub("", name) in names)

    kept = (
        (_in_numbers(stem), path.name, path)
        for path, stem in zip(paths, stems, strict=True)
        if not is_export(stem)
    )
    return [path for *_, path in sorted(kept)]


def _projects(folder: Path) -> list[Path]:
    found = (path for path in folder.glob("[!.]*") if is_project(path) and path.is_file())
    return sorted(found, key=natural_order)


def natural_order(path: Path) -> tuple[list[str | int], str]:
    """frame2 comes before frame10."""
    return _in_numbers(stem_of(path)), path.name


def _in_numbers(stem: str) -> list[str | int]:
    parts = re.split(r"([0-9]+)", stem.casefold())
    return [int(part) if index % 2 else part for index, part in enumerate(parts)]

"""Looks through a folder for images and projects, and accounts for any other file that could be an image."""

from __future__ import annotations

import os
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

import gpucore
from kerf.batch._job import Row, prompt_files
from kerf.document import is_project, stem_of
from kerf.pipeline import STATE_FOLDER, is_training_folder

# A file with a suffix that is in neither list could be an image if its start is not plain text.
_NEVER_IMAGES = re.compile(
    r"\.(txt|json|xml|csv|tsv|ya?ml|names|ini|db|cache|xlsx?|ods|docx?|zip|pth?|pyc|lnk)"
)
_OTHER_IMAGES = re.compile(
    r"\.(cr[23]|nef|arw|dng|ra[fw]|orf|rw2|psd|xcf|exr|hdr|jxl|tga|ico|svg|eps|pdf"
    r"|img|mgz|mrc|czi|nd2|lif|lsm|svs|ndpi|fits?|npz|mat|mp4|mov|avi)"
)
_SNIFFED_BYTES = 512
_UNKNOWN = "its name does not end as that of an image that Kerf reads. Convert it to PNG, TIFF or NIfTI."
_DICOM_SUFFIXES = (".dcm", ".dicom", ".ima")
_LOOSE_DICOM = "this DICOM file is no image by itself. Give each series a folder, and name the one above."


def read_folder(
    folder: Path, annotations: Path | None, output: Path, encoding: str | None
) -> tuple[gpucore.io.PromptList, list[Row]]:
    skipped: dict[Path, str] = {}
    if gpucore.io.image_suffix(folder) and gpucore.io.is_image_folder(folder):
        raise gpucore.InputError(f"{folder} is one image. Name the folder above, or use `kerf segment`.")
    files = list(_walk(folder, skipped))
    if not files and not skipped:
        problem = f"{folder} holds no images and no projects."
        advice = "If they are elsewhere, say where ({})."
        raise gpucore.InputError(gpucore.io.Message(problem, advice, images=...))
    # A later run could not tell such outputs from inputs.
    if output.is_relative_to(folder) and any(file.is_relative_to(output) for file in files):
        raise gpucore.InputError(f"{output} holds input images. Give the outputs a folder of their own.")

    # A format is told from the content, so a file of an unknown name is tried if prompts can only be its own.
    stems = Counter(map(_stem, files))
    unknown = [path for path, reason in skipped.items() if reason == _UNKNOWN and _stem(path) not in stems]
    pictures = [file for file in files if not is_project(file)] + unknown
    listed = gpucore.io.find_prompts(pictures, folder, annotations, encoding=encoding)
    # A project holds its image and its finished mask, so it stands in for the image beside it.
    projects = {_stem(file): file for file in files if is_project(file)}
    images = [gpucore.io.PromptedImage(project, ()) for project in projects.values()]
    images += [
        image
        for image in listed.images
        if _stem(image.path) not in projects and (image.prompts is not None or image.path not in skipped)
    ]
    if projects:
        images.sort(key=lambda image: image.path)

    for file in files:
        if not (_stem(file) in projects and stems[_stem(file)] <= 2):  # the project and its one image
            skipped[file] = "a project or another stroke file of its name is used in its place."
    for image in images:
        for path in (image.path, *prompt_files(image)):
            skipped.pop(path, None)
    if skipped:  # A header may have its pixels in another file.
        for header in (file for file in files if file.suffix.lower() in (".mhd", ".nhdr")):
            for path in gpucore.io.image_files(header)[1:]:
                skipped.pop(path, None)
    rows = [
        Row(path.relative_to(folder).as_posix(), "skipped", note=skipped[path]) for path in sorted(skipped)
    ]
    if not images:
        raise gpucore.InputError(
            f"{folder} holds no images that can be used. {rows[0].image}: {rows[0].note}"
        )
    return replace(listed, images=tuple(images), files=(*listed.files, *files, *skipped)), rows


def _walk(folder: Path, skipped: dict[Path, str]) -> Iterator[Path]:
    """Images and projects, in a fixed order. Hidden folders and the outputs of batches are left out.

    A DICOM series or a Zarr store is one image.
    """

    def unreadable(error: OSError) -> None:
        skipped[Path(error.filename)] = f"the folder cannot be read: {error.strerror}."

    seen = set()
    series: set[Path] = set()
    for name, subfolders, files in os.walk(folder, onerror=unreadable, followlinks=True):
        here = Path(name)
        if here.resolve() in seen or (here != folder and STATE_FOLDER in subfolders):
            subfolders.clear()
            continue
        seen.add(here.resolve())
        if here != folder and is_training_folder(here):  # Its images would be taken twice.
            skipped[here] = "it is Kerf's export of a data set. To use it, name this folder itself."
            subfolders.clear()
            continue
        subfolders[:] = sorted(subfolder for subfolder in subfolders if subfolder[0] != ".")
        found = [here / one for one in subfolders if gpucore.io.is_image_folder(here / one)]
        series.update(filter(_holds_slices, found))  # Other images may lie among those.
        subfolders[:] = [one for one in subfolders if here / one in series or here / one not in found]
        whole = cache(partial(_whole_images, here))  # Asked only about odd files, since it reads them.
        for path in (here / file for file in files if not file.startswith("._")):  # macOS's metadata
            suffix = gpucore.io.image_suffix(path)
            if path.name[0] == ".":
                if suffix or is_project(path):
                    skipped[path] = "it is a hidden file."
            elif (suffix and suffix not in _DICOM_SUFFIXES) or is_project(path):
                found.append(path)
            elif suffix or _could_be_image(path):
                if path in whole():
                    found.append(path)
                elif not gpucore.io.may_be_stack(path):
                    skipped[path] = _UNKNOWN
                elif here not in series:
                    skipped[path] = _LOOSE_DICOM
        yield from sorted(found, key=lambda path: path.name)


def _holds_slices(image: Path) -> bool:
    """As a DICOM series does. A Zarr store, or a disc, has its parts in subfolders."""
    is_store = any((image / name).exists() for name in ("zarr.json", ".zgroup", ".zarray", ".zattrs"))
    return not (is_store or (image / "DICOMDIR").exists())


def _whole_images(folder: Path) -> set[Path]:
    return set(gpucore.io.images_in(folder))


def _could_be_image(path: Path) -> bool:
    if _NEVER_IMAGES.fullmatch(suffix := path.suffix.lower()) or not path.is_file():
        return False
    with suppress(OSError), path.open("rb") as file:
        return bool(_OTHER_IMAGES.fullmatch(suffix)) or b"\0" in file.read(_SNIFFED_BYTES)
    return True


def _stem(file: Path) -> Path:
    return file.parent / stem_of(file)

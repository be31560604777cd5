"""Images that are folders or sets of files, and the images that a folder holds."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from gpucore.io._open import FilePath
from gpucore.io.images._registry import (
    DICOM,
    FORMATS,
    SIGNATURE_BYTES,
    SLICES,
    Format,
    format_of_content,
    image_suffix,
)
from gpucore.runtime import InputError

_FLAT_FORMATS = ("PNG", "JPEG", "WebP", "AVIF", "HEIC", "BMP", "GIF", "JPEG 2000", "Netpbm")
_OTHER_SUFFIXES = tuple(suffix for entry in FORMATS if entry is not DICOM for suffix in entry.suffixes)
_NEVER_DICOM = re.compile(r"\.(txt|json|xml|csv|ya?ml|html?|pdf|kerf|z?raw|gz|zip)$|^dicomdir$", re.I)
_DICOM_DEPTH = 5  # Archives export patient/study/series, in a folder or two of their own.


def is_image_folder(path: FilePath) -> bool:
    """Whether it is one image and not a collection: OME-Zarr, a DICOM series, or a disc with a DICOMDIR.

    A folder of numbered pictures could be either, so it is a volume only where it is read as an image.
    """
    folder = Path(path)
    if not folder.is_dir():
        return False
    if _format_by_marker(folder) or (folder / "DICOMDIR").is_file():
        return True
    if next(dicom_files(folder), None) is None:
        return False
    try:
        return bool(DICOM.module.has_series(dicom_files(folder)))
    except ImportError:
        return True  # Reading it says what to install.


def images_in(folder: FilePath) -> list[Path]:
    """The images directly in a folder, sorted: files, and folders that are one image. None is hidden.

    A DICOM file needs no suffix. One that is a slice of the folder's own series, or no image, is left out.
    """
    folder = Path(folder)
    if _format_by_marker(folder):
        return []
    entries = _entries(folder)
    found = [Path(one) for one in entries if one.is_dir() and is_image_folder(one)]
    found += [Path(one) for one in entries if _has_other_suffix(one.name) and one.is_file()]
    scans = list(dicom_files(folder))
    with suppress(ImportError):
        scans = DICOM.module.whole_images(scans) if scans else []
    return sorted(found + scans)


def image_files(path: FilePath) -> list[Path]:
    """The files that an image is read from: itself, a header and its data, or those in its folder."""
    path = Path(path)
    if path.is_dir():
        entry = format_of_folder(path)
        if entry.folder_markers:
            return sorted(file for file in path.rglob("*") if file.is_file())
        try:
            return list(entry.module.folder_files(path))
        except ImportError:  # Reading it says what to install.
            return list(dicom_files(path, deep=True))
    if not path.is_file():
        return []
    entry_of_name = _format_by_suffix(path)
    if entry_of_name and entry_of_name.extra:
        with suppress(ImportError, InputError, OSError):  # Reading it reports those.
            if hasattr(entry_of_name.module, "data_files"):
                return [path, *entry_of_name.module.data_files(path)]
    return [path]


def image_format(path: FilePath) -> str:
    """The name of a file's format, such as "DICOM", by its content. It is "" if that is no image."""
    with suppress(OSError, InputError):
        if Path(path).is_file():
            with Path(path).open("rb") as file:
                return format_of_content(file.read(SIGNATURE_BYTES)).name
    return ""


def enclosing_series(path: FilePath) -> tuple[Path, str | None] | None:
    """For a DICOM file that is one slice of many: its folder, and the `series` that this needs, if any."""
    path = Path(path).absolute()
    with suppress(ImportError):
        if image_format(path) == DICOM.name:
            found: tuple[Path, str | None] | None = DICOM.module.enclosing_series(path)
            return found
    return None


def may_be_stack(path: FilePath) -> bool:
    """Whether an image could be more than one picture, as far as that shows without decoding it."""
    entry = _format_by_suffix(path)
    name = entry.name if entry else image_format(path)
    return Path(path).is_dir() or name not in ("", *_FLAT_FORMATS)


def format_of_folder(folder: Path) -> Format:
    if entry := _format_by_marker(folder):
        return entry
    if next(dicom_files(folder), None) is None and SLICES.module.folder_files(folder):
        return SLICES
    return SLICES if next(dicom_files(folder, deep=True), None) is None else DICOM


def first_dicom_file(image: Path) -> Path | None:
    """None if the image is of another format."""
    if _has_other_suffix(image.name):
        return None
    if image.is_dir():
        return None if _format_by_marker(image) else next(dicom_files(image, deep=True), None)
    return image if image_format(image) == DICOM.name else None


def dicom_files(folder: Path, *, deep: bool = False, _depth: int = 0) -> Iterator[Path]:
    """Told by their content, since most have no suffix. `deep` takes in the subfolders."""
    for entry in _entries(folder):
        if entry.is_dir():
            if deep and _depth < _DICOM_DEPTH:
                yield from dicom_files(Path(entry), deep=True, _depth=_depth + 1)
        elif not (_has_other_suffix(entry.name) or _NEVER_DICOM.search(entry.name)):
            # A damaged slice must be reported, and not passed over.
            is_named = entry.name.lower().endswith(DICOM.suffixes)
            yield from [Path(entry)] if is_named or image_format(entry) == DICOM.name else []


def _entries(folder: Path) -> list[os.DirEntry[str]]:
    with suppress(OSError), os.scandir(folder) as entries:
        return sorted((entry for entry in entries if entry.name[0] != "."), key=lambda entry: entry.name)
    return []


def _has_other_suffix(name: str) -> bool:
    return name.lower().endswith(_OTHER_SUFFIXES)


def _format_by_marker(folder: Path) -> Format | None:
    return next((one for one in FORMATS for name in one.folder_markers if (folder / name).is_file()), None)


def _format_by_suffix(path: FilePath) -> Format | None:
    suffix = image_suffix(path)
    return next((entry for entry in FORMATS if suffix in entry.suffixes), None)

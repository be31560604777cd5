"""The image formats. To add one, write a module in `formats/` and give it a line in `FORMATS`.

The module is imported on first use, and has these functions:

- `read(file, request) -> Decoded`. If `request.lazy`, the pixels may be anything with `shape`, `dtype` and
  slicing. `file` is closed afterwards, so such a reader opens `request.path` itself.
- `read_folder(request) -> Decoded`, if it has a `folder_glob`.
- `write(file, image, suffix, kind)`, if it has `written` suffixes, and `what_is_lost(image, suffix)`, unless
  it can hold every image.
"""

import importlib
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from gpucore.io._open import FilePath
from gpucore.runtime import InputError

SIGNATURE_BYTES = 348  # NIfTI-1 has its signature last


@dataclass(frozen=True)
class Format:
    """`signature` is a regular expression for a file's start. A folder with a match for `folder_glob` is
    one image."""

    name: str
    module_name: str
    signature: bytes
    suffixes: tuple[str, ...]
    written: tuple[str, ...] = ()
    folder_glob: str = ""

    @property
    def module(self) -> Any:
        return importlib.import_module(self.module_name, "gpucore.io.images.formats")


_TIFF_SUFFIXES, _NIFTI_SUFFIXES = (".tif", ".tiff"), (".nii", ".nii.gz")
# The first signature that matches wins.
FORMATS = [
    Format("PNG", "._png", rb".PNG", (".png",), (".png",)),
    Format("JPEG", "._jpeg", rb"\xff\xd8\xff", (".jpg", ".jpeg", ".jpe", ".jfif"), (".jpg", ".jpeg")),
    Format(
        "TIFF", "._tiff", rb"II[*+]\0|MM\0[*+]", _TIFF_SUFFIXES, (*_TIFF_SUFFIXES, ".ome.tif", ".ome.tiff")
    ),
    Format("WebP", "._pillow", rb"RIFF....WEBP", (".webp",), (".webp",)),
    Format("AVIF", "._pillow", rb"....ftyp(....){0,8}avi[fs]", (".avif",)),
    Format("HEIC", "._heif", rb"....ftyp(he[iv][cxms]|m[is]f1)", (".heic", ".heif", ".hif")),
    Format("BMP", "._pillow", rb"BM", (".bmp",), (".bmp",)),
    Format("GIF", "._pillow", rb"GIF8[79]a", (".gif",)),
    Format("JPEG 2000", "._pillow", rb"\xff\x4f\xff\x51|....jP  ", (".jp2", ".j2k")),
    Format("Netpbm", "._netpbm", rb"P[1-6f]\s", (".pbm", ".pgm", ".ppm", ".pnm", ".pfm")),
    Format("NumPy", "._npy", rb"\x93NUMPY", (".npy",), (".npy",)),
    Format("NIfTI", "._nifti", rb"\x1f\x8b|.{344}n[+i]1\0|....n[+i]2\0", _NIFTI_SUFFIXES, _NIFTI_SUFFIXES),
]
IMAGE_SUFFIXES = tuple(suffix for entry in FORMATS for suffix in entry.suffixes)

_REFUSALS = {
    rb"\Z": "the file is empty.",
    rb"NRRD|.{128}DICM": "DICOM and NRRD cannot be read. Convert it to NIfTI, as dcm2niix and 3D Slicer do.",
    rb"....ftyp": "videos and camera raw files cannot be read. Export a picture as JPEG, PNG or TIFF.",
    rb"PK\x03\x04": "it is an archive, as .zip and .npz files are. Save the image in it by itself.",
}


def image_suffix(path: FilePath) -> str:
    """Which of `IMAGE_SUFFIXES` a name ends in, or "" for none.

    >>> image_suffix("head.NII.gz"), image_suffix("notes.txt")
    ('.nii.gz', '')
    """
    name = Path(path).name.lower()
    return next((suffix for entry in FORMATS for suffix in entry.suffixes if name.endswith(suffix)), "")


def format_of_content(start: bytes) -> Format:
    for entry in FORMATS:
        if re.match(entry.signature, start, re.DOTALL):
            return entry
    for signature, refusal in _REFUSALS.items():
        if re.match(signature, start, re.DOTALL):
            raise InputError(refusal)
    raise InputError(f"this is not an image in a known format: {', '.join(entry.name for entry in FORMATS)}.")


def format_of_folder(path: Path) -> Format | None:
    return next((entry for entry in FORMATS if entry.folder_glob and any(path.glob(entry.folder_glob))), None)


def writers() -> dict[str, Format]:
    """By suffix."""
    return {suffix: entry for entry in FORMATS for suffix in entry.written}

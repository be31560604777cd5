"""The image formats. To add one, write a module in `formats/` and give it a line in `FORMATS`.

The module is imported on first use, and has these functions:

- `read(file, request) -> Decoded`. If `request.lazy`, the pixels may be anything with `shape`, `dtype` and
  slicing. `file` is closed afterwards, so such a reader opens `request.path` itself.
- `read_folder(request) -> Decoded`, if it can be a folder.
- `data_files(path) -> list[Path]`, if a file may be a header whose pixels are in other files.
- `write(file, image, suffix, kind)`, if it has `written` suffixes, and `what_is_lost(image, suffix)`, unless
  it can hold every image. A format that is a folder has `write_folder(path, image, kind)`, atomic itself.
"""

import importlib
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from gpucore.io._open import FilePath
from gpucore.runtime import InputError

SIGNATURE_BYTES = 348  # NIfTI-1 has its signature last


@dataclass(frozen=True)
class Format:
    """`signature` is a regular expression for a file's start. A folder with one of `folder_markers` is
    one image. `extra` installs the packages that it needs, if Kerf does not always have them."""

    name: str
    module_name: str
    signature: bytes
    suffixes: tuple[str, ...]
    written: tuple[str, ...] = ()
    folder_markers: tuple[str, ...] = ()
    extra: str = ""

    @property
    def module(self) -> Any:
        return importlib.import_module(self.module_name, "gpucore.io.images.formats")

    @contextmanager
    def needing_extra(self) -> Iterator[None]:
        """Says how to install a package that the block fails to import."""
        try:
            yield
        except ImportError as error:
            if not self.extra:
                raise
            raise InputError(
                f"{self.name} needs the package {error.name}. "
                f'Install Kerf with the extra {self.extra}. In a clone: pip install ".[{self.extra}]"'
            ) from error


_TIFF_SUFFIXES, _NIFTI_SUFFIXES = (".tif", ".tiff"), (".nii", ".nii.gz")
_NRRD_SUFFIXES, _ZARR_SUFFIXES = (".seg.nrrd", ".nrrd"), (".ome.zarr", ".zarr")
_ZARR_MARKERS = ("zarr.json", ".zgroup", ".zarray", ".zattrs")
_NO_FILE = rb"(?!)"  # the signature of a format that is a folder
# Its first 128 bytes are free, and often look like TIFF. Old files start with a tag of group 2 or 8 instead.
_DICOM_SIGNATURE = rb".{128}DICM|[\x02\x08]\0[\0-\x18]\0(..\0\0|UL|CS|UI|OB)|\0\x08\0[\0-\x18](UL|CS|UI)"
_METAIMAGE_SIGNATURE = rb"(\xef\xbb\xbf)?\s*(ObjectType|NDims|Comment)\s*="
DICOM = Format("DICOM", ".medical._dicom", _DICOM_SIGNATURE, (".dcm", ".dicom", ".ima"), extra="science")
NRRD = Format("NRRD", ".medical._nrrd", rb"NRRD", (*_NRRD_SUFFIXES, ".nhdr"), _NRRD_SUFFIXES, extra="science")
SLICES = Format("A folder of slices", "._slices", _NO_FILE, ())
# The first signature that matches wins.
FORMATS = [
    Format("PNG", "._png", rb".PNG", (".png",), (".png",)),
    Format("JPEG", "._jpeg", rb"\xff\xd8\xff", (".jpg", ".jpeg", ".jpe", ".jfif"), (".jpg", ".jpeg")),
    DICOM,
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
    NRRD,
    Format("MetaImage", ".medical._metaimage", _METAIMAGE_SIGNATURE, (".mha", ".mhd"), extra="science"),
    Format("OME-Zarr", "._zarr", _NO_FILE, _ZARR_SUFFIXES, _ZARR_SUFFIXES, _ZARR_MARKERS, "science"),
    Format("HDF5", "._hdf5", rb"\x89HDF\r\n", (".h5", ".hdf5", ".hdf"), extra="science"),
]
IMAGE_SUFFIXES = tuple(suffix for entry in FORMATS for suffix in entry.suffixes)

_REFUSALS = {
    rb"\Z": "the file is empty.",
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


def writers() -> dict[str, Format]:
    """By suffix."""
    return {suffix: entry for entry in FORMATS for suffix in entry.written}

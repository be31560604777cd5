"""The image that a document is about, and the file that it was opened from."""

import hashlib
import re
import tempfile
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path, PurePath
from typing import NamedTuple

import numpy as np

import gpucore
from kerf.document import _voxels as voxels
from kerf.pipeline import one_volume

PROJECT_SUFFIX = ".kerf"
TIME_ENDING = re.compile(r"(_series-[\w.-]+?)?(_t[0-9]+)?$")  # Matches `Source.time_ending`.

_HELD_AS_VOXELS = ("DICOM", "NRRD", "MetaImage", "HDF5")  # and any folder
_TIFF_SIGNATURES = b"II", b"MM"
_PATIENT_WORDS = b"Patient", b"patient", b"PATIENT", b"0010|0010", b"0010,0010"
_PATIENT_DETAILS = {
    "name": "the name {name}, which has the patient's name or number in it",
    "pixels": "any text about the patient that is burned into the picture",
}


def is_project(path: Path) -> bool:
    return path.suffix.lower() == PROJECT_SUFFIX


def suffix_of(path: PurePath) -> str:
    """In lower case, and whole: ".nii.gz". The last number of a DICOM name such as 1.2.840.17 is none."""
    return gpucore.io.image_suffix(path) or ("" if path.suffix[1:].isdecimal() else path.suffix.lower())


def stem_of(path: PurePath) -> str:
    return path.name[: len(path.name) - len(suffix_of(path))]


class ReadOptions(NamedTuple):
    """How to read a file: `axes` and `series` as `read_image` takes them, and which volume in time."""

    axes: str | None = None
    time: int = 0
    series: str | None = None


AS_STORED = ReadOptions()


class Origin(NamedTuple):
    """The file of an image or a project, with its SHA-256 when it was last opened or saved."""

    path: Path
    digest: str

    @classmethod
    def of(cls, path: Path, content: bytes) -> "Origin":
        return cls(path.absolute(), hashlib.sha256(content).hexdigest())


@dataclass(frozen=True, eq=False)
class Source:
    """A picture or a volume, which a project holds so that it needs no other file.

    `content` is its file's bytes. For an image that `is_voxels`, it is a short text that changes with it.
    """

    name: str
    content: bytes
    image: gpucore.io.Image
    options: ReadOptions = AS_STORED
    is_voxels: bool = False
    file_size: int | None = None

    @classmethod
    def read(cls, path: Path, content: bytes, options: ReadOptions = AS_STORED) -> "Source":
        """`content` is what `read_file` gives."""
        image = _read_image(path, path.name, options)
        if _is_held_as_voxels(path) or options.series is not None:
            return cls._of_voxels(path.name, image, options, path.stat().st_size if path.is_file() else None)
        return cls(path.name, content, image, options)

    @classmethod
    def _of_voxels(
        cls, name: str, image: gpucore.io.Image, options: ReadOptions, file_size: int | None
    ) -> "Source":
        source = cls(name, b"", image, options)
        content = voxels.facts_of(image, file_size) + source.fingerprint.encode()
        return cls(name, content, image, options, True, file_size)

    @classmethod
    def decode(cls, name: str, content: bytes, options: ReadOptions = AS_STORED) -> "Source":
        """`content` is what `embedded` gave."""
        if voxels.is_packed(content):
            image, file_size = voxels.unpack(content)
            return cls._of_voxels(name, image, options, file_size)
        with tempfile.TemporaryDirectory() as folder:
            copy = Path(folder, "image" + suffix_of(PurePath(name)))
            copy.write_bytes(content)
            if _is_held_as_voxels(copy):  # Such a file can name others, anywhere on this computer.
                raise gpucore.InputError(f"{name} is not stored as a project stores it.")
            try:
                return cls(name, content, _read_image(copy, name, options), options)
            except gpucore.InputError as error:
                error.args = (str(error).replace(str(copy), name),)
                raise

    def embedded(self) -> tuple[str, bytes]:
        """The suffix and the bytes of the image in a project."""
        if self.is_voxels or self.image.series is not None or self._may_name_patient():
            return voxels.SUFFIX, voxels.pack(
                self.image, self.file_size if self.is_voxels else len(self.content)
            )
        return suffix_of(PurePath(self.name)), self.content

    def _may_name_patient(self) -> bool:
        """Programs that convert scans copy DICOM's fields into any text that the new format has room for."""
        is_scientific = self.image.nifti_header is not None or self.content.startswith(_TIFF_SIGNATURES)
        return is_scientific or any(word in self.content for word in _PATIENT_WORDS)

    @property
    def patient_warning(self) -> str | None:
        """What a project would tell of the patient, for the user to hear before it is saved."""
        held = [text for place, text in _PATIENT_DETAILS.items() if place in self.image.patient_details]
        if not held:
            return None
        told = " and ".join(held).format(name=self.name)
        return f"A project holds no DICOM header, but this one would hold {told}."

    @property
    def volume_count(self) -> int:
        """Above 1 where the file is a series of volumes in time."""
        return self.image.time_point[1] if self.image.time_point else 1

    @property
    def stem(self) -> str:
        """What its project and its exports are named after."""
        return stem_of(PurePath(self.name)) + self.time_ending

    @property
    def time_ending(self) -> str:
        """Keeps the files of one series or time point from replacing those of another."""
        series = self.options.series
        ending = "" if series is None else "_series-" + re.sub(r"[^\w.]+", "-", series)
        return ending + (f"_t{self.options.time}" if self.volume_count > 1 else "")

    @cached_property
    def fingerprint(self) -> str:
        """A hash of the pixels. It stays the same when the file is tagged, or converted without loss."""
        image = self.image
        digest = hashlib.sha256(f"{image.axes.rstrip('C')} {image.shape} {self.options.time}".encode())
        digest.update(np.ascontiguousarray(image.colors, image.colors.dtype.newbyteorder("<")).data)
        return digest.hexdigest()

    def is_in(self, path: Path) -> bool:
        """Whether the file at `path` has this image's very bytes, or for one that `is_voxels`, its pixels."""
        with suppress(OSError, gpucore.InputError):
            if self.is_voxels:
                is_alike = path.is_file() and path.stat().st_size == self.file_size
                return is_alike and Source.read(path, b"", self.options).fingerprint == self.fingerprint
            return path.stat().st_size == len(self.content) and path.read_bytes() == self.content
        return False

    def read_like(self, path: Path) -> "Source | None":
        """Another file read in the same way as this one, or None if it cannot be."""
        with suppress(gpucore.InputError):
            return self if self.is_in(path) else Source.read(path, read_file(path), self.options)
        return None


def _read_image(path: Path, name: str, options: ReadOptions) -> gpucore.io.Image:
    image = gpucore.read_image(path, axes=options.axes, series=options.series)
    # A film of flat pictures is cut as one volume, so only a series of volumes has time points.
    if options.time and len(image.shape) <= 3:
        raise gpucore.InputError(f"{name} is no series of volumes, and has no time point {options.time}.")
    return one_volume(image, name, options.time or None)


def _is_held_as_voxels(path: Path) -> bool:
    return path.is_dir() or gpucore.io.image_format(path) in _HELD_AS_VOXELS


def read_file(path: Path) -> bytes:
    """Empty for an image that a project holds as voxels, whose file may be huge, or a folder."""
    try:
        return b"" if _is_held_as_voxels(path) else path.read_bytes()
    except FileNotFoundError:
        raise gpucore.InputError(f"{path}: there is no such file.") from None
    except OSError as error:
        raise gpucore.InputError(f"{path}: it cannot be opened ({error.strerror}).") from None

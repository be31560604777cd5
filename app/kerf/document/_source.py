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
from kerf.pipeline import one_volume

PROJECT_SUFFIX = ".kerf"
TIME_ENDING = re.compile(r"_t[0-9]+$")  # Matches `Source.time_ending`.


def is_project(path: Path) -> bool:
    return path.suffix.lower() == PROJECT_SUFFIX


def suffix_of(path: PurePath) -> str:
    """In lower case, and whole: ".nii.gz"."""
    return gpucore.io.image_suffix(path) or path.suffix.lower()


def stem_of(path: PurePath) -> str:
    return path.name[: len(path.name) - len(suffix_of(path))]


class ReadOptions(NamedTuple):
    """How to read a file: its `axes`, as `read_image` takes them, and which of a series of volumes."""

    axes: str | None = None
    time: int = 0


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
    """A picture or a volume, and its file's bytes, which a project holds so that it needs no other file."""

    name: str
    content: bytes
    image: gpucore.io.Image
    options: ReadOptions = AS_STORED

    @classmethod
    def read(cls, path: Path, content: bytes, options: ReadOptions = AS_STORED) -> "Source":
        """`content` is the file's bytes."""
        return cls(path.name, content, _read_image(path, path.name, options), options)

    @classmethod
    def decode(cls, name: str, content: bytes, options: ReadOptions = AS_STORED) -> "Source":
        with tempfile.TemporaryDirectory() as folder:
            copy = Path(folder, "image" + suffix_of(PurePath(name)))
            copy.write_bytes(content)
            try:
                return cls(name, content, _read_image(copy, name, options), options)
            except gpucore.InputError as error:
                error.args = (str(error).replace(str(copy), name),)
                raise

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
        """Keeps the files of one volume of a series from replacing those of another."""
        return f"_t{self.options.time}" if self.volume_count > 1 else ""

    @cached_property
    def fingerprint(self) -> str:
        """A hash of the pixels. It stays the same when the file is tagged, or converted without loss."""
        image = self.image
        digest = hashlib.sha256(f"{image.axes.rstrip('C')} {image.shape} {self.options.time}".encode())
        digest.update(np.ascontiguousarray(image.colors, image.colors.dtype.newbyteorder("<")).data)
        return digest.hexdigest()

    def is_in(self, path: Path) -> bool:
        """Whether the file at `path` has this image's very bytes."""
        with suppress(OSError):
            return path.stat().st_size == len(self.content) and path.read_bytes() == self.content
        return False

    def read_like(self, path: Path) -> "Source | None":
        """Another file read in the same way as this one, or None if it cannot be."""
        with suppress(gpucore.InputError):
            return self if self.is_in(path) else Source.read(path, read_file(path), self.options)
        return None


def _read_image(path: Path, name: str, options: ReadOptions) -> gpucore.io.Image:
    image = gpucore.read_image(path, axes=options.axes)
    # A film of flat pictures is cut as one volume, so only a series of volumes has time points.
    if options.time and len(image.shape) <= 3:
        raise gpucore.InputError(f"{name} is no series of volumes, and has no time point {options.time}.")
    return one_volume(image, name, options.time or None)


def read_file(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except FileNotFoundError:
        raise gpucore.InputError(f"{path}: there is no such file.") from None
    except OSError as error:
        raise gpucore.InputError(f"{path}: it cannot be opened ({error.strerror}).") from None

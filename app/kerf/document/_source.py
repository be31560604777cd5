"""The image that a document is about, and the file that it was opened from."""

import hashlib
import re
import tempfile
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path, PurePath
from typing import NamedTuple

import gpucore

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


@dataclass(frozen=True)
class Origin:
    """A file, an image or a project, as it was when last opened or saved. See `Source.reading`."""

    path: Path
    digest: str
    reading: str = ""

    @classmethod
    def of(cls, path: Path, content: bytes, reading: str = "") -> "Origin":
        return cls(path.absolute(), hashlib.sha256(content).hexdigest(), reading)

    @property
    def key(self) -> str:
        """CONTENT-PLACE. Copies of a file, under any name and in any folder, differ in PLACE only."""
        parts = f"{self.digest} {self.reading}", ascii(str(self.path.resolve().parent / self.path.name))
        return "-".join(hashlib.sha256(part.encode()).hexdigest()[:24] for part in parts)


@dataclass(frozen=True, eq=False)
class Source:
    """A picture or a volume, and its file's bytes, which a project holds so that it needs nothing beside it.

    `volume_count` is above 1 where the file is a series of volumes in time.
    """

    name: str
    content: bytes
    image: gpucore.io.Image
    layout: ReadOptions = AS_STORED
    volume_count: int = 1

    @classmethod
    def read(cls, path: Path, content: bytes, layout: ReadOptions = AS_STORED) -> "Source":
        return cls._chosen(path.name, content, gpucore.read_image(path, axes=layout.axes), layout)

    @classmethod
    def decode(cls, name: str, content: bytes, layout: ReadOptions = AS_STORED) -> "Source":
        with tempfile.TemporaryDirectory() as folder:
            copy = Path(folder, "image")
            copy.write_bytes(content)
            try:
                image = gpucore.read_image(copy, axes=layout.axes)
            except gpucore.InputError as error:
                raise gpucore.InputError(str(error).replace(str(copy), name)) from None
        return cls._chosen(name, content, image, layout)

    @classmethod
    def _chosen(cls, name: str, content: bytes, image: gpucore.io.Image, layout: ReadOptions) -> "Source":
        count = image.shape[0] if image.axes.startswith("TZ") else 1
        if not 0 <= layout.time < count:
            raise gpucore.InputError(f"{name} has no time point {layout.time}. Its last is {count - 1}.")
        if count > 1:
            image = image.at_time(layout.time)
        if len(image.shape) > 3:
            raise gpucore.InputError(
                f"{name} has the axes {image.axes}, and the window shows a picture or a volume. "
                "Save one of its volumes as a file of its own."
            )
        return cls(name, content, image, layout, count)

    @property
    def stem(self) -> str:
        """What its project and its exports are named after."""
        return stem_of(PurePath(self.name)) + self.time_ending

    @property
    def time_ending(self) -> str:
        """Keeps the files of one volume of a series from replacing those of another."""
        return f"_t{self.layout.time}" if self.volume_count > 1 else ""

    @property
    def reading(self) -> str:
        """What its layout made of the file. Naming the axes that a file has anyway changes nothing."""
        image = self.image
        return f"{image.stored_axes} {image.axes} {image.shape} {self.layout.time}"

    def is_in(self, path: Path) -> bool:
        """Whether `path` is this very image's file."""
        with suppress(OSError):
            return path.stat().st_size == len(self.content) and path.read_bytes() == self.content
        return False


def read_file(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except FileNotFoundError:
        raise gpucore.InputError(f"{path}: there is no such file.") from None
    except OSError as error:
        raise gpucore.InputError(f"{path}: it cannot be opened ({error.strerror}).") from None

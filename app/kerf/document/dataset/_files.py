"""A data set's annotation files, whatever their format, and how one is replaced."""

import os
import shutil
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from threading import Lock
from typing import IO

import gpucore
from gpucore.io.annotations.editing import CocoFile, Frame, ImageAnnotations, Revision, stamp_of
from kerf.document.dataset._changes import Storage
from kerf.pipeline import BatchImage, relative_path

FIRST_VERSIONS = ".kerf-originals"
_ABANDONED_SECONDS = 600  # No save leaves its draft alone for so long.

Revisions = Mapping[str, tuple[ImageAnnotations, Revision]]


class ChangedMeanwhileError(gpucore.InputError):
    def __init__(self, path: Path) -> None:
        super().__init__(f"Another program keeps changing {path}. Save again when it has finished.")


class AnnotationFiles(ABC):
    """Images are known by their `names`, which are the same wherever the data set is moved.

    Attributes:
        path: What opens this data set again.
        root: The folder that holds all its annotation files.
        key: Tells it from other data sets in that folder.
        title: The name of its format, or None if it has no annotations yet.
        classes: Those that the files give a number.
        class_names: Others that they were seen to use.
        results: By name, if a batch made it.
    """

    def __init__(self, path: Path, root: Path, key: str, title: str | None, names: list[str]) -> None:
        self.path, self.root, self.key, self.title, self.names = path, root, key, title, names
        self.classes: Mapping[int, str] = {}
        self.class_names: Sequence[str] = ()
        self.notes: list[str] = []
        self.results: Mapping[str, BatchImage] = {}

    @property
    def holds_masks(self) -> bool:
        return True

    @abstractmethod
    def image_path(self, name: str) -> Path: ...

    @abstractmethod
    def annotations(self, name: str, frame: Frame) -> ImageAnnotations:
        """As they are on the disk now."""

    @abstractmethod
    def write(self, revisions: Revisions, numbers: Mapping[str, int]) -> None:
        """For one of `groups`. If a file is no longer as it was read, that is a `ChangedMeanwhileError`."""

    def groups(self, names: list[str]) -> list[list[str]]:
        """Those that share a file."""
        return [[name] for name in names]

    def has_file(self, name: str) -> bool:
        """Whether a file says what is in the image, even if that is nothing."""
        return True

    def lacks_file(self, name: str) -> bool:
        """Whether there is room for an annotation file. It reads none, so it can be asked of every image."""
        return False

    def is_own(self, name: str, path: Path) -> bool:
        """Whether `path` is the image's own annotation file."""
        return False

    def size(self, name: str) -> tuple[int, int] | None:
        """The image's width and height, if they are known without reading it."""
        return None

    def storage(self, name: str) -> Storage:
        return "outlines"

    def coco(self) -> CocoFile | None:
        return None

    def prepare(self, class_names: Iterable[str]) -> None:  # noqa: B027 (most formats have no list)
        """Before a save that may use these classes, which are in the order of their numbers."""

    def replace(
        self, writers: Mapping[Path, Callable[[IO[bytes]], object]], read: Iterable[ImageAnnotations]
    ) -> None:
        """All are on the disk before the first takes its place, so they change nearly at once."""
        with ExitStack() as drafts:
            for path, write in reversed(list(writers.items())):
                self._keep_first_version(path)
                write(file := drafts.enter_context(gpucore.io.atomic_write(path)))
                file.flush()
                os.fsync(file.fileno())
            for one in read:
                if stamp_of(one.path) != one.stamp:
                    raise ChangedMeanwhileError(one.path)

    def _keep_first_version(self, path: Path) -> None:
        parts = (part.replace("..", "_").strip(":") for part in relative_path(self.root, path).split("/"))
        copy = self.root.joinpath(FIRST_VERSIONS, *parts)
        if path.is_file() and not copy.exists():
            with path.open("rb") as original, gpucore.io.atomic_write(copy) as file:
                shutil.copyfileobj(original, file)


class CocoFiles(AnnotationFiles):
    def __init__(self, path: Path, encoding: str | None) -> None:
        self._file, self._encoding, self._lock = CocoFile(path, encoding), encoding, Lock()
        self._first, self._is_writing = self._file, False
        super().__init__(path, path.parent, path.name, "COCO", self._file.names)
        self.classes = self._file.classes

    def coco(self) -> CocoFile:
        """Read again if another program has changed it."""
        with self._lock:
            if not self._is_writing and stamp_of(self._file.path) != self._file.stamp:
                self._file = self._first = CocoFile(self._file.path, self._encoding)
            return self._file

    def image_path(self, name: str) -> Path:
        try:
            return self._first.image_path(name)
        except gpucore.InputError:  # Loading it says that it is no longer listed.
            return self._first.folder / name

    def size(self, name: str) -> tuple[int, int] | None:
        return self._file.size(name)

    def annotations(self, name: str, frame: Frame) -> ImageAnnotations:
        return self.coco().annotations(name, frame)

    def groups(self, names: list[str]) -> list[list[str]]:
        return [names] if names else []

    def prepare(self, class_names: Iterable[str]) -> None:
        self.coco()

    def write(self, revisions: Revisions, numbers: Mapping[str, int]) -> None:
        if not any(revision.replaced or revision.added for _, revision in revisions.values()):
            return
        read = [before for before, _ in revisions.values()]
        with self._lock:
            if any(one.stamp != self._file.stamp for one in read):
                raise ChangedMeanwhileError(self._file.path)
            self._is_writing = True
        try:
            revised = self._file.revised(revisions, numbers)
            self.replace({revised.path: revised.write}, read[:1])
            revised.stamp = revised.written
            self._file, self.classes = revised, revised.classes
        finally:
            self._is_writing = False


def remove_abandoned_drafts(folder: Path) -> None:
    """A save that was killed leaves its hidden draft, which may be large."""
    for draft in folder.glob(f".{'[0-9a-f]' * 16}.partial"):
        with suppress(OSError):
            if time.time() - draft.stat().st_mtime > _ABANDONED_SECONDS:
                draft.unlink()

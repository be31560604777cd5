"""The files in the autosave folder, which all windows share. See docs/project-format.md."""

import hashlib
import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from filelock import FileLock, Timeout

import gpucore
from kerf.document import Document, Origin

DRAFT, OWNER, PROJECT, OPTIONS, UNREADABLE = ".draft", ".owner", ".project", ".layout", ".unreadable"


class Key(NamedTuple):
    """Names an autosave: hashes of the image's pixels, of the opened file's bytes, and of that file's path.

    The names of version 1 have no `pixels`.
    """

    pixels: str
    content: str
    place: str

    @classmethod
    def of(cls, document: Document) -> "Key":
        image, source, (path, digest) = document.source.image, document.source, document.origin
        # Each way of reading a file has its own work. Naming the axes that it has anyway changes nothing.
        reading = f"{image.stored_axes} {image.axes} {image.shape} {source.options.time}"
        content = f"{digest} {'' if document.project_path else reading}"
        return cls(source.fingerprint[:24], _short_hash(content), place_of(path))

    def is_of_same_image(self, other: "Key") -> bool:
        return self.pixels == other.pixels or self.content == other.content


class AutosaveFolder:
    """One window's access to the folder."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._window = os.urandom(8).hex()
        self._presence = self._presence_of(self._window)

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Keeps other windows out. If the folder is unusable, projects must still open and save."""
        with ExitStack() as stack:
            with suppress(OSError):
                stack.enter_context(FileLock(self.path / "folder.lock"))
            yield

    def file(self, key: Key, suffix: str) -> Path:
        return self.path / ("-".join(filter(None, key)) + suffix)

    def keys(self, suffix: str) -> list[Key]:
        with suppress(OSError):
            stems = (file.stem for file in self.path.glob(f"*{suffix}"))
            return [Key(*("", "", *stem.split("-"))[-3:]) for stem in stems]
        return []

    def newest_first(self, keys: list[Key], suffix: str) -> list[Key]:
        with suppress(OSError):
            return sorted(keys, key=lambda key: -self.file(key, suffix).stat().st_mtime_ns)
        return keys

    def write_note(self, key: Key, suffix: str, path: Path) -> None:
        """A note holds a path, and the id of the window that wrote it."""
        if not self._presence.is_locked:
            self._presence.acquire()
        self.write(self.file(key, suffix), b"\0".join([os.fsencode(path), self._window.encode()]))

    def path_in(self, key: Key, suffix: str) -> Path:
        """What a note names. Where there is no note, this is not a file."""
        return Path(self._read_note(key, suffix)[0])

    def is_from_open_window(self, key: Key) -> bool:
        """Whether another window wrote this autosave, and has not been closed since."""
        window = self._read_note(key, OWNER)[1]
        presence = self._presence_of(window if window.isalnum() else "none")
        if window == self._window or not Path(presence.lock_file).exists():
            return False
        try:
            with presence.acquire(blocking=False):
                return False
        except OSError as error:
            return isinstance(error, Timeout)

    def remove(self, key: Key) -> None:
        for suffix in (OWNER, DRAFT):
            self.file(key, suffix).unlink(missing_ok=True)

    def write(self, path: Path, content: bytes) -> None:
        with gpucore.io.atomic_write(path) as file:
            file.write(content)

    def close(self) -> None:
        self._presence.release()
        with suppress(OSError):
            Path(self._presence.lock_file).unlink()

    def _presence_of(self, window: str) -> FileLock:
        """A window holds this until it closes. The system releases it after a crash."""
        return FileLock(self.path / f"{window}.lock", thread_local=False)

    def _read_note(self, key: Key, suffix: str) -> tuple[str, str]:
        with suppress(OSError):
            path, _, window = os.fsdecode(self.file(key, suffix).read_bytes()).partition("\0")
            return path, window
        return "", ""


def place_of(path: Path) -> str:
    return _short_hash(ascii(str(path.resolve().parent / path.name)))


def digest_of(file: Path) -> str | None:
    with suppress(OSError):
        return Origin.of(file, file.read_bytes()).digest
    return None


def _short_hash(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:24]

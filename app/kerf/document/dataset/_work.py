"""The folder that keeps the work on a data set. docs/project-format.md has its format."""

import hashlib
import io
import json
import os
import shutil
import unicodedata
import zipfile
import zlib
from contextlib import suppress
from enum import StrEnum
from itertools import count
from pathlib import Path
from threading import RLock
from typing import Annotated, Any

import msgspec

import gpucore
from kerf import DISTRIBUTION
from kerf.document.dataset._changes import Change

IN_FOLDER = ".kerf-work"
FORMAT, VERSION = "kerf-data-set", 1

_SETTINGS, _STATES, _CHANGES = "data-set.json", "states.jsonl", "changes.json"
_UNSAVED, _SAVED = "unsaved", "saved"
_DAMAGE = zipfile.BadZipFile, zlib.error, EOFError, KeyError, ValueError, TypeError, RecursionError


class State(StrEnum):
    UNTOUCHED = "untouched"
    STARTED = "started"
    DONE = "done"
    EMPTY = "nothing here"

    @property
    def is_finished(self) -> bool:
        return self in (State.DONE, State.EMPTY)


class ObjectClass(msgspec.Struct, frozen=True):
    """`color` is "#rrggbb"."""

    number: int
    name: str
    color: Annotated[str, msgspec.Meta(pattern=r"^#[0-9a-fA-F]{6}\Z")]
    hotkey: str | None = None


class Settings(msgspec.Struct, frozen=True):
    """`annotations` names the format of a folder's annotation files."""

    classes: tuple[ObjectClass, ...] = ()
    last_class: str | None = None
    annotations: str | None = None


class Work(msgspec.Struct, frozen=True):
    """The work on one image, besides its project. `writer` tells one window's work from another's."""

    image: str
    shape: tuple[int, ...]
    changes: dict[str, Change]
    writer: str
    is_solved: bool = True

    @property
    def is_unsaved(self) -> bool:
        return not self.is_solved or any(change.is_unsaved for change in self.changes.values())


def work_folder_of(root: Path, key: str, home: Path | None) -> Path | None:
    """The one in the data set's folder, if that is there. `key` tells apart the data sets in one folder."""
    if home is None:
        return None
    private = home / "data-sets" / _code(f"{root.resolve()}/{key}")
    return root / IN_FOLDER / key if is_work_folder(root / IN_FOLDER / key) else private


def is_work_folder(path: Path | None) -> bool:
    return path is not None and os.path.isfile(path / _SETTINGS)  # noqa: PTH113 (it may not be readable)


class WorkFolder:
    """Nothing is written until there is something to keep. Without a `path`, there is no work.

    Attributes:
        lock: Held from reading an image's work to writing it.
        unsaved, saved: The codes of the images that have work.
    """

    def __init__(self, path: Path | None) -> None:
        self.path, self.lock, self._small_files = path, RLock(), RLock()
        self.notes: list[str] = []
        self.settings = self._read_settings()
        self._is_current = False
        self.unsaved, self.saved = self._codes(_UNSAVED), self._codes(_SAVED)

    def has(self, name: str) -> bool:
        return bool(self.unsaved or self.saved) and (_code(name) in self.unsaved or _code(name) in self.saved)

    def unsaved_among(self, names: list[str]) -> set[str]:
        return {name for name in names if _code(name) in self.unsaved} if self.unsaved else set()

    def states(self) -> dict[str, State]:
        """The last line on an image counts. One that a power cut left unfinished is passed over."""
        states = {}
        log = self.path and self.path / _STATES
        for line in log.read_bytes().splitlines() if log and log.is_file() else ():
            with suppress(*_DAMAGE):
                name, state = json.loads(line)
                states[str(name)] = State(state)
        return states

    def add_state(self, name: str, state: State) -> None:
        with self._small_files, (self._begun() / _STATES).open("ab", buffering=0) as file:
            file.write(f"\n{json.dumps([name, state])}".encode())

    def write_settings(self, **changes: Any) -> None:
        with self._small_files:
            self.settings, self._is_current = msgspec.structs.replace(self.settings, **changes), False
            self._begun()

    def assume(self, **changes: Any) -> None:
        """Settings that follow from the annotation files. They are written with the next work."""
        with self._small_files:
            self.settings, self._is_current = msgspec.structs.replace(self.settings, **changes), False

    def file_of(self, name: str) -> Path | None:
        files = [self._file(kind, name) for kind in (_UNSAVED, _SAVED)] if self.path else []
        return next(filter(Path.is_file, files), None)

    def read(self, name: str) -> Work | None:
        if (file := self.file_of(name)) is None:
            return None
        try:
            with zipfile.ZipFile(file) as archive:
                return msgspec.convert(json.loads(archive.read(_CHANGES)), Work)
        except _DAMAGE as error:
            raise gpucore.InputError(f"{file} is damaged ({error}).") from None

    def write(self, work: Work, project: bytes | None = None) -> None:
        """Without a `project`, the image keeps the one that it has."""
        buffer, name = io.BytesIO(project or b""), work.image
        with zipfile.ZipFile(buffer, "a", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
            if project is None:
                with zipfile.ZipFile(self.file_of(name) or self._file(_UNSAVED, name)) as earlier:
                    for member in earlier.infolist():
                        if member.filename != _CHANGES:
                            archive.writestr(member, earlier.read(member), compresslevel=1)
            archive.writestr(_CHANGES, json.dumps(msgspec.to_builtins(work)))
        self._begun()
        kind, other = (_UNSAVED, _SAVED) if work.is_unsaved else (_SAVED, _UNSAVED)
        with gpucore.io.atomic_write(self._file(kind, name)) as file:
            file.write(buffer.getvalue())
        self._file(other, name).unlink(missing_ok=True)
        (self.unsaved if work.is_unsaved else self.saved).add(_code(name))
        (self.saved if work.is_unsaved else self.unsaved).discard(_code(name))

    def set_aside(self, name: str) -> Path | None:
        """Work that cannot be used is never deleted."""
        target = None
        while file := self.file_of(name):
            target = _move_aside(file, file.parents[1])
        self.unsaved.discard(_code(name))
        self.saved.discard(_code(name))
        return target

    def move_to(self, target: Path) -> None:
        with self.lock, self._small_files:
            earlier = self._begun()
            if earlier != target:
                # The settings make it a work folder, so they come last.
                shutil.copytree(earlier, target, ignore=shutil.ignore_patterns(_SETTINGS), dirs_exist_ok=True)
                self._write_settings(target)
                self.path = target
                shutil.rmtree(earlier, ignore_errors=True)

    def _begun(self) -> Path:
        if self.path is None:
            raise gpucore.InputError("This data set was opened only to be read.")
        with self._small_files:
            if not (self._is_current and is_work_folder(self.path)):
                self._write_settings(self.path)
        return self.path

    def _write_settings(self, folder: Path) -> None:
        content = {"format": FORMAT, "version": VERSION, **msgspec.to_builtins(self.settings)}
        with gpucore.io.atomic_write(folder / _SETTINGS) as file:
            file.write(json.dumps(content, indent=1).encode())
        self._is_current = True

    def _read_settings(self) -> Settings:
        if self.path is None or not is_work_folder(self.path):
            return Settings()
        try:
            content = json.loads((self.path / _SETTINGS).read_bytes())
            if content["version"] <= VERSION:
                return msgspec.convert(content, Settings)
        except _DAMAGE as error:
            self.notes.append(
                f"{self.path / _SETTINGS} is damaged ({error}), so the classes have new colours and keys."
            )
            return Settings()
        raise gpucore.InputError(
            f"{self.path} was written by a newer Kerf (data set format {content['version']}; this release "
            f"reads up to {VERSION}). Upgrade Kerf (the package {DISTRIBUTION}) to open it."
        )

    def _codes(self, kind: str) -> set[str]:
        return {file.stem for file in (self.path / kind).glob("*.zip")} if self.path else set()

    def _file(self, kind: str, name: str) -> Path:
        assert self.path is not None
        return self.path / kind / f"{_code(name)}.zip"


def _move_aside(file: Path, folder: Path) -> Path:
    places = (folder / "replaced" / f"{file.stem}-{number}{file.suffix}" for number in count(1))
    target = next(place for place in places if not place.exists())
    target.parent.mkdir(exist_ok=True)
    gpucore.io.replace_file(file, target)
    return target


def _code(name: str) -> str:
    """The same on every system, though macOS stores an accent apart from its letter."""
    return hashlib.sha256(unicodedata.normalize("NFC", name).encode(errors="surrogatepass")).hexdigest()[:24]

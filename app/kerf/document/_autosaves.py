"""Autosaved work, and finding it again when its image or project is next opened."""

import json
import os
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

import gpucore
from kerf.document._document import Document
from kerf.document._project import load_project, read_snapshot, save_project
from kerf.document._source import (
    AS_STORED,
    PROJECT_SUFFIX,
    Origin,
    ReadOptions,
    Source,
    is_project,
    read_file,
)
from kerf.document._state import Snapshot

_DRAFT, _OWNER, _PROJECT, _LAYOUT, _UNREADABLE = ".draft", ".owner", ".project", ".layout", ".unreadable"


class ChangedMeanwhileError(gpucore.InputError):
    """A project was not saved, because its file is no longer what was opened. The work is in `kept`."""

    def __init__(self, path: Path, kept: Path | None) -> None:
        super().__init__(f"Not saved: another program or window has changed {path.name} since it was opened.")
        self.kept = kept


@dataclass(frozen=True)
class Opened:
    """A document, whether autosaved work was laid over it, and why some other work could not be."""

    document: Document
    recovered: bool = False
    problem: str | None = None


class Autosaves:
    """A folder of autosaves, named by `Origin.key`. Autosaving never touches the user's own files."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        # Each draft's digest as this window first read it or last wrote it. Any other is another window's.
        self._seen: dict[Path, str | None] = {}
        # The image that led to each project, so that it leads to the new one after Save As.
        self._image_of: dict[Path, Origin] = {}

    def open(self, path: Path, layout: ReadOptions | None = None) -> Opened:
        """Open an image or a project with the last work done on it. Recovery is a step that can be undone.

        An image is read with `layout`, or else as it was last time. Each layout has its own work.
        """
        if is_project(path) and layout is not None:
            raise gpucore.InputError(f"{path.name} is a project, which knows its axes. Open it without any.")
        document = load_project(path) if is_project(path) else self._open_image(path, layout)
        source, problem = document.source, None
        self._adopt_orphan(document.origin)
        if (project := self._project_of(document)) is not None:
            try:
                saved = load_project(project)
                if (saved.source.content, saved.source.reading) == (source.content, source.reading):
                    self._image_of[saved.origin.path], document = document.origin, saved
            except gpucore.InputError as error:
                problem = str(error)

        self._adopt_orphan(document.origin)
        draft = self._file(document.origin, _DRAFT)
        self._seen.setdefault(draft, _digest(draft))
        if not draft.exists():
            return Opened(document, problem=problem)
        try:
            work = read_snapshot(draft, source.image)
        except gpucore.InputError:
            return Opened(document, problem=self._set_aside(draft))
        if document.holds(work):  # Every change was undone again.
            return Opened(document, problem=problem)
        document.restore(work, "Recovery")
        return Opened(document, recovered=True, problem=problem)

    def write(self, origin: Origin, source: Source, work: Snapshot) -> Path | None:
        """If another window's work is in the way, it is kept as a project, whose path is returned."""
        if not is_project(origin.path) and work.is_blank:
            self._discard(origin)
            return None
        draft = self._file(origin, _DRAFT)
        rescued = self._rescue(draft, source) if self._is_foreign(draft) else None
        self._seen[draft] = save_project(draft, source, work, embed_image=False).digest
        _write_path(self._file(origin, _OWNER), origin.path)
        return rescued

    def save(
        self, path: Path, origin: Origin, source: Source, work: Snapshot, *, force: bool = False
    ) -> Origin:
        """Write the project `path`, which takes over from the draft of `origin`.

        Unless `force`, a project that has changed since `origin` is left alone: `ChangedMeanwhileError`.
        """
        if not force and path == origin.path and _digest(path) not in (None, origin.digest):
            kept = None
            with suppress(OSError):  # The draft is of no help: it is never laid over a changed file.
                kept = self._keep_aside(source, work)
            raise ChangedMeanwhileError(path, kept)
        saved = save_project(path, source, work)
        with suppress(OSError):  # The project is safe, whatever is wrong with the autosave folder.
            if image := self._image_of.get(origin.path) if is_project(origin.path) else origin:
                self._image_of[saved.path] = image
                _write_path(self._file(image, _PROJECT), saved.path)
            self._discard(origin)
            self._discard(saved)
        return saved

    def latest(self) -> Path | None:
        """Of the files that have autosaved work, the one that was worked on last."""
        with suppress(OSError):
            owners = sorted(self.folder.glob(f"*{_OWNER}"), key=lambda file: -file.stat().st_mtime)
            return next(filter(None, map(_read_path, owners)), None)
        return None

    def _open_image(self, path: Path, layout: ReadOptions | None) -> Document:
        content = read_file(path)
        origin = Origin.of(path, content)
        note = self.folder / (origin.digest + _LAYOUT)
        source = Source.read(path, content, layout or _read_layout(note))
        if layout is not None:
            with suppress(OSError), gpucore.io.atomic_write(note) as file:
                file.write(json.dumps(layout._asdict()).encode())
        return Document(source, replace(origin, reading=source.reading))

    def _project_of(self, document: Document) -> Path | None:
        """Where an image was last saved to; or, if it has no draft, the project that lies beside it."""
        origin = document.origin
        if document.project_path or self._file(origin, _DRAFT).exists():
            return None
        beside = origin.path.with_name(document.source.stem + PROJECT_SUFFIX)
        return _read_path(self._file(origin, _PROJECT)) or (beside if beside.is_file() else None)

    def _adopt_orphan(self, origin: Origin) -> None:
        """Work follows a file that was moved or renamed, but not a copy, whose original is still there."""
        draft, content = self._file(origin, _DRAFT), origin.key.partition("-")[0]
        with suppress(OSError):
            for owner in self.folder.glob(f"{content}-*{_OWNER}"):
                if not draft.exists() and _is_orphan(owner, origin.digest):
                    owner.with_suffix(_DRAFT).replace(draft)
                    owner.unlink()
                    _write_path(self._file(origin, _OWNER), origin.path)

    def _is_foreign(self, draft: Path) -> bool:
        return _digest(draft) not in (None, self._seen.get(draft))

    def _rescue(self, draft: Path, source: Source) -> Path:
        try:
            return self._keep_aside(source, read_snapshot(draft, source.image))
        except gpucore.InputError:
            return draft.replace(draft.with_suffix(_UNREADABLE))

    def _keep_aside(self, source: Source, work: Snapshot) -> Path:
        name = f"{source.stem}-{os.urandom(4).hex()}{PROJECT_SUFFIX}"
        return save_project(self.folder / name, source, work).path

    def _discard(self, origin: Origin) -> None:
        if not self._is_foreign(self._file(origin, _DRAFT)):
            for suffix in (_OWNER, _DRAFT):
                self._file(origin, suffix).unlink(missing_ok=True)

    def _set_aside(self, draft: Path) -> str:
        with suppress(OSError):
            draft.with_suffix(_OWNER).unlink(missing_ok=True)
            draft = draft.replace(draft.with_suffix(_UNREADABLE))
        return (
            f"The autosaved work on this file is damaged, or comes from a newer Kerf. It is kept as {draft}."
        )

    def _file(self, origin: Origin, suffix: str) -> Path:
        return self.folder / (origin.key + suffix)


def _digest(file: Path) -> str | None:
    with suppress(OSError):
        return Origin.of(file, file.read_bytes()).digest
    return None


def _is_orphan(owner: Path, digest: str) -> bool:
    """Another file may have taken over the name, as when a folder's images are numbered anew."""
    path = _read_path(owner)
    return path is None or _digest(path) != digest


def _read_layout(note: Path) -> ReadOptions:
    with suppress(OSError, ValueError, TypeError):
        return ReadOptions(**json.loads(note.read_bytes()))
    return AS_STORED


def _write_path(note: Path, path: Path) -> None:
    with gpucore.io.atomic_write(note) as file:
        file.write(os.fsencode(path))


def _read_path(note: Path) -> Path | None:
    with suppress(OSError):
        path = Path(os.fsdecode(note.read_bytes()))
        return path if path.is_file() else None
    return None

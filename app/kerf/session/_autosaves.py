"""Keeps unsaved work, and finds it again when its image or project is next opened.

Work is never overwritten by a window that did not make it or continue it. What is in the way becomes a
project of its own in the autosave folder.
"""

import json
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from weakref import WeakKeyDictionary

import gpucore
from kerf.document import (
    PROJECT_SUFFIX,
    Document,
    Origin,
    ReadOptions,
    Snapshot,
    Source,
    is_project,
    load_project,
    project_bytes,
    read_file,
    read_manifest,
    read_snapshot,
    refuse_large,
    save_project,
    stem_of,
)
from kerf.document.dataset import Shown
from kerf.session._autosave_folder import (
    DRAFT,
    OPTIONS,
    OWNER,
    PROJECT,
    UNREADABLE,
    AutosaveFolder,
    Key,
    digest_of,
    place_of,
)


class ChangedMeanwhileError(gpucore.InputError):
    """A project was not saved, because its file is no longer what was opened. The work is in `kept`."""

    def __init__(self, path: Path, kept: Path | None) -> None:
        super().__init__(f"Not saved: another program or window has changed {path.name} since it was opened.")
        self.kept = kept


@dataclass
class Opened:
    """A document, and what became of earlier work on its file.

    Attributes:
        recovered: Whether autosaved work was restored.
        problem: Why some work could not be.
        outdated: Work from before the file's pixels changed, which is of the right size. The user decides.
        notes, regions: What a data set says of its annotations, and those of them that are no objects.
        work_alone: Work that was done on a data set's image by itself, and that the data set lacks.
    """

    document: Document
    recovered: bool = False
    problem: str | None = None
    outdated: Snapshot | None = None
    notes: tuple[str, ...] = ()
    regions: tuple[Shown, ...] = ()
    work_alone: Snapshot | None = None


class Autosaves:
    """Only `save` touches the user's files. `on_kept` is given each project that is set aside, and why."""

    def __init__(self, folder: Path, on_kept: Callable[[Path, str], object] = lambda *_: None) -> None:
        self._folder, self._on_kept = AutosaveFolder(folder), on_kept
        # The digest of the autosave that each document may replace: the one that it wrote or continues.
        self._own: WeakKeyDictionary[Document, str | None] = WeakKeyDictionary()
        # The image that led to each project, so that it leads to the new one after Save As.
        self._image_of: dict[Path, Key] = {}

    def open(self, path: Path, options: ReadOptions | None = None) -> Opened:
        """Open an image or a project with the last work done on it. Recovery is a step that can be undone.

        An image is read with `options`, or else as it was last time.
        """
        if is_project(path) and options is not None:
            raise gpucore.InputError(f"{path.name} is a project, which knows its axes. Open it without any.")
        opened = Opened(load_project(path) if is_project(path) else self._open_image(path, options))
        if not self._collect(opened.document) and not is_project(path):
            self._switch_to_project(opened)
        with self._folder.locked():
            self._recover(opened)
        return opened

    def write(self, document: Document, snapshot: Snapshot) -> None:
        key = Key.of(document)
        with self._folder.locked():
            if snapshot == document.saved or (snapshot.is_blank and not document.project_path):
                self._discard(document)
                return
            if self._is_foreign(document):
                self._set_aside(key, document, f"Another window has also worked on {document.source.name}.")
            self._folder.write_note(key, OWNER, document.origin.path)
            draft = self._folder.file(key, DRAFT)
            self._own[document] = save_project(draft, document.source, snapshot, embed_image=False).digest

    def save(self, path: Path, document: Document, snapshot: Snapshot, revision: int, *, force: bool) -> None:
        """Write the project `path`, which takes over from the autosave. `snapshot` was taken at `revision`.

        A file there that the document did not come from is a `ChangedMeanwhileError`. With `force` it is
        replaced, and a copy of it is kept.
        """
        with self._folder.locked():
            if digest_of(path) not in (None, document.origin.digest):
                if not force:
                    kept = None
                    with suppress(OSError):
                        kept = self._keep(document.source.stem, project_bytes(document.source, snapshot))
                    raise ChangedMeanwhileError(path, kept)
                with suppress(OSError):
                    self._on_kept(self._keep(path.stem, path.read_bytes()), f"{path.name} held other work.")
            saved = save_project(path, document.source, snapshot)
            with suppress(OSError):  # The project is safe, whatever is wrong with the autosave folder.
                self._discard(document)
                if (
                    image := self._image_of.get(document.origin.path)
                    if document.project_path
                    else Key.of(document)
                ):
                    self._image_of[saved.path] = image
                    self._folder.write_note(image, PROJECT, saved.path)
            document.mark_saved(saved, snapshot, revision)
        self._collect(document)

    def worked_on(self) -> Iterator[Path]:
        """The files that have autosaved work, the newest work first."""
        keys = self._folder.newest_first(self._folder.keys(OWNER), OWNER)
        return (self._folder.path_in(key, OWNER) for key in keys)

    def latest(self) -> Path | None:
        return next((path for path in self.worked_on() if path.name and path.exists()), None)

    def may_have_work(self) -> Callable[[Path], bool]:
        """Tells whether an image has an autosave or a project under its present name, without reading it."""
        places = {key.place for suffix in (DRAFT, PROJECT) for key in self._folder.keys(suffix)}
        return lambda path: (
            place_of(path) in places or path.with_name(stem_of(path) + PROJECT_SUFFIX).exists()
        )

    def close(self) -> None:
        self._folder.close()

    def _open_image(self, path: Path, options: ReadOptions | None) -> Document:
        """The options are noted by the file's bytes, and by its path in case it is tagged or re-encoded."""
        refuse_large(path, options)
        by_place = self._folder.path / (place_of(path) + OPTIONS)
        if options is not None:
            document = Document.of_image(path, options)
            with suppress(OSError):
                self._folder.write(
                    by_place.with_stem(document.origin.digest), json.dumps(options._asdict()).encode()
                )
                self._folder.write(by_place, json.dumps([options, document.source.fingerprint]).encode())
            return document
        content = read_file(path)
        origin = Origin.of(path, content)

        def of(source: Source) -> Document:
            return Document(source, origin if source.content is content else Origin.of(path, source.content))

        with suppress(OSError, ValueError, TypeError):
            options = ReadOptions(**json.loads(by_place.with_stem(origin.digest).read_bytes()))
            return of(Source.read(path, content, options))
        with suppress(OSError, ValueError, TypeError):
            noted, fingerprint = json.loads(by_place.read_bytes())
            if (source := Source.read(path, content, ReadOptions(*noted))).fingerprint == fingerprint:
                return of(source)
        return of(Source.read(path, content))

    def _switch_to_project(self, opened: Opened) -> None:
        """To the one that this image was last saved to, or else the one beside it, if it has these pixels."""
        folder, key, source = self._folder, Key.of(opened.document), opened.document.source
        notes = [
            note for note in folder.keys(PROJECT) if note.place == key.place and key.is_of_same_image(note)
        ]
        paths = [folder.path_in(note, PROJECT) for note in folder.newest_first(notes, PROJECT)]
        paths.append(opened.document.origin.path.with_name(source.stem + PROJECT_SUFFIX))
        for path in filter(Path.is_file, dict.fromkeys(paths)):
            try:
                project = load_project(path)
            except gpucore.InputError as error:
                opened.problem = str(error)
                continue
            if project.source.fingerprint == source.fingerprint:
                project.source = source  # Its name or its tags, such as the spacing, may be newer.
                self._image_of[project.origin.path], opened.document = key, project
                self._collect(project)
                return

    def _collect(self, document: Document) -> bool:
        """Give the newest autosave that continues this file the file's own key. Returns whether there is one.

        It has another key if the file was renamed, moved or tagged since. Unsaved changes to an earlier save
        of a project do not continue it: they would hide the later save, so they are set aside.
        """
        folder, key = self._folder, Key.of(document)

        def continues(other: Key) -> bool:
            return other.content == key.content or not document.project_path

        with folder.locked(), suppress(OSError):
            related = folder.newest_first([*filter(key.is_of_same_image, folder.keys(DRAFT))], DRAFT)
            here = [other for other in related if other.place == key.place]
            orphans = [other for other in related if other not in here and self._is_orphan(other, document)]
            orphans.sort(key=lambda other: folder.path_in(other, OWNER).name != document.origin.path.name)
            chosen = next(filter(continues, here + orphans), None)
            for other in here + [orphan for orphan in orphans if not continues(orphan)]:
                if other != chosen:
                    why = f"There were unsaved changes to an earlier version of {document.origin.path.name}."
                    self._set_aside(other, document, why)
            if chosen not in (None, key):
                folder.file(chosen, DRAFT).replace(folder.file(key, DRAFT))
                folder.remove(chosen)
                folder.write_note(key, OWNER, document.origin.path)
        return folder.file(key, DRAFT).exists()

    def _is_orphan(self, key: Key, document: Document) -> bool:
        """Whether the file of that autosave has gone, as after a rename. A copy leaves the original there."""
        owner = self._folder.path_in(key, OWNER)
        if is_project(owner):
            was_this_file = key.content == Key.of(document).content
            return digest_of(owner) != document.origin.digest if was_this_file else not owner.is_file()
        if document.project_path:
            return False
        # Another image may have taken over the name, as when a folder's images are numbered anew.
        there = document.source.read_like(owner)
        return there is None or there.fingerprint != document.source.fingerprint

    def _recover(self, opened: Opened) -> None:
        document, key = opened.document, Key.of(opened.document)
        draft = self._folder.file(key, DRAFT)
        if not draft.exists():
            self._find_outdated(opened)
            return
        try:
            snapshot = read_snapshot(draft, document.source.image)
        except gpucore.InputError:
            with suppress(OSError):
                draft = draft.replace(draft.with_suffix(UNREADABLE))
                self._folder.remove(key)
            opened.problem = (
                f"The autosaved work is damaged, or comes from a newer Kerf. It is kept as {draft}."
            )
            return
        if not self._folder.is_from_open_window(key):
            self._own[document] = digest_of(draft)
        if not document.holds(snapshot):
            document.restore(snapshot, "Recovery")
            opened.recovered = True

    def _find_outdated(self, opened: Opened) -> None:
        """Work on other pixels at this path. It stays where it is, as the earlier file may come back."""
        document, folder, place = opened.document, self._folder, place_of(opened.document.origin.path)
        for key in folder.newest_first([key for key in folder.keys(DRAFT) if key.place == place], DRAFT):
            with suppress(gpucore.InputError):
                entry = read_manifest(draft := folder.file(key, DRAFT)).image
                if entry.options != document.source.options:
                    continue  # It is of another time point, or other axes.
                if entry.shape == document.source.image.shape:
                    opened.outdated = read_snapshot(draft, document.source.image)
                else:
                    opened.problem = (
                        f"{document.origin.path.name} has another size than when you worked on it. "
                        "That work comes back when you open the earlier file, under any name."
                    )
                return

    def _is_foreign(self, document: Document) -> bool:
        return digest_of(self._folder.file(Key.of(document), DRAFT)) not in (None, self._own.get(document))

    def _discard(self, document: Document) -> None:
        if not self._is_foreign(document):
            self._folder.remove(Key.of(document))

    def _set_aside(self, key: Key, document: Document, why: str) -> None:
        """Turn an autosave into a project, unless the document's own file holds that very work."""
        draft, source = self._folder.file(key, DRAFT), document.source
        try:
            snapshot = read_snapshot(draft, source.image)
        except gpucore.InputError:
            draft.replace(draft.with_suffix(UNREADABLE))
        else:
            if snapshot != document.saved:
                self._on_kept(self._keep(source.stem, project_bytes(source, snapshot)), why)
        self._folder.remove(key)

    def _keep(self, stem: str, project: bytes) -> Path:
        """The name follows from the content, so the same work is kept once."""
        path = self._folder.path / f"{stem[:50]}-{Origin.of(Path(), project).digest[:8]}{PROJECT_SUFFIX}"
        self._folder.write(path, project)
        return path

"""A data set: its images, their states, and the way from annotations to a document's state and back."""

import os
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cache, cached_property
from itertools import chain
from pathlib import Path
from threading import Event, Lock
from typing import NamedTuple, overload

import msgspec
import numpy as np
from numpy.typing import NDArray

import gpucore
from gpucore.io.annotations.editing import Annotation, Frame
from gpucore.pixels import Region
from kerf.document._document import Document
from kerf.document._project import load_project, project_bytes, read_manifest, read_snapshot
from kerf.document._solving import final_labels
from kerf.document._source import AS_STORED, ReadOptions, Source, is_project
from kerf.document._state import Snapshot
from kerf.document.dataset._changes import updated
from kerf.document.dataset._classes import ClassList
from kerf.document.dataset._export import Exported, export
from kerf.document.dataset._files import FIRST_VERSIONS, AnnotationFiles, remove_abandoned_drafts
from kerf.document.dataset._folder_files import NEW_FORMATS, FolderFiles
from kerf.document.dataset._merge import (
    NO_CLASS,
    Shown,
    is_current,
    new_start,
    shown,
    with_changes,
    with_empty_boxes,
)
from kerf.document.dataset._save import Saved, Saving, explained
from kerf.document.dataset._work import IN_FOLDER, State, Work, WorkFolder
from kerf.pipeline import TOLERANCE, data_set_lock


class Loaded(NamedTuple):
    """`has_work` says whether the snapshot comes from `put`, and not only from the annotation files."""

    snapshot: Snapshot
    notes: tuple[str, ...]
    regions: tuple[Shown, ...]
    has_work: bool


class Annotated(NamedTuple):
    """`mask` fills `area`, and is whole where others overlap it. It is None for a box."""

    label: str
    area: Region
    mask: NDArray[np.bool_] | None
    box: tuple[int, ...]
    is_crowd: bool


class _Paths(Sequence[Path]):
    """Looking for an image's file takes a while, so each is looked for when it is wanted."""

    def __init__(self, files: AnnotationFiles) -> None:
        self._files = files
        self.indices: dict[Path, int] = {}

    def __len__(self) -> int:
        return len(self._files.names)

    @overload
    def __getitem__(self, index: int) -> Path: ...
    @overload
    def __getitem__(self, index: slice) -> list[Path]: ...
    def __getitem__(self, index: int | slice) -> Path | list[Path]:
        if isinstance(index, slice):
            return [self[one] for one in range(len(self))[index]]
        path = self._files.image_path(self._files.names[index])
        self.indices[path] = index % len(self)
        return path


class DataSet:
    """Images are known by their index. Any thread may call any method, and only `save` waits for a save.

    Attributes:
        path: What opens it again.
        notes: What the user should know on opening it.
        left_out: "masks" or "class names", once a save has found no room for them. They stay in the work.
    """

    def __init__(self, files: AnnotationFiles, work: WorkFolder) -> None:
        self._files, self._work, self._names = files, work, files.names
        self.path, self.notes = files.path, [*files.notes, *work.notes]
        self.images = _Paths(files)
        self.classes = ClassList(work, files.classes, self._uses)
        self.classes.notice(files.class_names)
        if (
            files.title is None
            and work.settings.annotations in NEW_FORMATS
            and isinstance(files, FolderFiles)
        ):
            files.begin(work.settings.annotations)
        work.assume(annotations=files.title)
        stored = {unicodedata.normalize("NFC", name): state for name, state in work.states().items()}
        self._states = [
            stored.get(unicodedata.normalize("NFC", name), State.UNTOUCHED) for name in self._names
        ]
        self._counts = Counter(self._states)
        self._unsaved = work.unsaved_among(self._names)
        finished = (name for name, state in zip(self._names, self._states, strict=True) if state.is_finished)
        self._negatives = {name for name in finished if files.lacks_file(name)}
        self._known: dict[str, Work | None] = {}  # as this process last read or wrote it
        self.left_out: frozenset[str] = frozenset()
        self._writer, self._saving, self._counting = os.urandom(8).hex(), Lock(), Lock()

    def __len__(self) -> int:
        return len(self._names)

    @property
    def title(self) -> str | None:
        """The name of its format. None for images that have no annotations yet."""
        return self._files.title

    @property
    def holds_masks(self) -> bool:
        """If not, `save` writes each mask's box. The mask stays in the work, and is in exports."""
        return self._files.holds_masks

    @property
    def first_versions(self) -> Path:
        """The folder that has each annotation file as it was before Kerf first changed it."""
        return self._files.root / FIRST_VERSIONS

    @property
    def is_work_in_folder(self) -> bool:
        return self._work.path == self._files.root / IN_FOLDER / self._files.key

    def keep_work_in_folder(self) -> None:
        """Then it travels with the data set, and whoever opens that goes on with it."""
        self._work.move_to(self._files.root / IN_FOLDER / self._files.key)

    def name(self, index: int) -> str:
        return self._names[index]

    def index_of(self, path: Path) -> int | None:
        if path not in self.images.indices:
            for index in self._by_file_name.get(path.name, ()):
                if self.images[index] == path or self.images[index].resolve() == path.resolve():
                    return index
        return self.images.indices.get(path)

    def doubt(self, index: int) -> float | None:
        """From 0 to 1, if a batch made it. `remark` is the batch's note."""
        result = self._files.results.get(self._names[index])
        return result.doubt if result else None

    def remark(self, index: int) -> str:
        result = self._files.results.get(self._names[index])
        return result.note if result else ""

    def options(self, index: int) -> ReadOptions | None:
        """How the batch read the image, if it was told."""
        return self._options(self._names[index])

    def state(self, index: int) -> State:
        return self._states[index]

    def set_state(self, index: int, state: State) -> None:
        name = self._names[index]
        with self._counting:
            if state != self._states[index]:
                self._work.add_state(name, state)
                self._counts.update({self._states[index]: -1, state: 1})
                self._states[index] = state
        if state.is_finished and self._files.lacks_file(name):
            self._negatives.add(name)
        else:
            self._negatives.discard(name)

    @property
    def counts(self) -> Counter[State]:
        return +self._counts

    def next_unfinished(self, index: int) -> int | None:
        """The first after `index`, going round to the start. It is never `index` itself."""
        others = chain(range(index + 1, len(self)), range(index))
        return next((one for one in others if self._states[one] in (State.UNTOUCHED, State.STARTED)), None)

    @property
    def unsaved(self) -> int:
        """How many images `save` would write."""
        return len(self._unsaved | self._negatives)

    def has_work(self, index: int) -> bool:
        return self._work.has(self._names[index])

    def load(self, index: int, source: Source) -> Loaded:
        """What was last `put`, or else the annotations. What others have changed since is merged in."""
        name, image, notes = self._names[index], source.image, []
        prompted = result.objects if (result := self._files.results.get(name)) else ()
        with self._work.lock:
            found = self._files.annotations(name, Frame(image.shape, lambda: image))
            try:
                work, file = self._work.read(name), self._work.file_of(name)
                stored = read_snapshot(file, image) if file else None
            except gpucore.InputError as error:
                work = stored = None
                self._unsaved.discard(name)
                notes.append(
                    f"Earlier work on {name} cannot be used, and is now {self._work.set_aside(name)}. {error}"
                )
            self._known[name] = work
            self._meet(one.label for one in found.annotations if one.is_object)
            snapshot = stored
            if work is None or stored is None:
                snapshot = with_empty_boxes(new_start(found, {}, None, self.classes)[0], prompted)
            elif not is_current(work.changes, stored, found):
                snapshot, changes = new_start(found, work.changes, stored, self.classes)
                self._store(
                    Work(name, image.shape, changes, self._writer),
                    project_bytes(source, snapshot, embed_image=False),
                )
                notes.append(f"Another program has changed the annotations of {name}. Yours are merged in.")
        assert snapshot is not None
        notes += (
            f"Kept as it is, and not shown as an object: {one.note}" for one in found.annotations if one.note
        )
        return Loaded(snapshot, tuple(notes), tuple(shown(found, prompted)), work is not None)

    def put(self, index: int, source: Source, snapshot: Snapshot) -> None:
        """Keep the state of the image's document. It is on the disk when this returns."""
        name, project = self._names[index], project_bytes(source, snapshot, embed_image=False)
        storage = self._files.storage(name)
        with self._work.lock:
            work = self._work.read(name)
            known = self._known.get(name, work)
            if work and work.writer != (known and known.writer):  # Another window has worked on it meanwhile.
                self._work.set_aside(name)
                work = known
            changes = updated(work.changes if work else {}, snapshot, storage)
            wanted = [change.wanted for change in changes.values() if change.wanted]
            self._meet(version.name for version in wanted)
            self._store(
                Work(name, snapshot.labels.shape, changes, self._writer, snapshot.metadata.solved), project
            )
        state = self._states[index]
        if (state == State.UNTOUCHED and (changes or not snapshot.is_blank)) or (
            state == State.EMPTY and wanted
        ):
            self.set_state(index, State.STARTED)

    def begin(self, title: str) -> None:
        """Choose one of `NEW_FORMATS`, for images that have no annotations yet."""
        if isinstance(self._files, FolderFiles) and self.title is None:
            self._files.begin(title)
            self._work.write_settings(annotations=title)

    def save(self, tolerance: float = TOLERANCE) -> Saved:
        """Write what has been `put` into the annotation files. A finished image gets one even if empty.

        `tolerance` is for new polygons in formats that people edit. COCO gets exact ones.
        """
        with self._saving:
            self.begin(NEW_FORMATS[0])
            saving = Saving(self._files, self._work, self.classes, self._frame, tolerance)
            names = []
            for name in sorted(self._unsaved | self._negatives):
                try:
                    self._finish_solving(name)
                    names.append(name)
                except (gpucore.InputError, OSError) as error:
                    saving.failures[name] = f"{name}: {explained(error)}"
            with data_set_lock():
                saving.save(names)
            with self._work.lock:
                self._unsaved -= set(saving.done) - self._work.unsaved_among(saving.done)
                self._negatives -= set(saving.done)
                self._known |= {name: self._work.read(name) for name in saving.done if self._is_own(name)}
            self.classes.follow(self._files.classes)
            if saving.left_out:
                self.left_out |= saving.left_out
                self.keep_work_in_folder()  # In Kerf's own folder it would not follow a data set that moves.
            for folder in (self._files.root, self.first_versions):
                remove_abandoned_drafts(folder)
        return Saved(len(saving.done), tuple(saving.notes), tuple(saving.failures.values()))

    def shape(self, index: int) -> tuple[int, ...]:
        """The image's, which is read only if the annotations do not give it."""
        return self._frame(self._names[index], None).shape

    def objects(self, index: int, image: gpucore.io.Image | tuple[int, ...]) -> list[Annotated]:
        """The objects and crowds, with any unsaved changes. `image` may be just its shape."""
        name = self._names[index]
        frame = self._frame(name, image) if isinstance(image, tuple) else Frame(image.shape, lambda: image)
        current = self._current(name, frame)
        return [
            Annotated(one.label, *one.shape, one.shape.area.box(len(frame.shape)), one.is_crowd)
            for one in current
            if one.shape and (one.is_object or one.is_crowd)
        ]

    def export(
        self,
        folder: Path,
        kind: str,
        tolerance: float = TOLERANCE,
        progress: Callable[[gpucore.Progress], object] | None = None,
        cancel: Event | None = None,
    ) -> Saved:
        """Write the whole data set, with unsaved changes, as "coco", "coco-polygons", "labelme" or "yolo".

        An image without objects is a negative if it is finished, or if an annotation file says so.
        """
        failures: list[str] = []

        def images() -> Iterator[Exported]:
            for index, name in enumerate(self._names):
                if cancel is not None and cancel.is_set():
                    raise gpucore.Cancelled("The export was cancelled.")
                if progress is not None:
                    progress(gpucore.Progress("exporting", index, len(self)))
                is_settled = self._states[index].is_finished or self._files.has_file(name)
                try:
                    if is_settled or self._work.has(name):
                        self._finish_solving(name)
                        frame = self._frame(name, None)
                        current = self._current(name, frame)
                        self._meet(one.label for one in current if one.drawn or one.is_crowd)
                        if (is_settled or current) and frame.size:
                            yield Exported(index, name, self.images[index], frame, current)
                except (gpucore.InputError, OSError) as error:
                    failures.append(f"{name}: {explained(error)}")

        saved = export(folder, kind, images(), self._files, self.classes, tolerance)
        return saved._replace(failures=(*failures, *saved.failures))

    @cached_property
    def _by_file_name(self) -> dict[str, list[int]]:
        indices: dict[str, list[int]] = {}
        for index, name in enumerate(self._names):
            result = self._files.results.get(name)
            indices.setdefault(
                result.image.name if result else name.replace("\\", "/").rpartition("/")[2], []
            ).append(index)
        return indices

    def _options(self, name: str) -> ReadOptions | None:
        result = self._files.results.get(name)
        told = {key: getattr(result.reading, key, None) for key in ReadOptions._fields} if result else {}
        given = {key: value for key, value in told.items() if value is not None}
        if result and not gpucore.io.may_be_stack(result.image):
            return None
        return ReadOptions(**given) if given else None

    def _document(self, name: str) -> Document:
        path, file = self._files.image_path(name), self._work.file_of(name)
        options = read_manifest(file).image.options if file else self._options(name) or AS_STORED
        return load_project(path) if is_project(path) else Document.of_image(path, options)

    def _frame(self, name: str, shape: tuple[int, ...] | None) -> Frame:
        image, size = cache(lambda: self._document(name).image), self._files.size(name)
        return Frame(shape or (size[::-1] if size else image().shape), image)

    def _is_own(self, name: str) -> bool:
        known, work = self._known.get(name), self._work.read(name)
        return bool(known and work and known.writer == work.writer)

    def _store(self, work: Work, project: bytes | None) -> None:
        self._work.write(work, project)
        self._known[work.image] = work
        (self._unsaved.add if work.is_unsaved else self._unsaved.discard)(work.image)

    def _finish_solving(self, name: str) -> None:
        """Work that was cut off in the middle of a solve has a mask that lags behind its strokes."""
        with self._work.lock:
            work, file = self._work.read(name), self._work.file_of(name)
            if work is None or file is None or work.is_solved:
                return
            opened, content = self._document(name), file.read_bytes()
            snapshot = read_snapshot(file, opened.source.image)
        solved = replace(snapshot, labels=final_labels(Document(opened.source, opened.origin, snapshot)))
        with self._work.lock:
            if file.is_file() and file.read_bytes() == content:
                changes = updated(work.changes, solved, self._files.storage(name))
                self._store(msgspec.structs.replace(work, changes=changes, is_solved=True), None)

    def _meet(self, names: Iterator[str]) -> None:
        """Objects that nobody has named are no class, unless a file lists it."""
        met = [name for name in names if name != NO_CLASS]
        self.classes.notice(met)

    def _uses(self, name: str) -> bool:
        if name in self._files.classes.values() or name in self._files.class_names:
            return True
        works = [self._work.read(one) for one in self._names if self._work.has(one)]
        changes = [change for work in works if work for change in work.changes.values()]
        return any(one and one.name == name for change in changes for one in (change.wanted, change.saved))

    def _current(self, name: str, frame: Frame) -> list[Annotation]:
        with self._work.lock:
            found, work = self._files.annotations(name, frame), self._work.read(name)
        return with_changes(found, work.changes if work else {})

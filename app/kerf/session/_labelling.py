"""Labelling a data set: classes for objects, the state of each image, and saving back."""

import threading
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

import gpucore
from kerf.document import Document, Metadata, ObjectEntry
from kerf.document.dataset import DataSet, Saved, State
from kerf.pipeline import TOLERANCE
from kerf.session._data_set_work import hand_over
from kerf.session._event import Event
from kerf.session._objects import ObjectEditor
from kerf.session._opener import Opener
from kerf.session._saver import Saver
from kerf.session._session import Session
from kerf.session._worker import Worker

T = TypeVar("T")

NO_CLASS = Metadata().objects[0].name


class Labelling:
    """Outside a data set there is no class list, and only the last class is carried to the next image.

    Attributes:
        tolerance: How many pixels a polygon that is saved or exported may be off.
    """

    def __init__(self, session: Session, objects: ObjectEditor, opener: Opener, saver: Saver) -> None:
        self.changed = Event[[]]()  # The data set, its classes, an image's state, or what is unsaved.
        self.saved = Event[[DataSet, Saved]]()
        self.exported = Event[[Path, Saved]]()
        self.all_finished = Event[[]]()
        self.is_saving = False
        self.tolerance = TOLERANCE
        self._session, self._objects, self._opener, self._saver = session, objects, opener, saver
        self._worker = Worker("data-set", session.post)
        self._exports: list[threading.Event] = []  # Setting one cancels its export.
        self._last_class: str | None = None
        objects.describe_new = self._with_last_class
        objects.describe_renamed = self._take_class
        opener.prepared.connect(self._prepare)
        opener.opened.connect(lambda _: self._tell())
        saver.autosaved.connect(self._tell)

    @property
    def data_set(self) -> DataSet | None:
        return self._opener.data_set

    @property
    def saves_back(self) -> bool:
        """Whether there are annotation files to save to."""
        return self.data_set is not None and self.data_set.title is not None

    @property
    def has_unsaved(self) -> bool:
        return self.data_set is not None and self.saves_back and self.data_set.unsaved > 0

    @property
    def state(self) -> State | None:
        """Of the image that is shown."""
        member = self._opener.member
        return member and member.data_set.state(member.position)

    @property
    def is_exporting(self) -> bool:
        return bool(self._exports)

    @property
    def busy(self) -> bool:
        return self._worker.busy

    def classify(self, name: str) -> None:
        """Give the selected object this class, which the next new object gets too."""
        self._objects.rename(self._objects.selected, name)

    def edit_classes(self, edit: Callable[[DataSet], object]) -> None:
        """Make a change to the class list. The open image's objects follow their classes' colours."""
        if (data_set := self.data_set) is not None:
            before = {each.name: each.color for each in data_set.classes}
            self._guarded(lambda: edit(data_set))
            self._last_class = data_set.classes.last
            stale = [entry for entry in self._objects.entries if entry.color == before.get(entry.name)]
            if changed := [new for entry in stale if (new := self._colored(entry)) != entry]:
                self._session.describe(lambda document: document.describe_objects(changed, "Colour"))
            self._tell()

    def mark(self, state: State, *, move_on: bool = False) -> None:
        """`EMPTY` deletes the image's objects, as a step that can be undone."""
        session, member = self._session, self._opener.member
        if member is None:
            return
        if state == State.EMPTY and session.current.has_prompts:
            if any(entry.locked for entry in self._objects.entries):
                session.error_raised.emit(
                    gpucore.InputError("This image has locked objects. Unlock them first.")
                )
                return
            session.change(Document.clear)
        self._saver.autosave()

        def marked(_: None) -> None:
            self._tell()
            if move_on and self._opener.member == member and self._opener.position == member.position:
                self.go_to_unfinished()

        # In turn with the autosaves, which mark an image as started.
        session.disk.submit(
            lambda: member.data_set.set_state(member.position, state), marked, session.error_raised.emit
        )

    def go_to_unfinished(self) -> None:
        if (data_set := self.data_set) is not None:
            if (position := data_set.next_unfinished(self._opener.position)) is None:
                self.all_finished.emit()
            else:
                self._opener.go_to(position)

    def save(self, new_format: str | None = None, left: DataSet | None = None) -> None:
        """Write the work to the annotation files, of the open data set or of one that was `left`.

        A plain folder needs one of `NEW_FORMATS` first.
        """
        data_set = left or self._current
        self._session.announced.emit("Saving…")
        self.is_saving = True
        self._run(
            data_set,
            lambda: data_set.save(self.tolerance),
            lambda saved: self.saved.emit(data_set, saved),
            lambda: data_set.begin(new_format) if new_format else None,
        )

    def keep_work_in_folder(self, done: Callable[[], object]) -> None:
        self._run(self._current, lambda: None, lambda _: done(), self._current.keep_work_in_folder)

    def export(self, folder: Path, kind: str) -> None:
        """Annotations of the whole data set, as for `DataSet.export`."""
        data_set, cancel = self._current, threading.Event()
        self._exports.append(cancel)

        def report(progress: gpucore.Progress) -> None:
            if progress.total and progress.done % max(progress.total // 200, 1) == 0:
                self._announce(f"Exporting image {progress.done:,} of {progress.total:,}…")

        self._run(
            data_set,
            lambda: data_set.export(folder, kind, self.tolerance, report, cancel),
            lambda saved: self.exported.emit(folder, saved),
        )

    def stop_exporting(self) -> None:
        for cancel in self._exports:
            cancel.set()

    def with_all_work(self, done: Callable[[DataSet], object]) -> None:
        """Call `done` once the data set holds all the work so far."""
        data_set = self._current
        self._run(data_set, lambda: data_set, done)

    def close(self) -> None:
        self._worker.close()

    @property
    def _current(self) -> DataSet:
        assert self.data_set is not None
        return self.data_set

    def _run(
        self,
        data_set: DataSet,
        work: Callable[[], T],
        done: Callable[[T], object],
        change: Callable[[], object] = lambda: None,
    ) -> None:
        """With all work so far in the data set, make `change` between autosaves, and `work` beside them."""
        session = self._session

        def collect() -> list[str]:
            problems = hand_over(self._saver.autosaves, data_set, self._announce)
            change()
            return problems

        def go_on(problems: list[str]) -> None:
            problems += [
                f"The work on {document.source.name} could not be autosaved."
                for document in self._saver.at_risk
                if (member := self._saver.members.get(document)) and member.data_set is data_set
            ]

            def succeed(result: T) -> None:
                end()
                done(result)
                for problem in problems[:1]:
                    session.error_raised.emit(gpucore.InputError(f"{len(problems):,} left out: {problem}"))

            self._worker.submit(work, succeed, fail)

        def fail(error: BaseException) -> None:
            end()
            if isinstance(error, gpucore.Cancelled):
                session.announced.emit(str(error))
            else:
                session.error_raised.emit(error)

        def end() -> None:
            if not self.busy:
                self.is_saving, self._exports = False, []
            session.announced.emit("")
            self._tell()

        def begin() -> None:
            self._saver.autosave()
            self._saver.try_again()
            session.disk.submit(collect, go_on, fail)

        session.when_solved(begin)
        self._tell()

    def _announce(self, text: str) -> None:
        self._session.post(lambda: self._session.announced.emit(text))

    def _guarded(self, write: Callable[[], object]) -> None:
        try:
            write()
        except (gpucore.InputError, OSError) as error:
            self._session.error_raised.emit(error)

    def _tell(self) -> None:
        if (data_set := self.data_set) is not None:
            self._objects.known_names = {each.name for each in data_set.classes}
        self.changed.emit()

    def _prepare(self, document: Document) -> None:
        """An image with nothing on it begins with the last class, and that is no change to it."""
        if (data_set := self.data_set) is not None:
            self._last_class = data_set.classes.last
        elif not self._opener.is_step:
            self._last_class = None
        entries = document.metadata.objects
        if len(entries) == 1 and not (document.touched or document.has_prompts or document.project_path):
            document.metadata = document.metadata.with_entries([self._with_last_class(entries[0])])
            document.saved = replace(document.saved, metadata=document.metadata)

    def _with_last_class(self, entry: ObjectEntry) -> ObjectEntry:
        return self._colored(replace(entry, name=self._last_class or entry.name))

    def _take_class(self, entry: ObjectEntry) -> ObjectEntry:
        self._last_class = entry.name
        if (data_set := self.data_set) is not None and entry.name != NO_CLASS:

            def note() -> None:
                data_set.classes.add(entry.name)
                data_set.classes.last = entry.name

            self._guarded(note)
            self._tell()
        return self._colored(entry)

    def _colored(self, entry: ObjectEntry) -> ObjectEntry:
        known = self.data_set and self.data_set.classes.get(entry.name)
        return replace(entry, color=known.color) if known else entry

"""Saves and autosaves the open document, off the session's thread."""

from collections.abc import Callable
from pathlib import Path
from weakref import WeakKeyDictionary

from kerf.document import Document, Origin, Snapshot
from kerf.document.dataset import State
from kerf.session._autosaves import Autosaves
from kerf.session._data_set_work import Member, keeps_work
from kerf.session._event import Event
from kerf.session._session import Session


class Saver:
    """Its owner calls `autosave` every second or so.

    Attributes:
        at_risk: The documents whose last autosave failed.
        members: Each document's place in a data set, if it has one.
    """

    def __init__(self, session: Session, folder: Path) -> None:
        self.saved = Event[[Path]]()
        self.autosaved = Event[[]]()
        self.save_failed = Event[[BaseException, Callable[[], object]]]()  # With a way to force the save.
        self.autosave_failed = Event[[Document, BaseException]]()  # Once, until it has worked again.
        self.kept = Event[[Path, str]]()  # Work that was in the way has become this project, for this reason.
        self.autosaves = Autosaves(folder, lambda *told: session.post(lambda: self.kept.emit(*told)))
        self.at_risk: set[Document] = set()
        self.members: WeakKeyDictionary[Document, Member | None] = WeakKeyDictionary()
        self._session = session
        self._being_written: list[Document] = []
        self._autosaved: tuple[Origin, int] | None = None
        session.document_changed.connect(self._note_autosaved)

    def save(self, path: Path, *, force: bool = False) -> None:
        """Unless `force`, a project that something else has changed is not replaced."""
        self._session.announced.emit(f"{path.name} will be saved when the cut is finished.")
        self._session.when_solved(lambda: self._save(self._session.current, path, force))

    def autosave(self) -> None:
        document = self._session.document
        # `touched` and not `modified`: undoing every change must reach the autosave too.
        if (
            document is None
            or not document.touched
            or self._autosaved == (document.origin, document.revision)
        ):
            return
        self._note_autosaved()
        self._autosave(document)

    def try_again(self) -> None:
        for document in self.at_risk:
            self._autosave(document)

    def is_being_written(self, document: Document) -> bool:
        return document in self._being_written

    def _autosave(self, document: Document) -> None:
        def succeed(_: None) -> None:
            self._being_written.remove(document)
            self.at_risk.discard(document)
            self.autosaved.emit()

        def fail(error: BaseException) -> None:
            self._being_written.remove(document)
            if document not in self.at_risk:
                self.at_risk.add(document)
                self.autosave_failed.emit(document, error)

        snapshot, member, has_prompts = document.snapshot(), self.members.get(document), document.has_prompts
        document.history.record()
        self._being_written.append(document)
        self._session.disk.submit(lambda: self._write(document, snapshot, member, has_prompts), succeed, fail)

    def _write(
        self, document: Document, snapshot: Snapshot, member: Member | None, has_prompts: bool
    ) -> None:
        """Who keeps the work is decided here, on the disk's thread, where a data set also takes it over."""
        is_kept = member is not None and keeps_work(member.data_set)
        if not is_kept:
            self.autosaves.write(document, snapshot)
        # A plain folder that was handed the work for an export must not be left with an old copy.
        if member is not None and (is_kept or member.data_set.has_work(member.position)):
            member.data_set.put(member.position, document.source, snapshot)
        if (
            member
            and has_prompts
            and member.data_set.state(member.position) in (State.UNTOUCHED, State.EMPTY)
        ):
            member.data_set.set_state(member.position, State.STARTED)

    def _note_autosaved(self) -> None:
        self._autosaved = self._session.current.origin, self._session.current.revision

    def _save(self, document: Document, path: Path, force: bool) -> None:
        if document is self._session.document and self.members.get(document):
            self.autosave()  # A project does not stand in for the data set.
        session, snapshot, revision = self._session, document.snapshot(), document.revision

        def succeed(_: None) -> None:
            session.metadata_changed.emit()
            self.saved.emit(path)

        def save_anyway() -> None:
            session.when_solved(lambda: self._save(document, path, force=True))

        session.disk.submit(
            lambda: self.autosaves.save(path, document, snapshot, revision, force=force),
            succeed,
            lambda error: self.save_failed.emit(error, save_anyway),
        )

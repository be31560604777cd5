"""Saves and autosaves the open document, off the session's thread."""

from collections.abc import Callable
from pathlib import Path

from kerf.document import Document, Origin
from kerf.session._autosaves import Autosaves
from kerf.session._event import Event
from kerf.session._session import Session


class Saver:
    """Its owner calls `autosave` every second or so.

    Attributes:
        at_risk: The documents whose last autosave failed.
    """

    def __init__(self, session: Session, folder: Path) -> None:
        self.saved = Event[[Path]]()
        self.save_failed = Event[[BaseException, Callable[[], object]]]()  # With a way to force the save.
        self.autosave_failed = Event[[Document, BaseException]]()  # Once, until it has worked again.
        self.kept = Event[[Path, str]]()  # Work that was in the way has become this project, for this reason.
        self.autosaves = Autosaves(folder, lambda *told: session.post(lambda: self.kept.emit(*told)))
        self.at_risk: set[Document] = set()
        self._session = session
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

        def fail(error: BaseException) -> None:
            if document not in self.at_risk:
                self.at_risk.add(document)
                self.autosave_failed.emit(document, error)

        self._note_autosaved()
        snapshot = document.snapshot()
        document.history.record()
        self._session.disk.submit(
            lambda: self.autosaves.write(document, snapshot), lambda _: self.at_risk.discard(document), fail
        )

    def _note_autosaved(self) -> None:
        self._autosaved = self._session.current.origin, self._session.current.revision

    def _save(self, document: Document, path: Path, force: bool) -> None:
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

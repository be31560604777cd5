"""Opens images and projects off the session's thread, and steps through a folder."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

import gpucore
from kerf.document import Document, Preview, ReadOptions, files_beside, first_file, preview_of
from kerf.samples import SAMPLES
from kerf.session._autosaves import Opened
from kerf.session._event import Event
from kerf.session._saver import Saver
from kerf.session._session import Session

# Documents that were left stay in memory up to this much, so that going back to one keeps its history.
KEPT_BYTES = 512 * 2**20


@dataclass(frozen=True)
class _Request:
    path: Path
    siblings: list[Path] | None = None  # Known already, for a step through the folder.
    options: ReadOptions | None = None
    then: Callable[[], object] | None = None


class Opener:
    """Of several requests in quick succession, only the last is shown.

    Attributes:
        path: The file that the user opened. It can be an image whose work is in a project.
        siblings: The files of its kind in its folder, itself included.
        position: The place among them that was asked for last.
        is_step: Whether it was reached by `go_to`.
    """

    def __init__(self, session: Session, saver: Saver) -> None:
        self.requested = Event[[]]()
        self.opening = Event[[Preview]]()  # Just before the document is shown.
        self.opened = Event[[Opened]]()
        self.axes_needed = Event[[Path, gpucore.io.AmbiguousAxesError, Callable[[ReadOptions], None]]]()
        self.path = Path()
        self.siblings: list[Path] = []
        self.position = 0
        self.is_step = False
        self._session, self._saver = session, saver
        self._latest: _Request | None = None
        self._kept: list[Document] = []
        self._axes: str | None = None  # As last answered. A step to a file that they fit does not ask again.

    def open(
        self, path: Path, options: ReadOptions | None = None, then: Callable[[], object] | None = None
    ) -> None:
        """Open an image, a project, or the first image of a folder."""
        self._request(_Request(path.absolute(), None, options, then))

    def go_to(self, position: int) -> None:
        if 0 <= position < len(self.siblings):
            self.position = position
            self._request(_Request(self.siblings[position], self.siblings))

    def _request(self, request: _Request) -> None:
        self._latest, session = request, self._session

        def begin() -> None:
            self.requested.emit()
            session.announced.emit(f"Opening {request.path.name}…")
            self._saver.autosave()  # The file to be opened may be this very one, under another name.
            session.disk.submit(
                lambda: self._load(request), session.in_turn, lambda error: self._fail(request, error)
            )

        session.in_turn(begin)

    def _load(self, request: _Request) -> Callable[[], None]:
        """Runs on the disk's thread, and returns what is left to do on the session's."""
        if request is not self._latest:
            return lambda: None
        path = first_file(request.path)
        opened = self._saver.autosaves.open(path, request.options)
        samples = [sample.image for sample in SAMPLES]
        siblings = request.siblings or (samples if path in samples else files_beside(path))
        preview = preview_of(opened.document.image)
        return lambda: self._show(request, path, siblings, opened, preview)

    def _fail(self, request: _Request, error: BaseException) -> None:
        def again(options: ReadOptions) -> None:
            self._request(replace(request, options=options))

        self._session.announced.emit("")
        if not isinstance(error, gpucore.io.AmbiguousAxesError):
            self._session.error_raised.emit(error)
        elif request is not self._latest:
            return
        elif request.siblings is not None and self._axes in error.choices:
            again(ReadOptions(self._axes))
        else:
            self.axes_needed.emit(first_file(request.path), error, again)

    def _show(
        self, request: _Request, path: Path, siblings: list[Path], opened: Opened, preview: Preview
    ) -> None:
        if request is not self._latest:
            return
        self._session.end_stroke()
        self._saver.autosave()
        document = self._keep(opened)
        self.path, self.siblings, self.position = path, siblings, siblings.index(path)
        self.is_step = request.siblings is not None
        self._axes = document.source.options.axes or (self._axes if self.is_step else None)
        self.opening.emit(preview)
        self._session.show(document)
        self._session.announced.emit("")
        self.opened.emit(opened if document is opened.document else Opened(document, problem=opened.problem))
        if request.then is not None:
            request.then()

    def _keep(self, opened: Opened) -> Document:
        """The document just read, unless the same one is still in memory, with its history."""
        fresh = opened.document

        def is_same(kept: Document) -> bool:
            was_overtaken = opened.recovered and not kept.touched  # by another window
            same_image = kept.source.fingerprint == fresh.source.fingerprint
            return kept.origin == fresh.origin and same_image and not was_overtaken

        document = next(filter(is_same, (*self._kept, *self._saver.at_risk)), fresh)
        document.source = fresh.source
        self._kept = [document, *(kept for kept in self._kept if kept is not document)]
        while len(self._kept) > 2 and sum(kept.nbytes for kept in self._kept) > KEPT_BYTES:
            self._kept.pop()
        return document

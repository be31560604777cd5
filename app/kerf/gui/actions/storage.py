"""Opens, saves and autosaves documents off the GUI thread, and steps through a folder."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

from PySide6.QtCore import QObject, QTimer, Signal

import gpucore
from kerf.document import (
    Autosaves,
    ChangedMeanwhileError,
    Document,
    Opened,
    Origin,
    ReadOptions,
    files_beside,
    files_in,
    image_path_of,
)
from kerf.gui.canvas.photo import Prepared, prepare
from kerf.gui.messages import explain
from kerf.gui.workspace import Workspace
from kerf.samples import SAMPLES

AUTOSAVE_MS = 1000
# Documents that were left stay in memory up to this much, so that going back to one keeps its history.
KEPT_BYTES = 512 * 2**20


@dataclass(frozen=True)
class _Request:
    """`siblings` are known already for a step through the folder."""

    path: Path
    siblings: list[Path] | None = None
    layout: ReadOptions | None = None
    then: Callable[[], object] | None = None


@dataclass(frozen=True)
class _Loaded:
    path: Path
    siblings: list[Path]
    opened: Opened
    picture: Prepared


class Storage(QObject):
    """All reading and writing is done by one thread, in order, so a file is never read behind its writing.

    Attributes:
        path: The file that the user opened. It can be an image whose work is in a project.
        siblings: The files of its kind in its folder, itself included.
        at_risk: The documents whose last autosave failed.
    """

    requested = Signal()
    opening = Signal(object)  # With the Prepared picture, just before its document is shown.
    opened = Signal()
    recovered = Signal()
    axes_needed = Signal(Path, object, object)  # With the error, and what to call with the ReadOptions.
    save_refused = Signal(str, object)  # With why, and what to call to save all the same.

    def __init__(self, workspace: Workspace, autosaves: Autosaves) -> None:
        super().__init__()
        self._workspace, self.autosaves = workspace, autosaves
        self.path: Path | None = None
        self.siblings: list[Path] = []
        self.position = 0
        self.at_risk: set[Document] = set()
        self._latest_request = object()
        self._kept: list[Document] = []
        self._axes: str | None = None  # As last answered. A step to a file that they fit does not ask again.
        self._autosaved: tuple[Origin, int] | None = None
        self._timer = QTimer(self, interval=AUTOSAVE_MS)
        self._timer.timeout.connect(self._autosave_if_idle)
        self._timer.start()

    def open(
        self, path: Path, then: Callable[[], object] | None = None, layout: ReadOptions | None = None
    ) -> None:
        """Open an image, a project, or the first image of a folder."""
        self._request(_Request(path.absolute(), None, layout, then))

    def go_to(self, position: int) -> None:
        if 0 <= position < len(self.siblings):
            self.position = position
            self._request(_Request(self.siblings[position], self.siblings))

    def save(self, path: Path, *, force: bool = False) -> None:
        """Unless `force`, a project that something else has changed is not replaced."""
        self._workspace.announced.emit(f"{path.name} will be saved when the cut is finished.")
        self._workspace.when_solved(lambda: self._save(self._workspace.document, path, force))

    def autosave(self) -> None:
        document = self._workspace.document
        if (
            document is None
            or not document.touched  # Undoing every change must reach the draft too.
            or self._autosaved == (document.origin, document.revision)
        ):
            return
        self._autosaved = document.origin, document.revision
        work = document.snapshot()
        document.history.record()
        # The origin is looked up when the job runs: a save that is ahead of it changes that.
        self._workspace.disk.submit(
            lambda: self.autosaves.write(document.origin, document.source, work),
            lambda rescued: self._autosave_done(document, rescued),
            lambda error: self._autosave_failed(document, error),
        )

    def close(self) -> None:
        self._timer.stop()

    def _request(self, request: _Request) -> None:
        self._latest_request, path = request, request.path

        def load() -> _Loaded | None:
            if request is not self._latest_request:
                return None
            file = _first_file(path)
            opened = self.autosaves.open(file, request.layout)
            samples = [sample.image for sample in SAMPLES]
            listed = request.siblings or (samples if file in samples else files_beside(file))
            return _Loaded(file, listed, opened, prepare(opened.document.image))

        def show(loaded: _Loaded | None) -> None:
            if loaded is not None and request is self._latest_request:
                self._show(loaded, is_step=request.siblings is not None)
                if request.then is not None:
                    request.then()

        def again(layout: ReadOptions) -> None:
            self._request(replace(request, layout=layout))

        def fail(error: BaseException) -> None:
            self._workspace.announced.emit("")
            if not isinstance(error, gpucore.io.AmbiguousAxesError):
                self._workspace.report(error)
            elif request is not self._latest_request:
                return
            elif request.siblings is not None and self._axes in error.choices:
                again(ReadOptions(self._axes))
            else:
                self.axes_needed.emit(_first_file(path), error, again)

        def begin() -> None:
            self.requested.emit()
            self._workspace.announced.emit(f"Opening {path.name}…")
            self._workspace.disk.submit(
                load, lambda loaded: self._workspace.in_turn(lambda: show(loaded)), fail
            )

        self._workspace.in_turn(begin)

    def _show(self, loaded: _Loaded, *, is_step: bool) -> None:
        workspace, fresh = self._workspace, loaded.opened.document
        workspace.end_stroke()
        self.autosave()
        document = self._keep(fresh)
        self._autosaved = document.origin, document.revision
        self.path, self.siblings = loaded.path, loaded.siblings
        self._axes = document.source.layout.axes or (self._axes if is_step else None)
        self.position = self.siblings.index(loaded.path)
        self.opening.emit(loaded.picture)
        workspace.show(document, image_path_of(document, loaded.path))
        workspace.announced.emit("")
        if not is_step:
            workspace.preferences.recent_files = [loaded.path, *workspace.preferences.recent_files]
        self.opened.emit()
        if loaded.opened.problem:
            workspace.failed.emit(loaded.opened.problem)
        elif loaded.opened.recovered and document is fresh and not is_step:
            self.recovered.emit()

    def _keep(self, fresh: Document) -> Document:
        """`fresh`, unless the same file is still in memory, with its history."""
        document = next((kept for kept in (*self._kept, *self.at_risk) if kept.origin == fresh.origin), fresh)
        self._kept = [document, *(kept for kept in self._kept if kept is not document)]
        while len(self._kept) > 2 and sum(kept.nbytes for kept in self._kept) > KEPT_BYTES:
            self._kept.pop()
        return document

    def _save(self, document: Document | None, path: Path, force: bool) -> None:
        assert document is not None
        workspace = self._workspace
        work, revision = document.snapshot(), document.revision

        def write() -> None:
            saved = self.autosaves.save(path, document.origin, document.source, work, force=force)
            document.mark_saved(saved, work, revision)

        def tell(_: None) -> None:
            workspace.preferences.recent_files = [path, *workspace.preferences.recent_files]
            workspace.announced.emit(f"Saved {path}")
            workspace.metadata_changed.emit()

        def replace_it() -> None:
            workspace.when_solved(lambda: self._save(document, path, force=True))

        def fail(error: BaseException) -> None:
            workspace.announced.emit("")
            if not isinstance(error, ChangedMeanwhileError):
                workspace.report(error)
                return
            advice = "To keep both, use File > Save Project As."
            if error.kept is not None:
                workspace.preferences.recent_files = [error.kept, *workspace.preferences.recent_files]
                advice += f" Until then, your work is safe as {error.kept.name} in File > Open Recent."
            self.save_refused.emit(f"{error} {advice}", replace_it)

        workspace.disk.submit(write, tell, fail)

    def _autosave_if_idle(self) -> None:
        if not self._workspace.stroking:
            self.autosave()

    def _autosave_done(self, document: Document, rescued: Path | None) -> None:
        self.at_risk.discard(document)
        if rescued is not None:
            preferences = self._workspace.preferences
            preferences.recent_files = [rescued, *preferences.recent_files]
            self._workspace.failed.emit(
                f"Another window has also worked on {document.source.name}. "
                f"That work is kept as {rescued.name}, in File > Open Recent."
            )

    def _autosave_failed(self, document: Document, error: BaseException) -> None:
        if document not in self.at_risk:
            self.at_risk.add(document)
            advice = f"Save your work on {document.source.name} with File > Save Project."
            self._workspace.failed.emit(f"Autosave failed. {explain(error)} {advice}")


def _first_file(path: Path) -> Path:
    return files_in(path)[0] if path.is_dir() else path

"""The queue between a document and the thread that solves it."""

import logging
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field, replace
from enum import IntEnum
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

import gpucore
from gpucore.pixels import Region
from kerf.document import Document, Metadata, Snapshot, live_segmentation
from kerf.session._turns import Turns
from kerf.session._worker import Post

# An edit waits for an idle solver, so that it is painted in the same frame as its mask.
_MOVE_SECONDS, _CLICK_SECONDS = 0.007, 0.02  # at most


class _Effort(IntEnum):
    """What an edit calls for. Of edits that are merged, the greatest counts."""

    NONE = 0
    UPDATE = 1  # Cut again, with the objects' coarse answers as they are.
    COMMIT = 2  # End a correction.
    REFIT = 3  # Solve from all the marks.


class ReadyModel(NamedTuple):
    """A pretrained model that is loaded, and its encoding of the open picture. A volume has none."""

    model: gpucore.LoadedModel
    encoding: gpucore.ImageEncoding | None


@dataclass(frozen=True)
class Outcome:
    """The answer to a request, and where it `changed` the mask. `seconds` is None if nothing was solved."""

    patch: gpucore.LabelPatch | None = None
    model: gpucore.AppearanceModel | None = None
    changed: Region | None = None
    seconds: float | None = None
    hint: str | None = None
    error: Exception | None = None
    made_by: gpucore.LoadedModel | None = None


@dataclass
class _Request:
    """The edits that have been made since the solver's thread took the last request."""

    metadata: Metadata
    restore: Snapshot | None = None
    strokes: list[tuple[Region, NDArray[np.int16]]] = field(default_factory=list)
    effort: _Effort = _Effort.NONE
    ready: ReadyModel | None = None
    dropped: threading.Event = field(default_factory=threading.Event)  # Its state is gone, as after undo.
    answered: threading.Event = field(default_factory=threading.Event)


class _Engine:
    """Keeps a `LiveSegmentation` in step with the requests. Only the solver's thread calls it."""

    def __init__(self, image: gpucore.io.Image, backend: gpucore.BackendName) -> None:
        self.image, self.backend = image, backend
        self._live: gpucore.LiveSegmentation | None = None
        self._metadata = Metadata()
        self._made_by: gpucore.LoadedModel | None = None

    def answer(self, request: _Request) -> Outcome:
        live = self._live = self._live or live_segmentation(self.image, self.backend)
        started = time.perf_counter()
        self._apply_edits(live, request)
        solve = {_Effort.UPDATE: live.update, _Effort.COMMIT: live.commit, _Effort.REFIT: live.refit}
        if request.effort in solve:
            with suppress(gpucore.Cancelled):
                patch = solve[request.effort](cancel=request.dropped)
                self._note_model(live, request)
                seconds = time.perf_counter() - started
                return Outcome(patch, live.model, seconds=seconds, hint=live.hint, made_by=self._made_by)
        return Outcome(hint=live.hint)

    def _apply_edits(self, live: gpucore.LiveSegmentation, request: _Request) -> None:
        if request.restore is not None:
            self._metadata, self._made_by = request.restore.metadata, request.restore.metadata.made_by
            request.restore.load_into(live)
        before, after, ready = self._metadata, request.metadata, request.ready
        for area, patch in request.strokes:
            live.set_strokes(area.x0, area.y0, patch, area.z0)
        for new in after.objects if after.objects is not before.objects else ():
            old = before.by_number.get(new.number)
            if new.box != (old and old.box):
                live.set_box(new.box, new.number)
            if old is None or new.level != old.level:
                live.set_level(new.level, new.number)
        if after.objects is not before.objects:
            live.keep(after.exact, locked=after.locked)
        live.configure(replace(after.settings, model=ready.model.name if ready else None))
        if ready and ready.encoding:
            live.set_encoding(ready.encoding)
        self._metadata = after

    def _note_model(self, live: gpucore.LiveSegmentation, request: _Request) -> None:
        if request.effort == _Effort.REFIT or live.model is None:
            self._made_by = None
        if request.ready and live.model is not None:
            self._made_by = request.ready.model


class SolveQueue:
    """Call the methods from the thread that owns the document, just after the edit that each names.

    On that same thread the document is given each new mask, and `report` is told. Edits that arrive during
    a solve do not wait, and are merged into one request. But nothing joins a finished correction, so the
    mask does not depend on how fast the user works.
    """

    _document: Document
    _engine: _Engine

    def __init__(self, post: Post, report: Callable[[Outcome], None]) -> None:
        self.find_model: Callable[[], ReadyModel | None] = lambda: None
        self._post, self._report = post, report
        self._thread = ThreadPoolExecutor(1, thread_name_prefix="kerf-solver")
        self._lock = threading.Lock()
        self._waiting: _Request | None = None  # Not yet taken by the solver's thread, so edits may join it.
        self._unanswered: list[_Request] = []
        self._needs_commit = False
        self._needs_new_engine = False
        self.turns = Turns()

    @property
    def busy(self) -> bool:
        return bool(self._unanswered)

    def warm_up(self, backend: gpucore.BackendName, done: Callable[[BaseException | None], None]) -> None:
        """Compile the solver ahead of any solve. `done` is posted with the error, if there was one."""

        def compile_solver() -> None:
            if backend == "cpu":
                gpucore.precompile(backend=backend)
            gpucore.warm_up(backend)

        future = self._thread.submit(compile_solver)
        future.add_done_callback(lambda _: self._post(lambda: done(future.exception())))

    def attach(self, document: Document, backend: gpucore.BackendName) -> None:
        """Start afresh, on a new document or another backend."""
        self._document, self._engine = document, _Engine(document.image, backend)
        self.state_replaced()

    def state_replaced(self) -> None:
        """After undo, redo and the like. Only a state whose mask was never finished is solved."""
        document = self._document
        self._drop_requests()
        self._needs_new_engine |= self._engine.image.grid_spacing != document.image.grid_spacing
        self._needs_new_engine |= self._engine.image.cut_channels != document.image.cut_channels
        self._needs_commit = False
        catch_up = _Effort.REFIT if document.metadata.needs_refit else _Effort.COMMIT
        self._request(_Effort.NONE if document.metadata.solved else catch_up, document.snapshot())

    def painted(self, area: Region) -> None:
        self._needs_commit = True
        self._seal(_Effort.COMMIT)
        is_idle = all(request is self._waiting for request in self._unanswered)
        if is_idle and self.turns.is_behind:  # This move is then cut together with the next.
            self.turns.hold_solver()
        self._request(_Effort.UPDATE, painted=area)
        if is_idle and not self.turns.is_behind:
            self._give_way(_MOVE_SECONDS)

    def prompt_finished(self, painted: Region | None = None, *, starts_object: bool = False) -> None:
        """At the end of a stroke, or after a click, a new box or a new level."""
        self._needs_commit, was_idle = False, not self.busy
        self._seal(_Effort.COMMIT)
        if not ((starts_object or painted) and self.find_model()):
            self._request(_Effort.COMMIT, painted=painted)
            self.turns.release_solver()
            return
        # A first answer comes at once. The commit may have to encode a crop, or a volume's slices.
        self._request(_Effort.UPDATE, painted=painted)
        self._seal(_Effort.UPDATE)
        self._request(_Effort.COMMIT)
        if was_idle:
            self._give_way(_CLICK_SECONDS)

    def refit(self) -> None:
        """After new settings, or when the user asks."""
        self._request(_Effort.REFIT)

    def close(self) -> None:
        self._drop_requests()
        self._thread.shutdown(wait=False)

    def _request(
        self, effort: _Effort, restore: Snapshot | None = None, painted: Region | None = None
    ) -> None:
        document = self._document
        if self._needs_new_engine:
            self._engine, self._needs_new_engine = _Engine(document.image, self._engine.backend), False
            restore = document.snapshot()
        with self._lock:
            request = self._waiting
            if request is None:
                request = self._waiting = _Request(document.metadata, restore)
                self._unanswered.append(request)
                self._thread.submit(self._solve, self._engine, request)
            request.metadata, request.effort = document.metadata, max(request.effort, effort)
            request.ready = self.find_model()
            if painted is not None:
                request.strokes.append((painted, painted.of(document.strokes).copy()))

    def _give_way(self, seconds: float) -> None:
        self.turns.release_solver()
        self._unanswered[0].answered.wait(seconds)

    def _seal(self, least: _Effort) -> None:
        """Later edits do not join a waiting request of at least this effort."""
        with self._lock:
            if self._waiting is not None and self._waiting.effort >= least:
                self._waiting = None

    def _drop_requests(self) -> None:
        with self._lock:
            self._waiting = None
        for request in self._unanswered:
            request.dropped.set()
        self._unanswered.clear()

    def _solve(self, engine: _Engine, request: _Request) -> None:
        self.turns.wait()
        with self._lock:
            if self._waiting is request:
                self._waiting = None
        if request.dropped.is_set():
            return
        try:
            answer = engine.answer(request)
        except Exception as error:
            logging.getLogger("kerf").debug("The solver failed.", exc_info=True)
            # Without its traceback, which would keep the failed engine's memory.
            failure = error.with_traceback(None)
            self._post(lambda: self._fail(request, failure))
        else:
            if answer.patch:
                self.turns.hold_solver()
            self._post(lambda: self._deliver(request, answer))
        request.answered.set()

    def _deliver(self, request: _Request, answer: Outcome) -> None:
        if request.dropped.is_set():
            return
        self._unanswered.pop(0)
        if answer.patch:
            self.turns.note_answer()
        if answer.seconds is not None:
            solved = not self._unanswered and not self._needs_commit
            changed = self._document.accept(answer.patch, answer.model, solved, answer.made_by)
            answer = replace(answer, changed=changed)
        self._report(answer)

    def _fail(self, request: _Request, error: Exception) -> None:
        if not request.dropped.is_set():
            self._drop_requests()
            self._needs_new_engine = True
            self._report(Outcome(error=error))

"""Keeps a document's mask in step with its prompts, solving on a thread of its own."""

import logging
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from enum import IntEnum
from itertools import zip_longest

import numpy as np
from numpy.typing import NDArray

import gpucore
from kerf.document._block import Block
from kerf.document._document import Document
from kerf.document._state import Labels, Metadata, Snapshot

# A dab gives an idle solver this long, which is well under a frame. A quick solve then has Python's lock to
# itself, and its mask is painted together with the dab.
_HEAD_START_SECONDS = 0.004


def final_labels(document: Document, backend: gpucore.BackendName = "auto") -> Labels:
    """The stored mask. Only a document that was saved in the middle of a solve is solved."""
    if document.metadata.solved:
        return document.labels
    live = _solver_for(document.image, backend)
    document.snapshot().hand_to(live)
    live.refit()
    return live.labels()


def _solver_for(image: gpucore.io.Image, backend: gpucore.BackendName) -> gpucore.LiveSegmentation:
    return gpucore.LiveSegmentation(
        image.colors, spacing=image.grid_spacing, channel_axis=-1, backend=backend
    )


class Effort(IntEnum):
    """What an edit calls for. Of edits that are merged, the greatest counts."""

    NONE = 0
    UPDATE = 1
    REFIT = 2


@dataclass(frozen=True)
class Outcome:
    """What one turn of the solver did to the document."""

    changed: Block | None = None
    seconds: float | None = None
    hint: str | None = None
    error: Exception | None = None


@dataclass
class _Order:
    """The edits that have piled up since the solver last looked."""

    metadata: Metadata
    restore: Snapshot | None = None
    strokes: list[tuple[Block, NDArray[np.int16]]] = field(default_factory=list)
    effort: Effort = Effort.NONE
    # `cancel` only stops the solve. An order that is `dropped` is about a state that no longer exists.
    cancel: threading.Event = field(default_factory=threading.Event)
    dropped: bool = False
    posted: threading.Event = field(default_factory=threading.Event)  # its answer


@dataclass(frozen=True)
class _Answer:
    patch: gpucore.LabelPatch | None
    model: gpucore.AppearanceModel | None
    hint: str | None
    seconds: float | None


class _Engine:
    """The solver's side. Only the solver's thread touches it."""

    def __init__(self, image: gpucore.io.Image, backend: gpucore.BackendName) -> None:
        self.image, self.backend = image, backend
        self._live: gpucore.LiveSegmentation | None = None
        self._facts = Metadata()

    def carry_out(self, order: _Order) -> _Answer:
        live = self._live = self._live or _solver_for(self.image, self.backend)
        started = time.perf_counter()
        self._apply_edits(live, order)
        if order.effort != Effort.NONE:
            with suppress(gpucore.Cancelled):
                patch = (live.refit if order.effort == Effort.REFIT else live.update)(cancel=order.cancel)
                return _Answer(patch, live.model, live.hint, time.perf_counter() - started)
        return _Answer(None, live.model, live.hint, None)

    def _apply_edits(self, live: gpucore.LiveSegmentation, order: _Order) -> None:
        if (work := order.restore) is not None:
            self._facts = work.metadata
            work.hand_to(live)
        for area, patch in order.strokes:
            x0, y0, *z0 = area.corner
            live.set_strokes(x0, y0, patch, *z0)
        if order.metadata.objects is not self._facts.objects:
            for number, (old, new) in enumerate(zip_longest(self._facts.boxes, order.metadata.boxes), 1):
                if new != old:
                    live.set_box(new, number)
        if order.metadata.settings != self._facts.settings:
            live.configure(order.metadata.settings)
        self._facts = order.metadata


class LiveCut:
    """Call the methods from the thread that owns the document, just after the edit that each names.

    `post` must run a function on that same thread, soon. There the document is given each new mask,
    and `report` is told. Edits that arrive during a solve do not wait, and are merged into the next.
    """

    def __init__(
        self, post: Callable[[Callable[[], object]], None], report: Callable[[Outcome], None]
    ) -> None:
        self._post, self._report = post, report
        self._thread = ThreadPoolExecutor(1, thread_name_prefix="kerf-solver")
        self._attached: tuple[Document, _Engine] | None = None
        self._lock = threading.Lock()
        self._waiting: _Order | None = None
        self._unanswered: list[_Order] = []
        self._model_is_behind = False
        self._engine_is_spoilt = False

    @property
    def busy(self) -> bool:
        return bool(self._unanswered)

    def warm_up(self, backend: gpucore.BackendName, done: Callable[[BaseException | None], None]) -> None:
        """Compile the solver ahead of any solve. `done` is posted with the error, if there was one."""
        future = self._thread.submit(lambda: gpucore.warm_up(backend))
        future.add_done_callback(lambda _: self._post(lambda: done(future.exception())))

    def attach(self, document: Document, backend: gpucore.BackendName) -> None:
        """Start afresh, on a new document or another backend."""
        self._attached = document, _Engine(document.image, backend)
        self.state_replaced()

    def state_replaced(self) -> None:
        """After undo, redo and the like. Only a state whose mask was never finished is solved."""
        assert self._attached is not None
        document, engine = self._attached
        self._drop_orders()
        self._engine_is_spoilt |= engine.image.grid_spacing != document.image.grid_spacing
        self._model_is_behind = False
        self._order(Effort.NONE if document.metadata.solved else Effort.REFIT, restore=document.snapshot())

    def painted(self, area: Block) -> None:
        self._model_is_behind, was_idle = True, not self.busy
        self._put_off_refits()
        self._order(Effort.UPDATE, painted=area)
        if was_idle:
            self._unanswered[-1].posted.wait(_HEAD_START_SECONDS)

    def prompt_finished(self) -> None:
        """At the end of a stroke, or after a new box."""
        self._model_is_behind = False
        self._put_off_refits()
        self._order(Effort.REFIT)

    def configured(self) -> None:
        """The settings shape the model too."""
        self._order(Effort.REFIT)

    def close(self) -> None:
        self._drop_orders()
        self._attached = None
        self._thread.shutdown(wait=False)

    def _order(self, effort: Effort, restore: Snapshot | None = None, painted: Block | None = None) -> None:
        assert self._attached is not None
        document, engine = self._attached
        if self._engine_is_spoilt:
            engine, restore = _Engine(document.image, engine.backend), document.snapshot()
            self._attached, self._engine_is_spoilt = (document, engine), False
        with self._lock:
            order = self._waiting
            if order is None:
                order = self._waiting = _Order(document.metadata, restore)
                self._unanswered.append(order)
                self._thread.submit(self._solve, engine, order)
            order.metadata, order.effort = document.metadata, max(order.effort, effort)
            if painted is not None:
                order.strokes.append((painted, document.strokes[painted.slices].copy()))

    def _put_off_refits(self) -> None:
        """A refit is several solves, and the brush should not wait for one that it has made obsolete."""
        with self._lock:
            for order in self._unanswered:
                if order is self._waiting:
                    order.effort = min(order.effort, Effort.UPDATE)
                elif order.effort == Effort.REFIT and order.metadata.model is not None:
                    order.cancel.set()

    def _drop_orders(self) -> None:
        with self._lock:
            self._waiting = None
        for order in self._unanswered:
            order.dropped = True
            order.cancel.set()
        self._unanswered.clear()

    def _solve(self, engine: _Engine, order: _Order) -> None:
        with self._lock:
            if self._waiting is order:
                self._waiting = None
        if order.dropped:
            return
        try:
            answer = engine.carry_out(order)
        except Exception as error:
            logging.getLogger("kerf").debug("The solver failed.", exc_info=True)
            # Without its traceback, which would keep the failed engine's memory.
            failure = error.with_traceback(None)
            self._post(lambda: self._fail(order, failure))
        else:
            self._post(lambda: self._deliver(order, answer))
        order.posted.set()

    def _deliver(self, order: _Order, answer: _Answer) -> None:
        if order.dropped or self._attached is None:
            return
        document = self._attached[0]
        self._unanswered.pop(0)
        changed = None
        if answer.seconds is not None:
            solved = not self._unanswered and not self._model_is_behind
            changed = document.accept(answer.patch, answer.model, solved)
        self._report(Outcome(changed, answer.seconds, answer.hint))

    def _fail(self, order: _Order, error: Exception) -> None:
        if not order.dropped:
            self._drop_orders()
            self._engine_is_spoilt = True
            self._report(Outcome(error=error))

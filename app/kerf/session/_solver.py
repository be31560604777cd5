"""The live solver: which backend it runs on, and its fall to the CPU."""

from typing import Literal

import gpucore
from kerf.document import Document
from kerf.session._event import Event
from kerf.session._queue import Outcome, SolveQueue
from kerf.session._worker import Post


class LiveSolver:
    """Solves on the GPU for as long as that works. Edits go to its `queue`.

    Attributes:
        backend: Where solvers should run now.
        gpu_error: Why the GPU is not in use, if it was wanted.
        hint: What the solver still needs drawn, if anything.
        seconds: How long the last solve took.
    """

    def __init__(self, post: Post, backend: gpucore.BackendName) -> None:
        self.changed = Event[[]]()  # An attribute, or `queue.busy`.
        self.answered = Event[[Outcome]]()
        self.failed = Event[[BaseException]]()
        self.fell_to_cpu = Event[[BaseException]]()  # Not where "auto" finds no GPU at the start.
        self.backend: Literal["cuda", "cpu"] = "cpu" if backend == "cpu" else "cuda"
        self.gpu_error: BaseException | None = None
        self.hint: str | None = None
        self.seconds: float | None = None
        self.queue = SolveQueue(post, self._take_outcome)
        self._gpu_is_optional = backend == "auto"
        self._document: Document | None = None
        self._warm_up()

    def attach(self, document: Document) -> None:
        """If the GPU only lacked memory for the last image, it is tried again."""
        if isinstance(self.gpu_error, MemoryError):
            self.backend, self.gpu_error = "cuda", None
        self._document, self.hint, self.seconds = document, None, None
        self.queue.attach(document, self.backend)

    def fall_to_cpu(self, error: BaseException) -> None:
        if self.backend == "cpu":
            return
        # Without its traceback, which would keep the failed solver's memory.
        self.backend, self.gpu_error = "cpu", error.with_traceback(None)
        if not (self.warming_up and self._gpu_is_optional):
            self.fell_to_cpu.emit(error)
        self._warm_up()
        if self._document is not None:
            self.queue.attach(self._document, "cpu")
        self.changed.emit()

    def _warm_up(self) -> None:
        backend = self.backend

        def finish(error: BaseException | None) -> None:
            if error is not None:
                self._handle_failure(error, backend)
            self.warming_up = backend != self.backend
            self.changed.emit()

        self.warming_up = True
        self.queue.warm_up(backend, finish)

    def _take_outcome(self, outcome: Outcome) -> None:
        if outcome.error is not None:
            self._handle_failure(outcome.error, self.backend)
        self.hint, self.seconds = outcome.hint, outcome.seconds or self.seconds
        self.answered.emit(outcome)
        self.changed.emit()

    def _handle_failure(self, error: BaseException, backend: str) -> None:
        if backend == "cuda" and isinstance(error, gpucore.DeviceError):
            self.fall_to_cpu(error)
        else:
            self.failed.emit(error)

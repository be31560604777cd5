"""A call's time limit, cancel event and progress callback.

Unlike the runtime's `Monitor`, this never raises `Cancelled`: a search that is stopped still has an answer.
"""

import math
import time
from collections.abc import Iterator
from contextlib import contextmanager
from numbers import Real
from threading import Event

from gpucore.runtime import InputError, Progress, ProgressCallback
from gpucore.search._result import SearchPlan, SearchProgress, SearchStats


class SearchMonitor:
    def __init__(self, time_limit: object, progress: ProgressCallback | None, cancel: Event | None) -> None:
        if time_limit is None:
            time_limit = math.inf
        if not (isinstance(time_limit, Real) and float(time_limit) >= 0):
            raise InputError(f"time_limit is {time_limit!r}; it must be 0 or more seconds, or None.")
        self._limit = float(time_limit)
        self._progress, self._cancel = progress, cancel
        self._start = time.perf_counter()

    def elapsed(self) -> float:
        return time.perf_counter() - self._start

    def remaining(self) -> float:
        return self._limit - self.elapsed()

    def must_stop(self, share: float = 1.0) -> bool:
        """Whether the call was cancelled, or has used this share of its time."""
        return (self._cancel is not None and self._cancel.is_set()) or self.elapsed() >= share * self._limit

    @contextmanager
    def paused(self) -> Iterator[None]:
        """For compiling, so that a first call gives as good an answer as a second."""
        start = time.perf_counter()
        yield
        self._start += time.perf_counter() - start

    @contextmanager
    def at_most(self, seconds: float) -> Iterator[None]:
        """For a step that is worth only so much of the time."""
        whole = self._limit
        self._limit = min(whole, self.elapsed() + seconds)
        try:
            yield
        finally:
            self._limit = whole

    def report(self, stage: str, done: int, total: int | None = None) -> None:
        if self._progress is not None:
            self._progress(Progress(stage, done, total))

    def report_search(self, stats: SearchStats, plan: SearchPlan) -> None:
        total = plan.nodes if plan.nodes is not None and plan.nodes >= stats.nodes else None
        if self._progress is not None:
            self._progress(SearchProgress("Searching", stats.nodes, total, plan, stats.nodes_per_second))

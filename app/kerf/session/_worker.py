"""Runs slow things on another thread, and brings their results back."""

from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

T = TypeVar("T")

Post = Callable[[Callable[[], object]], None]
"""Has a function called soon on the thread that owns the session. Any thread may call it."""


class Worker:
    """One thread, which does its jobs in the order given."""

    def __init__(self, name: str, post: Post) -> None:
        self._thread = ThreadPoolExecutor(1, thread_name_prefix=f"kerf-{name}")
        self._post = post
        self._unfinished = 0

    @property
    def busy(self) -> bool:
        return self._unfinished > 0

    def submit(
        self, work: Callable[[], T], done: Callable[[T], object], failed: Callable[[BaseException], object]
    ) -> Future[T]:
        """`done` or `failed` is posted when `work` ends."""

        def finish(future: Future[T]) -> None:
            self._unfinished -= 1
            error = future.exception()
            if error is None:
                done(future.result())
            else:
                failed(error)

        self._unfinished += 1
        future = self._thread.submit(work)
        future.add_done_callback(lambda _: self._post(lambda: finish(future)))
        return future

    def close(self) -> None:
        """Jobs already given still run before the process ends."""
        self._thread.shutdown(wait=False)

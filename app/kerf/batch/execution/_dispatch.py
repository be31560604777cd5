"""Hands jobs to workers a few at a time, and gives a second chance to those that a lack of memory stopped."""

from __future__ import annotations

import logging
import os
from collections import deque
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, CancelledError, Future, wait
from dataclasses import dataclass, field
from importlib import import_module
from typing import Any

import gpucore
from kerf.batch._job import Job, Recipe, Row, failure
from kerf.batch.execution._cluster import cluster
from kerf.batch.execution._gpu_server import diagnosis, solve
from kerf.batch.execution._pool import Workers, local_processes, take_logged, this_process
from kerf.batch.execution._pool_size import Machine, PoolSize
from kerf.batch.store._folder import OutputFolder

_Answer = tuple[Row, list[logging.LogRecord]]

_POLL_SECONDS = 0.2  # between looks at `cancel`
_DIED = "its worker died, perhaps for lack of memory."


@dataclass
class Dispatcher:
    """`finished` hears of each job once. `check_cancel` may raise."""

    recipe: Recipe
    folder: OutputFolder
    finished: Callable[[Job, Row], None]
    check_cancel: Callable[[], None]
    _stopped: list[tuple[Job, str]] = field(default_factory=list)

    def run_on_cluster(self, jobs: Iterable[Job], backend: gpucore.BackendName, address: str) -> None:
        with cluster(address) as workers:
            self._feed(workers, deque(jobs), backend)
        self._give_up()

    def run_here(self, jobs: Sequence[Job], backend: gpucore.BackendName, count: int | None) -> None:
        waiting, images = deque(jobs), [job.image.path for job in jobs]
        machine = Machine(backend) if 1 in (count, len(jobs)) else Machine.guess(backend)
        is_guess = bool(machine.gpus)
        while waiting:
            pool_size = machine.pool_size(images, count)
            with this_process() if pool_size == PoolSize(1) else local_processes(pool_size) as workers:
                if is_guess:
                    guess, is_guess = machine, False
                    machine = Machine.found(backend, _first_answer(workers, pool_size, _diagnose_gpu))
                    if machine != guess:
                        continue
                self._feed(workers, waiting, machine.backend)
            if pool_size != PoolSize(1):
                self._retry_alone(PoolSize(1, pool_size.gpus[:1]), machine.backend)
        self._give_up()

    def _retry_alone(self, pool_size: PoolSize, backend: gpucore.BackendName) -> None:
        """With all the memory to itself a large image may fit, and one that kills its worker is found out."""
        waiting = deque(job for job, _ in self._stopped)
        self._stopped.clear()
        while waiting:
            with local_processes(pool_size) as workers:
                _first_answer(workers, pool_size, os.getpid)
                self._feed(Workers(workers.submit, 1), waiting, backend)
        self._give_up()

    def _give_up(self) -> None:
        for job, reason in self._stopped:
            self.finished(job, failure(job, reason))
        self._stopped.clear()

    def _feed(self, workers: Workers, waiting: deque[Job], backend: gpucore.BackendName) -> None:
        """Returns when no job waits, or when the workers are broken."""
        running: dict[Future[_Answer], Job] = {}
        is_broken = False
        while running or (waiting and not is_broken):
            self.check_cancel()
            try:
                while waiting and not is_broken and len(running) < workers.capacity:
                    future = workers.submit(_process, waiting[0], self.recipe, self.folder, backend)
                    running[future] = waiting.popleft()
            except BrokenExecutor:
                is_broken = True
            for future in wait(running, _POLL_SECONDS, FIRST_COMPLETED).done:
                self._collect(running.pop(future), future, workers)

    def _collect(self, job: Job, future: Future[_Answer], workers: Workers) -> None:
        lost: tuple[type[BaseException], ...] = (BrokenExecutor, *workers.lost)
        try:
            row, logged = future.result()
        except MemoryError as error:
            self._stopped.append((job, f"out of memory. {error}".rstrip()))
        except lost:
            self._stopped.append((job, _DIED))
        except CancelledError:
            raise gpucore.Cancelled("The scheduler has dropped the batch. Run again to go on.") from None
        else:
            for record in logged:
                logging.getLogger(record.name).log(record.levelno, record.getMessage())
            self.finished(job, row)


def _first_answer(workers: Workers, pool_size: PoolSize, question: Callable[[], Any]) -> Any:
    """Asking every worker starts them all."""
    try:
        asked = [workers.submit(question) for _ in range(pool_size.workers)]
        return wait(asked, return_when=FIRST_COMPLETED).done.pop().result()
    except BrokenExecutor:
        raise gpucore.InputError(
            'Workers cannot start. A script must call run_batch under `if __name__ == "__main__":`, '
            "or give workers=1."
        ) from None


def _diagnose_gpu() -> gpucore.Diagnosis:
    import_module("kerf.batch.execution._work")  # while the GPU server opens the GPU
    return solve(diagnosis)


def _process(job: Job, recipe: Recipe, folder: OutputFolder, backend: gpucore.BackendName) -> _Answer:
    from kerf.batch.execution._work import process  # Only workers need its slow imports.

    return process(job, recipe, folder, backend), take_logged()

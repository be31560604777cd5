"""Hands jobs to workers a few at a time, and retries those that a lack of memory may have stopped."""

from __future__ import annotations

import logging
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, CancelledError, Future, wait
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from importlib.util import find_spec
from itertools import islice
from pathlib import Path

import gpucore
from kerf.batch._job import Job, Recipe, Row, failure
from kerf.batch.execution._children import take_logged
from kerf.batch.execution._gpu_server import diagnosis, solve
from kerf.batch.execution._pool import LocalPool, Workers, cluster, local_processes
from kerf.batch.execution._pool_size import Machine, PoolSize
from kerf.batch.store._folder import OutputFolder

_Answer = tuple[list[Row | MemoryError], list[logging.LogRecord]]
_Stopped = list[tuple[Job, str]]  # jobs that ran out of memory or lost their worker, each with the reason

_SLOW_TO_PLAN = 200  # images
_POLL_SECONDS = 0.2  # between looks at `cancel`


@dataclass
class Dispatcher:
    """`finished` is called once for each job. `check_cancel` raises if the caller wants to stop."""

    recipe: Recipe
    folder: OutputFolder
    backend: gpucore.BackendName
    finished: Callable[[Job, Row], None]
    check_cancel: Callable[[], None]

    def run_on_cluster(self, jobs: Sequence[Job], address: str) -> None:
        with cluster(address) as workers:
            if self.backend == "auto" and workers.ask_each and any(job.model for job in jobs):
                # A model's masks differ a little between devices, so all workers use the same kind.
                answers = workers.ask_each(_has_gpu).values() or [workers.submit(_has_gpu).result()]
                self.backend = "cuda" if all(answers) else "cpu"
            self._give_up(self._run(workers, deque(jobs)))

    def run_here(self, jobs: Sequence[Job], count: int | None, pool: LocalPool) -> None:
        """The death of a worker breaks its pool, so new pools are started until no job waits."""
        waiting, images, asked = deque(jobs), [job.image.path for job in jobs], self.backend
        machine = Machine(asked) if 1 in (count, len(jobs)) else Machine.guess(asked)
        is_guess, has_model = bool(machine.gpus), any(job.model for job in jobs)
        size = machine.pool_size(images, count, has_model)
        while waiting:
            with ExitStack() as on_failure:
                on_failure.callback(pool.close)  # No worker may write once the folder is unlocked.
                workers = pool.take(size, has_model)
                if is_guess:
                    machine, is_guess = Machine.found(asked, _diagnose(workers)), False
                    guessed, size = size, machine.pool_size(images, count, has_model)
                    if size != guessed:
                        continue
                self.backend, recipe = machine.backend, self.recipe
                if self.backend == "cpu" and recipe.settings.method == "mincut" and not recipe.superpixels:
                    gpucore.precompile(backend="cpu")  # Or each worker would compile all of it.
                stopped = self._run(workers, waiting, size.group)
                if not stopped and not waiting:
                    workers.dismiss()
                    on_failure.pop_all()
            self._give_up(stopped if size == PoolSize(1) else self._retry_alone(stopped, size))

    def _retry_alone(self, stopped: _Stopped, size: PoolSize) -> _Stopped:
        """With all the memory to itself a large image may fit, and one that kills its worker is found out."""
        waiting, stopped_again = deque(job for job, _ in stopped), []
        while waiting:
            with local_processes(PoolSize(1, size.gpus[:1]), any(job.model for job in waiting)) as workers:
                stopped_again += self._run(Workers(workers.submit, 1), waiting)
        return stopped_again

    def _give_up(self, stopped: _Stopped) -> None:
        for job, reason in stopped:
            self.finished(job, failure(job, reason))

    def _run(self, workers: Workers, waiting: deque[Job], most: int = 1) -> _Stopped:
        """Returns when no job waits, or when the workers are broken. Each takes up to `most` at a time."""
        running: dict[Future[_Answer], list[Job]] = {}
        stopped, is_broken, group = [], False, min(most, -(-len(waiting) // workers.capacity))
        while running or (waiting and not is_broken):
            self.check_cancel()
            try:
                while waiting and not is_broken and len(running) < workers.capacity:
                    jobs = [*islice(waiting, group)]
                    future = workers.submit(_process, jobs, self.recipe, self.folder, self.backend)
                    running[future] = [waiting.popleft() for _ in jobs]
            except BrokenExecutor:
                is_broken = True
            for future in wait(running, _POLL_SECONDS, FIRST_COMPLETED).done:
                stopped += self._collect(running.pop(future), future, workers.lost)
        return stopped

    def _collect(self, jobs: list[Job], future: Future[_Answer], lost: type[BaseException]) -> _Stopped:
        try:
            outcomes, logged = future.result()
        except lost:
            return [(job, "its worker died, perhaps for lack of memory.") for job in self._unfinished(jobs)]
        except CancelledError:
            raise gpucore.Cancelled("The scheduler has dropped the batch. Run again to go on.") from None
        for record in logged:
            logging.getLogger(record.name).log(record.levelno, record.getMessage())
        stopped = []
        for job, outcome in zip(jobs, outcomes, strict=True):
            if isinstance(outcome, MemoryError):
                stopped.append((job, f"out of memory. {outcome}".rstrip()))
            else:
                self.finished(job, outcome)
        return stopped

    def _unfinished(self, jobs: list[Job]) -> Iterator[Job]:
        """Of a dead worker's. Doing the others again would lose the notes in their rows."""
        for job in jobs:
            record = self.folder.read_record(job)
            if record and record.is_up_to_date(job, self.recipe, self.folder.path):
                self.finished(job, record.row)
            else:
                yield job


def start_early(
    pool: LocalPool, images: Sequence[Path], count: int | None, backend: gpucore.BackendName
) -> None:
    """For a batch with no model, all of whose images are likely to need work."""
    if count != 1 and len(images) >= _SLOW_TO_PLAN and (backend == "cpu" or find_spec("cupy")):
        pool.start(Machine.guess(backend).pool_size(images, count), has_model=False)


def _diagnose(workers: Workers) -> gpucore.Diagnosis:
    try:
        found: gpucore.Diagnosis = workers.submit(solve, diagnosis).result()
        return found
    except BrokenExecutor:
        raise gpucore.DeviceError("A process died while opening the GPU. `kerf doctor` says more.") from None


def _has_gpu() -> bool:
    found = diagnosis()
    return bool(found.gpus) and not found.problem


def _process(jobs: list[Job], recipe: Recipe, folder: OutputFolder, backend: gpucore.BackendName) -> _Answer:
    from kerf.batch.execution._group import run_group  # Only workers need these slow imports.
    from kerf.batch.execution._work import process

    def outcome(job: Job) -> Row | MemoryError:
        try:
            return process(job, recipe, folder, backend)
        except MemoryError as error:
            return MemoryError(str(error))  # Without its frames, which hold arrays.

    if len(jobs) == 1:
        return [outcome(jobs[0])], take_logged()
    return [one.result() for one in run_group([partial(outcome, job) for job in jobs])], take_logged()

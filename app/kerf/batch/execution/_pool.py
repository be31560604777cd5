"""Where the work runs: in this process, in a pool of processes on this machine, or on a cluster."""

from __future__ import annotations

import importlib
import logging
import os
import pkgutil
import socket
import sys
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, Future, ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from functools import partial
from queue import SimpleQueue
from typing import Any, NamedTuple

import loky

import gpucore
from gpucore.runtime import starting_processes
from kerf.batch.execution import _cpu_server, _gpu_server
from kerf.batch.execution._channel import CLOSED, receive, send
from kerf.batch.execution._children import Channels, WorkerChannels, is_not_in_a_row, run_server, run_workers
from kerf.batch.execution._pool_size import PoolSize

_QUEUED_PER_WORKER = 2
_QUEUED_ON_A_CLUSTER = 256  # at least, since workers may join later
_CONNECT_SECONDS = 15
# By default glibc returns each image's memory to the system, and the next image pays for the page faults.
_MALLOC = {
    "MALLOC_MMAP_THRESHOLD_": str(2**24),
    "MALLOC_TRIM_THRESHOLD_": str(2**26),
    "MALLOC_ARENA_MAX": "1",
}
_CONTEXT = loky.backend.get_context("loky")  # New interpreters, since CUDA does not survive a fork.
# Workers that are forked from one of those share its imports. The executors of loky and of the standard
# library cannot start them so: the latter's fork server runs the caller's script again.
_CAN_FORK = sys.platform == "linux"


class Workers(NamedTuple):
    """`capacity` is how many jobs to hand over at a time. A job whose worker died raises `lost`."""

    submit: Callable[..., Future[Any]]
    capacity: int
    lost: type[BaseException] = BrokenExecutor
    ask_each: Callable[[Callable[[], Any]], dict[str, Any]] | None = None  # on a cluster, of those there now
    dismiss: Callable[[], object] = lambda: None  # lets idle processes end, and does not wait for that


@contextmanager
def this_process() -> Iterator[Workers]:
    def submit(function: Callable[..., object], *arguments: object) -> Future[object]:
        future: Future[object] = Future()
        try:
            future.set_result(function(*arguments))
        except Exception as error:
            future.set_exception(error)
        return future

    logging.getLogger("gpucore").addFilter(is_not_in_a_row)
    try:
        yield Workers(submit, 1)
    finally:
        logging.getLogger("gpucore").removeFilter(is_not_in_a_row)


@contextmanager
def local_processes(size: PoolSize, has_model: bool = False) -> Iterator[Workers]:
    """Starts the servers and the workers. Each ends at once when the block does or this process is killed."""
    threads = str(max(gpucore.allowed_threads() // size.workers, 1))
    # PyTorch takes the second.
    common = _unless_set(OPENBLAS_NUM_THREADS=threads, OMP_NUM_THREADS=threads, **_MALLOC)
    # Beside a GPU that PyTorch cannot use, the servers run the model on the cores.
    shared = _unless_set(OMP_NUM_THREADS=str(max(gpucore.allowed_threads() // max(len(size.gpus), 1), 1)))
    with ExitStack() as stack:
        calls = stack.enter_context(closing(_Calls(size.workers)))
        parent, held = map(stack.enter_context, _CONTEXT.Pipe(duplex=False))

        def dismiss() -> None:
            if not held.closed:
                held.send_bytes(b"end")  # Closing is not enough, since a fork of the caller holds a copy.
                held.close()

        def start(
            run: Callable[..., None], *arguments: object, env: dict[str, str], forks: bool = False
        ) -> None:
            process = _CONTEXT.Process(target=run, args=(parent, *arguments), env=common | env)
            with starting_processes():
                process.start()
                stack.callback(process.join)
                # One that has forked must outlive its workers, so that joining it waits for them.
                stack.callback(dismiss if forks else process.terminate)

        def start_server(serve: Callable[[Channels], None], clients: int, **env: str) -> list[socket.socket]:
            """Returns its clients' ends of the channels to it."""
            near, far = zip(*(socket.socketpair() for _ in range(clients)), strict=True)
            start(run_server, serve, far, env=env)
            for end in far:
                end.close()
            return list(map(stack.enter_context, near))

        to_gpus, to_cpus = [], []
        for index, gpu in enumerate(size.gpus):
            clients = len(range(index, size.workers, len(size.gpus)))
            own = shared | ({"CUDA_VISIBLE_DEVICES": gpu} if gpu else {})
            # A stream for each thread lets their kernels overlap, but PyTorch cannot hand arrays to one.
            own["CUPY_CUDA_PER_THREAD_DEFAULT_STREAM"] = "0" if has_model else "1"
            to_gpus.append(start_server(_gpu_server.serve, clients, **own))
        waiting, compiling = _CONTEXT.Pipe(duplex=False)
        with waiting, compiling:
            for index in range(size.cpu_servers):
                serve = partial(_cpu_server.serve, waiting if index else compiling)
                to_cpus += start_server(serve, 1, KERF_THREADS="1")
        workers = [_channels_of(number, calls, to_gpus, to_cpus) for number in range(size.workers)]
        for some in [workers] if _CAN_FORK else [[one] for one in workers]:
            start(run_workers, some, env={"KERF_THREADS": threads}, forks=len(some) > 1)
        for channels in workers:  # With no copy left open here, each end notices if the other dies.
            channels.close()
        stack.callback(dismiss)  # So they all end together, and not each in its turn.
        yield Workers(calls.submit, _QUEUED_PER_WORKER * size.workers, dismiss=dismiss)


class _Calls:
    """Sends each call to a worker that is free. Once one has died, no further call is taken."""

    def __init__(self, workers: int) -> None:
        self._threads, self._free = ThreadPoolExecutor(workers), SimpleQueue[socket.socket]()
        self._is_broken = False

    def connect(self) -> socket.socket:
        """A new worker's end of its channel."""
        near, far = socket.socketpair()
        self._free.put(near)
        return far

    def submit(self, function: Callable[..., object], /, *args: object, **kwargs: object) -> Future[object]:
        if self._is_broken:
            raise BrokenExecutor
        return self._threads.submit(self._call, (function, args, kwargs))

    def close(self) -> None:
        """After the workers have ended."""
        self._threads.shutdown(cancel_futures=True)
        while not self._free.empty():
            self._free.get().close()

    def _call(self, call: object) -> object:
        channel = self._free.get()
        try:
            send(channel, call)
            error, result = receive(channel)
        except CLOSED:
            self._is_broken = True
            raise BrokenExecutor from None
        finally:
            self._free.put(channel)
        if error is not None:
            raise error
        return result


def _channels_of(
    number: int, calls: _Calls, to_gpus: Sequence[Channels], to_cpus: Channels
) -> WorkerChannels:
    """The GPU servers get the workers in turn."""
    shared = to_gpus[number % len(to_gpus)] if to_gpus else ()
    to_gpu = shared[number // len(to_gpus)] if shared else None
    return WorkerChannels(
        calls.connect(), to_gpu, to_cpus[number] if number < len(to_cpus) else None, len(shared)
    )


class LocalPool:
    """One set of workers at a time. They may start while a batch is planned, and end during its report."""

    def __init__(self) -> None:
        self._stack, self._unused = ExitStack(), dict[tuple[PoolSize, bool], Workers]()

    def start(self, size: PoolSize, has_model: bool) -> None:
        self.close()
        workers = self._stack.enter_context(
            this_process() if size == PoolSize(1) else local_processes(size, has_model)
        )
        self._unused[size, has_model] = workers

    def take(self, size: PoolSize, has_model: bool) -> Workers:
        """Those that `start` left, if they suit, or else new ones."""
        if (size, has_model) not in self._unused:
            self.start(size, has_model)
        return self._unused.pop((size, has_model))

    def close(self) -> None:
        self._unused.clear()
        self._stack.close()


@contextmanager
def cluster(address: str) -> Iterator[Workers]:
    """The workers of a dask.distributed scheduler, which gives a dead worker's jobs to the others."""
    try:
        distributed = importlib.import_module("distributed")
    except ImportError:
        raise gpucore.InputError(
            "A scheduler needs dask.distributed. Install it: pip install distributed"
        ) from None
    try:
        client = distributed.Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise gpucore.InputError(f"No scheduler answers at {address} ({error}).") from None
    with client:
        _check_installed(client, address)
        threads = sum(client.nthreads().values())
        if not threads:
            logging.getLogger("kerf").warning(f"The scheduler at {address} has no workers yet. Waiting.")
        executor = client.get_executor(pure=False)
        try:
            capacity = max(_QUEUED_PER_WORKER * threads, _QUEUED_ON_A_CLUSTER)
            yield Workers(executor.submit, capacity, distributed.KilledWorker, client.run)
        finally:
            executor.shutdown(wait=False)


def _check_installed(client: Any, address: str) -> None:
    """The scheduler unpacks each job, so it needs Kerf as the workers do."""
    for who, ask in (("The scheduler", client.run_on_scheduler), ("A worker of the scheduler", client.run)):
        try:
            answer = ask(pkgutil.resolve_name, "gpucore:__version__")
        except ImportError as error:
            raise gpucore.InputError(
                f"{who} at {address} lacks Kerf ({error}). Install it there, with the extra cluster."
            ) from None
        if others := {*(answer.values() if isinstance(answer, dict) else [answer])} - {gpucore.__version__}:
            raise gpucore.InputError(
                f"{who} at {address} has Kerf {min(others)}. Install {gpucore.__version__} there, as here."
            )


def _unless_set(**variables: str) -> dict[str, str]:
    return {name: os.environ.get(name, value) for name, value in variables.items()}

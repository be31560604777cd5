"""Where the work runs: in this process, in a pool of processes on this machine, or on a cluster."""

from __future__ import annotations

import importlib
import logging
import os
import pkgutil
import signal
import socket
import sys
import threading
import warnings
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, Future
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from logging.handlers import QueueHandler
from multiprocessing.connection import Connection
from multiprocessing.queues import SimpleQueue as SharedQueue
from queue import SimpleQueue
from typing import Any, NamedTuple

import loky

import gpucore
from kerf.batch.execution import _cpu_server, _gpu_server
from kerf.batch.execution._pool_size import PoolSize
from kerf.collector import loading_for_good

Channels = Sequence[socket.socket]

_QUEUED_PER_WORKER = 2
_QUEUED_ON_A_CLUSTER = 256  # at least, since workers may join later
_WORKER_NICENESS = 5  # All of them wait whenever a GPU server or the parent lacks a core.
_CONNECT_SECONDS = 15
_SLOW_IMPORTS = (
    "kerf.batch.execution._work",
    "gpucore.segmentation._segment_many",
    "scipy.ndimage",
    "PIL.JpegImagePlugin",
    "PIL.PngImagePlugin",
)
# By default glibc returns each image's memory to the system, and the next image pays for the page faults.
_MALLOC = {
    "MALLOC_MMAP_THRESHOLD_": str(2**24),
    "MALLOC_TRIM_THRESHOLD_": str(2**26),
    "MALLOC_ARENA_MAX": "1",
}
_CONTEXT = loky.backend.get_context("loky")  # New interpreters, since CUDA does not survive a fork.
_logged: SimpleQueue[logging.LogRecord] = SimpleQueue()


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

    logging.getLogger("gpucore").addFilter(_is_not_in_a_row)
    try:
        yield Workers(submit, 1)
    finally:
        logging.getLogger("gpucore").removeFilter(_is_not_in_a_row)


@contextmanager
def local_processes(size: PoolSize, has_model: bool = False) -> Iterator[Workers]:
    """Starts the servers and the workers. Each ends at once when the block does or this process is killed."""
    threads = str(max(gpucore.allowed_threads() // size.workers, 1))
    common = _unless_set(OPENBLAS_NUM_THREADS=threads, OMP_NUM_THREADS=threads)  # PyTorch takes the second.
    common |= _unless_set(**_MALLOC)
    # Beside a GPU that PyTorch cannot use, the servers run the model on the cores.
    shared = _unless_set(OMP_NUM_THREADS=str(max(gpucore.allowed_threads() // max(len(size.gpus), 1), 1)))
    with ExitStack() as stack:
        parent, held = map(stack.enter_context, _CONTEXT.Pipe(duplex=False))

        def start(serve: Callable[[Channels], None], clients: int, **env: str) -> list[socket.socket]:
            """Starts a server, and returns its clients' ends of the channels to it."""
            near, far = zip(*(socket.socketpair() for _ in range(clients)), strict=True)
            process = _CONTEXT.Process(target=_run_server, args=(parent, serve, far), env=common | env)
            process.start()
            stack.callback(process.join)
            stack.callback(process.terminate)
            for end in far:
                end.close()  # With no copy left open here, a worker notices if the server dies.
            return list(map(stack.enter_context, near))

        to_gpus, to_cpus, compiled = [], [], _CONTEXT.Event()
        for index, gpu in enumerate(size.gpus):
            clients = len(range(index, size.workers, len(size.gpus)))
            own = shared | ({"CUDA_VISIBLE_DEVICES": gpu} if gpu else {})
            # A stream for each thread lets their kernels overlap, but PyTorch cannot hand arrays to one.
            own["CUPY_CUDA_PER_THREAD_DEFAULT_STREAM"] = "0" if has_model else "1"
            to_gpus.append(start(_gpu_server.serve, clients, **own))
        for index in range(size.cpu_servers):
            to_cpus += start(partial(_cpu_server.serve, index == 0, compiled), 1, KERF_THREADS="1")
        stack.callback(held.close)  # So the servers end together, and not each in its turn.
        numbers = _CONTEXT.SimpleQueue()
        for number in range(size.workers):
            numbers.put(number)
        # loky would replace a worker that has grown, and the new one would have no channels.
        env = common | {"KERF_THREADS": threads, "LOKY_MAX_MEMORY_LEAK_SIZE": "1e18"}
        pool = loky.ProcessPoolExecutor(
            size.workers, initializer=_start_worker, initargs=(parent, numbers, to_gpus, to_cpus), env=env
        )
        stack.callback(pool.shutdown, kill_workers=True)
        yield Workers(pool.submit, _QUEUED_PER_WORKER * size.workers, dismiss=held.close)
        held.close()  # The workers are idle, so none ends in the middle of a message.


class LocalPool:
    """One set of workers at a time. They may start while a batch is planned, and end during its report."""

    def __init__(self) -> None:
        self._stack, self._unused = ExitStack(), dict[tuple[PoolSize, bool], Workers]()

    def start(self, size: PoolSize, has_model: bool) -> None:
        self.close()
        workers = self._stack.enter_context(
            this_process() if size == PoolSize(1) else local_processes(size, has_model)
        )
        workers.submit(int)  # loky starts its processes for the first call.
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


def take_logged() -> list[logging.LogRecord]:
    """What a local worker has logged since the last call, for its parent to show."""
    return [_logged.get() for _ in range(_logged.qsize())]


def _is_not_in_a_row(record: logging.LogRecord) -> bool:
    """The library warns of empty objects, and cannot name their image. The report does."""
    return "came out empty" not in str(record.msg)


def _unless_set(**variables: str) -> dict[str, str]:
    return {name: os.environ.get(name, value) for name, value in variables.items()}


def _run_server(parent: Connection, serve: Callable[[Channels], None], channels: Channels) -> None:
    _become_child(parent, logging.StreamHandler())
    serve(channels)


def _start_worker(
    parent: Connection, numbers: SharedQueue[int], to_gpus: Sequence[Channels], to_cpus: Channels
) -> None:
    """Each worker takes a number, which picks its channels. The GPUs get the workers in turn."""
    _become_child(parent, QueueHandler(_logged))
    if to_gpus and sys.platform != "win32":
        os.nice(_WORKER_NICENESS)
    with loading_for_good():
        for module in _SLOW_IMPORTS:
            importlib.import_module(module)
    number = numbers.get()
    if to_gpus:
        channels = to_gpus[number % len(to_gpus)]
        _gpu_server.channel, _gpu_server.client_count = channels[number // len(to_gpus)], len(channels)
    if number < len(to_cpus):
        _cpu_server.client = _cpu_server.Client(to_cpus[number])


def _become_child(parent: Connection, log: logging.Handler) -> None:
    """Nothing is ever sent on `parent`: it closes when the parent ends, however that happens."""

    def end_with_parent() -> None:
        with suppress(EOFError, OSError):
            parent.recv()
        os._exit(0)

    threading.Thread(target=end_with_parent, daemon=True).start()
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the parent to answer.
    logging.getLogger("gpucore").addHandler(log)
    logging.getLogger("gpucore").addFilter(_is_not_in_a_row)
    # What decoders say of a damaged file is followed by our own, plainer, message.
    warnings.simplefilter("ignore")
    logging.getLogger().addHandler(logging.NullHandler())

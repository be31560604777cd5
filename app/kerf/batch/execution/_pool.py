"""Where the work runs: in this process, or in processes on this machine."""

from __future__ import annotations

import logging
import multiprocessing
import os
import signal
import socket
import threading
import warnings
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ProcessPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from logging.handlers import QueueHandler
from queue import SimpleQueue
from typing import Any, NamedTuple

import gpucore
from kerf.batch.execution import _cpu_server, _gpu_server
from kerf.batch.execution._pool_size import PoolSize

_CONTEXT = multiprocessing.get_context("spawn")  # CUDA does not survive a fork.
QUEUED_PER_WORKER = 2
_BLAS_THREADS = "OPENBLAS_NUM_THREADS"
_logged: SimpleQueue[logging.LogRecord] = SimpleQueue()


@dataclass(frozen=True)
class Workers:
    """`capacity` is how many jobs to hand over at a time. A job whose worker died raises one of `lost`."""

    submit: Callable[..., Future[Any]]
    capacity: int
    lost: tuple[type[BaseException], ...] = ()


@contextmanager
def this_process() -> Iterator[Workers]:
    def submit(function: Callable[..., object], *arguments: object) -> Future[object]:
        future: Future[object] = Future()
        try:
            future.set_result(function(*arguments))
        except Exception as error:
            future.set_exception(error)
        return future

    yield Workers(submit, 1)


@contextmanager
def local_processes(pool_size: PoolSize) -> Iterator[Workers]:
    """Each ends at once when the block does, or when this process is killed."""
    with ExitStack() as stack:
        threads_each = max(gpucore.allowed_threads() // pool_size.workers, 1)
        # NumPy starts a thread for each core as it loads, before any code of ours runs in the new process.
        if _BLAS_THREADS not in os.environ:
            os.environ[_BLAS_THREADS] = str(threads_each)
            stack.callback(os.environ.pop, _BLAS_THREADS, None)
        lifeline, held_end = map(stack.enter_context, _CONTEXT.Pipe(duplex=False))
        gpu_servers = [(_run_gpu_server, lifeline, gpu) for gpu in pool_size.gpus]
        is_compiled = _CONTEXT.RawValue("b", 0)
        helpers = [(_run_helper, lifeline, index == 0, is_compiled) for index in range(pool_size.helpers)]
        channels = _Channels(
            _start_solvers(stack, gpu_servers, pool_size.workers),
            _start_solvers(stack, helpers, pool_size.helpers),
        )
        start = (lifeline, _CONTEXT.Value("i", 0), pool_size, channels, threads_each)
        pool = stack.enter_context(ProcessPoolExecutor(pool_size.workers, _CONTEXT, _start_worker, start))
        with held_end:
            yield Workers(pool.submit, QUEUED_PER_WORKER * pool_size.workers)


class _Channels(NamedTuple):
    """By worker. The first few have a helper."""

    to_gpu_servers: Sequence[socket.socket]
    to_helpers: Sequence[socket.socket]


def _start_solvers(stack: ExitStack, calls: Sequence[tuple[Any, ...]], workers: int) -> list[socket.socket]:
    """Make each call in a process, with its share of the workers' channels. Returns the workers' ends."""
    channels = [socket.socketpair() for _ in range(workers if calls else 0)]
    workers_ends = [stack.enter_context(near) for near, _ in channels]
    for index, (function, *arguments) in enumerate(calls):
        ends = [far for _, far in channels[index :: len(calls)]]
        process = _CONTEXT.Process(target=function, args=(*arguments, ends))
        process.start()
        stack.callback(process.join)
        stack.callback(process.kill)
        for end in ends:
            end.close()  # With no copy left open, a worker notices if the process dies.
    return workers_ends


def _run_gpu_server(lifeline: Any, gpu: str | None, channels: Sequence[socket.socket]) -> None:
    _obey_parent(lifeline)
    logging.getLogger("gpucore").addHandler(logging.StreamHandler())
    _gpu_server.serve(gpu, channels)


def _run_helper(lifeline: Any, is_first: bool, is_compiled: Any, channels: Sequence[socket.socket]) -> None:
    _obey_parent(lifeline)
    _cpu_server.serve(channels[0], is_first, is_compiled)


def _start_worker(
    lifeline: Any, started: Any, pool_size: PoolSize, channels: _Channels, threads: int
) -> None:
    _obey_parent(lifeline)
    logging.getLogger("gpucore").addHandler(QueueHandler(_logged))
    os.environ["KERF_THREADS"] = str(threads)
    with started.get_lock():
        seat, started.value = started.value, started.value + 1
    if pool_size.gpus:
        _gpu_server.connect(channels.to_gpu_servers[seat])
    if seat < pool_size.helpers:
        _cpu_server.connect(channels.to_helpers[seat])


def take_logged() -> list[logging.LogRecord]:
    """What a local worker has logged since the last call, for its parent to show."""
    return [_logged.get() for _ in range(_logged.qsize())]


def _obey_parent(lifeline: Any) -> None:
    def end_with_parent() -> None:
        with suppress(EOFError, OSError):
            lifeline.recv()
        os._exit(0)

    threading.Thread(target=end_with_parent, daemon=True).start()
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the parent to answer.
    # What decoders say of a damaged file is followed by our own, plainer, message.
    warnings.simplefilter("ignore")
    logging.getLogger().addHandler(logging.NullHandler())

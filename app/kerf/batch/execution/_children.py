"""How the processes of a local pool begin and end. Each answers the calls on its channels."""

from __future__ import annotations

import importlib
import logging
import multiprocessing
import os
import signal
import socket
import sys
import warnings
from collections.abc import Callable, Sequence
from logging.handlers import QueueHandler
from multiprocessing.connection import Connection, wait
from queue import SimpleQueue
from typing import NamedTuple

from gpucore.runtime import end_with
from kerf.batch.execution import _cpu_server, _gpu_server
from kerf.collector import loading_for_good

Channels = Sequence[socket.socket]

_WORKER_NICENESS = 5  # All of them wait whenever a GPU server or the parent lacks a core.
_SLOW_IMPORTS = (
    "kerf.batch.execution._work",
    "gpucore.segmentation._segment_many",
    "scipy.ndimage",
    "PIL.JpegImagePlugin",
    "PIL.PngImagePlugin",
)
_logged: SimpleQueue[logging.LogRecord] = SimpleQueue()


class WorkerChannels(NamedTuple):
    calls: socket.socket
    to_gpu: socket.socket | None
    to_cpu: socket.socket | None
    gpu_clients: int  # the workers that share its GPU server

    def close(self) -> None:
        for channel in filter(None, (self.calls, self.to_gpu, self.to_cpu)):
            channel.close()


def run_server(parent: Connection, serve: Callable[[Channels], None], channels: Channels) -> None:
    _set_up(logging.StreamHandler())
    end_with(parent)
    serve(channels)


def run_workers(parent: Connection, workers: Sequence[WorkerChannels]) -> None:
    """Becomes the only worker, or forks them all once their imports are done, and ends them all together."""
    _set_up(QueueHandler(_logged))
    with loading_for_good():
        for module in _SLOW_IMPORTS:
            importlib.import_module(module)
    if len(workers) == 1:
        end_with(parent)
        _work(workers[0])
    else:
        _fork(parent, workers)


def _fork(parent: Connection, workers: Sequence[WorkerChannels]) -> None:
    import resource  # Windows has none.

    # Each worker takes up to eight descriptors here, and the usual limit is 1,024.
    resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)
    context = multiprocessing.get_context("fork")
    forked = [context.Process(target=_work_forked, args=(one,)) for one in workers]
    for process in forked:
        process.start()
    # Each has inherited the others' channels, so the parent can notice a death only if all end.
    wait([parent, *(process.sentinel for process in forked)])
    for process in forked:
        process.kill()
    for process in forked:
        process.join()
    os._exit(0)


def take_logged() -> list[logging.LogRecord]:
    """What a local worker has logged since the last call, for its parent to show."""
    return [_logged.get() for _ in range(_logged.qsize())]


def is_not_in_a_row(record: logging.LogRecord) -> bool:
    """The library warns of empty objects, and cannot name their image. The report does."""
    return "came out empty" not in str(record.msg)


def _work_forked(own: WorkerChannels) -> None:
    if forking := multiprocessing.parent_process():
        end_with(forking.sentinel)  # Without it, nothing would end the rest when one worker dies.
    _work(own)


def _work(own: WorkerChannels) -> None:
    _gpu_server.channel, _gpu_server.client_count = own.to_gpu, own.gpu_clients
    _cpu_server.client = _cpu_server.Client(own.to_cpu) if own.to_cpu else None
    if own.to_gpu and sys.platform != "win32":
        os.nice(_WORKER_NICENESS)
    _gpu_server.answer([own.calls], 1)


def _set_up(log: logging.Handler) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the parent to answer.
    logging.getLogger("gpucore").addHandler(log)
    logging.getLogger("gpucore").addFilter(is_not_in_a_row)
    # What decoders say of a damaged file is followed by our own, plainer, message.
    warnings.simplefilter("ignore")
    logging.getLogger().addHandler(logging.NullHandler())

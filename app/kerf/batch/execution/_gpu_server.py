"""A GPU server is a process that holds one GPU and solves for the workers, which read and write the files.

Separate processes would take turns on the GPU, whereas the threads of one process share it, so the kernels
of small images run side by side.
"""

from __future__ import annotations

import os
import selectors
import socket
import threading
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from itertools import count
from typing import Any, ParamSpec, TypeVar

import gpucore
from kerf.batch.execution._channel import CLOSED, receive, send
from kerf.collector import loading_for_good

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

_SOLVES_AT_ONCE = 2  # One waits for the GPU while another prepares; more only contend for the interpreter.
channel: socket.socket | None = None  # In a worker that has a GPU server, this leads to it.
client_count = 0  # the workers that share that server


def solve(
    function: Callable[Arguments, Result], /, *args: Arguments.args, **kwargs: Arguments.kwargs
) -> Result:
    """Call `function` in this worker's GPU server, or here if it has none."""
    if channel is None:
        return function(*args, **kwargs)
    try:
        send(channel, (function, args, kwargs))
        result: Result
        error, result = receive(channel)
    except CLOSED:
        os._exit(1)  # The server has died. Ending too makes the parent start a new pool and retry the image.
    if error is not None:
        raise error
    return result


@cache
def diagnosis() -> gpucore.Diagnosis:
    return gpucore.diagnose()


def serve(channels: Sequence[socket.socket]) -> None:
    with loading_for_good():
        diagnosis()  # This opens the GPU while the workers are still starting.
    answer(channels, _SOLVES_AT_ONCE)


def answer(channels: Sequence[socket.socket], threads: int) -> None:
    """Make the calls that arrive on `channels`, and send back (error, result), until one of them closes."""
    selector = selectors.DefaultSelector()  # Kept, since making one for each call would slow the server.
    for one in channels:
        selector.register(one, selectors.EVENT_READ)
    # Every channel that was ready gets its turn before the next look, so no worker starves.
    waiting: Iterator[Any] = (key.fileobj for _ in count() for key, _ in selector.select())
    listening, ended = threading.Lock(), threading.Event()

    def answer_calls() -> None:
        try:
            while True:
                with listening:
                    caller = next(waiting)
                    call = receive(caller)
                send(caller, _outcome(*call))
                del call  # Its image should not stay in memory while the next is received.
        except CLOSED:
            pass  # A caller has died, which ends its whole pool.
        finally:
            ended.set()

    # The solving threads also do the receiving. A thread for each channel would compete for the interpreter.
    for _ in range(threads):
        threading.Thread(target=answer_calls, daemon=True).start()
    ended.wait()


def _outcome(
    function: Callable[..., object], args: Sequence[object], kwargs: dict[str, object]
) -> tuple[Exception | None, object]:
    try:
        return None, function(*args, **kwargs)
    except Exception as error:
        return error.with_traceback(None), None  # Its frames would keep their device arrays.

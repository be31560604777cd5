"""A GPU server is a process that holds a GPU, and solves for workers, which read and write the files.

Processes take turns on a GPU, but the threads of one share it: the kernels of small images run side by side.
"""

from __future__ import annotations

import os
import selectors
import socket
import threading
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from typing import ParamSpec, TypeVar

import gpucore
from kerf.batch.execution._channel import CLOSED, receive, send

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

_SOLVES_AT_ONCE = 2  # One waits for the GPU while another prepares; more only contend for the interpreter.
_channel: socket.socket | None = None


def connect(channel: socket.socket) -> None:
    """From now on, `solve` in this process goes to the GPU server at the other end of `channel`."""
    global _channel
    _channel = channel


def solve(
    function: Callable[Arguments, Result], /, *args: Arguments.args, **kwargs: Arguments.kwargs
) -> Result:
    """Call `function` in this worker's GPU server, or here if it has none."""
    if _channel is None:
        return function(*args, **kwargs)
    try:
        send(_channel, (function, args, kwargs))
        result: Result
        error, result = receive(_channel)
    except CLOSED:
        os._exit(1)  # The GPU server has died. Dying too has both started anew, and this image tried again.
    if error is not None:
        raise error
    return result


@cache
def diagnosis() -> gpucore.Diagnosis:
    return gpucore.diagnose()


def serve(gpu: str | None, channels: Sequence[socket.socket]) -> None:
    """Open `gpu`, and answer the workers at the other ends of `channels` until they go."""
    if gpu is not None:
        os.environ["CUDA_VISIBLE_DEVICES"] = gpu
    os.environ["CUPY_CUDA_PER_THREAD_DEFAULT_STREAM"] = "1"
    diagnosis()  # It opens the GPU, while the workers are still starting.
    answer(channels, _SOLVES_AT_ONCE)


def answer(channels: Sequence[socket.socket], threads: int) -> None:
    """Make the calls that arrive on `channels`, until one of them closes."""
    calls, listening, ended = _calls(channels), threading.Lock(), threading.Event()

    def answer_calls() -> None:
        try:
            while True:
                with listening:
                    channel = next(calls)
                    call = receive(channel)
                send(channel, _outcome(*call))
                del call
        except CLOSED:
            pass  # A worker has died, which ends its whole pool.
        finally:
            ended.set()

    # The solvers fetch their own work: a thread for each channel would take the interpreter from them.
    for _ in range(threads):
        threading.Thread(target=answer_calls, daemon=True).start()
    ended.wait()


def _calls(channels: Sequence[socket.socket]) -> Iterator[socket.socket]:
    """The channels on which a worker waits, each in its turn."""
    with selectors.DefaultSelector() as selector:
        for channel in channels:
            selector.register(channel, selectors.EVENT_READ, channel)
        while True:
            yield from (key.data for key, _ in selector.select())


def _outcome(
    function: Callable[..., object], args: Sequence[object], kwargs: dict[str, object]
) -> tuple[Exception | None, object]:
    try:
        return None, function(*args, **kwargs)
    except Exception as error:
        return error.with_traceback(None), None  # Its frames would keep their device arrays.

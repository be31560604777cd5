"""A CPU server is a process that solves one worker's small images on a spare core, to relieve the GPU server.

Both backends give the same bytes, so an image may go to either. None waits for a CPU server to compile: the
worker sends a call only when no reply is outstanding, and the first reply is the server's "ready".
"""

from __future__ import annotations

import socket
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from multiprocessing.connection import wait
from multiprocessing.synchronize import Event
from typing import Any

import gpucore
from kerf.batch.execution import _gpu_server
from kerf.batch.execution._channel import CLOSED, receive, send

_PATIENCE_SECONDS = 0.5  # A server that takes longer is compiling, or has met a hard image.


@dataclass
class Client:
    """A worker's end of the channel to its CPU server."""

    channel: socket.socket
    _awaits_reply: bool = True

    def solve(self, function: Callable[..., Any], *args: object, **kwargs: object) -> Any:
        """If the CPU server is busy, slow or fails in any way, the GPU server makes the call instead."""
        with suppress(*CLOSED):
            if not self._awaits_reply or self._reply(0):
                send(self.channel, (function, args, {**kwargs, "backend": "cpu"}))
                reply = self._reply(_PATIENCE_SECONDS)
                if reply and reply[0] is None:
                    return reply[1]
        return _gpu_server.solve(function, *args, **kwargs)

    def _reply(self, seconds: float) -> Any:
        self._awaits_reply = not wait([self.channel], seconds)
        return None if self._awaits_reply else receive(self.channel)


client: Client | None = None  # in a worker that has a CPU server


def solve_small(function: Callable[..., Any], /, *args: object, **kwargs: object) -> Any:
    """As the GPU server's `solve`, for a call that takes a `backend` and that one core does in a moment."""
    return (client or _gpu_server).solve(function, *args, **kwargs)


def serve(is_first: bool, compiled: Event, channels: Sequence[socket.socket]) -> None:
    """The first server compiles the solver. The others wait for that, and then load it from the cache."""
    if not is_first:
        compiled.wait()
    with suppress(Exception):  # The batch can do without this server.
        gpucore.warm_up("cpu")
        compiled.set()
        send(channels[0], (None, None))
        _gpu_server.answer(channels, 1)

"""A CPU server is a process that solves one worker's small images on a spare core, to relieve the GPU server.

Both backends give the same bytes, so an image may go to either. None waits for a CPU server to compile: the
worker sends a call only when no reply is outstanding, and the first reply is the server's "ready".
"""

from __future__ import annotations

import os
import socket
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from importlib import import_module
from multiprocessing.connection import Connection, wait
from typing import Any

import gpucore
from kerf.batch.execution import _gpu_server
from kerf.batch.execution._channel import CLOSED, receive, send
from kerf.collector import loading_for_good

_PATIENCE_SECONDS = 2  # A server that takes longer is compiling, or has met a hard image.
_NICENESS = 5  # A core does more good when it feeds the GPU.


@dataclass
class Client:
    """A worker's end of the channel to its CPU server."""

    channel: socket.socket
    _awaits_reply: bool = True

    def solve(self, function: Callable[..., Any], *args: object, **kwargs: object) -> Any:
        """If the CPU server is busy, slow or fails in any way, the GPU server makes the call instead."""
        with suppress(*CLOSED):
            if self.is_free():
                send(self.channel, (function, args, {**kwargs, "backend": "cpu"}))
                reply = self._reply(_PATIENCE_SECONDS)
                if reply and reply[0] is None:
                    return reply[1]
        return _gpu_server.solve(function, *args, **kwargs)

    def is_free(self) -> bool:
        with suppress(*CLOSED):
            return not self._awaits_reply or bool(self._reply(0))
        return False

    def _reply(self, seconds: float) -> Any:
        self._awaits_reply = not wait([self.channel], seconds)
        return None if self._awaits_reply else receive(self.channel)


client: Client | None = None  # in a worker that has a CPU server


def has_cpu_server() -> bool:
    return client is not None


def solve_small(function: Callable[..., Any], /, *args: object, **kwargs: object) -> Any:
    """As the GPU server's `solve`, for a call that takes a `backend` and that one core does in a moment."""
    return (client or _gpu_server).solve(function, *args, **kwargs)


def segment_boxes(
    segment: Callable[..., gpucore.Segmentation], /, image: Any, boxes: Any, *others: None, **options: Any
) -> gpucore.Segmentation:
    """As `solve_small`, with a model. That always runs in the GPU server, and only the cut may move."""
    if client and client.is_free():
        shared = {name: options[name] for name in ("model", "spacing", "channel_axis", "backend")}
        options["model"] = _gpu_server.solve(gpucore.ask_model, image, boxes, **shared)
        result: gpucore.Segmentation = client.solve(segment, image, boxes, *others, **options)
        return result
    return _gpu_server.solve(segment, image, boxes, *others, **options)


def serve(compiling: Connection, channels: Sequence[socket.socket]) -> None:
    """The first server compiles the solver, and then closes its end of `compiling`, the one that writes.

    The others wait for that, and load the solver from the cache.
    """
    with suppress(Exception):  # The batch can do without this server.
        if sys.platform != "win32":
            os.nice(_NICENESS)
        with compiling, loading_for_good():
            import_module("scipy.ndimage")  # Much of the wait is spent on this.
            if compiling.readable:
                wait([compiling])
            gpucore.warm_up("cpu")
        send(channels[0], (None, None))
        _gpu_server.answer(channels, 1)

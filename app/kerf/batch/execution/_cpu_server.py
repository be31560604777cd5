"""Spare cores take some of the small images off a GPU's GPU server. Both backends give the same bytes.

A helper is a process that solves for one worker. No image waits for it to compile: the worker uses it only
while it owes no answer, and the first is owed from the start.
"""

from __future__ import annotations

import os
import selectors
import socket
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import gpucore
from kerf.batch.execution import _gpu_server
from kerf.batch.execution._channel import CLOSED, receive, send

_PATIENCE_SECONDS = 0.5  # A helper that takes longer is compiling, or has met a hard image.
_POLL_SECONDS = 0.05


@dataclass
class Overflow:
    """A worker's channel to its helper."""

    channel: socket.socket
    _is_owed: bool = True

    def solve(self, function: Callable[..., Any], *args: object, **kwargs: object) -> Any:
        """From the helper, if it is prompt. Whatever goes wrong there is left to the GPU server."""
        with suppress(*CLOSED):
            if not self._is_owed or self._answer(0):
                self._is_owed = True
                send(self.channel, (function, args, {**kwargs, "backend": "cpu"}))
                answer = self._answer(_PATIENCE_SECONDS)
                if answer and answer[0] is None:
                    return answer[1]
        return _gpu_server.solve(function, *args, **kwargs)

    def _answer(self, seconds: float) -> Any:
        with selectors.DefaultSelector() as selector:
            selector.register(self.channel, selectors.EVENT_READ)
            if not selector.select(seconds):
                return None
        answer, self._is_owed = receive(self.channel), False
        return answer


_overflow: Overflow | None = None


def connect(channel: socket.socket) -> None:
    global _overflow
    _overflow = Overflow(channel)


def solve_small(function: Callable[..., Any], /, *args: object, **kwargs: object) -> Any:
    """As the GPU server's `solve`, for a call that takes a `backend` and that one core does in a moment."""
    return (_overflow or _gpu_server).solve(function, *args, **kwargs)


def serve(channel: socket.socket, is_first: bool, is_compiled: Any) -> None:
    """The first helper compiles, and sets the shared `is_compiled`. The others then load what it saved."""
    os.environ["KERF_THREADS"] = "1"
    while not (is_first or is_compiled.value):
        time.sleep(_POLL_SECONDS)
    with suppress(Exception):  # The batch needs no helper.
        gpucore.warm_up("cpu")
        is_compiled.value = 1
        send(channel, (None, None))
        _gpu_server.answer([channel], 1)

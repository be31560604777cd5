"""Tells listeners of a change, as a Qt signal would."""

import sys
from collections.abc import Callable
from typing import Generic, ParamSpec

P = ParamSpec("P")


class Event(Generic[P]):
    """Listeners are called at once, on the emitting thread, in the order in which they connected."""

    def __init__(self) -> None:
        self._listeners: list[Callable[P, object]] = []

    def connect(self, listener: Callable[P, object], *, first: bool = False) -> None:
        self._listeners.insert(0 if first else len(self._listeners), listener)

    def emit(self, *values: P.args, **named: P.kwargs) -> None:
        for listener in self._listeners:
            try:
                listener(*values, **named)
            except Exception:  # A faulty panel must not stop the edit or the save that it was told of.
                sys.excepthook(*sys.exc_info())

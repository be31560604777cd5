"""Keeps the garbage collector, which holds the GIL, from walking all that was imported."""

import atexit
import gc
import sys
from collections.abc import Iterator
from contextlib import contextmanager


def spare_present_objects() -> None:
    gc.freeze()


@contextmanager
def loading_for_good() -> Iterator[None]:
    """Pauses the collector, and then spares what was loaded. That saves a third of the time of imports."""
    gc.disable()
    try:
        yield
    finally:
        spare_present_objects()
        gc.enable()


@atexit.register
def _free_for_torch() -> None:
    """Spared objects would outlive the interpreter, and PyTorch's extensions list them as leaks."""
    if "torch" in sys.modules:
        gc.unfreeze()

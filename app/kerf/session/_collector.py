"""Keeps the garbage collector, which holds the GIL, from walking all that was imported."""

import atexit
import gc

# Frozen objects would outlive the interpreter, and extensions such as Triton's list them as leaks.
atexit.register(gc.unfreeze)


def spare_present_objects() -> None:
    gc.freeze()

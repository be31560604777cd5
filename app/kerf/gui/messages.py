"""Puts errors and durations into words."""

import logging
from collections.abc import Mapping

import gpucore
from kerf.messages import os_error_text

TIMES = " \N{MULTIPLICATION SIGN} "


# What a panel calls the library's options: by name, or by name and value where the value matters.
Controls = Mapping[str | tuple[str, object], str]


def with_controls(message: object, controls: Controls) -> str:
    """An error or a note. Advice on an option that has no control is left out."""
    return gpucore.io.Message.of(message).worded(
        lambda name, value: controls.get((name, value), controls.get(name))
    )


def explain(error: BaseException, controls: Controls | None = None) -> str:
    if isinstance(error, gpucore.InputError | gpucore.DeviceError | gpucore.ModelError):
        return with_controls(error, controls or {})
    if isinstance(error, OSError):
        return os_error_text(error) if error.filename else f"{error.strerror or error}."
    if isinstance(error, MemoryError):
        return "There is not enough memory. Close other programs, or use a smaller image."
    logging.getLogger("kerf").error("Unexpected error", exc_info=error)
    return (
        f"Kerf ran into a fault of its own ({type(error).__name__}: {error}). The terminal has the details."
    )


def duration_text(seconds: float) -> str:
    """
    >>> duration_text(0.00423), duration_text(0.25), duration_text(12.34)
    ('4.2 ms', '250 ms', '12.3 s')
    """
    if seconds >= 1:
        return f"{seconds:.1f} s"
    return f"{seconds * 1000:.{1 if seconds < 0.01 else 0}f} ms"

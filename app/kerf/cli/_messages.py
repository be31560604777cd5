"""Warnings and errors, as lines on stderr."""

import logging
import sys
import warnings
from collections.abc import Container, Iterator
from contextlib import contextmanager

from kerf.messages import with_flags


def say(message: object) -> None:
    print(f"kerf: {message}", file=sys.stderr)


class _SayOnce(logging.Handler):
    def __init__(self, offered: Container[str]) -> None:
        super().__init__(logging.WARNING)
        self._offered = offered
        self._said: set[str] = set()

    def emit(self, record: logging.LogRecord) -> None:
        message = record.getMessage() if record.args else with_flags(record.msg, self._offered)
        # What decoders log about a damaged file is followed by our own, plainer, message.
        if record.name.partition(".")[0] in ("gpucore", "kerf") and message not in self._said:
            self._said.add(message)
            say(message)


@contextmanager
def warnings_shown(offered: Container[str]) -> Iterator[None]:
    """Show each of our logged warnings once. Python's own are for developers, who ask with -W."""
    handler = _SayOnce(offered)
    logging.getLogger().addHandler(handler)
    try:
        with warnings.catch_warnings():
            if not sys.warnoptions:
                warnings.simplefilter("ignore")
            yield
    finally:
        logging.getLogger().removeHandler(handler)

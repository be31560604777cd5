"""How the Python processes that loky starts for Kerf begin and end."""

import os
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, redirect_stderr, redirect_stdout
from multiprocessing import resource_tracker
from multiprocessing.connection import Connection, wait
from pathlib import Path

_SAFE_PATH = "PYTHONSAFEPATH"
_STARTING = threading.RLock()  # The environment and the streams belong to all threads.


@contextmanager
def starting_processes() -> Iterator[None]:
    """Processes that start in this block import nothing from the current folder, and get no Ctrl-C.

    Otherwise a user's `random.py` would take the place of Python's own. Keep the block short, since it sets
    a variable of the environment and holds back Ctrl-C until it ends.
    """
    with _STARTING, ExitStack() as stack:
        if not os.environ.get(_SAFE_PATH):  # The resource trackers take no environment of their own.
            os.environ[_SAFE_PATH] = "1"
            stack.callback(os.environ.pop, _SAFE_PATH)
        for stream, redirect in ((sys.stdout, redirect_stdout), (sys.stderr, redirect_stderr)):
            if stream is None:  # loky flushes both.
                stack.enter_context(redirect(stack.enter_context(Path(os.devnull).open("w"))))
        is_main = threading.current_thread() is threading.main_thread()
        if is_main and callable(signal.getsignal(signal.SIGINT)):
            stack.enter_context(_deferred_interrupt())
        if sys.platform != "win32":  # A child inherits the blocked signal.
            resource_tracker.ensure_running()  # Starting it later would unblock the signal.
            blocked = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
            stack.callback(signal.pthread_sigmask, signal.SIG_SETMASK, blocked)
        yield


@contextmanager
def _deferred_interrupt() -> Iterator[None]:
    """Blocking the signal is not enough: if another thread gets it, Python still raises in the main one."""
    caught = []
    handler = signal.signal(signal.SIGINT, lambda number, _: caught.append(number))
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, handler)
        if caught:
            signal.raise_signal(signal.SIGINT)


def end_with(*watched: Connection | int) -> None:
    """End this process at once when any of these pipes or sentinels closes or has a message.

    A pipe whose other end only the parent holds closes however the parent ends. The message is left unread,
    so that it reaches all who watch.
    """

    def end() -> None:
        wait(watched)
        os._exit(0)

    threading.Thread(target=end, daemon=True).start()

"""What tests need that differs between operating systems."""

import contextlib
import os
import signal

import pytest

# Windows has no such signal: there `os.kill` ends the process at once, with this number as its status.
SIGKILL = getattr(signal, "SIGKILL", 9)
KILLED = SIGKILL if os.name == "nt" else -SIGKILL


def symlink(link, target):
    """The test is skipped where links cannot be made, as on Windows without its developer mode."""
    with contextlib.suppress(OSError if os.name == "nt" else ()):
        link.symlink_to(target, target_is_directory=(link.parent / target).is_dir())
    if not link.is_symlink():
        pytest.skip("needs symbolic links")

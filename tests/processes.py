"""For tests that start Python, and watch what it starts."""

import os
import sys
import time
from contextlib import suppress

import psutil


def python_environment(**variables):
    """That of a new interpreter which finds the same packages as this one."""
    return {**os.environ, "PYTHONPATH": os.pathsep.join(filter(None, sys.path)), **variables}


def outliving(processes, seconds=60):
    """Those that do not end in time. They are then killed."""
    deadline = time.monotonic() + seconds
    while (left := [*filter(_runs, processes)]) and time.monotonic() < deadline:
        time.sleep(0.05)
    for process in left:
        process.kill()
    return left


def _runs(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() != psutil.STATUS_ZOMBIE
    return False

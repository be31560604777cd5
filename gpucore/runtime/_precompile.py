"""Fills the disk caches on several cores. Left to itself, a first call compiles one thing after another."""

import gc
import hashlib
import importlib
import multiprocessing
import os
import signal
import sys
from concurrent.futures import ThreadPoolExecutor, as_completed, wait
from contextlib import ExitStack, suppress
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

from gpucore.runtime._cache import cache_folder
from gpucore.runtime._cores import allowed_threads
from gpucore.runtime._device import Device
from gpucore.runtime._processes import end_with, starting_processes
from gpucore.runtime._source import KernelSource

_PACKAGE_PARENT = Path(__file__).parents[2]
_MOST_PROCESSES = 8  # Each takes a second to start, and with more the largest function alone sets the time.
_NO_BLAS = {"OPENBLAS_NUM_THREADS": "1"}  # Or each process starts a thread for each core, and those spin.


def precompile_kernels(device: Device, sources: list[KernelSource]) -> None:
    """NVRTC lets go of the interpreter, so threads will do. A failure shows when the kernel is needed."""
    if allowed_threads() > 1 and _is_first_time([source.path for source in sources], device.name):
        with ThreadPoolExecutor(allowed_threads()) as pool:
            wait([pool.submit(device.compile, source) for source in sources])


def precompile_functions(functions: dict[str, list[Any]]) -> None:
    """Compiles Numba's "module:name" for each signature in its list. Give the slowest first."""
    modules = [*dict.fromkeys(name.partition(":")[0] for name in functions)]
    files = [_PACKAGE_PARENT / f"{module.replace('.', '/')}.py" for module in modules]
    # A worker of a multiprocessing pool may have no children.
    workers = 1 if multiprocessing.current_process().daemon else min(allowed_threads(), _MOST_PROCESSES)
    if workers == 1 or not _is_first_time(files, os.environ.get("NUMBA_CACHE_DIR", "")):
        return
    import loky

    # Where processes cannot start, or one fails, the functions are compiled when they are needed.
    with suppress(OSError, RuntimeError, NotImplementedError), ExitStack() as stack:
        with starting_processes():
            parent, _held = map(stack.enter_context, multiprocessing.Pipe(duplex=False))
            pool = loky.ProcessPoolExecutor(
                workers, initializer=_start_worker, initargs=(parent,), env=_NO_BLAS
            )
            stack.callback(pool.shutdown, wait=False, kill_workers=True)  # A thread ends them in turn.
            compiling = {pool.submit(_compile_function, *item): item for item in functions.items()}
        for module in modules:
            importlib.import_module(module)
        for compiled in as_completed(compiling):
            if compiled.exception() is None:
                _compile_function(*compiling[compiled])  # That loads it here, while others compile.


def _start_worker(parent: Connection) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the parent to answer.
    end_with(parent)
    gc.disable()  # Collecting takes a tenth of the time, and the process is short-lived.


def _compile_function(name: str, signatures: list[Any]) -> None:
    from gpucore.runtime._cpu.signatures import compile_function

    compile_function(name, signatures)


def _is_first_time(files: list[Path], target: str) -> bool:
    """True just once for these versions of the files. Asking the caches themselves would slow every start."""
    try:
        versions = [(os.fspath(file), file.stat().st_mtime_ns) for file in files]
        name = hashlib.sha256(repr((versions, target, sys.version)).encode()).hexdigest()[:24]
        folder = cache_folder() / "precompiled"
        folder.mkdir(parents=True, exist_ok=True)
        (folder / name).touch(exist_ok=False)
    except OSError:
        return False
    return True

"""What a benchmark script needs: to declare a benchmark, keep a workload, time a call and print a table."""

import functools
import hashlib
import numbers
import os
import pickle
import platform
import statistics
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock

from gpucore.runtime import choose_backend

CACHE_VARIABLE = "KERF_BENCHMARK_CACHE"
NOTE_PREFIX = "Note: "
# What a benchmark must have to itself for its times to hold.
USES = ("gpu", "gpu+cores", "core", "cores", "untimed")


@dataclass(frozen=True)
class Benchmark:
    """A function without arguments that prints one table."""

    name: str
    function: Callable
    uses: str
    seconds: float
    prepare: Sequence[Callable]
    peers: Sequence[Callable]
    rehearse: bool


DECLARED = {}


def benchmark(name, *, uses, seconds, prepare=(), peers=(), rehearse=False):
    """Declares a benchmark to the runner, which finds `name` by reading the script: write it as a literal.

    `seconds` is the usual time once prepared. The calls in `prepare` run first, each in a process of its
    own, to fill caches; so does the benchmark itself with `rehearse`. Those in `peers` are slow, `cached`
    timings of one core, which run on spare cores.
    """
    assert uses in USES, f"uses must be one of {USES}"

    def declare(function):
        DECLARED[name] = Benchmark(name, function, uses, seconds, tuple(prepare), tuple(peers), rehearse)
        return function

    return declare


def cached(function):
    """Calls `function` once a run for each list of arguments, whichever process asks first."""

    @functools.wraps(function)
    def load(*arguments):
        folder = os.environ.get(CACHE_VARIABLE)
        if not folder:
            return function(*arguments)
        script, key = Path(function.__code__.co_filename).stem, hashlib.sha256(repr(arguments).encode())
        path = Path(folder, f"{script}.{function.__name__}.{key.hexdigest()[:16]}")
        path.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(f"{path}.lock"):
            if not path.exists():
                with Path(f"{path}.part").open("wb") as file:
                    pickle.dump(function(*arguments), file, pickle.HIGHEST_PROTOCOL)
                Path(file.name).replace(path)
        with path.open("rb") as file:
            return pickle.load(file)

    return load


def wall_ms(call, backend="cuda"):
    """The wall time of one call, with the device idle at both ends; and its result."""
    device = choose_backend(backend).device
    wait = device.xp.cuda.get_current_stream().synchronize if device else lambda: None
    wait()
    start = time.perf_counter()
    result = call()
    wait()
    return 1000 * (time.perf_counter() - start), result


def median_ms(call, repeats=5, backend="cuda"):
    """The median `wall_ms` after one warm-up, and the last result."""
    result, times = call(), []
    for _ in range(repeats):
        result = None  # Its memory goes back to the pool, as it would in a loop.
        elapsed, result = wall_ms(call, backend)
        times.append(elapsed)
    return statistics.median(times), result


def cpu_ms(call):
    """The processor time of one call, which other programs disturb less than wall time; and its result."""
    start = time.process_time()
    result = call()
    return 1000 * (time.process_time() - start), result


def hardware(backend="cuda"):
    cpuinfo = Path("/proc/cpuinfo")
    lines = cpuinfo.read_text().splitlines() if cpuinfo.exists() else []
    cpu = next((line.split(":")[1].strip() for line in lines if "model name" in line), platform.processor())
    device = choose_backend(backend).device
    return f"{device.name + ', ' if device else ''}{cpu}, {os.cpu_count()} cores"


def print_row(*cells):
    """A row of a Markdown table, at once, so that a run that is cut short still shows something."""
    print("|", " | ".join(map(_as_text, cells)), "|", flush=True)


def print_header(*names):
    print_row(*names)
    print_row(*["---"] * len(names))


def print_note(text):
    """A sentence that goes under the table."""
    print(NOTE_PREFIX + text, flush=True)


def _as_text(cell):
    """Floats get about three figures."""
    if isinstance(cell, bool) or not isinstance(cell, numbers.Real):
        return str(cell)
    if isinstance(cell, numbers.Integral):
        return f"{cell:,}"
    return f"{cell:,.{sum(abs(cell) < bound for bound in (1, 10, 100))}f}"

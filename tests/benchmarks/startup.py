"""How long a command takes, from a new process to its exit: with all caches empty, and afterwards."""

import statistics
import subprocess
import sys
import tempfile
import time

from kerf.samples import SAMPLES
from tests.benchmarks.measure import benchmark, print_header, print_row
from tests.benchmarks.wheels import fresh_install

REPEATS = 3


def seconds(arguments, environment):
    start = time.perf_counter()
    command = [sys.executable, "-m", "kerf", *arguments]
    subprocess.run(command, env=environment, check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - start


def time_commands(lines):
    print_header("command", "first run, s", f"later runs (median of {REPEATS}), s")
    for line in lines:
        with tempfile.TemporaryDirectory() as folder:
            # An installed package has its bytecode, so a later run here may keep it too.
            environment = fresh_install(folder) | {"PYTHONDONTWRITEBYTECODE": ""}
            arguments = line.split() + (["-o", f"{folder}/mask.png"] if "segment" in line else [])
            first, *later = (seconds(arguments, environment) for _ in range(1 + REPEATS))
        print_row(f"`kerf {line}`", first, statistics.median(later))


@benchmark("startup", uses="gpu+cores", seconds=20)
def on_all_cores():
    time_commands([f"segment --sample coffee --backend {backend}" for backend in ("cuda", "cpu")])


@benchmark("startup-cpu", uses="core", seconds=100)
def on_one_core():
    time_commands(["--help", *(f"segment --sample {sample.name} --backend cpu" for sample in SAMPLES)])

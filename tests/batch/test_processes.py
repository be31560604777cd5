"""How a batch's processes begin and end, whatever its caller does."""

import multiprocessing
import os
import signal
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from kerf.batch import run_batch
from kerf.batch.execution._pool import local_processes
from kerf.batch.execution._pool_size import PoolSize
from tests.batch.scenes import many
from tests.processes import outliving, python_environment

on_linux = pytest.mark.skipif(sys.platform != "linux", reason="needs fork and signals")
POOL = "import os, signal\nfrom kerf.batch.execution._pool import PoolSize, local_processes\n"


def run_script(text, *flags):
    """What it printed, and its errors."""
    Path("script.py").write_text(text)
    command = [sys.executable, *flags, "script.py"]
    run = subprocess.run(
        command, env=python_environment(), capture_output=True, text=True, timeout=300, start_new_session=True
    )
    return run.stdout, run.stderr


def two_images():
    call = f"run_batch({many(2)!r}, 'out', backend='cpu', workers=2)"
    return f"from kerf.batch import run_batch\nmade = {call}.made\n"


def test_a_script_needs_no_main_guard():
    assert run_script(two_images() + "print(made)") == ("2\n", "")


def test_python_files_in_the_current_folder_are_not_imported():
    for name in ("random", "signal", "loky"):
        Path(f"{name}.py").write_text("print('imported')")
    ending = "import os; print(made, os.getenv('PYTHONSAFEPATH'))"
    assert run_script(two_images() + ending, "-P") == ("2 None\n", "")


def test_a_caller_needs_no_streams():
    script = f"import sys\nsys.stdout = sys.stderr = None\n{two_images()}"
    assert run_script(script + "print(made, sys.stdout, file=sys.__stdout__)") == ("2 None\n", "")


def test_a_worker_of_a_multiprocessing_pool_does_the_batch_itself():
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        assert pool.apply(run_batch, (many(2), "out"), {"backend": "cpu", "workers": 2}).made == 2


@on_linux
def test_the_pool_ends_though_the_caller_has_forked():
    script = """
with local_processes(PoolSize(2)):
    if not (fork := os.fork()):
        signal.alarm(120)
        signal.pause()
print(os.waitpid(fork, os.WNOHANG))
os.kill(fork, signal.SIGKILL)
"""
    assert run_script(POOL + script, "-W", "ignore") == ("(0, 0)\n", "")


@on_linux
def test_ctrl_c_does_not_reach_processes_that_are_still_starting():
    script = """
signal.signal(signal.SIGINT, lambda *_: print("interrupted"))
with local_processes(PoolSize(2)) as workers:
    os.killpg(0, signal.SIGINT)
    print(workers.submit(abs, -3).result())
"""
    assert run_script(POOL + script) == ("interrupted\n3\n", "")


@on_linux
def test_a_killed_caller_leaves_no_process_and_no_warning():
    script = """
with local_processes(PoolSize(2, (None,), cpu_servers=2)) as workers:
    workers.submit(abs, -3).result()
    os.kill(os.getpid(), signal.SIGKILL)
"""
    assert run_script(POOL + script) == ("", "")  # The streams end only when all who share them have.


@on_linux
def test_forked_workers_end_with_the_process_that_forked_them():
    with local_processes(PoolSize(3)) as workers:
        forked = [psutil.Process(workers.submit(os.getpid).result()) for _ in range(3)]
        os.kill(forked[0].ppid(), signal.SIGKILL)
        assert not outliving(forked)


@on_linux
def test_many_workers_start_under_a_low_limit_on_open_files():
    script = """
import resource
resource.setrlimit(resource.RLIMIT_NOFILE, (128, resource.getrlimit(resource.RLIMIT_NOFILE)[1]))
with local_processes(PoolSize(40)) as workers:
    print(len({workers.submit(os.getpid).result() for _ in range(40)}))
"""
    assert run_script(POOL + script) == ("40\n", "")

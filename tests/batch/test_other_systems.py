"""Batches on systems that are set up unlike this one."""

import json
import multiprocessing
import os
import subprocess
import sys
import time

import pytest

import gpucore
from kerf.batch.execution._gpu_server import solve
from kerf.batch.execution._pool import cluster, local_processes
from kerf.batch.execution._pool_size import PoolSize


def test_without_fork_each_worker_starts_on_its_own(monkeypatch):
    monkeypatch.setattr("kerf.batch.execution._pool._CAN_FORK", False)
    with local_processes(PoolSize(2, (None,))) as workers:
        pids = {workers.submit(os.getpid).result() for _ in range(2)}
        assert len(pids & {child.pid for child in multiprocessing.active_children()}) == 2
        assert workers.submit(solve, abs, -3).result() == 3


@pytest.mark.parametrize(
    ("set_up", "message"),
    [
        ("sys.modules['gpucore'] = sys.modules['kerf'] = None", "The scheduler at .* lacks Kerf"),
        ("import gpucore; gpucore.__version__ = '0.0'", r"has Kerf 0\.0\. Install"),
    ],
)
def test_a_scheduler_without_this_kerf_is_named(set_up, message, tmp_path):
    pytest.importorskip("distributed")
    file = tmp_path / "scheduler.json"
    script = f"import sys; {set_up}; from distributed.cli.dask_scheduler import main; main()"
    flags = ["--host=127.0.0.1", "--port=0", "--no-dashboard", "--dashboard-address=127.0.0.1:0"]
    with subprocess.Popen([sys.executable, "-c", script, *flags, f"--scheduler-file={file}"]) as scheduler:
        try:
            while not (file.exists() and file.read_text().endswith("}")):
                assert scheduler.poll() is None
                time.sleep(0.1)
            with (
                pytest.raises(gpucore.InputError, match=message),
                cluster(json.loads(file.read_text())["address"]),
            ):
                pass
        finally:
            scheduler.kill()

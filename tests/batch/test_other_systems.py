"""Batches on systems that are set up unlike this one."""

import json
import subprocess
import sys
import time
from pathlib import Path

import pytest

import gpucore
from kerf.batch.execution._pool import cluster
from kerf.batch.execution._pool_size import Machine


def test_windows_gets_no_more_workers_than_it_can_wait_for(monkeypatch):
    machine, images = Machine("cpu"), [Path(__file__)] * 200
    monkeypatch.setattr(sys, "platform", "win32")
    assert machine.pool_size(images, 128).workers == 60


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

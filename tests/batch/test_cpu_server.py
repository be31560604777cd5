import os
import socket
import time

import numpy as np
import pytest

import gpucore
from kerf.batch.execution._channel import receive, send
from kerf.batch.execution._cpu_server import Overflow, solve_small
from kerf.batch.execution._pool import local_processes
from kerf.batch.execution._pool_size import PoolSize
from tests.batch.scenes import disc

READY = (None, None)


def named(backend):
    return backend


@pytest.fixture
def ends(monkeypatch):
    """A worker, and the end of its channel that a helper would hold."""
    monkeypatch.setattr("kerf.batch.execution._cpu_server._PATIENCE_SECONDS", 0.01)
    near, far = socket.socketpair()
    with near, far:
        yield Overflow(near), far


def test_a_helper_is_used_only_when_it_is_ready(ends):
    worker, helper = ends
    assert worker.solve(named, backend="auto") == "auto"
    send(helper, READY)
    send(helper, (None, "helped"))
    assert worker.solve(named, backend="auto") == "helped"
    assert receive(helper) == (named, (), {"backend": "cpu"})


def test_a_late_answer_is_not_waited_for_nor_given_to_another_image(ends):
    worker, helper = ends
    send(helper, READY)
    assert worker.solve(named, backend="auto") == "auto"
    send(helper, (None, "late"))
    send(helper, (None, "prompt"))
    assert worker.solve(named, backend="auto") == "prompt"


def test_the_gpu_server_stands_in_for_a_helper_that_fails_or_dies(ends):
    worker, helper = ends
    send(helper, READY)
    send(helper, (MemoryError(), None))
    assert worker.solve(named, backend="auto") == "auto"
    helper.close()
    assert [worker.solve(named, backend="auto") for _ in range(2)] == ["auto", "auto"]


def cut_as_a_slow_gpu_would(backend):
    if backend != "cpu":
        time.sleep(0.2)
        return None
    return os.getpid(), gpucore.segment(disc() * np.uint8(200), (5, 4, 35, 28), backend=backend).labels


def test_helpers_take_what_a_slow_gpu_server_has_no_time_for():
    helpers, deadline = set(), time.monotonic() + 180
    with local_processes(PoolSize(6, (None,), helpers=2)) as workers:
        while len(helpers) < 2 and time.monotonic() < deadline:
            asked = [workers.submit(solve_small, cut_as_a_slow_gpu_would, backend="auto") for _ in range(12)]
            for helper, labels in filter(None, (future.result() for future in asked)):
                np.testing.assert_array_equal(labels, disc())
                helpers.add(helper)
    assert len(helpers) == 2

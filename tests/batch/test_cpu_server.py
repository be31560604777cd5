import os
import socket
import time

import numpy as np
import pytest

import gpucore
from kerf.batch.execution._channel import receive, send
from kerf.batch.execution._cpu_server import Client, segment_boxes, solve_small
from kerf.batch.execution._pool import local_processes
from kerf.batch.execution._pool_size import PoolSize
from tests.batch.scenes import disc

READY = (None, None)


def named(backend):
    return backend


@pytest.fixture
def ends(monkeypatch):
    """A worker, and the end of its channel that a CPU server would hold."""
    monkeypatch.setattr("kerf.batch.execution._cpu_server._PATIENCE_SECONDS", 0.01)
    near, far = socket.socketpair()
    with near, far:
        yield Client(near), far


def test_a_cpu_server_is_used_only_when_it_is_ready(ends):
    worker, server = ends
    assert worker.solve(named, backend="auto") == "auto"
    send(server, READY)
    send(server, (None, "helped"))
    assert worker.solve(named, backend="auto") == "helped"
    assert receive(server) == (named, (), {"backend": "cpu"})


def test_a_late_answer_is_not_waited_for_nor_given_to_another_image(ends):
    worker, server = ends
    send(server, READY)
    assert worker.solve(named, backend="auto") == "auto"
    send(server, (None, "late"))
    send(server, (None, "prompt"))
    assert worker.solve(named, backend="auto") == "prompt"


def test_the_gpu_server_stands_in_for_a_cpu_server_that_fails_or_dies(ends):
    worker, server = ends
    send(server, READY)
    send(server, (MemoryError(), None))
    assert worker.solve(named, backend="auto") == "auto"
    server.close()
    assert [worker.solve(named, backend="auto") for _ in range(2)] == ["auto", "auto"]


def cut_with(image, boxes, model, backend, **_):
    return model, backend


def test_a_cpu_server_gets_the_models_answers_and_never_the_model(ends, monkeypatch):
    worker, server = ends
    monkeypatch.setattr("kerf.batch.execution._cpu_server.client", worker)
    monkeypatch.setattr(gpucore, "ask_model", lambda *_, model, backend, **__: f"{model} on {backend}")
    options = {"model": "sam", "spacing": None, "channel_axis": -1, "backend": "auto"}
    assert segment_boxes(cut_with, "image", "boxes", **options) == ("sam", "auto")
    send(server, READY)
    # It does not answer in time, so the GPU server cuts, and need not ask the model again.
    assert segment_boxes(cut_with, "image", "boxes", **options) == ("sam on auto", "auto")
    assert receive(server) == (
        cut_with,
        ("image", "boxes"),
        options | {"model": "sam on auto", "backend": "cpu"},
    )


def cut_as_a_slow_gpu_would(backend):
    if backend != "cpu":
        time.sleep(0.2)
        return None
    return os.getpid(), gpucore.segment(disc() * np.uint8(200), (5, 4, 35, 28), backend=backend).labels


def test_cpu_servers_take_what_a_slow_gpu_server_has_no_time_for():
    servers, deadline = set(), time.monotonic() + 180
    with local_processes(PoolSize(6, (None,), cpu_servers=2)) as workers:
        while len(servers) < 2 and time.monotonic() < deadline:
            asked = [workers.submit(solve_small, cut_as_a_slow_gpu_would, backend="auto") for _ in range(12)]
            for server, labels in filter(None, (future.result() for future in asked)):
                np.testing.assert_array_equal(labels, disc())
                servers.add(server)
    assert len(servers) == 2

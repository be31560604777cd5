import multiprocessing
import os
import socket
import time
from contextlib import nullcontext
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import psutil
import pytest
from PIL import Image

import gpucore
from gpucore.runtime import _backend
from kerf.batch import run_batch
from kerf.batch.execution import _gpu_server
from kerf.batch.execution._dispatch import _process
from kerf.batch.execution._gpu_server import solve
from kerf.batch.execution._group import run_group, segment_in_group
from kerf.batch.execution._pool import local_processes
from kerf.batch.execution._pool_size import Machine, PoolSize
from kerf.batch.plan._plan import make_plan
from tests.batch.scenes import contents, disc, many
from tests.emulator.device import emulated_device


def expected(source):
    run_batch(source, "expected", backend="cpu", workers=1)
    return contents("expected")


def at_the_third_image(action):
    return lambda report: (report.stage, report.done) == ("segmenting", 3) and action()


def test_a_worker_that_dies_costs_no_image():
    def kill_a_worker():
        started = psutil.Process((set(multiprocessing.active_children()) - others).pop().pid)
        (*started.children(), started)[0].kill()

    source, others = many(24), set(multiprocessing.active_children())
    result = run_batch(source, "out", backend="cpu", workers=2, progress=at_the_third_image(kill_a_worker))
    assert result.made == 24
    assert contents("out") == expected(source)


def process_and_die_at_the_end(jobs, *arguments):
    answer = _process(jobs, *arguments)
    return answer if len(jobs) == 1 else os._exit(1)


def test_images_that_a_dead_worker_had_finished_keep_their_notes(monkeypatch):
    source = many(8)
    run_batch(source, "out", backend="cpu", workers=1)
    for mask in Path("out/in").rglob("*.png"):
        mask.write_bytes(b"edited")
    monkeypatch.setattr("kerf.batch.execution._dispatch._process", process_and_die_at_the_end)
    monkeypatch.setattr(Machine, "pool_size", lambda *_: PoolSize(2, group=2))
    result = run_batch(source, "out", backend="cpu")
    assert result.made == 8
    assert all("was moved to" in row.note for row in result.rows)


def gpu_of_this_worker():
    time.sleep(0.05)
    return os.getpid(), solve(os.getenv, "CUDA_VISIBLE_DEVICES")


def test_each_gpu_gets_its_share_of_the_workers():
    seen, deadline = set(), time.monotonic() + 120
    with local_processes(PoolSize(3, ("4", "7"))) as workers:
        while len(seen) < 3 and time.monotonic() < deadline:
            seen |= {future.result() for future in [workers.submit(gpu_of_this_worker) for _ in range(6)]}
    assert sorted(gpu for _, gpu in seen) == ["4", "4", "7"]


def test_what_a_worker_logs_reaches_the_callers_log(caplog):
    source = many(2)
    frame = Image.open("in/0/0.png").convert("RGB")
    frame.save("in/0/0.png", "GIF", save_all=True, append_images=[frame.rotate(180)])
    assert run_batch(source, "out", backend="cpu", workers=2).made == 2
    assert caplog.text.count("0.png is an animation") == 1


def test_an_image_that_exhausts_the_memory_fails_alone(monkeypatch):
    def segment(image, *arguments, **options):
        calls.append(image)
        if len(calls) == 2:
            raise gpucore.DeviceMemoryError("It needs 90 GiB.")
        return real(image, *arguments, **options)

    calls, real = [], gpucore.segment
    monkeypatch.setattr(gpucore, "segment", segment)
    result = run_batch(many(3), "out", backend="cpu", workers=1)
    assert (result.made, result.rows[1].note) == (2, "out of memory. It needs 90 GiB.")


def test_a_gpu_server_is_given_one_gpu_and_passes_on_results_and_errors():
    with local_processes(PoolSize(2, ("3",))) as workers:
        assert workers.submit(solve, os.getenv, "CUDA_VISIBLE_DEVICES").result() == "3"
        asked = [workers.submit(solve, os.getpid) for _ in range(8)]
        [server] = {future.result() for future in asked}
        assert server not in (os.getpid(), workers.submit(os.getpid).result())
        large = np.arange(10**6)
        np.testing.assert_array_equal(workers.submit(solve, np.negative, large).result(), -large)
        table = large.reshape(1000, -1)
        for odd in (table.T, table[::2, ::3], table[:0]):
            np.testing.assert_array_equal(workers.submit(solve, np.negative, odd).result(), -odd)
        with pytest.raises(gpucore.InputError, match="backend is 'abacus'"):
            workers.submit(solve, gpucore.count_queens, 4, backend="abacus").result()


def test_workers_share_out_numpys_threads_and_leave_the_callers_alone(monkeypatch):
    monkeypatch.delenv("OPENBLAS_NUM_THREADS", raising=False)
    monkeypatch.setattr("gpucore.allowed_threads", lambda: 6)
    with local_processes(PoolSize(2)) as workers:
        assert workers.submit(os.getenv, "OPENBLAS_NUM_THREADS").result() == "3"
    assert "OPENBLAS_NUM_THREADS" not in os.environ


def test_a_gpu_server_that_dies_costs_no_image(monkeypatch):
    def kill_the_gpu_server():
        started = set(multiprocessing.active_children()) - others
        os.kill(min(started, key=lambda process: int(process.name.rpartition("-")[2])).pid, 9)

    for method in ("guess", "found"):
        monkeypatch.setattr(Machine, method, lambda *_: Machine("cpu", ("0",)))
    source, others = many(12), set(multiprocessing.active_children())
    assert run_batch(source, "out", workers=2, progress=at_the_third_image(kill_the_gpu_server)).made == 12
    assert contents("out") == expected(source)


def test_with_the_gpus_hidden_auto_says_once_that_it_uses_the_cpu_and_cuda_refuses(monkeypatch, caplog):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    monkeypatch.setattr("kerf.batch.execution._pool_size.find_spec", lambda _: True)
    with pytest.raises(gpucore.DeviceError, match="No usable GPU"):
        run_batch(many(2), "out", backend="cuda")
    assert run_batch(many(2), "out").made == 2
    assert caplog.text.count("Using the CPU") == 1


@pytest.mark.parametrize(
    ("cores", "gpus", "images", "name", "file_bytes", "pool_size"),
    [
        (10, "", 999, "a.jpg", 10, PoolSize(10)),
        (10, "", 999, "a.png", 1_000_000, PoolSize(10)),
        (10, "", 999, "a.JPG", 1_000_000, PoolSize(3)),
        (64, "a", 999, "a.jpg", 10, PoolSize(40, ("a",), 24, 12)),
        (16, "a", 40, "a.jpg", 10, PoolSize(16, ("a",), 0, 12)),
        (6, "a", 999, "a.jpg", 10, PoolSize(6, ("a",), 0, 12)),
        (16, "ab", 999, "a.jpg", 10, PoolSize(16, ("a", "b"), 0, 12)),
        (36, "ab", 999, "a.jpg", 10, PoolSize(34, ("a", "b"), 2, 12)),
        (2, "ab", 999, "a.jpg", 4_000_000, PoolSize(4, ("a", "b"))),
        (16, "abc", 2, "a.jpg", 10, PoolSize(2, ("a", "b"), 0, 12)),
    ],
)
def test_the_default_pool_size_suits_the_machine(
    monkeypatch, cores, gpus, images, name, file_bytes, pool_size
):
    monkeypatch.setattr("gpucore.allowed_threads", lambda: cores)
    monkeypatch.setattr("psutil.virtual_memory", lambda: SimpleNamespace(total=800_000_000))
    Path(name).write_bytes(bytes(file_bytes))
    assert Machine("auto", tuple(gpus)).pool_size([Path(name)] * images, None) == pool_size
    assert Machine("cuda", tuple(gpus)).pool_size([Path(name)] * images, None).cpu_servers == 0


@pytest.mark.parametrize(
    ("images", "file_bytes", "workers", "pool_size"),
    [
        (2000, 10, None, PoolSize(16, ("a", "a"), 0, 12)),
        (2000, 10, 12, PoolSize(12, ("a", "a"), 0, 12)),
        (500, 10, None, PoolSize(16, ("a",), 0, 12)),
        (2000, 2_000_000, None, PoolSize(16, ("a",))),
    ],
)
def test_servers_share_a_gpu_for_many_small_images(monkeypatch, images, file_bytes, workers, pool_size):
    monkeypatch.setattr("gpucore.allowed_threads", lambda: 16)
    monkeypatch.setattr("psutil.virtual_memory", lambda: SimpleNamespace(total=2**36))
    Path("a.jpg").write_bytes(bytes(file_bytes))
    assert Machine("auto", ("a",)).pool_size([Path("a.jpg")] * images, workers) == pool_size


def test_workers_that_share_a_gpu_give_the_bytes_of_the_cpu(gpu):
    source = many(12)
    assert run_batch(source, "out", backend="cuda", workers=2).made == 12
    assert contents("out") == expected(source)


def serve_on_the_emulator(channels):
    _backend.find_device = lambda index=None: emulated_device()
    _gpu_server.answer(channels, 2)


def test_workers_that_share_the_emulator_give_the_bytes_of_the_cpu(emulator, monkeypatch):
    """Only the server has the emulator, so a worker that solved for itself would find no GPU."""
    monkeypatch.setattr(_gpu_server, "serve", serve_on_the_emulator)
    for method in ("guess", "found"):
        monkeypatch.setattr(Machine, method, lambda *_: Machine("cuda", (None,)))
    source = many(4)
    assert run_batch(source, "out", backend="cuda", workers=2).made == 4
    assert contents("out") == expected(source)


def serve_and_note_mosaics(channels):
    from gpucore.segmentation import _segment_many

    cut = _segment_many.cut_mosaic
    _segment_many.cut_mosaic = lambda some, *rest: Path(f"mosaic-{len(some)}").touch() or cut(some, *rest)
    serve_on_the_emulator(channels)


def test_small_images_are_cut_in_groups_and_a_bad_one_fails_alone(emulator, monkeypatch):
    monkeypatch.setattr(_gpu_server, "serve", serve_and_note_mosaics)
    for method in ("guess", "found"):
        monkeypatch.setattr(Machine, method, lambda *_: Machine("cuda", (None,)))
    source = many(13)
    Path("in/1/1.png").write_bytes(b"not a picture")
    Image.new("RGB", (3, 3)).save("in/2/5.png")  # Its box lies outside it.
    result = run_batch(source, "out", backend="cuda", workers=2)
    assert [row.image for row in result.failed] == ["in/1/1.png", "in/2/5.png"]
    assert Path("mosaic-3").exists()
    assert contents("out") == expected(source)


def test_a_group_that_the_gpu_has_no_room_for_is_cut_image_by_image(monkeypatch):
    def too_large(images, *_, **__):
        tried.append(len(images))
        raise MemoryError

    monkeypatch.setattr(gpucore, "segment_many", too_large)
    options = {"spacing": None, "channel_axis": None, "smoothness": 1, "color_weight": 1, "backend": "cpu"}
    masks, tried = [disc(radius=radius) for radius in (5, 7, 9)], []
    works = [partial(segment_in_group, gpucore.segment, mask, (5, 4, 35, 28), **options) for mask in masks]
    for outcome, mask in zip(run_group(works), masks, strict=True):
        np.testing.assert_array_equal(outcome.result().labels, mask)
    assert tried == [3]


@pytest.mark.parametrize("is_refused", [False, True])
def test_workers_start_once_while_a_new_batch_is_planned_and_end_with_it(is_refused, monkeypatch):
    def plan(*arguments):
        planned_beside.extend({*multiprocessing.active_children()} - others)
        if is_refused:
            raise gpucore.InputError("refused")
        return make_plan(*arguments)

    planned_beside, worked, others = [], [], {*multiprocessing.active_children()}
    monkeypatch.setattr("kerf.batch.execution._dispatch._SLOW_TO_PLAN", 4)
    monkeypatch.setattr("kerf.batch._run.make_plan", plan)
    note = at_the_third_image(lambda: worked.extend(multiprocessing.active_children()))
    with pytest.raises(gpucore.InputError) if is_refused else nullcontext():
        run_batch(many(6), "out", backend="cpu", workers=2, progress=note)
    assert planned_beside
    assert len(worked) == 0 if is_refused else {*planned_beside} <= {*worked}
    assert not any(process.is_alive() for process in planned_beside)


def serve_and_note_mattes(channels):
    from gpucore.matting import _cuda

    soften = _cuda.soften
    _cuda.soften = lambda *arguments: Path("matted").touch() or soften(*arguments)
    serve_on_the_emulator(channels)


@pytest.mark.parametrize(("workers", "is_on_gpu"), [(2, True), (5, False)])
def test_few_workers_matte_on_the_gpu_and_many_on_their_cores(workers, is_on_gpu, emulator, monkeypatch):
    monkeypatch.setattr(_gpu_server, "serve", serve_and_note_mattes)
    for method in ("guess", "found"):
        monkeypatch.setattr(Machine, method, lambda *_: Machine("cuda", (None,)))
    source = many(5)
    assert run_batch(source, "out", kinds="cutout", backend="cuda", workers=workers).made == 5
    assert Path("matted").exists() == is_on_gpu
    run_batch(source, "expected", kinds="cutout", backend="cpu", workers=1)
    assert contents("out") == contents("expected")


def test_a_cluster_finishes_the_batch_though_a_worker_is_killed():
    distributed = pytest.importorskip("distributed")
    source = many(60)
    with (
        distributed.LocalCluster(
            host="127.0.0.1",
            n_workers=2,
            threads_per_worker=1,
            dashboard_address=None,
            scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
            local_directory="dask",
        ) as cluster,
    ):
        victim = cluster.workers[0].process.process
        killed = []
        kill = at_the_third_image(lambda: killed.append(os.kill(victim.pid, 9)))
        result = run_batch(source, "out", backend="cpu", scheduler=cluster.scheduler_address, progress=kill)
    assert (result.made, len(killed)) == (60, 1)
    assert contents("out") == expected(source)


def test_a_scheduler_that_does_not_answer_gets_a_message(monkeypatch):
    pytest.importorskip("distributed")
    monkeypatch.setattr("kerf.batch.execution._pool._CONNECT_SECONDS", 0.5)
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        with pytest.raises(gpucore.InputError, match="No scheduler answers"):
            run_batch(many(1), "out", scheduler=f"tcp://127.0.0.1:{silent.getsockname()[1]}")

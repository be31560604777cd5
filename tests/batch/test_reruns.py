import errno
import hashlib
import json
import os
import random
import re
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path
from threading import Event

import numpy as np
import psutil
import pytest

import gpucore
from kerf.batch import run_batch
from kerf.batch.store._record import read_record
from kerf.pipeline import read_batch_output
from tests.batch.scenes import BOX, contents, disc, draw, many, pixels, write_list
from tests.processes import python_environment
from tests.systems import KILLED, SIGKILL

ROOT = Path(__file__).resolve().parents[2]
KINDS = ["mask", "cutout", "coco"]
KILLS = int(os.environ.get("KERF_KILLS", 3))  # Each costs the start of a process.


def batch(output="out", **options):
    return run_batch("list.csv", output, **{"kinds": KINDS, "backend": "cpu", "workers": 1, **options})


def undisturbed():
    batch("undisturbed")
    return contents("undisturbed")


def start(workers):
    """Returns once the command has finished another image."""
    words = ["batch", "list.csv", "-o", "out", "--backend", "cpu", "--workers", str(workers)]
    before = records()
    run = subprocess.Popen(
        [sys.executable, "-m", "kerf", *words, *(f"--as={kind}" for kind in KINDS)],
        env={**os.environ, "PYTHONPATH": os.pathsep.join([str(ROOT), str(ROOT / "app"), *sys.path])},
        stderr=subprocess.PIPE,
        start_new_session=True,
    )
    while records() == before and run.poll() is None:
        time.sleep(0.002)
    return run


def records():
    return len(list(Path("out/.kerf-batch").glob("*.json")))


def test_a_rerun_does_only_what_is_missing_or_out_of_date():
    many(7)
    assert batch().made == 7
    assert (batch().made, batch().kept) == (0, 7)
    untouched = Path("out/in/0/6.png").stat().st_ino

    Path("out/in/0/0.png").unlink()
    Path("out/in/1/1_cutout.png").unlink()
    draw("in/2/2.png", disc(radius=3))
    Path("list.csv").write_text("A title\n" + Path("list.csv").read_text().replace("3.png,5", "3.png,6"))
    assert batch().made == 4
    assert Path("out/in/0/6.png").stat().st_ino == untouched
    assert contents("out") == undisturbed()

    next(Path("out/.kerf-batch").glob("*.json")).write_text('{"format": "kerf-b')
    assert batch().made == 1
    assert batch(settings=gpucore.SegmentSettings(smoothness=2)).made == 7


def test_another_prior_of_the_same_name_size_and_time_is_news_and_a_move_of_everything_is_not():
    draw("data/a.png", disc(), disc(50))
    for tool, mask in {"left": disc(), "right": disc(50)}.items():
        Path("data", tool).mkdir()
        np.save(f"data/{tool}/a.npy", mask)
        os.utime(f"data/{tool}/a.npy", (1e9, 1e9))
        write_list(f"data/a.png,data/{tool}/a.npy", header="image,prior")
        assert batch().made == 1
        np.testing.assert_array_equal(pixels("out/data/a.png"), 255 * mask)
    os.chdir(shutil.copytree(".", "../moved"))
    assert batch().kept == 1


@pytest.mark.parametrize("column", ["image", "foreground", "background", "prior"])
def test_new_content_under_the_same_name_size_and_time_is_news_and_a_new_time_is_not(column):
    files = {
        "image": disc() * np.uint8(200),
        "foreground": disc(radius=2),
        "background": disc(50),
        "prior": disc(),
    }
    for name, array in files.items():
        np.save(name, array)
    write_list(",".join(f"{name}.npy" for name in files), header=",".join(files))
    assert batch().made == 1
    os.utime(f"{column}.npy", (1e9, 1e9))
    assert batch().kept == 1
    np.save(column, np.roll(files[column], 1, axis=1))
    os.utime(f"{column}.npy", (1e9, 1e9))
    assert batch().made == 1
    assert contents("out") == undisturbed()


def test_results_of_another_method_are_made_again(monkeypatch):
    many(2)
    batch()
    for module in ("store._record", "execution._work"):
        monkeypatch.setattr(f"kerf.batch.{module}.METHOD", "another")
    assert (batch().made, batch().kept) == (2, 2)
    assert not Path("out/.kerf-batch/replaced").exists()


def test_a_folder_in_format_1_is_done_again_once_and_its_files_count_as_kerfs():
    shutil.copytree(Path(__file__).with_name("format-1"), ".", dirs_exist_ok=True)
    draw("a.png", disc(radius=7))  # so that the old mask is known by its record alone
    assert (batch(kinds=["mask", "coco"]).made, batch(kinds=["mask", "coco"]).kept) == (1, 1)
    np.testing.assert_array_equal(pixels("out/a.png"), 255 * disc(radius=7))
    assert not Path("out/.kerf-batch/replaced").exists()


def test_a_folder_in_format_2_is_read_whole_and_a_newer_one_is_refused():
    shutil.copytree(Path(__file__).with_name("format-2"), ".", dirs_exist_ok=True)
    [path] = Path("out/.kerf-batch").glob("*.json")
    record = read_record(path)
    assert (record.row.area, record.source, record.coco[0]["bbox"]) == (253, "../list.csv", [11, 7, 19, 19])
    assert record.images == {"a.png": hashlib.sha256(Path("a.png").read_bytes()).hexdigest()}
    stored = json.loads(path.read_bytes())
    stored["row"] |= {"model": None, "model_device": None}  # A record may lack these.
    assert json.loads(record.encode()) == stored
    [shown] = read_batch_output(Path("out"))
    assert (shown.image.samefile("a.png"), shown.objects[0].box) == (True, (5, 4, 35, 28))

    path.write_text('{"format": "kerf-batch", "version": 3}')
    with pytest.raises(gpucore.InputError, match="newer Kerf"):
        batch()


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such a name")
def test_an_image_whose_name_is_not_unicode_is_remembered():
    name = os.fsdecode(b"in/caf\xe9")
    draw(f"{name}.png")
    Path(f"{name}.txt").write_text("0 0.3125 0.5 0.47 0.75")
    assert [run_batch("in", "out", kinds=KINDS, backend="cpu").kept for _ in range(2)] == [0, 1]


def test_a_full_disk_stops_the_run_and_the_next_goes_on(monkeypatch):
    many(4)

    def fill_disk(report):
        if (report.stage, report.done) == ("segmenting", 2):
            monkeypatch.setattr(os, "fsync", no_space)

    def no_space(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    fsync = os.fsync
    with pytest.raises(OSError, match="No space left"):
        batch(progress=fill_disk)
    monkeypatch.setattr(os, "fsync", fsync)
    assert batch().made == 2
    assert contents("out") == undisturbed()


def test_cancelling_keeps_what_is_done():
    many(4)
    cancel = Event()
    with pytest.raises(gpucore.Cancelled):
        batch(
            cancel=cancel,
            progress=lambda report: report.stage == "segmenting" and report.done and cancel.set(),
        )
    assert batch().made == 3


def test_kills_at_random_moments_lead_to_the_outputs_of_an_undisturbed_run():
    count = 13 * KILLS
    many(count)
    expected, chance = undisturbed(), random.Random(8)
    for round_number in range(KILLS):
        run = start(workers=1 if round_number % 5 else 2)
        time.sleep(chance.uniform(0, 0.015))
        os.kill(run.pid, SIGKILL)
        run.communicate(timeout=30)  # The workers hold this pipe too, so they have ended with their parent.
        assert run.returncode == KILLED
        visible = {
            name: data for name, data in contents("out").items() if not re.search("unfinished|locks", name)
        }
        assert visible.items() <= expected.items()
    finished = records()
    assert batch().made == count - finished
    assert contents("out") == expected


def test_another_process_is_refused_while_one_runs_and_not_once_it_is_killed():
    many(30)
    run = start(workers=1)
    psutil.Process(run.pid).suspend()
    try:
        with pytest.raises(gpucore.InputError, match="Another batch is writing"):
            batch()
    finally:
        run.kill()
        run.communicate(timeout=30)
    assert not batch().failed


@pytest.mark.parametrize(
    ("first", "second", "is_allowed"),
    [
        ({}, {}, False),
        ({}, {"shard": (1, 2)}, False),
        ({"shard": (1, 2)}, {}, False),
        ({"shard": (2, 2)}, {"shard": (0, 2)}, False),
        ({"shard": (1, 2)}, {"shard": (2, 3)}, False),
        ({"shard": (1, 2)}, {"shard": (2, 2), "kinds": "overlay"}, False),
        ({"shard": (1, 2)}, {"shard": (2, 2)}, True),
    ],
)
def test_only_different_shards_of_one_split_run_together(first, second, is_allowed):
    def run_second(report):
        if (report.stage, report.done) == ("segmenting", 1):
            try:
                outcomes.append(batch(**second).made)
            except gpucore.InputError as error:
                outcomes.append(str(error).partition(" is writing")[0])

    many(4)
    outcomes = []
    assert not batch(**first, progress=run_second).failed
    assert outcomes == [2 if is_allowed else "Another batch"]


@pytest.mark.skipif(os.name != "posix", reason="sends a signal to a process group")
def test_ctrl_c_ends_the_workers_with_one_line():
    many(60)
    run = start(workers=2)
    os.killpg(run.pid, signal.SIGINT)
    assert (run.communicate(timeout=30)[1], run.returncode) == (b"kerf: interrupted.\n", 130)
    assert 0 < batch().made < 60


def test_a_batch_never_imports_qt():
    draw("a.png")
    write_list(f"a.png,{BOX}")
    script = "import sys, kerf.cli; kerf.cli.main('batch list.csv -o out'.split()); print(*sys.modules)"
    environment = python_environment()
    modules = subprocess.check_output([sys.executable, "-c", script], env=environment, text=True).split()
    assert "kerf.batch" in modules
    assert "PySide6" not in modules

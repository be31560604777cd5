"""`kerf segment` on images that stay on disk."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
import tifffile

import gpucore
from kerf.cli import main
from tests.cases.blobs import blobs, iou
from tests.processes import python_environment

zarr = pytest.importorskip("zarr")

IMAGE, TRUTH, BOXES = blobs((40, 120, 160), pitch=40, radii=(5, 7))
COMMAND = "segment in.zarr --boxes boxes.csv --backend cpu --json -o"


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    gpucore.io.write_image("in.zarr", gpucore.io.Image(IMAGE, "ZYX", (0.5,) * 3, "µm"))
    np.savetxt("boxes.csv", BOXES, "%d", ",", header="x0,y0,z0,x1,y1,z1", comments="")


@pytest.fixture
def run(capsys):
    def run(words, status=0):
        assert main(words.split()) == status
        printed = capsys.readouterr()
        return json.loads(printed.out) | {"said": printed.err} if status == 0 else printed.err

    return run


def labels(path="out.zarr"):
    return gpucore.io.read_labels(path).pixels


def in_memory():
    job = gpucore.RegionJob(IMAGE, BOXES)
    job.run(found := np.zeros(job.shape, job.dtype), backend="cpu")
    return found


@pytest.mark.parametrize("name", ["in.zarr", "in.tif", "in.h5"])
def test_each_lazy_format_gives_the_labels_of_memory(run, name):
    if name == "in.tif":
        tifffile.imwrite(name, IMAGE, tile=(32, 32), metadata={"axes": "ZYX"})
    elif name == "in.h5":
        with pytest.importorskip("h5py").File(name, "w") as file:
            file["raw"] = IMAGE
    report = run(f"{COMMAND} out.zarr".replace("in.zarr", name))
    assert (report["objects"], report["regions"], report["area"]) == (12, 12, np.count_nonzero(labels()))
    np.testing.assert_array_equal(labels(), in_memory())


def test_clicks_and_a_prior_number_their_objects_as_in_memory(run):
    gpucore.io.write_labels("prior.zarr", TRUTH * np.isin(TRUTH, (2, 9)))
    report = run("segment in.zarr --prior prior.zarr --point 20,20,20 --point 60,20,20 --json -o out.zarr")
    assert report["objects"] == 3
    assert min(iou(labels() == found, own == TRUTH) for found, own in ((2, 2), (9, 9), (10, 1))) > 0.6


def test_a_large_prior_must_say_that_it_holds_labels(run, monkeypatch):
    monkeypatch.setattr("kerf.pipeline._regions._SMALL_PRIOR", 10)
    zarr.create_array("prior.zarr", data=TRUTH)
    command = "segment in.zarr --prior prior.zarr --json -o out.zarr"
    assert "--prior-kind labels" in run(command, 2)
    assert run(f"{command} --prior-kind labels")["objects"] == 12


def test_the_chosen_channel_and_time_point_are_cut(run):
    film = np.zeros((2, *IMAGE.shape, 2), IMAGE.dtype)
    film[1, ..., 1], film[1, ..., 0] = IMAGE, IMAGE[:, ::-1, ::-1].T.reshape(IMAGE.shape)
    gpucore.io.write_image("in.zarr", gpucore.io.Image(film, "TZYXC", channel_names=("GFP", "DAPI")))
    run(f"{COMMAND} out.zarr --time 1 --channels DAPI --zarr-format 3")
    np.testing.assert_array_equal(labels(), in_memory())
    assert Path("out.zarr/zarr.json").is_file()


def assert_same_table(first, second):
    found, expected = (
        np.genfromtxt(path, None, delimiter=",", names=True, encoding="utf-8-sig") for path in (first, second)
    )
    assert (found.dtype.names, len(found)) == (expected.dtype.names, 12)
    for name in found.dtype.names:
        if found[name].dtype.kind == "U":
            np.testing.assert_array_equal(found[name], expected[name])
        else:
            np.testing.assert_allclose(found[name], expected[name], rtol=1e-7, err_msg=name)


def test_the_table_is_that_of_memory(run):
    run(f"{COMMAND} out.zarr --table regions.csv")
    run(f"{COMMAND} out.tif --table memory.csv")
    np.testing.assert_array_equal(labels(), labels("out.tif"))
    assert_same_table("regions.csv", "memory.csv")


@pytest.mark.parametrize("image", ["in.zarr", ""])
def test_large_labels_are_measured_as_small_ones_are(monkeypatch, image):
    gpucore.io.write_labels("out.zarr", TRUTH, like=gpucore.read_image("in.zarr"))
    assert main(f"measure out.zarr {image} -o memory.csv".split()) == 0
    monkeypatch.setattr("kerf.cli._regions._MOST_MEASURED", 10)
    monkeypatch.setattr(gpucore.io, "read_labels", None)  # Nothing may read them whole.
    assert main(f"measure out.zarr {image} -o regions.csv".split()) == 0
    assert_same_table("regions.csv", "memory.csv")


def test_a_killed_run_keeps_what_it_finished(run):
    environment = python_environment()
    # It waits for ever after the fifth region, so that the kill cannot come too late.
    script = f"""if True:
        import threading, kerf.cli, gpucore.segmentation.regions._job as job
        steps = iter([job.choose_and_cut] * 5 + [lambda *_: threading.Event().wait()])
        job.choose_and_cut = lambda *arguments: next(steps)(*arguments)
        kerf.cli.main({f"{COMMAND} out.zarr".split()})"""
    journal, deadline = Path("out.zarr/.kerf-regions"), time.monotonic() + 300
    with subprocess.Popen([sys.executable, "-c", script], env=environment) as child:
        try:
            while not (journal.exists() and journal.read_text().count("\n") == 5):
                assert child.poll() is None
                assert time.monotonic() < deadline
                time.sleep(0.05)
            assert "Another run is writing" in run(f"{COMMAND} out.zarr", 2)
        finally:
            child.kill()
    assert run(f"{COMMAND} out.zarr/")["resumed"] == 5
    np.testing.assert_array_equal(labels(), in_memory())


def test_changed_input_starts_afresh_and_leaves_nothing_of_the_old_labels(run):
    run(f"{COMMAND} in.zarr/labels/cells")
    assert run(f"{COMMAND} in.zarr/labels/cells")["resumed"] == 12
    zarr.open_array("in.zarr/0", mode="r+")[20, 100, 140] += 1
    report = run(f"{COMMAND} in.zarr/labels/cells")
    assert (report["resumed"], "Starting afresh" in report["said"]) == (0, True)
    np.savetxt("boxes.csv", BOXES[5:6], "%d", ",")
    run(f"{COMMAND} in.zarr/labels/cells")
    np.testing.assert_array_equal(labels("in.zarr"), in_memory() == 6)


def test_an_output_never_replaces_the_folder_of_an_input(run):
    run(f"{COMMAND} in.zarr/labels/cells")
    assert "lies in the prior" in run("segment in.zarr --prior in.zarr -o in.zarr/labels/cells", 2)
    assert "would overwrite" in run("segment in.zarr/0 --boxes boxes.csv -o in.zarr", 2)
    np.testing.assert_array_equal(labels("in.zarr"), in_memory())


def test_a_cluster_gives_the_same_labels_though_a_worker_is_killed(run, monkeypatch):
    distributed = pytest.importorskip("distributed")
    with distributed.LocalCluster(
        host="127.0.0.1",
        n_workers=2,
        threads_per_worker=1,
        dashboard_address=None,
        scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
        local_directory="dask",
    ) as cluster:
        write, killed = gpucore.io.LabelStore.__setitem__, []

        def write_and_kill(*arguments):
            busy = [one.name for one in cluster.scheduler.workers.values() if one.processing]
            if busy and not killed:
                killed.append(os.kill(cluster.workers[busy[0]].process.process.pid, 9))
            write(*arguments)

        monkeypatch.setattr(gpucore.io.LabelStore, "__setitem__", write_and_kill)
        monkeypatch.setattr("gpucore.segmentation.regions._job._MOST_SENT", 6)
        report = run(f"{COMMAND} out.zarr --scheduler {cluster.scheduler_address}")
    assert (report["objects"], len(killed)) == (12, 1)
    np.testing.assert_array_equal(labels(), in_memory())


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--boxes boxes.csv -o out.tif", "too large to cut at once"),
        ("--boxes boxes.csv --as cutout -o out.zarr", "too large to cut at once"),
        ("-o out.zarr", "say where the object is"),
        ("--box 1,1,9,9 -o out.zarr", "a box needs z0 and z1"),
        ("--box 1,1,1,9,9,9 --box 3000,1,1,3009,9,9 -o out.zarr", "lies outside the image"),
        ("--point 5,5 -o out.zarr", "needs a z"),
        ("--boxes boxes.csv -o other.zarr", "Kerf did not write"),
    ],
)
def test_what_cannot_be_done_is_refused_before_anything_is_written(run, flags, message):
    zarr.create_array("huge.zarr", shape=(2048,) * 3, dtype="u2", chunks=(64,) * 3)
    zarr.create_array("other.zarr", data=TRUTH)
    assert message in run(f"segment huge.zarr {flags}", 2)
    assert not any(Path().glob("out.*"))


@pytest.mark.parametrize(
    "text",
    [
        "3,4,1,30,20,9\n",
        "label,bbox-0,bbox-1,bbox-2,bbox-3,bbox-4,bbox-5\n1,1,4,3,9,20,30\n",
        "\ufeffNuclei\r\n\r\nImage;X min;Y min;Z min;X max;Y max;Z max\r\na.zarr;3,0;4,0;1;30;20;8,5\r\n",
    ],
)
def test_a_table_of_boxes_may_be_saved_in_several_ways(text):
    Path("boxes.csv").write_text(text, "utf-8")
    assert [(one.box, one.slices) for one in gpucore.io.read_boxes("boxes.csv")] == [((3, 4, 30, 20), (1, 9))]


def test_a_row_of_totals_is_no_box(run):
    Path("boxes.csv").write_text("name,x0,y0,x1,y1\na,1,2,9,9\nTotal,1,2,9,9\n")
    assert "line 3 is a summary" in run(f"{COMMAND} out.zarr", 2)

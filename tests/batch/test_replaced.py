"""A run replaces only what Kerf wrote. Anything else is moved aside, and the user is told."""

from pathlib import Path

import pytest

import gpucore
from kerf.batch import run_batch
from kerf.batch.store._folder import OutputFolder
from tests.batch.scenes import BOX, contents, disc, draw, many, pixels, write_list

ASIDE = "out/.kerf-batch/replaced"


def batch(output="out", **options):
    return run_batch("list.csv", output, backend="cpu", workers=1, **options)


def test_each_correction_by_hand_is_kept_and_the_mask_is_made_again(caplog):
    draw("sub/a.png")
    write_list(f"sub/a.png,{BOX}")
    batch()
    for number, edit in enumerate([b"first", b"second"], 1):
        Path("out/sub/a.png").write_bytes(edit)
        assert batch().made == 1
        for told in (caplog.text, Path("out/report.csv").read_text(), Path("out/report.html").read_text()):
            assert f".kerf-batch/replaced/{number}/sub/a.png" in told
    assert contents(ASIDE) == {"1/sub/a.png": b"first", "2/sub/a.png": b"second"}
    assert (pixels("out/sub/a.png") == 255 * disc()).all()
    caplog.clear()
    assert (batch().kept, caplog.text) == (1, "")


def test_a_first_run_keeps_the_files_that_were_there(caplog):
    draw("a.png")
    write_list(f"a.png,{BOX}")
    Path("out").mkdir()
    names = ["a.png", "a.txt", "report.csv", "report.html", "annotations.json"]
    for name in names:
        Path("out", name).write_text(f"my {name}")
    batch(kinds=["mask", "coco", "yolo"])
    assert contents(f"{ASIDE}/1") == {name: f"my {name}".encode() for name in names}
    for told in (caplog.text, Path("out/report.html").read_text()):
        assert all(f"replaced/1/{name}" in told for name in names)


def test_an_image_that_fails_halfway_still_says_what_it_moved():
    draw("a.png")
    write_list(f"a.png,{BOX}")
    Path("out/a_cutout.png").mkdir(parents=True)
    Path("out/a.png").write_text("mine")
    [row] = batch(kinds=["mask", "cutout"]).failed
    assert "replaced/1/a.png" in row.note
    assert contents(ASIDE) == {"1/a.png": b"mine"}


def test_kerfs_own_files_are_replaced_even_after_runs_for_other_kinds():
    write_list(f"a.png,{BOX}")
    for radius, kind in enumerate(["mask", "cutout", "table", "mask", "cutout"], 5):
        draw("a.png", disc(radius=radius))
        assert batch(kinds=kind, settings=gpucore.SegmentSettings(smoothness=radius / 5)).made == 1
    assert not Path(ASIDE).exists()


class Killed(BaseException):
    pass


# An image publishes a mask, a thumbnail and a record, and each of two reports takes three steps.
@pytest.mark.parametrize("step", range(9))
@pytest.mark.parametrize("is_rerun", [False, True])
def test_a_kill_before_any_rename_sets_nothing_aside(monkeypatch, is_rerun, step):
    many(1)
    if is_rerun:
        batch()
        draw("in/0/0.png", disc(radius=11))
    publish, steps = OutputFolder.publish, iter(range(99))

    def publish_or_die(*arguments):
        if next(steps) == step:
            raise Killed
        publish(*arguments)

    monkeypatch.setattr(OutputFolder, "publish", publish_or_die)
    with pytest.raises(Killed):
        batch()
    monkeypatch.setattr(OutputFolder, "publish", publish)
    batch()
    batch("undisturbed")
    assert contents("out") == contents("undisturbed")

"""A batch's output is looked over and corrected as a data set, and a rerun respects that."""

import shutil
from pathlib import Path

import numpy as np
import pytest
from pycocotools.coco import COCO

import gpucore
from kerf.batch import run_batch
from kerf.pipeline import read_batch_output
from tests.batch.scenes import BOX, HEADER, contents, disc, draw, pixels, write_list
from tests.document.dataset.annotator import OpenImage, opened

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning:pycocotools")

PATCH = disc(50, 16, 4)


def batch(kinds, source="list.csv", **options):
    result = run_batch(source, "out", kinds=kinds, backend="cpu", workers=1, **options)
    assert not result.failed
    return result


@pytest.fixture(autouse=True)
def _two_pictures():
    """The second has two pieces in its box, which is a reason for doubt."""
    draw("a.png"), draw("b.png", disc(12, 16, 5) | disc(28, 16, 5))
    write_list(f"a.png,{BOX},cat", "b.png,-3,4,38,28,dog", header=HEADER + ",label")


@pytest.mark.parametrize("kind", ["mask", "cutout", "table", "coco", "yolo", "labelme"])
def test_any_output_opens_most_doubtful_first_with_its_masks_boxes_and_names(kind):
    batch(kind, **{"tolerance": 0} if kind in ("yolo", "labelme") else {})
    first, second = read_batch_output(Path("out"))
    assert (first.image, first.objects[0].name, first.objects[0].box) == (
        Path("b.png").resolve(),
        "dog",
        (0, 4, 38, 28),
    )
    assert first.doubt == first.objects[0].doubt > second.doubt
    shown = OpenImage(opened("out"), 1)
    assert (shown.names, shown.mask(1).tolist()) == (["cat"], disc().tolist())


def test_the_window_finds_images_that_have_moved_once_the_batch_has_seen_them():
    batch("mask")
    Path("new").mkdir()
    for name in ("a.png", "b.png", "list.csv"):
        shutil.move(name, "new")
    assert batch("mask", "new/list.csv").made == 0
    assert all(one.image.is_file() for one in read_batch_output(Path("out")))


@pytest.mark.parametrize("home", ["mask", "cutout", "coco", "labelme"])
def test_a_rerun_keeps_corrections_and_brings_the_other_outputs_up_to_them(home):
    kinds = [home, "cutout"]
    batch(kinds, hard_edges=True, **{"tolerance": 0} if home == "labelme" else {})
    data_set = opened("out")
    OpenImage(data_set, 1).paint(PATCH, 1)
    assert data_set.save(tolerance=0).failures == ()

    result = batch(kinds, hard_edges=True, settings=gpucore.SegmentSettings(smoothness=2))
    assert (result.made, result.rows[0].note, result.rows[0].area) == (
        1,
        "corrected in the window.",
        (disc() | PATCH).sum(),
    )
    assert np.array_equal(pixels("out/a_cutout.png")[..., -1] > 0, disc() | PATCH)
    assert np.array_equal(OpenImage(opened("out", "elsewhere"), 1).mask(1), disc() | PATCH)
    before = {name: data for name, data in contents("out").items() if "report.html" not in name}
    assert batch(kinds, hard_edges=True, settings=gpucore.SegmentSettings(smoothness=2)).made == 0
    assert before.items() <= contents("out").items()


def test_a_further_output_has_the_corrections_and_their_new_class():
    batch("labelme")
    data_set = opened("out")
    OpenImage(data_set, 1).add(PATCH, "bee")
    data_set.save(tolerance=0)
    batch(["labelme", "coco", "yolo"])
    coco = COCO("out/annotations.json")
    [bee] = (one for one in coco.anns.values() if coco.cats[one["category_id"]]["name"] == "bee")
    assert np.array_equal(coco.annToMask(bee), PATCH)
    assert Path("out/classes.txt").read_text().split() == ["cat", "dog", "bee"]
    assert [line[0] for line in Path("out/a.txt").read_text().splitlines()] == ["0", "2"]


def test_corrections_of_a_replaced_image_are_moved_aside():
    batch("mask")
    data_set = opened("out")
    OpenImage(data_set, 1).paint(PATCH, 1)
    data_set.save()
    draw("a.png", disc(radius=7))
    batch("mask")
    assert np.array_equal(pixels("out/a.png") > 0, disc(radius=7))
    assert np.array_equal(pixels("out/.kerf-batch/replaced/1/a.png") > 0, disc() | PATCH)


def test_a_training_folder_has_the_images_their_labels_and_negatives():
    draw("in/a.png"), draw("in/empty.png"), draw("in/unseen.png")
    Path("in/a.txt").write_text("1 0.3 0.5 0.45 0.8\n")
    Path("in/empty.txt").touch()
    Path("in/classes.txt").write_text("cat\ndog\n")
    batch("yolo-dataset", "in")
    files = {Path(name).name: data for name, data in contents("out/yolo-dataset").items()}
    assert (files["a.png"], files["a.txt"]) == (Path("in/a.png").read_bytes(), Path("out/a.txt").read_bytes())
    assert (files["empty.txt"], "unseen.png" in files) == (b"", False)
    assert gpucore.io.read_class_names("out/yolo-dataset/data.yaml") == {0: "cat", 1: "dog"}

"""`kerf compare` on whole data sets, on counts made by hand and against pycocotools."""

import json
from pathlib import Path

import numpy as np
import pytest

from gpucore.io import write_image, write_labels
from kerf.cli import main
from tests import shared_data
from tests.cli.test_compare_and_link import kerf, strip  # noqa: F401

# ruff: noqa: F811


def write_coco(path, images, masks=True):
    """`images` has, for each name, (class, x, width) of bars 10 high. A class that ends in * is a crowd."""
    classes = sorted({name.rstrip("*") for bars in images.values() for name, *_ in bars})
    bars = [(number, *bar) for number, bars in enumerate(images.values(), 1) for bar in bars]
    annotations = [
        {
            "id": number,
            "image_id": image,
            "category_id": classes.index(name.rstrip("*")) + 1,
            "iscrowd": int("*" in name),
            "bbox": [x, 0, width, 10],
            "segmentation": [[x, 0, x + width, 0, x + width, 10, x, 10]] * (masks or "*" in name),
        }
        for number, (image, name, x, width) in enumerate(bars, 1)
    ]
    listed = [{"id": n, "file_name": name, "width": 100, "height": 20} for n, name in enumerate(images, 1)]
    categories = [{"id": n, "name": name} for n, name in enumerate(classes, 1)]
    Path(path).write_text(
        json.dumps({"images": listed, "annotations": annotations, "categories": categories})
    )
    for name in images:
        write_image(Path(path).with_name(name), np.zeros((20, 100), np.uint8))


TRUTH = {"a.png": [("cat", 0, 10), ("dog", 20, 10), ("cat*", 60, 30)], "b.png": [("cat", 0, 10)]}
# One cat is a little short, the dog is taken for a cat, and a cat in the crowd counts for nothing.
FOUND = {"b.png": [("cat", 0, 10)], "a.png": [("cat", 0, 8), ("cat", 20, 10), ("cat", 65, 10)]}


def counts(scores):
    return {row["class"]: (row["matched"], row["missed"], row["extra"]) for row in scores["classes"]}


@pytest.mark.parametrize("masks", [True, False])
def test_each_class_is_scored_over_all_images(kerf, masks):
    write_coco("truth.json", TRUTH, masks)
    write_coco("found.json", FOUND)
    scores = kerf("compare found.json truth.json -o classes.csv --images images.csv")
    assert counts(scores) == {"cat": (2, 0, 1), "dog": (0, 1, 0)}
    cat, dog = scores["classes"]
    assert (cat["mean_iou"], cat["dice"], dog["precision"]) == (0.9, 0.75, None)
    assert (scores["f1"], scores["mean_f1"]) == (pytest.approx(2 / 3), 0.4)
    for name, firsts in (
        ("classes", ["class", "cat", "dog", "(all)"]),
        ("images", ["image", "a.png", "b.png"]),
    ):
        assert [line.split(",")[0] for line in Path(f"{name}.csv").read_text("utf-8-sig").split()] == firsts
    assert counts(kerf("compare found.json truth.json --classes none")) == {"object": (3, 0, 0)}


def test_an_image_without_a_result_is_missed_unless_it_is_left_out(kerf, capsys):
    write_coco("truth.json", TRUTH)
    write_coco("found.json", {"b.png": FOUND["b.png"], "c.png": FOUND["b.png"]})
    assert kerf("compare found.json truth.json")["missed"] == 2
    assert kerf("compare found.json truth.json --only-common")["f1"] == 1
    main(["compare", "found.json", "truth.json"])
    said = capsys.readouterr().err
    assert "no truth, and left out: 1" in said
    assert "count as missed: 1. They can be left out (--only-common)" in said


def test_folders_of_label_images_are_paired_by_their_names(kerf):
    write_labels("found/t1_masks.png", strip("1102201"))
    write_labels("truth/t1.tif", strip("2201100"))
    assert counts(kerf("compare found truth --classes none")) == {"object": (2, 0, 0)}
    assert counts(kerf("compare found truth --classes numbers")) == {"1": (0, 1, 1), "2": (0, 1, 1)}
    assert counts(kerf("compare found truth --classes numbers --split"))["1"] == (0, 1, 2)


def test_an_image_that_cannot_be_scored_costs_only_itself_and_the_status(kerf, capsys):
    for name, digits in {"found/a": "10", "truth/a": "10", "found/b": "1", "truth/b": "100"}.items():
        write_labels(f"{name}.png", strip(digits))
    assert main(["compare", "found", "truth", "--classes", "none"]) == 1
    printed = capsys.readouterr()
    assert printed.out.startswith("images: 1\nfailed: 1\nmatched: 1\n")
    assert "b.png is 1x2, and the image is 3x2" in printed.err


def test_data_sets_with_no_image_in_common_are_refused(kerf):
    write_labels("found/a.png", strip("10"))
    write_labels("truth/b.png", strip("10"))
    assert "paired by their names" in kerf("compare found truth --classes none")


def test_the_matches_of_shifted_coco_outlines_are_pycocotools(kerf):
    coco, cocoeval = (pytest.importorskip(f"pycocotools.{name}") for name in ("coco", "cocoeval"))
    truth = shared_data.require("coco") / "instances.json"
    shifted = json.loads(truth.read_text())
    shifted["annotations"] = [one | {"score": 1} for one in shifted["annotations"] if not one["iscrowd"]]
    for one in shifted["annotations"]:
        one["segmentation"] = [[value + 3 for value in ring] for ring in one["segmentation"]]
    Path("shifted.json").write_text(json.dumps(shifted))
    scores = kerf(f"compare shifted.json {truth}")
    peer = cocoeval.COCOeval(coco.COCO(truth), coco.COCO("shifted.json"))
    peer.params.iouThrs, peer.params.areaRng = [0.5], [[0, 1e10]]
    peer.evaluate()
    results = [one for one in peer.evalImgs if one]
    matched, extra = (
        sum(((one["dtMatches"] > 0) == hit)[~one["dtIgnore"]].sum() for one in results)
        for hit in (True, False)
    )
    assert extra > 10
    assert (scores["matched"], scores["extra"]) == (matched, extra)


def test_two_folders_of_label_images_are_images_or_slices_as_the_user_says(kerf):
    for name in ("found/1", "found/2", "truth/1", "truth/2"):
        write_labels(f"{name}.png", strip("10"))
    assert "--classes none or --classes numbers for images, or --axes ZYX" in kerf("compare found truth")
    assert [kerf(f"compare found truth {flag}")["matched"] for flag in ("--classes none", "--axes ZYX")] == [
        2,
        1,
    ]

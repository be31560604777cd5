"""One output folder gathers a data set from several lists, and holds no result that has ceased to be true."""

import json
from pathlib import Path

import numpy as np
import pytest

from kerf.batch import run_batch
from tests.batch.scenes import BOX, HEADER, contents, disc, draw, pixels, write_list

ASIDE = "out/.kerf-batch/replaced"


def batch(source, kinds=("mask", "coco", "yolo"), **options):
    return run_batch(source, "out", kinds=kinds, backend="cpu", workers=1, **options)


def labelled(list_name, **labels):
    for stem in labels:
        draw(Path(list_name).with_name(f"{stem}.png"))
    rows = (f"{stem}.png,{BOX},{label}" for stem, label in labels.items())
    return write_list(*rows, header=HEADER + ",label", name=list_name)


def coco(path="out/annotations.json"):
    """Each annotation's image and class, by name and id."""
    data = json.loads(Path(path).read_text())
    images = {image["id"]: image["file_name"] for image in data["images"]}
    names = {category["id"]: category["name"] for category in data["categories"]}
    assert len({one["id"] for one in data["annotations"]}) == len(data["annotations"]) == len(images)
    return {
        images[one["image_id"]]: (one["image_id"], names[one["category_id"]], one["category_id"])
        for one in data["annotations"]
    }


@pytest.mark.parametrize("shards", [[], [(1, 2), (2, 2)]])
def test_a_second_list_adds_images_and_classes_and_no_number_shifts(shards):
    batch(labelled("monday.csv", a="dog", b="zebra"))
    for shard in [*shards, None]:
        batch(labelled("tuesday.csv", c="cat", d="zebra"), shard=shard)
    expected = {
        "a.png": (1, "dog", 1),
        "b.png": (2, "zebra", 2),
        "c.png": (3, "cat", 3),
        "d.png": (4, "zebra", 2),
    }
    assert coco() == expected
    assert Path("out/classes.txt").read_text() == "dog\nzebra\ncat\n"
    assert [Path(f"out/{stem}.txt").read_text()[0] for stem in "abcd"] == ["0", "1", "2", "1"]
    assert (batch("monday.csv").kept, coco()) == (2, expected)
    assert not Path(ASIDE).exists()


def test_a_new_class_in_the_same_list_costs_only_its_image():
    batch(labelled("list.csv", a="dog"))
    assert batch(labelled("list.csv", b="ant", a="dog")).made == 1
    assert coco() == {"a.png": (1, "dog", 1), "b.png": (2, "ant", 2)}


@pytest.mark.parametrize("kinds", [("mask", "coco", "yolo"), "mask"])
@pytest.mark.parametrize("fault", ["damaged", "missing", "bad row"])
def test_an_image_that_fails_on_a_rerun_leaves_the_data_set_and_loses_nothing(fault, kinds):
    batch(labelled("list.csv", a="dog", b="cat"))
    old = {f"1/{name}": Path("out", name).read_bytes() for name in ("a.png", "a.txt")}
    if fault == "bad row":
        Path("list.csv").write_text(Path("list.csv").read_text().replace("a.png,5", "a.png,five"))
    else:
        Path("a.png").write_text("no image") if fault == "damaged" else Path("a.png").unlink()
    [row] = batch("list.csv", kinds).failed
    assert "moved to .kerf-batch/replaced/1/a.png" in row.note
    assert (list(Path("out").glob("a.*")), contents(ASIDE)) == ([], old)
    assert coco() == {"b.png": (2, "cat", 2)}

    batch(labelled("list.csv", a="dog", b="cat"))
    assert (coco()["a.png"][1:], contents(ASIDE)) == (("dog", 1), old)


def test_an_old_mask_that_is_now_an_input_stays_where_it_is():
    batch(labelled("list.csv", a="dog"), "mask")
    [row] = batch(write_list("a.png,out/a.png", header="image,prior"), "mask").failed
    assert "is an input" in row.note
    np.testing.assert_array_equal(pixels("out/a.png"), 255 * disc())


def test_an_image_whose_annotation_is_deleted_leaves_but_one_of_another_list_stays():
    batch(labelled("in/list.csv", a="dog"))
    for stem in "bc":
        draw(f"in/{stem}.png")
        Path(f"in/{stem}.txt").write_text("0 0.3125 0.5 0.47 0.75")
    batch("in")
    Path("in/b.txt").unlink()
    assert [row.status for row in batch("in").rows] == ["no prompts", "no prompts", "done"]
    assert (set(coco()), set(contents(ASIDE))) == ({"a.png", "c.png"}, {"1/b.png", "1/b.txt"})


def test_another_lists_image_of_the_same_name_does_not_destroy_the_first(caplog):
    batch(labelled("monday/list.csv", a="dog"))
    source = labelled("tuesday/list.csv", a="cat")
    draw("tuesday/a.png", disc(radius=6))
    batch(source)
    np.testing.assert_array_equal(pixels("out/a.png"), 255 * disc(radius=6))
    np.testing.assert_array_equal(pixels(f"{ASIDE}/1/a.png"), 255 * disc())
    assert coco(f"{ASIDE}/1/annotations.json") == {"a.png": (1, "dog", 1)}
    assert "another image, of ../monday/list.csv" in caplog.text

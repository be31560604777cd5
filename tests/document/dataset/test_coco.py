"""A COCO file opens as it is, and a save changes only what the user changed."""

import codecs
import gzip
import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from pycocotools.coco import COCO

import gpucore
from kerf.document.dataset import State
from tests import shared_data
from tests.document.dataset.annotator import (
    HEIGHT,
    WIDTH,
    OpenImage,
    block,
    opened,
    picture,
    read_json,
    write_json,
)

pytestmark = pytest.mark.filterwarnings("ignore:__array__:DeprecationWarning")
FILE = Path("set/instances.json")
SOFA, CAT, BOXED = 1, 2, 3  # their numbers in the window


def annotation(number, category, box, **more):
    return {
        "id": number,
        "image_id": 7,
        "category_id": category,
        "bbox": box,
        "area": 1.5,
        "iscrowd": 0,
        **more,
    }


def content():
    sofa = [[5.25, 5.5, 45, 5, 45.5, 30, 25, 33.25, 5, 30]]
    crowd = {"size": [HEIGHT, WIDTH], "counts": [50 * HEIGHT, 5 * HEIGHT, 5 * HEIGHT]}
    return {
        "info": {"note": 'a "quoted" ] bracket \\', "list": [{"annotations": []}]},
        "images": [
            {"id": 7, "file_name": "a.png", "width": WIDTH, "height": HEIGHT, "camera": "é"},
            {"id": 9, "file_name": "b.png", "width": WIDTH, "height": HEIGHT},
        ],
        "annotations": [
            annotation(11, 5, [5, 5, 40, 28], segmentation=sofa, checked_by={"team": [2]}),
            annotation(12, 2, [10, 10, 10, 10], segmentation=[[10, 10, 20, 10, 20, 20, 10, 20]], mood="calm"),
            annotation(13, 2, [2, 34, 8, 4]),
            annotation(14, 2, [50, 0, 5, 40], segmentation=crowd, iscrowd=1),
            annotation(15, 2, "unreadable"),
        ],
        "categories": [{"id": 2, "name": "cat", "supercategory": "animal"}, {"id": 5, "name": "sofa"}],
    }


@pytest.fixture(autouse=True)
def _data_set():
    for name in "ab":
        picture(f"set/images/{name}.png")
    write_json(FILE, content())


def by_id(path=FILE):
    return {one["id"]: one for one in read_json(path)["annotations"]}


def mask_of(number, path=FILE):
    coco = COCO(str(path))
    return coco.annToMask(coco.anns[number]).astype(bool)


def others_are_as_they_were(*changed):
    before = {one["id"]: one for one in content()["annotations"]}
    return all(by_id().get(key) == before.get(key) for key in {*before, *by_id()} - {*changed})


def test_it_opens_with_overlaps_boxes_and_crowds_and_writes_nothing():
    data_set = opened("set")
    image = OpenImage(data_set)
    assert (data_set.title, image.names) == ("COCO", ["sofa", "cat", "cat"])
    assert (image.mask(CAT) == mask_of(12)).all()
    assert (image.mask(SOFA) == mask_of(11) & ~mask_of(12)).all()
    assert image.snapshot.metadata.by_number[BOXED].box == (2, 34, 10, 38)
    assert [one.label for one in image.loaded.regions] == ["cat (crowd)"]
    assert "annotation 15" in image.loaded.notes[0]
    assert [(one.number, one.name, one.hotkey) for one in data_set.classes] == [
        (2, "cat", "1"),
        (5, "sofa", "2"),
    ]
    assert sorted(path.name for path in Path().glob("**/*.*")) == ["a.png", "b.png", "instances.json"]


def test_a_corrected_object_keeps_its_id_its_fields_and_what_lies_beneath_others():
    expected, first = mask_of(11) | block(40, 0, 48, 8), FILE.read_bytes()
    data_set = opened(FILE)
    OpenImage(data_set).paint(block(40, 0, 48, 8), SOFA)
    assert (data_set.unsaved, FILE.read_bytes()) == (1, first)
    assert (data_set.save(), data_set.unsaved) == ((1, (), ()), 0)
    assert (mask_of(11) == expected).all()
    assert (by_id()[11]["checked_by"], by_id()[11]["area"]) == ({"team": [2]}, expected.sum())
    assert others_are_as_they_were(11)
    assert {**read_json(FILE), "annotations": 0} == {**content(), "annotations": 0}
    OpenImage(data_set).delete(CAT)
    data_set.save()
    assert (data_set.first_versions / FILE.name).read_bytes() == first


def test_an_object_that_is_only_covered_or_renamed_keeps_its_outline():
    data_set = opened(FILE)
    OpenImage(data_set).paint(block(18, 10, 26, 14), CAT).rename(SOFA, "couch")
    data_set.save()
    assert by_id()[11] == content()["annotations"][0] | {"category_id": 6}
    assert read_json(FILE)["categories"][2]["name"] == "couch"
    assert others_are_as_they_were(11, 12)


def test_new_objects_get_new_ids_once_however_often_they_are_saved():
    data_set = opened(FILE)
    image = OpenImage(data_set, 1).add(block(1, 1, 9, 9), "cat")
    data_set.save()
    image.paint(block(1, 1, 12, 12), 1).add(block(20, 20, 30, 30), "dog")
    data_set.save()
    again = opened(FILE)
    OpenImage(again, 1).paint(block(1, 1, 14, 14), 1)
    again.save()
    assert [(one["id"], one["image_id"], one["category_id"]) for one in [*by_id().values()][5:]] == [
        (16, 9, 2),
        (17, 9, 6),
    ]
    assert (mask_of(16) == block(1, 1, 14, 14)).all()
    assert others_are_as_they_were(16, 17)


def test_an_undo_after_a_save_puts_the_first_annotations_back():
    data_set = opened(FILE)
    image = OpenImage(data_set).paint(block(40, 0, 48, 8), SOFA).delete(CAT).paint(block(3, 35, 6, 37), BOXED)
    image.add(block(50, 1, 55, 5), "cat")
    data_set.save()
    assert sorted(by_id()) == [11, 13, 14, 15, 16]
    image.undo_all()
    data_set.save()
    assert others_are_as_they_were()


@pytest.mark.parametrize("is_saved", [False, True])
def test_the_work_comes_back_after_a_restart(is_saved):
    data_set = opened(FILE)
    image = OpenImage(data_set).paint(block(40, 0, 48, 8), SOFA).delete(CAT).add(block(50, 1, 55, 5), "dog")
    if is_saved:
        data_set.save()
    again = opened(FILE)
    assert (again.unsaved, again.state(0)) == (int(not is_saved), State.STARTED)
    loaded = OpenImage(again).loaded
    assert (loaded.snapshot.labels == image.snapshot.labels).all()
    assert loaded.snapshot.metadata.objects == image.snapshot.metadata.objects
    assert loaded.notes == image.loaded.notes


def test_what_another_program_changed_meanwhile_is_kept():
    data_set = opened(FILE)
    image = OpenImage(data_set).paint(block(40, 0, 48, 8), SOFA).add(block(50, 1, 55, 5), "dog")
    theirs = content()
    theirs["annotations"][0]["checked_by"] = "them"
    theirs["annotations"][1]["category_id"] = 6
    theirs["annotations"].insert(0, annotation(16, 2, [30, 34, 5, 5]))
    theirs["categories"].append({"id": 6, "name": "lynx"})
    write_json(FILE, theirs)
    assert data_set.save().notes == ()
    saved = by_id()
    assert (saved[11]["checked_by"], saved[12]["category_id"], saved[16]) == (
        "them",
        6,
        theirs["annotations"][0],
    )
    assert (saved[17]["category_id"], data_set.classes.get("dog").number) == (7, 7)
    assert mask_of(11)[0, 40]
    merged = OpenImage(data_set)
    assert sorted(merged.names) == ["cat", "cat", "dog", "lynx", "sofa"]
    assert (merged.mask(SOFA) == image.mask(SOFA)).all()
    merged.paint(block(50, 1, 57, 5), 4).rename(SOFA, "cat")
    data_set.save()
    assert (sorted(by_id()), by_id()[11]["category_id"], by_id()[17]["area"]) == (sorted(saved), 2, 28)


def test_an_object_that_both_have_changed_is_kept_in_both_versions():
    data_set = opened(FILE)
    OpenImage(data_set).paint(block(20, 10, 22, 20), CAT)
    theirs = content()
    theirs["annotations"][1]["segmentation"] = [[8, 10, 20, 10, 20, 20, 8, 20]]
    write_json(FILE, theirs)
    [note] = data_set.save().notes
    assert "both kept" in note
    assert (mask_of(12) == block(8, 10, 20, 20)).all()
    assert (mask_of(16) == block(10, 10, 22, 20)).all()


def test_a_change_during_the_save_is_kept_too(monkeypatch):
    data_set, theirs, copy = opened(FILE), content() | {"info": "theirs"}, shutil.copyfileobj
    OpenImage(data_set).delete(CAT)
    monkeypatch.setattr(shutil, "copyfileobj", lambda *files: (copy(*files), write_json(FILE, theirs)))
    assert data_set.save() == (1, (), ())
    assert (read_json(FILE)["info"], 12 in by_id()) == ("theirs", False)


def test_a_file_that_cannot_be_read_is_not_replaced_and_the_work_waits():
    data_set, whole = opened(FILE), FILE.read_bytes()
    OpenImage(data_set).delete(CAT)
    FILE.write_bytes(whole[:-40])
    [failure] = data_set.save().failures
    assert ("ends early" in failure, FILE.read_bytes(), data_set.unsaved) == (True, whole[:-40], 1)
    FILE.write_bytes(whole)
    assert (data_set.save().images, 12 in by_id()) == (1, False)


@pytest.mark.parametrize(
    "encoded",
    [
        lambda one: json.dumps(one, indent=2).replace("\n", "\r\n").encode(),
        lambda one: json.dumps(one, separators=(",", ":"), ensure_ascii=False).encode(),
        lambda one: codecs.BOM_UTF8 + json.dumps(one).encode(),
        lambda one: json.dumps(one).replace("1.5", "NaN").encode(),
    ],
)
def test_every_other_byte_stays(encoded):
    FILE.write_bytes(encoded(content()))
    data_set, without = opened(FILE), content()
    OpenImage(data_set).delete(CAT)
    data_set.save()
    del without["annotations"][1]
    assert FILE.read_bytes() == encoded(without)


def test_packed_and_utf16_files_and_files_of_images_alone_can_be_saved():
    packed = Path("set/packed.json.gz")
    packed.write_bytes(gzip.compress(json.dumps({"images": content()["images"]}).encode("utf-16")))
    data_set = opened(packed)
    OpenImage(data_set).add(block(1, 1, 9, 9), "cat")
    data_set.save()
    saved = json.loads(gzip.decompress(packed.read_bytes()))
    assert (saved["annotations"][0]["bbox"], saved["categories"][0]["name"]) == ([1, 1, 8, 8], "cat")


def test_an_image_of_another_size_than_its_annotations_state_is_refused():
    gpucore.io.write_image("set/images/a.png", np.zeros((WIDTH, HEIGHT), np.uint8))
    with pytest.raises(gpucore.InputError, match="before it was turned upright"):
        OpenImage(opened(FILE))


def test_a_real_file_opens_as_pycocotools_reads_it_and_one_correction_changes_one_annotation():
    original = shared_data.require("coco")
    shutil.copyfile(original / "instances.json", "instances.json")
    shutil.copytree(original / "images", "images", copy_function=shutil.copyfile)
    data_set, before = opened("instances.json"), COCO(str(original / "instances.json"))
    for index, entry in enumerate(before.dataset["images"]):
        image = gpucore.read_image(data_set.images[index])
        for one, theirs in zip(data_set.objects(index, image), before.imgToAnns[entry["id"]], strict=True):
            mask = before.annToMask(theirs)
            assert (one.label, one.is_crowd) == (
                before.cats[theirs["category_id"]]["name"],
                theirs["iscrowd"],
            )
            assert one.mask is None or (
                one.mask.sum() == mask.sum() and (one.area.of(mask) == one.mask).all()
            )
        OpenImage(data_set, index).undo_all()
    assert data_set.unsaved == 0
    image = OpenImage(data_set)
    image.paint(np.roll(image.mask(1), 3, axis=1) & (image.snapshot.labels == 0), 1)
    data_set.save()
    after = COCO("instances.json")
    assert after.anns.keys() == before.anns.keys()
    assert [key for key in before.anns if before.anns[key] != after.anns[key]] == [next(iter(before.anns))]
    assert (after.imgs, after.cats) == (before.imgs, before.cats)


def test_a_slip_in_the_file_is_named_by_its_line():
    text = json.dumps(content(), indent=1).replace('"calm"', '"calm",')
    FILE.write_text(text)
    line = text[: text.index('"calm"')].count("\n") + 1
    with pytest.raises(gpucore.InputError, match=rf"line ({line}|{line + 1}) column"):
        opened(FILE)

"""States, classes and work: they last, they travel with the folder, and they reach the exports."""

import shutil
import threading
from pathlib import Path

import numpy as np
import pytest
import yaml
from pycocotools.coco import COCO

import gpucore
from kerf.batch import run_batch
from kerf.document import Document
from kerf.document.dataset import State, corrected_images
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
FIXTURE = Path(__file__).with_name("format-1")
SOFA, CAT = [[5, 5, 45, 5, 45, 30, 25, 33, 5, 30]], [[10, 10, 20, 11, 15, 20]]


def plain(names="abcd"):
    for name in names:
        picture(f"set/{name}.png")
    return opened("set")


def coco():
    for name in "abc":
        picture(f"set/images/{name}.png")
    one = {"image_id": 4, "bbox": [5, 5, 40, 28], "area": 9, "iscrowd": 0}
    content = {
        "images": [
            {"id": k, "file_name": f"{name}.png", "width": WIDTH, "height": HEIGHT}
            for k, name in enumerate("abc", 4)
        ],
        "annotations": [
            one | {"id": 1, "category_id": 30, "segmentation": SOFA, "note": "old"},
            one | {"id": 2, "category_id": 10, "segmentation": CAT},
            one | {"id": 3, "category_id": 10, "segmentation": CAT, "iscrowd": 1},
        ],
        "categories": [{"id": 10, "name": "cat", "supercategory": "pet"}, {"id": 30, "name": "sofa"}],
    }
    write_json("set/instances.json", content)
    return opened("set"), content


def test_states_are_counted_and_last():
    data_set = plain()
    OpenImage(data_set, 3).undo_all()
    OpenImage(data_set, 1).add(block(1, 1, 9, 9), "cat")
    data_set.set_state(0, State.DONE)
    data_set.set_state(2, State.EMPTY)
    with next(Path("home").rglob("states.jsonl")).open("a") as log:
        log.write('\n["d.png", "do')
    for one in (data_set, opened("set")):
        assert [*map(one.state, range(4))] == [State.DONE, State.STARTED, State.EMPTY, State.UNTOUCHED]
        assert one.counts == dict.fromkeys(State, 1)
        assert [*map(one.next_unfinished, range(4))] == [1, 3, 3, 1]
    OpenImage(data_set, 2).add(block(1, 1, 9, 9), "cat")
    assert opened("set").state(2) == State.STARTED


def test_classes_keep_their_numbers_colours_and_keys():
    data_set = plain()
    for name in ("zebra", "tpyo", "ant"):
        data_set.classes.add(name)
    OpenImage(data_set).add(block(1, 1, 9, 9), "cat")
    data_set.classes.remove("tpyo")
    data_set.classes.set_color("ant", "#010203")
    data_set.classes.set_hotkey("cat", "1")
    data_set.classes.last = "ant"
    with pytest.raises(gpucore.InputError, match="uses the class cat"):
        data_set.classes.remove("cat")
    data_set.save()
    classes = opened("set").classes
    assert [(one.number, one.name, one.hotkey) for one in classes] == [
        (1, "zebra", None),
        (3, "ant", "3"),
        (4, "cat", "1"),
    ]
    assert (classes.get("ant").color, classes.last, len({one.color for one in classes})) == (
        "#010203",
        "ant",
        3,
    )


def test_work_in_the_folder_travels_to_a_colleague():
    data_set, _ = coco()
    image = OpenImage(data_set).add(block(50, 1, 55, 5), "dog")
    data_set.keep_work_in_folder()
    data_set.set_state(1, State.DONE)
    assert not [path for path in Path("home").rglob("*") if path.is_file()]
    shutil.move("set", "elsewhere")
    theirs = opened("elsewhere", "their home")
    assert (theirs.is_work_in_folder, theirs.unsaved, theirs.state(1)) == (True, 1, State.DONE)
    assert (OpenImage(theirs).snapshot.labels == image.snapshot.labels).all()
    theirs.save()
    assert read_json("elsewhere/instances.json")["annotations"][-1]["bbox"] == [50, 1, 5, 4]


def test_a_work_folder_of_version_1_opens_whole():
    shutil.copytree(FIXTURE, "set")
    data_set = opened("set")
    assert [*map(data_set.state, range(3))] == [State.STARTED, State.DONE, State.EMPTY]
    assert (data_set.classes.get("dog").number, data_set.classes.last, data_set.unsaved) == (31, "dog", 1)
    assert (OpenImage(data_set, 1).mask(1) == block(1, 1, 9, 9)).all()
    assert OpenImage(data_set).names == ["sofa", "dog"]
    assert data_set.save() == (1, (), ())
    assert [one["category_id"] for one in read_json("set/instances.json")["annotations"]] == [30, 31, 10, 31]


def test_work_of_a_newer_release_is_refused_and_damaged_work_is_set_aside():
    data_set = plain("a")
    OpenImage(data_set).add(block(1, 1, 9, 9), "cat")
    [work], [settings] = Path("home").rglob("*.zip"), Path("home").rglob("data-set.json")
    work.write_bytes(b"damaged")
    assert "cannot be used" in OpenImage(opened("set")).loaded.notes[0]
    assert next(Path("home").rglob("replaced/*")).read_bytes() == b"damaged"
    write_json(settings, {"version": 2})
    with pytest.raises(gpucore.InputError, match="newer Kerf"):
        opened("set")


def test_two_windows_on_one_image_keep_each_other_s_saved_changes():
    first, _ = coco()
    second = opened("set")
    one, other = OpenImage(first), OpenImage(second)
    one.rename(1, "couch")
    first.save()
    other.rename(2, "sofa")
    second.save()
    one.add(block(50, 1, 55, 5), "cat")
    first.save()
    assert [one["category_id"] for one in read_json("set/instances.json")["annotations"]] == [31, 30, 10, 10]


def test_edits_go_on_while_a_save_runs(monkeypatch):
    data_set, _ = coco()
    image = OpenImage(data_set).add(block(50, 1, 55, 5), "dog")
    copy, edited = shutil.copyfileobj, []

    def edit_meanwhile(*files):
        editor = threading.Thread(
            target=lambda: edited.append(OpenImage(data_set).paint(block(50, 1, 55, 9), 3))
        )
        editor.start()
        editor.join(30)
        copy(*files)

    monkeypatch.setattr(shutil, "copyfileobj", edit_meanwhile)
    data_set.save()
    assert (edited[0].names, data_set.unsaved) == (image.names, 1)
    data_set.save()
    assert [one["area"] for one in read_json("set/instances.json")["annotations"]] == [9, 9, 9, 40]


def test_work_that_was_cut_off_in_a_solve_is_solved_before_it_is_saved():
    gpucore.io.write_image("set/a.png", np.uint8(200 * block(10, 10, 30, 30)))
    data_set = opened("set")
    document = Document.of_image(data_set.images[0])
    document.set_box((6, 6, 34, 34))
    data_set.put(0, document.source, document.snapshot())
    assert opened("set").save() == (1, (), ())
    assert (OpenImage(opened("set", "another home")).mask(1) == block(10, 10, 30, 30)).all()


def test_a_coco_export_keeps_ids_fields_and_crowds_and_has_the_unsaved_work():
    data_set, content = coco()
    OpenImage(data_set).rename(2, "dog")
    OpenImage(data_set, 1).add(block(1, 1, 9, 9), "cat")
    assert data_set.export(Path("out"), "coco-polygons") == (3, (), ())
    exported = COCO("out/coco.json")
    assert [exported.anns[k] for k in (1, 3)] == content["annotations"][::2]
    assert exported.anns[2] == content["annotations"][1] | {"category_id": 31}
    assert (exported.annToMask(exported.anns[4]) == block(1, 1, 9, 9)).all()
    assert exported.dataset["categories"] == [*content["categories"], {"id": 31, "name": "dog"}]
    assert OpenImage(opened("out/coco.json")).names == ["sofa", "dog"]


def test_a_yolo_export_is_laid_out_for_training_with_negatives_and_drawn_corners():
    data_set, _ = coco()
    saved = data_set.export(Path("out"), "yolo")
    assert (saved.images, "left out (1)" in saved.notes[0]) == (3, True)
    description = yaml.safe_load(Path("out/data.yaml").read_text())
    assert ("path" in description, description["names"]) == (False, {0: "cat", 1: "sofa"})
    assert all(any(Path("out", description[split]).iterdir()) for split in ("train", "val"))
    labels = {
        image.name: Path(image.as_posix().replace("/images/", "/labels/")).with_suffix(".txt").read_text()
        for image in Path("out/images").glob("*/*")
    }
    assert (labels["b.png"], labels["c.png"]) == ("", "")
    for line, (number, [corners]) in zip(labels["a.png"].splitlines(), ((1, SOFA), (0, CAT)), strict=True):
        values = np.array(line.split(), float)
        assert values[0] == number
        assert np.allclose(
            values[1:].reshape(-1, 2) * (WIDTH, HEIGHT), np.reshape(corners, (-1, 2)), atol=1e-4
        )
    again = opened("out")
    assert OpenImage(again, again.index_of(next(Path("out").rglob("a.png")))).names == ["sofa", "cat"]


def test_only_finished_images_are_negatives_and_a_new_export_replaces_the_last():
    data_set = plain()
    OpenImage(data_set).add(block(1, 1, 9, 9), "cat")
    OpenImage(data_set, 2).undo_all()
    data_set.set_state(1, State.EMPTY)
    data_set.export(Path("shapes"), "labelme")
    assert {path.name: len(read_json(path)["shapes"]) for path in Path("shapes").iterdir()} == {
        "a.json": 1,
        "b.json": 0,
    }
    data_set.export(Path("out"), "yolo")
    picture("out/images/train/mine.png")
    data_set.set_state(1, State.UNTOUCHED)
    data_set.export(Path("out"), "yolo")
    assert sorted(path.name for path in Path("out").glob("*/*/*")) == ["a.png", "a.txt", "mine.png"]


def test_an_export_never_replaces_the_data_set():
    data_set, _ = coco()
    with pytest.raises(gpucore.InputError, match="Choose an empty folder"):
        data_set.export(Path("set"), "yolo")
    Path("set/instances.json").rename("set/coco.json")
    with pytest.raises(gpucore.InputError, match="the data set itself"):
        opened("set").export(Path("set"), "coco")


@pytest.mark.parametrize("kind", ["coco", "yolo", "labelme", "mask", "labels", "cutout"])
def test_a_batch_s_output_opens_most_doubtful_first_and_takes_corrections(kind):
    gpucore.io.write_image("clear.png", np.uint8(200 * block(10, 10, 30, 30)))
    gpucore.io.write_image("speck.png", np.uint8(200 * (block(10, 10, 14, 14) | block(26, 26, 30, 30))))
    Path("list.csv").write_text("image,x0,y0,x1,y1,label\nclear.png,7,7,33,33,cat\nspeck.png,2,2,38,38,dog\n")
    run_batch("list.csv", "out", kinds=[kind], backend="cpu", workers=1)
    data_set = opened("out")
    assert [path.name for path in data_set.images] == ["speck.png", "clear.png"]
    assert data_set.doubt(0) > data_set.doubt(1)
    image = OpenImage(data_set, 1)
    assert (image.names, image.loaded.regions[0].lines[0][[0, 2]].tolist()) == (["cat"], [[7, 7], [33, 33]])
    assert (image.mask(1) == block(10, 10, 30, 30)).all()
    image.paint(block(30, 10, 34, 30), 1)
    assert corrected_images(Path("out")) == set()
    for _ in range(2):
        assert data_set.save() == (1, (), ())
        assert (corrected_images(Path("out")), OpenImage(opened("out"), 1).loaded.notes) == (
            {"clear.png"},
            (),
        )
        image.add(block(40, 1, 45, 5 + len(image.names)), "cat")
    shutil.rmtree("out/.kerf-work")
    assert (
        OpenImage(opened("out"), 1).snapshot.labels == block(10, 10, 34, 30) + 2 * block(40, 1, 45, 6)
    ).all()

"""Opening a data set, correcting it and saving it back, by mouse and keys."""

import json
import shutil
import threading

import numpy as np
import PIL.Image
import pytest
import yaml
from PySide6.QtCore import QMimeData, QPointF, Qt, QUrl
from PySide6.QtGui import QDropEvent
from PySide6.QtWidgets import QComboBox
from scipy import ndimage

from kerf.cli import main
from kerf.document.dataset import DataSet
from tests import shared_data
from tests.document.scene import Scene
from tests.gui.data_sets import annotations_in, coco_file, photos
from tests.gui.user import LEFT, NO_KEY, RIGHT

DISC_EDGE = (62, 55)  # in the disc, and outside the diamond that stands for it


@pytest.fixture
def coco(tmp_path):
    return coco_file(tmp_path / "set")


def names(user):
    return [entry.name for entry in user.workspace.objects.entries]


def correct_the_ball(user):
    before = user.document.labels.copy()
    user.press("F")
    user.drag(DISC_EDGE, (75, 65))
    user.wait()
    assert user.document.labels[DISC_EDGE[::-1]] == 1 != before[DISC_EDGE[::-1]]
    return user.document.labels.copy()


def do(user, *keys):
    for key in keys:
        user.press(key)
        user.wait()


def press_in(text, user):
    return user.answering(lambda dialog: user.click_button(text, dialog))


@pytest.mark.parametrize("way", ["path", "folder", "dialog", "drop"])
def test_a_coco_file_opens_with_its_masks_and_classes(user, coco, scene, way):
    if way == "dialog":
        with user.choosing(coco):
            user.press("Ctrl+O")
    elif way == "drop":
        content = QMimeData()
        content.setUrls([QUrl.fromLocalFile(str(coco))])
        user.window.dropEvent(QDropEvent(QPointF(), Qt.DropAction.CopyAction, content, LEFT, NO_KEY))
    else:
        user.open(coco if way == "path" else coco.parent)
    user.wait()
    assert names(user) == ["ball", "tile"]
    assert np.array_equal(user.document.labels == 2, scene.square)
    assert user.window.windowTitle().startswith("1.png \N{EN DASH} instances.json")
    assert not user.window.isWindowModified()
    assert user.window.preferences.recent_files == [coco]


def test_a_correction_changes_its_own_annotation_alone(user, coco):
    before, original = annotations_in(coco), coco.read_bytes()
    user.open(coco)
    correct_the_ball(user)
    do(user, "D")
    assert (coco.read_bytes(), user.window.isWindowModified()) == (original, True)
    assert user.window.strip.count.text() == "0 of 3 finished · 1 unsaved"
    do(user, "Ctrl+S")
    after = annotations_in(coco)
    assert after.pop(101)["segmentation"] != before.pop(101)["segmentation"]
    assert after == before
    assert (user.window.isWindowModified(), user.banner) == (False, "")


@pytest.mark.filterwarnings("ignore::DeprecationWarning:pycocotools")
def test_every_other_annotation_of_real_photos_is_equal_in_pycocotools(user, tmp_path):
    coco_api = pytest.importorskip("pycocotools.coco")
    original = shared_data.require("coco/instances.json")
    path = tmp_path / "instances.json"
    path.write_bytes(original.read_bytes())
    shutil.copytree(original.with_name("images"), tmp_path / "images", copy_function=shutil.copyfile)
    user.open(path)
    areas = np.bincount(user.document.labels.ravel())
    largest = areas[1:].argmax() + 1
    y, x = ndimage.maximum_position(ndimage.distance_transform_edt(user.document.labels == largest))
    user.click((x, y), modifier=Qt.KeyboardModifier.ControlModifier)
    user.drag((x - 4, y), (x + 4, y), button=RIGHT)
    do(user, "D", "D", "Ctrl+S")
    before, after = (coco_api.COCO(str(file)) for file in (original, path))
    assert (before.imgs, before.cats, before.anns.keys()) == (after.imgs, after.cats, after.anns.keys())
    [changed] = (number for number in before.anns if before.anns[number] != after.anns[number])
    assert (before.annToMask(before.anns[changed])[y, x], after.annToMask(after.anns[changed])[y, x]) == (
        1,
        0,
    )
    assert any(one["iscrowd"] for one in after.anns.values())


def test_undo_after_saving_brings_back_the_outline_as_it_was_drawn(user, coco):
    before = annotations_in(coco)
    user.open(coco)
    correct_the_ball(user)
    do(user, "Ctrl+S", "D", "A", "Ctrl+Z", "Ctrl+S")
    assert annotations_in(coco) == before


def test_unsaved_work_comes_back_in_the_next_window_and_is_saved_from_another_image(start_kerf, coco):
    first, original = start_kerf(), coco.read_bytes()
    first.open(coco)
    corrected = correct_the_ball(first)
    do(first, "D")
    with press_in("Later", first):
        first.quit()
    assert coco.read_bytes() == original

    second = start_kerf()
    second.open(coco)
    assert second.workspace.opener.path.name == "2.png"
    assert second.banner == "Your changes to 1 image are not in instances.json yet."
    do(second, "Ctrl+S")
    assert coco.read_bytes() != original
    do(second, "A")
    assert np.array_equal(second.document.labels, corrected)


def test_quitting_offers_to_save_the_last_stroke(user, coco):
    before = annotations_in(coco)
    user.open(coco)
    correct_the_ball(user)
    with press_in("Save", user):
        user.quit()
    assert annotations_in(coco)[101] != before[101]


def test_leaving_a_data_set_offers_to_save_it(user, coco, scene):
    before = annotations_in(coco)
    user.open(coco)
    correct_the_ball(user)
    user.open(scene.path)
    user.click_button("Save", user.window.banner)
    user.wait()
    assert annotations_in(coco)[101] != before[101]


def test_a_name_that_is_still_being_typed_is_saved(user, coco):
    user.open(coco)
    do(user, "F2", "X", "Ctrl+S")
    assert (names(user)[0], annotations_in(coco)[101]["category_id"]) == ("x", 18)


def test_a_long_export_is_stopped(user, coco, tmp_path):
    user.open(coco)
    user.workspace.labelling.export(tmp_path / "out", "coco")
    user.window.commands["stop_export"].trigger()
    user.wait()
    assert not (tmp_path / "out" / "coco.json").exists()
    assert (user.banner, user.window.commands["stop_export"].isVisible()) == ("", False)


def test_a_batch_opens_most_doubtful_first_and_takes_corrections(user, tmp_path):
    sure, empty = photos(tmp_path / "in", 2)
    rows = [(sure, sure.disc_box), (empty, (200, 100, 235, 145))]
    lines = [",".join(map(str, (scene.path.name, *box, "ball"))) for scene, box in rows]
    (tmp_path / "in" / "boxes.csv").write_text("\n".join(["image,x0,y0,x1,y1,label", *lines]))
    words = ["batch", str(tmp_path / "in" / "boxes.csv"), "-o", str(tmp_path / "out"), "--backend", "cpu"]
    assert main([*words, "--model", "none", "--workers", "1"]) == 0
    user.open(tmp_path / "out")
    assert (user.workspace.opener.path.name, names(user)) == ("2.png", ["ball"])
    do(user, "D")
    assert np.array_equal(user.document.labels, sure.disc)
    do(user, "R")
    user.drag((10, 10), (20, 10))
    do(user, "Ctrl+S")
    mask = tmp_path / "out" / "1.png"
    assert np.array_equal(np.array(PIL.Image.open(mask)) > 0, user.document.labels > 0)
    assert user.document.labels[10, 15]


def test_work_goes_on_during_a_save(user, coco, monkeypatch):
    may_end, save = threading.Event(), DataSet.save
    monkeypatch.setattr(DataSet, "save", lambda *given: (save(*given), may_end.wait(60))[0])
    user.open(coco)
    correct_the_ball(user)
    user.press("Ctrl+S")
    user.press("D")
    user.wait_until(lambda: user.workspace.opener.path.name == "2.png")
    assert user.window.strip.count.text().endswith("saving…")
    user.press("Shift+Del")
    may_end.set()
    user.wait()
    do(user, "Ctrl+S")
    assert sorted(annotations_in(coco)) == [101, 102, 103]


def test_a_save_does_not_pass_over_work_that_could_not_be_autosaved(user, coco, monkeypatch):
    def refuse(*_):
        raise OSError(28, "No space left on device")

    before = annotations_in(coco)
    user.open(coco)
    with monkeypatch.context() as full_disk:
        full_disk.setattr(DataSet, "put", refuse)
        correct_the_ball(user)
        do(user, "D", "Ctrl+S")
        assert "The work on 1.png could not be autosaved" in user.banner
    do(user, "Ctrl+S")
    assert annotations_in(coco)[101] != before[101]


def test_a_missing_first_image_does_not_keep_the_others_closed(user, coco):
    (coco.parent / "images" / "1.png").unlink()
    user.open(coco)
    assert (user.workspace.opener.path.name, names(user)) == ("2.png", ["tile"])
    assert "1.png" in user.banner


def test_a_damaged_file_is_named_and_the_open_image_stays(boxed, coco):
    coco.write_bytes(coco.read_bytes()[:-40])
    boxed.open(coco)
    assert "instances.json" in boxed.banner
    assert boxed.workspace.opener.path.name == "scene.png"


@pytest.mark.parametrize("opened", [".png", ".json"])
def test_an_image_opens_with_the_labelme_file_beside_it(user, scene, opened):
    photos(scene.path.parent)
    points = [[159, 49], [182, 49], [182, 72], [159, 72]]
    shape = {"label": "tile", "points": points, "shape_type": "polygon", "group_id": None, "flags": {}}
    content = {"shapes": [shape], "imagePath": "scene.png", "imageHeight": 150, "imageWidth": 240}
    scene.path.with_suffix(".json").write_text(json.dumps(content))
    user.open(scene.path.with_suffix(opened))
    assert names(user) == ["tile"]
    assert user.document.labels[scene.square].all()


def test_a_save_into_label_images_says_so(user, tmp_path):
    (scene,) = photos(tmp_path / "cells", 1)
    PIL.Image.fromarray(np.uint8(scene.disc + 2 * scene.square)).save(
        scene.path.with_name(f"{scene.path.stem}_labels.png")
    )
    user.open(tmp_path / "cells")
    do(user, "Shift+Del", "Ctrl+S")
    assert user.window.status.currentMessage() == "Saved 1 image to the label images."


def test_a_plain_folder_is_labelled_and_saved_in_the_format_chosen_once(user, tmp_path):
    first, second, _ = photos(tmp_path / "plain")
    user.open(first.path)  # This work is done before the folder is opened as a whole.
    user.drag(first.disc_box[:2], first.disc_box[2:])
    user.press("F2")
    user.type("ball")
    user.wait()
    user.window.commands["label_folder"].trigger()
    user.wait()
    do(user, "D")
    user.drag(second.square_box[:2], second.square_box[2:])
    user.press("F2")
    user.type("tile")

    def choose(dialog):
        dialog.findChild(QComboBox).setCurrentText("LabelMe")
        dialog.accept()

    def labels_of(scene):
        return [one["label"] for one in json.loads(scene.path.with_suffix(".json").read_text())["shapes"]]

    with user.answering(choose):
        do(user, "Ctrl+S")
    assert (labels_of(first), labels_of(second)) == (["ball"], ["tile"])
    do(user, "Ctrl+1", "Ctrl+S")
    assert labels_of(second) == [user.workspace.labelling.data_set.classes.by_hotkey("1").name]


def test_work_on_an_image_alone_is_neither_hidden_nor_put_into_a_data_set_unasked(user, tmp_path):
    scene = Scene(tmp_path / "set" / "images" / "3.png", seed=3)
    user.open(scene.path)
    user.drag(scene.disc_box[:2], scene.disc_box[2:])
    user.wait()
    user.open(coco_file(tmp_path / "set"))
    do(user, "D", "D")
    assert not user.document.labels.any()
    user.click_button("Use It Here")
    user.wait()
    assert np.array_equal(user.document.labels, scene.disc)


def test_work_kept_in_the_folder_travels_with_it(start_kerf, tmp_path):
    first, [scene, *_] = start_kerf(), photos(tmp_path / "mine")
    first.open(tmp_path / "mine")
    first.drag(scene.disc_box[:2], scene.disc_box[2:])
    first.press("F2")
    first.type("ball")
    do(first, "Ctrl+Return")
    first.window.commands["keep_work"].trigger()
    first.wait()
    first.quit()
    shutil.move(tmp_path / "mine", tmp_path / "theirs")
    shutil.rmtree(tmp_path / "home")

    second = start_kerf()
    second.open(tmp_path / "theirs")
    assert second.workspace.opener.path.name == "2.png"
    assert second.window.strip.count.text() == "1 of 3 finished"
    do(second, "A")
    assert names(second) == ["ball"]
    assert np.array_equal(second.document.labels, scene.disc)


def export_folder(user, kind, folder):
    folder.mkdir(exist_ok=True)
    with user.choosing(folder):
        user.window.commands[f"export_folder_{kind}"].trigger()
    user.wait()


def test_a_folder_is_exported_for_training_with_its_negatives(user, tmp_path):
    scene, *_ = photos(tmp_path / "plain")
    user.open(tmp_path / "plain")
    user.drag(scene.disc_box[:2], scene.disc_box[2:])
    user.press("F2")
    user.type("ball")
    do(user, "Ctrl+Return", "Ctrl+Shift+Return")

    export_folder(user, "yolo", tmp_path / "yolo")
    assert yaml.safe_load((tmp_path / "yolo" / "data.yaml").read_text())["names"] == {0: "ball"}
    lines = {
        path.name: path.read_text().splitlines() for path in (tmp_path / "yolo" / "labels").rglob("*.txt")
    }
    assert {name: len(found) for name, found in lines.items()} == {"1.txt": 1, "2.txt": 0}

    export_folder(user, "labels", tmp_path / "labels")
    areas = {path.name: np.count_nonzero(PIL.Image.open(path)) for path in (tmp_path / "labels").iterdir()}
    assert areas == {"1_labels.png": scene.disc.sum(), "2_labels.png": 0}


@pytest.mark.parametrize(
    ("kind", "written"), [("coco", "coco.json"), ("labelme", "1.json"), ("mask", "1_mask.png")]
)
def test_an_export_among_the_images_does_not_hide_later_work(user, tmp_path, kind, written):
    [scene] = photos(tmp_path / "plain", 1)
    user.open(tmp_path / "plain")
    user.drag(scene.disc_box[:2], scene.disc_box[2:])
    export_folder(user, kind, tmp_path / "plain")
    assert (tmp_path / "plain" / "export" / written).is_file()
    user.drag(scene.square_box[:2], scene.square_box[2:])
    do(user, "Ctrl+Return")
    user.open(tmp_path / "plain")
    assert np.array_equal(user.document.labels, scene.disc + 2 * scene.square)
    assert user.window.strip.count.text() == "1 of 1 finished"


@pytest.mark.parametrize("opened", ["", "1.png"])
def test_a_tolerance_gives_fewer_vertices(user, tmp_path, opened):
    scene, *_ = photos(tmp_path / "plain")
    user.open(tmp_path / "plain" / opened)
    user.drag(scene.disc_box[:2], scene.disc_box[2:])
    counts = []
    for tolerance in (0, 1, 4):
        user.window.preferences.tolerance.set(tolerance)
        export_folder(user, "labelme", tmp_path / str(tolerance))
        [shape] = json.loads((tmp_path / str(tolerance) / "1.json").read_text())["shapes"]
        counts.append(len(shape["points"]))
    assert counts[0] > 4 * counts[1] > 4 * counts[2]


def test_saving_a_mask_to_a_set_of_boxes_says_once_where_the_mask_is(user, tmp_path):
    [scene] = photos(tmp_path / "set", 1)
    scene.path.with_suffix(".txt").write_text("0 0.71 0.4 0.14 0.22\n")
    user.open(scene.path.parent)
    do(user, "Shift+E", "Ctrl+S")
    assert "no room for your masks" in user.banner
    assert [*(tmp_path / "set/.kerf-work/images/saved").iterdir()]
    user.window.banner.hide()
    do(user, "Ctrl+S")
    assert not user.banner

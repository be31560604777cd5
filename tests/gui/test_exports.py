"""What leaves the window, read back by other libraries."""

import json

import numpy as np
import PIL.Image
import PIL.ImageDraw
import pytest
from pycocotools.coco import COCO
from PySide6.QtWidgets import QApplication, QComboBox, QDoubleSpinBox
from scipy import ndimage

from kerf.gui.panels.segment import SegmentPanel
from tests.document.scene import GREEN, RED, Scene
from tests.gui.user import pixels_of, rows_of
from tests.pipeline.test_data_sets import project

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning:pycocotools")


@pytest.fixture
def named(two):
    for name in ("box", "ball"):
        two.press("F2")
        two.type(name)
        two.press("W")
    return two


def coco_masks(path):
    coco = COCO(path)
    return {
        (coco.imgs[found["image_id"]]["file_name"], coco.cats[found["category_id"]]["name"]): coco.annToMask(
            found
        )
        for found in coco.anns.values()
    }


@pytest.mark.parametrize("kind", ["coco", "coco-polygons"])
def test_coco_has_the_objects_under_their_names(named, scene, tmp_path, kind):
    named.workspace.preferences.tolerance.set(0)
    assert named.export(f"export_{kind}", tmp_path / "out.json") == "scene_coco.json"
    expected = {("scene.png", "ball"): scene.disc, ("scene.png", "box"): scene.square}
    np.testing.assert_equal(coco_masks(tmp_path / "out.json"), expected)


def test_empty_and_deleted_objects_leave_a_lone_one_white_in_the_mask_and_numbered_in_labels(
    two, scene, tmp_path
):
    for key in ("Q", "Shift+Del", "N"):
        two.press(key)
    for kind, value in {"mask": 255, "labels": 2}.items():
        assert two.export(f"export_{kind}", tmp_path / "out.png") == f"scene_{kind}.png"
        two.export(f"export_folder_{kind}", tmp_path)
        for name in ("out.png", f"scene_{kind}.png"):
            np.testing.assert_array_equal(PIL.Image.open(tmp_path / name), value * scene.square)


def test_labelme_finds_its_image_and_a_deleted_object_is_no_shape(named, scene, tmp_path):
    named.press("Q")
    named.press("Shift+Del")
    assert named.export("export_labelme", tmp_path / "scene.json") == "scene.json"
    content = json.loads((tmp_path / "scene.json").read_text())
    [shape] = content["shapes"]
    assert (shape["label"], content["imagePath"]) == ("box", "images/scene.png")
    drawn = PIL.Image.new("1", (240, 150))
    PIL.ImageDraw.Draw(drawn).polygon([*map(tuple, shape["points"])], outline=1, fill=1)  # as LabelMe does
    np.testing.assert_array_equal(drawn, scene.square)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_yolo_keeps_the_numbers_of_the_classes_that_are_there(named, tmp_path, encoding):
    (tmp_path / "classes.txt").write_bytes("café\r\n\r\nbox \r\n\r\n".encode(encoding))
    named.export("export_yolo", tmp_path / "scene.txt")
    assert (tmp_path / "classes.txt").read_text(encoding="utf-8") == "café\nbox\nball\n"
    assert [line.split()[0] for line in (tmp_path / "scene.txt").read_text().splitlines()] == ["2", "1"]


@pytest.mark.parametrize(("command", "name"), [("export_yolo", "scene.txt"), ("export_folder_yolo", "")])
def test_the_encoding_of_an_old_class_list_is_asked_for(named, tmp_path, command, name):
    (tmp_path / "classes.txt").write_bytes("café\r\nbox\r\n".encode("cp1252"))
    with named.choosing(tmp_path / name):
        named.window.commands[command].trigger()
    with named.answering(lambda question: question.accept()):
        named.wait()
    assert (tmp_path / "classes.txt").read_text(encoding="utf-8") == "café\nbox\nball\n"
    assert [line.split()[0] for line in (tmp_path / "scene.txt").read_text().splitlines()] == ["2", "1"]


def test_a_new_class_leaves_the_ids_of_an_earlier_coco_export_alone(named, tmp_path):
    named.export("export_coco", tmp_path / "out.json")
    named.press("F2")
    named.type("apple")
    named.export("export_coco", tmp_path / "out.json")
    coco = COCO(tmp_path / "out.json")
    assert {number: one["name"] for number, one in coco.cats.items()} == {1: "ball", 2: "box", 3: "apple"}
    assert sorted(one["category_id"] for one in coco.anns.values()) == [1, 3]


def test_annotations_are_not_exported_for_an_image_that_was_cropped_meanwhile(named, scene, tmp_path):
    PIL.Image.fromarray(scene.pixels[:, 20:]).save(scene.path)
    named.export("export_yolo", tmp_path / "scene.txt")
    assert "would not fit" in named.banner
    assert not list(tmp_path.glob("*.txt"))


def test_a_folder_becomes_one_data_set(named, scene, tmp_path):
    Scene(scene.path.with_name("scene2.png"), seed=1)
    np.save(scene.path.with_name("unopened.npy"), np.zeros((3, 9, 9)))
    named.open(scene.path.with_name("scene2.png"))
    named.drag(scene.square_box[:2], scene.square_box[2:])
    named.press("F2")
    named.type("box")
    out = tmp_path / "out"
    out.mkdir()
    for kind in ("coco", "yolo", "labelme", "table"):
        named.export(f"export_folder_{kind}", out)
        assert "2 of 3 images" in named.banner
        assert "failed" not in named.banner

    expected = {("scene.png", "ball"): scene.disc, ("scene.png", "box"): scene.square}
    np.testing.assert_equal(coco_masks(out / "coco.json"), expected | {("scene2.png", "box"): scene.square})
    assert (out / "classes.txt").read_text() == "ball\nbox\n"
    assert (out / "scene2.txt").read_text().startswith("1 ")
    assert json.loads((out / "scene2.json").read_text())["imagePath"] == "../images/scene2.png"
    assert [(row["image"], row["name"]) for row in rows_of(out / "objects.csv")] == [
        *expected,
        ("scene2.png", "box"),
    ]


def test_a_folders_yolo_file_is_named_after_the_image_and_not_the_project(tmp_path, user):
    project(tmp_path / "in" / "a", "dog")
    (tmp_path / "in" / "a.png").rename(tmp_path / "in" / "dog.png")
    (tmp_path / "out").mkdir()
    user.open(tmp_path / "in" / "a.kerf")
    user.export("export_folder_yolo", tmp_path / "out")
    assert sorted(path.name for path in (tmp_path / "out").iterdir()) == ["classes.txt", "dog.txt"]


def test_the_table_is_in_the_units_that_were_typed(named, scene, tmp_path):
    def type_size(dialog):
        for field in dialog.findChildren(QDoubleSpinBox):
            field.setValue(0.5)
        dialog.findChild(QComboBox).setCurrentText("mm")
        dialog.accept()

    with named.answering(type_size):
        named.window.commands["pixel_size"].trigger()
    with named.choosing(tmp_path / "table.csv"):
        named.press("Ctrl+T")
    named.wait()
    square = rows_of(tmp_path / "table.csv")[1]
    assert (square["name"], square["unit"]) == ("box", "mm")
    measured = [float(square[column]) for column in ("size", "x", "y", "mean_0")]
    assert measured == pytest.approx([11.5**2, 85, 30, scene.pixels[scene.square, 0].mean()])


def test_pictures_leave_a_hidden_object_out_and_the_mask_keeps_it(two, scene, tmp_path):
    two.press("V")
    for kind in ("cutout", "overlay", "mask"):
        two.export(f"export_{kind}", tmp_path / f"{kind}.png")
    cutout, overlay, mask = (
        np.array(PIL.Image.open(tmp_path / f"{kind}.png")) for kind in ("cutout", "overlay", "mask")
    )
    assert np.array_equal(cutout[..., 3] > 127, scene.disc)
    assert np.array_equal((overlay != scene.pixels).any(axis=2), scene.disc)
    assert overlay[75, 49].tolist() == [0x19, 0xB5, 0xFE]
    assert np.array_equal(mask, scene.disc + 2 * scene.square)


def test_a_blurred_edge_is_soft_and_has_no_green_rim(user, scene, tmp_path):
    alpha = ndimage.gaussian_filter(scene.disc.astype(float), 1.2)[..., None]
    PIL.Image.fromarray(np.uint8(alpha * RED + (1 - alpha) * GREEN + 0.5)).save(tmp_path / "soft.png")
    user.open(tmp_path / "soft.png")
    user.drag(scene.disc_box[:2], scene.disc_box[2:])
    user.export("export_cutout", tmp_path / "cut.png")
    user.press("Ctrl+C")
    user.wait()
    for cut in (np.array(PIL.Image.open(tmp_path / "cut.png")), pixels_of(QApplication.clipboard().image())):
        rim = cut[(cut[..., 3] > 64) & (cut[..., 3] < 192)]
        assert len(rim) > 200
        assert np.abs(rim[:, :3].mean(axis=0) - RED).max() < 25  # Unmatted, it would be 80 off.


def test_the_panels_menu_exports_the_kind_that_is_chosen(two, scene, tmp_path):
    actions = {action.text(): action for action in two.panel(SegmentPanel).more.menu().actions()}
    with two.choosing(tmp_path / "out.png") as offered:
        actions["Labels…"].trigger()
    two.wait()
    assert offered[0].endswith("scene_labels.png")
    np.testing.assert_array_equal(PIL.Image.open(tmp_path / "out.png"), scene.disc + 2 * scene.square)

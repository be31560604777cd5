"""Data sets that are not laid out or stored as Kerf would have done it."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from gpucore.io import find_prompts
from kerf.document.dataset import open_data_set
from tests.document.dataset.annotator import OpenImage, block, opened, picture, read_json, write_json
from tests.document.dataset.test_folders import fresh, indexed, shape, voc, voc_objects

CAT, DOG, NEW = block(2, 2, 12, 12), block(20, 5, 34, 20), block(40, 25, 50, 35)
BOXES = ("cat", 3, 3, 12, 12, ""), ("dog", 21, 6, 34, 20, "")
COLORS = np.uint8(CAT[..., None] * (128, 0, 0) + DOG[..., None] * (0, 128, 0))
STORED = {
    "colours.png": COLORS,
    "colours.tif": COLORS,
    "on white.png": np.where(COLORS.any(axis=2, keepdims=True), COLORS, np.uint8(255)),
    "transparent.png": np.dstack([COLORS, np.uint8(255 * (CAT | DOG))]),
    "inverted.tif": np.uint8(255 * ~CAT),
    "deep.tif": np.uint16(CAT + 2 * DOG),
    "float.tif": np.float32(CAT + 2 * DOG),
    "wide.npy": np.int64(CAT + 2 * DOG),
}


def stored(path):
    return np.load(path) if path.endswith(".npy") else np.array(Image.open(path))


def masks_by_name(image):
    return {entry.name: image.mask(entry.number).sum() for entry in image.snapshot.metadata.objects}


@pytest.mark.parametrize("name", STORED)
def test_a_new_object_leaves_a_label_image_s_other_pixels_and_its_type(name):
    picture("set/images/a.png"), Path("set/masks").mkdir()
    path, before = f"set/masks/a{Path(name).suffix}", STORED[name]
    np.save(path, before) if path.endswith(".npy") else Image.fromarray(before).save(path)
    image = OpenImage(data_set := opened("set"))
    [number] = image.snapshot.metadata.free_numbers(1)
    image.rename(number, "object")
    image.put(replace(image.snapshot, labels=np.where(NEW, np.uint16(number), image.snapshot.labels)))
    assert data_set.save() == (1, (), ())
    after = stored(path)
    assert (after.dtype, after.shape) == (before.dtype, before.shape)
    assert (after == before)[~NEW].all()
    assert fresh().snapshot.labels[NEW].all()
    assert OpenImage(data_set).loaded.notes == ()


def test_masks_of_ones_stay_so_and_a_file_with_several_values_keeps_them():
    Path("set/masks").mkdir(parents=True)
    for number in range(9):
        picture(f"set/images/{number}.png")
        Image.fromarray(np.uint8(CAT + 2 * DOG * (number == 8))).save(f"set/masks/{number}.png")
    data_set = opened("set")
    OpenImage(data_set).add(NEW, "object"), OpenImage(data_set, 8).paint(NEW, 2)
    data_set.save()
    assert (stored("set/masks/0.png") == CAT | NEW).all()
    assert (stored("set/masks/8.png") == CAT + 2 * (DOG | NEW)).all()


def test_white_beside_mid_grey_is_an_object():
    picture("set/images/a.png"), Path("set/masks").mkdir()
    Image.fromarray(np.uint8(128 * CAT + 255 * DOG)).save("set/masks/a.png")
    assert (fresh().mask(255) == DOG).all()


def test_voc_masks_in_another_order_go_to_their_boxes_and_keep_their_values():
    voc(*BOXES[::-1])
    indexed("set/SegmentationObject/a.png", CAT + 2 * DOG)
    image = OpenImage(data_set := opened("set"))
    assert masks_by_name(image) == {"cat": 100, "dog": 210}
    image.paint(NEW, 1)
    data_set.save()
    assert (stored("set/SegmentationObject/a.png") == CAT + 2 * (DOG | NEW)).all()
    assert masks_by_name(fresh()) == {"cat": 100, "dog": 310}


def test_a_new_voc_object_does_not_join_a_mask_that_is_not_listed():
    voc(BOXES[0])
    indexed("set/SegmentationObject/a.png", CAT + 2 * DOG)
    image = OpenImage(data_set := opened("set")).add(NEW, "ant")
    data_set.save()
    assert [one.label for one in image.loaded.regions] == ["not listed"]
    assert (stored("set/SegmentationObject/a.png") == CAT + 2 * DOG + 3 * NEW).all()
    assert masks_by_name(fresh()) == {"cat": 100, "ant": 100}


def test_an_image_opens_with_the_label_image_beside_it():
    picture("set/nuclei.tif"), picture("set/other.tif")
    Image.fromarray(np.uint8(CAT + 2 * DOG)).save("set/nuclei_labels.tif")
    assert (OpenImage(opened("set/nuclei.tif")).snapshot.labels == CAT + 2 * DOG).all()


def test_label_images_that_voc_files_hide_are_named():
    voc(*BOXES)
    indexed("set/SegmentationClass/a.png", 8 * CAT)
    assert "SegmentationClass/ are not shown" in opened("set").notes[0]


def test_a_voc_save_that_is_cut_off_between_its_files_is_finished_on_opening(monkeypatch):
    voc(*BOXES)
    indexed("set/SegmentationObject/a.png", CAT + 2 * DOG)
    OpenImage(data_set := opened("set")).delete(1)
    rename = Path.replace

    def stopping(draft, target):
        if target.parent == Path("set/SegmentationObject").resolve():
            raise KeyboardInterrupt
        return rename(draft, target)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):  # noqa: PT012
        patch.setattr(Path, "replace", stopping)
        data_set.save()
    assert "cat" not in Path("set/Annotations/a.xml").read_text()
    assert opened("set").save() == (1, (), ())
    assert (stored("set/SegmentationObject/a.png") == DOG).all()
    assert sorted(path.name for path in Path("set").glob(".*")) == [".kerf-originals"]


def splits(train, val):
    for split, line in (("train", train), ("val", val)):
        picture(f"set/images/{split}/a.png")
        if line:
            Path(f"set/labels/{split}").mkdir(parents=True)
            Path(f"set/labels/{split}/a.txt").write_text(line)
    return opened("set")


def test_a_new_class_has_one_number_in_all_of_yolo_s_splits():
    data_set = splits("0 .1 .1 .5 .1 .3 .4\n", "3 .1 .1 .5 .1 .3 .4\n")
    for index in (0, 1):
        OpenImage(data_set, index).add(NEW, "dog")
        data_set.save()
    lines = [path.read_text().splitlines()[-1] for path in Path("set/labels").glob("*/a.txt")]
    assert [line.split()[0] for line in lines] == ["4", "4"]
    assert Path("set/labels/classes.txt").read_text().split() == ["0", "1", "2", "3", "dog"]


def test_a_split_without_labels_gets_boxes_like_the_others_and_the_mask_travels_with_the_folder():
    data_set = splits("0 .5 .5 .2 .2\n", None)
    OpenImage(data_set, 1).add(CAT | NEW, "0")
    data_set.save()
    assert (len(Path("set/labels/val/a.txt").read_text().split()), data_set.left_out) == (5, {"masks"})
    Path("set").rename("moved")
    moved = open_data_set(Path("moved"), Path("another home").absolute())
    assert (OpenImage(moved, 1).mask(1) == CAT | NEW).all()


def test_a_labelme_object_keeps_its_box_and_each_shape_its_own_fields():
    box = shape("cat", "rectangle", [[1, 1], [30, 30]], 1, description="box")
    outline = shape("cat", "polygon", [[2, 2], [11, 2], [11, 11], [2, 11]], 1, description="outline")
    picture("set/a.png"), write_json("set/a.json", {"shapes": [box, outline]})
    OpenImage(data_set := opened("set")).paint(block(12, 2, 20, 12), 1)
    data_set.save()
    polygon, rectangle = read_json("set/a.json")["shapes"]
    assert (polygon["description"], rectangle) == ("outline", box | {"points": [[2, 2], [20, 12]]})
    assert OpenImage(data_set).loaded.notes == ()


def test_a_renamed_voc_object_keeps_a_box_that_is_wider_than_its_mask():
    voc(("cat", 1, 1, 14, 14, ""))
    indexed("set/SegmentationObject/a.png", CAT)
    OpenImage(data_set := opened("set")).rename(1, "dog")
    data_set.save()
    assert (voc_objects(), OpenImage(data_set).loaded.notes) == ([("dog", "1", 1, 1, 14, 14)], ())


@pytest.mark.parametrize(
    ("spelled", "kind", "points"),
    [
        ("Polygon", "polygon", [[2, 2], [12, 2], [2, 12]]),
        ("", "polygon", [[2, 2], [12, 2], [2, 12]]),
        (" rectangle ", "rectangle", [[2, 2], [12, 12]]),
        ("CIRCLE", "circle", [[20, 20], [25, 20]]),
        ("Oriented Rectangle", "oriented_rectangle", [[9, 2], [16, 9], [9, 16], [2, 9]]),
        ("Line Strip", "linestrip", [[2, 2], [12, 2], [2, 12]]),
        ("Point", "point", [[2, 2]]),
    ],
)
def test_a_labelme_shape_s_kind_may_be_in_any_case_and_have_spaces(spelled, kind, points):
    def read(folder, kind):
        image = picture(f"{folder}/a.png")
        write_json(f"{folder}/a.json", {"shapes": [shape("cat", kind, points)], "imagePath": "a.png"})
        prompts, snapshot = find_prompts([image], folder).images[0].prompts, fresh(folder).snapshot
        marks = [(one.box, one.points, one.outline is None) for one in prompts]
        return marks, snapshot.metadata.objects, snapshot.labels.tolist()

    assert read("untidy", spelled) == read("tidy", kind)

"""Folders with a LabelMe, YOLO, VOC or label file for each image, or with none yet."""

from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
import yaml
from PIL import Image

import gpucore
from kerf.document.dataset import NEW_FORMATS, State, open_data_set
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


def shape(label, kind, points, group=None, **more):
    return {"label": label, "points": points, "group_id": group, "shape_type": kind, "flags": {}, **more}


SHAPES = [
    shape("cat", "polygon", [[2, 2], [9, 2], [9, 9], [2, 9]], 4, description="shy"),
    shape("ball", "circle", [[30.5, 20.5], [35.5, 20.5]]),
    shape("cat", "point", [[4, 4]], 4),
    shape("cat", "polygon", [[12, 2], [15, 2], [15, 9], [12, 9]], 4),
    shape("car", "rectangle", [[40, 2], [50, 12]]),
    shape("lane", "linestrip", [[0, 39], [20, 30]]),
    shape("crate", "cuboid", [[1, 20], [5, 25], [8, 22]]),
]


def labelme():
    picture("set/a.png"), picture("set/b.png")
    write_json(
        "set/a.json",
        {"version": "9", "flags": {"ok": True}, "shapes": SHAPES, "imagePath": "a.png", "imageData": "xx"},
    )


def fresh(path="set", index=0):
    """As a colleague sees it who gets only the annotation files."""
    return OpenImage(open_data_set(Path(path), None), index)


def test_labelme_groups_circles_and_boxes_are_objects_and_other_shapes_stay():
    labelme()
    data_set = opened("set")
    image = OpenImage(data_set)
    assert (data_set.title, image.names) == ("LabelMe", ["cat", "ball", "car"])
    assert (image.mask(1) == block(2, 2, 10, 10) | block(12, 2, 16, 10)).all()
    assert [one.label for one in image.loaded.regions] == ["cat", "lane", "crate"]
    image.paint(block(10, 2, 12, 10), 1).rename(2, "orange").add(
        block(20, 30, 25, 35) | block(30, 30, 35, 35), "cat"
    )
    data_set.save()
    saved = read_json("set/a.json")
    assert (saved["flags"], saved["imageData"], saved["shapes"][0]["description"]) == (
        {"ok": True},
        "xx",
        "shy",
    )
    assert saved["shapes"][1:6] == [SHAPES[1] | {"label": "orange"}, SHAPES[2], *SHAPES[4:]]
    assert fresh().names == ["cat", "orange", "car", "cat"]
    assert (fresh().snapshot.labels == image.snapshot.labels).all()
    assert OpenImage(data_set).loaded.notes == ()
    image.undo_all()
    data_set.save()
    assert sorted(map(str, read_json("set/a.json")["shapes"])) == sorted(map(str, SHAPES))


def test_an_image_or_its_annotation_file_opens_the_same_data_set():
    labelme()
    OpenImage(opened("set")).delete(1)
    for path in ("set/b.png", "set/a.json"):
        assert (opened(path).unsaved, opened(path).index_of(Path("set/b.png"))) == (1, 1)


def yolo(lines, description="names: [cat, dog]\n"):
    picture("set/images/train/a.png"), picture("set/images/val/b.png")
    Path("set/labels/train").mkdir(parents=True)
    Path("set/labels/train/a.txt").write_bytes(lines.encode())
    Path("set/data.yaml").write_text(description)


@pytest.mark.parametrize("names", ["names: [cat, dog]", "names:\n  0: cat\n  1: dog", "names:\n- cat\n- dog"])
def test_yolo_lines_stay_and_a_new_class_joins_data_yaml(names):
    kept = "1 0.100 0.100 0.300 0.100 0.200 0.500\r\n# a comment\r\n"
    yolo(
        f"{kept}0 0.5 0.5 0.9 0.5 0.9 0.9 0.7 0.95 0.5 0.9\r\n",
        f"nc: 2 # two\n{names}\n# ours\ntrain: images/train\n",
    )
    data_set = opened("set/data.yaml")
    data_set.classes.add("ant")
    image = OpenImage(data_set).paint(block(30, 15, 40, 22), 2)
    assert (data_set.title, image.names) == ("YOLO", ["dog", "cat"])
    OpenImage(data_set, 1).add(block(1, 1, 9, 9), "no")
    assert data_set.save() == (2, (), ())
    assert Path("set/labels/train/a.txt").read_bytes().startswith(f"{kept}0 ".encode())
    assert Path("set/labels/val/b.txt").read_text().startswith("3 ")
    described = Path("set/data.yaml").read_text()
    assert yaml.safe_load(described) == {
        "nc": 4,
        "names": ["cat", "dog", "ant", "no"],
        "train": "images/train",
    }
    assert described.count("#") == 2
    assert (fresh().mask(2) != image.mask(2)).sum() <= 0.03 * image.mask(2).sum()
    assert [OpenImage(opened("set/images/val")).loaded[k] for k in (1, 3)] == [(), True]


@pytest.mark.parametrize("rest", ["", " 0.5 0.5 2 0.55 0.5 0"])
def test_yolo_boxes_and_poses_stay_such_and_the_mask_stays_in_the_work(rest):
    yolo(f"0 0.5 0.5 0.2 0.2{rest}\n")
    data_set = opened("set")
    OpenImage(data_set).paint(block(24, 10, 36, 30) & ~block(24, 10, 28, 14), 1)
    data_set.save()
    assert (data_set.holds_masks, Path("set/labels/train/a.txt").read_text()) == (
        False,
        f"0 0.5 0.5 0.2 0.5{rest}\n",
    )
    assert OpenImage(opened("set")).mask(1).sum() == 12 * 20 - 16


def test_a_rotated_yolo_box_stays_rotated():
    yolo("0 0.5 0.1 0.7 0.4 0.5 0.7 0.3 0.4\n")
    data_set, (rows, columns) = opened("set"), np.indices((HEIGHT, WIDTH))
    OpenImage(data_set).paint(abs(rows - 20) + abs(columns - 30) < 10, 1)
    data_set.save()
    corners = np.loadtxt("set/labels/train/a.txt")[1:].reshape(4, 2) * (WIDTH, HEIGHT)
    assert np.allclose(abs(corners - (30.5, 20.5)).max(axis=1), 10, atol=0.1)
    assert np.allclose(abs(corners - (30.5, 20.5)).min(axis=1), 0, atol=0.1)


def voc(*objects):
    picture("set/JPEGImages/a.png")
    items = "".join(
        f"<object><name>{name}</name><difficult>1</difficult><bndbox><xmin>{x0}</xmin><ymin>{y0}</ymin>"
        f"<xmax>{x1}</xmax><ymax>{y1}</ymax></bndbox>{more}</object>"
        for name, x0, y0, x1, y1, more in objects
    )
    Path("set/Annotations").mkdir()
    Path("set/Annotations/a.xml").write_text(f"<annotation><!-- ours --><owner>x</owner>{items}</annotation>")


def voc_objects():
    items = ElementTree.parse("set/Annotations/a.xml").findall("object")
    return [
        (item.findtext("name"), item.findtext("difficult"), *(int(end.text) for end in item.find("bndbox")))
        for item in items
    ]


def indexed(path, labels):
    Path(path).parent.mkdir(exist_ok=True)
    image = Image.fromarray(labels.astype(np.uint8))
    image.putpalette([value * factor % 256 for value in range(256) for factor in (1, 90, 170)])
    image.save(path)


def test_voc_boxes_follow_their_masks():
    voc(("cat", 3, 3, 10, 10, ""), ("dog", 21, 21, 30, 30, ""))
    data_set = opened("set")
    OpenImage(data_set).paint(block(4, 4, 12, 9), 1).add(block(40, 1, 50, 5), "ant")
    data_set.save()
    assert voc_objects() == [
        ("cat", "1", 5, 5, 12, 9),
        ("dog", "1", 21, 21, 30, 30),
        ("ant", "0", 41, 2, 50, 5),
    ]
    assert "<!-- ours -->" in Path("set/Annotations/a.xml").read_text()
    assert (data_set.title, data_set.holds_masks, OpenImage(data_set).loaded.notes) == (
        "Pascal VOC",
        False,
        (),
    )


def test_voc_polygons_are_masks():
    voc(
        (
            "cat",
            3,
            3,
            10,
            10,
            "<polygon><x1>2</x1><y1>2</y1><x2>10</x2><y2>2</y2><x3>10</x3><y3>10</y3><x4>2</x4><y4>10</y4></polygon>",
        )
    )
    data_set = opened("set")
    OpenImage(data_set).paint(block(10, 2, 14, 6), 1)
    data_set.save()
    assert (fresh().mask(1) == block(2, 2, 10, 10) | block(10, 2, 14, 6)).all()


def test_voc_masks_are_renumbered_with_their_objects_and_keep_the_void():
    voc(("cat", 3, 3, 10, 10, ""), ("dog", 21, 21, 30, 30, ""))
    void = 255 * block(0, 38, 60, 40)
    indexed("set/SegmentationObject/a.png", block(2, 2, 10, 10) + 2 * block(20, 20, 30, 28) + void)
    data_set = opened("set")
    image = OpenImage(data_set)
    assert (image.names, image.mask(2).sum()) == (["cat", "dog"], 80)
    image.delete(1).add(block(28, 20, 35, 25), "ant")
    data_set.save()
    assert [one[0] for one in voc_objects()] == ["dog", "ant"]
    expected = np.where(block(28, 20, 35, 25), 2, block(20, 20, 30, 28)) + void
    with Image.open("set/SegmentationObject/a.png") as saved:
        assert (saved.mode, saved.getpalette()[3:6]) == ("P", [1, 90, 170])
        assert (np.array(saved) == expected).all()
    assert OpenImage(data_set).loaded.notes == ()


@pytest.mark.parametrize("name", ["masks/a.png", "labels/a.tif", "images/a_masks.png", "truth/a.npy"])
def test_a_label_image_keeps_its_numbers(name):
    picture("set/images/a.png")
    gpucore.io.write_labels(f"set/{name}", 3 * block(2, 2, 10, 10) + 40 * block(10, 2, 20, 10))
    data_set = opened("set")
    image = OpenImage(data_set)
    assert (len(data_set), [entry.number for entry in image.snapshot.metadata.objects]) == (1, [3, 40])
    image.paint(block(8, 2, 12, 10), 3).add(block(30, 30, 40, 35), "object")
    data_set.save()
    image.paint(block(30, 30, 33, 35), 0)
    data_set.save()
    assert (gpucore.io.read_labels(f"set/{name}").pixels == image.snapshot.labels).all()
    assert OpenImage(data_set).loaded.notes == ()


def test_objects_in_a_class_map_get_their_class_s_value():
    picture("set/images/a.png")
    indexed("set/masks/a.png", 2 * block(2, 2, 10, 10))
    Path("set/classes.txt").write_text("background\ncat\ndog\n")
    data_set = opened("set")
    image = OpenImage(data_set)
    assert image.names == ["dog"]
    image.add(block(20, 2, 30, 10), "dog").add(block(40, 2, 50, 10), "ant")
    data_set.save()
    image.paint(block(20, 2, 25, 10), 0)
    data_set.save()
    expected = 2 * (block(2, 2, 10, 10) | block(25, 2, 30, 10)) + 3 * block(40, 2, 50, 10)
    assert (np.array(Image.open("set/masks/a.png")) == expected).all()
    assert Path("set/classes.txt").read_text() == "background\ncat\ndog\nant\n"
    assert OpenImage(data_set).names == ["dog", "dog", "ant"]


def test_black_and_white_masks_stay_so():
    picture("set/images/a.png"), picture("set/images/b.png")
    Path("set/masks").mkdir()
    Image.fromarray(np.uint8(255 * block(2, 2, 10, 10))).save("set/masks/a.png")
    data_set = opened("set")
    for index in (0, 1):
        OpenImage(data_set, index).add(block(20, 2, 30, 10), "object").add(block(40, 2, 50, 10), "object")
    data_set.save()
    added = block(20, 2, 30, 10) | block(40, 2, 50, 10)
    assert (np.array(Image.open("set/masks/a.png")) == 255 * (added | block(2, 2, 10, 10))).all()
    assert (np.array(Image.open("set/masks/b.png")) == 255 * added).all()


def test_a_volume_s_labels_keep_their_place_in_space():
    nibabel = pytest.importorskip("nibabel")
    affine, labels = np.diag([-0.5, 0.5, 2, 1]), np.zeros((12, 10, 8), np.uint8)
    labels[2:6, 2:6, 2:5] = 2
    for folder, voxels in (("imagesTr", labels + np.float32(3)), ("labelsTr", labels)):
        Path("set", folder).mkdir(parents=True)
        nibabel.save(nibabel.Nifti1Image(voxels, affine), f"set/{folder}/a.nii.gz")
    data_set = opened("set")
    image = OpenImage(data_set)
    image.paint(np.roll(image.mask(2), 1, axis=0), 2)
    assert data_set.save() == (1, (), ())
    saved = nibabel.load("set/labelsTr/a.nii.gz")
    labels[2:6, 2:6, 5] = 2
    assert np.allclose(saved.affine, affine)
    assert (saved.get_fdata() == labels).all()


@pytest.mark.parametrize("title", NEW_FORMATS)
def test_plain_images_get_annotations_and_negatives(title):
    for name in ("a.jpg", "a.png", "b.png", "c.png"):
        picture(f"set/{name}")
    data_set = opened("set")
    assert data_set.title is None
    OpenImage(data_set, 0).add(block(1, 1, 9, 9), "cat")
    OpenImage(data_set, 1).add(block(11, 1, 19, 9), "cat")
    data_set.set_state(2, State.EMPTY)
    data_set.begin(title)
    assert (data_set.unsaved, data_set.save(), data_set.unsaved) == (3, (3, (), ()), 0)
    assert [len(list(Path("set").glob(f"{stem}[._]*"))) for stem in "bc"] == [2, 1]
    again = opened("set", "another home")
    assert (again.title, len(again)) == (title, 4)
    assert (OpenImage(again, 0).mask(1) == block(1, 1, 9, 9)).all()
    assert (OpenImage(again, 1).mask(1) == block(11, 1, 19, 9)).all()


def test_another_program_s_file_is_never_replaced_and_stops_only_its_image():
    picture("set/a.png"), picture("set/b.png")
    write_json("set/a.json", {"scanner": 3})
    data_set = opened("set")
    for index in (0, 1):
        OpenImage(data_set, index).add(block(1, 1, 9, 9), "cat")
    saved = data_set.save()
    assert (saved.images, data_set.unsaved, read_json("set/a.json")) == (1, 1, {"scanner": 3})
    assert "is not a LabelMe file" in saved.failures[0]


def test_several_coco_files_are_named_and_an_export_does_not_hide_the_other_images():
    picture("set/a.png"), picture("set/b.png"), picture("splits/images/a.png")
    for path in ("set/coco.json", "splits/annotations/train.json", "splits/annotations/val.json"):
        write_json(path, {"images": [{"id": 1, "file_name": "a.png"}]})
    assert (len(opened("set")), "coco.json" in opened("set").notes[0]) == (2, True)
    with pytest.raises(gpucore.InputError, match=r"annotations/train.json, annotations/val.json"):
        opened("splits")


def test_files_in_an_old_code_page_read_back_after_a_save():
    picture("set/a.png"), picture("set/b.png")
    Path("set/a.json").write_bytes(
        '{"shapes": [{"label": "café", "points": [[1, 1], [9, 1], [5, 9]]}]}'.encode("cp1252")
    )
    Path("set/b.txt").write_text("0 0.1 0.1 0.3 0.1 0.2 0.5\n")
    Path("set/classes.txt").write_bytes("thé\n".encode("cp1252"))
    data_set = open_data_set(Path("set"), Path("home"), "cp1252")
    for index in (0, 1):
        OpenImage(data_set, index).add(block(20, 1, 29, 9), "crème")
    assert data_set.save() == (2, (), ())
    again = open_data_set(Path("set"), None, "cp1252")
    assert [OpenImage(again, index).names for index in (0, 1)] == [["café", "crème"], ["thé", "crème"]]


def test_the_work_on_images_is_found_after_their_labels_folder_is_made():
    picture("set/images/a.png")
    data_set = opened("set/images")
    data_set.set_state(0, State.EMPTY)
    data_set.begin("YOLO")
    data_set.save()
    assert (Path("set/labels/a.txt").read_text(), opened("set/images").state(0)) == ("", State.EMPTY)


def test_slicer_s_segments_keep_their_names_and_colours():
    pytest.importorskip("SimpleITK")
    labels = np.zeros((6, 10, 12), np.uint8)
    labels[1:3, 2:6, 2:6], labels[4, 2:6, 2:6] = 1, 2
    Path("set/images").mkdir(parents=True)
    gpucore.io.write_image("set/images/a.nrrd", gpucore.io.Image(labels * 50, "ZYX"))
    like, colors = gpucore.read_image("set/images/a.nrrd"), [(255, 0, 0), (0, 0, 255)]
    gpucore.io.write_labels(
        "set/labels/a.seg.nrrd", labels, like=like, names=["liver", "cyst"], colors=colors
    )
    data_set = opened("set")
    assert OpenImage(data_set).rename(2, "lesion").names == ["liver", "lesion"]
    assert (data_set.save(), OpenImage(data_set).loaded.notes) == ((1, (), ()), ())
    segments = gpucore.io.read_labels("set/labels/a.seg.nrrd").segments
    assert [*map(tuple, segments.values())] == [("liver", "#ff0000"), ("lesion", "#0000ff")]

"""Annotations as tools really export them: left-overs, rotated boxes, other machines' paths, code pages."""

import json
import math

import pytest

from gpucore.io import EncodingError, find_prompts, outside_rotated_boxes, read_prompts
from tests.io.annotations.test_prompts import put

BOX = (10, 5, 40, 25)  # in an image of 100x50


def coco(*annotations, names=("a.jpg",)):
    images = [{"id": number, "file_name": name} for number, name in enumerate(names)]
    return json.dumps({"images": images, "annotations": [{"image_id": 0, **one} for one in annotations]})


def labelme(*shapes):
    return json.dumps({"imagePath": "a.jpg", "shapes": shapes})


def voc(*objects):
    items = "".join(f"<object>{one}</object>" for one in objects)
    return f"<annotation><filename>a.jpg</filename>{items}</annotation>"


def tags(parent, **values):
    return f"<{parent}>{''.join(f'<{tag}>{value}</{tag}>' for tag, value in values.items())}</{parent}>"


def read(folder, name, content, **options):
    path = put(folder / name, content)
    if name.endswith(".txt"):
        return find_prompts([folder / "a.jpg"], folder, **options).images[0]
    return read_prompts(path, **options).images[0]


COCO_BOX, SHAPE = {"bbox": [10, 5, 30, 20]}, {"points": [[10, 5], [40, 25]]}
VOC_BOX = tags("bndbox", xmin=11, ymin=6, xmax=40, ymax=25)
ODD_IN_COCO = [
    {"bbox": [0] * 4},
    {"bbox": [3, 3, 0, 9]},
    {},
    {"bbox": [1, 2, None, 4]},
    {"bbox": [1, 2, 3, 4, 5]},
]
ODD_SHAPES = [
    {**SHAPE, "label": "__ignore__"},
    {**SHAPE, "shape_type": "line"},
    {"points": [[1, 1]]},
    {},
    None,
]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        *(("c.json", coco(odd, COCO_BOX)) for odd in [*ODD_IN_COCO, {**COCO_BOX, "iscrowd": 1}]),
        *(("a.json", labelme(odd, SHAPE)) for odd in ODD_SHAPES),
        *(("a.xml", voc(odd, VOC_BOX)) for odd in ["", tags("bndbox", xmin=0, ymin=0, xmax=0, ymax=0)]),
        *(("a.txt", f"{odd}\n1 .25 .3 .3 .4") for odd in ["0 .5 .5 0 0", "0 .5", "by me", "-1 .5 .5 .1 .1"]),
        *(
            ("l.csv", f"image,x0,y0,x1,y1\na.jpg,{odd}\na.jpg,10,5,40,25")
            for odd in ["0,0,0,0", "1,2,#N/A,4"]
        ),
    ],
)
def test_an_odd_annotation_costs_only_itself(tmp_path, name, content):
    image = read(tmp_path, name, content)
    assert (image.problem, [prompt.pixel_box(100, 50) for prompt in image.prompts]) == (None, [BOX])
    [note] = image.notes
    assert name in note


def test_an_image_whose_only_box_is_empty_has_no_objects(tmp_path):
    image = read(tmp_path, "c.json", coco({"bbox": [0] * 4}))
    assert (image.problem, image.prompts, len(image.notes)) == (None, (), 1)


def test_an_annotation_of_an_unlisted_image_spoils_no_other(tmp_path, caplog):
    assert read(tmp_path, "c.json", coco({**COCO_BOX, "image_id": 7}, COCO_BOX)).prompts[0].box == BOX
    assert "left out (1)" in caplog.text


def test_a_row_is_not_left_out_where_that_would_renumber_a_shared_file(tmp_path):
    rows = "image,x0,y0,x1,y1,prior\na.jpg,1,2,x,4,p.png\na.jpg,1,2,3,4,p.png"
    assert "line 2" in read(tmp_path, "l.csv", rows).problem


@pytest.mark.parametrize(
    "annotation", [{"bbox": [40, 25, -30, -20]}, {"bbox": [], "segmentation": [[10, 5, 40, 9, 20, 25]]}]
)
def test_a_coco_box_may_be_drawn_backwards_or_follow_from_the_outline(tmp_path, annotation):
    assert read(tmp_path, "c.json", coco(annotation)).prompts[0].box == BOX


# A box of 50x10 about (50, 25), turned clockwise by the small angle of a 3-4-5 triangle.
CORNERS = [(33, 6), (73, 36), (67, 44), (27, 14)]
FLAT = [value for corner in CORNERS for value in corner]
RADIANS = math.atan2(3, 4)
DEGREES = math.degrees(RADIANS)
CVAT_TURN = tags("attributes", attribute=f"<name>rotation</name><value>{DEGREES}</value>")


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("c.json", coco({"bbox": [25, 20, 50, 10], "segmentation": [], "attributes": {"rotation": DEGREES}})),
        ("c.json", coco({"bbox": [25, 20, 50, 10, RADIANS], "segmentation": [FLAT]})),
        ("a.json", labelme({"shape_type": "oriented_rectangle", "points": CORNERS})),
        ("a.xml", voc(tags("bndbox", xmin=26, ymin=21, xmax=75, ymax=30) + CVAT_TURN)),
        ("a.xml", voc(tags("robndbox", cx=50, cy=25, w=50, h=10, angle=RADIANS))),
        ("a.txt", "0 " + " ".join(f"{x / 100} {y / 50}" for x, y in CORNERS)),
        ("l.csv", f"image,x0,y0,x1,y1,rotation\na.jpg,25,20,75,30,{DEGREES}"),
        ("l.csv", "image,x1,y1,x2,y2,x3,y3,x4,y4\na.jpg," + ",".join(map(str, FLAT))),
    ],
)
def test_a_rotated_box_gives_its_upright_box_with_the_corners_as_background(tmp_path, name, content):
    prompts = read(tmp_path, name, content).prompts
    assert prompts[0].pixel_box(100, 50) == (27, 6, 73, 44)
    outside = outside_rotated_boxes(prompts, 100, 50)
    assert outside[[8, 42], [70, 30]].all()
    assert not outside[[11, 25, 38, 0], [32, 50, 68, 0]].any()


def test_a_rotated_boxs_corner_is_not_background_under_another_box(tmp_path):
    rows = f"image,x0,y0,x1,y1,rotation\na.jpg,25,20,75,30,{DEGREES}\na.jpg,60,0,80,12,"
    outside = outside_rotated_boxes(read(tmp_path, "l.csv", rows).prompts, 100, 50)
    assert outside[[8, 42], [70, 30]].tolist() == [False, True]


def test_the_box_of_a_rotated_outline_is_not_turned_again(tmp_path):
    ellipse = {**COCO_BOX, "segmentation": {"counts": [1]}, "attributes": {"rotation": 30}}
    assert read(tmp_path, "c.json", coco(ellipse)).prompts[0].box == BOX


def test_angles_of_unknown_meaning_are_refused(tmp_path):
    with pytest.raises(ValueError, match="Call it rotation"):
        read(tmp_path, "l.csv", "image,x,y,w,h,angle\na.jpg,1,2,3,4,0.5")


@pytest.mark.parametrize(
    "name",
    [
        "..\\..\\label-studio\\media\\upload\\4\\a b.jpg",
        "images\\1/a b.jpg",
        "C:\\Users\\me\\a b.jpg",
        "/data/upload/4/ab12cd34-a b.jpg",
        "/data/local-files/?d=photos/a%20b.jpg",
        "s3://bucket/a%20b.jpg?signature=1",
    ],
)
def test_an_image_is_found_by_the_end_of_another_machines_path(tmp_path, name):
    image = put(tmp_path / "images" / "a b.jpg")
    assert read(tmp_path, "c.json", coco(names=[name])).path == image
    assert read(tmp_path, "c.json", coco(names=[name]), images=image.parent).path == image


@pytest.mark.parametrize("names", [["x/a.jpg", "y/a.jpg"], ["x/a.jpg", "a.jpg"], ["here/a.jpg"]])
def test_a_namesake_is_not_taken_for_a_missing_image(tmp_path, names):
    put(tmp_path / "a.jpg")
    (tmp_path / "here").mkdir()
    assert read(tmp_path, "c.json", coco(names=names)).path == tmp_path / names[0]


def test_each_yolo_folder_uses_its_own_class_list(tmp_path):
    for day, names in (("monday", "apple\nplum"), ("tuesday", "pear\napple")):
        put(tmp_path / day / "classes.txt", names)
        put(tmp_path / day / "a.txt", "0 .5 .5 .1 .1\n1 .5 .5 .2 .2")
    listed = find_prompts([tmp_path / "monday/a.jpg", tmp_path / "tuesday/a.jpg"], tmp_path)
    labels = [[prompt.label for prompt in image.prompts] for image in listed.images]
    assert labels == [["apple", "plum"], ["pear", "apple"]]
    assert listed.classes == {0: "apple", 1: "plum", 2: "pear"}


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("l.csv", "image,x0,y0,x1,y1,label\na.jpg,1,2,3,4,苹果"),
        ("a.json", '{"imagePath": "a.jpg", "shapes": [{"label": "苹果", "points": [[1, 2], [3, 4]]}]}'),
        ("a.xml", voc(f"<name>苹果</name>{VOC_BOX}")),
        ("a.txt", "0 .5 .5 .1 .1"),
    ],
)
def test_an_old_code_page_is_refused_until_it_is_named(tmp_path, name, text):
    put(tmp_path / "classes.txt", "苹果".encode("gbk"))
    with pytest.raises(EncodingError, match="encoding="):
        read(tmp_path, name, text.encode("gbk"))
    assert read(tmp_path, name, text.encode("gbk"), encoding="gbk").prompts[0].label == "苹果"


def test_an_xml_file_may_declare_its_code_page(tmp_path):
    text = '<?xml version="1.0" encoding="GB2312"?>' + voc(f"<name>苹果</name>{VOC_BOX}")
    assert read(tmp_path, "a.xml", text.encode("gbk")).prompts[0].label == "苹果"


def test_a_caption_in_an_old_code_page_is_still_passed_over(tmp_path):
    assert read(tmp_path, "a.txt", "café au lait".encode("cp1252")).prompts is None

import json
import random
from contextlib import suppress
from itertools import permutations

import pytest

from gpucore import InputError
from gpucore.io.annotations import find_prompts, read_points, read_prompts

CLEAN = (
    "image,x0,y0,x1,y1,label\nsub/my cat.jpg,1.5,2,30,40,Käse\ndog.jpg,5,6,7,8,\nsub/my cat.jpg,3,4,50,60,b\n"
)
EXPECTED = {
    "sub/my cat.jpg": [((1.5, 2, 30, 40), "Käse"), ((3, 4, 50, 60), "b")],
    "dog.jpg": [((5, 6, 7, 8), "object")],
}
COCO = {
    "images": [{"id": 9, "file_name": "a.jpg", "width": 100, "height": 50}, {"id": 4, "file_name": "b.jpg"}],
    "annotations": [
        {"id": 1, "image_id": 9, "category_id": 18, "bbox": [10, 5, 30, 20]},
        {"id": 2, "image_id": 9, "category_id": 18, "bbox": [0, 0, 9, 9], "iscrowd": 1},
    ],
    "categories": [{"id": 18, "name": "dog"}, {"id": 3, "name": "car"}],
}
# Each says that a dog fills columns 10 to 39 and rows 5 to 24 of a 100x50 image.
BESIDE = {
    "a.txt": "1 0.25 0.3 0.3 0.4\n",
    "a.xml": "<annotation><filename>a.jpg</filename><object><name>dog</name>"
    "<part><bndbox><xmin>1</xmin></bndbox></part><bndbox><xmin>11</xmin><ymin>6</ymin><xmax>40</xmax><ymax>25.0</ymax>"
    "</bndbox></object></annotation>",
    "a.json": json.dumps(
        {
            "imagePath": "a.jpg",
            "shapes": [{"label": "dog", "shape_type": "rectangle", "points": [[40, 25], [10, 5]]}],
        }
    ),
}


def put(path, content=""):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def boxes(listed):
    return {
        image.path.relative_to(listed.folder).as_posix(): [
            (prompt.box, prompt.label) for prompt in image.prompts
        ]
        for image in listed.images
    }


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN.replace(",", ";").replace("1.5", "1,5"),
        CLEAN.replace("1.5", '"1,5"'),
        CLEAN.replace(",", "\t").encode("utf-16"),
        CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
        CLEAN.replace("image,x0", " Image , X0").replace("/", "\\"),
        'Image list, 5" prints\n\n,,,\n' + CLEAN.replace("\n", "\n,,,,,\n\n"),
        "sep=;\n" + CLEAN.replace(",", ";"),
        "\n".join(",".join(line.split(",")[::-1]) for line in CLEAN.split("\n")),
        CLEAN.replace("image,x0,y0,x1,y1,label", "filename,xmin,ymin,xmax,ymax,class"),
        CLEAN.replace("x0,y0,x1,y1", "x1,y1,x2,y2").replace("\ndog", "\n./dog"),
    ],
)
def test_a_list_reads_the_same_however_it_was_saved(tmp_path, content):
    assert boxes(read_prompts(put(tmp_path / "list.csv", content))) == EXPECTED


@pytest.mark.parametrize("content", ["a.jpg,1,2,4,6", "image,x,y,w,h\na.jpg,1,2,3,4"])
def test_a_list_may_lack_a_header_or_give_sizes(tmp_path, content):
    assert boxes(read_prompts(put(tmp_path / "list.csv", content))) == {"a.jpg": [((1, 2, 4, 6), "object")]}


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("b.jpg;1;2;x;4", "line 3: the x1 'x' is not a number"),
        ("b.jpg;1;2;1.234;4", "could be 1.234 or 1234"),
        ("b.jpg;1;2;3", "the y1 is missing"),
        ("b.jpg;1;2;3;4;5", "has 6 cells"),
        ("b.jpg;9;2;3;4", "is empty"),
        ("b.jpg;1;2;inf;4", "not a number of pixels"),
        ("b.jpg;0,1;0,1;0,5;0,5", "fractions"),
        (";1;2;3;4", "names no image"),
    ],
)
def test_a_bad_row_is_its_own_images_problem(tmp_path, row, message):
    good, bad = read_prompts(put(tmp_path / "list.csv", f"image;x0;y0;x1;y1\na.jpg;1;2;3;4\n{row}")).images
    assert good.problem is None
    assert message in bad.problem


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "no column called image"),
        ("image,forground\na.jpg,b.png", "Call it foreground"),
        ("image,x0,y0,x1\n", "needs all of"),
        ("image,x0,y0,x1,y1,X0\n", "two columns called x0"),
    ],
)
def test_a_list_that_cannot_be_read_says_why(tmp_path, content, message):
    with pytest.raises(InputError, match=message):
        read_prompts(put(tmp_path / "list.csv", content))


def test_coco_keeps_its_numbers_and_finds_its_images(tmp_path):
    put(tmp_path / "val2017" / "a.jpg")
    listed = read_prompts(put(tmp_path / "annotations" / "instances_val2017.json", json.dumps(COCO)))
    assert listed.folder == tmp_path / "val2017"
    assert boxes(listed) == {"a.jpg": [((10, 5, 40, 25), "dog")], "b.jpg": []}
    assert [(image.id, image.size) for image in listed.images] == [(9, (100, 50)), (4, None)]
    assert list(listed.classes.items()) == [(3, "car"), (18, "dog")]


@pytest.mark.parametrize("name", BESIDE)
@pytest.mark.parametrize("place", ["images/train", "labels/train", "Annotations/train"])
def test_each_format_gives_the_same_pixels(tmp_path, name, place):
    put(tmp_path / place / name, BESIDE[name])
    put(tmp_path / "data.yaml", "names:\n  0: no\n  1: dog\n")
    listed = find_prompts([tmp_path / "images/train/a.jpg", tmp_path / "images/train/b.jpg"], tmp_path)
    [prompt] = listed.images[0].prompts
    assert (prompt.pixel_box(100, 50), prompt.label) == ((10, 5, 40, 25), "dog")
    assert listed.images[1].prompts is None
    assert listed.classes == ({0: "no", 1: "dog"} if name == "a.txt" else {1: "dog"})


@pytest.mark.parametrize("written", [9.0, "9"])
def test_coco_ids_carry_over_however_they_are_written(tmp_path, written):
    content = {**COCO, "images": [{"id": written, "file_name": "a.jpg"}]}
    put(tmp_path / "boxes.json", json.dumps(content))
    [image] = read_prompts(tmp_path / "boxes.json").images
    assert (image.id, image.prompts[0].box) == (9, (10, 5, 40, 25))


@pytest.mark.parametrize(("stored", "listed"), [*permutations(["caf\u00e9.jpg", "cafe\u0301.jpg"])])
def test_a_name_is_found_however_its_accents_are_stored(tmp_path, stored, listed):
    put(tmp_path / stored)
    put(tmp_path / "list.csv", f"image,x0,y0,x1,y1\n{listed},1,2,3,4")
    assert read_prompts(tmp_path / "list.csv").images[0].path.samefile(tmp_path / stored)


def test_a_yolo_class_with_an_empty_name_keeps_its_number(tmp_path):
    put(tmp_path / "a.txt", BESIDE["a.txt"])
    put(tmp_path / "data.yaml", "names:\n  0: cat\n  1:\n")
    assert find_prompts([tmp_path / "a.jpg"], tmp_path).images[0].prompts[0].label == "1"


def test_yolo_classes_without_names_keep_their_numbers(tmp_path):
    put(tmp_path / "a.txt", "2 0.1 0.1 0.4 0.1 0.4 0.5\n")
    listed = find_prompts([tmp_path / "a.jpg"], tmp_path)
    assert listed.classes == {0: "0", 1: "1", 2: "2"}
    assert listed.images[0].prompts[0].pixel_box(100, 50) == (10, 5, 40, 25)


@pytest.mark.parametrize(
    ("name", "content"), [("l.csv", CLEAN), ("c.json", json.dumps(COCO)), *BESIDE.items()]
)
def test_a_damaged_file_gives_a_message_or_sound_boxes(tmp_path, name, content):
    chance = random.Random(name)
    scraps = ["", '"', "\0", "-", "1e999", "NaN", "null", "[]", "{}", ",", "\n", "<", "9" * 400, "\\", "é"]
    for _ in range(400):
        start = chance.randrange(len(content))
        path = put(
            tmp_path / name, content[:start] + chance.choice(scraps) + content[start + chance.randrange(5) :]
        )
        images = []
        with suppress(InputError):
            images += find_prompts([tmp_path / "a.jpg"], tmp_path).images
            images += read_prompts(path).images
        for prompt in (prompt for image in images for prompt in image.prompts or () if prompt.box):
            x0, y0, x1, y1 = prompt.pixel_box(100, 50)
            assert x0 <= x1
            assert y0 <= y1


def test_the_column_numbers_of_pandas_are_no_click(tmp_path):
    (tmp_path / "a.csv").write_text("0,1\n20,30\n40,50\n")
    with pytest.raises(InputError, match="line 1 could be a point, or the numbers that pandas gives"):
        read_points(tmp_path / "a.csv")


@pytest.mark.parametrize("heading", ["category_name", "Label Name", "class_id", "category_id"])
def test_classes_are_found_under_the_headings_of_other_tools(tmp_path, heading):
    (tmp_path / "a.csv").write_text(f"image,x0,y0,x1,y1,{heading}\na.png,1,2,30,40,7\n")
    assert read_prompts(tmp_path / "a.csv").images[0].prompts[0].label == "7"


def test_a_coco_box_in_fractions_is_not_cut_as_one_pixel(tmp_path):
    box = {"id": 1, "image_id": 1, "bbox": [0.1, 0.2, 0.3, 0.4]}
    content = {"images": [{"id": 1, "file_name": "a.png"}], "annotations": [box], "categories": []}
    (tmp_path / "a.json").write_text(json.dumps(content))
    assert "looks like fractions" in read_prompts(tmp_path / "a.json").images[0].problem

"""Annotations added to a data set leave its numbers alone, and always fit the image file that they name."""

import json
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import PIL.Image
import pytest

from gpucore import InputError
from gpucore.io import read_class_names, read_prompts
from kerf.cli import main
from kerf.document import Document, Metadata, ObjectEntry, Snapshot, save_project
from kerf.pipeline import add_yolo_classes
from tests.batch.scenes import disc, draw
from tests.systems import symlink

LEFT, RIGHT = disc(15, 16, 9), disc(45, 16, 6)


@pytest.fixture(autouse=True)
def in_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def kerf(line):
    return main([*line.split(), "--backend", "cpu"])


def project(stem, *names):
    """The left disc has the first name, and the right disc the second, if there is one."""
    draw(f"{stem}.png", LEFT, RIGHT)
    objects = tuple(ObjectEntry.numbered(number, name) for number, name in enumerate(names, 1))
    labels = np.uint8(LEFT + 2 * RIGHT * (len(names) > 1))
    saved = Snapshot(Metadata(objects=objects), np.int16(disc(15, 16, 2)), labels)
    save_project(Path(f"{stem}.kerf"), Document.of_image(Path(f"{stem}.png")).source, saved)


def by_command(folder, stem, kind):
    name = {"coco": "annotations.json", "yolo": f"{stem}.txt", "labelme": f"{stem}.json"}[kind]
    return kerf(f"segment {folder}/{stem}.kerf --as {kind} -o out/{name}")


def by_batch(folder, stem, kind):
    return kerf(f"batch {folder} --as {kind} -o out --workers 1")


def yolo_numbers(path):
    return [int(line.split()[0]) for line in Path(path).read_text().splitlines()]


def coco():
    return json.loads(Path("out/annotations.json").read_text())


both_ways = pytest.mark.parametrize("export", [by_command, by_batch])


@both_ways
def test_a_new_yolo_class_comes_after_yesterdays(export):
    project("monday/a", "dog")
    project("tuesday/b", "dog", "cat")
    assert export("monday", "a", "yolo") == export("tuesday", "b", "yolo") == 0
    assert Path("out/classes.txt").read_text() == "dog\ncat\n"
    assert (yolo_numbers("out/a.txt"), yolo_numbers("out/b.txt")) == ([0], [0, 1])


@both_ways
def test_a_coco_file_keeps_yesterdays_images_and_ids(export):
    project("monday/a", "dog")
    project("tuesday/b", "dog", "cat")
    assert export("monday", "a", "coco") == 0
    before = coco()
    assert export("tuesday", "b", "coco") == 0
    after = coco()
    for key in ("images", "annotations", "categories"):
        assert after[key][0] == before[key][0]
    assert after["categories"] == [{"id": 1, "name": "dog"}, {"id": 2, "name": "cat"}]
    assert [(one["image_id"], one["category_id"]) for one in after["annotations"]] == [(1, 1), (2, 1), (2, 2)]


@both_ways
def test_an_image_exported_again_with_a_new_class_replaces_its_own_objects(export):
    for names in (["zebra"], ["zebra", "ant"]):
        project("in/a", *names)
        assert export("in", "a", "coco") == 0
    assert coco()["categories"] == [{"id": 1, "name": "zebra"}, {"id": 2, "name": "ant"}]
    found = [(one["category_id"], one["area"]) for one in coco()["annotations"]]
    assert found == [(1, LEFT.sum()), (2, RIGHT.sum())]


def test_a_damaged_coco_file_is_kept_and_another_named_file_is_replaced():
    project("in/a", "dog")
    Path("out").mkdir()
    Path("out/annotations.json").write_text('{"images": [{"id": 1, "file_na')
    assert by_command("in", "a", "coco") == 2
    assert Path("out/annotations.json").read_text().endswith("file_na")
    Path("out/annotations.json").write_text("")
    assert by_command("in", "a", "coco") == 0


def test_labels_join_the_numbering_of_the_data_set_that_they_are_put_into():
    project("in/a", "plum", "fig")
    Path("set/labels/train").mkdir(parents=True)
    Path("set/labels/train/old.txt").write_text("1 0.5 0.5 0.2 0.2\n")
    Path("set/data.yaml").write_text("names: [apple, plum]\n")
    assert kerf("segment in/a.kerf --as yolo -o set/labels/train/a.txt") == 0
    assert yolo_numbers("set/labels/train/a.txt") == [1, 2]
    assert Path("set/labels/train/classes.txt").read_text() == "apple\nplum\nfig\n"
    assert Path("set/data.yaml").read_text() == "names: [apple, plum]\n"


def test_a_class_list_in_an_old_code_page_needs_its_encoding_and_then_keeps_its_names(capsys):
    project("in/a", "кот", "слон")
    Path("classes.txt").write_bytes("\n".join(["пёс", "кот"]).encode("cp1251"))
    assert kerf("segment in/a.kerf --as yolo -o a.txt") == 2
    assert "--encoding" in capsys.readouterr().err
    for _ in ("from cp1251", "from the UTF-8 that it has become"):
        assert kerf("segment in/a.kerf --as yolo -o a.txt --encoding cp1251") == 0
        assert Path("classes.txt").read_text("utf-8").split() == ["пёс", "кот", "слон"]
    assert yolo_numbers("a.txt") == [1, 2]


@both_ways
def test_a_linked_class_list_gives_its_numbers_and_its_target_is_left_alone(export):
    project("in/a", "cat")
    Path("out").mkdir()
    Path("shared.names").write_text("dog\n")
    symlink(Path("out/classes.txt"), "../shared.names")
    assert export("in", "a", "yolo") == 0
    assert (Path("shared.names").read_text(), Path("out/classes.txt").read_text()) == ("dog\n", "dog\ncat\n")


def test_classes_added_at_the_same_time_all_get_their_own_line():
    names = [f"class\n{index}" for index in range(24)]
    with ThreadPoolExecutor(8) as pool:
        numbers = [*pool.map(lambda name: add_yolo_classes(Path(), [name])[name], names)]
    lines = Path("classes.txt").read_text().splitlines()
    assert [lines[number] for number in numbers] == [f"class {index}" for index in range(24)]


@both_ways
@pytest.mark.parametrize("kind", ["coco", "yolo", "labelme"])
def test_a_project_whose_image_was_cropped_exports_no_annotations(export, kind, capsys):
    project("in/a", "dog")
    PIL.Image.open("in/a.png").crop((10, 0, 50, 30)).save("in/a.png")
    assert export("in", "a", kind) != 0
    assert "would not fit" in capsys.readouterr().err
    assert not [*Path().glob("out/a.*")]
    assert not Path("out/annotations.json").exists() or coco()["annotations"] == []


@both_ways
def test_annotations_follow_an_image_that_was_renamed_since_the_last_export(export):
    project("in/a", "dog")
    assert export("in", "a", "labelme") == 0
    Path("in/a.png").rename("in/dog.png")
    assert export("in", "a", "labelme") == export("in", "a", "coco") == 0
    assert json.loads(Path("out/a.json").read_text())["imagePath"] == "../in/dog.png"
    assert [image["file_name"] for image in coco()["images"]] == ["dog.png"]


@both_ways
def test_two_images_of_one_name_keep_their_own_entries_in_a_coco_file(export):
    project("monday/a", "dog")
    draw("tuesday/a.png", RIGHT)
    assert export("monday", "a", "coco") == 0
    for _ in ("added", "replaced, though the image has been edited"):
        assert kerf("segment tuesday/a.png --box 35,6,56,27 --as coco -o out/annotations.json") == 0
        assert [image["file_name"] for image in coco()["images"]] == ["a.png", "../tuesday/a.png"]
        assert [one["area"] for one in coco()["annotations"]] == [LEFT.sum(), RIGHT.sum()]
        draw("tuesday/a.png", RIGHT, LEFT)
    Path("monday").rename("moved")
    assert by_command("moved", "a", "coco") == 0
    assert len(coco()["images"]) == 2


def test_a_batch_names_a_yolo_file_after_the_image_and_not_the_project():
    project("in/a", "dog")
    Path("in/a.png").rename("in/dog.png")
    assert by_batch("in", "a", "yolo") == 0
    assert sorted(path.name for path in Path("out").glob("*.txt")) == ["classes.txt", "dog.txt"]
    assert yolo_numbers("out/dog.txt") == [0]


@pytest.mark.parametrize("clash", ["a second project", "another image under the old name"])
def test_a_yolo_file_that_would_describe_the_wrong_work_is_not_written(clash):
    project("in/a", "dog")
    Path("in/a.png").rename("in/dog.png")
    if clash == "a second project":
        Path("in/b.kerf").write_bytes(Path("in/a.kerf").read_bytes())
    else:
        draw("in/a.png", disc(30, 8, 5))
    assert by_batch("in", "a", "yolo") == 1
    assert [path.name for path in Path("out").glob("*.txt")] == ["classes.txt"]


@pytest.mark.parametrize("export", [by_command, by_batch])
@pytest.mark.parametrize("kind", ["coco", "labelme"])
def test_annotations_of_a_project_whose_image_is_gone_come_with_its_copy(export, kind):
    project("in/a", "cat")
    original = Path("in/a.png").read_bytes()
    Path("in/a.png").unlink()
    assert (export("in", "a", kind), export("in", "a", kind)) == (0, 0)
    [image] = read_prompts("out/annotations.json" if kind == "coco" else "out/a.json").images
    assert image.path.read_bytes() == original


@pytest.mark.parametrize("export", [by_command, by_batch])
def test_the_copy_of_an_image_that_is_gone_replaces_no_other(export):
    project("in/a", "cat")
    Path("in/a.png").unlink()
    draw("out/images/a.png", RIGHT)
    other = Path("out/images/a.png").read_bytes()
    assert export("in", "a", "coco") != 0
    assert Path("out/images/a.png").read_bytes() == other


def test_a_project_whose_image_is_gone_is_still_trained_on():
    project("in/a", "cat")
    original = Path("in/a.png").read_bytes()
    Path("in/a.png").unlink()
    assert by_batch("in", "a", "yolo-dataset") == 0
    assert [path.read_bytes() for path in Path("out/yolo-dataset/images").glob("*/*")] == [original]


@pytest.mark.parametrize("export", [by_command, by_batch])
@pytest.mark.parametrize("kind", ["coco", "yolo"])
def test_an_accent_stored_apart_from_its_letter_makes_no_second_class(export, kind):
    project("one/a", "caf\u00e9"), project("two/b", "cafe\u0301", "tea")
    assert (export("one", "a", kind), export("two", "b", kind)) == (0, 0)
    listed = read_class_names("out/classes.txt" if kind == "yolo" else "out/annotations.json")
    assert [*listed.values()] == ["caf\u00e9", "tea"]


def test_a_class_list_may_have_any_case_and_any_spelling_of_its_accents():
    draw("in/a.png", LEFT)
    Path("in/a.txt").write_text("1 0.25 0.5 0.4 0.8")
    Path("in/Classes.TXT").write_text("tea\ncafe\u0301\n", "utf-8")
    Path("out").mkdir()
    Path("out/classes.TXT").write_text("caf\u00e9\nmilk\n", "utf-8")
    assert by_batch("in", "a", "yolo") == 0
    assert read_class_names("out/classes.txt") == {0: "caf\u00e9", 1: "milk", 2: "tea"}
    assert yolo_numbers("out/a.txt") == [0]


@pytest.mark.parametrize("left", [None, "", "zebra\n"], ids=["deleted", "emptied", "cut short"])
def test_a_batch_s_classes_keep_their_numbers_when_their_list_is_lost(left):
    project("one/a", "zebra"), project("one/b", "yak"), project("two/c", "ant", "yak")
    assert by_batch("one", "", "yolo") == 0
    Path("out/classes.txt").unlink() if left is None else Path("out/classes.txt").write_text(left)
    assert by_batch("two", "", "yolo") == 0
    assert Path("out/classes.txt").read_text().split() == ["zebra", "yak", "ant"]
    assert yolo_numbers("out/c.txt") == [2, 1]


def test_label_files_whose_list_is_gone_get_no_new_classes_under_their_numbers(capsys):
    project("in/a", "zebra"), project("in/b", "ant")
    assert by_command("in", "a", "yolo") == 0
    Path("out/classes.txt").unlink()
    assert by_command("in", "b", "yolo") == 2
    assert "Put classes.txt back" in capsys.readouterr().err
    assert (by_command("in", "a", "yolo"), by_command("in", "b", "yolo")) == (0, 0)
    assert yolo_numbers("out/b.txt") == [1]


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("0 .5 .5 .2 .2\r\n", "utf-8-sig"),
        ("0 .5 .5 .2 .2", "utf-16"),
        ("\n0 .5 .5 .2 .2\n", "ascii"),
        ("0.0 .5 .5 .2 .2\r1.0 .5 .5 .2 .2\r", "ascii"),
    ],
)
def test_label_files_keep_their_numbers_however_they_were_saved(text, encoding):
    Path("a.txt").write_bytes(text.encode(encoding))
    with pytest.raises(InputError, match=r"a\.txt numbers its classes"):
        add_yolo_classes(Path(), ["dog"])


def coco_file(name, image, license_name):
    draw(f"in/{image}.png", LEFT)
    entry = {
        "id": 7,
        "file_name": f"{image}.png",
        "width": 64,
        "height": 32,
        "license": 1,
        "date_captured": "2020",
    }
    content = {
        "info": {"description": name},
        "licenses": [{"id": 1, "name": license_name}],
        "images": [entry],
        "categories": [{"id": 3, "name": f"{image} cat", "supercategory": "animal", "keypoints": ["nose"]}],
        "annotations": [{"id": 1, "image_id": 7, "category_id": 3, "bbox": [3, 4, 24, 24]}],
    }
    Path(f"in/{name}.json").write_text(json.dumps(content))
    return content


@pytest.mark.parametrize(
    "line",
    [
        "batch in/{0}.json --workers 1 -o out",
        "segment in/{1}.png --annotations in/{0}.json -o out/annotations.json",
    ],
    ids=["batch", "command"],
)
def test_a_coco_output_keeps_the_further_fields_of_images_and_categories(line):
    first, second = coco_file("first", "a", "CC0"), coco_file("second", "b", "CC BY")
    for names in (("first", "a"), ("second", "b"), ("first", "a")):
        assert kerf(f"{line.format(*names)} --as coco") == 0
    found = json.loads(Path("out/annotations.json").read_text())
    assert found["info"] == first["info"]
    assert found["categories"] == [first["categories"][0], second["categories"][0] | {"id": 4}]
    assert found["images"][0].items() >= first["images"][0].items()
    licenses = {one["id"]: one["name"] for one in found["licenses"]}
    assert [licenses[one["license"]] for one in found["images"]] == ["CC0", "CC BY"]

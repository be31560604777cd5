"""Annotations added to a data set leave its numbers alone, and always fit the image file that they name."""

import json
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import PIL.Image
import pytest

from kerf.cli import main
from kerf.document import Document, Metadata, ObjectEntry, Snapshot, save_project
from kerf.pipeline import add_yolo_classes
from tests.batch.scenes import disc, draw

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
    Path("out/classes.txt").symlink_to("../shared.names")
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

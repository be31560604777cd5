"""The report accounts for every file that could be an image, and for every annotation that is left out."""

import json
from pathlib import Path

import numpy as np
import pytest

import gpucore
from kerf.batch import run_batch
from kerf.document import Metadata, Snapshot, Source, save_project
from kerf.pipeline import write_training_folder
from tests.batch.scenes import BOX, HEADER, disc, draw, pixels, write_list

YOLO_BOX = "0.3125 0.5 0.47 0.75"


def batch(source="in", **options):
    return run_batch(source, "out", backend="cpu", workers=1, **options)


def test_every_file_that_could_be_an_image_has_a_row(caplog):
    for name in ("a.png", "renamed.dat", "unprompted.dat", ".hidden.png", ".git/logo.png"):
        draw(f"in/{name}")
    for name in ("a.CR2", "scan.dcm", "IM0001", "Thumbs.db", "._a.png", ".DS_Store", "list.xlsx"):
        Path("in", name).write_bytes(bytes(200))
    for name in ("README", "drawing.svg", "run.sh"):
        Path("in", name).write_text("text")
    for stem in ("a", "renamed", "scan"):
        Path(f"in/{stem}.txt").write_text(f"0 {YOLO_BOX}")
    skipped = [".hidden.png", "IM0001", "a.CR2", "drawing.svg", "unprompted.dat"]
    assert {row.image: row.status for row in batch().rows} == {
        "a.png": "done",
        "renamed.dat": "done",
        "scan.dcm": "failed",
        **dict.fromkeys(skipped, "skipped"),
    }
    for told in (caplog.text, *(Path(f"out/report.{kind}").read_text("utf-8") for kind in ("csv", "html"))):
        assert all(name in told for name in skipped)
    assert sum(len(batch(shard=(index, 2)).rows) for index in (1, 2)) == 8


def test_a_folder_of_nothing_but_unknown_images_says_so():
    Path("in").mkdir()
    Path("in/a.nef").write_bytes(bytes(200))
    with pytest.raises(gpucore.InputError, match=r"a\.nef: .* Convert it"):
        batch()


def save(stem):
    draw(f"in/{stem}.png")
    source = Source.decode(f"{stem}.png", Path(f"in/{stem}.png").read_bytes())
    snapshot = Snapshot(Metadata(solved=True), np.zeros(disc().shape, np.int16), disc().astype(np.uint8))
    save_project(Path(f"in/{stem}.kerf"), source, snapshot)


def test_images_that_one_project_cannot_all_stand_for_are_listed():
    save("a")
    draw("in/a.jpg")
    assert [(row.image, row.status) for row in batch().rows] == [
        ("a.kerf", "done"),
        ("a.jpg", "skipped"),
        ("a.png", "skipped"),
    ]


def test_a_projects_annotations_are_out_of_date_when_the_image_beside_it_changes():
    save("a")
    assert [batch(kinds="yolo").kept for _ in range(2)] == [0, 1]
    gpucore.io.write_image("in/a.png", gpucore.io.Image(pixels("in/a.png")[:, 8:], "YXC"))
    assert batch(kinds="yolo").kept == 0


def test_an_annotation_that_is_left_out_is_noted_on_every_run(caplog):
    draw("a.png")
    boxes = [{"id": 1, "bbox": [5, 4, 30, 24]}, {"id": 77, "bbox": [0, 0, 0, 0]}]
    data = {
        "images": [{"id": 1, "file_name": "a.png"}],
        "annotations": [{"image_id": 1, **box} for box in boxes],
    }
    Path("boxes.json").write_text(json.dumps(data))
    for runs in (1, 2):
        [row] = batch("boxes.json").rows
        assert (row.area, row.note.count("annotation 77")) == (disc().sum(), 1)
        assert caplog.text.count("annotation 77") == runs


def test_each_yolo_folder_has_its_own_classes_in_the_encoding_that_is_given():
    for day, names in {"monday": "苹果\n李子", "tuesday": "李子\n苹果"}.items():
        draw(f"in/{day}/a.png")
        Path(f"in/{day}/a.txt").write_text(f"0 {YOLO_BOX}")
        Path(f"in/{day}/classes.txt").write_text(names, "gbk")
    with pytest.raises(gpucore.io.EncodingError, match=r"classes\.txt"):
        batch(kinds="yolo")
    assert [batch(kinds="yolo", encoding="gbk").kept for _ in range(2)] == [0, 2]
    assert Path("out/classes.txt").read_text("utf-8") == "苹果\n李子\n"
    assert [Path(f"out/{day}/a.txt").read_text()[0] for day in ("monday", "tuesday")] == ["0", "1"]


def test_a_list_in_an_old_code_page_is_read_in_the_encoding_that_is_given():
    draw(name := "Щелково.png")
    Path("list.csv").write_text(f"{HEADER}\n{name},{BOX}", "cp1251")
    assert batch("list.csv", encoding="cp1251").rows[0].output == name


def test_the_user_says_which_class_of_a_prior_is_the_object():
    draw("a.png")
    chance = np.where(disc(), 0.9, 0.1)
    np.save("softmax.npy", np.stack([chance, 1 - chance]))
    source = write_list("a.png,softmax.npy", header="image,prior")
    assert "--prior-class" in batch(source).failed[0].note
    assert batch(source, prior_kind="probabilities", prior_class=0).rows[0].area == disc().sum()


def test_an_export_among_the_images_is_not_taken_as_more_of_them():
    draw("in/cat.png", disc())
    Path("in/cat.txt").write_text(lines := f"0 {YOLO_BOX}\n")
    write_training_folder(Path("in/export"), [(Path("in/cat.png"), "cat.png", lines.encode())], ["cat"])
    assert [(row.image, row.status) for row in batch().rows] == [("cat.png", "done"), ("export", "skipped")]
    assert run_batch("in/export", "again", backend="cpu", workers=1).made == 1

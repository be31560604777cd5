"""`kerf segment --annotations` agrees with the batch, and flags that would do nothing are refused."""

import json
from pathlib import Path

import pytest

from kerf.cli import main
from tests.batch.scenes import disc, draw
from tests.batch.test_outlines import CROWD, DIAMOND, SQUARE, annotation, data_set


@pytest.fixture(autouse=True)
def _annotated(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    boxed = annotation(8, box=[35, 4, 24, 24])
    data_set(CROWD, annotation(4, DIAMOND), annotation(6, SQUARE), boxed, masks=[disc(), disc(47)])


def kerf(line):
    return main([*line.split(), "--backend", "cpu", "--model", "none"])


@pytest.mark.parametrize("masks", ["keep", "refine", "redo"])
def test_one_image_comes_out_as_in_a_batch(masks):
    assert (
        kerf(f"batch in.json -o batch --as mask --as yolo --as labelme --as coco --masks {masks} --workers 1")
        == 0
    )
    for kind, name in {
        "mask": "a.png",
        "yolo": "a.txt",
        "labelme": "a.json",
        "coco": "annotations.json",
    }.items():
        assert kerf(f"segment a.png --annotations in.json --masks {masks} --as {kind} -o one/{name}") == 0
        assert Path("one", name).read_bytes() == Path("batch", name).read_bytes(), kind


def test_a_yolo_file_keeps_its_outline_and_its_class_number():
    Path("a.txt").write_text("1 0.1 0.2 0.5 0.25 0.3 0.9\n")
    Path("a.json").write_text(json.dumps({"shapes": [], "imagePath": "a.png"}))  # A batch would take this.
    Path("classes.txt").write_text("zebra\nant\n")
    assert kerf("segment a.png --annotations a.txt --as yolo -o out/a.txt") == 0
    assert [Path("out", name).read_text() for name in ("a.txt", "classes.txt")] == [
        Path("a.txt").read_text(),
        "zebra\nant\n",
    ]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("segment b.png --annotations in.json -o m.png", "in.json has no image called b.png"),
        ("segment a.png --annotations in.json --box 1,1,9,9 -o m.png", "cannot go with --box"),
        ("segment a.png --box 1,1,9,9 --masks keep -o m.png", "Name it with --annotations"),
        ("segment a.png --box 1,1,9,9 --crop -o m.png", "--crop is for cut-outs"),
        ("segment a.png --box 1,1,9,9 --tolerance 2 -o m.png", "--tolerance is for polygons"),
        ("batch in.json -o m --padding 0", "--padding is for cut-outs"),
        ("batch in.json -o m --as cutout --edge-width 4 --hard-edges", "cannot go with --hard-edges"),
        ("batch in.json -o m --format jpg", "No mask can be written as jpg"),
        ("batch in.json -o m --as yolo --tolerance -1", "The tolerance is -1"),
    ],
)
def test_a_slip_is_named_and_nothing_is_written(line, message, capsys):
    draw("b.png")
    assert kerf(line) == 2
    assert message in capsys.readouterr().err
    assert not [*Path().glob("m*")]

"""`kerf compare` and `kerf link`, from files to files."""

import json
from pathlib import Path

import numpy as np
import pytest
import tifffile

from gpucore.io import read_image, read_labels, write_labels
from kerf.cli import main


@pytest.fixture
def kerf(tmp_path, monkeypatch, capsys):
    """Runs a command. Gives its JSON, or its complaint about bad input."""
    monkeypatch.chdir(tmp_path)

    def run(words, backend="cpu"):
        status = main([*words.split(), "--json", "--backend", backend])
        printed = capsys.readouterr()
        assert status == (0 if printed.out else 2)
        return json.loads(printed.out) if printed.out else printed.err

    return run


def strip(digits):
    return np.array([[int(digit) for digit in digits]] * 2)


def test_compare_scores_objects_and_boundaries(kerf, backend):
    write_labels("found.png", strip("999004400077"))
    write_labels("truth.tif", strip("111102203330") * 300)
    scores = kerf("compare found.png truth.tif --tolerance 0 -o objects.csv", backend)
    assert (scores["matched"], scores["missed"], scores["extra"], scores["backend"]) == (2, 1, 1, backend)
    assert scores["panoptic_quality"] == pytest.approx(1.75 / 3)
    # Labels change after the columns 2, 4, 6 and 9; and in the truth after 3, 4, 6, 7 and 10.
    assert (scores["boundary_precision"], scores["boundary_recall"]) == (2 / 4, 2 / 5)
    rows = ["status,label,truth,iou", "missed,,900,", "extra,7,,", "matched,9,300,0.75", "matched,4,600,1.0"]
    lines = [line.split(",") for line in Path("objects.csv").read_text("utf-8-sig").splitlines()]
    assert [",".join(cells[:4]) for cells in lines] == rows
    assert [cells[5] for cells in lines] == ["hausdorff", "", "", "1.0", "0.0"]
    assert kerf("compare found.png truth.tif --min-iou 0.25")["f1"] == 1


def test_link_writes_labels_and_a_table_from_a_folder_in_counting_order(kerf, backend):
    for number, digits in {"": "5500", 9: "0000", 10: "0207"}.items():
        write_labels(f"frames/t{number}.png", strip(digits))
    Path("frames/notes.txt").write_text("not a frame")
    found = kerf("link frames --max-gap 1 -o linked.tif", backend)
    assert found.items() >= {"track_count": 2, "frame_count": 3, "births": 1, "deaths": 0}.items()
    np.testing.assert_array_equal(
        read_labels("linked.tif").pixels, [strip("1100"), strip("0000"), strip("0102")]
    )
    assert Path("linked.csv").read_text("utf-8-sig").splitlines() == [
        "track,frame,label,pixels,x,y,iou,born,dies",
        "1,0,5,4,0.5,0.5,,0,0",
        "1,2,2,2,1.0,0.5,0.5,0,0",
        "2,2,7,2,3.0,0.5,,1,0",
    ]


@pytest.mark.parametrize("earlier_run", [False, True])
@pytest.mark.parametrize(
    "text",
    [
        b"cell,area\n1,20\n",
        b"",
        b"\xb5m\n",
        b"track,frame,label,pixels,x,y,iou,born,dies\n7,0,7,99,0,0,,0,0\n",
        b"track,frame,label,pixels,x,y,iou,born,dies,notes\n1,0,1,2,0,0,,0,0,odd\n1,1,1,2,0,0,1,0,0,\n",
    ],
    ids=["measurements", "empty", "old code page", "another stack's tracks", "annotated tracks"],
)
def test_link_does_not_replace_a_table_that_nobody_named(kerf, text, earlier_run):
    write_labels("a.png", strip("10"))
    if earlier_run:
        kerf("link a.png a.png -o cells.tif")
    Path("cells.csv").write_bytes(text)
    before = {path: path.read_bytes() for path in Path().iterdir()}
    assert "--table cells.csv" in kerf("link a.png a.png a.png -o cells.tif")
    assert {path: path.read_bytes() for path in Path().iterdir()} == before
    assert kerf("link a.png a.png -o cells.tif --table cells.csv")["table"] == "cells.csv"


@pytest.mark.parametrize("stack", ["cells.tif", "cells.nii.gz", "cells.npy"])
def test_linking_again_replaces_the_stack_and_its_own_table(kerf, stack):
    write_labels("a.png", strip("1020000"))
    kerf(f"link a.png a.png -o {stack}")
    kerf(f"link a.png a.png a.png -o {stack}")
    assert len(Path("cells.csv").read_bytes().splitlines()) == 1 + 2 * 3


def test_link_does_not_take_pictures_beside_their_masks_for_frames(kerf):
    for name in ("t1.tif", "t1_masks.png", "t2.tif", "t2_masks.png"):
        write_labels(f"mixed/{name}", strip("10"))
    assert "two series, t*.tif and t*_masks.png" in kerf("link mixed")
    for name in ("before1.png", "before2.png", "later3.png", "later4.png", "z.png"):
        write_labels(f"one/{name}", strip("10"))
    assert kerf("link one")["frame_count"] == 5


def test_compare_scores_one_time_point_of_a_series(kerf):
    for name, second in (("found.tif", "1100"), ("truth.tif", "0011")):
        series = np.uint8([[strip("1100")] * 2, [strip(second)] * 2])
        tifffile.imwrite(name, series, imagej=True, metadata={"axes": "TZYX"})
    assert "--time" in kerf("compare found.tif truth.tif")
    assert [kerf(f"compare found.tif truth.tif --time {time}")["matched"] for time in (0, 1)] == [1, 0]


def test_link_takes_a_stack_or_its_frames(kerf):
    frames = [strip("30400"), strip("00099"), strip("00000")]
    write_labels("stack.tif", frames)
    for index, frame in enumerate(frames):
        write_labels(f"{index}.png", frame)
    assert kerf("link stack.tif --max-distance 2 --table a.csv")["deaths"] == 2
    assert kerf("link 0.png 1.png 2.png --max-distance 2 --table b.csv")["track_count"] == 2
    assert Path("a.csv").read_text() == Path("b.csv").read_text()


@pytest.mark.parametrize(
    ("axes", "files", "expected"),
    [
        ("ZYX", "a.tif", ("ZYX", (2, 0.25, 0.25))),
        ("TYX", "a.tif", ("TYX", (0.25, 0.25))),
        ("YX", "a.tif a.tif", ("TYX", (0.25, 0.25))),
        ("ZYX", "a.tif a.tif", ("TZYX", (2, 0.25, 0.25))),
    ],
)
def test_link_keeps_the_axes_and_the_size_of_a_pixel(kerf, axes, files, expected):
    metadata = {"axes": axes, "spacing": 2, "unit": "um"}
    labels = np.ones((2, 5, 6)[-len(axes) :], np.uint8)
    tifffile.imwrite("a.tif", labels, imagej=True, resolution=(4, 4), metadata=metadata)
    kerf(f"link {files} -o linked.tif")
    linked = read_image("linked.tif")
    assert (linked.axes, linked.spacing, linked.unit) == (*expected, "µm")


def test_a_masks_parts_are_objects_only_when_asked(kerf):
    write_labels("mask.png", strip("11011") > 0)
    write_labels("truth.png", strip("33044"))
    assert kerf("compare mask.png truth.png")["matched"] == 1
    assert kerf("compare mask.png truth.png --split")["matched"] == 2
    assert kerf("link mask.png mask.png --split")["track_count"] == 2


def test_empty_images_give_empty_tables(kerf):
    write_labels("empty.png", strip("00"))
    assert kerf("link empty.png empty.png --table a.csv")["track_count"] == 0
    assert kerf("compare empty.png empty.png -o b.csv")["f1"] == 1
    assert (
        len(Path("a.csv").read_text("utf-8-sig").splitlines())
        == len(Path("b.csv").read_text().splitlines())
        == 1
    )


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("compare a.png wide.png", "wide.png is 4x2, and the image is 2x2"),
        ("compare a.png gone.png", "no such file"),
        ("compare a.png a.png --min-iou 50", "from 0 to 1"),
        ("compare a.png wide.png -o wide.png", "would overwrite"),
        ("link a.png wide.png", "wide.png is 4x2, and the image is 2x2"),
        ("link a.png", "a single frame"),
        ("link a.png a.png -o out.png", "will hold a stack"),
        ("link a.png a.png -o out.tif --table out.tif", "two outputs"),
        ("link --table a.png wide.png wide.png", "Name a .csv file"),
        ("compare a.png a.png -o scores.xlsx", "Name a .csv file"),
        ("link nothing", "holds no label images"),
    ],
)
def test_bad_input_is_explained(kerf, words, message):
    write_labels("a.png", strip("10"))
    write_labels("wide.png", strip("1000"))
    Path("nothing").mkdir()
    assert message in kerf(words)

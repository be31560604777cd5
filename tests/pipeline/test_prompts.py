"""Flags and the rows of a list mean the same."""

import csv
from pathlib import Path

import numpy as np
import PIL.Image
import pytest

from kerf.cli import main
from tests.batch.scenes import HEADER, disc, draw, pixels, write_list

LEFT, RIGHT = disc(15, 16, 9), disc(45, 16, 9)
BOXES = "3,4,28,29", "33,4,58,29"


@pytest.fixture(autouse=True)
def picture(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    draw("a.png", LEFT, RIGHT)


def kerf(line):
    return main([*line.split(), "--backend", "cpu"])


def rows(path):
    return [*csv.DictReader(Path(path).read_text("utf-8-sig").splitlines())]


@pytest.mark.parametrize("role", ["foreground", "prior"])
def test_one_plain_mask_is_shared_out_by_the_boxes(role):
    radius = 2 if role == "foreground" else 8
    PIL.Image.fromarray(disc(15, 16, radius) | disc(45, 16, radius)).save("both.png")
    write_list(*(f"a.png,{box},both.png" for box in BOXES), header=f"{HEADER},{role}")
    assert kerf("batch list.csv -o out --workers 1") == 0
    assert kerf(f"segment a.png --box {BOXES[0]} --box {BOXES[1]} --{role} both.png -o one.png") == 0
    for name in ("out/a.png", "one.png"):
        np.testing.assert_array_equal(pixels(name), LEFT + 2 * RIGHT)


def test_a_row_outside_the_image_costs_only_its_object_and_a_typed_box_is_refused():
    write_list("a.png,900,4,950,29", f"a.png,{BOXES[1]}")
    assert kerf("batch list.csv -o out --as labels --workers 1") == 0
    np.testing.assert_array_equal(pixels("out/a_labels.png"), 2 * RIGHT)
    assert "line 2: the box 900,4,950,29 lies outside" in rows("out/report.csv")[0]["note"]
    assert kerf(f"segment a.png --box 900,4,950,29 --box {BOXES[1]} -o one.png") == 2


@pytest.mark.parametrize(
    ("prior", "flags"),
    [
        (np.float32([LEFT, ~LEFT]) * 0.8 + 0.1, "--prior-class 0"),
        (np.float32(100 * LEFT - 20), "--prior-kind logits"),
    ],
)
def test_what_the_user_says_of_a_prior_reaches_its_reader(prior, flags):
    np.save("prior.npy", prior)
    write_list("a.png,prior.npy", header="image,prior")
    assert kerf(f"batch list.csv -o out --workers 1 {flags}") == 0
    assert kerf(f"segment a.png --prior prior.npy -o one.png {flags}") == 0
    for name in ("out/a.png", "one.png"):
        np.testing.assert_array_equal(pixels(name), 255 * LEFT)


def test_pixels_under_an_object_stroke_are_opaque_in_a_cutout():
    stroke = np.zeros(LEFT.shape, bool)
    stroke[15:17, 15:29] = True  # It runs on into the background's colour.
    PIL.Image.fromarray(stroke).save("stroke.png")
    write_list(f"a.png,{BOXES[0]},stroke.png", header=f"{HEADER},foreground")
    assert kerf("batch list.csv -o out --as cutout --workers 1") == 0
    assert kerf(f"segment a.png --box {BOXES[0]} --foreground stroke.png --as cutout -o one.png") == 0
    for name in ("out/a_cutout.png", "one.png"):
        assert (pixels(name)[stroke, 3] == 255).all()


def test_a_tables_means_leave_out_transparent_pixels():
    hole = disc(15, 16, 3)
    picture = np.dstack([pixels("a.png"), np.uint8(255 * ~hole)])
    picture[hole, 0] = 200
    PIL.Image.fromarray(picture).save("holed.png")
    np.save("prior.npy", LEFT)
    assert kerf("segment holed.png --foreground prior.npy -o one.png --table table.csv") == 0
    [row] = rows("table.csv")
    assert (int(row["pixels"]), float(row["mean_0"])) == (LEFT.sum(), 230)

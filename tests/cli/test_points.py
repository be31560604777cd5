"""Clicks, from flags, tables, lists and LabelMe, on two discs whose masks are known."""

import json
from pathlib import Path

import numpy as np
import pytest

from kerf.cli import main
from tests.batch.scenes import disc, draw, pixels, write_list

LEFT, RIGHT = disc(15, 16, 9), disc(45, 16, 6)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    draw("in/a.png", LEFT, RIGHT)
    np.save("left.npy", LEFT)
    np.save("dot.npy", disc(15, 16, 2))


def segment(flags, image="in/a.png"):
    return main(f"segment {image} {flags} --as labels -o out.npy --backend cpu".split())


def batch(source):
    return main(f"batch {source} -o out --as labels --workers 1 --backend cpu".split())


@pytest.mark.parametrize(
    ("flags", "left", "right"),
    [
        ("--point 15,16", 1, 0),
        ("--point 45.5,16.5 --point 15,16", 2, 1),
        ("--point 15,16 --box 36,7,55,26", 2, 1),
        ("--box 3,4,28,29 --box 36,7,55,26 --point 45,16 --point 15,16", 1, 2),
        ("--point 45,16 --foreground dot.npy", 1, 2),
        ("--point 15,16 --foreground dot.npy", 1, 0),
        ("--point 45,16 --point 15,16 --prior left.npy", 1, 2),
        ("--point 45,16 --background dot.npy", 0, 1),
    ],
)
def test_a_click_is_a_new_object_unless_it_is_on_one_that_is_marked(flags, left, right):
    assert segment(flags) == 0
    np.testing.assert_array_equal(np.load("out.npy"), left * LEFT + right * RIGHT)


@pytest.mark.parametrize(
    "text",
    [
        "x,y\n15,16\n45,16\n",
        "15,16\n45,16",
        "15 16\r\n45 16\r\n",
        "\ufeffMy cells\r\nY;X\r\n16,25;15,5\r\n\r\n16;45\r\n",
        " ,Area,Mean,X,Y\n1,0,98,15.000,16.000\n2,0,99,45.000,16.000\n",
        "index,axis-0,axis-1\n0.0,16.2,15.1\n1.0,16.0,45.7\n",
    ],
)
def test_a_table_of_points_gives_an_object_a_row(text):
    Path("points.csv").write_bytes(text.encode())
    assert segment("--points points.csv") == 0
    np.testing.assert_array_equal(np.load("out.npy"), LEFT + 2 * RIGHT)


def test_a_click_in_a_volume_has_a_z(capsys):
    z, y, x = np.indices((12, 20, 30))
    ball = (z - 4) ** 2 + (y - 10) ** 2 + (x - 20) ** 2 < 14
    np.save("ball.npy", np.uint8(ball) * 200)
    assert segment("--axes ZYX --point 20,10", "ball.npy") == 2
    assert "X,Y,Z" in capsys.readouterr().err
    assert segment("--axes ZYX --point 20,10,4", "ball.npy") == 0
    assert np.count_nonzero(np.load("out.npy") != ball) < 0.1 * ball.sum()


@pytest.mark.parametrize(
    ("flags", "table", "message"),
    [
        ("--point 64,3", "", "64,3 lies outside the image (64x32)"),
        ("--point 5,nan", "", "outside"),
        ("--point 5,5,2", "", "flat picture"),
        ("--point 5", "", "not two numbers"),
        ("--point 0.3,0.5", "", "fractions"),
        ("--point 15,16 --background dot.npy", "", "on a background stroke"),
        ("--points p.csv", "x,y\n", "no points"),
        ("--points p.csv", "x,y\n1,2\n99,2\n", "p.csv, line 3: the point 99,2"),
        ("--points p.csv", "x,y\n1,2\n3,\n", "line 3: the y is missing"),
        ("--points p.csv", "a,b\n1,2\n", "no columns called x and y"),
        ("--points p.csv", "1,2,30,20\n", "no columns called x and y"),
        ("--points p.csv", "image,x,y\na.png,1,2\nb.png,1,2\n", "kerf batch"),
        ("--points p.csv", "name,x,y\na,1,2\nb,3,4\nTotal,4,6\n", "line 4 is a summary"),
        ("--points p.csv", "x,y,unit\n1,2,mm\n", "in mm"),
    ],
)
def test_a_bad_click_is_refused(flags, table, message, capsys):
    Path("p.csv").write_text(table)
    assert segment(flags) == 2
    assert message in capsys.readouterr().err
    assert not Path("out.npy").exists()


def test_a_list_mixes_clicks_and_boxes_and_ignores_a_centroid_beside_a_box():
    rows = "in/a.png,,,,,15,16", "in/a.png,36,7,55,26,2,2", "in/a.png,,,,,99,1"
    assert batch(write_list(*rows, header="image,x0,y0,x1,y1,x,y")) == 0
    np.testing.assert_array_equal(pixels("out/in/a_labels.png"), LEFT + 2 * RIGHT)
    assert "line 4: the point 99,1 lies outside" in Path("out/report.csv").read_text("utf-8")


def test_a_labelme_point_is_a_click_unless_it_is_a_keypoint_in_a_box():
    shapes = [
        {"label": "cat", "shape_type": "rectangle", "points": [[3, 4], [28, 29]]},
        {"label": "nose", "shape_type": "point", "points": [[15, 16]]},
        {"label": "ball", "shape_type": "point", "points": [[45.2, 16.8]]},
    ]
    Path("in/a.json").write_text(json.dumps({"shapes": shapes, "imagePath": "a.png"}))
    assert batch("in") == 0
    np.testing.assert_array_equal(pixels("out/a_labels.png"), LEFT + 2 * RIGHT)
    assert "keypoint" in Path("out/report.csv").read_text("utf-8")

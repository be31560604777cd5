"""Whatever a list names, no input is overwritten, no output is shared, and nothing is written elsewhere."""

from pathlib import Path

import numpy as np
import pytest

from gpucore import InputError
from kerf.batch import run_batch
from kerf.batch.plan._names import output_stems
from tests.batch.scenes import BOX, HEADER, contents, disc, draw, pixels, write_list
from tests.systems import symlink


def batch(source, output="out", **options):
    return run_batch(source, output, backend="cpu", workers=1, **options)


def test_images_with_like_names_get_outputs_of_their_own():
    names = ["a.jpg", "a.png", "a.jpg.bmp", "A.tif", "b.jpg", "b.png/c.png", "../a.png"]
    for index, name in enumerate(names):
        draw(name, disc(radius=4 + index))
    rows = batch(write_list(*(f"{name},{BOX}" for name in names))).rows
    assert len({row.output.casefold() for row in rows}) == len(names)
    assert rows[3].output == "A.tif.png"
    for index, row in enumerate(rows):
        np.testing.assert_array_equal(pixels(Path("out", row.output)), 255 * disc(radius=4 + index))


def test_an_output_cannot_take_the_name_of_another_kind_or_of_a_summary():
    stems = output_stems(
        ["a.jpg", "a_cutout.jpg", "classes.jpg"], [".png", "_cutout.png", ".txt"], ["classes.txt"]
    )
    assert stems == ["a.jpg", "a_cutout.jpg", "classes.jpg"]


def test_names_that_lead_elsewhere_are_written_inside(tmp_path):
    draw("../up/a.png")
    draw(tmp_path / "far/b.png")
    write_list(f"../up/a.png,{BOX}", f"{tmp_path}/far/b.png,{BOX}", f"../../../../gone.png/..,{BOX}")
    before = contents(tmp_path)
    assert batch("list.csv").made == 2
    assert {name: data for name, data in contents(tmp_path).items() if "work/out/" not in name} == before


def test_links_in_the_output_folder_are_not_followed(tmp_path):
    draw("a.png")
    draw("sub/b.png")
    Path("out").mkdir()
    Path("../other").mkdir()
    Path("../other/precious").write_text("kept")
    symlink(Path("out/a.png"), tmp_path / "other/precious")
    symlink(Path("out/sub"), tmp_path / "other")
    result = batch(write_list(f"a.png,{BOX}", f"sub/b.png,{BOX}"))
    assert contents("../other") == {"precious": b"kept"}
    assert [row.status for row in result.rows] == ["done", "failed"]


def test_no_image_or_stroke_file_is_overwritten():
    for name in ("a.png", "b.jpg", "b.png", "c.jpg"):
        draw(name)
    write_list(
        f"a.png,{BOX},", f"b.jpg,{BOX},", f"c.jpg,{BOX},", "d.jpg,bad,,,,b.png", header=HEADER + ",background"
    )
    before = contents(".")
    rows = batch("list.csv", ".").rows
    assert ["is an input" in row.note for row in rows] == [True, True, False, False]
    assert before.items() < contents(".").items()


def test_the_list_and_a_folder_of_inputs_are_not_overwritten():
    draw("in/a.png")
    with pytest.raises(InputError, match="is an input"):
        batch(write_list(f"in/a.png,{BOX}", name="report.csv"), ".")
    with pytest.raises(InputError, match="holds input images"):
        batch(".", "in", superpixels=4)

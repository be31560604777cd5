"""What a file leaves open is asked for by its flag, in `kerf segment` and `kerf batch` alike."""

from pathlib import Path

import numpy as np
import PIL.Image
import pytest

from kerf.cli import main

ROWS, COLUMNS = np.mgrid[:36, :48]
RADIUS = np.hypot(ROWS - 16, COLUMNS - 20)
DISC = RADIUS < 10


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    PIL.Image.fromarray(np.uint8(np.where(DISC[..., None], (200, 60, 40), (30, 90, 160)))).save("disc.png")


def kerf(line):
    return main([*line.split(), "--backend", "cpu"])


@pytest.mark.parametrize(
    "line", ["segment disc.png --prior prior.npy -o out/disc.png", "batch list.csv -o out"]
)
@pytest.mark.parametrize(
    ("prior", "flag", "value"),
    [
        (np.clip(8 * (10 - RADIUS), -20, 80), "--prior-kind", "logits"),
        (np.stack([0.1 + 0.8 * DISC, 0.9 - 0.8 * DISC]), "--prior-class", "0"),
    ],
    ids=["logits", "object first"],
)
def test_an_ambiguous_prior_is_refused_until_its_flag_is_given(capsys, line, prior, flag, value):
    np.save("prior.npy", prior.astype(np.float32))
    Path("list.csv").write_text("image,prior\ndisc.png,prior.npy\n")
    assert kerf(line) != 0
    assert flag in capsys.readouterr().err
    assert not Path("out/disc.png").exists()
    assert kerf(f"{line} {flag} {value}") == 0
    with PIL.Image.open("out/disc.png") as mask:
        np.testing.assert_array_equal(np.array(mask) > 0, DISC)


@pytest.mark.parametrize(
    ("line", "file", "text"),
    [
        ("batch list.csv -o out", "list.csv", "image,x0,y0,x1,y1,label\ndisc.png,7,3,34,30,café\n"),
        ("segment disc.png --box 7,3,34,30 -o out/disc.txt", "out/classes.txt", "café\n"),
    ],
)
def test_an_old_code_page_is_refused_until_it_is_named(capsys, line, file, text):
    Path("out").mkdir()
    Path(file).write_bytes(text.encode("cp1252"))
    assert kerf(f"{line} --as yolo") == 2
    assert "--encoding" in capsys.readouterr().err
    assert kerf(f"{line} --as yolo --encoding cp1252") == 0
    assert Path("out/classes.txt").read_text("utf-8").splitlines()[0] == "café"

"""What a file leaves open is asked for by its flag, in `kerf segment` and `kerf batch` alike."""

import json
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


@pytest.mark.parametrize(
    "line",
    [
        "segment disc.png --prior truth/a.png -o out.png",
        "segment disc.png --foreground truth/a.png -o out.png",
        "batch list.csv -o out --workers 1",
        "compare found/a.png truth/a.png",
        "compare found truth --classes none",
        "measure truth/a.png",
        "measure truth/a.png disc.png",
        "link truth/a.png truth/a.png",
        "color truth/a.png",
        "tour truth/a.png",
    ],
)
def test_every_command_that_reads_labels_asks_for_a_background_in_doubt(line, capsys):
    Path("list.csv").write_text("image,prior\ndisc.png,truth/a.png\n")
    for folder, labels in (("found", DISC), ("truth", 2 - DISC)):
        Path(folder).mkdir()
        PIL.Image.fromarray(np.uint8(labels)).save(f"{folder}/a.png")
    assert kerf(line) != 0
    assert "--background-value" in capsys.readouterr().err
    assert kerf(f"{line} --background-value 2 --json") == 0
    report = json.loads(capsys.readouterr().out)
    assert (report.get("f1", 1), len(report.get("route", [1]))) == (1, 1)
    if line.startswith("measure"):
        assert report["count"] == 1
    for mask in Path().glob("out*/disc.png"), Path().glob("out.png"):
        assert all(np.array_equal(np.asarray(PIL.Image.open(path)) > 0, DISC) for path in mask)

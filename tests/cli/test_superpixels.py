import json

import numpy as np
import pytest
import tifffile

import gpucore
from gpucore.io import read_labels, write_image
from kerf.cli import main


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Runs the command beside halves.png: 4 by 2, dark on the left, with alpha."""
    monkeypatch.chdir(tmp_path)
    grey, alpha = np.uint8([[10, 12, 200, 204]] * 2), np.uint8([[255] * 4, [9] * 4])
    write_image("halves.png", gpucore.io.Image(np.dstack([grey, alpha]), "YXC", has_alpha=True))

    def run(line):
        status = main(["superpixels", *line.split(), "--json", "--backend", "cpu"])
        out, err = capsys.readouterr()
        return json.loads(out) if status == 0 else (status, err)

    return run


def test_it_writes_labels_a_table_and_the_adjacency(run, tmp_path):
    assert run("halves.png --count 2 -o out.png --table t.csv --adjacency a.csv")["count"] == 2
    assert read_labels("out.png").pixels.tolist() == [[0, 0, 1, 1]] * 2
    rows = ["label,pixels,size,x,y,unit,mean_0", "0,4,4.0,0.5,0.5,pixel,11.0", "1,4,4.0,2.5,0.5,pixel,202.0"]
    lines = (tmp_path / "t.csv").read_text("utf-8-sig").split()
    assert [",".join(line.split(",")[:7]) for line in lines] == rows
    assert (tmp_path / "a.csv").read_text("utf-8-sig").split() == ["source,target,weight", "0,1,2"]


def test_mean_colours_keep_the_alpha(run):
    run("halves.png --count 2 --as means -o out.png")
    pixels = gpucore.read_image("out.png").pixels
    assert pixels[..., 0].tolist() == [[11, 11, 202, 202]] * 2
    assert pixels[:, 0, 1].tolist() == [255, 9]


def test_a_stack_gives_supervoxels_and_the_reported_threshold_gives_them_again(run):
    stack = np.random.default_rng(0).integers(0, 4096, (6, 12, 14), np.uint16)
    tifffile.imwrite(
        "stack.tif", stack, imagej=True, resolution=(1, 1), metadata={"axes": "ZYX", "spacing": 3}
    )
    threshold = run("stack.tif --count 20 -o out.tif")["threshold"]
    expected = gpucore.superpixels(stack, 20, spacing=(3, 1, 1), backend="cpu")
    assert np.array_equal(read_labels("out.tif").pixels, expected)
    assert gpucore.read_image("out.tif").spacing == (3, 1, 1)
    assert run(f"stack.tif --threshold {threshold} -o again.tif")["count"] == 20


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("halves.png --count 9 -o out.png", "8 pixels"),
        ("halves.png --count 2 -o halves.png", "overwrite"),
        ("halves.png --count 2 -o out.jpg", "must end in"),
        ("halves.png --count 2 --compactness -1 -o out.png", "compactness"),
        ("halves.png -o out.png", "--count"),
    ],
)
def test_bad_input_is_named_and_nothing_is_written(run, tmp_path, line, cause):
    status, message = run(line)
    assert status == 2
    assert cause in message
    assert [path.name for path in tmp_path.iterdir()] == ["halves.png"]

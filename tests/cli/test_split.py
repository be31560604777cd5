"""Touching objects and a softmax of several classes, in `kerf segment` and `kerf batch`."""

import csv

import numpy as np
import pytest
import tifffile
from scipy.special import softmax

import gpucore
from kerf.cli._main import main
from tests.segmentation.test_instances import assert_same_objects, balls, class_logits

TRUTH = balls((60, 120), [(30, 20), (32, 47), (28, 95)], 15)
CLASSES = np.array([0, 2, 2, 1])[TRUTH]


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    tifffile.imwrite("cells.tif", np.uint8(40 + 70 * CLASSES))
    gpucore.io.write_image("mask.png", np.uint8(255 * (np.roll(TRUTH, 2, 0) > 0)))
    np.save("scores.npy", softmax(class_logits(CLASSES, 3)[:, ::2, ::2], 0))


def kerf(line):
    return main([*line.split(), "--backend", "cpu", "--model", "none"])


def test_the_command_and_the_batch_split_a_mask_alike(tmp_path):
    assert kerf("segment cells.tif --prior mask.png --split -o labels.tif") == 0
    assert_same_objects(tifffile.imread("labels.tif"), TRUTH, 0.95)
    (tmp_path / "list.csv").write_text("image,prior\ncells.tif,mask.png\n")
    assert kerf("batch list.csv --split -o out") == 0
    (mask,) = (tmp_path / "out").glob("cells*")
    np.testing.assert_array_equal(gpucore.io.read_labels(mask).pixels, tifffile.imread("labels.tif"))


def test_a_softmax_gives_its_classes_or_their_named_instances(tmp_path):
    assert kerf("segment cells.tif --prior scores.npy -o classes.tif") == 0
    assert (tifffile.imread("classes.tif") != CLASSES).sum() < 10
    assert kerf("segment cells.tif --prior scores.npy --split -o labels.tif --table t.csv") == 0
    labels = tifffile.imread("labels.tif")
    assert_same_objects(labels, TRUTH, 0.95)
    rows = [*csv.reader((tmp_path / "t.csv").read_text("utf-8-sig").splitlines())]
    assert "class 2" in rows[labels[30, 20]]
    assert "class 1" in rows[labels[28, 95]]


@pytest.mark.parametrize("flags", ["--point 20,30", "--prior mask.png --box 0,0,60,60"])
def test_split_needs_a_prior_and_no_boxes(flags, capsys):
    assert kerf(f"segment cells.tif {flags} --split -o labels.tif") == 2
    assert "--split" in capsys.readouterr().err

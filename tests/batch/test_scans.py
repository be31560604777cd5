"""Outputs that are folders, and what a report may show of a scan."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import gpucore
from kerf.batch import run_batch
from kerf.batch.execution._image import thumbnail
from kerf.pipeline import Result
from tests.batch.scenes import BOX, disc, draw, write_list


def test_a_zarr_output_is_kept_replaced_or_moved_aside_like_a_file():
    pytest.importorskip("zarr")

    def batch():
        return run_batch(write_list(f"a.png,{BOX}"), "out", format="ome.zarr", backend="cpu", workers=1).made

    draw("a.png")
    assert (batch(), batch()) == (1, 0)
    draw("a.png", disc(radius=6))
    assert (batch(), Path("out/.kerf-batch/replaced").exists()) == (1, False)
    Path("out/a.ome.zarr/notes.txt").write_text("mine")
    assert batch() == 1
    assert Path("out/.kerf-batch/replaced/1/a.ome.zarr/notes.txt").read_text() == "mine"
    assert np.array_equal(gpucore.io.read_labels("out/a.ome.zarr").pixels > 0, disc(radius=6))


def test_a_thumbnail_shows_no_pixels_that_may_name_the_patient():
    image = gpucore.io.Image(np.full((32, 64), 200, np.uint8), "YX")
    plain, hidden = (
        thumbnail(Result(one, Path("a.dcm"), disc().view(np.uint8), ["object"])).pixels
        for one in (image, replace(image, patient_details=("pixels",)))
    )
    assert (plain[~disc()].min(), hidden[~disc()].max(), hidden[disc()].any()) == (200, 0, True)

"""Large chunks are decoded once, and not once for each object in them."""

import numpy as np
import pytest

import gpucore
from gpucore.io.images import _chunk_cache
from gpucore.io.images._lazy import arrange_lazily


class Counted:
    def __init__(self, values, chunks):
        self.values, self.chunks, self.reads = values, chunks, 0
        self.shape, self.dtype = values.shape, values.dtype

    def __getitem__(self, area):
        self.reads += 1
        return self.values[area].copy()


@pytest.fixture(autouse=True)
def room_for_two_chunks(monkeypatch):
    monkeypatch.setattr(_chunk_cache, "_LEAST_CHUNK_BYTES", 100 * 100)
    monkeypatch.setattr(_chunk_cache, "_MOST_BYTES", 2 * 100 * 100)


def test_any_part_has_the_stored_values():
    values = np.random.default_rng(0).integers(0, 256, (230, 310), np.uint8)
    pixels, _ = arrange_lazily(Counted(values, (100, 100)), "YX")
    for area in (np.s_[:, :], np.s_[95:205:7, 199:], np.s_[229, ::-130], np.s_[5:5]):
        pixels[area][...] = 0  # Nothing that the caller is given is the cache's.
        np.testing.assert_array_equal(pixels[area], values[area])


def test_a_job_decodes_each_chunk_once():
    values, boxes = np.zeros((100, 400), np.uint8), []
    for y in (10, 40, 70):
        for x in (40, 140, 240, 340):
            values[y : y + 8, x : x + 8] = 200
            boxes.append((x - 2, y - 2, x + 10, y + 10))
    source, labels = Counted(values, (100, 100)), np.zeros(values.shape, np.uint8)
    gpucore.RegionJob(arrange_lazily(source, "YX")[0], boxes).run(labels, backend="cpu")
    np.testing.assert_array_equal(labels > 0, values > 0)
    assert source.reads == 4

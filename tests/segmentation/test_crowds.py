"""What keeps the cost of an object from growing with the number of others."""

import numpy as np
import pytest

from gpucore import segment
from gpucore.pixels import Region
from gpucore.segmentation.expansion._move import ExpansionMove
from gpucore.segmentation.features._pixel_grid import PixelGrid
from gpucore.segmentation.features._region_index import RegionIndex
from gpucore.segmentation.prompts._region_of_interest import bounded_by_neighbours


def scattered(rng, frame, count, largest):
    near = rng.integers(0, frame[3:], (count, 3))
    far = near + np.ceil(largest ** rng.random((count, 3))).astype(int)
    return {k: Region(*ends).clipped(frame) for k, ends in enumerate(np.hstack([near, far]).tolist(), 1)}


@pytest.mark.parametrize("shape", [(700, 900), (90, 200, 300)])
def test_the_index_finds_what_a_look_at_every_region_finds(shape):
    rng, frame = np.random.default_rng(0), Region.of_shape(shape)
    regions = scattered(rng, frame, 1500, 100)
    index = RegionIndex(regions)
    for number, region in scattered(rng, frame, 300, 900).items():
        index.put(number, region)
        index.discard(number + 300)
        regions[number] = region
        del regions[number + 300]
    assert index == regions
    for area in scattered(rng, frame, 40, 400).values():
        expected = [number for number, region in regions.items() if region.meets(area.grown(1, 1, 1))]
        assert sorted(index.touching(area)) == sorted(expected)


def test_an_object_ends_at_the_fourth_other_in_each_direction_however_far_that_is():
    grid = PixelGrid.checked((3000, 5000), None)
    right, left, below = (2010, 2020, 2900, 4000, 4500), (1990, 1000, 10), (1010, 1012, 1014, 1016, 1018)
    places = [(2000, 1000), *((x, 1000) for x in right + left), *((2000, y) for y in below)]
    marks = RegionIndex({k: Region.of_shape((2, 2), x, y) for k, (x, y) in enumerate(places, 1)})
    assert bounded_by_neighbours(grid, marks, 1) == Region(0, 0, 0, 4002, 1018, 1)


def test_a_prior_of_a_crowd_in_a_large_image_weighs_each_object_against_its_neighbours_only(monkeypatch):
    y, x = np.indices((1200, 1200))
    truth = (y // 48 * 25 + x // 48 + 1) * 20_000 * (np.hypot(y % 48 - 24, x % 48 - 24) < 9)
    image = 120 * (truth > 0) + np.random.default_rng(1).normal(50, 3, truth.shape)
    windows, move = [], ExpansionMove.run
    monkeypatch.setattr(
        ExpansionMove, "run", lambda cut, *rest: windows.append(cut.window) or move(cut, *rest)
    )
    np.testing.assert_array_equal(segment(image, prior=np.roll(truth, 2, 1), backend="cpu").labels, truth)
    assert max(window.cells for window in windows) <= 48**2
    assert len(windows) < 3 * 625

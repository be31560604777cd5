"""What keeps the cost of an object from growing with the number of others."""

import numpy as np
import pytest

from gpucore import LiveSegmentation, segment
from gpucore.pixels import Region, regions
from gpucore.segmentation.expansion._cpu.watched import WatchedMove
from gpucore.segmentation.expansion._move import ExpansionMove
from gpucore.segmentation.features import _tables
from gpucore.segmentation.features._atlas import Atlas
from gpucore.segmentation.features._pixel_grid import PixelGrid
from gpucore.segmentation.features._region_index import RegionIndex
from gpucore.segmentation.prompts._region_of_interest import bounded_by_neighbours
from tests.benchmarks.fixed.mask_workloads import cells
from tests.cases.blobs import blobs


def scattered(rng, frame, count, largest):
    near = rng.integers(0, frame[3:], (count, 3))
    far = near + np.ceil(largest ** rng.random((count, 3))).astype(int)
    return {k: Region(*ends).clipped(frame) for k, ends in enumerate(np.hstack([near, far]).tolist(), 1)}


@pytest.mark.parametrize("shape", [(700, 900), (90, 200, 300)])
def test_the_index_finds_what_a_look_at_every_region_finds(shape):
    rng, frame = np.random.default_rng(0), Region.of_shape(shape)
    known = scattered(rng, frame, 1500, 100)
    index = RegionIndex(known)
    for number, region in scattered(rng, frame, 300, 900).items():
        index.put(number, region)
        index.discard(number + 300)
        known[number] = region
        del known[number + 300]
    assert index == known
    for area in scattered(rng, frame, 40, 400).values():
        expected = [number for number, region in known.items() if region.meets(area.grown(1, 1, 1))]
        assert sorted(index.touching(area)) == sorted(expected)


def test_an_object_ends_at_the_fourth_other_in_each_direction_however_far_that_is():
    grid = PixelGrid.checked((3000, 5000), None)
    right, left, below = (2010, 2020, 2900, 4000, 4500), (1990, 1000, 10), (1010, 1012, 1014, 1016, 1018)
    places = [(2000, 1000), *((x, 1000) for x in right + left), *((2000, y) for y in below)]
    marks = RegionIndex({k: Region.of_shape((2, 2), x, y) for k, (x, y) in enumerate(places, 1)})
    assert bounded_by_neighbours(grid, marks, 1) == Region(0, 0, 0, 4002, 1018, 1)


def test_a_prior_of_a_crowd_in_a_large_image_weighs_each_object_against_its_neighbours_only(moved):
    y, x = np.indices((1200, 1200))
    truth = (y // 48 * 25 + x // 48 + 1) * 20_000 * (np.hypot(y % 48 - 24, x % 48 - 24) < 9)
    image = 120 * (truth > 0) + np.random.default_rng(1).normal(50, 3, truth.shape)
    np.testing.assert_array_equal(segment(image, prior=np.roll(truth, 2, 1), backend="cpu").labels, truth)
    assert max(window.cells for _, window in moved) <= 48**2
    assert len(moved) < 3 * 625


@pytest.mark.parametrize("shape", [(700, 900), (90, 200, 300)])
@pytest.mark.parametrize("count", [60, 700])
def test_touching_pairs_are_those_that_a_look_at_every_pair_finds(shape, count):
    found = [*scattered(np.random.default_rng(0), Region.of_shape(shape), count, 200).values()]
    grown = [one.grown(1, 1, 1) for one in found]
    expected = [
        (i, j) for i, one in enumerate(grown) for j, other in enumerate(found) if i != j and one.meets(other)
    ]
    first, second = regions.touching_pairs(regions.table_of(found))
    assert sorted(zip(first.tolist(), second.tolist(), strict=True)) == expected
    assert (np.diff(first) >= 0).all()


@pytest.mark.parametrize("shape", [(300, 400), (40, 50, 60)])
@pytest.mark.parametrize("count", [5, 200])
def test_every_window_has_a_place_of_its_own_in_the_atlas(shape, count):
    windows = regions.table_of(
        scattered(np.random.default_rng(0), Region.of_shape(shape), count, 40).values()
    )
    atlas = Atlas.of(np.arange(count), windows, len(shape) == 3)
    taken = np.zeros(atlas.region.shape, int)
    for ends in (windows + np.tile(atlas.pieces[:, 7:], 2)).tolist():
        taken[Region(*ends).slices] += 1
    assert (taken.max(), taken.sum()) == (1, regions.cells(windows).sum())


def crowd(kind, shape):
    """Touching blobs, and prompts for them."""
    image, truth, boxes = blobs(shape, pitch=16, radii=(5, 9))
    places, numbers = np.indices(shape), np.arange(truth.max() + 1)
    bars = truth * (abs(places[-1] % 16 - 8) < 4) * (places[:-1] % 16 == 8).all(axis=0)
    prompts = {
        "boxes": {"box": boxes},
        "strokes": {"foreground": bars},
        "prior": {"prior": np.roll(truth, 2, axis=-1).astype(np.uint32)},
        "mixed": {
            "box": {k: boxes[k - 1] for k in numbers[1::3]},
            "foreground": bars * (bars % 3 != 0),
            "prior": (truth * (truth % 3 == 0)).astype(np.uint32),
        },
    }
    return image, prompts[kind]


@pytest.mark.parametrize("shape", [(48, 64), (16, 32, 32)], ids=["picture", "volume"])
@pytest.mark.parametrize("kind", ["boxes", "strokes", "prior", "mixed"])
def test_objects_that_share_launches_get_the_labels_of_one_at_a_time(backend, kind, shape, monkeypatch):
    image, prompts = crowd(kind, shape)
    together = segment(image, **prompts, channel_axis=None, backend=backend).labels
    assert len(np.unique(together)) > 4
    monkeypatch.setitem(_tables.BATCH_CELLS, "cpu", 1)
    monkeypatch.setattr(WatchedMove, "settled", ExpansionMove.settled)
    np.testing.assert_array_equal(
        segment(image, **prompts, channel_axis=None, backend="cpu").labels, together
    )


@pytest.mark.parametrize("kind", ["boxes", "strokes", "prior"])
def test_a_move_is_skipped_only_if_it_would_change_nothing(kind, moved, monkeypatch):
    image, prompts = crowd(kind, (160, 160))
    labels, count = segment(image, **prompts, backend="cpu").labels, len(moved)
    monkeypatch.setattr(WatchedMove, "settled", ExpansionMove.settled)
    np.testing.assert_array_equal(segment(image, **prompts, backend="cpu").labels, labels)
    assert count < len(moved) - count


def test_four_times_the_cells_take_no_more_launches(device, monkeypatch):
    launches, kernel, counts = [], type(device).kernel, []
    monkeypatch.setattr(type(device), "kernel", lambda *given: launches.append(given) or kernel(*given))
    for side in (2, 4):
        image, prior = cells(side, 16)
        launches.clear()
        np.testing.assert_array_equal(segment(image, prior=prior, backend="cuda").labels, prior)
        counts.append(len(launches))
    assert counts[1] < 1.2 * counts[0]


def test_a_preview_of_many_objects_does_not_depend_on_the_batches(backend, monkeypatch):
    image, prompts = crowd("strokes", (32, 64))

    def previews(backend):
        live, rng = LiveSegmentation(image, backend=backend), np.random.default_rng(0)
        live.set_strokes(0, 0, prompts["foreground"])
        live.update()
        for x, y, number in rng.integers((0, 0, -1), (60, 28, 9), (6, 3)).tolist():
            live.set_strokes(x, y, np.full((3, 3), number))
            live.update()
            yield live.labels()

    together = [*previews(backend)]
    monkeypatch.setitem(_tables.BATCH_CELLS, "cpu", 1)
    np.testing.assert_array_equal([*previews("cpu")], together)


def test_open_strokes_round_an_object_are_not_searched_for_a_ring(backend, monkeypatch):
    image, inside, outside = np.zeros((90, 90)), *np.zeros((2, 90, 90), bool)
    image[30:60, 30:60], inside[40:50, 45] = 1, True
    outside[10:80, [10, 79]], outside[10, 10:80] = True, True
    monkeypatch.delattr("gpucore.segmentation.prompts._prompts.find_rings")
    np.testing.assert_array_equal(segment(image, None, inside, outside, backend=backend).labels, image)

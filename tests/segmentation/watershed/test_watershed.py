import heapq

import numpy as np
import pytest
from scipy import ndimage

from gpucore.forest import _cuda
from gpucore.runtime import Monitor, choose_backend, to_host
from gpucore.segmentation.features._image import FeatureImage
from gpucore.segmentation.watershed._watershed import Watershed


def watershed_of(image, backend):
    chosen = choose_backend(backend)
    watershed = Watershed(chosen, FeatureImage(chosen, np.atleast_3d(image), None, -1).features)
    return lambda strokes: to_host(watershed.label(chosen.array(np.int32(strokes)), Monitor()))


def easiest_climbs(image, seeds):
    """For each pixel, the largest step on its best path from `seeds`, by Dijkstra's algorithm."""
    climbs = np.full(image.shape, np.inf)
    queue = [(0, *place) for place in np.argwhere(seeds).tolist()]
    while queue:
        climb, y, x = heapq.heappop(queue)
        if climbs[y, x] == np.inf:
            climbs[y, x] = climb
            for beside in ((y - 1, x), (y + 1, x), (y, x - 1), (y, x + 1)):
                if 0 <= beside[0] < image.shape[0] and 0 <= beside[1] < image.shape[1]:
                    heapq.heappush(queue, (max(climb, abs(image[beside] - image[y, x])), *beside))
    return climbs


def scattered_strokes(shape, values, seed):
    strokes = np.zeros(shape, np.int32)
    strokes.flat[np.random.default_rng(seed).permutation(strokes.size)[: len(values)]] = values
    return strokes


@pytest.mark.parametrize("shape", [(1, 40), (40, 1), (37, 45)])
def test_each_pixel_follows_the_stroke_with_the_easiest_climb(backend, shape):
    image = np.random.default_rng(0).integers(0, 256, shape)
    label = watershed_of(image, backend)
    for seed, highest in enumerate([32_767, 16_000_000]):  # The second call uses the tree of the first.
        strokes = scattered_strokes(shape, [-1, -1, 1, 1, 2, highest], seed)
        labels, best = label(strokes), easiest_climbs(image, strokes != 0)
        assert set(np.unique(labels)) == {0, 1, 2, highest}
        for value in (-1, 1, 2, highest):
            claimed = labels == max(value, 0)
            assert claimed[strokes == value].all()
            assert np.array_equal(easiest_climbs(image, strokes == value)[claimed], best[claimed])


def test_a_winding_line_one_pixel_wide_is_followed_from_one_dot(backend):
    line = np.zeros((30, 40), bool)
    line[5, 3:35] = line[5:25, 34] = line[24, 8:35] = True
    image = 100 * line + np.random.default_rng(1).normal(0, 5, line.shape)
    strokes = np.zeros(line.shape)
    strokes[5, 3], strokes[0, 0] = 1, -1
    assert np.array_equal(watershed_of(image, backend)(strokes), line)


def test_touching_objects_that_differ_in_a_late_channel_are_told_apart(backend):
    cells = np.arange(1, 301).reshape(15, 20).repeat(3, axis=0).repeat(3, axis=1)
    image = np.zeros((*cells.shape, 6))
    image[..., 5] = cells
    strokes = np.zeros_like(cells)
    strokes[1::3, 1::3] = cells[1::3, 1::3]
    assert np.array_equal(watershed_of(image, backend)(strokes), cells)


def test_a_change_of_hue_outweighs_a_stronger_shadow(backend):
    lit, shaded, other = (150, 110, 110), (110, 70, 70), (90, 90, 70)
    image = np.array([[(0, 0, 0), lit, shaded, other, (255, 255, 255)]])
    assert watershed_of(image, backend)([[-1, 1, 0, -1, -1]]).tolist() == [[0, 1, 1, 0, 0]]


def test_on_flat_ground_neither_side_is_favoured(backend):
    strokes = np.zeros((400, 16))
    strokes[:, 0], strokes[:, -1] = -1, 1
    labels = watershed_of(np.zeros((400, 16)), backend)(strokes)
    assert 0.4 < labels.mean() < 0.6
    assert ndimage.label(labels)[1] == 1


def test_one_pixel(backend):
    assert watershed_of([[5]], backend)([[3]]).tolist() == [[3]]


@pytest.mark.parametrize("visits", [1, 1 << 30])
def test_both_backends_give_the_same_labels(device_backend, monkeypatch, visits):
    monkeypatch.setattr(_cuda, "_VISITS_A_LAUNCH", visits)
    image = np.random.default_rng(2).integers(0, 3, (50, 70, 3))
    strokes = scattered_strokes((50, 70), np.arange(-1, 20), 3)
    assert np.array_equal(watershed_of(image, "cuda")(strokes), watershed_of(image, "cpu")(strokes))


def test_racing_threads_agree_with_the_cpu(gpu):
    image = np.random.default_rng(2).integers(0, 9, (700, 900))
    strokes = scattered_strokes(image.shape, np.arange(-1, 500), 3)
    assert np.array_equal(watershed_of(image, "cuda")(strokes), watershed_of(image, "cpu")(strokes))

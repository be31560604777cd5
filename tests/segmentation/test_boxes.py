"""Boxes that are tight, tiny or overlapping, and those whose colours do not set their object apart."""

import numpy as np
import pytest
from scipy import ndimage
from skimage import data

import gpucore
from gpucore import segment
from tests.benchmarks.accuracy import cases
from tests.benchmarks.accuracy.boxes import Picture, dice, inscribed, iou, results
from tests.shared_data import require

Y, X = np.indices((60, 80))


def clutter(shape, seed=0):
    return ndimage.gaussian_filter(np.random.default_rng(seed).normal(0, 1, shape), 1.5)


def noisy(image, deviation=3):
    return image + np.random.default_rng(0).normal(0, deviation, image.shape)


@pytest.mark.parametrize("seed", range(3))
def test_a_box_in_clutter_keeps_about_its_ellipse(seed):
    box = (20, 15, 60, 45)
    found = segment(clutter(X.shape, seed), box, backend="cpu").labels > 0
    assert iou(found, inscribed(box, X.shape)) > 0.65


def test_a_box_in_a_cluttered_volume_keeps_about_its_ellipsoid():
    box, volume = (6, 6, 4, 30, 28, 20), clutter((24, 34, 36))
    assert iou(segment(volume, box, backend="cpu").labels > 0, inscribed(box, volume.shape)) > 0.6


def test_a_ring_with_clear_edges_keeps_its_hole_among_other_boxes():
    distance = np.hypot(Y - 30, X - 40)
    ring, dot = (distance > 14) & (distance < 22), distance < 5
    labels = segment(
        noisy(50 + 150 * ring + 70 * dot), [(16, 6, 64, 54), (33, 23, 48, 38)], backend="cpu"
    ).labels
    np.testing.assert_array_equal(labels, ring + 2 * dot)


@pytest.mark.parametrize("box", [(5, 5, 75, 55), (22, 16, 75, 55)], ids=["even", "uneven"])
def test_a_clear_object_in_a_loose_box_is_not_filled_out(box):
    square = (abs(Y - 30) < 8) & (abs(X - 36) < 8)
    np.testing.assert_array_equal(segment(noisy(50 + 100 * square), box, backend="cpu").labels, square)


def test_a_noisy_object_in_the_corner_of_a_very_loose_box_is_not_filled_out():
    y, x = np.indices((100, 140))
    disc = np.hypot(y - 30, x - 30) < 12
    assert iou(segment(noisy(80 + 80 * disc, 25), (14, 14, 100, 80), backend="cpu").labels > 0, disc) > 0.9


@pytest.mark.parametrize("side", [1, 2, 3, 5])
@pytest.mark.parametrize("margin", [0, 2])
def test_a_tiny_object_is_found(side, margin):
    square = (Y >= 30) & (30 + side > Y) & (X >= 40) & (40 + side > X)
    box = (40 - margin, 30 - margin, 40 + side + margin, 30 + side + margin)
    np.testing.assert_array_equal(segment(noisy(50 + 100 * square), box, backend="cpu").labels, square)


def test_no_box_on_a_photo_is_empty():
    rng, photo = np.random.default_rng(0), data.coffee()[100:220, 200:320]
    for _ in range(60):
        near, size = rng.integers(0, 80, 2), (40 ** rng.random(2)).astype(int)
        assert segment(photo, (*near, *near + size), backend="cpu").labels.any(), (near, size)


def test_no_box_in_a_heap_of_overlapping_ones_is_empty():
    rng, photo = np.random.default_rng(0), data.astronaut()
    for _ in range(30):
        middles, radii = rng.integers(80, 400, 2) + rng.integers(-4, 5, (5, 2)), rng.integers(5, 20, (5, 2))
        boxes = np.hstack([middles - radii, middles + radii]).tolist()
        assert segment(photo, boxes, backend="cpu").empty == (), boxes


@pytest.mark.parametrize("order", [1, -1], ids=["large first", "small first"])
def test_a_small_box_wins_its_place_in_an_object_of_the_same_colour(order):
    large, small = (10, 5, 70, 55), (32, 22, 48, 38)
    image = noisy(50 + 100 * inscribed((12, 7, 68, 53), X.shape))
    labels = segment(image, [large, small][::order], backend="cpu").labels
    outer, inner = (1, 2)[::order]
    assert iou(labels == inner, inscribed(small, X.shape)) > 0.6
    assert iou(labels > 0, image > 100) > 0.95
    assert (labels == outer).sum() > 4 * (labels == inner).sum()


def test_a_box_whose_brightest_part_has_its_own_box_keeps_the_rest():
    dim, bright = np.hypot(Y - 30, X - 40) < 20, np.hypot(Y - 30, X - 46) < 8
    labels = segment(
        noisy(20 + 10 * dim + 200 * bright), [(18, 8, 63, 53), (36, 20, 57, 41)], backend="cpu"
    ).labels
    assert iou(labels == 2, bright) > 0.9
    assert iou(labels == 1, dim & ~bright) > 0.7


def test_lone_pixels_are_dropped_but_not_a_diagonal_line_or_a_stroke(backend):
    square = (abs(Y - 30) < 12) & (abs(X - 30) < 12)
    line, lone = (X - Y == 0) & (X > 41) & (X < 52), np.zeros_like(square)
    lone[[30, 18, 17], [43, 18, 30]] = True
    marked = (Y == 17) & (X == 30)
    image = np.where((square | line | lone)[..., None], (250, 20, 20), (20, 20, 250)).astype(np.uint8)
    found = segment(image, (14, 14, 56, 56), marked, smoothness=0.1, backend=backend).labels
    np.testing.assert_array_equal(found, square | line | marked)


@pytest.mark.parametrize("is_volume", [False, True])
def test_both_backends_agree_on_doubtful_tiny_and_nested_boxes(device, is_volume):
    image, boxes = data.coffee()[60:300:6, 150:450:6], [(3, 2, 44, 36), (12, 8, 30, 20), (40, 30, 41, 38)]
    if is_volume:
        image, boxes = clutter((6, 16, 18)), [(2, 2, 1, 16, 14, 5), (5, 5, 2, 10, 11, 4)]
    states = []
    for name in ("cpu", "cuda"):
        live = gpucore.LiveSegmentation(image, backend=name)
        for number, box in enumerate(boxes, 1):
            live.set_box(box, number)
        live.refit()
        states.append((live.model, live.labels()))
    assert states[0][0] == states[1][0]
    np.testing.assert_array_equal(states[0][1], states[1][1])
    assert set(np.unique(states[0][1])) == set(range(len(boxes) + 1))


def test_boxes_beat_their_ellipses_on_cluttered_photos():
    require("coco")
    pictures = [Picture(photo.image, photo.boxes, photo.truths) for photo in cases.coco_photos()[1::6]]
    kerf, ellipse, empty, specks = np.concatenate([results(one, "cpu") for one in pictures]).mean(0)
    assert kerf > ellipse + 0.02
    assert empty == specks == 0


def test_boxes_beat_their_ellipsoids_on_scans():
    require("volumes")
    for case in cases.volume_cases():
        (result,) = results(Picture(case.image, [case.box], [case.truth], case.spacing), "cpu", dice)
        assert result.kerf > result.ellipse, case.name

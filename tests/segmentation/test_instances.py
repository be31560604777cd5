"""Splitting touching objects, and priors of several classes."""

import logging

import numpy as np
import pytest
from scipy import ndimage
from scipy.special import softmax

import gpucore


def balls(shape, centres, radii, spacing=None):
    """Labels, where overlapping balls share their overlap."""
    places = [axis * step for axis, step in zip(np.indices(shape), spacing or [1] * len(shape), strict=True)]
    gaps = np.array([np.sqrt(sum((p - c) ** 2 for p, c in zip(places, at, strict=True))) for at in centres])
    gaps /= np.broadcast_to(radii, len(centres)).reshape(-1, *[1] * len(shape))
    return (gaps.argmin(0) + 1) * (gaps.min(0) < 1)


def best_ious(labels, truth):
    found = [labels == number for number in np.unique(labels) if number]
    wanted = (truth == number for number in np.unique(truth) if number)
    return [max((one & mask).sum() / (one | mask).sum() for mask in found) for one in wanted]


def assert_same_objects(labels, truth, least=0.85):
    assert labels.max() == len(np.unique(truth)) - 1
    assert min(best_ious(labels, truth)) > least


@pytest.mark.parametrize("scale", [0.5, 1, 4])
def test_touching_discs_of_any_size_are_parted(scale):
    centres, radii = np.array([(30, 25), (30, 52), (52, 62), (75, 20)]), np.array([16, 14, 12, 9])
    truth = balls((int(100 * scale),) * 2, centres * scale, radii * scale)
    labels = gpucore.split_objects(truth > 0)
    assert labels.dtype == np.uint32
    np.testing.assert_array_equal(labels > 0, truth > 0)
    assert_same_objects(labels, truth)


@pytest.mark.parametrize("spacing", [(1, 1, 1), (3, 1, 1)])
def test_balls_are_parted_along_every_axis(spacing):
    centres = [(14, 14, 14), (32, 14, 14), (14, 32, 14), (14, 14, 32)]
    truth = balls((48 // spacing[0], 48, 48), centres, 10.5, spacing)
    assert_same_objects(gpucore.split_objects(truth > 0, spacing=spacing), truth)


def test_a_sheet_of_cells_is_parted_at_its_gaps_and_a_hole_in_one_cell_is_filled():
    centres = [(15 + 17 * row, 15 + 19.6 * (column + row % 2 / 2)) for row in range(5) for column in range(5)]
    truth = balls((100, 170), [*centres, (50, 148)], [10.3] * 25 + [16])
    mask = truth > 0
    mask[47:53, 145:151] = False
    labels = gpucore.split_objects(mask)
    assert_same_objects(labels, truth)
    assert labels[50, 148] == labels[40, 148] != 0


def test_a_long_object_stays_whole():
    y, x = np.indices((80, 120))
    along, across = (x - 60) * 0.9 + (y - 40) * 0.43, (y - 40) * 0.9 - (x - 60) * 0.43
    assert gpucore.split_objects((along / 50) ** 2 + (across / 9) ** 2 < 1).max() == 1


def test_objects_without_a_neck_part_where_the_probabilities_or_the_image_dip():
    truth = np.zeros((40, 60), int)
    truth[10:30, 10:30], truth[10:30, 30:50] = 1, 2
    chances = np.float32(truth > 0)
    chances[10:30, 29:31] = 0.6
    assert gpucore.split_objects(truth > 0).max() == 1
    assert_same_objects(gpucore.split_objects(chances), truth)
    for image in (chances, 1 - chances, chances[..., None] * [0, 1, -1]):
        assert_same_objects(gpucore.split_objects(truth > 0, image), truth)


def test_specks_are_dropped_unless_a_size_is_given():
    mask = balls((60, 60), [(20, 20)], 15) > 0
    mask[50, 50] = True
    assert [gpucore.split_objects(mask, min_size=size).max() for size in (None, 0, 1000)] == [1, 2, 0]
    with pytest.raises(gpucore.InputError, match="min_size"):
        gpucore.split_objects(mask, min_size=-1)


def test_each_label_is_split_by_itself_and_blank_or_full_masks_are_answered():
    truth = balls((40, 80), [(20, 14), (20, 33), (20, 52)], 11)
    assert_same_objects(gpucore.split_objects(np.uint32([0, 5, 5, 9])[truth]), truth)
    assert not gpucore.split_objects(np.zeros((9, 9), bool)).any()
    assert (gpucore.split_objects(np.ones((9, 9), bool)) == 1).all()


def test_the_cut_refines_the_instances_of_a_coarse_map(backend):
    truth = balls((64, 96), [(30, 28), (34, 58)], 17)
    image = 60 + 100 * (truth > 0) + np.random.default_rng(0).normal(0, 8, truth.shape)
    coarse = ndimage.gaussian_filter(np.float32(np.roll(truth, 3, 0) > 0), 1)[2::4, 2::4]
    instances = gpucore.split_objects(coarse, image)
    assert max(best_ious(instances, truth)) < 0.9
    assert_same_objects(gpucore.segment(image, prior=instances, backend=backend).labels, truth, 0.94)


def class_logits(truth, count):
    return np.stack([8 * ndimage.gaussian_filter(np.float32(truth == k), 2) for k in range(count)])


def test_class_k_of_a_softmax_is_object_k(backend):
    truth = np.array([0, 1, 3])[balls((64, 96), [(30, 25), (34, 62)], 17)]
    image = 50 * truth + np.random.default_rng(0).normal(0, 6, truth.shape)
    logits = class_logits(np.roll(truth, 2, 1), 4)[:, 2::4, 2::4]
    labels = gpucore.segment(image, prior=softmax(logits, 0), backend=backend).labels
    assert (labels != truth).sum() < 20
    again = gpucore.segment(image, prior=logits - 3, prior_kind="logits", backend=backend).labels
    np.testing.assert_array_equal(again, labels)


def test_where_a_softmax_is_unsure_the_image_decides():
    truth = np.zeros((80, 140), np.uint32)
    truth[20:60, 10:50], truth[20:60, 90:130] = 1, 2
    image = 100 * (truth > 0) + np.random.default_rng(0).normal(0, 25, truth.shape)
    image[25:55, 50:70] += 35  # neither clearly object nor clearly background
    scores = np.stack([np.float32(truth == k) for k in range(3)])
    scores[:, 25:55, 50:70] = np.reshape([0.49, 0.51, 0], (3, 1, 1))
    kept, lost = (
        gpucore.segment(image, prior=prior, backend="cpu").labels[25:55, 50:70].mean()
        for prior in (scores, scores.argmax(0).astype(np.uint32))
    )
    assert kept < 0.2 < 0.5 < lost


def test_scores_that_are_no_softmax_are_refused():
    image, logits = np.zeros((20, 30)), np.random.default_rng(0).normal(size=(3, 20, 30))
    for prior in (logits, np.moveaxis(softmax(logits, 0), 0, -1)):
        with pytest.raises(gpucore.InputError, match="classes first"):
            gpucore.segment(image, prior=prior, backend="cpu")


def test_an_empty_object_is_named(backend, caplog):
    image = np.zeros((40, 90), np.uint8)
    image[10:30, 10:30] = 200
    with caplog.at_level(logging.WARNING, "gpucore"):
        assert gpucore.segment(image, (5, 5, 35, 35), backend=backend).empty == ()
        assert not caplog.text
        assert gpucore.segment(image, {1: (5, 5, 35, 35), 7: (55, 5, 85, 35)}, backend=backend).empty == (7,)
        assert "Object 7 came out empty" in caplog.text
        assert gpucore.segment(image, (55, 5, 85, 35), backend=backend).empty == (1,)

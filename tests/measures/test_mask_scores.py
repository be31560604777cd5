"""`score_masks` and `score_pairs`, against distance transforms and SimpleITK."""

import numpy as np
import pytest
from scipy import ndimage

import gpucore
from gpucore import score_masks, score_pairs


def blobs(shape, seed):
    field = ndimage.gaussian_filter(np.random.default_rng(seed).normal(size=shape), 3)
    return np.digitize(field, np.quantile(field, [0.5, 0.7, 0.9]))


def by_distance_transform(mask, truth, spacing):
    surfaces = [each & ~ndimage.binary_erosion(each) for each in (mask, truth)]
    both = [ndimage.distance_transform_edt(~to, spacing)[of] for of, to in (surfaces, surfaces[::-1])]
    shared, pooled = (mask & truth).sum(), np.concatenate(both)
    overlaps = 2 * shared / (mask.sum() + truth.sum()), shared / (mask | truth).sum()
    return *overlaps, pooled.max(), max(np.percentile(each, 95) for each in both), pooled.mean()


@pytest.mark.parametrize("spacing", [(1, 1), (0.3, 2), (2.5, 0.5, 0.7)])
def test_the_scores_are_those_of_a_distance_transform(spacing):
    labels, truth = (blobs((30, 40, 20)[: len(spacing)], seed) for seed in (1, 2))
    whole = list(vars(score_masks(labels, truth, spacing=spacing)).values())
    np.testing.assert_allclose(whole, by_distance_transform(labels > 0, truth > 0, spacing))
    pairs = [(3, 1), (1, 2)]
    each = np.transpose(list(vars(score_pairs(labels, truth, pairs, spacing=spacing)).values()))
    np.testing.assert_allclose(
        each, [by_distance_transform(labels == a, truth == b, spacing) for a, b in pairs]
    )


def test_dice_and_the_hausdorff_distance_of_two_balls_are_simpleitks():
    sitk = pytest.importorskip("SimpleITK")
    z, y, x = np.mgrid[:16, :40, :40] * np.reshape((2, 0.8, 0.8), (3, 1, 1, 1))
    masks = [(z - 15) ** 2 + (y - 15) ** 2 + (x - at) ** 2 <= radius**2 for at, radius in ((12, 8), (17, 11))]
    images = [sitk.GetImageFromArray(mask.astype(np.uint8)) for mask in masks]
    overlap, distance = sitk.LabelOverlapMeasuresImageFilter(), sitk.HausdorffDistanceImageFilter()
    for image in images:
        image.SetSpacing((0.8, 0.8, 2))
    overlap.Execute(*images)
    distance.Execute(*images)
    scores = score_masks(*masks, spacing=(2, 0.8, 0.8))
    expected = overlap.GetDiceCoefficient(), overlap.GetJaccardCoefficient(), distance.GetHausdorffDistance()
    assert (scores.dice, scores.iou, scores.hausdorff) == pytest.approx(expected)


def test_a_speck_far_away_moves_only_the_plain_hausdorff_distance():
    truth = np.pad(np.ones((20, 20), bool), (5, 60))
    mask = truth.copy()
    mask[24, 74] = True
    scores = score_masks(mask, truth)
    assert (scores.hausdorff, scores.hausdorff_95) == (50, 0)


def test_empty_masks_have_scores():
    scores = score_pairs([[1, 0, 3]], [[0, 2, 3]], [(1, 1), (2, 2), (3, 3), (4, 4)])
    assert scores.dice.tolist() == [0, 0, 1, 1]
    assert scores.hausdorff_95.tolist() == [np.inf, np.inf, 0, 0]
    assert score_masks([[0]], [[0]]).iou == 1
    assert score_pairs([[1]], [[1]], []).dice.tolist() == []


@pytest.mark.parametrize(
    ("pairs", "message"), [([1, 1], "two labels"), ([(0, 1)], "from 1"), ([(1, 1), (2, 1)], "in two pairs")]
)
def test_bad_pairs_are_refused(pairs, message):
    with pytest.raises(gpucore.InputError, match=message):
        score_pairs([[1, 2]], [[1, 2]], pairs)

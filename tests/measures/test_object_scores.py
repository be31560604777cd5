"""`score_objects`, against cases worked out on paper and a pixel-by-pixel count."""

import numpy as np
import pytest
from scipy.optimize import linear_sum_assignment

import gpucore
from gpucore import score_objects


def blobs(seed, shape=(24, 31), count=14):
    rng = np.random.default_rng(seed)
    image = np.zeros(shape, np.int32)
    for label in rng.permutation(90)[:count] + 1:
        image[tuple(slice(start, start + 9) for start in rng.integers(0, shape))] = label
    return image


def test_matched_missed_and_extra_objects_are_named(backend):
    truth = [[1, 1, 1, 1, 0, 2, 2, 0, 3, 3, 3, 0]]
    found = [[9, 9, 9, 0, 0, 4, 4, 0, 0, 0, 7, 7]]
    scores = score_objects(found, truth, backend=backend)
    assert scores.pairs.tolist() == [[4, 2], [9, 1]]
    assert (scores.ious.tolist(), scores.missed.tolist(), scores.extra.tolist()) == ([1, 0.75], [3], [7])
    assert (scores.precision, scores.recall, scores.f1) == (2 / 3,) * 3
    assert scores.panoptic_quality == pytest.approx(1.75 / (2 + 0.5 + 0.5))
    assert scores.backend == backend


@pytest.mark.parametrize("shape", [(24, 31), (10, 12, 14)])
@pytest.mark.parametrize("min_iou", [0.01, 0.1, 0.5])
def test_the_matching_has_the_most_pairs_and_then_the_most_overlap(backend, shape, min_iou):
    found, truth = np.roll(blobs(1, shape), 2, axis=1), blobs(1, shape)
    masks = [[image == label for label in np.unique(image[image > 0])] for image in (found, truth)]
    ious = np.array([[(ours & true).sum() / (ours | true).sum() for true in masks[1]] for ours in masks[0]])
    best = ious[linear_sum_assignment(np.where(ious >= min_iou, 100 + ious, 0), maximize=True)]
    scores = score_objects(found, truth, min_iou, backend=backend)
    assert sorted(scores.ious) == pytest.approx(sorted(best[best >= min_iou]))


def test_the_best_pair_gives_way_to_two_others():
    found, truth = [[1, 1, 1, 1, 1, 1, 2]], [[5, 6, 6, 6, 6, 6, 6]]
    assert score_objects(found, truth, 0.1, backend="cpu").pairs.tolist() == [[1, 5], [2, 6]]


def test_two_halves_do_not_both_match_one_object():
    scores = score_objects([[1, 2]], [[3, 3]], backend="cpu")
    assert (scores.precision, scores.recall) == (0.5, 1)


@pytest.mark.parametrize(
    ("found", "truth", "expected"), [(0, 0, (1, 1, 1, 1)), (0, 1, (1, 0, 0, 0)), (1, 0, (0, 1, 0, 0))]
)
def test_empty_images_have_scores(backend, found, truth, expected):
    scores = score_objects(np.full((2, 2), found), np.full((2, 2), truth), backend=backend)
    assert (scores.precision, scores.recall, scores.f1, scores.panoptic_quality) == expected


@pytest.mark.parametrize(
    ("dtype", "label"), [(bool, 1), (">u2", 300), (np.float32, 7), (np.uint64, 2**62 + 1)]
)
def test_labels_of_any_type_and_size_keep_their_numbers(backend, dtype, label):
    image = np.array([[label, 0], [label, 0]], dtype).T
    assert score_objects(image, [[3, 3], [0, 0]], backend=backend).pairs.tolist() == [[label, 3]]


def test_a_hundred_thousand_objects_need_no_table_of_all_pairs():
    truth = np.arange(1, 100_001).reshape(250, 400).repeat(3, axis=1)
    assert len(score_objects(np.roll(truth, 1, axis=1), truth, 0.1, backend="cpu").pairs) == 100_000


def test_device_images_give_device_arrays(device):
    image = device.xp.asarray([[1, 0, 2]])
    assert score_objects(image, image).pairs.get().tolist() == [[1, 1], [2, 2]]


@pytest.mark.parametrize(
    ("labels", "min_iou", "message"),
    [
        ([[1, 2, 3]], 0.5, r"\(1, 3\) and truth has \(1, 2\)"),
        ([[0.5, 1]], 0.5, "not whole"),
        ([[np.nan, 1]], 0.5, "not whole"),
        ([[np.inf, 1]], 0.5, "outside"),
        ([[-1, 1]], 0.5, "outside"),
        ([1, 2], 0.5, "two axes"),
        ([[1, 2]], 50, "from 0 to 1"),
    ],
)
def test_bad_input_is_refused(labels, min_iou, message):
    with pytest.raises(gpucore.InputError, match=message):
        score_objects(labels, [[1, 2]], min_iou, backend="cpu")

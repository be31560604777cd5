"""`link_objects`, on series whose tracks are known by construction."""

from threading import Event

import numpy as np
import pytest

import gpucore
from gpucore import link_objects


def strips(*rows):
    """Frames of one row, a digit a pixel."""
    return np.array([[[int(digit) for digit in row]] for row in rows])


def test_objects_are_born_and_die_and_no_number_is_used_twice(backend):
    links = link_objects(strips("5500770000", "0220000099", "0011440000"), backend=backend)
    np.testing.assert_array_equal(links.labels, strips("1100220000", "0110000033", "0011440000"))
    assert (links.track_count, links.backend) == (4, backend)
    assert links.frame.tolist() == [0, 0, 1, 1, 2, 2]
    assert links.track.tolist() == [1, 2, 1, 3, 1, 4]
    assert links.original.tolist() == [5, 7, 2, 9, 1, 4]
    assert links.centroid[:2].tolist() == [[0, 0.5], [0, 4.5]]
    np.testing.assert_allclose(links.iou, [np.nan, np.nan, 1 / 3, np.nan, 1 / 3, np.nan])


@pytest.mark.parametrize(("max_gap", "number"), [(0, 2), (1, 2), (2, 1), (10**30, 1)])
def test_an_object_outlasts_empty_frames_only_within_the_gap(backend, max_gap, number):
    links = link_objects(strips("00", "30", "00", "00", "80", "00"), max_gap=max_gap, backend=backend)
    assert links.labels[:, 0, 0].tolist() == [0, 1, 0, 0, number, 0]


def test_a_track_that_moved_on_is_not_continued_from_where_it_was():
    links = link_objects(strips("1100", "0110", "2011"), max_gap=1, backend="cpu")
    np.testing.assert_array_equal(links.labels[2], strips("2011")[0])


def test_the_larger_half_of_a_division_keeps_the_number():
    np.testing.assert_array_equal(
        link_objects(strips("11111", "33444"), backend="cpu").labels, strips("11111", "22111")
    )


def test_total_overlap_beats_the_greedy_choice():
    # The best single pair is 1 with 4 (4/10), but 1 with 3 and 2 with 4 add up to more (3/7 twice).
    links = link_objects(strips("1111111222", "3334444444"), backend="cpu")
    np.testing.assert_array_equal(links.labels[1], strips("1112222222")[0])


@pytest.mark.parametrize(
    ("max_distance", "expected"), [(None, "00304000"), (0.9, "00304000"), (2, "00102000")]
)
def test_objects_that_jump_are_linked_by_distance(max_distance, expected):
    links = link_objects(strips("10020000", "00809000"), max_distance=max_distance, backend="cpu")
    assert "".join(map(str, links.labels[1, 0])) == expected


@pytest.mark.parametrize("scale", [1, 2**40])
def test_drifting_volumes_with_shuffled_labels_get_their_first_labels_back(backend, scale):
    rng = np.random.default_rng(0)
    first = np.pad(np.arange(1, 25).reshape(2, 3, 4).repeat(2, 0).repeat(3, 1).repeat(4, 2), 3)
    truth = np.stack([np.roll(first, step, axis=2) for step in range(4)])
    shuffled = [np.r_[0, rng.permutation(24) + 1][frame] * scale for frame in truth[1:]]
    links = link_objects([first, *shuffled], backend=backend)
    np.testing.assert_array_equal(links.labels, truth)
    assert set(links.area.tolist()) == {24}


def test_masks_and_wholly_empty_series_are_linked(backend):
    assert link_objects(np.ones((2, 1, 1), bool), backend=backend).labels.tolist() == [[[1]], [[1]]]
    empty = link_objects(np.zeros((2, 3, 3)), max_distance=5, backend=backend)
    assert (empty.track_count, empty.centroid.shape, empty.labels.any()) == (0, (0, 2), False)


def test_device_frames_give_device_labels(device):
    links = link_objects(device.xp.asarray(strips("70", "33")))
    assert links.labels.get().tolist() == [[[1, 0]], [[1, 1]]]


def test_it_can_be_cancelled_between_frames():
    cancel = Event()
    with pytest.raises(gpucore.Cancelled):
        link_objects(
            strips("1", "1"), backend="cpu", progress=lambda at: at.done and cancel.set(), cancel=cancel
        )


@pytest.mark.parametrize(
    ("frames", "settings", "message"),
    [
        ([], {}, "no frames"),
        (np.ones((4, 4)), {}, "stack"),
        ([[[1]], [[1, 1]]], {}, r"frame 1 has \(1, 2\)"),
        ([[[1]]], {"min_iou": 2}, "from 0 to 1"),
        ([[[1]]], {"max_gap": -1}, "whole number of frames"),
        ([[[1]]], {"max_distance": -1}, "0 or more"),
    ],
)
def test_bad_input_is_refused(frames, settings, message):
    with pytest.raises(gpucore.InputError, match=message):
        link_objects(frames, backend="cpu", **settings)

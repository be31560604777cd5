import numpy as np
import pytest

from gpucore import InputError
from gpucore.io import object_extents


@pytest.mark.parametrize("high", [9, 2**16 + 1, 2**63 + 5])
def test_each_object_of_a_volume_has_its_own_extent_however_high_its_number(high):
    labels = np.zeros((3, 4, 5), np.uint64)
    labels[0, 0, 4] = labels[1, 2, 3] = high
    labels[2, 1:, 0] = 3
    assert list(object_extents(labels).items()) == [(3, np.s_[2:3, 1:4, 0:1]), (high, np.s_[0:2, 0:3, 3:5])]


def test_a_mask_is_one_object_or_none():
    assert object_extents([[False, True]]) == {1: np.s_[0:1, 1:2]}
    assert object_extents([[False, False]]) == {}


@pytest.mark.parametrize("labels", [[[0.5]], [[-1, 2]], 3, np.zeros((0, 2), int)])
def test_what_holds_no_object_numbers_is_refused(labels):
    with pytest.raises(InputError, match="object numbers from 0"):
        object_extents(labels)

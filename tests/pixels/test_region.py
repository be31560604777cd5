import numpy as np
import pytest

from gpucore.pixels import Region


@pytest.mark.parametrize(
    ("box", "shape", "index"),
    [((1, 2, 4, 3), (5, 6), np.s_[2:3, 1:4]), ((1, 2, 0, 4, 3, 2), (4, 5, 6), np.s_[0:2, 2:3, 1:4])],
)
def test_a_box_names_x_first_and_excludes_its_far_ends(box, shape, index):
    array, region = np.arange(np.prod(shape)).reshape(shape), Region.of_box(box)
    np.testing.assert_array_equal(region.of(array), array[index])
    assert region.box(len(shape)) == box


def test_regions_that_only_touch_share_no_cells():
    left, right = Region.of_box((0, 0, 4, 4)), Region.of_box((4, 1, 9, 6))
    assert left.clipped(right).cells == 0
    assert left.joined(right).box(2) == (0, 0, 9, 6)

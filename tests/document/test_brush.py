import numpy as np
import pytest
from scipy import ndimage
from skimage import draw

from gpucore.pixels import Region
from kerf.document import SuperpixelIndex, sweep

BOUNDS = Region.of_box((0, 0, 60, 40))


def covered(footprint):
    mask = np.zeros((40, 60), bool)
    mask[footprint.area.slices[1:]] = footprint.covered
    return mask


@pytest.mark.parametrize("diameter", [0.01, 1])
def test_the_smallest_brush_marks_the_pixel_under_the_cursor(diameter):
    assert np.argwhere(covered(sweep((50.99, 7.01), (50.99, 7.01), diameter, BOUNDS))).tolist() == [[7, 50]]


def test_a_dab_is_a_disc_cut_off_by_the_border():
    disc = np.zeros((40, 60), bool)
    disc[draw.disk((2, 57), 6.5, shape=disc.shape)] = True
    assert np.array_equal(covered(sweep((57, 2), (57, 2), 13, BOUNDS)), disc)


@pytest.mark.parametrize("end", [(55, 4), (55, 37), (4, 39), (35, 34)])
def test_a_fast_thin_stroke_has_no_gaps(end):
    mask = covered(sweep((3, 2), end, 1, BOUNDS))
    assert mask[2, 3]
    assert mask[end[1], end[0]]
    assert ndimage.label(mask, np.ones((3, 3)))[1] == 1


def test_on_tall_pixels_a_dab_is_round_on_the_screen():
    ellipse = np.zeros((40, 60), bool)
    ellipse[draw.ellipse(20, 30, 12.5 / 3, 12.5)] = True
    assert np.array_equal(covered(sweep((30, 20), (30, 20), 25, BOUNDS, (1, 3))), ellipse)


@pytest.mark.parametrize("end", [(55, 4), (55, 37), (4, 39), (9, 8)])
def test_on_tall_pixels_a_thin_stroke_has_no_gaps(end):
    assert ndimage.label(covered(sweep((3, 2), end, 1, BOUNDS, (1, 8))), np.ones((3, 3)))[1] == 1


def test_a_stroke_outside_the_image_marks_nothing():
    assert sweep((-20, 5), (-9, 30), 10, BOUNDS) is None


def test_touched_regions_are_marked_whole():
    y, x = np.mgrid[:40, :60]
    squares = (y // 10 * 6 + x // 10).astype(np.uint8)
    marked = covered(SuperpixelIndex(squares).touched_by(sweep((8, 15), (12, 15), 3, BOUNDS)))
    assert np.array_equal(marked, (y // 10 == 1) & (x < 20))

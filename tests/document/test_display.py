import numpy as np
import pytest

from gpucore.io import Image
from kerf.document import Contrast, auto_contrast, to_display, visible_channels
from kerf.document._display import sample_values


def test_values_that_are_not_finite_have_a_shade():
    values = np.float32([[[np.nan], [-np.inf], [0.2], [np.inf]]])
    assert to_display(values, Contrast(0, 1)).ravel().tolist() == [0, 0, 51, 255]


def test_one_hot_pixel_does_not_darken_the_rest():
    pixels = np.tile(np.arange(1000, 1200, dtype=np.uint16), (100, 1))
    pixels[3, 3] = 65_535
    assert auto_contrast(sample_values(Image(pixels, "YX"))) == (1000, 1199)


@pytest.mark.parametrize("value", [0, 7, -3, np.nan])
def test_a_flat_image_has_a_window(value):
    low, high = auto_contrast(sample_values(Image(np.full((4, 4), value, np.float32), "YX")))
    assert low < high


@pytest.mark.parametrize(
    ("samples", "has_alpha", "shown"),
    [
        ([100], False, [51]),
        ([100, 500], False, [51, 255, 51]),
        ([100, 65_535], True, [51, 51, 51, 255]),
        ([0, 100, 500, 13_107], True, [0, 51, 255, 51]),
        ([0, 100, 500, 9], False, [0, 51, 255]),
    ],
)
def test_channels_are_windowed_and_alpha_is_not(samples, has_alpha, shown):
    image = Image(np.uint16([[samples]]), "YXC", has_alpha=has_alpha)
    assert to_display(visible_channels(image), Contrast(0, 500)).ravel().tolist() == shown

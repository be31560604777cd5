import numpy as np
import pytest
from scipy import ndimage
from skimage import data

import gpucore
from gpucore import matte
from gpucore.matting import _band
from gpucore.matting._laplacian import _FLAT, MattingLaplacian
from tests.matting.composites import blend, cut_of, disc, furry_disc

RED, GREEN = np.array([255, 0, 0]), np.array([0, 255, 0])
CAT, SKY = data.chelsea()[30:270, 100:340], data.rocket()[:240, 60:300]
FUR = furry_disc(240, 12)
FURRY_CAT = blend(FUR, CAT, SKY).round().astype(np.uint8)


@pytest.mark.parametrize("blur", [1, 4, 8])
@pytest.mark.parametrize("threshold", [0.02, 0.5, 0.9], ids=["loose", "exact", "tight"])
def test_a_red_disc_blended_on_green_keeps_no_green(blur, threshold):
    alpha = disc(120, blur)
    soft = matte(blend(alpha, RED, GREEN).round().astype(np.uint8), alpha > threshold)
    assert np.abs(soft.alpha - alpha).max() < 0.04
    assert np.abs(soft.foreground[soft.alpha > 0] - RED).max() <= 8


def test_hair_beyond_the_mask_is_found_and_loses_the_background():
    mask, soft = cut_of(FUR), matte(FURRY_CAT, cut_of(FUR))
    assert np.abs(soft.alpha - FUR).sum() < 0.4 * np.abs(mask - FUR).sum()
    on_white = blend(FUR, CAT, 255)
    hard_error = np.abs(blend(mask * 1.0, FURRY_CAT, 255) - on_white).sum()
    assert np.abs(blend(soft.alpha, soft.foreground, 255) - on_white).sum() < 0.5 * hard_error


def test_a_sharp_edge_stays_sharp():
    mask = disc(60, 1) > 0.5
    image = np.where(mask[..., None], [230, 60, 30], [20, 90, 200]).astype(np.uint8)
    soft = matte(image, mask)
    assert np.array_equal(soft.alpha, mask)
    assert np.array_equal(soft.foreground, image)


@pytest.mark.parametrize("grain", [0, 20])
def test_where_the_sides_look_alike_the_mask_decides(grain):
    mask = disc(120, 1) > 0.5
    soft = matte(np.random.default_rng(0).normal(100, grain, (120, 120, 3)), mask)
    is_clear = ndimage.minimum_filter(mask, 9) == ndimage.maximum_filter(mask, 9)
    assert np.abs(soft.alpha - mask)[is_clear].max() < 0.15


def test_a_part_thinner_than_the_band_stays_opaque():
    image = np.where(disc(200, 1) > 0.5, 250, 10).astype(np.uint8)
    image[:45, 99:102] = 130  # It could be half object and half background, but the mask has it.
    assert matte(image, image > 100).alpha[:25, 99:102].min() > 0.9


@pytest.mark.parametrize("top", range(100, 108))
@pytest.mark.parametrize("has_body", [False, True])
def test_a_wire_far_thinner_than_the_band_is_kept_wherever_it_lies(top, has_body):
    image = np.random.default_rng(0).normal(60, 6, (240, 700))
    image[top : top + 3] = 130
    image[:, : 200 * has_body] = 250
    alpha = matte(image, image > 100, band=64).alpha[:, 400:]
    assert alpha[top : top + 3].min() > 0.95
    assert alpha[top + 3 : top + 20].mean() < 0.02


def test_nothing_changes_outside_the_band_or_in_the_inputs():
    mask, image = cut_of(FUR), FURRY_CAT.copy()
    soft = matte(image, mask, band=4)
    is_far = ndimage.distance_transform_edt(mask) + ndimage.distance_transform_edt(~mask) > 5
    assert np.array_equal(soft.alpha[is_far], mask[is_far])
    assert np.array_equal(soft.foreground[soft.alpha == 1], image[soft.alpha == 1])
    assert np.array_equal(image, FURRY_CAT)


def test_the_band_grows_with_the_image():
    alpha = np.tile(np.clip(np.arange(-1500, 1500) / 40, 0, 1).astype(np.float32), (3000, 1))
    assert np.abs(matte(alpha, alpha > 0.5).alpha - alpha).max() < 0.05


def large_disc(inner, outer):
    """A noisy picture whose brightness follows the distance from a disc's edge, and that distance."""
    distances = 150 - np.hypot(*(np.indices((600, 600)) - 300))
    image = np.where(distances > 0, inner(distances), outer(-distances))
    return np.random.default_rng(0).normal(image, 1), distances


def test_a_pale_rim_of_a_solid_object_stays_opaque():
    image, distances = large_disc(lambda depth: np.interp(depth, [0, 50], [200, 60]), lambda _: 250)
    assert matte(image, distances > 0, band=60).alpha[distances > 10].min() > 0.9


def test_a_cut_through_a_gradient_gets_no_halo():
    image, distances = large_disc(lambda depth: 128 + depth / 2, lambda depth: 128 - depth / 2)
    alpha = matte(image, distances > 0, band=60).alpha
    assert alpha[distances > 11].min() > 0.9
    assert alpha[distances < -20].max() < 0.1


def test_long_hair_keeps_the_whole_band():
    alpha = furry_disc(600, 40)
    image = blend(alpha, RED, GREEN).round().astype(np.uint8)
    mask = cut_of(ndimage.gaussian_filter(alpha, 4))
    assert np.abs(matte(image, mask, band=50).alpha - alpha).sum() < 0.1 * np.abs(mask - alpha).sum()


def test_strokes_are_obeyed_in_the_soft_edge():
    alpha = disc(80, 8)
    row, other_row = np.zeros((2, 80, 80), bool)
    row[40] = other_row[30] = True
    mask = alpha > 0.5
    soft = matte(alpha, mask, foreground=row, background=other_row)
    assert (soft.alpha[row & mask] == 1).all()
    assert (soft.alpha[other_row & ~mask] == 0).all()
    assert np.abs(soft.alpha - alpha)[50].max() < 0.04


def test_tiles_meet_without_seams(monkeypatch):
    whole = matte(FURRY_CAT, cut_of(FUR))
    monkeypatch.setattr(_band, "_TILE", 37)
    assert np.abs(matte(FURRY_CAT, cut_of(FUR)).alpha - whole.alpha).max() < 0.03


@pytest.mark.parametrize(
    ("dtype", "scale", "offset"),
    [("u2", 16, 0), ("i2", 100, -9000), ("i8", 2**40, 0), ("f4", 1 / 255, 0), ("f8", 1e-9, 1), ("f2", 1, 0)],
)
def test_depth_and_range_change_nothing(dtype, scale, offset):
    plain = matte(FURRY_CAT, cut_of(FUR))
    soft = matte((FURRY_CAT.astype(float) * scale + offset).astype(dtype), cut_of(FUR))
    assert soft.foreground.dtype == dtype
    assert np.abs(soft.alpha - plain.alpha).max() < 0.02
    assert np.abs((soft.foreground.astype(float) - offset) / scale - plain.foreground).mean() < 0.1


@pytest.mark.parametrize("channels", [(), (1,), (2,), (4,)])
def test_grey_and_other_channel_counts(channels):
    alpha = disc(80, 5)
    image = np.multiply.outer(40 + 160 * alpha, np.ones(channels))
    soft = matte(image, alpha > 0.5)
    assert soft.foreground.shape == image.shape
    assert np.abs(soft.alpha - alpha).max() < 0.04
    assert np.abs(soft.foreground[soft.alpha > 0] - 200).max() < 4


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("value", [np.nan, np.inf, 1e30])
def test_a_broken_pixel_keeps_the_masks_value_and_does_not_spread(value):
    alpha = disc(80, 5)
    image = alpha.copy()
    image[40, 17] = image[40, 30] = value
    soft = matte(image, alpha > 0.5)
    assert soft.alpha[40, 17] == 1
    assert np.count_nonzero(~(np.abs(soft.alpha - alpha) < 0.1)) <= 9


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("shape", [(1, 1), (1, 2), (2, 2), (9, 1), (3, 300), (131, 129)])
@pytest.mark.parametrize("share", [0, 0.5, 1])
@pytest.mark.parametrize("band", [None, 1, 10**6])
def test_any_shape_and_mask_give_a_sound_opacity(shape, share, band):
    random = np.random.default_rng(1)
    mask = random.random(shape) < share
    alpha = matte(random.random((*shape, 3)), mask, band=band).alpha
    assert ((alpha >= 0) & (alpha <= 1)).all()
    assert 0 < share < 1 or np.array_equal(alpha, mask)


def test_the_laplacian_equals_the_papers_matrix():
    random = np.random.default_rng(0)
    colors, alpha = random.random((3, 5, 6)), random.random((5, 6))
    matrix, numbers = np.zeros((30, 30)), np.arange(30).reshape(5, 6)
    for y, x in np.ndindex(5, 6):
        window = numbers[max(y - 1, 0) : y + 2, max(x - 1, 0) : x + 2].ravel()
        values = colors.reshape(3, -1)[:, window]
        centred = values - values.mean(axis=1, keepdims=True)
        fit = centred.T @ np.linalg.solve(np.cov(values, bias=True) + _FLAT * np.eye(3), centred)
        matrix[np.ix_(window, window)] += np.eye(len(window)) - (1 + fit) / len(window)
    assert np.allclose(MattingLaplacian(colors)(alpha).ravel(), matrix @ alpha.ravel())


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"mask": np.ones((5, 4))}, r"must be the image's, \(4, 5\)"),
        ({"mask": np.full((4, 5), 0.3)}, "Threshold it"),
        ({"image": np.zeros((4, 5, 6))}, "4 channels at most"),
        ({"image": np.zeros((4, 5), complex)}, "dtype"),
        ({"band": 0}, "band is 0"),
        ({"band": 2.5}, "whole number"),
    ],
)
def test_bad_input_is_named(options, cause):
    with pytest.raises(gpucore.InputError, match=cause):
        matte(**{"image": np.zeros((4, 5)), "mask": np.eye(4, 5), **options})


@pytest.mark.parametrize("band", [None, 40])
def test_painted_hair_is_found_beyond_the_band_and_through_a_stroke(band):
    alpha = np.zeros((120, 400))
    alpha[20:100, 20:120], alpha[59:62, 120:330], alpha[40:44, 60:64] = 1, 0.4, 0
    mask, hair = np.zeros((2, 120, 400), bool)
    mask[20:100, 20:120], hair[50:70, 115:340], hair[36:48, 56:68] = True, True, True
    image = blend(alpha, np.array([0.9, 0.2, 0.1]), np.array([0.1, 0.5, 0.2]))
    plain, brushed = (
        gpucore.matte(image, mask, foreground=mask, hair=one, band=band) for one in (None, hair)
    )
    assert (plain.alpha[60, 300], plain.alpha[41, 61]) == (0, 1)
    assert np.abs(brushed.alpha - alpha).max() < 0.08

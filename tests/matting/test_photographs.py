"""Mattes of large photographs, from the masks that a box gives."""

import numpy as np
from scipy import ndimage

import gpucore
from tests import shared_data
from tests.benchmarks.matting import box_of

PHOTOS = shared_data.require("large/photos")


def matted(name, box):
    """The opacity, and each pixel's depth in the mask, which is negative outside it."""
    pixels = gpucore.read_image(PHOTOS / f"{name}.jpg").pixels
    mask = gpucore.segment(pixels, box, backend="cpu").labels > 0
    near = np.s_[max(box[1] - 100, 0) : box[3] + 100, max(box[0] - 100, 0) : box[2] + 100]
    depths = ndimage.distance_transform_edt(mask[near]) - ndimage.distance_transform_edt(~mask[near])
    return gpucore.matte(pixels, mask).alpha[near], depths


def test_a_bird_with_pale_feathers_stays_solid_and_has_no_halo():
    alpha, depths = matted("bird", (2290, 1085, 3376, 2306))
    assert np.count_nonzero(alpha[depths > 10] < 0.9) < 300
    assert np.count_nonzero(alpha[depths < -30] > 0.1) < 300


def test_a_dandelion_is_soft_far_to_both_sides_of_the_cut():
    alpha, depths = matted("dandelion", box_of("dandelion"))
    is_soft = (alpha > 0.1) & (alpha < 0.9)
    assert np.count_nonzero(is_soft[depths > 10]) > 10_000
    assert np.count_nonzero(is_soft[depths < -10]) > 10_000

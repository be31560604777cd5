"""The GPU gives the CPU's bytes."""

from threading import Event

import numpy as np
import pytest
from scipy import ndimage
from skimage import data

import gpucore
from gpucore import matte
from tests.matting.composites import blend, cut_of, furry_disc

FUR = furry_disc(240, 12)[20:, :200]
PHOTO = blend(FUR, data.chelsea()[30:250, 100:300], data.rocket()[:220, 60:260]).round().astype(np.uint8)
MASK = cut_of(FUR)


def assert_same_matte(image, mask, backend, **options):
    expected, found = (matte(image, mask, backend=name, **options) for name in ("cpu", backend))
    np.testing.assert_array_equal(found.alpha, expected.alpha, strict=True)
    np.testing.assert_array_equal(found.foreground, expected.foreground, strict=True)
    return found


# Blocks of 1, 2, 3 and 6 pixels, the widest band in blocks, and a block larger than a tile.
@pytest.mark.parametrize("band", [2, None, 15, 23, 28, 50, 10**6])
def test_fur_is_the_same_at_any_width(band, device_backend):
    alpha = assert_same_matte(PHOTO, MASK, device_backend, band=band).alpha
    assert np.count_nonzero((alpha > 0) & (alpha < 1)) > 500


@pytest.mark.parametrize("band", [None, 20, 56])
def test_strokes_and_hair_count_alike(band, device_backend):
    foreground, background, hair = np.zeros((3, *MASK.shape), bool)
    foreground[100:110], background[:, 90:100], hair[95:105, 5:70], hair[2:9, 180:] = True, True, True, True
    marks = {"foreground": foreground, "background": background, "hair": hair}
    alpha = assert_same_matte(PHOTO, MASK, device_backend, band=band, **marks).alpha
    assert (alpha[foreground & MASK & ~hair] == 1).all()


@pytest.mark.parametrize("dtype", [np.uint8, bool], ids=["labels", "Pillow's booleans"])
def test_any_byte_but_zero_is_marked(dtype, backend):
    hair = np.tri(*MASK.shape, -150, bool)
    expected = matte(PHOTO, MASK, hair=hair, band=20, backend="cpu")
    mask, hair = ((np.uint8(value) * one).view(dtype) for one, value in ((MASK, 254), (hair, 2)))
    assert np.array_equal(matte(PHOTO, mask, hair=hair, band=20, backend=backend).alpha, expected.alpha)


def test_a_small_object_far_from_the_corner_is_the_same(device_backend):
    image, mask = (
        np.pad(PHOTO, ((150, 90), (170, 60), (0, 0)), "reflect"),
        np.pad(MASK, ((150, 90), (170, 60))),
    )
    assert_same_matte(image, mask, device_backend, band=17)


@pytest.mark.parametrize(("dtype", "channels"), [("f4", 1), ("f2", 1), ("?", 1), ("i2", 2), ("f8", 4)])
def test_other_types_and_channels_are_the_same(dtype, channels, device_backend):
    image = (PHOTO[::2, ::2, [0, 1, 2, 0][:channels]] // 2 * 1.5 - 60).clip(0).astype(dtype)
    if image.dtype.kind == "f":
        image[55, 15:25], image[20:30, 50], image[90:95, 50] = np.nan, np.inf, 60_000
    assert_same_matte(image.squeeze(), MASK[::2, ::2], device_backend, band=18)


@pytest.mark.parametrize("shape", [(1, 1), (1, 2), (2, 2), (9, 1), (3, 300), (131, 129)])
@pytest.mark.parametrize(("share", "band"), [(0, 1), (1, 1), (0.5, 1), (0.5, 10**6), (0.02, 16)])
def test_specks_in_any_shape_are_the_same(shape, share, band, device_backend):
    random = np.random.default_rng(1)
    image = random.integers(0, 256, (*shape, 3), np.uint8)
    assert_same_matte(image, random.random(shape) < share, device_backend, band=band)


@pytest.mark.parametrize("name", ["cpu", "cuda"])
def test_device_arrays_give_device_arrays_and_stay_unchanged(name, device):
    image, labels = PHOTO[:90, ::-2], (7 * MASK[:90, ::-2]).astype(np.int32)
    on_device = device.xp.asarray(PHOTO)
    found = matte(on_device[:90, ::-2], device.xp.asarray(labels), backend=name)
    expected = matte(image, labels, backend="cpu")
    np.testing.assert_array_equal(found.alpha.get(), expected.alpha)
    np.testing.assert_array_equal(found.foreground.get(), expected.foreground)
    np.testing.assert_array_equal(on_device.get(), PHOTO)


def test_it_can_be_cancelled_between_tiles(backend):
    cancel = Event()
    with pytest.raises(gpucore.Cancelled):
        matte(PHOTO, MASK, backend=backend, progress=lambda now: now.done and cancel.set(), cancel=cancel)


def test_more_tiles_than_one_launch_holds_are_the_same(gpu):
    image = np.tile(data.astronaut(), (4, 4, 1))
    assert_same_matte(image, ndimage.uniform_filter(image[..., 0], 15) > 128, "cuda")

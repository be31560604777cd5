from threading import Event

import numpy as np
import pytest
from skimage import data

import gpucore
from gpucore.segmentation import _segment_many


def noisy_disc(shape, centre, radius, level, noise, seed):
    y, x = np.indices(shape)
    disc = np.hypot(y - centre[1], x - centre[0]) < radius
    values = 60 + level * disc[..., None] + np.random.default_rng(seed).normal(0, noise, (*shape, 3))
    return values.clip(0, 255).astype(np.uint8)


def pictures():
    """Of unlike sizes and contrast. Their boxes touch the sides, overlap, are thin, or hold nothing."""
    coffee = data.coffee()[::6, ::6]
    return [
        (coffee, (28, 2, 70, 52)),
        (noisy_disc((40, 50), (50, 40), 22, 40, 14, 0), (24, 14, 50, 40)),
        (noisy_disc((33, 21), (0, 0), 15, 120, 2, 1), (0, 0, 21, 33)),
        (coffee[::-1], {2: (28, 14, 70, 64), 5: (40, 40, 60, 60), 300: (10, 10, 12, 30)}),
        (np.full((20, 20, 3), [10, 20, 30], np.uint8), (4, 4, 16, 16)),
        (noisy_disc((30, 30), (15, 15), 2, 9, 6, 2), (10, 10, 20, 20)),
        (noisy_disc((30, 30), (15, 15), 9, 90, 3, 3), [(4, 4, 26, 26), (4, 4, 26, 26)]),
        (data.coins()[20:90:2, 20:130:2], [(2, 4, 24, 30), (28, 4, 52, 30)]),
        (data.coins()[100:160:2, 20:80:2], (2, 2, 26, 26)),
    ]


@pytest.fixture
def mosaics(monkeypatch):
    """A list that gets the number of pictures in each mosaic."""
    sizes, usual = [], _segment_many.cut_mosaic
    monkeypatch.setattr(
        _segment_many, "cut_mosaic", lambda some, *rest: sizes.append(len(some)) or usual(some, *rest)
    )
    return sizes


def assert_as_alone(cases, backend, **options):
    cuts = gpucore.segment_many(*zip(*cases, strict=True), backend=backend, **options)
    assert len(cuts) == len(cases)
    for cut, (image, boxes) in zip(cuts, cases, strict=True):
        alone = gpucore.segment(image, boxes, backend="cpu", **options)
        np.testing.assert_array_equal(cut.labels, alone.labels, strict=True)
        assert (cut.empty, cut.backend) == (alone.empty, backend)


@pytest.mark.parametrize("options", [{}, {"smoothness": 6, "color_weight": 0.3, "spacing": (2, 1)}])
def test_each_picture_gets_the_labels_that_it_gets_alone(backend, options, mosaics):
    assert_as_alone(pictures(), backend, **options)
    assert mosaics == ([] if backend == "cpu" else [6, 2])


def test_a_faint_picture_keeps_its_own_contrast_beside_a_strong_one(device_backend, mosaics):
    strong = noisy_disc((40, 40), (20, 20), 11, 150, 20, 0)[..., 0] * np.uint16(200)
    faint = noisy_disc((40, 70), (20, 20), 11, 30, 8, 1)[..., 0].astype(np.uint16)
    faint[:, 50:] += 5000
    assert_as_alone([(strong, (5, 5, 35, 35)), (faint, (5, 5, 35, 35))], device_backend)
    assert mosaics == [2]


def test_a_volume_and_a_long_picture_are_cut_apart_and_keep_their_places(device_backend, mosaics):
    volume, strip = np.zeros((20, 20, 20), np.uint8), np.zeros((8, 2100), np.uint8)
    volume[6:14, 6:14, 6:14] = strip[2:6, 10:30] = 200
    first, second = pictures()[1:3]
    assert_as_alone([first, (volume, (3, 3, 3, 17, 17, 17)), (strip, (5, 0, 35, 8)), second], device_backend)
    assert mosaics == [2]


def test_pictures_on_the_device_give_labels_there(device):
    cases = pictures()[1:3]
    images = [device.xp.asarray(image) for image, _ in cases]
    for cut, case in zip(gpucore.segment_many(images, [box for _, box in cases]), cases, strict=True):
        np.testing.assert_array_equal(cut.labels.get(), gpucore.segment(*case, backend="cpu").labels)


def test_many_pictures_fill_several_mosaics_and_can_be_cancelled(device_backend, mosaics, monkeypatch):
    monkeypatch.setattr(_segment_many, "_MOST_PICTURES", 2)
    cases, cancel, seen = pictures()[1:2] * 5, Event(), []
    images, boxes = zip(*cases, strict=True)
    gpucore.segment_many(images, boxes, backend=device_backend, progress=lambda one: seen.append(one.done))
    assert (seen, mosaics) == ([0, 2, 4], [2, 2])
    cancel.set()
    with pytest.raises(gpucore.Cancelled):
        gpucore.segment_many(images, boxes, backend=device_backend, cancel=cancel)


@pytest.mark.parametrize(
    ("boxes", "message"),
    [
        ([(1, 1, 5, 5), (20, 20, 30, 30)], r"images\[1\]: The box 20,20,30,30 lies outside"),
        ([None, (1, 1, 5, 5)], r"images\[0\]: It has no box"),
        ([(1, 1, 5, 5)], "2 images, and boxes for 1"),
    ],
)
def test_a_bad_entry_is_named(boxes, message):
    with pytest.raises(gpucore.InputError, match=message):
        gpucore.segment_many(np.zeros((2, 9, 9)), boxes, backend="cpu")


def test_no_images_give_no_results():
    assert gpucore.segment_many([], [], backend="cpu") == []

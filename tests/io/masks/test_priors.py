"""What other tools save, told apart: masks, label images and probability maps."""

import numpy as np
import PIL.Image
import pytest
import tifffile
from scipy import ndimage
from skimage import color, segmentation

from gpucore import InputError, read_image, segment
from gpucore.io import read_prior, read_strokes, write_labels

RANDOM = np.random.default_rng(0)
Y, X = np.mgrid[:120, :160]
RADIUS = np.hypot(Y - 60, X - 70)
DISC = RADIUS < 40
SOFT = 1 / (1 + np.exp((RADIUS - 40) / 4))
SEEDS = np.zeros(DISC.shape, int)
SEEDS.flat[np.sort(RANDOM.choice(SEEDS.size, 255, replace=False))] = np.arange(1, 256)

MAPS = {
    "soft": SOFT,
    "sharp": np.clip(40.5 - RADIUS, 0, 1),
    "blurred box": ndimage.uniform_filter(((abs(Y - 60) < 30) & (abs(X - 70) < 40)) * 1.0, 3),
    "noisy": np.clip(SOFT + RANDOM.normal(0, 0.1, SOFT.shape), 0, 1),
    "unsure": 0.03 + 0.15 * SOFT,
    "ramp": np.tile(np.linspace(0, 1, 1600), (20, 1)),
    "enlarged": np.kron(SOFT[::4, ::4], np.ones((8, 8))),
}
LABELS = {
    "only the second": DISC * 2,
    "two": DISC + 2 * (X > 140),
    "nested": DISC * 1 + (RADIUS < 38),
    "spread out": DISC * 128 + 255 * (X > 140),
    "nested and spread out": 85 * (DISC * 1 + (RADIUS < 30) + (RADIUS < 15)),
    "255 cells": segmentation.expand_labels(SEEDS, 3),
    "255 touching cells": segmentation.expand_labels(SEEDS, 99),
    "classes": RANDOM.integers(0, 30, 256)[segmentation.expand_labels(SEEDS, 99)],
    "thin strokes": np.where((X + Y) % 7 == 0, (X + Y) // 7 * 6, 0),
}


def saved(tmp_path, array, name="a.png"):
    path = tmp_path / name
    if name.endswith(".npy"):
        np.save(path, array)
    elif name.endswith(".tif"):
        tifffile.imwrite(path, array)
    else:
        PIL.Image.fromarray(array).save(path)
    return path


@pytest.mark.parametrize("name", MAPS)
@pytest.mark.parametrize(
    ("dtype", "scale", "file"), [("u1", 255, "a.png"), ("u2", 65535, "a.png"), ("i8", 255, "a.npy")]
)
def test_a_probability_map_is_not_hundreds_of_objects(tmp_path, name, dtype, scale, file):
    path = saved(tmp_path, np.rint(MAPS[name] * scale).astype(dtype), file)
    prior = read_prior(path)
    assert prior.dtype == np.float32
    np.testing.assert_allclose(prior, MAPS[name], atol=0.51 / scale)
    assert read_strokes(path).max() == 1


@pytest.mark.parametrize("name", LABELS)
@pytest.mark.parametrize(("dtype", "file"), [("u1", "a.png"), ("u2", "a.png"), ("f4", "a.tif")])
@pytest.mark.parametrize("read", [read_prior, read_strokes])
def test_a_label_image_is_not_probabilities(tmp_path, name, dtype, file, read):
    found = read(saved(tmp_path, LABELS[name].astype(dtype), file))
    np.testing.assert_array_equal(found, LABELS[name].astype(np.uint32), strict=True)


@pytest.mark.parametrize(
    "value", [True, np.uint8(1), np.uint8(255), np.uint16(65535), np.float32(1), np.uint8(0)]
)
def test_one_value_is_a_mask(tmp_path, value):
    np.testing.assert_array_equal(
        read_prior(saved(tmp_path, DISC * value, "a.npy")), DISC * bool(value), strict=True
    )


GREY = np.rint(SOFT * 255).astype(np.uint8)
PHOTO = RANDOM.integers(0, 256, (*DISC.shape, 3), np.uint8)


@pytest.mark.parametrize(
    ("name", "array", "error"),
    [
        ("a.tif", np.where(SOFT > 1e-4, SOFT, np.nan).astype(np.float32), 1e-3),
        ("a.npy", SOFT[None, None].astype(np.float16), 1e-3),
        ("a.npy", SOFT * 255, 1e-6),
        ("a.png", np.rint(SOFT * 100).astype(np.uint8), 0.006),
        ("a.png", np.dstack([PHOTO, GREY]), 0.002),
        ("a.png", np.dstack([GREY] * 3), 0.002),
        ("a.gif", GREY, 0.002),
        ("a.jpg", np.dstack([GREY] * 3), 0.05),
    ],
)
def test_probabilities_are_found_however_they_were_saved(tmp_path, name, array, error):
    np.testing.assert_allclose(read_prior(saved(tmp_path, array, name), (480, 640)), SOFT, atol=error)


def test_a_trimap_is_unsure_in_its_band(tmp_path):
    trimap = np.uint8([0, 128, 255])[DISC * 1 + (RADIUS < 30)]
    np.testing.assert_allclose(read_prior(saved(tmp_path, trimap)), trimap / 255, atol=1e-6)


def test_objects_come_from_classes_colors_and_palettes(tmp_path):
    labels = LABELS["two"].astype(np.uint8)
    scores = np.moveaxis(np.eye(3)[labels] * 0.7 + 0.1, -1, 0)
    np.testing.assert_array_equal(read_prior(saved(tmp_path, scores, "a.npy"), labels.shape), labels)
    painted = np.uint8(color.label2rgb(labels, colors=["red", "blue"]) * 255)
    np.testing.assert_array_equal(read_prior(saved(tmp_path, painted)), labels)
    voc = PIL.Image.fromarray(np.where(~DISC & (RADIUS < 43), 255, labels))
    voc.putpalette([0, 0, 0, 128, 0, 0, 0, 128, 0, *[224, 224, 192] * 253])
    voc.save(tmp_path / "voc.png")
    np.testing.assert_array_equal(read_prior(tmp_path / "voc.png"), labels)


@pytest.mark.parametrize(
    ("name", "array", "cause"),
    [
        ("a.npy", (40 - RADIUS) / 4, "logits"),
        ("a.npy", DISC - 1, "down to -1"),
        ("a.npy", np.ones((5, 6, 7)), "the image's 2 axes"),
        ("a.png", GREY.T, "swapped"),
        ("a.png", PHOTO, "photo"),
    ],
)
def test_what_is_no_prior_is_named(tmp_path, name, array, cause):
    with pytest.raises(InputError, match=cause):
        read_prior(saved(tmp_path, array, name), DISC.shape)


def test_a_nifti_prior_is_placed_by_its_affine(tmp_path):
    nibabel = pytest.importorskip("nibabel")
    labels = np.zeros((12, 10, 8), np.uint8)
    labels[4:8, 2:6, 4:6], labels[8:10, 2:4, 2:6] = 1, 2
    whole = nibabel.Nifti1Image(labels, np.diag([-1, 2, 3, 1]))
    nibabel.save(whole, tmp_path / "image.nii")
    image = read_image(tmp_path / "image.nii")
    nibabel.save(nibabel.as_closest_canonical(whole.slicer[3:11, 1:7, 2:7]), tmp_path / "crop.nii")
    np.testing.assert_array_equal(read_prior(tmp_path / "crop.nii", image), labels.T)
    nibabel.save(nibabel.as_closest_canonical(whole.slicer[::2, ::2, ::2]), tmp_path / "coarse.nii")
    np.testing.assert_array_equal(read_prior(tmp_path / "coarse.nii", image), labels[::2, ::2, ::2].T)


@pytest.mark.parametrize("read", [read_prior, read_strokes])
@pytest.mark.parametrize("file", ["a.png", "a.tif", "a.npy"])
def test_tens_of_thousands_of_labels_come_back_as_they_were_written(tmp_path, read, file):
    y, x = np.indices((840, 840))
    labels = (y // 3 * 280 + x // 3 + 1) * (x > 5)
    write_labels(tmp_path / file, labels)
    np.testing.assert_array_equal(read(tmp_path / file), labels)


def test_a_palettes_lone_or_gradual_numbers_stay_numbers_on_the_way_to_segment(tmp_path):
    stripes = PIL.Image.fromarray(np.uint8(X[:12] // 4 * 4 + 90))
    stripes.putpalette([0, 0, 0, *RANDOM.integers(1, 255, 3 * 255).tolist()])
    stripes.save(tmp_path / "a.png")
    labels = segment(X[:12] // 4, foreground=read_strokes(tmp_path / "a.png"), backend="cpu").labels
    np.testing.assert_array_equal(labels, stripes)

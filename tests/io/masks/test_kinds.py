"""What whole numbers are taken for, as an array and as a file. test_priors.py has more."""

import io

import numpy as np
import PIL.Image
import pytest
from scipy import ndimage
from skimage.segmentation import expand_labels

from gpucore.io import read_prior, read_strokes
from gpucore.prior_kinds import as_prior, as_strokes
from gpucore.runtime import InputError, choose_backend, to_host

RANDOM = np.random.default_rng(0)
Y, X = np.indices((300, 400))
RADIUS = np.hypot(Y - 140, 0.8 * X - 170)
DISC, SOFT = RADIUS < 90, 1 / (1 + np.exp((RADIUS - 90) / 5))
CLOUDS = 1 / (1 + np.exp(-60 * ndimage.gaussian_filter(RANDOM.normal(size=Y.shape), 9)))


def cells(count, radius=999):
    seeds = np.zeros(Y.shape, int)
    seeds.flat[np.sort(RANDOM.choice(seeds.size, count, replace=False))] = np.arange(1, count + 1)
    return expand_labels(seeds, radius)


def compressed(mask, quality):
    file = io.BytesIO()
    PIL.Image.fromarray(np.uint8(255 * mask)).save(file, "JPEG", quality=quality)
    return np.asarray(PIL.Image.open(file))


MASKS = {
    f"{value} in {dtype}": (DISC * value).astype(dtype)
    for dtype, values in {"u1": (1, 128, 255), "u2": (255, 4095, 65535), "i8": (255,), "f4": (255,)}.items()
    for value in values
}
SHADES = {
    **{f"JPEG {quality}": (compressed(DISC, quality), 255) for quality in (10, 50, 75, 95, 100)},
    "JPEG of a thin line": (compressed(abs(RADIUS - 90) < 2, 75), 255),
    "8 bits": (np.uint8(255 * CLOUDS), 255),
    "16 bits": (np.uint16(65535 * CLOUDS), 65535),
    "8 bits in 16": (np.uint16(255 * SOFT), 255),
    "16 bits in 32": (np.int32(65535 * SOFT), 65535),
    "percent": (np.uint8(np.rint(100 * SOFT)), 100),
    "enlarged": (np.uint8(255 * CLOUDS[::4, ::4]).repeat(8, 0).repeat(8, 1), 255),
    "16 bits enlarged": (np.uint16(65535 * CLOUDS[::4, ::4]).repeat(8, 0).repeat(8, 1), 65535),
    "a volume": (np.uint8(255 * SOFT * np.array([0, 0.3, 0.8, 1, 0.8, 0])[:, None, None]), 255),
}
LABELS = {
    "a lone 7": np.uint8(7 * DISC),
    "a lone 300": np.uint16(300 * DISC),
    "a lone 255 in 32 bits": np.uint32(255 * DISC),
    "a ramp in 32 bits": np.uint32(X),
    **{f"{count} apart": np.uint16(cells(count, 2)) for count in (200, 3000)},
    **{f"{count} touching": np.uint16(cells(count)) for count in (20, 200, 3000, 30_000)},
    "sparse": np.uint16(RANDOM.choice(65_536, 3001, replace=False)[cells(3000)] * DISC),
    "in thousands": np.int32(RANDOM.integers(24, 34, 201)[(few := cells(200))] * 1000 + few),
    "tiles": np.uint16(Y // 2 * 200 + X // 2),
    "layers": np.uint8(Y // 10),
    "classes": np.uint8(RANDOM.integers(0, 150, 501)[cells(500)]),
    "classes and void": np.uint8(
        np.where(abs(RADIUS - 90) < 3, 255, RANDOM.integers(0, 21, 501)[cells(500)])
    ),
    "numbered anew in each slice": np.uint8([cells(250) for _ in range(5)]),
}


def as_array_and_file(tmp_path, values, interpret, read):
    np.save(tmp_path / "a.npy", values)
    from_file = read(tmp_path / "a.npy", values.shape)
    return interpret(values), from_file, interpret(from_file)


def priors(tmp_path, values):
    return as_array_and_file(tmp_path, values, lambda given: as_prior(given, "prior"), read_prior)


def strokes(tmp_path, values):
    return as_array_and_file(tmp_path, values, as_strokes, read_strokes)


@pytest.mark.parametrize("name", MASKS)
def test_a_lone_white_is_a_mask(tmp_path, name):
    for found in (*priors(tmp_path, MASKS[name]), *strokes(tmp_path, MASKS[name])):
        np.testing.assert_array_equal(found, DISC)


@pytest.mark.parametrize("name", SHADES)
def test_shades_are_probabilities_and_their_brighter_half_is_a_stroke(tmp_path, name):
    values, scale = SHADES[name]
    for found in priors(tmp_path, values):
        np.testing.assert_allclose(found, values / scale, atol=1e-6)
    for found in strokes(tmp_path, values):
        assert (found[values > 0.6 * scale] == 1).all()
        assert not found[values < 0.4 * scale].any()


@pytest.mark.parametrize("name", LABELS)
def test_instances_and_classes_keep_their_numbers(tmp_path, name):
    for found in (*priors(tmp_path, LABELS[name]), *strokes(tmp_path, LABELS[name])):
        np.testing.assert_array_equal(found, LABELS[name])


def test_values_on_a_device_are_read_alike(backend):
    chosen = choose_backend(backend)
    for values in (*MASKS.values(), *LABELS.values(), *(values for values, _ in SHADES.values())):
        found = as_prior(chosen.array(values), "prior", chosen.xp)
        np.testing.assert_array_equal(to_host(found), as_prior(values, "prior"), strict=True)


def test_a_map_that_never_nears_white_is_warned_of(caplog):
    assert as_prior(np.uint8(40 * CLOUDS), "prior").max() < 0.5
    assert "reaches only 39 of 255" in caplog.text


@pytest.mark.parametrize(("peak", "scale"), [(60, 100), (97, 100), (999, 1000), (4095, 4095), (9900, 10_000)])
def test_a_map_on_a_lesser_scale_is_asked_about_and_then_read_on_it(tmp_path, peak, scale):
    values = np.uint16(peak * SOFT)
    np.save(tmp_path / "a.npy", values)
    for read in (lambda: as_prior(values, "prior"), lambda: read_prior(tmp_path / "a.npy")):
        with pytest.raises(InputError, match=f"out of {scale:,}.*prior_kind='probabilities'"):
            read()
    found = read_prior(tmp_path / "a.npy", prior_kind="probabilities")
    np.testing.assert_allclose(found, values / scale, atol=1e-6)

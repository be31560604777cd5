import numpy as np
import pytest
from skimage.measure import regionprops

from gpucore import InputError, measure_objects

RANDOM = np.random.default_rng(0)


@pytest.mark.parametrize(("shape", "spacing"), [((9, 14), (0.5, 2)), ((5, 6, 7), (3, 0.5, 0.25))])
def test_measures_equal_scikit_images(backend, monkeypatch, shape, spacing):
    monkeypatch.setattr("gpucore.measures._regions._PIXELS_AT_ONCE", 50)
    labels, image = RANDOM.choice([0, 2, 3, 9], shape), RANDOM.random((*shape, 2))
    labels[:4] = 0
    found = measure_objects(labels, image, spacing=spacing, backend=backend)
    expected = regionprops(labels, image, spacing=spacing)
    names = {"numbers": "label", "counts": "num_pixels", "sizes": "area", "centroids": "centroid"}
    for ours, theirs in {**names, "means": "intensity_mean"}.items():
        np.testing.assert_allclose(getattr(found, ours), [getattr(region, theirs) for region in expected])


def test_huge_labels_zero_and_missing_values(backend):
    found = measure_objects(
        [[0, 2**60, 2**60, 5]], [[1, np.nan, 4, np.inf]], include_zero=True, backend=backend
    )
    assert (found.numbers.tolist(), found.counts.tolist()) == ([0, 5, 2**60], [1, 1, 2])
    np.testing.assert_array_equal(found.means, [[1], [np.nan], [4]])


@pytest.mark.parametrize("objects", [0, 1])
def test_a_mask_needs_no_image(backend, objects):
    found = measure_objects(np.full((2, 3), bool(objects)), backend=backend)
    assert (found.centroids.tolist(), found.means.shape) == ([[0.5, 1]] * objects, (objects, 0))


@pytest.mark.parametrize(
    ("settings", "cause"), [({"image": np.ones((3, 2))}, "labels' shape"), ({"spacing": (1, 0)}, "positive")]
)
def test_bad_input_is_named(settings, cause):
    with pytest.raises(InputError, match=cause):
        measure_objects(np.ones((2, 3), int), backend="cpu", **settings)

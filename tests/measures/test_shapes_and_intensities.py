"""`measure_shapes` and `measure_intensities`, against scikit-image, SimpleITK and geometry."""

import numpy as np
import pytest
from scipy import ndimage
from skimage.measure import regionprops

import gpucore
from gpucore import measure_intensities, measure_shapes
from gpucore.measures import _regions


def blobs(shape):
    """Objects with holes and odd numbers, which touch each other and the edge."""
    field = ndimage.gaussian_filter(np.random.default_rng(3).normal(size=shape), 2)
    return (np.digitize(field, np.quantile(field, [0.4, 0.6, 0.8])) * 7).astype(np.uint16)


def ball(radius, spacing):
    axes = [np.arange(-radius - 2 * step, radius + 2 * step, step) + 0.3 * step for step in spacing]
    return sum(axis**2 for axis in np.meshgrid(*axes, indexing="ij")) <= radius**2


@pytest.mark.parametrize("spacing", [(1, 1), (0.3, 2), (1, 1, 1), (2.5, 0.5, 0.7)])
def test_bounds_and_axes_are_scikit_images(spacing):
    labels = blobs((24, 30, 18)[: len(spacing)])
    shapes, regions = measure_shapes(labels, spacing=spacing), regionprops(labels, spacing=spacing)
    assert shapes.numbers.tolist() == [7, 14, 21]
    assert np.hstack([shapes.starts, shapes.stops]).tolist() == [list(region.bbox) for region in regions]
    expected = [(region.axis_major_length, region.axis_minor_length) for region in regions]
    np.testing.assert_allclose(shapes.axis_lengths[:, [0, -1]], expected)


def test_the_longest_axis_points_along_a_rod():
    [[longest, _, _]] = measure_shapes(np.eye(9, dtype=bool)[:, None], spacing=(3, 1, 4)).axis_directions
    np.testing.assert_allclose(abs(longest), [0.6, 0, 0.8], atol=1e-12)


def test_perimeters_are_scikit_images_by_crofton():
    labels = blobs((40, 50))
    expected = [0.5 * region.perimeter_crofton for region in regionprops(labels)]
    np.testing.assert_allclose(measure_shapes(labels, spacing=(0.5, 0.5)).perimeters, expected)


@pytest.mark.parametrize("shape", [(40, 50), (14, 20, 18)])
def test_perimeters_and_surfaces_are_simpleitks_where_pixels_are_square(shape):
    sitk = pytest.importorskip("SimpleITK")
    labels, spacing = blobs(shape), (0.4,) * len(shape)
    image, peer = sitk.GetImageFromArray(labels), sitk.LabelShapeStatisticsImageFilter()
    image.SetSpacing(spacing)
    peer.Execute(image)
    expected = [peer.GetPerimeter(number) for number in peer.GetLabels()]
    np.testing.assert_allclose(measure_shapes(labels, spacing=spacing).perimeters, expected, rtol=1e-6)


@pytest.mark.parametrize("spacing", [(1, 1), (0.25, 2), (1, 1, 1), (3, 0.5, 0.5), (0.7, 1, 2)])
def test_a_ball_has_its_true_surface_and_axes_at_any_spacing(spacing):
    shapes = measure_shapes(ball(25, spacing), spacing=spacing)
    true = 2 * np.pi * 25 if len(spacing) == 2 else 4 * np.pi * 25**2
    np.testing.assert_allclose(shapes.perimeters, true, rtol=0.01)
    np.testing.assert_allclose(shapes.axis_lengths, 50, rtol=0.01)


@pytest.mark.parametrize("spacing", [(1e-9, 1e-9, 1e-9), (1000, 0.01, 0.01)])
def test_extreme_spacings_give_finite_surfaces(spacing):
    assert 0 < measure_shapes(np.ones((2, 3, 4), bool), spacing=spacing).perimeters[0] < np.inf


@pytest.mark.parametrize("shape", [(40, 50), (14, 20, 18)])
def test_intensities_are_scikit_images_in_every_slab(monkeypatch, shape):
    monkeypatch.setattr(_regions, "_PIXELS_AT_ONCE", 400)
    labels, image = blobs(shape), np.random.default_rng(0).integers(-1000, 3000, (*shape, 2), np.int16)
    found, regions = measure_intensities(labels, image), regionprops(labels, image.astype(float))
    for ours, name in zip(list(vars(found).values())[1:], ("mean", "std", "min", "max"), strict=False):
        np.testing.assert_allclose(ours, [region[f"intensity_{name}"] for region in regions])
    assert found.totals.tolist() == [image[labels == number].sum(0).tolist() for number in (7, 14, 21)]


def test_a_small_spread_of_large_values_is_kept():
    assert measure_intensities([[1, 1]], [[1e12, 1e12 + 1]]).deviations.tolist() == [[0.5]]


def test_pixels_without_a_value_are_left_out():
    found = measure_intensities([[1, 1, 1, 1, 2]], [[np.nan, 2, 6, -np.inf, np.nan]])
    table = np.hstack([found.means, found.deviations, found.minima, found.maxima, found.totals])
    np.testing.assert_array_equal(table, [[4, 2, 2, 6, 8], [np.nan] * 4 + [0]])


@pytest.mark.parametrize("shape", [(3, 4), (2, 3, 4)])
def test_an_image_without_objects_has_no_rows(shape):
    labels = np.zeros(shape, np.uint8)
    assert measure_shapes(labels).axis_lengths.shape == (0, len(shape))
    assert measure_intensities(labels, labels).totals.shape == (0, 1)


@pytest.mark.parametrize("dtype", [np.uint64, np.float64])
def test_labels_may_be_huge(dtype):
    labels = np.array([[2**50, 0, 3]], dtype)
    assert measure_shapes(labels).starts.tolist() == [[0, 2], [0, 0]]
    assert measure_intensities(labels, [[5, 6, 7]]).totals.tolist() == [[7], [5]]


def test_a_series_of_volumes_is_refused():
    with pytest.raises(gpucore.InputError, match="one volume at a time"):
        measure_shapes(np.ones((2, 2, 2, 2), int))

from threading import Event

import numpy as np
import pytest
from scipy import ndimage
from skimage import data, measure

import gpucore
from gpucore import SuperpixelHierarchy, superpixels
from gpucore.superpixel import _cpu, _cuda

PHOTO = data.astronaut()[40:240:4, 120:360:4]


def noise(*shape):
    return np.random.default_rng(0).integers(0, 256, shape, np.uint8)


def assert_is_partition(labels, count):
    assert labels.dtype == np.int32
    assert np.unique(labels).tolist() == list(range(count))
    assert measure.label(labels, background=-1, connectivity=1).max() == count


def lies_within(fine, coarse):
    return len(np.unique(np.stack([fine.ravel(), coarse.ravel()]), axis=1).T) == len(np.unique(fine))


IMAGES = {
    "photo": PHOTO,
    "flat": np.zeros((21, 34)),
    "ramp": np.arange(300.0)[None] ** 3,  # Each pixel prefers the one before it, so few choices are mutual.
    "column": noise(50, 1),
    "checks": np.indices((20, 20)).sum(axis=0) % 2 == 0,
    "channels": noise(15, 17, 7),
    "volume": noise(6, 9, 11),
    "colour volume": noise(5, 6, 7, 2),
    "two pixels": [[1, 2]],
    "one pixel": [[1]],
}


@pytest.mark.parametrize("name", IMAGES)
def test_every_cut_has_exactly_its_count_of_connected_regions_and_cuts_nest(backend, name):
    hierarchy = SuperpixelHierarchy(IMAGES[name], backend=backend)
    assert hierarchy.backend == backend
    pixels, coarser = np.prod(hierarchy.shape), np.zeros(hierarchy.shape)
    for count in np.unique(np.geomspace(1, pixels, 9).round().astype(int)):
        labels = hierarchy.cut(count)
        assert_is_partition(labels, count)
        assert lies_within(labels, coarser)
        coarser = labels


@pytest.mark.parametrize("name", IMAGES)
def test_both_backends_give_the_same_bytes(device_backend, name):
    device, cpu = (SuperpixelHierarchy(IMAGES[name], 3.5, backend=backend) for backend in ("cuda", "cpu"))
    assert np.array_equal(device.costs, cpu.costs)
    count = len(cpu.costs) // 20 + 1
    assert np.array_equal(device.cut(count), cpu.cut(count))


@pytest.mark.parametrize("stall", [1, 4])
def test_eager_rounds_and_short_launches_agree_on_both_backends(device_backend, monkeypatch, stall):
    monkeypatch.setattr(_cuda, "STALL", stall)
    monkeypatch.setattr(_cpu, "STALL", stall)
    monkeypatch.setattr(_cuda, "_VISITS_PER_LAUNCH", 1)
    monkeypatch.setattr(_cpu, "_SLICE", 500)
    labels = superpixels(PHOTO, 25, spacing=(3, 1), backend="cuda")
    assert_is_partition(labels, 25)
    assert np.array_equal(labels, superpixels(PHOTO, 25, spacing=(3, 1), backend="cpu"))


@pytest.mark.parametrize("name", IMAGES)
@pytest.mark.parametrize(("least_listed", "stall"), [(1, 32), (1, 5), (40, 32)])
def test_rounds_on_neighbour_lists_give_the_cpus_tree(device_backend, monkeypatch, name, least_listed, stall):
    monkeypatch.setattr(_cuda, "_LEAST_LISTED_REGIONS", least_listed)
    monkeypatch.setattr(_cuda, "STALL", stall)
    monkeypatch.setattr(_cpu, "STALL", stall)
    device, cpu = (SuperpixelHierarchy(IMAGES[name], backend=backend) for backend in ("cuda", "cpu"))
    assert np.array_equal(device.costs, cpu.costs)
    count = len(cpu.costs) // 20 + 1
    assert np.array_equal(device.cut(count), cpu.cut(count))


def test_a_cell_with_very_many_neighbours_is_left_to_the_table(device_backend, monkeypatch):
    monkeypatch.setattr(_cuda, "_LEAST_LISTED_REGIONS", 1)
    monkeypatch.delattr(_cuda._NeighbourLists, "merge_pairs")
    ramp = np.cumsum(np.arange(150.0))  # Each pixel is most like the one before, so they form one cell.
    pairs = 2 + np.arange(150) // 2 % 2
    image = np.stack([pairs, ramp / ramp[-1], pairs])
    device, cpu = (SuperpixelHierarchy(image, backend=backend) for backend in ("cuda", "cpu"))
    assert np.array_equal(device.costs, cpu.costs)


@pytest.mark.parametrize("shape", [(1000, 1200, 3), (60, 70, 80)])
def test_racing_threads_agree_with_the_cpu(gpu, shape):
    image = ndimage.uniform_filter(noise(*shape), 5)
    device, cpu = (SuperpixelHierarchy(image, backend=backend) for backend in ("cuda", "cpu"))
    assert np.array_equal(device.costs, cpu.costs)
    assert np.array_equal(device.cut(777), cpu.cut(777))


@pytest.mark.parametrize("shape", [(40, 50), (14, 18, 22)])
def test_no_region_straddles_a_clear_edge(backend, shape):
    ball = sum((place - length / 2) ** 2 for place, length in zip(np.indices(shape), shape, strict=True))
    inside = ball < (min(shape) / 3) ** 2
    assert lies_within(superpixels(inside + noise(*shape) / 2000, 30, backend=backend), inside)


@pytest.mark.parametrize(
    "convert",
    [
        lambda image: image / 256,
        lambda image: image.astype(np.uint16) * 16,
        lambda image: image.astype(">i4") - 1000,
        lambda image: np.asfortranarray(image, np.float32),
        lambda image: np.dstack([image, np.full(image.shape[:2], 255)]),
    ],
)
def test_dtype_range_and_an_opaque_alpha_change_nothing(convert):
    assert np.array_equal(
        superpixels(convert(PHOTO), 40, backend="cpu"), superpixels(PHOTO, 40, backend="cpu")
    )


def test_nan_and_inf_are_taken_as_extremes(backend):
    image = noise(20, 20).astype(float)
    image[:5], image[-1] = np.nan, np.inf
    assert_is_partition(superpixels(image, 12, backend=backend), 12)


@pytest.mark.parametrize(
    ("shape", "options", "expected"),
    [
        ((10, 20, 30), {}, (10, 20, 30)),
        ((2, 2, 3), {}, (2, 2)),
        ((20, 20, 9), {}, (20, 20)),
        ((8, 8, 8), {}, (8, 8, 8)),
        ((9, 9, 3), {"channel_axis": None}, (9, 9, 3)),
        ((9, 9, 3), {"spacing": (1, 1, 4)}, (9, 9, 3)),
        ((9, 9, 40), {"channel_axis": -1}, (9, 9)),
        ((3, 5, 6, 7), {"channel_axis": 0}, (5, 6, 7)),
    ],
)
def test_channels_are_told_from_a_third_axis(shape, options, expected):
    assert superpixels(noise(*shape), 2, **options, backend="cpu").shape == expected


def test_compactness_shortens_the_borders():
    borders = [
        SuperpixelHierarchy(PHOTO, value, backend="cpu").adjacency(40).weights.sum() for value in (0, 10, 100)
    ]
    assert borders[0] > borders[1] > borders[2]


def test_supervoxels_are_round_in_space_and_not_in_voxels():
    labels = superpixels(noise(24, 64, 64), 60, 1000, spacing=(4, 1, 1), backend="cpu")
    extents = np.mean(
        [[part.stop - part.start for part in box] for box in ndimage.find_objects(labels + 1)], axis=0
    )
    assert 2.5 < extents[1] / extents[0] < 5.5


def test_supervoxels_do_not_thread_through_each_other():
    labels = superpixels(ndimage.gaussian_filter(noise(40, 40, 40) / 1, 2), 64, backend="cpu")
    faces_of_cubes = 3 * 3 * 40 * 40
    assert gpucore.region_graph(labels, backend="cpu").weights.sum() < 2.5 * faces_of_cubes


def test_a_photograph_has_no_specks():
    photo = data.coffee()
    assert np.bincount(superpixels(photo, 400, backend="cpu").ravel()).min() > photo[..., 0].size / 400 / 20


def test_a_photograph_has_hardly_any_slivers():
    regions = measure.regionprops(superpixels(data.coffee(), 400, backend="cpu") + 1)
    aspects = np.array([region.axis_major_length / region.axis_minor_length for region in regions])
    assert np.count_nonzero(aspects > 15) <= 4


@pytest.mark.parametrize("photo", [data.coffee, data.astronaut, data.camera])
def test_small_regions_of_a_photograph_have_interiors(photo):
    labels = superpixels(photo(), 1500, backend="cpu")
    is_interior = ndimage.maximum_filter(labels, 3) == ndimage.minimum_filter(labels, 3)
    assert np.mean(ndimage.mean(is_interior, labels, np.arange(1500)) < 0.2) < 0.03


def test_the_mixed_pixels_of_an_edge_join_its_sides(backend):
    image = np.tile([0] * 23 + [50, 200] + [250] * 23, (48, 1))
    labels = superpixels(image, 16, backend=backend)
    assert lies_within(labels, image > 125)
    assert np.isin(labels[:, 23:25], labels[:, [21, 26]]).all()


def test_a_thin_bright_line_keeps_regions_of_its_own(backend):
    line = np.zeros((48, 48), bool)
    line[4:44, 20:22] = True
    assert lies_within(superpixels(200 * line + noise(48, 48) / 50, 16, backend=backend), line)


@pytest.mark.parametrize("channels", [1, 3])
def test_sensor_noise_makes_no_tendrils(channels):
    y, x = np.indices((200, 260)) % 60
    discs = np.hypot(y - 30, x - 30) < 14
    image = 200 * discs[..., None] + np.random.default_rng(0).normal(20, 4, (200, 260, channels))
    labels = superpixels(image, 100, backend="cpu")
    cores = ndimage.maximum_filter(labels, 3) == ndimage.minimum_filter(labels, 3)
    assert ndimage.maximum_filter(cores, 3).mean() > 0.95
    assert lies_within(labels, discs)


def test_means_leave_out_pixels_that_are_not_finite(backend):
    image = np.array([[1, 2, np.nan, 3], [np.inf, 6, 6, 6]])
    assert SuperpixelHierarchy(image, backend=backend).statistics(1).means.tolist() == [[4]]
    assert np.isnan(SuperpixelHierarchy(image, backend=backend).statistics(8).means).sum() == 2


def test_a_threshold_makes_the_merges_up_to_it(backend):
    hierarchy = SuperpixelHierarchy(PHOTO, backend=backend)
    costs = hierarchy.costs
    assert (np.diff(costs) >= 0).all()
    assert np.array_equal(hierarchy.cut(threshold=costs[-30]), hierarchy.cut(30))
    assert hierarchy.cut(threshold=np.nextafter(costs[-30], 0)).max() + 1 == 31
    assert hierarchy.cut(threshold=0).max() == len(costs)
    assert hierarchy.cut(threshold=np.inf).max() == 0


@pytest.mark.parametrize("image", [PHOTO, noise(5, 6, 7, 2)], ids=["image", "volume"])
def test_statistics_agree_with_scikit_image(backend, image):
    hierarchy = SuperpixelHierarchy(image, backend=backend)
    regions, expected = hierarchy.statistics(9), measure.regionprops(hierarchy.cut(9) + 1, image)
    assert regions.sizes.tolist() == [region.area for region in expected]
    assert np.allclose(regions.means, [region.intensity_mean for region in expected])
    assert np.allclose(regions.centroids, [region.centroid for region in expected])


def test_three_stripes_touch_in_a_row(backend):
    hierarchy = SuperpixelHierarchy(np.repeat([[0, 0, 50, 50, 99, 99]], 2, axis=0), backend=backend)
    graph = hierarchy.adjacency(3)
    assert (graph.tails.tolist(), graph.heads.tolist(), graph.weights.tolist()) == ([0, 1], [1, 2], [2, 2])


def test_device_arrays_give_device_arrays(device):
    hierarchy = SuperpixelHierarchy(device.xp.asarray(noise(9, 9, 3)))
    results = hierarchy.cut(4), hierarchy.costs, hierarchy.statistics(4).means, hierarchy.adjacency(4).tails
    assert all(isinstance(result, device.xp.ndarray) for result in results)


def test_it_can_be_cancelled(backend):
    cancel = Event()
    with pytest.raises(gpucore.Cancelled):
        superpixels(
            PHOTO, 9, backend=backend, progress=lambda report: report.done and cancel.set(), cancel=cancel
        )


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"count": 0}, "from 1 to the image's 20 pixels"),
        ({"count": 21}, "count is 21"),
        ({"count": 2.5}, "whole number"),
        ({"compactness": -1}, "compactness"),
        ({"compactness": np.nan}, "compactness"),
        ({"spacing": (1, 0)}, "spacing"),
        ({"spacing": (1, 1, 1)}, "each of the 2 axes"),
        ({"spacing": 2}, "spacing"),
        ({"channel_axis": 2}, "channel_axis"),
        ({"image": np.zeros(9)}, "two or three axes"),
        ({"image": np.zeros((0, 9))}, "shape"),
        ({"image": np.zeros((4, 9, 0))}, "shape"),
        ({"image": np.zeros((4, 5), complex)}, "dtype"),
    ],
)
def test_bad_input_is_named(options, cause):
    with pytest.raises(gpucore.InputError, match=cause):
        superpixels(**{"image": noise(4, 5), "count": 2, **options}, backend="cpu")


@pytest.mark.parametrize(
    "options", [{}, {"count": 2, "threshold": 1}, {"threshold": -1}, {"threshold": np.nan}]
)
def test_a_cut_needs_one_sound_measure(options):
    with pytest.raises(gpucore.InputError, match="threshold"):
        SuperpixelHierarchy(noise(4, 5), backend="cpu").cut(**options)

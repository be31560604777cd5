"""A closed background stroke bounds its object, and a click finds a blob."""

import numpy as np
import pytest
from scipy import ndimage

import gpucore
from gpucore.segmentation import _sources
from gpucore.segmentation.energy._coarse_answer import CoarseAnswer
from gpucore.segmentation.features._coarse_grid import CoarseGrid
from tests.benchmarks.fixed.mask_workloads import dab_and_ring, loose_box
from tests.segmentation.test_instances import balls


def iou(mask, truth):
    return (mask & truth).sum() / (mask | truth).sum()


def lesion(spacing=(4, 1.4, 1.4), contrast=50, length=1):
    """A faint ball in an organ, in air. `length` stretches it across the slices."""
    shape = [round(size / step) for size, step in zip((72, 64, 64), spacing, strict=True)]
    organ = balls(shape, [(36, 32, 32)], 33, spacing) > 0
    truth = balls(shape, [(36 / length, 29, 34)], 10, (spacing[0] / length, *spacing[1:])) > 0
    noise = np.random.default_rng(0).normal(100, 20, shape)
    return (330 * organ + contrast * truth + noise).astype(np.int16), truth


def cut(image, dab, ring, backend="cpu", **options):
    return gpucore.segment(image, None, dab, ring, **options, backend=backend).labels > 0


@pytest.mark.parametrize("spacing", [(4, 1.4, 1.4), (1.5, 1.5, 1.5), (7, 1, 1), (1, 2, 2)])
@pytest.mark.parametrize("contrast", [50, -50])
def test_a_ring_on_one_slice_bounds_a_faint_lesion(spacing, contrast):
    image, truth = lesion(spacing, contrast)
    assert iou(cut(image, *dab_and_ring(truth), spacing=spacing), truth) > 0.88


@pytest.mark.parametrize("axis", [1, 2])
def test_a_ring_may_be_drawn_across_any_axis(axis):
    image, truth = lesion()
    turned = (np.moveaxis(one, 0, axis) for one in (image, *dab_and_ring(truth)))
    mask = cut(*turned, spacing=np.roll([4, 1.4, 1.4], axis))
    assert iou(np.moveaxis(mask, axis, 0), truth) > 0.88


def test_clear_colours_carry_a_long_object_past_the_rings_ball():
    image, truth = lesion(contrast=70, length=2.5)
    assert iou(cut(image, *dab_and_ring(truth), spacing=(4, 1.4, 1.4)), truth) > 0.88


def test_an_object_that_bends_out_of_the_ring_is_followed_to_its_end():
    path = [(14 + 1.2 * k, 24, 16 + k**2 / 9) for k in range(14)]
    truth = balls((44, 48, 56), [(14, 24, 16), *path], [8] + [3.5] * len(path)) > 0
    image = 100 * truth + np.random.default_rng(0).normal(0, 8, truth.shape)
    assert iou(cut(image, *dab_and_ring(truth), channel_axis=None), truth) > 0.95


def test_a_ring_leaves_out_bone_that_its_slice_does_not_show():
    image, truth = lesion((1.5, 1.5, 1.5), 30)
    bone = np.zeros_like(truth)
    bone[31:39, 12:26] = True
    mask = cut(image + 90 * bone, *dab_and_ring(truth), spacing=(1.5, 1.5, 1.5))
    assert iou(mask, truth) > 0.88


def test_the_side_of_the_image_may_close_a_ring():
    image, truth = (one[:, :, :32] for one in lesion())
    dab, ring = dab_and_ring(truth)
    assert not ndimage.binary_fill_holes(ring.any(0))[dab.any(0)].any()
    assert iou(cut(image, dab, ring, spacing=(4, 1.4, 1.4)), truth) > 0.85


def test_a_ring_at_its_tip_does_not_bound_an_object_that_is_marked_elsewhere():
    truth = balls((40, 44, 44), [(20, 22, 22)], 16) > 0
    image = 100 * truth + np.random.default_rng(0).normal(0, 8, truth.shape)
    dab, ring = dab_and_ring(truth * (np.arange(40) == 5)[:, None, None])
    dab[20, 20:25, 20:25] = True
    assert iou(cut(image, dab, ring), truth) > 0.9


def test_a_small_ring_in_a_large_picture_gives_its_object():
    truth = balls((900, 900), [(400, 500)], 7) > 0
    image = (100 + 30 * truth + np.random.default_rng(0).normal(0, 10, truth.shape)).astype(np.uint8)
    dab, ring = dab_and_ring(truth[None])
    assert iou(cut(image, dab[0], ring[0]), truth) > 0.85


def test_a_ring_that_closes_after_the_dab_bounds_it_and_erasing_takes_that_back():
    image, truth = lesion()
    dab, ring = dab_and_ring(truth)
    live = gpucore.LiveSegmentation(image, spacing=(4, 1.4, 1.4), backend="cpu")
    half, seen = ring & (np.arange(ring.shape[2]) < 24), []
    for strokes in (1 * dab, 1 * dab - half, 1 * dab - ring, 1 * dab):
        live.set_strokes(0, 0, strokes)
        live.update()
        live.commit()
        seen.append(live.labels() > 0)
    assert iou(seen[0], truth) < 0.5
    np.testing.assert_array_equal(seen[2], cut(image, dab, ring, spacing=(4, 1.4, 1.4)))
    np.testing.assert_array_equal(seen[3], seen[0])


def test_in_a_picture_a_ring_round_the_whole_mask_changes_nothing():
    truth = balls((80, 80), [(40, 40)], 12) > 0
    image = 100 * truth + np.random.default_rng(0).normal(0, 8, truth.shape)
    dab, ring = dab_and_ring(truth[None])
    live = gpucore.LiveSegmentation(image, backend="cpu")
    live.set_strokes(0, 0, 1 * dab[0])
    live.commit()
    live.set_strokes(0, 0, 1 * dab[0] - ring[0])
    assert live.commit() is None


@pytest.mark.parametrize("floods", [False, True])
def test_a_ring_bounds_a_models_answer(monkeypatch, floods):
    image, truth = lesion()
    taken = image > 250 if floods else truth | (balls(truth.shape, [(9, 38, 10)], 3) > 0)

    class Tracker:
        def __init__(self, network, scene):
            self.network, self._grid = network, CoarseGrid(scene.image.grid.frame, (1, 1, 1))

        def answers(self, numbers, levels, monitor):
            yield 1, CoarseAnswer(self._grid, np.where(taken, 5000, -5000).astype(np.int16))

    monkeypatch.setattr(pytest.importorskip("gpucore.segmentation.learned._tracking"), "Tracker", Tracker)
    monkeypatch.setattr(_sources, "load_network", lambda *_: None)
    mask = cut(image, *dab_and_ring(truth), spacing=(4, 1.4, 1.4), model="any")
    assert iou(mask, truth) > (0.88 if floods else 0.999)


def nuclei(shape, spacing=None):
    """Nine blurred balls, of which some touch and the last is very faint, with a click near each middle."""
    rng, middle = np.random.default_rng(1), [shape[0] // 2 * spacing[0]] if spacing else []
    centres = np.array([(*middle, 12 + 16 * (k // 3), 12 + 14 * (k % 3) + k // 3) for k in range(9)])
    truth = balls(shape, centres, rng.uniform(5.5, 7.5, 9), spacing)
    levels = np.array([0, *rng.uniform(60, 200, 8), 15])
    image = 30 + ndimage.gaussian_filter(levels[truth], 0.6) + rng.normal(0, 4, shape)
    clicks = np.zeros(shape, np.uint32)
    clicks[tuple((centres / (spacing or 1)).astype(int).T + (np.arange(len(shape)) > 0)[:, None])] = range(
        1, 10
    )
    return image, truth, clicks


@pytest.mark.parametrize(
    "look", [lambda v: v, lambda v: 255 - v, lambda v: 250 - v[..., None] * [0.8, 1, 0.3]]
)
def test_one_pixel_clicks_find_nuclei_and_leave_the_ground(look):
    image, truth, clicks = nuclei((70, 90))
    labels = gpucore.segment(look(image), foreground=clicks, backend="cpu").labels
    scores = [iou(labels == k, truth == k) for k in range(1, 10)]
    assert min(scores) > 0.6
    assert np.mean(scores) > 0.85


def among_bright_nuclei(level, radius):
    """Six bright nuclei round a gap, and a blob of that level in it. Each has a click."""
    angles = np.arange(6) * np.pi / 3
    centres = np.rint([*zip(60 + 30 * np.sin(angles), 60 + 30 * np.cos(angles), strict=True), (60, 70)])
    truth = balls((120, 120), centres, [13] * 6 + [radius])
    levels = np.array([0, *[120] * 6, level])[truth]
    image = (
        60 + ndimage.gaussian_filter(1.0 * levels, 1.5) + np.random.default_rng(0).normal(0, 2, truth.shape)
    )
    clicks = np.zeros(truth.shape, np.uint32)
    clicks[tuple(centres.astype(int).T)] = range(1, 8)
    return image, truth == 7, clicks


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize("level", [0, 5])
def test_a_click_on_a_faint_speck_does_not_take_the_gap_between_bright_nuclei(sign, level):
    image, speck, clicks = among_bright_nuclei(level, 3)
    labels = gpucore.segment(sign * image, foreground=clicks, backend="cpu").labels
    assert np.count_nonzero(labels == 7) < 3 * speck.sum()


def test_a_plain_dark_blob_among_bright_ones_is_found():
    image, blob, clicks = among_bright_nuclei(-50, 5)
    assert iou(gpucore.segment(image, foreground=clicks, backend="cpu").labels == 7, blob) > 0.7


def test_a_lone_click_takes_its_nucleus_and_not_the_faint_tissue_round_it():
    rng = np.random.default_rng(0)
    centres = [(200, 200), *(200 + 16 * (np.argwhere(np.ones((7, 7)))[::2] - 3))]
    truth, tissue = balls((400, 400), centres, 5), balls((400, 400), [(200, 200)], 90)
    levels = ndimage.gaussian_filter(30.0 * (truth > 0), 2) + ndimage.gaussian_filter(14.0 * tissue, 4)
    image = rng.poisson(2 + levels).astype(np.uint8)
    nucleus, click = (balls(truth.shape, [(200, 200)], radius) > 0 for radius in (5, 0.5))
    assert iou(gpucore.segment(image, foreground=click, backend="cpu").labels > 0, nucleus) > 1 / 3


@pytest.mark.parametrize("prompt", ["clicks", "boxes"])
def test_nuclei_in_a_volume_are_all_found(prompt):
    image, truth, clicks = nuclei((12, 60, 60), (2, 1, 1))
    boxes = [loose_box(truth == k, (1, 2, 2)) for k in range(1, 10)]
    prompts = {"foreground": clicks} if prompt == "clicks" else {"box": boxes}
    result = gpucore.segment(image, **prompts, spacing=(2, 1, 1), backend="cpu")
    assert result.empty == ()
    assert min(iou(result.labels == k, truth == k) for k in range(1, 10)) > 0.4


def test_a_lone_click_finds_a_faint_nucleus_in_a_volume():
    shape = (24, 48, 48)
    centre = np.array(shape) // 2
    truth, click = (balls(shape, [centre], radius) > 0 for radius in (7, 1))
    image = ndimage.gaussian_filter(12.0 * truth, 1) + np.random.default_rng(0).normal(50, 10, shape)
    assert iou(gpucore.segment(image, foreground=click, backend="cpu").labels > 0, truth) > 0.6


def test_rings_and_clicks_give_the_same_bytes_on_every_backend(backend):
    image, truth = (one[5:14, 6:36, 10:40] for one in lesion())
    flat, _, clicks = (one[:38, :52] for one in nuclei((70, 90)))
    ground = np.zeros(flat.shape, bool)
    ground[2] = True
    for arguments, spacing in (
        ((image, None, *dab_and_ring(truth)), (4, 1.4, 1.4)),
        ((flat, None, clicks, ground), None),
    ):
        ours, twin = (gpucore.segment(*arguments, spacing=spacing, backend=one) for one in (backend, "cpu"))
        assert ours.labels.sum() > 200
        np.testing.assert_array_equal(ours.labels, twin.labels)


def test_no_box_in_a_dense_noisy_volume_is_left_empty():
    rng = np.random.default_rng(7)
    truth = balls((16, 32, 32), rng.uniform(0, 32, (24, 3)), rng.uniform(2, 5, 24), (2, 1, 1))
    image = ndimage.gaussian_filter(rng.uniform(40, 140, 25)[truth] * (truth > 0), 1) + rng.normal(
        0, 60, truth.shape
    )
    boxes = [loose_box(truth == k, (0, 0, 0)) for k in np.unique(truth) if k]
    assert gpucore.segment(image, boxes, channel_axis=None, backend="cpu").empty == ()

"""Cutting region by region. Its labels must depend on nothing but each object's own region."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import gpucore
from gpucore.segmentation.regions import _plan
from tests.cases.blobs import Watched, blobs, iou


def cut(image, *prompts, executor=None, backend="cpu", **options):
    job = gpucore.RegionJob(image, *prompts, **options)
    labels = np.zeros(job.shape, job.dtype)
    return labels, job.run(labels, executor=executor, backend=backend)


def test_only_the_objects_regions_are_read_and_each_is_found():
    image, truth, boxes = blobs((64, 128, 128), pitch=64)
    watched = Watched(image)
    labels, result = cut(watched, boxes)
    assert watched.was_read.mean() < 0.25
    assert min(iou(labels == k, truth == k) for k in range(1, 5)) > 0.75
    assert result.areas == dict(enumerate(np.bincount(labels.ravel())[1:].tolist(), 1))


def test_a_part_gives_the_same_labels_in_memory(backend):
    image, _, boxes = blobs((40, 80, 80), pitch=40, radii=(4, 6))
    whole, _ = cut(image, boxes)
    moved = {k: np.subtract(boxes[k - 1], (0, 40, 0) * 2) for k in (3, 4)}
    part = gpucore.segment(image[:, 40:], moved, backend=backend).labels
    assert {*np.unique(part)} == {0, 3, 4}
    np.testing.assert_array_equal(part, whole[:, 40:])


def test_the_window_the_call_and_the_regions_agree_whatever_lies_far_from_the_boxes(backend):
    image, _, boxes = blobs((32, 64, 64), pitch=32, radii=(4, 6))
    boxes = [*boxes[:3], np.add(boxes[0], (7, 0, 0) * 2)]  # The last overlaps the first.
    expected, _ = cut(image, boxes)
    assert {*np.unique(expected)} >= {0, 1, 2, 3}
    image[:, 40:, 40:] = np.random.default_rng(0).integers(0, 60_000, (32, 24, 24))
    np.testing.assert_array_equal(gpucore.segment(image, boxes, backend=backend).labels, expected)
    live = gpucore.LiveSegmentation(image, backend=backend)
    for numbers in ((2,), (1, 4), (3,)):
        for number in numbers:
            live.set_box(boxes[number - 1], number)
            live.update()
        live.commit()
    np.testing.assert_array_equal(live.labels(), expected)
    assert live.refit() is None


def test_boxes_clicks_and_a_prior_give_the_same_bytes_on_every_backend(backend):
    image, truth, boxes = blobs((48, 144), pitch=48)
    prompts = {7: boxes[0]}, {300: [(72, 24)]}, (truth == 3) * np.uint32(70_000)
    labels, _ = cut(image, *prompts, backend=backend)
    assert min(iou(labels == k, truth == own) for own, k in enumerate((7, 300, 70_000), 1)) > 0.7
    np.testing.assert_array_equal(labels, cut(image, *prompts)[0])


def test_a_channel_that_holds_only_noise_in_a_region_does_no_harm(backend):
    image, truth, boxes = blobs((64, 128), pitch=64)
    channels = np.dstack([image, np.random.default_rng(1).normal(400, 60, (64, 128, 2))]).astype(np.uint16)
    labels, _ = cut(channels, boxes, channel_axis=-1, backend=backend)
    assert iou(labels > 0, truth > 0) > 0.95


def test_a_crowd_is_divided_and_its_labels_do_not_depend_on_the_order(monkeypatch):
    monkeypatch.setitem(_plan._USUAL_CELLS, 2, 64**2)
    image, truth, boxes = blobs((144, 144), pitch=18, radii=(7, 10))
    labels, result = cut(image, boxes)
    assert result.regions > 6
    together = gpucore.segment(image, boxes, backend="cpu").labels
    scores = [np.mean([iou(one == k, truth == k) for k in range(1, 65)]) for one in (labels, together)]
    assert scores[0] > scores[1] - 0.02
    job = gpucore.RegionJob(image, boxes)
    job._plan.tasks.reverse()
    with ThreadPoolExecutor(2) as executor:
        job.run(backwards := np.zeros_like(labels), executor=executor, backend="cpu")
    np.testing.assert_array_equal(backwards, labels)


def test_a_prior_is_read_in_blocks_and_an_object_may_span_several(monkeypatch):
    monkeypatch.setattr("gpucore.pixels._blocks._BLOCK_CELLS", 500)
    image, truth, _ = blobs((48, 48, 96), pitch=48)
    labels, _ = cut(image, None, None, np.roll(truth, 2, axis=2))
    assert min(iou(labels == k, truth == k) for k in (1, 2)) > 0.75


def test_the_window_of_a_click_grows_until_it_holds_the_object():
    image = np.random.default_rng(0).normal(40, 3, (700, 900))
    image[330:370, 200:650] += 100
    labels, result = cut(image, None, {1: [(400, 350)]})
    assert iou(labels == 1, image > 90) > 0.98
    assert result.cut_off == []


def test_a_clicked_object_that_outgrows_the_largest_window_is_named(monkeypatch):
    monkeypatch.setattr(_plan, "_MOST_GROWN_CELLS", 1)
    image = np.random.default_rng(0).normal(40, 3, (700, 900))
    image[330:370, 200:650] += 100
    assert cut(image, None, {5: [(400, 350)]})[1].cut_off == [5]


class TestResume:
    @pytest.fixture(autouse=True)
    def stopped(self, tmp_path):
        def stop(report):
            if report.done == 2:
                raise KeyboardInterrupt

        self.image, _, self.boxes = blobs((128, 128), pitch=64)
        self.journal, self.labels = tmp_path / "journal", np.zeros((128, 128), np.uint8)
        with pytest.raises(KeyboardInterrupt):
            gpucore.RegionJob(self.image, self.boxes, progress=stop).run(self.labels, self.journal)

    @pytest.mark.parametrize(("lost_bytes", "resumed"), [(0, 2), (9, 1)])
    def test_finished_regions_are_kept(self, lost_bytes, resumed):
        self.journal.write_bytes(self.journal.read_bytes()[: -lost_bytes or None])
        for expected in (resumed, 4):
            job = gpucore.RegionJob(self.image, self.boxes)
            assert job.resume(self.journal)
            assert job.run(self.labels, self.journal, backend="cpu").resumed == expected
        np.testing.assert_array_equal(self.labels, cut(self.image, self.boxes)[0])

    def test_other_pixels_boxes_spacing_or_settings_are_not_resumed(self):
        changed = self.image.copy()
        changed[32, (32, 96)] += 1
        for job in (
            gpucore.RegionJob(changed, self.boxes),
            gpucore.RegionJob(self.image, self.boxes[::-1]),
            gpucore.RegionJob(self.image, self.boxes, spacing=(1, 1.01)),
            gpucore.RegionJob(self.image, self.boxes, settings=gpucore.SegmentSettings(smoothness=2)),
        ):
            assert not job.resume(self.journal)


def test_a_journal_of_version_1_is_read():
    from gpucore.segmentation.regions._journal import read_journal

    [entry] = read_journal(Path(__file__).with_name("regions-1.jsonl"), "abc")
    assert (entry.task, entry.window.box(2), entry.areas) == (3, (1, 2, 30, 40), {7: 120})


@pytest.mark.parametrize(
    ("prompts", "message"),
    [
        ((), "Nothing marks"),
        ((None, {1: [(5, 5)]}), "not an x,y,z inside the image"),
        ((None, None, np.zeros((4, 4, 4), int)), "must be a label image of shape"),
        (([(1, 1, 1, 2000, 2000, 2000)],), "The region of object 1 is 2048x2048x2048, past the limit"),
    ],
)
def test_bad_prompts_are_refused_before_any_pixel_is_read(prompts, message):
    with pytest.raises(gpucore.InputError, match=message):
        gpucore.RegionJob(np.broadcast_to(np.uint8(0), (2048,) * 3), *prompts)

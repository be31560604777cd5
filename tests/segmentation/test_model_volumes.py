"""Volumes and films with the real weights. They are tiny, since the model is slow on a CPU."""

import threading

import numpy as np
import pytest

import gpucore

pytest.importorskip("transformers")

TINY = "sam2.1-tiny"
SPACING = (3.0, 1.0, 1.0)
SLICE_BOX = (10, 11, 6, 29, 30, 7)
BACKENDS = ["cpu", pytest.param("cuda", marks=pytest.mark.gpu)]


def ball(z, y, x, radius=8.5, shape=(14, 40, 40)):
    places = (np.indices(shape) - np.reshape([z, y, x], (3, 1, 1, 1))) * np.reshape(SPACING, (3, 1, 1, 1))
    return np.linalg.norm(places, axis=0) < radius


def scan(truth):
    """Soft tissue with a thousandth of the range's contrast, since one corner is as bright as metal."""
    image = 1000 + 60 * truth + np.random.default_rng(0).normal(0, 8, truth.shape)
    image[:, :2, :2] = 60_000
    return image.astype(np.uint16)


def film(places, side=96):
    """A red disc, which is absent where its place is None, on a green ground."""
    y, x = np.indices((48, side))
    truth = np.array([np.hypot(y - 24, x - (-99 if place is None else place)) < 9 for place in places])
    colors = np.where(truth[..., None], (200, 50, 40), (70, 130, 80))
    return (colors + np.random.default_rng(0).normal(0, 4, colors.shape)).astype(np.uint8), truth


def dice(mask, truth):
    return 2 * (mask & truth).sum() / (mask.sum() + truth.sum())


def cut(image, backend="cpu", **options):
    return gpucore.segment(image, **{"spacing": SPACING, "model": TINY} | options, backend=backend).labels


@pytest.fixture(params=BACKENDS)
def real_backend(request):
    if request.param == "cuda":
        request.getfixturevalue("gpu")
    return request.param


@pytest.fixture
def encoded(monkeypatch):
    """Grows by one for each slice that the model encodes."""
    from gpucore.segmentation.learned._video_network import VideoNetwork

    calls, encode = [], VideoNetwork.encode
    monkeypatch.setattr(VideoNetwork, "encode", lambda *given: calls.append(1) or encode(*given))
    return calls


def test_a_box_round_faint_tissue_gives_it(real_backend):
    truth = ball(6, 20, 19)
    assert dice(cut(scan(truth), real_backend, box=(9, 10, 3, 30, 31, 10)) > 0, truth) > 0.9


def test_a_box_on_one_slice_is_followed_to_the_ends_of_its_object_and_no_further(real_backend):
    truth, beyond = ball(6, 20, 19), ball(13, 20, 19)
    mask = cut(scan(truth | beyond), real_backend, box=SLICE_BOX) > 0
    assert dice(mask, truth) > 0.9
    assert not mask[beyond].any()


def test_without_a_model_a_box_on_one_slice_stays_there():
    mask = cut(scan(ball(6, 20, 19)), box=SLICE_BOX, model=None)
    assert np.flatnonzero(mask.any((1, 2))).tolist() == [6]


def test_a_click_and_a_box_across_x_give_two_objects_in_floats_with_a_large_offset():
    first, second = ball(6, 11, 12, 6.5), ball(6, 29, 27, 6.5)
    clicks = np.zeros(first.shape, np.uint8)
    clicks[6, 11, 12] = 1
    image = 1e9 + (scan(first | second).clip(max=1100) / 1000)
    labels = cut(image, box={2: (27, 22, 4, 28, 37, 9)}, foreground=clicks)
    assert dice(labels == 1, first) > 0.8
    assert dice(labels == 2, second) > 0.8


def test_an_object_in_a_film_is_followed_out_of_its_first_crop_and_past_a_gap(real_backend):
    image, truth = film([14, 20, 26, 32, 38, None, 44, 50, 56, 62, 68])
    mask = cut(image, real_backend, box=(5, 15, 0, 24, 34, 1), spacing=None) > 0
    assert min(dice(mask[k], truth[k]) for k in (0, 4, 6, 10)) > 0.9
    assert not mask[5].any()


def test_a_stroke_on_a_later_slice_starts_what_the_first_did_not_reach():
    truth = ball(2, 20, 19, 6.5) | ball(11, 20, 19, 6.5)
    strokes = np.zeros_like(truth)
    strokes[[2, 11], 19:22, 18:21] = True
    mask = cut(scan(truth), foreground=strokes) > 0
    assert dice(mask, truth) > 0.8
    assert not mask[6:8].any()


def test_a_long_volume_is_encoded_only_near_the_object_and_only_once(encoded):
    image, truth = film([None] * 30 + [40] * 3 + [None] * 30)
    live = gpucore.LiveSegmentation(image, backend="cpu")
    live.configure(gpucore.SegmentSettings(model=TINY))
    live.set_box((31, 15, 31, 50, 34, 32))
    live.update()
    assert not encoded  # A stroke may be in progress.
    live.commit()
    count = len(encoded)
    assert count <= 3 + 2 * 9
    assert dice(live.labels() > 0, truth) > 0.9
    live.refit()
    assert len(encoded) == count


def test_embeddings_are_kept_within_a_limit(encoded, monkeypatch):
    monkeypatch.setattr("gpucore.segmentation.learned._slices._KEPT_BYTES", 2**21)
    live = gpucore.LiveSegmentation(film([40] * 4)[0], backend="cpu")
    live.configure(gpucore.SegmentSettings(model=TINY))
    live.set_box((31, 15, 0, 50, 34, 1))
    live.refit()
    live.refit()
    assert len(encoded) == 8


def test_it_reports_each_slice_and_can_be_cancelled_between_them(encoded):
    cancel = threading.Event()

    def progress(report):
        if (report.stage, report.done) == ("following", 2):
            cancel.set()

    with pytest.raises(gpucore.Cancelled):
        cut(scan(ball(6, 20, 19)), box=SLICE_BOX, progress=progress, cancel=cancel)
    assert len(encoded) == 2


def test_a_flat_object_among_missing_values_is_found_on_the_slice_of_its_box():
    truth = ball(1, 10, 10, 6, (3, 20, 20))
    mask = cut(np.where(truth, 1.0, np.nan), box=(3, 3, 1, 17, 17, 2)) > 0
    assert dice(mask[1], truth[1]) > 0.75

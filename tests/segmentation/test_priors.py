import numpy as np
import pytest
from scipy import ndimage

import gpucore
from gpucore import LiveSegmentation, segment

Y, X = np.indices((64, 104))
TRUTH = 1 * (np.hypot(Y - 32, X - 28) < 19) + 2 * ((abs(Y - 30) < 17) & (abs(X - 76) < 15))
IMAGE = 90 * (TRUTH > 0) + np.random.default_rng(0).normal(60, 4, TRUTH.shape)
SHIFTED = np.roll(TRUTH, (3, -4), (0, 1))
SOFT = ndimage.gaussian_filter(1.0 * (SHIFTED == 1), 3)


@pytest.mark.parametrize("method", ["mincut", "watershed"])
@pytest.mark.parametrize(
    "prior",
    [
        SHIFTED == 1,
        255 * (SHIFTED == 1),
        SOFT,
        SOFT[2::4, 2::4].astype(np.float16)[None, None],
        (255 * SOFT).astype(np.uint8),
        np.kron(SHIFTED == 1, np.ones((3, 3), np.uint8)),
    ],
    ids=["mask", "0 and 255", "probabilities", "small tensor", "8-bit probabilities", "larger mask"],
)
def test_a_misplaced_prior_snaps_to_its_object_and_leaves_the_look_alike(backend, prior, method):
    np.testing.assert_array_equal(
        segment(IMAGE, prior=prior, method=method, backend=backend).labels, TRUTH == 1
    )


@pytest.mark.parametrize(
    "numbers", [np.uint8([0, 1, 2]), np.uint8([0, 200, 255]), np.float32([0, 3, 9]), np.uint32([0, 0, 255])]
)
def test_a_label_image_keeps_its_numbers(backend, numbers):
    labels = segment(IMAGE, prior=numbers[SHIFTED][::2, ::2], backend=backend).labels
    np.testing.assert_array_equal(labels, numbers[TRUTH])


KINDS = {
    "logits": (np.where(SHIFTED == 1, 80.0, -20.0), 1 * (TRUTH == 1)),
    "labels": (np.uint8(100) * (SHIFTED == 1), 100 * (TRUTH == 1)),
    "mask": (SHIFTED, 1 * (TRUTH > 0)),
    "probabilities": (np.uint8([0, 230, 20])[SHIFTED], 1 * (TRUTH == 1)),
}


@pytest.mark.parametrize("kind", KINDS)
def test_a_prior_is_read_as_the_kind_that_is_told(backend, kind):
    prior, expected = KINDS[kind]
    np.testing.assert_array_equal(
        segment(IMAGE, prior=prior, prior_kind=kind, backend=backend).labels, expected
    )


@pytest.mark.parametrize("kind", KINDS)
def test_a_live_prior_is_read_as_the_kind_that_is_told_when_set_and_when_restored(kind):
    (prior, expected), nothing = KINDS[kind], np.zeros_like(TRUTH)
    live, restored = (LiveSegmentation(IMAGE, backend="cpu") for _ in range(2))
    live.set_prior(prior, prior_kind=kind)
    state = {"strokes": nothing, "labels": nothing, "model": None, "settings": gpucore.SegmentSettings()}
    restored.restore(boxes=[], prior=prior, prior_kind=kind, **state)
    for one in (live, restored):
        one.update()
        np.testing.assert_array_equal(one.labels(), expected)


@pytest.mark.parametrize("kind", [None, "logit"])
def test_logits_are_refused_unless_they_are_named(kind):
    with pytest.raises(gpucore.InputError, match="prior_kind"):
        segment(IMAGE, prior=100 * SOFT - 20, prior_kind=kind, backend="cpu")


def test_a_prior_in_a_volume(backend):
    radius = np.linalg.norm(np.indices((26, 26, 26)) - 13, axis=0)
    volume = 80 * (radius < 9) + np.random.default_rng(1).normal(0, 3, radius.shape)
    labels = segment(volume, prior=(radius < 10)[::2, ::2, ::2], backend=backend).labels
    np.testing.assert_array_equal(labels, radius < 9)


def test_a_prior_that_found_nothing_gives_an_empty_mask(backend):
    assert not segment(IMAGE, prior=np.zeros((8, 8)), backend=backend).labels.any()


def test_a_live_prior_can_be_corrected_and_taken_away(backend):
    live = LiveSegmentation(IMAGE, backend=backend)
    live.set_prior(SHIFTED == 1)
    assert live.hint is None
    live.refit()
    live.set_strokes(66, 28, np.ones((4, 20), int))
    live.refit()
    np.testing.assert_array_equal(live.labels(), TRUTH > 0)
    live.set_prior(None)
    live.set_strokes(66, 28, np.zeros((4, 20), int))
    live.update()
    assert not live.labels().any()


@pytest.mark.parametrize(
    ("prior", "message"),
    [
        (8 * SOFT - 4, "prior_kind"),
        (SOFT * np.nan, "holds NaN"),
        (IMAGE[..., None].repeat(3, 2), "2 axes"),
        (-TRUTH, "down to -2"),
    ],
)
def test_a_prior_that_cannot_be_read_gets_a_plain_message(prior, message):
    with pytest.raises(gpucore.InputError, match=message):
        segment(IMAGE, prior=prior, backend="cpu")


@pytest.mark.parametrize("shift", [0, 2])
def test_a_vessel_thinner_than_the_coarse_cells_survives(shift):
    y, x = np.indices((600, 800))
    vessel = abs(y - 300 - 150 * np.sin(x / 80)) < 2
    image = 100 * vessel + np.random.default_rng(2).normal(50, 3, vessel.shape)
    labels = segment(image, prior=np.roll(vessel, shift, 0), backend="cpu").labels
    assert (labels != vessel).sum() < 0.05 * vessel.sum()


DAB = np.hypot(Y - 30, X - 76) < 3


@pytest.mark.parametrize(
    ("prompts", "expected"),
    [
        ({"prior": SHIFTED == 1, "foreground": DAB}, TRUTH > 0),
        ({"prior": SHIFTED > 0, "background": DAB}, TRUTH == 1),
        ({"prior": SHIFTED == 2, "box": (4, 8, 52, 56)}, TRUTH == 1),
    ],
    ids=["a missed piece", "a false piece", "nothing in the box"],
)
def test_one_prompt_mends_a_priors_mistake(backend, prompts, expected):
    np.testing.assert_array_equal(segment(IMAGE, **prompts, backend=backend).labels, expected)


def test_a_stroke_that_trims_a_priors_outline_stays_there(backend):
    trim = (TRUTH == 2) & (Y < 16)
    labels = segment(IMAGE, prior=TRUTH > 0, background=trim, backend=backend).labels
    np.testing.assert_array_equal(labels[20:], TRUTH[20:] > 0)


@pytest.mark.parametrize("as_mask", [False, True])
def test_a_watershed_keeps_a_priors_small_and_thin_objects(as_mask):
    y, x = np.indices((500, 700))
    cells = y // 28 * 25 + x // 28
    truth = (cells + 2) * (np.hypot(y % 28 - 14, x % 28 - 14) < 5 + cells % 7) * (y < 112)
    truth[300:303, 20:680] = 1
    image, prior = (
        90 * (truth > 0) + np.random.default_rng(3).normal(50, 3, y.shape),
        truth > 0 if as_mask else truth,
    )
    np.testing.assert_array_equal(
        segment(image, prior=prior, method="watershed", backend="cpu").labels, prior
    )


@pytest.mark.parametrize("kind", ["foreground", "prior"])
@pytest.mark.parametrize(
    ("value", "number"),
    [(np.uint8(255), 1), (np.int64(255), 1), (np.uint16(65535), 1), (np.uint32(255), 255), (np.uint8(7), 7)],
)
def test_a_lone_value_means_the_same_in_strokes_and_priors(kind, value, number):
    marked = DAB if kind == "foreground" else TRUTH == 2
    assert set(np.unique(segment(IMAGE, **{kind: marked * value}, backend="cpu").labels)) == {0, number}


@pytest.mark.parametrize("kind", ["foreground", "prior"])
def test_a_trimap_is_one_object(kind):
    distance = np.hypot(Y - 32, X - 28)
    trimap = np.uint8(128 * (distance < 23) + 127 * (distance < 14))
    labels = segment(IMAGE, **{kind: trimap}, backend="cpu").labels
    np.testing.assert_array_equal(labels, TRUTH == 1)

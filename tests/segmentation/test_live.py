import threading

import numpy as np
import pytest
from skimage import data

import gpucore
from gpucore import AppearanceModel, LiveSegmentation, SegmentSettings

PHOTO, BOX = data.coffee()[::8, ::8], (8, 1, 62, 49)
SETTINGS = SegmentSettings(smoothness=0.2)


def boxed(backend):
    live = LiveSegmentation(PHOTO, backend=backend)
    live.configure(SETTINGS)
    live.set_box(BOX)
    live.refit()
    return live


def restored(strokes, labels, model, settings=SETTINGS, backend="cpu"):
    live = LiveSegmentation(PHOTO, backend=backend)
    live.restore(boxes=[BOX], strokes=strokes, labels=labels, model=model, settings=settings)
    return live


def test_patches_add_up_to_a_cold_solve_with_the_frozen_model(backend):
    rng, live = np.random.default_rng(0), boxed(backend)
    model, shown, strokes = live.model, live.labels(), np.zeros(PHOTO.shape[:2], np.int16)
    patches = 0
    for step in range(12):
        x, y = rng.integers(0, 35, 2)
        strokes[y : y + 12, x : x + 30] = (1, -1, 0)[step % 3]
        live.set_strokes(x, y, strokes[y : y + 12, x : x + 30])
        if patch := live.update():
            rows, columns = patch.labels.shape
            shown[patch.y0 : patch.y0 + rows, patch.x0 : patch.x0 + columns] = patch.labels
            patches += 1
        cold = restored(strokes, np.zeros_like(shown), model)
        cold.update()
        np.testing.assert_array_equal(shown, cold.labels())
    assert live.model is model
    assert patches > 6


def test_erasing_a_stroke_and_refitting_equals_a_fresh_segmentation(backend):
    live = boxed(backend)
    fresh = gpucore.segment(PHOTO, BOX, smoothness=0.2, backend="cpu").labels
    live.set_strokes(20, 10, np.full((20, 20), -1))
    live.refit()
    assert (live.labels() != fresh).any()
    live.set_strokes(20, 10, np.zeros((20, 20), int))
    live.refit()
    np.testing.assert_array_equal(live.labels(), fresh)


def test_the_method_can_change_between_solves(backend):
    live = boxed(backend)
    live.set_strokes(30, 20, np.ones((3, 3), int))
    foreground = np.zeros(PHOTO.shape[:2], bool)
    foreground[20:23, 30:33] = True
    for method, solve in (("watershed", live.update), ("mincut", live.refit)):
        live.configure(SegmentSettings(smoothness=0.2, method=method))
        solve()
        fresh = gpucore.segment(PHOTO, BOX, foreground, smoothness=0.2, method=method, backend="cpu")
        np.testing.assert_array_equal(live.labels(), fresh.labels)


def test_the_watershed_keeps_object_numbers():
    live = LiveSegmentation(PHOTO, backend="cpu")
    live.configure(SegmentSettings(method="watershed"))
    live.set_strokes(30, 20, [[1, 0, 0, 300]])
    live.update()
    assert np.unique(live.labels()).tolist() == [0, 1, 300]


def test_restoring_does_not_solve(backend):
    labels = np.eye(*PHOTO.shape[:2], dtype=np.uint8)
    live = restored(np.zeros_like(labels), labels, boxed("cpu").model, backend=backend)
    np.testing.assert_array_equal(live.labels(), labels)


def test_a_cancelled_refit_leaves_the_model_and_labels(backend):
    live, cancel = boxed(backend), threading.Event()
    model, labels = live.model, live.labels()
    cancel.set()
    with pytest.raises(gpucore.Cancelled):
        live.refit(cancel=cancel)
    assert live.update() is None
    assert live.model is model
    np.testing.assert_array_equal(live.labels(), labels)


def test_without_an_object_there_is_a_hint_and_no_mask(backend):
    live = boxed(backend)
    assert live.hint is None
    live.set_box(None)
    live.set_strokes(0, 0, np.full((3, 3), -1))
    live.update()
    assert "box" in live.hint
    assert live.model is None
    assert not live.labels().any()


def test_a_model_survives_being_stored():
    model = boxed("cpu").model
    assert AppearanceModel.from_arrays(model.to_arrays()) == model


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"version": np.array(3)}, "newer"),
        ({"mixtures": np.zeros(3)}, "damaged"),
        ({"leanings": np.zeros(3, np.int16)}, "damaged"),
        ({"objects": np.zeros((1, 11), int)}, "damaged"),
        ({"version": "x"}, "damaged"),
    ],
)
def test_a_stored_model_that_cannot_be_used_is_refused(change, message):
    with pytest.raises(gpucore.InputError, match=message):
        AppearanceModel.from_arrays(boxed("cpu").model.to_arrays() | change)


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        ((70, 0, np.ones((2, 9), int)), "leave the image"),
        ((0, 0, [[0.5]]), "integers"),
        ((0, 0, [[-2]]), "-1 for"),
    ],
)
def test_bad_strokes_are_refused(edit, message):
    with pytest.raises(gpucore.InputError, match=message):
        boxed("cpu").set_strokes(*edit)


def test_warming_up_names_the_backend(backend):
    assert gpucore.warm_up(backend) == backend


def test_new_settings_take_full_effect_at_the_next_update(backend):
    live = boxed(backend)
    live.configure(SegmentSettings(smoothness=0.5, color_weight=0.3))
    assert live.update() is not None
    fresh = gpucore.segment(PHOTO, BOX, smoothness=0.5, color_weight=0.3, backend="cpu")
    np.testing.assert_array_equal(live.labels(), fresh.labels)


def test_a_new_box_counts_even_if_its_refit_is_cancelled(backend):
    live, cancel, box = boxed(backend), threading.Event(), (15, 2, 55, 40)
    cancel.set()
    live.set_box(box)
    with pytest.raises(gpucore.Cancelled):
        live.refit(cancel=cancel)
    live.update()
    np.testing.assert_array_equal(
        live.labels(), gpucore.segment(PHOTO, box, smoothness=0.2, backend="cpu").labels
    )


def test_a_stroke_on_the_backgrounds_colours_spreads_while_it_is_drawn(backend):
    squares = np.zeros((60, 110), int)
    squares[10:30, 10:30], squares[30:50, 80:100] = 1, 2
    image = np.choose(squares, (50, 200, 90)) + np.random.default_rng(0).normal(0, 1, squares.shape)
    live = LiveSegmentation(image, backend=backend)
    live.set_strokes(15, 20, np.ones((2, 10), int))
    live.refit()
    np.testing.assert_array_equal(live.labels(), squares == 1)
    model = live.model
    live.set_strokes(85, 38, np.ones((3, 11), int))
    live.update()
    assert live.model is model
    np.testing.assert_array_equal(live.labels(), squares > 0)


def test_a_model_of_another_image_is_refused():
    live, empty = LiveSegmentation(PHOTO[:20], backend="cpu"), np.zeros((20, 75), np.uint8)
    with pytest.raises(gpucore.InputError, match="another size"):
        live.restore(boxes=[], strokes=empty, labels=empty, model=boxed("cpu").model, settings=SETTINGS)

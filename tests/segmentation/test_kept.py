import numpy as np
import pytest

import gpucore

IMAGE = np.zeros((40, 60), np.uint8)
IMAGE[10:30, 10:50] = 200
NO_STROKES = np.zeros(IMAGE.shape, np.int16)


def restored(backend, labels, model=None, **held):
    live = gpucore.LiveSegmentation(IMAGE, backend=backend)
    settings = gpucore.SegmentSettings()
    live.restore(boxes=[], strokes=NO_STROKES, labels=labels, model=model, settings=settings, **held)
    return live


@pytest.fixture
def labels():
    """Two ends of the bright bar."""
    made = np.zeros(IMAGE.shape, np.uint8)
    made[10:30, 10:25], made[10:30, 35:50] = 1, 2
    return made


@pytest.mark.parametrize("locked", [[], [2]])
def test_patches_add_up_to_the_labels_and_spare_a_kept_object(backend, labels, locked):
    live, seen = restored(backend, labels, kept=[1, 2], locked=locked), labels.copy()
    live.set_strokes(27, 19, np.ones((2, 10), int))
    for solve in (live.update, live.commit, live.refit):
        if patch := solve():
            rows, columns = patch.labels.shape
            seen[patch.y0 : patch.y0 + rows, patch.x0 : patch.x0 + columns] = patch.labels
        assert np.array_equal(seen, live.labels())
    labels[10:30, 25:35] = 1
    labels[19:21, 35:37] = 2 if locked else 1
    assert np.array_equal(seen, labels)


def test_a_new_box_takes_nothing_from_a_locked_object(backend, labels):
    live = restored(backend, labels * (labels == 1), locked=[1])
    live.set_box((5, 5, 55, 35), 2)
    labels[10:30, 25:35] = 2
    for solve in (live.update, live.commit, live.refit):
        solve()
        assert np.array_equal(live.labels(), labels)


def test_an_object_that_is_no_longer_kept_needs_a_prompt(labels):
    live = restored("cpu", labels, kept=[1, 2])
    live.keep([2])
    live.commit()
    assert np.array_equal(live.labels(), labels * (labels == 2))


def test_drawn_pixels_are_stored_and_change_only_under_a_stroke(labels):
    before = labels * (labels == 2)
    model = gpucore.AppearanceModel.edited(None, before, labels, strokes=NO_STROKES, numbers=[1], drawn=True)
    live = restored("cpu", labels, gpucore.AppearanceModel.from_arrays(model.to_arrays()), kept=[1, 2])
    live.set_strokes(15, 20, np.full((1, 1), -1))
    live.commit()
    labels[20, 15] = 0
    assert np.array_equal(live.labels(), labels)

"""The Click tool, and what the window does while it has no model."""

import threading

import numpy as np
import pytest

import gpucore
from kerf.gui.panels.segment import SegmentPanel
from tests.gui.user import RIGHT


def status(user):
    user.window.status.refresh()
    return user.window.status.model.text()


def test_a_click_takes_an_object_by_its_colours_and_later_clicks_correct_it(user, scene):
    user.open(scene.path)
    assert status(user) == "Colours"
    for point, expected in ((scene.disc_centre, scene.disc), (scene.square_centre, scene.both)):
        user.click(point)
        user.wait()
        assert np.array_equal(user.document.labels, expected)
    user.click((174, 64), RIGHT)
    user.wait()
    assert user.document.labels[64, 174] == 0
    assert user.document.labels[scene.disc].all()
    assert user.window.preferences.tool.value == "click"
    for expected in (scene.both, scene.disc, False):
        user.press("Ctrl+Z")
        assert (user.document.labels == expected).all()


def test_a_drag_is_a_box_and_with_the_right_button_a_background_stroke(user, scene):
    user.open(scene.path)
    user.drag((10, 140), (60, 140), button=RIGHT)
    assert (user.document.strokes[140, 10:60] == -1).all()
    user.press("T")
    user.drag(scene.disc_box[:2], scene.disc_box[2:])
    user.wait()
    assert user.document.strokes.max() == 0
    assert np.array_equal(user.document.labels, scene.disc)


def test_escape_drops_a_click(user, scene):
    user.open(scene.path)
    user.hold(scene.disc_centre)
    user.press("Esc")
    user.release(scene.disc_centre)
    assert not user.document.has_prompts


def test_select_subject_needs_no_model(user, scene):
    user.open(scene.path)
    user.press("U")
    user.wait()
    assert user.document.labels[scene.disc].all()
    assert not user.document.labels[~scene.both].any()


def test_solve_again_gives_what_all_the_marks_give_at_once_and_can_be_undone(boxed, scene):
    boxed.drag((60, 75), (110, 75), button=RIGHT)
    boxed.click(scene.grass)
    boxed.wait()
    corrected, strokes = boxed.document.labels.copy(), boxed.document.strokes
    boxed.press("Ctrl+R")
    boxed.wait()
    box = boxed.document.metadata.boxes[0]
    at_once = gpucore.segment(scene.pixels, box, strokes > 0, strokes < 0, backend="cpu")
    assert np.array_equal(boxed.document.labels, at_once.labels)
    assert boxed.document.history.undo_name == "Solve Again"
    boxed.press("Ctrl+Z")
    assert np.array_equal(boxed.document.labels, corrected)


@pytest.fixture
def no_model(monkeypatch):
    def refuse(name, **_):
        raise gpucore.ModelError(f"The model {name} could not be downloaded.")

    monkeypatch.setattr(gpucore, "fetch_model", refuse)


def test_auto_says_once_that_it_has_no_model_and_uses_colours(no_model, start_kerf, scene):
    user = start_kerf(path=scene.path, model="auto")
    user.wait_for_model()
    assert user.banner == "The model sam2.1-tiny could not be downloaded. Colours are used instead."
    assert not user.window.banner.shows_error
    user.open(scene.path)
    user.click(scene.disc_centre)
    user.wait_for_model()
    assert (user.banner, status(user)) == ("", "Colours")
    assert np.array_equal(user.document.labels, scene.disc)
    assert user.document.metadata.made_by is None


def test_the_preference_is_kept_and_a_model_that_was_named_and_is_missing_is_an_error(
    no_model, start_kerf, scene, monkeypatch
):
    monkeypatch.delenv("KERF_MODEL")
    first = start_kerf()
    first.window.commands["model_sam2.1-large"].trigger()
    first.quit()
    start_kerf(model="none").quit()
    user = start_kerf(path=scene.path)
    user.wait_for_model()
    assert user.banner == "The model sam2.1-large could not be downloaded."
    assert user.window.banner.shows_error


def test_a_download_shows_its_progress_while_colours_work_and_can_be_cancelled(
    start_kerf, scene, monkeypatch
):
    stopped = threading.Event()

    def fetch(name, *, download=True, progress=None, cancel=None):
        if not download:
            raise gpucore.ModelError("Not yet.")
        progress(gpucore.Progress(f"downloading {name}", 39_000_000, 156_000_000))
        cancel.wait(60)
        stopped.set()
        raise gpucore.Cancelled

    monkeypatch.setattr(gpucore, "fetch_model", fetch)
    user = start_kerf(path=scene.path, model="auto")
    user.wait_until(lambda: "39 of 156 MB" in status(user))
    assert user.window.status.download.value() == 25
    user.click(scene.disc_centre)
    user.wait()
    assert np.array_equal(user.document.labels, scene.disc)
    user.click_button("Cancel", user.window.status)
    user.wait_for_model()
    assert stopped.is_set()
    assert (user.banner, status(user)) == ("", "Colours")
    assert "model" not in user.panel(SegmentPanel).hint.text()

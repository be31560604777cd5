"""Whole tasks, by mouse and keys."""

import numpy as np
import PIL.Image
import pytest
from PySide6.QtCore import QPoint, QPointF, Qt
from PySide6.QtTest import QTest

import gpucore
from kerf.gui.panels.segment import SegmentPanel
from tests.gui.user import MIDDLE, RIGHT

BOX = (30, 20), (210, 130)
OVER_THE_SQUARE = (163, 53), (177, 53), (177, 60), (163, 60), (163, 67), (177, 67)


@pytest.mark.parametrize("solver", ["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
def test_open_box_correct_undo_save_reopen_export(start_kerf, scene, tmp_path, solver, request):
    if solver == "cuda":
        request.getfixturevalue("gpu")
    user = start_kerf(solver)
    with user.choosing(scene.path):
        user.press("Ctrl+O")
    user.wait()
    user.scroll((200, 30), -1)
    user.drag((100, 100), (109, 88), button=MIDDLE)

    user.drag(*BOX)
    user.wait()
    assert np.abs(np.subtract(user.document.metadata.boxes[0], scene.box)).max() <= 1
    assert np.array_equal(user.document.labels, scene.both)

    user.scroll(scene.square_centre, 2)
    for _ in range(8):
        user.press("]")
    user.drag(*OVER_THE_SQUARE, button=RIGHT)
    user.wait()
    assert np.array_equal(user.document.labels, scene.disc)
    user.click(scene.grass)
    user.wait()
    assert user.document.labels[110, 135] == 1
    for keys, expected in (("Ctrl+Z", scene.disc), ("Ctrl+Z", scene.both), ("Ctrl+Shift+Z", scene.disc)):
        user.press(keys)
        assert np.array_equal(user.document.labels, expected)

    with user.choosing(tmp_path / "work") as offered:
        user.press("Ctrl+S")
    user.wait()
    assert offered == [scene.path.with_suffix(".kerf").as_posix()]
    assert not user.window.isWindowModified()
    assert user.workspace.backend == solver
    user.quit()
    scene.path.unlink()

    user = start_kerf(solver)
    user.click_button("work.kerf")
    user.wait()
    assert user.workspace.solver.seconds is None
    with user.choosing(tmp_path / "mask.png"):
        user.press("Ctrl+Shift+E")
    user.wait()
    assert np.array_equal(PIL.Image.open(tmp_path / "mask.png"), scene.disc * 255)


def test_the_cut_changes_on_screen_before_the_button_is_released(boxed, scene):
    boxed.press("4")
    assert boxed.color_at((179, 69)) == (255, 255, 255)
    boxed.hold(OVER_THE_SQUARE[0], RIGHT)
    for point in (*OVER_THE_SQUARE, (179, 69)):
        boxed.move_to(point)
    boxed.move_to(scene.grass)
    boxed.wait()
    assert boxed.workspace.stroking
    assert boxed.color_at((179, 69)) == (0, 0, 0)
    boxed.release(scene.grass, RIGHT)


def test_the_next_tool_is_the_one_that_the_user_would_pick(boxed, scene):
    tool = boxed.window.preferences.tool
    assert tool.value == "object"
    boxed.press("Ctrl+Z")
    assert tool.value == "click"
    boxed.press("G")
    boxed.click(scene.grass)
    boxed.press("Ctrl+Del")
    assert tool.value == "object"


def test_the_eraser_takes_a_correction_back(boxed, scene):
    boxed.press("G")
    boxed.click(scene.disc_centre)
    boxed.wait()
    assert boxed.document.labels[75, 85] == 0
    boxed.press("E")
    boxed.click(scene.disc_centre)
    boxed.wait()
    assert np.array_equal(boxed.document.labels, scene.both)


def test_escape_drops_the_stroke_being_drawn_and_keeps_redo(boxed, scene):
    boxed.click(scene.disc_centre, RIGHT)
    boxed.wait()
    undone = boxed.document.snapshot()
    boxed.press("Ctrl+Z")
    boxed.hold(scene.grass)
    boxed.wait()
    boxed.press("Esc")
    boxed.move_to((140, 115))
    boxed.release((140, 115))
    boxed.wait()
    assert not boxed.document.strokes.any()
    assert np.array_equal(boxed.document.labels, scene.both)
    assert (boxed.document.history.undo_name, boxed.document.history.redo_name) == (
        "Box",
        "Background Stroke",
    )
    boxed.press("Ctrl+Y")
    assert boxed.document.holds(undone)


def test_an_edge_of_the_box_can_be_dragged_and_a_click_leaves_it_alone(boxed, scene):
    x0, y0, x1, y1 = boxed.document.metadata.boxes[0]
    boxed.press("B")
    boxed.click(scene.grass)
    boxed.drag((x1, 90), (140, 100))
    boxed.wait()
    assert boxed.document.metadata.boxes[0] in [(x0, y0, 140, y1), (x0, y0, 141, y1)]
    assert np.array_equal(boxed.document.labels, scene.disc)
    boxed.press("Del")
    boxed.wait()
    assert not boxed.document.labels.any()


def test_a_box_drawn_backwards_from_outside_is_clipped(user, scene):
    user.open(scene.path)
    user.scroll(scene.grass, -2)
    user.drag((250, 160), (-10, -8))
    assert user.document.metadata.boxes[0] == (0, 0, 240, 150)


def test_settings_apply_at_once_and_can_be_undone(boxed, scene):
    panel = boxed.panel(SegmentPanel)
    boxed.click(scene.disc_centre, RIGHT)
    boxed.wait()
    before = boxed.document.labels.copy()
    assert before[scene.square].all()
    QTest.keyClick(panel.color_weight.slider, Qt.Key.Key_Home)
    boxed.wait()
    assert not np.array_equal(boxed.document.labels, before)
    box, dab = boxed.document.metadata.boxes[0], boxed.document.strokes < 0
    fresh = gpucore.segment(scene.pixels, box, background=dab, color_weight=0, backend="cpu")
    assert np.array_equal(boxed.document.labels, fresh.labels)
    boxed.press("Ctrl+Z")
    assert panel.color_weight.value == 1
    assert np.array_equal(boxed.document.labels, before)


def test_scrolling_the_panel_changes_no_setting(boxed):
    panel, handle = boxed.panel(SegmentPanel), boxed.window.windowHandle()
    for control in (panel.smoothness.slider, panel.smoothness.box, panel.method):
        QTest.wheelEvent(
            handle, QPointF(control.mapTo(boxed.window, control.rect().center())), QPoint(0, -120)
        )
    assert boxed.document.history.undo_name == "Box"


def test_a_cut_that_finds_nothing_says_what_to_draw(user, scene):
    user.open(scene.path)
    hint = user.panel(SegmentPanel).hint
    assert "drag a box" in hint.text()
    user.click(scene.grass, RIGHT)
    user.wait()
    assert "paint on it" in hint.text()


def test_the_method_reaches_the_solver_and_the_project(boxed, scene, tmp_path, start_kerf):
    boxed.click(scene.disc_centre)
    QTest.keyClick(boxed.panel(SegmentPanel).method, Qt.Key.Key_Down)
    with boxed.choosing(tmp_path / "work.kerf"):
        boxed.press("Ctrl+S")
    boxed.wait()
    user = start_kerf(path=tmp_path / "work.kerf")
    user.wait()
    assert user.panel(SegmentPanel).method.currentText() == "Watershed"
    # A flood from the disc cannot reach the square, which the cut found by its colour.
    assert (user.document.labels[75, 60], user.document.labels[60, 170]) == (1, 0)


def test_the_brush_marks_whole_superpixels_once_a_panel_publishes_them(boxed):
    choice = boxed.panel(SegmentPanel).whole_superpixels
    assert not choice.isEnabled()
    y, x = np.mgrid[:150, :240]
    boxed.workspace.publish_superpixels(y // 30 * 8 + x // 30)
    choice.click()
    boxed.click((135, 105))
    assert np.array_equal(boxed.document.strokes, (y // 30 == 3) & (x // 30 == 4))


def test_a_failed_gpu_is_a_message_and_the_work_goes_on(start_kerf, scene, monkeypatch):
    real, broken = gpucore.LiveSegmentation, []

    class Failing(real):
        def __init__(self, pixels, *, backend, **options):
            super().__init__(pixels, backend="cpu", **options)
            self.asked_for = backend

        def set_strokes(self, *patch):
            if broken and self.asked_for == "cuda":
                raise gpucore.DeviceMemoryError("The GPU is out of memory.")
            super().set_strokes(*patch)

    monkeypatch.setattr(gpucore, "LiveSegmentation", Failing)
    monkeypatch.setattr(gpucore, "warm_up", lambda backend: backend)
    user = start_kerf("auto")
    user.open(scene.path)
    user.drag(*BOX)
    user.wait()
    user.wait_until(lambda: user.window.status.solver.text().startswith("GPU · last solve"))

    broken.append(True)
    user.window.preferences.brush_size.set(70)
    user.drag(*OVER_THE_SQUARE, button=RIGHT)
    user.wait()
    assert "out of memory" in user.banner
    assert np.array_equal(user.document.labels, scene.disc)
    user.wait_until(lambda: user.window.status.solver.text().startswith("CPU · last solve"))
    user.press("Ctrl+Z")
    assert np.array_equal(user.document.labels, scene.both)


@pytest.mark.parametrize(("backend", "is_told"), [("auto", False), ("cuda", True)])
def test_a_missing_gpu_is_an_error_only_if_it_was_asked_for(start_kerf, scene, monkeypatch, backend, is_told):
    def warm_up(backend):
        if backend == "cuda":
            raise gpucore.DeviceError("No usable GPU.")

    monkeypatch.setattr(gpucore, "warm_up", warm_up)
    user = start_kerf(backend, scene.path)
    user.wait_until(lambda: user.document and user.window.status.solver.text() == "CPU · ready")
    assert user.window.status.solver.toolTip() == "No usable GPU."
    assert ("No usable GPU" in user.banner) == is_told

import numpy as np
import pytest
from PySide6.QtCore import QPoint, QPointF, Qt
from PySide6.QtGui import QWheelEvent
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from kerf.gui.preferences import Tool
from tests.document.scene import GREEN, Volume
from tests.gui.user import LEFT, NO_KEY, RIGHT
from tests.session.editing import X, rectangle

SHIFT = Qt.KeyboardModifier.ShiftModifier
CORNERS = (10, 20), (60, 20), (60, 50), (10, 50)


def is_about(mask, x0, y0, x1, y1):
    """The corners are clicked on pixel centres, so the pixels on the outline may fall either way."""
    return mask[y0 + 1 : y1, x0 + 1 : x1].all() and mask.sum() == mask[y0 : y1 + 1, x0 : x1 + 1].sum()


def click_corners(user, corners, button=LEFT, modifier=NO_KEY):
    for corner in corners:
        user.click(corner, button, modifier)
        button, modifier = LEFT, NO_KEY


@pytest.fixture
def opened(user, scene):
    user.open(scene.path)
    return user


@pytest.mark.parametrize("ending", ["first corner", "Enter", "double click"])
def test_a_polygon_is_one_step(opened, ending):
    opened.press("K")
    click_corners(opened, CORNERS[:3])
    assert not opened.document.labels.any()
    if ending == "double click":
        QTest.mouseDClick(opened.window.windowHandle(), LEFT, NO_KEY, opened._in_window(CORNERS[3]))
    else:
        opened.click(CORNERS[3])
        opened.press("Return") if ending == "Enter" else opened.click(CORNERS[0])
    opened.wait()
    assert is_about(opened.document.labels, 10, 20, 60, 50)
    assert opened.window.commands["undo"].text() == "&Undo Polygon"
    opened.press("Ctrl+Z")
    assert not opened.document.labels.any()


def test_corners_can_be_moved_and_taken_back(boxed, scene):
    boxed.press("K")
    click_corners(boxed, [(10, 100), (30, 100), (90, 140), (100, 140)])
    boxed.press("Backspace")
    boxed.press("Ctrl+Z")
    boxed.drag((30, 100), (40, 100))
    click_corners(boxed, [(40, 140), (10, 140)])
    assert boxed.workspace.objects.selected.box is not None
    boxed.press("Return")
    assert is_about(boxed.document.labels & ~scene.both, 10, 100, 40, 140)


@pytest.mark.parametrize("key", ["Esc", "L"])
def test_an_unfinished_polygon_leaves_no_trace(opened, key):
    before = opened.see()
    opened.press("K")
    click_corners(opened, CORNERS)
    assert not np.array_equal(opened.see(), before)
    opened.press(key)
    opened.press("Return")
    assert np.array_equal(opened.see(), before)
    assert not opened.document.touched


def test_the_next_object_is_drawn_with_the_same_tool(opened, scene):
    tool = opened.window.preferences.tool
    opened.press("L")
    opened.drag(*CORNERS)
    opened.press("N")
    assert tool.value == Tool.LASSO
    opened.press("T")
    opened.click(scene.disc_centre)
    opened.wait()
    opened.press("N")
    assert tool.value == Tool.CLICK


def test_the_lasso_subtracts_from_the_selected_object_only(two, scene):
    two.press("L")
    two.drag((100, 5), (170, 5), (170, 140), (100, 140), button=RIGHT)
    two.wait()
    assert np.array_equal(two.document.labels == 1, scene.disc)
    assert np.array_equal(
        (two.document.labels == 2)[:, X[0] != 170], (scene.square & (X > 170))[:, X[0] != 170]
    )


def test_a_polygon_with_shift_splits_a_part_off(boxed, scene):
    boxed.press("K")
    click_corners(boxed, [(140, 20), (220, 20), (220, 100), (140, 100), (140, 20)], modifier=SHIFT)
    boxed.wait()
    assert np.array_equal(boxed.document.labels, scene.disc + 2 * scene.square)


def test_the_pixel_brush_sets_just_its_pixels_and_shows_them_at_once(boxed, scene):
    boxed.window.preferences.brush_size.set(1)
    boxed.press("R")
    boxed.drag((80, 75), (90, 75), button=RIGHT)
    assert np.array_equal(boxed.document.labels, scene.both & ~rectangle(80, 75, 91, 76))
    assert not boxed.document.strokes.any()
    boxed.window.preferences.brush_size.set(40)
    before = boxed.color_at((20, 130))
    boxed.hold((20, 130))
    assert boxed.color_at((20, 130)) != before
    boxed.press("Esc")
    boxed.release((20, 130))
    assert boxed.color_at((20, 130)) == before
    assert not boxed.document.labels[130, 20]


@pytest.mark.parametrize("is_pointed_at", [True, False])
def test_merging_takes_the_object_that_is_pointed_at_or_clicked(two, scene, is_pointed_at):
    two.move_to(scene.disc_centre if is_pointed_at else scene.grass)
    two.press("M")
    if not is_pointed_at:
        two.click(scene.disc_centre)
    two.wait()
    assert np.array_equal(two.document.labels, 2 * scene.both)
    two.press("Shift+M")
    two.wait()
    assert np.array_equal(two.document.labels, 2 * scene.disc + 3 * scene.square)


def test_a_locked_object_says_why_it_does_not_change(two, scene):
    two.press("Shift+L")
    two.press("R")
    two.drag(scene.square_centre, scene.grass, button=RIGHT)
    two.wait()
    assert np.array_equal(two.document.labels == 2, scene.square)
    assert "Object 2 is locked" in two.banner


def test_the_right_button_spares_an_exact_object_that_is_not_selected(opened):
    opened.press("L")
    opened.drag(*CORNERS)
    opened.press("N")
    opened.drag((70, 20), (120, 20), (120, 50), (70, 50))
    before = opened.document.labels.copy()
    opened.press("T")
    opened.click((30, 35), RIGHT)
    assert "Object 1 is not selected" in opened.banner
    opened.drag((90, 35), (30, 35), button=RIGHT)
    opened.wait()
    assert np.array_equal(opened.document.labels == 1, before == 1)
    assert not opened.document.labels[35, 80]
    opened.press("G")
    opened.drag((40, 35), (30, 35))
    opened.wait()
    assert not opened.document.labels[35, 35]


def test_exact_edits_come_back_from_the_autosave(start_kerf, scene):
    first = start_kerf(path=scene.path)
    first.wait()
    first.press("L")
    first.drag(*CORNERS)
    first.press("Shift+L")
    first.quit()
    second = start_kerf(path=scene.path)
    second.wait()
    second.press("Ctrl+R")
    second.wait()
    assert is_about(second.document.labels, 10, 20, 60, 50)
    assert second.workspace.objects.selected.locked


def test_a_polygon_goes_through_the_slices_that_were_scrolled(user, tmp_path):
    user.open(Volume(tmp_path / "volume.tif").path)
    user.press("K")
    click_corners(user, [(5, 5), (20, 5), (20, 15)])
    user.scroll((20, 15), 3)
    click_corners(user, [(5, 15), (5, 5)])
    user.wait()
    assert np.flatnonzero(user.document.labels.any((1, 2))).tolist() == [10, 11, 12, 13]
    assert is_about(user.document.labels[11], 5, 5, 20, 15)


def test_the_pixel_brush_paints_on_a_turned_slice(user, tmp_path):
    user.open(Volume(tmp_path / "volume.nii.gz").path)
    user.press("X")
    user.press("R")
    user.window.preferences.brush_size.set(1)
    user.click((7, 3))
    user.wait()
    assert np.argwhere(user.document.labels).tolist() == [[*user.workspace.slicer.section.cell_at(7, 3)]]


def test_a_stroke_fades_once_it_is_drawn_and_the_eraser_shows_it_again(boxed):
    def strength():
        return np.abs(np.subtract(boxed.color_at((20, 130)), GREEN)).sum()

    boxed.hold((20, 130), RIGHT)
    bold = strength()
    boxed.release((20, 130), RIGHT)
    boxed.wait_until(lambda: strength() < 0.4 * bold)
    assert strength() > 0.15 * bold
    boxed.press("E")
    assert strength() == bold


def test_a_touchpad_resizes_the_brush_by_one_step_a_notch(opened):
    viewport, at, turn = opened.canvas.viewport(), QPointF(100, 100), QPoint(0, 8)
    for _ in range(15):
        event = QWheelEvent(
            at, at, QPoint(), turn, Qt.MouseButton.NoButton, SHIFT, Qt.ScrollPhase.ScrollUpdate, False
        )
        QApplication.sendEvent(viewport, event)
    assert opened.window.preferences.brush_size.value == 19

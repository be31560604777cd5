import numpy as np
import PIL.Image
import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest

from kerf.gui.cutout.preview import Preview
from tests.gui.user import RIGHT


def test_zoom_keeps_the_pixel_under_the_cursor(user, scene):
    user.open(scene.path)
    before, zoom = user.on_canvas((200, 40)), user.canvas.zoom
    user.scroll((200, 40), 3)
    assert user.canvas.zoom == pytest.approx(zoom * 1.25**3)
    assert (user.on_canvas((200, 40)) - before).manhattanLength() <= 2
    user.press("Ctrl+F")
    assert user.on_canvas((200, 40)) == before


def test_at_actual_size_the_screen_holds_the_very_pixels(user, scene):
    user.open(scene.path)
    user.press("Ctrl+0")
    corner = user.canvas.to_screen.map(0, 0)
    x, y = map(int, corner)
    assert np.array_equal(user.see()[y : y + 150, x : x + 240], scene.pixels)


def test_paint_lands_under_the_cursor_when_zoomed_and_panned(user, scene):
    user.open(scene.path)
    user.scroll((200, 40), 6)
    QTest.keyPress(user.canvas, Qt.Key.Key_Space)
    before = user.on_canvas((200, 40))
    user.drag((200, 40), (190, 45))
    QTest.keyRelease(user.canvas, Qt.Key.Key_Space)
    assert (user.on_canvas((200, 40)) - before).x() == pytest.approx(-10 * user.canvas.zoom, abs=1.5)

    user.press("F")
    user.click((203, 37))
    assert np.argwhere(user.document.strokes).tolist() == [[37, 203]]
    user.move_to((190, 45))
    red, _, blue = user.color_at((203, 37))
    assert blue > 200 > red


@pytest.mark.parametrize("zoom_notches", [-9, -3, 0, 4])
@pytest.mark.parametrize("view", "1234")
def test_partial_repaints_leave_the_same_picture_as_a_whole_one(boxed, scene, view, zoom_notches):
    boxed.press(view)
    boxed.scroll(scene.grass, zoom_notches)
    boxed.see()
    boxed.hold((150, 100))
    for point in ((120, 120), (110, 80), (165, 70)):
        boxed.move_to(point)
        boxed.wait()
    boxed.release((165, 70))
    boxed.wait()
    boxed.drag((110, 70), (100, 100), button=RIGHT)
    boxed.wait()
    boxed.wait_until(lambda: not boxed.canvas.findChild(Preview).busy)
    piecewise = boxed.see()
    boxed.window.preferences.appearance_changed.emit()  # The items forget what they have drawn.
    boxed.canvas.viewport().repaint()
    assert np.abs(piecewise.astype(int) - boxed.see()).max() <= 2


def test_each_view_shows_what_it_says(boxed, scene):
    def inside_and_outside(key):
        boxed.press(key)
        return np.array([boxed.color_at(scene.disc_centre), boxed.color_at(scene.grass)])

    photo = np.array([scene.pixels[75, 85], scene.pixels[110, 135]])
    overlay, outline, cutout, mask = map(inside_and_outside, "1234")
    assert overlay[0, 2] > photo[0, 2] + 50
    assert np.array_equal(overlay[1], photo[1])
    assert np.array_equal(outline, photo)
    assert np.array_equal(cutout[0], photo[0])
    assert cutout[1].min() > 200
    assert mask.tolist() == [[255] * 3, [0] * 3]


def test_the_brush_outline_follows_the_cursor_and_its_size(boxed, scene):
    boxed.move_to((-2, -2))
    bare = boxed.see()
    boxed.move_to(scene.grass)
    boxed.scroll(scene.grass, 1, Qt.KeyboardModifier.ShiftModifier)
    centre = boxed.on_canvas(scene.grass)
    ring = np.argwhere((boxed.see() != bare).any(axis=2)[60:, 60:]) + 60
    radii = np.hypot(*(ring + 0.5 - (centre.y(), centre.x())).T)
    assert boxed.window.preferences.brush_size.value == 19
    assert np.median(radii) == pytest.approx(9.5, abs=0.5)


def test_fine_stripes_seen_from_afar_are_grey(user, tmp_path):
    stripes = np.zeros((1001, 4001), np.uint8)
    stripes[:, ::2] = 200
    PIL.Image.fromarray(stripes).save(tmp_path / "stripes.png")
    user.open(tmp_path / "stripes.png")
    middle = user.on_canvas((2000, 500))
    assert set(user.see()[middle.y(), middle.x() - 300 : middle.x() + 300].ravel()) <= {99, 100, 101}


@pytest.mark.parametrize("shape", [(1, 1), (1, 3000), (40_000, 2)])
def test_extreme_shapes_can_be_shown_and_painted(user, tmp_path, shape):
    np.save(tmp_path / "thin.npy", np.full(shape, 77, np.uint8))
    user.open(tmp_path / "thin.npy")
    user.press("Ctrl+0")
    middle = shape[1] // 2, shape[0] // 2
    user.scroll(middle, 5)
    assert user.color_at(middle) == (77, 77, 77)
    user.press("F")
    user.click(middle)
    user.wait()
    assert user.document.labels[middle[::-1]] == 1
    assert not user.banner


def test_contrast_changes_the_display_and_nothing_else(user, scene, tmp_path):
    np.save(tmp_path / "deep.npy", np.where(scene.disc, 1200, 1000).astype(np.uint16))
    user.open(tmp_path / "deep.npy")
    assert user.window.contrast.isVisible()
    assert (user.color_at(scene.grass)[0], user.color_at(scene.disc_centre)[0]) == (0, 255)
    user.window.contrast.region.setRegion((1000, 2000))
    assert user.color_at(scene.disc_centre)[0] == 51
    assert not user.document.modified
    user.open(scene.path)
    assert not user.window.contrast.isVisible()
    assert user.color_at(scene.grass) == tuple(scene.pixels[110, 135])

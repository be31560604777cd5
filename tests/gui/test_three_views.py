"""The three linked views of a volume, and CT windows."""

import nibabel
import numpy as np
import pytest
from PySide6.QtCore import QPoint, QPointF, Qt
from PySide6.QtGui import QMouseEvent, QWheelEvent
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from kerf.gui.orthogonal.linked_views import LinkedViews
from tests.document.scene import Volume
from tests.gui.user import LEFT, NO_KEY, pixels_of

NO_BUTTON = Qt.MouseButton.NoButton


@pytest.fixture
def views(user):
    return user.window.findChild(LinkedViews)


@pytest.fixture
def stack(user, tmp_path):
    volume = Volume(tmp_path / "images" / "cells.tif")
    user.open(volume.path)
    return volume


def open_scan(user, path, voxels, affine=None):
    nibabel.Nifti1Image(voxels, np.diag([1.0, 1, 3, 1]) if affine is None else affine).to_filename(path)
    user.open(path)


def position_of(view, cell):
    x, y = view.section.point_of(cell)
    return view.to_screen.map(QPointF(x + 0.5, y + 0.5)).toPoint()


def color_at(view, cell):
    for _ in range(3):
        QApplication.processEvents()
    window = view.window()
    position = view.viewport().mapTo(window, position_of(view, cell))
    screen = window.screen().grabWindow(window.winId())  # What was never repainted stays stale.
    return pixels_of(screen.toImage())[position.y(), position.x(), :3].tolist()


def indices(user, views):
    """The slice that is shown across each axis."""
    sections = user.workspace.slicer.section, *(side.view.section for side in views.sides)
    return tuple(section.index for section in sorted(sections, key=lambda section: section.normal.number))


def test_a_click_in_a_side_view_moves_the_others_and_marks_nothing(user, views, stack):
    across_y, across_x = (side.view for side in views.sides)
    y = across_y.section.index
    QTest.mouseClick(across_y.viewport(), LEFT, pos=position_of(across_y, (3, y, 7)))
    assert indices(user, views) == (3, y, 7)
    QTest.mouseClick(across_x.viewport(), LEFT, pos=position_of(across_x, (9, 5, 7)))
    assert indices(user, views) == (9, 5, 7)
    assert views.crosshair.centre == QPointF(7.5, 5.5)
    assert views.sides[0].title.text().startswith("Across Y, y 5 /")
    assert not user.document.has_prompts


def test_a_click_beside_the_image_goes_to_its_edge(user, views, stack):
    QTest.mouseClick(views.sides[0].view.viewport(), LEFT, pos=QPoint(1, 1))
    assert indices(user, views)[::2] == (0, 0)


def test_the_crosshair_follows_a_box_and_shift_but_not_a_pan(user, views, stack):
    user.press("B")
    user.drag((4, 6), (20, 16))
    assert indices(user, views)[1:] == (11, 12)
    user.press("H")
    user.drag((30, 20), (26, 24))
    assert indices(user, views)[1:] == (11, 12)
    point = QPointF(user.on_canvas((9, 21)))
    hover = QMouseEvent(QMouseEvent.Type.MouseMove, point, point, NO_BUTTON, NO_BUTTON, Qt.ShiftModifier)
    QApplication.sendEvent(user.canvas.viewport(), hover)
    assert indices(user, views)[1:] == (21, 9)


def test_the_wheel_steps_the_view_under_it_and_stops_at_the_end(user, views, stack):
    (z, y, x), view = indices(user, views), views.sides[1].view
    for notches, expected in ((2, x + 2), (-500, 0)):
        turn, phase = QPoint(0, 120 * notches), Qt.ScrollPhase.NoScrollPhase
        event = QWheelEvent(QPointF(9, 9), QPointF(), QPoint(), turn, NO_BUTTON, NO_KEY, phase, False)
        QApplication.sendEvent(view.viewport(), event)
        assert indices(user, views) == (z, y, expected)


def test_the_mask_shows_in_every_view_and_undo_takes_it_from_them(user, views, stack):
    z, y, x = centre = tuple(stack.ball_centre)
    user.workspace.slicer.move_to(centre)
    spots = (views.sides[0].view, (z + 2, y, x + 4)), (views.sides[1].view, (z + 2, y + 4, x))
    before = [color_at(*spot) for spot in spots]
    user.click((x, y))
    user.wait()
    assert all(blue > red + 40 for red, _, blue in (color_at(*spot) for spot in spots))
    user.press("Ctrl+Z")
    user.wait()
    assert [color_at(*spot) for spot in spots] == before


@pytest.mark.parametrize("by_button", [False, True])
def test_a_chosen_view_swaps_with_the_canvas_and_is_painted_in(user, views, stack, by_button):
    side = views.sides[1]
    user.workspace.slicer.move_to((4, 6, 8))
    if by_button:
        QTest.mouseClick(side.paint_button, LEFT)
    else:
        QTest.mouseDClick(side.view.viewport(), LEFT, pos=position_of(side.view, (4, 6, 8)))
    assert [each.view.section.normal.letter for each in views.sides] == ["y", "z"]
    assert indices(user, views) == (4, 6, 8)
    user.press("G")
    user.drag((3, 2), (20, 10))
    assert np.unique(user.document.strokes.nonzero()[2]).tolist() == [8]


def test_side_views_are_upright_and_true_to_scale_however_the_file_is_stored(user, views, tmp_path):
    """The bright block lies at the patient's right, front and top."""
    voxels = np.zeros((30, 30, 10), np.int16)
    voxels[20:, 20:, 7:] = 1000
    upright = nibabel.Nifti1Image(voxels, np.diag([1.0, 1, 3, 1]))
    for number, order in enumerate(([[0, 1], [1, 1], [2, 1]], [[1, -1], [0, 1], [2, -1]])):
        stored = upright.as_reoriented(np.array(order))
        open_scan(user, tmp_path / f"{number}.nii", np.asarray(stored.dataobj), stored.affine)
        user.workspace.slicer.move_to(
            tuple(np.argwhere(user.document.image.pixels).mean(0).astype(int).tolist())
        )
        assert {side.title.text().split(",")[0] for side in views.sides} == {"Coronal", "Sagittal"}
        for view in (side.view for side in views.sides):
            QApplication.processEvents()
            square = view.to_screen.mapRect(view.crosshair.boundingRect())
            assert square.width() == pytest.approx(square.height())
            rows, columns = (pixels_of(view.grab().toImage())[..., :3] == 255).all(-1).nonzero()
            assert np.median(rows) < square.top() + square.height() / 3
            assert np.median(columns) < square.left() + square.width() / 3


def test_the_side_views_can_be_put_away_and_a_picture_has_none(start_kerf, user, views, stack, scene):
    assert views.sides[0].isVisible()
    user.open(scene.path)
    assert (views.sides[0].isVisible(), views.crosshair.isVisible()) == (False, False)
    user.open(stack.path)
    user.press("F8")
    assert (views.sides[0].isVisible(), views.crosshair.isVisible()) == (False, False)
    user.quit()
    later = start_kerf()
    later.open(stack.path)
    assert not later.window.findChild(LinkedViews).sides[0].isVisible()


def test_a_ct_window_is_chosen_by_list_or_key_and_stays_for_the_next_ct_only(user, views, tmp_path):
    voxels = np.full((20, 20, 6), 40, np.int16)
    voxels[:2], voxels[-2:] = -1000, 1200
    presets, contrast = user.window.contrast.presets, user.workspace.contrast
    open_scan(user, tmp_path / "first.nii", voxels)
    assert (presets.isVisible(), presets.currentIndex()) == (True, -1)
    QTest.keyClick(presets, Qt.Key.Key_Down)
    assert contrast.value == (-160, 240)
    assert user.color_at((5, 5)) == (128, 128, 128)
    assert color_at(views.sides[0].view, (1, 10, 5)) == [128, 128, 128]
    user.press("Alt+2")
    open_scan(user, tmp_path / "second.nii", voxels + 1)
    assert (contrast.value, presets.currentText()) == ((-1350, 150), "Lung (W 1500, L -600)")
    open_scan(user, tmp_path / "mr.nii", voxels + 1000)
    assert (contrast.value, presets.isVisible()) == ((0, 2200), False)

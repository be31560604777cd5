"""Many objects, by mouse and keys. `two` has the disc as object 1 and the square as object 2."""

import numpy as np
import PIL.Image
import pytest
from PySide6.QtCore import QPointF, Qt
from PySide6.QtGui import QColor
from PySide6.QtTest import QTest

from kerf.gui.panels._object_list import COLOR, EYE, NAME, NUMBER
from kerf.gui.panels.segment import SegmentPanel
from tests.gui.user import LEFT, RIGHT

BLUE, YELLOW = (0x19, 0xB5, 0xFE), (0xFF, 0xD6, 0x0A)


def listed(user):
    model = user.panel(SegmentPanel).objects.model()
    return [
        (model.index(row, NUMBER).data(), model.index(row, NAME).data()) for row in range(model.rowCount())
    ]


def click_cell(user, row, column):
    view = user.panel(SegmentPanel).objects
    QTest.mouseClick(view.viewport(), LEFT, pos=view.visualRect(view.model().index(row, column)).center())


def test_each_object_has_its_box_and_its_colour(two, scene):
    assert np.array_equal(two.document.labels, scene.disc + 2 * scene.square)
    assert np.abs(np.subtract(two.document.metadata.boxes, [scene.disc_box, scene.square_box])).max() <= 1
    assert two.window.preferences.tool.value == "object"
    assert two.panel(SegmentPanel).area.text().startswith("Object 2: 529 pixels")
    two.press("4")
    assert [two.color_at(scene.disc_centre), two.color_at(scene.square_centre)] == [BLUE, YELLOW]

    two.press("Del")
    two.wait()
    assert np.array_equal(two.document.labels, scene.disc)


def test_strokes_go_to_the_selected_object_and_have_its_colour(user, scene):
    user.open(scene.path)
    user.press("F")
    user.click(scene.disc_centre)
    user.drag((10, 140), (230, 140), button=RIGHT)
    user.click_button("New")
    user.click(scene.square_centre)
    user.wait()
    assert np.array_equal(user.document.labels, scene.disc + 2 * scene.square)
    user.move_to((5, 5))
    seen = [user.color_at(scene.disc_centre), user.color_at(scene.square_centre)]
    assert np.abs(np.subtract(seen, [BLUE, YELLOW])).max() < 25


def test_objects_are_selected_by_key_in_the_list_and_on_the_image(two, scene):
    objects, view = two.workspace.objects, two.panel(SegmentPanel).objects
    two.press("W")
    assert (objects.number, view.currentIndex().row()) == (1, 0)
    two.click(scene.square_centre, modifier=Qt.KeyboardModifier.ControlModifier)
    assert (objects.number, view.currentIndex().row()) == (2, 1)
    click_cell(two, 0, NAME)
    assert objects.number == 1
    two.press("Down")
    assert objects.number == 2
    assert two.document.history.undo_name == "Box"


def test_a_name_is_typed_inherited_and_undone(two):
    two.press("F2")
    two.type(" big  van ")  # Its letters are shortcuts at other times.
    assert two.canvas.hasFocus()
    two.press("N")
    assert listed(two) == [("1", "object"), ("2", "big van"), ("3", "big van")]
    two.press("F2")
    two.type(" ")
    for expected in ([("1", "object"), ("2", "big van")], [("1", "object"), ("2", "object")]):
        two.press("Ctrl+Z")
        assert listed(two) == expected
    assert two.document.metadata.solved


def test_a_colour_is_chosen_and_undone(two, scene):
    def choose(dialog):
        dialog.setCurrentColor(QColor(10, 200, 30))
        dialog.accept()

    two.press("4")
    with two.answering(choose):
        click_cell(two, 0, COLOR)
    assert two.color_at(scene.disc_centre) == (10, 200, 30)
    with two.answering(lambda dialog: dialog.reject()):
        two.press("C")
    two.press("Ctrl+Z")
    assert two.color_at(scene.disc_centre) == BLUE


def test_a_hidden_object_leaves_no_mark_and_is_safe_from_the_eraser(two, scene):
    two.click(scene.square_centre)
    two.wait()
    two.press("V")
    two.press("E")
    two.click(scene.square_centre)
    two.move_to((5, 5))
    for x, y in (scene.square_centre, (181, 60), (182, 60)):
        assert two.color_at((x, y)) == tuple(scene.pixels[y, x])
    assert (two.document.strokes[60, 170], two.document.labels[60, 170]) == (2, 2)

    two.press("F")
    two.click((165, 55))
    assert two.document.metadata.hidden == []
    two.press("Shift+V")
    assert two.document.metadata.hidden == [1]
    click_cell(two, 0, EYE)
    assert two.document.metadata.hidden == []


def test_deleting_takes_the_prompts_along_and_undo_brings_all_back(two, scene):
    two.press("Q")
    two.click(scene.disc_centre)
    two.wait()
    before = two.document.snapshot()
    click_cell(two, 0, NAME)
    two.press("Del")
    two.wait()
    assert listed(two) == [("2", "object")]
    assert np.array_equal(two.document.labels, 2 * scene.square)
    assert not two.document.strokes.any()
    two.press("Shift+Del")
    two.wait()
    assert listed(two) == [("1", "object")]
    assert not two.document.labels.any()

    two.press("Ctrl+Z")
    two.press("Ctrl+Z")
    assert two.document.holds(before)
    assert two.workspace.objects.number == 1


def test_objects_past_255_are_shown_saved_and_exported(two, scene, tmp_path, start_kerf):
    two.press("Shift+Del")
    for _ in range(299):
        two.workspace.objects.add()
    two.drag(scene.square_box[:2], scene.square_box[2:])
    two.wait()
    expected = scene.disc + 300 * scene.square
    assert np.array_equal(two.document.labels, expected)
    two.press("4")
    assert QColor(*two.color_at(scene.square_centre)).name() == two.workspace.objects.selected.color
    two.press("Ctrl+Z")
    assert two.color_at(scene.square_centre) == (0, 0, 0)
    two.press("Ctrl+Y")
    two.quit()

    user = start_kerf(path=scene.path)
    user.wait()
    assert len(listed(user)) == 300
    user.export("export_mask", tmp_path / "mask.png")
    assert np.array_equal(PIL.Image.open(tmp_path / "mask.png"), expected)


def test_a_click_on_the_number_goes_to_the_object_and_one_on_the_name_does_not(two, scene):
    def shows_disc():
        return two.canvas.rect().contains(two.on_canvas(scene.disc_centre))

    two.canvas.set_zoom(32)
    two.canvas.pan(QPointF(-1e5, -1e5))
    click_cell(two, 0, NAME)
    assert not shows_disc()
    click_cell(two, 0, NUMBER)
    assert shows_disc()
    two.press("N")
    two.press("J")
    assert two.window.status.currentMessage() == "Object 3 is empty."


@pytest.mark.parametrize(("typed", "keys"), [("sheep", []), ("sh", ["Down"]), ("sh", ["Tab"])])
def test_one_enter_commits_a_name_that_was_used_before(two, typed, keys):
    two.press("F2")
    two.type("sheep")
    two.press("Q")
    two.press("F2")
    two.type(typed, *keys)
    two.press("N")
    assert listed(two) == [("1", "sheep"), ("2", "sheep"), ("3", "sheep")]
    assert two.canvas.hasFocus()


def test_the_start_of_a_known_name_is_a_name_of_its_own(two):
    two.press("F2")
    two.type("cattle")
    two.press("Q")
    two.press("F2")
    two.type("cat")
    assert listed(two) == [("1", "cat"), ("2", "cattle")]


def test_a_new_object_at_the_end_of_a_long_list_is_scrolled_into_view(user, scene):
    user.open(scene.path)
    for _ in range(40):
        user.press("N")
        user.see()
    view = user.panel(SegmentPanel).objects
    assert view.currentIndex().row() == 40
    assert view.viewport().rect().contains(view.visualRect(view.currentIndex()).center())

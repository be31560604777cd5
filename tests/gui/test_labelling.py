"""The class list, the names on the canvas, and the strip with each image's state."""

import json

import numpy as np
import pytest
from PySide6.QtCore import QPoint
from PySide6.QtGui import QColor
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QLineEdit, QPlainTextEdit

from kerf.document.dataset import State
from kerf.gui.data_set.class_list import COLOR, KEY, NAME, NUMBER
from kerf.gui.data_set.names import places_in
from tests.gui.data_sets import annotations_in, coco_file, photos
from tests.gui.test_data_sets import do, names, press_in
from tests.gui.user import LEFT, pixels_of


@pytest.fixture
def coco(user, tmp_path):
    path = coco_file(tmp_path / "set")
    user.open(path)
    return path


def classes(user):
    model = user.window.class_list.table.model()
    return [
        [model.index(row, part).data() for part in (NUMBER, NAME, KEY)] for row in range(model.rowCount())
    ]


def click_class(user, row, column):
    table = user.window.class_list.table
    QTest.mouseClick(table.viewport(), LEFT, pos=table.visualRect(table.model().index(row, column)).center())


def states(user):
    data_set = user.workspace.labelling.data_set
    return [data_set.state(position) for position in range(len(data_set.images))]


def typing(user, kind, text):
    def answer(dialog):
        dialog.findChild(kind).insertPlainText(text) if kind is QPlainTextEdit else dialog.findChild(
            kind
        ).insert(text)
        dialog.accept()

    return user.answering(answer)


def test_classes_keep_their_numbers_and_new_ones_come_after(user, coco):
    user.press("F2")
    user.type("apple")
    with typing(user, QPlainTextEdit, "pear\n\n ball \n"):
        user.click_button("Add…")
    assert classes(user) == [
        ["3", "ball", "Ctrl+1"],
        ["17", "tile", "Ctrl+2"],
        ["18", "apple", "Ctrl+3"],
        ["19", "pear", "Ctrl+4"],
    ]
    do(user, "Ctrl+S")
    assert annotations_in(coco)[101]["category_id"] == 18


def test_a_key_or_a_click_gives_the_class_and_its_colour_in_one_step(user, coco):
    ball, tile = user.workspace.objects.entries
    assert ball.color != tile.color
    user.press("Ctrl+2")
    assert (names(user), user.workspace.objects.selected.color) == (["tile", "tile"], tile.color)
    assert user.window.class_list.table.currentIndex().row() == 1
    do(user, "Ctrl+Z")
    assert user.workspace.objects.entries == (ball, tile)
    user.press("W")
    click_class(user, 0, NAME)
    assert names(user) == ["ball", "ball"]


def test_a_class_is_given_another_key_and_colour(user, coco):
    click_class(user, 1, KEY)
    menu = QApplication.activePopupWidget()
    QTest.mouseClick(menu, LEFT, pos=menu.actionGeometry(menu.actions()[0]).center())
    assert classes(user)[1] == ["17", "tile", "Ctrl+1"]
    with user.answering(lambda dialog: (dialog.setCurrentColor(QColor("#123456")), dialog.accept())):
        click_class(user, 1, COLOR)
    assert user.workspace.objects.entries[1].color == "#123456"
    do(user, "D")
    assert user.workspace.objects.entries[0].color == "#123456"


@pytest.mark.parametrize("opened", ["", "1.png"])
def test_the_last_class_is_carried_to_the_next_image_without_starting_it(user, tmp_path, opened):
    photos(tmp_path / "plain")
    user.open(tmp_path / "plain" / opened)
    do(user, "D", "A")
    user.press("F2")
    user.type("sheep")
    for _ in range(2):  # One was seen before, and one was not.
        do(user, "D")
        assert (names(user), user.window.isWindowModified()) == (["sheep"], False)
    assert opened or states(user)[1:] == [State.UNTOUCHED] * 2


def test_a_new_object_has_the_last_class_and_not_the_selected_one(user, coco):
    do(user, "Ctrl+1", "D", "N")
    assert names(user) == ["tile", "ball"]


def test_each_box_is_an_object_until_the_box_tool_is_taken(user, tmp_path):
    scene, *_ = photos(tmp_path / "plain")
    user.open(tmp_path / "plain")
    user.drag(scene.disc_box[:2], scene.disc_box[2:])
    user.drag((scene.disc_box[2], 30), scene.square_box[2:])  # from the first one's edge
    user.wait()
    assert np.array_equal(user.document.labels, scene.disc + 2 * scene.square)
    assert user.window.preferences.tool.value == "click"
    user.press("B")
    user.drag((150, 40), (190, 80))
    assert len(names(user)) == 2
    assert np.abs(np.subtract(user.workspace.objects.selected.box, (150, 40, 190, 80))).max() <= 1


def test_returning_to_an_image_selects_the_object_that_was_selected(user, coco):
    do(user, "W", "D", "A")
    assert user.workspace.objects.number == 2


def test_names_are_drawn_on_their_objects_and_can_be_hidden(user, coco):
    shown = user.window.names
    user.wait_until(lambda: not shown.busy)
    with_names = user.see()
    assert (shown.shown[1].center().toPoint() - user.on_canvas((85, 75))).manhattanLength() < 30
    assert abs(shown.shown[2].center().x() - user.on_canvas((170, 60)).x()) < 20
    tag = shown.shown[1].toRect()

    def is_drawn():
        return (user.see() == with_names).all(axis=2)[
            tag.top() : tag.bottom(), tag.left() : tag.right()
        ].mean() > 0.5

    user.move_to(user.canvas.to_image(shown.shown[1].center()).toTuple())
    assert not is_drawn()
    user.move_to((5, 5))
    assert is_drawn()
    user.press("Shift+S")
    assert not is_drawn()


def test_a_ring_is_named_on_itself_and_not_in_its_hole():
    distance = np.hypot(*np.mgrid[-600:600, -600:600])
    [place] = places_in(((distance > 300) & (distance < 400)).astype(np.uint8) * 7).values()
    assert 330 < distance[int(place.middle.y()), int(place.middle.x())] < 370


def test_marking_moves_on_to_what_is_unfinished(user, tmp_path):
    scene, *_ = photos(tmp_path / "plain", 4)
    user.open(tmp_path / "plain")
    user.drag(scene.disc_box[:2], scene.disc_box[2:])
    do(user, "D", "Ctrl+Shift+Return", "Ctrl+Return")
    assert states(user) == [State.STARTED, State.EMPTY, State.DONE, State.UNTOUCHED]
    assert user.window.strip.count.text() == "2 of 4 finished"
    do(user, "Ctrl+Return")
    assert user.workspace.opener.path.name == "1.png"
    user.click_button("Done")
    user.wait()
    assert user.banner == "Every image is finished."
    do(user, "Ctrl+Return")
    assert states(user)[0] == State.STARTED

    do(user, "D")
    user.drag(scene.disc_box[:2], scene.disc_box[2:])
    do(user, "Shift+D")
    assert (states(user)[1], user.workspace.opener.path.name) == (State.STARTED, "1.png")


def test_nothing_here_asks_before_it_deletes_objects(user, coco):
    do(user, "D")
    with press_in("No", user):
        do(user, "Ctrl+Shift+Return")
    assert (names(user), user.window.commands["nothing"].isChecked()) == (["tile"], False)
    with press_in("Yes", user):
        do(user, "Ctrl+Shift+Return")
    do(user, "Ctrl+S")
    assert (sorted(annotations_in(coco)), states(user)[1]) == ([101, 102, 103], State.EMPTY)


def test_a_thumbnail_shows_its_image_and_leads_to_it(user, coco):
    row = user.window.strip.images
    user.wait_until(lambda: row.thumbnails.get(user.workspace.opener.member._replace(position=2)) is not None)
    place = row.rect_of(2).center() + QPoint(-12, 0)
    red, green, *_ = pixels_of(row.viewport().grab().toImage())[place.y(), place.x()]
    assert red > 170 > 70 > green
    QTest.mouseClick(row.viewport(), LEFT, pos=place)
    user.wait()
    assert user.workspace.opener.path.name == "3.png"


def test_only_the_images_in_view_are_read_and_any_is_reached_by_name(user, tmp_path):
    path = coco_file(tmp_path / "set")
    content = json.loads(path.read_text())
    absent = [{"id": 100 + n, "file_name": f"far{n}.png", "width": 9, "height": 9} for n in range(20_000)]
    content["images"][2:2] = absent
    content["images"][-1]["id"] = 50_000
    path.write_text(json.dumps(content))
    user.open(path)
    with typing(user, QLineEdit, "20003"):
        do(user, "Ctrl+G")
    row = user.window.strip.images
    assert row.viewport().rect().contains(row.rect_of(20_002))
    user.wait_until(lambda: row.thumbnails.get(user.workspace.opener.member) is not None)
    assert len(row.thumbnails._made) < 40
    with typing(user, QLineEdit, "1.PN"):
        do(user, "Ctrl+G")
    assert user.workspace.opener.path.name == "1.png"


def test_a_small_window_has_room_for_a_data_set(user, coco):
    user.window.resize(1000, 700)
    user.see()
    assert user.window.size().toTuple() == (1000, 700)
    assert user.canvas.height() > 480
    table = user.window.class_list.table
    assert table.visibleRegion().boundingRect() == table.rect()

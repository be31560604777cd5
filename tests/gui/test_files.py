import threading

import numpy as np
import PIL.Image
import pytest
from PySide6.QtCore import QMimeData, QPoint, QPointF, Qt, QUrl
from PySide6.QtGui import QDragEnterEvent, QDropEvent, QImage, QKeySequence
from PySide6.QtWidgets import QApplication, QMenu, QMessageBox

import gpucore
from kerf.document import load_project
from kerf.gui.style.theme import DARK, current_theme
from kerf.samples import SAMPLES
from tests.document.scene import Scene
from tests.gui.user import LEFT, RIGHT, pixels_of


@pytest.fixture
def slow_solver(monkeypatch):
    """Refits wait until this event is set."""
    go, commit = threading.Event(), gpucore.LiveSegmentation.commit
    monkeypatch.setattr(gpucore, "warm_up", lambda backend: backend)
    monkeypatch.setattr(
        gpucore.LiveSegmentation, "commit", lambda live, **options: go.wait(60) and commit(live, **options)
    )
    yield go
    go.set()


def test_a_sample_opens_with_its_subject_cut_out(user):
    user.click_button(SAMPLES[0].title)
    user.wait()
    assert user.document.metadata.boxes == [SAMPLES[0].box]
    assert 0.1 < user.document.labels.mean() < 0.9


def test_stepping_through_a_folder_keeps_each_images_work_and_history(user, scene, start_kerf):
    second = Scene(scene.path.with_name("scene2.png"), seed=1)
    user.open(scene.path.parent)
    user.drag((30, 20), (140, 130))
    user.press("D")  # At once: the solve may not have finished.
    user.wait()
    assert np.array_equal(user.document.source.image.pixels, second.pixels)
    assert not user.document.labels.any()
    user.drag((145, 30), (200, 90))
    user.wait()
    user.press("A")
    user.wait()
    assert np.array_equal(user.document.labels, scene.disc)
    assert user.document.history.undo_name == "Box"
    user.quit()

    user = start_kerf()
    user.open(second.path)
    assert np.array_equal(user.document.labels, scene.square)
    user.click_button("Start Afresh")
    assert not user.document.has_prompts


def test_all_masks_of_a_folder_are_exported_at_once(boxed, scene, tmp_path, monkeypatch):
    for name in ("scene.tif", "untouched.png"):
        Scene(scene.path.with_name(name), seed=1)
    scene.path.with_name("broken.png").write_bytes(b"junk")
    boxed.open(scene.path.with_name("scene.tif"))
    boxed.drag((145, 30), (200, 90))
    out = tmp_path / "masks"
    out.mkdir()
    with boxed.choosing(out):
        boxed.window.commands["export_folder_mask"].trigger()
    boxed.wait()
    masks = {path.name: np.array(PIL.Image.open(path)) > 0 for path in out.iterdir()}
    np.testing.assert_equal(masks, {"scene.png_mask.png": scene.both, "scene.tif_mask.png": scene.square})
    assert "2 of 4" in boxed.banner
    assert "broken.png" in boxed.banner

    (out / "scene.png_mask.png").write_text("precious")
    monkeypatch.setattr(QMessageBox, "exec", lambda _: QMessageBox.No)
    with boxed.choosing(out):
        boxed.window.commands["export_folder_mask"].trigger()
    boxed.wait()
    assert (out / "scene.png_mask.png").read_text() == "precious"


def test_a_broken_image_in_a_folder_can_be_stepped_over(user, scene):
    scene.path.with_name("scene1.png").write_bytes(scene.path.read_bytes()[:200])
    Scene(scene.path.with_name("scene2.png"))
    user.open(scene.path)
    user.press("PgDown")
    user.wait()
    assert "scene1.png" in user.banner
    user.press("PgDown")
    user.wait()
    assert (user.document.source.name, user.banner) == ("scene2.png", "")


def test_a_damaged_project_is_a_message_and_nothing_changes(boxed, scene, tmp_path):
    (tmp_path / "bad.kerf").write_bytes(b"PK junk")
    boxed.open(tmp_path / "bad.kerf")
    assert "bad.kerf is damaged" in boxed.banner
    assert (tmp_path / "bad.kerf").read_bytes() == b"PK junk"
    assert np.array_equal(boxed.document.labels, scene.both)


@pytest.mark.filterwarnings("ignore:.*QDragEnterEvent")  # Qt 6.8 takes only a QPoint, which 6.12 deprecates.
def test_a_dropped_file_opens_and_is_never_moved(boxed, scene):
    other = Scene(scene.path.with_name("dropped ü.png"))
    content = QMimeData()
    content.setUrls([QUrl.fromLocalFile(other.path)])
    point = boxed.canvas.mapTo(boxed.window, QPoint(50, 50))
    for kind, place in ((QDragEnterEvent, point), (QDropEvent, QPointF(point))):
        event = kind(
            place,
            Qt.DropAction.MoveAction | Qt.DropAction.CopyAction,
            content,
            LEFT,
            Qt.KeyboardModifier.ShiftModifier,
        )
        QApplication.sendEvent(boxed.window.windowHandle(), event)
    boxed.wait()
    assert boxed.document.source.name == "dropped ü.png"
    assert event.dropAction() == Qt.DropAction.CopyAction


def test_a_pasted_picture_is_cut_copied_and_found_again(user, scene, start_kerf):
    QApplication.clipboard().clear()
    user.press("Ctrl+V")
    assert "no image on the clipboard" in user.banner
    QApplication.clipboard().setImage(QImage(str(scene.path)))
    user.press("Ctrl+V")
    user.wait()
    user.drag((30, 20), (140, 130))
    user.click_button("Soft edges in cut-outs")
    user.press("Ctrl+C")
    user.wait()
    copied, area = pixels_of(QApplication.clipboard().image()), np.s_[39:112, 49:122]
    assert np.array_equal(copied[..., 3], scene.disc[area] * 255)
    assert np.array_equal(copied[scene.disc[area], :3], scene.pixels[scene.disc])
    user.quit()

    user = start_kerf()
    user.click_button(user.window.welcome.file_buttons[0].text())
    user.wait()
    assert np.array_equal(user.document.labels, scene.disc)


def test_cutout_and_overlay_are_exported(boxed, scene, tmp_path):
    boxed.click_button("Soft edges in cut-outs")
    with boxed.choosing(tmp_path / "cut.png") as offered:
        boxed.click_button("Export Cut-out…")
    with boxed.choosing(tmp_path / "over.png"):
        boxed.press("Ctrl+Alt+E")
    boxed.wait()
    assert offered == [scene.path.with_name("scene_cutout.png").as_posix()]
    assert np.array_equal(np.array(PIL.Image.open(tmp_path / "cut.png"))[..., 3], scene.both * 255)
    assert np.array_equal(
        (np.array(PIL.Image.open(tmp_path / "over.png")) != scene.pixels).any(axis=2), scene.both
    )


def test_an_export_that_cannot_be_written_says_why(boxed, tmp_path):
    with boxed.choosing(tmp_path / "cut.xyz"):
        boxed.press("Ctrl+E")
    boxed.wait()
    assert "cut.xyz" in boxed.banner
    assert boxed.window.banner.shows_error
    assert not (tmp_path / "cut.xyz").exists()


def test_an_export_never_replaces_the_open_image(boxed, scene):
    before = scene.path.read_bytes()
    with boxed.choosing(scene.path):
        boxed.press("Ctrl+Shift+E")
    boxed.wait()
    assert "another name" in boxed.banner
    assert scene.path.read_bytes() == before


@pytest.mark.parametrize("leave", ["D", "Ctrl+Q"])
def test_save_and_export_wait_for_the_cut_even_if_the_user_moves_on(
    slow_solver, user, scene, tmp_path, leave
):
    Scene(scene.path.with_name("scene2.png"))
    user.open(scene.path)
    user.drag(scene.box[:2], scene.box[2:])
    for keys, name in (("Ctrl+Shift+E", "mask.png"), ("Ctrl+S", "work.kerf")):
        with user.choosing(tmp_path / name):
            user.press(keys)
    user.press(leave)
    slow_solver.set()
    user.wait_until(lambda: user.window.isHidden() or user.document.source.name == "scene2.png")
    assert np.array_equal(PIL.Image.open(tmp_path / "mask.png"), scene.both * 255)
    assert np.array_equal(load_project(tmp_path / "work.kerf").labels, scene.both)


def test_quitting_during_a_solve_keeps_the_prompts(slow_solver, start_kerf, scene):
    user = start_kerf()
    user.open(scene.path)
    user.drag(scene.box[:2], scene.box[2:])
    user.wait_until(user.window.busy_line.isVisible)
    user.quit()
    slow_solver.set()
    user = start_kerf()
    user.click_button("Continue with scene.png")
    user.wait()
    assert np.array_equal(user.document.labels, scene.both)


def test_a_second_window_on_one_image_says_where_the_other_work_is(start_kerf, scene):
    second = start_kerf()
    second.open(scene.path)
    first = start_kerf()
    first.open(scene.path)
    first.drag(scene.box[:2], scene.box[2:])
    first.wait()
    first.quit()
    second.click(scene.grass, RIGHT)
    second.wait_until(lambda: "Another window" in second.banner)
    assert np.array_equal(load_project(second.window.preferences.recent_files[0]).labels, scene.both)


def test_save_notices_that_another_program_changed_the_project(boxed, scene, tmp_path):
    project = tmp_path / "work.kerf"
    with boxed.choosing(project):
        boxed.press("Ctrl+S")
    boxed.wait()
    project.write_bytes(b"theirs")
    boxed.click(scene.grass, RIGHT)
    boxed.press("Ctrl+S")
    boxed.wait()
    assert "has changed work.kerf" in boxed.banner
    assert project.read_bytes() == b"theirs"
    assert boxed.window.isWindowModified()
    assert load_project(boxed.window.preferences.recent_files[0]).strokes[110, 135] == -1

    boxed.click_button("Replace It")
    boxed.wait()
    assert load_project(project).strokes[110, 135] == -1
    assert not boxed.window.isWindowModified()


def test_undoing_back_to_the_project_clears_the_star_and_the_autosaved_stroke(
    boxed, scene, tmp_path, start_kerf
):
    with boxed.choosing(tmp_path / "work.kerf"):
        boxed.press("Ctrl+S")
    boxed.wait()
    boxed.click(scene.grass, RIGHT)
    boxed.wait()
    boxed.window.workspace.saver.autosave()
    assert boxed.window.isWindowModified()
    boxed.press("Ctrl+Z")
    boxed.wait()
    assert not boxed.window.isWindowModified()
    boxed.quit()

    user = start_kerf()
    user.open(tmp_path / "work.kerf")
    assert (user.document.strokes.any(), user.banner) == (False, "")


def test_quitting_asks_only_when_autosave_fails(user, scene, tmp_path, monkeypatch):
    (tmp_path / "home").mkdir(exist_ok=True)
    (tmp_path / "home" / "autosave").write_text("a file where the folder should be")
    user.open(scene.path)
    user.drag(scene.box[:2], scene.box[2:])
    user.wait_until(lambda: "Autosave failed" in user.banner)
    questions = []
    monkeypatch.setattr(QMessageBox, "exec", lambda box: questions.append(box.text()) or QMessageBox.No)
    user.press("Ctrl+Q")
    user.wait_until(lambda: questions)
    assert "could not be autosaved" in questions[0]
    assert user.window.isVisible()
    user.press("Ctrl+Z")
    user.quit()
    assert len(questions) == 1


def test_settings_and_layout_persist(boxed, start_kerf, scene):
    for keys in ("3", "]", "F9"):
        boxed.press(keys)
    boxed.window.commands["dark"].trigger()
    boxed.quit()
    window = start_kerf().window
    assert window.commands["cutout"].isChecked()
    assert window.preferences.brush_size.value == 19
    assert window.dock.isHidden()
    assert current_theme() == DARK
    recent = window.findChild(QMenu, "recent")
    recent.aboutToShow.emit()
    assert recent.actions()[0].text().startswith("scene.png")


def test_damaged_settings_fall_back_to_the_defaults(start_kerf, tmp_path):
    (tmp_path / "home").mkdir()
    (tmp_path / "home" / "window.ini").write_text(
        "[General]\nview=x\nbrush_size=-4\ntheme=7,8\ngeometry=no\n"
    )
    preferences = start_kerf().window.preferences
    assert (preferences.view.value, preferences.brush_size.value, preferences.theme.value) == (
        "overlay",
        16,
        "system",
    )


def test_every_command_is_in_a_menu_and_no_key_has_two_meanings(user):
    commands = user.window.commands.values()
    listed = {action for menu in user.window.findChildren(QMenu) for action in menu.actions()}
    keys = [
        key.toString(QKeySequence.SequenceFormat.PortableText)
        for action in commands
        for key in action.shortcuts()
    ]
    assert set(commands) <= listed
    assert {"Ctrl++", "+", "[", "Ctrl+Y"} <= set(keys)
    assert len(keys) == len(set(keys))


def test_no_key_does_harm_in_an_empty_window(user):
    for name, action in user.window.commands.items():
        if action.shortcuts() and name not in ("open", "open_folder", "quit", "controls", "paste"):
            user.press(action.shortcut().toString())
    assert user.window.welcome.isVisible()
    assert not user.banner

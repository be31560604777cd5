"""The Cut-out view shows what will be exported, and its controls shape that."""

import threading

import numpy as np
import PIL.Image
import pytest
from PySide6.QtGui import QColor

import gpucore
from kerf.cli import main
from kerf.gui.cutout.controls import CutoutControls
from kerf.gui.preferences import Tool, View
from tests.document.scene import GREEN, RED, Volume
from tests.gui.user import RIGHT
from tests.matting.composites import blend

Y, X = np.mgrid[:150, :240]
DISC = np.clip(0.5 + (36 - np.hypot(X - 85, Y - 75)) / 6, 0, 1)
# A faint strand, which the cut leaves out, runs far beyond the usual band.
ALPHA = np.maximum(DISC, 0.3 * ((abs(Y - 75) <= 1) & (X > 85) & (X < 190)))
RIM, STRAND, GRASS = (85, 38), (170, 75), (200, 120)


@pytest.fixture
def viewer(user, tmp_path):
    PIL.Image.fromarray(blend(ALPHA, np.array(RED), np.array(GREEN)).round().astype(np.uint8)).save(
        tmp_path / "a.png"
    )
    user.open(tmp_path / "a.png")
    user.drag((40, 30), (130, 120))
    user.wait()
    user.window.commands[View.CUTOUT].trigger()
    user.controls = user.window.findChild(CutoutControls)
    show_on(user, "Black")
    return user


def settle(user):
    user.wait()
    user.wait_until(lambda: not user.controls.preview.busy)


def show_on(user, name):
    box = user.controls.backdrop
    box.setCurrentText(name)
    box.activated.emit(box.currentIndex())
    settle(user)


def shows(user, point, opacity):
    """Whether the object's own red is that opaque there, on black."""
    user.move_to((5, 5))
    return np.abs(np.subtract(user.color_at(point), np.multiply(RED, opacity))).max() < 12


def test_the_view_shows_the_soft_edge_without_the_old_backgrounds_colour(viewer):
    assert 0.2 < ALPHA[RIM[::-1]] < 0.5
    assert shows(viewer, RIM, ALPHA[RIM[::-1]])
    assert shows(viewer, GRASS, 0)
    assert shows(viewer, (85, 75), 1)
    viewer.workspace.preferences.soft_edges.set(False)
    settle(viewer)
    assert shows(viewer, RIM, 0) or viewer.color_at(RIM)[1] > 90  # The pixel is out, or in with its green.


def test_the_edge_is_matted_off_the_guis_thread_and_only_in_this_view(viewer, monkeypatch):
    threads, matte = [], gpucore.matte
    monkeypatch.setattr(
        gpucore, "matte", lambda *a, **k: threads.append(threading.current_thread()) or matte(*a, **k)
    )
    viewer.drag((60, 70), (60, 80))
    settle(viewer)
    assert threads
    assert threading.main_thread() not in threads
    viewer.window.commands[View.OVERLAY].trigger()
    threads.clear()
    viewer.drag((70, 70), (70, 80))
    settle(viewer)
    assert not threads
    assert not viewer.controls.isVisible()


def test_the_view_follows_a_correction_and_its_undo(viewer):
    viewer.drag((200, 110), (200, 130))
    settle(viewer)
    viewer.move_to((5, 5))
    assert viewer.color_at(GRASS) == GREEN
    viewer.press("Ctrl+Z")
    settle(viewer)
    assert shows(viewer, GRASS, 0)


def test_any_colour_can_be_behind(viewer):
    def pick(dialog):
        dialog.setCurrentColor(QColor("#123456"))
        dialog.accept()

    with viewer.answering(pick):
        show_on(viewer, "Other…")
    assert viewer.color_at(GRASS) == (0x12, 0x34, 0x56)
    show_on(viewer, "Checkerboard")
    assert min(viewer.color_at(GRASS)) > 200


def test_the_hair_brush_finds_a_strand_and_can_be_erased_and_undone(viewer):
    mask = viewer.document.labels.copy()
    assert shows(viewer, STRAND, 0)
    viewer.press("Shift+H")
    viewer.workspace.preferences.brush_size.set(60)
    viewer.drag((120, 75), (195, 75))
    settle(viewer)
    assert shows(viewer, STRAND, 0.3)
    assert shows(viewer, (170, 79), 0)
    assert np.array_equal(viewer.document.labels, mask)
    viewer.drag((160, 75), (180, 75), button=RIGHT)
    viewer.workspace.preferences.brush_size.set(120)
    viewer.drag((160, 75), (180, 75), button=RIGHT)
    settle(viewer)
    assert shows(viewer, STRAND, 0)
    viewer.press("Ctrl+Z"), viewer.press("Ctrl+Z")
    settle(viewer)
    assert shows(viewer, STRAND, 0.3)
    viewer.window.commands[View.OVERLAY].trigger()
    assert viewer.workspace.preferences.tool.value != Tool.HAIR


def test_a_narrow_edge_is_hard_and_one_undo_widens_it_again(viewer):
    viewer.controls.edge_width.box.setValue(1)
    settle(viewer)
    assert viewer.color_at((85, 40)) == tuple(viewer.document.image.pixels[40, 85])
    viewer.press("Ctrl+Z")
    settle(viewer)
    assert shows(viewer, (85, 40), ALPHA[40, 85])
    assert viewer.controls.edge_width.value == 10


@pytest.mark.parametrize("suffix", ["png", "jpg"])
def test_the_window_the_command_and_the_batch_finish_a_project_alike(viewer, tmp_path, monkeypatch, suffix):
    monkeypatch.chdir(tmp_path)
    viewer.controls.edge_width.box.setValue(14)
    viewer.press("Shift+H")
    viewer.drag((120, 75), (195, 75))
    viewer.click_button("Export on this colour")
    viewer.click_button("Crop to objects")
    viewer.export("export_cutout", tmp_path / f"window.{suffix}")
    (tmp_path / "in").mkdir()
    with viewer.choosing(tmp_path / "in" / "a.kerf"):
        viewer.press("Ctrl+S")
    viewer.wait()
    flags = "--as cutout --padding 5% --background-color black --backend cpu"
    assert main(f"segment in/a.kerf -o command.{suffix} {flags}".split()) == 0
    assert main(f"batch in -o out --format {suffix} --workers 1 {flags}".split()) == 0
    files = [tmp_path / f"{name}.{suffix}" for name in ("window", "command", "out/a_cutout")]
    assert len({file.read_bytes() for file in files}) == 1
    with PIL.Image.open(files[0]) as picture:  # The strand is 143 pixels from the disc's left.
        assert (picture.mode, picture.getpixel((0, 0))) == ("RGB", (0, 0, 0))
        assert abs(picture.width - 1.1 * 143) < 4


def test_a_volume_has_hard_edges_on_the_colour_and_no_brush(viewer, tmp_path):
    viewer.open(Volume(tmp_path / "scan.tif").path)
    viewer.press("3")
    show_on(viewer, "White")
    assert viewer.color_at((3, 3)) == (255, 255, 255)
    assert not (viewer.controls.hair.isVisible())
    assert not (viewer.window.commands["hair_brush"].isEnabled())


@pytest.mark.parametrize("view", [View.CUTOUT, View.MASK])
def test_an_image_without_marks_opens_in_sight_and_one_with_marks_keeps_the_view(viewer, tmp_path, view):
    PIL.Image.new("RGB", (240, 150), GREEN).save(tmp_path / "b.png")
    viewer.window.commands[view].trigger()
    viewer.open(tmp_path / "b.png")
    assert viewer.color_at(GRASS) == GREEN

    viewer.window.commands[view].trigger()
    viewer.open(tmp_path / "a.png")
    assert viewer.window.commands[view].isChecked()

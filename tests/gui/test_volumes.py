"""Volumes, by mouse and keys."""

import nibabel
import numpy as np
import pytest
import tifffile
from PySide6.QtCore import QPoint, QPointF, Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QRadioButton, QSpinBox, QToolButton

from kerf.document import ReadOptions, load_project
from kerf.gui.panels.match import MatchPanel
from kerf.gui.panels.search import SearchPanel, Task
from kerf.gui.panels.segment import SegmentPanel
from kerf.gui.panels.superpixels import MEAN_COLORS, SuperpixelsPanel
from tests.document.scene import Volume
from tests.gui.user import LEFT, RIGHT, rows_of


@pytest.fixture
def stack(user, tmp_path):
    volume = Volume(tmp_path / "images" / "cells.tif")
    user.open(volume.path)
    return volume


def shown_at(user, cell):
    """Goes to the slice of an index of the array, and returns its point there."""
    slicer = user.workspace.slicer
    user.scroll((1, 1), cell[slicer.section.normal.number] - slicer.section.index)
    return slicer.section.point_of(cell)


def cut_the_ball(user, volume):
    """By strokes on two slices."""
    user.press("F")
    user.window.preferences.brush_size.set(45)
    user.click(shown_at(user, volume.ball_centre))
    user.drag(
        shown_at(user, (13, 3, 3)), shown_at(user, (13, 3, 50)), shown_at(user, (13, 30, 43)), button=RIGHT
    )
    user.wait()


def test_strokes_on_two_slices_cut_the_whole_volume_and_it_is_exported_with_its_spacing(
    user, stack, tmp_path
):
    cut_the_ball(user, stack)
    assert np.array_equal(user.document.labels, stack.ball)
    assert f"{stack.ball.sum() / 4:.4g} µm³" in user.panel(SegmentPanel).area.text()

    with user.choosing(tmp_path / "out") as offered:
        user.click_button("Export Mask…")
    user.export("export_table", tmp_path / "table.csv")
    assert offered[0].endswith("cells_mask.tif")
    with tifffile.TiffFile(tmp_path / "out.tif") as file:
        assert np.array_equal(file.asarray(), stack.ball * 255)
        assert (file.imagej_metadata["spacing"], file.pages[0].resolution) == (1, (2, 2))
    [row] = rows_of(tmp_path / "table.csv")
    measured = [float(row[column]) for column in ("size", "x", "y", "z", "mean_0")]
    assert measured == pytest.approx([stack.ball.sum() / 4, 9, 8.5, 9, stack.pixels[stack.ball].mean()])
    assert not user.window.commands["export_coco"].isEnabled()


def test_a_volumes_pictures_are_stacks_and_a_folder_keeps_each_format(user, stack, tmp_path):
    cut_the_ball(user, stack)
    for kind in ("cutout", "overlay"):
        assert user.export(f"export_{kind}", tmp_path / kind) == f"cells_{kind}.tif"
    assert np.array_equal(tifffile.imread(tmp_path / "cutout.tif")[..., 0], stack.pixels * stack.ball)
    assert tifffile.imread(tmp_path / "overlay.tif").shape == (20, 40, 56, 3)

    user.open(Volume(stack.path.with_name("head.nii")).path)
    cut_the_ball(user, stack)
    user.export("export_folder_mask", tmp_path)
    assert np.array_equal(tifffile.imread(tmp_path / "cells_mask.tif") > 0, stack.ball)
    assert np.array_equal(nibabel.load(tmp_path / "head_mask.nii.gz").get_fdata().T > 0, stack.ball)


def test_a_typed_pixel_size_changes_the_aspect_until_it_is_undone(user, tmp_path):
    def type_size(dialog):
        for text in ("0.2", "0.2", "0.6"):
            QTest.keyClicks(dialog.focusWidget(), text)
            QTest.keyClick(dialog.focusWidget(), Qt.Key.Key_Tab)
        dialog.accept()

    user.open(Volume(tmp_path / "bare.npy").path)
    user.press("Y")
    with user.answering(type_size):
        user.window.commands["pixel_size"].trigger()
    assert user.canvas.to_screen.m22() == pytest.approx(3 * user.canvas.to_screen.m11())
    user.press("Ctrl+Z")
    assert user.canvas.to_screen.m22() == user.canvas.to_screen.m11()


def test_a_scan_is_shown_upright_and_its_labels_keep_the_affine(user, tmp_path):
    volume = Volume(tmp_path / "head.nii.gz")
    user.open(volume.path)
    # The brick lies to the patient's right and front: on the screen, at the upper left.
    user.scroll((1, 1), 3)
    assert user.color_at((55 - 43, 39 - 28))[0] == pytest.approx(128, abs=10)
    cut_the_ball(user, volume)
    user.click_button("Sagittal")
    user.press("N")
    user.click(shown_at(user, (13, 26, 39)))
    assert user.export("export_mask", tmp_path / "out") == "head_mask.nii.gz"
    labels = nibabel.load(tmp_path / "out.nii.gz")
    assert np.array_equal(labels.affine, volume.affine)
    assert np.array_equal(np.asarray(labels.dataobj).T == 1, volume.ball)
    assert labels.dataobj[39, 26, 13] == 2


@pytest.mark.parametrize("key", "ZYX")
def test_a_ball_is_round_along_every_axis_and_so_is_the_brush(user, stack, key):
    user.press(key)
    centre = shown_at(user, stack.ball_centre)
    user.press("F")
    user.window.preferences.brush_size.set(120)
    user.window.preferences.tint_percent.set(0)
    user.move_to((-2, -2))
    rows, columns = np.nonzero((user.see() == user.see()[..., :1]).all(axis=2) & (user.see()[..., 0] > 230))
    assert np.ptp(rows) == pytest.approx(np.ptp(columns), rel=0.1)
    assert np.ptp(columns) == pytest.approx(23 * user.canvas.zoom, rel=0.1)

    user.click(centre)
    marked = np.argwhere(user.document.strokes)
    assert marked.mean(axis=0).tolist() == list(stack.ball_centre)
    across, *sides = np.sort((np.ptp(marked, axis=0) + 1) * stack.spacing)
    assert across <= 1
    assert sides[0] == pytest.approx(sides[1], abs=1)


def test_slices_are_reached_by_wheel_keys_track_and_marks(user, stack):
    slicer, track = user.workspace.slicer, user.window.slice_bar.track
    cut_the_ball(user, stack)
    assert track.marks == ([9, 13], [9, 13])
    for key, index in (("<", 9), ("<", 9), (",", 8), ("Down", 7), (".", 8), (">", 9), (">", 13)):
        user.press(key)
        assert slicer.section.index == index
    QTest.mouseClick(track, LEFT, pos=QPoint(round(track.x_of(2)), track.height() // 2))
    assert user.window.slice_bar.number.text() == "z 2 / 19"
    user.scroll((1, 1), -5)
    assert slicer.section.index == 0

    zoom = user.canvas.zoom
    user.scroll((1, 1), 1, Qt.KeyboardModifier.ControlModifier)
    assert (slicer.section.index, user.canvas.zoom) == (0, pytest.approx(1.25 * zoom))
    user.press("Ctrl+Z")
    assert track.marks == ([9], [9])
    user.move_to((18, 17))
    user.press("X")
    assert slicer.section.index == 18
    assert 18 in track.marks.stroked
    assert track.marks.painted == []


def test_a_box_gets_its_depth_by_keys_from_another_axis_or_by_scrolling(user, stack):
    def box():
        return user.workspace.objects.selected.box

    user.drag((3.7, 2.7), (32.7, 31.7))
    assert box() == (4, 3, 0, 33, 32, 20)
    for index, key in ((2, "I"), (16, "O")):
        shown_at(user, (index, 0, 0))
        user.press(key)
    user.wait()
    assert user.window.slice_bar.track.box == (2, 17)
    assert np.array_equal(user.document.labels, stack.ball)

    user.press("Y")
    user.press("B")
    shown_at(user, stack.ball_centre)
    user.drag((15, 16.5), (15, 8.7))
    user.wait()
    assert box() == (4, 3, 2, 33, 32, 9)
    assert not user.document.labels[9:].any()

    user.hold((34.7, 7.7))
    user.scroll((40, 10), 18)
    user.move_to((52.7, 18.7))
    user.release((52.7, 18.7))
    user.wait()
    assert box() == (35, 17, 8, 53, 36, 19)
    assert np.array_equal(user.document.labels, stack.brick)


def test_neighbours_and_the_work_come_back_after_quitting_and_from_a_project(
    user, stack, start_kerf, tmp_path
):
    cut_the_ball(user, stack)
    QTest.keyClick(user.panel(SegmentPanel).neighbours, Qt.Key.Key_Down)
    user.wait()
    assert user.document.history.undo_name == "Neighbours"
    user.quit()

    user = start_kerf(path=stack.path)
    user.wait()
    assert user.panel(SegmentPanel).neighbours.currentData() == 26
    user.export("save", tmp_path / "work.kerf")
    assert np.array_equal(load_project(tmp_path / "work.kerf").labels, stack.ball)


def test_an_ambiguous_shape_is_asked_about_once(user, tmp_path):
    def choose_slices(dialog):
        options = {option.text(): option for option in dialog.findChildren(QRadioButton)}
        options["3 slices of 40 \N{MULTIPLICATION SIGN} 30 pixels  (ZYX)"].click()
        dialog.accept()

    (tmp_path / "in").mkdir()
    for number in (1, 2):
        np.save(tmp_path / "in" / f"{number}.npy", np.full((3, 30, 40), number, np.uint8))
    with user.answering(lambda dialog: dialog.reject()):
        user.open(tmp_path / "in")
    assert user.document is None
    with user.answering(choose_slices):
        user.open(tmp_path / "in")
    user.press("D")
    user.wait()
    assert (user.document.source.name, user.document.labels.shape) == ("2.npy", (3, 30, 40))
    user.export("save", tmp_path / "work.kerf")
    assert load_project(tmp_path / "work.kerf").image.axes == "ZYX"

    user.window.workspace.opener.open(tmp_path / "in" / "1.npy", ReadOptions("CYX"))
    user.wait()
    assert user.document.labels.shape == (30, 40)
    assert not user.window.slice_bar.isVisible()


def test_a_series_opens_one_volume_at_a_time(user, tmp_path):
    def choose_the_last(dialog):
        dialog.findChild(QSpinBox).setValue(2)
        dialog.accept()

    series = np.arange(3, dtype=np.uint8)[:, None, None, None] * np.ones((5, 8, 9), np.uint8)
    tifffile.imwrite(tmp_path / "series.tif", series, imagej=True, metadata={"axes": "TZYX"})
    user.open(tmp_path / "series.tif")
    assert "time point 0 of a series of 3" in user.banner
    with user.answering(choose_the_last):
        user.click_button("Choose Another…")
    user.wait()
    assert user.export("save", tmp_path / "work.kerf") == "series_t2.kerf"
    assert np.array_equal(load_project(tmp_path / "work.kerf").image.pixels, series[2])

    user.drag((2, 2), (6, 6))
    assert user.export("export_mask", tmp_path / "one.npy") == "series_t2_mask.tif"
    user.export("export_folder_mask", tmp_path)
    assert [path.name for path in tmp_path.glob("*_mask.*")] == ["series_t2_mask.tif"]


def test_a_coarse_prior_cuts_a_volume_and_one_slice_is_copied(user, stack, tmp_path):
    np.save(tmp_path / "coarse.npy", stack.ball[:, ::2, ::2])
    user.import_prior(tmp_path / "coarse.npy")
    assert np.array_equal(user.document.labels, stack.ball)
    shown_at(user, stack.ball_centre)
    user.press("Ctrl+C")
    user.wait()
    assert QApplication.clipboard().image().size().toTuple() == (23, 23)


def test_supervoxels_follow_the_slice_and_the_brush_marks_them_whole(user, stack, tmp_path):
    panel = user.panel(SuperpixelsPanel)
    panel.view.setCurrentText(MEAN_COLORS)
    panel.count.box.setValue(40)
    user.wait()
    assert user.color_at(shown_at(user, stack.ball_centre))[0] > 240
    assert user.color_at(shown_at(user, (19, 17, 18)))[0] < 15
    for text, name, channels in (("Labels…", "labels", ()), ("Colours…", "colours", (3,))):
        with user.choosing(tmp_path / name):
            user.click_button(text)
        user.wait()
        assert tifffile.imread(tmp_path / f"{name}.tif").shape == (*stack.ball.shape, *channels)

    user.panel(SegmentPanel).whole_superpixels.click()
    user.press("F")
    user.window.preferences.brush_size.set(1)
    user.click(shown_at(user, stack.ball_centre))
    regions = user.workspace.superpixels
    assert np.array_equal(user.document.strokes, regions == regions[stack.ball_centre])
    assert user.document.stroked_slices(0).sum() > 1


def test_match_scores_a_volume_and_goes_to_the_slice_of_a_row(user, stack, tmp_path):
    cut_the_ball(user, stack)
    tifffile.imwrite(tmp_path / "truth.tif", np.uint8(4 * stack.ball + 6 * stack.brick))
    panel = user.panel(MatchPanel)
    panel.their_file.set_path(tmp_path / "truth.tif")
    user.click_button("Match")
    user.wait()
    assert list(panel.objects.rows) == [("missed", None, 6, None), ("matched", 1, 4, 1)]
    panel.objects.selectRow(1)
    assert user.workspace.slicer.section.index == 9
    user.click(shown_at(user, stack.brick_centre))
    assert panel.objects.currentIndex().row() == 0

    search = user.panel(SearchPanel)
    search.task_box.setCurrentText(Task.ROUTE_OBJECTS.value)
    assert not search.solve_button.isEnabled()


def test_the_notice_of_a_series_does_not_cover_an_error(user, tmp_path):
    tifffile.imwrite(
        tmp_path / "series.tif", np.ones((2, 5, 8, 9), np.uint8), imagej=True, metadata={"axes": "TZYX"}
    )
    user.window.workspace.opener.open(tmp_path / "series.tif")
    user.workspace.failed.emit("The last image was not saved.")
    user.wait()
    assert user.banner == "The last image was not saved."


def test_a_table_of_pictures_and_volumes_keeps_its_columns_in_order(boxed, scene, tmp_path):
    volume = Volume(scene.path.with_name("stack.tif"))
    boxed.open(volume.path)
    boxed.drag((3.7, 2.7), (32.7, 31.7))
    boxed.export("export_folder_table", tmp_path)
    picture, stack = rows_of(tmp_path / "objects.csv")
    assert " ".join(picture).startswith("image label name pixels size x y z unit mean_0 mean_1 mean_2 ")
    assert (picture["z"], picture["unit"], stack["unit"], stack["mean_1"]) == ("", "pixel", "µm", "")


def test_the_smallest_window_has_room_for_the_track_and_the_names_of_the_axes(user, tmp_path):
    user.open(Volume(tmp_path / "head.nii").path)
    user.window.resize(300, 300)
    user.see()
    bar = user.window.slice_bar
    assert all(button.width() >= button.sizeHint().width() for button in bar.findChildren(QToolButton))
    assert bar.track.width() >= 50
    assert user.window.width() <= 900


@pytest.mark.parametrize("key", "ZYX")
def test_going_to_an_object_finds_its_slice_and_brings_it_on_to_the_screen(user, stack, key):
    cut_the_ball(user, stack)
    user.press(key)
    slicer = user.workspace.slicer
    slicer.go_to(0)
    user.canvas.set_zoom(64)
    user.canvas.pan(QPointF(1e5, 1e5))
    user.press("J")
    assert abs(slicer.section.index - stack.ball_centre["ZYX".index(key)]) <= 1
    assert user.canvas.rect().contains(user.on_canvas(slicer.section.point_of(stack.ball_centre)))

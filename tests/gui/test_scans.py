"""Scans and microscope files in the window."""

from contextlib import contextmanager

import numpy as np
import pytest
import tifffile
from PySide6.QtCore import QTimer
from PySide6.QtWidgets import (
    QApplication,
    QCheckBox,
    QDialogButtonBox,
    QLineEdit,
    QListWidget,
    QMenu,
    QMessageBox,
)

import gpucore
from tests.document.test_scans import two_channels
from tests.io.images.scans import ball, write_series

BALL = ball()
UNITS = BALL.astype(np.int16) - 1024


def run(user, command):
    user.window.commands[command].trigger()


@contextmanager
def answering_each(*answers):
    """For dialogs that follow one another."""
    left = list(answers)

    def look():
        if (dialog := QApplication.activeModalWidget()) is not None:
            (left.pop(0) if left else type(dialog).reject)(dialog)

    timer = QTimer(interval=5)
    timer.timeout.connect(look)
    timer.start()
    yield
    timer.stop()
    assert not left


def choosing_row(row, seen=None):
    def answer(dialog):
        rows = dialog.findChild(QListWidget)
        if seen is not None:
            seen.extend(rows.item(at).text() for at in range(rows.count()))
        rows.setCurrentRow(row)
        dialog.accept()

    return answer


def test_a_folder_or_any_slice_opens_its_series(user, tmp_path):
    paths = write_series(tmp_path / "scans" / "a", BALL)
    write_series(tmp_path / "scans" / "b", BALL[:5])
    user.open(paths[3])
    np.testing.assert_array_equal(user.document.image.pixels, UNITS)
    assert user.window.workspace.opener.path == tmp_path / "scans" / "a"
    user.open(tmp_path / "scans" / "b")
    assert user.document.image.shape[0] == 5


def test_the_window_asks_which_series_and_offers_the_others(user, tmp_path):
    write_series(tmp_path / "study", BALL, SeriesDescription="Plain")
    late = write_series(tmp_path / "study", BALL[:5], series=4)
    seen = []
    with user.answering(choosing_row(1, seen)):
        user.open(tmp_path / "study")
    user.wait()
    assert seen == ["3:  Plain, CT 28x24, 12 pictures", "4:  CT 28x24, 5 pictures"]
    assert user.document.image.shape[0] == 5
    with user.answering(choosing_row(0)):
        run(user, "other_series")
    user.wait()
    assert user.document.image.shape[0] == 12
    user.open(late[0])
    assert user.document.image.series == "4"


def test_a_data_set_of_hdf5_is_asked_for_and_then_its_axes(user, tmp_path):
    with pytest.importorskip("h5py").File(tmp_path / "a.h5", "w") as store:
        store["a"], store["b"] = BALL, BALL[:3]

    with answering_each(choosing_row(1), lambda dialog: dialog.accept()):
        user.open(tmp_path / "a.h5")
        user.wait()
    assert user.document.source.options == ("ZYX", 0, "b")
    np.testing.assert_array_equal(user.document.image.pixels, BALL[:3])


def test_numbered_pictures_open_as_a_volume_on_request(user, tmp_path):
    for z, plane in enumerate(BALL):
        gpucore.io.write_image(tmp_path / "stack" / f"z{z}.png", plane)
    with user.choosing(tmp_path / "stack"):
        run(user, "open_volume")
    user.wait()
    np.testing.assert_array_equal(user.document.image.pixels, BALL)
    user.open(tmp_path / "stack")
    assert not user.document.image.is_stack


def test_choosing_a_channel_cuts_again_and_can_be_undone(user, tmp_path):
    pixels, disc = two_channels()
    names = {"axes": "CYX", "Channel": {"Name": ["DAPI", "GFP"]}}
    tifffile.imwrite(tmp_path / "a.ome.tif", pixels, metadata=names)
    user.open(tmp_path / "a.ome.tif")
    user.drag((4, 4), (36, 36))
    user.wait()
    before = user.document.labels.copy()

    def answer(dialog):
        boxes, buttons = dialog.findChildren(QCheckBox), dialog.findChild(QDialogButtonBox)
        assert [box.text() for box in boxes] == ["DAPI", "GFP"]
        for box in boxes:
            box.click()
        assert not buttons.button(buttons.StandardButton.Ok).isEnabled()
        boxes[0].click()
        buttons.button(buttons.StandardButton.Ok).click()

    with user.answering(answer):
        run(user, "channels")
    user.wait()
    assert np.count_nonzero((user.document.labels > 0) != disc) < 10 < np.count_nonzero((before > 0) != disc)
    run(user, "undo")
    user.wait()
    np.testing.assert_array_equal(user.document.labels, before)
    user.drag((2, 2), (3, 3))  # The colours of the earlier step fit the solver again.
    user.wait()
    assert not user.banner


def test_a_segmentation_brings_its_names_and_goes_back_with_them(user, tmp_path):
    pytest.importorskip("nrrd")
    write_series(tmp_path / "ct", BALL)
    user.open(tmp_path / "ct")
    labels = (BALL > 1100) * np.where(np.arange(28) < 14, 1, 3)
    described = {"names": ["left", "", "right"], "colors": [[1, 2, 3], [0, 0, 0], [4, 5, 6]]}
    gpucore.io.write_labels(tmp_path / "a.seg.nrrd", labels, like=user.document.image, **described)
    user.import_prior(tmp_path / "a.seg.nrrd")
    user.export("export_labels", tmp_path / "b.seg.nrrd")
    assert gpucore.io.read_segments(tmp_path / "b.seg.nrrd") == {
        1: ("left", "#010203"),
        3: ("right", "#040506"),
    }
    run(user, "undo")
    assert user.document.metadata.names == ["object"]


@pytest.mark.parametrize("agrees", [False, True])
def test_saving_asks_first_if_the_project_would_name_the_patient(user, tmp_path, agrees):
    write_series(tmp_path / "MRN771204", BALL)
    user.open(tmp_path / "MRN771204")
    told = []

    def answer(dialog):
        told.append(dialog.text())
        dialog.button(QMessageBox.StandardButton.Yes if agrees else QMessageBox.StandardButton.No).click()

    def name_file(dialog):
        dialog.findChild(QLineEdit, "fileNameEdit").setText(str(tmp_path / "a.kerf"))
        dialog.accept()

    with answering_each(answer, *[name_file] * agrees):
        user.press("Ctrl+S")
    user.wait()
    assert "would hold the name MRN771204" in told[0]
    assert (tmp_path / "a.kerf").exists() == agrees


def test_a_folder_of_slices_comes_back_from_the_recent_files_as_it_was_opened(user, start_kerf, tmp_path):
    for z, plane in enumerate(BALL):
        gpucore.io.write_image(tmp_path / "stack" / f"z{z}.png", plane)

    def open_the_latest():
        recent = user.window.findChild(QMenu, "recent")
        recent.aboutToShow.emit()
        recent.actions()[0].trigger()
        user.wait()

    user.window.workspace.opener.open(tmp_path / "stack", as_image=True)
    user.wait()
    later = start_kerf()
    later.click_button("stack")
    later.wait()
    assert later.document.image.shape == BALL.shape
    open_the_latest()
    assert user.document.image.shape == BALL.shape
    user.open(tmp_path / "stack")
    open_the_latest()
    assert user.document.image.shape == BALL.shape[1:]

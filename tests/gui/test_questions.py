"""The window asks what a file does not say, and shows the user's text as it is."""

import os
import shutil

import numpy as np
import pytest
from PySide6.QtGui import Qt, QTextDocumentFragment
from PySide6.QtWidgets import QComboBox, QFileDialog, QLabel, QMessageBox, QWidget
from scipy.ndimage import gaussian_filter
from scipy.special import softmax

import gpucore
from kerf.cli import main
from kerf.gui.panel import Panel
from kerf.gui.questions import confirm
from kerf.gui.widgets import FileField, Table
from tests.document.scene import Scene

MARKUP = "<b>bold & <img src=x>"
CITY = "Москва"


def picking(value, seen=None):
    def answer(dialog):
        options = dialog.findChild(QComboBox)
        options.setCurrentIndex(options.findData(value))
        assert options.currentData() == value
        if seen is not None:
            seen.extend(label.text() for label in dialog.findChildren(QLabel))
        dialog.accept()

    return answer


def as_shown(tip):
    return (
        QTextDocumentFragment.fromHtml(tip).toPlainText().replace("\xa0", " ")
        if Qt.mightBeRichText(tip)
        else tip
    )


class Reader(Panel):
    title = "Reader"


def test_an_encoding_is_asked_for_once_until_the_file_changes(user, tmp_path):
    path, read, seen = tmp_path / "classes.txt", [], []
    panel = user.window.dock.add_panel(Reader)

    def run():
        panel.run(lambda job: gpucore.io.read_class_names(path, encoding=job.encoding_of(path)), read.append)
        user.wait()

    path.write_text(f"cat\n{CITY}\n", encoding="cp1251")
    with user.answering(lambda dialog: dialog.reject()):
        run()
    assert "classes.txt" in panel.job_bar.error.text()
    with user.answering(picking("windows-1251", seen)):
        run()
    assert CITY in seen
    run()
    path.write_text(f"cat\n{CITY}\n", encoding="utf-8")
    run()
    assert read == [{0: "cat", 1: CITY}] * 3


@pytest.mark.parametrize("keyword", ["prior_kind", "prior_class", "background_value"])
def test_an_ambiguous_prior_is_asked_about(user, scene, tmp_path, monkeypatch, keyword):
    if keyword == "prior_kind":
        values, answer = np.where(scene.disc, 80.0, -20.0) * np.linspace(0.5, 1, 240), "logits"
    elif keyword == "background_value":
        values, answer = 2 - scene.disc, 2
    else:
        values, answer = np.stack([0.05 + 0.9 * scene.disc, 0.95 - 0.9 * scene.disc]), 0
    np.save(tmp_path / "prior.npy", values.astype(np.float32))
    user.open(scene.path)
    monkeypatch.setattr("kerf.gui.actions.priors.ask_to_open", lambda *_: tmp_path / "prior.npy")
    with user.answering(picking(answer)):
        user.press("Ctrl+I")
        user.wait()
    assert np.array_equal(user.document.labels, scene.disc)


def test_a_softmax_gives_the_labels_that_the_command_gives(user, scene, tmp_path, monkeypatch):
    rows, columns = np.indices(scene.disc.shape)
    logits = np.stack(
        [0 * rows, 4.0 * scene.disc - 2, 4.0 * scene.disc - 2 + (columns - scene.disc_centre[0]) / 90]
    )
    scores = np.float32(softmax(gaussian_filter(logits, (0, 4, 4)), axis=0))
    np.save(tmp_path / "prior.npy", scores)
    user.open(scene.path)
    monkeypatch.setattr("kerf.gui.actions.priors.ask_to_open", lambda *_: tmp_path / "prior.npy")
    user.press("Ctrl+I")
    user.wait()
    np.testing.assert_allclose(user.document.metadata.prior.scores, scores, atol=1e-5)
    assert (
        main(
            [
                "segment",
                str(scene.path),
                "--prior",
                str(tmp_path / "prior.npy"),
                "-o",
                str(tmp_path / "a.png"),
            ]
        )
        == 0
    )
    assert np.array_equal(user.document.labels, gpucore.io.read_labels(tmp_path / "a.png").pixels)


def test_a_label_file_s_background_is_asked_for_once(user, tmp_path):
    path, read, labels = tmp_path / "labels.npy", [], np.pad([[1, 1]], 2, constant_values=2)
    np.save(path, labels)
    panel = user.window.dock.add_panel(Reader)

    def run():
        panel.run(lambda job: panel.workspace.backgrounds.read_labels(path).pixels, read.append)
        user.wait()

    with user.answering(picking(2)):
        run()
    run()
    assert np.array_equal(read, [labels == 1] * 2)


def test_a_bare_array_that_may_be_channels_is_asked_about(user, tmp_path):
    np.save(tmp_path / "cube.npy", np.zeros((64, 64, 31), np.uint8))
    with user.answering(lambda dialog: dialog.reject()):
        user.open(tmp_path / "cube.npy")
    assert user.document is None


def test_a_cameras_heic_photos_are_listed(user, scene):
    shutil.copy(scene.path, scene.path.with_name("IMG_1.HEIC"))
    user.open(scene.path)
    assert [path.name for path in user.workspace.opener.siblings] == ["IMG_1.HEIC", "scene.png"]
    filters = []
    with user.answering(lambda dialog: filters.extend(QFileDialog.nameFilters(dialog))):
        user.press("Ctrl+O")
    assert {"*.heic", "*.HEIC"} <= set(filters[0].split())


@pytest.mark.skipif(os.name == "nt", reason="Windows allows no angle brackets in a name")
def test_a_name_with_markup_is_shown_as_it_is(start_kerf, tmp_path):
    scene, user = Scene(tmp_path / f"{MARKUP}.png"), start_kerf()
    np.save(tmp_path / f"{MARKUP}.npy", scene.disc)
    user.open(scene.path)
    user.import_prior(tmp_path / f"{MARKUP}.npy")
    user.window.findChild(FileField).set_path(scene.path)
    user.wait()
    widgets = user.window.findChildren(QWidget) + start_kerf().window.findChildren(QWidget)
    tips = [as_shown(widget.toolTip()) for widget in widgets if "bold" in widget.toolTip()]
    assert len(tips) >= 4
    assert all(MARKUP in tip for tip in tips)
    labels = [widget for widget in widgets if isinstance(widget, QLabel) and "bold" in widget.text()]
    assert {label.textFormat() for label in labels} == {Qt.TextFormat.PlainText}

    table = Table(["name"])
    table.set_rows([[MARKUP]])
    assert as_shown(table.model().index(0, 0).data(Qt.ItemDataRole.ToolTipRole)) == MARKUP


@pytest.mark.parametrize("ask", [confirm, QMessageBox.warning], ids=["ours", "Qt's own"])
def test_a_message_box_is_plain_text(user, ask):
    formats = []

    def look(box):
        formats.extend(label.textFormat() for label in box.findChildren(QLabel) if label.text() == MARKUP)

    with user.answering(look):
        ask(user.window, "Question", MARKUP)
    assert formats == [Qt.TextFormat.PlainText]

"""The Superpixels panel, on a red disc and a red square on green."""

import csv

import numpy as np
import pytest
from PySide6.QtGui import QColor

import gpucore
from gpucore.io import read_labels, write_image
from kerf.gui.panels.segment import SegmentPanel
from kerf.gui.panels.superpixels import MEAN_COLORS, SuperpixelsPanel
from tests.document.scene import GREEN, RED


@pytest.fixture
def panel(user, scene):
    user.open(scene.path)
    return user.panel(SuperpixelsPanel)


def type_count(user, panel, count):
    panel.count.box.setValue(count)
    user.wait()
    return user.workspace.superpixels


def test_the_slider_recuts_one_tree(user, panel, scene, monkeypatch):
    user.click_button("Find Superpixels")
    user.wait()
    assert user.workspace.superpixels.max() == 399
    monkeypatch.delattr(gpucore.SuperpixelHierarchy, "__init__")
    panel.count.slider.setValue(40)
    user.wait()
    assert panel.layers[0].labels.max() + 1 == panel.count.value < 400


def test_changes_made_while_the_tree_is_built_are_caught_up_with(user, panel, scene):
    for count in (50, 60, 70):
        panel.count.box.setValue(count)
    panel.view.setCurrentText(MEAN_COLORS)
    user.wait()
    assert len(panel.layers[0].colors) == 70


def test_compactness_builds_a_new_tree(user, panel, scene):
    type_count(user, panel, 30)
    panel.compactness.box.setValue(20)
    user.wait()
    assert np.array_equal(
        user.workspace.superpixels, gpucore.superpixels(scene.pixels, 30, 20, backend="cpu")
    )


def test_mean_colours_are_drawn(user, panel, scene):
    type_count(user, panel, 100)
    panel.view.setCurrentText(MEAN_COLORS)
    user.wait()
    assert np.allclose(user.color_at(scene.disc_centre), RED, atol=2)
    assert np.allclose(user.color_at(scene.grass), GREEN, atol=2)


def test_a_deep_grey_image_is_shown_in_its_contrast_and_another_image_starts_afresh(
    user, panel, scene, tmp_path
):
    type_count(user, panel, 100)
    write_image(tmp_path / "deep.png", np.uint16(1000 + 300 * scene.disc))
    user.open(tmp_path / "deep.png")
    assert not panel.layers
    assert not panel.export_labels.isEnabled()
    user.panel(SuperpixelsPanel).view.setCurrentText(MEAN_COLORS)
    user.wait()
    assert [list(user.color_at(point)) for point in (scene.disc_centre, scene.grass)] == [[255] * 3, [0] * 3]


def test_exports_hold_what_is_shown(user, panel, scene, tmp_path):
    labels = type_count(user, panel, 100)
    for text, name in (("Labels…", "labels.png"), ("Colours…", "means.png"), ("Table…", "table.csv")):
        with user.choosing(tmp_path / name):
            user.click_button(text)
        user.wait()
    assert np.array_equal(read_labels(tmp_path / "labels.png").pixels, labels)
    assert np.allclose(gpucore.read_image(tmp_path / "means.png").pixels[75, 85], RED, atol=2)
    with (tmp_path / "table.csv").open() as file:
        assert [int(row["pixels"]) for row in csv.DictReader(file)] == np.bincount(labels.ravel()).tolist()


def test_the_brush_in_segment_marks_whole_superpixels(user, panel, scene):
    labels = type_count(user, panel, 100)
    user.panel(SegmentPanel).whole_superpixels.click()
    user.workspace.begin_stroke()
    user.workspace.paint((85.5, 75.5), (85.5, 75.5), 1, 1)
    user.workspace.end_stroke()
    user.wait()
    assert np.array_equal(user.document.strokes != 0, labels == labels[75, 85])


def test_a_tiny_image_does_not_lower_the_count_for_the_next(user, panel, scene, tmp_path):
    type_count(user, panel, 90)
    write_image(tmp_path / "tiny.png", scene.pixels[:6, :6])
    user.open(tmp_path / "tiny.png")
    assert panel.count.value == 36
    user.open(scene.path)
    assert panel.count.value == 90


def test_the_lines_are_grey_or_white_so_that_they_have_no_objects_colour(user, scene):
    user.open(scene.path)
    panel = user.panel(SuperpixelsPanel)
    user.click_button("Find Superpixels")
    user.wait()
    assert QColor(panel.layers[0].outline).saturation() == 0

"""Other tools' answers, imported by the File menu."""

import numpy as np
import PIL.Image
import pytest
import tifffile
from scipy import ndimage

from kerf.document import ReadOptions, load_project
from kerf.gui.panels.segment import SegmentPanel
from tests.gui.user import RIGHT


@pytest.fixture
def opened(user, scene):
    user.open(scene.path)
    return user


def rough(labels):
    """At a third of the size, and a little off."""
    return np.roll(labels, 2, axis=1)[1::3, 1::3]


@pytest.mark.parametrize("kind", ["mask", "probabilities"])
def test_a_rough_answer_snaps_to_the_edges(opened, scene, tmp_path, kind):
    values = rough(scene.disc)
    np.save(tmp_path / "rough.npy", values if kind == "mask" else ndimage.gaussian_filter(values * 0.9, 1))
    opened.import_prior(tmp_path / "rough.npy")
    assert np.array_equal(opened.document.labels, scene.disc)
    assert opened.panel(SegmentPanel).prior.text() == "Prior: rough.npy"
    opened.press("Ctrl+Z")
    assert not opened.document.labels.any()
    assert not opened.panel(SegmentPanel).prior.isVisible()


def test_a_prior_is_corrected_saved_and_removed(opened, scene, tmp_path):
    PIL.Image.fromarray(rough(scene.both)).save(tmp_path / "both.png")
    opened.import_prior(tmp_path / "both.png")
    opened.window.preferences.brush_size.set(130)
    opened.click(scene.square_centre, RIGHT)
    opened.export("save", tmp_path / "work.kerf")
    assert np.array_equal(opened.document.labels, scene.disc)
    assert np.array_equal(load_project(tmp_path / "work.kerf").metadata.prior.values, rough(scene.both))

    opened.window.commands["remove_prior"].trigger()
    opened.wait()
    assert not opened.document.labels.any()


def test_a_label_image_brings_its_objects_and_a_deleted_one_stays_away(opened, scene, tmp_path, start_kerf):
    PIL.Image.fromarray(rough(np.uint8(scene.disc + 5 * scene.square))).save(tmp_path / "labels.png")
    opened.import_prior(tmp_path / "labels.png")
    assert np.array_equal(opened.document.labels, scene.disc + 5 * scene.square)
    opened.workspace.objects.select(1)
    opened.press("Shift+Del")
    opened.wait()
    opened.quit()

    user = start_kerf(path=scene.path)
    user.wait()
    user.click(scene.grass, RIGHT)
    user.wait()
    assert np.array_equal(user.document.labels, 5 * scene.square)


def test_each_mask_goes_to_the_selected_object(opened, scene, tmp_path):
    PIL.Image.fromarray(rough(scene.disc)).save(tmp_path / "disc.png")
    PIL.Image.fromarray(scene.square).save(tmp_path / "square.png")
    opened.import_prior(tmp_path / "disc.png")
    opened.press("N")
    opened.import_prior(tmp_path / "square.png")
    assert np.array_equal(opened.document.labels, scene.disc + 2 * scene.square)


@pytest.mark.parametrize("values", [np.zeros((9, 9)), np.ones((9, 9, 9))], ids=["empty", "volume"])
def test_a_file_that_is_no_prior_is_a_message_and_nothing_changes(boxed, tmp_path, values):
    np.save(tmp_path / "wrong.npy", values)
    boxed.import_prior(tmp_path / "wrong.npy")
    assert "wrong.npy" in boxed.banner
    assert boxed.document.history.undo_name == "Box"


def test_a_series_of_priors_gives_the_time_point_that_is_open(user, tmp_path):
    cubes = np.zeros((3, 8, 16, 36), np.uint8)
    for time, volume in enumerate(cubes):
        volume[2:6, 4:12, 2 + 12 * time : 10 + 12 * time] = 1
    for name, values in (("series.tif", 20 + 200 * cubes), ("labels.tif", cubes)):
        tifffile.imwrite(tmp_path / name, values, imagej=True, metadata={"axes": "TZYX"})
    user.window.workspace.opener.open(tmp_path / "series.tif", ReadOptions(time=2))
    user.wait()
    user.import_prior(tmp_path / "labels.tif")
    assert np.array_equal(user.document.labels, cubes[2])

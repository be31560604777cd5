"""An image that stays on disk is panned in a browser, and a region of it is cut in the main window."""

import shutil
from contextlib import nullcontext

import numpy as np
import pytest
from PySide6.QtCore import QPoint, QPointF, Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QMessageBox

import gpucore
from kerf.cli import main
from kerf.gui.browser.browser import Browser
from tests.gui.user import pixels_of

zarr = pytest.importorskip("zarr")

SQUARE = np.s_[96:104, 20_000:20_128, 30_016:30_144]


@pytest.fixture
def huge(tmp_path):
    """200 slices of 40,000 pixels a side, which are grey but for a bright square. Few chunks have a file."""
    levels = [
        {
            "path": str(k),
            "coordinateTransformations": [{"type": "scale", "scale": [2, 0.5 * 4**k, 0.5 * 4**k]}],
        }
        for k in range(4)
    ]
    axes = [{"name": name, "type": "space", "unit": "micrometer"} for name in "zyx"]
    described = {"ome": {"version": "0.5", "multiscales": [{"axes": axes, "datasets": levels}]}}
    group = zarr.create_group(tmp_path / "huge.ome.zarr", attributes=described)
    for k in range(4):
        shape = 200, 40_000 // 4**k, 40_000 // 4**k
        array = group.create_array(str(k), shape=shape, dtype="u1", chunks=(8, 256, 256), fill_value=60)
        array[(SQUARE[0], *(slice(span.start // 4**k, span.stop // 4**k) for span in SQUARE[1:]))] = 200 + k
    return tmp_path / "huge.ome.zarr"


def browse(user, path):
    user.window.workspace.opener.open(path)
    user.wait_until(lambda: (found := user.window.findChild(Browser)) and found.note.text())
    user.wait()
    return user.window.findChild(Browser)


def seen_at(user, browser, x, y):
    user.wait_until(lambda: not (browser.view.busy or user.window.busy))
    place = browser.view.to_screen.map(QPointF(x, y)).toPoint()
    return pixels_of(browser.view.grab().toImage())[place.y(), place.x(), :3].tolist()


def zoom_to_the_square(browser, zoom):
    browser.view.set_zoom(zoom)
    browser.view.pan(
        QPointF(browser.view.rect().center()) - browser.view.to_screen.map(QPointF(30_080, 20_064))
    )


def test_each_zoom_shows_its_level_of_the_pyramid(user, huge):
    browser = browse(user, huge)
    assert (user.window.workspace.document, browser.cut_button.isEnabled()) == (None, False)
    for zoom, level in ((1, 0), (1 / 4, 1), (1 / 16, 2)):
        zoom_to_the_square(browser, zoom)
        assert seen_at(user, browser, 30_080, 20_064) == [200 + level] * 3
    browser.slice.setValue(104)
    assert seen_at(user, browser, 30_080, 20_064) == [60] * 3


def test_dragging_pans(user, huge):
    browser = browse(user, huge)
    zoom_to_the_square(browser, 1)
    before, port = browser.region, browser.view.viewport()
    QTest.mousePress(port, Qt.MouseButton.LeftButton, pos=QPoint(300, 300))
    QTest.mouseMove(port, QPoint(200, 270))
    QTest.mouseRelease(port, Qt.MouseButton.LeftButton, pos=QPoint(200, 270))
    assert (browser.region.x0 - before.x0, browser.region.y0 - before.y0) == (100, 30)


def test_the_region_in_view_opens_for_cutting_and_knows_its_place(user, huge):
    browser = browse(user, huge)
    zoom_to_the_square(browser, 4)
    browser.thickness.setValue(12)
    region = browser.region
    browser.cut_button.click()
    user.wait_until(lambda: user.window.workspace.document is not None)
    image = user.document.image
    np.testing.assert_array_equal(image.pixels, zarr.open_array(huge / "0")[region.slices])
    assert (image.pixels == 200).sum() == 8 * 128 * 128
    assert (image.spacing, image.origin) == ((2, 0.5, 0.5), (2 * 94, region.y0 / 2, region.x0 / 2))
    assert not browser.isVisible()
    user.window.commands["large_image"].trigger()
    assert (browser.isVisible(), browser.region) == (True, region)


def test_the_images_own_labels_are_shown_over_it(user, huge):
    store = gpucore.io.LabelStore(huge / "labels/cells", gpucore.read_image(huge, lazy=True), np.uint8)
    store.create()
    store[SQUARE] = np.ones((8, 128, 128), np.uint8)
    store.finish()
    browser = browse(user, huge)
    for zoom in (1, 1 / 4):
        zoom_to_the_square(browser, zoom)
        red, _, blue = seen_at(user, browser, 30_080, 20_064)
        assert abs(red - blue) > 50
    browser.labels_button.click()
    user.wait()
    assert seen_at(user, browser, 30_080, 20_064) == [201] * 3


def test_without_a_pyramid_it_starts_zoomed_in_and_a_damaged_chunk_is_reported(user, tmp_path):
    array = zarr.create_array(tmp_path / "flat.zarr", shape=(40_000, 40_000), dtype="u1", chunks=(500, 500))
    array[20_000, 20_000] = 1
    (tmp_path / "flat.zarr/c/40/40").write_bytes(b"damage")
    browser = browse(user, tmp_path / "flat.zarr")
    assert (browser.view.zoom, seen_at(user, browser, 19_700, 19_800)) == (1, [0] * 3)
    assert "damaged" in browser.error.text()
    browser.view.fit()
    assert "zoom in to see it" in browser.note.text()


@pytest.fixture
def slide(tmp_path):
    """A flat image of 20,000 pixels a side, with three bright squares in a row."""
    array = zarr.create_array(tmp_path / "slide.zarr", shape=(20_000, 20_000), dtype="u1", chunks=(256, 256))
    for x in (9_950, 10_000, 10_050):
        array[10_000:10_020, x : x + 20] = 200
    return tmp_path / "slide.zarr"


def cut_region(user, browser, x=10_010):
    browser.view.set_zoom(5)
    browser.view.pan(QPointF(browser.view.rect().center()) - browser.view.to_screen.map(QPointF(x, 10_010)))
    region = browser.region
    browser.cut_button.click()
    user.wait()
    return region


def box_square(user, region, x):
    if user.document.has_prompts:
        user.workspace.objects.add()
    left, top = x - region.x0, 10_000 - region.y0
    user.workspace.objects.set_box((left - 6, top - 6, left + 26, top + 26))


def save_region(user, path=None):
    with user.choosing(path) if path else nullcontext():
        user.window.commands["save_region"].trigger()
        user.wait()
    assert "are saved in" in user.banner


def squares_in(path):
    """The label of each square, which must have it whole and alone."""
    block = zarr.open_array(path / "0", mode="r")[9_990:10_030, 9_940:10_080]
    numbers, expected = block[20, 20::50].tolist(), np.zeros_like(block)
    for x, number in zip((10, 60, 110), numbers, strict=True):
        expected[10:30, x : x + 20] = number
    np.testing.assert_array_equal(block, expected)
    return numbers


def test_regions_are_saved_into_new_labels_and_do_not_undo_each_other(user, slide, tmp_path):
    browser, path = browse(user, slide), tmp_path / "cells.ome.zarr"
    box_square(user, first := cut_region(user, browser), 9_950)
    first_path = user.document.origin.path
    save_region(user, path)
    assert squares_in(path) == [1, 0, 0]

    second = cut_region(user, browser, 10_020)
    assert [(entry.number, entry.exact) for entry in user.document.metadata.objects] == [(1, True)]
    box_square(user, second, 10_000)
    save_region(user)
    assert squares_in(path) == [1, 2, 0]

    user.open(first_path)
    box_square(user, first, 10_050)
    for _ in range(2):
        save_region(user)
        assert squares_in(path) == [1, 2, 3]
    user.workspace.objects.delete()
    with user.answering(lambda box: box.button(QMessageBox.StandardButton.Yes).click()):
        user.window.commands["large_image"].trigger()
        user.wait_until(browser.isVisible)
    assert squares_in(path) == [1, 2, 0]
    assert seen_at(user, browser, 10_010, 10_010) != seen_at(user, browser, 10_060, 10_010) == [200] * 3


def test_the_command_does_not_replace_labels_that_hold_the_windows_work(user, slide, tmp_path, capsys):
    path = tmp_path / "cells.ome.zarr"
    command = ["segment", str(slide), "--box", "9944,9994,9976,10026", "--as", "labels", "-o", str(path)]
    assert main(command) == 0
    browser = browse(user, slide)
    browser.show_labels(path)
    user.wait()
    box_square(user, cut_region(user, browser), 10_000)
    save_region(user)
    assert main([*command, "--box", "10044,9994,10076,10026"]) != 0
    assert "saved from the window" in capsys.readouterr().err
    assert squares_in(path) == [1, 2, 0]


def own_labels(slide, path, dtype):
    store = gpucore.io.LabelStore(path, gpucore.read_image(slide, lazy=True), dtype)
    store.create()
    store[10_000:10_020, 9_950:9_970] = np.full((20, 20), 7, dtype)
    store[:1, :1] = np.full((1, 1), 255, dtype)
    return store


def test_a_new_object_follows_the_highest_number_anywhere_even_past_the_type(user, slide, tmp_path):
    own_labels(slide, path := tmp_path / "cells.zarr", np.uint8).finish()
    browser = browse(user, slide)
    browser.show_labels(path)
    user.wait()
    box_square(user, cut_region(user, browser), 10_000)
    save_region(user)
    assert (squares_in(path), zarr.open_array(path / "0")[0, 0]) == ([7, 256, 0], 255)


def test_undoing_the_import_deletes_nothing_and_unfinished_labels_are_refused(user, slide, tmp_path):
    store = own_labels(slide, path := tmp_path / "cells.zarr", np.uint16)
    browser = browse(user, slide)
    browser.show_labels(path)
    user.wait()
    region = cut_region(user, browser)
    user.window.commands["undo"].trigger()
    box_square(user, region, 10_050)
    user.window.commands["save_region"].trigger()
    user.wait()
    assert ("unfinished" in user.banner, squares_in(path)) == (True, [7, 0, 0])
    store.finish()
    save_region(user)
    assert squares_in(path) == [7, 0, 256]
    shutil.rmtree(path)
    save_region(user, path := tmp_path / "again.ome.zarr")
    assert squares_in(path) == [0, 0, 257]


def test_another_programs_labels_are_copied_and_never_changed(user, slide, tmp_path):
    theirs = zarr.create_array(tmp_path / "theirs.zarr", shape=(20_000, 20_000), dtype="i4", chunks=(99, 99))
    theirs[10_000:10_020, 9_950:9_970], theirs[10_000:10_020, 10_000:10_020], theirs[-1, -1] = 70_000, 5, 9
    browser = browse(user, slide)
    browser.show_labels(tmp_path / "theirs.zarr")
    user.wait()
    region = cut_region(user, browser)
    user.workspace.objects.select(5)
    user.workspace.objects.delete()
    box_square(user, region, 10_050)
    save_region(user, path := tmp_path / "ours.ome.zarr")
    assert (squares_in(path), zarr.open_array(path / "0")[-1, -1]) == ([70_000, 0, 70_001], 9)
    assert theirs[10_010, [9_960, 10_010, 10_060]].tolist() == [70_000, 5, 0]


def test_a_region_of_a_volume_goes_back_to_its_place_in_every_level(user, huge, tmp_path):
    browser = browse(user, huge)
    zoom_to_the_square(browser, 4)
    browser.thickness.setValue(12)
    x, y, z = browser.region[:3]
    browser.cut_button.click()
    user.wait()
    user.workspace.objects.set_box((30_010 - x, 19_994 - y, 95 - z, 30_150 - x, 20_134 - y, 105 - z))
    save_region(user, path := tmp_path / "cells.ome.zarr")
    labels = gpucore.io.open_labels(path)[0]
    assert labels.pixels[SQUARE].all()
    assert labels.pixels[90:110, 19_900:20_200, 29_900:30_200].sum() == 8 * 128 * 128
    assert labels.levels[0][100, 4_990:5_040, 7_500:7_540].sum() == 32 * 32

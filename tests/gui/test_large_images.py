"""An image that stays on disk is panned in a browser, and a region of it is cut in the main window."""

import numpy as np
import pytest
from PySide6.QtCore import QPoint, QPointF, Qt
from PySide6.QtTest import QTest

import gpucore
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

"""Real windows on Qt's offscreen platform, with settings and autosaves in the test's own folder.

A panel's test goes like this, and `User` has the rest:

    def test_regions_are_drawn(user, scene):
        user.open(scene.path)
        panel = user.panel(SuperpixelsPanel)
        user.click_button("Find Superpixels")
        user.wait()
        assert panel.layers
"""

import gc
import os

import pytest

from tests.document.scene import Scene

pytest.importorskip("PySide6.QtWidgets", exc_type=ImportError)
os.environ["QT_QPA_PLATFORM"] = "offscreen"


@pytest.fixture
def scene(tmp_path):
    return Scene(tmp_path / "images" / "scene.png")


@pytest.fixture
def start_kerf(qapp, qtbot, tmp_path):
    """Makes a window and returns its `User`. Windows of one test share their settings and autosaves."""
    from PySide6.QtCore import QEvent

    from kerf.gui.shell.window import MainWindow
    from tests.gui.user import User

    # Earlier windows are garbage by now. If they were collected later, on a worker thread or in the middle of
    # one of Qt's own loops, that could crash. Freezing what is left keeps the next collection short.
    gc.collect()
    gc.freeze()
    users = []

    def start(backend="cpu", path=None, model=None):
        window = MainWindow(backend, tmp_path / "home" / "window.ini", tmp_path / "home", model)
        window.resize(1320, 800)  # The scene is then large enough to be drawn without smoothing.
        window.show()
        if path is not None:
            window.workspace.opener.open(path)
        window.activateWindow()
        users.append(User(window))
        users[-1].wait_until(window.isActiveWindow)
        return users[-1]

    yield start
    while users:
        user = users.pop()
        user.window.workspace.saver.at_risk.clear()  # Else it would ask before closing.
        user.window.offers_to_save = False
        if user.window.isVisible():
            user.quit()
        user.window.deleteLater()
    qapp.sendPostedEvents(None, QEvent.Type.DeferredDelete)


@pytest.fixture
def user(start_kerf):
    return start_kerf()


@pytest.fixture
def boxed(user, scene):
    """A user who has opened the scene and cut out both of its shapes."""
    user.open(scene.path)
    user.drag(scene.box[:2], scene.box[2:])
    user.wait()
    return user


@pytest.fixture
def two(user, scene):
    """A user who has boxed the disc as object 1 and the square as object 2, which is selected."""
    user.open(scene.path)
    user.drag(scene.disc_box[:2], scene.disc_box[2:])
    user.press("N")
    user.drag(scene.square_box[:2], scene.square_box[2:])
    user.wait()
    return user

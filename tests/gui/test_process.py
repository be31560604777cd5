"""`kerf` as a process of its own: how it starts, how it refuses to, and how it dies."""

import os
import shutil
import signal
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest

from kerf.gui.shell import system
from kerf.session import Autosaves
from tests.systems import KILLED, SIGKILL

linux = pytest.mark.skipif(sys.platform != "linux", reason="is about X11 or the XDG folders")

KERF = [sys.executable, "-c", "import sys; from kerf.cli import main; sys.exit(main())", "--backend", "cpu"]


@pytest.fixture
def environment(tmp_path):
    """No display, and a home of its own."""
    screens = ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM")
    kept = {name: value for name, value in os.environ.items() if name not in screens}
    return kept | {"XDG_CONFIG_HOME": str(tmp_path / "config"), "XDG_DATA_HOME": str(tmp_path / "data")}


@contextmanager
def running(command, **options):
    with subprocess.Popen(command, **options) as process:
        try:
            yield process
        finally:
            process.terminate()
            try:
                process.wait(20)
            except subprocess.TimeoutExpired:
                process.kill()


@contextmanager
def xvfb():
    """Gives the name of a new display."""
    for program in ("Xvfb", "xdotool"):
        if shutil.which(program) is None:
            pytest.skip(f"needs {program}")
    command = ["Xvfb", "-displayfd", "1", "-screen", "0", "1400x900x24", "-nolisten", "tcp"]
    with running(command, stdout=subprocess.PIPE, text=True) as server:
        yield f":{server.stdout.readline().strip()}"


def refusal(environment):
    result = subprocess.run(KERF, env=environment, capture_output=True, text=True, timeout=120)
    assert result.returncode == 1
    assert "Traceback" not in result.stderr
    return result.stderr


@linux
def test_without_a_display_it_says_so(environment):
    assert "no display" in refusal(environment)


@linux
def test_a_platform_that_qt_cannot_load_is_no_abort(environment):
    assert "the window cannot start" in refusal(environment | {"QT_QPA_PLATFORM": "no-such-platform"})


@linux
@pytest.mark.parametrize(
    ("library", "package"), [("libEGL.so.1", "libegl1"), ("libxcb-cursor.so.0", "libxcb-cursor0")]
)
def test_a_library_that_does_not_load_is_named_by_its_package(environment, tmp_path, library, package):
    (tmp_path / library).write_bytes(b"")
    message = refusal(environment | {"LD_LIBRARY_PATH": str(tmp_path), "QT_QPA_PLATFORM": "xcb"})
    assert package in message.partition("sudo apt install")[2].split()


@linux
def test_an_unreachable_display_is_named(monkeypatch):
    monkeypatch.setattr(system, "DEBIAN_PACKAGES", {})
    monkeypatch.setenv("DISPLAY", ":77")
    assert "DISPLAY (:77)" in system.advise_on_libraries("could not connect to display :77")


def test_a_kill_between_autosaves_leaves_the_last_one_whole(scene, tmp_path, start_kerf):
    script = f"""
import os, sys
from pathlib import Path
from PySide6.QtWidgets import QApplication
from kerf.gui.shell.window import MainWindow
from tests.gui.user import RIGHT, User
application, image, home = QApplication([]), Path(sys.argv[1]), Path(sys.argv[2])
user = User(MainWindow("cpu", home / "window.ini", home))
user.window.show()
user.open(image)
user.drag((30, 20), (210, 130))
user.wait_until(lambda: user.window.workspace.saver.autosaves.open(image).document.labels.any())
user.hold((85, 75), RIGHT)
user.wait()
os.kill(os.getpid(), {SIGKILL:d})
"""
    command = [sys.executable, "-c", script, scene.path, tmp_path / "home"]
    assert subprocess.run(command, timeout=300, cwd=Path(__file__).parents[2]).returncode == KILLED
    user = start_kerf()
    user.click_button("Continue with scene.png")
    user.wait()
    assert np.array_equal(user.document.labels, scene.both)
    assert not user.document.strokes.any()


@linux
def test_under_x11_a_box_drawn_with_the_real_pointer_cuts(environment, scene, tmp_path):
    with xvfb() as display:
        environment |= {"DISPLAY": display, "QT_QPA_PLATFORM": "xcb"}

        def xdotool(words):
            command = ["xdotool", *words.split()]
            return subprocess.check_output(command, env=environment, text=True, timeout=120).strip()

        with running([*KERF, scene.path], env=environment) as kerf:
            window = xdotool("search --sync --onlyvisible --name scene.png")
            # From the canvas's upper left, across the disc and the square, to its lower right.
            xdotool(f"sleep 0.5 mousemove --window {window} 190 230 mousedown 1")
            xdotool(
                f"mousemove --window {window} 500 400 sleep 0.1 mousemove --window {window} 930 690 mouseup 1"
            )
            autosaves, deadline = Autosaves(tmp_path / "data" / "kerf" / "autosave"), time.monotonic() + 240
            while not (labels := autosaves.open(scene.path).document.labels).any():
                assert kerf.poll() is None
                assert time.monotonic() < deadline
                time.sleep(0.2)
            kerf.send_signal(signal.SIGINT)
            assert kerf.wait(60) == 0
    assert np.array_equal(labels, scene.both)


@linux
def test_axes_from_the_command_line_are_used_and_remembered(environment, tmp_path):
    np.save(tmp_path / "three.npy", np.zeros((3, 30, 40), np.uint8))
    folder, deadline = tmp_path / "data" / "kerf" / "autosave", time.monotonic() + 100
    command = [*KERF, tmp_path / "three.npy", "--axes", "cyx"]
    with running(command, env=environment | {"QT_QPA_PLATFORM": "offscreen"}) as kerf:
        while not any(folder.glob("*.layout")):
            assert kerf.poll() is None
            assert time.monotonic() < deadline
            time.sleep(0.1)
    assert Autosaves(folder).open(tmp_path / "three.npy").document.image.pixels.shape == (30, 40, 3)


def test_what_the_collector_was_spared_is_still_freed_at_exit_once_torch_is_loaded():
    script = """
import os, sys, types
from kerf.gui.shell.application import favor_gui_thread
sys.modules["torch"] = types.ModuleType("torch")
class Cycle:
    def __del__(self, write=os.write):
        write(1, b"freed")
cycle = Cycle()
cycle.itself = cycle
favor_gui_thread()
"""
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, timeout=120, check=True)
    assert result.stdout == b"freed"

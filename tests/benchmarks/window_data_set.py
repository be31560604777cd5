"""A very large COCO file in the real window: how soon it shows, and how long the window ever pauses."""

import json
import os
import tempfile
import time
from pathlib import Path

import numpy as np
from PySide6.QtCore import Qt, QTimer
from PySide6.QtWidgets import QApplication

from kerf.gui.shell.application import favor_gui_thread
from kerf.gui.shell.window import MainWindow
from tests.benchmarks.data_sets import large_coco
from tests.benchmarks.measure import benchmark, cpu_ms, print_header, print_note, print_row
from tests.benchmarks.window import WINDOW_SIZE, run_events
from tests.gui.user import User

SCROLL_STEPS, IMAGE_STEPS = 300, 10


def watch(user, actions):
    """Carries out each action when the window is idle. Returns the seconds, and the longest pause in ms.

    Both are the processor time of all threads, so other programs do not count, and a wait for the GIL does.
    """
    beats, actions = [time.process_time()], iter(actions)
    heart = QTimer(interval=1, timerType=Qt.TimerType.PreciseTimer)
    heart.timeout.connect(lambda: beats.append(time.process_time()))
    heart.start()
    for action in actions:
        action()
        run_events(lambda: not user.window.busy)
        QApplication.processEvents()
    heart.stop()
    beats.append(time.process_time())
    return beats[-1] - beats[0], 1000 * np.diff(beats).max()


@benchmark("window-data-set", uses="cores", seconds=60)
def large_file_in_the_window():
    os.environ["QT_QPA_PLATFORM"] = "offscreen"
    _application = QApplication.instance() or QApplication([])
    with tempfile.TemporaryDirectory() as folder:
        path = large_coco(folder)
        with path.open("rb") as file:
            plain = cpu_ms(lambda: json.load(file))[0] / 1000
        window = MainWindow("cpu", Path(folder, "window.ini"), Path(folder, "home"), "none")
        window.resize(*WINDOW_SIZE)
        window.show()
        favor_gui_thread()
        user, bar = User(window), window.strip.images.horizontalScrollBar()
        user.wait_until(lambda: not user.workspace.solver.warming_up)

        def measure(step, actions):
            seconds, pause = watch(user, actions)
            print_row(step, seconds, seconds / plain, pause)

        print_header("step", "processor time, s", "against `json.load`", "longest pause, ms")
        measure("Open, until the first image is painted", [lambda: user.workspace.opener.open(path)])
        assert user.document.labels.any()
        places = np.linspace(bar.maximum(), 0, SCROLL_STEPS, dtype=int).tolist()
        measure(f"Scroll the strip in {SCROLL_STEPS} jumps", (lambda x=x: bar.setValue(x) for x in places))
        measure(f"Mark {IMAGE_STEPS} images as done", [lambda: user.press("Ctrl+Return")] * IMAGE_STEPS)
        user.press("R")
        for step, x in (("First save", 20), ("Second save", 60)):
            user.drag((x, 20), (x, 60))
            user.wait()
            size = path.stat().st_size
            measure(step, [lambda: user.press("Ctrl+S")])
            assert path.stat().st_size != size, user.banner
        print_note(f"`json.load` takes {plain:.1f} s for its {path.stat().st_size // 10**6} MB.")
        user.quit()

"""How closely the cut follows the brush, in the real window on Qt's offscreen platform."""

import os
import tempfile
import time
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
from PySide6.QtCore import QEventLoop, Qt, QTimer
from PySide6.QtGui import QRegion
from PySide6.QtWidgets import QApplication

import gpucore
from kerf.document import Document
from kerf.gui.canvas.canvas import Canvas
from kerf.gui.canvas.marks import as_qrect
from kerf.gui.preferences import Tool
from kerf.gui.shell.application import favor_gui_thread
from kerf.gui.shell.window import MainWindow
from tests.benchmarks.fixed.grid_workloads import PHOTO_BOXES, read_photo
from tests.benchmarks.measure import benchmark, cached, print_header, print_row
from tests.gui.user import LEFT, RIGHT, User
from tests.shared_data import ROOT

WINDOW_SIZE = 1600, 1000
MOUSE_PERIOD_MS = 8  # An ordinary mouse reports at 125 Hz.
MOVES = 50
# (x, y) as shares of the box. Each stroke contradicts the cut: it removes object, or adds background.
STROKES = (
    (RIGHT, (0.25, 0.45), (0.75, 0.55)),
    (LEFT, (0.02, 0.03), (0.45, 0.03)),
    (RIGHT, (0.55, 0.30), (0.45, 0.75)),
    (LEFT, (0.97, 0.97), (0.97, 0.55)),
)
# Without a box: background is marked beside the object first, untimed, and the cut grows from the brush.
BESIDE_THE_OBJECT = (RIGHT, (0.98, 0.02), (0.98, 0.98))
GROWING_STROKES = (
    (LEFT, (0.5, 0.3), (0.5, 0.7)),
    (RIGHT, (0.03, 0.02), (0.9, 0.02)),
    (LEFT, (0.25, 0.5), (0.75, 0.5)),
)


@dataclass
class Move:
    sent: float
    order: object
    unpainted: QRegion | None = None


class Stopwatch:
    """Times each mouse move until all that its solve changed has been painted."""

    def __init__(self, user):
        self._user = user
        self._unanswered = user.workspace.solver.queue._unanswered
        self.restart()
        self._due = time.perf_counter()
        user.workspace.strokes_changed.connect(self._marked)
        user.workspace.mask_changed.connect(self._answered)
        user.workspace.solver.changed.connect(self._drop_idle_moves)
        user.canvas.painted = self._painted

    def restart(self):
        self._moves, self.latencies, self.solves = [], [], []

    def note_move(self, due):
        self._due = due

    def _marked(self, _area):
        self._moves.append(Move(self._due, self._unanswered[-1]))

    def _just_answered(self):
        waiting = set(map(id, self._unanswered))
        return [move for move in self._moves if move.unpainted is None and id(move.order) not in waiting]

    def _answered(self, area):
        for move in self._just_answered():
            shown = as_qrect(self._user.workspace.slicer.section.rect_of(area))
            move.unpainted = QRegion(self._user.canvas.to_screen.mapRect(shown).toRect())

    def _drop_idle_moves(self):
        """A move whose solve changed nothing has no overlay to wait for."""
        idle = set(map(id, self._just_answered()))
        self._moves = [move for move in self._moves if id(move) not in idle]
        if self._user.workspace.stroking and self._user.workspace.solver.seconds:
            self.solves.append(1000 * self._user.workspace.solver.seconds)

    def _painted(self, region):
        now = time.perf_counter()
        for move in [move for move in self._moves if move.unpainted is not None]:
            move.unpainted = move.unpainted.subtracted(region)
            if move.unpainted.isEmpty():
                self.latencies.append(1000 * (now - move.sent))
                self._moves = [other for other in self._moves if other is not move]


def run_events(until):
    """Qt's own event loop, as in the application. `until` is called at each tick of a timer."""
    loop, timer = QEventLoop(), QTimer(interval=1, timerType=Qt.TimerType.PreciseTimer)
    timer.timeout.connect(lambda: until() and loop.quit())
    timer.start()
    loop.exec()
    timer.stop()


def draw(user, box, stroke, note_move):
    """Returns the milliseconds from the release to the final mask.

    The mouse waits for nobody: a move counts from when it was due, even if the window was busy then.
    """
    button, *ends = stroke
    points = box[0] + np.linspace(*ends, MOVES + 1) * (box[1] - box[0])
    user.move_to(points[0])
    pressed = time.perf_counter()
    note_move(pressed)
    user.hold(points[0], button)
    for number, point in enumerate(points[1:], 1):
        due = pressed + number * MOUSE_PERIOD_MS / 1000
        if time.perf_counter() < due:
            run_events(lambda due=due: time.perf_counter() >= due)
        note_move(due)
        user.move_to(point)
    run_events(lambda: not user.workspace.solving)
    user.see()
    released = time.perf_counter()
    user.release(points[-1], button)
    run_events(lambda: not user.workspace.solving)
    return 1000 * (time.perf_counter() - released)


@cached
def photo(name, megapixels):
    return read_photo(ROOT / "large" / "photos" / f"{name}.jpg", megapixels)


def open_photo(folder, backend, name, megapixels, model="none"):
    """A window of its own with the photo in it, and the corners of the photo's box."""
    home = Path(tempfile.mkdtemp(dir=folder))
    pixels = photo(name, megapixels)
    np.save(home / "photo.npy", pixels)
    window = MainWindow(backend, home / "window.ini", home, model)
    window.resize(*WINDOW_SIZE)
    window.show()
    favor_gui_thread()
    user = User(window)
    user.open(home / "photo.npy")
    assert user.workspace.backend == backend, user.workspace.solver.gpu_error
    return user, np.reshape(PHOTO_BOXES[name], (2, 2))[:, ::-1] * pixels.shape[1::-1]


def latency(user, box):
    watch = Stopwatch(user)

    def measure(strokes):
        user.wait()
        user.see()
        watch.restart()
        commits = [draw(user, box, stroke, watch.note_move) for stroke in strokes]
        median, high, worst = np.percentile(watch.latencies, [50, 95, 100])
        return len(watch.latencies), median, high, worst, np.median(watch.solves), np.median(commits)

    user.drag(*box)
    yield "box", *measure(STROKES)
    user.workspace.change(Document.clear)
    user.window.preferences.tool.set(Tool.OBJECT)
    button, *ends = BESIDE_THE_OBJECT
    user.drag(*(box[0] + np.array(ends) * (box[1] - box[0])), button=button)
    yield "strokes", *measure(GROWING_STROKES)


def stall(user, box):
    beats = []
    heart = QTimer(interval=1, timerType=Qt.TimerType.PreciseTimer)
    heart.timeout.connect(lambda: beats.append(time.perf_counter()))
    user.see()
    heart.start()
    user.drag(*box)
    run_events(lambda: not user.workspace.solving)
    draw(user, box, STROKES[0], lambda due: None)
    heart.stop()
    yield beats[-1] - beats[0], 1000 * np.diff(beats).max()


def report_paints():
    paint = Canvas.paintEvent

    def paint_and_report(canvas, event):
        paint(canvas, event)
        getattr(canvas, "painted", lambda region: None)(event.region())

    Canvas.paintEvent = paint_and_report


def print_rows(measure, backend, sizes, model="none", names=PHOTO_BOXES):
    os.environ["QT_QPA_PLATFORM"] = "offscreen"
    _application = QApplication.instance() or QApplication([])
    with tempfile.TemporaryDirectory() as folder:
        for megapixels in sizes:
            for name in names:
                user, box = open_photo(folder, backend, name, megapixels, model)
                for figures in measure(user, box):
                    print_row(name, megapixels, *figures)
                user.quit()


def preparing(backend, sizes):
    photos = (partial(photo, name, megapixels) for name in PHOTO_BOXES for megapixels in sizes)
    return [partial(gpucore.warm_up, backend), *photos]


@benchmark("window-latency", uses="gpu+cores", seconds=29, prepare=preparing("cuda", [2, 20]))
def mouse_move_to_painted_overlay():
    report_paints()
    print_header(
        "photo", "MP", "start", "moves", "median, ms", "95%, ms", "worst, ms", "solve, ms", "commit, ms"
    )
    print_rows(latency, "cuda", [2, 20])


@benchmark("window-stall", uses="cores", seconds=11, prepare=preparing("cpu", [2]))
def longest_pause_while_the_cpu_solves():
    print_header("photo", "MP", "seconds watched", "longest pause, ms")
    print_rows(stall, "cpu", [2])

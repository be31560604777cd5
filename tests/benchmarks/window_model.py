"""The window with a pretrained model: how soon a hover, a click and a stroke are painted, and its pauses.

KERF_BENCHMARK_MODEL names another model. To try the first benchmark without a GPU, on one small photo:

    python -m tests.benchmarks.window_model
"""

import os
import time
from collections import defaultdict
from pathlib import Path

import numpy as np
from PySide6.QtCore import Qt, QTimer

import gpucore
from kerf.document import Document
from kerf.gui.preferences import Tool
from tests.benchmarks.measure import benchmark, print_header
from tests.benchmarks.window import (
    STROKES,
    Stopwatch,
    draw,
    preparing,
    print_rows,
    report_paints,
    run_events,
)
from tests.gui.user import LEFT, RIGHT

MODEL = os.environ.get("KERF_BENCHMARK_MODEL", "sam2.1-tiny")
PLACES = [(x, y) for x in (0.35, 0.5, 0.65) for y in (0.35, 0.5, 0.65)]  # as shares of the box
HEADER = "photo", "MP", "action", "count", "median, ms", "95%, ms", "worst, ms", "finished, ms"


class AnswerWatch:
    """Times an action until the first paint after its answer. Qt paints all that is due in one go."""

    def __init__(self, user):
        self._user, self._is_answered, self._painted = user, defaultdict(bool), {}
        clicks = user.workspace.clicks
        clicks.preview_changed.connect(lambda: self._is_answered.update(preview=clicks.preview is not None))
        user.workspace.mask_changed.connect(lambda _: self._is_answered.update(mask=True))
        user.canvas.painted = self._note_paint

    def _note_paint(self, _region):
        for answer in [answer for answer, has_come in self._is_answered.items() if has_come]:
            self._painted.setdefault(answer, time.perf_counter())

    def time(self, action, answer):
        """Milliseconds until it is painted, and until all work has ended. None if nothing changed."""
        self.settle()
        self._is_answered.clear()
        self._painted.clear()
        started = time.perf_counter()
        action()
        run_events(lambda: not (self._user.workspace.solving or self._user.workspace.clicks.busy))
        finished = time.perf_counter()
        self._user.see()
        if answer not in self._painted:
            return None
        painted = self._painted[answer]
        return 1000 * (painted - started), 1000 * (max(painted, finished) - started)

    def settle(self):
        self._user.wait()
        self._user.see()


def figures(action, timings):
    painted, finished = np.transpose([timing for timing in timings if timing] or [(np.nan, np.nan)])
    return action, sum(map(bool, timings)), *np.percentile(painted, [50, 95, 100]), np.median(finished)


def a_fifth_through(labels):
    """The (x, y) of that pixel of the object, counted row by row."""
    ends = np.cumsum([np.count_nonzero(row) for row in labels])
    row = ends.searchsorted(ends[-1] // 5, "right")
    return np.flatnonzero(labels[row])[ends[-1] // 5 - ends[row]], row


def latency(user, box):
    user.wait_for_model()
    assert user.workspace.pretrained.ready, user.workspace.pretrained.problem
    watch, points = AnswerWatch(user), box[0] + np.array(PLACES) * (box[1] - box[0])
    hovers, clicks, corrections = [], [], []

    def click(point, button):
        user.hold(point, button)
        return watch.time(lambda: user.release(point, button), "mask")

    for point in [points[0], *points]:  # The first round compiles kernels, and is left out.
        hovers.append(watch.time(lambda point=point: user.move_to(point), "preview"))
        clicks.append(click(point, LEFT))
        corrections.append(click(a_fifth_through(user.document.labels), RIGHT))
        user.workspace.change(Document.clear)
    yield figures("hover", hovers[1:])
    yield figures("click", clicks[1:])
    yield figures("correcting click", corrections[1:])

    user.drag(*box)
    user.window.preferences.tool.set(Tool.OBJECT)
    watch.settle()
    moves = Stopwatch(user)
    commits = [draw(user, box, stroke, moves.note_move) for stroke in STROKES]
    yield "stroke", len(moves.latencies), *np.percentile(moves.latencies, [50, 95, 100]), np.median(commits)


def seconds_kept_from_a_core():
    """How long this thread has been ready to run while other work had the cores. Only Linux tells."""
    statistics = Path("/proc/thread-self/schedstat")
    return int(statistics.read_text().split()[1]) / 1e9 if statistics.exists() else 0.0


def stall(user, _box):
    """The model is chosen only now, so that its imports and its loading are watched too."""
    pretrained, pauses = user.workspace.pretrained, defaultdict(list)
    last = None

    def beat():
        nonlocal last
        stage = "encoding" if pretrained.progress and "encoding" in pretrained.progress.stage else "loading"
        now = time.perf_counter(), seconds_kept_from_a_core()
        if last:
            pauses[last[0]].append(np.subtract(now, last[1]))
        last = stage, now

    heart = QTimer(interval=1, timerType=Qt.TimerType.PreciseTimer)
    heart.timeout.connect(beat)
    user.wait()
    user.see()
    heart.start()
    pretrained.choose(MODEL)
    run_events(lambda: not pretrained.busy)
    heart.stop()
    assert pretrained.ready, pretrained.problem
    for stage, rows in pauses.items():
        waited, without_core = np.transpose(rows)
        if waited.sum() > 0.1:  # Only the first window loads anything.
            yield stage, waited.sum(), 1000 * waited.max(), 1000 * (waited - without_core).max()


def fetch():
    gpucore.fetch_model(MODEL)


@benchmark("window-model", uses="gpu+cores", seconds=45, prepare=[fetch, *preparing("cuda", [2, 20])])
def hover_click_and_stroke_to_painted_overlay():
    report_paints()
    print_header(*HEADER)
    print_rows(latency, "cuda", [2, 20], MODEL)


@benchmark("window-model-stall", uses="cores", seconds=40, prepare=[fetch, *preparing("cpu", [2, 20])])
def longest_pause_while_the_cpu_encodes():
    print_header("photo", "MP", "stage", "seconds", "longest pause, ms", "less waits for a core, ms")
    print_rows(stall, "cpu", [2, 20], names=["bird"])


if __name__ == "__main__":
    report_paints()
    print_header(*HEADER)
    print_rows(latency, "cpu", [0.3], MODEL, names=["bird"])

"""Drives the window as a person would: by mouse, by keyboard, and through its dialogs."""

import csv
import time
from contextlib import contextmanager
from itertools import pairwise
from pathlib import Path

import numpy as np
from PySide6.QtCore import QEventLoop, QPoint, QPointF, Qt, QTimer
from PySide6.QtGui import QImage, QKeySequence, QWheelEvent
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QAbstractButton, QApplication, QFileDialog, QLineEdit

LEFT, MIDDLE, RIGHT = Qt.MouseButton.LeftButton, Qt.MouseButton.MiddleButton, Qt.MouseButton.RightButton
NO_KEY = Qt.KeyboardModifier.NoModifier
# The first solve in a fresh checkout compiles the solver.
PATIENCE_SECONDS = 240


class User:
    """Points are (x, y) indices of the image's pixels, or of the slice as it is shown."""

    def __init__(self, window):
        self.window = window
        self.canvas = window.canvas
        self.workspace = window.workspace

    @property
    def document(self):
        return self.workspace.document

    @property
    def banner(self):
        """The message over the canvas, or an empty string."""
        return self.window.banner.message.text() if self.window.banner.isVisible() else ""

    def wait_until(self, condition):
        # Not QTest.qWait, which keeps Python's lock from the worker threads.
        deadline = time.monotonic() + PATIENCE_SECONDS
        QApplication.processEvents()
        while not condition():
            assert time.monotonic() < deadline, "The window never got there."
            time.sleep(0.002)
            QApplication.processEvents(QEventLoop.ProcessEventsFlag.AllEvents)

    def wait(self):
        """Until nothing is being solved, run, read or written."""
        self.wait_until(lambda: not self.window.busy)

    def wait_for_model(self):
        """Until it has encoded the image and the next one, or has been given up."""
        self.wait()
        self.wait_until(lambda: not self.workspace.pretrained.busy)
        self.wait()

    def open(self, path):
        self.window.workspace.opener.open(path)
        self.wait()

    def quit(self):
        self.window.close()
        self.wait_until(self.window.isHidden)

    def panel(self, panel_type):
        """Bring a panel to the front, and return it."""
        panel = self.window.dock.findChild(panel_type)
        self.window.dock.tabs.setCurrentWidget(panel)
        return panel

    def press(self, keys):
        """Such as "Ctrl+Z"."""
        if not self.window.isActiveWindow():
            self.window.activateWindow()
            self.wait_until(self.window.isActiveWindow)
        combination = QKeySequence(keys)[0]
        QTest.keyClick(self.window.windowHandle(), combination.key(), combination.keyboardModifiers())

    def click_button(self, text, within=None):
        buttons = (within or self.window).findChildren(QAbstractButton)
        [found] = (
            button for button in buttons if button.isVisible() and button.text().replace("&", "") == text
        )
        QTest.mouseClick(found, LEFT, pos=QPoint(8, found.height() // 2))  # A check box is hit only there.

    def type(self, text, *keys):
        """Into whatever has the keyboard, then `keys` such as "Down", and then Enter."""
        for key in (*text, *(QKeySequence(key)[0].key() for key in keys), Qt.Key.Key_Return):
            QTest.keyClick(self.window.windowHandle(), key)
            QApplication.processEvents()

    @contextmanager
    def answering(self, answer):
        """Call `answer` with the dialog that the block opens."""

        def look():
            if (dialog := QApplication.activeModalWidget()) is not None:
                timer.stop()
                try:
                    answer(dialog)
                finally:
                    if dialog.isVisible():
                        dialog.reject()

        timer = QTimer(interval=5)
        timer.timeout.connect(look)
        timer.start()
        yield
        was_answered = not timer.isActive()
        timer.stop()
        assert was_answered, "No dialog appeared."

    @contextmanager
    def choosing(self, path):
        """Type `path` into the file dialog that the block opens, or cancel it if None.

        The list that this gives then holds the name that the dialog offered.
        """
        offered = []

        def answer(dialog):
            offered.extend(dialog.selectedFiles())
            if path is not None:
                dialog.setOption(QFileDialog.Option.DontConfirmOverwrite)
                dialog.findChild(QLineEdit, "fileNameEdit").setText(str(path))
                dialog.accept()

        with self.answering(answer):
            yield offered

    def export(self, command, path):
        """Returns the name that the dialog offered."""
        with self.choosing(path) as offered:
            self.window.commands[command].trigger()
        self.wait()
        return Path(offered[0]).name

    def import_prior(self, path):
        with self.choosing(path):
            self.press("Ctrl+I")
        self.wait()

    def on_canvas(self, point):
        return self.canvas.to_screen.map(QPointF(point[0] + 0.5, point[1] + 0.5)).toPoint()

    def move_to(self, point):
        QTest.mouseMove(self.window.windowHandle(), self._in_window(point))

    def hold(self, point, button=LEFT):
        self.move_to(point)
        QTest.mousePress(self.window.windowHandle(), button, NO_KEY, self._in_window(point))

    def release(self, point, button=LEFT):
        QTest.mouseRelease(self.window.windowHandle(), button, NO_KEY, self._in_window(point))

    def click(self, point, button=LEFT, modifier=NO_KEY):
        self.move_to(point)
        QTest.mouseClick(self.window.windowHandle(), button, modifier, self._in_window(point))

    def drag(self, *points, button=LEFT):
        """The path is fixed on the screen beforehand, so it also serves for panning."""
        handle, path = self.window.windowHandle(), [self._in_window(point) for point in points]
        self.hold(points[0], button)
        for start, end in pairwise(path):
            for position in ((start + end) / 2, end):
                QTest.mouseMove(handle, position)
        QTest.mouseRelease(handle, button, NO_KEY, path[-1])

    def scroll(self, point, notches, modifier=NO_KEY):
        position, viewport = QPointF(self.on_canvas(point)), self.canvas.viewport()
        turn, no_button = QPoint(0, 120 * notches), Qt.MouseButton.NoButton
        event = QWheelEvent(
            position,
            viewport.mapToGlobal(position),
            QPoint(),
            turn,
            no_button,
            modifier,
            Qt.ScrollPhase.NoScrollPhase,
            False,
        )
        QApplication.sendEvent(viewport, event)

    def see(self):
        """The canvas as (H, W, 3), as it stands on the screen: what was never repainted stays stale."""
        for _ in range(3):
            QApplication.processEvents()
        corner, size = self.canvas.mapTo(self.window, QPoint()), self.canvas.size()
        screen = self.window.screen().grabWindow(
            self.window.winId(), corner.x(), corner.y(), size.width(), size.height()
        )
        return pixels_of(screen.toImage())[..., :3]

    def color_at(self, point):
        position = self.on_canvas(point)
        return tuple(self.see()[position.y(), position.x()].tolist())

    def _in_window(self, point):
        return self.canvas.viewport().mapTo(self.window, self.on_canvas(point))


def pixels_of(image):
    rgba = image.convertToFormat(QImage.Format.Format_RGBA8888)
    return np.array(rgba.constBits()).reshape(rgba.height(), rgba.width(), 4)


def rows_of(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))

"""The process round the window: Qt's start, signals, and errors that nothing else caught."""

import logging
import os
import signal
import sys
from pathlib import Path

import platformdirs
from PySide6.QtCore import QMessageLogContext, QTimer, QtMsgType, qInstallMessageHandler
from PySide6.QtWidgets import QApplication

import gpucore
from kerf.collector import spare_present_objects
from kerf.document import ReadOptions
from kerf.gui.shell.system import advise_on_libraries
from kerf.gui.shell.window import MainWindow
from kerf.gui.workspace import Workspace

# Every call into Qt may give up the GIL, and a busy solver thread then keeps it for this long.
# At the default of 5 ms, one repaint during a compilation would take a good part of a second.
SWITCH_SECONDS = 0.0002
SIGNAL_POLL_MS = 200


def run(path: Path | None, backend: gpucore.BackendName, axes: str | None, model: str | None) -> int:
    application = _start_qt()
    settings_file = platformdirs.user_config_path("kerf", appauthor=False) / "window.ini"
    window = MainWindow(backend, settings_file, platformdirs.user_data_path("kerf", appauthor=False), model)
    favor_gui_thread()
    _close_on_signals(window)
    sys.excepthook = lambda _type, error, _traceback: window.workspace.report(error)
    logging.getLogger("gpucore").addHandler(_WarningHandler(window.workspace))
    window.show()
    if path is not None:
        window.workspace.opener.open(path, ReadOptions(axes.upper()) if axes else None)
    return application.exec()


def favor_gui_thread() -> None:
    sys.setswitchinterval(SWITCH_SECONDS)
    spare_present_objects()


def _start_qt() -> QApplication:
    """Qt aborts the process when it cannot reach a display. Say why, and leave before it does."""
    warnings: list[str] = []

    def intercept(kind: QtMsgType, _context: QMessageLogContext, message: str) -> None:
        warnings.append(message.strip())
        if kind == QtMsgType.QtFatalMsg:
            print(advise_on_libraries(warnings[0]), file=sys.stderr, flush=True)
            os._exit(1)

    qInstallMessageHandler(intercept)
    application = QApplication(["kerf"])
    qInstallMessageHandler(None)
    for warning in warnings:
        print(warning, file=sys.stderr)
    application.setApplicationName("Kerf")
    return application


def _close_on_signals(window: MainWindow) -> None:
    def close(number: int, _frame: object) -> None:
        signal.signal(number, signal.SIG_DFL)  # A second one ends the process at once.
        window.offers_to_save = False
        QTimer.singleShot(0, window, window.close)

    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, close)
    # Python handles a signal only while Python code runs.
    wake = QTimer(window, interval=SIGNAL_POLL_MS)
    wake.timeout.connect(lambda: None)
    wake.start()


class _WarningHandler(logging.Handler):
    """Shows the library's warnings, such as that only the first frame of an animation was read."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(logging.WARNING)
        self._workspace = workspace

    def emit(self, record: logging.LogRecord) -> None:
        if str(record.threadName).startswith(("kerf-model", "kerf-thumbnails")):
            return  # It is about another image, and comes again when that is opened.
        self._workspace.post(lambda: self._workspace.noticed.emit(record.getMessage()))

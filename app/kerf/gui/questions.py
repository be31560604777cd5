"""Dialogs that ask what a file does not say, and the encodings that the user has named."""

import gzip
from contextlib import suppress
from pathlib import Path

import webencodings
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QDialog, QDialogButtonBox, QFormLayout, QMessageBox, QWidget

import gpucore
from kerf.gui.widgets import choice, label

DIALOG_WIDTH = 420
PREVIEW_BYTES, PREVIEW_LINES, PREVIEW_LETTERS = 2**24, 3, 80
ENCODINGS = {
    "Western European": "windows-1252",
    "Western European, Mac": "macintosh",
    "Central European": "windows-1250",
    "Cyrillic": "windows-1251",
    "Cyrillic, KOI8": "koi8-r",
    "Cyrillic, DOS": "ibm866",
    "Greek": "windows-1253",
    "Turkish": "windows-1254",
    "Hebrew": "windows-1255",
    "Arabic": "windows-1256",
    "Baltic": "windows-1257",
    "Vietnamese": "windows-1258",
    "Thai": "windows-874",
    "Chinese, simplified": "gb18030",
    "Chinese, traditional": "big5",
    "Japanese": "shift_jis",
    "Japanese, Unix": "euc-jp",
    "Korean": "euc-kr",
    "Unicode, 16-bit": "utf-16le",
}


class Question(QDialog):
    """Add rows to `form`, then `ask`."""

    def __init__(self, parent: QWidget, title: str, text: str) -> None:
        super().__init__(parent)
        self.setWindowTitle(title)
        self.form = QFormLayout(self, verticalSpacing=10)
        self.form.setContentsMargins(20, 16, 20, 16)
        self.form.addRow(label(text))

    def ask(self) -> bool:
        buttons = QDialogButtonBox(
            QDialogButtonBox.StandardButton.Ok | QDialogButtonBox.StandardButton.Cancel
        )
        buttons.accepted.connect(self.accept)
        buttons.rejected.connect(self.reject)
        self.form.addRow(buttons)
        width = max(DIALOG_WIDTH, self.minimumSizeHint().width())
        self.resize(width, self.heightForWidth(width))
        was_accepted = bool(self.exec())
        self.deleteLater()
        return was_accepted


def confirm(parent: QWidget, title: str, text: str) -> bool:
    """Yes or no, where Enter means no."""
    buttons = QMessageBox.StandardButton
    box = QMessageBox(QMessageBox.Icon.Warning, title, text, buttons.Yes | buttons.No, parent)
    box.setTextFormat(Qt.TextFormat.PlainText)
    box.setDefaultButton(buttons.No)
    answer = box.exec()
    box.deleteLater()
    return answer == buttons.Yes


class Encodings:
    """An answer holds until its file changes: it may have been saved as UTF-8 since."""

    def __init__(self, window: QWidget) -> None:
        self._window = window
        self._answers: dict[object, str] = {}

    def of(self, path: Path) -> str | None:
        """What to pass as `encoding` when reading `path`."""
        return self._answers.get(_version_of(path))

    def ask_about(self, error: BaseException) -> bool:
        """If `error` is for want of an encoding, ask for one. Returns whether to read the file again."""
        if not isinstance(error, gpucore.io.EncodingError):
            return False
        text = f"{error.path.name} does not say how its text is encoded. Choose the one that reads right."
        question = Question(self._window, "Encoding", text)
        options = choice({f"{name} ({encoding})": encoding for name, encoding in ENCODINGS.items()})
        preview, sample = label(role="hint"), _unclear_lines(error.path)

        def show_preview() -> None:
            lines = webencodings.decode(sample, options.currentData())[0].replace("\0", "").splitlines()
            preview.setText("\n".join(line[:PREVIEW_LETTERS] for line in lines[:PREVIEW_LINES]))

        options.currentIndexChanged.connect(show_preview)
        show_preview()
        question.form.addRow("Encoding", options)
        question.form.addRow(preview)
        if was_answered := question.ask():
            self._answers[_version_of(error.path)] = options.currentData()
        return was_answered


def _version_of(path: Path) -> object:
    with suppress(OSError):
        return path.resolve(), path.stat().st_mtime_ns, path.stat().st_size
    return path


def _unclear_lines(path: Path) -> bytes:
    """The first lines that are not ASCII, as only they differ between encodings."""
    with (
        suppress(OSError, EOFError),
        gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as file,
    ):
        start = file.read(PREVIEW_BYTES)
        lines = [] if b"\0" in start else [line for line in start.splitlines() if not line.isascii()]
        return b"\n".join(lines[:PREVIEW_LINES]) or start[: 4 * PREVIEW_LETTERS]
    return b""

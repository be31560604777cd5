"""Dialogs that ask what a file does not say, and the answers that the user has given."""

import gzip
from contextlib import suppress
from itertools import product
from pathlib import Path
from typing import Any, Generic, TypeVar

import webencodings
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QDialog, QDialogButtonBox, QFormLayout, QMessageBox, QWidget

import gpucore
from kerf.gui.widgets import choice, label

T = TypeVar("T")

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
_PRIOR_KINDS = {
    "mask": "A mask: every value above 0 is the object",
    "labels": "Labels: each number is an object",
    "probabilities": "Probabilities: higher is likelier",
    "logits": "Logits: above 0 is likely, and below 0 unlikely",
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


def ask_about_prior(parent: QWidget, error: gpucore.io.AmbiguousPriorError) -> dict[str, Any] | None:
    """A keyword of `read_prior` or `read_labels` that the error asks for, with the user's answer."""
    message = gpucore.io.Message.of(error)
    answers, options = [*product(message.options, error.choices)], choice({})
    for keyword, value in answers:
        if keyword == "prior_kind":
            text = _PRIOR_KINDS[str(value)]
        elif keyword == "prior_class":
            text = f"Class {value} is the object"
        elif "prior_class" in message.options:
            text = f"Class {value} is the background, and each other is an object"
        else:
            text = f"{value} is the background" if value else "Every value above 0 is an object"
        options.addItem(text, value)
    question = Question(parent, error.path.name, message.fact)
    question.form.addRow(options)
    return dict([answers[options.currentIndex()]]) if question.ask() else None


class _FileAnswers(Generic[T]):
    """One answer for each file. It holds until the file changes, since the change may settle the question."""

    def __init__(self, window: QWidget) -> None:
        self._window = window
        self._answers: dict[object, T] = {}

    def of(self, path: Path) -> T | None:
        return self._answers.get(_version_of(path))

    def _keep(self, path: Path, answer: T) -> None:
        self._answers[_version_of(path)] = answer


class Backgrounds(_FileAnswers[int]):
    """What to pass as `background_value` when reading a label file."""

    def read_labels(self, path: Path, like: gpucore.io.Image | None = None) -> gpucore.io.Image:
        return gpucore.io.read_labels(path, like, background_value=self.of(path))

    def ask_about(self, error: BaseException) -> bool:
        """If `error` is for want of that value, ask for it. Returns whether to read the file again."""
        if isinstance(error, gpucore.io.AmbiguousPriorError) and (
            answer := ask_about_prior(self._window, error)
        ):
            self._keep(error.path, answer["background_value"])
            return True
        return False


class Encodings(_FileAnswers[str]):
    """What to pass as `encoding` when reading a text file."""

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
            self._keep(error.path, options.currentData())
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

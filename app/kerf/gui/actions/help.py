"""The Help menu's two pages."""

from pathlib import Path

from PySide6.QtWidgets import QDialog, QDialogButtonBox, QLabel, QMessageBox, QVBoxLayout, QWidget

import gpucore
from kerf.gui.widgets import label


def show_controls(parent: QWidget) -> None:
    dialog = QDialog(parent)
    dialog.setWindowTitle("Mouse and Keys")
    buttons = QDialogButtonBox(QDialogButtonBox.StandardButton.Close)
    buttons.rejected.connect(dialog.reject)
    column = QVBoxLayout(dialog)
    column.setContentsMargins(20, 0, 20, 16)
    column.addWidget(QLabel(Path(__file__).with_name("controls.html").read_text(encoding="utf-8")))
    column.addWidget(label("Your work on every image is autosaved, and comes back with it.", "hint"))
    column.addWidget(buttons)
    dialog.finished.connect(dialog.deleteLater)
    dialog.show()


def show_about(parent: QWidget) -> None:
    QMessageBox.about(
        parent,
        "About Kerf",
        f"Kerf {gpucore.__version__}\n\nSegmentation by exact minimum cut. MIT licence.\n\n"
        "The window is built with Qt for Python (LGPL) and pyqtgraph (MIT).",
    )

"""The Help menu's two pages."""

from PySide6.QtWidgets import QDialog, QDialogButtonBox, QFormLayout, QLabel, QMessageBox, QWidget

import gpucore
from kerf.gui.widgets import label

_CONTROLS = {
    "Cut": {
        "B, then drag": "Draw a box around the selected object",
        "F or G": "Object or background brush",
        "Left button": "Paint with the brush",
        "Right button": "Paint background",
        "E": "Eraser",
        "[ and ], or Shift and the wheel": "Brush size",
        "Esc": "Drop the stroke or box being drawn",
    },
    "Objects": {
        "N": "Add an object",
        "Q and W, or Ctrl and a click": "Select another",
        "J": "Go to the selected object",
        "F2, C, V, Shift+Del": "Rename, recolour, hide, delete",
    },
    "Volumes": {
        "Wheel, or the arrows": "Step through the slices. Ctrl and the wheel zoom.",
        "Z, Y, X": "Slice across that axis, through the cursor",
        "< and >": "Previous and next slice with strokes",
        "I and O": "The box begins, or ends, at this slice",
    },
    "Look": {
        "Wheel, or pinch": "Zoom about the cursor",
        "Space or the middle button, and drag": "Pan",
        "1, 2, 3, 4": "Overlay, outline, cut-out, mask",
        "S": "Hide or show the boxes and strokes",
    },
    "Move on": {"A and D": "Previous and next image in the folder"},
}


def show_controls(parent: QWidget) -> None:
    dialog = QDialog(parent)
    dialog.setWindowTitle("Mouse and Keys")
    form = QFormLayout(dialog, horizontalSpacing=28)
    form.setContentsMargins(20, 8, 20, 16)
    for heading, controls in _CONTROLS.items():
        form.addRow(label(heading, "section"))
        for control, effect in controls.items():
            form.addRow(control, QLabel(effect))
    form.addRow(
        label("Your work on every image is autosaved, and comes back when you open it again.", "hint")
    )
    buttons = QDialogButtonBox(QDialogButtonBox.StandardButton.Close)
    buttons.rejected.connect(dialog.reject)
    form.addRow(buttons)
    dialog.finished.connect(dialog.deleteLater)
    dialog.show()


def show_about(parent: QWidget) -> None:
    QMessageBox.about(
        parent,
        "About Kerf",
        f"Kerf {gpucore.__version__}\n\nSegmentation by exact minimum cut. MIT licence.\n\n"
        "The window is built with Qt for Python (LGPL) and pyqtgraph (MIT).",
    )

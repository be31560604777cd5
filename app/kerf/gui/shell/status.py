"""Shows how things stand: the status bar, and a line over the canvas during a long solve."""

from pathlib import Path

from PySide6.QtCore import Qt, QTimer
from PySide6.QtWidgets import QLabel, QProgressBar, QStatusBar, QToolButton, QWidget

import gpucore
from kerf.document import Document
from kerf.gui.canvas.canvas import Canvas
from kerf.gui.messages import TIMES, duration_text, explain
from kerf.gui.widgets import plain_tip
from kerf.gui.workspace import Workspace

MESSAGE_MS = 6000
# Figures that changed with every mouse move would be a blur, and would take time from the brush.
REFRESH_MS = 100
LONG_SOLVE_MS = 300
_SHOWN_CHANNELS = 4
_SHOWN_LETTERS = 24
_MODEL_WIDTH, _DOWNLOAD_WIDTH = 420, 90


class BusyLine(QProgressBar):
    """Runs along the top of `over` once the solver has been silent for a while."""

    def __init__(self, over: QWidget, workspace: Workspace) -> None:
        super().__init__(over, maximum=0, textVisible=False)
        self.setObjectName("busy")
        self._over, self._workspace = over, workspace
        self._timer = QTimer(self, singleShot=True, interval=LONG_SOLVE_MS)
        self._timer.timeout.connect(self._appear)
        workspace.solver.changed.connect(self._follow)
        self.hide()

    def _follow(self) -> None:
        if self._workspace.solving:
            self._timer.start()
        else:
            self._timer.stop()
            self.hide()

    def _appear(self) -> None:
        self.setGeometry(0, 0, self._over.width(), self.maximumHeight())
        self.show()
        self.raise_()


class StatusBar(QStatusBar):
    def __init__(self, workspace: Workspace, canvas: Canvas) -> None:
        super().__init__()
        self.setSizeGripEnabled(False)
        self._workspace, self._canvas = workspace, canvas
        self.pixel, self.image, self.zoom, self.model, self.solver = labels = [QLabel() for _ in range(5)]
        for label in labels:
            label.setTextFormat(Qt.TextFormat.PlainText)
        self.model.setMinimumWidth(1)  # A long text is clipped, and does not widen the window.
        self.download = QProgressBar(textVisible=False)
        self.download.setFixedWidth(_DOWNLOAD_WIDTH)
        self.cancel_download = QToolButton()
        self.cancel_download.setText("Cancel")
        self.cancel_download.setToolTip("Stop the download, and work from colours.")
        self.cancel_download.clicked.connect(workspace.pretrained.cancel)
        for part in (*labels[:-1], self.download, self.cancel_download, self.solver):
            self.addPermanentWidget(part)
        self.solver.setMinimumWidth(self.fontMetrics().horizontalAdvance("GPU · last solve 000 ms") + 24)

        self._timer = QTimer(self, singleShot=True, interval=REFRESH_MS)
        self._timer.timeout.connect(self.refresh)
        workspace.announced.connect(lambda text: self.showMessage(text, MESSAGE_MS))
        workspace.solver.changed.connect(self._refresh_soon)
        workspace.pretrained.changed.connect(self._refresh_soon)
        canvas.zoom_changed.connect(self._refresh_soon)
        canvas.hovered.connect(self._refresh_soon)
        workspace.slicer.moved.connect(self._refresh_soon)
        self.refresh()

    def refresh(self) -> None:
        workspace = self._workspace
        self.solver.setText(f"{'GPU' if workspace.backend == 'cuda' else 'CPU'} · {self._solver_state()}")
        self.solver.setToolTip(plain_tip(explain(error)) if (error := workspace.solver.gpu_error) else "")
        self._show_model()
        if workspace.document is None:
            return
        self.image.setText(_describe_image(workspace.document.image))
        self.zoom.setText(f"{self._canvas.zoom:.0%}")
        cell = self._canvas.hovered_cell
        self.pixel.setText("" if cell is None else _describe_cell(workspace.document, cell))

    def _show_model(self) -> None:
        """Whether the model or the colours would answer the next prompt."""
        pretrained, document = self._workspace.pretrained, self._workspace.document
        progress = pretrained.progress if pretrained.is_coming else None
        is_downloading = progress is not None and progress.stage.startswith("downloading")
        text, tip = "Colours", pretrained.problem or "Tools > Model chooses what finds the objects."
        if document is None:
            text = ""
        elif pretrained.is_coming:
            text = f"Colours for now · {progress.stage if progress else 'preparing the model'}…"
        elif (ready := pretrained.ready) and document.metadata.settings.method == "mincut":
            text = f"Model {Path(ready.model.name).name[:_SHOWN_LETTERS]}"
            tip = f"{ready.model.name} runs on the {'GPU' if ready.model.device == 'cuda' else 'CPU'}."
        if is_downloading and progress:
            self.download.setMaximum(100 if progress.total else 0)
            if progress.total:
                self.download.setValue(100 * progress.done // progress.total)
                text += f" {progress.done / 1e6:.0f} of {progress.total / 1e6:.0f} MB"
        self.model.setText(self.fontMetrics().elidedText(text, Qt.TextElideMode.ElideMiddle, _MODEL_WIDTH))
        self.model.setToolTip(plain_tip(tip))
        self.download.setVisible(is_downloading)
        self.cancel_download.setVisible(is_downloading)

    def _solver_state(self) -> str:
        workspace, seconds = self._workspace, self._workspace.solver.seconds
        if workspace.solver.warming_up:
            return "getting ready…"
        if workspace.solving and not (workspace.stroking and seconds):
            return "solving…"
        return f"last solve {duration_text(seconds)}" if seconds else "ready"

    def _refresh_soon(self) -> None:
        if not self._timer.isActive():
            self._timer.start()


def _describe_image(image: gpucore.io.Image) -> str:
    pixels = image.pixels
    depth = pixels.dtype.name if pixels.dtype.kind == "f" else f"{8 * pixels.itemsize}-bit"
    parts = [TIMES.join(map(str, image.shape[::-1])), depth]
    if image.spacing and image.unit:
        parts.append(f"{TIMES.join(f'{step:.3g}' for step in image.spacing[::-1])} {image.unit}")
    return ", ".join(parts)


def _describe_cell(document: Document, cell: tuple[int, ...]) -> str:
    image, entry = document.image, document.metadata.by_number.get(int(document.labels[cell]))
    place = [f"{letter.lower()} {index}" for letter, index in zip(image.axes, cell, strict=False)]
    values = ", ".join(f"{float(value):.6g}" for value in image.pixels[cell].ravel()[:_SHOWN_CHANNELS])
    owner = (
        f"{entry.name[:_SHOWN_LETTERS]} {entry.number} · "
        if entry and len(document.metadata.objects) > 1
        else ""
    )
    return f"{owner}{', '.join(place[::-1])}:  {values}"

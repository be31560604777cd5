"""The base class of a tab in the tool dock.

Every subclass defined in a module of `kerf.gui.panels` gets a tab. See also `kerf.gui.widgets` for
controls and `kerf.gui.layers` for what can be drawn. A whole panel:

    class SuperpixelsPanel(Panel):
        title, order = "Superpixels", 20

        def build(self) -> None:
            self.count = self.add(NumberSlider(2, 5000, 400, logarithmic=True), "Count")
            self.add(button("Compute", self.compute, primary=True), needs_image=True)

        def compute(self) -> None:
            pixels, count = self.image.colors, int(self.count.value)  # Here, and not in the job.
            self.run(lambda job: gpucore.superpixels(pixels, count, **job.options), self.draw)

        def draw(self, labels: NDArray[np.int32]) -> None:
            self.show_layers(LabelLayer(labels, outline="yellow"))
"""

from collections.abc import Callable
from pathlib import Path
from typing import ClassVar, TypeVar

from PySide6.QtCore import QEvent, QObject, QRect, Qt, Signal
from PySide6.QtWidgets import (
    QAbstractSpinBox,
    QComboBox,
    QFormLayout,
    QLabel,
    QScrollArea,
    QSlider,
    QVBoxLayout,
    QWidget,
)

import gpucore
from kerf.document import Labels
from kerf.gui._jobs import Job, JobBar
from kerf.gui.exports.single import ask_where_to_export, write_export
from kerf.gui.layers import Layer
from kerf.gui.messages import Controls
from kerf.gui.widgets import label, plain_tip
from kerf.gui.workspace import Workspace

__all__ = ["Job", "Panel"]

T = TypeVar("T")
W = TypeVar("W", bound=QWidget)

# Makes a row's name as tall as its field. Otherwise QFormLayout sets the name a little too high.
_FIELD_PADDING = 12


class Panel(QWidget):
    """Override `build`, and whichever of the four hooks after it you need."""

    title: ClassVar[str]
    order: ClassVar[int] = 100
    # Whether the box and the brushes work while this panel is shown. Otherwise a drag pans.
    edits_prompts: ClassVar[bool] = False
    # Whether some control takes the spare height. Otherwise it is left under the last one.
    fills_height: ClassVar[bool] = False
    # The controls that its messages point to, where the library's advise an option.
    option_controls: ClassVar[Controls] = {}

    layers_changed = Signal()

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self.workspace = workspace
        self.layers: tuple[Layer, ...] = ()
        self.job_bar = JobBar(workspace, self.option_controls)
        self._need_image: list[QWidget] = []

        page = QWidget()
        self.form = _Form(verticalSpacing=8, horizontalSpacing=10)
        column = QVBoxLayout(page)
        column.setContentsMargins(14, 12, 14, 12)
        column.addLayout(self.form, int(self.fills_height))
        column.addStretch(int(not self.fills_height))
        self.form.setFieldGrowthPolicy(QFormLayout.FieldGrowthPolicy.AllNonFixedFieldsGrow)
        scroller = QScrollArea(widgetResizable=True)
        scroller.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        scroller.setWidget(page)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addWidget(scroller)
        layout.addWidget(self.job_bar)

        self.build()
        wheel_guard = _WheelGuard(self)
        for control in page.findChildren(QWidget):
            if isinstance(control, QSlider | QComboBox | QAbstractSpinBox):
                control.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
                control.installEventFilter(wheel_guard)
        scroller.setMinimumWidth(
            page.minimumSizeHint().width() + scroller.verticalScrollBar().sizeHint().width()
        )
        workspace.document_changed.connect(self._change_image)
        workspace.mask_changed.connect(lambda _: self.mask_changed())
        workspace.superpixels_changed.connect(self.superpixels_changed)

    def build(self) -> None:
        """Add the controls. No image is open yet."""

    def image_changed(self) -> None:
        """Another image is open. The layers are gone already, and a run on the old image is dropped."""

    def mask_changed(self) -> None:
        """The mask has changed. This is called many times during a stroke, so do little."""

    def superpixels_changed(self) -> None:
        """Some panel has called `workspace.publish_superpixels`. See `workspace.superpixels`."""

    def canvas_clicked(self, cell: tuple[int, ...]) -> None:
        """The user clicked here while the panel was shown: (y, x), or (z, y, x) in a volume."""

    @property
    def has_image(self) -> bool:
        return self.workspace.document is not None

    @property
    def image(self) -> gpucore.io.Image:
        """The open picture or volume, at full depth. Do not write to its pixels."""
        return self.workspace.current.image

    def copy_labels(self) -> Labels:
        """The mask as it is now, with 0 for the background. Later strokes leave the copy alone."""
        return self.workspace.current.labels.copy()

    def add(self, widget: W, name: str | None = None, *, tip: str = "", needs_image: bool = False) -> W:
        """Add a row: beside its `name`, or across the panel. `form.setRowVisible` hides it again."""
        parts: list[QWidget] = [widget]
        if name is None:
            self.form.addRow(widget)
        else:
            parts.append(QLabel(name, textFormat=Qt.TextFormat.PlainText))
            parts[1].setMinimumHeight(_FIELD_PADDING + self.fontMetrics().height())
            self.form.addRow(parts[1], widget)
            widget.setAccessibleName(name)
        for part in parts:
            part.setToolTip(plain_tip(tip) or widget.toolTip())
            if needs_image:
                part.setEnabled(self.has_image)
                self._need_image.append(part)
        return widget

    def add_section(self, title: str) -> QLabel:
        return self.add(label(title, "section"))

    def run(self, work: Callable[[Job], T], done: Callable[[T], object], *, uses_image: bool = True) -> None:
        """Call `work` on the panel's own thread, then `done` with its result on the GUI thread.

        The panel shows progress, a Cancel button and any error. If the GPU fails, `work` is tried again
        on the CPU. A new run sets the old one's `cancel` and skips any that had not begun, so a slider
        can call this at every step. Whatever `work` returns reaches `done`, even after a cancel, unless
        `uses_image` is true and another image has been opened since.

        Read a text file with `encoding=job.encoding_of(path)`. If that raises `EncodingError`, the window
        asks for the encoding and calls `work` again.
        """
        self.job_bar.run(work, done, uses_image=uses_image)

    def show_layers(self, *layers: Layer) -> None:
        """Replace the panel's layers, lowest first. They are on the canvas while the panel is shown."""
        self.layers = layers
        self.layers_changed.emit()

    def reveal(self, cell: tuple[float, ...]) -> None:
        """Bring this place of the array into view, if it is not."""
        self.workspace.slicer.reveal(cell)

    def export(
        self,
        title: str,
        ending: str,
        filters: str,
        write: Callable[[Path], object],
        *,
        about: Path | None = None,
    ) -> None:
        """Ask where to save, then call `write` off the GUI thread and tell the user how it went.

        The name offered is the image's, or that of the file that the result is `about`, followed by
        `ending`, such as "_route.csv". See `kerf.gui.dialogs` for `filters`.
        """
        path = ask_where_to_export(self, self.workspace, title, ending, filters, about)
        if path is not None:
            write_export(self.workspace, path, write)

    def _change_image(self) -> None:
        self.job_bar.forget_image()
        for widget in self._need_image:
            widget.setEnabled(True)
        self._need_image.clear()
        self.show_layers()
        self.image_changed()


class _Form(QFormLayout):
    def setGeometry(self, rect: QRect) -> None:
        """Qt remembers its heights for two widths, but the rows' for only the last one that it worked out.

        Wrapped text could so get the rows of a wider form, and be cut off. Asking about a third width makes
        it work them out again.
        """
        self.heightForWidth(rect.width() + 1)
        super().setGeometry(rect)


class _WheelGuard(QObject):
    """The wheel scrolls the panel. It changes no setting that passes under the cursor meanwhile."""

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() == QEvent.Type.Wheel and isinstance(watched, QWidget) and not watched.hasFocus():
            event.ignore()
            return True
        return False

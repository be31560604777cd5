"""A window on a large image, with its slices, its channels and its labels."""

from pathlib import Path

from PySide6.QtCore import QSize, Qt, QTimer, Signal
from PySide6.QtGui import QKeySequence, QShortcut, QShowEvent
from PySide6.QtWidgets import QHBoxLayout, QSlider, QSpinBox, QVBoxLayout, QWidget

import gpucore
from gpucore.pixels import Region
from kerf.document import MOST_REGION_CELLS, LargeImage, Regions
from kerf.gui.browser.tile_view import Plane, TileView
from kerf.gui.canvas.canvas import ZOOM_STEP
from kerf.gui.dialogs import ask_for_folder
from kerf.gui.messages import explain
from kerf.gui.widgets import button, choice, label
from kerf.gui.workspace import Workspace

_FIRST_SIZE = QSize(1000, 800)
_FIRST_DEPTH = 64  # slices of a region


class Browser(QWidget):
    """It keeps its view while it is hidden, so that one region after another can be cut."""

    region_saved = Signal(
        object, object, object, object
    )  # its path, its image, its area, and the labels that were shown

    def __init__(self, parent: QWidget, workspace: Workspace, source: LargeImage, regions: Regions) -> None:
        super().__init__(parent, Qt.WindowType.Window)
        self._workspace, self._regions = workspace, regions
        self._labels: Path | None = None
        image, depth = source.image, source.frame.z1
        self.view = TileView(Plane(source, depth // 2), workspace.post)
        self.slider = QSlider(Qt.Orientation.Horizontal)
        self.slider.setMaximum(depth - 1)
        self.slider.setValue(depth // 2)
        self.slice = QSpinBox(prefix="Slice ", maximum=depth - 1, value=depth // 2)
        self.slice.setKeyboardTracking(False)
        self.time = QSpinBox(prefix="Time ", maximum=(image.time_point or (0, 1))[1] - 1)
        self.time.setValue((image.time_point or (0, 1))[0])
        self.thickness = QSpinBox(suffix=" slices", minimum=1, maximum=depth, value=min(_FIRST_DEPTH, depth))
        self.thickness.setToolTip("How many slices round this one the region has")
        names = image.channel_names or [f"Channel {number}" for number in range(image.channel_count)]
        self.channel = choice({"All channels": None} | {name: at for at, name in enumerate(names)})
        self.labels_button = button("Show Labels…", self._toggle_labels)
        self.cut_button = button("Cut This Region", self._open_region, primary=True)
        self.note, self.error = label(role="note"), label(role="error")
        self._lay_out(source)
        self._connect()
        self.show_last_labels()

    @property
    def region(self) -> Region:
        """What is in view, in the slices round this one."""
        count, depth = self.thickness.value(), self.view.shown.source.frame.z1
        first = min(max(self.slice.value() - count // 2, 0), depth - count)
        return self.view.area._replace(z0=first, z1=first + count)

    def show_labels(self, path: Path | None) -> None:
        def show(labels: gpucore.io.Image | None) -> None:
            self._labels = path
            self.labels_button.setText("Hide Labels" if labels else "Show Labels…")
            self.view.show_plane(self.view.shown._replace(labels=labels))

        self.error.hide()
        source = self.view.shown.source
        self._workspace.disk.submit(lambda: source.labels_in(path) if path else None, show, self._fail)

    def show_last_labels(self) -> None:
        self.show_labels(self._regions.last_labels(self.view.shown.source))

    def showEvent(self, event: QShowEvent) -> None:
        QTimer.singleShot(0, self, self._start_view)  # The view has its size by then.

    def _start_view(self) -> None:
        if self.view.is_too_wide:
            self.view.set_zoom(1)
        self.view.read_next()
        self.view.setFocus()

    def _lay_out(self, source: LargeImage) -> None:
        image = source.image
        self.setWindowTitle(f"{source.path.name.replace('[*]', '[*][*]')} \N{EN DASH} Kerf")
        self.resize(_FIRST_SIZE.boundedTo(self.screen().availableSize()))
        shown, cut, controls = QHBoxLayout(), QHBoxLayout(), QVBoxLayout()
        shown.addWidget(self.slider, 1)
        if not image.is_stack:
            shown.addStretch(1)
        contrast = button("Fit Contrast", self.view.fit_contrast)
        for widget in (self.slice, self.time, self.channel, contrast, self.labels_button):
            shown.addWidget(widget)
        cut.addWidget(self.note, 1)
        cut.addWidget(self.thickness)
        cut.addWidget(self.cut_button)
        controls.setContentsMargins(14, 8, 14, 12)
        controls.setSpacing(8)
        controls.addWidget(self.error)
        controls.addLayout(shown)
        controls.addLayout(cut)
        column = QVBoxLayout(self)
        column.setContentsMargins(0, 0, 0, 0)
        column.addWidget(self.view, 1)
        column.addLayout(controls)
        self.error.hide()
        for part in (self.slider, self.slice, self.thickness):
            part.setVisible(image.is_stack)
        self.time.setVisible(image.time_point is not None)
        self.channel.setVisible(image.channel_count > 1)

    def _connect(self) -> None:
        view = self.view
        self.slider.valueChanged.connect(self.slice.setValue)
        self.slice.valueChanged.connect(self.slider.setValue)
        self.slice.valueChanged.connect(lambda z: view.show_plane(view.shown._replace(z=z)))
        self.time.valueChanged.connect(self._show_time)
        self.channel.currentIndexChanged.connect(
            lambda: view.show_plane(view.shown._replace(channel=self.channel.currentData()))
        )
        for changed in (view.zoom_changed, self.slice.valueChanged, self.thickness.valueChanged):
            changed.connect(self._describe)
        view.stepped.connect(self.slice.stepBy)
        view.failed.connect(self._fail)
        for keys, run in {
            ("+", "=", "Ctrl++", "Ctrl+="): lambda: view.set_zoom(view.zoom * ZOOM_STEP),
            ("-", "Ctrl+-"): lambda: view.set_zoom(view.zoom / ZOOM_STEP),
            ("Ctrl+0",): view.fit,
            ("Ctrl+1",): lambda: view.set_zoom(1),
            ("Ctrl+W",): self.close,
        }.items():
            shortcut = QShortcut(self)
            shortcut.setKeys([*map(QKeySequence, keys)])
            shortcut.activated.connect(run)

    def _show_time(self, time: int) -> None:
        source, self._labels = self.view.shown.source.at_time(time), None
        self.view.show_plane(self.view.shown._replace(source=source, labels=None))
        saved = self._regions.last_labels(source)
        self.show_labels(None if saved == source.path else saved)  # The image's own may be of another time.

    def _describe(self) -> None:
        region, count = self.region, len(self.view.shown.source.image.shape)
        ends = zip("xyz", region.spans[::-1][:count], strict=False)
        place = ", ".join(f"{axis} {start:,} to {stop:,}" for axis, (start, stop) in ends)
        fits = region.cells <= MOST_REGION_CELLS
        advice = "" if fits else f"  Zoom in{', or take fewer slices,' * (count > 2)} to cut it."
        if self.view.is_too_wide:
            advice = "  The file has no smaller copies of the image, so zoom in to see it."
        self.note.setText(f"{place}.{advice}")
        self.cut_button.setEnabled(fits)

    def _toggle_labels(self) -> None:
        if self.view.shown.labels:
            self.show_labels(None)
        elif path := ask_for_folder(self, "Labels (a .zarr folder)", self.view.shown.source.path.parent):
            self.show_labels(path)

    def _open_region(self) -> None:
        def show(path: Path) -> None:
            self.hide()
            self.region_saved.emit(path, source, region, labels)

        self.error.hide()
        source, region, labels = self.view.shown.source, self.region, self._labels
        self._workspace.disk.submit(
            lambda: source.save_region(region, self._regions.folder), show, self._fail
        )

    def _fail(self, error: BaseException) -> None:
        self.error.setText(explain(error))
        self.error.show()

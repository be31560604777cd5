"""The cut-out's controls, which the Segment panel shows in the Cut-out view."""

from dataclasses import replace
from typing import Any

from PySide6.QtGui import QAction, QColor
from PySide6.QtWidgets import QCheckBox, QColorDialog, QFormLayout, QWidget

from kerf.gui.cutout.preview import Preview
from kerf.gui.exports.single import export_result
from kerf.gui.preferences import Option, Tool, View
from kerf.gui.widgets import NumberSlider, button, choice, label, row
from kerf.gui.workspace import Workspace
from kerf.pipeline import Kind

_BACKDROPS = {"Checkerboard": "", "White": "#ffffff", "Grey": "#808080", "Black": "#000000", "Other…": None}
_WIDEST = 500  # pixels


class CutoutControls(QWidget):
    def __init__(self, workspace: Workspace, preview: Preview, hair_brush: QAction) -> None:
        super().__init__()
        self._workspace, self._preferences, self.preview = workspace, workspace.preferences, preview
        self._form = QFormLayout(self)
        self._form.setContentsMargins(0, 0, 0, 0)
        self._form.setSpacing(8)
        self._title = label("Cut-out", "section")
        self._form.addRow(self._title)
        self._build_backdrop()
        self._build_edge(hair_brush)
        self._build_crop()
        preview.changed.connect(self._show)
        workspace.metadata_changed.connect(self._show)
        preferences = self._preferences
        for option in (preferences.cutout_color, preferences.soft_edges, preferences.tool, preferences.crop):
            option.watch(lambda _: self._show())

    def _build_backdrop(self) -> None:
        self.backdrop = choice(_BACKDROPS)
        self.backdrop.activated.connect(self._choose_backdrop)
        self._form.addRow("Show on", self.backdrop)
        self.on_color = _switch("Export on this colour", self._preferences.export_on_color)
        self.on_color.setToolTip("Otherwise the background is transparent, or in a JPEG white.")
        self._form.addRow(self.on_color)

    def _build_edge(self, hair_brush: QAction) -> None:
        self.edge_width = NumberSlider(1, _WIDEST, 1, logarithmic=True, suffix=" px")
        self.edge_width.setToolTip("How far the soft edge may reach, to each side of the mask's.")
        self.edge_width.changed.connect(self._try_width)
        self.edge_width.finished.connect(self._keep_width)
        self._tried = 0
        self._form.addRow("Edge width", self.edge_width)
        self.hair = button("Hair Brush", self._toggle_hair_brush, icon="hair")
        self.hair.setCheckable(True)
        self.hair.setToolTip(hair_brush.toolTip())
        self.reset = button("Reset Edge", lambda: self._set_edge("Reset Edge", width=None, hair=()))
        self.reset.setToolTip("Go back to the width that suits the image, and remove the hair strokes.")
        self._buttons = row(self.hair, self.reset)
        self._form.addRow(self._buttons)
        self._hair_brush = hair_brush

    def _build_crop(self) -> None:
        percent = self._preferences.padding_percent
        self.crop = _switch("Crop to objects", self._preferences.crop)
        self.padding = NumberSlider(0, 100, 0, suffix=" %")
        self.padding.setToolTip("Room on every side, as a share of the objects' longer side.")
        self.padding.changed.connect(lambda value: percent.set(round(value)))
        percent.watch(self.padding.set_value)
        export = button("Export…", lambda: export_result(self, self._workspace, Kind.CUTOUT), icon="export")
        self._crop_row = row(self.crop, export)  # The panel's own button may now be out of sight.
        self._form.addRow(self._crop_row)
        self._form.addRow("Padding", self.padding)

    def _choose_backdrop(self) -> None:
        option, color = self._preferences.cutout_color, self.backdrop.currentData()
        if color is None:
            chosen = QColorDialog.getColor(QColor(option.value or "white"), self, "Colour Behind the Cut-out")
            color = chosen.name() if chosen.isValid() else option.value
        option.set(color)
        self._show()

    def _toggle_hair_brush(self) -> None:
        if self._preferences.tool.value == Tool.HAIR:
            self._preferences.tool.set(Tool.OBJECT)
        else:
            self._hair_brush.trigger()

    def _try_width(self, width: float) -> None:
        self._tried = round(width)
        self.preview.try_width(self._tried)
        if not self.edge_width.slider.isSliderDown():  # A key or the wheel has no release.
            self._keep_width()

    def _keep_width(self) -> None:
        width, self._tried = self._tried, 0
        self.preview.try_width(0)
        if width:
            self._set_edge("Edge Width", width=width)

    def _set_edge(self, step_name: str, **change: Any) -> None:
        old = self._workspace.current.metadata.edge
        if (new := replace(old, **change)) != old:
            self._workspace.describe(lambda document: document.set_edge(new, step_name))

    def _show(self) -> None:
        preferences, document = self._preferences, self._workspace.document
        self.setVisible(document is not None and preferences.view.value == View.CUTOUT)
        if document is None or self.isHidden():
            return
        from gpucore.matting import default_width  # Slow to import, and only this view needs it.

        color, edge, is_picture = (
            preferences.cutout_color.value,
            document.metadata.edge,
            self.preview.is_wanted,
        )
        known = self.backdrop.findData(color)
        self.backdrop.setCurrentIndex(known if known >= 0 else self.backdrop.count() - 1)
        self._title.setText("Cut-out: softening the edge…" if self.preview.busy and is_picture else "Cut-out")
        for widget, is_shown in (
            (self.on_color, is_picture and color),
            (self.edge_width, is_picture),
            (self._buttons, is_picture),
            (self._crop_row, is_picture),
            (self.padding, is_picture and preferences.crop.value),
        ):
            self._form.setRowVisible(widget, bool(is_shown))
        self.edge_width.setEnabled(preferences.soft_edges.value)
        if not self._tried:
            self.edge_width.set_value(edge.width or default_width(document.labels.shape))
        self.hair.setChecked(preferences.tool.value == Tool.HAIR)
        self.reset.setEnabled(bool(edge.width or edge.hair))


def _switch(text: str, option: Option[bool]) -> QCheckBox:
    box = QCheckBox(text)
    box.clicked.connect(option.set)
    option.watch(box.setChecked)
    return box

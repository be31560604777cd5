"""The Segment panel: the objects, the brush, the settings of the cut, and its exports."""

import math
from dataclasses import replace
from typing import Any

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QCheckBox, QMenu, QVBoxLayout, QWidget

import gpucore
from kerf.document import Document, ObjectEntry
from kerf.gui.actions.priors import import_prior, remove_prior
from kerf.gui.exports.clipboard import copy_cutout
from kerf.gui.exports.single import export_result
from kerf.gui.layers import LabelLayer
from kerf.gui.panel import Panel
from kerf.gui.panels._object_list import ObjectList
from kerf.gui.preferences import BRUSH_SIZES, Option, Tool
from kerf.gui.widgets import NumberSlider, button, choice, heading, label, plain_tip, row, small_button
from kerf.pipeline import EXPORTS, Kind

METHODS = {"Minimum cut": "mincut", "Watershed": "watershed"}
NEIGHBOURS = {"6: across faces": 6, "26: edges and corners too": 26}

_OPEN_HINT = "Open an image, or try one of the samples."
_START_HINT = "Click on the object, or drag a box around it. Or paint on it with the brushes."
_PREVIEW_HINT = "Point at an object, and click to take it. P steps through whole and part. Or drag a box."
_VOLUME_HINT = (
    "Paint on the object and on the background in a few slices, or drag a box. The wheel changes slice."
)
_FOLLOW_HINT = "Click on the object in one slice, or drag a box. The model follows it through the others."
_FOLLOWING_HINT = "The model is going through the slices. On a CPU that takes a while, and Undo stops it."
_NEW_OBJECT_HINT = "Click on this object, drag a box around it, or paint on it. F2 gives it a name."
_CORRECT_HINT = "Paint over any mistakes: the left button adds to the object, and the right one removes."
_CLICK_HINT = "Click on any mistakes: left adds, and right removes. N begins the next object."
_MODEL_HINT = "This was cut by colours. The model is ready now, and Solve Again lets it try."
_WAIT_HINT = "Getting the solver ready. The first start takes a while; you can go on drawing."
_EMPTY_HINT = "Nothing in the box stands out. Paint on the object, or lower the smoothness."
_TOOL_HINTS = {
    Tool.POLYGON: "Click the corners, then the first again. The right button subtracts, and Shift splits.",
    Tool.LASSO: "Draw round what to add. The right button subtracts, and Shift splits a part off.",
    Tool.PIXELS: "Paint exactly these pixels. The right button removes them.",
    Tool.HAIR: "Paint over hair or fur, and its gaps. The right button erases. The mask stays as it is.",
}
_IMPORTED_HINT = "Ctrl and a click select an object. Then left adds, and right removes. N begins a new one."
_LABELLING_HINT = "Left adds, and right removes. N begins the next object, and Ctrl+Enter the next image."
_NEXT_BOX_HINT = (
    "Left click adds, right click removes. Drag a box for the next object, or Ctrl+Enter if done."
)
_LOCKED_HINT = "This object is locked, and nothing changes it. Shift+L unlocks it, and N begins another."
_NOTHING_YET = "Nothing is cut out yet."
_PRIOR_NAME_WIDTH = 210
_SUPERPIXEL_LINES = "#70ffffff"


class SegmentPanel(Panel):
    title, order, edits_prompts = "Segment", 0, True
    fills_height = True

    def build(self) -> None:
        self.hint = self.add(label(_OPEN_HINT, "hint"))
        # Room for the longest hint, so that the controls under it do not jump.
        self.hint.setMinimumHeight(3 * self.fontMetrics().lineSpacing() + 20)
        self._is_empty = True
        self._build_objects()
        self._controls = QVBoxLayout()
        self.form.addRow(self._controls)
        self._build_brush()
        self._build_cut()
        self._build_exports()
        self.workspace.metadata_changed.connect(self._show_metadata)
        self.workspace.objects.selection_changed.connect(self._show_metadata)
        self.workspace.solver.changed.connect(self._show_hint)
        self.workspace.pretrained.changed.connect(self._show_hint)
        self.workspace.preferences.tool.watch(lambda _: self._show_hint())

    def add_controls(self, widget: QWidget) -> None:
        """Under the objects, where it is in view in a small window too."""
        self._controls.addWidget(widget)

    def add_class_list(self, widget: QWidget) -> None:
        self._classes.addWidget(widget)

    def image_changed(self) -> None:
        is_volume = self.image.is_stack
        self.form.setRowVisible(self.neighbours, is_volume)
        self.form.setRowVisible(self.soft_edges, not is_volume)
        self.subject.setEnabled(not is_volume)
        self.main_export.setText("Export Mask…" if is_volume else "Export Cut-out…")
        self.second_export.setText("Table…" if is_volume else "Mask…")
        self.whole_superpixels.setText(f"Mark whole {'supervoxels' if is_volume else 'superpixels'}")
        for action, kind in self._more_exports.items():
            action.setVisible(EXPORTS[kind].describes(self.image))

    def superpixels_changed(self) -> None:
        labels, wanted = self.workspace.superpixels, self.workspace.preferences.whole_superpixels.value
        self.whole_superpixels.setEnabled(labels is not None)
        self.whole_superpixels.setChecked(wanted and labels is not None)
        if wanted and labels is not None:
            self.show_layers(LabelLayer(labels, outline=_SUPERPIXEL_LINES))
        elif self.layers:
            self.show_layers()

    def _build_objects(self) -> None:
        workspace, objects = self.workspace, self.workspace.objects
        tip = "Start from another tool's mask, labels or probabilities (Ctrl+I)"
        buttons = (
            small_button("add", "Add an object (N)", objects.add, "New"),
            small_button("import", tip, lambda: import_prior(self, workspace), "Import…"),
            small_button("delete", "Delete the selected object (Shift+Del)", objects.delete),
        )
        self.add(heading(label("Objects", "section"), *buttons), needs_image=True)
        self.objects = self.add(ObjectList(workspace), needs_image=True)
        self.prior = label(role="note")
        remove = small_button("close", "Remove the prior", lambda: remove_prior(workspace))
        self._prior_row = self.add(heading(self.prior, remove))
        self.form.setRowVisible(self._prior_row, False)
        self.area = self.add(label(_NOTHING_YET, "note"))
        self._classes = QVBoxLayout()
        self.form.addRow(self._classes)
        self.subject = button("Select Subject", workspace.clicks.select_subject)
        self.subject.setToolTip("Find the picture's main object, with no click or box (U)")
        self.solve_again = button("Solve Again", workspace.solve_again)
        self.solve_again.setToolTip("From all marks at once. Any part of the mask may change. (Ctrl+R)")
        self.add(row(self.subject, self.solve_again), needs_image=True)

    def _build_brush(self) -> None:
        preferences = self.workspace.preferences
        self.add_section("Brush and display")
        size = NumberSlider(BRUSH_SIZES[0], BRUSH_SIZES[-1], 1, logarithmic=True, suffix=" px")
        tip = "Across, in pixels of the screen: zoom in for finer work. Keys: [ and ]"
        self.brush_size = self.add(_bind(size, preferences.brush_size), "Size", tip=tip, needs_image=True)
        tint = _bind(NumberSlider(0, 100, 0, suffix=" %"), preferences.tint_percent)
        self.add(tint, "Tint", tip="How strongly the overlay colours the objects.", needs_image=True)
        tip = "Mark all of every superpixel that the brush touches. Make them in the Superpixels panel first."
        self.whole_superpixels = self.add(QCheckBox("Mark whole superpixels"), tip=tip)
        self.whole_superpixels.clicked.connect(preferences.whole_superpixels.set)
        preferences.whole_superpixels.watch(lambda _: self.superpixels_changed())

    def _build_cut(self) -> None:
        self.add_section("Cut")
        tip = (
            "Minimum cut weighs colours and edges. Watershed floods from the strokes, and suits thin shapes."
        )
        self.method = self.add(choice(METHODS), "Method", tip=tip, needs_image=True)
        self.method.activated.connect(lambda: self._configure(method=self.method.currentData()))
        self.smoothness = self._add_weight(
            "Smoothness", "smoothness", "Higher gives a shorter outline and fewer specks."
        )
        tip = "Higher trusts the colours more. At 0 only the box, the strokes and the edges count."
        self.color_weight = self._add_weight("Colour weight", "color_weight", tip)
        tip = "Which voxels count as touching. 26 gives rounder surfaces, and takes more time and memory."
        self.neighbours = self.add(choice(NEIGHBOURS), "Neighbours", tip=tip)
        self.neighbours.activated.connect(lambda: self._configure(connectivity=self.neighbours.currentData()))
        self.form.setRowVisible(self.neighbours, False)

    def _build_exports(self) -> None:
        workspace, soft_edges = self.workspace, self.workspace.preferences.soft_edges
        self.add_section("Export")
        tip = "Partly transparent along the outline, without the old background's colour. Masks stay exact."
        self.soft_edges = self.add(QCheckBox("Soft edges in cut-outs"), tip=tip, needs_image=True)
        self.soft_edges.clicked.connect(soft_edges.set)
        soft_edges.watch(self.soft_edges.setChecked)
        self.main_export = button(
            "Export Cut-out…", lambda: self._export(Kind.CUTOUT, Kind.MASK), primary=True
        )
        self.second_export = button("Mask…", lambda: self._export(Kind.MASK, Kind.TABLE), icon="export")
        copy = button("Copy", lambda: copy_cutout(workspace), icon="copy")
        copy.setToolTip("Copy the cut-out to the clipboard.")
        self.more, menu = button("More", lambda: None), QMenu(self)
        self._more_exports = {menu.addAction(f"{EXPORTS[kind].title}…"): kind for kind in Kind}
        menu.triggered.connect(lambda action: export_result(self, workspace, self._more_exports[action]))
        self.more.setMenu(menu)
        self.add(self.main_export, needs_image=True)
        self.add(row(self.second_export, copy, self.more), needs_image=True)

    def _export(self, of_picture: Kind, of_volume: Kind) -> None:
        export_result(self, self.workspace, of_volume if self.image.is_stack else of_picture)

    def _add_weight(self, name: str, setting: str, tip: str) -> NumberSlider:
        slider = NumberSlider(
            0, 10, getattr(gpucore.SegmentSettings(), setting), decimals=2, logarithmic=True
        )
        slider.changed.connect(lambda value: self._configure(**{setting: value}))
        slider.finished.connect(lambda: self.workspace.current.end_step() if self.has_image else None)
        return self.add(slider, name, tip=tip, needs_image=True)

    def _configure(self, **change: Any) -> None:
        if self.workspace.document is not None:
            self.workspace.configure(replace(self.workspace.document.metadata.settings, **change))

    def _show_metadata(self) -> None:
        document = self.workspace.document
        if document is None:
            return
        settings = document.metadata.settings
        self.method.setCurrentIndex(self.method.findData(settings.method))
        self.smoothness.set_value(settings.smoothness)
        self.color_weight.set_value(settings.color_weight)
        for slider in (self.smoothness, self.color_weight):
            slider.setEnabled(settings.method == "mincut")
        self.neighbours.setCurrentIndex(self.neighbours.findData(settings.connectivity))
        self.solve_again.setEnabled(document.has_prompts)
        prior = document.metadata.prior
        self.form.setRowVisible(self._prior_row, prior is not None)
        name = prior.name if prior else ""
        short = self.fontMetrics().elidedText(name, Qt.TextElideMode.ElideMiddle, _PRIOR_NAME_WIDTH)
        self.prior.setText(f"Prior: {short}")
        self.prior.setToolTip(plain_tip(name))
        if document.metadata.solved:
            count = document.size_of(self.workspace.objects.number)
            self._is_empty = count == 0
            self.area.setText(_size_text(document, self.workspace.objects.selected, count))
        self._show_hint()

    def _show_hint(self) -> None:
        workspace, document = self.workspace, self.workspace.document
        if document is None or workspace.stroking:
            return
        metadata, is_clicking = document.metadata, workspace.preferences.tool.value == Tool.CLICK
        has_model = workspace.pretrained.ready is not None and metadata.settings.method == "mincut"
        if workspace.objects.selected.locked:
            self.hint.setText(_LOCKED_HINT)
        elif tool_hint := _TOOL_HINTS.get(workspace.preferences.tool.value):
            self.hint.setText(tool_hint)
        elif not document.has_prompts:
            start = _PREVIEW_HINT if has_model and is_clicking else _START_HINT
            self.hint.setText(
                (_FOLLOW_HINT if has_model else _VOLUME_HINT) if document.image.is_stack else start
            )
        elif workspace.solver.warming_up and not document.metadata.solved:
            self.hint.setText(_WAIT_HINT)
        elif has_model and document.image.is_stack and not metadata.solved:
            self.hint.setText(_FOLLOWING_HINT)
        elif document.metadata.solved:
            if_empty = _EMPTY_HINT if workspace.objects.selected.box else _NEW_OBJECT_HINT
            advice = _CLICK_HINT if is_clicking else _CORRECT_HINT
            if workspace.labelling.data_set is not None:
                advice = _NEXT_BOX_HINT if workspace.drags_begin_objects else _LABELLING_HINT
            if workspace.objects.selected.exact:
                advice = _IMPORTED_HINT
            elif has_model and metadata.made_by is None and metadata.prior is None:
                advice = _MODEL_HINT
            self.hint.setText(workspace.solver.hint or (if_empty if self._is_empty else advice))


def _size_text(document: Document, entry: ObjectEntry, count: int) -> str:
    image, is_alone = document.image, len(document.metadata.objects) == 1
    if count == 0:
        return _NOTHING_YET if is_alone else f"Object {entry.number} is empty."
    if image.grid_spacing and image.unit:
        size = count * math.prod(image.grid_spacing)
        measure = f"{size:,.0f}" if size >= 1000 else f"{size:.4g}"
        measure += f" {image.unit}{'³' if image.is_stack else '²'}"
    else:
        measure = f"{count / document.labels.size:.1%} of the {'volume' if image.is_stack else 'image'}"
    text = f"{count:,} {'voxels' if image.is_stack else 'pixels'}, {measure}"
    return text if is_alone else f"Object {entry.number}: {text}"


def _bind(slider: NumberSlider, option: Option[int]) -> NumberSlider:
    slider.changed.connect(lambda value: option.set(round(value)))
    option.watch(slider.set_value)
    return slider

"""The Superpixels panel: one merge tree for the image, which the slider cuts at any level."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PySide6.QtWidgets import QComboBox

import gpucore
from kerf.document import Contrast, to_display, visible_channels
from kerf.gui.dialogs import CSV_FILES
from kerf.gui.layers import LabelLayer
from kerf.gui.panel import Job
from kerf.gui.panels._solver_panel import SolverPanel
from kerf.gui.widgets import NumberSlider, button, label, row
from kerf.pipeline import Kind, object_table

BOUNDARIES, MEAN_COLORS, BOTH = VIEWS = "Boundaries", "Mean colours", "Both"

_FIRST_COUNT, _MOST_COUNT = 400, 100_000
# White, since any hue could be an object's.
_BOUNDARY_COLOR, _BOUNDARY_ON_MEANS = "#d0ffffff", "#70000000"
_NOTHING_YET = "Superpixels divide the image into small regions that follow its edges."
_NOTHING_YET_IN_VOLUME = "In a volume they are supervoxels: small regions that reach through several slices."


@dataclass(frozen=True)
class _Cut:
    hierarchy: gpucore.SuperpixelHierarchy
    count: int
    labels: NDArray[np.int32]
    means: NDArray[np.float64] | None  # Only where the view needs them: they cost more than the cut.


class SuperpixelsPanel(SolverPanel):
    title, order = "Superpixels", 20

    def build(self) -> None:
        self._cut: _Cut | None = None
        self._hierarchy: gpucore.SuperpixelHierarchy | None = None
        self._built_for: object = None
        self._chosen_count: float = _FIRST_COUNT  # Kept even while a tiny image limits the slider.
        self.add_section("Regions")
        count = NumberSlider(1, _MOST_COUNT, _FIRST_COUNT, logarithmic=True)
        self.count = self.add(count, "Count", tip="Exactly this many regions.", needs_image=True)
        compactness = NumberSlider(0, 100, 1, decimals=1, logarithmic=True)
        tip = "Higher gives rounder regions of more even size. Lower follows edges more closely."
        self.compactness = self.add(compactness, "Compactness", tip=tip, needs_image=True)
        self.view = self.add(QComboBox(), "Show", needs_image=True)
        self.view.addItems(VIEWS)
        self.find_button = self.add(button("Find Superpixels", self._refresh, primary=True), needs_image=True)
        self.summary = self.add(label(_NOTHING_YET, "note"))
        self.count.changed.connect(self._choose_count)
        self.compactness.changed.connect(lambda _: self._rebuild())
        self.view.currentIndexChanged.connect(lambda _: self._refresh())

        self.add_section("Export")
        self.export_labels = button("Labels…", self._export_labels, icon="export")
        self.export_picture = button("Colours…", self._export_picture, icon="export")
        self.export_table = button("Table…", self._export_table, icon="export")
        self.export_picture.setToolTip("A picture with each region in its mean colour.")
        self.export_table.setToolTip("Each region's size, centre, shape and colour.")
        self._exports = self.add(row(self.export_labels, self.export_picture, self.export_table))
        self._exports.setEnabled(False)
        self.workspace.contrast.watch(lambda _: self._draw())
        self.workspace.state_replaced.connect(self._follow_image)

    def image_changed(self) -> None:
        self._cut = self._hierarchy = None
        self._exports.setEnabled(False)
        self.summary.setText(_NOTHING_YET_IN_VOLUME if self.image.is_stack else _NOTHING_YET)
        self.count.set_range(1, min(_MOST_COUNT, self.image.colors[..., 0].size))
        self.count.set_value(self._chosen_count)

    def _follow_image(self) -> None:
        """Other channels or another pixel size give other regions."""
        if self._hierarchy is not None and self._built_for != (self.image.cut_channels, self.image.spacing):
            self._rebuild()

    def _choose_count(self, count: float) -> None:
        self._chosen_count = count
        self._refresh()

    def _rebuild(self) -> None:
        self._hierarchy = None
        self._start()

    def _refresh(self) -> None:
        # A new run would cancel a tree that is being built. `_show` catches up with the controls instead.
        if self._hierarchy is not None or not self.job_bar.busy:
            self._start()

    def _start(self) -> None:
        image, kept = self.image, self._hierarchy
        self._built_for = image.cut_channels, image.spacing
        compactness = self.compactness.value
        count, needs_means = int(self.count.value), self._needs_means()

        def work(job: Job) -> _Cut:
            hierarchy = kept
            if hierarchy is None or hierarchy.backend != job.backend:
                hierarchy = gpucore.SuperpixelHierarchy(
                    image.cut_colors, compactness, spacing=image.grid_spacing, channel_axis=-1, **job.options
                )
            labels = hierarchy.cut(count)
            return _Cut(hierarchy, count, labels, _means(hierarchy, count, image) if needs_means else None)

        self.run(work, self._show)

    def _show(self, cut: _Cut) -> None:
        if cut.hierarchy.compactness != self.compactness.value:
            return
        was_building = self._hierarchy is None
        self._cut, self._hierarchy = cut, cut.hierarchy
        self._exports.setEnabled(True)
        cells = "voxels" if self.image.is_stack else "pixels"
        self.summary.setText(
            f"{cut.count:,} regions of about {cut.labels.size / cut.count:,.0f} {cells} each. "
            f"In Segment, “Mark whole super{cells}” paints with them."
        )
        self._draw()
        self.workspace.publish_superpixels(cut.labels)
        if was_building and (cut.count != self.count.value or (self._needs_means() and cut.means is None)):
            self._start()

    def _needs_means(self) -> bool:
        return self.view.currentText() != BOUNDARIES

    def _draw(self) -> None:
        cut = self._cut
        if cut is None:
            return
        if cut.means is None or not self._needs_means():
            self.show_layers(LabelLayer(cut.labels, outline=_BOUNDARY_COLOR))
        else:
            outline = _BOUNDARY_ON_MEANS if self.view.currentText() == BOTH else None
            colors = _displayed(cut.means, self.workspace.contrast.value)
            self.show_layers(LabelLayer(cut.labels, colors, outline))

    def _export_labels(self) -> None:
        write = partial(gpucore.io.write_labels, labels=self._shown_cut().labels, like=self.image)
        self.export_image("Export Superpixels", "_superpixels", Kind.LABELS, write)

    def _export_picture(self) -> None:
        cut, image, contrast = self._shown_cut(), self.image, self.workspace.contrast.value

        def write(path: Path) -> None:
            pixels = _displayed(_means(cut.hierarchy, cut.count, image), contrast)[cut.labels]
            axes = image.axes.removesuffix("C") + "C"
            gpucore.io.write_image(path, gpucore.io.Image(pixels, axes, image.spacing, image.unit))

        self.export_image("Export Mean Colours", "_mean_colours", Kind.OVERLAY, write)

    def _export_table(self) -> None:
        cut, image = self._shown_cut(), self.image
        table = partial(object_table, image, cut.labels, include_zero=True)
        self.export("Export Table", "_superpixels.csv", CSV_FILES, lambda path: table().write(path))

    def _shown_cut(self) -> _Cut:
        assert self._cut is not None, "The exports are disabled until there is one."
        return self._cut


def _means(
    hierarchy: gpucore.SuperpixelHierarchy, count: int, image: gpucore.io.Image
) -> NDArray[np.float64]:
    """In every channel. The hierarchy knows only those that it was cut by."""
    if image.cut_channels is None:
        return np.asarray(hierarchy.statistics(count).means)
    labels = hierarchy.cut(count)
    return np.asarray(gpucore.measure_objects(labels, image.colors, include_zero=True, backend="cpu").means)


def _displayed(means: NDArray[np.float64], contrast: Contrast | None) -> NDArray[np.uint8]:
    """(regions, 3): each mean as the canvas would show a pixel of that value."""
    channels = visible_channels(gpucore.io.Image(means[None], "YXC"))
    colors = to_display(np.rint(channels) if contrast is None else channels, contrast)[0]
    return np.broadcast_to(colors, (len(means), 3)).copy()

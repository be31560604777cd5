"""What the canvas shows: the photo, the mask, the strokes and a panel's layers, each an item of its own."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyqtgraph as pg
from PySide6.QtGui import QColor, QTransform

from gpucore.pixels import Region
from kerf.document import Metadata, build_pyramid, visible_channels
from kerf.gui.canvas.photo import PhotoItem
from kerf.gui.canvas.raster import LabelItem, LabelStyle, argb, argb_table
from kerf.gui.canvas.strokes import StrokeItem
from kerf.gui.canvas.styles import mask_style, preview_style, stroke_style
from kerf.gui.layers import LabelLayer, Layer, PictureLayer, PointsLayer, PolylineLayer, hides_mask
from kerf.gui.preferences import Tool, View
from kerf.gui.workspace import Workspace


class Scene:
    def __init__(self, plane: pg.ViewBox, workspace: Workspace) -> None:
        self._plane, self._workspace = plane, workspace
        self.photo, self.mask, self._strokes = PhotoItem(backdrop=True), LabelItem(), StrokeItem()
        self._preview = LabelItem()
        for height, item in enumerate((self.photo, self.mask, self._strokes, self._preview)):
            self.add(item, height)
        self._layers: Sequence[Layer] = ()
        self._layer_items: list[Any] = []
        self._labels: object = None
        self._styled = Metadata().objects
        self._mask_is_hidden = False
        self._prompts_wanted = True

        workspace.slicer.reset.connect(lambda: self.show_layers((), with_prompts=self._prompts_wanted))
        workspace.slicer.moved.connect(self._show_slice)
        workspace.mask_changed.connect(self._follow_mask)
        workspace.strokes_changed.connect(lambda area: self._redraw(self._strokes, area))
        workspace.metadata_changed.connect(self._follow_objects)
        workspace.objects.selection_changed.connect(self._restyle)
        workspace.clicks.preview_changed.connect(self._show_preview)
        workspace.contrast.watch(self.photo.set_contrast)
        workspace.preferences.appearance_changed.connect(self._restyle)

    @property
    def shows_prompts(self) -> bool:
        """The cut-out and the mask are previews of an export, so they are shown clean."""
        preferences = self._workspace.preferences
        is_preview = preferences.view.value in (View.CUTOUT, View.MASK)
        return self._prompts_wanted and preferences.show_strokes.value and not is_preview

    def show_layers(self, layers: Sequence[Layer], *, with_prompts: bool) -> None:
        for item in self._layer_items:
            self._plane.removeItem(item)
            item.deleteLater()
        self._layers, self._layer_items = layers, [_item_for(layer) for layer in layers]
        self._slice_layers()
        for index, item in enumerate(self._layer_items):
            self.add(item, 1 + (index + 1) / (len(layers) + 1))
        self._mask_is_hidden = any(map(hides_mask, layers))
        self._prompts_wanted = with_prompts and not self._mask_is_hidden
        self._restyle()

    def add(self, item: Any, height: float) -> None:
        """An item in the image's pixels. The photo is at 0, the mask at 1 and the strokes at 2."""
        self._plane.addItem(item, ignoreBounds=True)
        item.setZValue(height)

    def _show_slice(self) -> None:
        document, section = self._workspace.current, self._workspace.slicer.section
        if document.image.is_stack:
            self.photo.show_pyramid(build_pyramid(visible_channels(section.picture_of(document.image))))
        self._strokes.show_labels(section.of(document.strokes))
        self.mask.show_labels(section.of(document.labels))
        self._slice_layers()
        if document.labels is not self._labels:
            self._labels = document.labels
            self._restyle()

    def _show_preview(self) -> None:
        if (preview := self._workspace.clicks.preview) is None:
            self._preview.show_labels(None)
            return
        (x0, y0, x1, y1), (rows, columns) = preview.box, preview.mask.shape
        wide, tall = (x1 - x0) / columns, (y1 - y0) / rows
        # A rim of one cell gives the outline room where the mask touches its box.
        self._preview.show_labels(np.pad(preview.mask, 1).view(np.uint8))
        self._preview.setTransform(QTransform(wide, 0, 0, tall, x0 - wide, y0 - tall))
        self._preview.set_style(preview_style(self._workspace.objects.selected.color))

    def _slice_layers(self) -> None:
        for layer, item in zip(self._layers, self._layer_items, strict=True):
            if isinstance(layer, LabelLayer):
                item.show_labels(self._workspace.slicer.section.of(layer.labels))
            elif isinstance(layer, PictureLayer):
                item.show_pyramid([self._workspace.slicer.section.of(layer.pixels)])

    def _follow_mask(self, area: Region) -> None:
        if self._workspace.current.labels is not self._labels:
            self._show_slice()
        self._redraw(self.mask, area)

    def _follow_objects(self) -> None:
        (self._strokes.hold if self._workspace.stroking else self._strokes.release)()
        if self._workspace.current.metadata.objects is not self._styled:
            self._restyle()

    def _redraw(self, item: LabelItem, area: Region) -> None:
        if (rect := self._workspace.slicer.section.rect_of(area)) is not None:
            item.redraw(rect)

    def _restyle(self) -> None:
        workspace, preferences = self._workspace, self._workspace.preferences
        erasing = preferences.tool.value == Tool.ERASER
        if (document := workspace.document) is not None:
            metadata, view, tint = (
                document.metadata,
                preferences.view.value,
                preferences.tint_percent.value / 100,
            )
            self._styled = metadata.objects
            self.mask.set_style(mask_style(metadata, document.labels, workspace.objects.number, view, tint))
            self._strokes.set_style(stroke_style(metadata), is_all_bold=erasing)
            self._show_preview()
        self.mask.setVisible(not self._mask_is_hidden)
        self._strokes.setVisible(self.shows_prompts or (self._prompts_wanted and erasing))


def _item_for(layer: Layer) -> Any:
    match layer:
        case LabelLayer():
            fills = np.zeros(1, np.uint32) if layer.colors is None else argb_table(layer.colors)
            item = LabelItem()
            item.set_style(LabelStyle(fills, border=argb(layer.outline) if layer.outline else None))
            item.setOpacity(layer.opacity)
        case PictureLayer():
            item = PhotoItem(backdrop=False)
            item.setOpacity(layer.opacity)
        case PolylineLayer():
            points = _centres(layer.points)
            x, y = (np.concatenate([points, points[:1]]) if layer.closed else points).T
            pen, shadow = (
                pg.mkPen(QColor(layer.color), width=layer.width),
                pg.mkPen(0, 0, 0, 140, width=layer.width + 2),
            )
            item = pg.PlotCurveItem(x, y, pen=pen, shadowPen=shadow, antialias=True)
        case PointsLayer():
            item = pg.ScatterPlotItem(
                pos=_centres(layer.points),
                size=layer.size,
                brush=QColor(layer.color),
                pen="k",
                antialias=True,
            )
    return item


def _centres(points: Any) -> Any:
    return np.asarray(points, np.float64).reshape(-1, 2) + 0.5

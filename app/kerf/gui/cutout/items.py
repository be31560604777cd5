"""Draws the cut-out on its backdrop, and the frame to which it will be cropped."""

import numpy as np
from PySide6.QtCore import QRect, QRectF
from PySide6.QtGui import QColor, QPainter, QPainterPath, QRegion

from gpucore.pixels import Region
from kerf.gui.canvas.canvas import Canvas
from kerf.gui.canvas.marks import as_qrect, draw_box
from kerf.gui.canvas.photo import PhotoItem
from kerf.gui.canvas.raster import Placement, RasterItem, checkerboard, draw_argb
from kerf.gui.cutout.preview import Preview
from kerf.gui.exports.single import export_options
from kerf.gui.preferences import View
from kerf.gui.workspace import Workspace

_HEIGHT = 1.001  # just above the mask, and below any panel's layers
_SHADE = QColor(0, 0, 0, 110)


class CutoutItem(RasterItem):
    """Where the soft edge is not ready, and in a volume, the mask's hard one shows on the same backdrop."""

    def __init__(self, canvas: Canvas, workspace: Workspace, preview: Preview) -> None:
        super().__init__()
        self._canvas, self._workspace, self._preview = canvas, workspace, preview
        self._photo = PhotoItem(backdrop=False)  # In no scene: it only scales for this item.
        self._shown: object = None
        canvas.picture.add(self, _HEIGHT)
        canvas.overlays.append(self._draw_crop)
        preview.changed.connect(self._follow)
        workspace.slicer.moved.connect(self._follow)
        preferences = workspace.preferences
        for option in (preferences.cutout_color, preferences.crop, preferences.padding_percent):
            option.watch(lambda _: self._follow())

    def draw(self, painter: QPainter, placement: Placement, target: QRect) -> None:
        if not self._canvas.picture.mask.isVisible():  # A panel's layer has taken its place.
            return
        color, stale = self._workspace.preferences.cutout_color.value, self._preview.stale
        behind = np.uint32(QColor(color).rgb())
        if color and (stale or not self._preview.matted):
            document = self._workspace.current
            labels = placement.sample(self._workspace.slicer.section.of(document.labels), target)
            draw_argb(painter, target, behind * (document.metadata.visible_only(labels) == 0))
        if not self._preview.matted:
            return
        if stale:
            painter.setClipRegion(
                QRegion(target) - QRegion(placement.on_device(as_qrect(stale)).toAlignedRect())
            )
        if color:
            painter.fillRect(target, QColor(color))
        else:
            draw_argb(painter, target, checkerboard(target))
        self._photo.draw(painter, placement, target)

    def _follow(self) -> None:
        workspace, matted = self._workspace, self._preview.matted
        if matted is not self._shown:
            self._shown = matted
            self._photo.show_pyramid(matted.levels if matted else [])
        is_in_view = workspace.document is not None and workspace.preferences.view.value == View.CUTOUT
        if is_in_view or self.isVisible():
            self.setVisible(is_in_view)
            self.cover(workspace.slicer.section.of(workspace.current.labels) if is_in_view else None)
            self._canvas.viewport().update()

    def _crop(self) -> Region | None:
        bounds = self._preview.matted and self._preview.matted.bounds
        if not bounds or not (options := export_options(self._workspace).cutout).is_cropped:
            return None
        padding = options.padding_for(max(bounds.shape))
        return Region.of_box(
            (bounds.x0 - padding, bounds.y0 - padding, bounds.x1 + padding, bounds.y1 + padding)
        )

    def _draw_crop(self, painter: QPainter, exposed: QRectF) -> None:
        if (crop := self._crop()) is None:
            return
        to_screen, outside, inside = self._canvas.to_screen, QPainterPath(), QPainterPath()
        outside.addRect(to_screen.mapRect(self.boundingRect()))
        inside.addRect(frame := to_screen.mapRect(as_qrect(crop)))
        painter.fillPath(outside.subtracted(inside), _SHADE)
        draw_box(painter, frame)

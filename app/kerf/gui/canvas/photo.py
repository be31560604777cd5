"""The image itself, sharp at every zoom."""

import math

import numpy as np
from numpy.typing import NDArray
from PySide6.QtCore import QPoint, QRect, Qt
from PySide6.QtGui import QImage, QPainter

from gpucore.pixels import Region
from kerf.document import Contrast, Pyramid, to_display
from kerf.gui.canvas.marks import as_qrect
from kerf.gui.canvas.raster import Placement, RasterItem, checkerboard, draw_argb

# From this zoom on, pixels are drawn as squares: the user is then working on single pixels.
CRISP_SCALE = 3

_FORMATS = {
    1: QImage.Format.Format_Grayscale8,
    3: QImage.Format.Format_RGB888,
    4: QImage.Format.Format_RGBA8888,
}


def as_qimage(pixels: NDArray[np.uint8]) -> QImage:
    """Grey, RGB or RGBA pixels as an image that owns its memory."""
    packed = np.ascontiguousarray(pixels)
    height, width, channels = np.atleast_3d(packed).shape
    image = QImage(packed.data, width, height, width * channels, _FORMATS[channels])
    return image.convertToFormat(QImage.Format.Format_ARGB32_Premultiplied)


class PhotoItem(RasterItem):
    """Scales the part in view once, so that redrawing it under the brush is a plain copy."""

    def __init__(self, *, backdrop: bool) -> None:
        super().__init__()
        self._backdrop = backdrop
        self._levels: Pyramid = []
        self._contrast: Contrast | None = None
        self._scaled: tuple[Placement, QRect, QImage] | None = None

    def show_pyramid(self, levels: Pyramid) -> None:
        self._levels, self._scaled = levels, None
        self.cover(levels[0] if levels else None)

    def set_contrast(self, contrast: Contrast | None) -> None:
        self._contrast, self._scaled = contrast, None
        self.update()

    def draw(self, painter: QPainter, placement: Placement, target: QRect) -> None:
        if self._scaled is None or self._scaled[0] != placement or not self._scaled[1].contains(target):
            self._scaled = placement, target, self._scale(placement, target)
        _, covered, image = self._scaled
        painter.drawImage(target.topLeft(), image, target.translated(-covered.topLeft()))

    def _scale(self, placement: Placement, target: QRect) -> QImage:
        scales = placement.scale_x, placement.scale_y
        depth = min(max(0, math.floor(-math.log2(max(scales)))), len(self._levels) - 1)
        level, (wide, tall) = self._levels[depth], (scale * 2**depth for scale in scales)
        placed = Placement(placement.x - target.x(), placement.y - target.y(), wide, tall)
        left, top = int(-placed.x / wide), int(-placed.y / tall)
        right, bottom = left + int(target.width() / wide), top + int(target.height() / tall)
        crop = Region.of_box((left - 1, top - 1, right + 3, bottom + 3)).clipped(
            Region.of_shape(level.shape[:2])
        )
        shown = to_display(level[crop.slices[1:]], self._contrast)

        scaled = QImage(target.size(), QImage.Format.Format_ARGB32_Premultiplied)
        scaled.fill(Qt.GlobalColor.transparent)
        with QPainter(scaled) as painter:
            if self._backdrop and shown.shape[2:] == (4,):
                draw_argb(painter, QRect(QPoint(), target.size()), checkerboard(target))
            painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform, min(scales) < CRISP_SCALE)
            painter.drawImage(placed.on_device(as_qrect(crop)), as_qimage(shown))
        return scaled

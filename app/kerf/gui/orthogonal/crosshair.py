"""The two lines that show where the other views cut this one."""

import pyqtgraph as pg
from PySide6.QtCore import QLineF, QPointF, QRectF
from PySide6.QtGui import QColor, QPainter, QPen, QTransform
from PySide6.QtWidgets import QStyleOptionGraphicsItem, QWidget

from kerf.document import Section
from kerf.gui.canvas.marks import as_qrect

GAP = 9  # screen pixels left clear on each side of the centre, so that the lines hide nothing there
ABOVE_ALL = 100

# White, since any hue could be an object's. The dark line beside it shows on bright tissue.
_LINE, _SHADOW = QColor(255, 255, 255, 150), QColor(0, 0, 0, 90)


class Crosshair(pg.GraphicsObject):  # type: ignore[misc]
    """`centre` is in the slice's pixels."""

    def __init__(self, plane: pg.ViewBox) -> None:
        super().__init__()
        self.centre, self._extent = QPointF(), QRectF()
        plane.addItem(self, ignoreBounds=True)
        self.setZValue(ABOVE_ALL)

    def place(self, section: Section, cell: tuple[int, ...]) -> None:
        x, y = section.point_of(cell)
        self.prepareGeometryChange()
        self.centre, self._extent = QPointF(x + 0.5, y + 0.5), as_qrect(section.bounds)
        self.update()

    def boundingRect(self) -> QRectF:
        return self._extent

    def paint(
        self, painter: QPainter, option: QStyleOptionGraphicsItem, widget: QWidget | None = None
    ) -> None:
        to_screen = painter.worldTransform()
        image, centre = to_screen.mapRect(self._extent), to_screen.map(self.centre)
        x, y = int(centre.x()), int(centre.y())
        painter.save()
        painter.setWorldTransform(QTransform())
        painter.setClipRect(image)
        arms = [
            QLineF(x - GAP, y, min(image.left(), x - GAP), y),
            QLineF(x + GAP, y, max(image.right(), x + GAP), y),
            QLineF(x, y - GAP, x, min(image.top(), y - GAP)),
            QLineF(x, y + GAP, x, max(image.bottom(), y + GAP)),
        ]
        for color, shift in ((_SHADOW, 1), (_LINE, 0)):
            painter.setPen(QPen(color, 1))
            painter.drawLines([arm.translated(shift, shift) for arm in arms])
        painter.restore()

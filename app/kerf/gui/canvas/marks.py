"""The boxes, outlines, the brush's ring and the letters at the edges, which keep their size at every zoom."""

from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPen, QPolygonF

from gpucore.pixels import Region
from kerf.document import Section

HANDLE_SIZE = 7
LETTER_SIZE = 20
# All that a mark draws lies within this many screen pixels of its geometry.
MARK_MARGIN = HANDLE_SIZE

_HALO = QColor(0, 0, 0, 130)


def draw_box(painter: QPainter, box: QRectF, color: str = "white", *, handles: bool = False) -> None:
    crisp = QRectF(box.toRect()).translated(0.5, 0.5).adjusted(0, 0, -1, -1)
    painter.setBrush(Qt.BrushStyle.NoBrush)
    for pen in (
        QPen(_HALO, 1),
        QPen(QColor(color), 1, Qt.PenStyle.SolidLine if handles else Qt.PenStyle.DashLine),
    ):
        painter.setPen(pen)
        painter.drawRect(crisp)
    if not handles:
        return
    painter.setPen(QPen(_HALO, 1))
    painter.drawRect(crisp.adjusted(-1, -1, 1, 1))
    painter.setBrush(QColor("white"))
    columns = (crisp.left(), crisp.center().x(), crisp.right())
    rows = (crisp.top(), crisp.center().y(), crisp.bottom())
    for handle in (QPointF(x, y) for x in columns for y in rows):
        if handle != crisp.center():
            painter.drawRoundedRect(around(handle, HANDLE_SIZE), 1.5, 1.5)


def draw_brush(painter: QPainter, centre: QPointF, diameter: float, color: str) -> None:
    painter.setBrush(Qt.BrushStyle.NoBrush)
    for pen in (QPen(_HALO, 3.5), QPen(QColor(color), 1.5)):
        painter.setPen(pen)
        painter.drawEllipse(around(centre, diameter))


def draw_path(painter: QPainter, points: list[QPointF], color: str, *, is_dashed: bool = False) -> None:
    line = QPen(QColor(color), 1.5, Qt.PenStyle.DashLine if is_dashed else Qt.PenStyle.SolidLine)
    for pen in (QPen(_HALO, 3), line):
        painter.setPen(pen)
        painter.drawPolyline(QPolygonF(points))


def draw_corner(painter: QPainter, centre: QPointF, color: str, *, is_lit: bool) -> None:
    painter.setPen(QPen(_HALO, 1))
    painter.setBrush(QColor("white" if is_lit else color))
    painter.drawEllipse(around(centre, HANDLE_SIZE * (1.6 if is_lit else 1)))


def draw_ends(painter: QPainter, view: QRectF, section: Section) -> None:
    """Which side of the patient lies at each edge of the view."""
    down, right = section.in_plane
    inside = view.adjusted(LETTER_SIZE, LETTER_SIZE, -LETTER_SIZE, -LETTER_SIZE)
    x, y = inside.center().x(), inside.center().y()
    places = (x, inside.top()), (x, inside.bottom()), (inside.left(), y), (inside.right(), y)
    for letter, place in zip(down.ends + right.ends, places, strict=False):
        badge = around(QPointF(*place), LETTER_SIZE)
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(_HALO)
        painter.drawEllipse(badge)
        painter.setPen(QColor("white"))
        painter.drawText(badge, Qt.AlignmentFlag.AlignCenter, letter)


def around(centre: QPointF, size: float) -> QRectF:
    return QRectF(centre.x() - size / 2, centre.y() - size / 2, size, size)


def as_qrect(area: Region) -> QRectF:
    return QRectF(area.x0, area.y0, area.x1 - area.x0, area.y1 - area.y0)

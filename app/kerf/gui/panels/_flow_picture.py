"""A small network, drawn from its source down to its sink, with each edge's flow and the minimum cut."""

import math
from collections.abc import Sequence
from functools import partial
from itertools import permutations
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from PySide6.QtCore import QLineF, QPointF, QRectF, QSizeF, Qt
from PySide6.QtGui import QColor, QPainter, QPainterPath, QPaintEvent, QPen, QPolygonF
from PySide6.QtWidgets import QWidget

from kerf.gui.style.theme import BACKGROUND_COLOR, OBJECT_COLOR, current_theme
from kerf.solver_reports.flows import SolvedNetwork

# What a panel's width can show legibly.
MOST_VERTICES, MOST_EDGES, MOST_IN_A_ROW = 24, 40, 6
ROW_HEIGHT, MARGIN, VERTEX_HEIGHT, LONGEST_NAME = 84, 20, 22, 120
ARROW, THICKEST = 8, 4

_BENDS = 0, 36, -36, 64, -64, 100, -100, 140, -140  # how far an edge may bow, tried in turn
_LABEL_PLACES = 0.5, 0.38, 0.62, 0.28, 0.72  # along an edge, tried in turn
_SAMPLES = np.linspace(0, 1, 61).tolist()


class Edge(NamedTuple):
    """An undirected edge points the way that its flow goes, and has no arrow if there is none."""

    tail: int
    head: int
    flow: float
    text: str
    is_cut: bool
    has_arrow: bool


class FlowPicture(QWidget):
    """`rows` has the vertices from the top down. It is empty if the network is too large to draw."""

    def __init__(self) -> None:
        super().__init__()
        self.rows: list[list[int]] = []
        self.edges: list[Edge] = []
        self._names: list[str] = []
        self._source_side: list[bool] = []
        self.setAccessibleName("The network, with its flow and its minimum cut")

    def show_network(self, network: SolvedNetwork) -> None:
        graph, self.rows, self.edges = network.graph, [], []
        if graph.vertex_count <= MOST_VERTICES and len(graph.tails) <= MOST_EDGES:
            self.edges = _edges_of(network)
            self._names, self._source_side = [*map(str, graph.ids)], network.result.source_side.tolist()
            self.rows = arrange(graph.vertex_count, self.edges, network.source, network.sink)
        self.setFixedHeight(2 * MARGIN + ROW_HEIGHT * max(len(self.rows) - 1, 0))
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        theme = current_theme()
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(QColor(theme.border))
            painter.setBrush(QColor(theme.field))
            painter.drawRoundedRect(QRectF(self.rect()).adjusted(0.5, 0.5, -0.5, -0.5), 6, 6)
            vertices = self._place_vertices()
            paths = _route(self.edges, vertices, QRectF(self.rect()))
            most = max((edge.flow for edge in self.edges), default=0) or 1
            for edge, path in zip(self.edges, paths, strict=True):
                color = BACKGROUND_COLOR if edge.is_cut else OBJECT_COLOR if edge.flow else theme.disabled
                _draw_edge(
                    painter, path, QColor(color), 1 + (THICKEST - 1) * edge.flow / most, edge.has_arrow
                )
            self._draw_vertices(painter, vertices)
            self._draw_flows(painter, paths, [*vertices.values()])

    def _place_vertices(self) -> dict[int, QRectF]:
        places = {}
        for depth, row in enumerate(self.rows):
            pitch = self.width() / len(row)
            for position, vertex in enumerate(row):
                text = self.fontMetrics().horizontalAdvance(self._names[vertex])
                width = max(min(text + 14, LONGEST_NAME, pitch - 8), VERTEX_HEIGHT)
                centre = QPointF((position + 0.5) * pitch, MARGIN + depth * ROW_HEIGHT)
                places[vertex] = _around(centre, QSizeF(width, VERTEX_HEIGHT))
        return places

    def _draw_vertices(self, painter: QPainter, vertices: dict[int, QRectF]) -> None:
        theme = current_theme()
        for vertex, place in vertices.items():
            on_source_side = self._source_side[vertex]
            painter.setPen(QColor(theme.accent if on_source_side else theme.muted))
            painter.setBrush(QColor(theme.accent if on_source_side else theme.button))
            painter.drawRoundedRect(place, VERTEX_HEIGHT / 2, VERTEX_HEIGHT / 2)
            painter.setPen(QColor("white" if on_source_side else theme.text))
            name = self.fontMetrics().elidedText(
                self._names[vertex], Qt.TextElideMode.ElideMiddle, int(place.width()) - 2
            )
            painter.drawText(place, Qt.AlignmentFlag.AlignCenter, name)

    def _draw_flows(self, painter: QPainter, paths: list[list[QPointF]], taken: list[QRectF]) -> None:
        theme, font = current_theme(), self.font()
        font.setPixelSize(round(0.85 * self.fontInfo().pixelSize()))
        painter.setFont(font)
        for edge, path in zip(self.edges, paths, strict=True):
            size = QSizeF(painter.fontMetrics().size(0, edge.text)) + QSizeF(4, -2)
            places = (_around(path[round(share * (len(path) - 1))], size) for share in _LABEL_PLACES)
            place = min(places, key=lambda place: sum(map(place.intersects, taken)))
            taken.append(place)
            painter.fillRect(place, QColor(theme.field))
            painter.setPen(QColor(theme.text if edge.flow else theme.muted))
            painter.drawText(place, Qt.AlignmentFlag.AlignCenter, edge.text)


def arrange(count: int, edges: Sequence[Edge], source: int, sink: int) -> list[list[int]]:
    """Rows by the distance from the source, with the sink alone in the last.

    Each row takes the order that makes its edges shortest, within itself and to the row above.

    >>> edges = [Edge(*ends, 0, "", False, True) for ends in ((0, 1), (0, 2), (1, 4), (2, 3), (3, 5))]
    >>> arrange(6, edges, 0, 5)
    [[0], [1, 2], [4, 3], [5]]
    """
    joined = np.zeros((count, count), bool)
    for edge in edges:
        joined[edge.tail, edge.head] = joined[edge.head, edge.tail] = True
    levels, rest = [[source]], sorted({*range(count)} - {source, sink})
    while rest:
        reached = [vertex for vertex in rest if joined[levels[-1], vertex].any()]
        levels.append(reached or rest)  # Those that the source has no way to come last.
        rest = [vertex for vertex in rest if vertex not in levels[-1]]
    rows = [[source]]
    for level in (*levels[1:], [sink]):
        for part in np.array_split(level, math.ceil(len(level) / MOST_IN_A_ROW)):
            rows.append([*min(permutations(part.tolist()), key=partial(_spread, joined, rows[-1]))])
    return rows


def _spread(joined: NDArray[np.bool_], above: Sequence[int], row: Sequence[int]) -> float:
    """The sum of the edges' squared lengths across the picture."""
    vertices = [*above, *row]
    x = np.concatenate([(np.arange(len(each)) + 0.5) / len(each) for each in (above, row)])
    return round(float((joined[np.ix_(vertices, vertices)] * np.subtract.outer(x, x) ** 2).sum()), 9)


def _edges_of(network: SolvedNetwork) -> list[Edge]:
    """Loops carry nothing, and are left out."""
    graph, side, edges = network.graph, network.result.source_side, []
    table, either_way = network.flow_table().columns, np.broadcast_to(graph.reversible(), len(graph.tails))
    for tail, head, flow, capacity, is_reversible in zip(
        graph.tails.tolist(), graph.heads.tolist(), table["flow"], table["capacity"], either_way, strict=True
    ):
        is_cut = side[tail] != side[head] and (side[tail] or is_reversible)
        ends = (head, tail) if flow < 0 else (tail, head)
        text = (
            f"{abs(flow):.4g}/{capacity:.4g}"
            if capacity % 1 or flow % 1
            else f"{abs(flow):.0f}/{capacity:.0f}"
        )
        if tail != head:
            edges.append(Edge(*ends, float(abs(flow)), text, bool(is_cut), bool(flow) or not is_reversible))
    return edges


def _route(edges: Sequence[Edge], vertices: dict[int, QRectF], bounds: QRectF) -> list[list[QPointF]]:
    """Points along each edge, between the rims of its ends. It bows to pass vertices and its own twins."""
    paths = []
    middles: list[tuple[set[int], QPointF]] = []
    for edge in edges:
        ends = [vertices[end].adjusted(-2, -2, 2, 2) for end in (edge.tail, edge.head)]
        others = [
            place.adjusted(-6, -6, 6, 6) for vertex, place in vertices.items() if vertex not in edge[:2]
        ]
        line, candidates = QLineF(ends[0].center(), ends[1].center()), []
        for bend in _BENDS:
            curve = QPainterPath(line.p1())
            curve.quadTo(line.center() + QPointF(-line.dy(), line.dx()) * (bend / line.length()), line.p2())
            points, middle = [*map(curve.pointAtPercent, _SAMPLES)], curve.pointAtPercent(0.5)
            faults = sum(any(map(place.contains, points)) for place in others) + (not bounds.contains(middle))
            faults += any(pair == {*edge[:2]} and QLineF(middle, at).length() < 12 for pair, at in middles)
            candidates.append((faults, points, middle))
            if not faults:
                break
        _, points, middle = min(candidates, key=lambda candidate: candidate[0])
        middles.append(({*edge[:2]}, middle))
        between = [point for point in points if not any(end.contains(point) for end in ends)]
        paths.append(between if len(between) > 1 else points)
    return paths


def _draw_edge(painter: QPainter, path: list[QPointF], color: QColor, width: float, has_arrow: bool) -> None:
    tip, length = path[-1], ARROW + width
    shaft = [point for point in path if not has_arrow or QLineF(point, tip).length() >= 0.7 * length] or path[
        :1
    ]
    painter.setPen(QPen(color, width, c=Qt.PenCapStyle.FlatCap))
    painter.drawPolyline(shaft)
    if has_arrow:
        back = (shaft[-1] - tip) * (length / QLineF(shaft[-1], tip).length())
        across = QPointF(-back.y(), back.x()) * 0.45
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(color)
        painter.drawPolygon(QPolygonF([tip, tip + back + across, tip + back - across]))


def _around(centre: QPointF, size: QSizeF) -> QRectF:
    return QRectF(centre - QPointF(size.width(), size.height()) / 2, size)

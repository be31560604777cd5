"""The brush that marks where hair is: there the colours decide the opacity, however far from the mask."""

import math
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray
from PySide6.QtCore import QPointF

from gpucore.pixels import Region
from kerf.gui.canvas.canvas import Canvas
from kerf.gui.canvas.gestures import Gesture
from kerf.gui.canvas.raster import LabelItem, LabelStyle, argb
from kerf.gui.canvas.tools import CanvasTool
from kerf.gui.cutout.preview import Preview
from kerf.gui.preferences import Tool
from kerf.gui.workspace import Workspace
from kerf.pipeline import HairStroke

_COLOR = "#e85cf0"
_HEIGHT = 2.5  # above the strokes
_LEAST_STEP = 0.1  # of the diameter, between two points that are stored
_WET = LabelStyle(np.array([0, argb(_COLOR, 0.35)], np.uint32))
_DRY = LabelStyle(np.zeros(2, np.uint32), border=argb(_COLOR, 0.8))  # A fill would hide the result.


class HairTool(CanvasTool):
    """The right button erases."""

    def __init__(self, canvas: Canvas, workspace: Workspace, preview: Preview) -> None:
        self.canvas, self.workspace, self._preview = canvas, workspace, preview
        self.item = LabelItem()
        self.painted: NDArray[np.bool_] | None = None  # during a drag, and until the preview has caught up
        self.is_dragging = False
        canvas.picture.add(self.item, _HEIGHT)
        preview.changed.connect(self.show)
        workspace.preferences.tool.watch(lambda _: self.show())

    @property
    def brush_color(self) -> str:
        return _COLOR

    def begin(self, position: QPointF, is_primary: bool) -> Gesture:
        if self.painted is None:
            known = self._known_hair()
            self.painted = (
                np.zeros(self.workspace.current.labels.shape, bool) if known is None else known.copy()
            )
        self.is_dragging = True
        self.show()
        return _HairDrag(self, self.painted, position, erases=not is_primary)

    def cancel(self) -> None:
        self.painted, self.is_dragging = None, False

    def show(self) -> None:
        if not (self.is_dragging or self._preview.busy):
            self.painted = None
        hair = self._known_hair() if self.painted is None else self.painted
        is_chosen = self.workspace.preferences.tool.value == Tool.HAIR
        self.item.set_style(_DRY if self.painted is None else _WET)
        self.item.show_labels(hair.view(np.uint8) if is_chosen and hair is not None else None)

    def _known_hair(self) -> NDArray[np.bool_] | None:
        return self._preview.matted.hair if self._preview.matted else None


class _HairDrag(Gesture):
    def __init__(
        self, tool: HairTool, painted: NDArray[np.bool_], position: QPointF, *, erases: bool
    ) -> None:
        super().__init__(tool.canvas, position)
        self._tool, self._painted, self._erases = tool, painted, erases
        size = tool.workspace.preferences.brush_size.value
        self._diameter = max(round(size * self.view.devicePixelRatioF() / self.view.zoom, 1), 1.5)
        self._points: list[tuple[float, float]] = []
        self.move(position)

    def move(self, position: QPointF) -> None:
        at = self.view.to_image(position)
        point = round(at.x(), 1), round(at.y(), 1)
        if self._points and math.dist(point, self._points[-1]) < _LEAST_STEP * self._diameter:
            return
        self._points.append(point)
        ends = self._points[-2:]
        HairStroke(tuple(ends), self._diameter, self._erases).paint(self._painted)
        corners = np.min(ends, axis=0) - self._diameter, np.max(ends, axis=0) + self._diameter
        self._tool.item.redraw(Region.of_box(np.ravel(corners).astype(int).tolist()))

    def finish(self) -> None:
        workspace, self._tool.is_dragging = self._tool.workspace, False
        edge, stroke = (
            workspace.current.metadata.edge,
            HairStroke(tuple(self._points), self._diameter, self._erases),
        )
        if edge.hair or not self._erases:
            edge = replace(edge, hair=(*edge.hair, stroke))
            workspace.describe(lambda document: document.set_edge(edge, "Hair Brush"))
        self._tool.show()

    def abandon(self) -> None:
        self._tool.cancel()
        self._tool.show()

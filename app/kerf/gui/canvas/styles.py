"""How the mask and the strokes are coloured: each object in its own colour."""

import numpy as np
from numpy.typing import NDArray

from kerf.document import Labels, Metadata
from kerf.gui.canvas.raster import LabelStyle, argb, argb_table
from kerf.gui.preferences import View
from kerf.gui.style.theme import BACKGROUND_COLOR

STROKE_OPACITY = 0.9
PREVIEW_OPACITY = 0.3

_DARK_LINE = "#a0000000"


def mask_style(metadata: Metadata, labels: Labels, selected: int, view: View, tint: float) -> LabelStyle:
    """In the overlay, the selected object has a white line inside its outline."""
    size = max(256**labels.itemsize, metadata.objects[-1].number + 1)
    solid, clear, hidden = _colors(metadata, size, 1), np.zeros(size, np.uint32), _hidden(metadata, size)
    match view:
        case View.OVERLAY:
            inner = solid.copy()
            inner[selected] = argb("white")
            return LabelStyle(_colors(metadata, size, tint), outlines=(inner, solid), hidden=hidden)
        case View.OUTLINE:
            return LabelStyle(clear, outlines=(solid, clear + argb(_DARK_LINE)), hidden=hidden)
        case View.CUTOUT:
            return LabelStyle(clear, checkered=True, hidden=hidden)
        case View.MASK:
            fills = solid if len(metadata.objects) > 1 else clear + argb("white")
            fills[0] = argb("black")
            return LabelStyle(fills, hidden=hidden)


def preview_style(color: str) -> LabelStyle:
    """Unlike the selected object's mask, it has no white line."""
    line = np.array([0, argb(color)], np.uint32)
    return LabelStyle(np.array([0, argb(color, PREVIEW_OPACITY)], np.uint32), outlines=(line, line))


def stroke_style(metadata: Metadata) -> LabelStyle:
    size = metadata.objects[-1].number + 2
    fills = _colors(metadata, size, STROKE_OPACITY)
    fills[-1] = argb(BACKGROUND_COLOR, STROKE_OPACITY)
    return LabelStyle(fills, border=argb("#ffffff", 0.85), hidden=_hidden(metadata, size))


def _colors(metadata: Metadata, size: int, opacity: float) -> NDArray[np.uint32]:
    colors, table = metadata.colors, np.zeros(size, np.uint32)
    table[1 : len(colors) + 1] = argb_table(np.insert(colors, 3, round(255 * opacity), axis=1))
    return table


def _hidden(metadata: Metadata, size: int) -> NDArray[np.bool_] | None:
    return np.isin(np.arange(size), metadata.hidden) if metadata.hidden else None

"""The strokes, which fade soon after they are drawn, so as not to hide the edge."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PySide6.QtCore import QRect, QTimer

from gpucore.pixels import Region
from kerf.gui.canvas.raster import LabelItem, LabelStyle, Placement

HOLD_MS, FADE_STEP_MS = 600, 50
FADE = (0.85, 0.65, 0.45, 0.3)  # shares of a new stroke's opacity. The last stays.


class StrokeItem(LabelItem):
    """Only what differs from the faded strokes is bold, so a new stroke repaints nothing but itself."""

    def __init__(self) -> None:
        super().__init__()
        self._faded: NDArray[Any] = self._labels
        self._new: Region | None = None  # bounds the difference
        self._step = -1  # of FADE, for the new strokes
        self._table = np.zeros(2, np.uint32)  # for each value, its faded colour and its new one
        self._is_all_bold = False
        self._timer = QTimer(self, singleShot=True)
        self._timer.timeout.connect(self._fade)

    def show_labels(self, labels: NDArray[Any] | None) -> None:
        super().show_labels(labels)
        self._faded, self._new = self._labels.copy(), None
        self._timer.stop()
        self._set_step(-1)

    def set_style(self, style: LabelStyle, *, is_all_bold: bool = False) -> None:
        fills = style.fills if style.hidden is None else style.fills * ~style.hidden
        super().set_style(replace(style, fills=fills))
        self._is_all_bold = is_all_bold
        self._set_step(self._step)

    def redraw(self, area: Region) -> None:
        self._new = area.joined(self._new)
        super().redraw(area)

    def hold(self) -> None:
        """A stroke has begun, and stays bold until `release`."""
        self._timer.stop()
        if self._new and self._step >= 0:
            self._set_step(-1)
            super().redraw(self._new)

    def release(self) -> None:
        if self._new and self._step < 0:
            self._timer.start(HOLD_MS)

    def colors_in(self, placement: Placement, target: QRect) -> NDArray[np.uint32] | int:
        if self._is_all_bold:
            return super().colors_in(placement, target)
        strokes, faded = placement.sample_all([self._labels, self._faded], target)
        if not strokes.any():
            return 0
        return np.asarray(self._table.take(2 * strokes.astype(np.int32) + (strokes != faded), mode="wrap"))

    def _fade(self) -> None:
        assert self._new is not None
        super().redraw(self._new)
        if self._step + 2 < len(FADE):
            self._set_step(self._step + 1)
            self._timer.start(FADE_STEP_MS)
        else:
            self._new.of(self._faded)[...] = self._new.of(self._labels)
            self._new = None
            self._set_step(-1)

    def _set_step(self, step: int) -> None:
        self._step, channels = step, self._style.fills.view(np.uint8)
        shares = FADE[-1], FADE[step] if step >= 0 else 1
        tables = [(channels * share).astype(np.uint8).view(np.uint32) for share in shares]
        self._table = np.stack(tables, axis=1).ravel()

"""The contrast window: a histogram on which the values shown as black and as white are chosen."""

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import Qt
from PySide6.QtGui import QColor
from PySide6.QtWidgets import QDockWidget, QVBoxLayout, QWidget

from kerf.document import CT_WINDOWS, Contrast, Preview, auto_contrast, full_contrast
from kerf.gui.preferences import Option
from kerf.gui.widgets import OBJECT_COLOR, Plot, button, choice, label, row

BINS = 128
HEIGHT = 84


class ContrastDock(QDockWidget):
    """Shows itself for images of more than 8 bits."""

    def __init__(self, contrast: Option[Contrast | None]) -> None:
        super().__init__("Co&ntrast")
        self.setObjectName("contrast")
        self.setTitleBarWidget(QWidget())
        self._contrast = contrast
        self._values = np.array([0.0, 255.0])
        self._is_deep = False

        self.plot = Plot(height=HEIGHT)
        self.plot.hideAxis("left")
        self._histogram = self.plot.plot(stepMode="center", fillLevel=0, brush="#8a93a0", pen=None)
        wash = QColor(OBJECT_COLOR)
        wash.setAlpha(40)
        edge = pg.mkPen(OBJECT_COLOR, width=2)
        self.region = pg.LinearRegionItem(
            brush=wash, hoverBrush=wash, pen=edge, hoverPen=pg.mkPen(OBJECT_COLOR, width=4)
        )
        self.plot.addItem(self.region, ignoreBounds=True)
        self.low, self.high = pg.SpinBox(compactHeight=False), pg.SpinBox(compactHeight=False)
        self.auto = button("Auto", lambda: contrast.set(auto_contrast(self._values)))
        self.full = button("Full", lambda: contrast.set(full_contrast(self._values)))
        self.low.setToolTip("The value shown as black.")
        self.high.setToolTip("The value shown as white.")
        self.auto.setToolTip("Leave out the darkest and the brightest thousandth.")
        self.full.setToolTip("From the least value to the greatest.")

        self.presets = choice(
            {
                f"{name} (W {high - low:g}, L {(low + high) / 2:g})": name
                for name, (low, high) in CT_WINDOWS.items()
            }
        )
        self.presets.setPlaceholderText("CT window")
        self.presets.setAccessibleName("CT window")
        self.presets.setToolTip("A width and a level in Hounsfield units (Alt+1 to Alt+6).")
        self.presets.setFocusPolicy(
            Qt.FocusPolicy.TabFocus
        )  # After a click, single keys are still shortcuts.
        self.presets.activated.connect(lambda: contrast.set(CT_WINDOWS[self.presets.currentData()]))

        page = QWidget()
        layout = QVBoxLayout(page)
        layout.setContentsMargins(14, 0, 14, 12)
        layout.addWidget(label("Contrast (display only)", "section"))
        layout.addWidget(self.plot)
        layout.addWidget(row(self.low, self.high, self.auto, self.full))
        layout.addWidget(self.presets)
        self.setWidget(page)
        self._offer_presets(False)

        self._following = False
        self.region.sigRegionChanged.connect(lambda: self._choose(*self.region.getRegion()))
        for box in (self.low, self.high):
            box.proxy.timer.setParent(box)  # Else it outlives the window.
            box.valueChanged.connect(lambda: self._choose(self.low.value(), self.high.value()))
        contrast.watch(self._show_contrast)

    def show_image(self, picture: Preview) -> None:
        self._values = picture.values
        full = full_contrast(picture.values)
        counts, edges = np.histogram(picture.values, np.linspace(*full, BINS + 1))
        self._histogram.setData(edges, np.sqrt(counts))  # Else the background's peak flattens the rest.
        self.plot.setXRange(*full, padding=0.04)
        for box in (self.low, self.high):
            box.setSingleStep((full.high - full.low) / 100)
        self._offer_presets(picture.may_be_ct)
        if not (
            picture.may_be_ct and self._contrast.value in CT_WINDOWS.values()
        ):  # It stays from scan to scan.
            self._contrast.set(picture.contrast)
        self._show_contrast(self._contrast.value)
        if self._is_deep != (picture.contrast is not None):
            self._is_deep = not self._is_deep
            self.setVisible(self._is_deep)

    def _offer_presets(self, offered: bool) -> None:
        self.presets.setVisible(offered)
        if (page := self.widget()) is not None:
            page.setFixedHeight(page.sizeHint().height())

    def _choose(self, low: float, high: float) -> None:
        if not self._following and low != high:
            self._contrast.set(Contrast(float(low), float(high)))

    def _show_contrast(self, contrast: Contrast | None) -> None:
        low, high = contrast or (0, 255)
        names = (name for name, window in CT_WINDOWS.items() if window == contrast)
        self.presets.setCurrentIndex(self.presets.findData(next(names, "")))
        self._following = True
        if not self.region.moving and not any(line.moving for line in self.region.lines):
            self.region.setRegion((low, high))
        self.low.setValue(low)
        self.high.setValue(high)
        self._following = False

"""The dock of tool panels."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QDockWidget, QTabWidget, QWidget

from kerf.gui.canvas.canvas import Canvas
from kerf.gui.panel import Panel
from kerf.gui.panels import find_panels
from kerf.gui.workspace import Workspace


class PanelDock(QDockWidget):
    """The panel in front decides what lies over the image, and whether the brushes work."""

    def __init__(self, workspace: Workspace, canvas: Canvas) -> None:
        super().__init__("Tool &Panels")
        self.setObjectName("panels")
        self.setTitleBarWidget(QWidget())  # The tabs are title enough.
        self._workspace, self._canvas = workspace, canvas
        self.panels: list[Panel] = []
        self.tabs = QTabWidget()
        self.tabs.setUsesScrollButtons(False)  # So the dock is never narrower than its tabs.
        self.tabs.tabBar().setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.setWidget(self.tabs)
        for panel_type in find_panels():
            self.add_panel(panel_type)
        self.tabs.currentChanged.connect(self._show_layers)
        canvas.clicked.connect(
            lambda x, y: self.current.canvas_clicked(workspace.slicer.section.cell_at(x, y))
        )
        self._show_layers()

    @property
    def current(self) -> Panel:
        return self.panels[self.tabs.currentIndex()]

    def add_panel(self, panel_type: type[Panel]) -> Panel:
        panel = panel_type(self._workspace)
        panel.layers_changed.connect(lambda: self._show_layers() if panel is self.current else None)
        self.panels.append(panel)
        self.tabs.addTab(panel, panel.title)
        return panel

    def show_editing_panel(self) -> None:
        if not self.current.edits_prompts:
            self.tabs.setCurrentWidget(next(panel for panel in self.panels if panel.edits_prompts))

    def _show_layers(self) -> None:
        self._canvas.show_layers(self.current.layers, editable=self.current.edits_prompts)

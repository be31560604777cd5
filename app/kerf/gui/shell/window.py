"""The main window, which puts the parts together."""

import os
from collections.abc import Callable
from pathlib import Path

from PySide6.QtCore import QByteArray, QPointF, QSettings, QSize, Qt, QTimer
from PySide6.QtGui import QCloseEvent, QDragEnterEvent, QDropEvent, QIcon
from PySide6.QtWidgets import QApplication, QMainWindow, QStackedWidget, QVBoxLayout, QWidget

import gpucore
from kerf.document import Preview
from kerf.document.dataset import DataSet, Saved
from kerf.gui.actions.commands import Commands
from kerf.gui.actions.files import FileCommands, can_open
from kerf.gui.actions.parts import Parts, install_features
from kerf.gui.canvas.canvas import Canvas
from kerf.gui.canvas.tool_chooser import ToolChooser
from kerf.gui.data_set.class_list import ClassList
from kerf.gui.data_set.names import Names
from kerf.gui.data_set.saving import DataSetNotices, ask_to_save_back
from kerf.gui.data_set.strip import Strip
from kerf.gui.panels.segment import SegmentPanel
from kerf.gui.preferences import Preferences
from kerf.gui.questions import confirm
from kerf.gui.shell.banner import Banner
from kerf.gui.shell.contrast import ContrastDock
from kerf.gui.shell.dock import PanelDock
from kerf.gui.shell.menus import Menus
from kerf.gui.shell.notices import Notices
from kerf.gui.shell.slice_bar import SliceBar
from kerf.gui.shell.status import BusyLine, StatusBar
from kerf.gui.shell.toolbars import add_toolbars
from kerf.gui.shell.welcome import Welcome
from kerf.gui.style.icons import draw_icon, recolor_icons
from kerf.gui.style.theme import apply_theme
from kerf.gui.workspace import Workspace

FIRST_SIZE = QSize(1360, 860)
CLOSE_RETRY_MS = 20
AUTOSAVE_MS = 1000


class MainWindow(QMainWindow):
    """`settings_file` keeps preferences and layout; `data_folder` keeps autosaves and pasted images.

    `model` is as for `--model`, and is not stored. Without it, KERF_MODEL or else the preference decides.
    """

    def __init__(
        self, backend: gpucore.BackendName, settings_file: Path, data_folder: Path, model: str | None = None
    ) -> None:
        super().__init__()
        self._settings = QSettings(str(settings_file), QSettings.Format.IniFormat)
        self.preferences = Preferences(self._settings)
        apply_theme(self.preferences.theme.value)
        model = model or os.environ.get("KERF_MODEL") or self.preferences.model.value
        self.workspace = Workspace(self, self.preferences, backend, data_folder, model)
        self.files = FileCommands(self, self.workspace, data_folder / "pasted")

        self.canvas = Canvas(self.workspace)
        self.welcome = Welcome(self.files, self.workspace)
        self._pages = QStackedWidget()
        self._pages.addWidget(self.welcome)
        self._image_page: QWidget = self.canvas
        self._pages.addWidget(self.canvas)
        self.banner = Banner(self._pages)
        self._notices = Notices(self.workspace, self.files, self.banner)
        self.dock = PanelDock(self.workspace, self.canvas)
        self.contrast = ContrastDock(self.workspace.contrast)
        self.status = StatusBar(self.workspace, self.canvas)
        self.commands = Commands(self, self.workspace)
        menus = Menus(self, self.commands, self.files, self.canvas, self.dock, self.contrast)
        self.slice_bar = SliceBar(self.workspace, self.commands)
        self.strip = Strip(self.workspace, self.commands)
        self.class_list = ClassList(self.workspace)
        self.names = Names(self.workspace, self.canvas)
        self._data_set_notices = DataSetNotices(self.workspace, self.banner)
        self.offers_to_save = True  # a data set, on closing
        self._is_quitting = False
        self.busy_line = BusyLine(self._pages, self.workspace)
        self._tool_chooser = ToolChooser(self.workspace)
        self._close_again = QTimer(self, singleShot=True, interval=CLOSE_RETRY_MS)
        self._autosave_timer = QTimer(self, interval=AUTOSAVE_MS)
        segment = next(panel for panel in self.dock.panels if isinstance(panel, SegmentPanel))
        segment.add_class_list(self.class_list)
        controls = segment.add_controls
        install_features(
            Parts(
                self,
                self.workspace,
                self.commands,
                self.canvas,
                menus.by_name,
                controls,
                self._wrap_canvas,
                data_folder,
            )
        )
        menus.finish()
        self._lay_out()
        self._connect()

    @property
    def busy(self) -> bool:
        """Whether anything is being solved, run, read or written. Getting the model ready does not count."""
        runs = (panel.job_bar.busy for panel in self.dock.panels)
        workspace = self.workspace
        is_writing = workspace.disk.busy or workspace.labelling.busy
        return workspace.solving or is_writing or workspace.clicks.busy or any(runs)

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        event.setAccepted(can_open(event.mimeData()))

    def dropEvent(self, event: QDropEvent) -> None:
        self.files.open_content(event.mimeData())
        # Never the proposed action: after a move, a file manager deletes its file.
        event.setDropAction(Qt.DropAction.CopyAction)
        event.accept()

    def closeEvent(self, event: QCloseEvent) -> None:
        """Only a data set's files, or a failed autosave, bring a question. The window waits for the disk."""
        labelling = self.workspace.labelling
        self.workspace.end_stroke()
        if not self.workspace.has_waiting_calls:
            self.workspace.saver.autosave()
        if self.workspace.has_waiting_calls or self.workspace.disk.busy or labelling.busy:
            self._close_again.start()
            event.ignore()
        elif self.offers_to_save and labelling.has_unsaved and (saves := self._ask_to_save()) is not False:
            if saves:
                self._is_quitting = True
                labelling.save()
            event.ignore()
        elif self._may_quit():
            self._shut_down()
        else:
            event.ignore()

    def _wrap_canvas(self, wrap: Callable[[QWidget], QWidget]) -> None:
        inner = self._image_page
        self._pages.removeWidget(inner)
        self._image_page = wrap(inner)
        self._pages.addWidget(self._image_page)
        inner.show()

    def _lay_out(self) -> None:
        self.setWindowTitle("Kerf")
        self.setWindowIcon(QIcon(draw_icon("kerf", 256)))
        self.setAcceptDrops(True)
        self.setContextMenuPolicy(Qt.ContextMenuPolicy.NoContextMenu)
        middle = QWidget()
        column = QVBoxLayout(middle)
        column.setSpacing(0)
        column.setContentsMargins(0, 0, 0, 0)
        column.addWidget(self._pages, 1)
        column.addWidget(self.slice_bar)
        column.addWidget(self.strip)
        self.setCentralWidget(middle)
        self.setStatusBar(self.status)
        add_toolbars(self, self.commands, self.workspace.opener)
        for dock in (self.dock, self.contrast):
            self.addDockWidget(Qt.DockWidgetArea.RightDockWidgetArea, dock)
        self.resize(FIRST_SIZE.boundedTo(self.screen().availableSize()))
        self.resizeDocks([self.dock], [self.dock.minimumSizeHint().width()], Qt.Orientation.Horizontal)
        for key, restore in (("geometry", self.restoreGeometry), ("layout", self.restoreState)):
            if isinstance(stored := self._settings.value(key), QByteArray):
                restore(stored)
        self.contrast.hide()

    def _connect(self) -> None:
        workspace = self.workspace
        workspace.opener.opening.connect(self._show_picture)
        workspace.metadata_changed.connect(self._show_title)
        workspace.labelling.changed.connect(self._show_title)
        workspace.labelling.saved.connect(self._quit_if_saved)
        workspace.error_raised.connect(lambda _: setattr(self, "_is_quitting", False))
        workspace.slicer.focus_requested.connect(lambda x, y: self.canvas.reveal(QPointF(x, y)))
        self._close_again.timeout.connect(self.close)
        self._autosave_timer.timeout.connect(
            lambda: None if workspace.stroking else workspace.saver.autosave()
        )
        self._autosave_timer.start()
        self.preferences.theme.watch(lambda _: self._restyle())
        QApplication.styleHints().colorSchemeChanged.connect(self._restyle)

    def _restyle(self) -> None:
        if apply_theme(self.preferences.theme.value):
            recolor_icons(self)
            self.canvas.restyle()

    def _show_picture(self, picture: Preview) -> None:
        self.canvas.picture.photo.show_pyramid(picture.pyramid)
        self.contrast.show_image(picture)
        self._pages.setCurrentWidget(self._image_page)
        self._pages.removeWidget(self.welcome)  # Its size would keep the window from shrinking.
        self.canvas.setFocus()

    def _show_title(self) -> None:
        document, labelling = self.workspace.document, self.workspace.labelling
        if document is None:
            return
        name = document.origin.path.name
        time = f", t {document.source.options.time}" if document.source.volume_count > 1 else ""
        whole = (
            f" \N{EN DASH} {labelling.data_set.path.name}"
            if labelling.data_set and labelling.saves_back
            else ""
        )
        shown = f"{name}{time}{whole}".replace("[*]", "[*][*]")  # Qt's place for the star.
        self.setWindowTitle(f"{shown}[*] \N{EN DASH} Kerf")
        self.setWindowModified(labelling.has_unsaved if whole else document.modified)

    def _ask_to_save(self) -> bool | None:
        data_set = self.workspace.labelling.data_set
        return ask_to_save_back(self, data_set) if data_set else False

    def _quit_if_saved(self, _data_set: DataSet, saved: Saved) -> None:
        """After a failure the window stays, so that the user can read why."""
        if self._is_quitting and not saved.failures:
            self._close_again.start()
        self._is_quitting = False

    def _may_quit(self) -> bool:
        names = ", ".join(each.source.name for each in self.workspace.saver.at_risk if each.modified)
        question = f"Your work on {names} could not be autosaved.\n\nQuit and lose it?"
        return not names or confirm(self, "Quit", question)

    def _shut_down(self) -> None:
        self._settings.setValue("geometry", self.saveGeometry())
        self._settings.setValue("layout", self.saveState())
        self._settings.sync()
        for panel in self.dock.panels:
            panel.job_bar.shut_down()
        self._autosave_timer.stop()
        self.strip.images.thumbnails.close()
        self.workspace.close()

"""The main window, which puts the parts together."""

from pathlib import Path

from PySide6.QtCore import QByteArray, QPointF, QSettings, QSize, Qt, QTimer
from PySide6.QtGui import QCloseEvent, QDragEnterEvent, QDropEvent, QIcon
from PySide6.QtWidgets import QApplication, QMainWindow, QMessageBox, QStackedWidget, QVBoxLayout, QWidget

import gpucore
from kerf.document import Autosaves
from kerf.gui.actions.commands import Commands
from kerf.gui.actions.files import FileCommands, can_open
from kerf.gui.actions.storage import Storage
from kerf.gui.canvas.canvas import Canvas
from kerf.gui.canvas.photo import Prepared
from kerf.gui.canvas.tool_chooser import ToolChooser
from kerf.gui.preferences import Preferences
from kerf.gui.shell.banner import Banner
from kerf.gui.shell.contrast import ContrastDock
from kerf.gui.shell.dock import PanelDock
from kerf.gui.shell.menus import fill_menus
from kerf.gui.shell.slice_bar import SliceBar
from kerf.gui.shell.status import BusyLine, StatusBar
from kerf.gui.shell.toolbars import add_toolbars
from kerf.gui.shell.welcome import Welcome
from kerf.gui.style.icons import draw_icon, recolor_icons
from kerf.gui.style.theme import apply_theme
from kerf.gui.workspace import Workspace

FIRST_SIZE = QSize(1360, 860)
CLOSE_RETRY_MS = 20


class MainWindow(QMainWindow):
    """`settings_file` keeps preferences and layout; `data_folder` keeps autosaves and pasted images."""

    def __init__(self, backend: gpucore.BackendName, settings_file: Path, data_folder: Path) -> None:
        super().__init__()
        self._settings = QSettings(str(settings_file), QSettings.Format.IniFormat)
        self.preferences = Preferences(self._settings)
        apply_theme(self.preferences.theme.value)
        self.workspace = Workspace(self.preferences, backend)
        self.storage = Storage(self.workspace, Autosaves(data_folder / "autosave"))
        self.files = FileCommands(self, self.workspace, self.storage, data_folder / "pasted")

        self.canvas = Canvas(self.workspace)
        self.welcome = Welcome(self.files, self.storage, self.preferences.recent_files)
        self._pages = QStackedWidget()
        self._pages.addWidget(self.welcome)
        self._pages.addWidget(self.canvas)
        self.banner = Banner(self._pages)
        self.dock = PanelDock(self.workspace, self.canvas)
        self.contrast = ContrastDock(self.workspace.contrast)
        self.status = StatusBar(self.workspace, self.canvas)
        self.commands = Commands(self, self.workspace)
        fill_menus(self)
        self.slice_bar = SliceBar(self.workspace, self.commands)
        self.busy_line = BusyLine(self._pages, self.workspace)
        self._tool_chooser = ToolChooser(self.workspace)
        self._close_again = QTimer(self, singleShot=True, interval=CLOSE_RETRY_MS)
        self._close_again.timeout.connect(self.close)
        self._lay_out()
        self._connect()

    @property
    def busy(self) -> bool:
        """Whether anything is being solved, run, read or written."""
        runs = (panel.job_bar.busy for panel in self.dock.panels)
        return self.workspace.solving or self.workspace.disk.busy or any(runs)

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        event.setAccepted(can_open(event.mimeData()))

    def dropEvent(self, event: QDropEvent) -> None:
        self.files.open_content(event.mimeData())
        # Never the proposed action: after a move, a file manager deletes its file.
        event.setDropAction(Qt.DropAction.CopyAction)
        event.accept()

    def closeEvent(self, event: QCloseEvent) -> None:
        """There is no question about saving, as long as autosave works. The window waits for the disk."""
        self.workspace.end_stroke()
        if not self.workspace.has_waiting_calls:
            self.storage.autosave()
        if self.workspace.has_waiting_calls or self.workspace.disk.busy:
            self._close_again.start()
            event.ignore()
        elif self._may_quit():
            self._shut_down()
        else:
            event.ignore()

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
        self.setCentralWidget(middle)
        self.setStatusBar(self.status)
        add_toolbars(self, self.commands, self.storage)
        for dock in (self.dock, self.contrast):
            self.addDockWidget(Qt.DockWidgetArea.RightDockWidgetArea, dock)
        self.resize(FIRST_SIZE.boundedTo(self.screen().availableSize()))
        self.resizeDocks([self.dock], [self.dock.minimumSizeHint().width()], Qt.Orientation.Horizontal)
        for key, restore in (("geometry", self.restoreGeometry), ("layout", self.restoreState)):
            if isinstance(stored := self._settings.value(key), QByteArray):
                restore(stored)
        self.contrast.hide()

    def _connect(self) -> None:
        self.storage.requested.connect(self.banner.hide)
        self.storage.opening.connect(self._show_picture)
        self.storage.opened.connect(self._tell_of_series)
        self.storage.recovered.connect(self._tell_of_recovery)
        self.storage.save_refused.connect(
            lambda text, save: self.banner.show_error(text, ("Replace It", save))
        )
        self.workspace.metadata_changed.connect(self._show_title)
        self.workspace.noticed.connect(self.banner.show_notice)
        self.workspace.failed.connect(self.banner.show_error)
        self.workspace.slicer.focus_requested.connect(lambda x, y: self.canvas.reveal(QPointF(x, y)))
        self.preferences.theme.watch(lambda _: self._restyle())
        QApplication.styleHints().colorSchemeChanged.connect(self._restyle)

    def _restyle(self) -> None:
        if apply_theme(self.preferences.theme.value):
            recolor_icons(self)
            self.canvas.restyle()

    def _show_picture(self, picture: Prepared) -> None:
        self.canvas.picture.photo.show_pyramid(picture.pyramid)
        self.contrast.show_image(picture)
        self._pages.setCurrentWidget(self.canvas)
        self._pages.removeWidget(self.welcome)  # Its size would keep the window from shrinking.
        self.canvas.setFocus()

    def _tell_of_series(self) -> None:
        assert self.workspace.document is not None
        source = self.workspace.document.source
        if source.volume_count > 1 and self.files.can_reopen and not self.banner.shows_error:
            text = f"This is time point {source.layout.time} of a series of {source.volume_count} volumes."
            self.banner.show_notice(text, ("Choose Another…", self.files.reopen))

    def _tell_of_recovery(self) -> None:
        document = self.workspace.document
        assert document is not None

        def go_back() -> None:
            while document.history.undo_name:
                self.workspace.undo()

        if self.banner.shows_error:
            return
        if document.project_path:
            self.banner.show_notice(
                "Unsaved changes to this project were recovered.", ("Back to Saved", go_back)
            )
        else:
            self.banner.show_notice("Your earlier work on this image is back.", ("Start Afresh", go_back))

    def _show_title(self) -> None:
        if (document := self.workspace.document) is not None:
            time = f", t {document.source.layout.time}" if document.source.volume_count > 1 else ""
            self.setWindowTitle(f"{document.origin.path.name}{time}[*] \N{EN DASH} Kerf")
            self.setWindowModified(document.modified)

    def _may_quit(self) -> bool:
        names = ", ".join(document.source.name for document in self.storage.at_risk if document.modified)
        if not names:
            return True
        buttons = QMessageBox.StandardButton
        question = f"Your work on {names} could not be autosaved.\n\nQuit and lose it?"
        answer = QMessageBox.warning(self, "Quit", question, buttons.Discard | buttons.Cancel, buttons.Cancel)
        return answer == buttons.Discard

    def _shut_down(self) -> None:
        self._settings.setValue("geometry", self.saveGeometry())
        self._settings.setValue("layout", self.saveState())
        self._settings.sync()
        for panel in self.dock.panels:
            panel.job_bar.shut_down()
        self.storage.close()
        self.workspace.close()

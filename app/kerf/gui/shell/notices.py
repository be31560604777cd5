"""Words what the session has to say about opening, saving and solving, and shows it in the banner."""

from collections.abc import Callable
from pathlib import Path

from kerf.document import Document
from kerf.gui.actions.files import FileCommands
from kerf.gui.messages import explain
from kerf.gui.shell.banner import Banner
from kerf.gui.workspace import Workspace
from kerf.session import ChangedMeanwhileError, Opened


class Notices:
    def __init__(self, workspace: Workspace, files: FileCommands, banner: Banner) -> None:
        self._workspace, self._files, self._banner = workspace, files, banner
        workspace.noticed.connect(banner.show_notice)
        workspace.failed.connect(banner.show_error)
        workspace.offered.connect(banner.show_error)
        workspace.error_raised.connect(workspace.report)
        workspace.solver.fell_to_cpu.connect(self._fell_to_cpu)
        workspace.pretrained.done_without.connect(self._done_without_model)
        workspace.opener.requested.connect(banner.hide)
        workspace.opener.opened.connect(self._opened)
        workspace.saver.saved.connect(self._saved)
        workspace.saver.save_failed.connect(self._save_failed)
        workspace.saver.autosave_failed.connect(self._autosave_failed)
        workspace.saver.kept.connect(self._kept)

    def _fell_to_cpu(self, error: BaseException) -> None:
        self._banner.show_error(f"{explain(error)} Kerf goes on with the CPU, and your work is intact.")

    def _done_without_model(self, why: str) -> None:
        """A message about the user's work matters more, and stays."""
        if self._banner.isHidden():
            self._banner.show_notice(why)
        else:
            self._workspace.announced.emit(why)

    def _opened(self, opened: Opened) -> None:
        workspace, document, source = self._workspace, opened.document, opened.document.source
        if opened.problem:
            self._banner.show_error(opened.problem)
        elif self._banner.shows_error:
            return
        elif (outdated := opened.outdated) is not None:
            self._banner.show_error(
                f"{document.origin.path.name} has changed since you worked on it. That work is kept.",
                ("Use It Here", lambda: workspace.change(lambda open: open.restore(outdated, "Recovery"))),
            )
        elif opened.recovered and not workspace.opener.is_step:
            if document.project_path:
                text, way_back = "Unsaved changes to this project were recovered.", "Back to Saved"
            else:
                text, way_back = "Your earlier work on this image is back.", "Start Afresh"
            self._banner.show_notice(text, (way_back, self._undo_all))
        elif source.volume_count > 1 and self._files.can_reopen:
            text = f"This is time point {source.options.time} of a series of {source.volume_count} volumes."
            self._banner.show_notice(text, ("Choose Another…", self._files.reopen))

    def _undo_all(self) -> None:
        while self._workspace.current.history.undo_name:
            self._workspace.change(Document.undo)

    def _saved(self, path: Path) -> None:
        self._workspace.preferences.add_recent_file(path)
        self._workspace.announced.emit(f"Saved {path}")

    def _save_failed(self, error: BaseException, save_anyway: Callable[[], object]) -> None:
        self._workspace.report(error)
        if isinstance(error, ChangedMeanwhileError):
            text = f"{error} To keep both, use File > Save Project As."
            if error.kept is not None:
                self._workspace.preferences.add_recent_file(error.kept)
                text += f" Until then, your work is safe as {error.kept.name} in File > Open Recent."
            self._banner.show_error(text, ("Replace It", save_anyway))

    def _autosave_failed(self, document: Document, error: BaseException) -> None:
        advice = f"Save your work on {document.source.name} with File > Save Project As."
        self._banner.show_error(f"Autosave failed. {explain(error)} {advice}")

    def _kept(self, project: Path, why: str) -> None:
        self._workspace.preferences.add_recent_file(project)
        text = f"{why} That work is kept as {project.name}, in File > Open Recent."
        self._banner.show_error(text, ("Open It", lambda: self._workspace.opener.open(project)))

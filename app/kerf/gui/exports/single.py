"""Exports a result of the open image."""

from collections.abc import Callable
from pathlib import Path

from PySide6.QtWidgets import QWidget

from kerf.document import result_of
from kerf.gui.dialogs import ask_to_save, filters_for
from kerf.gui.workspace import Workspace
from kerf.pipeline import EXPORTS, ExportOptions, Kind, export


def export_result(parent: QWidget, workspace: Workspace, kind: Kind) -> None:
    assert workspace.document is not None
    suffixes = EXPORTS[kind].suffixes_for(workspace.document.image)
    title, ending = f"Export {EXPORTS[kind].title}", EXPORTS[kind].ending + suffixes[0]
    path = ask_where_to_export(parent, workspace, title, ending, filters_for(suffixes))

    def begin(path: Path) -> None:
        document, options = workspace.document, ExportOptions(workspace.preferences.soft_edges.value)
        assert document is not None
        result = result_of(document, workspace.opener.path, document.labels.copy())
        write_export(workspace, path, lambda path: export(path, kind, result, options))

    if path is not None:
        workspace.announced.emit(f"{path.name} will be exported when the cut is finished.")
        workspace.when_solved(lambda: begin(path))


def ask_where_to_export(
    parent: QWidget, workspace: Workspace, title: str, ending: str, filters: str, about: Path | None = None
) -> Path | None:
    """The name offered is that of the file that the export is `about`, or else of the open image."""
    document, folder = workspace.document, workspace.preferences.export_folder
    stem = _stem_of_input(about) if about else document.source.stem if document else ""
    path = ask_to_save(parent, title, folder.value / (stem + ending if stem else ending.lstrip("_")), filters)
    if path is None:
        return None
    if document is not None and (document.source.is_in(path) or path == workspace.opener.path):
        workspace.failed.emit(f"Not exported: {path.name} is the image being cut. Choose another name.")
        return None
    if about is not None and path.resolve() == about.resolve():
        workspace.failed.emit(f"Not exported: {path.name} is the file that was read. Choose another name.")
        return None
    folder.set(path.parent)
    return path


def write_export(workspace: Workspace, path: Path, write: Callable[[Path], object]) -> None:
    workspace.announced.emit(f"Exporting {path.name}…")
    done = f"Exported {path.name} to {path.parent}"  # A narrow window shows only the start.
    workspace.disk.submit(lambda: write(path), lambda _: workspace.announced.emit(done), workspace.report)


def _stem_of_input(path: Path) -> str:
    """KONECT's files are named out.NAME.

    >>> _stem_of_input(Path("roads.gr.gz")), _stem_of_input(Path("out.crime"))
    ('roads', 'crime')
    """
    return Path(path.name.removesuffix(".gz").removeprefix("out.")).stem

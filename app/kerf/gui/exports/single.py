"""Exports a result of the open image."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path, PurePath

from PySide6.QtWidgets import QWidget

import gpucore
from kerf.document import is_project, result_of, stem_of
from kerf.gui.dialogs import ask_to_save, filters_for
from kerf.gui.workspace import Workspace
from kerf.pipeline import EXPORTS, CutoutOptions, ExportOptions, Kind, export, is_picture, public_name


def export_result(parent: QWidget, workspace: Workspace, kind: Kind) -> None:
    suffixes = EXPORTS[kind].suffixes_for(workspace.current.image)
    title, ending = f"Export {EXPORTS[kind].title}", EXPORTS[kind].ending + suffixes[0]
    path = ask_where_to_export(parent, workspace, title, ending, filters_for(suffixes))

    def begin(path: Path) -> None:
        def fail(error: BaseException) -> None:
            if isinstance(error, gpucore.io.EncodingError) and workspace.encodings.ask_about(error):
                write(workspace.encodings.of(error.path))
            else:
                workspace.report(error)

        def write(encoding: str | None) -> None:
            options = replace(export_options(workspace), encoding=encoding)
            remark = _remark(options.cutout) if kind == Kind.CUTOUT else ""
            write_export(workspace, path, lambda path: export(path, kind, result, options), fail, remark)

        result = result_of(workspace.current, workspace.opener.path, workspace.current.labels.copy())
        write(None)

    if path is not None:
        workspace.announced.emit(f"{path.name} will be exported when the cut is finished.")
        workspace.when_solved(lambda: begin(path))


def export_options(workspace: Workspace) -> ExportOptions:
    """As the user has set them. Only a picture has the controls for a crop and a colour."""
    preferences = workspace.preferences
    is_shown = workspace.document is not None and is_picture(workspace.document.image)
    color = preferences.export_on_color.value and preferences.cutout_color.value
    cutout = CutoutOptions(
        padding=f"{preferences.padding_percent.value}%" if is_shown and preferences.crop.value else None,
        background_color=color if is_shown and color else None,
    )
    is_soft, tolerance = preferences.soft_edges.value, preferences.tolerance.value
    return ExportOptions(is_soft, cutout=cutout, tolerance=tolerance, backend=workspace.backend)


def _remark(options: CutoutOptions) -> str:
    """Their controls are out of sight in the other views."""
    return ", cropped" * options.is_cropped + ", on a colour" * bool(options.background_color)


def ask_where_to_export(
    parent: QWidget, workspace: Workspace, title: str, ending: str, filters: str, about: Path | None = None
) -> Path | None:
    """The name offered is that of the file that the export is `about`, or else of the open image."""
    document, folder = workspace.document, workspace.preferences.export_folder
    stem = _stem_of_input(about) if about else _stem_of_open_image(workspace)
    path = ask_to_save(parent, title, folder.value / (stem + ending if stem else ending.lstrip("_")), filters)
    if path is None:
        return None
    if document is not None and (document.source.is_in(path) or path == workspace.opener.path):
        workspace.failed.emit(f"Not exported: {path.name} is the image being cut. Choose another name.")
        return None
    if about is not None and path.exists() and about.exists() and path.samefile(about):
        workspace.failed.emit(f"Not exported: {path.name} is the file that was read. Choose another name.")
        return None
    folder.set(path.parent)
    return path


def write_export(
    workspace: Workspace,
    path: Path,
    write: Callable[[Path], object],
    fail: Callable[[BaseException], None] | None = None,
    remark: str = "",
) -> None:
    workspace.announced.emit(f"Exporting {path.name}…")
    # The name comes first: a narrow window cuts the end off.
    done = f"Exported {path.name}{remark and remark + ','} to {path.parent}"
    workspace.disk.submit(
        lambda: write(path), lambda _: workspace.announced.emit(done), fail or workspace.report
    )


def _stem_of_open_image(workspace: Workspace) -> str:
    """By its name today, which may not be the one that its project remembers."""
    if workspace.document is None:
        return ""
    opened, source = workspace.opener.path, workspace.document.source
    image = opened.with_name(PurePath(source.name).name or opened.name) if is_project(opened) else opened
    return stem_of(PurePath(public_name(image))) + source.time_ending


def _stem_of_input(path: Path) -> str:
    """KONECT's files are named out.NAME.

    >>> _stem_of_input(Path("roads.gr.gz")), _stem_of_input(Path("out.crime"))
    ('roads', 'crime')
    """
    return Path(path.name.removesuffix(".gz").removeprefix("out.")).stem

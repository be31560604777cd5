"""Exports every image in the folder that has been worked on."""

from collections import Counter
from pathlib import Path

from PySide6.QtWidgets import QMessageBox, QWidget

import gpucore
from kerf.document import TIME_ENDING, Document, final_labels, is_project, stem_of
from kerf.gui.actions.storage import Storage, image_path_of
from kerf.gui.dialogs import ask_for_folder
from kerf.gui.exports.formats import (
    ENDINGS,
    TITLES,
    CocoDataSet,
    FolderTable,
    Result,
    suffixes_for,
    write,
)
from kerf.gui.messages import explain
from kerf.gui.workspace import Workspace
from kerf.results.kinds import Kind

# The kinds that put all images into one file.
_JOINT_FILES = {Kind.TABLE: "objects.csv", Kind.COCO: "coco.json", Kind.COCO_POLYGONS: "coco.json"}


def export_folder(parent: QWidget, workspace: Workspace, storage: Storage, kind: Kind) -> None:
    title = f"Export the Whole Folder: {TITLES[kind]}"
    folder = ask_for_folder(parent, title, workspace.preferences.export_folder.value)
    if folder is None:
        return
    export = _FolderExport(workspace, storage, kind, folder)
    if taken := export.file_in_the_way():
        question = f"That folder already has files of this export, such as {taken.name}. Replace them?"
        if QMessageBox.question(parent, title, question) != QMessageBox.StandardButton.Yes:
            return
    workspace.when_solved(export.start)


class _FolderExport:
    """One image at a time, so that opening and autosaving get their turns at the disk."""

    def __init__(self, workspace: Workspace, storage: Storage, kind: Kind, folder: Path) -> None:
        self._workspace, self._storage, self._kind, self._folder = workspace, storage, kind, folder
        self._paths, self._soft_edges = storage.siblings, workspace.preferences.soft_edges.value
        self._stems = Counter(stem_of(path).casefold() for path in self._paths)
        self._joint: FolderTable | CocoDataSet | None = None
        if name := _JOINT_FILES.get(kind):
            self._joint = (
                FolderTable(folder / name) if kind == Kind.TABLE else CocoDataSet(kind, folder / name)
            )
        self._written: list[bool] = []
        self._problems: list[str] = []

    def file_in_the_way(self) -> Path | None:
        """One that the export might replace. No image is read yet, so any format and time point counts."""
        if self._joint is not None:
            return next(self._folder.glob(_JOINT_FILES[self._kind]), None)
        names = {self._name_of(path).casefold() for path in self._paths}
        for ending in (ENDINGS[self._kind] + suffix for suffix in suffixes_for(self._kind, None)):
            for file in self._folder.glob(f"*{ending}"):
                name = file.name[: -len(ending)].casefold()
                if name in names or TIME_ENDING.sub("", name) in names:
                    return file
        return None

    def start(self) -> None:
        self._storage.autosave()
        self._take_next()

    def _name_of(self, path: Path) -> str:
        return stem_of(path) if self._stems[stem_of(path).casefold()] == 1 else path.name

    def _take_next(self) -> None:
        workspace, done = self._workspace, len(self._written) + len(self._problems)
        if done < len(self._paths):
            workspace.announced.emit(f"Exporting image {done + 1} of {len(self._paths)}…")
            workspace.disk.submit(lambda: self._export(self._paths[done]), self._succeed, self._fail)
        elif self._joint is not None and any(self._written):
            workspace.disk.submit(self._joint.write, lambda _: self._sum_up(), workspace.report)
        else:
            self._sum_up()

    def _export(self, path: Path) -> bool:
        document = self._work_on(path)
        if document is None:
            return False
        labels = final_labels(document, self._workspace.backend)
        image_path, marked = image_path_of(document, path), document.marked_objects
        result = Result(document.image, image_path, document.metadata, marked, labels, self._soft_edges)
        if self._joint is not None:
            self._joint.add(result)
        else:
            # A project's name is the user's own, and holds one time point.
            name = self._name_of(path) + ("" if is_project(path) else document.source.time_ending)
            ending = ENDINGS[self._kind] + suffixes_for(self._kind, result.image)[0]
            write(self._folder / (name + ending), self._kind, result)
        return True

    def _work_on(self, path: Path) -> Document | None:
        """None for an image that has not been worked on."""
        try:
            opened = self._storage.autosaves.open(path)
        except gpucore.io.AmbiguousAxesError:  # Had it ever been opened, its axes would be known.
            return None
        document = opened.document
        if any(
            unsaved.origin == document.origin and unsaved.touched for unsaved in tuple(self._storage.at_risk)
        ):
            raise gpucore.InputError(f"The work on {path.name} could not be autosaved. Export it by itself.")
        if not document.has_prompts:
            if opened.problem:
                raise gpucore.InputError(opened.problem)
            return None
        return document

    def _succeed(self, was_written: bool) -> None:
        self._written.append(was_written)
        self._take_next()

    def _fail(self, error: BaseException) -> None:
        self._problems.append(explain(error))
        self._take_next()

    def _sum_up(self) -> None:
        self._workspace.announced.emit("")
        target = self._folder / _JOINT_FILES.get(self._kind, "")
        summary = f"Exported {sum(self._written)} of {len(self._paths)} images to {target}."
        if self._problems:
            self._workspace.failed.emit(f"{summary} {len(self._problems)} failed, first: {self._problems[0]}")
        else:
            self._workspace.noticed.emit(
                summary + ("" if all(self._written) else " The others have no box, strokes or prior.")
            )

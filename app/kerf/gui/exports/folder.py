"""Exports every image in the folder that has been worked on."""

from collections import Counter
from dataclasses import replace
from pathlib import Path

from PySide6.QtWidgets import QWidget

import gpucore
from kerf.document import TIME_ENDING, Document, final_labels, is_project, result_of, stem_of
from kerf.gui.dialogs import ask_for_folder
from kerf.gui.messages import explain
from kerf.gui.questions import confirm
from kerf.gui.workspace import Workspace
from kerf.pipeline import COCO_KINDS, EXPORTS, ExportOptions, Kind, export


def export_folder(parent: QWidget, workspace: Workspace, kind: Kind) -> None:
    title = f"Export the Whole Folder: {EXPORTS[kind].title}"
    folder = ask_for_folder(parent, title, workspace.preferences.export_folder.value)
    if folder is None:
        return
    export = _FolderExport(workspace, kind, folder)
    if taken := export.file_in_the_way():
        question = f"That folder already has files of this export, such as {taken.name}. Replace them?"
        if kind in COCO_KINDS:
            question = (
                f"That folder already has {taken.name}. Add to it, and replace what it has on these images?"
            )
        if not confirm(parent, title, question):
            return
    workspace.when_solved(export.start)


class _FolderExport:
    """One image at a time, so that opening and autosaving get their turns at the disk."""

    def __init__(self, workspace: Workspace, kind: Kind, folder: Path) -> None:
        self._workspace, self._kind, self._export = workspace, kind, EXPORTS[kind]
        self._paths = workspace.opener.siblings
        self._options = ExportOptions(workspace.preferences.soft_edges.value)
        self._stems = Counter(stem_of(path).casefold() for path in self._paths)
        name, make_joint = self._export.joint_file or ("", None)
        self._target, self._joint = folder / name, make_joint() if make_joint else None
        self._written: list[bool] = []
        self._problems: list[str] = []
        self._names: set[str] = set()

    def file_in_the_way(self) -> Path | None:
        """One that the export might replace. No image is read yet, so any format and time point counts."""
        if self._joint is not None:
            return self._target if self._target.exists() else None
        names = {self._name_of(path).casefold() for path in self._paths}
        for ending in (self._export.ending + suffix for suffix in self._export.suffixes):
            for file in self._target.iterdir():
                name = file.name.casefold().removesuffix(ending)
                if name != file.name.casefold() and (name in names or TIME_ENDING.sub("", name) in names):
                    return file
        return None

    def start(self) -> None:
        self._workspace.saver.autosave()
        self._take_next()

    def _name_of(self, path: Path) -> str:
        return stem_of(path) if self._stems[stem_of(path).casefold()] == 1 else path.name

    def _take_next(self) -> None:
        workspace, joint, done = self._workspace, self._joint, len(self._written) + len(self._problems)
        if done < len(self._paths):
            workspace.announced.emit(f"Exporting image {done + 1} of {len(self._paths)}…")
            workspace.disk.submit(lambda: self._write(self._paths[done]), self._succeed, self._fail)
        elif joint is not None and any(self._written):
            workspace.disk.submit(
                lambda: joint.write(self._target), lambda _: self._sum_up(), workspace.report
            )
        else:
            self._sum_up()

    def _write(self, path: Path) -> bool:
        document = self._work_on(path)
        if document is None:
            return False
        self._export.check_describes(document.image, path.name)
        result = result_of(document, path, final_labels(document, self._workspace.backend))
        if self._joint is not None:
            self._joint.add(result)
        else:
            # A project's name is the user's own, and holds one time point.
            name = self._name_of(path) + ("" if is_project(path) else document.source.time_ending)
            if self._kind == Kind.YOLO and is_project(path) and (image := result.image_file()).is_file():
                name = stem_of(image)  # YOLO pairs a file with an image by name alone.
            name += self._export.ending + self._export.suffixes_for(result.image)[0]
            if name.casefold() in self._names:
                raise gpucore.InputError(f"{path.name} would replace {name}, which is another's export.")
            export(self._target / name, self._kind, result, self._options)
            self._names.add(name.casefold())
        return True

    def _work_on(self, path: Path) -> Document | None:
        """None for an image that has not been worked on."""
        saver = self._workspace.saver
        try:
            opened = saver.autosaves.open(path)
        except gpucore.io.AmbiguousAxesError:  # Had it ever been opened, its axes would be known.
            return None
        document = opened.document
        if any(unsaved.origin == document.origin and unsaved.touched for unsaved in tuple(saver.at_risk)):
            raise gpucore.InputError(f"The work on {path.name} could not be autosaved. Export it by itself.")
        if not document.has_prompts:
            if opened.problem or opened.outdated:
                raise gpucore.InputError(opened.problem or f"{path.name} has changed since you worked on it.")
            return None
        return document

    def _succeed(self, was_written: bool) -> None:
        self._written.append(was_written)
        self._take_next()

    def _fail(self, error: BaseException) -> None:
        if not isinstance(error, gpucore.io.EncodingError):
            self._problems.append(explain(error))
        elif self._workspace.encodings.ask_about(error):
            self._options = replace(self._options, encoding=self._workspace.encodings.of(error.path))
        else:  # Every image needs that list of classes.
            self._workspace.report(error)
            return
        self._take_next()

    def _sum_up(self) -> None:
        self._workspace.announced.emit("")
        summary = f"Exported {sum(self._written)} of {len(self._paths)} images to {self._target}."
        if self._problems:
            self._workspace.failed.emit(f"{summary} {len(self._problems)} failed, first: {self._problems[0]}")
        else:
            self._workspace.noticed.emit(
                summary + ("" if all(self._written) else " The others have no box, strokes or prior.")
            )

"""Exports every image in the folder that has been worked on."""

import os
from collections import Counter
from dataclasses import replace
from pathlib import Path, PurePath

from PySide6.QtWidgets import QDoubleSpinBox, QWidget

import gpucore
from kerf.document import TIME_ENDING, Document, final_labels, is_project, result_of, stem_of
from kerf.gui.dialogs import ask_for_folder
from kerf.gui.exports.single import export_options
from kerf.gui.messages import explain
from kerf.gui.preferences import Option
from kerf.gui.questions import Question, confirm
from kerf.gui.workspace import Workspace
from kerf.pipeline import COCO_KINDS, EXPORTS, Kind, export
from kerf.session import Member, open_member

_NEED_OBJECTS = Kind.CUTOUT, Kind.OVERLAY, Kind.SURFACES


def export_folder(parent: QWidget, workspace: Workspace, kind: Kind) -> None:
    title = f"Export the Whole Folder: {EXPORTS[kind].title}"
    folder = ask_for_folder(parent, title, workspace.preferences.export_folder.value)
    if folder is None:
        return
    data_set, is_annotation = workspace.labelling.data_set, EXPORTS[kind].is_annotation
    if data_set and (is_annotation or kind in (Kind.MASK, Kind.LABELS)):
        # Among the images, the copy would be taken for the data set's annotations and hide later work.
        own = data_set.path, workspace.opener.path.parent
        folder = folder / "export" if folder.resolve() in map(Path.resolve, own) else folder
    if data_set and is_annotation:
        question = f"{folder.name} is not empty. Replace the files in it that have this export's names?"
        if not any(folder.glob("*")) or confirm(parent, title, question):
            workspace.labelling.export(folder, kind)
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


def ask_for_tolerance(parent: QWidget, tolerance: Option[float]) -> None:
    text = (
        "How far an exported polygon may stray from the mask's edge. More gives fewer vertices, "
        "and 0 follows every pixel. Outlines that you have not changed stay as they are."
    )
    question = Question(parent, "Polygon Tolerance", text)
    field = QDoubleSpinBox(maximum=50, singleStep=0.25, suffix=" px", value=tolerance.value)
    question.form.addRow("Tolerance", field)
    if question.ask():
        tolerance.set(field.value())


class _FolderExport:
    """One image at a time, so that opening and autosaving get their turns at the disk."""

    def __init__(self, workspace: Workspace, kind: Kind, folder: Path) -> None:
        self._workspace, self._kind, self._export = workspace, kind, EXPORTS[kind]
        self._paths, self._data_set = list(workspace.opener.siblings), workspace.opener.data_set
        self._options = export_options(workspace)
        self._stems = Counter(stem_of(path).casefold() for path in self._paths)
        self._file_names = Counter(path.name.casefold() for path in self._paths)
        self._root = os.path.commonpath([*{path.parent for path in self._paths}])
        self._target = folder / self._export.joint_file[0] if self._export.joint_file else folder
        self._joint = self._export.joint(self._options)
        self._written: list[bool] = []
        self._problems: list[str] = []
        self._names: set[str] = set()

    def file_in_the_way(self) -> Path | None:
        """One that the export might replace. No image is read yet, so any format and time point counts."""
        if self._joint is not None:
            return self._target if self._target.exists() else None
        names = {self._name_of(path).casefold() for path in self._paths}
        for ending in (self._export.ending + suffix for suffix in self._export.suffixes):
            for file in self._target.glob("*"):
                name = file.name.casefold().removesuffix(ending)
                if name != file.name.casefold() and (name in names or TIME_ENDING.sub("", name) in names):
                    return file
        return None

    def start(self) -> None:
        self._workspace.saver.autosave()
        self._take_next()

    def _name_of(self, path: Path) -> str:
        public = PurePath(gpucore.io.without_patient(path.relative_to(self._root).as_posix(), path))
        if self._file_names[path.name.casefold()] > 1:  # as train/1.jpg and val/1.jpg
            return "_".join([*public.parent.parts, stem_of(public)])
        return stem_of(public) if self._stems[stem_of(path).casefold()] == 1 else public.name

    def _take_next(self) -> None:
        workspace, joint, done = self._workspace, self._joint, len(self._written) + len(self._problems)
        if done < len(self._paths):
            workspace.announced.emit(f"Exporting image {done + 1} of {len(self._paths)}…")
            workspace.disk.submit(lambda: self._write(done), self._succeed, self._fail)
        elif joint is not None and any(self._written):
            workspace.disk.submit(
                lambda: joint.write(self._target), lambda _: self._sum_up(), workspace.report
            )
        else:
            self._sum_up()

    def _write(self, position: int) -> bool:
        path, document = self._paths[position], self._work_on(position)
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

    def _work_on(self, position: int) -> Document | None:
        """None for an image that has not been worked on. One that is finished with no objects has been."""
        saver, path, data_set = self._workspace.saver, self._paths[position], self._data_set
        try:
            if data_set is None:
                opened = saver.autosaves.open(path)
            else:
                opened = open_member(saver.autosaves, Member(data_set, position))
        except gpucore.io.AmbiguousAxesError:  # Had it ever been opened, its axes would be known.
            return None
        document = opened.document
        if any(unsaved.origin == document.origin and unsaved.touched for unsaved in tuple(saver.at_risk)):
            raise gpucore.InputError(f"The work on {path.name} could not be autosaved. Export it by itself.")
        if not document.has_prompts:
            if opened.problem or opened.outdated:
                raise gpucore.InputError(opened.problem or f"{path.name} has changed since you worked on it.")
            is_negative = data_set is not None and data_set.state(position).is_finished
            return document if is_negative and self._kind not in _NEED_OBJECTS else None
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

"""The ways in and out for a document: dialogs, the clipboard, drops and the samples."""

import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from PySide6.QtCore import QBuffer, QMimeData
from PySide6.QtGui import QGuiApplication, QImage
from PySide6.QtWidgets import QWidget

import gpucore
from kerf.document import BACKGROUND, PROJECT_SUFFIX, ReadOptions, is_project
from kerf.gui.actions.image_dialogs import ask_how_to_read, ask_which_axes
from kerf.gui.data_set.saving import AS_PROJECT, ask_for_format
from kerf.gui.dialogs import ask_for_folder, ask_to_open, ask_to_save, image_filter
from kerf.gui.questions import confirm
from kerf.gui.workspace import Workspace
from kerf.samples import FOLDER as SAMPLES_FOLDER
from kerf.samples import Sample

# Qt's PNG quality is the reverse of its compression. This is zlib's level 1: large screenshots paste quickly.
_FAST_PNG = 80


class FileCommands:
    def __init__(self, parent: QWidget, workspace: Workspace, pasted_folder: Path) -> None:
        self._parent, self._workspace, self._opener = parent, workspace, workspace.opener
        self._preferences = workspace.preferences
        self._pasted_folder = pasted_folder
        self._followed_folder: Path | None = None
        workspace.opener.opened.connect(lambda _: self._remember_file())
        workspace.opener.axes_needed.connect(self._ask_for_axes)
        workspace.opener.encoding_needed.connect(self._ask_for_encoding)
        workspace.opener.resume_at = self._preferences.last_images

    def open_file(self) -> None:
        filters = image_filter(
            PROJECT_SUFFIX, ".json", ".xml", ".yaml", ".yml", name="Images, projects and data sets"
        )
        if path := ask_to_open(self._parent, "Open", self._preferences.open_folder.value, filters):
            self._opener.open(path)

    def open_folder(self) -> None:
        if path := ask_for_folder(self._parent, "Open Folder", self._preferences.open_folder.value):
            self._opener.open(path)

    def open_sample(self, sample: Sample) -> None:
        self._opener.open(sample.image, then=lambda: self._prompt_sample(sample))

    @property
    def can_reopen(self) -> bool:
        """A project knows its axes."""
        return not is_project(self._opener.path)

    def reopen(self) -> None:
        """The same file, with other axes or at another time point."""
        if options := ask_how_to_read(self._parent, self._workspace.current.source):
            self._opener.open(self._opener.path, options, as_image=True)

    def paste(self) -> None:
        content = QGuiApplication.clipboard().mimeData()
        if can_open(content):
            self.open_content(content)
        else:
            self._workspace.noticed.emit("There is no image on the clipboard.")

    def open_content(self, content: QMimeData) -> None:
        """Open what was pasted or dropped. A bare picture gets a file first, so that it can be reopened."""
        if path := _local_path(content):
            self._opener.open(path)
        else:
            picture = QImage(content.imageData())
            self._workspace.disk.submit(
                lambda: self._store(picture), self._opener.open, self._workspace.report
            )

    def save(self) -> None:
        """A data set to its annotation files, and anything else as a project."""
        labelling, document = self._workspace.labelling, self._workspace.current
        if labelling.saves_back:
            labelling.save()
        elif document.project_path:
            self._workspace.saver.save(document.project_path)
        else:
            is_labelled = labelling.data_set is not None and not document.image.is_stack
            chosen = ask_for_format(self._parent) if is_labelled else AS_PROJECT
            if chosen == AS_PROJECT:
                self.save_as()
            elif chosen is not None:
                labelling.save(chosen)

    def save_as(self) -> None:
        document = self._workspace.current
        warning = document.source.patient_warning
        if warning and not confirm(self._parent, "Patient Details", f"{warning}\n\nSave it all the same?"):
            return
        name = document.source.stem + PROJECT_SUFFIX
        suggestion = document.project_path or self._preferences.open_folder.value / name
        path = ask_to_save(self._parent, "Save Project", suggestion, f"Kerf projects (*{PROJECT_SUFFIX})")
        if path is None:
            return
        if not is_project(path):
            path = path.with_name(path.name + PROJECT_SUFFIX)
            if path.exists():  # The dialog has not asked about this name.
                self._workspace.failed.emit(
                    f"Not saved: {path} exists. Choose it by that name to replace it."
                )
                return
        self._workspace.saver.save(path, force=True)

    def _ask_for_axes(
        self, path: Path, error: gpucore.io.AmbiguousAxesError, go_on: Callable[[ReadOptions], None]
    ) -> None:
        if options := ask_which_axes(self._parent, path.name, error.shape, error.choices):
            go_on(options)

    def _ask_for_encoding(self, error: gpucore.io.EncodingError, go_on: Callable[[str | None], None]) -> None:
        if self._workspace.encodings.ask_about(error):
            go_on(self._workspace.encodings.of(error.path))

    def _remember_file(self) -> None:
        """Dialogs start beside the open file, unless that is one of Kerf's own."""
        data_set = self._opener.data_set
        opened = data_set.path if data_set else self._opener.path
        if not self._opener.is_step:
            self._preferences.add_recent_file(opened, is_volume=not data_set and opened.is_dir())
        if data_set:
            self._preferences.last_images = self._opener.resume_at
        folder = opened if data_set and opened.is_dir() else opened.parent
        is_region = folder.parent == self._pasted_folder.with_name("regions")
        if not is_region and folder not in (SAMPLES_FOLDER, self._pasted_folder, self._followed_folder):
            self._followed_folder = folder
            self._preferences.open_folder.set(folder)
            self._preferences.export_folder.set(folder)

    def _prompt_sample(self, sample: Sample) -> None:
        workspace, document = self._workspace, self._workspace.document
        if document is None or document.has_prompts:
            return
        start = document.snapshot()
        entry = replace(workspace.objects.selected, box=sample.box)
        for path, mark in ((sample.foreground, entry.number), (sample.background, BACKGROUND)):
            if path is not None:
                start.strokes[gpucore.io.read_mask(path, background=mark == BACKGROUND)] = mark
        # All at once, as `kerf segment --sample` solves them.
        metadata = replace(start.metadata.with_entries([entry]), solved=False, needs_refit=True)
        workspace.change(lambda document: document.restore(replace(start, metadata=metadata), "Sample Marks"))

    def _store(self, picture: QImage) -> Path:
        encoded = QBuffer()
        if not picture.save(encoded, "PNG", _FAST_PNG):  # type: ignore[call-overload]
            raise gpucore.InputError("The pasted picture cannot be read. Save it as a file, and open that.")
        path = self._pasted_folder / time.strftime("Pasted %Y-%m-%d %H.%M.%S.png")
        while path.exists():
            path = path.with_stem(path.stem + "+")
        with gpucore.io.atomic_write(path) as file:
            file.write(encoded.data().data())
        return path


def can_open(content: QMimeData | None) -> bool:
    return content is not None and (_local_path(content) is not None or content.hasImage())


def _local_path(content: QMimeData) -> Path | None:
    return next((Path(url.toLocalFile()) for url in content.urls() if url.isLocalFile()), None)

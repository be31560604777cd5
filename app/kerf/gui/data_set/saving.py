"""Saving a data set back to its files: the questions before, and what is said after."""

from collections.abc import Sequence
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QMessageBox, QWidget

from kerf.document import Document, Snapshot
from kerf.document.dataset import NEW_FORMATS, DataSet, Saved
from kerf.gui.questions import Question
from kerf.gui.shell.banner import Banner
from kerf.gui.widgets import choice
from kerf.gui.workspace import Workspace
from kerf.session import Opened

AS_PROJECT = "Only this image, as a Kerf project"


def ask_for_format(parent: QWidget) -> str | None:
    """One of `NEW_FORMATS`, or `AS_PROJECT`."""
    text = (
        "This folder has no annotations yet. From now on, Save writes those of all its images in this form."
    )
    question, formats = (
        Question(parent, "Save", text),
        choice({name: name for name in (*NEW_FORMATS, AS_PROJECT)}),
    )
    question.form.addRow("Save as", formats)
    return str(formats.currentData()) if question.ask() else None


def ask_to_save_back(parent: QWidget, data_set: DataSet) -> bool | None:
    """Whether to save before quitting, or None not to quit."""
    text = (
        f"{_unsaved_text(data_set)}\n\n"
        "If you leave them for later, they are here when you open the data set again."
    )
    box = QMessageBox(QMessageBox.Icon.Question, "Quit", text, QMessageBox.StandardButton.Cancel, parent)
    box.setTextFormat(Qt.TextFormat.PlainText)
    save = box.addButton(QMessageBox.StandardButton.Save)
    later = box.addButton("Later", QMessageBox.ButtonRole.DestructiveRole)
    box.setDefaultButton(save)
    box.exec()
    box.deleteLater()
    return True if box.clickedButton() is save else False if box.clickedButton() is later else None


class DataSetNotices:
    def __init__(self, workspace: Workspace, banner: Banner) -> None:
        self._workspace, self._labelling, self._banner = workspace, workspace.labelling, banner
        self._greeted: DataSet | None = None
        self._told: tuple[Path, frozenset[str]] | None = None
        workspace.opener.opened.connect(self._opened)
        self._labelling.saved.connect(self._saved)
        self._labelling.exported.connect(self._exported)
        self._labelling.all_finished.connect(self._all_finished)

    def _opened(self, opened: Opened) -> None:
        member, greeted = self._workspace.opener.member, self._greeted
        self._greeted = member and member.data_set
        if (
            greeted
            and greeted.title
            and greeted.unsaved
            and not (member and member.data_set.path == greeted.path)
        ):
            if not self._banner.shows_error:
                self._banner.show_notice(
                    _unsaved_text(greeted), ("Save", lambda: self._labelling.save(left=greeted))
                )
            return
        if member is None:
            return
        data_set, name = member.data_set, member.path.name
        if about_image := " ".join(filter(None, (data_set.remark(member.position), *opened.notes))):
            self._workspace.announced.emit(about_image)
        if self._banner.shows_error:
            return
        if (work := opened.work_alone) is not None:
            offer = "Open It", lambda: self._workspace.opener.open(member.path)
            if not opened.document.has_prompts:
                offer = "Use It Here", lambda: self._use(opened.document, work)
            self._banner.show_notice(f"You have also worked on {name} by itself. That work is kept.", offer)
        elif data_set is not greeted and self._labelling.has_unsaved:
            self._banner.show_notice(_unsaved_text(data_set), ("Save", self._labelling.save))
        elif data_set is not greeted and data_set.notes:
            self._banner.show_notice(_first_of(data_set.notes))

    def _use(self, document: Document, work: Snapshot) -> None:
        if self._workspace.document is document:
            self._workspace.change(lambda document: document.restore(work, "Recovery"))

    def _saved(self, data_set: DataSet, saved: Saved) -> None:
        text = f"Saved {_images(saved.images)} to {_files_of(data_set)}."
        if saved.failures or saved.notes:
            self._banner.show_error(f"{text} {_first_of((*saved.failures, *saved.notes))}")
        elif data_set.left_out and self._told != (told := (data_set.path, data_set.left_out)):
            self._told = told
            self._banner.show_notice(
                f"{text} They have no room for your {' and '.join(sorted(data_set.left_out))}. Those are "
                "kept in the data set's folder, and File > Export the Whole Folder writes them."
            )
        else:
            self._workspace.announced.emit(text if saved.images else "Everything is saved already.")

    def _exported(self, folder: Path, saved: Saved) -> None:
        show = self._banner.show_error if saved.failures else self._banner.show_notice
        remarks = _first_of((*saved.failures, *saved.notes))
        show(f"Exported {_images(saved.images)} to {folder}. {remarks}".strip())

    def _all_finished(self) -> None:
        offer = ("Save", self._labelling.save) if self._labelling.has_unsaved else None
        self._banner.show_notice("Every image is finished.", offer)


def _unsaved_text(data_set: DataSet) -> str:
    return f"Your changes to {_images(data_set.unsaved)} are not in {_files_of(data_set)} yet."


def _images(count: int) -> str:
    return "1 image" if count == 1 else f"{count:,} images"


def _files_of(data_set: DataSet) -> str:
    names = {"COCO": data_set.path.name, "Label images": "the label images"}
    return names.get(str(data_set.title), f"the {data_set.title} files")


def _first_of(messages: Sequence[str]) -> str:
    return " ".join(messages[:2]) + (f" And {len(messages) - 2:,} more." if len(messages) > 2 else "")

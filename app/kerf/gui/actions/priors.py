"""Takes another tool's mask, label image or probability map as the start of the cut."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from PySide6.QtWidgets import QWidget

import gpucore
from kerf.document import MOST_OBJECTS, Document, Prior, imported
from kerf.gui.actions.scans import name_imported
from kerf.gui.dialogs import ask_to_open, image_filter
from kerf.gui.questions import ask_about_prior
from kerf.gui.workspace import Workspace


def import_prior(parent: QWidget, workspace: Workspace) -> None:
    title, folder = "Import a Mask, Labels or Probabilities", workspace.preferences.open_folder.value
    if (path := ask_to_open(parent, title, folder, image_filter())) and workspace.document:
        _import(parent, workspace, path, {})


def remove_prior(workspace: Workspace) -> None:
    workspace.change(lambda document: document.set_prior(None))


def _import(parent: QWidget, workspace: Workspace, path: Path, answers: dict[str, Any]) -> None:
    """`answers` are the keywords of `read_prior` that the user has chosen so far."""
    document = workspace.current
    image, earlier, number = document.image, document.metadata.prior, workspace.objects.number

    def read() -> tuple[Prior, Callable[[Document], None]]:
        values = gpucore.io.read_prior(path, image, keep_scores=True, **answers)
        if values.max() > MOST_OBJECTS:
            text = f"The objects of {path.name} are numbered anew from 1, as the window's numbers end at"
            workspace.post(lambda: workspace.noticed.emit(f"{text} {MOST_OBJECTS:,}."))
        name = partial(name_imported, values=values, segments=gpucore.io.read_segments(path))
        return imported(path.name, values, number, earlier, is_softmax=values.ndim > len(image.shape)), name

    def take(found: tuple[Prior, Callable[[Document], None]]) -> None:
        def edit(document: Document) -> None:
            document.set_prior(prior)
            name(document)

        prior, name = found
        workspace.announced.emit("")
        if workspace.document is document and document.metadata.prior is earlier:
            workspace.change(edit)
        else:
            workspace.noticed.emit(f"{path.name} was not imported: the work changed while it was being read.")

    def fail(error: BaseException) -> None:
        workspace.announced.emit("")
        if not isinstance(error, gpucore.io.AmbiguousPriorError) or workspace.document is not document:
            workspace.report(error)
        elif answer := ask_about_prior(parent, error):
            _import(parent, workspace, path, answers | answer)

    workspace.announced.emit(f"Importing {path.name}…")
    workspace.disk.submit(read, take, fail)

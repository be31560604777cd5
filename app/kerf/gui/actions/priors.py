"""Takes another tool's mask, label image or probability map as the start of the cut."""

from PySide6.QtWidgets import QWidget

import gpucore
from kerf.document import Prior, imported
from kerf.gui.dialogs import ask_to_open, image_filter
from kerf.gui.workspace import Workspace


def import_prior(parent: QWidget, workspace: Workspace) -> None:
    title, folder = "Import a Mask, Labels or Probabilities", workspace.preferences.open_folder.value
    path, document = ask_to_open(parent, title, folder, image_filter()), workspace.document
    if path is None or document is None:
        return
    image, earlier, number = document.image, document.metadata.prior, workspace.objects.number

    def read() -> Prior:
        return imported(path.name, gpucore.io.read_prior(path, image), number, earlier)

    def take(prior: Prior) -> None:
        workspace.announced.emit("")
        if workspace.document is document and document.metadata.prior is earlier:
            workspace.change(lambda document: document.set_prior(prior))
        else:
            workspace.noticed.emit(f"{path.name} was not imported: the work changed while it was being read.")

    workspace.announced.emit(f"Importing {path.name}…")
    workspace.disk.submit(read, take, workspace.report)


def remove_prior(workspace: Workspace) -> None:
    workspace.change(lambda document: document.set_prior(None))

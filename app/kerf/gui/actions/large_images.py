"""Opens an image that is too large for the main window in a browser, and saves its regions back into it."""

from collections.abc import Callable
from pathlib import Path

import gpucore
from gpucore.pixels import Region
from kerf.document import Document, LargeImage, LinkedRegion, Regions, Snapshot
from kerf.gui.actions.parts import Parts
from kerf.gui.browser.browser import Browser
from kerf.gui.dialogs import ask_to_save, filters_for
from kerf.gui.questions import confirm
from kerf.gui.widgets import button

_SAVE = "Save into the Large Image"


def install(parts: Parts) -> None:
    _LargeImages(parts)


class _LargeImages:
    """All that reads or writes a region's link runs on the disk's thread, and so in order."""

    def __init__(self, parts: Parts) -> None:
        self._parts, self._workspace = parts, parts.workspace
        self._regions = Regions(parts.data_folder / "regions")
        self._browser: Browser | None = None
        add, menu = parts.commands.add, parts.menus["file"]
        self._save_action = add(menu, "save_region", _SAVE, self._save, "Ctrl+Alt+S")
        self._back = add(
            menu, "large_image", "Back to the Large Image", self._go_back, "Ctrl+Shift+L", when=None
        )
        self._button = button(_SAVE, self._save)
        self._button.setToolTip("Write this region's objects into the labels of the whole image (Ctrl+Alt+S)")
        parts.add_controls(self._button)
        self._back.setVisible(False)
        self._offer_saving(False)
        self._workspace.opener.found_large.connect(self._browse)
        self._workspace.document_changed.connect(self._follow_document)

    def _browse(self, source: LargeImage) -> None:
        if self._browser:
            self._browser.view.shut_down()
            self._browser.deleteLater()
        self._browser = Browser(self._parts.window, self._workspace, source, self._regions)
        self._browser.region_saved.connect(self._open_region)
        self._back.setVisible(True)
        self._show_browser()

    def _show_browser(self) -> None:
        assert self._browser is not None
        self._browser.show()
        self._browser.raise_()
        self._browser.activateWindow()

    def _open_region(self, path: Path, large: LargeImage, area: Region, labels: Path | None) -> None:
        workspace = self._workspace

        def link() -> None:
            document, present = workspace.current, workspace.current.snapshot()

            def show(objects: Snapshot | None) -> None:
                if document is workspace.document:
                    self._offer_saving(True)
                    if objects is not None and document.holds(present):
                        workspace.change(lambda document: document.restore(objects, "Import"))

            workspace.disk.submit(
                lambda: self._regions.link(large, area, labels, document.source, present),
                show,
                workspace.report,
            )

        workspace.opener.open(path, then=link, as_image=True)
        self._parts.window.activateWindow()

    def _follow_document(self) -> None:
        def offer(region: LinkedRegion | None) -> None:
            if region and document is workspace.document:
                self._offer_saving(True)

        workspace, document = self._workspace, self._workspace.current
        self._offer_saving(False)
        if self._regions.has_named(document.source.name):
            workspace.disk.submit(lambda: self._regions.find(document.source), offer, workspace.report)

    def _offer_saving(self, is_region: bool) -> None:
        self._save_action.setVisible(is_region)
        self._button.setVisible(is_region)

    def _go_back(self) -> None:
        def ask(is_unsaved: bool) -> None:
            question = "This region has changes that the large image's labels lack.\n\nSave them there?"
            if is_unsaved and confirm(self._parts.window, _SAVE, question):
                self._save(then=self._show_browser)
            else:
                self._show_browser()

        def compare() -> None:
            document, snapshot = self._workspace.current, self._workspace.current.snapshot()
            self._workspace.disk.submit(
                lambda: self._linked(document).differs_from(snapshot), ask, lambda _: self._show_browser()
            )

        if self._save_action.isVisible():
            self._workspace.when_solved(compare)
        else:
            self._show_browser()

    def _save(self, then: Callable[[], object] = lambda: None) -> None:
        workspace, regions = self._workspace, self._regions

        def begin() -> None:
            document, snapshot = workspace.current, workspace.current.snapshot()

            def look() -> tuple[Path | None, Path]:
                region = self._linked(document)
                return regions.destination(region), regions.suggestion(region)

            def write(found: tuple[Path | None, Path]) -> None:
                title, filters = "Name the Large Image's Labels", filters_for([".ome.zarr"])
                if path := found[0] or ask_to_save(self._parts.window, title, found[1], filters):
                    workspace.announced.emit(f"Saving into {path.name}…")
                    workspace.disk.submit(
                        lambda: regions.save(self._linked(document), snapshot, path),
                        lambda _: finish(path),
                        workspace.report,
                    )

            workspace.disk.submit(look, write, workspace.report)

        def finish(path: Path) -> None:
            workspace.announced.emit("")
            workspace.noticed.emit(f"The region's objects are saved in {path}.")
            if self._browser:
                self._browser.show_last_labels()
            then()

        workspace.end_stroke()
        workspace.when_solved(begin)

    def _linked(self, document: Document) -> LinkedRegion:
        if (region := self._regions.find(document.source)) is None:
            raise gpucore.InputError(f"The note of where {document.source.name} lies is gone. Cut it again.")
        return region

"""Opens an image that is too large for the main window in a browser, and goes back to that."""

from kerf.document import LargeImage
from kerf.gui.actions.parts import Parts
from kerf.gui.browser.browser import Browser


def install(parts: Parts) -> None:
    browsers: list[Browser] = []  # at most one

    def browse(source: LargeImage) -> None:
        if browsers:
            browsers[0].view.shut_down()
            browsers.pop().deleteLater()
        browsers.append(Browser(parts.window, parts.workspace, source, parts.data_folder / "regions"))
        if (source.path / "labels").is_dir():
            browsers[0].show_labels(source.path)
        action.setVisible(True)
        show()

    def show() -> None:
        browsers[0].show()
        browsers[0].raise_()
        browsers[0].activateWindow()

    text = "Back to the Large Image"
    action = parts.commands.add(parts.menus["file"], "large_image", text, show, "Ctrl+Shift+L", when=None)
    action.setVisible(False)
    parts.workspace.opener.found_large.connect(browse)

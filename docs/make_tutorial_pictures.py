"""Follows the tutorials in the real window, and records their pictures and the README's.

python -m docs.make_tutorial_pictures
"""

import contextlib
import os
import re
import shutil
import tempfile
from pathlib import Path

import numpy as np
import PIL.Image
import PIL.ImageDraw
from PySide6.QtWidgets import QApplication, QComboBox

from docs.make_screenshots import FOLDER, SIZE, Recorder, name_object, sample
from kerf.cli import main as kerf
from kerf.gui.cutout.controls import CutoutControls
from kerf.gui.shell.window import MainWindow
from kerf.samples import SAMPLES
from tests.gui.user import User

ONE_CLICK = 275, 440
SUIT = 200, 330
# The strap and the wrist, which the click on the suit leaves out.
MISSED = [(250, 315), (256, 400), (258, 500)], [(238, 500), (185, 490), (120, 505)]
TABLEWARE = (
    ("cup", (165, 14), (415, 310)),
    ("saucer", (72, 72), (484, 392)),
    ("spoon", (320, 62), (428, 330)),
)
POINTER = np.array([(0, 0), (0, 34), (8, 27), (14, 40), (20, 37), (14, 25), (25, 25)])


def save(picture, name):
    picture.save(FOLDER / f"{name}.webp", quality=85)


def picture_on_canvas(user):
    """The image's part of the canvas, at the image's size."""
    Recorder(user).shoot()
    height, width = user.document.labels.shape
    first, last = user.on_canvas((0, 0)), user.on_canvas((width - 1, height - 1))
    seen = user.see()[first.y() : last.y(), first.x() : last.x()]
    return PIL.Image.fromarray(seen).resize((width, height), PIL.Image.Resampling.LANCZOS)


def with_pointer(picture, point):
    corners = (POINTER + point).ravel().tolist()
    PIL.ImageDraw.Draw(picture).polygon(corners, "white", "black", width=2)
    return picture


def side_by_side(*pictures, gap=12):
    width, height = pictures[0].size
    row = PIL.Image.new("RGBA", (len(pictures) * (width + gap) - gap, height))
    for number, picture in enumerate(pictures):
        row.paste(picture, (number * (width + gap), 0))
    return row


def show_cut_out(user):
    user.press("3")
    user.wait_until(lambda: not user.window.findChild(CutoutControls).preview.busy)


def cut_out(user):
    user.open(sample("astronaut"))
    user.wait_for_model()
    photo = picture_on_canvas(user)
    user.click(ONE_CLICK)
    user.wait_for_model()
    show_cut_out(user)
    save(side_by_side(with_pointer(photo, ONE_CLICK), picture_on_canvas(user)), "one-click")

    user.press("Ctrl+Z")
    user.press("1")
    user.click(SUIT)
    user.wait_for_model()
    clicked = with_pointer(picture_on_canvas(user), SUIT)
    user.press("F")
    for corners in MISSED:
        user.drag(*corners)
        user.wait_for_model()
    user.press("E")  # With the eraser, strokes do not fade.
    save(side_by_side(clicked, picture_on_canvas(user)), "tutorial-corrected")
    user.press("F")
    show_cut_out(user)
    save(Recorder(user).shoot(), "tutorial-cut-out")
    user.export("export_cutout", Path("astronaut.png").resolve())
    user.press("Ctrl+Del")  # The next tutorial begins this photo afresh.
    user.press("1")
    user.press("T")
    user.wait()


def label(user):
    def choose_labelme(dialog):
        dialog.findChild(QComboBox).setCurrentText("LabelMe")
        dialog.accept()

    folder = Path("photos").resolve()
    folder.mkdir()
    for each in SAMPLES:
        shutil.copy(each.image, folder)
    user.open(folder)
    user.wait_for_model()
    user.drag((15, 10), (370, 511))
    name_object(user, "person")
    user.press("Ctrl+Return")
    user.wait()
    user.press("Ctrl+Shift+Return")
    user.wait_for_model()
    for name, *corners in TABLEWARE:
        user.drag(*corners)
        user.wait_for_model()
        name_object(user, name)
    user.canvas.setFocus()
    save(Recorder(user).shoot(), "tutorial-data-set")
    user.press("Ctrl+Return")
    user.wait()
    with user.answering(choose_labelme):
        user.press("Ctrl+S")
        user.wait()
    user.wait()
    assert sorted(path.stem for path in folder.glob("*.json")) == ["astronaut", "cell", "coffee"]


def measure(user):
    page = (FOLDER.parent / "tutorials" / "measure.md").read_text("utf-8")
    exec(re.findall(r"```python\n(.*?)```", page, re.DOTALL)[0], {})
    for flags in ("--as overlay -o check.png", "-o cells/nuclei_labels.tif"):
        assert kerf(f"segment cells/nuclei.tif --prior rough.tif --split {flags}".split()) == 0
    rough, overlay = (PIL.Image.open(name).convert("RGB") for name in ("rough.tif", "check.png"))
    save(side_by_side(rough, overlay), "tutorial-nuclei")
    user.open(Path("cells").resolve())
    user.wait_for_model()
    assert np.array_equal(user.document.labels, PIL.Image.open("cells/nuclei_labels.tif"))
    save(Recorder(user).shoot(), "tutorial-measure")


def main():
    os.environ["QT_QPA_PLATFORM"] = "offscreen"
    _application = QApplication([])
    with tempfile.TemporaryDirectory() as home, contextlib.chdir(home):
        window = MainWindow("auto", Path(home, "window.ini"), Path(home), "sam2.1-tiny")
        window.preferences.theme.set("light")
        window.resize(*SIZE)
        window.show()
        user = User(window)
        cut_out(user)
        label(user)
        measure(user)
        user.quit()


if __name__ == "__main__":
    main()

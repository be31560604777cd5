"""Records the animation and the screenshots of the window's pages from the real window.

    python -m docs.make_screenshots

Each frame waits for its solve, so the animation shows what happens and not how fast.
"""

import os
import shutil
import tempfile
from pathlib import Path

import numpy as np
import PIL.Image
import tifffile
from PySide6.QtWidgets import QApplication
from scipy import ndimage
from scipy.interpolate import CubicSpline

from kerf.gui.shell.window import MainWindow
from kerf.samples import SAMPLES
from tests.gui.user import LEFT, RIGHT, User, pixels_of

FOLDER = Path(__file__).parent / "images"
SIZE = 1120, 790
FRAME_MS = 60
PIXELS_A_FRAME = 16

# The cursor rests on the shuttle, the helmet, the flag and the suit. The suit is clicked, and then the face.
RESTS = (405, 230), (360, 430), (40, 120), (110, 300)
FACE = 225, 120
STROKES = (
    [(165, 190), (175, 225), (215, 252), (262, 238), (280, 205), (235, 215)],
    [(252, 330), (256, 400), (258, 480)],
    [(190, 470), (150, 490), (115, 502)],
)
# Each object's name, and its click or the corners of its box.
TABLEWARE = (("cup", [(165, 14), (415, 310)]), ("saucer", [(150, 300)]), ("spoon", [(360, 280)]))
# The centre (z, y, x) and the radius of each, in micrometres.
NUCLEI = ((12, 14, 14, 8.5), (13, 31, 30, 9), (11, 13, 41, 7.5), (12, 34, 52, 7))
STACK_SHAPE, STACK_SPACING = (32, 180, 260), (0.75, 0.25, 0.25)


class Recorder:
    def __init__(self, user):
        self.user, self.frames, self.durations = user, [], []

    def shoot(self, milliseconds=FRAME_MS):
        window = self.user.window
        self.user.wait()
        self.user.see()
        self.user.wait_until(lambda: not (window.names.busy or window.strip.images.thumbnails.busy))
        window.status.refresh()
        self.user.see()
        screen = window.screen().grabWindow(window.winId()).toImage()
        self.frames.append(PIL.Image.fromarray(pixels_of(screen)[..., :3]))
        self.durations.append(milliseconds)
        return self.frames[-1]

    def drag(self, button, corners):
        """Along a smooth curve through `corners`."""
        distances = np.cumsum([0, *np.hypot(*np.diff(corners, axis=0).T)])
        curve = CubicSpline(distances, corners)
        self.user.hold(corners[0], button)
        for distance in np.linspace(0, distances[-1], round(distances[-1] / PIXELS_A_FRAME) + 1)[1:]:
            self.user.move_to(curve(distance))
            self.shoot()
        self.user.release(corners[-1], button)
        self.shoot(600)


def sample(name):
    return next(sample.image for sample in SAMPLES if sample.name == name)


def name_object(user, name):
    user.press("F2")
    user.type(name)


def record_cut(user):
    user.open(sample("astronaut"))
    user.wait_for_model()
    film = Recorder(user)
    for point in RESTS:
        user.move_to(point)
        film.shoot(700)
    for point in (RESTS[-1], FACE):
        user.click(point)
        film.shoot(900)
    user.press("F")
    for corners in STROKES:
        film.drag(LEFT, corners)
    user.press("3")
    film.shoot(2000)
    # The last stroke leads, for viewers that show only one frame.
    first, *rest = film.frames[-2:] + film.frames[:-2]
    durations = film.durations[-2:] + film.durations[:-2]
    first.save(
        FOLDER / "live-cut.webp",
        save_all=True,
        append_images=rest,
        duration=durations,
        quality=75,
        minimize_size=True,
    )

    user.press("1")
    user.window.preferences.theme.set("light")
    film.shoot().save(FOLDER / "window.webp", quality=88)


def shoot_objects(user):
    user.open(sample("coffee"))
    user.wait_for_model()
    for number, (name, points) in enumerate(TABLEWARE):
        if number:
            user.press("N")
        (user.click if len(points) == 1 else user.drag)(*points)
        name_object(user, name)
    user.canvas.setFocus()
    Recorder(user).shoot().save(FOLDER / "objects.webp", quality=88)


def shoot_labelling(user, folder):
    """The samples as a folder. The tableware has its work from the picture before."""
    folder.mkdir()
    for each in SAMPLES:
        shutil.copy(each.image, folder)
    work = user.document.snapshot()
    user.open(folder)
    opener = user.workspace.opener
    user.press("U")
    name_object(user, "person")
    user.press("Ctrl+Return")
    user.wait()
    opener.go_to(opener.data_set.index_of(folder / sample("coffee").name))
    user.wait_for_model()
    user.workspace.change(lambda document: document.restore(work, "Recovery"))
    for entry in work.metadata.objects:
        user.workspace.objects.rename(entry, entry.name)
    user.workspace.saver.autosave()
    Recorder(user).shoot().save(FOLDER / "labelling.webp", quality=88)


def write_nuclei(path):
    """Lumpy, mottled balls in photon noise."""
    random = np.random.default_rng(3)

    def field(micrometres):
        smooth = ndimage.gaussian_filter(
            random.normal(size=STACK_SHAPE), np.divide(micrometres, STACK_SPACING)
        )
        return smooth / smooth.std()

    places, lumps = np.moveaxis(np.indices(STACK_SHAPE), 0, -1) * STACK_SPACING, 0.5 * field(3)
    inside = np.any(
        [np.linalg.norm(places - centre, axis=-1) + lumps < radius for *centre, radius in NUCLEI], 0
    )
    light = 12 + ndimage.gaussian_filter(inside * (130 + 22 * field(0.6)), 0.8).clip(0)
    metadata = {"axes": "ZYX", "spacing": STACK_SPACING[0], "unit": "um"}
    pixels = random.poisson(light).clip(0, 255).astype(np.uint8)
    tifffile.imwrite(path, pixels, imagej=True, resolution=[1 / STACK_SPACING[1]] * 2, metadata=metadata)


def shoot_volume(user, path):
    write_nuclei(path)
    user.window.preferences.theme.set("dark")
    user.window.resize(SIZE[0], SIZE[1] + 30)
    user.workspace.pretrained.choose("none")
    user.open(path)
    user.press("F")
    name_object(user, "nucleus")
    user.drag((10, 165), (75, 150), (60, 110), (110, 60), (115, 15), (240, 20), (235, 90), button=RIGHT)
    for number, (_, y, x, _) in enumerate(NUCLEI):
        if number:
            user.press("N")
        centre = np.divide((x, y), STACK_SPACING[1])
        user.drag(*(centre + np.array([(-14, -8), (14, 8)])))
    user.canvas.setFocus()
    Recorder(user).shoot().save(FOLDER / "volume.webp", quality=80)


def main():
    os.environ["QT_QPA_PLATFORM"] = "offscreen"
    _application = QApplication([])
    FOLDER.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory() as home:
        window = MainWindow("auto", Path(home, "window.ini"), Path(home), "sam2.1-tiny")
        window.preferences.theme.set("dark")
        window.preferences.brush_size.set(12)
        window.preferences.tint_percent.set(25)
        window.resize(*SIZE)
        window.show()
        user = User(window)
        record_cut(user)
        shoot_objects(user)
        shoot_labelling(user, Path(home, "photos"))
        shoot_volume(user, Path(home, "nuclei.tif"))
        user.quit()


if __name__ == "__main__":
    main()

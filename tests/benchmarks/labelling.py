"""How many actions it takes to label COCO's objects afresh, in the real window with the real model.

The user is simulated. It knows each true mask, and sends mouse and key events to the window.
"""

import json
import os
import shutil
import tempfile
import warnings
from pathlib import Path
from types import SimpleNamespace

import numpy as np
from pycocotools import mask as rle
from PySide6.QtWidgets import QApplication

from kerf.gui.shell.window import MainWindow
from tests.benchmarks.accuracy.cases import COCO
from tests.benchmarks.accuracy.clicks import _centre_of_largest_error
from tests.benchmarks.accuracy.scores import iou
from tests.benchmarks.measure import benchmark, print_header, print_note, print_row
from tests.benchmarks.window_model import MODEL, fetch
from tests.gui.user import LEFT, RIGHT, User

PHOTOS, OBJECTS = 10, 5
WANTED_IOU, MOST_CORRECTIONS = 0.85, 8
WINDOW_SIZE = 1600, 1000
CASES = ("first ten", 0, "box"), ("next ten", PHOTOS, "box"), ("first ten", 0, "click")


def workload(skipped):
    """Ten photos by id: each one's name, and its largest objects that are no crowds, largest first."""
    listing = json.loads((COCO / "instances.json").read_text())
    names = {category["id"]: category["name"] for category in listing["categories"]}
    for entry in sorted(listing["images"], key=lambda entry: entry["id"])[skipped : skipped + PHOTOS]:
        own = [one for one in listing["annotations"] if one["image_id"] == entry["id"] and not one["iscrowd"]]
        objects = []
        for one in sorted(own, key=lambda one: -one["area"])[:OBJECTS]:
            outline = rle.merge(rle.frPyObjects(one["segmentation"], entry["height"], entry["width"]))
            with warnings.catch_warnings(action="ignore", category=DeprecationWarning):  # from its own code
                truth = rle.decode(outline) > 0
            objects.append(SimpleNamespace(name=names[one["category_id"]], truth=truth, scored=True))
        yield entry["file_name"], objects


def give_class(user, name):
    """Returns the number of actions: none for the last class, one for a hotkey, two for F2 and a name."""
    if user.workspace.objects.selected.name == name:
        return 0
    known = user.workspace.labelling.data_set.classes.get(name)
    if known and known.hotkey:
        user.press(f"Ctrl+{known.hotkey}")
        return 1
    user.press("F2")
    user.type(name)
    return 2


def outline(user, case, start):
    """Returns the number of actions, and whether they were enough. Each click is on the largest error."""
    actions = 0
    if start == "box":
        rows, columns = np.nonzero(case.truth)
        user.drag((columns.min() - 0.5, rows.min() - 0.5), (columns.max() + 0.5, rows.max() + 0.5))
        actions += 1
    while True:
        user.wait()
        mask = user.document.labels == user.workspace.objects.number
        if (is_enough := iou(mask, case) >= WANTED_IOU) or actions > MOST_CORRECTIONS:
            return actions, is_enough
        y, x = _centre_of_largest_error(mask, case)
        user.click((x, y), LEFT if case.truth[y, x] else RIGHT)
        actions += 1


def label_photos(folder, skipped, start):
    """For each object its actions, infinite if they were not enough, and its IoU when its photo is done."""
    photos = list(workload(skipped))
    (folder / "photos").mkdir()
    for name, _ in photos:
        shutil.copy(COCO / "images" / name, folder / "photos")
    window = MainWindow("auto", folder / "window.ini", folder, MODEL)
    window.resize(*WINDOW_SIZE)
    window.show()
    user, keys = User(window), 0
    user.open(folder / "photos")
    for name, cases in photos:
        user.wait_for_model()
        assert user.workspace.pretrained.ready, user.workspace.pretrained.problem
        assert user.workspace.opener.path.name == name
        counts = []
        for case in cases:
            if counts and start == "click":  # A box begins an object by itself.
                user.press("N")
                keys += 1
            marks, is_enough = outline(user, case, start)
            keys += give_class(user, case.name)
            assert user.workspace.objects.selected.name == case.name
            counts.append(keys + marks if is_enough else np.inf)
            keys = 0
        for number, (count, case) in enumerate(zip(counts, cases, strict=True), 1):
            yield count, iou(user.document.labels == number, case)
        user.press("Ctrl+Return")
        keys += 1
    user.quit()


@benchmark("window-labelling", uses="untimed", seconds=400, prepare=[fetch])
def actions_to_label_an_object():
    os.environ["QT_QPA_PLATFORM"] = "offscreen"
    _application = QApplication.instance() or QApplication([])
    print_header(
        "photos",
        "first mark",
        "objects",
        "median actions",
        "3 or fewer",
        "5 or fewer",
        "not reached",
        "last IoU",
    )
    for title, skipped, start in CASES:
        with tempfile.TemporaryDirectory() as folder:
            actions, overlaps = np.transpose([*label_photos(Path(folder), skipped, start)])
        counts = (int(chosen.sum()) for chosen in (actions <= 3, actions <= 5, np.isinf(actions)))
        print_row(title, start, len(actions), np.median(actions), *counts, overlaps.mean())
    print_note(f"Simulated input, with {MODEL}.")

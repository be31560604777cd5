"""The real window is killed during edits and saves. KERF_KILLS says how often."""

import json
import os
import random
import subprocess
import sys
import time
from itertools import count
from pathlib import Path

import pytest

from kerf.document.dataset import open_data_set
from tests.gui.data_sets import annotations_in, coco_file

KILLS = int(os.environ.get("KERF_KILLS", "2"))


def label_until_killed(path):
    """Adds a dot to the ball, saves, and prints the ball's area. Every other save is not waited for."""
    from PySide6.QtWidgets import QApplication

    from kerf.gui.shell.window import MainWindow
    from tests.gui.user import User

    _application, home = QApplication([]), path.parents[1] / "home"
    user = User(MainWindow("cpu", home / "window.ini", home, None))
    user.window.show()
    user.open(path)
    user.press("L")
    for step in count():
        labels = user.document.labels
        x, y = next((x, y) for y in range(2, 40, 4) for x in range(2, 236, 4) if not labels[y, x])
        user.drag((x - 1, y - 1), (x + 2, y - 1), (x + 2, y + 2), (x - 1, y + 2))
        user.press("Ctrl+S")
        if step % 2 == 0:
            user.wait()
            print((user.document.labels == 1).sum(), flush=True)


@pytest.mark.timeout(1800)
def test_kills_of_the_window_lose_nothing_that_was_saved(tmp_path):
    path = coco_file(tmp_path / "set")
    first, others, rng, told = path.read_bytes(), annotations_in(path), random.Random(0), 0
    del others[101]
    for _ in range(KILLS):
        with subprocess.Popen(
            [sys.executable, "-m", "tests.gui.test_killed_window", path], stdout=subprocess.PIPE
        ) as child:
            lines = [child.stdout.readline()]
            time.sleep(rng.uniform(0, 0.3))
            assert child.poll() is None
            child.kill()
            lines += child.stdout
        assert int(lines[0]) > told
        told, saved = int(lines[-1]), annotations_in(path)
        assert saved.pop(101)["area"] >= told
        assert saved == others
    data_set = open_data_set(path, tmp_path / "home")
    assert data_set.save()[1:] == ((), ())
    assert len(json.loads(path.read_bytes())["annotations"]) == len(others) + 1
    assert (data_set.first_versions / path.name).read_bytes() == first


if __name__ == "__main__":
    label_until_killed(Path(sys.argv[1]))

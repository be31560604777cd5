"""The window with the real weights. Each picture costs seconds to encode, so each test is a whole visit."""

import json
import shutil

import numpy as np
import pytest
import tifffile

import gpucore
from kerf.cli import main
from kerf.samples import FOLDER
from tests.document.test_scans import two_channels
from tests.gui.user import RIGHT

pytest.importorskip("transformers")

# (x, y) in coffee.jpg
COFFEE, SAUCER, TABLE, SPOON = (290, 140), (150, 300), (540, 60), (360, 290)
SUIT, FLAG, ROCKET = (150, 300), (40, 60), (420, 120)  # in astronaut.jpg


def holds(labels, *points):
    return [int(labels[y, x]) for x, y in points]


def previewed(user):
    """The preview, at the image's size."""
    preview, mask = user.workspace.clicks.preview, np.zeros(user.document.labels.shape, bool)
    x0, y0, x1, y1 = preview.box
    rows, columns = (
        np.arange(n) * size // n for n, size in zip((y1 - y0, x1 - x0), preview.mask.shape, strict=True)
    )
    mask[y0:y1, x0:x1] = preview.mask[np.ix_(rows, columns)]
    return mask


def overlap(one, other):
    return (one & other).sum() / (one | other).sum()


@pytest.fixture
def photo(tmp_path):
    return shutil.copyfile(FOLDER / "coffee.jpg", tmp_path / "a.jpg")


def test_hover_click_correct_save_and_open_with_no_model(start_kerf, photo, tmp_path, capsys):
    user = start_kerf(path=photo, model="auto")
    user.wait_for_model()
    user.window.status.refresh()
    assert user.window.status.model.text() == "Model sam2.1-tiny"

    bare = user.color_at(COFFEE)
    user.move_to((COFFEE[0] + 20, COFFEE[1]))
    user.wait()
    assert user.color_at(COFFEE) != bare
    assert not user.document.touched
    areas = {}
    for _ in range(3):
        user.press("P")
        user.wait()
        areas[user.workspace.clicks.preview.level] = previewed(user).sum()
    assert areas[0] > areas[1] >= areas[2]

    promised = previewed(user)
    user.click((COFFEE[0] + 20, COFFEE[1]))
    user.wait()
    assert user.workspace.clicks.preview is None
    assert overlap(user.document.labels == 1, promised) > 0.9
    taken = user.document.snapshot()
    for _ in range(3):
        user.press("P")
        user.wait()
        level = user.document.metadata.objects[0].level
        assert user.document.labels.sum() == pytest.approx(areas[level], rel=0.1)
    for _ in range(3):
        user.press("Ctrl+Z")
    assert user.document.holds(taken)

    user.click(SAUCER)
    user.wait()
    added = user.document.labels.copy()
    assert (added >= taken.labels).all()
    assert holds(added, COFFEE, (160, 330), TABLE) == [1, 1, 0]
    user.click(SPOON, RIGHT)
    user.wait()
    assert (user.document.labels <= added).all()

    with user.choosing(tmp_path / "work.kerf"):
        user.press("Ctrl+S")
    user.wait()
    saved = user.document.snapshot()
    user.quit()
    other = start_kerf(path=tmp_path / "work.kerf", model="none")
    other.wait()
    assert other.document.holds(saved)
    other.click(TABLE)
    other.wait()
    assert (other.document.labels >= saved.labels).all()
    assert main(["segment", str(tmp_path / "work.kerf"), "-o", str(tmp_path / "mask.png"), "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["model"] == "sam2.1-tiny"


def test_the_subject_waits_for_the_model_and_the_next_image_is_ready_at_once(start_kerf, photo, monkeypatch):
    shutil.copyfile(FOLDER / "astronaut.jpg", photo.with_name("0.jpg"))
    user = start_kerf()
    user.open(photo.with_name("0.jpg"))
    user.window.commands["model_auto"].trigger()
    user.press("U")
    assert not user.document.has_prompts
    user.wait_for_model()
    assert holds(user.document.labels, SUIT, FLAG, ROCKET) == [1, 0, 0]
    assert user.document.metadata.made_by.name == "sam2.1-tiny"

    monkeypatch.setattr(gpucore, "ImageEncoding", None)
    for key in "DA":
        user.press(key)
        user.wait()
        assert user.workspace.pretrained.ready
    assert user.banner == ""


def test_other_channels_are_cut_by_the_model_too_in_one_step(start_kerf, tmp_path):
    pixels, disc = (one.repeat(4, -1).repeat(4, -2) for one in two_channels())
    tifffile.imwrite(tmp_path / "a.ome.tif", pixels, metadata={"axes": "CYX"})
    user = start_kerf(path=tmp_path / "a.ome.tif", model="auto")
    user.wait_for_model()
    user.drag((16, 16), (144, 144))
    user.wait()
    before = user.document.labels.copy()
    user.workspace.change(lambda document: document.set_channels([0]))
    user.wait_for_model()
    assert user.document.metadata.made_by.name == "sam2.1-tiny"
    assert overlap(user.document.labels > 0, disc) > 0.95 > overlap(before > 0, disc)
    after = user.document.labels.copy()
    for keys, expected in (("Ctrl+Z", before), ("Ctrl+Shift+Z", after)):
        user.press(keys)
        user.wait_for_model()
        np.testing.assert_array_equal(user.document.labels, expected)

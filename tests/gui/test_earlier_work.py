"""Work is kept when its file, or another window, changes under it."""

import json

import numpy as np
import PIL.Image
import pytest

from kerf.document import load_project
from tests.document.scene import tag
from tests.gui.user import RIGHT


def test_unsaved_strokes_are_offered_after_another_window_saved_the_project(
    boxed, start_kerf, scene, tmp_path
):
    project = tmp_path / "work.kerf"
    boxed.export("save", project)
    other = start_kerf(path=project)
    other.wait()
    other.click(scene.grass, RIGHT)
    other.wait()
    other.quit()
    boxed.press("N")
    boxed.press("Ctrl+S")
    boxed.wait_until(lambda: "is kept as" in boxed.banner)
    boxed.wait()  # The notice may come before the project is written.
    assert len(load_project(project).metadata.objects) == 2
    boxed.click_button("Open It")
    boxed.wait()
    assert boxed.document.strokes[110, 135] == -1


def test_an_image_that_is_tagged_while_open_keeps_its_latest_stroke(boxed, scene):
    tag(scene.path)
    boxed.click(scene.grass, RIGHT)
    boxed.open(scene.path)
    assert boxed.document.strokes[110, 135] == -1
    assert np.array_equal(boxed.document.labels, scene.both)


def test_work_on_an_image_that_was_compressed_again_is_one_click_away(user, start_kerf, scene):
    photo = scene.path.with_suffix(".jpg")
    PIL.Image.fromarray(scene.pixels).save(photo, quality=95)
    user.open(photo)
    user.click(scene.grass, RIGHT)
    user.quit()
    PIL.Image.fromarray(scene.pixels).save(photo, quality=80)
    user = start_kerf(path=photo)
    user.wait()
    assert not user.document.has_prompts
    user.click_button("Use It Here")
    assert user.document.strokes[110, 135] == -1


@pytest.mark.parametrize("change", ["renamed", "compressed", "cropped", "mirrored"])
def test_annotations_fit_an_image_that_changed_while_it_was_open(boxed, scene, tmp_path, change):
    changed = {"cropped": scene.pixels[10:], "mirrored": scene.pixels[:, ::-1]}.get(change, scene.pixels)
    if change == "renamed":
        scene.path.rename(scene.path.with_name("cup.png"))
    else:
        PIL.Image.fromarray(changed).save(scene.path, "JPEG", quality=85)
    boxed.export("export_coco", out := tmp_path / "coco.json")
    if change in ("cropped", "mirrored"):
        assert "would not fit" in boxed.banner
        assert not out.exists()
    else:
        [image] = json.loads(out.read_bytes())["images"]
        assert image["file_name"] == ("cup.png" if change == "renamed" else "scene.png")

"""The command, the batch and the window write the same bytes, for every kind of export."""

from pathlib import Path

import numpy as np
import PIL.Image
import pytest

from kerf.cli import main
from kerf.pipeline import EXPORTS, Kind
from tests.document.scene import Scene, Volume
from tests.gui.user import RIGHT

# What follows the stem in a batch's files. A COCO file has no stem.
PICTURE_FILES = {
    "cutout": "_cutout.png",
    "mask": ".png",
    "labels": "_labels.png",
    "overlay": "_overlay.png",
    "table": "_objects.csv",
    "coco": None,
    "coco-polygons": None,
    "yolo": ".txt",
    "labelme": ".json",
}
VOLUME_FILES = {
    "cutout": "_cutout.nii.gz",
    "mask": ".nii.gz",
    "labels": "_labels.nii.gz",
    "overlay": "_overlay.tif",
    "table": "_objects.csv",
}


@pytest.fixture(autouse=True)
def in_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def kerf(line):
    assert main([*line.split(), "--backend", "cpu"]) == 0


def segment(source, kind, output):
    kerf(
        f"segment {source} "
        + (f"-o m.npy --table {output}" if kind == "table" else f"--as {kind} -o {output}")
    )


def exported(folder):
    return {
        file.name: file.read_bytes()
        for file in Path(folder).iterdir()
        if file.is_file() and file.stem != "report"
    }


def save_project(user, path):
    with user.choosing(Path(path).absolute()):
        user.press("Ctrl+S")
    user.wait()


def name_objects(user, *names):
    """From the last object to the first."""
    for name in names:
        user.press("F2")
        user.type(name)
        user.press("W")


def check_all_three(user, stem, endings, command_source, batch_source):
    for kind, ending in endings.items():
        name = stem + ending if ending else "annotations.json"
        Path(f"{kind}/window").mkdir(parents=True)
        user.export(f"export_{kind}", Path(kind, "window", name).absolute())
        segment(command_source, kind, f"{kind}/command/{name}")
        kerf(f"batch {batch_source} -o {kind}/batch --as {kind} --workers 1")
        window = exported(f"{kind}/window")
        assert name in window
        assert exported(f"{kind}/command") == window, kind
        assert exported(f"{kind}/batch") == window, kind


def test_every_kind_is_compared():
    assert {*PICTURE_FILES, Kind.SURFACES} == set(Kind) == set(EXPORTS)


def test_two_boxes_give_the_same_files(two, scene):
    drawn = [",".join(map(str, entry.box)) for entry in two.document.metadata.objects]
    Path("images/list.csv").write_text("image,x0,y0,x1,y1\n" + "".join(f"scene.png,{box}\n" for box in drawn))
    flags = " ".join(f"--box {box}" for box in drawn)
    check_all_three(two, "scene", PICTURE_FILES, f"images/scene.png {flags}", "images/list.csv")
    np.testing.assert_array_equal(PIL.Image.open("mask/window/scene.png"), scene.disc + 2 * scene.square)


def test_a_project_with_names_strokes_and_a_hidden_object_gives_the_same_files(two, scene):
    name_objects(two, "ant", "zebra")
    two.press("V")
    two.drag((10, 140), (60, 140), button=RIGHT)
    two.wait()
    save_project(two, "images/scene.kerf")
    check_all_three(two, "scene", PICTURE_FILES, "images/scene.kerf", "images")
    assert Path("yolo/window/classes.txt").read_text() == "ant\nzebra\n"
    assert [line[0] for line in Path("yolo/window/scene.txt").read_text().splitlines()] == ["1", "0"]


def test_a_volume_gives_the_same_files(user):
    volume = Volume(Path("scans/head.nii.gz").absolute())
    np.save("ball.npy", volume.ball)
    user.open(volume.path)
    user.import_prior(Path("ball.npy").absolute())
    Path("scans/list.csv").write_text("image,prior\nhead.nii.gz,../ball.npy\n")
    check_all_three(user, "head", VOLUME_FILES, "scans/head.nii.gz --prior ball.npy", "scans/list.csv")


def test_a_folder_of_projects_gets_the_same_class_numbers_together_or_one_by_one(user):
    for stem, name in (("frame2", "zebra"), ("frame10", "ant")):
        scene = Scene(Path(f"images/{stem}.png").absolute(), seed=len(stem))
        user.open(scene.path)
        user.drag(scene.disc_box[:2], scene.disc_box[2:])
        name_objects(user, name)
        user.wait()
        save_project(user, f"images/{stem}.kerf")
        segment(f"images/{stem}.kerf", "yolo", f"command/{stem}.txt")
    kerf("batch images -o batch --as yolo --workers 1")
    Path("window").mkdir()
    user.export("export_folder_yolo", Path("window").absolute())
    assert exported("command") == exported("batch") == exported("window")
    assert Path("window/classes.txt").read_text() == "zebra\nant\n"

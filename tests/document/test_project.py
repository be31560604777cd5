import io
import json
import subprocess
import sys
import zipfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import PIL.Image
import pytest

import gpucore
from kerf.document import (
    Document,
    ObjectEntry,
    final_labels,
    live_segmentation,
    load_project,
    object_names,
    save_project,
)
from tests.document.scene import Volume
from tests.systems import KILLED, SIGKILL

VERSION_1 = Path(__file__).parent / "fixtures" / "version1.kerf"
VERSION_1_VOLUME = VERSION_1.with_name("version1-volume.kerf")
DISC = {"number": 1, "name": "disc", "color": "#19b5fe", "visible": True, "box": None}


def saved(document, path):
    save_project(path, document.source, document.snapshot())
    return path


def altered(path, members=None, **fields):
    """A copy of the first version's fixture, with members replaced or dropped and manifest fields changed."""
    with zipfile.ZipFile(VERSION_1) as archive:
        content = {name: archive.read(name) for name in archive.namelist()}
    content["project.json"] = json.dumps(json.loads(content["project.json"]) | fields)
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in (content | (members or {})).items():
            if data is not None:
                archive.writestr(name, data)
    return path


def npy(array):
    buffer = io.BytesIO()
    np.save(buffer, array, allow_pickle=True)
    return buffer.getvalue()


def test_a_project_needs_nothing_beside_it(boxed, scene, tmp_path):
    path = saved(boxed, tmp_path / "work.kerf")
    scene.path.unlink()
    loaded = load_project(path)
    assert np.array_equal(loaded.source.image.pixels, scene.pixels)
    assert np.array_equal(loaded.labels, scene.both)
    assert loaded.metadata.boxes == [scene.box]
    np.testing.assert_equal(loaded.metadata.model.to_arrays(), boxed.metadata.model.to_arrays())
    assert not loaded.modified


def test_the_first_version_still_opens(scene):
    loaded = load_project(VERSION_1)
    assert loaded.metadata.objects == (
        ObjectEntry(1, "disc", "#19b5fe", True, (30, 20, 140, 130)),
        ObjectEntry(300, "carré", "#aa00ff", False, None),
    )
    assert object_names(VERSION_1) == ["disc", *[""] * 298, "carré"]
    assert loaded.metadata.settings == gpucore.SegmentSettings(smoothness=2, color_weight=0.5)
    assert (loaded.image.spacing, loaded.image.unit) == ((0.25, 0.25), "mm")
    assert loaded.metadata.model is not None
    assert loaded.metadata.prior.name == "half.png"
    assert np.array_equal(loaded.metadata.prior.values, 300 * scene.square[::2, ::2])
    assert (loaded.strokes[110, 135], loaded.strokes[60, 170]) == (-1, 300)
    assert np.array_equal(loaded.labels, scene.disc + 300 * scene.square)


def test_the_first_versions_volume_still_opens(tmp_path):
    loaded, volume = load_project(VERSION_1_VOLUME), Volume(tmp_path / "volume.npy")
    assert np.array_equal(loaded.image.affine, volume.affine)
    assert loaded.metadata.boxes == [(4, 3, 1, 33, 32, 18)]
    assert loaded.metadata.settings.connectivity == 26
    assert np.flatnonzero(loaded.stroked_slices(0)).tolist() == [9]
    assert np.array_equal(loaded.labels, volume.ball)


def test_a_first_version_project_of_an_array_whose_axes_are_now_asked_for_still_opens():
    loaded = load_project(VERSION_1.with_name("version1-bare-array.kerf"))
    assert (loaded.image.axes, loaded.labels.shape) == ("ZYX", (8, 8, 31))
    assert loaded.metadata.boxes == [(1, 1, 1, 20, 7, 7)]


def test_the_second_version_opens_with_its_corrections_in_order_and_needs_no_model(scene):
    loaded = load_project(VERSION_1.with_name("version2.kerf"))
    assert [(entry.box, entry.level) for entry in loaded.metadata.objects] == [
        (None, 2),
        ((157, 47, 184, 74), None),
    ]
    assert (loaded.metadata.made_by.name, loaded.metadata.made_by.device) == ("sam2.1-tiny", "cpu")
    assert [loaded.labels[y, x] for x, y in (scene.disc_centre, scene.square_centre, (20, 130))] == [1, 2, 1]
    live = live_segmentation(loaded.image, "cpu")
    loaded.snapshot().load_into(live)
    live.set_strokes(0, 115, np.zeros((35, 40), int))  # The last correction, on the grass.
    live.commit()
    assert not live.labels()[115:, :40].any()
    assert np.mean(live.labels() != scene.disc + 2 * scene.square) < 0.005


def test_a_project_cannot_choose_a_model(tmp_path):
    loaded = load_project(altered(tmp_path / "a.kerf", settings={"model": "someone/weights"}))
    assert loaded.metadata.settings.model is None


def test_a_file_name_that_is_not_unicode_is_saved(document, tmp_path):
    document.source = replace(document.source, name="caf\udce9.png")
    assert load_project(saved(document, tmp_path / "a.kerf")).source.name == "caf\udce9.png"


def test_export_gives_the_stored_mask_without_qt_or_a_solver(tmp_path):
    stripes = np.zeros((150, 240), np.uint8)
    stripes[::2], stripes[::3] = 1, 7
    project, mask = altered(tmp_path / "a.kerf", {"labels.npy": npy(stripes)}), tmp_path / "mask.png"
    script = (
        "import sys; from kerf.cli import main; assert main(sys.argv[1:]) == 0;"
        "assert not {'PySide6', 'numba', 'cupy'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script, "segment", project, "-o", mask], check=True, timeout=120)
    assert np.array_equal(PIL.Image.open(mask), stripes)


def test_a_project_saved_before_its_solve_ended_is_solved_for_export(document, scene, tmp_path):
    document.set_box(scene.box)
    assert np.array_equal(final_labels(load_project(saved(document, tmp_path / "a.kerf")), "cpu"), scene.both)


def test_a_turned_photo_stays_upright_and_a_deep_one_deep(tmp_path):
    exif = PIL.Image.Exif()
    exif[0x0112] = 6
    PIL.Image.new("RGB", (50, 20)).save(tmp_path / "turned.jpg", exif=exif)
    PIL.Image.fromarray(np.full((5, 7), 40_000, np.uint16)).save(tmp_path / "deep.tif")
    turned, deep = (
        load_project(saved(Document.of_image(tmp_path / name), tmp_path / "a.kerf"))
        for name in ("turned.jpg", "deep.tif")
    )
    assert turned.labels.shape == (50, 20)
    assert deep.source.image.pixels.max() == 40_000


def test_the_model_of_very_many_objects_is_not_taken_for_damage(boxed, tmp_path):
    one = boxed.metadata.model.to_arrays()
    count = 1 + 2**25 // one["leanings"].nbytes
    many = one | {name: np.concatenate([one[name]] * count) for name in ("objects", "mixtures", "leanings")}
    many["objects"][:, 0] = range(1, count + 1)
    model = gpucore.AppearanceModel.from_arrays(many)
    boxed.metadata = replace(boxed.metadata.with_numbers(range(1, count + 1)), model=model)
    assert load_project(saved(boxed, tmp_path / "many.kerf")).metadata.model == model


def test_a_newer_project_says_to_upgrade_and_is_left_alone(tmp_path):
    path = altered(tmp_path / "new.kerf", {"labels.npy": None}, version=3)
    before = path.read_bytes()
    with pytest.raises(gpucore.InputError, match=r"new\.kerf was saved by a newer Kerf.*Upgrade"):
        load_project(path)
    assert path.read_bytes() == before


@pytest.mark.parametrize(
    "damage",
    [
        {"members": {"project.json": None}},
        {"members": {"project.json": "[1, 2]"}},
        {"members": {"project.json": b"\xff{"}},
        {"members": {"labels.npy": None}},
        {"members": {"labels.npy": npy(np.zeros((240, 150), np.uint8))}},
        {"members": {"labels.npy": npy(np.zeros((150, 240), np.float32))}},
        {"members": {"labels.npy": npy(np.full((150, 240), None))}},
        {"members": {"labels.npy": bytes(2**26)}},
        {"members": {"strokes.npy": npy(np.full((150, 240), -7, np.int16))}},
        {"members": {"image.png": b"not a picture"}},
        {"format": "other"},
        {"version": "one"},
        {"members": {"labels.npy": npy(np.full((150, 240), 40_000, np.uint16))}},
        {"members": {"prior.npy": None}},
        {"members": {"prior.npy": npy(np.full((75, 120), np.nan, np.float32))}},
        {"members": {"prior.npy": npy(np.ones((2, 75, 120), np.uint16))}},
        {"objects": []},
        {"objects": [DISC, DISC]},
        *(
            {"objects": [field | {key: DISC[key] for key in DISC if key not in field}]}
            for field in (
                {"box": [0, 0, 999, 10]},
                {"box": [5, 5, 5, 9]},
                {"box": [0.5, 0, 9, 9]},
                {"box": [1, 2, 3]},
                {"box": [0, 0, 0, 9, 9, 1]},
                {"number": 0},
                {"number": 2**15},
                {"color": "blue"},
                {"name": None},
            )
        ),
        {"pixel_size": {"spacing": [1, 1, 1], "unit": None}},
        {"pixel_size": {"spacing": [0, 1], "unit": None}},
        {"image": {"name": "a.png", "member": "image.png", "shape": [150, 240], "axes": None, "time": 4}},
        {"settings": {"smoothness": -1}},
        {"settings": {"method": "magic"}},
        {"solved": "no"},
    ],
    ids=lambda damage: str(damage)[:44],
)
def test_damage_is_named(tmp_path, damage):
    with pytest.raises(gpucore.InputError, match=r"bad\.kerf is damaged"):
        load_project(altered(tmp_path / "bad.kerf", **damage))


def test_a_cut_or_flipped_byte_is_never_misread(tmp_path, scene):
    whole, path = VERSION_1.read_bytes(), tmp_path / "bad.kerf"
    refused, model = 0, load_project(VERSION_1).metadata.model
    for position in range(0, len(whole), 23):
        flipped = bytearray(whole)
        flipped[position] ^= 0x55
        for content in (whole[:position], flipped):
            path.write_bytes(content)
            try:
                loaded = load_project(path)
            except gpucore.InputError:
                refused += 1
            else:
                assert np.array_equal(loaded.labels, scene.disc + 300 * scene.square)
                assert loaded.metadata.model in (model, None)
    assert refused > len(whole) // 23


@pytest.mark.parametrize("call", ["os.fsync", "pathlib.Path.replace"])
def test_a_kill_during_a_save_leaves_the_last_one_whole(tmp_path, scene, call):
    path = altered(tmp_path / "work.kerf")
    script = f"""
import os, pathlib, sys
from kerf.document import load_project, save_project
path = pathlib.Path(sys.argv[1])
document = load_project(path)
document.clear()
{call} = lambda *_: os.kill(os.getpid(), {SIGKILL:d})
save_project(path, document.source, document.snapshot())
"""
    assert subprocess.run([sys.executable, "-c", script, path], timeout=120).returncode == KILLED
    assert np.array_equal(load_project(path).labels, scene.disc + 300 * scene.square)


@pytest.mark.parametrize("member", ["model/version.npy", "model/mixtures.npy"])
def test_a_model_of_another_release_is_left_out_and_the_work_still_opens(tmp_path, member):
    loaded, whole = (
        load_project(altered(tmp_path / "other.kerf", {member: npy(np.array(99))})),
        load_project(VERSION_1),
    )
    assert loaded.metadata == replace(whole.metadata, model=None)
    assert np.array_equal(loaded.labels, whole.labels)

import shutil

import numpy as np
import pytest

import gpucore
from kerf.document import (
    Autosaves,
    ChangedMeanwhileError,
    ReadOptions,
    Rect,
    files_beside,
    files_in,
    load_project,
)
from tests.document.scene import Scene, Volume


@pytest.fixture
def autosaves(tmp_path):
    return Autosaves(tmp_path / "autosave")


def autosave(autosaves, document):
    return autosaves.write(document.origin, document.source, document.snapshot())


def save(autosaves, document, path):
    work = document.snapshot()
    document.mark_saved(autosaves.save(path, document.origin, document.source, work), work, document.revision)


def test_work_comes_back_with_its_image_even_in_a_moved_folder(autosaves, boxed, scene, tmp_path):
    autosave(autosaves, boxed)
    assert autosaves.latest() == scene.path
    opened = autosaves.open(scene.path.parent.rename(tmp_path / "moved") / scene.path.name)
    assert opened.recovered
    assert np.array_equal(opened.document.labels, scene.both)


@pytest.mark.parametrize("is_name_reused", [False, True])
def test_work_comes_back_with_a_renamed_image(autosaves, boxed, scene, is_name_reused):
    autosave(autosaves, boxed)
    renamed = scene.path.rename(scene.path.with_name("cup_001.png"))
    if is_name_reused:
        Scene(scene.path, seed=1)
    assert np.array_equal(Autosaves(autosaves.folder).open(renamed).document.labels, scene.both)
    assert autosaves.latest() == renamed


def test_a_copy_in_the_same_folder_leaves_the_work_with_the_original(autosaves, boxed, scene):
    autosave(autosaves, boxed)
    assert not autosaves.open(shutil.copy(scene.path, scene.path.with_name("copy.png"))).document.has_prompts
    assert autosaves.open(scene.path).recovered


def test_work_is_not_laid_over_another_picture_of_the_same_name(autosaves, boxed, scene):
    autosave(autosaves, boxed)
    assert not autosaves.open(Scene(scene.path, seed=1).path).document.has_prompts


def test_cleared_work_leaves_no_autosave(autosaves, boxed):
    autosave(autosaves, boxed)
    boxed.clear()
    autosave(autosaves, boxed)
    assert list(autosaves.folder.iterdir()) == []


def test_autosave_leaves_the_project_alone_and_recovery_can_be_undone(autosaves, boxed, scene, tmp_path):
    project = tmp_path / "work.kerf"
    save(autosaves, boxed, project)
    boxed.clear()
    autosave(autosaves, boxed)
    assert np.array_equal(load_project(project).labels, scene.both)
    recovered = autosaves.open(project).document
    assert recovered.modified
    assert not recovered.labels.any()
    recovered.undo()
    assert np.array_equal(recovered.labels, scene.both)
    assert not recovered.modified


def test_an_image_opens_the_project_that_it_was_saved_to(autosaves, boxed, scene, tmp_path):
    autosave(autosaves, boxed)
    save(autosaves, boxed, tmp_path / "elsewhere.kerf")
    opened = autosaves.open(scene.path)
    assert (opened.document.project_path, opened.recovered) == (tmp_path / "elsewhere.kerf", False)
    assert autosaves.latest() is None


def test_a_project_beside_an_image_is_used_only_if_it_holds_that_image(autosaves, boxed, scene, tmp_path):
    beside = scene.path.with_suffix(".kerf")
    save(Autosaves(tmp_path / "another computer"), boxed, beside)
    assert autosaves.open(scene.path).document.project_path == beside
    assert autosaves.open(Scene(scene.path, seed=1).path).document.project_path is None


def test_a_copied_folder_has_its_own_projects(autosaves, boxed, scene, tmp_path):
    save(autosaves, boxed, scene.path.with_suffix(".kerf"))
    copy = shutil.copytree(scene.path.parent, tmp_path / "copy")
    assert autosaves.open(copy / "scene.png").document.project_path == copy / "scene.kerf"
    (copy / "scene.kerf").unlink()
    assert autosaves.open(copy / "scene.png").document.project_path is None


def test_a_copied_folder_has_its_own_autosaves(autosaves, boxed, scene, tmp_path):
    autosave(autosaves, boxed)
    other = autosaves.open(shutil.copytree(scene.path.parent, tmp_path / "copy") / "scene.png").document
    assert not other.has_prompts
    other.set_box(Rect(1, 1, 9, 9))
    autosave(autosaves, other)
    assert autosaves.open(scene.path).document.metadata.boxes == [scene.box]


def test_a_second_window_neither_discards_nor_overwrites_the_first_ones_work(autosaves, boxed, scene):
    second = Autosaves(autosaves.folder)
    other = second.open(scene.path).document
    assert autosave(autosaves, boxed) is None
    autosave(second, other)
    assert Autosaves(autosaves.folder).open(scene.path).document.metadata.boxes == [scene.box]

    other.set_box(Rect(1, 1, 9, 9))
    assert np.array_equal(load_project(autosave(second, other)).labels, scene.both)
    assert autosave(second, other) is None
    assert Autosaves(autosaves.folder).open(scene.path).document.metadata.boxes == [(1, 1, 9, 9)]


def test_a_damaged_autosave_is_kept_and_the_image_still_opens(autosaves, boxed, scene):
    autosave(autosaves, boxed)
    [draft] = autosaves.folder.glob("*.draft")
    draft.write_bytes(b"junk")
    opened = autosaves.open(scene.path)
    [kept] = autosaves.folder.glob("*.unreadable")
    assert str(kept) in opened.problem
    assert kept.read_bytes() == b"junk"
    assert not opened.document.has_prompts
    assert autosaves.latest() is None


def test_axes_are_asked_for_once_and_each_answer_keeps_its_own_work(autosaves, tmp_path):
    path = tmp_path / "three.npy"
    np.save(path, np.zeros((3, 30, 40), np.uint8))
    with pytest.raises(gpucore.io.AmbiguousAxesError):
        autosaves.open(path)
    volume = autosaves.open(path, ReadOptions("ZYX")).document
    volume.add_object("nucleus")
    autosave(autosaves, volume)
    assert Autosaves(autosaves.folder).open(path).document.metadata.names == ["object", "nucleus"]

    picture = autosaves.open(path, ReadOptions("CYX"))
    assert (picture.document.labels.shape, picture.recovered, picture.problem) == ((30, 40), False, None)
    assert autosaves.open(path, ReadOptions("ZYX")).recovered


def test_naming_the_axes_that_a_file_has_anyway_finds_the_same_work(autosaves, boxed, scene, tmp_path):
    autosave(autosaves, boxed)
    assert autosaves.open(scene.path, ReadOptions("YXC")).recovered
    volume = autosaves.open(Volume(tmp_path / "cells.tif").path).document
    volume.add_object("nucleus")
    autosave(autosaves, volume)
    assert autosaves.open(tmp_path / "cells.tif", ReadOptions("ZYX")).recovered


def test_a_project_beside_a_compressed_volume_is_found(autosaves, tmp_path):
    volume = Volume(tmp_path / "head.nii.gz")
    save(Autosaves(tmp_path / "elsewhere"), autosaves.open(volume.path).document, tmp_path / "head.kerf")
    assert autosaves.open(volume.path).document.project_path == tmp_path / "head.kerf"
    Volume(tmp_path / "head_mask.nii.gz")
    assert files_in(tmp_path) == [volume.path]


def test_a_project_that_changed_meanwhile_is_left_alone_and_the_work_is_kept(
    autosaves, boxed, scene, tmp_path
):
    project = tmp_path / "work.kerf"
    save(autosaves, boxed, project)
    save(autosaves, boxed, project)
    project.write_bytes(b"another program's")
    with pytest.raises(ChangedMeanwhileError) as refusal:
        save(autosaves, boxed, project)
    assert project.read_bytes() == b"another program's"
    assert np.array_equal(load_project(refusal.value.kept).labels, scene.both)
    project.unlink()
    save(autosaves, boxed, project)


def test_a_folder_is_listed_as_people_count_and_without_exports(scene):
    folder = scene.path.parent
    for name in ("f10.png", "F2.JPG", "f10_mask.png", "face_mask.png", "._f10.png", "notes.txt", "f10.kerf"):
        shutil.copy(scene.path, folder / name)
    assert [path.name for path in files_in(folder)] == ["F2.JPG", "f10.png", "face_mask.png", "scene.png"]
    assert files_beside(folder / "f10.kerf") == [folder / "f10.kerf"]
    assert folder / "f10_mask.png" in files_beside(folder / "f10_mask.png")


def test_an_empty_folder_is_explained(tmp_path):
    with pytest.raises(gpucore.InputError, match="holds no images"):
        files_in(tmp_path)


@pytest.mark.parametrize("is_reopened", [False, True])
def test_an_image_leads_to_the_project_that_it_was_saved_as_last(
    autosaves, boxed, scene, tmp_path, is_reopened
):
    save(autosaves, boxed, tmp_path / "first.kerf")
    if is_reopened:
        autosaves = Autosaves(autosaves.folder)
        boxed = autosaves.open(scene.path).document
    boxed.add_object("later")
    save(autosaves, boxed, tmp_path / "second.kerf")
    assert Autosaves(autosaves.folder).open(scene.path).document.metadata.names == ["object", "later"]


def test_no_export_is_taken_for_the_next_image(tmp_path):
    images = ["cat.jpg", "cat.png", "cell_t1.tif", "series.nii.gz", "true_colours.png"]
    exports = ["cat.jpg_mask.png", "cat_superpixels.png", "cat_mean_colours.png", "cat_colours.png"]
    for name in (
        *images,
        *exports,
        "cat_linked.tif",
        "cat_labels.png",
        "cell_t1_mask.tif",
        "series_t12_mask.nii.gz",
    ):
        (tmp_path / name).touch()
    assert [path.name for path in files_in(tmp_path)] == images

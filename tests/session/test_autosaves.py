import hashlib
import os
import shutil
from pathlib import Path

import numpy as np
import PIL.Image
import pytest
import tifffile

import gpucore
from kerf.document import ReadOptions, files_beside, first_file, load_project
from kerf.session import Autosaves, ChangedMeanwhileError
from tests.document.scene import Scene, Volume, tag

FIXTURES = Path(__file__).parents[1] / "document" / "fixtures"


@pytest.fixture
def kept():
    """The projects that any window has set aside."""
    return []


@pytest.fixture
def window(tmp_path, kept):
    """Makes the `Autosaves` of another window."""
    return lambda: Autosaves(tmp_path / "autosave", lambda path, why: kept.append(path))


@pytest.fixture
def autosaves(window):
    return window()


def autosave(autosaves, document):
    autosaves.write(document, document.snapshot())


def save(autosaves, document, path, force=False):
    autosaves.save(path, document, document.snapshot(), document.revision, force=force)


def with_object(autosaves, path, name, options=None):
    """Opens `path`, adds an object and autosaves."""
    document = autosaves.open(path, options).document
    document.add_object(name)
    autosave(autosaves, document)
    return document


def last_names(projects):
    return [load_project(path).metadata.names[-1] for path in projects]


def test_work_comes_back_with_its_image_even_in_a_moved_folder(autosaves, boxed, scene, tmp_path):
    autosave(autosaves, boxed)
    assert autosaves.latest() == scene.path
    opened = autosaves.open(scene.path.parent.rename(tmp_path / "moved") / scene.path.name)
    assert opened.recovered
    assert np.array_equal(opened.document.labels, scene.both)


@pytest.mark.parametrize("is_name_reused", [False, True])
def test_work_comes_back_with_a_renamed_image(autosaves, window, boxed, scene, is_name_reused):
    autosave(autosaves, boxed)
    renamed = scene.path.rename(scene.path.with_name("cup_001.png"))
    if is_name_reused:
        Scene(scene.path, seed=1)
    assert np.array_equal(window().open(renamed).document.labels, scene.both)
    assert autosaves.latest() == renamed


def test_a_copy_in_the_same_folder_leaves_the_work_with_the_original(autosaves, boxed, scene):
    autosave(autosaves, boxed)
    assert not autosaves.open(shutil.copy(scene.path, scene.path.with_name("copy.png"))).document.has_prompts
    assert autosaves.open(scene.path).recovered


def test_work_is_not_laid_over_another_picture_of_the_same_name(autosaves, boxed, scene):
    autosave(autosaves, boxed)
    opened = autosaves.open(Scene(scene.path, seed=1).path)
    assert not opened.document.has_prompts
    assert np.array_equal(opened.outdated.labels, scene.both)


def test_cleared_work_leaves_no_autosave(autosaves, tmp_path, boxed):
    autosave(autosaves, boxed)
    boxed.clear()
    autosave(autosaves, boxed)
    assert list((tmp_path / "autosave").glob("*.draft")) == []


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
    other.set_box((1, 1, 9, 9))
    autosave(autosaves, other)
    assert autosaves.open(scene.path).document.metadata.boxes == [scene.box]


def test_a_second_window_neither_discards_nor_overwrites_the_first_ones_work(
    autosaves, window, kept, boxed, scene
):
    second = window()
    other = second.open(scene.path).document
    autosave(autosaves, boxed)
    autosave(second, other)
    assert window().open(scene.path).document.metadata.boxes == [scene.box]

    other.set_box((1, 1, 9, 9))
    autosave(second, other)
    autosave(second, other)
    [project] = kept
    assert np.array_equal(load_project(project).labels, scene.both)
    assert window().open(scene.path).document.metadata.boxes == [(1, 1, 9, 9)]


@pytest.mark.parametrize("is_first_open", [True, False])
def test_starting_afresh_spares_the_work_of_a_window_that_is_still_open(
    autosaves, window, scene, is_first_open
):
    with_object(autosaves, scene.path, "first")
    if not is_first_open:
        autosaves.close()
    second = window()
    other = second.open(scene.path).document
    other.undo()
    autosave(second, other)
    assert window().open(scene.path).recovered == is_first_open


@pytest.mark.parametrize(
    "case", ["autosaved before", "autosaved after", "renamed after", "through the image"]
)
def test_work_survives_another_windows_save_of_the_same_project(autosaves, window, kept, boxed, scene, case):
    project, second = scene.path.with_suffix(".kerf"), window()
    save(autosaves, boxed, project)
    other = second.open(project).document
    other.add_object("unsaved")
    if case == "autosaved before":
        autosave(second, other)
    boxed.add_object("saved")
    save(autosaves, boxed, project)
    if case != "autosaved before":
        autosave(second, other)
    second.close()
    if case == "renamed after":
        project = project.rename(project.with_name("final.kerf"))
    reopened = window().open(scene.path if case == "through the image" else project).document
    assert reopened.metadata.names == ["object", "saved"]
    assert last_names(kept) == ["unsaved"]
    assert np.array_equal(load_project(kept[0]).labels, scene.both)


def test_saving_a_project_unchanged_leaves_another_windows_autosave_in_force(
    autosaves, window, boxed, tmp_path
):
    save(autosaves, boxed, tmp_path / "work.kerf")
    with_object(window(), tmp_path / "work.kerf", "unsaved")
    save(autosaves, boxed, tmp_path / "work.kerf")
    assert window().open(tmp_path / "work.kerf").document.metadata.names == ["object", "unsaved"]


def test_a_forced_save_keeps_the_save_that_it_replaces(autosaves, window, kept, scene, tmp_path):
    project, second = tmp_path / "work.kerf", window()
    mine, theirs = autosaves.open(scene.path).document, second.open(scene.path).document
    mine.add_object("mine")
    theirs.add_object("theirs")
    save(second, theirs, project, force=True)
    save(autosaves, mine, project, force=True)
    mine.add_object("more")
    save(autosaves, mine, project, force=True)
    assert last_names([project, *kept]) == ["more", "theirs"]


@pytest.mark.parametrize("change", ["touched", "tagged", "tagged and renamed", "converted", "given alpha"])
def test_work_follows_the_pixels(autosaves, window, kept, boxed, scene, change):
    autosave(autosaves, boxed)
    path = scene.path
    if change == "touched":
        os.utime(path, (1, 1))
    elif change == "converted":
        scene.path.unlink()
        tifffile.imwrite(path := path.with_suffix(".tif"), scene.pixels)
    elif change == "given alpha":
        PIL.Image.fromarray(scene.pixels).convert("RGBA").save(path)
    else:
        path = tag(path).rename(path if change == "tagged" else path.with_name("cup.png"))
    assert np.array_equal(window().open(path).document.labels, scene.both)
    assert (autosaves.latest(), kept) == (path, [])


def test_a_tagged_copy_leaves_the_work_with_the_original(autosaves, boxed, scene):
    autosave(autosaves, boxed)
    assert not autosaves.open(tag(scene.path, scene.path.with_name("copy.png"))).recovered
    assert autosaves.open(tag(scene.path)).recovered


def test_windows_that_opened_an_image_before_and_after_its_tag_both_keep_their_work(window, kept, scene):
    first, second = window(), window()
    before = first.open(scene.path).document
    with_object(second, tag(scene.path), "after")
    before.add_object("before")
    autosave(first, before)
    assert sorted([window().open(scene.path).document.metadata.names[-1], *last_names(kept)]) == [
        "after",
        "before",
    ]


def test_a_recalibrated_image_opens_its_project_with_the_new_spacing(autosaves, tmp_path):
    volume = Volume(tmp_path / "cells.tif")
    save(autosaves, with_object(autosaves, volume.path, "nucleus"), tmp_path / "elsewhere.kerf")
    metadata = {"axes": "ZYX", "spacing": 3.0, "unit": "um"}
    tifffile.imwrite(volume.path, volume.pixels, imagej=True, resolution=(2, 2), metadata=metadata)
    document = autosaves.open(volume.path).document
    assert (document.project_path.name, document.image.spacing) == ("elsewhere.kerf", (3, 0.5, 0.5))


def test_a_tagged_series_opens_at_its_time_point_and_the_others_stay_blank(autosaves, tmp_path):
    path, series = tmp_path / "series.tif", np.zeros((3, 5, 8, 9), np.uint8)
    tifffile.imwrite(path, series, imagej=True, metadata={"axes": "TZYX"})
    with_object(autosaves, path, "late", ReadOptions(time=2))
    tifffile.imwrite(path, series, imagej=True, metadata={"axes": "TZYX", "Info": "checked"})
    assert autosaves.open(path).document.metadata.names == ["object", "late"]
    other = autosaves.open(path, ReadOptions(time=1))
    assert (other.recovered, other.outdated, other.problem) == (False, None, None)


def test_work_on_a_cropped_image_is_told_of_and_comes_back_with_the_original(autosaves, boxed, scene):
    autosave(autosaves, boxed)
    original = shutil.copy(scene.path, scene.path.with_name("original.png"))
    PIL.Image.fromarray(scene.pixels[10:]).save(scene.path)
    assert "another size" in autosaves.open(scene.path).problem
    with_object(autosaves, scene.path, "on the crop")
    assert np.array_equal(autosaves.open(original).document.labels, scene.both)


@pytest.mark.parametrize("version", [1, 2])
@pytest.mark.parametrize("was_moved", [False, True])
def test_the_autosaves_of_each_version_open_whole(autosaves, scene, tmp_path, version, was_moved):
    folder = shutil.copytree(FIXTURES / f"version{version}-autosaves", tmp_path / "autosave")
    project = Path(shutil.copy(FIXTURES / "version1.kerf", tmp_path))
    saved, image = load_project(project), tmp_path / "scene.png"
    image.write_bytes(saved.source.content)
    for owner in [] if was_moved else list(folder.glob("*.owner")):
        path = project if b".kerf" in owner.read_bytes() else image
        key = owner.stem[:-24] + hashlib.sha256(ascii(str(path)).encode()).hexdigest()[:24]
        owner.with_suffix(".draft").rename(folder / f"{key}.draft")
        owner.rename(folder / f"{key}.owner").write_bytes(os.fsencode(path))
    assert autosaves.open(project).document.metadata.names == [*saved.metadata.names, "unsaved"]
    recovered = autosaves.open(tag(image) if version > 1 else image).document
    assert recovered.holds(saved.snapshot())
    assert np.array_equal(recovered.labels, scene.disc + 300 * scene.square)


def test_a_damaged_autosave_is_kept_and_the_image_still_opens(autosaves, tmp_path, boxed, scene):
    autosave(autosaves, boxed)
    [draft] = (tmp_path / "autosave").glob("*.draft")
    draft.write_bytes(b"junk")
    opened = autosaves.open(scene.path)
    [kept] = (tmp_path / "autosave").glob("*.unreadable")
    assert str(kept) in opened.problem
    assert kept.read_bytes() == b"junk"
    assert not opened.document.has_prompts
    assert autosaves.latest() is None


def test_axes_are_asked_for_once_and_each_answer_keeps_its_own_work(autosaves, window, tmp_path):
    path = tmp_path / "three.npy"
    np.save(path, np.zeros((3, 30, 40), np.uint8))
    with pytest.raises(gpucore.io.AmbiguousAxesError):
        autosaves.open(path)
    volume = autosaves.open(path, ReadOptions("ZYX")).document
    volume.add_object("nucleus")
    autosave(autosaves, volume)
    assert window().open(path).document.metadata.names == ["object", "nucleus"]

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
    assert files_beside(first_file(tmp_path)) == [volume.path]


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
    assert [path.name for path in files_beside(first_file(folder))] == [
        "F2.JPG",
        "f10.png",
        "face_mask.png",
        "scene.png",
    ]
    assert files_beside(folder / "f10.kerf") == [folder / "f10.kerf"]
    assert folder / "f10_mask.png" in files_beside(folder / "f10_mask.png")


def test_an_empty_folder_is_explained(tmp_path):
    with pytest.raises(gpucore.InputError, match="holds no images"):
        first_file(tmp_path)


@pytest.mark.parametrize("is_reopened", [False, True])
def test_an_image_leads_to_the_project_that_it_was_saved_as_last(
    autosaves, window, boxed, scene, tmp_path, is_reopened
):
    save(autosaves, boxed, tmp_path / "first.kerf")
    if is_reopened:
        autosaves = window()
        boxed = autosaves.open(scene.path).document
    boxed.add_object("later")
    save(autosaves, boxed, tmp_path / "second.kerf")
    assert window().open(scene.path).document.metadata.names == ["object", "later"]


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
    assert [path.name for path in files_beside(first_file(tmp_path))] == images

"""The Match panel, on a scene with one object matched, one missed and one extra."""

import numpy as np
import pytest

from gpucore.io import read_image, read_labels, write_labels
from kerf.document import Document
from kerf.gui.panels.match import MatchPanel
from tests.cli.test_compare_data_sets import FOUND, TRUTH, write_coco
from tests.gui.user import rows_of

PATCH_CENTRE = (205, 115)


@pytest.fixture
def panel(user, scene, tmp_path):
    """The mask has the disc and the square. The other image has the disc as 7, and a patch of grass as 9."""
    other = 7 * scene.disc
    other[105:125, 195:215] = 9
    write_labels(tmp_path / "other.png", other)
    user.open(scene.path)
    user.drag(scene.box[:2], scene.box[2:])
    user.wait()
    panel = user.panel(MatchPanel)
    panel.their_file.set_path(tmp_path / "other.png")
    return panel


def match(user):
    user.click_button("Match")
    user.wait()


def test_objects_are_listed_and_coloured_by_what_became_of_them(user, panel, scene):
    plain = [user.color_at(point) for point in (scene.disc_centre, PATCH_CENTRE, scene.grass)]
    match(user)
    assert list(panel.objects.rows) == [
        ("missed", None, 9, None),
        ("extra", 2, None, None),
        ("matched", 1, 7, 1),
    ]
    assert panel.headline.text() == "F1: 0.500"
    disc, square, patch = map(user.color_at, (scene.disc_centre, scene.square_centre, PATCH_CENTRE))
    assert disc[1] > disc[0]  # green over red
    assert square[0] > 180 > 100 > square[1]  # orange
    assert patch[2] > plain[1][2] + 60  # blue
    assert user.color_at(scene.grass) == plain[2]


def test_the_table_and_the_canvas_select_together(user, panel, scene):
    match(user)
    panel.objects.selectRow(1)
    np.testing.assert_array_equal(panel.layers[-1].labels != 0, scene.square)
    user.click(PATCH_CENTRE)
    assert panel.objects.currentIndex().row() == 0
    assert panel.layers[-1].labels[PATCH_CENTRE[::-1]]
    user.click(scene.grass)
    assert not panel.objects.selectionModel().hasSelection()
    assert len(panel.layers) == 2


def test_linked_frames_and_their_table_are_exported(user, panel, scene, tmp_path):
    panel.task.setCurrentText("Link two frames")
    match(user)
    for name, path in (("Labels…", tmp_path / "linked.tif"), ("Table…", tmp_path / "links.csv")):
        with user.choosing(path):
            user.click_button(name)
        user.wait()
    frames = read_labels(tmp_path / "linked.tif").pixels
    assert read_image(tmp_path / "linked.tif").axes == "TYX"
    points = scene.disc_centre, scene.square_centre, PATCH_CENTRE
    assert [frames[:, y, x].tolist() for x, y in points] == [[1, 1], [2, 0], [0, 3]]
    rows = ["status,label,next,iou", "born,,9,", "ended,2,,", "linked,1,7,1.0"]
    assert (tmp_path / "links.csv").read_text("utf-8-sig").split() == rows


def test_superpixels_or_a_file_can_stand_for_the_mask(user, panel, scene, tmp_path):
    panel.ours.setCurrentText("The superpixels")
    assert not panel.match_button.isEnabled()
    user.workspace.publish_superpixels((~scene.disc).astype(np.int32))
    match(user)
    assert panel.objects.rows[2] == ("matched", 1, 7, 1)
    panel.ours.setCurrentText("A label file")
    panel.our_file.set_path(tmp_path / "other.png")
    match(user)
    assert panel.headline.text() == "F1: 1.000"


def test_an_answer_says_when_it_is_stale_and_goes_with_its_image(user, panel, scene, tmp_path):
    match(user)
    assert "have changed" not in panel.hint.text()
    user.workspace.change(Document.clear)
    user.wait()
    assert panel.hint.isVisible()
    assert "have changed" in panel.hint.text()
    user.open(type(scene)(tmp_path / "next.png", seed=1).path)
    assert (panel.answer, panel.layers) == (None, ())


def test_labels_of_another_size_are_refused(user, panel, tmp_path):
    write_labels(tmp_path / "small.png", np.ones((3, 4), int))
    panel.their_file.set_path(tmp_path / "small.png")
    match(user)
    assert "small.png is 4x3, and the image is 240x150" in panel.job_bar.error.text()


def test_a_graph_file_is_matched_without_an_image(user, tmp_path):
    panel = user.panel(MatchPanel)
    assert not panel.match_button.isEnabled()
    (tmp_path / "jobs.csv").write_text("worker,job,cost\nAnn,cook,1\nAnn,sew,2\nBo,cook,3\nBo,sew,20\n")
    panel.task.setCurrentText("Match a graph file")
    panel.graph.file.set_path(tmp_path / "jobs.csv")
    match(user)
    assert (panel.headline.text(), len(panel.pairs.rows)) == ("Pairs: 2", 2)
    panel.cheapest.setChecked(True)
    match(user)
    assert list(panel.costed_pairs.rows) == [("Ann", "sew", 2), ("Bo", "cook", 3)]
    assert "Total cost: 5." in panel.summary.text()


def test_specks_that_sink_the_score_are_told_of_and_one_click_takes_the_masks_whole(
    user, panel, scene, tmp_path
):
    specked = scene.both.astype(np.uint8)
    specked[3, 0:12:2] = 1
    write_labels(tmp_path / "specked.png", specked)
    panel.their_file.set_path(tmp_path / "specked.png")
    match(user)
    assert panel.headline.text() == "F1: 0.400"
    assert f"specked.png has 8 parts, of 1 to {scene.disc.sum():,} pixels." in panel.hint.text()
    assert f"Dice {2 * scene.both.sum() / (2 * scene.both.sum() + 6):.3f}" in panel.summary.text()
    user.click_button("Split masks into parts")
    user.wait()
    assert panel.headline.text() == "F1: 1.000"
    assert not panel.hint.isVisible()


def test_the_truth_is_first_looked_for_beside_the_image(user, scene):
    user.open(scene.path)
    field, folders = user.panel(MatchPanel).their_file, []
    with user.answering(lambda dialog: folders.append(dialog.directory().path())):
        field.click()
    assert folders == [scene.path.parent.as_posix()]


def score_folder(user, truth):
    panel = user.panel(MatchPanel)
    panel.task.setCurrentText("Score a folder")
    with user.choosing(truth):
        panel.folder.truth.menu().actions()[truth.is_dir()].trigger()
    user.click_button("Match")
    user.wait()
    return panel


def test_a_folder_is_scored_by_class_and_its_worst_image_opens(user, tmp_path):
    write_coco(tmp_path / "truth.json", TRUTH)
    write_coco(tmp_path / "found.json", FOUND)
    folder = user.panel(MatchPanel).folder
    folder.source.setCurrentText("A file or a folder")
    folder.found.set_path(tmp_path / "found.json")
    score_folder(user, tmp_path / "truth.json")
    assert folder.headline.text() == "F1: 0.667"
    assert folder.by_class.rows == [
        ("cat", 2, "0.80", "0.90", "0.75"),
        ("dog", 1, "0.00", "\N{EN DASH}", "0.00"),
    ]
    folder.by_image.activated.emit(folder.by_image.model().index(0, 0))
    user.wait()
    assert (user.document.source.name, folder.by_class.isVisible()) == ("a.png", True)
    with user.choosing(tmp_path / "scores.csv"):
        user.click_button("Classes…")
    user.wait()
    assert [row["recall"] for row in rows_of(tmp_path / "scores.csv")][:2] == ["1.0", "0.0"]
    folder.classes.setCurrentText("All as one")
    assert not folder.by_class.isVisible()


def test_the_work_on_the_open_folder_is_scored_before_it_is_saved(user, scene, tmp_path):
    write_labels(tmp_path / "checked" / "expected" / "scene.png", scene.disc)
    user.open(scene.path.parent)
    user.drag(scene.disc_box[:2], scene.disc_box[2:])
    user.press("N")
    user.drag(scene.square_box[:2], scene.square_box[2:])
    folder = score_folder(user, tmp_path / "checked" / "expected").folder
    assert folder.by_image.rows == [("scene.png", 0, 1)]

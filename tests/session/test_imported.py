from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import gpucore
from gpucore.pixels import Region
from kerf.document import (
    BACKGROUND,
    UNMARKED,
    Document,
    ImportedObject,
    Prior,
    changes_in,
    imported_snapshot,
    load_project,
    save_project,
)
from tests.session.editing import X, rectangle


@pytest.fixture
def halves(scene):
    """Annotations that no cut would give: two parts of the disc with a gap between, and a loose square."""
    return {
        "left": scene.disc & (X < 70),
        "right": scene.disc & (X >= 95),
        "square": rectangle(155, 45, 185, 75),
    }


def test_imported_masks_open_as_they_are(edit, halves):
    work = edit(halves)
    assert all(np.array_equal(work.mask(k), mask) for k, mask in enumerate(halves.values(), 1))
    assert work.document.has_prompts
    assert not work.document.touched
    assert work.session.solver.hint is None
    assert not changes_in(work.document.snapshot())


@pytest.mark.parametrize("setting", [{}, {"smoothness": 20}, {"method": "watershed"}])
def test_solving_again_leaves_them_alone(edit, halves, setting):
    work = edit(halves)
    before = work.document.labels.copy()
    work.do(work.session.configure, gpucore.SegmentSettings(**setting))
    work.do(work.session.solve_again)
    assert np.array_equal(work.document.labels, before)
    work.do(work.session.configure, gpucore.SegmentSettings())
    assert np.array_equal(work.document.labels, before)


def test_a_stroke_only_adds_and_does_not_spread_into_a_neighbour(edit, halves, scene, backend):
    work = edit(halves, backend=backend)

    def others_stand_still():
        assert np.array_equal(work.mask(2), halves["right"])
        assert np.array_equal(work.mask(3), halves["square"])

    work.stroke([(72, 50), (88, 60), (88, 100)], 1, each_dab=others_stand_still)
    others_stand_still()
    assert work.mask(1)[halves["left"]].all()
    assert work.mask(1)[scene.disc & (X < 95)].mean() > 0.98
    assert work.changes() == (["left"], [], [])
    work.undo()
    assert work.changes() == ([], [], [])


def test_a_background_stroke_only_removes_and_erasing_it_brings_the_mask_back(edit, halves, scene):
    work = edit(halves)
    work.stroke([(156, 48), (156, 72)], BACKGROUND, 1)
    assert not (work.mask(3) & ~halves["square"]).any()
    assert work.mask(3)[scene.square].all()
    assert work.changes() == (["square"], [], [])
    work.stroke([(156, 48), (156, 72)], UNMARKED)
    assert work.changes() == ([], [], [])


def test_a_correction_outlives_solving_again(edit, halves):
    work = edit(halves)
    work.stroke([(75, 70), (75, 80)], 1)
    corrected = work.document.labels.copy()
    work.do(work.session.solve_again)
    assert np.array_equal(work.document.labels, corrected)


def test_a_new_object_beside_an_imported_one_takes_nothing_from_it(edit, scene):
    left = scene.disc & (X < 70)
    work = edit({"left": left})
    work.add(scene.disc_box)
    assert np.array_equal(work.mask(1), left)
    assert work.mask(2)[scene.disc & ~left].mean() > 0.98


def test_a_new_object_on_an_imported_one_only_covers_it(edit, scene):
    work = edit({"lawn": X > 130})
    work.add(scene.square_box)
    assert work.mask(2)[scene.square].all()
    assert work.changes() == ([], ["lawn"], [])
    work.stroke([(162, 52), (162, 68)], BACKGROUND)
    assert work.mask(1)[60, 162]
    work.stroke([(175, 60)], 2)
    work.do(work.session.solve_again)
    assert work.changes() == ([], ["lawn"], [])
    work.do(work.objects.delete)
    assert np.array_equal(work.mask(1), X > 130)


def test_overlapping_masks_keep_their_hidden_parts(edit, scene):
    work = edit({"square": scene.square, "lawn": X > 130, "twin": scene.square})
    assert np.array_equal(work.mask(3), scene.square)
    work.stroke([(100, 5), (129, 5)], 2)
    [lawn] = changes_in(work.document.snapshot()).changed
    assert lawn.mask[X > 130].all()
    work.objects.select(3)
    work.do(work.objects.delete)
    assert np.array_equal(work.mask(1), scene.square)
    assert work.changes() == (["lawn"], [], ["twin"])


def test_trimming_the_upper_of_two_masks_shows_the_lower(edit, scene):
    work = edit({"lawn": X > 130, "square": rectangle(150, 45, 185, 75)})
    work.stroke([(153, 50), (153, 70)], BACKGROUND)
    work.stroke([(183, 50), (183, 70)], BACKGROUND, 1)
    assert work.mask(1)[60, 153]
    assert work.changes() == (["square"], [], [])


def test_correcting_the_lower_of_two_masks_across_the_upper_changes_only_the_lower(edit, scene):
    work = edit({"lawn": X > 130, "square": scene.square})
    work.stroke([(125, 60), (165, 60)], 1)
    assert work.changes() == (["lawn"], [], [])
    work.undo()
    work.draw(125, 55, 165, 65)
    assert work.changes() == (["lawn"], [], [])


def test_a_new_name_leaves_the_outline_untouched(edit, halves):
    work = edit(halves)
    work.objects.rename(work.objects.selected, "moon")
    [renamed] = changes_in(work.document.snapshot()).changed
    assert (renamed.entry.source, renamed.entry.name, renamed.is_reshaped) == ("left", "moon", False)
    assert np.array_equal(renamed.mask, halves["left"])


def test_a_box_alone_is_solved_only_once_it_is_painted(edit, scene):
    work = edit({"disc": scene.disc_box, "square": scene.square_box})
    work.do(work.session.solve_again)
    assert not work.document.labels.any()
    assert work.changes() == ([], [], [])
    work.stroke([scene.disc_centre], 1)
    assert (work.mask(1) == scene.disc).mean() > 0.995
    assert work.changes() == (["disc"], [], [])


def test_a_new_box_solves_an_imported_object_afresh(edit, halves, scene):
    work = edit(halves)
    work.objects.select(3)
    work.do(work.objects.set_box, scene.square_box)
    assert np.array_equal(work.mask(3), scene.square)
    assert work.changes() == (["square"], [], [])


def test_a_label_image_as_a_prior_does_not_replace_imported_objects(edit, scene):
    work = edit({"corner": rectangle(0, 0, 20, 20)})
    prior = Prior("labels.png", np.uint16(scene.disc + 2 * scene.square))
    work.do(work.session.change, lambda document: document.set_prior(prior))
    assert np.array_equal(work.mask(1), rectangle(0, 0, 20, 20))
    assert work.document.labels[75, 85] == 3


def test_a_project_remembers_what_was_imported(edit, halves, tmp_path):
    work = edit(halves | {"lawn": X > 130, "box": (1, 2, 9, 9)})
    work.stroke([(75, 70), (75, 80)], 1)
    work.objects.select(2)
    work.do(work.objects.delete)
    save_project(tmp_path / "work.kerf", work.document.source, work.document.snapshot())
    loaded = load_project(tmp_path / "work.kerf")
    assert loaded.holds(work.document.snapshot())
    work.show(loaded)
    work.do(work.session.solve_again)
    assert work.changes() == (["left"], [], ["right"])


def test_imported_masks_stay_when_the_solver_has_forgotten_them(edit, halves):
    work = edit(halves)
    snapshot = work.document.snapshot()
    bare = replace(snapshot, metadata=replace(snapshot.metadata, model=None))
    work.show(Document(work.document.source, work.document.origin, bare))
    work.stroke([(75, 70), (75, 80)], 1)
    work.stroke([(75, 70), (75, 80)], UNMARKED, 9)
    work.do(work.session.solve_again)
    assert work.changes() == ([], [], [])


def test_numbers_are_kept_and_crops_are_clipped():
    crop = np.ones((2, 3), bool)
    objects = [
        ImportedObject("a", "cell", crop, area=Region.of_shape((2, 3), -1, 0), number=300),
        ImportedObject("b", "cell", crop, area=Region.of_shape((2, 3), 3, 2), number=70_000),
        ImportedObject("c", "outside", crop, area=Region.of_shape((2, 3), 9, 9)),
    ]
    snapshot = imported_snapshot((3, 5), objects)
    assert snapshot.labels.tolist() == [[300, 300, 0, 0, 0], [300, 300, 0, 0, 0], [0, 0, 0, 1, 1]]
    assert not changes_in(snapshot)


def test_the_stored_project_with_imported_and_drawn_objects_opens_whole():
    document = load_project(Path(__file__).parents[1] / "document" / "fixtures" / "version2-exact.kerf")
    expected = np.zeros((20, 30), np.uint8)
    expected[2:18, 2:20], expected[5:10, 5:10], expected[12:18, 22:28] = 1, 2, 5
    assert np.array_equal(document.labels, expected)
    assert (document.metadata.exact, document.metadata.locked) == ([1, 2, 4, 5], [1])
    assert "drawn" in document.metadata.model.to_arrays()
    changed, [added], deleted = changes_in(document.snapshot())
    assert (changed, added.entry.number, deleted) == ([], 5, ["crumb"])


def test_trimming_an_object_twice_spares_the_one_that_the_first_stroke_uncovered(edit, scene):
    work = edit({"lawn": X > 130})
    work.add(scene.square_box)

    def lawn_stands_still():
        assert work.mask(1)[(X > 130) & ~rectangle(*scene.square_box)].all()

    work.stroke([(162, 52), (162, 68)], BACKGROUND, corrected=2)
    work.draw(166, 49, 182, 72)
    work.stroke([(168, 60), (165, 60), (160, 60), (150, 60)], BACKGROUND, 7, lawn_stands_still, corrected=2)
    assert np.array_equal(work.document.labels > 0, X > 130)
    assert work.changes()[0] == []


def test_a_locked_object_is_saved_as_it_came_whatever_is_done_to_what_covers_it(edit):
    work = edit({"lawn": X > 130})
    work.add()
    work.draw(140, 20, 160, 40)
    work.objects.select(1)
    work.lock()
    work.objects.select(2)
    work.cut_away(140, 20, 150, 40)
    assert work.changes() == ([], ["lawn"], [])
    work.objects.select(1)
    work.lock()
    assert work.changes() == ([], ["lawn"], [])


def test_the_lowest_of_three_masks_is_not_changed_by_work_on_the_upper_two(edit, scene):
    work = edit({"table": X > 130, "plate": rectangle(150, 40, 190, 80), "food": scene.square})
    for number in (3, 2):
        work.objects.select(number)
        work.stroke([(162, 52), (164 - number, 68)], BACKGROUND, 9 - 2 * number, corrected=number)
    assert "plate" in work.changes()[0]
    assert "table" not in work.changes()[0]


def test_a_stroke_s_removal_is_saved_though_the_object_is_locked_afterwards(edit, halves):
    work = edit(halves)
    work.objects.select(3)
    work.stroke([(156, 48), (156, 72)], BACKGROUND, 1)
    work.lock()
    assert work.changes() == (["square"], [], [])


def test_a_stroke_that_overshoots_an_imported_outline_stays_near_it(edit, scene):
    work = edit({"square": scene.square})
    work.stroke([(178, 60), (186, 60)], 1)
    assert work.mask(1)[60, 186]
    assert not (work.mask(1) & ~rectangle(135, 25, 206, 96)).any()

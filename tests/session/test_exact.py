import random

import numpy as np
import pytest

import gpucore
from kerf.document import (
    BACKGROUND,
    UNMARKED,
    Document,
    Prior,
    changes_in,
    final_labels,
    load_project,
    save_project,
)
from tests.document.scene import Volume
from tests.session.editing import X, Y, rectangle


@pytest.fixture
def work(edit, scene):
    """The disc as object 1 and the square as object 2, both cut from boxes. The first is selected."""
    made = edit()
    made.do(made.objects.set_box, scene.disc_box)
    made.add(scene.square_box)
    made.objects.select(1)
    assert np.array_equal(made.document.labels, scene.disc + 2 * scene.square)
    return made


def solve_in_every_way(work, scene):
    """Yields after each."""
    for settings in ({"smoothness": 30}, {"method": "watershed"}, {}):
        yield work.do(work.session.configure, gpucore.SegmentSettings(**settings))
    yield work.do(work.session.solve_again)
    prior = Prior("labels.png", np.uint16(rectangle(0, 0, 100, 90) + 2 * rectangle(100, 0, 240, 90)))
    yield work.do(work.session.change, lambda document: document.set_prior(prior))


def test_a_polygon_alone_makes_an_object(edit, scene):
    work = edit()
    work.draw(10, 20, 100, 60)
    assert np.array_equal(work.mask(1), rectangle(10, 20, 100, 60))
    for _ in solve_in_every_way(work, scene):
        assert np.array_equal(work.mask(1), rectangle(10, 20, 100, 60))


def test_exact_edits_survive_solves_undo_and_the_project(work, scene, tmp_path):
    work.draw(10, 70, 60, 80)
    work.cut_away(80, 70, 90, 80)
    edited = (scene.disc | rectangle(10, 70, 60, 80)) & ~rectangle(80, 70, 90, 80)
    work.undo()
    work.undo()
    assert np.array_equal(work.mask(1), scene.disc)
    assert work.objects.selected.box == scene.disc_box
    for _ in range(2):
        work.do(work.session.change, Document.redo)
    save_project(tmp_path / "work.kerf", work.document.source, work.document.snapshot())
    work.show(load_project(tmp_path / "work.kerf"))
    for _ in solve_in_every_way(work, scene):
        assert np.array_equal(work.mask(1), edited)


def test_a_later_stroke_does_not_spread_into_what_was_drawn(edit, scene, backend, tmp_path):
    work = edit({"moon": scene.disc & (X < 70)}, backend=backend)
    work.cut_away(60, 70, 70, 80)
    save_project(tmp_path / "work.kerf", work.document.source, work.document.snapshot())
    work.show(load_project(tmp_path / "work.kerf"))

    def hole_stays():
        assert not work.mask(1)[70:80, 60:70].any()

    work.stroke([(80, 60), (80, 90)], 1, each_dab=hole_stays)
    hole_stays()
    assert work.mask(1)[75, 72]
    work.stroke([(65, 75)], 1, 1)
    assert work.mask(1)[70:80, 60:70].sum() == 1


def test_what_was_drawn_survives_a_new_box_and_erasing(work, scene):
    work.stroke([(85, 50)], BACKGROUND)
    work.draw(10, 70, 30, 80)
    work.stroke([(85, 50)], UNMARKED, 9)
    work.do(work.objects.set_box, scene.disc_box)
    assert np.array_equal(work.mask(1), scene.disc | rectangle(10, 70, 30, 80))
    for _ in solve_in_every_way(work, scene):
        work.do(work.session.follow_change)
        assert work.mask(1)[70:80, 10:30].all()


def test_an_exact_edit_overrules_a_stroke(work):
    work.stroke([(5, 5), (20, 5)], 1)
    work.cut_away(0, 0, 240, 30)
    work.stroke([(170, 60)], BACKGROUND)
    work.do(work.session.solve_again)
    assert not work.mask(1)[:30].any()


def test_a_polygon_takes_from_a_solved_object_for_good(work, scene):
    work.draw(160, 50, 170, 70)
    work.do(work.session.solve_again)
    assert np.array_equal(work.mask(2), scene.square & ~rectangle(160, 50, 170, 70))


def test_a_deleted_objects_drawing_does_not_pass_to_the_next(work, scene):
    work.objects.select(2)
    work.draw(200, 100, 220, 120)
    work.do(work.objects.delete)
    assert work.add(scene.square_box) == 2
    assert np.array_equal(work.mask(2), scene.square)


def test_an_edit_waits_for_the_solve_before_it(edit, scene):
    work = edit()
    work.objects.set_box(scene.disc_box)
    work.cut_away(0, 0, 85, 150)
    assert np.array_equal(work.mask(1), scene.disc & (X >= 85))


def test_a_locked_object_never_changes(work, scene):
    def stays():
        assert np.array_equal(work.mask(1), scene.disc)

    work.lock()
    for mark in (BACKGROUND, 1, 2, UNMARKED):
        work.stroke([(30, 75), (60, 75), (140, 75)], mark, each_dab=stays)
    for call in (work.objects.delete, work.exact.split, work.exact.snap, lambda: work.objects.set_box(None)):
        work.refusals.clear()
        work.do(call)
        assert work.refusals == ["Object 1 is locked. Unlock it to change it."]
    work.cut_away(0, 0, 240, 150)
    work.add((60, 50, 110, 100))
    work.do(work.exact.merge, 1)
    stays()
    work.draw(0, 0, 100, 150)
    for _ in solve_in_every_way(work, scene):
        stays()
    work.do(work.session.change, Document.clear)
    work.add(scene.box)
    stays()


def test_erasing_an_old_stroke_does_not_change_a_locked_object(work):
    work.stroke([(85, 75)], BACKGROUND, 9)
    locked = work.mask(1)
    work.lock()
    work.stroke([(85, 75)], UNMARKED, 15)
    assert not work.document.strokes.any()
    assert np.array_equal(work.mask(1), locked)


def test_an_unlocked_object_follows_its_box_again(work):
    work.lock()
    work.do(work.session.solve_again)
    work.lock()
    assert not work.objects.selected.exact
    work.do(work.objects.set_box, (30, 20, 85, 130))
    assert work.mask(1).any()
    assert not work.mask(1)[X >= 85].any()


def test_merging_and_splitting_undo_each_other(work, scene):
    work.objects.rename(work.objects.selected, "shape")
    work.do(work.exact.merge, 2)
    work.do(work.session.solve_again)
    assert np.array_equal(work.document.labels, scene.both)
    assert len(work.objects.entries) == 1
    work.do(work.exact.split)
    work.do(work.session.solve_again)
    assert np.array_equal(work.document.labels, scene.disc + 2 * scene.square)
    assert work.document.metadata.names == ["shape", "shape"]


def test_an_object_in_one_piece_is_split_at_its_neck(edit):
    left, right, speck = (
        np.hypot(X - 60, Y - 70) < 30,
        np.hypot(X - 108, Y - 70) < 24,
        rectangle(140, 70, 142, 72),
    )
    work = edit({"cells": left | right | speck})
    work.do(work.exact.split)
    assert np.array_equal(work.document.labels > 0, left | right | speck)
    assert work.mask(1)[left & (X < 82)].all()
    assert work.mask(2)[right & (X > 92) | speck].all()
    assert work.changes() == (["cells"], ["cells"], [])


def test_a_round_object_is_split_only_by_an_outline(work, scene):
    work.do(work.exact.split)
    assert "no pieces and no neck" in work.refusals[0]
    work.do(work.exact.split_off, work.rectangle(85, 0, 240, 150))
    assert np.array_equal(work.document.labels, scene.disc * np.where(X < 85, 1, 3) + 2 * scene.square)


def test_holes_are_filled_round_what_lies_in_them(edit):
    ring, core = rectangle(10, 10, 60, 60) & ~rectangle(20, 20, 50, 50), rectangle(30, 30, 40, 40)
    work = edit({"cell": ring, "nucleus": core})
    work.do(work.exact.fill_holes)
    assert np.array_equal(work.document.labels, rectangle(10, 10, 60, 60) + 1 * core)
    work.do(work.exact.fill_holes)
    assert work.refusals == ["Object 1 has no holes."]
    assert work.document.history.undo_name == "Fill Holes"
    assert len(work.document.history) == 1


def test_specks_go_and_parts_stay(edit, scene):
    work = edit({"shapes": scene.both | rectangle(5, 5, 9, 9)})
    work.do(work.exact.remove_specks)
    assert np.array_equal(work.mask(1), scene.both)


def test_snapping_finds_the_edge_and_spares_a_neighbour(edit, scene):
    sliver = scene.disc & (Y < 45)
    work = edit(
        {"disc": (np.hypot(X - 88, Y - 78) <= 36) & ~sliver, "sliver": sliver, "box": scene.square_box}
    )
    work.do(work.exact.snap)
    assert np.array_equal(work.mask(1), scene.disc & ~sliver)
    assert work.changes() == (["disc"], [], [])
    work.objects.select(3)
    work.do(work.exact.snap)
    assert np.array_equal(work.mask(3), scene.square)


def test_the_commands_work_in_a_volume(edit, tmp_path):
    volume = Volume(tmp_path / "volume.tif")
    rough = np.roll(volume.ball, 2, axis=2) | volume.brick
    rough[9, 17, 18], rough[0, 0, 0] = False, True
    work = edit({"both": rough}, volume.path)
    for call in (work.exact.remove_specks, work.exact.fill_holes, work.exact.split):
        work.do(call)
    assert np.array_equal(work.document.labels, np.roll(volume.ball, 2, axis=2) + 2 * volume.brick)
    work.objects.select(1)
    work.do(work.exact.snap)
    assert (work.mask(1) != volume.ball).sum() <= 2  # Its poles are single voxels.


def act_at_random(work, scene, draw):
    def point():
        return draw.randrange(20, 220), draw.randrange(10, 140)

    def box():
        x, y = point()
        return x - 20, y - 10, min(x + draw.randrange(60), 240), min(y + draw.randrange(60), 150)

    numbers = [entry.number for entry in work.objects.entries]
    work.objects.select(draw.choice(numbers))
    locked = work.document.labels * np.isin(work.document.labels, work.document.metadata.locked)

    def stays():
        labels = work.document.labels
        assert np.array_equal(labels * np.isin(labels, [*locked_numbers]), locked)

    locked_numbers, method = work.document.metadata.locked, draw.choice(["mincut"] * 3 + ["watershed"])
    mark = draw.choice([BACKGROUND, UNMARKED, work.objects.number])
    settings = gpucore.SegmentSettings(smoothness=draw.choice([1, 5]), method=method)
    actions = [
        *[lambda: work.stroke([point(), point()], mark, 40 if mark == UNMARKED else 5, stays)] * 6,
        lambda: work.draw(*box()),
        lambda: work.cut_away(*box()),
        lambda: work.exact.split_off(work.rectangle(*box())),
        lambda: work.add(box()),
        lambda: work.objects.set_box(box()),
        lambda: work.exact.merge(draw.choice(numbers)),
        lambda: work.session.configure(settings),
        *(work.exact.split, work.exact.snap, work.exact.fill_holes, work.exact.remove_specks),
        *(work.objects.delete, work.session.solve_again, work.lock),
    ]
    work.do(draw.choice(actions))
    stays()


@pytest.mark.parametrize("seed", range(4))
def test_no_sequence_of_edits_breaks_a_lock_the_project_or_undo(edit, scene, tmp_path, seed):
    work = edit({"moon": scene.disc & (X < 80), "lawn": X > 130, "square": scene.square})
    first, draw = work.document.labels.copy(), random.Random(seed)
    work.lock()
    for _ in range(30):
        act_at_random(work, scene, draw)
        save_project(tmp_path / "work.kerf", work.document.source, work.document.snapshot())
        loaded = load_project(tmp_path / "work.kerf")
        assert loaded.holds(work.document.snapshot())
        assert np.array_equal(final_labels(loaded, "cpu"), work.document.labels)
        changes_in(loaded.snapshot())
    while work.document.history.undo_name:
        work.undo()
    assert np.array_equal(work.document.labels, first)
    assert not work.document.modified

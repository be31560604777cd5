import threading

import numpy as np
import pytest

import gpucore
from kerf.document import BACKGROUND, UNMARKED, sweep


def stroke(document, live, points, mark, diameter=30):
    for point in points:
        footprint = sweep(point, point, diameter, document.bounds)
        if document.paint(footprint, mark):
            live.painted(footprint.area)
    document.end_step()


@pytest.fixture
def solves(monkeypatch):
    """Lists each solve. They wait while `gate` is clear."""
    calls, gate, entered = [], threading.Event(), threading.Event()
    gate.set()

    def watched(name, solve):
        def run(live, cancel=None):
            calls.append(name)
            entered.set()
            gate.wait()
            return solve(live, cancel=cancel)

        return run

    for name in ("update", "commit"):
        monkeypatch.setattr(
            gpucore.LiveSegmentation, name, watched(name, getattr(gpucore.LiveSegmentation, name))
        )
    yield calls, gate, entered
    gate.set()


def test_edits_that_arrive_during_a_solve_are_merged_into_one(boxed, pump, solves):
    calls, gate, entered = solves
    gate.clear()
    stroke(boxed, pump.live, [(60, 75)], BACKGROUND, 5)
    entered.wait()
    stroke(boxed, pump.live, [(x, 75) for x in range(61, 110)], BACKGROUND, 5)
    gate.set()
    pump.finish()
    assert calls == ["update", "update"]
    assert not boxed.labels[75, 60:110].any()


def test_a_quick_answer_is_ready_before_its_dab_is_painted(boxed, pump, monkeypatch):
    monkeypatch.setattr("kerf.session._queue._MOVE_SECONDS", 240)
    stroke(boxed, pump.live, [(60, 75)], BACKGROUND, 5)
    assert pump.has_answer


def test_a_dab_does_not_wait_for_a_busy_solver(boxed, pump, solves, monkeypatch):
    _, gate, _ = solves
    gate.clear()
    stroke(boxed, pump.live, [(60, 75)], BACKGROUND, 5)
    monkeypatch.setattr("kerf.session._queue._MOVE_SECONDS", 240)
    rescue = threading.Timer(30, gate.set)
    rescue.start()
    stroke(boxed, pump.live, [(70, 75)], BACKGROUND, 5)
    rescue.cancel()
    assert not gate.is_set()


def test_the_model_is_frozen_until_the_stroke_ends(boxed, pump, scene):
    model = boxed.metadata.model
    stroke(boxed, pump.live, [scene.square_centre], BACKGROUND)
    pump.finish()
    assert boxed.metadata.model is model
    assert not boxed.metadata.solved
    pump.live.prompt_finished()
    pump.finish()
    assert boxed.metadata.model is not model
    assert boxed.metadata.solved
    assert np.array_equal(boxed.labels, scene.disc)


def test_erasing_a_stroke_takes_effect(boxed, pump, scene):
    for mark, expected in ((BACKGROUND, scene.disc), (UNMARKED, scene.both)):
        stroke(boxed, pump.live, [scene.square_centre], mark)
        pump.live.prompt_finished()
        pump.finish()
        assert np.array_equal(boxed.labels, expected)


def test_undo_and_redo_do_not_solve(boxed, pump, scene, solves):
    model = boxed.metadata.model
    for step, expected in ((boxed.undo, np.zeros_like(scene.both)), (boxed.redo, scene.both)):
        step()
        pump.live.state_replaced()
        pump.finish()
        assert np.array_equal(boxed.labels, expected)
    assert boxed.metadata.model is model
    assert solves[0] == []


def test_old_steps_give_up_their_models_but_not_their_masks(boxed, pump, scene, monkeypatch):
    monkeypatch.setattr("kerf.document._document.MODEL_BYTES", 1)
    for point in (scene.square_centre, scene.grass):
        stroke(boxed, pump.live, [point], BACKGROUND)
        pump.live.prompt_finished()
        pump.finish()
    for has_model, expected in ((True, scene.disc), (False, scene.both)):
        boxed.undo()
        pump.live.state_replaced()
        pump.finish()
        assert (boxed.metadata.model is not None) == has_model
        assert np.array_equal(boxed.labels, expected)
    stroke(boxed, pump.live, [scene.square_centre], BACKGROUND)
    pump.finish()
    assert np.array_equal(boxed.labels, scene.disc)


def test_an_answer_that_undo_overtook_is_dropped_and_redo_solves_it(boxed, pump, scene, solves):
    _, gate, entered = solves
    gate.clear()
    stroke(boxed, pump.live, [scene.square_centre], BACKGROUND)
    pump.live.prompt_finished()
    entered.wait()
    for step, expected in ((boxed.undo, scene.both), (boxed.redo, scene.disc), (boxed.undo, scene.both)):
        step()
        pump.live.state_replaced()
        gate.set()
        pump.finish()
        assert np.array_equal(boxed.labels, expected)


def test_strokes_that_outrun_the_solver_are_still_a_correction_each(boxed, pump, scene, solves):
    calls, gate, entered = solves
    gate.clear()
    stroke(boxed, pump.live, [scene.grass], BACKGROUND, 5)
    entered.wait()
    for point in (scene.square_centre, scene.disc_centre):
        pump.live.prompt_finished()
        stroke(boxed, pump.live, [point], BACKGROUND, 5)
    pump.live.prompt_finished()
    gate.set()
    pump.finish()
    assert calls == ["update", "commit", "commit", "commit"]
    assert (boxed.labels[60, 170], boxed.labels[75, 85]) == (0, 0)


def test_the_edit_after_a_failure_starts_from_the_whole_document(boxed, pump, scene, monkeypatch):
    def fail(*_):
        raise MemoryError

    with monkeypatch.context() as patched:
        patched.setattr(gpucore.LiveSegmentation, "set_strokes", fail)
        stroke(boxed, pump.live, [scene.square_centre], BACKGROUND)
        pump.finish()
    assert isinstance(pump.outcomes[-1].error, MemoryError)
    pump.live.prompt_finished()
    pump.finish()
    assert np.array_equal(boxed.labels, scene.disc)


def test_a_solve_waits_until_the_last_mask_is_painted(boxed, pump, solves, monkeypatch):
    calls, gate, entered = solves
    monkeypatch.setattr("kerf.session._turns._MOST_WAIT_SECONDS", 240)
    pump.live.turns.note_paint()
    gate.clear()
    stroke(boxed, pump.live, [(60, 75)], BACKGROUND, 5)
    entered.wait()
    entered.clear()
    stroke(boxed, pump.live, [(70, 75)], BACKGROUND, 5)
    gate.set()
    pump.deliver()
    assert (boxed.labels[75, 60], entered.wait(0.1)) == (0, False)
    pump.live.turns.note_paint()
    pump.finish()
    assert (calls, boxed.labels[75, 70]) == (["update", "update"], 0)

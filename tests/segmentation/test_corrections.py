"""`commit` ends a correction, which goes one way."""

import threading
from pathlib import Path

import numpy as np
import pytest
from scipy import ndimage
from skimage import data

import gpucore
from gpucore import AppearanceModel, LiveSegmentation, SegmentSettings
from gpucore.pixels import Region

PHOTO = data.coffee()[::6, ::6]
BOXES = {1: (12, 2, 82, 65), 2: (48, 10, 75, 58)}
SETTINGS = SegmentSettings(smoothness=0.3)

Y, X = np.indices((48, 96))
BODY, HANDLE = (abs(Y - 24) < 16) & (abs(X - 40) < 20), (abs(Y - 24) < 6) & (abs(X - 68) < 9)
STAINS = [np.hypot(Y - 24, X - x) < 5 for x in (30, 50)]
MUG = 40 + 150 * BODY + 70 * HANDLE - 60 * sum(STAINS) + np.random.default_rng(0).normal(0, 2, Y.shape)


class Session:
    """Keeps what a window would, and checks that the patches add up to the labels."""

    def __init__(self, image, backend="cpu", boxes=(), settings=SETTINGS, **options):
        self._made_with = image, options
        self.live = LiveSegmentation(image, backend=backend, **options)
        self.settings, self.boxes = settings, {}
        self.labels = self.live.labels().astype(int)
        self.strokes = np.zeros_like(self.labels)
        self.live.configure(settings)
        for number, box in dict(boxes).items():
            self.set_box(box, number)
        self.solve("commit")

    def set_box(self, box, number):
        self.boxes[number] = box
        self.live.set_box(box, number)

    def paint(self, where, value):
        self.strokes[where] = value
        marked = np.zeros(self.strokes.shape, int)
        marked[where] = 1
        (block,) = ndimage.find_objects(marked)
        x, y, z = [*(span.start for span in block[::-1]), 0][:3]
        self.live.set_strokes(x, y, self.strokes[block], z)

    def solve(self, how):
        if patch := getattr(self.live, how)():
            Region.of_shape(patch.labels.shape, patch.x0, patch.y0, patch.z0).of(self.labels)[...] = (
                patch.labels
            )
        np.testing.assert_array_equal(self.labels, self.live.labels())
        return self.labels.copy()

    def correct(self, where, value):
        self.paint(where, value)
        return self.solve("commit")

    def reopened(self, backend="cpu", **changes):
        """As if saved, and opened in a new process."""
        image, options = self._made_with
        model = self.live.model and AppearanceModel.from_arrays(self.live.model.to_arrays())
        state = {name: getattr(self, name) for name in ("boxes", "strokes", "labels", "settings")} | changes
        other = Session(image, backend, **options)
        other.live.restore(**{"model": model} | state)
        other.boxes, other.settings = dict(state["boxes"]), state["settings"]
        other.strokes, other.labels = state["strokes"].copy(), state["labels"].astype(int)
        return other


def dab(x, y, side=3):
    return np.s_[y : y + side, x : x + side]


def random_strokes(seed, count, shape=PHOTO.shape[:2]):
    """They do not overlap, so that each can be erased alone."""
    rng, cells = np.random.default_rng(seed), np.floor_divide(shape, 4)
    corners = 4 * np.transpose(np.unravel_index(rng.permutation(cells.prod())[:count], cells))
    return [
        (tuple(slice(at, at + 3) for at in corner), int(rng.choice([-1, -1, 1, 2]))) for corner in corners
    ]


def assert_one_way(before, after, strokes, value):
    changed = before != after
    assert (after[changed] == max(value, 0)).all()
    np.testing.assert_array_equal(after[strokes != 0], strokes[strokes != 0].clip(min=0))


def assert_joined(before, after, where):
    pieces, count = ndimage.label(before != after, np.ones([3] * before.ndim))
    assert set(range(1, count + 1)) <= set(pieces[where].flat)


def mug(backend, labels, **changes):
    blank = Session(MUG, settings=SegmentSettings())
    return blank.reopened(backend, **{"boxes": {1: (8, 2, 90, 46)}, "labels": labels} | changes)


def test_an_object_stroke_adds_the_part_under_it_and_nothing_else(backend):
    holed = BODY & ~STAINS[0]
    np.testing.assert_array_equal(mug(backend, holed).correct(dab(68, 23), 1), holed | HANDLE)


@pytest.mark.parametrize("how", ["update", "commit"])
def test_a_background_stroke_removes_the_part_under_it_and_not_one_that_is_alike(backend, how):
    session = mug(backend, BODY)
    session.paint(dab(29, 23), -1)
    np.testing.assert_array_equal(session.solve(how), BODY & ~STAINS[0])


def test_what_was_removed_stays_away_while_a_stroke_beside_it_is_drawn(backend):
    session = mug(backend, BODY)
    session.correct(dab(49, 23), -1)
    for x in range(72, 54, -4):
        session.paint(dab(x, 23, 4), 1)
        assert not session.solve("update")[STAINS[1]].any()
    np.testing.assert_array_equal(session.solve("commit"), (BODY | HANDLE) & ~STAINS[1])


def test_a_stroke_that_agrees_with_the_labels_changes_nothing():
    session = Session(PHOTO, boxes=BOXES)
    before = session.labels.copy()
    for value in (-1, 1, 2):
        np.testing.assert_array_equal(session.correct(before == max(value, 0), value), before)


@pytest.mark.parametrize("seed", range(4))
def test_any_stroke_goes_one_way_while_drawn_and_when_committed(seed):
    session, moved = Session(PHOTO, boxes=BOXES), 0
    for where, value in random_strokes(seed, 15):
        before = session.labels.copy()
        session.paint(where, value)
        assert_one_way(before, session.solve("update"), session.strokes, value)
        after = session.solve("commit")
        assert_one_way(before, after, session.strokes, value)
        assert_joined(before, after, where)
        moved += np.count_nonzero((before != after) & (session.strokes == 0))
    assert moved > 50


@pytest.mark.parametrize("seed", range(3))
def test_a_new_object_only_takes_pixels_while_it_is_drawn(seed):
    session = Session(PHOTO, boxes=BOXES)
    before = session.labels.copy()
    for where, _ in random_strokes(seed, 6):
        session.paint(where, 3)
        assert_one_way(before, session.solve("update"), session.strokes, 3)
    assert_one_way(before, session.solve("commit"), session.strokes, 3)


@pytest.mark.parametrize("connectivity", [6, 26])
def test_corrections_in_a_volume_go_through_its_slices(backend, connectivity):
    z, y, x = np.indices((10, 20, 32))
    ball, lump = (np.hypot(2 * (z - 5), np.hypot(y - 10, x - at)) < r for at, r in ((10, 8), (22, 6)))
    lump &= ~ball
    volume = 100 * ball + 50 * lump + np.random.default_rng(1).normal(0, 2, ball.shape)
    blank = Session(volume, settings=SegmentSettings(connectivity=connectivity), spacing=(2, 1, 1))
    session = blank.reopened(backend, boxes={1: (0, 0, 0, 31, 20, 10)}, labels=ball)
    np.testing.assert_array_equal(session.correct(np.s_[5:6, 9:11, 22:24], 1), ball | lump)
    session.paint(np.s_[5:6, 9:11, 22:24], -1)
    np.testing.assert_array_equal(session.solve("commit"), ball)
    session = session.reopened(backend, strokes=0 * session.strokes, labels=ball | lump, model=None)
    np.testing.assert_array_equal(session.correct(np.s_[4:5, 9:11, 22:24], -1), ball)
    session.paint(np.s_[4:5, 9:11, 22:24], 0)
    np.testing.assert_array_equal(session.solve("commit"), ball | lump)


def test_both_backends_give_the_same_corrections(device_backend):
    sessions = [Session(PHOTO, backend, BOXES) for backend in ("cpu", device_backend)]
    strokes = [(dab(30, 22), -1), (dab(20, 45), 2), (dab(60, 50), 1), (dab(85, 8), 3), (dab(30, 22), 0)]
    for where, value in strokes:
        for session in sessions:
            session.paint(where, value)
        for how in ("update", "commit"):
            np.testing.assert_array_equal(*(session.solve(how) for session in sessions))
    assert sessions[0].live.model == sessions[1].live.model


def test_the_first_commit_gives_what_segment_does():
    expected = gpucore.segment(PHOTO, BOXES, smoothness=0.3, backend="cpu").labels
    np.testing.assert_array_equal(Session(PHOTO, boxes=BOXES).labels, expected)


def test_a_commit_does_not_depend_on_the_updates_before_it():
    drawn, direct = Session(PHOTO, boxes=BOXES), Session(PHOTO, boxes=BOXES)
    for value, y in ((-1, 20), (3, 60), (2, 40)):
        for x in range(20, 50, 3):
            drawn.paint(dab(x, y), value)
            drawn.solve("update")
        np.testing.assert_array_equal(drawn.solve("commit"), direct.correct(np.s_[y : y + 3, 20:50], value))


def edited(steps):
    session = Session(PHOTO, boxes={1: BOXES[1]})
    for where, value in steps:
        session.paint(where, value) if isinstance(where[0], slice) else session.set_box(where, value)
        session.solve("commit")
    return session


@pytest.mark.parametrize("seed", range(6))
def test_erasing_a_stroke_gives_what_never_drawing_it_would(seed):
    rng, steps = np.random.default_rng(seed), random_strokes(seed, 7)
    for box in [(BOXES[2], 2), ((5, 30, 40, 66), 3), ((20, 2, 70, 50), 1)][: seed % 4]:
        steps.insert(rng.integers(len(steps)), box)
    for erased in [step for step in steps if isinstance(step[0][0], slice)][::2]:
        session, never = edited(steps).reopened(), edited([step for step in steps if step is not erased])
        np.testing.assert_array_equal(session.correct(erased[0], 0), never.labels)
        np.testing.assert_array_equal(*(one.correct(dab(40, 30), -1) for one in (session, never)))


def test_erasing_a_stroke_that_a_refit_took_in_solves_without_it():
    session = edited([(dab(30, 22), -1)])
    session.solve("refit")
    session.correct(dab(20, 45), -1)
    np.testing.assert_array_equal(session.correct(dab(30, 22), 0), edited([(dab(20, 45), -1)]).labels)


def test_a_refit_after_corrections_gives_what_segment_does():
    session = edited(random_strokes(0, 6))
    marks = session.strokes.clip(min=0), session.strokes < 0
    expected = gpucore.segment(PHOTO, session.boxes, *marks, smoothness=0.3, backend="cpu").labels
    np.testing.assert_array_equal(session.solve("refit"), expected)


@pytest.mark.parametrize("when", ["committed", "painted", "shown"])
def test_a_reopened_state_goes_on_as_the_first_does(when):
    session = edited([*random_strokes(1, 4), (BOXES[2], 2)])
    session.paint(dab(30, 22), -1)
    session.paint(dab(85, 8), 3)
    session.set_box((45, 10, 70, 50), 2)
    if when != "painted":
        session.solve("commit" if when == "committed" else "update")
    again = session.reopened()
    for where, value in random_strokes(2, 4):
        np.testing.assert_array_equal(again.correct(where, value), session.correct(where, value))
    assert again.live.model == session.live.model


def test_a_new_box_solves_its_object_afresh_and_leaves_the_others_corrections(backend):
    session = mug(backend, BODY)
    corrected = session.correct(dab(29, 23), -1) == 1
    for box in ((58, 14, 82, 34), (59, 15, 80, 33)):
        session.set_box(box, 2)
        np.testing.assert_array_equal(session.solve("commit"), corrected + 2 * (HANDLE & ~BODY))


def test_a_new_box_does_not_take_what_a_correction_added():
    session = mug("cpu", BODY)
    session.correct(dab(68, 23), 1)
    session.set_box((58, 14, 82, 34), 2)
    np.testing.assert_array_equal(session.solve("commit") == 1, BODY | HANDLE)


def test_an_object_that_loses_its_box_hands_back_what_it_took():
    session = mug("cpu", BODY | HANDLE)
    session.set_box((22, 16, 38, 32), 2)
    np.testing.assert_array_equal(session.solve("commit") == 2, STAINS[0])
    session.set_box(None, 2)
    np.testing.assert_array_equal(session.solve("commit"), BODY | HANDLE)


def test_painting_over_an_objects_only_stroke_is_a_correction_too():
    session = Session(MUG, boxes={2: (58, 14, 82, 34)})
    before = session.correct(np.s_[12:36, 38:42], 1)
    assert_one_way(before, session.correct(np.s_[12:36, 38:42], 2), session.strokes, 2)


def test_an_object_deleted_by_a_restore_leaves_the_others_as_they_are():
    session = edited([(BOXES[2], 2), (dab(30, 22), -1), (dab(20, 45), 2)])
    strokes, labels = (plane * (plane != 2) for plane in (session.strokes, session.labels))
    again = session.reopened(boxes={1: BOXES[1]}, strokes=strokes, labels=labels)
    np.testing.assert_array_equal(again.solve("commit"), labels)
    assert_one_way(labels, again.correct(dab(30, 50), -1), again.strokes, -1)
    np.testing.assert_array_equal(again.correct(dab(30, 50), 0), labels)


def test_a_cancelled_replay_leaves_the_edit_waiting():
    class Late(threading.Event):
        asked = 0

        def is_set(self):
            self.asked += 1
            return self.asked > 2

    strokes = [(dab(30, 22), -1), (dab(20, 45), -1), (dab(60, 50), 2)]
    session = edited(strokes)
    model = session.live.model
    session.paint(strokes[0][0], 0)
    with pytest.raises(gpucore.Cancelled):
        session.live.commit(cancel=Late())
    assert session.live.model is model
    np.testing.assert_array_equal(session.solve("commit"), edited(strokes[1:]).labels)


def test_levels_are_stored():
    session = Session(PHOTO, boxes=BOXES)
    session.live.set_level(2, 1)
    session.solve("commit")
    again = session.reopened()
    assert again.live.model.levels == {1: 2}
    assert again.live.commit() is None
    assert again.live.model == session.live.model


def test_a_correction_adds_little_to_the_model():
    session = Session(data.coffee(), boxes={1: (70, 10, 490, 395)})
    before = session.live.model
    session.correct(dab(200, 130, 9), -1)
    sizes = [sum(part.nbytes for part in one.to_arrays().values()) for one in (before, session.live.model)]
    assert 0 < sizes[1] - sizes[0] < 8000


def test_a_model_of_version_1_opens_and_corrections_go_on_from_its_labels():
    with np.load(Path(__file__).with_name("model-1.npz")) as stored:
        arrays = dict(stored)
    labels, model = arrays.pop("labels"), AppearanceModel.from_arrays(arrays)
    np.testing.assert_equal(model.to_arrays(), arrays)
    session = mug("cpu", labels, model=model)
    np.testing.assert_array_equal(session.solve("update"), labels)
    np.testing.assert_array_equal(session.correct(dab(29, 23), -1), labels * ~STAINS[0])


@pytest.mark.parametrize(
    ("key", "place", "value"),
    [
        ("commits", (0, 0), 9),
        ("commits", (0, 2), 10**6),
        ("runs", (0, 0), 1),
        ("runs", (2, 0), 10**8),
        ("runs", (2, 1), 77),
        ("solved", (0, 5), 10**6),
        ("shape", (0, 1), 2),
    ],
)
def test_a_damaged_history_is_refused(key, place, value):
    arrays = Session(PHOTO, boxes=BOXES).live.model.to_arrays()
    arrays[key][place] = value
    with pytest.raises(gpucore.InputError, match="damaged"):
        AppearanceModel.from_arrays(arrays)

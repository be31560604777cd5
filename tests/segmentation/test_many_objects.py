import itertools
import threading
from functools import partial

import numpy as np
import pytest
from skimage import data

import gpucore
from gpucore import LiveSegmentation, SegmentSettings, segment
from gpucore.flow.grid._cuda import CudaEngine, Schedule
from gpucore.pixels import Region
from gpucore.runtime import Monitor, choose_backend, to_host
from gpucore.segmentation.energy._pairwise import PairwiseTerm
from gpucore.segmentation.energy._scene import Scene
from gpucore.segmentation.energy._unary import UnaryTerms
from gpucore.segmentation.expansion import _expansion
from gpucore.segmentation.expansion._cpu import CpuMoves
from gpucore.segmentation.expansion._cuda import CudaMoves
from gpucore.segmentation.expansion._move import ExpansionMove
from gpucore.segmentation.features._atlas import Atlas
from gpucore.segmentation.features._image import FeatureImage
from gpucore.segmentation.features._planes import Labeling

TRUTH = np.zeros((40, 72), np.uint8)
TRUTH[8:32, 6:26], TRUTH[12:30, 26:44], TRUTH[6:24, 50:66] = 1, 2, 3
COLORS = np.array([(40, 90, 40), (220, 60, 50), (60, 80, 220), (230, 210, 70)])
IMAGE = COLORS[TRUTH] + np.random.default_rng(0).normal(0, 4, (*TRUTH.shape, 3))
BOXES = [(3, 5, 29, 35), (23, 9, 47, 33), (47, 3, 69, 27)]
STROKES = np.zeros_like(TRUTH)
STROKES[14:26, 15], STROKES[16:26, 35], STROKES[10:20, 58] = 1, 2, 3


@pytest.mark.parametrize("method", ["mincut", "watershed"])
@pytest.mark.parametrize(
    "prompts",
    [
        {"box": BOXES},
        {"box": np.array(BOXES)},
        {"foreground": STROKES},
        {"box": [BOXES[0], None, BOXES[2]], "foreground": STROKES * (STROKES == 2)},
    ],
    ids=["boxes", "array of boxes", "strokes", "some of each"],
)
def test_touching_objects_get_their_own_numbers(backend, prompts, method):
    np.testing.assert_array_equal(segment(IMAGE, **prompts, method=method, backend=backend).labels, TRUTH)


@pytest.mark.parametrize("method", ["mincut", "watershed"])
@pytest.mark.parametrize(
    ("highest", "dtype"), [(255, "u1"), (256, "u2"), (65_535, "u2"), (65_536, "u4"), (2**24 - 1, "u4")]
)
def test_numbers_may_have_gaps_and_the_labels_widen_to_hold_them(backend, method, highest, dtype):
    numbers = np.array([0, highest, 7, highest // 2])
    boxes = dict(zip(numbers[1:], BOXES, strict=True))
    for prompts in ({"foreground": numbers[STROKES]}, {"prior": numbers[TRUTH]}, {"box": boxes}):
        labels = segment(IMAGE, **prompts, method=method, backend=backend).labels
        assert labels.dtype == dtype
        np.testing.assert_array_equal(labels, numbers[TRUTH])


@pytest.mark.parametrize(
    "prompts", [{"foreground": STROKES * 2.0**23}, {"prior": TRUTH * 2.0**23}, {"box": {2**24: BOXES[0]}}]
)
def test_numbers_past_the_limit_are_refused(prompts):
    with pytest.raises(gpucore.InputError, match="16,777,215"):
        segment(IMAGE, **prompts, backend="cpu")


def test_a_stored_model_and_a_live_segmentation_hold_high_numbers(backend):
    numbers, earlier = np.array([0, 70_000, 3, 16_000_000]), LiveSegmentation(IMAGE, backend="cpu")
    earlier.set_strokes(0, 0, numbers[STROKES])
    earlier.refit()
    model = gpucore.AppearanceModel.from_arrays(earlier.model.to_arrays())
    live = LiveSegmentation(IMAGE, backend=backend)
    state = {"strokes": numbers[STROKES], "labels": earlier.labels(), "model": model}
    live.restore(boxes={}, **state, settings=SegmentSettings())
    assert live.update() is None
    live.set_strokes(0, 0, np.full((1, 1), 70_000))
    assert live.update().labels[0, 0] == 70_000
    assert live.model == model
    np.testing.assert_array_equal(live.labels()[TRUTH != 0], numbers[TRUTH[TRUTH != 0]])


@pytest.mark.parametrize("method", ["mincut", "watershed"])
def test_an_object_stays_in_its_box_even_where_another_box_is_open(backend, method):
    boxes = [(3, 5, 20, 35), (10, 3, 47, 36), None]
    labels = segment(IMAGE, boxes, STROKES, method=method, backend=backend).labels
    assert (
        labels[TRUTH == 1] == 1
    ).sum() >= 24 * 13  # The box cuts through it, so its last column is in doubt.
    assert not (labels[:, 20:] == 1).any()


@pytest.mark.parametrize("slow", [{0}, {1}, {2}, range(99)])
def test_moves_that_outlast_their_first_launch_give_the_same_labels(device_backend, slow, monkeypatch):
    def attempt(engine, usual=CudaEngine.attempt):
        if next(count) in slow:
            engine.schedule = Schedule(launch_cycles=np.int64(0))
        return usual(engine)

    photo, count = data.coffee()[::8, ::8], itertools.count()
    boxes = [(20, 2, 52, 38), (8, 8, 62, 49), (30, 20, 56, 44)]
    monkeypatch.setattr(CudaEngine, "attempt", attempt)
    labels = segment(photo, boxes, backend=device_backend).labels
    np.testing.assert_array_equal(labels, segment(photo, boxes, backend="cpu").labels)
    assert next(count) > 3


def test_hundreds_of_cells_of_one_colour_each_cost_only_their_surroundings(moved):
    y, x = np.indices((17 * 16, 18 * 16))
    distance = np.hypot(y % 16 - 8, x % 16 - 8)
    truth = (y // 16 * 18 + x // 16 + 1) * (distance < 6)
    image = 120 * (truth > 0) + np.random.default_rng(1).normal(50, 3, truth.shape)
    labels = segment(image, None, truth * (distance < 2), (y % 16 == 0), backend="cpu").labels
    np.testing.assert_array_equal(labels, truth)
    assert np.median([window.cells for _, window in moved]) < truth.size / 10


def test_both_backends_agree_on_a_photo_however_few_networks_are_kept(device, monkeypatch):
    step = 8 if device.name.startswith("emulated") else 1
    photo, strokes = data.coffee()[::step, ::step], np.zeros((400, 600), np.uint8)
    strokes[130:150, 240:330], strokes[270:300, 340:370], strokes[250:330, 130:150] = 1, 2, 3
    prompts = [None, None, np.array([70, 60, 490, 395]) // step], strokes[::step, ::step]
    expected = segment(photo, *prompts, backend="cpu").labels
    np.testing.assert_array_equal(segment(photo, *prompts, backend="cuda").labels, expected)
    monkeypatch.setitem(_expansion._KEPT_BYTES, "cpu", 0)
    np.testing.assert_array_equal(segment(photo, *prompts, backend="cpu").labels, expected)


@pytest.mark.parametrize(("shape", "connectivity"), [((4, 5), 6), ((2, 2, 3), 6), ((2, 2, 3), 26)])
def test_a_move_finds_the_least_energy_of_all_ways_to_redraw_its_object(backend, shape, connectivity):
    chosen, rng = choose_backend(backend), np.random.default_rng(2)
    scene = Scene(FeatureImage(chosen, np.zeros(shape), None, None))
    grid = scene.image.grid
    pairwise = PairwiseTerm.choose(grid, 0.02, connectivity)
    window = grid.frame._replace(x0=1, y0=int(len(shape) == 2))
    unary = rng.integers(-500, 500, (4, *grid.frame.shape)).astype(np.int32)
    unary[0] = 0
    scene.terms.write_unary = lambda *arguments: arguments[-1].__setitem__(
        ..., chosen.array(unary[1][window.slices])
    )

    def energies(labels):
        total = -np.choose(labels, unary).sum(axis=(1, 2, 3))
        for x, y, z, flat in pairwise.directions:
            half = int(1.05 * flat)
            tails = Region.of_shape(grid.frame.shape, -x, -y, -z).clipped(grid.frame)
            heads = Region.of_shape(grid.frame.shape, x, y, z).clipped(grid.frame)
            total += half * (labels[..., *tails.slices] != labels[..., *heads.slices]).sum(axis=(1, 2, 3))
        return total

    planes = Labeling(*(chosen.xp.zeros(grid.frame.shape, dtype) for dtype in 3 * [np.int32]), grid.frame)
    cut, atlas = ExpansionMove(scene, planes), Atlas.of_one(1, window)
    operations = CudaMoves(chosen.device, planes, None) if chosen.device else CpuMoves(planes, None)
    for _ in range(3):  # Each move starts from the flow of the last, which suited other labels.
        start = rng.choice([0, 2, 3], grid.frame.shape)
        start[window.slices] = rng.integers(0, 4, window.shape)
        planes.labels[...], planes.held[...] = chosen.array(start), chosen.array(np.choose(start, unary))
        cut.note_others()
        cut.update_unary(UnaryTerms(np.zeros(1), None), atlas)
        mask = cut.run(pairwise, partial(operations.terminals, atlas), Monitor())
        operations.apply_cut(atlas, cut.unary.values, mask)
        choices = np.array([*itertools.product((False, True), repeat=window.cells)]).reshape(
            -1, *window.shape
        )
        every = np.repeat(np.where(start == 1, 0, start)[None], len(choices), axis=0)
        every[..., *window.slices][choices] = 1
        found = to_host(planes.labels)[None]
        taken = lambda labels: ((labels == 1) & (start > 1)).sum(axis=(1, 2, 3))  # noqa: B023, E731
        assert energies(found) + taken(found) == (energies(every) + taken(every)).min()


def painted(backend):
    live = LiveSegmentation(IMAGE, backend=backend)
    for numbers in ([2], [2, 1], [2, 1, 3]):
        live.set_strokes(0, 0, STROKES * np.isin(STROKES, numbers))
        live.update()
    return live


def test_objects_can_be_added_and_deleted_without_a_refit(backend):
    live = painted(backend)
    np.testing.assert_array_equal(live.labels(), TRUTH)
    live.set_strokes(35, 16, np.zeros((10, 1), int))
    patch = live.update()
    assert (patch.x0, patch.y0, patch.labels.shape) == (26, 12, (18, 18))
    np.testing.assert_array_equal(live.labels(), TRUTH * (TRUTH != 2))


def test_a_stroke_moves_only_the_objects_that_it_touches(backend, moved):
    live = painted(backend)
    moved.clear()
    live.set_strokes(8, 10, np.full((3, 3), 2))
    live.update()
    assert {number for number, _ in moved} == {1, 2}
    assert (live.labels()[10:13, 8:11] == 2).all()


def test_a_restored_state_goes_on_and_refits_as_segment_does(backend):
    earlier, live = painted("cpu"), LiveSegmentation(IMAGE, backend=backend)
    model = gpucore.AppearanceModel.from_arrays(earlier.model.to_arrays())
    live.restore(
        boxes=[None, BOXES[1]], strokes=STROKES, labels=TRUTH, model=model, settings=SegmentSettings()
    )
    assert live.update() is None
    background = np.zeros(TRUTH.shape, bool)
    background[8:12, 6:12] = True
    live.set_strokes(6, 8, np.full((4, 6), -1))
    live.update()
    assert not live.labels()[background].any()
    live.refit()
    fresh = segment(IMAGE, [None, BOXES[1]], STROKES, background, backend="cpu")
    np.testing.assert_array_equal(live.labels(), fresh.labels)


@pytest.mark.parametrize("seed", range(3))
def test_any_run_of_edits_obeys_the_prompts_and_refits_as_segment_does(backend, seed):
    rng, image = np.random.default_rng(seed), IMAGE[::2, ::2]
    live, boxes, prior, cancel = LiveSegmentation(image, backend=backend), [None] * 3, None, threading.Event()
    shown, strokes = np.zeros((2, *image.shape[:2]), int)
    cancel.set()
    for kind in rng.choice(
        ["stroke"] * 6 + ["box", "box", "prior", "cancel", "restore"], 40 if backend == "cpu" else 8
    ):
        x, y, number = rng.integers((0, 0, 1), (28, 14, 4)).tolist()
        if kind == "stroke":
            strokes[y : y + 3, x : x + 8] = rng.choice([number, number, -1, 0])
            live.set_strokes(x, y, strokes[y : y + 3, x : x + 8])
        elif kind == "box":
            boxes[number - 1] = (x, y, x + 14, y + 12) if rng.random() < 0.7 else None
            live.set_box(boxes[number - 1], number)
        elif kind == "prior":
            prior = number * (number == TRUTH) if prior is None else None
            live.set_prior(prior)
        elif kind == "cancel":
            with pytest.raises(gpucore.Cancelled):
                live.refit(cancel=cancel)
        else:
            state = {"strokes": strokes, "prior": prior, "labels": shown, "model": live.model}
            live.restore(boxes=boxes, **state, settings=SegmentSettings())
        if patch := live.update():
            shown[Region.of_shape(patch.labels.shape, patch.x0, patch.y0).slices[1:]] = patch.labels
        np.testing.assert_array_equal(shown, live.labels())
        np.testing.assert_array_equal(shown[strokes != 0], strokes[strokes != 0].clip(min=0))
        for number, box in enumerate(boxes, 1):
            y, x = np.nonzero((shown == number) & (strokes == 0))
            assert box is None or ((box[0] <= x) & (x < box[2]) & (box[1] <= y) & (y < box[3])).all()
    live.refit()
    fresh = segment(image, boxes, strokes.clip(min=0), strokes < 0, prior, backend="cpu")
    np.testing.assert_array_equal(live.labels(), fresh.labels)

"""A coarse answer from a source that knows nothing of colours or priors, as a pretrained model's would be."""

import numpy as np
import pytest

from gpucore import AppearanceModel, LiveSegmentation, SegmentSettings, segment
from gpucore.segmentation import _sources
from gpucore.segmentation.energy._coarse_answer import CoarseAnswer
from gpucore.segmentation.energy._unary import LOG_ODDS_UNITS
from gpucore.segmentation.features._coarse_grid import CoarseGrid

Y, X = np.indices((60, 120))
CENTRES = {1: 30, 2: 88}
LEFT, RIGHT = (np.hypot(Y - 30, X - x) < 17 for x in CENTRES.values())
# The two discs are alike, so from a box round both, colours would give both.
IMAGE = 60 + 120 * (LEFT | RIGHT) + np.random.default_rng(0).normal(0, 3, LEFT.shape)
BOTH = (4, 4, 116, 56)


def blurred_discs(scene, numbers, settings, monitor):
    return _sources.gathered(scene.image.backend, ((k, blurred_disc(scene, k)) for k in numbers))


def blurred_disc(scene, number):
    """Object k's own disc, three pixels out of place, in cells of four pixels."""
    grid = CoarseGrid(scene.prompts.region_of_interest(number), (1, 4, 4))
    _, rows, columns = 4 * np.indices(grid.cells.shape) + 1.5
    distance = np.hypot(rows + grid.window.y0 - 30, columns + grid.window.x0 - CENTRES[number] - 3)
    nats = (17 - distance).clip(-12, 12)
    return CoarseAnswer(grid, scene.image.backend.array((nats * LOG_ODDS_UNITS).astype(np.int16)))


@pytest.fixture
def third_source(monkeypatch):
    monkeypatch.setattr(_sources, "choose_source", lambda scene, number: blurred_discs)


@pytest.fixture
def third_source_for_object_2(monkeypatch):
    usual = _sources.choose_source
    monkeypatch.setattr(
        _sources, "choose_source", lambda scene, k: blurred_discs if k == 2 else usual(scene, k)
    )


@pytest.mark.parametrize(
    "prompts", [{"box": BOTH}, {"foreground": (Y == 30) & (X == 30)}], ids=["box", "click"]
)
def test_the_cut_moves_any_sources_outline_to_the_edge(backend, third_source, prompts):
    np.testing.assert_array_equal(segment(IMAGE, **prompts, backend=backend).labels, LEFT)


def test_strokes_are_obeyed_against_the_answer(backend, third_source):
    inside, outside = (Y == 30) & (X == 30), (Y == 30) & (X == 88)
    labels = segment(IMAGE, BOTH, foreground=outside, background=inside, backend=backend).labels
    assert (labels[inside], labels[outside]) == (0, 1)


def test_objects_from_different_sources_are_cut_together_and_stored_together(
    backend, third_source_for_object_2
):
    live, boxes = LiveSegmentation(IMAGE, backend=backend), [(8, 8, 52, 52), BOTH]
    for number, box in enumerate(boxes, 1):
        live.set_box(box, number)
    live.refit()
    np.testing.assert_array_equal(live.labels(), LEFT + 2 * RIGHT)
    assert AppearanceModel.from_arrays(live.model.to_arrays()) == live.model


def test_a_stored_answer_follows_strokes_without_its_source(backend, monkeypatch, third_source):
    first, live = (LiveSegmentation(IMAGE, backend=backend) for _ in range(2))
    first.set_box(BOTH)
    first.refit()
    monkeypatch.delattr(_sources, "choose_source")
    model, nothing = AppearanceModel.from_arrays(first.model.to_arrays()), np.zeros(LEFT.shape, int)
    live.restore(boxes=[BOTH], strokes=nothing, labels=nothing, model=model, settings=SegmentSettings())
    live.update()
    np.testing.assert_array_equal(live.labels(), LEFT)
    live.set_strokes(80, 29, np.ones((2, 16), int))
    live.update()
    np.testing.assert_array_equal(live.labels(), LEFT | RIGHT)

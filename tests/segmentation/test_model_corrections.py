"""Corrections with the real weights."""

from dataclasses import replace

import numpy as np
import pytest
from skimage import data

import gpucore
from tests.segmentation.test_corrections import Session, assert_joined, assert_one_way, dab

pytest.importorskip("transformers")

PHOTO = data.coffee()[::2, ::2]
WITH_MODEL = gpucore.SegmentSettings(model="sam2.1-tiny")
DISHES, SPOON, SAUCER = (35, 5, 245, 197), dab(178, 143), (160, 75)
STROKES = [(SPOON, 1), (dab(145, 70), 1), (dab(60, 100), -1)]


@pytest.fixture(scope="module")
def encoding():
    return gpucore.ImageEncoding(PHOTO, WITH_MODEL.model, backend="cpu")


def corrected(encoding, strokes, backend="cpu"):
    session = Session(PHOTO, backend, settings=WITH_MODEL)
    session.live.set_encoding(encoding)
    session.set_box(DISHES, 1)
    session.solve("commit")
    for where, value in strokes:
        before = session.labels.copy()
        after = session.correct(where, value)
        assert_one_way(before, after, session.strokes, value)
        assert_joined(before, after, where)
    return session


def test_a_click_adds_the_thing_under_it_and_leaves_the_rest(encoding):
    before, after = (corrected(encoding, strokes).labels for strokes in ([], STROKES[:1]))
    bowl = np.s_[135:152, 170:188]
    assert not before[bowl].any()
    assert after[bowl].mean() > 0.9
    assert (after[SAUCER], after[70, 145]) == (1, 0)


def test_erasing_a_stroke_asks_again_as_if_it_had_never_been_drawn(encoding):
    session = corrected(encoding, STROKES).reopened()
    session.live.set_encoding(encoding)
    np.testing.assert_array_equal(session.correct(SPOON, 0), corrected(encoding, STROKES[1:]).labels)


def test_without_the_model_its_corrections_are_kept_and_can_be_erased(encoding):
    boxed, first = (corrected(encoding, STROKES[:count]).labels for count in (0, 1))
    session = corrected(encoding, STROKES[:2]).reopened(settings=replace(WITH_MODEL, model=None))
    both = session.labels.copy()
    assert session.live.commit() is None
    np.testing.assert_array_equal(session.correct(SPOON, 0), boxed | (both != first))
    before = session.labels.copy()
    assert_one_way(before, session.correct(*STROKES[2]), session.strokes, -1)


def test_a_click_on_an_object_takes_a_part_of_it_and_a_level_can_be_taken_back(encoding):
    filled = np.zeros(PHOTO.shape[:2], int)
    filled[5:197, 35:245] = 1
    session = corrected(encoding, []).reopened(labels=filled)
    session.live.set_encoding(encoding)
    whole, clicked = session.labels.copy(), session.correct(dab(140, 74, 1), 2)
    assert (clicked[60:85, 120:170] == 2).mean() > 0.8
    assert (clicked[SAUCER], clicked[clicked != whole].min()) == (1, 2)
    by_level = []
    for level in (0, 2, None):
        session.live.set_level(level, 2)
        by_level.append(session.solve("commit"))
    assert (by_level[0] == 2).sum() > (by_level[1] == 2).sum()
    np.testing.assert_array_equal(by_level[2], clicked)


def test_the_device_cuts_a_models_correction_as_the_cpu_does(encoding, device_backend):
    on_cpu, on_device = (corrected(encoding, STROKES[:1], backend) for backend in ("cpu", device_backend))
    assert (on_cpu.labels != on_device.labels).mean() < 0.002

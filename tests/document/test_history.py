import numpy as np
from hypothesis import given
from hypothesis import strategies as st

import gpucore
from gpucore.pixels import Region
from kerf.document import BACKGROUND, OBJECT, Document, Footprint, Origin, Source, sweep

POINTS = st.tuples(st.integers(0, 29), st.integers(0, 19))
ACTIONS = st.one_of(
    st.tuples(st.just("stroke"), POINTS, POINTS, st.sampled_from([1, -1, 0])),
    st.tuples(st.just("mask"), POINTS, st.integers(0, 999)),
    st.sampled_from([("undo",), ("redo",), ("record",), ("clear",), ("add",), ("delete",)]),
)
EDITS = {
    "clear": Document.clear,
    "add": lambda document: document.add_object("cell"),
    "delete": lambda document: document.delete_object(document.metadata.objects[-1].number),
}


def blank(*shape):
    image = gpucore.io.Image(np.zeros(shape, np.uint8), "ZYX"[-len(shape) :])
    return Document(Source("blank.png", b"", image), Origin(None, ""))


def state(document):
    return document.strokes.tolist(), document.labels.tolist(), document.metadata


@given(st.lists(ACTIONS, max_size=40))
def test_deltas_agree_with_whole_copies_whenever_masks_arrive(actions):
    document = blank(20, 30)
    past, future = [], []
    for name, *details in actions:
        before = state(document)
        if name == "stroke" and document.paint(sweep(*details[:2], 3, document.bounds), details[2]):
            document.end_step()
            past, future = [*past, before], []
        elif name in EDITS:
            EDITS[name](document)
            past, future = [*past, before], []
        elif name == "mask":
            (x, y), seed = details
            dtype, most = (np.uint16, 999) if seed % 3 == 2 else (np.uint8, 2)
            patch = np.random.default_rng(seed).integers(0, most, (20 - y, 30 - x), dtype)
            document.accept(gpucore.LabelPatch(x, y, patch), None, solved=True)
        elif name == "record":
            document.history.record()
        elif name in ("undo", "redo"):
            ahead, behind = (past, future) if name == "undo" else (future, past)
            getattr(document, name)()
            if ahead:
                behind.append(before)
            assert state(document) == (ahead.pop() if ahead else before)


def test_a_large_plane_is_counted_and_undone_across_its_bands():
    document, rng, states = blank(1500, 700), np.random.default_rng(0), []
    for step in range(12):
        states.append(document.labels.copy())
        document.add_object("cell")
        y, x = rng.integers(0, (1400, 600))
        patch = np.full((rng.integers(1, 1500 - y), 700 - x), step % 3, np.uint8)
        document.accept(gpucore.LabelPatch(int(x), int(y), patch), None, True)
        assert document.size_of(1) == (document.labels == 1).sum()
    for labels in reversed(states):
        document.undo()
        assert np.array_equal(document.labels, labels)
        assert document.size_of(1) == (labels == 1).sum()
    assert document.size_of(2) == 0


def test_a_hundred_strokes_take_less_memory_than_one_copy():
    document = blank(1000, 2000)
    for number in range(100):
        document.paint(sweep((20 * number, 100), (20 * number + 50, 300), 15, document.bounds), OBJECT)
        document.end_step()
        document.accept(gpucore.LabelPatch(0, 0, np.full((1000, 2000), number % 2, np.uint8)), None, True)
    document.history.record()
    assert 0 < document.history.nbytes < document.labels.nbytes / 4


def test_steps_in_a_volume_take_less_memory_than_one_slice_each():
    document, dab = blank(100, 200, 200), np.ones((1, 20, 20), bool)
    for z in range(20):
        document.paint(Footprint(Region(5, 5, z, 25, 25, z + 1), dab), OBJECT)
        document.end_step()
        document.accept(gpucore.LabelPatch(0, 0, np.ones((z + 1, 200, 200), np.uint8)), None, True)
    for _ in range(15):
        document.undo()
    assert 0 < document.history.nbytes < 200 * 200
    assert np.flatnonzero(document.stroked_slices(0)).tolist() == [0, 1, 2, 3, 4]
    assert document.labels.sum() == 5 * 200 * 200


def test_a_drag_is_one_step_with_a_name():
    document = blank(20, 30)
    document.set_box((1, 1, 20, 10))
    for x in range(5):
        document.paint(sweep((x, 5), (x + 1, 5), 1, document.bounds), BACKGROUND)
    document.end_step()
    for smoothness in (2, 3, 4):
        document.configure(gpucore.SegmentSettings(smoothness=smoothness))
    names = []
    while document.history.undo_name:
        names.append(document.history.undo_name)
        document.undo()
    assert names == ["Smoothness", "Background Stroke", "Box"]
    assert document.metadata.settings.smoothness == 1


def save(document):
    document.mark_saved(document.origin, document.snapshot(), document.revision)


def dab(document, x):
    document.paint(sweep((x, 5), (x, 5), 3, Region.of_box((0, 0, 30, 20))), OBJECT)
    document.end_step()


def test_undo_and_redo_lead_back_to_the_saved_state():
    document = blank(20, 30)
    dab(document, 5)
    document.undo()
    assert not document.modified
    document.redo()
    save(document)
    document.undo()
    assert document.modified
    document.redo()
    assert not document.modified
    document.undo()
    dab(document, 15)  # As many steps as were saved, and the same metadata.
    assert document.modified


def test_a_mask_that_arrives_after_the_save_stays_a_modification():
    document = blank(20, 30)
    dab(document, 5)
    save(document)
    document.accept(gpucore.LabelPatch(x0=0, y0=0, labels=np.ones((2, 2), np.uint8)), None, solved=False)
    dab(document, 15)
    document.undo()
    assert document.modified


def test_an_edit_made_while_the_file_is_written_is_not_in_it():
    document = blank(20, 30)
    dab(document, 5)
    work, revision = document.snapshot(), document.revision
    dab(document, 15)
    document.mark_saved(document.origin, work, revision)
    assert document.modified
    document.undo()
    assert not document.modified

import numpy as np
import pytest

import gpucore
from kerf.document import Document, final_labels, imported, load_project, save_project


def test_masks_of_other_sizes_add_up_and_a_second_one_replaces_its_objects_first():
    prior = imported("a", np.float32([[0.9, 0.2]]), 1, None)
    assert prior.values.tolist() == [[np.float32(0.9), np.float32(0.2)]]
    prior = imported("b", np.array([[0, 0, 0, 1]], bool), 7, prior)
    assert prior.values.tolist() == [[1, 1, 0, 7]]
    assert imported("c", np.array([[0, 0, 1, 0]], bool), 7, prior).values.tolist() == [[1, 1, 7, 0]]


def test_a_file_with_one_number_is_of_that_object_whichever_is_selected():
    earlier = imported("a", np.array([[1, 0]], bool), 1, None)
    assert imported("b", np.uint8([[0, 4]]), 1, earlier).values.tolist() == [[1, 4]]


def test_numbers_too_high_for_a_stroke_become_ranks():
    assert imported("a", np.uint32([[900_000, 0, 70_000]]), 1, None).values.tolist() == [[2, 0, 1]]
    with pytest.raises(gpucore.InputError, match="has 40,000 objects"):
        imported("a", np.arange(40_001, dtype=np.uint32)[None], 1, None)


def test_removing_a_prior_takes_only_its_untouched_objects_along(document):
    document.set_prior(imported("a", np.uint8([[0, 2, 3, 4]]), 1, None))
    document.set_box((1, 1, 9, 9), 3)
    document.set_prior(None)
    assert list(document.metadata.by_number) == [1, 3]
    document.undo()
    assert list(document.metadata.by_number) == [1, 2, 3, 4]


def test_a_prior_for_object_255_is_not_taken_for_a_white_mask(document, scene):
    document.set_prior(imported("a", scene.disc, 255, None))
    assert np.array_equal(final_labels(document, "cpu"), 255 * scene.disc)


def test_a_softmax_keeps_its_probabilities_through_a_project_and_a_deleted_object(tmp_path):
    scores = np.float32([[[0.5, 0.1, 0.3]], [[0.3, 0.6, 0.3]], [[0.2, 0.3, 0.4]]])
    gpucore.io.write_image(tmp_path / "a.png", np.uint8([[0, 100, 200]]))
    document = Document.of_image(tmp_path / "a.png")
    document.set_prior(imported("scores.npy", scores, 1, None, is_softmax=True))
    save_project(tmp_path / "a.kerf", document.source, document.snapshot())
    prior = load_project(tmp_path / "a.kerf").metadata.prior
    assert (prior.values.tolist(), prior.for_solver().tolist()) == ([[0, 1, 2]], scores.tolist())
    assert prior.without(1).for_solver().argmax(axis=0).tolist() == [[0, 0, 2]]
    assert prior.renumbered({1: 4}).for_solver().argmax(axis=0).tolist() == [[0, 4, 2]]

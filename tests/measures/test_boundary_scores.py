"""`score_boundaries`, against SciPy's matching of the full graph of nearby pixels."""

import math
from threading import Event

import numpy as np
import pytest
from scipy import sparse
from scipy.io import loadmat
from scipy.sparse.csgraph import maximum_bipartite_matching
from scipy.spatial import KDTree

import gpucore
from gpucore import score_boundaries
from gpucore.measures import _cuda
from tests import shared_data


def matched_by_scipy(first, second, tolerance):
    trees = [KDTree(np.argwhere(mask)) for mask in (first, second)]
    near = trees[0].sparse_distance_matrix(trees[1], tolerance + 1e-9, output_type="ndarray")
    graph = sparse.csr_array((np.ones(len(near)), (near["i"], near["j"])), shape=(trees[0].n, trees[1].n))
    return np.count_nonzero(maximum_bipartite_matching(graph) >= 0)


def speckles(shape):
    """Two masks, one denser on the left and one on the right, so that pixels compete for partners."""
    draws, slope = np.random.default_rng(7).random((2, *shape)), np.linspace(0.02, 0.4, shape[-1])
    return draws[0] < slope, draws[1] < slope[::-1]


@pytest.mark.parametrize("shape", [(17, 23), (1, 60), (5, 7, 9)])
@pytest.mark.parametrize("tolerance", [0, 1.5, math.sqrt(13), 1e9])
def test_the_matching_is_as_large_as_the_full_graphs(backend, shape, tolerance):
    first, second = speckles(shape)
    scores = score_boundaries(first, second, tolerance, outlines=True, backend=backend)
    assert scores.matched == matched_by_scipy(first, second, tolerance)
    assert (scores.found, scores.true, scores.backend) == (first.sum(), second.sum(), backend)


def test_a_poor_first_sample_is_mended_in_further_rounds(backend, monkeypatch):
    monkeypatch.setattr(_cuda, "FIRST_CANDIDATES", 1)
    monkeypatch.setattr(_cuda, "MOST_TO_LIST", 0)
    monkeypatch.setattr(_cuda, "_SPANS_PER_LAUNCH", 500)
    first, second, reports = *speckles((20, 30)), []
    scores = score_boundaries(first, second, 5, outlines=True, backend=backend, progress=reports.append)
    assert scores.matched == matched_by_scipy(first, second, 5)
    assert len(reports) > (2 if backend == "cuda" else 1)


@pytest.mark.parametrize("shape", [(90, 120), (1, 3000), (14, 20, 24)])
@pytest.mark.parametrize("tolerance", [1, 2.5, 9, 30])
def test_the_cpus_trees_find_as_many_pairs_when_they_are_many_levels_deep(shape, tolerance):
    first, second = speckles(shape)
    scores = score_boundaries(first, second, tolerance, outlines=True, backend="cpu")
    assert scores.matched == matched_by_scipy(first, second, tolerance)


@pytest.mark.parametrize(("tolerance", "matched"), [(5000, 0), (math.hypot(5000, 1), 1)])
def test_distances_whose_squares_float32_would_round_are_exact(tolerance, matched):
    first, second = np.zeros((2, 2, 5001), bool)
    first[0, 0], second[1, 5000] = True, True
    assert score_boundaries(first, second, tolerance, outlines=True, backend="cpu").matched == matched


def test_a_pair_that_only_a_path_through_every_other_pair_can_make_is_found():
    first, second = np.zeros((2, 1, 4001), bool)
    first[0, 2::2], second[0, 1::2] = True, True
    for pair in ((first, second), (first[:, ::-1], second[:, ::-1]), (second, first)):
        assert score_boundaries(*pair, 1, outlines=True, backend="cpu").matched == 2000


def test_a_shifted_boundary_matches_only_within_the_tolerance(backend):
    truth = np.repeat([[1] * 4 + [2] * 8], 6, axis=0)
    found = np.repeat([[7] * 7 + [0] * 5], 6, axis=0)
    assert score_boundaries(found, truth, 3, backend=backend).f_measure == 1
    assert score_boundaries(found, truth, 2.99, backend=backend).f_measure == 0


def test_rows_do_not_wrap_round(backend):
    first, second = [[0, 0, 0, 1], [0, 0, 0, 0]], [[0, 0, 0, 0], [1, 0, 0, 0]]
    assert score_boundaries(first, second, 2, outlines=True, backend=backend).matched == 0


def test_the_default_tolerance_follows_the_diagonal():
    assert score_boundaries(*np.zeros((2, 300, 400)), backend="cpu").tolerance == pytest.approx(3.75)


def test_images_without_boundaries_have_scores(backend):
    plain, divided = [[1, 1]], [[1, 2]]
    assert score_boundaries(plain, plain, backend=backend).f_measure == 1
    scores = score_boundaries(plain, divided, backend=backend)
    assert (scores.precision, scores.recall, scores.f_measure) == (1, 0, 0)


@pytest.mark.parametrize("where", ["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
def test_two_peoples_boundaries_of_berkeley_images(request, where):
    if where == "cuda":
        request.getfixturevalue("gpu")
    files = sorted(shared_data.require("bsds").rglob("*.mat"))[:6]
    assert files
    for file in files:
        first, second = (person["Boundaries"][0, 0] for person in loadmat(file)["groundTruth"][0, :2])
        scores = score_boundaries(first, second, outlines=True, backend=where)
        assert scores.matched == matched_by_scipy(first, second, 0.0075 * math.hypot(481, 321))


def test_device_images_are_scored(device):
    image = device.xp.asarray([[1, 1, 2], [1, 1, 2]])
    assert score_boundaries(image, image).matched == 2


def test_it_can_be_cancelled():
    cancel = Event()
    with pytest.raises(gpucore.Cancelled):
        score_boundaries(*speckles((9, 9)), 2, backend="cpu", progress=lambda _: cancel.set(), cancel=cancel)


@pytest.mark.parametrize(
    ("shape", "tolerance", "message"),
    [((2, 2), -1, "0 or more"), ((2, 2), math.nan, "0 or more"), ((2, 2, 2, 2), 1, "one by one")],
)
def test_bad_input_is_refused(shape, tolerance, message):
    with pytest.raises(gpucore.InputError, match=message):
        score_boundaries(np.zeros(shape), np.zeros(shape), tolerance, backend="cpu")

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gpucore.compat.maxflow import fastmin
from gpucore.runtime import InputError

original = pytest.importorskip("maxflow").fastmin
seeds = st.integers(0, 2**32)
LONG = np.dtype("long")  # PyMaxflow takes no other integers, and on Windows it has 32 bits.


def random_problem(seed):
    rng = np.random.default_rng(seed)
    shape, count = tuple(rng.integers(2, 5, rng.integers(1, 4))), rng.integers(2, 5)
    places = rng.integers(0, 6, count)
    dtype = LONG if seed % 2 else np.float64
    unary, binary = rng.integers(0, 15, (*shape, count)), np.minimum(abs(places - places[:, None]), 3)
    return unary.astype(dtype), binary.astype(dtype), rng.integers(0, count, shape)


@pytest.mark.parametrize("name", ["aexpansion_grid", "abswap_grid"])
def test_labels_are_pymaxflows(backend, name):
    @settings(max_examples=80 if backend == "cpu" else 4)
    @given(seed=seeds, max_cycles=st.sampled_from([None, 0, 1]), has_start=st.booleans())
    def check(seed, max_cycles, has_start):
        unary, binary, start = random_problem(seed)
        theirs = getattr(original, name)(unary, binary, max_cycles, start.copy() if has_start else None)
        ours = getattr(fastmin, name)(
            unary, binary, max_cycles, start if has_start else None, backend=backend
        )
        assert (ours.dtype, ours.tolist()) == (theirs.dtype, theirs.tolist())
        assert (ours is start) == has_start

    check()


@given(seed=seeds, step=st.sampled_from([("aexpansion_grid_step", 1), ("abswap_grid_step", 0, 1)]))
def test_steps_and_energies_are_pymaxflows(seed, step):
    unary, binary, ours = random_problem(seed)
    theirs = ours.copy()
    energy, _ = getattr(fastmin, step[0])(*step[1:], unary, binary, ours, backend="cpu")
    assert energy == getattr(original, step[0])(*step[1:], unary, binary, theirs)[0]
    assert ours.tolist() == theirs.tolist()
    lopsided = np.triu(binary)
    expected = original.energy_of_grid_labeling(unary, lopsided, ours)
    assert fastmin.energy_of_grid_labeling(unary, lopsided, ours) == expected


@settings(max_examples=30)
@given(seed=seeds)
def test_costs_that_are_no_metric_never_raise_the_energy(seed):
    unary, binary, labels = random_problem(seed)
    binary = binary**3 + np.triu(binary)
    energies = [original.energy_of_grid_labeling(unary, binary, labels)]
    for alpha in range(len(binary)):
        fastmin.aexpansion_grid_step(alpha, unary, binary, labels, backend="cpu")
        energies.append(original.energy_of_grid_labeling(unary, binary, labels))
    assert energies == sorted(energies, reverse=True)


def test_a_volume_is_expanded_on_the_grid_engine(backend, monkeypatch):
    monkeypatch.delattr(fastmin, "aexpansion_grid_step")
    unary = np.random.default_rng(0).integers(0, 20, (5, 6, 9, 3)).astype(LONG)
    binary = 3 - 3 * np.eye(3, dtype=LONG)
    found = fastmin.aexpansion_grid(unary, binary, backend=backend)
    assert found.tolist() == original.aexpansion_grid(unary, binary).tolist()


def test_float32_and_mixed_dtypes_are_taken():
    unary = np.array([[0, 9], [4, 3.5], [0, 9]], np.float32)
    for solve in (fastmin.aexpansion_grid, fastmin.abswap_grid):
        assert solve(unary, 1 - np.eye(2, dtype=np.uint8)).tolist() == [0, 0, 0]


@pytest.mark.parametrize(
    ("binary", "labels", "message"),
    [(np.eye(2), None, "shapes"), (np.eye(3), np.array([0, 3]), "label 3"), (np.eye(3), [0, 1], "in place")],
)
def test_bad_input_is_named(binary, labels, message):
    with pytest.raises(InputError, match=message):
        fastmin.aexpansion_grid(np.zeros((2, 3)), binary, labels=labels)


@pytest.mark.parametrize("minimise", [fastmin.aexpansion_grid, fastmin.abswap_grid])
def test_an_empty_grid_has_empty_labels(minimise):
    assert minimise(np.zeros((0, 4, 3)), 1 - np.eye(3)).shape == (0, 4)

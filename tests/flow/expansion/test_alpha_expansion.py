import threading
from fractions import Fraction

import numpy as np
import pytest

from gpucore.flow.expansion import alpha_expansion
from gpucore.runtime import Cancelled, DeviceMemoryError, InputError
from tests.flow.expansion.oracles import best_move, energy_of


def random_problem(seed, shape, count=4, planes=4, unit=1):
    rng = np.random.default_rng(seed)
    places = rng.integers(0, 4, (count, 2))
    costs = np.minimum(abs(places[:, None] - places).sum(-1), 3)
    return rng.integers(-5, 20, (*shape, count)) * unit, costs, rng.integers(0, 4, (planes, *shape)) * unit


def expand_by_brute_force(unary, costs, weights):
    labels = unary.argmin(-1)
    while True:
        before = labels
        for alpha in range(len(costs)):
            labels = best_move(labels, alpha, unary, costs, weights)
        if (labels == before).all():
            return labels


@pytest.mark.parametrize("unit", [1, 2**35])
@pytest.mark.parametrize(
    ("shape", "planes"), [((2, 3), 2), ((3, 2), 4), ((6, 1), 4), ((1, 6), 4), ((3, 1, 2), 3), ((2, 3, 1), 13)]
)
def test_each_move_is_the_best_one(backend, shape, planes, unit):
    for seed in range(3):
        problem = random_problem(seed, shape, planes=planes, unit=unit)
        result = alpha_expansion(*problem, backend=backend)
        assert result.labels.tolist() == expand_by_brute_force(*problem).tolist()
        assert result.energy == energy_of(result.labels, *problem)
        assert isinstance(result.energy, int)
        assert result.converged


@pytest.mark.parametrize("dtype", ["long", "float64"])  # the two that PyMaxflow takes
def test_energy_is_within_half_a_percent_of_pymaxflows(backend, dtype):
    fastmin = pytest.importorskip("maxflow").fastmin
    unary = (np.random.default_rng(1).random((20, 35, 5)) * 50).astype(dtype)
    costs = (6 * np.minimum(abs(np.arange(5) - np.arange(5)[:, None]), 2)).astype(dtype)
    theirs = fastmin.energy_of_grid_labeling(unary, costs, fastmin.aexpansion_grid(unary, costs))
    assert alpha_expansion(unary, costs, backend=backend).energy == pytest.approx(theirs, rel=0.005)


@pytest.mark.parametrize(("unit", "dtype"), [(1, np.int16), (0.1, np.float32), (0.1, np.float64)])
def test_backends_agree_and_device_arrays_stay_there(device, unit, dtype):
    unary, costs, weights = random_problem(2, (19, 37), unit=unit)
    expected = alpha_expansion(unary.astype(dtype), costs, weights, backend="cpu")
    found = alpha_expansion(device.xp.asarray(unary.astype(dtype)), costs, device.xp.asarray(weights))
    assert (found.labels.get() == expected.labels).all()
    assert (found.moves, found.backend) == (expected.moves, "cuda")
    assert found.energy == pytest.approx(expected.energy, rel=1e-12)


@pytest.mark.parametrize("planes", [3, 13])
def test_backends_agree_on_volumes(device_backend, planes):
    unary, costs, weights = random_problem(6, (5, 9, 10), count=3, planes=planes, unit=0.1)
    problem = planes * unary, costs, weights
    found, expected = (alpha_expansion(*problem, backend=name) for name in (device_backend, "cpu"))
    assert (found.labels == expected.labels).all()
    assert found.energy == pytest.approx(energy_of(found.labels, *problem), rel=1e-12)


def test_labels_do_not_depend_on_the_memory_for_flows(monkeypatch):
    problem = random_problem(3, (40, 40), count=6)
    warm = alpha_expansion(*problem, backend="cpu")
    monkeypatch.setattr("gpucore.flow.expansion._cpu._BYTES_FOR_FLOWS", 0)
    assert (alpha_expansion(*problem, backend="cpu").labels == warm.labels).all()


@pytest.mark.parametrize("seed", range(10))
def test_near_ties_never_raise_the_exact_energy(seed):
    unary, costs, weights = random_problem(seed, (5, 6), unit=0.1)
    unary += np.random.default_rng(seed).normal(0, 1e-13, unary.shape)
    settled = alpha_expansion(unary.round(1), costs, weights, backend="cpu").labels
    for start in (settled, np.zeros_like(settled)):
        runs = [alpha_expansion(unary, costs, weights, start=start, max_cycles=n) for n in range(4)]
        exact = [energy_of(run.labels, unary, costs, weights, lambda x: Fraction(x.item())) for run in runs]
        assert exact == sorted(exact, reverse=True)
        assert [run.energy for run in runs] == pytest.approx(list(map(float, exact)))


def test_a_start_is_kept_where_nothing_is_gained(backend):
    start = np.full((2, 3), 2, np.int32)
    assert (alpha_expansion(np.zeros((2, 3, 4)), start=start, backend=backend).labels == 2).all()
    assert (alpha_expansion(np.tile([0, 1, 1], (2, 3, 1)), start=start, backend=backend).labels == 0).all()
    assert (start == 2).all()


def test_forbidden_labels_are_left_and_never_taken(backend):
    unary = [[np.inf, np.inf, 0.5], [0, 1, 2], [1e30, 0, 1e30]]
    result = alpha_expansion(unary, weights=100.5, start=[1, 0, 0], backend=backend)
    assert (result.labels.tolist(), result.energy) == ([2, 1, 1], 102)


def test_free_edges_give_each_cell_its_cheapest_label(backend):
    unary = np.random.default_rng(0).random((3, 4, 5)) * 1e-20
    result = alpha_expansion(unary, weights=0, start=np.zeros((3, 4), int), backend=backend)
    assert (result.labels == unary.argmin(-1)).all()


def test_a_few_tied_cells_do_not_round_the_other_costs_away(backend):
    unary, weights = np.array([[0, 5.5], [0.0001, 0], [0.0001, 0], [0.0001, 0]]), np.full((2, 4), 1e-5)
    weights[0, 0] = 1e4
    result = alpha_expansion(unary, weights=weights, start=[0, 0, 0, 0], backend=backend)
    assert result.labels.tolist() == [0, 0, 1, 1]


@pytest.mark.parametrize(("shape", "planes"), [((3, 4, 5), 4), ((3, 2, 3, 4), 3), ((3, 2, 3, 4), 13)])
def test_a_batch_equals_its_grids_alone(backend, shape, planes):
    unary, costs, weights = random_problem(4, shape, planes=planes)
    batch = alpha_expansion(unary, costs, weights, backend=backend)
    for k in range(3):
        alone = alpha_expansion(unary[k], costs, weights[:, k], backend="cpu")
        assert (batch.labels[k] == alone.labels).all()
        assert batch.energy[k] == alone.energy


def test_one_weight_stands_for_every_edge():
    unary, _, _ = random_problem(5, (6, 7))
    for weights, options in ((2, {"connectivity": 8}), ([2, 2, 2, 2], {})):
        result = alpha_expansion(unary, weights=weights, backend="cpu", **options)
        assert result.energy == energy_of(result.labels, unary, 1 - np.eye(4), np.full((4, 6, 7), 2))


def test_distances_that_rounding_bent_count_as_a_metric():
    places = np.linspace(0, 1, 30, dtype=np.float32)
    assert alpha_expansion(np.zeros((2, 2, 30)), abs(places - places[:, None]), backend="cpu").energy == 0


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"label_costs": [[0, 1, 4], [1, 0, 1], [4, 1, 0]]}, r"\[0, 2\] = 4 is more than"),
        ({"label_costs": [[0, 1, 1], [2, 0, 1], [1, 1, 0]]}, "differs from"),
        ({"label_costs": np.ones((3, 3))}, "equal labels must cost 0"),
        ({"label_costs": np.eye(3) - 1}, "negative"),
        ({"label_costs": np.full((3, 3), np.nan)}, "finite"),
        ({"label_costs": np.zeros((2, 2))}, "shape"),
        ({"unary": np.zeros(3)}, "shape"),
        ({"unary": np.zeros((0, 2, 3))}, "shape"),
        ({"unary": np.full((2, 5, 3), np.nan)}, "NaN"),
        ({"unary": np.full((2, 5, 3), np.inf)}, "inf for every label"),
        ({"unary": [["a"]]}, "dtype"),
        ({"weights": -1}, "negative"),
        ({"weights": np.nan}, "NaN"),
        ({"weights": np.ones((2, 5))}, "shape"),
        ({"weights": [1, 1], "connectivity": 8}, "shape"),
        ({"connectivity": 5}, "4 or 8"),
        ({"connectivity": 6}, "for a volume"),
        ({"start": np.full((2, 5), 3)}, "label 3"),
        ({"start": np.zeros((2, 5))}, "dtype"),
        ({"start": np.zeros((5, 2), int)}, "shape"),
        ({"max_cycles": -1}, "max_cycles"),
    ],
)
def test_bad_input_is_named(arguments, message):
    with pytest.raises(InputError, match=message):
        alpha_expansion(**{"unary": np.zeros((2, 5, 3)), "backend": "cpu", **arguments})


def test_a_run_can_be_cancelled():
    cancel = threading.Event()
    with pytest.raises(Cancelled):
        alpha_expansion(*random_problem(0, (4, 4)), progress=lambda _: cancel.set(), cancel=cancel)


def test_a_problem_too_large_for_the_gpu_is_refused(emulator):
    emulator.memory = 1000
    with pytest.raises(DeviceMemoryError):
        alpha_expansion(np.zeros((20, 20, 3)), backend="cuda")

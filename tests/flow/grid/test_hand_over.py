"""Under "auto", the CPU cuts tiny grids, and takes over from the GPU on long thin paths."""

from unittest import mock

import numpy as np
import pytest

import gpucore
from gpucore.flow.grid import _backends, _cuda, _hand_over

LENGTH, BOTTLENECK = 400, 250


@pytest.fixture
def chains(device, monkeypatch):
    """A batch of two, from a source at one end to a sink at the other."""
    monkeypatch.setattr(_cuda.CudaEngine, "schedule", _cuda.Schedule(launch_cycles=np.int64(0)))
    monkeypatch.setattr(_hand_over, "_LEAST_LONG_PATH", 64)
    monkeypatch.setattr(_backends, "_LEAST_GPU_CELLS", 0)
    source, sink, capacities = (
        np.zeros((2, LENGTH), int),
        np.zeros((2, LENGTH), int),
        np.full((1, 2, LENGTH), 9),
    )
    source[:, 0] = sink[:, -1] = 20
    capacities[0, :, BOTTLENECK] = 3, 5
    return source, sink, capacities, [(1,)]


@pytest.mark.parametrize(("asked", "finished"), [("auto", "cpu"), ("cuda", "cuda")])
def test_only_auto_hands_over(chains, asked, finished):
    cut = gpucore.grid_min_cut(*chains, backend=asked, verify=True)
    assert (cut.backend, cut.value.tolist()) == (finished, [3, 5])
    assert (cut.source_side == (np.arange(LENGTH) <= BOTTLENECK)).all()


def test_what_cells_pay_on_either_side_survives_a_hand_over(chains):
    source, sink, *arcs = chains
    cut = gpucore.grid_min_cut(source + 2, sink + 2, *arcs)
    assert (cut.backend, cut.value.tolist()) == ("cpu", [3 + 2 * LENGTH, 5 + 2 * LENGTH])


@pytest.mark.parametrize(
    ("side", "is_on_device", "expected"), [(8, False, "cpu"), (8, True, "cuda"), (80, False, "cuda")]
)
def test_auto_gives_only_a_tiny_grid_on_the_host_to_the_cpu(device, side, expected, is_on_device):
    ones = (device.xp if is_on_device else np).ones((4, side, side), np.int32)
    network = ones[0] * 2, ones[0], ones
    cuts = gpucore.grid_min_cut(*network), gpucore.GridSolver(*network).solve()
    labeling = gpucore.alpha_expansion(ones.T, max_cycles=0)
    assert {result.backend for result in (*cuts, labeling)} == {expected}
    assert {type(array) for array in (*(cut.source_side for cut in cuts), labeling.labels)} == {type(ones)}
    assert [cut.value for cut in cuts] == [side * side] * 2


def test_a_solver_goes_on_from_the_flow_that_the_cpu_found(chains):
    solver = gpucore.GridSolver(*chains, verify=True)
    assert solver.solve().backend == "cpu"
    solver.set_terminals(np.s_[:, 10::10], source=0, sink=20)
    cut = solver.solve()
    assert (cut.backend, cut.value.tolist()) == ("cuda", [9, 9])


def test_an_interrupt_as_the_cpu_ends_leaves_a_valid_flow(chains, monkeypatch):
    solver = gpucore.GridSolver(*chains, verify=True)
    monkeypatch.setattr(_hand_over, "exact_sum", mock.Mock(side_effect=KeyboardInterrupt))
    with pytest.raises(KeyboardInterrupt):
        solver.solve()
    monkeypatch.setattr(_cuda, "suits_the_cpu", lambda *_: False)
    assert (solver.solve().source_side == (np.arange(LENGTH) <= BOTTLENECK)).all()

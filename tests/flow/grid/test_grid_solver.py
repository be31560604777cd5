import itertools
import threading

import numpy as np
import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, rule, run_state_machine_as_test

import gpucore
from gpucore import GridSolver, grid_min_cut
from gpucore.flow.grid import _cuda
from tests.flow.grid.oracles import pymaxflow, random_network

seeds = st.integers(0, 2**32)


def test_after_any_edits_the_answer_equals_a_fresh_solve(backend):
    class Editing(RuleBasedStateMachine):
        @initialize(seed=seeds, shape=st.sampled_from([(5, 4), (40, 70)]), unit=st.sampled_from([1, 0.37]))
        def make(self, seed, shape, unit):
            network = random_network(np.random.default_rng(seed), shape, terminal_share=0.05)
            source, sink, self.capacities = (array * unit for array in network)
            self.solver = GridSolver(source, sink, self.capacities, verify=True, backend=backend)
            self.original, self.unit = np.array([source, sink], float), unit
            self.terminals = self.original.copy()

        def edit(self, where, source, sink):
            self.solver.set_terminals(where, source, sink)
            self.terminals[0][where], self.terminals[1][where] = source, sink

        def window(self, seed):
            rng = np.random.default_rng(seed)
            return tuple(slice(*sorted(rng.integers(0, size + 1, 2))) for size in self.original.shape[1:])

        @rule(seed=seeds, values=st.sampled_from([(np.inf, 0), (0, np.inf), (0, 0)]))
        def paint(self, seed, values):
            self.edit(self.window(seed), *values)

        @rule(seed=seeds)
        def erase(self, seed):
            where = self.window(seed)
            self.edit(where, self.original[0][where], self.original[1][where])

        @rule(seed=seeds)
        def scatter(self, seed):
            rng = np.random.default_rng(seed)
            where = tuple(rng.integers(-size, size, 30) for size in self.original.shape[1:])
            self.edit(where, *(rng.integers(-200, 200, (2, 30)) * self.unit))

        @rule(seed=seeds)
        def set_by_mask(self, seed):
            self.edit(np.random.default_rng(seed).random(self.original.shape[1:]) < 0.01, 3, 90)

        @rule()
        def solve(self):
            warm = self.solver.solve()
            fresh = grid_min_cut(*self.terminals, self.capacities, backend="cpu")
            assert warm.value == pytest.approx(fresh.value, rel=1e-12, abs=1e-9)
            np.testing.assert_array_equal(warm.source_side, fresh.source_side)

        def teardown(self):
            if hasattr(self, "solver"):
                self.solve()

    run_state_machine_as_test(Editing, settings=settings(max_examples=12, stateful_step_count=15))


def test_a_solve_cancelled_at_any_step_resumes_to_the_right_answer(backend, monkeypatch):
    monkeypatch.setattr(_cuda.CudaEngine, "schedule", _cuda.Schedule(launch_cycles=np.int64(0)))
    monkeypatch.setattr("gpucore.flow.grid._cpu._forests._SLICE", 100)
    source, sink, capacities = random_network(np.random.default_rng(1), (50, 70), terminal_share=0.02)
    solver = GridSolver(source, sink, capacities, verify=True, backend=backend)
    for steps in range(2, 9):
        cancel, reports = threading.Event(), []

        def count(report, cancel=cancel, reports=reports, steps=steps):
            reports.append(report)
            if len(reports) == steps:
                cancel.set()

        source[steps * 5, 10:60], sink[steps * 5, 10:60] = (500, 0) if steps % 2 else (0, 500)
        solver.set_terminals(steps * 5, source[steps * 5], sink[steps * 5])
        with pytest.raises(gpucore.Cancelled):
            solver.solve(progress=count, cancel=cancel)
    cut, (value, side) = solver.solve(), pymaxflow(source, sink, capacities)
    assert cut.value == value
    np.testing.assert_array_equal(cut.source_side, side)


@pytest.mark.parametrize("shape", [(70, 100), (40, 9, 18)])
def test_a_solve_abandoned_after_each_step_leaves_no_trace(device_backend, monkeypatch, shape):
    monkeypatch.setattr(_cuda.CudaEngine, "schedule", _cuda.Schedule(launch_cycles=np.int64(0)))
    zeros = np.zeros(shape, int)
    solver = GridSolver(zeros, zeros, np.ones((2 * len(shape), *shape), int), backend=device_backend)
    solver.set_terminals((1,) * len(shape), 0, 5)
    assert not solver.solve().source_side.any()
    for last in range(1, 4):
        cancel, reports = threading.Event(), itertools.count()
        with pytest.raises(gpucore.Cancelled):
            solver.solve(progress=lambda _: next(reports) == last and cancel.set(), cancel=cancel)  # noqa: B023
    assert not solver.solve().source_side.any()


def test_a_solver_that_has_run_for_long_starts_its_counts_afresh(device_backend, monkeypatch):
    monkeypatch.setattr(_cuda, "_MOST_LAUNCHES", 1)
    source, sink, capacities = random_network(np.random.default_rng(4), (20, 40))
    solver = GridSolver(source, sink, capacities, backend=device_backend)
    solver.solve()
    source[5], sink[5] = 500, 0
    solver.set_terminals(5, 500, 0)
    np.testing.assert_array_equal(solver.solve().source_side, pymaxflow(source, sink, capacities)[1])


def test_a_new_sink_revives_a_region_that_was_cut_off(backend):
    zeros = np.zeros((64, 96), int)
    solver = GridSolver(zeros, zeros, np.ones((4, 64, 96), int), backend=backend)
    assert solver.solve().source_side.all()
    solver.set_terminals(np.s_[:32, :32], 0, 5)
    assert not solver.solve().source_side.any()


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        ((([0, 3], [0, 0]), 1, 0), "does not index"),
        ((np.ones((4, 3), bool), 1, 0), "does not index"),
        ((np.s_[0:1.5], 1, 0), "does not index"),
        (("a", 1, 0), "not an index"),
        (([[0], [0, 1]], 1, 0), "not an array"),
        ((np.s_[0], [1, 2], 0), "selects cells of shape"),
        ((np.s_[0], 0.5, 0), "made from integers"),
        ((np.s_[0], np.nan, 0), "NaN"),
        ((np.s_[0], np.inf, np.inf), "infinite"),
    ],
)
def test_a_refused_edit_changes_nothing(backend, edit, message):
    network = random_network(np.random.default_rng(2), (3, 4))
    solver = GridSolver(*network, backend=backend)
    with pytest.raises(gpucore.InputError, match=message):
        solver.set_terminals(*edit)
    assert solver.solve().value == pymaxflow(*network)[0]


@pytest.mark.parametrize(("seed", "arc"), [(9, 1e30), (1e30, np.inf)])
def test_a_huge_capacity_does_not_round_the_others_away(seed, arc):
    network = ([[seed, 0, 0, 0]], [[0, 0, 0, seed]], [[[2, arc, 5, 0]]], [(0, 1)])
    assert GridSolver(*network, backend="cpu").solve().value == 2
    assert GridSolver(*network, scale=1000, backend="cpu").solve().value == 2


@pytest.mark.parametrize("damage", ["residuals", "excess"])
def test_verify_catches_a_damaged_flow(backend, damage):
    solver = GridSolver(*random_network(np.random.default_rng(3), (6, 6)), verify=True, backend=backend)
    getattr(solver._network._engine, damage)[..., 2, 2] += 1
    with pytest.raises(gpucore.CertificateError):
        solver.solve()


@pytest.mark.parametrize("factor", [1, 1e3, 1e20])
def test_edits_may_outgrow_the_scale_beside_infinite_arcs(factor):
    solver = GridSolver([[1.0, 0, 0]], [[0, 0, 1.0]], [[[np.inf] * 3]], [(0, 1)], backend="cpu")
    solver.set_terminals(np.s_[0, ::2], [1e4 * factor, 0], [0, 5e3 * factor])
    assert solver.solve().value == 5e3 * factor

import multiprocessing
import runpy
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from itertools import combinations
from pathlib import Path

import numpy as np
import pytest

import gpucore
from gpucore import CudaLimits, SearchOptions
from gpucore.runtime import KernelSource
from gpucore.runtime._compile import compile_binary
from gpucore.search import _planner, _rounds
from tests.search.known import QUEENS

STRATEGIES = ["arena", "heap", "plain"]
GOLOMB = Path(__file__).parents[2] / "samples" / "golomb" / "golomb.py"


@pytest.fixture
def size(device):
    """A board whose tree is large for the device."""
    return 13 if device.name == "emulated GPU" else 18


@pytest.fixture
def in_new_process(device):
    """Limits belong to a process, and a heap that was used cannot change."""
    if device.name == "emulated GPU":
        yield lambda function, *arguments: function(*arguments)
        return
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        yield lambda function, *arguments: pool.submit(function, *arguments).result()


@pytest.fixture
def eager_children(monkeypatch):
    """A grid hands its work to a child as soon as all its tasks are taken."""
    monkeypatch.setattr(_rounds, "CHILD_PATIENCE_SECONDS", 0)
    monkeypatch.setattr(_rounds, "HASTY_PATIENCE_SECONDS", 0)
    monkeypatch.setattr(_rounds, "BUSY_SHARE", 1)


def count(size, strategy="arena", **options):
    result = gpucore.count_queens(size, options=SearchOptions(strategy, **options), backend="cuda")
    assert (result.count, result.proven) == (QUEENS[size], True)
    return result


def count_under(size, strategy, limits):
    return count(size, strategy, limits=limits)


def count_after_the_heap_is_fixed(size):
    small = count(size - 3, "heap", limits=CudaLimits(heap_bytes=1 << (size + 5)))
    return small.plan, count(size, "heap")


@pytest.mark.parametrize("strategy", STRATEGIES)
def test_a_planned_search_has_no_failures(size, strategy, in_new_process):
    stats = in_new_process(count, size, strategy).stats
    assert (stats.failed_launches, stats.failed_allocations) == (0, 0)
    # A regular tree may not need spreading.
    assert strategy == "arena" or (stats.child_launches > 0) == (strategy == "heap")


def test_refused_launches_are_searched_in_place(size, in_new_process):
    result = in_new_process(count_under, size, "heap", CudaLimits(pending_launches=1, heap_bytes=1 << 30))
    assert result.stats.failed_launches > 0


def test_the_host_takes_over_the_subtrees_of_a_refused_launch(emulator, eager_children):
    stats = count(13, limits=CudaLimits(pending_launches=1)).stats
    assert (stats.generations, stats.rounds) == (1, stats.failed_launches + 1)
    assert stats.failed_launches > 0


def test_subtrees_that_the_heap_cannot_hold_are_searched_in_place(size, in_new_process):
    result = in_new_process(count_under, size, "heap", CudaLimits(heap_bytes=1 << size))
    assert result.stats.failed_allocations > 0


def test_walkers_whose_open_nodes_the_arena_cannot_hold_are_parked(size, eager_children, monkeypatch):
    whole = count(size)
    monkeypatch.setattr(_planner, "_SPLIT_TASKS_PER_THREAD", 0.5)
    tight = count(size)
    assert tight.stats.failed_allocations > 0
    assert tight.stats.nodes == whole.stats.nodes


def test_a_second_search_is_cut_into_chunks_that_fit_the_fixed_heap(size, in_new_process):
    first, second = in_new_process(count_after_the_heap_is_fixed, size)
    assert second.plan.limits.heap_bytes == first.limits.heap_bytes
    assert second.plan.chunks > 1
    assert second.stats.failed_allocations == 0


def test_a_memory_budget_is_kept(size):
    budget = 1 << (size + 6)
    free, tight = count(size).plan, count(size, memory_bytes=budget).plan
    assert tight.memory_bytes <= budget < free.memory_bytes


def test_a_budget_too_small_for_one_block_is_refused(device):
    with pytest.raises(gpucore.DeviceMemoryError, match="may use 1,000"):
        count(10, memory_bytes=1000)


def test_the_plan_holds_the_limits_that_are_in_force(device, size):
    assert count(size).plan.limits == device.read_limits()


def test_planning_alone_changes_no_limit(device):
    before = device.read_limits()
    result = gpucore.count_queens(19, options=SearchOptions("heap", plan_only=True), backend="cuda")
    assert device.read_limits() == before
    assert (result.proven, result.stats.rounds) == (False, 0)
    assert result.plan.limits.heap_bytes > CudaLimits().heap_bytes
    assert "(default 8.0 MiB)" in str(result.plan)


def test_parent_grids_launch_parent_grids_where_one_cannot_reach_the_cutoff(size, monkeypatch):
    monkeypatch.setattr(_planner, "_LARGEST_FAN_OUT", 1)
    monkeypatch.setattr(_planner, "_CHECKS_PER_SUBTREE", (0.05, 0.05))
    result = count(size - 1, "heap")
    assert result.stats.generations >= len(result.plan.cutoffs) - 1 >= 2


def test_child_grids_spread_the_open_nodes_for_generations(size, eager_children):
    spread, plain = count(size).stats, count(size, "plain").stats
    assert spread.generations > 2
    assert spread.nodes == plain.nodes


@pytest.mark.parametrize("strategy", STRATEGIES)
@pytest.mark.parametrize("patience", [0, 1])
def test_no_node_is_lost_or_repeated_between_rounds(size, strategy, patience, monkeypatch):
    whole = count(size, strategy)
    monkeypatch.setattr(_rounds, "ROUND_SECONDS", 0.0005)
    for name in ("PATIENCE_SECONDS", "CHILD_PATIENCE_SECONDS", "HASTY_PATIENCE_SECONDS"):
        monkeypatch.setattr(_rounds, name, patience)
    cut = count(size, strategy)
    assert cut.stats.rounds > 2 * whole.stats.rounds
    assert cut.stats.nodes == whole.stats.nodes


@pytest.mark.parametrize(
    "source",
    [
        KernelSource.at("search/coloring.cu", WORDS=4, SEARCH_ON_HEAP=1),
        KernelSource.at("search/tour.cu", MAX_CITIES=128),
        KernelSource.at(GOLOMB.with_suffix(".cu")),
    ],
)
def test_the_largest_builds_and_the_example_compile_and_link(source):
    pytest.importorskip("cuda.bindings.nvjitlink")
    assert b"search_grid" in compile_binary(source, 75)


def test_progress_carries_the_plan_and_the_rate(backend):
    reports = []
    result = gpucore.count_queens(12, backend=backend, progress=reports.append)
    assert (reports[-1].done, reports[-1].plan) == (result.stats.nodes, result.plan)
    assert reports[-1].nodes_per_second > 0


def test_the_cpu_keeps_to_the_threads_that_it_is_allowed(monkeypatch):
    monkeypatch.setenv("KERF_THREADS", "1")
    result = gpucore.count_queens(8, backend="cpu")
    assert (result.count, result.plan.threads) == (QUEENS[8], 1)


def test_an_error_in_the_callback_stops_the_threads():
    def fail(_):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        gpucore.count_queens(22, backend="cpu", progress=fail)


@pytest.mark.parametrize(("marks", "length"), [(2, 1), (5, 11), (8, 34)])  # OEIS A003022
def test_the_worked_example_finds_the_shortest_rulers(device, marks, length):
    ruler = runpy.run_path(str(GOLOMB))["shortest_ruler"](marks)
    positions = ruler.path[:marks].tolist()
    distances = [far - near for near, far in combinations(positions, 2)]
    assert (ruler.cost, ruler.proven, positions[-1]) == (length, True, length)
    assert len(set(distances)) == len(distances)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"data": (np.uint64(5),)}, "data takes 8 bytes, but Problem"),
        ({"data": (5,)}, "Use a NumPy type"),
        ({"paths": np.zeros((1, 15), np.uint8)}, "Problem::Path .* takes 16"),
        ({"paths": np.zeros((2, 16), np.uint8)}, "1 nodes and 2 paths"),
        ({"nodes": [1]}, "must be NumPy arrays"),
        ({"height": 17}, "MAX_DEPTH is 16"),
        ({"height": 1}, "deeper than"),
        ({"source": "nowhere.cu"}, "is not a file"),
    ],
)
def test_a_problem_that_does_not_match_its_struct_is_refused(emulator, change, message):
    nodes = np.array([[1, 0, 2**64 - 2, 1]], np.uint64)
    paths = np.zeros((1, 16), np.uint8)
    problem = gpucore.SearchProblem(GOLOMB.with_suffix(".cu"), (np.uint32(5),), nodes, paths, cost_to_beat=20)
    with pytest.raises(gpucore.InputError, match=message):
        gpucore.backtrack(replace(problem, **change))


@pytest.mark.parametrize(
    "call",
    [
        lambda: SearchOptions("fast"),
        lambda: SearchOptions(memory_bytes=0),
        lambda: SearchOptions(limits={"heap_bytes": 1}),
        lambda: CudaLimits(pending_launches=0),
        lambda: gpucore.backtrack("golomb.cu"),
        lambda: gpucore.count_queens(8, options="plain", backend="cpu"),
        lambda: gpucore.shortest_tour([[0]], options="plain", backend="cpu"),
        lambda: gpucore.color_graph(gpucore.Graph([0], [1]), options="plain", backend="cpu"),
        lambda: gpucore.count_queens(8, time_limit=-1, backend="cpu"),
        lambda: gpucore.count_queens(8, time_limit=float("nan"), backend="cpu"),
    ],
)
def test_bad_settings_are_refused(call):
    with pytest.raises(gpucore.InputError, match="must be"):
        call()

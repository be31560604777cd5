"""What "auto" leaves to the CPU in `max_flow` and `max_matching`: small graphs, and long paths."""

import numpy as np
import pytest
from scipy import sparse

from gpucore import Graph, max_flow, max_matching
from gpucore.flow.general import _cpu, _hand_over
from gpucore.flow.general._plan import LAYOUTS
from gpucore.matching import _cpu as _matching_cpu
from tests.flow.hard_networks import HARD_NETWORKS
from tests.flow.test_max_flow import assert_agrees_with_scipy, random_graph
from tests.matching.test_max_matching import assert_is_largest, random_matrix


@pytest.fixture
def cpu_solves(device, monkeypatch):
    """Has an item for each time that the CPU took over. No graph is too small for the GPU."""
    monkeypatch.setattr(_hand_over, "_LEAST_EDGES", 0)
    calls = []
    for module, name in (_cpu, "drain"), (_matching_cpu, "enlarge"):
        solve = getattr(module, name)
        monkeypatch.setattr(module, name, lambda *given, solve=solve: calls.append(solve) or solve(*given))
    return calls


def hard_network(name):
    graph, _ = HARD_NETWORKS[name](700)
    return Graph(graph.tails, graph.heads, graph.weights, 1 + max(graph.tails.max(), graph.heads.max()))


def test_a_small_graph_is_solved_on_the_cpu_and_its_results_stay_where_it_was(device):
    graph = Graph(*map(device.xp.asarray, ([0, 0, 1, 2], [1, 2, 3, 3], [3, 2, 1, 4])))
    flow, matching = max_flow(graph, 0, 3), max_matching(graph)
    assert (flow.backend, flow.value, matching.backend, matching.size) == ("cpu", 3, "cpu", 2)
    assert all(map(device.holds, (flow.source_side, flow.flows, matching.left_to_right, *matching.cover)))
    assert max_flow(sparse.eye_array(3), 0, 1).backend == "cpu"
    assert max_flow(graph, 0, 3, backend="cuda").backend == "cuda"


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("name", ["narrowing_path", "comb", "fan", "trickle"])
def test_the_cpu_finishes_a_long_path(name, layout, cpu_solves):
    assert_agrees_with_scipy(hard_network(name), 0, 1, layout=layout, lanes=8)
    assert len(cpu_solves) == 2


@pytest.mark.parametrize("layout", LAYOUTS)
def test_the_cpu_goes_on_from_a_flow_that_is_half_done(layout, cpu_solves, monkeypatch):
    monkeypatch.setattr(_hand_over, "_SHALLOW", 32)
    # A short cut to the sink hides the path from the first search, and is soon full.
    tails, heads, capacities = np.r_[0, 2:1000], np.r_[2:1000, 1], np.r_[5000, np.arange(3000, 2002, -1)]
    graph = Graph(np.r_[tails, 2:1000], np.r_[heads, [1] * 998], np.r_[capacities, [1] * 998], 1000)
    assert_agrees_with_scipy(graph, 0, 1, layout=layout, lanes=8)
    assert cpu_solves


def test_the_gpu_keeps_a_shallow_graph_and_whatever_it_was_asked_for_by_name(cpu_solves):
    assert_agrees_with_scipy(random_graph(0, 300, 900), 0, 1, lanes=8)
    assert_agrees_with_scipy(hard_network("comb"), 0, 1, lanes=8, backend="cuda")
    assert not cpu_solves


def test_the_cpu_finishes_a_long_augmenting_path(device, cpu_solves):
    size = 2000  # Each left vertex but the last lists the wrong neighbour first.
    left, right = np.r_[: size - 1, :size], np.r_[1:size, :size]
    result = max_matching(Graph(*map(device.xp.asarray, (left, right))), verify=True)
    np.testing.assert_array_equal(result.left_to_right.get(), np.arange(size))
    assert cpu_solves or device.name != "emulated GPU"  # On a GPU, a race orders the arcs.


def test_the_cpu_goes_on_from_the_gpus_matching_to_the_same_cover(cpu_solves, monkeypatch):
    monkeypatch.setattr(_hand_over, "_SHALLOW", 0)
    monkeypatch.setattr(_hand_over, "_LEAST_EDGES_PER_LEVEL", 10**6)
    matrix = random_matrix(0, (500, 600), 1500)
    handed_over = assert_is_largest(matrix)
    assert (handed_over.backend, len(cpu_solves)) == ("cuda", 1)
    np.testing.assert_array_equal(
        np.r_[*handed_over.cover], np.r_[*max_matching(matrix, backend="cpu").cover]
    )

from dataclasses import replace
from itertools import accumulate, pairwise
from operator import mul

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gpucore import CudaLimits
from gpucore.search._planner import Resources, TreeShape, plan_search
from gpucore.search._struct_sizes import StructSizes

LAYOUT = StructSizes(8, 16, 8, 16, 24, 396, 23, stack_is_shared=1, local_bytes=0)
LARGE_GPU = Resources(budget=60 << 30, resident_blocks=800, limits=CudaLimits())


def tree(roots, growths):
    widths = list(accumulate(growths, mul, initial=float(roots)))
    return TreeShape(tuple(widths), tuple(2 * width for width in [*widths[1:], widths[-1]]))


LARGE_TREE = tree(10_000, [12, 9, 8, 7, 6, 5, 4, 3, 2, 2, 1, 0.5, 0.1])


def plan(shape=LARGE_TREE, strategy="arena", sizes=LAYOUT, **room):
    return plan_search(shape, sizes, replace(LARGE_GPU, **room), strategy, 256)[0]


def test_a_large_tree_gets_more_generations_and_higher_limits_than_a_small_one():
    small, large = plan(tree(100, [5, 3, 1, 0.2]), "heap"), plan(strategy="heap")
    assert len(small.cutoffs) == 2 < len(large.cutoffs)
    assert small.limits == CudaLimits()
    assert large.limits.pending_launches > 2048
    assert large.limits.heap_bytes >= large.arena_bytes > 8 << 20


def test_only_the_heap_strategy_raises_limits():
    assert plan().limits == plan(strategy="plain").limits == CudaLimits()


def test_child_grids_spread_a_narrow_tree_from_its_roots():
    narrow = tree(1, [2] * 14 + [1] * 20 + [0.1])
    assert plan(narrow).cutoffs == (0,) < plan(narrow, "plain").cutoffs
    assert plan().cutoffs == plan(strategy="plain").cutoffs


def test_the_stack_holds_the_kernels_frames():
    assert 3000 <= plan(sizes=replace(LAYOUT, local_bytes=3000)).limits.stack_bytes < 4000


def test_limits_that_are_high_already_are_kept_and_cost_nothing():
    first = plan(strategy="heap")
    second = plan(strategy="heap", limits=first.limits)
    assert second.limits == first.limits
    assert second.memory_bytes < first.memory_bytes - first.arena_bytes


@pytest.mark.parametrize("name", ["pending_launches", "heap_bytes"])
def test_a_fixed_limit_gives_smaller_chunks(name):
    limits = CudaLimits(pending_launches=256)
    fixed = plan(strategy="heap", limits=limits, fixed=frozenset([name]))
    assert getattr(fixed.limits, name) == getattr(limits, name)
    assert fixed.chunks > plan(strategy="heap").chunks


@given(
    roots=st.integers(1, 20_000),
    growths=st.lists(st.floats(0.5, 40), max_size=60),
    budget=st.integers(22, 37).map(lambda bits: 1 << bits),
    strategy=st.sampled_from(["arena", "heap", "plain"]),
    fixed=st.frozensets(st.sampled_from(["pending_launches", "heap_bytes"])),
    limits=st.sampled_from([CudaLimits(), CudaLimits(pending_launches=1, heap_bytes=1, stack_bytes=1)]),
)
def test_any_tree_gets_a_plan_that_fits(roots, growths, budget, strategy, fixed, limits):
    room = replace(LARGE_GPU, budget=budget, fixed=fixed, limits=limits)
    made, buffers = plan_search(tree(roots, growths), LAYOUT, room, strategy, 64)
    assert made.memory_bytes <= budget
    assert all(0 < end - start < 256 for start, end in pairwise(made.cutoffs))
    assert len(made.cutoffs) in ([2, 3, 4, 5] if strategy == "heap" else [1])
    # Whatever a round leaves unstarted must fit in the backlog.
    unstarted = (made.chunk or buffers.frontier) + made.arena_bytes // LAYOUT.task_bytes
    assert buffers.backlog >= unstarted + buffers.split

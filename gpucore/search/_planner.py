"""Turns the shape of a tree and a device's resources into a plan. Pure Python: it touches no device.

A cutoff is a depth at which the tree is split into subtrees, or tasks. The host expands the tree to the first
cutoff, the frontier. With "heap" it launches that a chunk at a time, and each later cutoff is a generation of
child grids. A check is `steps_per_check` branches of one thread.
"""

import math
from dataclasses import dataclass, replace
from itertools import pairwise

from gpucore.runtime import DeviceMemoryError
from gpucore.runtime._limits import CudaLimits
from gpucore.search._options import Strategy
from gpucore.search._result import SearchPlan
from gpucore.search._struct_sizes import THREADS, StructSizes

CHECKS_PER_EXPANSION = 64  # limits the work of a thread that expands a node, and so the time of a launch
MOST_PARENT_GENERATIONS = 4  # The kernels get the depth of each as one byte of a 32-bit word.

_LAUNCH_BYTES = 9_728  # what the driver reserves for each pending launch, measured on an H100
_LARGEST_ARENA = 512 << 20  # Larger chunks would outlast a round anyway.
_MARGIN = 2  # A chunk's subtrees may be this much larger than the average before an allocation fails.
_HEAP_SLACK = 2  # for the allocator's own records and its fragments
_MOST_CHUNKS = 64  # A tree that would need more gets larger subtrees instead.
_LARGEST_FAN_OUT = 256  # tasks from one parent node. More are spread over a further generation.
_LEAST_FAN_OUT = 16  # Even a small tree leaves the parent grids this much to do.
_FRONTIER_PER_THREAD = 0.25  # The host stops expanding about here.
_SUBTREES_PER_THREAD = 16  # Several for each thread even out their sizes.
_CHECKS_PER_SUBTREE = (8, 128)  # Smaller subtrees leave lanes idle; larger ones leave a long tail.
_MOST_TASKS_PER_THREAD = 4  # in a search grid. Fewer make it wider; more make its tail count for less.
_SPLIT_TASKS_PER_THREAD = 16  # open nodes that threads may hand to others in one round
_LEVEL_COST = 16  # A level waits for its slowest node, which may take this many times the average.
_SPARE_TASKS = 32_768  # in the arena: the estimate for a small tree is rough, and memory for it is cheap


@dataclass(frozen=True)
class TreeShape:
    """Estimates for each depth: the nodes that have branches, and the branches of those nodes."""

    widths: tuple[float, ...]
    branches: tuple[float, ...]


@dataclass(frozen=True)
class Resources:
    """What the device offers. The limits in force cost nothing more; those named in `fixed` cannot rise."""

    budget: int
    resident_blocks: int
    limits: CudaLimits
    fixed: frozenset[str] = frozenset()


@dataclass(frozen=True)
class Buffers:
    """The sizes, in tasks, that go with a plan."""

    frontier: int  # the most that the host may expand to
    split: int  # the most open nodes that blocks may hand on in one round
    backlog: int  # tasks that wait for a later round


def plan_search(
    shape: TreeShape, sizes: StructSizes, resources: Resources, strategy: Strategy, steps_per_check: int
) -> tuple[SearchPlan, Buffers]:
    """Share out the budget, choose the cutoffs, then the chunk, and from the chunk the limits."""
    parking_bytes = 2 * sizes.parked_bytes  # One round reads them while it writes the next.
    threads = THREADS * _clamp(
        resources.budget // 4 // (parking_bytes * THREADS), 1, resources.resident_blocks
    )
    useful_split = int(_SPLIT_TASKS_PER_THREAD * min(threads, sum(shape.branches)))
    split = _clamp(resources.budget // 32 // sizes.task_bytes, 1, useful_split)
    arena_tasks = _arena_room(resources, strategy) // sizes.task_bytes
    deepest = _last_cutoff(shape, threads, arena_tasks, steps_per_check)
    stack_bytes = max(resources.limits.stack_bytes, _round_up(sizes.local_bytes, 256))
    limits = replace(resources.limits, stack_bytes=stack_bytes)

    if strategy == "heap":
        cutoffs = _cutoffs(shape, deepest, threads, arena_tasks, steps_per_check)
        chunk, child_tasks, launches = _chunk(shape, cutoffs, threads, arena_tasks, _launch_room(resources))
        heap_bytes = _round_up(_HEAP_SLACK * child_tasks * sizes.task_bytes, 1 << 20)
        limits = replace(
            limits,
            pending_launches=_raised(resources, "pending_launches", launches),
            heap_bytes=_raised(resources, "heap_bytes", heap_bytes),
        )
    else:
        cutoffs = [_deepest_within(shape, deepest, arena_tasks / _MARGIN)]
        if strategy == "arena" and _is_narrow(shape, cutoffs[0], threads):
            cutoffs = [0]  # Child grids spread it from its roots.
        # A child grid reads its tasks while it writes those of the next.
        chunk, child_tasks = 0, split if strategy == "arena" else 0
    arena_bytes = child_tasks * sizes.task_bytes

    frontier = math.ceil(max(shape.widths[0], _MARGIN * max(shape.widths[1 : cutoffs[0] + 1], default=0)))
    spreading = split if strategy == "heap" else 0
    buffers = Buffers(frontier, split, backlog=(chunk or frontier) + max(child_tasks, spreading) + split)
    memory_bytes = (
        threads * parking_bytes
        + (frontier + max(frontier, buffers.backlog)) * sizes.task_bytes
        + (limits.heap_bytes - resources.limits.heap_bytes)
        + (limits.pending_launches - resources.limits.pending_launches) * _LAUNCH_BYTES
    )
    if memory_bytes > resources.budget:
        raise DeviceMemoryError(
            f"The search needs about {memory_bytes:,} bytes of GPU memory, and may use {resources.budget:,}. "
            "Allow it more, or use the CPU backend."
        )
    subtrees = tuple(round(_width(shape, depth)) for depth in cutoffs)
    nodes = round(sum(shape.branches))
    plan = SearchPlan(
        strategy, threads, tuple(cutoffs), subtrees, nodes, chunk, arena_bytes, memory_bytes, limits
    )
    return plan, buffers


def tasks_per_thread(subtrees: float, threads: int) -> int:
    """For search grids: several even out a warp's work, but not while other threads would go without."""
    return _clamp(int(subtrees / (2 * threads)), 1, _MOST_TASKS_PER_THREAD)


def _arena_room(resources: Resources, strategy: Strategy) -> int:
    size = min(_LARGEST_ARENA, resources.budget // 8)
    if strategy == "heap" and "heap_bytes" in resources.fixed:
        return min(size, resources.limits.heap_bytes // _HEAP_SLACK)
    return size


def _launch_room(resources: Resources) -> int:
    more = 0 if "pending_launches" in resources.fixed else resources.budget // 16 // _LAUNCH_BYTES
    return resources.limits.pending_launches + more


def _raised(resources: Resources, name: str, needed: int) -> int:
    """A limit is never lowered: another search in the process may count on it."""
    current: int = getattr(resources.limits, name)
    return current if name in resources.fixed else max(current, needed)


def _last_cutoff(shape: TreeShape, threads: int, arena_tasks: int, steps_per_check: int) -> int:
    """The depth whose subtrees are nearest to the size that a thread should search alone."""
    most, fewest = (sum(shape.branches) / (checks * steps_per_check) for checks in _CHECKS_PER_SUBTREE)
    wanted = min(max(fewest, _SUBTREES_PER_THREAD * threads), most, _MOST_CHUNKS * arena_tasks / _MARGIN)
    widest = shape.widths.index(max(shape.widths))
    return min(range(widest + 1), key=lambda depth: abs(math.log(shape.widths[depth] / max(wanted, 1))))


def _is_narrow(shape: TreeShape, cutoff: int, threads: int) -> bool:
    """Whether the host's levels down to `cutoff` could outlast the search of the subtrees there."""
    steps_down = sum(shape.branches[depth] / shape.widths[depth] for depth in range(cutoff))
    return _LEVEL_COST * steps_down > sum(shape.branches) / threads


def _cutoffs(shape: TreeShape, last: int, threads: int, arena_tasks: int, steps_per_check: int) -> list[int]:
    """Generations are laid from the last cutoff upwards, so that the largest grids are those that search."""
    last = max(last, 1)
    frontier = min(
        _FRONTIER_PER_THREAD * threads, _width(shape, last) / _LEAST_FAN_OUT, arena_tasks / _MARGIN
    )
    first = _deepest_within(shape, last - 1, frontier)
    while True:
        cutoffs = [last]
        while cutoffs[0] > first:
            starts = range(first, cutoffs[0] - 1)
            reaching = (
                start for start in starts if _one_parent_reaches(shape, start, cutoffs[0], steps_per_check)
            )
            cutoffs.insert(0, next(reaching, cutoffs[0] - 1))
        fits = _MARGIN * _descendants(shape, cutoffs) <= arena_tasks / 2
        if last == first + 1 or (fits and len(cutoffs) - 1 <= MOST_PARENT_GENERATIONS):
            return cutoffs
        last -= 1


def _one_parent_reaches(shape: TreeShape, start: int, end: int, steps_per_check: int) -> bool:
    """Whether a thread can expand a node from depth `start` to `end` within its limits."""
    steps = sum(shape.branches[start:end]) / shape.widths[start]
    return (
        end - start <= 255
        and shape.widths[end] / shape.widths[start] <= _LARGEST_FAN_OUT
        and _MARGIN * steps <= CHECKS_PER_EXPANSION * steps_per_check
    )


def _chunk(
    shape: TreeShape, cutoffs: list[int], threads: int, task_room: int, launch_room: int
) -> tuple[int, int, int]:
    """The largest even chunk that fits; and the tasks and the launches to provide for it."""
    frontier = shape.widths[cutoffs[0]]
    # Each block of a parent grid launches one grid.
    launches = _MARGIN * sum(shape.widths[start] for start, _ in pairwise(cutoffs)) / THREADS / frontier
    tasks = _MARGIN * _descendants(shape, cutoffs)
    spare_launches = min(2 * threads // THREADS, launch_room // 2)
    largest = max(1, int(min(frontier, task_room / tasks, (launch_room - spare_launches) / launches)))
    chunk = math.ceil(frontier / math.ceil(frontier / largest))
    task_count = min(task_room, math.ceil(chunk * tasks) + _SPARE_TASKS)
    return chunk, max(task_count, 0), min(launch_room, math.ceil(chunk * launches) + spare_launches)


def _descendants(shape: TreeShape, cutoffs: list[int]) -> float:
    """Tasks in child grids for each node of the first cutoff."""
    return sum(_width(shape, depth) for depth in cutoffs[1:]) / shape.widths[cutoffs[0]]


def _deepest_within(shape: TreeShape, deepest: int, width: float) -> int:
    depth = 0
    while depth < deepest and shape.widths[depth + 1] <= width:
        depth += 1
    return depth


def _width(shape: TreeShape, depth: int) -> float:
    return shape.widths[depth] if depth < len(shape.widths) else 1


def _clamp(value: int, least: int, most: int) -> int:
    return max(least, min(value, most))


def _round_up(value: int, unit: int) -> int:
    return -(-value // unit) * unit

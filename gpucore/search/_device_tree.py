"""A problem on the device, and the top of its tree, which the host expands a level at a time."""

from dataclasses import dataclass, fields
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpucore.runtime import Array, Device, InputError, Kernel, KernelSource
from gpucore.search._monitor import SearchMonitor
from gpucore.search._planner import TreeShape
from gpucore.search._problem import SearchProblem
from gpucore.search._struct_sizes import THREADS, WARPS, StructSizes

_SAMPLE_PER_MULTIPROCESSOR = 32  # nodes of each level that the survey follows
_SAMPLE_GROWTH = 8  # room for their children, from which the next sample is drawn
# Lanes with slow nodes are given warps of their own, as far as there are any. Quick nodes are not worth the
# larger grid, so a warp gets a lane for each this many steps of a check.
_STEPS_PER_LANE = 4
_INCUMBENT_WORDS = 3  # before its path


@dataclass
class Counters:
    """`Counters` of round.cuh."""

    taken: int = 0
    finished_blocks: int = 0
    nodes: int = 0
    solutions: int = 0
    child_launches: int = 0
    failed_launches: int = 0
    failed_allocations: int = 0
    deepest_generation: int = 0
    deadline: int = 0
    heap_bytes: int = 0
    split_tasks: int = 0
    taken_tasks: int = 0
    returned_tasks: int = 0
    parked_walkers: int = 0
    idle_warps: int = 0
    block_slots: int = 0


@dataclass(frozen=True)
class Frontier:
    """The open nodes at one depth, and what was found above them."""

    tasks: Array
    depth: int = 0
    nodes: int = 0
    solutions: int = 0


class DeviceTree:
    def __init__(self, device: Device, problem: SearchProblem) -> None:
        self.device, self.problem = device, problem
        self.sizes = StructSizes.of(device, self.source())
        self.height = self.sizes.max_depth if problem.height is None else problem.height
        if self.height > self.sizes.max_depth:
            raise InputError(f"height is {self.height}, but Problem::MAX_DEPTH is {self.sizes.max_depth}.")
        self.roots = device.adopt(self.sizes.pack_roots(problem))
        self.data = self._upload(problem.data or (np.uint8(0),))
        incumbent = np.zeros(_INCUMBENT_WORDS + -(-self.sizes.path_bytes // 8), np.int64)
        incumbent[:2] = problem.cost_to_beat
        self.incumbent = device.adopt(incumbent)
        self.counters = device.xp.empty(len(fields(Counters)), np.uint64)

    def source(self, on_heap: bool = False) -> KernelSource:
        return KernelSource.at(self.problem.source, **self.problem.defines, SEARCH_ON_HEAP=int(on_heap))

    def new_tasks(self, count: int) -> Array:
        return self.device.xp.empty((count, self.sizes.task_bytes), np.uint8)

    def run(self, kernel: Kernel, blocks: int, *arguments: object, shared_bytes: int = 0) -> Counters:
        """Launch with fresh counters, and wait for the grid and all its descendants."""
        self.counters.set(np.zeros(len(self.counters), np.uint64))
        kernel.launch(blocks, THREADS, *arguments, shared_bytes=shared_bytes)
        return Counters(*self.counters.get().tolist())

    def best(self) -> tuple[int | None, NDArray[Any] | None]:
        """The incumbent's cost and path."""
        words = self.incumbent.get()
        if words[0] >= self.problem.cost_to_beat:
            return None, None
        path = words[_INCUMBENT_WORDS:].view(np.uint8)[: self.sizes.path_bytes]
        return int(words[0]), path.view(self.problem.paths.dtype).reshape(self.problem.paths.shape[1:])

    def survey(self, budget: int, monitor: SearchMonitor) -> TreeShape | None:
        """Estimate every level's width by following a sample of each down to the leaves. None if stopped."""
        affordable = budget // (4 * _SAMPLE_GROWTH * self.sizes.task_bytes)
        most = max(1, min(_SAMPLE_PER_MULTIPROCESSOR * self.device.multiprocessors, affordable))
        buffers = [self.new_tasks(_SAMPLE_GROWTH * most) for _ in range(2)]
        tasks, width = self.roots, float(len(self.roots))
        widths: list[float] = []
        branches: list[float] = []
        while len(tasks):
            if monitor.must_stop():
                return None
            if len(widths) > self.height:
                raise InputError(f"The tree of {self.problem.source} is deeper than its MAX_DEPTH or height.")
            sample, children = min(len(tasks), most), buffers[len(widths) % 2]
            found = self._expand(tasks, sample, children)
            widths.append(width)
            branches.append(width * found.nodes / sample)
            tasks, width = children[: found.returned_tasks], width * found.returned_tasks / sample
        return TreeShape(tuple(widths), tuple(branches))

    def frontier(self, depth: int, most: int, monitor: SearchMonitor) -> Frontier:
        """All open nodes at `depth`, or at the last depth above it that has no more than `most`."""
        level = Frontier(self.roots)
        while level.depth < depth and len(level.tasks) and not monitor.must_stop():
            children = self.new_tasks(most)
            found = self._expand(level.tasks, len(level.tasks), children)
            if found.returned_tasks > most:
                break
            nodes, solutions = level.nodes + found.nodes, level.solutions + found.solutions
            level = Frontier(children[: found.returned_tasks], level.depth + 1, nodes, solutions)
        return level

    def _expand(self, parents: Array, sample: int, children: Array) -> Counters:
        kernel = self.device.kernel(self.source(), "expand_level")
        lanes = min(-(-self.problem.steps_per_check // _STEPS_PER_LANE), THREADS // WARPS)
        blocks = min(-(-sample // (WARPS * lanes)), kernel.resident_blocks(THREADS))
        count, capacity = np.uint32(len(parents)), np.uint32(len(children))
        shared = self.data, self.incumbent, self.counters
        return self.run(kernel, blocks, *shared, parents, count, np.uint32(sample), children, capacity)

    def _upload(self, field: Any) -> Any:
        if isinstance(field, tuple):
            return tuple(map(self._upload, field))
        return self.device.adopt(np.ascontiguousarray(field)) if isinstance(field, np.ndarray) else field

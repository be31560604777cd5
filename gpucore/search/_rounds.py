"""Runs a plan in rounds. A round is one launch by the host, with all its descendants, and has a deadline.

What a round leaves undone is either a parked walker (a thread's saved stack) or a task in the backlog. Those
are finished before the next chunk of the frontier is started, so the buffers never grow.
"""

from itertools import pairwise

import numpy as np

from gpucore.runtime import Array
from gpucore.search._device_tree import Counters, DeviceTree, Frontier
from gpucore.search._planner import CHECKS_PER_EXPANSION, Buffers, tasks_per_thread
from gpucore.search._result import SearchPlan
from gpucore.search._struct_sizes import THREADS, WARPS

ROUND_SECONDS = 0.3  # well inside a desktop GPU's watchdog
# How long a block goes on alone once its batch is empty, before the host shares out its open nodes.
PATIENCE_SECONDS = 0.01
# Likewise before a child grid does, which also waits until no more than a share of the warps are busy. Each
# grid ends by waiting for its slowest block, so haste pays only in a tree that is spread from its roots.
CHILD_PATIENCE_SECONDS, HASTY_PATIENCE_SECONDS = 0.002, 0.0002
BUSY_SHARE = 0.5
_HASTY_CHECKS = 4  # in place of one
GENERATIONS = 20  # of search grids in a round; CUDA nests no more than 24


class Rounds:
    def __init__(self, tree: DeviceTree, frontier: Frontier, plan: SearchPlan, buffers: Buffers) -> None:
        self._tree, self._plan, self._buffers = tree, plan, buffers
        device, sizes = tree.device, tree.sizes
        source = tree.source(on_heap=plan.strategy == "heap")
        self._search_grid = device.kernel(source, "search_grid")
        self._shared_bytes = sizes.shared_bytes(tree.height - frontier.depth)
        self._block_slots = plan.threads // THREADS
        self._parked = [device.xp.empty((plan.threads, sizes.parked_bytes), np.uint8) for _ in range(2)]
        self._parked_count = 0
        self._frontier = frontier.tasks
        self._backlog = tree.new_tasks(buffers.backlog)  # a ring
        self._backlog_first = self._backlog_count = 0
        if plan.strategy != "heap":
            self._backlog_count = len(frontier.tasks)
            self._backlog[: self._backlog_count] = frontier.tasks
            self._frontier = frontier.tasks[:0]

    def finished(self) -> bool:
        return not (len(self._frontier) or self._backlog_count or self._parked_count)

    def run_next(self, seconds: float) -> Counters:
        seconds = max(0.0, min(seconds, ROUND_SECONDS))
        has_leftovers = self._backlog_count or self._parked_count
        counters = self._search_leftovers(seconds) if has_leftovers else self._start_chunk(seconds)
        self._backlog_first = (self._backlog_first + counters.taken_tasks) % len(self._backlog)
        self._backlog_count += counters.returned_tasks - counters.taken_tasks
        self._parked_count = counters.parked_walkers
        self._parked.reverse()
        return counters

    def _start_chunk(self, seconds: float) -> Counters:
        chunk, self._frontier = self._frontier[: self._plan.chunk], self._frontier[self._plan.chunk :]
        batch = (_tasks(chunk, 0, len(chunk)), self._tree.counters)
        arguments = self._round(seconds, spreads=False), batch, np.uint32(0)
        parent_grid = self._tree.device.kernel(self._tree.source(on_heap=True), "parent_grid")
        blocks = -(-len(chunk) // THREADS)
        return self._tree.run(parent_grid, blocks, *arguments, shared_bytes=self._shared_bytes)

    def _search_leftovers(self, seconds: float) -> Counters:
        tasks = _tasks(self._backlog, self._backlog_first, self._backlog_count)
        resumed = self._parked[1], np.uint32(self._parked_count)
        arguments = self._round(seconds, self._plan.strategy != "plain"), np.uint32(0), tasks, *resumed
        blocks = min(-(-(self._parked_count + self._backlog_count) // WARPS), self._block_slots)
        return self._tree.run(self._search_grid, blocks, *arguments, shared_bytes=self._shared_bytes)

    def _round(self, seconds: float, spreads: bool) -> tuple[object, ...]:
        """`Round` of round.cuh."""
        tree, plan = self._tree, self._plan
        levels = bytes(end - start for start, end in pairwise(plan.cutoffs))
        patience, steps = (
            CHILD_PATIENCE_SECONDS if spreads else PATIENCE_SECONDS,
            tree.problem.steps_per_check,
        )
        if spreads and plan.cutoffs == (0,) and plan.subtrees[0] < plan.threads:
            patience, steps = HASTY_PATIENCE_SECONDS, -(-steps // _HASTY_CHECKS)
        small_numbers = (
            self._block_slots,
            int(BUSY_SHARE * WARPS * self._block_slots) if spreads else 2**32 - 1,
            min(self._buffers.split, len(self._backlog) - self._backlog_count),
            steps,
            tree.problem.steps_per_check * CHECKS_PER_EXPANSION,
            tasks_per_thread(plan.subtrees[-1], plan.threads),
            self._shared_bytes,
            len(levels),
            GENERATIONS if spreads else 1,
            int.from_bytes(levels, "little"),
        )
        return (
            tree.data,
            tree.incumbent,
            tree.counters,
            _tasks(self._backlog, self._backlog_first, self._backlog_count),
            self._parked[0],
            *map(np.uint64, (plan.arena_bytes, seconds * 1e9, patience * 1e9)),
            *map(np.uint32, small_numbers),
        )


def _tasks(ring: Array, first: int, count: int) -> tuple[object, ...]:
    return ring, np.uint32(len(ring)), np.uint32(first), np.uint32(count)

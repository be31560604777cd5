"""A search on all the CPU's cores. Each thread walks a subtree in short slices, without the GIL, and gives
its shallowest open node to any thread that has run out of work."""

import threading
import time
from collections import deque
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpucore.runtime._cores import allowed_threads
from gpucore.search._monitor import SearchMonitor
from gpucore.search._options import SearchOptions
from gpucore.search._problem import SearchProblem, Walk
from gpucore.search._result import SearchPlan, SearchResult, SearchStats

_SLICE_SECONDS = 0.005  # long enough that threads seldom contend for the GIL
_REPORT_SECONDS = 0.1

_Task = tuple[Any, NDArray[Any]]  # a node and its path


def search(
    problem: SearchProblem, walk: Walk, height: int, options: SearchOptions, monitor: SearchMonitor
) -> SearchResult:
    cores = allowed_threads()
    plan = SearchPlan("threads", cores, (0,), (len(problem.nodes),))
    if options.plan_only:
        return SearchResult(0, None, None, False, plan, SearchStats(), "cpu")
    shared = _SharedSearch(problem, walk, height, monitor)
    with monitor.paused():
        walk(problem.data, shared.new_stack(), 0, problem.paths[0].copy(), 0, problem.cost_to_beat)
    started = monitor.elapsed()
    with ThreadPoolExecutor(cores, "search") as pool:
        try:
            running = {pool.submit(shared.work) for _ in range(cores)}
            while running:
                ended, running = wait(running, _REPORT_SECONDS, FIRST_EXCEPTION)
                for worker in ended:
                    worker.result()
                stats = SearchStats(shared.nodes, monitor.elapsed() - started)
                monitor.report_search(stats, plan)
        finally:
            shared.stop()
    cost = None if shared.best_path is None else shared.best_cost
    return SearchResult(shared.count, cost, shared.best_path, shared.proven(), plan, stats, "cpu")


class _SharedSearch:
    """The queue of subtrees, and the count and the best solution so far. Each thread runs `work`."""

    def __init__(self, problem: SearchProblem, walk: Walk, height: int, monitor: SearchMonitor) -> None:
        self._problem, self._walk, self._height, self._monitor = problem, walk, height, monitor
        self._changed = threading.Condition()
        self._tasks: deque[_Task] = deque(zip(problem.nodes, problem.paths, strict=True))
        self._unfinished = len(self._tasks)
        self._waiting = 0
        self._stopped = False
        self.nodes = self.count = 0
        self.best_cost = problem.cost_to_beat
        self.best_path: NDArray[Any] | None = None

    def new_stack(self) -> NDArray[Any]:
        return np.zeros((self._height + 1, *self._problem.nodes.shape[1:]), self._problem.nodes.dtype)

    def proven(self) -> bool:
        return self._unfinished == 0 or self.best_cost <= self._problem.least_cost

    def stop(self) -> None:
        with self._changed:
            self._stopped = True
            self._changed.notify_all()

    def work(self) -> None:
        stack, steps = self.new_stack(), self._problem.steps_per_check
        while task := self._take():
            stack[0], path, height = task[0], task[1].copy(), 1
            while height and not self._must_stop():
                start, to_beat = time.perf_counter(), self.best_cost
                height, nodes, count, cost = self._walk(
                    self._problem.data, stack, height, path, steps, to_beat
                )
                if nodes >= steps and time.perf_counter() - start < _SLICE_SECONDS:
                    steps *= 2
                self._record(nodes, count, cost, path, finished=height == 0)
                if self._waiting > len(self._tasks) and height > 1:
                    self._give((stack[0].copy(), path.copy()))
                    height -= 1
                    stack[:height] = stack[1 : height + 1]
        self.stop()

    def _must_stop(self) -> bool:
        return self._stopped or self.proven() or self._monitor.must_stop()

    def _take(self) -> _Task | None:
        with self._changed:
            self._waiting += 1
            self._changed.wait_for(lambda: self._tasks or self._must_stop())
            self._waiting -= 1
            return None if self._must_stop() else self._tasks.popleft()

    def _give(self, task: _Task) -> None:
        with self._changed:
            self._tasks.append(task)
            self._unfinished += 1
            self._changed.notify()

    def _record(self, nodes: int, count: int, cost: int, path: NDArray[Any], finished: bool) -> None:
        with self._changed:
            self.nodes += nodes
            self.count += count
            self._unfinished -= finished
            if cost < self.best_cost:
                self.best_cost, self.best_path = cost, path.copy()

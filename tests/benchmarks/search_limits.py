"""Child grids under planned limits, under CUDA's default limits, and no child grids at all.

Planned and default limits have a process each, since limits last. Times are the engine's, of one run, with
setting the limits.
"""

import multiprocessing
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from unittest import mock

import gpucore
from gpucore import CudaLimits, SearchOptions
from gpucore.search._backtrack import Search
from gpucore.search._monitor import SearchMonitor
from tests.benchmarks.measure import benchmark, print_header, print_row
from tests.benchmarks.search import compile_queens, compile_tours, solve_tour

TREES = ["19", "17", "ftv55", "ftv47"]  # largest first: the first search fixes the heap
COLUMNS = {
    "arena planned": SearchOptions("arena"),
    "arena default": SearchOptions("arena", limits=CudaLimits()),
    "heap planned": SearchOptions("heap"),
    "heap default": SearchOptions("heap", limits=CudaLimits()),
    "plain": SearchOptions("plain"),
}
PROCESSES = [("arena planned", "heap planned"), ("plain", "arena default", "heap default")]


def solve(tree, options):
    if tree.isdecimal():
        result = gpucore.count_queens(int(tree), options=options, backend="cuda")
        return result.count, result
    result = solve_tour(f"atsp/{tree}.atsp", options=options)[-1]
    return result.length, result


def name_of(tree):
    return f"queens {tree}" if tree.isdecimal() else tree


def measure(options):
    """For each tree: the answer, and the table's cell."""
    cells = []
    for tree in TREES:
        answer, result = solve(tree, options)
        assert result.proven
        stats, cell = result.stats, f"{1000 * result.stats.seconds:.0f}"
        if options.strategy != "plain":
            cell += f" ({stats.child_launches}, {stats.failed_launches + stats.failed_allocations})"
        cells.append((answer, cell))
    return cells


COMPILE = [
    partial(solver, options=SearchOptions(strategy))
    for solver in (compile_queens, partial(solve_tour, "atsp/ftv35.atsp"))
    for strategy in ("arena", "heap")
]


@benchmark("search-limits", uses="gpu", seconds=16, prepare=COMPILE)
def limits():
    columns = {}
    for names in PROCESSES:
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
            columns |= zip(names, pool.map(measure, [COLUMNS[name] for name in names]), strict=True)
    print_header("tree", *(f"{name}, ms" for name in COLUMNS))
    for row, tree in enumerate(TREES):
        answers, cells = zip(*(columns[name][row] for name in COLUMNS), strict=True)
        assert len(set(answers)) == 1
        print_row(name_of(tree), *cells)


@benchmark("search-spreading", uses="gpu", seconds=9, prepare=[compile_queens, compile_tours])
def spreading():
    """The engine's time again, but as the median of three runs or more, after a first."""
    print_header("tree", "nodes", "arena, ms", "plain, ms", "arena's speed", "child grids")
    for tree in [*TREES, "ftv64", "kro124p"]:
        with mock.patch.object(Search, "run", autospec=True, side_effect=Search.run) as run:
            solve(tree, None)
        search, problem = run.call_args.args  # Repeating this alone spares a tour's work on the CPU.
        arena, plain = median_runs(search.backend, problem)
        assert (arena.count, arena.cost, arena.proven, plain.proven) == (plain.count, plain.cost, True, True)
        times = 1000 * arena.stats.seconds, 1000 * plain.stats.seconds
        print_row(name_of(tree), arena.stats.nodes, *times, times[1] / times[0], arena.stats.child_launches)


def median_runs(backend, problem):
    """Of `arena` and of `plain`, which take turns."""
    runs = {"arena": [], "plain": []}
    while len(runs["arena"]) < 3 or sum(run.stats.seconds for run in runs["arena"]) < 0.1:
        for strategy, results in runs.items():
            results.append(
                Search(backend, SearchOptions(strategy), SearchMonitor(None, None, None)).run(problem)
            )
    return [sorted(some, key=lambda run: run.stats.seconds)[len(some) // 2] for some in runs.values()]

"""What the flow, matching and forest benchmarks share."""

import multiprocessing
import signal
import statistics
import time
from unittest import mock

import numpy as np

from gpucore import Cancelled, Graph
from gpucore.flow.general._plan import LANE_COUNTS, Overrides
from gpucore.runtime import Monitor, choose_backend
from tests.benchmarks.fixed import graph_workloads
from tests.benchmarks.measure import cached, cpu_ms, print_header, print_row, wall_ms

SCIPY_CAP_SECONDS = 120
PLAN_CAP_SECONDS = 1
TIMED_MS = 100  # Runs are repeated for this long.


@cached
def workload(kind, name):
    """The arrays and numbers of one of the fixed FLOWS, MATCHINGS or FORESTS."""
    # NumPy's own `unique` hashes, which on these keys takes most of a minute longer. The result is the same.
    with mock.patch("numpy.unique", _unique_by_sorting):
        return getattr(graph_workloads, kind)[name][0]()


def _unique_by_sorting(keys):
    keys = np.sort(keys)
    return keys[np.r_[True, keys[1:] != keys[:-1]]]


def time_steps(build, solve, expected, cap_seconds=60):
    """Median ms to build and to solve, and the last solver. A solve that passes the cap is `Cancelled`."""
    device = choose_backend("cuda").device

    def now():
        device.xp.cuda.get_current_stream().synchronize()
        return 1000 * time.perf_counter()

    def run():
        reports = []

        def stop_at_cap(_):
            reports.append(time.perf_counter())  # The first comes after the kernel is compiled.
            if reports[-1] - reports[0] > cap_seconds:
                raise Cancelled

        start, solver, built = now(), build(), now()
        answer, solved = solve(solver, Monitor(stop_at_cap)), now()
        assert answer == expected, f"{answer} is not {expected}"
        return (built - start, solved - built), solver

    times, (_, solver) = [], run()
    while np.sum(times) < TIMED_MS:
        pair, solver = run()
        times.append(pair)
    return *np.median(times, axis=0), solver


def compare_plans(problems, layouts, solve):
    """`problems` maps a name to a function from `Overrides` to a solver, and to the right answer."""
    choices = {"automatic": Overrides()}
    for layout in layouts:
        prefix = f"{layout}, " * (len(layouts) > 1)
        choices[f"{prefix}a thread a vertex"] = Overrides(layout, 1, widen_hubs=False)
        choices[f"{prefix}a warp a vertex"] = Overrides(layout, 32, widen_hubs=False)
        choices |= {f"{prefix}`lanes={lanes}`": Overrides(layout, lanes) for lanes in LANE_COUNTS}

    def solve_ms(overrides, build, expected):
        try:
            return time_steps(lambda: build(overrides), solve, expected, PLAN_CAP_SECONDS)[1]
        except Cancelled:
            return np.inf

    print_header("solve, ms", *problems)
    rows = []
    for label, overrides in choices.items():
        rows.append([solve_ms(overrides, *problem) for problem in problems.values()])
        print_row(label, *(ms if ms < np.inf else f"over {1000 * PLAN_CAP_SECONDS:,}" for ms in rows[-1]))
    plans = [build(Overrides()).plan for build, _ in problems.values()]
    print_row(
        "the automatic choice",
        *(f"{plan.layout}, " * (len(layouts) > 1) + f"{plan.lanes} lanes" for plan in plans),
    )
    print_row("automatic over best", *(rows[0] / np.min(rows, axis=0)))


def time_backends(call, answer, expected, on_cpu=None):
    """Median ms of "cuda", "cpu" and "auto", and the last over the better of the others.

    All three get the same arrays, so each pays for its own copies, unless the CPU has a call of its own.
    """

    def time_backend(backend, call):
        found = answer(call(backend=backend))
        assert found == expected, f"{found} is not {expected}"
        times = []
        while sum(times) < TIMED_MS:
            times.append(wall_ms(lambda: call(backend=backend))[0])
        return statistics.median(times)

    gpu, cpu, auto = map(time_backend, ("cuda", "cpu", "auto"), (call, on_cpu or call, call))
    return gpu, cpu, auto, auto / min(gpu, cpu)


def small_graphs():
    """Yields where a random graph is, and the graph: tiny, and on each side of the limit of "auto"."""
    for count in (100, 20_000, 30_000):
        rng = np.random.default_rng(0)
        arrays = *rng.integers(0, count // 5, (2, count), np.int32), rng.integers(1, 1000, count, np.int32)
        for place, xp in (("host", np), ("device", choose_backend("cuda").xp)):
            yield place, Graph(*map(xp.asarray, arrays), count // 5)


def median_cpu_ms(call):
    """Of five calls, or of fewer once they have taken 8 s. Page faults can double a single short one."""
    times = []
    while len(times) < 5 and sum(times) < 8000:
        elapsed, answer = cpu_ms(call)
        times.append(elapsed)
    return statistics.median(times), answer


def compare_with_scipy(problems):
    """`problems` yields a name, our call, the right answer, and SciPy's `capped_ms`."""
    print_header("workload", "Kerf, s", "SciPy, s", "speed-up")
    ratios = []
    for name, ours, expected, their_ms in problems:
        our_ms, answer = median_cpu_ms(ours)
        assert answer == expected, f"{answer} is not {expected}"
        ratios.append(min(their_ms, 1000 * SCIPY_CAP_SECONDS) / our_ms)
        theirs = their_ms / 1000 if their_ms < np.inf else f"over {SCIPY_CAP_SECONDS}"
        print_row(name, our_ms / 1000, theirs, ratios[-1])
    print_row("geometric mean", "", "", statistics.geometric_mean(ratios))


def capped_ms(call, expected):
    """Infinity if `call` passes the cap. SciPy cannot be interrupted, so it runs in a child process."""
    context = multiprocessing.get_context("fork")
    results = context.SimpleQueue()

    def run():
        signal.setitimer(signal.ITIMER_PROF, SCIPY_CAP_SECONDS)
        results.put(median_cpu_ms(call))

    child = context.Process(target=run)
    child.start()
    child.join()
    if child.exitcode == -signal.SIGPROF:
        return np.inf
    assert child.exitcode == 0, f"SciPy failed with status {child.exitcode}"
    ms, answer = results.get()
    assert answer == expected, f"SciPy's {answer} is not {expected}"
    return ms

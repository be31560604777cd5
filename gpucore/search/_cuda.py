"""A search on the GPU: survey the tree, plan, apply the limits, expand to the first cutoff, run rounds."""

from dataclasses import asdict, replace

from gpucore.runtime import Device
from gpucore.search._device_tree import Counters, DeviceTree
from gpucore.search._monitor import SearchMonitor
from gpucore.search._options import SearchOptions
from gpucore.search._planner import Buffers, Resources, TreeShape, plan_search
from gpucore.search._problem import SearchProblem
from gpucore.search._result import SearchPlan, SearchResult, SearchStats
from gpucore.search._rounds import Rounds
from gpucore.search._struct_sizes import THREADS

_SHARE_OF_FREE_MEMORY = 0.75  # The rest is for the threads' stacks, and for other programs.


def search(
    device: Device, problem: SearchProblem, options: SearchOptions, monitor: SearchMonitor
) -> SearchResult:
    with monitor.paused():
        tree = DeviceTree(device, problem)
    started = monitor.elapsed()
    budget = int(min(_SHARE_OF_FREE_MEMORY * device.free_bytes(), options.memory_bytes or float("inf")))
    count, stats, plan = 0, SearchStats(), None

    def reached_least_cost() -> bool:
        cost, _ = tree.best()
        return cost is not None and cost <= problem.least_cost

    def result(finished: bool) -> SearchResult:
        timed = replace(stats, seconds=monitor.elapsed() - started)
        proven = (finished or reached_least_cost()) and not options.plan_only
        return SearchResult(count, *tree.best(), proven, plan, timed, "cuda")

    shape = tree.survey(budget, monitor)
    if shape is None:
        return result(finished=False)
    plan, buffers = _settle_plan(tree, shape, budget, options)
    if options.plan_only:
        return result(finished=False)
    monitor.report_search(stats, plan)
    frontier = tree.frontier(plan.cutoffs[0], buffers.frontier, monitor)
    count, stats = frontier.solutions, SearchStats(frontier.nodes)
    with monitor.paused():
        rounds = Rounds(tree, frontier, plan, buffers)
    while not (rounds.finished() or reached_least_cost() or monitor.must_stop()):
        counters = rounds.run_next(monitor.remaining())
        count += counters.solutions
        stats = replace(stats + _stats_of(counters), seconds=monitor.elapsed() - started)
        monitor.report_search(stats, plan)
    return result(rounds.finished())


def _settle_plan(
    tree: DeviceTree, shape: TreeShape, budget: int, options: SearchOptions
) -> tuple[SearchPlan, Buffers]:
    """Plan, apply the limits, and plan again around any that the runtime would not raise."""
    device = tree.device
    search_grid = device.kernel(tree.source(), "search_grid")
    resident_blocks = search_grid.resident_blocks(THREADS, tree.sizes.shared_bytes(tree.height))
    resources = Resources(budget, resident_blocks, device.read_limits())
    while True:
        plan, buffers = plan_search(
            shape, tree.sizes, resources, options.strategy, tree.problem.steps_per_check
        )
        wanted = options.limits or plan.limits or resources.limits
        granted = wanted if options.plan_only else device.apply_limits(wanted)
        refused = {name for name, value in asdict(granted).items() if value < getattr(wanted, name)}
        if options.limits or refused <= resources.fixed:
            return replace(plan, limits=granted), buffers
        stuck = {name: getattr(granted, name) for name in refused}
        resources = replace(
            resources, limits=replace(resources.limits, **stuck), fixed=resources.fixed | refused
        )


def _stats_of(counters: Counters) -> SearchStats:
    return SearchStats(
        nodes=counters.nodes,
        rounds=1,
        child_launches=counters.child_launches,
        failed_launches=counters.failed_launches,
        failed_allocations=counters.failed_allocations,
        generations=counters.deepest_generation,
    )

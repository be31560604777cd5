"""Drives kernels/flow/engine.cuh, for flow and for matching."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from gpucore.flow.general import _plan
from gpucore.flow.general._hand_over import DepthLimits
from gpucore.flow.general._plan import ScanPlan
from gpucore.runtime import Device, Kernel, KernelSource, to_host

UNREACHED = 2**31 - 2

_LOCAL_CAPACITY = 4096
_ARCS_PER_BLOCK = 256  # a tiny graph gets few blocks, whose barrier is cheaper
_HUB_ARCS_PER_ROUND = 4096  # about how many a block scans in the time of a small round
_DONE, _TOO_DEEP = 4, 5


class Schedule(NamedTuple):
    """Where a solve stands, and where its time went."""

    phase: int
    steps: int
    searches: int
    push_allowance: int
    search_ticks: int
    push_ticks: int
    depth: int


@dataclass(frozen=True)
class Pace:
    launch_ticks: int = 100_000_000  # about 60 ms: how long a cancel may wait
    push_share: float = 2.0  # of a search's time: more wastes pushes on stale heights; less wastes searches
    local_rounds: int = 16  # between grid barriers: more saves barriers, but lets blocks drift apart
    local_vertices: int = 512  # a block with more than this gains by sharing them out

    def fields(self, plan: ScanPlan, depths: DepthLimits) -> tuple[object, ...]:
        leash = np.int32(self.local_rounds), np.int32(self.local_vertices)
        hub_rounds = 2 ** len(plan.degree_histogram) // _HUB_ARCS_PER_ROUND
        limits = map(np.int64, (self.launch_ticks, *depths))
        return *limits, np.float32(self.push_share), leash, np.int32(hub_rounds)


PACE = Pace()


def engine_source(path: str, plan: ScanPlan, **defines: int | str) -> KernelSource:
    return KernelSource.at(
        path, THREADS=_plan.THREADS, LANES=plan.lanes, ARCS_PER_LANE=_plan.ARCS_PER_LANE, **defines
    )


def run_engine(
    device: Device,
    kernel: Kernel,
    plan: ScanPlan,
    problem: tuple[object, ...],
    report: Callable[[], None],
    depths: DepthLimits,
) -> bool:
    """Launch `kernel` until the problem is solved, or a search is too deep. Returns whether it is solved."""
    xp = device.xp
    arcs = sum(count << power for power, count in enumerate(plan.degree_histogram))
    blocks = min(device.multiprocessors, 1 + arcs // _ARCS_PER_BLOCK)
    schedule, tallies = xp.zeros(len(Schedule._fields), np.int64), xp.zeros((3, 4), np.int32)
    pace = PACE.fields(plan, depths)
    engine = schedule, tallies, xp.zeros(1, np.uint32), _queues(device, plan, blocks), pace
    while True:
        report()
        kernel.launch_cooperative(blocks, _plan.THREADS, engine, problem)
        reached = Schedule(*to_host(schedule).tolist())  # The host waits here.
        if reached.phase in (_DONE, _TOO_DEEP):
            return reached.phase == _DONE


def _queues(device: Device, plan: ScanPlan, blocks: int) -> tuple[object, ...]:
    def vertices_above(degree: int) -> int:
        return sum(count for power, count in enumerate(plan.degree_histogram) if 2**power > degree)

    # A block's own queue may hold repeats, and the target is queued even if it has no arcs.
    warp_tier_start = vertices_above(0) + blocks * _LOCAL_CAPACITY
    block_tier_start = warp_tier_start + vertices_above(plan.warp_degree)
    side_size = block_tier_start + vertices_above(plan.block_degree)
    return (
        device.xp.empty(2 * side_size, np.int32),
        *map(np.int64, (side_size, warp_tier_start, block_tier_start)),
        *map(np.int32, (plan.warp_degree, plan.block_degree)),
    )

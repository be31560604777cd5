"""The cost model, which chooses from the degrees how the GPU stores and scans a graph."""

import math
from dataclasses import dataclass
from typing import Any, Literal, get_args

import numpy as np

from gpucore.runtime import Array, InputError, to_host

ArcLayout = Literal["bidirectional", "reversed"]
LAYOUTS: tuple[ArcLayout, ...] = get_args(ArcLayout)
LANE_COUNTS = (1, 2, 4, 8, 16, 32)

THREADS = 1024  # of a block; the grid has one block a multiprocessor, which keeps its barrier cheap
ARCS_PER_LANE = 2  # loaded at once, so that their latencies overlap; more costs registers
WARP_DEGREE = 64  # a vertex with more arcs than this gets a warp
BLOCK_DEGREE = 2048  # and with more than this, a block

_WARP = 32
_NEVER = 2**31 - 1
_DEGREE_LIMITS = np.r_[0, 2 ** np.arange(31)].astype(np.int32)

# The model's times, in about microseconds, set against tests/benchmarks/flow.py on an H200.
_VISIT_TIME = 0.8  # reading a vertex and releasing it
_BATCH_TIME = 0.8  # one trip to memory for arcs, heights and atomics
_SHUFFLE_TIME = 0.03  # one step of a batch's reductions
_ARC_TIME = 0.25  # the instructions for one of a lane's arcs
_BARRIER_TIME = 1.0  # a hub anywhere in the frontier makes all blocks meet after each round
_LAYOUT_FACTORS = {"bidirectional": 1.0, "reversed": 1.1}  # two ranges to find, and scattered residuals
_FRONTIER_FACTOR = 5  # with even degrees, a round visits this many times the root of the vertex count
_BLOCKS = 132  # of the card that the times were set on; fixed, so that every backend reports the same plan


@dataclass(frozen=True)
class ScanPlan:
    """How the GPU scans a graph. A result from the CPU reports what the GPU would have done.

    Attributes
    ----------
    layout : "bidirectional" or "reversed"
        Whether a vertex's outgoing and incoming arcs lie in one row or in two.
    lanes : int
        Threads that share an ordinary vertex.
    warp_degree, block_degree : int
        A vertex with more arcs than this gets a warp, or a whole block, instead.
    degree_histogram : tuple of int
        Entry `k` counts the vertices with more than `2**(k - 1)` arcs, in and out, and at most `2**k`.
    costs : dict
        The model's time for each `(layout, lanes)`, as a multiple of the least.
    """

    layout: ArcLayout
    lanes: int
    warp_degree: int
    block_degree: int
    degree_histogram: tuple[int, ...]
    costs: dict[tuple[ArcLayout, int], float]


@dataclass(frozen=True)
class Overrides:
    """A caller's `layout` and `lanes` arguments. Only the benchmark denies hubs their wider teams."""

    layout: ArcLayout | Literal["auto"] = "auto"
    lanes: int | Literal["auto"] = "auto"
    widen_hubs: bool = True

    def __post_init__(self) -> None:
        if self.layout not in ("auto", *LAYOUTS):
            raise InputError(f"layout is {self.layout!r}; it must be 'auto', 'bidirectional' or 'reversed'.")
        if self.lanes not in ("auto", *LANE_COUNTS):
            raise InputError(f"lanes is {self.lanes!r}; it must be 'auto', 1, 2, 4, 8, 16 or 32.")


def degree_histogram(xp: Any, degrees: Array) -> tuple[int, ...]:
    """See `ScanPlan.degree_histogram`. Vertices without arcs are never scanned, and are left out."""
    if len(degrees) == 0:
        return ()
    return tuple(to_host(xp.bincount(xp.searchsorted(xp.asarray(_DEGREE_LIMITS), degrees)))[1:].tolist())


def choose_plan(histogram: tuple[int, ...], overrides: Overrides) -> ScanPlan:
    """The cheapest plan that the caller allows."""
    times = {lanes: _round_time(histogram, lanes) for lanes in LANE_COUNTS}
    least = min(times.values())
    costs = {
        (layout, lanes): _LAYOUT_FACTORS[layout] * times[lanes] / least
        for layout in LAYOUTS
        for lanes in times
    }
    allowed = [
        (layout, lanes)
        for layout, lanes in costs
        if overrides.layout in ("auto", layout) and overrides.lanes in ("auto", lanes)
    ]
    layout, lanes = min(allowed, key=costs.__getitem__)
    if not overrides.widen_hubs:
        return ScanPlan(layout, lanes, _NEVER, _NEVER, histogram, costs)
    return ScanPlan(layout, lanes, _warp_degree(lanes), BLOCK_DEGREE, histogram, costs)


def _round_time(histogram: tuple[int, ...], lanes: int) -> float:
    """A block's time for a typical round: its slowest visits, and the waves of warps that it must run."""
    degrees = {0.75 * 2**power: count for power, count in enumerate(histogram) if count}  # the bins' middles
    if not degrees:
        return _VISIT_TIME
    vertices, frontier = sum(degrees.values()), _frontier_size(degrees)
    hubs = sum(count for degree, count in degrees.items() if degree > _warp_degree(lanes))
    time = _BARRIER_TIME * min(1, frontier * hubs / vertices)
    # Vertices that get a block cost every plan the same. The other two tiers are taken in turn.
    for team, low, high in ((lanes, 0, _warp_degree(lanes)), (_WARP, _warp_degree(lanes), BLOCK_DEGREE)):
        tier = [
            (_visit_time(degree, team), count) for degree, count in degrees.items() if low < degree <= high
        ]
        visits = max(1, frontier / _BLOCKS) * sum(count for _, count in tier) / vertices
        waves = visits * team / THREADS
        # The teams of a warp keep in step, so each takes as long as the slowest of them.
        time += min(1, visits) * _slowest(tier, max(1, visits)) + waves * _slowest(tier, _WARP / team)
    return time


def _warp_degree(lanes: int) -> int:
    return BLOCK_DEGREE if lanes == _WARP else WARP_DEGREE


def _visit_time(degree: float, team: int) -> float:
    arcs_a_lane = math.ceil(degree / team)
    batches = math.ceil(arcs_a_lane / ARCS_PER_LANE)
    return _VISIT_TIME + batches * (_BATCH_TIME + _SHUFFLE_TIME * math.log2(team)) + arcs_a_lane * _ARC_TIME


def _frontier_size(degrees: dict[float, int]) -> float:
    """Uneven degrees mean short paths, and so fewer and wider rounds."""
    vertices, arcs, squares = (sum(count * degree**k for degree, count in degrees.items()) for k in range(3))
    return min(vertices, _FRONTIER_FACTOR * math.sqrt(vertices) * squares * vertices / arcs**2)


def _slowest(tier: list[tuple[float, int]], draws: float) -> float:
    """The expected longest visit among `draws` random vertices. `tier` lists times, rising, with counts."""
    total = sum(count for _, count in tier)
    expected = below = 0.0
    for time, count in tier:
        through = below + count / total
        expected += time * (through**draws - below**draws)
        below = through
    return expected

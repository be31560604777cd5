"""What a search reports: its plan, its progress and its result."""

import operator
from dataclasses import astuple, dataclass, replace
from typing import Any, Literal

from numpy.typing import NDArray

from gpucore.runtime import Progress
from gpucore.runtime._limits import CudaLimits
from gpucore.search._options import Strategy


@dataclass(frozen=True)
class SearchPlan:
    """How a search is laid out. `print(plan)` shows it as a table.

    Attributes
    ----------
    strategy
        That of `SearchOptions`, or "threads" on the CPU, where most other fields do not apply.
    threads
        How many search at once.
    cutoffs
        The depth below the roots at which the first grid starts, and with "heap" each generation after it.
    subtrees
        The estimated number of subtrees at each cutoff.
    nodes
        The estimated size of the whole tree.
    chunk
        Subtrees of the first cutoff that one launch by the host takes with "heap". Otherwise 0, for all.
    arena_bytes
        Memory for the subtrees of child grids, in the arena or on the heap.
    memory_bytes
        All the GPU memory that the search takes, with what raising the limits reserves, apart from the
        threads' stacks.
    limits
        The CUDA limits, as read back once they were applied.
    """

    strategy: Strategy | Literal["threads"]
    threads: int
    cutoffs: tuple[int, ...]
    subtrees: tuple[int, ...]
    nodes: int | None = None
    chunk: int = 0
    arena_bytes: int = 0
    memory_bytes: int = 0
    limits: CudaLimits | None = None

    @property
    def chunks(self) -> int:
        return -(-self.subtrees[0] // self.chunk) if self.chunk else 1

    def rows(self) -> list[tuple[str, str, str]]:
        """Each setting's name, its value, and CUDA's default where it has one."""
        rows = [
            ("Strategy", self.strategy, ""),
            ("Threads", f"{self.threads:,}", ""),
            ("Cutoff depths", ", ".join(map(str, self.cutoffs)), ""),
            ("Subtrees", " > ".join(map(_amount, self.subtrees)), ""),
        ]
        if self.limits is None or self.nodes is None:
            return rows
        default = CudaLimits()
        return [
            ("Pending launches", f"{self.limits.pending_launches:,}", f"{default.pending_launches:,}"),
            ("Device heap", _size(self.limits.heap_bytes), _size(default.heap_bytes)),
            ("Stack a thread", _size(self.limits.stack_bytes), _size(default.stack_bytes)),
            *rows,
            ("Estimated nodes", _amount(self.nodes), ""),
            ("Chunks", f"{self.chunks:,}", ""),
            ("Arena", _size(self.arena_bytes if self.strategy == "arena" else 0), ""),
            ("GPU memory", _size(self.memory_bytes), ""),
        ]

    def __str__(self) -> str:
        return "\n".join(
            f"{name:<18}{value}" + (f" (default {default})" if default else "")
            for name, value, default in self.rows()
        )


@dataclass(frozen=True)
class SearchStats:
    """The work that a search did.

    Attributes
    ----------
    nodes
        Nodes visited.
    seconds
        Time in the engine, without compiling.
    rounds
        Launches by the host after the first cutoff.
    child_launches
        Grids that kernels launched.
    failed_launches
        Child grids that the runtime refused. Their subtrees were searched in place, or in the next round.
    failed_allocations
        Times that the arena or the heap was full. Likewise.
    generations
        The longest line of child grids, each launched by the one before.
    """

    nodes: int = 0
    seconds: float = 0.0
    rounds: int = 0
    child_launches: int = 0
    failed_launches: int = 0
    failed_allocations: int = 0
    generations: int = 0

    @property
    def nodes_per_second(self) -> float:
        return self.nodes / self.seconds if self.seconds else 0.0

    def __add__(self, other: "SearchStats") -> "SearchStats":
        sums = SearchStats(*map(operator.add, astuple(self), astuple(other)))
        return replace(sums, generations=max(self.generations, other.generations))


@dataclass(frozen=True)
class SearchProgress(Progress):
    """The `Progress` of a running tree search: `done` nodes out of an estimated `total`."""

    plan: SearchPlan | None = None
    nodes_per_second: float = 0.0


@dataclass(frozen=True, eq=False)
class SearchResult:
    """What `backtrack` found.

    Attributes
    ----------
    count
        The sum of `findings.count`.
    cost
        The lowest cost given to `findings.offer`, or None if none beat `cost_to_beat`.
    path
        That solution, shaped like a row of the problem's `paths`.
    proven
        False if the search was stopped: there may be more solutions, or cheaper ones.
    plan
        None if the search ended before a plan was made.
    """

    count: int
    cost: int | None
    path: NDArray[Any] | None
    proven: bool
    plan: SearchPlan | None
    stats: SearchStats
    backend: Literal["cuda", "cpu"]


def _amount(count: int) -> str:
    return f"{count:,}" if count < 10**9 else f"{count:.1e}"


def _size(size: int) -> str:
    return f"{size / 2**20:,.1f} MiB" if size >= 2**20 else f"{size:,} bytes"

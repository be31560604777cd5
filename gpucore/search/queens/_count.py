"""`count_queens` and its result."""

from dataclasses import dataclass
from numbers import Integral
from threading import Event
from typing import Literal

from gpucore.runtime import BackendName, InputError, ProgressCallback, use_backend
from gpucore.search._backtrack import Search
from gpucore.search._monitor import SearchMonitor
from gpucore.search._options import SearchOptions
from gpucore.search._problem import SearchProblem
from gpucore.search._result import SearchPlan, SearchStats
from gpucore.search.queens._borders import border_roots

_LARGEST_BOARD = 28  # Past this a count may not fit in 64 bits.
_ROWS_IN_SHARED_MEMORY = 23  # One build serves all boards whose stacks fit there.


@dataclass(frozen=True)
class QueensCount:
    """`count` solutions: all of them if `proven`, else those found before the search was stopped."""

    count: int
    proven: bool
    plan: SearchPlan | None
    stats: SearchStats
    backend: Literal["cuda", "cpu"]


def count_queens(
    n: int,
    *,
    time_limit: float | None = None,
    options: SearchOptions | None = None,
    backend: BackendName = "auto",
    progress: ProgressCallback | None = None,
    cancel: Event | None = None,
) -> QueensCount:
    """Count the ways to place `n` queens on an `n` by `n` board so that none attacks another.

    The border is placed first, up to the board's eight symmetries, and the inner rows are filled with bit
    masks. The work grows about eightfold with each step of `n`, which is from 1 to 28.
    At `time_limit` seconds, or once `cancel` is set, the count so far is returned with `proven=False`.

    Examples
    --------
    >>> count_queens(8, backend="cpu").count
    92
    """
    size: object = n
    if isinstance(size, bool) or not isinstance(size, Integral) or not 1 <= n <= _LARGEST_BOARD:
        raise InputError(f"n is {n!r}; it must be a whole number from 1 to {_LARGEST_BOARD}.")
    with use_backend(backend) as chosen:
        walk = None
        if chosen.device is None:
            from gpucore.search.queens._cpu import walk
        search = Search(chosen, options, SearchMonitor(time_limit, progress, cancel))
        roots, height = border_roots(int(n)), int(n) - 3  # A corner queen serves two sides.
        defines = {"MAX_ROWS": max(height, _ROWS_IN_SHARED_MEMORY)}
        inner_rows = SearchProblem(
            "search/queens.cu",
            (),
            roots.nodes,
            roots.borders,
            defines=defines,
            height=height,
            steps_per_check=256,
            walk=walk,
        )
        found = search.run(inner_rows)
    return QueensCount(found.count + roots.solutions, found.proven, found.plan, found.stats, found.backend)

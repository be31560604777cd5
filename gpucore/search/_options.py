"""How a search may use the GPU."""

from dataclasses import KW_ONLY, dataclass
from numbers import Real
from typing import Literal, get_args

from gpucore.runtime import InputError
from gpucore.runtime._limits import CudaLimits

Strategy = Literal["arena", "heap", "plain"]


@dataclass(frozen=True)
class SearchOptions:
    """Settings of the search engine. None of them changes an answer.

    Attributes
    ----------
    strategy
        With "arena", a grid that has run partly idle launches a child grid, which spreads the open subtrees
        over the GPU again from preallocated memory. With "heap", each block allocates its subtrees and
        launches a grid on them. "plain" launches no child grids.
    memory_bytes
        The most GPU memory to take, apart from the threads' stacks. By default, most of what is free.
    limits
        CUDA limits to run under in place of the planned ones, for experiments.
    plan_only
        Make the plan and stop. The result is not proven, and no limit is changed.
    """

    strategy: Strategy = "arena"
    _: KW_ONLY
    memory_bytes: int | None = None
    limits: CudaLimits | None = None
    plan_only: bool = False

    def __post_init__(self) -> None:
        if self.strategy not in get_args(Strategy):
            raise InputError(f"strategy is {self.strategy!r}; it must be 'arena', 'heap' or 'plain'.")
        budget: object = self.memory_bytes
        if budget is not None and not (isinstance(budget, Real) and float(budget) > 0):
            raise InputError(f"memory_bytes is {budget!r}; it must be a number above 0, or None.")
        if not isinstance(self.limits, CudaLimits | None):
            raise InputError(f"limits is {self.limits!r}; it must be a gpucore.CudaLimits, or None.")

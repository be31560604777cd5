"""What `max_flow` returns."""

import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Literal

from gpucore.flow.general._plan import ScanPlan
from gpucore.runtime import Array


class Deferred:
    """An array that is made when first asked for. Whatever was kept to make it is then let go."""

    def __init__(self, make: Callable[[], Array] | None, made: Array | None = None) -> None:
        self._make, self._made = make, made
        self._making = threading.Lock()

    def get(self) -> Array:
        with self._making:
            if self._make is not None:
                self._made, self._make = self._make(), None
        return self._made

    def __reduce__(self) -> tuple[Any, ...]:
        return Deferred, (None, self.get())


@dataclass(frozen=True, eq=False)
class MaxFlow:
    """A maximum flow and a minimum cut.

    Attributes
    ----------
    value : int or float
        A float if the capacities were floats.
    source_side : (vertices,) bool array
        Every vertex that cannot reach the sink in the residual network: the same on all backends.
    scale : float
        The power of two that float capacities were multiplied by in the last, finest round.
    error_bound : float
        How far `value` is from the exact sum, which a float may not hold. It is 0 for whole numbers.
    plan : ScanPlan
        The layout and the lanes a vertex, and the degrees that they were chosen from.
    backend : "cuda" or "cpu"
    """

    value: int | float
    source_side: Array
    scale: float
    error_bound: float
    plan: ScanPlan
    backend: Literal["cuda", "cpu"]
    _flows: Deferred = field(repr=False)

    @property
    def flows(self) -> Array:
        """The flow on each of the caller's edges, as int64 or float64, conserved at every other vertex.

        Unless `flows=True` was given, it is worked out when first read, and until then the result holds
        the residual network. Maximum flows are not unique, so it may differ from run to run.
        """
        return self._flows.get()

"""A caller's grid, checked, encoded and loaded into an engine."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from fractions import Fraction
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from gpucore.flow.grid._certificate import check_certificate
from gpucore.flow.grid._encoding import Encoding, finer_scale
from gpucore.flow.grid._exact import INFINITE_CUT, Subgrid, exact_cut
from gpucore.flow.grid._kernel_loader import cut_small_integers, make_loader
from gpucore.flow.grid._loader import GridInputs, sum_per_image
from gpucore.graphs._capacities import Survey, nearest_float, rounding_bound
from gpucore.graphs._grid import Grid
from gpucore.runtime import Array, Backend, InputError, Monitor, to_host

_SUM_ERROR = 2.0**-46  # relative, of adding up the value in float64
_MANY_UNDECIDED = 1 / 64  # of all cells: cutting them again would take longer than a pass over the inputs
_VALUE_BITS = 24  # by which a flow must exceed the bound on its rounding, to serve as the value


@dataclass(frozen=True)
class GridCut:
    """A minimum cut.

    Attributes
    ----------
    value
        The cut's capacity, which equals the maximum flow: an int for integer inputs, a float otherwise.
        For a batch, a NumPy array with a value for each grid. It is inf if it is beyond the largest float.
    source_side
        True for the cells that cannot reach the sink in the residual network.
    scale
        What capacities were multiplied by for the integer solver. 1 for integers.
    error_bound
        How far `value` can be from the optimum. If a `scale` was given, the cut's true capacity is as
        close. Otherwise the cut itself is exact.
    backend
        "cuda" or "cpu".
    """

    value: Any
    source_side: Array
    scale: float
    error_bound: float
    backend: Literal["cuda", "cpu"]


def cut_once(
    backend: Backend, inputs: GridInputs, scale: float | None, verify: bool, monitor: Monitor
) -> GridCut:
    inputs = inputs.uploaded_if_small(backend)
    if scale is None and not verify and (found := cut_small_integers(backend, inputs, monitor)):
        side, values, handed_over = found
        return _result(backend, inputs.grid, _integers(values), side, 1.0, 0.0, handed_over)
    return GridNetwork(backend, inputs, scale, verify).solve(monitor)


class GridNetwork:
    """Solves in integers, and then settles exactly the cells whose side that rounding leaves in doubt."""

    _is_whole: bool  # Every capacity is a whole number of the encoding's units.
    _has_negative: bool

    def __init__(
        self, backend: Backend, inputs: GridInputs, scale: float | None, verify: bool, editable: bool = False
    ) -> None:
        self.backend, self.grid, self._verify, self._editable = backend, inputs.grid, verify, editable
        self._has_floats = inputs.has_floats
        self._refines = scale is None and inputs.has_floats
        # Only refining reads the inputs again, and the caller may change them between a solver's calls.
        self._inputs = inputs.editable_copy(backend) if editable and self._refines else inputs
        self._load(scale)
        if not self._refines:
            del self._inputs

    def set_terminals(self, cells: Array, source: Array, sink: Array, found: Survey) -> None:
        """Edit an editable network at distinct flat indices. `found` is the survey of the new values."""
        assert self._shared is not None
        net, shared = self.encoding.terminals(self.backend.xp, source, sink, found)
        self._is_edited, self._is_whole = True, self._is_whole and found.whole
        self._has_negative |= found.has_negative
        self._engine.set_terminals(cells, net)
        self._shared.ravel()[cells] = shared
        if self._refines:
            self._inputs.source.ravel()[cells], self._inputs.sink.ravel()[cells] = source, sink

    def solve(self, monitor: Monitor) -> GridCut:
        side, flows = self._solve_integers(monitor)
        while self._refines and not self._is_whole and (finer := self._finer_scale(flows)):
            self._load(finer)
            side, flows = self._solve_integers(monitor)
        handed_over = self._engine.handed_over
        # Each capacity is off by half a unit at most, and by its own rounding as a float.
        margin = self.grid.arcs_per_image + (max(flows) >> 50)
        if is_capped := self._cuts_a_capped_arc(side, flows):
            side = self._refined(side, self.backend.xp.ones_like(side), monitor)
        elif self._refines and not self._is_whole:
            side = self._refined(side, self._engine.undecided(side, margin), monitor, unless_whole=True)
        # Negative terminals can cancel, and so leave a value that is small beside its rounding.
        is_coarse = self._has_negative or min(flows) < margin << _VALUE_BITS
        is_coarse = is_coarse and self._refines and not self._is_whole
        values, bound = self._cut_values(side) if is_capped or is_coarse else self._flow_values(flows)
        return _result(self.backend, self.grid, values, side, self.encoding.scale, bound, handed_over)

    def _load(self, scale: float | None) -> None:
        loader = make_loader(self.backend, self._inputs)
        whole = loader.arcs.whole and loader.terminals.whole
        # An editable network scales even whole floats, as an edit may bring fractions.
        rounds = self._has_floats if self._editable else not whole
        encoding = Encoding.choose(self.grid, loader.arcs, loader.terminals, scale, rounds)
        loader.check_memory(encoding, self._verify, self._editable, self._refines)
        self._engine, self._shared_sums, self._shared = loader.load(encoding, keep_shared=self._editable)
        self._capacities = self._engine.residuals.copy() if self._verify else None
        self.encoding, self._is_whole = encoding, whole and encoding.scale >= 1
        self._has_negative = loader.terminals.has_negative
        self._is_edited = False  # since `_shared` was summed

    def _solve_integers(self, monitor: Monitor) -> tuple[Array, list[int]]:
        monitor.report("starting", 0)
        side, flows = self._engine.solve_for_flows(monitor, self.grid.images)
        if self._capacities is not None:
            check_certificate(self.backend.xp, self._engine, self._capacities, side, sum(flows))
        return side, flows

    def _finer_scale(self, flows: list[int]) -> float | None:
        return finer_scale(self.encoding.scale, max(flows), self.grid.arcs_per_image, self._inputs.arrays)

    def _cuts_a_capped_arc(self, side: Array, flows: list[int]) -> bool:
        """Whether the cut has an arc that was lowered to `hard_arc`. If not, lowering changed nothing."""
        hard_arc, scale = self.encoding.hard_arc, self.encoding.scale
        if self.encoding.largest_arc < hard_arc or max(flows) < hard_arc:
            return False
        if not self._refines:
            raise InputError(
                f"{INFINITE_CUT} (beside them, a cut of {hard_arc / scale:.3g} or more counts as infinite). "
                "If it is only that large, give floats and no scale=."
            )
        return any(float(cut.max()) * scale >= hard_arc for cut in self._inputs.cut_arcs(self.backend, side))

    def _refined(self, side: Array, undecided: Array, monitor: Monitor, unless_whole: bool = False) -> Array:
        """`side`, with the undecided cells cut again from the caller's own floats."""
        cells = to_host(self.backend.xp.flatnonzero(undecided))  # The host waits here.
        if not len(cells):
            return side
        # Many cuts tie. But if rounding changed nothing, as is usual for float32, the tie is settled rightly.
        if unless_whole and len(cells) > _MANY_UNDECIDED * side.size and self._rounded_nothing():
            return side
        if not self._editable:
            del self._engine  # The subgrid may need as much memory again.
        rounded = to_host(side).ravel()
        exact = exact_cut(self.backend, Subgrid.of(self._inputs, cells, rounded), monitor, self._verify)
        if np.array_equal(exact, rounded[cells]):
            return side
        refined = rounded.copy()
        refined[cells] = exact
        return self.backend.array(refined.reshape(side.shape))

    def _rounded_nothing(self) -> bool:
        scale, inputs = self.encoding.scale, self._inputs
        if scale < 1:  # Multiplying by it could round.
            return False
        for array in (inputs.source, inputs.sink, *inputs.planes):
            with np.errstate(over="ignore"):
                units = to_host(array).astype(np.float64) * scale  # A GPU flushes the smallest float32 to 0.
            if (np.rint(units) != units).any():
                return False
        return True

    def _flow_values(self, flows: list[int]) -> tuple[NDArray[Any], float]:
        """Each image's value, and their error bound."""
        if self._is_edited:
            self._shared_sums, self._is_edited = sum_per_image(self._shared, self.grid.images), False
        parts, scale = zip(flows, self._shared_sums, strict=True), self.encoding.scale
        if not (self.encoding.rounds or self._has_floats):
            return _integers([flow + paid for flow, paid in parts]), 0.0
        values = np.array([_total([flow / Fraction(scale), paid]) for flow, paid in parts])
        largest = float(np.abs(values).max())
        if not self.encoding.rounds:  # Whole floats were summed exactly, but a float may not hold the sum.
            return values, 0.0 if max(largest, *flows) < 2**53 else _SUM_ERROR * max(largest, *flows)
        return values, rounding_bound(self.grid.arcs_per_image, scale) + _SUM_ERROR * largest

    def _cut_values(self, side: Array) -> tuple[NDArray[Any], float]:
        """As `_flow_values`, but summed from the caller's own capacities."""
        backend, inputs, images = self.backend, self._inputs, self.grid.images
        source, sink = (backend.array(array).reshape(side.shape) for array in (inputs.source, inputs.sink))
        paid = backend.xp.where(side, sink, source).astype(np.float64)
        arcs = [sum_per_image(cut, images) for cut in inputs.cut_arcs(backend, side)]
        values, sizes = (zip(sum_per_image(part, images), *arcs, strict=True) for part in (paid, abs(paid)))
        sums = np.array([*map(_total, values)])
        bound = nearest_float(max(sum(map(Fraction, terms)) for terms in sizes) * Fraction(_SUM_ERROR))
        return sums, bound if np.isfinite(sums).all() else math.inf


def _total(terms: Iterable[Any]) -> float:
    return nearest_float(sum(map(Fraction, terms)))


def _integers(values: list[int]) -> NDArray[Any]:
    return np.array(values, np.int64 if max(map(abs, values)) < 2**63 else object)


def _result(
    backend: Backend, grid: Grid, values: NDArray[Any], side: Array, scale: float, bound: float, on_cpu: bool
) -> GridCut:
    value = values.reshape(grid.batch_shape) if grid.batch_shape else values.item()
    side = backend.deliver(side if side.shape == grid.shape else side.reshape(grid.shape))
    return GridCut(value, side, scale, bound, "cpu" if on_cpu else backend.name)

"""How a grid's capacities become the integers that an engine holds."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from gpucore.graphs._capacities import (
    FINEST_SCALE,
    LARGE_FLOAT,
    Survey,
    checked_scale,
    choose_scale,
    quantize,
    survey,
)
from gpucore.graphs._grid import Grid
from gpucore.runtime import Array, InputError

_HARD_ARCS = {4: 2**58, 8: 2**58, 6: 2**58, 26: 2**56}  # stand for inf; all of a cell's still fit 64 bits
_FLOAT_BITS = 48  # of the largest arc, so that a cell's arcs together stay exact in a float64
_TOTAL_BITS = 56  # of all capacities together, where they must stay below one hard arc
_GOOD_BITS = 20  # of the flow or of every capacity, below which a finer scale is worth another solve
_BITS_BESIDE_HARD_ARCS = 42  # more leaves fewer cells undecided, but lets a hard arc fill up sooner
_HARD_TERMINAL, _LARGEST_SHARED = 2**62, 2**60


@dataclass(frozen=True)
class Encoding:
    scale: float
    rounds: bool  # False if the capacities are integers, taken as they are
    largest_arc: int
    neighbours: int

    @classmethod
    def choose(
        cls, grid: Grid, arcs: Survey, terminals: Survey, scale: float | None, rounds: bool
    ) -> "Encoding":
        if scale is None:
            scale = _scale_for(grid, arcs, terminals) if rounds else 1.0
        scale = checked_scale(scale)
        rounds = rounds or scale != 1
        hard = _HARD_ARCS[grid.neighbours]
        largest = math.ceil(min(arcs.largest * scale, hard)) if rounds else int(arcs.largest)
        return cls(scale, rounds, hard if arcs.has_infinite else min(largest, hard), grid.neighbours)

    @property
    def hard_arc(self) -> int:
        return _HARD_ARCS[self.neighbours]

    @property
    def terminal_limit(self) -> int:
        """More than a cell's arcs together. A terminal this strong is never cut, so more changes nothing."""
        return 1 << (self.neighbours * self.largest_arc).bit_length()

    @property
    def dtype(self) -> type[np.integer]:
        return np.int32 if self.terminal_limit <= 2**30 else np.int64

    @property
    def shared_dtype(self) -> type[np.number[Any]]:
        """Holds what any cell pays on either side, after any edit."""
        return np.float64 if self.rounds else np.int64

    @property
    def arc_limit(self) -> int:
        return self.hard_arc if self.largest_arc == self.hard_arc else 1 << self.largest_arc.bit_length()

    def arcs(self, xp: Any, plane: Array) -> Array:
        if not self.rounds and self.largest_arc < self.hard_arc:
            return plane.astype(self.dtype, copy=False)
        return quantize(xp, plane, self.scale, self.arc_limit, self.dtype)

    def terminals(self, xp: Any, source: Array, sink: Array, found: Survey) -> tuple[Array, Array]:
        """Each cell's net terminal capacity, encoded; and the part that it pays on either side, unscaled."""
        if self.rounds:
            source, sink = source.astype(np.float64, copy=False), sink.astype(np.float64, copy=False)
        elif found.largest < 2**30 and not found.has_infinite and self.dtype is np.int32:
            source, sink = source.astype(np.int32, copy=False), sink.astype(np.int32, copy=False)
        else:
            source, sink = (quantize(xp, side, 1, _HARD_TERMINAL, np.int64) for side in (source, sink))
        shared = xp.minimum(source, sink)
        if found.has_infinite or found.largest >= _LARGEST_SHARED:
            self._check_shared(xp, shared)
        if found.largest >= LARGE_FLOAT and self.scale < 1:  # Their difference could overflow.
            return quantize(
                xp, source / 2 - sink / 2, 2 * self.scale, self.terminal_limit, self.dtype
            ), shared
        with np.errstate(over="ignore"):
            return quantize(xp, source - sink, self.scale, self.terminal_limit, self.dtype), shared

    def _check_shared(self, xp: Any, shared: Array) -> None:
        limit = math.inf if self.rounds else _LARGEST_SHARED
        if shared.size and (shared.max() >= limit or shared.min() <= -limit):
            raise InputError(
                "The cut is infinite: a cell is tied to both the source and the sink by an infinite capacity "
                "(integers of 2**60 and more in size count as infinite)."
            )


def survey_arcs(planes: Array) -> Survey:
    # A survey of floats makes copies, so it takes a plane at a time.
    if isinstance(planes, list) or planes.dtype.kind == "f":
        return Survey.merge(survey(plane, f"capacities[{k}]") for k, plane in enumerate(planes))
    return survey(planes, "capacities")


def survey_terminals(source: Array, sink: Array) -> Survey:
    return Survey.merge([survey(source, "source", signed=True), survey(sink, "sink", signed=True)])


def finer_scale(scale: float, flow: int, arcs: int, arrays: list[Array]) -> float | None:
    """A better scale, if rounding `arcs` capacities at this one may have swamped the `flow` that it gave.

    That happens when a few huge capacities stand for inf. None above the flow can be cut, so the next solve
    may treat them as hard.
    """
    if flow >= arcs << _GOOD_BITS:
        return None
    sizes = (abs(array[array != 0]) for array in arrays)
    if all(size.size == 0 or float(size.min()) * scale >= 1 << _GOOD_BITS for size in sizes):
        return None
    finer = min(scale * choose_scale(flow + arcs, _TOTAL_BITS - 1), FINEST_SCALE)
    return finer if finer > scale else None


def _scale_for(grid: Grid, arcs: Survey, terminals: Survey) -> float:
    # The arcs set the scale, so a seed of 1e30 costs no precision: `terminal_limit` caps it.
    scale = choose_scale(arcs.largest or terminals.largest or 1, _FLOAT_BITS)
    if not arcs.has_infinite:
        return scale
    bits = max(_TOTAL_BITS - ((grid.neighbours + 2) * grid.cells).bit_length(), _BITS_BESIDE_HARD_ARCS)
    return min(scale, choose_scale(max(arcs.largest, terminals.largest) or 1, bits))

"""What a graph has been given so far."""

import copy
import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpucore.compat.maxflow._structures import Offset, opposite, tails_of
from gpucore.graphs._capacities import LARGE_FLOAT, survey
from gpucore.runtime import Array, Backend, BackendName, InputError, to_host

HUGE = 2**36  # sums of smaller integers are not checked: it would take 2**27 of them to wrap
_SHRINK = 2.0**-64  # leaves room for any sum of floats
_SMALL = 1024  # nodes. Up to here, setting up an engine takes longer than the cut.


class Table:
    """Rows of node ids and two capacities, which arrive singly or as columns. They are kept on the host."""

    def __init__(self, ids: int, dtype: type) -> None:
        self.rows: list[tuple[Any, ...]] = []
        self.packed = bytearray()  # more rows, as int64 ids and doubles: the quickest way to take one
        self._dtypes = (np.int64,) * ids + (dtype, dtype)
        self._chunks: list[list[NDArray[Any]]] = []

    def __len__(self) -> int:
        packed = len(self.packed) // (8 * len(self._dtypes))
        return len(self.rows) + packed + sum(len(chunk[0]) for chunk in self._chunks)

    def extend(self, *columns: NDArray[Any]) -> None:
        self._chunks.append([column.flatten() for column in columns])

    def columns(self) -> list[NDArray[Any]]:
        if self.packed or not self._chunks:
            *ids, first, second = np.frombuffer(self.packed, np.int64).reshape(-1, len(self._dtypes)).T
            self.extend(*ids, *(bits.view(np.float64).astype(self._dtypes[-1]) for bits in (first, second)))
            self.packed = bytearray()
        if self.rows:
            self._chunks.append(list(map(np.array, zip(*self.rows, strict=True), self._dtypes)))
            self.rows = []
        if len(self._chunks) > 1:
            self._chunks = [[np.concatenate(parts) for parts in zip(*self._chunks, strict=True)]]
        return self._chunks[0]


class Network:
    """Capacities given for a whole grid are summed on the backend at once. The rest wait in tables.

    The grid is the first nodes, in row-major order. `planes` has its arcs by offset, stored at their tails.
    """

    def __init__(self, backend: Backend, dtype: type) -> None:
        self.backend, self.dtype = backend, dtype
        self.node_count = self._plane_edges = 0
        self.grid_shape: tuple[int, ...] | None = None
        self.planes: dict[Offset, Array] = {}
        self.edges = Table(2, dtype)  # tail, head, capacity, reverse capacity
        self.terminal_edges = Table(1, dtype)  # node, source capacity, sink capacity
        self._grid_terminals: Array = None  # (2, *grid_shape)
        self._may_wrap = False

    @property
    def edge_count(self) -> int:
        return self._plane_edges + len(self.edges)

    @property
    def backend_name(self) -> BackendName:
        """For the solvers, which under "auto" may still find the CPU quicker."""
        return "auto" if self.backend.may_hand_over else self.backend.name

    @property
    def is_small(self) -> bool:
        """Whether it is best kept and cut on the host. One that was told to use the GPU never is."""
        return self.node_count <= _SMALL and (self.backend.device is None or self.backend.may_hand_over)

    @property
    def is_plainly_listed(self) -> bool:
        """Whether all capacities are in the tables, and none among them is huge."""
        return not self.planes and self._grid_terminals is None and not self._may_wrap

    def copy(self) -> "Network":
        return copy.deepcopy(self, {id(self.backend): self.backend})

    def is_whole_grid(self, nodes: NDArray[Any]) -> bool:
        """Whether `nodes` is the grid. The first array that could be, is. A small network has none."""
        if self.is_small:
            return False
        flat = nodes.ravel()
        if nodes.dtype.kind not in "iu" or nodes.ndim == 0 or not 0 < flat.size <= self.node_count:
            return False
        if self.grid_shape not in (None, nodes.shape) or (flat[0], flat[-1]) != (0, flat.size - 1):
            return False
        if not (flat[1:] > flat[:-1]).all():
            return False
        self.grid_shape = nodes.shape
        return True

    def capacity(self, value: Any, name: str, *, signed: bool = False) -> Any:
        """One capacity, checked and converted."""
        if not _is_allowed(value, signed):
            raise InputError(f"{name} is {value}. Give {'a number above -inf' if signed else '0 or more'}.")
        if self.dtype is np.float64:
            self._may_wrap |= LARGE_FLOAT < abs(float(value)) < math.inf
            return float(value)
        self._note_integer(abs(float(value)) if value == math.inf else abs(int(value)), name)
        return int(value)

    def capacities(self, values: Array, name: str, *, signed: bool = False, times: Any = 1) -> Array:
        """An array of capacities, checked and converted where it is. An int graph truncates it first."""
        if not (isinstance(values, np.ndarray) or values.flags.c_contiguous):
            values = values.copy()  # CuPy searches any other layout with a single block of threads.
        if self.dtype is np.int64 or values.dtype.kind not in "biuf":
            found = survey(values, name, signed=signed)
            largest = found.largest * np.max(times, initial=0).item()
            self._note_integer(math.inf if found.has_infinite else largest, name)
        elif values.size:
            lowest, highest = values.min().item(), values.max().item()
            # A survey names the fault, and finds the largest beside inf, but it takes four passes.
            if not _is_allowed(lowest, signed) or highest == math.inf:
                highest = survey(values, name, signed=signed).largest
            self._may_wrap |= max(highest, -lowest) * np.max(times).item() > LARGE_FLOAT
        values = values.astype(self.dtype, copy=False)
        return values if isinstance(times, int | float) and times == 1 else values * times

    def add_to_grid_terminals(self, source: Array, sink: Array) -> None:
        if self._grid_terminals is None:
            self._grid_terminals = self.backend.xp.zeros((2, *source.shape), self.dtype)
        for side, values in enumerate((source, sink)):
            try:
                self._add(self._grid_terminals, side, values)
            except OverflowError:
                columns = np.zeros((2, values.size))
                columns[side] = to_host(values).ravel()
                self.terminal_edges.extend(np.arange(values.size), *columns)

    def add_to_planes(self, offset: Offset, capacities: Array, symmetric: bool) -> None:
        """`capacities` has a value for each cell that has a neighbour at `offset`."""
        for step in (offset, opposite(offset))[: 1 + symmetric]:
            if step not in self.planes:
                self.planes[step] = self.backend.xp.zeros(self.grid_shape, self.dtype)
            try:
                self._add(self.planes[step], tails_of(step), capacities)
            except OverflowError:
                cells = np.arange(self.planes[step].size).reshape(self.planes[step].shape)
                ends = cells[tails_of(step)], cells[tails_of(opposite(step))]
                self.edges.extend(*ends, to_host(capacities), np.zeros(capacities.shape))
                self._plane_edges -= capacities.size
        self._plane_edges += capacities.size

    def terminal_terms(self) -> list[NDArray[Any]]:
        """Nodes, with source and sink capacities that are not yet summed."""
        listed = self.terminal_edges.columns()
        if self._grid_terminals is None:
            return listed
        sides = to_host(self._grid_terminals).reshape(2, -1)
        return [*map(np.concatenate, zip(listed, (np.arange(sides.shape[1]), *sides), strict=True))]

    def terminals(self) -> Array:
        """(2, nodes): each node's source and sink capacity."""
        totals = self.backend.xp.zeros((2, self.node_count), self.dtype)
        if self._grid_terminals is not None:
            totals[:, : self._grid_terminals[0].size] = self._grid_terminals.reshape(2, -1)
        nodes, *sides = self.terminal_edges.columns()
        for total, values in zip(totals, sides, strict=True):
            self.scatter(total, nodes, values)
        return totals

    def scatter(self, total: Array, places: NDArray[Any], values: NDArray[Any]) -> None:
        """Add host values to a flat array. Repeats are summed on the host, so floats add in a fixed order."""
        if not (places[1:] > places[:-1]).all():
            places, slots = np.unique(places, return_inverse=True)
            sums: NDArray[Any] = np.zeros(len(places), self.dtype)
            self._add(sums, slots, values, np.add.at)
            values = sums
        if len(places):
            self._add(total, self.backend.array(places), self.backend.array(values))

    def _add(self, total: Array, where: Any, values: Array, add: Callable[..., None] | None = None) -> None:
        """An `OverflowError`, which changes nothing, says that these floats must be kept apart."""
        add = add or _add_distinct
        if self._may_wrap and self.dtype is np.float64:
            plain, shrunk = total.copy(), total * _SHRINK
            with np.errstate(over="ignore", invalid="ignore"):
                add(plain, where, values)
            add(shrunk, where, values * _SHRINK)
            if (~(abs(plain) < math.inf) & (plain != shrunk)).any():
                raise OverflowError
        elif self._may_wrap:
            exact, rough = total.copy(), total.astype(np.float64)
            add(exact, where, values)
            add(rough, where, values)
            if float(abs(rough - exact).max()) > 2**62:
                raise InputError(
                    "Capacities add up to 2**63 or more. Use smaller ones, or inf in Graph[float]."
                )
        add(total, where, values)

    def _note_integer(self, size: float, name: str) -> None:
        if size >= HUGE:
            if size >= 2**63:
                raise InputError(f"{name} reaches {size}, which Graph[int] cannot hold. Use Graph[float].")
            self._may_wrap = True


def _is_allowed(capacity: Any, signed: bool) -> bool:
    """False for NaN."""
    return bool(capacity > -math.inf if signed else capacity >= 0)


def _add_distinct(total: Array, where: Any, values: Array) -> None:
    total[where] += values

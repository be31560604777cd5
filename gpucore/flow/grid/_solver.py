"""A grid network that is kept for edits and warm solves."""

from threading import Event
from typing import Any

import numpy as np

from gpucore.flow.grid._backends import backend_for_cells
from gpucore.flow.grid._encoding import survey_terminals
from gpucore.flow.grid._loader import GridInputs
from gpucore.flow.grid._network import GridCut, GridNetwork
from gpucore.graphs._grid import Offsets
from gpucore.runtime import (
    Array,
    BackendName,
    InputError,
    Monitor,
    ProgressCallback,
    as_array,
    choose_backend,
)


class GridSolver:
    """The network of `grid_min_cut`, kept where it is solved, so that a solve goes on from the last flow.

    The arguments are those of `grid_min_cut`. After any edits, `solve` returns the cut that
    `grid_min_cut` would. To change the arcs between cells, make a new solver.
    One thread at a time may use it. After Kohli and Torr, "Dynamic graph cuts" (2007).

    Examples
    --------
    >>> solver = GridSolver([[9, 0, 0]], [[0, 0, 9]], [[[5, 2, 0]]], offsets=[(0, 1)], backend="cpu")
    >>> solver.solve().value
    2
    >>> solver.set_terminals((0, 1), source=0, sink=np.inf)
    >>> cut = solver.solve()
    >>> cut.value, cut.source_side.tolist()
    (5, [[True, False, False]])
    """

    def __init__(
        self,
        source: Array,
        sink: Array,
        capacities: Array,
        offsets: Offsets | None = None,
        *,
        scale: float | None = None,
        verify: bool = False,
        backend: BackendName = "auto",
    ) -> None:
        self._backend = choose_backend(backend, source, sink, capacities)
        with self._backend.active():
            inputs = GridInputs(source, sink, capacities, offsets)
            self._backend = backend_for_cells(self._backend, inputs.grid.cells)
            self._network = GridNetwork(self._backend, inputs, scale, verify, editable=True)

    @property
    def scale(self) -> float:
        return self._network.encoding.scale

    def set_terminals(self, where: Any, source: Array, sink: Array) -> None:
        """Replace the terminal capacities of some cells, as `array[where] = value` would.

        `where` is any NumPy index: slices, a mask, or arrays of coordinates. A hard constraint is lifted
        by setting the cell again. If the edit is refused, nothing has changed.
        """
        backend, network = self._backend, self._network
        with backend.active():
            source, sink = as_array(source, "source"), as_array(sink, "sink")
            found = survey_terminals(source, sink)
            if not found.whole and not network.encoding.rounds:
                raise InputError("This solver was made from integers, so it takes only integers and inf.")
            cells = self._cells_at(where)
            sides = [self._spread(side, cells.shape) for side in (source, sink)]
            # Of a cell that is named twice, the last value counts.
            cells, last = backend.xp.unique(cells.ravel()[::-1], return_index=True)
            source, sink = (side.ravel()[::-1][last] for side in sides)
            network.set_terminals(cells, source, sink, found)

    def solve(self, *, progress: ProgressCallback | None = None, cancel: Event | None = None) -> GridCut:
        """The minimum cut as the network now stands. A cancelled solve keeps the flow that it found."""
        with self._backend.active():
            return self._network.solve(Monitor(progress, cancel))

    def _cells_at(self, where: Any) -> Array:
        """The flat indices that `where` selects, found without making an array of the grid's size."""
        xp, shape = self._backend.xp, self._network.grid.shape
        parts = [self._index_part(part) for part in (where if isinstance(where, tuple) else (where,))]
        cells, stride = 0, 1
        try:
            # CuPy wraps an index that is out of range, so NumPy checks each array's extremes first.
            for extreme in ("min", "max"):
                np.broadcast_to(0, shape)[tuple(_stand_in(part, extreme) for part in parts)]
            for axis in reversed(range(len(shape))):
                steps = xp.arange(shape[axis], dtype=np.int64).reshape(-1, *[1] * (len(shape) - 1 - axis))
                cells += xp.broadcast_to(steps * stride, shape)[tuple(parts)]
                stride *= shape[axis]
        except (IndexError, TypeError, ValueError) as error:
            raise InputError(f"where does not index a grid of shape {shape}: {error}") from error
        return xp.asarray(cells)

    def _index_part(self, part: Any) -> Any:
        if part is None or part is ... or isinstance(part, slice | int | np.integer):
            return part
        array = as_array(part, "where")
        if array.dtype.kind not in "biuf":
            raise InputError(f"where holds {part!r}, which is not an index.")
        array = self._backend.array(array)
        return array.astype(np.int64) if array.size == 0 and array.dtype.kind == "f" else array

    def _spread(self, values: Array, shape: tuple[int, ...]) -> Array:
        try:
            return self._backend.xp.broadcast_to(self._backend.array(values), shape)
        except ValueError:
            raise InputError(
                f"where selects cells of shape {shape}; the values have {values.shape}."
            ) from None


def _stand_in(part: Any, extreme: str) -> Any:
    """A host index that is valid only if `part` is, as far as that extreme goes."""
    if not hasattr(part, "ndim") or isinstance(part, np.integer):
        return part
    if part.dtype.kind == "b":
        return np.broadcast_to(False, part.shape)
    return getattr(part, extreme)().item() if part.size else slice(0, 0)

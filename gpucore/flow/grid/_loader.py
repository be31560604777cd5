"""Checks a caller's grid and loads it into an engine, with array operations that suit any input."""

import copy
import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from gpucore.flow.grid._backends import check_size, make_engine
from gpucore.flow.grid._encoding import Encoding
from gpucore.flow.grid._engine import GridEngine, check_cell_count
from gpucore.graphs._capacities import Survey, exact_sum, unbounded_sum
from gpucore.graphs._grid import Grid, Offsets, arc_ends, as_planes
from gpucore.runtime import Array, Backend, as_array, c_type, to_host

_CONVERSION_BYTES = 8  # a cell, for the copies that loading makes
_UPLOAD_BYTES = 2**25  # larger inputs stay where they are, so as not to double the memory needed
_BANDS, _LEAST_BAND = 4, 2**18  # arcs are converted a band at a time, to keep those copies small


class GridInputs:
    """The caller's arrays, each on the side where it is."""

    def __init__(self, source: Array, sink: Array, capacities: Array, offsets: Offsets | None) -> None:
        self.source, self.sink = as_array(source, "source"), as_array(sink, "sink")
        self.planes = as_planes(capacities)
        self.grid = Grid.checked(self.source, self.sink, self.planes, offsets)
        check_cell_count(self.grid.cells)

    @property
    def arrays(self) -> list[Array]:
        return [self.source, self.sink, *(self.planes if isinstance(self.planes, list) else [self.planes])]

    @property
    def has_floats(self) -> bool:
        return any(array.dtype.kind == "f" for array in self.arrays)

    def uploaded_if_small(self, backend: Backend) -> "GridInputs":
        """On a GPU, whose kernels check and load it far sooner than array operations would."""
        device, arrays = backend.device, self.arrays
        if device is None or all(map(device.holds, arrays)):
            return self
        if sum(array.nbytes for array in arrays) > _UPLOAD_BYTES or not all(c_type(a.dtype) for a in arrays):
            return self
        twin, planes = copy.copy(self), self.planes
        if isinstance(planes, list):
            if len({(type(plane), plane.dtype) for plane in planes}) > 1:
                return self
            planes = (np if type(planes[0]) is np.ndarray else device.xp).stack(planes)
        twin.source, twin.sink, twin.planes = (
            device.xp.ascontiguousarray(backend.array(array)) for array in (self.source, self.sink, planes)
        )
        return twin

    def editable_copy(self, backend: Backend) -> "GridInputs":
        """On the backend, with terminals that can hold any float."""
        twin, planes = copy.copy(self), self.planes
        twin.source, twin.sink = (
            backend.array(side).astype(np.float64, order="C") if side.dtype.kind in "biuf" else side
            for side in (self.source, self.sink)
        )
        is_list = isinstance(planes, list)
        twin.planes = (
            [backend.array(plane).copy() for plane in planes] if is_list else backend.array(planes).copy()
        )
        return twin

    def cut_arcs(self, backend: Backend, source_side: Array) -> Iterator[Array]:
        """For each plane, by image: the capacities of the arcs that are cut, and 0 elsewhere."""
        grid = self.grid
        side = source_side.reshape(grid.images, *grid.image_shape)
        for plane, direction in zip(self.planes, grid.directions, strict=True):
            tails, heads = arc_ends(direction, grid.neighbours)
            is_cut = backend.xp.zeros_like(side)
            is_cut[tails] = side[tails] & ~side[heads]
            yield backend.xp.where(is_cut, backend.array(plane).reshape(side.shape), 0).astype(np.float64)


class Loader:
    """`arcs` and `terminals` are the surveys of the inputs."""

    def __init__(self, backend: Backend, inputs: GridInputs, arcs: Survey, terminals: Survey) -> None:
        self.backend, self.inputs, self.arcs, self.terminals = backend, inputs, arcs, terminals

    def check_memory(self, encoding: Encoding, verify: bool, keep_shared: bool, refines: bool) -> None:
        grid = self.inputs.grid
        for_verifying = verify * (grid.neighbours + 5) * np.dtype(encoding.dtype).itemsize
        extra = _CONVERSION_BYTES + keep_shared * np.dtype(encoding.shared_dtype).itemsize + for_verifying
        extra += refines * 4 * (grid.neighbours + 4)  # the search for undecided cells
        check_size(self.backend, grid.tall_shape, grid.neighbours, encoding.dtype, extra)

    def load(self, encoding: Encoding, keep_shared: bool) -> tuple[GridEngine, list[Any], Array | None]:
        """A full engine, and what the cells pay on either side: by image and, if kept, by cell."""
        backend, grid = self.backend, self.inputs.grid
        net, shared = self._encode_terminals(encoding)
        shared_sums = sum_per_image(shared, grid.images)
        shared = shared.astype(encoding.shared_dtype, order="C", copy=False) if keep_shared else None
        engine = make_engine(backend, grid.tall_shape, grid.neighbours, encoding.dtype)
        engine.set_terminals(tuple(slice(0, size) for size in grid.tall_shape), net.reshape(grid.tall_shape))
        del net
        self._load_arcs(engine, encoding)
        engine.close_borders(grid.images)
        return engine, shared_sums, shared

    def _encode_terminals(self, encoding: Encoding) -> tuple[Array, Array]:
        source, sink = map(self.backend.array, (self.inputs.source, self.inputs.sink))
        return encoding.terminals(self.backend.xp, source, sink, self.terminals)

    def _load_arcs(self, engine: GridEngine, encoding: Encoding) -> None:
        residuals, planes, grid = engine.residuals, self.inputs.planes, self.inputs.grid
        is_ready = not isinstance(planes, list) and planes.dtype == residuals.dtype
        if is_ready and not encoding.rounds and grid.directions == tuple(range(grid.neighbours)):
            given = planes if self.backend.device is not None else to_host(planes)
            engine.load_arcs(given.reshape(residuals.shape))
            return
        for plane, direction in zip(planes, grid.directions, strict=True):
            given = plane.reshape(grid.tall_shape)
            for band in _bands(len(given), grid.cells):
                residuals[direction, band] = encoding.arcs(self.backend.xp, self.backend.array(given[band]))


def sum_per_image(values: Array, images: int) -> list[Any]:
    """Ints, or floats; and a Fraction where summing floats would overflow."""
    # A device sums a whole array much faster than it sums along one row.
    rows, axis = values.reshape(images, -1), None if images == 1 else 1
    if values.dtype.kind != "f":
        return list(np.array(exact_sum(rows, axis), object).ravel())
    with np.errstate(over="ignore", invalid="ignore"):
        sums = to_host(rows.sum(axis=axis)).ravel().tolist()
    return [total if math.isfinite(total) else unbounded_sum(rows[i]) for i, total in enumerate(sums)]


def _bands(rows: int, cells: int) -> list[slice]:
    step = -(-rows // min(_BANDS, 1 + cells // _LEAST_BAND))
    return [slice(start, start + step) for start in range(0, rows, step)]

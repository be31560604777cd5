"""Checks and loads device arrays with a kernel each: array operations would outlast a small cut."""

from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpucore.flow.grid._backends import check_size, make_engine
from gpucore.flow.grid._encoding import Encoding, survey_arcs, survey_terminals
from gpucore.flow.grid._engine import GridEngine
from gpucore.flow.grid._launching import ImageParts, network_defines, xyz
from gpucore.flow.grid._loader import GridInputs, Loader
from gpucore.graphs._capacities import Survey
from gpucore.runtime import Array, Backend, Device, KernelSource, Monitor, c_type

# These mirror kernels/grid/survey.cu.
_HAS_INFINITE, _HAS_FRACTION, _IS_UNUSUAL, _HAS_NEGATIVE = 1, 2, 4, 8
_SURVEY = [("largest", np.float64), ("findings", np.int64)]
_PART = np.dtype(
    [("arcs", _SURVEY), ("terminals", _SURVEY), ("shared", np.float64), ("whole_shared", np.int64, 2)]
)


class KernelLoader(Loader):
    """`found` is what `_survey` returned for `parts`."""

    def __init__(
        self, backend: Backend, device: Device, inputs: GridInputs, parts: ImageParts, found: NDArray[Any]
    ) -> None:
        super().__init__(backend, inputs, _merged(found["arcs"]), _merged(found["terminals"]))
        self._device, self._parts, self._found = device, parts, found

    def load(self, encoding: Encoding, keep_shared: bool) -> tuple[GridEngine, list[Any], Array | None]:
        grid, shared = self.inputs.grid, None
        if keep_shared:  # The survey found no number that this could round or overflow.
            shared = self.backend.xp.minimum(self.inputs.source, self.inputs.sink)
            shared = shared.astype(encoding.shared_dtype, copy=False)
        engine = make_engine(self.backend, grid.tall_shape, grid.neighbours, encoding.dtype)
        self._device.kernel(_load_source(self.inputs, encoding.dtype), "load").launch_over(
            grid.cells,
            _given(self.inputs),
            tuple(map(np.float64, (encoding.scale, encoding.arc_limit, encoding.terminal_limit))),
            xyz(grid.image_shape),
            np.int64(grid.cells),
            engine.residuals,
            engine.terminals,
            engine.excess,
        )
        if encoding.rounds:
            return engine, self._found["shared"].reshape(grid.images, -1).sum(axis=1).tolist(), shared
        return engine, self._parts.add_up(self._found["whole_shared"]), shared


def make_loader(backend: Backend, inputs: GridInputs) -> Loader:
    """The kernels' loader where it applies, and otherwise the general one."""
    if backend.device is not None and (loader := _kernel_loader(backend, backend.device, inputs)):
        return loader
    return Loader(backend, inputs, survey_arcs(inputs.planes), survey_terminals(inputs.source, inputs.sink))


def cut_small_integers(
    backend: Backend, inputs: GridInputs, monitor: Monitor
) -> tuple[Array, list[int], bool] | None:
    """Load and solve with one wait, on the guess that the capacities are valid and fit 32 bits.

    Returns the source side, each image's value, and whether the CPU took over. None if the guess is wrong.
    """
    device, grid = backend.device, inputs.grid
    if device is None or inputs.has_floats or not _kernels_can_read(device, inputs):
        return None
    from gpucore.flow.grid._cuda import CudaEngine

    shape = grid.tall_shape
    check_size(backend, shape, grid.neighbours, np.int32, 0)
    monitor.report("starting", 0)
    engine = CudaEngine(device, shape, grid.neighbours, np.int32, backend.may_hand_over, zeroed=False)
    load = device.kernel(_load_source(inputs, np.int32), "load_unchecked")
    given = _given(inputs), xyz(grid.image_shape), np.int64(grid.cells)
    found = engine.load_and_solve(load, given, monitor, grid.images)
    return found and (*found, engine.handed_over)


def _kernels_can_read(device: Device, inputs: GridInputs) -> bool:
    if isinstance(inputs.planes, list) or inputs.source.dtype != inputs.sink.dtype:
        return False
    return all(device.holds(array) and c_type(array.dtype) for array in inputs.arrays)


def _load_source(inputs: GridInputs, dtype: type[np.integer]) -> KernelSource:
    return KernelSource.at("grid/load.cu", **_types(inputs), **network_defines(inputs.grid.neighbours, dtype))


def _given(inputs: GridInputs) -> tuple[object, ...]:
    return *inputs.arrays, *_planes_by_direction(inputs.grid.directions, inputs.grid.neighbours)


@lru_cache
def _planes_by_direction(directions: tuple[int, ...], neighbours: int) -> tuple[np.int8, ...]:
    return tuple(np.int8(directions.index(k) if k in directions else -1) for k in range(neighbours))


def _kernel_loader(backend: Backend, device: Device, inputs: GridInputs) -> Loader | None:
    """None for what is left to the general loader: other layouts, faults, and numbers past 2**52."""
    if not _kernels_can_read(device, inputs):
        return None
    parts = ImageParts.of(inputs.grid.cells, inputs.grid.images)
    found = _survey(device, inputs, parts)
    if ((found["arcs"]["findings"] | found["terminals"]["findings"]) & _IS_UNUSUAL).any():
        return None
    return KernelLoader(backend, device, inputs, parts, found)


def _survey(device: Device, inputs: GridInputs, parts: ImageParts) -> NDArray[Any]:
    """What each block of the kernel found."""
    grid = inputs.grid
    results = device.xp.empty(parts.blocks * _PART.itemsize, np.uint8)
    kernel = device.kernel(KernelSource.at("grid/survey.cu", **_types(inputs)), "survey")
    parts.launch(kernel, *inputs.arrays, np.int32(len(grid.directions)), np.int64(grid.cells), results)
    found: NDArray[Any] = results.get().view(_PART)  # The host waits here.
    return found


def _types(inputs: GridInputs) -> dict[str, str]:
    return {"TERMINAL": c_type(inputs.source.dtype), "ARC": c_type(inputs.planes.dtype)}


def _merged(surveys: NDArray[Any]) -> Survey:
    findings = int(np.bitwise_or.reduce(surveys["findings"]))
    largest = float(surveys["largest"].max())
    return Survey(
        largest, bool(findings & _HAS_INFINITE), not findings & _HAS_FRACTION, bool(findings & _HAS_NEGATIVE)
    )

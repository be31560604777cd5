"""Checks and loads device arrays with a kernel each: array operations would outlast a small cut."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpucore.flow.grid._backends import make_engine
from gpucore.flow.grid._encoding import Encoding, survey_arcs, survey_terminals
from gpucore.flow.grid._engine import GridEngine
from gpucore.flow.grid._launching import ImageParts, network_defines, xyz
from gpucore.flow.grid._loader import GridInputs, Loader
from gpucore.graphs._capacities import Survey
from gpucore.runtime import Array, Backend, Device, KernelSource, c_type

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
        plane_of = [grid.directions.index(k) if k in grid.directions else -1 for k in range(grid.neighbours)]
        source = KernelSource.at(
            "grid/load.cu", **_types(self.inputs), **network_defines(grid.neighbours, encoding.dtype)
        )
        self._device.kernel(source, "load").launch_over(
            grid.cells,
            (*self.inputs.arrays, *map(np.int8, plane_of)),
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


def _kernel_loader(backend: Backend, device: Device, inputs: GridInputs) -> Loader | None:
    """None for what is left to the general loader: other layouts, faults, and numbers past 2**52."""
    if isinstance(inputs.planes, list) or inputs.source.dtype != inputs.sink.dtype:
        return None
    if not all(device.holds(array) and c_type(array.dtype) for array in inputs.arrays):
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

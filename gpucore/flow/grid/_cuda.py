"""Drives kernels/grid/solve.cu."""

import math
from functools import lru_cache, partial
from typing import NamedTuple

import numpy as np

from gpucore.flow.grid._engine import GridEngine, Window
from gpucore.flow.grid._hand_over import finish_on_cpu, suits_the_cpu
from gpucore.flow.grid._launching import ImageParts, network_defines, xyz
from gpucore.runtime import Array, Device, Kernel, KernelSource, Monitor

# These mirror the kernel's constants and its Control struct.
_THREADS = 256
_TILE_SHAPES = {  # by neighbours and bits
    (4, 32): (32, 32), (4, 64): (16, 32), (8, 32): (32, 32), (8, 64): (16, 32),
    (6, 32): (8, 8, 8), (6, 64): (4, 8, 8), (26, 32): (4, 4, 8), (26, 64): (4, 4, 4),
}  # fmt: skip
_CONTROL_WORDS = 64  # or fewer
_ARRAYS_PER_TILE, _REPORT_WORDS = 6, 4
_MOST_LAUNCHES = 2**14  # between fresh starts, so that the kernel's 32-bit count of steps never wraps


class Schedule(NamedTuple):
    launch_cycles: np.int64 = np.int64(50_000_000)  # about 30 ms: a cancel is prompt, and relaunching is free
    turn: int = 14  # a longer one hides the cost of loading a tile, but keeps other tiles waiting
    discharge_percent: int = 150  # more saves relabellings, but moves excess that is cut off


class Scratch(NamedTuple):
    """An engine's tiles, and its scratch: the control, a flag for each tile, and the solver's own words."""

    tile_counts: tuple[int, ...]
    solver_offset: int
    scratch_words: int


def working_bytes(shape: tuple[int, ...], neighbours: int, dtype: type[np.integer]) -> int:
    """What an engine and one result take on the device."""
    per_cell = (neighbours + 2) * np.dtype(dtype).itemsize + 4 + 1
    return (
        math.prod(shape) * per_cell + 4 * _layout(shape, neighbours, np.dtype(dtype).itemsize).scratch_words
    )


class CudaEngine(GridEngine):
    schedule = Schedule()

    def __init__(
        self,
        device: Device,
        shape: tuple[int, ...],
        neighbours: int,
        dtype: type[np.integer],
        may_hand_over: bool = False,
        zeroed: bool = True,
    ) -> None:
        """Unless it is `zeroed`, a kernel must fill the residuals, the terminals and the excess."""
        self._device, self._xp, xp = device, device.xp, device.xp
        source = KernelSource.at("grid/solve.cu", **network_defines(neighbours, dtype))
        self._kernel = partial(device.kernel, source)
        self._may_hand_over, layout = may_hand_over, _layout(shape, neighbours, np.dtype(dtype).itemsize)
        self._blocks = min(math.prod(layout.tile_counts), self._kernel("solve").resident_blocks(_THREADS))

        # Few allocations, as each costs the host about as much as a step of the solve.
        planes = self._planes = (xp.zeros if zeroed else xp.empty)((neighbours + 2, *shape), dtype)
        self.residuals, self.terminals, self.excess = planes[:neighbours], planes[-2], planes[-1]
        self._heights = xp.empty(shape, np.int32)
        # The control comes first. All zeros is always a valid state, in which every tile counts as changed.
        self._scratch = xp.zeros(layout.scratch_words, np.uint32)
        self._launches = 0
        extents = xyz(shape), xyz(layout.tile_counts)
        self._network = device.pack(
            planes, self.excess, self._heights, self._scratch[_CONTROL_WORDS:], *extents
        )
        self._solver = (self._network, self._scratch, self._scratch[layout.solver_offset :])

    def load_arcs(self, planes: Array) -> None:
        if type(planes) is np.ndarray:
            self.residuals.set(np.ascontiguousarray(planes))
        else:
            self.residuals[...] = self._xp.asarray(planes)

    def close_borders(self, images: int) -> None:
        first, *rest = self.excess.shape
        self._kernel("close_borders").launch_over(
            self.excess.size, self._network, xyz([first // images, *rest])
        )

    def set_terminals(self, where: Window | Array, values: Array) -> None:
        values = self._xp.ascontiguousarray(values, self.terminals.dtype)
        cells, corner = (None, [part.start for part in where]) if isinstance(where, tuple) else (where, [])
        place = (cells, xyz(corner), xyz(values.shape))
        self._kernel("set_terminals").launch_over(
            values.size, self._network, self.terminals, values, np.int64(values.size), *place
        )

    def solve(self, monitor: Monitor) -> Array:
        return self._solve(monitor, images=1, terminals=None)[0]

    def attempt(self) -> tuple[Array, Array]:
        """Queue the first launch of `solve`, which is enough for most. The host does not wait.

        Returns the mask, and an int64 array that will start with 1 if the mask is valid. If not, `solve`.
        """
        self._launch(resumes=False)
        parts, source_side = ImageParts.of(self.excess.size, 1), self._xp.empty(self.excess.shape, bool)
        state, report = (self._scratch, self._heights, self.excess, None), self._new_report(parts)
        parts.launch(self._kernel("read_cut"), *state, source_side, report, np.bool_(False))
        return source_side, report

    def solve_for_flows(self, monitor: Monitor, images: int) -> tuple[Array, list[int]]:
        return self._solve(monitor, images, self.terminals)

    def undecided(self, source_side: Array, margin: int) -> Array:
        neighbours, dtype = len(self.residuals), self.excess.dtype.type
        search = CudaEngine(self._device, self.excess.shape, neighbours, np.int32)
        source = KernelSource.at("grid/undecided.cu", **network_defines(neighbours, dtype))
        written = search.residuals, search.terminals, search.excess
        self._device.kernel(source, "write_search").launch_over(
            self.excess.size, self._network, source_side, np.int64(margin), *written
        )
        return search.solve(Monitor())

    def load_and_solve(
        self, load: Kernel, given: tuple[object, ...], monitor: Monitor, images: int
    ) -> tuple[Array, list[int]] | None:
        """Fill the network with `load_unchecked` of load.cu. Returns the cut and each image's whole value.

        None if the kernel met a number that the network cannot hold.
        """
        parts = ImageParts.of(self.excess.size, images)
        report = self._new_report(parts)
        parts.launch(load, *given, self._planes, self._scratch, report)
        side, values = self._solve(monitor, images, self.terminals, report)
        return (side, values) if values else None

    def _solve(
        self, monitor: Monitor, images: int, terminals: Array | None, report: Array | None = None
    ) -> tuple[Array, list[int]]:
        """Without `terminals` the flows are not summed. They are added to the sums of a given `report`."""
        self._launch(resumes=False)
        # The host prepares the rest while the device works.
        self.handed_over, parts, adds = False, ImageParts.of(self.excess.size, images), report is not None
        source_side = self._xp.empty(self.excess.shape, bool)
        report = self._new_report(parts) if report is None else report
        state = (self._scratch, self._heights, self.excess, terminals)
        while True:
            parts.launch(self._kernel("read_cut"), *state, source_side, report, np.bool_(adds))
            words = report.get()  # The host waits here.
            solved, relabellings, longest_path, is_void = words[:_REPORT_WORDS].tolist()
            if solved:
                return source_side, [] if is_void or terminals is None else parts.add_up(
                    words[_REPORT_WORDS:]
                )
            monitor.report("relabellings", relabellings)
            if self._may_hand_over and suits_the_cpu(longest_path, self.excess.size):
                source_side, flows = self._finish_on_cpu(monitor, images)
                sums = parts.add_up(words[_REPORT_WORDS:]) if adds else [0] * images
                return source_side, [flow + paid for flow, paid in zip(flows, sums, strict=True)]
            self._launch(resumes=True)

    def _new_report(self, parts: ImageParts) -> Array:
        return self._xp.empty(_REPORT_WORDS + 2 * parts.blocks, np.int64)

    def _launch(self, resumes: bool) -> None:
        if self._launches >= _MOST_LAUNCHES:
            self._forget_searches()
        arguments = (*self._solver, self.schedule, self._device.multiprocessors, np.bool_(resumes))
        self._kernel("solve").launch_cooperative(self._blocks, _THREADS, *arguments)
        self._launches += 1

    def _forget_searches(self) -> None:
        self._scratch.fill(0)
        self._launches = 0

    def _finish_on_cpu(self, monitor: Monitor, images: int) -> tuple[Array, list[int]]:
        self._forget_searches()
        source_side, flows = finish_on_cpu(self._planes, monitor, images)
        self.handed_over = True
        return self._xp.asarray(source_side), flows


@lru_cache
def _layout(shape: tuple[int, ...], neighbours: int, capacity_bytes: int) -> Scratch:
    tile = _TILE_SHAPES[neighbours, 8 * capacity_bytes]
    tile_counts = tuple(-(-size // tile_size) for size, tile_size in zip(shape, tile, strict=True))
    tiles, words_deep = math.prod(tile_counts), -(-shape[0] // 32)
    # A plane of the summary has this many words: see panels.cuh and cubes.cuh.
    words = (
        (words_deep * tile_counts[1] + 1) * 32 if len(shape) == 2 else (words_deep + 1) * shape[1] * shape[2]
    )
    solver_offset = _CONTROL_WORDS + -(-tiles // 4)
    solver_words = _ARRAYS_PER_TILE * tiles + (neighbours + 4) * words
    return Scratch(tile_counts, solver_offset, solver_offset + solver_words)

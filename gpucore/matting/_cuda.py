"""Drives kernels/matting/matte.cu."""

from functools import partial

import numpy as np

from gpucore.matting._band import block_side, blocks_per_tile
from gpucore.matting._edge_width import smoothing_weights
from gpucore.matting._levels import Levels
from gpucore.matting._marks import STAGE, TILE_MARGIN, Marks
from gpucore.matting._planes import Area
from gpucore.matting._sides import blocks_per_cell
from gpucore.runtime import Array, Device, KernelSource, Monitor, c_type

_THREADS = 1024  # of a tile, and of a plane's pyramid
_WARP, _EXTREME_WARPS = 32, 2048
_STRIP_SUMS = 7
_PIXELS_PER_LAUNCH = 1 << 22  # bounds the tiles' scratch memory, and a launch's time
_WHAT = "Matting"


def soften(pixels: Array, marks: Marks, width: int, device: Device, monitor: Monitor) -> tuple[Array, Array]:
    """The opacity, and the object's colours. `pixels` is (H, W, C)."""
    xp, (rows, columns, channels) = device.xp, pixels.shape
    device.require_memory(pixels.nbytes + 4 * rows * columns, _WHAT)
    source = KernelSource.at("matting/matte.cu", VALUE=c_type(pixels.dtype), CHANNELS=channels)
    pixels = xp.ascontiguousarray(pixels)
    marks = Marks(*(None if one is None else xp.ascontiguousarray(one) for one in marks))
    alpha, colors, survey = xp.empty((rows, columns), np.float32), pixels.copy(), xp.zeros(6, np.int32)
    device.kernel(source, "survey_mask").launch_over(rows * _WARP, marks, (rows, columns), alpha, survey)
    height, breadth, bottom, right, has_inside, has_outside = survey.tolist()  # The host waits here.
    if has_inside and has_outside:
        area = marks.area((slice(rows - height, bottom), slice(columns - breadth, right)), width)
        monitor.report(STAGE, 0)
        band = _Band(device, source, pixels, marks, area, width)
        band.fit_sides()
        if band.step > 1:
            band.narrow()
            band.fit_sides()
        band.soften_tiles(alpha, colors, monitor)
    return alpha, colors


class _Band:
    """The kernels' `Image`, `Band`, `Levels` and `SideModel` for one call."""

    def __init__(
        self, device: Device, source: KernelSource, pixels: Array, marks: Marks, area: Area, width: int
    ) -> None:
        self._device, self._kernel = device, partial(device.kernel, source)
        xp, self._width, self._channels = device.xp, width, pixels.shape[2]
        self.step = block_side(width)
        self._shape = tuple(span.stop - span.start for span in area)
        self._grid = _reduced(self._shape, self.step)
        self._blocks = self._grid[0] * self._grid[1]
        self._cell = blocks_per_cell(width, self.step)
        self._cell_grid = _reduced(self._grid, self._cell)
        self._cells = self._cell_grid[0] * self._cell_grid[1]
        self._moments = (self._channels + 1) * (self._channels + 2)  # of both sides
        fields = self._channels * (self._channels + 2) + 2
        device.require_memory(60 * self._blocks + 4 * (3 * self._moments + fields) * self._cells, _WHAT)

        self._image = (pixels, marks, (area[0].start, area[1].start, self._shape), pixels.shape[1])
        planes, flags = xp.empty((5, self._blocks), np.float32), xp.empty((5, self._blocks), np.uint8)
        self._band = (*planes, flags[0], self._grid, width, self.step)
        self._kernel("mark_blocks").launch_over(self._blocks, self._image, self._band, flags[1:3])
        self._kernel("measure_columns").launch_over(2 * self._blocks, self._grid, flags[1:3], flags[3:])
        self._kernel("measure_rows").launch_over(self._blocks, self._band, flags[3:])
        self._levels = self._measure_depths(pixels.dtype)
        self._model = (xp.empty((fields, self._cells), np.float32), self._cell_grid, self._cell)

    def _measure_depths(self, dtype: np.dtype[np.generic]) -> tuple[np.float64, ...]:
        """Also finds the levels, from the samples that the depths choose."""
        xp = self._device.xp
        samples, count = xp.empty((self._blocks, self._channels), dtype), xp.zeros(1, np.int32)
        self._kernel("measure_depths").launch_over(self._blocks, self._image, self._band, samples, count)
        chosen = extremes = samples[: count.tolist()[0]].get()  # The host waits here.
        if dtype.kind == "f":
            extremes = xp.empty(2 * _EXTREME_WARPS, np.float64)
            self._kernel("find_extremes").launch(_EXTREME_WARPS // 8, 8 * _WARP, self._image, extremes)
            extremes = extremes.get()
        levels = Levels.of(chosen, extremes)
        return tuple(map(np.float64, (levels.middle, levels.span, *levels.limits)))

    def fit_sides(self) -> None:
        shape, pyramid = self._cell_grid, self._cells
        while shape != (1, 1):
            shape = _reduced(shape, 2)
            pyramid += shape[0] * shape[1]
        sums, spread = self._device.xp.empty((2, self._moments, pyramid), np.float32)
        known = self._image, self._levels, self._band, self._model
        self._kernel("sum_moments").launch_over(2 * self._cells, *known, sums, pyramid)
        self._kernel("spread_moments").launch(self._moments, _THREADS, self._cell_grid, sums, spread, pyramid)
        self._kernel("fit_sides").launch_over(self._cells, self._model, spread, pyramid)

    def narrow(self) -> None:
        xp, count = self._device.xp, _STRIP_SUMS * self._cells
        sums, blurred = xp.empty((2, count), np.float64)
        weights = smoothing_weights(self._width, self._cell * self.step)
        blur = self._cell_grid, self._device.adopt(weights), len(weights) // 2
        widths = xp.empty((2, self._cells), np.float32)
        known = self._image, self._levels, self._band, self._model
        self._kernel("sum_strips").launch_over(self._cells, *known, sums)
        self._kernel("blur_strips").launch_over(count, *blur, 0, sums, blurred)
        self._kernel("blur_strips").launch_over(count, *blur, 1, blurred, sums)
        self._kernel("choose_widths").launch_over(self._cells, self._model, self._width, sums, widths)
        self._kernel("narrow_band").launch_over(self._blocks, self._band, self._model, widths)

    def soften_tiles(self, alpha: Array, colors: Array, monitor: Monitor) -> None:
        device, xp, side = self._device, self._device.xp, blocks_per_tile(self.step)
        squares = _reduced(self._grid, side)
        tiles, count = xp.empty((squares[0] * squares[1], 4), np.int32), xp.zeros(1, np.int32)
        self._kernel("list_tiles").launch_over(len(tiles) * _WARP, self._band, squares, side, tiles, count)
        (total,) = count.tolist()  # The host waits here.

        rows, columns = (min(side * self.step + 2 * TILE_MARGIN, length) for length in self._shape)
        plane = (rows + 2) * (columns + 1) + 1  # with a border of zeros
        planes = max(self._channels * (self._channels + 3) + 7, 4 * self._channels + 5)
        at_once = max(min(device.multiprocessors, _PIXELS_PER_LAUNCH // plane, total), 1)
        device.require_memory(4 * at_once * planes * plane, _WHAT)
        scratch = xp.empty((at_once, planes, plane), np.float32)
        known = self._image, self._levels, self._band, self._model
        for done in range(0, total, at_once):
            monitor.report(STAGE, done, total)
            some = tiles[done : done + at_once]
            self._kernel("soften_tiles").launch(
                len(some), _THREADS, *known, some, scratch, plane, alpha, colors
            )
            if monitor.progress or monitor.cancel:
                count.tolist()  # The host waits here, so that the next report is true.
        monitor.report(STAGE, total, total)


def _reduced(shape: tuple[int, ...], factor: int) -> tuple[int, ...]:
    return tuple(-(-length // factor) for length in shape)

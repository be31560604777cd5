"""Drives the kernels that work on a sketch."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from gpucore.pixels import CHANNELS, Region
from gpucore.runtime import Array, Device, KernelSource
from gpucore.segmentation import _energy as energy
from gpucore.segmentation._arcs import Arcs
from gpucore.segmentation._cuda.islands import keep_supported
from gpucore.segmentation._cuda.structs import (
    BLOCK,
    BOUNDS_WORDS,
    arcs_struct,
    evidence_struct,
    features_struct,
    from_bounds,
    layout_struct,
)
from gpucore.segmentation._features import COMPONENTS
from gpucore.segmentation._layout import Layout
from gpucore.segmentation._model import GAUSSIAN_FLOATS
from gpucore.segmentation._pad import (
    FIELDS,
    LEANING_UNITS,
    REACH,
    STEP_UNITS,
    SWEEPS,
    TEXTURE_RADIUS,
    Evidence,
    Pad,
    Route,
    Side,
)
from gpucore.segmentation._prior import Prior

_SOURCES = [KernelSource.at(f"segmentation/{name}.cu") for name in ("sketch", "leaning", "fit", "gains")]


class CudaPad(Pad):
    def __init__(
        self, device: Device, features: Array, layout: Layout, inside: Region, with_texture: bool
    ) -> None:
        self._device = device
        xp = self._xp = device.xp
        self._draw, self._lean, self._fit, self._weigh = (
            partial(device.kernel, source) for source in _SOURCES
        )
        self._cells, self._frame = layout.cells, Region.of_shape(features.shape[1:-1])
        shape, self._count = self._cells.shape, self._cells.cells
        self.means, self.middles = xp.empty((2, len(features), *shape, CHANNELS), np.uint16)
        self.pulled, self.marks = xp.zeros(shape, np.int16), xp.empty(shape, np.uint8)
        self._steps, self._total = xp.empty((3, *shape), np.int32), xp.zeros(1, np.int64)
        self._sketch = device.pack(
            layout_struct(layout), self.marks, xp.empty((len(FIELDS), *shape), np.int32)
        )
        self._means, self._middles = device.pack(*features_struct(self.means)), features_struct(self.middles)
        self._draw("reduce_image").launch_over(
            self._count,
            features_struct(features),
            self._sketch,
            inside,
            int(with_texture),
            self.means,
            self.middles,
        )
        self._draw("measure_steps").launch_over(self._count, self._means, self._steps, self._total)

    def mark_strokes(self, strokes: Array, number: int, cells: Region) -> None:
        self._draw("mark_strokes").launch_over(
            cells.cells, (strokes, self._frame), number, self._sketch, cells
        )

    def measure(self, routes: Sequence[Route], most_step: float) -> None:
        table = [
            (route.seeds, route.rim_start, int(route.sees_color), route.least_step, *route.lengths)
            for route in routes
        ]
        table += table[-1:] * (len(FIELDS) - len(routes))
        plan = (
            *table,
            SWEEPS,
            np.float32(STEP_UNITS * self._cells.edges),
            np.float32(STEP_UNITS / most_step),
        )
        self._draw("measure_distances").launch(
            len(routes), BLOCK, self._sketch, self._steps, self._total, plan
        )

    def write_arcs(self, arcs: Arcs, most_step: float, residuals: Array) -> None:
        steps = (self._means, self._steps, self._total)
        scales = (TEXTURE_RADIUS, np.float32(max(self._cells.edges, 1)), np.float32(most_step))
        self._draw("write_sketch_arcs").launch_over(
            self._count, *steps, arcs_struct(self._device, arcs), *scales, residuals
        )

    def fit(self, sides: Sequence[Side], variance_floor: float, *, to_pixels: bool = False) -> Array:
        mixtures = self._xp.empty((len(sides), len(self.means), COMPONENTS, GAUSSIAN_FLOATS), np.float32)
        cells = (self._middles if to_pixels else self._means, self.marks, (sides[0], sides[-1]))
        floor = map(np.float64, (variance_floor, energy.FEW_SAMPLES))
        self._fit("fit_mixtures").launch(len(sides), BLOCK, *cells, *floor, mixtures)
        return mixtures

    def start_from_strokes(self, growth: float) -> Array:
        leaning = self._plane(np.int16)
        self._lean("start_from_strokes").launch_over(
            self._count, self._sketch, np.float32(energy.RACE), np.float32(growth), leaning
        )
        return leaning

    def start_from_box(self, ellipse: Sequence[float], outside: int, filling: float) -> Array:
        leaning, nats = self._plane(np.int16), map(np.float32, (filling, energy.SHALLOWS))
        self._lean("start_from_box").launch_over(
            self._count, self._sketch, tuple(map(np.float32, ellipse)), outside, *nats, leaning
        )
        return leaning

    def narrow_sides(self, gains: Array, sure_gain: int) -> None:
        self._lean("narrow_sides").launch(1, BLOCK, self._sketch, gains, sure_gain)

    def mark_prior(self, prior: Prior, number: int) -> Array:
        certainty = self._plane(np.int16)
        self._draw("mark_prior").launch_over(
            self._count, (prior.labels, self._frame), prior.chances, number, self._sketch, certainty
        )
        return certainty

    def start_from_prior(self, certainty: Array, band: int) -> Array:
        self._lean("start_from_prior").launch(
            1, BLOCK, self._sketch, np.float32(energy.PRIOR), band, certainty
        )
        return certainty

    def overrule_prior(self, leaning: Array) -> None:
        units = round(energy.PRIOR * LEANING_UNITS)
        self._lean("overrule_prior").launch_over(self._count, self._sketch, units, REACH, leaning)

    def gains(self, evidence: Evidence) -> Array:
        gains = self._plane(np.int32)
        self._weigh("write_sketch_gains").launch_over(
            self._count, self._means, self.marks, evidence_struct(evidence), gains
        )
        return gains

    def side_with_strokes(self, gains: Array, reach: int, least_gain: int) -> None:
        self._lean("side_with_strokes").launch_over(self._count, self._sketch, reach, least_gain, gains)

    def keep_supported(self, mask: Array, least_share: float) -> None:
        keep_supported(self._device, self._sketch, mask, least_share)

    def add_mask(self, leaning: Array) -> None:
        self._lean("add_mask").launch_over(
            self._count, self._sketch, round(energy.SKETCH_MASK * LEANING_UNITS), leaning
        )

    def add_pull(self, leaning: Array, settled: Array | None) -> Array:
        pull = (np.float32(energy.PULL), REACH, int(settled is not None))
        settled = self._plane(np.int16) if settled is None else settled
        self._pull_bounds = self._xp.zeros((2, BOUNDS_WORDS), np.int32)
        planes = (leaning, settled, self.pulled, self._pull_bounds)
        self._lean("add_pull").launch_over(self._count, self._sketch, pull, *planes)
        return settled

    def read_pull(self) -> tuple[Region | None, Region | None]:
        changed, favoured = self._pull_bounds.get().tolist()  # The host waits here.
        return from_bounds(changed), from_bounds(favoured)

    def _plane(self, dtype: type[np.integer]) -> Array:
        return self._xp.empty(self._cells.shape, dtype)

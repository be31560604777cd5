"""The twin of sketch.cu and leaning.cu. Floating-point operations keep the kernels' order and precision."""

import math
from collections.abc import Sequence
from functools import reduce

import numpy as np
from numba import njit
from numpy.typing import NDArray

from gpucore.pixels import CHANNELS, FULL_SCALE, Region, bounds_of
from gpucore.runtime import Array
from gpucore.segmentation import _energy as energy
from gpucore.segmentation._arcs import HARD, Arcs
from gpucore.segmentation._cpu.arcs import write_sketch_arcs
from gpucore.segmentation._cpu.gains import gains_of
from gpucore.segmentation._cpu.islands import any_in_cells, count_near, supported
from gpucore.segmentation._cpu.mixtures import fit_mixture
from gpucore.segmentation._layout import Layout
from gpucore.segmentation._pad import (
    CLAIMED,
    FAR,
    FIELDS,
    LEANING_UNITS,
    LIKELY,
    OTHER,
    OUTSIDE,
    OWN,
    REACH,
    RIM,
    STEP_UNITS,
    SWEEPS,
    TEXTURE_RADIUS,
    TO_BACKGROUND,
    TO_CLAIMED,
    TO_OTHER,
    TO_OWN,
    UNCLAIMED,
    UNLIKELY,
    Evidence,
    Pad,
    Route,
    Side,
)
from gpucore.segmentation._prior import Prior

_MEAN_SAMPLES, _MEAN_EXTRAS, _MEMBERS_PER_EXTRA = 2048, 512, 4
_GOLDEN_RATIO = np.uint32(0x9E3779B9)
_f32 = np.float32


class CpuPad(Pad):
    def __init__(self, features: Array, layout: Layout, inside: Region, with_texture: bool) -> None:
        self._layout, shape = layout, layout.cells.shape
        axes = list(zip(layout.window.slices, layout.factors, strict=True))
        starts = [np.arange(span.start, span.stop, factor) for span, factor in axes]
        sizes = [np.diff(first, append=span.stop) for first, (span, _) in zip(starts, axes, strict=True)]
        self._middle = np.ix_(*(first + size // 2 for first, size in zip(starts, sizes, strict=True)))
        sums, squares = np.zeros((len(features), *shape, CHANNELS), np.int64), np.zeros(shape, np.int64)
        _sum_cells(features, tuple(layout.window), layout.factors, sums, squares)
        counts = reduce(np.multiply.outer, sizes)
        means = sums // counts[..., None]
        if with_texture:
            squares -= (means * (2 * sums - counts[..., None] * means)).sum((0, -1))
            means[-1, ..., -1] = np.sqrt(squares // counts).clip(max=FULL_SCALE)
        self.means = means.astype(np.uint16)
        self.middles = features[(slice(None), *self._middle)]
        self.marks = np.full(shape, OUTSIDE, np.uint8)
        self.marks[inside.slices] = 0
        self.marks[:, [0, -1]] |= RIM
        self.marks[:, :, [0, -1]] |= RIM
        self._steps = [
            np.sqrt((np.diff(means, axis=1 + axis) ** 2).sum((0, -1))).astype(np.int32) for axis in range(3)
        ]
        self._total = max(sum(int(steps.sum()) for steps in self._steps), 1)
        self._distances, self.pulled = np.empty((len(FIELDS), *shape), np.int32), np.zeros(shape, np.int16)

    def mark_strokes(self, strokes: Array, number: int, cells: Region) -> None:
        part, marks = strokes[self._layout.pixels_under(cells).slices], self.marks[cells.slices]
        marks &= ~np.uint8(OWN | OTHER)
        marks[self._any(part == number)] |= OWN
        marks[self._any((part != number) & (part != 0))] |= OTHER

    def measure(self, routes: Sequence[Route], most_step: float) -> None:
        scale = max(
            _f32(STEP_UNITS * self._layout.cells.edges) / _f32(self._total), _f32(STEP_UNITS / most_step)
        )
        for route, distances in zip(routes, self._distances, strict=False):
            distances[...] = np.where(self._has(RIM), route.rim_start, FAR)
            distances[self._has(route.seeds)] = 0
            if distances.min() == FAR:
                continue
            colors = [
                (steps.astype(_f32) * (scale * route.sees_color)).astype(np.int32) for steps in self._steps
            ]
            for axis in (2, 1, 0) * SWEEPS:
                lines = math.prod(distances.shape[:axis]), -1, math.prod(distances.shape[axis + 1 :])
                costs = np.maximum(colors[axis] + route.lengths[2 - axis], route.least_step)
                _sweep(distances.reshape(lines), costs.reshape(lines))

    def write_arcs(self, arcs: Arcs, most_step: float, residuals: Array) -> None:
        cells = self._layout.cells
        sums, counts = np.zeros(cells.shape, np.int64), []
        for steps in self._steps:
            sums[tuple(map(slice, steps.shape))] += steps
        for size in cells.shape:
            at, running = np.arange(size), np.concatenate([0 * sums[:1], sums.cumsum(0)])
            first, end = (at - TEXTURE_RADIUS).clip(min=0), (at + TEXTURE_RADIUS + 1).clip(max=size)
            sums = np.moveaxis(running[end] - running[first], 0, -1)
            counts.append(end - first)
        edges = _f32(max(cells.edges, 1))
        near = (
            sums.astype(_f32) / reduce(np.multiply.outer, counts).astype(_f32) * (_f32(cells.cells) / edges)
        )
        usual_step = (near + min(_f32(self._total) / edges, _f32(most_step))) / 2
        means, rates = (
            self.means.reshape(len(self.means), -1, CHANNELS),
            np.ascontiguousarray(1 / (2 * usual_step * usual_step)),
        )
        network = np.moveaxis(residuals.reshape(-1, *cells.shape), 0, -1)
        write_sketch_arcs(means, np.array(arcs.directions), _f32(energy.LEAST_BORDER_SHARE), rates, network)

    def fit(self, sides: Sequence[Side], variance_floor: float, *, to_pixels: bool = False) -> Array:
        pixels = (self.middles if to_pixels else self.means).reshape(len(self.means), -1, CHANNELS)
        mixtures = []
        for side in sides:
            members = _sample(self._has(side.wanted) & ~self._has(side.banned), _MEAN_SAMPLES)
            extras = _sample(self._has(side.extra) & ~self._has(side.wanted | side.banned), _MEAN_EXTRAS)
            counts, samples = (len(members), len(extras)), pixels.take(np.concatenate([members, extras]), 1)
            weights = np.repeat([_MEMBERS_PER_EXTRA * counts[1] or 1, counts[0] or 1], counts)
            mixtures.append(fit_mixture(samples, weights, variance_floor))
        return np.stack(mixtures)

    def start_from_strokes(self, growth: float) -> Array:
        own, other = self._distances[TO_OWN], self._distances[TO_BACKGROUND]
        self._set_sides(self._has(OWN), ~self._has(OWN))
        lead = (other - own).astype(_f32) / (other + own + 1).astype(_f32)
        return _leaning(np.where(lead > 0, lead * lead, lead) * energy.RACE + growth, 1)

    def start_from_box(self, ellipse: Sequence[float], outside: int, filling: float) -> Array:
        is_known = self._has(outside) & ~self._has(OWN)
        self._set_sides(~is_known, is_known)
        places = np.indices(is_known.shape, _f32, sparse=True)[::-1]
        u, v, w = ((places[k] - _f32(ellipse[k])) * _f32(ellipse[k + 3]) for k in range(3))
        central = np.maximum(1 - np.sqrt(u * u + v * v + w * w), -1)
        shallow = np.maximum(1 - self._distances[TO_BACKGROUND].astype(_f32) / STEP_UNITS, 0)
        return _leaning(filling * central - energy.SHALLOWS * (shallow * shallow), 1)

    def narrow_sides(self, gains: Array, sure_gain: int) -> None:
        is_open = self._has(LIKELY) & ~self._has(OWN)
        offsets = gains - _mean(gains[is_open])
        deviation = _mean(abs(offsets[is_open]))
        likely = is_open & ((offsets >= deviation) | (gains > sure_gain))
        unlikely = is_open & ~likely & (offsets < -deviation)
        self._set_sides(self._has(OWN) | likely, self._has(UNLIKELY) | unlikely)

    def mark_prior(self, prior: Prior, number: int) -> Array:
        claimed = prior.labels[self._layout.window.slices] == number
        self.marks[self._any(claimed)] |= CLAIMED
        self.marks[self._any(~claimed)] |= UNCLAIMED
        likely = prior.labels[self._middle] == number
        self._set_sides(likely, ~likely)
        chances = 255 * likely if prior.chances is None else prior.chances[self._middle].astype(int)
        return abs(2 * chances - 255)

    def start_from_prior(self, certainty: Array, band: int) -> Array:
        depths, gaps = np.minimum(self._distances[[TO_BACKGROUND, TO_CLAIMED]], band).astype(_f32)
        side = depths / max(depths.max(), 1) - gaps / _f32(band)
        self.marks &= ~np.uint8(CLAIMED | UNCLAIMED)
        self.marks[self._has(OWN) & (side < -0.5)] |= CLAIMED
        self.marks[self._has(OTHER) & (side > 0.5)] |= UNCLAIMED
        return _leaning(side * abs(side) * (certainty.astype(_f32) / 255), energy.PRIOR)

    def overrule_prior(self, leaning: Array) -> None:
        own, units = self._distances[TO_OWN] < self._distances[TO_OTHER], round(energy.PRIOR * LEANING_UNITS)
        distance = np.where(own, self._distances[TO_CLAIMED], self._distances[TO_BACKGROUND])
        shares = (2 * (REACH - distance)).clip(0, REACH)
        leaning[...] = (leaning * (REACH - shares) + np.where(own, units, -units) * shares) / REACH
        self._set_sides(
            *(
                np.where(shares == REACH, side, self._has(mark))
                for side, mark in ((own, LIKELY), (~own, UNLIKELY))
            )
        )

    def gains(self, evidence: Evidence) -> Array:
        gains = gains_of(self.means, evidence, evidence.leaning.astype(_f32))
        gains[self._has(OTHER | OUTSIDE)], gains[self._has(OWN)] = -HARD, HARD
        return gains

    def side_with_strokes(self, gains: Array, reach: int, least_gain: int) -> None:
        own, other = self._distances[TO_CLAIMED], self._distances[TO_BACKGROUND]
        is_near = (np.minimum(own, other) < reach) & ~self._has(OWN | OTHER | OUTSIDE)
        sided = np.where(own < other, gains.clip(min=least_gain), gains.clip(max=-least_gain))
        gains[is_near] = sided[is_near]

    def keep_supported(self, mask: Array, least_share: float) -> None:
        if mask.any() and not mask.all():
            is_kept = supported(mask, self._has(OWN), least_share)
            self._set_sides(is_kept, ~is_kept)

    def add_mask(self, leaning: Array) -> None:
        units = round(energy.SKETCH_MASK * LEANING_UNITS)
        leaning += 2 * units * count_near(self._has(LIKELY)) // 27 - units

    def add_pull(self, leaning: Array, settled: Array | None) -> Array:
        own, other = (REACH - self._distances[[TO_OWN, TO_OTHER]]).clip(min=0)
        nearness = own - other
        settled = nearness.astype(np.int16) if settled is None else settled
        fresh = (nearness - settled).clip(nearness.clip(max=0), nearness.clip(min=0)).astype(_f32)
        squares = (own * own - other * other).astype(_f32)
        pulled = leaning + _leaning(squares / REACH**2 + fresh / REACH, energy.PULL)
        self._changed = pulled != self.pulled
        self.pulled[...] = pulled
        return settled

    def read_pull(self) -> tuple[Region | None, Region | None]:
        return bounds_of(self._changed, self._layout.cells), bounds_of(self.pulled > 0, self._layout.cells)

    def _has(self, marks: int) -> Array:
        return self.marks & marks != 0

    def _set_sides(self, likely: Array, unlikely: Array) -> None:
        self.marks &= ~np.uint8(LIKELY | UNLIKELY)
        self.marks |= likely * np.uint8(LIKELY) | unlikely * np.uint8(UNLIKELY)

    def _any(self, pixels: Array) -> Array:
        return any_in_cells(pixels, self._layout.factors)


def _leaning(shares: Array, nats: float) -> Array:
    return (shares * (_f32(nats) * LEANING_UNITS)).astype(np.int16)


def _mean(values: Array) -> int:
    """Rounded towards zero."""
    return math.trunc(int(values.sum(dtype=np.int64)) / max(values.size, 1))


def _sample(members: Array, mean: int) -> Array:
    cells = np.flatnonzero(members)
    mixed = cells.astype(np.uint32) * _GOLDEN_RATIO
    return cells[(mixed ^ mixed >> 15) * _GOLDEN_RATIO < np.int64((mean << 32) // max(cells.size, 1))]


@njit(cache=True, nogil=True)
def _sum_cells(
    features: Array, window: tuple[int, ...], factors: tuple[int, ...], sums: Array, squares: Array
) -> None:
    x0, y0, z0, x1, y1, z1 = window
    for group in range(len(features)):
        for z in range(z0, z1):
            for y in range(y0, y1):
                row = features[group, z, y]
                layer, line = (z - z0) // factors[0], (y - y0) // factors[1]
                totals = sums[group, layer, line]
                for cell in range(len(totals)):
                    power = np.int64(0)
                    for x in range(x0 + cell * factors[2], min(x0 + (cell + 1) * factors[2], x1)):
                        for i in range(CHANNELS):
                            totals[cell, i] += row[x, i]
                            power += np.int64(row[x, i]) ** 2
                    squares[layer, line, cell] += power


@njit(cache=True, nogil=True)
def _sweep(distances: NDArray[np.int32], costs: NDArray[np.int32]) -> None:
    """There and back along the middle axis."""
    before, length, after = distances.shape
    for i in range(before):
        for j in range(length - 1):
            for k in range(after):
                distances[i, j + 1, k] = min(distances[i, j + 1, k], distances[i, j, k] + costs[i, j, k])
        for j in range(length - 2, -1, -1):
            for k in range(after):
                distances[i, j, k] = min(distances[i, j, k], distances[i, j + 1, k] + costs[i, j, k])

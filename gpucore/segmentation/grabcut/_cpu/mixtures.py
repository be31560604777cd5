"""Fits Gaussian mixtures as kernels/segmentation/grabcut/fit.cu does, which describes the steps."""

import math
from typing import Any

import numpy as np

from gpucore.pixels import CHANNELS
from gpucore.runtime import Array
from gpucore.segmentation.energy._cpu.unary import UNUSED, likeliest
from gpucore.segmentation.energy._unary import COMPONENTS, GAUSSIAN_FLOATS
from gpucore.segmentation.features._coarse_grid import CoarseGrids
from gpucore.segmentation.features._coarse_image import Selection
from gpucore.segmentation.features._cpu.rows import compiled, grid_at, kernel, pointer, wide
from gpucore.segmentation.grabcut._weights import FEW_SAMPLES

_STEPS = 7
_MEAN_SAMPLES, _MEAN_EXTRAS, _MOST_SAMPLES, _MEMBERS_PER_EXTRA = 2048, 512, 4096, 4
_GOLDEN_RATIO, _WORD = 0x9E3779B9, 0xFFFFFFFF
_COUNT, _SUMS, _PRODUCTS, _MOMENTS = 1, 2, 6, 16  # the words of `Moments`, after the number of samples


def fit_mixtures(
    grids: CoarseGrids,
    colors: Array,
    marks: Array,
    sides: tuple[Selection, Selection],
    variance_floors: Array,
) -> Array:
    """`colors` is (groups, cells, CHANNELS)."""
    groups, count = len(colors), 2 * len(grids)
    samples = np.zeros((groups * CHANNELS, 2 * int(np.minimum(grids.counts, _MOST_SAMPLES).sum())), np.uint16)
    spans = np.empty(
        (count, 3), np.int64
    )  # where each mixture's members start, its extras start, and they end
    _sample(grids.rows, colors, marks, np.array(sides, np.int64), samples, spans)
    channels = len(samples) if groups > 1 or samples[1:].any() else 1
    mixtures, floors = (
        np.zeros((count, groups, COMPONENTS, GAUSSIAN_FLOATS), np.float32),
        variance_floors.repeat(2),
    )
    owners, components = np.zeros(samples.shape[1], np.int32), 1
    scratch = *np.empty((2, _MOST_SAMPLES), np.float32), np.empty(_MOST_SAMPLES, np.int32)
    for step in range(_STEPS + 1):
        moments = np.zeros((count, groups, COMPONENTS, _MOMENTS), np.int64)
        _add_moments(samples, channels, spans, owners, moments)
        _estimate(moments, floors, np.empty(CHANNELS * CHANNELS), mixtures)
        if step % 2 == 0 and components < COMPONENTS:
            _split(
                samples,
                spans,
                moments,
                components,
                np.empty(COMPONENTS, np.int64),
                np.empty(COMPONENTS),
                owners,
            )
            components *= 2
        elif step < _STEPS:
            _move(samples, channels, spans, mixtures.ctypes.data, *scratch, owners)
    return mixtures.reshape(len(grids), 2, *mixtures.shape[1:])


@kernel
def _sample(table: Array, colors: Array, cells: Array, sides: Array, samples: Array, spans: Array) -> None:
    """About a fixed number of each kind of cell, chosen by a hash of their numbers."""
    (groups, total, _), marks, end = colors.shape, pointer(cells), 0
    for mixture in range(len(spans)):
        g, (wanted, banned) = (
            grid_at(pointer(table), mixture // 2),
            (sides[mixture % 2, 0], sides[mixture % 2, 1]),
        )
        spans[mixture, 0], limit = end, end + _MOST_SAMPLES
        for kind in range(2):
            population = 0
            for cell in range(g.start, g.start + g.count if wanted else 0):
                population += (marks[cell] & wanted != 0) & (marks[cell] & banned == 0)
            threshold = ((_MEAN_EXTRAS if kind else _MEAN_SAMPLES) << 32) // max(population, 1)
            for cell in range(g.count if population else 0):
                mark, mixed = marks[g.start + cell], cell * _GOLDEN_RATIO & _WORD
                is_drawn = (mixed ^ mixed >> 15) * _GOLDEN_RATIO & _WORD < threshold
                if is_drawn and mark & wanted and not mark & banned and end < limit:
                    for group in range(groups):
                        for i in range(CHANNELS):
                            value = pointer(colors)[(group * total + g.start + cell) * CHANNELS + i]
                            pointer(samples)[(group * CHANNELS + i) * samples.shape[1] + end] = value
                    end += 1
            spans[mixture, 1 + kind] = end
            wanted, banned = sides[mixture % 2, 2], wanted | banned


@kernel
def _add_moments(samples: Array, channels: int, spans: Array, owners: Array, out: Array) -> None:
    """The samples' channels past `channels` are zeros."""
    planes, stride, moments, groups = pointer(samples), samples.shape[1], pointer(out), out.shape[1]
    for part in range(len(spans) * groups):
        mixture, first = part // groups, part % groups * CHANNELS * stride
        start, middle, end = spans[mixture, 0], spans[mixture, 1], spans[mixture, 2]
        for s in range(start, end):
            weight = max(_MEMBERS_PER_EXTRA * (end - middle) if s < middle else middle - start, 1)
            at, value = (part * COMPONENTS + pointer(owners)[s]) * _MOMENTS, wide(planes[first + s])
            moments[at] += 1
            moments[at + _COUNT] += weight
            moments[at + _SUMS] += weight * value
            moments[at + _PRODUCTS] += weight * value * value
            if channels > 1:
                for i in range(1, CHANNELS):
                    value = weight * planes[first + i * stride + s]
                    moments[at + _SUMS + i] += value
                    for j in range(i + 1):
                        moments[at + _PRODUCTS + _pair(i, j)] += value * planes[first + j * stride + s]


@compiled
def _pair(row: int, column: int) -> int:
    return row * (row + 1) // 2 + column


@compiled
def _mean(moments: Any, at: int, i: int) -> float:
    return float(moments[at + _SUMS + i] / moments[at + _COUNT])


@compiled
def _covariance(moments: Any, at: int, i: int, j: int) -> float:
    product = moments[at + _PRODUCTS + _pair(i, j)] / moments[at + _COUNT]
    return float(product - _mean(moments, at, i) * _mean(moments, at, j))


@compiled
def _natural_log(value: float) -> float:
    mantissa, exponent = math.frexp(value)
    z = (mantissa - 1) / (mantissa + 1)
    z2 = z * z
    return exponent * 0.6931471805599453 + 2 * z * (1 + z2 * (1.0 / 3 + z2 * (1.0 / 5 + z2 * (1.0 / 7))))


@kernel
def _estimate(totals: Array, floors: Array, scratch: Array, out: Array) -> None:
    moments, lower, gaussians, groups = pointer(totals), pointer(scratch), pointer(out), out.shape[1]
    for part in range(len(out) * groups):
        weight, floor = 0, floors[part // groups]
        for component in range(part * COMPONENTS, (part + 1) * COMPONENTS):
            weight += moments[component * _MOMENTS + _COUNT]
        for component in range(part * COMPONENTS, (part + 1) * COMPONENTS):
            at, own, volume = component * _MOMENTS, component * GAUSSIAN_FLOATS, 1.0
            if moments[at] == 0:
                for k in range(GAUSSIAN_FLOATS):
                    gaussians[own + k] = UNUSED if k == GAUSSIAN_FLOATS - 1 else 0
                continue
            for i in range(CHANNELS):
                gaussians[own + i] = _mean(moments, at, i)
                least = floor * (1 + FEW_SAMPLES / moments[at]) if moments[at + _SUMS + i] else floor
                for j in range(i + 1):
                    rest = _covariance(moments, at, i, j)
                    for k in range(j):
                        rest -= lower[_pair(i, k)] * lower[_pair(j, k)]
                    lower[_pair(i, j)] = factor = (
                        rest / lower[_pair(j, j)] if j < i else math.sqrt(rest + least)
                    )
                    gaussians[own + CHANNELS + _pair(i, j)] = factor if j < i else 1 / factor
                volume *= lower[_pair(i, i)]
            share = moments[at + _COUNT] / weight if part % groups == 0 else 1.0
            gaussians[own + GAUSSIAN_FLOATS - 1] = _natural_log(volume / share)


@kernel
def _split(
    samples: Array, spans: Array, totals: Array, components: int, widest: Array, means: Array, owners: Array
) -> None:
    moments, groups = pointer(totals), totals.shape[1]
    for mixture in range(len(spans)):
        for component in range(components):
            variance = -1.0
            for channel in range(groups * CHANNELS):
                at, i = (
                    ((mixture * groups + channel // CHANNELS) * COMPONENTS + component) * _MOMENTS,
                    channel % CHANNELS,
                )
                if moments[at] and _covariance(moments, at, i, i) > variance:
                    variance, means[component] = _covariance(moments, at, i, i), _mean(moments, at, i)
                    widest[component] = channel * samples.shape[1]
        for s in range(spans[mixture, 0], spans[mixture, 2]):
            owner = pointer(owners)[s]
            pointer(owners)[s] += components * (
                pointer(samples)[pointer(widest)[owner] + s] > pointer(means)[owner]
            )


@kernel
def _move(
    samples: Array,
    channels: int,
    spans: Array,
    mixtures: int,
    costs: Array,
    least: Array,
    best: Array,
    owners: Array,
) -> None:
    """`mixtures` is their address."""
    size = len(samples) // CHANNELS * COMPONENTS * GAUSSIAN_FLOATS * 4
    for mixture in range(len(spans)):
        first, count = spans[mixture, 0], spans[mixture, 2] - spans[mixture, 0]
        scratch = pointer(costs), pointer(least), pointer(best)
        likeliest(
            mixtures + mixture * size, pointer(samples), first, samples.shape[1], count, channels, *scratch
        )
        for s in range(count):
            pointer(owners)[first + s] = pointer(best)[s]

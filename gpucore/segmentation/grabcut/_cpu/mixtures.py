"""Fits a Gaussian mixture as kernels/segmentation/grabcut/fit.cu does, which describes the steps."""

import math
from typing import Any

import numpy as np
from numba import njit
from numba.extending import register_jitable
from numpy.typing import NDArray

from gpucore.pixels import CHANNELS
from gpucore.runtime import Array
from gpucore.segmentation.energy._cpu.unary import UNUSED, likeliest
from gpucore.segmentation.energy._unary import COMPONENTS, GAUSSIAN_FLOATS
from gpucore.segmentation.grabcut._weights import FEW_SAMPLES

_STEPS = 7
_MEAN_SAMPLES, _MEAN_EXTRAS, _MEMBERS_PER_EXTRA = 2048, 512, 4
_GOLDEN_RATIO = np.uint32(0x9E3779B9)
_compiled = njit(cache=True, nogil=True, error_model="numpy")
_inlined = register_jitable(error_model="numpy", forceinline=True)


def fit_mixture(colors: Array, is_member: Array, is_extra: Array, variance_floor: float) -> Array:
    """`colors` is (groups, cells, CHANNELS). The masks are those of a `Selection`."""
    members, extras = _sample(is_member, _MEAN_SAMPLES), _sample(is_extra, _MEAN_EXTRAS)
    samples, sizes = colors.take(np.concatenate([members, extras]), 1), (len(members), len(extras))
    weights = np.repeat([_MEMBERS_PER_EXTRA * len(extras) or 1, len(members) or 1], sizes)
    count = len(weights)
    owners, components = np.zeros(count, np.int64), 1
    for step in range(_STEPS + 1):
        counts, sums, products = _moments(samples, weights, owners)
        divisors = np.maximum(counts, 1)
        means = sums / divisors[:, None]
        covariances = products / divisors[:, None, None] - means[..., :, None] * means[..., None, :]
        widening = 1 + FEW_SAMPLES / np.bincount(owners, minlength=COMPONENTS).clip(min=1)
        mixture = _estimate(counts, means, covariances, variance_floor * np.where(sums, widening[:, None], 1))
        if step % 2 == 0 and components < COMPONENTS:
            variances = np.diagonal(covariances, axis1=2, axis2=3).transpose(1, 0, 2).reshape(COMPONENTS, -1)
            group, channel = np.divmod(variances.argmax(axis=1)[owners], CHANNELS)
            owners += components * (samples[group, np.arange(count), channel] > means[group, owners, channel])
            components *= 2
        elif step < _STEPS:
            owners = likeliest(mixture, samples)[0].astype(np.int64)
    return mixture


@_compiled
def _moments(
    samples: NDArray[np.uint16], weights: NDArray[np.int64], owners: NDArray[np.int64]
) -> tuple[Any, Any, Any]:
    groups, count, _ = samples.shape
    counts = np.zeros(COMPONENTS, np.int64)
    sums = np.zeros((groups, COMPONENTS, CHANNELS), np.int64)
    products = np.zeros((groups, COMPONENTS, CHANNELS, CHANNELS), np.int64)
    for s in range(count):
        counts[owners[s]] += weights[s]
        for group in range(groups):
            for i in range(CHANNELS):
                value = weights[s] * samples[group, s, i]
                sums[group, owners[s], i] += value
                for j in range(i + 1):
                    products[group, owners[s], i, j] += value * np.int64(samples[group, s, j])
    return counts, sums, products


@_inlined
def _natural_log(value: float) -> float:
    mantissa, exponent = math.frexp(value)
    z = (mantissa - 1) / (mantissa + 1)
    z2 = z * z
    return exponent * 0.6931471805599453 + 2 * z * (1 + z2 * (1.0 / 3 + z2 * (1.0 / 5 + z2 * (1.0 / 7))))


@_inlined
def _factor(row: int, column: int) -> int:
    return CHANNELS + row * (row + 1) // 2 + column


@_compiled
def _estimate(counts: Any, means: Any, covariances: Any, floors: Any) -> NDArray[np.float32]:
    mixture = np.zeros((len(means), COMPONENTS, GAUSSIAN_FLOATS), np.float32)
    lower = np.zeros((CHANNELS, CHANNELS))
    for group, component in np.ndindex(len(means), COMPONENTS):
        gaussian, volume = mixture[group, component], 1.0
        gaussian[-1] = UNUSED
        if counts[component] == 0:
            continue
        for i in range(CHANNELS):
            gaussian[i] = means[group, component, i]
            for j in range(i + 1):
                rest = covariances[group, component, i, j]
                for k in range(j):
                    rest -= lower[i, k] * lower[j, k]
                lower[i, j] = rest / lower[j, j] if j < i else math.sqrt(rest + floors[group, component, i])
                gaussian[_factor(i, j)] = lower[i, j] if j < i else 1 / lower[i, j]
            volume *= lower[i, i]
        share = counts[component] / counts.sum() if group == 0 else 1.0
        gaussian[-1] = _natural_log(volume / share)
    return mixture


def _sample(members: Array, mean: int) -> Array:
    """About `mean` of the set cells, chosen by a hash of their numbers."""
    cells = np.flatnonzero(members)
    mixed = cells.astype(np.uint32) * _GOLDEN_RATIO
    return cells[(mixed ^ mixed >> 15) * _GOLDEN_RATIO < np.int64((mean << 32) // max(cells.size, 1))]

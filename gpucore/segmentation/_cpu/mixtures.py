"""The twin of fit.cu and mixture.cuh. Floating-point operations keep the kernels' order and precision."""

import math
from typing import Any

import numpy as np
from numba import njit
from numba.extending import register_jitable
from numpy.typing import NDArray

from gpucore.pixels import CHANNELS
from gpucore.segmentation._energy import FEW_SAMPLES
from gpucore.segmentation._features import COMPONENTS
from gpucore.segmentation._model import GAUSSIAN_FLOATS

_STEPS = 7
_UNUSED = np.float32(1e30)
_compiled = njit(cache=True, nogil=True, error_model="numpy")
_inlined = register_jitable(error_model="numpy", forceinline=True)


def fit_mixture(
    samples: NDArray[np.uint16], weights: NDArray[np.int64], variance_floor: float
) -> NDArray[np.float32]:
    """`samples` is (groups, count, CHANNELS). kernels/segmentation/fit.cu describes the steps."""
    count = samples.shape[1]
    owners, components = np.zeros(count, np.int64), 1
    for step in range(_STEPS + 1):
        counts, sums, products = _moments(samples, weights, owners)
        divisors = np.maximum(counts, 1)
        means = sums / divisors[:, None]
        covariances = products / divisors[:, None, None] - means[..., :, None] * means[..., None, :]
        doubts = 1 + FEW_SAMPLES / np.bincount(owners, minlength=COMPONENTS).clip(min=1)
        mixture = _estimate(counts, means, covariances, variance_floor * np.where(sums, doubts[:, None], 1))
        if step % 2 == 0 and components < COMPONENTS:
            variances = np.diagonal(covariances, axis1=2, axis2=3).transpose(1, 0, 2).reshape(COMPONENTS, -1)
            group, channel = np.divmod(variances.argmax(axis=1)[owners], CHANNELS)
            owners += components * (samples[group, np.arange(count), channel] > means[group, owners, channel])
            components *= 2
        elif step < _STEPS:
            owners = least_costs(mixture, samples)[0].astype(np.int64)
    return np.asarray(mixture)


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
        gaussian[-1] = _UNUSED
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


@_compiled
def least_costs(mixture: NDArray[np.float32], pixels: NDArray[np.uint16]) -> tuple[Any, Any]:
    """Each pixel's likeliest component and its cost. The inner loops run over pixels, so they vectorise."""
    groups, count, _ = pixels.shape
    planes = np.empty((groups, CHANNELS, count), np.float32)
    for group, p in np.ndindex(groups, count):
        for i in range(CHANNELS):
            planes[group, i, p] = pixels[group, p, i]
    owners, least = np.zeros(count, np.int32), np.full(count, _UNUSED)
    for component in range(COMPONENTS):
        costs = np.zeros(count, np.float32)
        for group in range(groups):
            m0, m1, m2, m3, f00, f10, f11, f20, f21, f22, f30, f31, f32, f33, constant = mixture[
                group, component
            ]
            for p in range(count):
                w0 = (planes[group, 0, p] - m0) * f00
                w1 = (planes[group, 1, p] - m1 - f10 * w0) * f11
                w2 = (planes[group, 2, p] - m2 - f20 * w0 - f21 * w1) * f22
                w3 = (planes[group, 3, p] - m3 - f30 * w0 - f31 * w1 - f32 * w2) * f33
                costs[p] += constant + np.float32(0.5) * (w0 * w0 + w1 * w1 + w2 * w2 + w3 * w3)
        for p in range(count):
            owners[p] = component if costs[p] < least[p] else owners[p]
            least[p] = min(costs[p], least[p])
    return owners, least

"""The arithmetic of unary.cu and mixture.cuh."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numba import njit
from numpy.typing import NDArray

from gpucore.pixels import CHANNELS, Region
from gpucore.runtime import Array
from gpucore.segmentation.energy._unary import COMPONENTS, LOG_ODDS_UNITS, UnaryTerm

UNUSED = np.float32(1e30)  # the cost of a component with no samples
_BAND_PIXELS = 2**14  # worked on at once, so that they stay in the cache


def bands_of(area: Region) -> Iterator[Region]:
    rows = 1 + _BAND_PIXELS // max(area.shape[2], 1)
    for z in range(area.z0, area.z1) if area.cells else ():
        for y in range(area.y0, area.y1, rows):
            yield area._replace(y0=y, z0=z, y1=min(y + rows, area.y1), z1=z + 1)


def to_log_odds(shares: Array, nats: float) -> Array:
    return (shares * (np.float32(nats) * LOG_ODDS_UNITS)).astype(np.int16)


def unary_of(features: Array, term: UnaryTerm, spatial_prior: Array) -> Array:
    nats = spatial_prior / LOG_ODDS_UNITS
    if data := term.data_term:
        pixels = np.ascontiguousarray(features).reshape(len(features), -1, CHANNELS)
        costs = (likeliest(mixture, pixels)[1] for mixture in data.mixtures)
        background, own = map(np.minimum, costs, data.most_costs)
        log_odds = (background - own).clip(-data.most_log_odds, data.most_log_odds)
        nats += log_odds.reshape(nats.shape) * data.weight
    return (nats * term.units_per_nat).astype(np.int32)


def interpolated(term: UnaryTerm, area: Region) -> Array:
    """The spatial prior of each pixel of `area`, linear between the middles of the cells."""
    values, grid = term.spatial_prior, term.grid
    for axis, (span, factor) in enumerate(zip(area.slices_in(grid.window), grid.factors, strict=True)):
        last = values.shape[axis] - 1
        at = ((np.arange(span.start, span.stop).astype(np.float32) + 0.5) / factor - 0.5).clip(0, last)
        before = at.astype(int)
        first, second = (
            values.take(cells, axis).astype(np.float32, copy=False)
            for cells in (before, np.minimum(before + 1, last))
        )
        values = first + (second - first) * (at - before.astype(np.float32)).reshape(-1, *[1] * (2 - axis))
    return values


@njit(cache=True, nogil=True, error_model="numpy")
def likeliest(mixture: NDArray[np.float32], pixels: NDArray[np.uint16]) -> tuple[Any, Any]:
    """Each pixel's likeliest component and its cost. The inner loops run over pixels, so they vectorise."""
    groups, count, _ = pixels.shape
    planes = np.empty((groups, CHANNELS, count), np.float32)
    for group, p in np.ndindex(groups, count):
        for i in range(CHANNELS):
            planes[group, i, p] = pixels[group, p, i]
    owners, least = np.zeros(count, np.int32), np.full(count, UNUSED)
    for component in range(COMPONENTS):
        costs = np.zeros(count, np.float32)
        for group in range(groups):
            gaussian = mixture[group, component]  # its mean, its Cholesky factor and its constant cost
            m0, m1, m2, m3, f00, f10, f11, f20, f21, f22, f30, f31, f32, f33, constant = gaussian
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

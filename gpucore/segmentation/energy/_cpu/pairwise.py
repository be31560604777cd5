"""The loops of pairwise.cu. A contrast is the squared distance between two colours."""

from typing import Any

import numpy as np
from numba import njit
from numba.extending import register_jitable
from numpy.typing import NDArray

from gpucore.pixels import CHANNELS

CONTRAST_SHIFT = 4  # low bits dropped from each contrast, so that their sum cannot wrap
_compiled = njit(cache=True, nogil=True, error_model="numpy")
_inlined = register_jitable(error_model="numpy", forceinline=True)


@_inlined
def _contrast(pixels: NDArray[np.uint16], first: int, second: int) -> int:
    squares = 0
    for group in range(len(pixels)):
        for i in range(CHANNELS):
            squares += int(np.int64(pixels[group, first, i]) - np.int64(pixels[group, second, i])) ** 2
    return squares


@_inlined
def _decay(exponent: np.float32) -> np.float32:
    """Nearly exp(-exponent), by operations that round alike everywhere."""
    # Below a half the result is lost in `least_share`, and squaring would reach slow subnormal numbers.
    power = max(np.float32(1) - exponent / np.float32(32), np.float32(0.5))
    for _ in range(5):
        power *= power
    return power


@_inlined
def _contains(region: tuple[int, ...], x: int, y: int, z: int) -> bool:
    return region[0] <= x < region[3] and region[1] <= y < region[4] and region[2] <= z < region[5]


@_compiled
def sum_contrast(pixels: NDArray[np.uint16], length: int, stride: int) -> int:
    """Along the axis that has `length` cells, `stride` apart. `pixels` is (groups, cells, CHANNELS)."""
    total = 0
    for start in range(0, pixels.shape[1], length * stride):
        for cell in range(start, start + (length - 1) * stride):
            total += _contrast(pixels, cell, cell + stride) >> CONTRAST_SHIFT
    return total


@_compiled
def write_pairwise(
    pixels: NDArray[np.uint16],
    labels: NDArray[np.int32],
    number: int,
    directions: NDArray[np.int64],
    least_share: np.float32,
    betas: NDArray[np.float32],
    regions: tuple[tuple[int, ...], ...],
    earlier: Any,
    residuals: Any,
    bias: NDArray[np.int32],
) -> None:
    """`regions` are the frame's, then those of `earlier` and `residuals`, which have directions last.

    expansion/_move.py explains a pixel's fallback, and why a capacity is halved where two differ.
    """
    frame, before, window = regions
    for layer, row, column in np.ndindex(bias.shape):
        x, y, z = window[0] + column, window[1] + row, window[2] + layer
        cell = (z * frame[4] + y) * frame[3] + x
        fallback = 0 if labels[cell] == number else labels[cell]
        for k in range(len(directions)):
            dx, dy, dz = directions[k, 0], directions[k, 1], directions[k, 2]
            is_inside = _contains(window, x + dx, y + dy, z + dz)
            # An arc inside the window is written together with its opposite.
            if k % 2 == 1 if is_inside else not _contains(frame, x + dx, y + dy, z + dz):
                continue
            other = cell + (dz * frame[4] + dy) * frame[3] + dx
            share = least_share + _decay(
                np.float32(_contrast(pixels, cell, other)) * betas[layer, row, column]
            )
            half = int(np.float32(directions[k, 3]) * share)
            is_same = fallback == (0 if labels[other] == number else labels[other])
            if not is_inside:
                bias[layer, row, column] -= 2 * half if is_same else 0
                continue
            capacity, saved, flow = 2 * half if is_same else half, 0 if is_same else half, 0
            if _contains(before, x, y, z) and _contains(before, x + dx, y + dy, z + dz):
                u, v, w = x - before[0], y - before[1], z - before[2]
                flow = (earlier[w + dz, v + dy, u + dx, k + 1] - earlier[w, v, u, k]) // 2
                flow = max(-capacity, min(flow, capacity))
            residuals[layer, row, column, k] = capacity - flow
            residuals[layer + dz, row + dy, column + dx, k + 1] = capacity + flow
            bias[layer, row, column] += saved - flow
            bias[layer + dz, row + dy, column + dx] += saved + flow

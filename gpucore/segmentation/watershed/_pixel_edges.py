"""The edges between neighbouring pixels: kernels/forest/pixel_edges.cu, and the same in NumPy."""

import math
from collections.abc import Sequence

import numpy as np

from gpucore.graphs import Edges
from gpucore.pixels import CHANNELS, FULL_SCALE
from gpucore.runtime import Array, Backend, InputError, KernelSource

_SOURCE = KernelSource.at("forest/pixel_edges.cu")
# A step that the first three channels take together is often just shading. Any other counts this much more,
# squared, beyond what the features already give it. Cuts of photographs would otherwise follow shadows.
_COLORS, _HUE_GAIN = 3, 2
_TIE_BITS = 11  # below a weight's step in colour; the kernel says why
_LARGEST_STEP = 2 ** (31 - _TIE_BITS) - 2
_GOLDEN_RATIO = np.uint32(0x9E3779B9)
_MOST_EDGES = 2**31 - 2


def pixel_edges(features: Array, spacing: Sequence[float], backend: Backend) -> Edges:
    """A weight is the step in colour over the step in space, above a few bits for ties.

    `features` is (groups, ..., CHANNELS). `spacing` ends with the same axes, and none of it is below 1.
    """
    xp, groups, shape = backend.xp, len(features), features.shape[1:-1]
    pixels = math.prod(shape)
    counts = [pixels - pixels // length for length in shape]
    if sum(counts) > _MOST_EDGES:
        raise InputError(f"The image has {pixels:,} pixels, too many for a watershed. Crop it, or use a box.")
    backend.require_memory(12 * sum(counts), "The watershed")
    tails, heads, weights = (xp.empty(sum(counts), np.int32) for _ in range(3))
    values = xp.ascontiguousarray(features).reshape(groups, pixels, CHANNELS)
    largest = FULL_SCALE * math.sqrt(_COLORS * _HUE_GAIN * groups * CHANNELS)
    for axis, count in enumerate(counts):
        scale = np.float32(_LARGEST_STEP / largest / spacing[axis - len(shape)])
        first, length, stride = sum(counts[:axis]), shape[axis], math.prod(shape[axis + 1 :])
        if backend.device is not None:
            sizes = map(np.int32, (groups, pixels, length, stride, first, count))
            kernel = backend.device.kernel(_SOURCE, "list_edges")
            kernel.launch_over(count, values, *sizes, scale, tails, heads, weights)
        else:
            span = slice(first, first + count)
            tails[span] = np.arange(pixels, dtype=np.int32).reshape(-1, length, stride)[:, :-1].ravel()
            heads[span] = tails[span] + stride
            steps = _color_steps(values.reshape(groups, -1, length, stride, CHANNELS)) * scale
            weights[span] = steps.astype(np.int32).ravel() << _TIE_BITS | _tie_breakers(span)
    return Edges(tails, heads, weights, pixels)


def _color_steps(values: Array) -> Array:
    """`values` is (groups, before, along, after, CHANNELS)."""
    squares: Array = 0
    brightness: Array = 0
    for index in range(len(values) * CHANNELS):
        plane = values[index // CHANNELS, ..., index % CHANNELS]
        difference = np.subtract(plane[:, 1:], plane[:, :-1], dtype=np.int64)
        squares += difference * difference
        if index < _COLORS:
            brightness += difference
    return np.sqrt((_COLORS * _HUE_GAIN * squares - (_HUE_GAIN - 1) * brightness**2).astype(np.float32))


def _tie_breakers(edges: slice) -> Array:
    mixed = np.arange(edges.start, edges.stop, dtype=np.uint32) * _GOLDEN_RATIO
    return ((mixed ^ mixed >> 15) * _GOLDEN_RATIO >> (32 - _TIE_BITS)).view(np.int32)

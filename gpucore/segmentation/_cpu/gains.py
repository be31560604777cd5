"""The twin of gains.cu."""

from collections.abc import Iterator

import numpy as np

from gpucore.pixels import CHANNELS, Region
from gpucore.runtime import Array
from gpucore.segmentation._cpu.mixtures import least_costs
from gpucore.segmentation._pad import LEANING_UNITS, Evidence

_BAND_PIXELS = 2**14  # worked on at once, so that they stay in the cache


def bands_of(area: Region) -> Iterator[Region]:
    rows = 1 + _BAND_PIXELS // max(area.shape[2], 1)
    for z in range(area.z0, area.z1) if area.cells else ():
        for y in range(area.y0, area.y1, rows):
            yield area._replace(y0=y, z0=z, y1=min(y + rows, area.y1), z1=z + 1)


def gains_of(features: Array, evidence: Evidence, leaning: Array) -> Array:
    pixels = np.ascontiguousarray(features).reshape(len(features), -1, CHANNELS)
    background, own = (
        np.minimum(least_costs(side, pixels)[1], most)
        for side, most in zip(evidence.mixtures, evidence.most_costs, strict=True)
    )
    color = np.clip(background - own, -evidence.most_color, evidence.most_color).reshape(leaning.shape)
    nats = color * evidence.color_weight + leaning / LEANING_UNITS
    return (nats * evidence.units_per_nat).astype(np.int32)


def leaning_over(evidence: Evidence, area: Region) -> Array:
    """Interpolated between the middles of the cells."""
    values, layout = evidence.leaning, evidence.layout
    for axis, (span, factor) in enumerate(zip(area.slices_in(layout.window), layout.factors, strict=True)):
        last = values.shape[axis] - 1
        at = ((np.arange(span.start, span.stop).astype(np.float32) + 0.5) / factor - 0.5).clip(0, last)
        before = at.astype(int)
        first, second = (
            values.take(cells, axis).astype(np.float32, copy=False)
            for cells in (before, np.minimum(before + 1, last))
        )
        values = first + (second - first) * (at - before.astype(np.float32)).reshape(-1, *[1] * (2 - axis))
    return values

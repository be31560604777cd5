"""Drives islands.cu."""

import numpy as np

from gpucore.pixels import Region
from gpucore.runtime import Array, Device, KernelSource
from gpucore.segmentation._cuda.structs import BLOCK, BOUNDS_WORDS, from_bounds, layout_struct
from gpucore.segmentation._pad import Evidence
from gpucore.segmentation._steps import Support

_SOURCE = KernelSource.at("segmentation/islands.cu")


def keep_supported(device: Device, sketch: tuple[object, ...], mask: Array, least_share: float) -> None:
    scratch = device.xp.empty(2 * mask.size, np.int32)
    device.kernel(_SOURCE, "keep_supported").launch(1, BLOCK, sketch, mask, np.float32(least_share), scratch)


def bar_islands(
    device: Device,
    planes: tuple[object, ...],
    number: int,
    evidence: Evidence,
    unpulled: Array,
    support: Support,
) -> Region | None:
    xp, leaning = device.xp, evidence.leaning
    sketch = device.pack(layout_struct(evidence.layout), xp.empty(leaning.size, np.uint8), None)
    mask, bounds = xp.empty(leaning.size, np.bool_), xp.zeros(BOUNDS_WORDS, np.int32)
    device.kernel(_SOURCE, "reduce_object").launch_over(
        mask.size, planes, support.claims, number, sketch, leaning, mask
    )
    keep_supported(device, sketch, mask, support.least_share)
    device.kernel(_SOURCE, "bar_islands").launch_over(
        mask.size, sketch, mask, evidence.barring, leaning, unpulled, bounds
    )
    return from_bounds(bounds.get().tolist())  # The host waits here.

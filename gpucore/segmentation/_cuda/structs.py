"""The structs that several kernels take or fill."""

from functools import lru_cache

import numpy as np

from gpucore.pixels import Region
from gpucore.runtime import Array, Device
from gpucore.segmentation._arcs import Arcs
from gpucore.segmentation._energy import LEAST_BORDER_SHARE
from gpucore.segmentation._layout import Layout
from gpucore.segmentation._pad import Evidence

BOUNDS_WORDS = 6
BLOCK = 512  # the threads of a kernel of one block
_MOST_DIRECTIONS = 26


@lru_cache(maxsize=16)
def arcs_struct(device: Device, arcs: Arcs) -> tuple[object, ...]:
    unused = [(0, 0, 0, 0)] * (_MOST_DIRECTIONS - len(arcs.directions))
    table = (word for direction in (*arcs.directions, *unused) for word in direction)
    return device.pack(*table, len(arcs.directions), np.float32(LEAST_BORDER_SHARE))


def features_struct(features: Array) -> tuple[object, ...]:
    return features, len(features), Region.of_shape(features.shape[1:-1])


def layout_struct(layout: Layout) -> tuple[int, ...]:
    return *layout.window, *layout.factors[::-1], *layout.cells


def evidence_struct(evidence: Evidence) -> tuple[object, ...]:
    weights = (*evidence.most_costs, evidence.most_color, evidence.color_weight, evidence.units_per_nat)
    return evidence.mixtures, evidence.leaning, layout_struct(evidence.layout), *map(np.float32, weights)


def from_bounds(words: list[int]) -> Region | None:
    return Region(~words[0], ~words[1], ~words[2], *words[3:]) if words[0] else None

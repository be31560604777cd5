"""The settings of the merge cost, which kernels/superpixels/merge_cost.cuh and _cpu.py compute:

    cost = (a * b / (a + b))^1.25 * (contrast + floor + outline_weight * outline) * (1 + penalty)

`a` and `b` are the regions' effective sizes, combined as in Ward's method; the power removes specks early.
`contrast` is the distance between their mean colours. `outline` compares the merged region's perimeter with
its size: 1 for a square or a cube, and more for anything long or ragged.

    effective size = size * clip(width / full_width + (contrast / full_contrast)^2, least_share, 1)^8

The mixed pixels of a blurred edge differ from both sides, and so form ribbons. Their effective size is
tiny, so they soon join the nearer side. A thin object differs far more from its surroundings, and keeps
its size.

In a plane, `penalty` rises steeply once a large region grows elongated. In a volume, where regions can
thread past each other, it is the merged surface over the border between the two: low for a broad contact.

The benchmarks in tests/benchmarks/superpixels_quality.py score a change to the constants.
"""

import math
from typing import NamedTuple

import numpy as np

from gpucore.runtime import Array, to_host

_LEVELS = 257  # feature steps in one level of an 8-bit image, the unit of contrast
# How much more a change of hue counts, squared, than a change of brightness, which is often just shading.
_HUE_GAIN = 12
_CONTRAST_FLOOR = 0.5  # levels; in flat colour, size decides
# A width is the side of the square or cube that has as much perimeter for its size: twice a ribbon's
# thickness. A greater full width leaves fewer slivers, and loses more thin objects and boundary recall.
_FULL_WIDTH = 5.5
_FULL_CONTRAST = 400  # levels; lower keeps fainter thin objects, and more of the strongest edges' ribbons
# In a plane the thinnest regions all count alike, so that more merge in a round. Supervoxels would grow flat.
_LEAST_SHARE = 0.6
# Levels of contrast that an outline of 1 costs, at a compactness of 1.
_PLANE_OUTLINE, _VOLUME_OUTLINE = 1.2, 0.5
# An outline of 8 doubles the cost from 800 pixels on. Penalising smaller regions costs boundary recall.
_ELONGATED_OUTLINE, _LARGE_SIZE = 8, 800
_MOST_ELONGATION = 2.3  # times that outline; a clear edge must still be able to outweigh the penalty
# How many times over the outline counts in a plane of one channel, and in one that is all grain. Regions
# that follow noise would grow long and ragged.
_GREY_BOOST, _GRAIN_BOOST = 2, 4
_LARGEST_SIDE = 32  # Borders are summed as integers, in these steps of the largest side of a pixel.

# Grain is measured on a sample of the pixels.
_SAMPLED_ROWS, _SAMPLED_COLUMNS = 32, 128
_FAR = 4  # pixels
_KEPT_SHARE = 0.8  # The largest differences are the image's edges, and are left out.
_DETAIL, _GRAIN = 0.65, 0.9  # Few photographs have a ratio above the first; white noise has a ratio of 1.

# Where fewer than one region in this many finds a partner that chose it too, the next round merges every
# region with its choice. That bounds the rounds on any image, and photographs seldom need it.
STALL = 32


class MergeCost(NamedTuple):
    """The kernels' `MergeCost`, field for field."""

    contrast_weight: np.float32
    brightness_discount: np.float32
    contrast_floor: np.float32
    outline_weight: np.float32
    neck_weight: np.float32  # for volumes
    elongation_weight: np.float32  # for planes
    large_size: np.float32
    most_elongation: np.float32
    width_weight: np.float32  # times size over perimeter, it gives a share of the full width
    full_contrast: np.float32
    least_share: np.float32
    side_areas: tuple[np.uint32, ...]  # across z, y and x; 0 for an axis of one pixel
    is_volume: np.int32


def merge_cost(values: Array, spacing: tuple[float, ...], compactness: float) -> MergeCost:
    """`values` is (depth, height, width, channels), and `spacing` has three numbers."""
    *shape, channels = values.shape
    steps = {axis: spacing[axis] for axis in range(3) if shape[axis] > 1}
    sides = {axis: math.ceil(min(steps.values()) / step * _LARGEST_SIDE) for axis, step in steps.items()}
    is_volume = len(sides) == 3
    if is_volume:
        faces = 6
        outline_unit = math.sqrt(faces**3 * math.prod(sides.values()))
        outline_weight = _VOLUME_OUTLINE
    else:
        faces = 4
        outline_unit = faces**2 * _LARGEST_SIDE * min(sides.values(), default=1)
        outline_weight = _PLANE_OUTLINE * max(
            _GREY_BOOST if channels == 1 else 1, _GRAIN_BOOST * _grain(values)
        )
    return MergeCost(
        contrast_weight=np.float32(_HUE_GAIN / (channels * _LEVELS**2)),
        brightness_discount=np.float32((1 - 1 / _HUE_GAIN) / channels),
        contrast_floor=np.float32(_CONTRAST_FLOOR),
        outline_weight=np.float32(outline_weight * compactness / outline_unit),
        neck_weight=np.float32(compactness),
        elongation_weight=np.float32(1 / (outline_unit * _ELONGATED_OUTLINE * _LARGE_SIZE)),
        large_size=np.float32(_LARGE_SIZE),
        most_elongation=np.float32(_MOST_ELONGATION),
        width_weight=np.float32(faces * _LARGEST_SIDE / _FULL_WIDTH),
        full_contrast=np.float32(_FULL_CONTRAST),
        least_share=np.float32(0 if is_volume else _LEAST_SHARE),
        side_areas=tuple(np.uint32(sides.get(axis, 0)) for axis in range(3)),
        is_volume=np.int32(is_volume),
    )


def _grain(values: Array) -> float:
    """From 0 to 1: whether adjacent pixels differ as much as those further apart, as in noise."""
    rows = values.reshape(-1, *values.shape[2:])
    width = rows.shape[1] - _FAR
    if width < _FAR:
        return 0.0
    rows = to_host(rows[:: -(-len(rows) // _SAMPLED_ROWS)])
    step = -(-width // _SAMPLED_COLUMNS)
    here, beside, far = (rows[:, start : start + width : step].astype(np.int64) for start in (0, 1, _FAR))
    near_change, far_change = _usual_change(here, beside), _usual_change(here, far)
    ratio = near_change / far_change if far_change else 0.0
    return min(max((ratio - _DETAIL) / (_GRAIN - _DETAIL), 0.0), 1.0)


def _usual_change(first: Array, second: Array) -> int:
    changes = np.sort(np.abs(first - second).sum(axis=-1), axis=None)
    return int(changes[: int(_KEPT_SHARE * len(changes))].sum())

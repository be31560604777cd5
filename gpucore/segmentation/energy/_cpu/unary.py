"""The loops of unary.cu and mixture.cuh. `UnaryTerms` come as an array for each field."""

from typing import Any

import numpy as np

from gpucore.pixels import CHANNELS
from gpucore.runtime import Array
from gpucore.segmentation.energy._unary import COMPONENTS, GAUSSIAN_FLOATS, HARD, LOG_ODDS_UNITS
from gpucore.segmentation.features._cpu.rows import (
    compiled,
    kernel,
    piece_at,
    pointer,
    pointer_to,
    shared,
    wide,
)

UNUSED = np.float32(1e30)  # the cost of a component with no samples
PIXELS_AT_ONCE = 2**10  # so that they stay in the cache
_HALF = np.float32(0.5)


@shared
def likeliest(
    mixture: int,
    planes: Any,
    first: int,
    stride: int,
    count: int,
    channels: int,
    costs: Any,
    least: Any,
    owners: Any,
) -> None:
    """Each pixel's likeliest component and its cost. The inner loops run over pixels, so they vectorise.

    `mixture` is an address. `planes` has a plane for each channel, and those past `channels` are zeros.
    """
    g = pointer_to(mixture, np.float32)
    for p in range(count):
        least[p], owners[p] = UNUSED, 0
    for component in range(COMPONENTS):
        if g[(component + 1) * GAUSSIAN_FLOATS - 1] == UNUSED:
            continue
        for group in range((channels + CHANNELS - 1) // CHANNELS):
            # A Gaussian is its mean, its Cholesky factor and its constant cost.
            k, at = (group * COMPONENTS + component) * GAUSSIAN_FLOATS, first + group * CHANNELS * stride
            m0, m1, m2, m3, constant = g[k], g[k + 1], g[k + 2], g[k + 3], g[k + 14]
            f00, f10, f11, f20, f21 = g[k + 4], g[k + 5], g[k + 6], g[k + 7], g[k + 8]
            f22, f30, f31, f32, f33 = g[k + 9], g[k + 10], g[k + 11], g[k + 12], g[k + 13]
            for p in range(count if channels == 1 else 0):
                w0 = (np.float32(planes[at + p]) - m0) * f00
                costs[p] = constant + _HALF * (w0 * w0)
            for p in range(0 if channels == 1 else count):
                w0 = (np.float32(planes[at + p]) - m0) * f00
                w1 = (np.float32(planes[at + stride + p]) - m1 - f10 * w0) * f11
                w2 = (np.float32(planes[at + 2 * stride + p]) - m2 - f20 * w0 - f21 * w1) * f22
                w3 = (np.float32(planes[at + 3 * stride + p]) - m3 - f30 * w0 - f31 * w1 - f32 * w2) * f33
                cost = constant + _HALF * (w0 * w0 + w1 * w1 + w2 * w2 + w3 * w3)
                costs[p] = costs[p] + cost if group else cost
        for p in range(count):
            cost, best, owner = costs[p], least[p], owners[p]
            least[p], owners[p] = cost if cost < best else best, np.int32(component) if cost < best else owner


@kernel
def judge_colors(
    mixtures: Array,
    most_costs: Array,
    most_log_odds: Array,
    weights: Array,
    pieces: Array,
    atlas: tuple[int, ...],
    area: tuple[int, ...],
    features: Array,
    gathered: Array,
    scratch: Array,
    background: Array,
    own: Array,
    owners: Array,
    out: Array,
) -> None:
    """Some lines of a window at a time are gathered into planes."""
    (groups, depth, height, width, _), stride = features.shape, len(scratch)
    pixels, planes = pointer(features), pointer(gathered)
    for row in range(len(pieces)):
        p = piece_at(pointer(pieces), row, atlas, area)
        columns, rows = p.x1 - p.x0, p.y1 - p.y0
        lines = rows * (p.z1 - p.z0) if columns > 0 and rows > 0 and mixtures[row] else 0
        at_once, most, weight = stride // max(columns, 1), most_log_odds[row], weights[row]
        most_background, most_own = most_costs[row, 0], most_costs[row, 1]
        for start in range(0, lines, max(at_once, 1)):
            end, colored = min(start + at_once, lines), groups - 1
            for group in range(groups):
                for line in range(start, end):
                    first = (
                        (group * depth + p.z0 + line // rows) * height + p.y0 + line % rows
                    ) * width + p.x0
                    at = group * CHANNELS * stride + (line - start) * columns
                    for x in range(columns):
                        for i in range(CHANNELS):
                            planes[at + i * stride + x] = value = pixels[(first + x) * CHANNELS + i]
                            colored |= wide(value) if i else 0
            size = groups * COMPONENTS * GAUSSIAN_FLOATS * 4
            for side in range(2):
                # A mixture of grey samples costs a grey pixel nothing in the other channels.
                mixture = mixtures[row] + side * size
                channels = groups * CHANNELS if colored or not _is_grey(mixture) else 1
                least = pointer(own if side else background)
                count = (end - start) * columns
                likeliest(
                    mixture,
                    planes,
                    wide(0),
                    stride,
                    count,
                    channels,
                    pointer(scratch),
                    least,
                    pointer(owners),
                )
            for line in range(start, end):
                first = p.origin + ((p.z0 + line // rows) * p.rows + p.y0 + line % rows) * p.columns + p.x0
                for x in range(columns):
                    at = (line - start) * columns + x
                    log_odds = min(pointer(background)[at], most_background) - min(pointer(own)[at], most_own)
                    pointer(out)[first + x] = max(-most, min(log_odds, most)) * weight


@compiled
def _is_grey(mixture: int) -> bool:
    gaussians, total = pointer_to(mixture, np.float32), np.float32(0)
    for k in range(0, COMPONENTS * GAUSSIAN_FLOATS, GAUSSIAN_FLOATS):
        total += gaussians[k + 1] + gaussians[k + 2] + gaussians[k + 3]
    return bool(total == 0)


@compiled
def _between(pixel: int, factor: int, cells: int) -> tuple[int, int, np.float32]:
    """The two cells whose middles are on either side of a pixel, and the share of the second."""
    at = max(
        np.float32(0), min((np.float32(pixel) + _HALF) / np.float32(factor) - _HALF, np.float32(cells - 1))
    )
    before = wide(at)
    return before, min(before + 1, cells - 1), at - np.float32(before)


@compiled
def _blend(first: Any, second: Any, share: np.float32) -> np.float32:
    return np.float32(first) + (np.float32(second) - np.float32(first)) * share


@kernel
def write_unary(
    regions: Array,
    grids: Array,
    spatial_priors: Array,
    mixtures: Array,
    units_per_nat: Array,
    pieces: Array,
    atlas: tuple[int, ...],
    area: tuple[int, ...],
    strokes: Array,
    labels: Array,
    held: Array,
    scratch: Array,
    nats: Array,
    out: Array,
) -> None:
    """`nats` has the data terms, and may be the memory of `out`. `held` may be empty."""
    (_, height, width), blended, is_held = labels.shape, pointer(scratch), len(held) > 0
    for row in range(len(pieces)):
        p = piece_at(pointer(pieces), row, atlas, area)
        region, grid, prior = regions[row], grids[row], pointer_to(spatial_priors[row], np.int16)
        left, right, origin, factor, columns = (
            region[0],
            region[3],
            wide(grid[0]),
            wide(grid[6]),
            wide(grid[12]),
        )
        units, has_data = units_per_nat[row], mixtures[row] != 0
        for z in range(p.z0, p.z1):
            front, back, z_share = _between(z - grid[2], wide(grid[8]), wide(grid[14]))
            front, back = front * grid[13] * columns, back * grid[13] * columns
            for y in range(p.y0, p.y1):
                above, below, y_share = _between(y - grid[1], wide(grid[7]), wide(grid[13]))
                above, below = above * columns, below * columns
                for x in range(columns):
                    upper = _blend(prior[front + above + x], prior[back + above + x], z_share)
                    blended[x] = _blend(
                        upper, _blend(prior[front + below + x], prior[back + below + x], z_share), y_share
                    )
                is_inside = region[1] <= y < region[4] and region[2] <= z < region[5]
                cells, here = (z * height + y) * width, p.origin + (z * p.rows + y) * p.columns
                for x in range(p.x0, p.x1):
                    stroke = pointer(strokes)[cells + x]
                    value = HARD if stroke == p.number else -HARD
                    if stroke == 0 and is_inside and left <= x < right:
                        if factor == 1:
                            log_odds = blended[max(0, min(x - origin, columns - 1))]
                        else:
                            before, after, share = _between(x - origin, factor, columns)
                            log_odds = _blend(blended[before], blended[after], share)
                        data = pointer(nats)[here + x] if has_data else np.float32(0)
                        value = wide((data + log_odds / np.float32(LOG_ODDS_UNITS)) * units)
                    pointer(out)[here + x] = value
                    if is_held and pointer(labels)[cells + x] == p.number:
                        pointer(held)[cells + x] = value

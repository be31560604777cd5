"""How wide the soft edge is at each place along the cut.

By its colour alone, shading near the rim of a solid object looks like transparency. So the band keeps its
full width only where the colours across the cut run as they do across a soft edge.
"""

import math

import numpy as np
from scipy import ndimage

from gpucore.matting._band import LENS_BLUR, Band
from gpucore.matting._planes import Planes, enlarge
from gpucore.matting._sides import SideModel, position_of

_NEAR, _FAR = (0, 0.3), (0.5, 0.8)  # the depths of two strips on each side of the cut
_SMOOTHING = 0.6  # of the band's width: the standard deviation of the strips' averages along the cut
# Of the band's width, outwards and inwards. A cut shaves off stray hairs, so there is more to find outside.
_LEAST_SHARES = 0.3, 0.1
# Each pair is where a test starts to pass and where it passes fully, in positions from background to object.
_DISTINCT = 0.4, 0.28  # the standard deviation of either side's own colours
# The far strip outside, less its standard deviation. Background shows between hairs, but not in a gradient.
_ENDED = 0.07, 0.02
_SOFT_OUTSIDE = 0.12, 0.22  # the near strip outside: beside a solid object it is pure background
_RISING = 0.05, 0.2  # the near strip inside, above that outside


def edge_widths(samples: Planes, is_usable: Planes, band: Band, model: SideModel) -> Planes:
    """New `widths` for the band. `samples` is (C, h, w): a colour for each of its blocks."""
    rows, columns = np.nonzero((band.depths < 1) & is_usable)
    blocks, grid = model.cell // band.step, model.sides.variances.shape[1:]
    cells = rows // blocks, columns // blocks
    positions, _ = position_of(samples[:, None, rows, columns], model.sides_of(cells))
    owners = np.ravel_multi_index(cells, grid)
    depths, inside = band.depths[rows, columns], band.inside[rows, columns]
    weights = smoothing_weights(band.width, model.cell)

    def mean(side: Planes, strip: tuple[float, float], power: int = 1) -> Planes:
        chosen = side & (strip[0] <= depths) & (depths < strip[1])
        values = positions[0, chosen].clip(-1, 2) ** power, None
        sums = np.reshape([np.bincount(owners[chosen], one, math.prod(grid)) for one in values], (2, *grid))
        total, count = ndimage.correlate1d(ndimage.correlate1d(sums, weights, 1, float), weights, 2)
        return np.asarray(total / np.maximum(count, 1e-9))

    near_outside = mean(~inside, _NEAR)
    spread = np.sqrt(model.sides.variances.max(axis=0))
    far_outside = mean(~inside, _FAR)
    haze = far_outside - np.sqrt(np.maximum(mean(~inside, _FAR, 2) - far_outside**2, 0))
    outwards = _passes(spread, _DISTINCT) * _passes(haze, _ENDED)
    # A hole in the object is worse than a halo round it, so a doubtful edge counts for less inwards.
    inwards = outwards**2 * outwards * _passes(near_outside, _SOFT_OUTSIDE)
    inwards *= _passes(mean(inside, _NEAR) - near_outside, _RISING)
    least = np.maximum(np.multiply(_LEAST_SHARES, band.width), LENS_BLUR)[:, None, None]
    widths = (least + (band.width - least) * np.stack([outwards, inwards])).astype(np.float32)
    return enlarge(widths, blocks, (slice(0, len(band.depths)), slice(0, len(band.depths.T))))


def smoothing_weights(width: int, cell: int) -> Planes:
    """The Gaussian that averages the strips over cells of `cell` pixels."""
    deviation = _SMOOTHING * width / cell
    radius = round(4 * deviation)
    weights = np.exp(-0.5 * (np.arange(-radius, radius + 1) / deviation) ** 2)
    return np.asarray(weights / weights.sum())


def _passes(values: Planes, limits: tuple[float, float]) -> Planes:
    return np.clip((values - limits[0]) / (limits[1] - limits[0]), 0, 1)

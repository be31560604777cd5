"""The colours of the object and of its background: a Gaussian for each, which varies along the cut."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from gpucore.matting._band import Band
from gpucore.matting._planes import Area, Planes, dot, enlarge, inverse, outer, reduce_blocks, window_sums

_CELLS_PER_WIDTH = 3  # How finely the colours may vary along the cut.
_NOISE = 0.008**2  # the least variance of a colour, where the range is 1
_FAR_WEIGHT = 0.15  # of samples twice as far away; they fill the band, where there are none
_LEAST_CONTRAST = 1e-6  # keeps sides of one colour from dividing by zero


class Sides(NamedTuple):
    """A pixel's position is 0 at the background's mean colour and 1 at the object's."""

    background: Planes  # (C, H, W)
    foreground: Planes
    precision: Planes  # (C, C, H, W): the inverse of the mean of their covariances
    variances: Planes  # (2, H, W): of the position of a pixel of pure background, and of pure object


@dataclass(frozen=True)
class SideModel:
    """`Sides` on cells of `cell` pixels."""

    cell: int
    sides: Sides

    @classmethod
    def fit(cls, samples: Planes, is_usable: Planes, band: Band) -> "SideModel":
        """`samples` is (C, h, w): a colour for each of the band's blocks."""
        blocks = blocks_per_cell(band.width, band.step)
        purity = band.purity * is_usable
        gaussians = (_local_gaussian(samples, purity * side, blocks) for side in (~band.inside, band.inside))
        means, covariances = zip(*gaussians, strict=True)
        precision = inverse((covariances[0] + covariances[1]) / 2, _NOISE)
        direction, contrast = _discriminant(precision, means[1] - means[0])
        variances = [
            dot(dot(covariance, direction) + _NOISE * direction, direction) + _LEAST_CONTRAST / contrast**2
            for covariance in covariances
        ]
        fields = (*means, precision, np.stack(variances))
        return cls(blocks * band.step, Sides(*(field.astype(np.float32) for field in fields)))

    def sides_in(self, area: Area) -> Sides:
        return Sides(*(enlarge(field, self.cell, area) for field in self.sides))

    def sides_of(self, cells: tuple[Planes, Planes]) -> Sides:
        """Those of the cells in these rows and columns, as one row of pixels."""
        return Sides(*(field[..., None, *cells] for field in self.sides))


def blocks_per_cell(width: int, step: int) -> int:
    return max(width // (step * _CELLS_PER_WIDTH), 1)


def position_of(colors: Planes, sides: Sides) -> tuple[Planes, Planes]:
    """Each colour's position, and its squared Mahalanobis distance from the line through the two means."""
    difference, offset = sides.foreground - sides.background, colors - sides.background
    position = dot(_discriminant(sides.precision, difference)[0], offset)
    misfit = offset - position * difference
    return position, np.abs(dot(dot(sides.precision, misfit), misfit))


def _discriminant(precision: Planes, difference: Planes) -> tuple[Planes, Planes]:
    """Fisher's direction, scaled so that the means lie 1 apart; and their squared Mahalanobis distance."""
    direction = dot(precision, difference)
    contrast = np.maximum(dot(direction, difference), _LEAST_CONTRAST)
    return direction / contrast, contrast


def _local_gaussian(samples: Planes, weights: Planes, blocks: int) -> tuple[Planes, Planes]:
    """For each cell, the mean and covariance of the nearest samples that have weight."""
    channels, colors = len(samples), samples * weights
    products = (outer(samples) * weights).reshape(-1, *weights.shape)
    moments = _spread(reduce_blocks(np.concatenate([weights[None], colors, products]), blocks))
    moments = moments[1:] / np.maximum(moments[0], np.finfo(np.float32).tiny)
    mean = moments[:channels]
    return mean, moments[channels:].reshape(channels, *mean.shape) - outer(mean)


def _spread(sums: Planes) -> Planes:
    """A blur with long tails, from a pyramid: each cell gets something, and mostly from what is nearest."""
    rows, columns = sums.shape[1:]
    if rows == columns == 1:
        return sums
    far = enlarge(_spread(reduce_blocks(sums, 2)), 2, (slice(0, rows), slice(0, columns)))
    spread: Planes = window_sums(sums) / 9 + far * (_FAR_WEIGHT / 4)
    return spread

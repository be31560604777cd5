"""The unary term: what a pixel saves by being an object and not background."""

import math
from collections.abc import Callable
from typing import NamedTuple

from gpucore.pixels import Region
from gpucore.runtime import Array
from gpucore.segmentation.energy import _weights as weights
from gpucore.segmentation.features._coarse_grid import CoarseGrid
from gpucore.segmentation.features._coarse_image import STEP_UNITS
from gpucore.segmentation.features._image import FeatureScale

UNITS_PER_NAT = 1024  # of a network's capacities
LOG_ODDS_UNITS = 256  # in a nat, of the int16 log-odds on a coarse grid
HARD = 2**28  # more than a pixel's pairwise terms together at any smoothness, so a stroke is never cut
RANGE = round(weights.INFLUENCE_RANGE * STEP_UNITS)  # of a stroke's influence, in units of distance
COMPONENTS = 8  # of a mixture
GAUSSIAN_FLOATS = 15  # the fields of `Gaussian` in kernels/segmentation/energy/mixture.cuh
_MOST_VETO = 2**14  # leaves room for the strokes' influence in an int16

ReadBounds = Callable[[], list[Region | None]]
"""Bounds the cells whose spatial prior has just changed, and those where it favours the object."""


class DataTerm(NamedTuple):
    """A colour's negative log-likelihood under the background's mixture, less that under the object's."""

    mixtures: Array  # float32: (background and object, channel group, COMPONENTS, GAUSSIAN_FLOATS)
    most_costs: tuple[float, float]  # cap the two negative log-likelihoods
    most_log_odds: float  # caps their difference, either way
    weight: float


class UnaryTerm(NamedTuple):
    """One object's term. It is HARD under its own strokes, and -HARD under others and outside `region`."""

    region: Region
    grid: CoarseGrid
    spatial_prior: Array  # int16 log-odds of the grid's cells, which are interpolated for pixels
    data_term: DataTerm | None
    units_per_nat: float

    @property
    def veto(self) -> int:
        """The spatial prior that no colour can outweigh."""
        most = self.data_term.most_log_odds * self.data_term.weight if self.data_term else 0
        return -min(math.ceil(most * LOG_ODDS_UNITS), _MOST_VETO)


def most_cost(scale: FeatureScale) -> float:
    """MOST_CHANNEL_COST for all channels, plus the constant part of a mixture's cost at this scale."""
    constant = math.log(COMPONENTS) + (scale.slots - scale.varying) * math.log(weights.NOISE_LEVELS)
    cost = weights.MOST_CHANNEL_COST * scale.varying + constant + scale.slots * math.log(scale.level)
    return round(cost, 2)  # Machines differ in the last bit of a logarithm.

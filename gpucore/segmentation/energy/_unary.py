"""The unary term: what a pixel saves by being an object and not background."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from gpucore.pixels.regions import Regions
from gpucore.runtime import Array, Backend
from gpucore.segmentation.energy import _weights as weights
from gpucore.segmentation.features._coarse_grid import CoarseGrids
from gpucore.segmentation.features._coarse_image import STEP_UNITS
from gpucore.segmentation.features._image import FeatureScale
from gpucore.segmentation.features._tables import address

UNITS_PER_NAT = 1024  # of a network's capacities
LOG_ODDS_UNITS = 256  # in a nat, of the int16 log-odds on a coarse grid
HARD = 2**28  # more than a pixel's pairwise terms together at any smoothness, so a stroke is never cut
RANGE = round(weights.INFLUENCE_RANGE * STEP_UNITS)  # of a stroke's influence, in units of distance
COMPONENTS = 8  # of a mixture
GAUSSIAN_FLOATS = 15  # the fields of `Gaussian` in kernels/segmentation/energy/mixture.cuh
_MOST_VETO = 2**14  # leaves room for the strokes' influence in an int16

# `UnaryTerm` of kernels/segmentation/energy/unary.cu. The two arrays are given by their addresses.
_TERM = np.dtype([
    ("region", "i4", 6), ("grid", "i4", 15), ("units_per_nat", "f4"), ("spatial_prior", "i8"),
    ("mixtures", "i8"), ("most_costs", "f4", 2), ("most_log_odds", "f4"), ("weight", "f4"),
])  # fmt: skip

ReadBounds = Callable[[], tuple[Regions, Regions]]
"""Bounds each object's cells whose spatial prior has just changed, and those where it favours the object."""


class DataTerm(NamedTuple):
    """A colour's negative log-likelihood under the background's mixture, less that under the object's."""

    mixtures: Array  # float32: (object, background and own, channel group, COMPONENTS, GAUSSIAN_FLOATS)
    most_costs: tuple[
        ArrayLike, ArrayLike
    ]  # cap the two negative log-likelihoods, for each object or for all
    most_log_odds: float  # caps their difference, either way
    weight: float

    @property
    def veto(self) -> int:
        """The spatial prior that no colour can outweigh."""
        return -min(math.ceil(self.most_log_odds * self.weight * LOG_ODDS_UNITS), _MOST_VETO)


class UnaryTerms(NamedTuple):
    """A row for each object: HARD under its own strokes, and -HARD under others and outside its region."""

    rows: NDArray[Any]
    arrays: Any  # held so that what the rows point to is not freed: for one batch, its spatial prior first

    @classmethod
    def of(
        cls,
        backend: Backend,
        regions: ArrayLike,
        grids: CoarseGrids,
        spatial_prior: Array,
        data_term: DataTerm | None,
        units_per_nat: ArrayLike,
    ) -> "UnaryTerms":
        """`spatial_prior` has the int16 log-odds of the grids' cells, which are interpolated for pixels."""
        rows = np.zeros(len(grids), _TERM)
        rows["region"], rows["grid"], rows["units_per_nat"] = regions, grids.rows[:, :15], units_per_nat
        rows["spatial_prior"] = address(backend, spatial_prior) + spatial_prior.itemsize * grids.starts
        if data_term:
            mixtures, (background, own), rows["most_log_odds"], rows["weight"] = data_term
            rows["mixtures"] = address(backend, mixtures) + np.arange(
                0, mixtures.nbytes, mixtures.nbytes // len(rows)
            )
            rows["most_costs"][:, 0], rows["most_costs"][:, 1] = background, own
        return cls(rows, (spatial_prior, data_term))

    @classmethod
    def joined(cls, parts: list["UnaryTerms"]) -> "UnaryTerms":
        if len(parts) == 1:
            return parts[0]
        return cls(np.frombuffer(b"".join(part.rows.tobytes() for part in parts), _TERM), parts)

    def only(self, rows: NDArray[np.intp]) -> "UnaryTerms":
        return self._replace(rows=self.rows.take(rows))

    def scaled(self, gains: ArrayLike) -> "UnaryTerms":
        """By gains that stop short of making any term HARD."""
        rows = self.rows.copy()
        most = (HARD - 1) / (
            2**15 / LOG_ODDS_UNITS + rows["most_log_odds"].astype(np.float64) * rows["weight"]
        )
        rows["units_per_nat"] = np.minimum(rows["units_per_nat"] * np.asarray(gains, np.float64), most)
        return self._replace(rows=rows)


def most_cost(scale: FeatureScale) -> float:
    """MOST_CHANNEL_COST for all channels, plus the constant part of a mixture's cost at this scale."""
    constant = math.log(COMPONENTS) + (scale.slots - scale.varying) * math.log(weights.NOISE_LEVELS)
    cost = weights.MOST_CHANNEL_COST * scale.varying + constant + scale.slots * math.log(scale.level)
    return round(cost, 2)  # Machines differ in the last bit of a logarithm.

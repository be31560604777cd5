"""Distances as the solver sees them: whole numbers, so that every bound is exact."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpucore.runtime import InputError, to_host

_LONGEST_TOUR = 1 << 56  # leaves room for penalties in 64 bits
_FINEST_STEP = 1 << 20  # parts of a whole distance, for penalties
_RELATIVE_TOLERANCE = 1e-9  # where distances are not whole
_LONGEST_USUAL_LEG = 1000  # in distances to a nearest city. A longer leg does not widen the tolerance.


@dataclass(frozen=True)
class Costs:
    """A closed tour's arcs. An open path becomes a tour through a city 0 that is at no distance from any.

    A distance is `shortest + cost / scale`, but one of infinity costs `forbidden`, more than any other tour.
    Where `is_whole`, all costs are multiples of `step`.
    """

    matrix: NDArray[np.int64]
    symmetric: bool
    shortest: int | float
    scale: int | float
    is_whole: bool
    step: int
    forbidden: int
    usual_leg: float  # the median cost from a city to its nearest, with the offset added back

    def __len__(self) -> int:
        return len(self.matrix)

    def of(self, tour: NDArray[Any]) -> int:
        return int(self.matrix[tour, np.roll(tour, -1)].sum())

    def least_gain(self, cost: int) -> int:
        """How much cheaper than `cost` a tour must be to count as shorter."""
        if self.is_whole:
            return self.step
        most = _RELATIVE_TOLERANCE * _LONGEST_USUAL_LEG * len(self) * self.usual_leg or math.inf
        return max(len(self), int(min(self._tolerance(cost), most)))

    def is_too_coarse_for(self, cost: int) -> bool:
        """Whether rounding matters in a tour this cheap, as when a huge number stands for "no way"."""
        return not self.is_whole and self._tolerance(cost) < len(self)

    def as_length(self, bound: int, arcs: int) -> int | float:
        """A lower bound on the cost, as one on the length of `arcs` real arcs."""
        if self.is_whole:
            return arcs * self.shortest + -(-bound // self.step) * self.step // int(self.scale)
        return arcs * self.shortest + max(bound - len(self), 0) / self.scale

    def _tolerance(self, cost: int) -> int:
        magnitude = cost % self.forbidden + (len(self) - 1) * abs(self.shortest) * self.scale
        return int(min(_RELATIVE_TOLERANCE * magnitude, self.forbidden // 2))


def checked_distances(distances: object) -> NDArray[Any]:
    if hasattr(distances, "tocoo"):
        raise InputError("distances is a sparse matrix. Give a dense one, with inf where there is no way.")
    try:
        matrix = to_host(distances)
    except (TypeError, ValueError) as error:
        raise InputError(f"distances must be a square matrix of numbers: {error}") from error
    if matrix.ndim != 2 or matrix.shape[0] != matrix.shape[1]:
        raise InputError(
            f"distances has shape {matrix.shape}; it must be square, with a row and a column for each city. "
            "scipy.spatial.distance.cdist(points, points) makes one from points."
        )
    if matrix.dtype.kind not in "biuf":
        raise InputError(f"distances has dtype {matrix.dtype}; it must hold integers or real numbers.")
    invalid = ~(matrix > -np.inf)
    np.fill_diagonal(invalid, False)
    if invalid.any():
        row, column = np.argwhere(invalid)[0]
        raise InputError(
            f"distances[{row}, {column}] is {matrix[row, column]}. Use inf where there is no way."
        )
    return matrix


def as_costs(distances: NDArray[Any], closed: bool) -> Costs:
    """For two cities or more."""
    usable = np.isfinite(distances)
    np.fill_diagonal(usable, False)
    values = distances[usable]
    has_forbidden = len(values) < len(distances) * (len(distances) - 1)
    cities = len(distances) + (not closed)
    room = _LONGEST_TOUR // (cities * (cities + 1 if has_forbidden else 1))
    values, shortest, scale, is_whole = _scaled(values if len(values) else np.zeros(1), room)
    step = int(np.gcd.reduce(values)) if is_whole else 1
    step = step or int(scale)
    forbidden = cities * int(values.max()) + step

    matrix = np.zeros((cities, cities), np.int64)
    real = matrix if closed else matrix[1:, 1:]
    real[...] = forbidden
    real[usable] = values
    usual = float(np.median(real.min(axis=1))) + abs(shortest) * scale
    np.fill_diagonal(matrix, 0)
    return Costs(matrix, np.array_equal(matrix, matrix.T), shortest, scale, is_whole, step, forbidden, usual)


def _scaled(values: NDArray[Any], room: int) -> tuple[NDArray[np.int64], int | float, int | float, bool]:
    """`values` from 0 to at most `room`; then the offset, the scale, and whether nothing was rounded."""
    values = values.astype(np.float64 if values.dtype.kind in "bf" else np.dtype(f"{values.dtype.kind}8"))
    shortest, longest = values.min().item(), values.max().item()
    if longest - shortest <= room and (values.dtype.kind != "f" or np.array_equal(values, np.rint(values))):
        parts = min(_FINEST_STEP, room // max(int(longest - shortest), 1))
        return (values - shortest).astype(np.int64) * parts, int(shortest), parts, True
    scale = room / (longest - shortest) if longest > shortest else 1.0
    if not 0 < scale < math.inf:
        raise InputError(
            f"The distances, from {shortest} to {longest}, are too large or small. Rescale them."
        )
    return np.rint((values.astype(np.float64) - shortest) * scale).astype(np.int64), shortest, scale, False

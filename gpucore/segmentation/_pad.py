"""The planes of one sketch, and the steps that touch every cell. Both backends compute the same bits."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import NamedTuple

from gpucore.pixels import Region
from gpucore.runtime import Array
from gpucore.segmentation import _energy as energy
from gpucore.segmentation._arcs import Arcs
from gpucore.segmentation._layout import Layout
from gpucore.segmentation._prior import Prior

# The marks of a cell, as bits.
OWN, OTHER = 1, 2  # it holds a stroke of the object; any other stroke
OUTSIDE, RIM = 4, 8  # it lies outside the box; at a side of the sketch, which is not its first or last slice
CLAIMED, UNCLAIMED = 16, 32  # it holds a pixel that the prior gives to the object; one that it does not
LIKELY, UNLIKELY = 64, 128  # the object's model learns from it; the background's does

TO_OWN, TO_OTHER, TO_BACKGROUND, TO_CLAIMED = FIELDS = range(4)  # the planes of distances
FAR = 2**28
STEP_UNITS, LEANING_UNITS = 64, 256  # in a mean step of colour, and in a nat
_MOST_BARRING = 2**14  # which leaves room for the pull in an int16
SWEEPS = 3  # along each axis; a path may turn about twice as often
REACH = round(energy.REACH * STEP_UNITS)
TEXTURE_RADIUS = 3  # in cells: an edge is judged against the steps this near, and against the whole sketch's


class Route(NamedTuple):
    """How one plane of distances is measured."""

    seeds: int  # the marks where it is 0
    lengths: tuple[int, ...]  # of a step along x, y and z, besides its colour
    rim_start: int = FAR
    sees_color: bool = True
    least_step: int = 0


class Side(NamedTuple):
    """The cells that a mixture learns from, by their marks."""

    wanted: int
    banned: int = 0
    extra: int = 0  # these weigh a quarter as much in all


class Evidence(NamedTuple):
    """What an object's gains are made of."""

    mixtures: Array  # of its background, then of itself
    leaning: Array  # int16, over the layout's cells
    layout: Layout
    most_costs: tuple[float, float]  # in the same order
    most_color: float
    color_weight: float
    units_per_nat: float

    @property
    def barring(self) -> int:
        """The leaning that no colour outweighs."""
        return -min(math.ceil(self.most_color * self.color_weight * LEANING_UNITS), _MOST_BARRING)


class Pad(ABC):
    means: Array  # the features of the cells; a spare last slot holds the spread of their pixels
    middles: Array  # the features of their middle pixels
    marks: Array
    pulled: Array  # the leaning, with the pull of the strokes

    @abstractmethod
    def mark_strokes(self, strokes: Array, number: int, cells: Region) -> None: ...

    @abstractmethod
    def measure(self, routes: Sequence[Route], most_step: float) -> None:
        """The first planes of distances. Each line is swept there and back, so paths have few turns.

        A step of colour counts against the mean step, or against `most_step` if that is less.
        """

    @abstractmethod
    def write_arcs(self, arcs: Arcs, most_step: float, residuals: Array) -> None:
        """Between the cells. Amid texture it takes a stronger edge to make a border cheap."""

    @abstractmethod
    def fit(self, sides: Sequence[Side], variance_floor: float, *, to_pixels: bool = False) -> Array:
        """A mixture for each side: of its cells' means, or of their middle pixels."""

    @abstractmethod
    def start_from_strokes(self, growth: float) -> Array:
        """The leaning. Each start also marks the cells that are LIKELY and UNLIKELY."""

    @abstractmethod
    def start_from_box(self, ellipse: Sequence[float], outside: int, filling: float) -> Array:
        """`ellipse` is the box's centre and inverse radii in cells. The marks `outside` are background."""

    @abstractmethod
    def narrow_sides(self, gains: Array, sure_gain: int) -> None:
        """LIKELY cells stay so a mean deviation above their mean gain, and turn UNLIKELY as far below.

        Those above `sure_gain` stay in any case.
        """

    @abstractmethod
    def mark_prior(self, prior: Prior, number: int) -> Array:
        """Returns its certainty, from 0 to 255."""

    @abstractmethod
    def start_from_prior(self, certainty: Array, band: int) -> Array:
        """Afterwards CLAIMED and UNCLAIMED mark the strokes that lie well on the wrong side of it."""

    @abstractmethod
    def overrule_prior(self, leaning: Array) -> None:
        """Side with those strokes: in full up to half of REACH, if no opposite stroke is nearer."""

    @abstractmethod
    def gains(self, evidence: Evidence) -> Array: ...

    @abstractmethod
    def side_with_strokes(self, gains: Array, reach: int, least_gain: int) -> None:
        """Within `reach` of a stroke, a cell gains at least this much by taking its side.

        TO_CLAIMED holds the distance from the object's strokes, and TO_BACKGROUND from all others.
        """

    @abstractmethod
    def keep_supported(self, mask: Array, least_share: float) -> None:
        """Make LIKELY the pieces that hold a stroke or exceed that share of the largest, if any."""

    @abstractmethod
    def add_mask(self, leaning: Array) -> None:
        """Lean towards the LIKELY cells, and away from the rest."""

    @abstractmethod
    def add_pull(self, leaning: Array, settled: Array | None) -> Array:
        """Write `pulled`. Strokes pull harder where they are nearer than in `settled`.

        That is returned. Without it, all strokes count as settled, and the result is their nearness.
        """

    @abstractmethod
    def read_pull(self) -> tuple[Region | None, Region | None]:
        """The bounds of the cells that the last `add_pull` changed, and of those that lean to the object."""

"""The weights of a correction's energy, in nats. Distances are geodesic, in mean colour steps."""

from typing import NamedTuple

CELLS, VOLUME_CELLS = 19_000, 250_000  # of its coarse grid
BOX_MARGIN, MARGIN = 0.12, 0.3  # on that grid, as shares of the object's box or, with none, of its size

NOISE_STEP = 0.4  # taken from each step, so that edges count for more than texture


class Spread(NamedTuple):
    """The spatial prior round a correction's strokes."""

    near_stroke: float  # for the stroke's side beside it, and against that side beside an opposite stroke
    inertia: float  # against any change
    range: float  # the distance at which `near_stroke` ends
    reach: float  # No pixel further from the stroke may change.

    flat_length: float  # the distance across the grid over flat colour, so that the reach ends there too


WHILE_DRAWN = Spread(14, 4, 7, 7, 17)  # Without colours it is held back more.
WITH_COLORS = Spread(7, 1, 12, 24, 9)
WITH_ANSWER = Spread(25, 0, 5, 0, 17)  # Enough to matter where a model ignores the stroke.
SPARE_CELLS = 3  # round the change that a model proposes, in which the cut may look for an edge

# How far a change should go, as multiples of the stroke's own distance from the outline plus LEAST_DEPTH.
DEPTH_SHARE, LENGTH_SHARE = 1.2, 2.0  # from the outline, and from the stroke
LEAST_DEPTH = 1.5  # in cells
TOO_FAR = 4.0  # against a change that goes twice as far: clear colours outweigh it
TOO_FAR_IF_KEPT = 32.0  # for an outline that someone drew, which has no box to end a flood

SAMPLE_RANGE = 1.0  # Cells this near a stroke show the colours that are to change,
OTHER_RANGE = 6.0  # and cells this far off show those that are not.
ROUNDS = 2  # of fitting and cutting. After the first, the colours learn from what has changed.

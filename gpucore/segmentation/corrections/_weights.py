"""The weights of a correction's energy, in nats. Distances are geodesic, in mean colour steps."""

CELLS, VOLUME_CELLS = 19_000, 250_000  # of its coarse grid
BOX_MARGIN, MARGIN = 0.12, 0.3  # on that grid, as shares of the object's box or, with none, of its size

FLAT_LENGTH = 17.0  # the distance across the grid over flat colour, so that a stroke's reach ends there too
NOISE_STEP = 0.4  # taken from each step, so that edges count for more than texture

NEAR_STROKE = 7.0  # for the stroke's side beside it, and against that side beside an opposite stroke
RANGE = 12.0  # the distance at which those end
INERTIA = 1.0  # against any change, so that colours must speak for one

# While a stroke is drawn no colours are fitted, so it is held back more.
DRAWING_INERTIA = 3.0
DRAWING_REACH, REACH = 12.0, 24.0  # No pixel further from the stroke may change.

SAMPLE_RANGE = 2.0  # Cells this near a stroke show the colours that are to change,
OTHER_RANGE = 10.0  # and cells this far off show those that are not.
ROUNDS = 2  # of fitting and cutting. After the first, the colours learn from all that has changed.

"""The weights of the energy, in nats. docs/figures/accuracy.md says what each part is worth."""

# The data term.
NOISE_LEVELS = 1.4  # a Gaussian's least deviation, in grey levels, so that flat colours have a finite cost
MOST_CHANNEL_COST = 5.0  # caps a colour's cost, so that one far from both mixtures favours neither
MOST_COARSE_DATA = 5.7  # caps a cell's data term, so that colour alone cannot outweigh everything
MOST_DATA = 8.0  # the cap at full size, where a sure colour wins back parts too thin for the coarse grid

# The pairwise term, for a border as long as a cell. At full size, a cell of n pixels' side counts sqrt(n).
FLAT_BORDER = 24.0  # between equal colours
SURFACE_SHARE = 0.13  # of that in a volume, where an object has more border for its size
LEAST_BORDER_SHARE = 0.03  # on the strongest edge, so that a cut through texture is never free

# Geodesic distances, counted in mean colour steps between cells.
STEP_LENGTH = 0.12  # added to each step, so that a stroke's influence ends on flat colour too
NOISE_STEP = 0.65  # taken from each step where only edges should count
FLAT_RANGE_SHARE = 0.35  # of the grid's length: how far INFLUENCE_RANGE then goes over flat colour

# The influence of strokes.
STROKE_INFLUENCE = 9.0  # beside a stroke: enough to overrule colour, so that a correction spreads to an edge
INFLUENCE_RANGE = 7.0  # the distance at which it ends, which keeps a correction near its stroke

LEAST_COMPONENT = 0.02  # of the largest in a box; smaller ones are dropped, unless a prompt supports them

"""The weights of the spatial priors that GrabCut starts from, in nats, and of the mixtures' fit.

Distances are geodesic, and counted in mean colour steps between cells.
"""

FEW_SAMPLES = 12.0  # A Gaussian with this many has twice the least variance, since they show little spread.

# From strokes.
NEARER_STROKE = 2.3  # for a cell much nearer to the object's strokes than to the background's
RIM_DISTANCE = 8.0  # The grid's rim counts as a background stroke too, but as if it were this far off.
USUAL_STROKE = 0.5  # of the grid's side. Shorter strokes have shown less of the object, longer ones more.
GROWTH = 0.5  # for the object after a mere click, and against it after very long strokes
UNSEEN_COLOR = 1.2  # likewise, for each channel of a colour that no stroke has touched, in the first round

# From a box.
BOX_CENTRE = 1.8  # for its middle, falling to 0 on the inscribed ellipse: an object tends to fill its box
NEAR_OUTSIDE_PENALTY = 2.2  # for cells geodesically close to the outside of the box
CORRECTION_RANGE = 5.0  # Within this distance of a stroke, no unary term opposes it, so the borders decide.
CORRECTION_BIAS = 0.1  # for the stroke's side there: it settles a tie, but pays for no border in flat colour

# The centre prior, for a box whose cut is in doubt. A cell's lead runs from -1 outside the box to 1 in its
# core, by which of the two is geodesically nearer.
CORE_SHARE = 0.3  # of the inscribed ellipse's radii. A larger core would reach the background in a loose box.
CORE_STRETCH = 0.35  # lengthens the core of a long box, whose ends would else be too far from it
CENTRE_BIAS = 0.57  # added to the lead. On flat colour, the object then covers about what the ellipse does.
CENTRE_SLOPE = 3.3  # times that sum is the share of CENTRE_PRIOR that a cell gets, up to all of it
CENTRE_PRIOR = 9.0  # outweighs any colour, but not a new stroke's influence

# From a ring. A cell's radius is 1 on a ball whose equator lies just within it.
RING_SLOPE, RING_EDGE = 8.0, 1.03  # for each radius, and the radius at which place favours neither side
# The next three are by axes. A picture needs less of them, since the whole of its object is in sight.
IN_RING = {2: 1.0, 3: 1.7}  # at most. More fills the ball with ground that looks a little like the object.
IN_LOOSE_RING = {2: 0.0, 3: 1.3}  # in its place, in line with the parts of the slice that look like the ring
UNLIKE_RING = {2: 1.0, 3: 0.15}  # the least data term of the other parts
NEAR_RING = 0.7  # against the cells outside the ball, which clear colours outweigh
BEYOND_RING = 40.0  # against those that the object cannot have

# From a click on a blob.
BLOB_SLOPE, IN_BLOB = 30.0, 20.0  # for each radius from its outline, and at most

# In the answer.
COARSE_MASK = 4.0  # for the cells of GrabCut's last cut, and against the others
DOUBTED_MASK = 2.0  # in its place, where that cut is wholly in doubt
PRIOR = 6.0  # for the cells well inside an imported prior, and against those well outside it

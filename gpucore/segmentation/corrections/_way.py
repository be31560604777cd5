"""What a correction may do, and the marks of its cells."""

from typing import NamedTuple

from gpucore.runtime import Array
from gpucore.segmentation.features._coarse_grid import CoarseGrid
from gpucore.segmentation.prompts._numbers import BACKGROUND

# The bits of a cell's marks, besides Mark.OWN for the correction's strokes and Mark.OTHER for opposite ones.
SETTLED = 16  # Its middle pixel is on the stroke's side already.


class Way(NamedTuple):
    """Pixels are either added to that object, or removed from it."""

    adds: bool
    number: int

    @property
    def label(self) -> int:
        """What a changed pixel becomes."""
        return self.number if self.adds else 0

    @property
    def stroke(self) -> int:
        """The strokes that ask for it."""
        return self.number if self.adds else BACKGROUND

    @property
    def sign(self) -> int:
        return 1 if self.adds else -1


class Reach(NamedTuple):
    """The cells whose pixels may change."""

    grid: CoarseGrid
    cells: Array  # Booleans


class Falloff(NamedTuple):
    """The spatial prior round a correction's strokes, in the units of log-odds and of distances."""

    near_stroke: int
    inertia: int
    range: int
    reach: int

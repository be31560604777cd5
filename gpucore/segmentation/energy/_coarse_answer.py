"""What the energy needs to know of an object, whichever source found it."""

from collections.abc import Callable
from typing import NamedTuple

from gpucore.runtime import Array
from gpucore.segmentation.energy._stroke_influence import StrokeInfluence
from gpucore.segmentation.features._coarse_grid import CoarseGrid


class CoarseAnswer(NamedTuple):
    """Roughly where one object lies. Its arrays are on the image's backend, and are given away with it.

    Attributes:
        grid: Cells of any size, over a window that holds the object's box, or its strokes if it has no box.
        log_odds: For each cell, as int16 with LOG_ODDS_UNITS to a nat. They must lie within 50 nats of 0.
        mixtures: Those of a `DataTerm`, if the source can also judge each pixel by its colour.
        contrast_gain: See `FeatureScale`. It applies to the mixtures and to the pairwise term.
        influence: A source that has measured the distances from the strokes hands them on, to save time.
        nearness: See `StrokeInfluence.add_to`. A source leaves it out, and a stored answer has it.
    """

    grid: CoarseGrid
    log_odds: Array
    mixtures: Array = None
    contrast_gain: int = 1
    influence: StrokeInfluence | None = None
    nearness: Array = None

    def moved(self, move: Callable[[Array], Array]) -> "CoarseAnswer":
        """With its arrays taken to the host or to a device."""
        mixtures = None if self.mixtures is None else move(self.mixtures)
        return self._replace(log_odds=move(self.log_odds), mixtures=mixtures, nearness=move(self.nearness))

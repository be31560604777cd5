"""What the user has said about an image: boxes, strokes and a prior."""

import numpy as np

from gpucore.pixels import Region, hull
from gpucore.runtime import Array, Backend
from gpucore.segmentation._fence import fenced
from gpucore.segmentation._grid import PixelGrid
from gpucore.segmentation._numbers import BACKGROUND
from gpucore.segmentation._prior import Prior
from gpucore.segmentation._region_index import RegionIndex
from gpucore.segmentation._steps import Patch, Steps

_BAND_SHARE = 0.12  # of an object's size: background further off says little about it
_MISSED_SHARE = 0.6  # in its place, where a stroke shows that a prior has missed a part of unknown size


class Prompts:
    def __init__(self, backend: Backend, grid: PixelGrid, steps: Steps) -> None:
        self.grid, self._backend, self._steps = grid, backend, steps
        self.boxes: dict[int, Region] = {}
        self.strokes: Array = backend.xp.zeros(grid.frame.shape, np.int32)
        self.stroke_bounds: dict[int, Region] = {}  # by object, and for BACKGROUND
        self.prior: Prior | None = None
        self._marks: RegionIndex | None = None  # of all three kinds; made when needed

    @property
    def prior_bounds(self) -> dict[int, Region]:
        return self.prior.bounds if self.prior else {}

    @property
    def numbers(self) -> list[int]:
        """Of the objects that some prompt marks."""
        return sorted({*self.boxes, *self.stroke_bounds, *self.prior_bounds} - {BACKGROUND})

    def set_boxes(self, boxes: dict[int, Region]) -> None:
        self.boxes, self._marks = boxes, None

    def set_strokes(self, patch: Patch, highest: int) -> None:
        self._steps.copy_block(
            Patch(self._backend.array(patch.values), patch.region), self.strokes, patch.region
        )
        marked = patch.region.joined(hull(self.stroke_bounds.values()))
        self.stroke_bounds = self._steps.survey(self.strokes, marked, max([highest, *self.stroke_bounds]))
        self._marks = None

    def checked_prior(self, prior: object) -> Prior | None:
        if prior is None:
            return None
        return Prior.checked(self._backend, self.grid, prior, self._steps.survey)

    def set_prior(self, prior: Prior | None) -> None:
        self.prior, self._marks = prior, None

    def follows_prior(self, number: int) -> bool:
        """Not if the prior has nothing of the object inside its box."""
        if self.prior is None or number not in self.prior_bounds:
            return False
        box = self.boxes.get(number)
        return box is None or number in self._steps.survey(self.prior.labels, box, self.prior.highest)

    def surroundings(self, number: int) -> Region:
        """What an object's sketch covers. With no box, that is also where the object may be."""
        if box := self.boxes.get(number):
            return self.grid.around(box, _BAND_SHARE * self.grid.mean_side(box))
        if self.prior and number in self.prior_bounds:
            marked = self.prior_bounds[number].joined(self.stroke_bounds.get(number))
            is_trim = self.grid.around(self.prior_bounds[number], self.prior.band).holds(marked)
            share = _BAND_SHARE if is_trim else _MISSED_SHARE
            return self.grid.around(marked, self.prior.band + share * self.grid.mean_side(marked))
        if self._marks is None:
            marks = self.stroke_bounds | self.prior_bounds | self.boxes
            self._marks = RegionIndex({key: bounds for key, bounds in marks.items() if key != BACKGROUND})
        return fenced(self.grid, self._marks, number)

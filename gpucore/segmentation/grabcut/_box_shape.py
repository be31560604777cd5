"""How a box's size, and the boxes that overlap it, change the weights."""

import math
from typing import NamedTuple

from gpucore.pixels import Region
from gpucore.segmentation.energy._scene import Scene

# The weights suit large objects. A thinner one has too few pixels to pay for its border, and would vanish.
_FULL_SMOOTHNESS_FROM, _NO_GAIN_FROM = 30, 40  # thicknesses
_NESTED_GAIN = 0.8  # added for a box that lies within a larger one, since its object is usually in front
_MOST_GAIN = 3.6  # keeps the log-odds within the range of a `CoarseAnswer`


class BoxShape(NamedTuple):
    thickness: float  # the harmonic mean of its sides, in pixels, which goes with its area over its border
    shared: float  # the share of it that other boxes cover, with each counted anew, and 1 at most
    nested: float  # the most of it that one larger box covers
    smaller: list[Region]  # the smaller boxes that overlap it

    @classmethod
    def of(cls, scene: Scene, number: int) -> "BoxShape":
        grid, box = scene.image.grid, scene.prompts.boxes[number]
        sides = [size * step for size, step in zip(box.shape, grid.spacing, strict=True)][-len(grid.shape) :]
        others = scene.prompts.overlapping_boxes(number)
        shared = sum(box.clipped(other).cells for other in others)
        nested = max((box.clipped(other).cells for other in others if other.cells > box.cells), default=0)
        thickness = len(sides) / sum(1 / side for side in sides)
        smaller = [other for other in others if other.cells < box.cells]
        return cls(thickness, min(shared / box.cells, 1), nested / box.cells, smaller)

    @property
    def smoothness(self) -> float:
        """The share of the usual smoothness that the coarse cuts get."""
        return min(self.thickness / _FULL_SMOOTHNESS_FROM, 1)

    @property
    def gain(self) -> float:
        """Multiplies the answer's log-odds. So a small object keeps its shape, and wins where two overlap."""
        for_size = math.sqrt(max(_NO_GAIN_FROM / self.thickness, 1))
        return min(for_size * (1 + _NESTED_GAIN * self.nested), _MOST_GAIN)

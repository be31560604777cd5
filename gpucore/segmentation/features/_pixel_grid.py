"""An image's shape and the size of its pixels."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from gpucore.pixels import Region, checked_spacing, regions
from gpucore.pixels.regions import Regions


@dataclass(frozen=True)
class PixelGrid:
    shape: tuple[int, ...]  # the caller's: two axes or three
    frame: Region  # the whole image
    spacing: tuple[float, ...]  # z, y and x. Lengths are counted in the finest of these, which is 1.

    @classmethod
    def checked(cls, shape: tuple[int, ...], spacing: Sequence[float] | None) -> "PixelGrid":
        steps = checked_spacing(spacing, len(shape))
        return cls(shape, Region.of_shape(shape), tuple(step / min(steps) for step in steps))

    @property
    def is_volume(self) -> bool:
        return len(self.shape) == 3

    @property
    def size_text(self) -> str:
        return "x".join(map(str, self.shape[::-1]))

    def mean_side(self, region: Region) -> float:
        """The side of the square or cube that is as large as `region`."""
        return math.pow(region.cells * math.prod(self.spacing[-len(self.shape) :]), 1 / len(self.shape))

    def around(self, region: Region, length: float) -> Region:
        """`region` with a margin of that length, within the image."""
        return region.grown(*(math.ceil(length / step) for step in self.spacing)).clipped(self.frame)

    def mean_sides(self, table: Regions) -> NDArray[np.float64]:
        # NumPy's own power differs between processors in the last bit.
        volumes = regions.cells(table) * math.prod(self.spacing[-len(self.shape) :])
        return np.array([math.pow(volume, 1 / len(self.shape)) for volume in volumes.tolist()])

    def around_each(self, table: Regions, lengths: NDArray[np.float64]) -> Regions:
        margins = np.ceil(lengths[:, None] / self.spacing[::-1]).astype(np.int64)
        return regions.clipped(table + np.concatenate([-margins, margins], axis=1), self.frame)

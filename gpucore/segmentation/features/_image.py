"""A checked image, as features on one backend."""

import math
from collections.abc import Callable, Hashable, Sequence
from copy import copy
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from gpucore import pixels
from gpucore.runtime import Array, Backend
from gpucore.segmentation.features._coarse_grid import CoarseGrids
from gpucore.segmentation.features._coarse_image import CoarseImage
from gpucore.segmentation.features._cuda import CudaCoarseImage, CudaPlanes
from gpucore.segmentation.features._pixel_grid import PixelGrid

SHADING_SHARE = 0.74  # of a pixel's mean, taken from each channel: shadows then count less than hues
UNCAPPED = 2.0**44  # above any contrast
_USUAL_STEP = 0.04  # of the range, between neighbours in an ordinary image
_PLANE_BYTES = 12  # a pixel: its stroke, its label, and either its held unary term or its label as shown


class FeatureScale(NamedTuple):
    """What a difference between features is measured against."""

    varying: int  # the number of channels that are not constant
    slots: int  # all channels, with the zeros that fill the last group
    contrast_gain: int = 1

    @property
    def level(self) -> float:
        """The size of one grey level: a 255th of a channel's range, or less with a contrast gain."""
        unshaded = pixels.FULL_SCALE / 255 * pixels.shading_scale(SHADING_SHARE, self.varying)
        return unshaded / self.contrast_gain

    @property
    def most_contrast(self) -> float:
        """A cap on the mean squared step, which edges far brighter than a faint object would else set."""
        usual = _USUAL_STEP * pixels.FULL_SCALE / self.contrast_gain
        return self.varying * usual**2 if self.contrast_gain > 1 else UNCAPPED

    @property
    def most_step(self) -> float:
        """Likewise, a cap on the mean colour step between cells."""
        return math.sqrt(self.most_contrast) / 2

    def for_gains(
        self, gains: NDArray[np.int64], measure: Callable[["FeatureScale"], float]
    ) -> NDArray[np.float64]:
        """`measure` of this scale with each of those contrast gains."""
        listed = gains.tolist()
        known = {gain: measure(FeatureScale(self.varying, self.slots, gain)) for gain in {*listed}}
        return np.array([known[gain] for gain in listed])


class FeatureImage:
    """`features` is (groups, depth, rows, columns, CHANNELS) uint16. A picture is a volume of one slice."""

    def __init__(
        self,
        backend: Backend,
        image: Array,
        spacing: Sequence[float] | None,
        axis: pixels.ChannelAxis,
        least_spans: Array = None,
    ) -> None:
        values = pixels.channels_last(image, axis, spacing)
        self.backend, self.grid = backend, PixelGrid.checked(values.shape[:-1], spacing)
        self.pixels, frame = values, self.grid.frame  # the caller's own array
        needed = values.nbytes + frame.cells * (pixels.feature_bytes(values) + _PLANE_BYTES)
        backend.require_memory(needed, f"An image of {self.grid.size_text} pixels")
        self.is_grey_volume, varies = values.shape[3:] == (1,), np.ones(1, bool)
        if not self.is_grey_volume:
            self.features, varies = pixels.to_features(
                backend, values.reshape(*frame.shape, -1), SHADING_SHARE, least_spans
            )
        self.scale = FeatureScale(max(int(varies.sum()), 1), pixels.feature_bytes(values) // 2)
        self.is_deep = values.itemsize > 1  # Only more than 8 bits can hide contrast that is worth a gain.
        self._has_texture_slot = not varies[self.scale.slots - 1 :].any()
        if backend.device is None:
            from gpucore.segmentation.features._cpu import CpuPlanes

            self.planes: CpuPlanes | CudaPlanes = CpuPlanes()
        else:
            self.planes = CudaPlanes(backend.device, frame)

    @cached_property
    def features(self) -> Array:
        """A grey volume's are made when first needed, since its objects may need only their zones."""
        return self.features_of(self.grid.frame)

    def features_of(self, area: pixels.Region) -> Array:
        """Those of a part of a grey volume, as if it were the whole."""
        return pixels.to_features(self.backend, self.pixels[area.slices], SHADING_SHARE)[0]

    @property
    def kind(self) -> Hashable:
        """All that the later steps know of it, besides its size and its features."""
        return self.scale, self.grid.spacing, self.pixels.shape[-1], self.is_deep, self._has_texture_slot

    def blank(self, shape: tuple[int, ...]) -> "FeatureImage":
        """An image of its kind and of another size, whose features are zeros. It has no `pixels` to read."""
        image, device = copy(self), self.backend.device
        image.grid = PixelGrid(shape, pixels.Region.of_shape(shape), self.grid.spacing)
        size = len(self.features), *image.grid.frame.shape, pixels.CHANNELS
        image.pixels, image.features = self.pixels[:0], self.backend.xp.zeros(size, np.uint16)
        image.planes = self.planes if device is None else CudaPlanes(device, image.grid.frame)
        return image

    def reduced(self, grids: CoarseGrids, boxes: Sequence[pixels.Region | None]) -> CoarseImage:
        """The image on coarse grids, with the cells outside each one's box marked."""
        insides = grids.cells.copy()
        for row, box in enumerate(boxes):
            if box:
                insides[row] = grids[row].cells_within(box)
        arguments = self.features, grids, insides, self._has_texture_slot
        if self.backend.device is None:
            from gpucore.segmentation.features._cpu import CpuCoarseImage

            return CpuCoarseImage(*arguments)
        return CudaCoarseImage(self.backend.device, *arguments)

"""The scale of an image's features."""

import math
from typing import NamedTuple

from gpucore.pixels import CHANNELS, FULL_SCALE, shading_scale, to_features
from gpucore.runtime import Array, Backend
from gpucore.segmentation._energy import MOST_COST, NOISE_LEVELS, SHADING_SHARE

COMPONENTS = 8  # of a mixture
UNCAPPED = 2.0**44  # above any contrast
_USUAL_STEP = 0.04  # of the range, between neighbours in an ordinary image


class Levels(NamedTuple):
    """The scale of an image's features once shading is taken out."""

    varying: int  # the channels that are not constant
    slots: int  # all channels, with those that fill the last group
    is_deep: bool  # whether the image has more than 8 bits
    has_spare_slot: bool  # whether the last is constant, so that a sketch can keep texture there
    zoom: int = 1  # see _zoom.py

    @property
    def variance_floor(self) -> float:
        return (NOISE_LEVELS * self._level) ** 2

    @property
    def most_cost(self) -> float:
        """MOST_COST, as a mixture counts it. Rounding hides the last bit of log, which machines differ in."""
        constant = math.log(COMPONENTS) + (self.slots - self.varying) * math.log(NOISE_LEVELS)
        return round(MOST_COST * self.varying + constant + self.slots * math.log(self._level), 2)

    @property
    def most_contrast(self) -> float:
        """A cap on the mean contrast, which edges far brighter than a faint object would otherwise set."""
        return self.varying * (_USUAL_STEP * FULL_SCALE / self.zoom) ** 2 if self.zoom > 1 else UNCAPPED

    @property
    def _scale(self) -> float:
        return shading_scale(SHADING_SHARE, self.varying)

    @property
    def _level(self) -> float:
        return FULL_SCALE / 255 * self._scale / self.zoom


def to_unshaded_features(backend: Backend, pixels: Array) -> tuple[Array, Levels]:
    features, varies = to_features(backend, pixels, SHADING_SHARE)
    slots, is_deep = len(features) * CHANNELS, pixels.itemsize > 1
    return features, Levels(max(int(varies.sum()), 1), slots, is_deep, not varies[slots - 1 :].any())

"""What the image solvers share: checks of an image, regions of it, and its values as 16-bit features."""

from gpucore.pixels._features import CHANNELS, feature_bytes, shading_scale, to_features
from gpucore.pixels._image import ChannelAxis, channels_last, checked_spacing
from gpucore.pixels._normalisation import FULL_SCALE
from gpucore.pixels._region import Region, bounds_of, hull

__all__ = [
    "CHANNELS",
    "FULL_SCALE",
    "ChannelAxis",
    "Region",
    "bounds_of",
    "channels_last",
    "checked_spacing",
    "feature_bytes",
    "hull",
    "shading_scale",
    "to_features",
]

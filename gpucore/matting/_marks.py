"""What both backends are told about the pixels, besides their colours."""

from typing import NamedTuple

from gpucore.matting._band import LENS_BLUR
from gpucore.matting._planes import Area, widened
from gpucore.runtime import Array

STAGE = "Softening edges"
TILE_MARGIN = LENS_BLUR  # A pixel's influence fades within this, so tiles meet without seams.


class Marks(NamedTuple):
    """(H, W) arrays of one byte a pixel, as `matte` names them. The kernels' `Marks` has the same fields."""

    mask: Array
    foreground: Array | None
    background: Array | None
    hair: Array | None

    def area(self, bounds: Area, width: int) -> Area:
        """The part of the image that holds the band and its samples, from the mask's and hair's bounds."""
        return widened(bounds, 2 * width + (0 if self.hair is None else LENS_BLUR), self.mask.shape)

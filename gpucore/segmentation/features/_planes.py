"""Arrays with a value for each pixel of the image, or of a region of it."""

from typing import NamedTuple

from gpucore.pixels import Region
from gpucore.runtime import Array

FEW_NUMBERS = 1024  # Up to this, `find_bounds` keeps a row for every number; past it, for those in use.


class Patch(NamedTuple):
    """An array whose last three axes cover `region`."""

    values: Array
    region: Region


NO_PATCH = Patch(None, Region(0, 0, 0, 0, 0, 0))


class Labeling(NamedTuple):
    """The state of every pixel during expansion moves, as int32 planes over `frame`."""

    strokes: Array
    labels: Array
    held: Array  # the unary term of the object that has the pixel; None while there is only one object
    frame: Region

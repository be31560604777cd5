"""Arrays with a value for each pixel of the image, or of a region of it."""

from typing import NamedTuple

from gpucore.pixels import Region
from gpucore.runtime import Array

_FEW_NUMBERS, _CELLS_PER_NUMBER = 1024, 64


def has_few_numbers(area: Region, highest: int) -> bool:
    """Whether `find_bounds` can keep a row for every number, and need not list those in use."""
    return highest <= max(_FEW_NUMBERS, area.cells // _CELLS_PER_NUMBER)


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

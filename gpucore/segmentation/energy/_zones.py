"""In a grey volume, boxed objects take the range of intensities and the usual contrast from around them.

Air, bone or a brighter cell far away then has no say in an object's outline, and a part of the volume gives
the labels that the whole gives. Objects whose surroundings overlap share a zone, as they share an energy.
"""

from collections.abc import Collection
from copy import copy
from functools import reduce
from typing import NamedTuple

import numpy as np

from gpucore.pixels import CHANNELS, Region
from gpucore.segmentation.energy._scene import Scene, terms_of
from gpucore.segmentation.features._pixel_grid import PixelGrid
from gpucore.segmentation.features._region_index import RegionIndex

_MARGIN = 0.25  # of an object's size. It holds all that the fit and the cut read.


def surroundings(grid: PixelGrid, bounds: Region, band: float = 0) -> Region:
    return grid.around(bounds, band + _MARGIN * grid.mean_side(bounds))


class Zone(NamedTuple):
    numbers: list[int]
    beta: float  # see `PairwiseTerm`


def has_zones(scene: Scene, numbers: Collection[int]) -> bool:
    """An object with no box may be anywhere, so its surroundings are the whole volume."""
    return scene.image.is_grey_volume and bool(numbers) and scene.prompts.boxes.keys() >= {*numbers}


def in_zones(scene: Scene, numbers: Collection[int]) -> tuple[Scene, list[Zone]]:
    """The scene with features for these objects' surroundings alone, each at the scale of its zone."""
    image, prompts, zones = copy(scene.image), scene.prompts, []
    marked = {k: prompts.boxes[k].joined(prompts.stroke_bounds.get(k)) for k in numbers}
    regions = RegionIndex({k: surroundings(image.grid, bounds) for k, bounds in marked.items()})
    image.features = image.backend.xp.zeros((1, *image.grid.shape, CHANNELS), np.uint16)
    for group in regions.groups():
        area = reduce(Region.joined, (regions[number] for number in group))
        features = scene.image.features_of(area)
        zones.append(Zone(group, terms_of(image.backend, features, has_beta=False).beta()))
        # The bounds of two zones may overlap, but their objects' surroundings do not.
        for own in map(regions.__getitem__, group):
            image.features[0][own.slices] = features[0][own.slices_in(area)]
    zoned = Scene(image, prompts)
    zoned.terms = terms_of(image.backend, image.features, has_beta=False)
    return zoned, zones

"""All of an image's prompts together."""

from collections.abc import Sequence
from itertools import islice

import numpy as np

from gpucore.pixels import Region, hull, regions
from gpucore.pixels.regions import Regions
from gpucore.runtime import Array, to_host
from gpucore.segmentation.features._image import FeatureImage
from gpucore.segmentation.features._planes import Patch
from gpucore.segmentation.features._region_index import RegionIndex
from gpucore.segmentation.prompts._enclosure import Enclosure
from gpucore.segmentation.prompts._numbers import BACKGROUND
from gpucore.segmentation.prompts._open_ground import OpenGround
from gpucore.segmentation.prompts._prior import Prior
from gpucore.segmentation.prompts._region_of_interest import bounded_by_neighbours
from gpucore.segmentation.prompts._rings import find_rings

_MARGIN = 0.12  # of an object's size: background further off says little about it
_MISSED_MARGIN = 0.6  # in its place, where a stroke shows that a prior has missed a part of unknown size
_CLICK_SIDE = 17  # pixels: the widest dot that counts as a click
_CROWD = 5  # clicks. So many are on a field of small objects, such as cells.


class Prompts:
    def __init__(self, image: FeatureImage) -> None:
        self._image, self._backend, self._grid, self._planes = image, image.backend, image.grid, image.planes
        self.boxes: dict[int, Region] = {}
        self.strokes: Array = image.backend.xp.zeros(image.grid.frame.shape, np.int32)
        self.stroke_bounds: dict[int, Region] = {}  # by object, and for BACKGROUND
        self.prior: Prior | None = None
        self.pictures: dict[int, Region] = {}  # in a mosaic, that of each box
        self._ground: OpenGround | None = None  # made when first needed
        self._index: RegionIndex | None = None  # of each object's prompts; made when first needed

    @property
    def prior_bounds(self) -> dict[int, Region]:
        return self.prior.bounds if self.prior else {}

    @property
    def numbers(self) -> list[int]:
        """The objects that have any prompt."""
        return sorted({*self.boxes, *self.stroke_bounds, *self.prior_bounds} - {BACKGROUND})

    def set_boxes(self, boxes: dict[int, Region]) -> None:
        self.boxes, self._index = boxes, None

    def set_strokes(self, patch: Patch, highest: int) -> None:
        self._planes.paste(Patch(self._backend.array(patch.values), patch.region), self.strokes, patch.region)
        marked = patch.region.joined(hull(self.stroke_bounds.values()))
        highest, self._ground = max([highest, *self.stroke_bounds]), None
        self.stroke_bounds, self._index = self._planes.find_bounds(self.strokes, marked, highest), None

    def set_prior(self, prior: Prior | None) -> None:
        self.prior, self._index = prior, None

    def has_only_strokes(self, number: int) -> bool:
        return number not in self.boxes and number not in self.prior_bounds

    def is_click(self, number: int) -> bool:
        """Whether the object's only prompt is a dot."""
        if not self.has_only_strokes(number):
            return False
        _, narrow, wide = sorted(self.stroke_bounds[number].shape)
        return wide <= min(narrow + 2, _CLICK_SIDE)

    @property
    def has_crowd_of_clicks(self) -> bool:
        clicks = (number for number in self.stroke_bounds if number != BACKGROUND and self.is_click(number))
        return len([*islice(clicks, _CROWD)]) == _CROWD

    def enclosure(self, number: int) -> Enclosure | None:
        """If the object has only strokes, and rings of background round them."""
        if not self.has_only_strokes(number):
            return None

        def read(area: Region) -> Array:
            return to_host(self._planes.crop(self.strokes, area, np.int32))  # The host waits here.

        own, background = self.stroke_bounds[number], self.stroke_bounds.get(BACKGROUND)
        if background and own.meets(background) and not self._grid.is_volume:
            self._ground = self._ground or OpenGround(self._image, self.strokes)
            if self._ground.leads_out(own, background):
                return None
        rings = find_rings(self._grid, read, number, own, background)
        return Enclosure(self._grid, rings, own) if rings else None

    def others_in(self, area: Region, number: int) -> list[Region]:
        """The bounds of the other objects' prompts that touch `area`."""
        index = self._indexed()
        return [index[other] for other in sorted(set(index.touching(area)) - {number})]

    def follows_prior(self, number: int) -> bool:
        """Whether the prior has the object, and inside its box if it has one."""
        if self.prior is None or number not in self.prior_bounds:
            return False
        box = self.boxes.get(number)
        return box is None or number in self._planes.find_bounds(self.prior.labels, box, self.prior.highest)

    def overlapping_boxes(self, number: int) -> list[Region]:
        """The other objects' boxes that share a pixel with this one's."""
        box = self.boxes[number]
        others = map(self.boxes.get, set(self._indexed().touching(box)) - {number})
        return [other for other in others if other and other.meets(box)]

    def region_of_interest(self, number: int) -> Region:
        """What an object's coarse answer should cover. With no box, the object may be anywhere in it."""
        if box := self.boxes.get(number):
            around = self._grid.around(box, _MARGIN * self._grid.mean_side(box))
            return around.clipped(self.pictures.get(number, around))
        if self.prior and number in self.prior_bounds:
            marked = self.prior_bounds[number].joined(self.stroke_bounds.get(number))
            strokes_are_near = self._grid.around(self.prior_bounds[number], self.prior.band).holds(marked)
            margin = _MARGIN if strokes_are_near else _MISSED_MARGIN
            return self._grid.around(marked, self.prior.band + margin * self._grid.mean_side(marked))
        return bounded_by_neighbours(self._grid, self._indexed(), number)

    def regions_of_interest(self, numbers: Sequence[int]) -> Regions:
        """The same for many. Those that only a prior marks may be a crowd, so they are found together."""
        is_plain = np.array([k not in self.boxes and k not in self.stroke_bounds for k in numbers])
        found = regions.table_of(
            self.prior_bounds[k] if plain else self.region_of_interest(k)
            for k, plain in zip(numbers, is_plain.tolist(), strict=True)
        )
        if self.prior and is_plain.any():
            marked = found[is_plain]
            found[is_plain] = self._grid.around_each(
                marked, self.prior.band + _MARGIN * self._grid.mean_sides(marked)
            )
        return found

    def _indexed(self) -> RegionIndex:
        if self._index is None:
            marks = self.stroke_bounds | self.prior_bounds | self.boxes
            self._index = RegionIndex({key: bounds for key, bounds in marks.items() if key != BACKGROUND})
        return self._index
